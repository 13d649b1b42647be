//! A program that is rebuilt from its IR prints what the compiler's own build prints.

use std::path::Path;
use std::process::Command;

use breachpoint_frontend::{Source, lower, preprocess, validate};
use ir::Definition;

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Gives the names of the functions that stayed native.
fn compare(path: &Path, compiler: &str, flags: &[&str]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let (original, rebuilt) = (folder.path().join("original"), folder.path().join("rebuilt"));
    run(Command::new(compiler).arg("-w").args(flags).arg(path).args(["-lm", "-o"]).arg(&original));

    let flags = flags.iter().map(|flag| flag.to_string()).collect();
    let source = Source::new(path.to_owned(), folder.path().to_owned(), compiler.into(), flags);
    let text = preprocess(&source).unwrap();
    let lowered = lower(&text).unwrap();
    validate(&text, &lowered.layouts).unwrap();
    let mut program = ir::link([lowered.program]).unwrap();
    program.add_entry(program.defined("main").unwrap());
    program.prune();
    let link_flags = vec!["-lm".to_owned()];
    let toolchain = target::Toolchain {
        compiler: compiler.into(),
        link_flags,
        cache: folder.path().join("cache"),
        jobs: 1,
    };
    target::build_plain(&program, &toolchain, &rebuilt).unwrap();

    let expected = run(&mut Command::new(original));
    assert!(!expected.is_empty());
    assert_eq!(run(&mut Command::new(rebuilt)), expected, "{} with {compiler}", path.display());
    let natives = program.functions.iter().filter(|f| matches!(f.definition, Definition::Native { .. }));
    natives.map(|function| function.name.clone()).collect()
}

fn check(name: &str, natives: &[&str]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(name);
    for compiler in ["gcc", "clang"] {
        assert_eq!(compare(&path, compiler, &[]), natives, "{name} with {compiler}");
    }
}

#[test]
fn declarations() {
    check("declarations.c", &[]);
}

#[test]
fn records() {
    check("records.c", &[]);
}

#[test]
fn control() {
    check("control.c", &[]);
}

#[test]
fn numbers() {
    check("numbers.c", &[]);
}

#[test]
fn what_cannot_be_lowered_runs_as_written() {
    check("native.c", &["add", "modulus"]);
}

#[test]
fn generated_programs() {
    let folder = tempfile::tempdir().unwrap();
    // Some seeds give programs that never end. These do not.
    for seed in ["1", "2", "3", "4", "5", "6"] {
        let path = folder.path().join(format!("seed{seed}.c"));
        run(Command::new("csmith").args(["--seed", seed, "-o"]).arg(&path).current_dir(folder.path()));
        assert_eq!(compare(&path, "gcc", &["-I/usr/include/csmith"]), [""; 0]);
    }
}
