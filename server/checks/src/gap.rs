//! The reasons why a search may be incomplete, and what a user can do about each.

macro_rules! gaps {
    ($($kind:ident $name:literal: $cause:literal, $advice:expr;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum GapKind {
            $($kind,)+
        }

        impl GapKind {
            /// The `kind` in a report.
            pub fn name(self) -> &'static str {
                match self {
                    $(GapKind::$kind => $name,)+
                }
            }

            /// `None` for a kind from a later release.
            pub fn named(name: &str) -> Option<GapKind> {
                match name {
                    $($name => Some(GapKind::$kind),)+
                    _ => None,
                }
            }

            /// It heads a group of them.
            pub fn cause(self) -> &'static str {
                match self {
                    $(GapKind::$kind => $cause,)+
                }
            }

            pub fn advice(self) -> &'static str {
                match self {
                    $(GapKind::$kind => $advice,)+
                }
            }
        }
    };
}

const OUR_FAULT: &str = "this is a fault of Breachpoint's; the rest of the search holds";

gaps! {
    Build "build": "the project's builds failed, or are out of date",
        "install what it lacks, steer it with `--build-argument`, or give a compile_commands.json";
    Ceiling "ceiling": "more input than was tried may lead further",
        "`--seed-input` tries longer input, and `--entry` starts behind the read";
    Concretised "concretised": "values were held as they were",
        "`--seed-input` tries other values";
    Concurrency "concurrency": "some orders of threads, signals or processes were not tried",
        "check what each of them runs with `--entry`";
    Database "database": "the database could not answer for branches",
        "raise `--max-queries`, or leave out `--database` to try any rows";
    Depth "depth": "paths met the limit on branches",
        "raise `--max-depth`";
    Divergence "divergence": "the program did not do what was computed",
        OUR_FAULT;
    Failed "failed": "programs could not be built or run",
        "`breachpoint doctor` tests the machine";
    Full "full": "memory ran out",
        "start further in with `--entry`";
    Goal "goal": "the search was only for one line",
        "leave out `--reach` to search for faults";
    Interrupted "interrupted": "the check was disturbed",
        "run it again";
    Killed "killed": "runs met a limit of the sandbox",
        "start further in with `--entry`";
    LargeObject "large-object": "very large writes were not followed",
        "make the sizes smaller with a flag after `--`, if the project allows it";
    LongPath "long-path": "runs took too long",
        "raise `--timeout`, or start further in with `--entry`";
    Lost "lost": "the program did not do what was computed",
        OUR_FAULT;
    Machine "machine": "parts of another machine have no model",
        "if the project has plain C for them, choose it with a flag after `--`";
    Memory "memory": "memory ran out",
        "start further in with `--entry`";
    Merged "merged": "paths that may fault were cut",
        "use `--merge error`";
    Mismatch "mismatch": "the program did not do what was computed",
        OUR_FAULT;
    NeedsCaller "needs-caller": "functions rest on what their callers ensure",
        "check a program or a fuzz target that calls them";
    NeedsHandle "needs-handle": "functions need a handle that could not be made",
        "name a function that makes one with `--setup`";
    NoEntry "no-entry": "no program reaches some code",
        "name the file, as in `breachpoint check FILE`, to check its functions one by one";
    NotCallable "not-callable": "functions could not be given arguments",
        "check a function that calls them";
    NotCompiled "not-compiled": "files do not compile",
        "install the missing headers, give flags after `--`, or leave the files out with `--exclude`";
    NotLowered "not-lowered": "functions ran unchecked",
        "if the project has a plain C version, choose it with a flag after `--`";
    OtherConfiguration "other-configuration": "files are also built with other flags",
        "give those flags after `--`";
    Paths "paths": "the search met its limit on paths",
        "raise `--max-paths`";
    Protocol "protocol": "protocols lost sight of their objects",
        "correct the `key` of the rule";
    Refused "refused": "the sandbox refused calls",
        "name the code behind them with `--entry`, or their results with `--source`";
    Solver "solver": "the solver gave up on conditions",
        "raise `--query-timeout`";
    SourceChanged "source-changed": "the check was disturbed",
        "run it again";
    Timeout "timeout": "the search ran out of time",
        "give it a longer `--timeout`, or name fewer files or one `--entry`";
    Unconfirmed "unconfirmed": "faults did not happen again",
        "look at these places yourself";
    Undefined "undefined": "functions are in no C file and no library",
        "name their C files, or their libraries after `--`, as in `-- -lz`";
    Undescribed "undescribed": "library functions ran whose effects are not known",
        "name their results with `--source`, or give their C files";
    Uninitialised "uninitialized": "memory that nothing had set was tried with one value only",
        "turn on the check `uninitialized-read`, and mend what it finds";
    UnmodelledCall "unmodelled-call": "library functions with no model ran on single values",
        "`--seed-input` tries other values";
}
