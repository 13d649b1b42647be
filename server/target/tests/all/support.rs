//! Makes programs from C text, and runs them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use breachpoint_target::{Binary, Debugger, Options, Target, Toolchain, build};
use checks::Checks;
use instrument::{Effects, Ending, Event, Input, Process, Sites, Source};
use ir::*;

const HEADERS: &str = "#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#define say(...) sprintf(said + strlen(said), __VA_ARGS__)
extern char said[4096];
";

pub fn toolchain(compiler: &str) -> Toolchain {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("a cache");
    Toolchain { compiler: compiler.into(), link_flags: Vec::new(), cache, jobs: 1 }
}

pub fn options() -> Options {
    Options { stall: Duration::from_secs(60), ..Options::until(Instant::now() + Duration::from_secs(600)) }
}

/// Compiles the text, after the usual headers, with these flags.
pub fn compile(text: &str, flags: &[&str], output: &Path) {
    let source = output.with_extension("c");
    std::fs::write(&source, format!("{HEADERS}{text}")).unwrap();
    assert!(
        Command::new("gcc")
            .arg("-w")
            .args(flags)
            .arg(source)
            .arg("-o")
            .arg(output)
            .status()
            .unwrap()
            .success()
    );
}

/// A program that runs as written, apart from its entry. It reports with `say`, which works as `printf` does.
/// A function called `first` is a constructor.
pub fn native(text: &str) -> Program {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("native.i");
    compile(&format!("char said[4096];\n{text}"), &["-E"], &path);
    let native_code =
        NativeCode { text: std::fs::read(&path).unwrap(), compiler: "gcc".into(), flags: Vec::new() };
    let span = Span { file: FileId(0), line: 1, column: 1, end_line: 1, end_column: 1 };
    let (linkage, unit, ty) = (Linkage::External, UnitId(0), TypeId(0));
    let function = |name: &str, role| {
        let definition = Definition::Native { reason: String::new(), mentions: Vec::new() };
        Function { name: name.into(), symbol: name.into(), linkage, unit, span, ty, role, definition }
    };
    let first = text.contains("void first(").then(|| function("first", Role::Constructor(0)));
    let said = Global {
        name: "said".into(),
        symbol: "said".into(),
        linkage,
        unit,
        span,
        ty,
        size: 4096,
        align: 1,
        read_only: false,
        thread_local: false,
        definition: Definition::Native { reason: String::new(), mentions: Vec::new() },
    };
    let mut program = Program {
        abi: Default::default(),
        handlers: Vec::new(),
        units: vec![Unit {
            path: path.clone(),
            native_code: Some(Arc::new(native_code)),
            unhonoured: Default::default(),
        }],
        files: vec![File { path: PathBuf::from("/native.c"), is_system: false }],
        types: vec![Type { kind: TypeKind::Void, size: 0, name: String::new(), is_const: false }],
        functions: [function("main", Role::Ordinary)].into_iter().chain(first).collect(),
        globals: vec![said],
        entries: Vec::new(),
    };
    program.add_entry(FunctionId(0));
    program
}

pub struct Built {
    pub program: Program,
    pub sites: Sites,
    pub binary: Binary,
    pub debugger: Debugger,
}

impl Built {
    pub fn of(program: Program, toolchain: &Toolchain) -> Built {
        let effects = |name: &str| {
            let input = ["getchar", "__bp_argc", "__bp_argv"].contains(&name);
            Some(Effects { input, pauses: name == "memset", ..Effects::default() })
        };
        let sites = taint::choose(
            &program,
            &taint::Options {
                checks: Checks::default(),
                effects: &effects,
                watched: &|_| false,
                everything: true,
            },
        );
        let binary = build(&program, &sites, toolchain).unwrap();
        Built { program, sites, binary, debugger: Debugger::start().unwrap() }
    }

    pub fn native(text: &str) -> Built {
        Built::of(native(text), &toolchain("gcc"))
    }

    pub fn launch(&mut self, options: Options) -> (Target<'_>, FunctionId) {
        let target = Target::launch(&mut self.debugger, &self.binary, &self.program, options);
        (target.unwrap(), self.program.entries[0])
    }

    /// Runs a native program on each input, from one fork server.
    pub fn outcomes(&mut self, options: Options, inputs: &[Input]) -> Vec<Outcome> {
        let (mut target, entry) = self.launch(options);
        let said = target.layout().globals[0];
        let outcome = |(n, input)| {
            let mut run = if n == 0 { target.start(entry, input) } else { target.resume(input) }.unwrap();
            Outcome::of(&mut run, said)
        };
        inputs.iter().enumerate().map(outcome).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub said: String,
    pub notes: Vec<u64>,
    pub ending: Ending,
}

impl Outcome {
    pub fn of(run: &mut impl Process, said: u64) -> Outcome {
        let events = events(run);
        let notes = events.iter().filter_map(|e| if let Event::Note(note) = e { Some(*note) } else { None });
        let Some(Event::End(ending)) = events.last().cloned() else { unreachable!() };
        let mut bytes = [0; 4096];
        run.read(said, &mut bytes);
        let said = String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap()).into_owned();
        Outcome { said, notes: notes.collect(), ending }
    }
}

/// Up to and with the end.
pub fn events(run: &mut impl Process) -> Vec<Event> {
    let mut events = vec![run.next()];
    while !matches!(events.last(), Some(Event::End(_))) {
        events.push(run.next());
    }
    events
}

pub fn input<const N: usize>(sources: [(Source, &str); N]) -> Input {
    sources.into_iter().map(|(source, text)| (source, text.into())).collect()
}

/// Runs these statements as `main`.
pub fn outcome(statements: &str, input: Input) -> Outcome {
    Built::native(&format!("int main(void) {{ {statements} return 0; }}"))
        .outcomes(options(), &[input])
        .remove(0)
}

/// The text as a program that starts at `main`.
pub fn lowered(text: &str) -> Program {
    let folder = tempfile::tempdir().unwrap();
    let (directory, path) = (folder.path().to_owned(), folder.path().join("a b.c"));
    std::fs::write(&path, text).unwrap();
    let source = frontend::Source::new(path, directory, "gcc".into(), Vec::new());
    let mut program =
        ir::link([frontend::lower(&frontend::preprocess(&source).unwrap()).unwrap().program]).unwrap();
    program.add_entry(program.defined("main").unwrap());
    program.prune();
    program
}
