//! What each kind of gap means, and what a user can do about it.

pub struct Explanation {
    /// It heads a group of them.
    pub cause: &'static str,
    pub advice: &'static str,
}

const OUR_FAULT: &str = "this is a fault of Breachpoint's; the rest of the search holds";

pub fn explain(kind: &str) -> Option<Explanation> {
    let (cause, advice) = match kind {
        "timeout" => (
            "the search ran out of time",
            "give it a longer `--timeout`, or name fewer files or one `--entry`",
        ),
        "paths" => ("the search met its limit on paths", "raise `--max-paths`"),
        "depth" => ("paths met the limit on branches", "raise `--max-depth`"),
        "solver" => ("the solver gave up on conditions", "raise `--query-timeout`"),
        "long-path" => ("runs took too long", "raise `--timeout`, or start further in with `--entry`"),
        "killed" => ("runs met a limit of the sandbox", "start further in with `--entry`"),
        "large-object" => (
            "very large writes were not followed",
            "make the sizes smaller with a flag after `--`, if the project allows it",
        ),
        "protocol" => ("protocols lost sight of their objects", "correct the `key` of the rule"),
        "memory" | "full" => ("memory ran out", "start further in with `--entry`"),
        "unmodelled-call" => {
            ("library functions with no model ran on single values", "`--seed-input` tries other values")
        }
        "refused" => (
            "the sandbox refused calls",
            "name the code behind them with `--entry`, or their results with `--source`",
        ),
        "concretised" => ("values were held as they were", "`--seed-input` tries other values"),
        "not-lowered" => (
            "functions ran unchecked",
            "if the project has a plain C version, choose it with a flag after `--`",
        ),
        "undefined" => (
            "functions are in no C file and no library",
            "name their C files, or their libraries after `--`, as in `-- -lz`",
        ),
        "concurrency" => (
            "only one order of threads or processes was tried",
            "check what each of them runs with `--entry`",
        ),
        "divergence" | "mismatch" | "lost" => ("the program did not do what was computed", OUR_FAULT),
        "unconfirmed" => ("faults did not happen again", "look at these places yourself"),
        "merged" => ("paths that may fault were cut", "use `--merge error`"),
        "interrupted" | "source-changed" => ("the check was disturbed", "run it again"),
        "failed" => ("programs could not be built or run", "`breachpoint doctor` tests the machine"),
        "build" => (
            "the project's builds failed",
            "install what it lacks, steer it with `--build-argument`, or give a compile_commands.json",
        ),
        "not-compiled" => (
            "files do not compile",
            "install the missing headers, give flags after `--`, or leave the files out with `--exclude`",
        ),
        "other-configuration" => ("files are also built with other flags", "give those flags after `--`"),
        "no-entry" => (
            "no program reaches some code",
            "name the file, as in `breachpoint check FILE`, to check its functions one by one",
        ),
        "needs-caller" => (
            "functions rest on what their callers ensure",
            "check a program or a fuzz target that calls them",
        ),
        "needs-handle" => (
            "functions need a handle that could not be made",
            "name a function that makes one with `--setup`",
        ),
        "not-callable" => ("functions could not be given arguments", "check a function that calls them"),
        "database" => (
            "the database could not answer for branches",
            "raise `--max-queries`, or leave out `--database` to try any rows",
        ),
        _ => return None,
    };
    Some(Explanation { cause, advice })
}
