//! With input in the variables of a csmith program, each value that the interpreter computes is the program's.

use std::fs;
use std::process::Command;

use crate::{check, run, seeds};

/// Has `main` fill each scalar variable from standard input.
fn with_input(source: &str) -> String {
    let scalar = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        ["static", ty, name, "=", ..] if ty.contains("int") && !name.contains(['*', '[']) => {
            Some(format!("if (fread(&{name}, sizeof {name}, 1, stdin) != 1) return 0;\n"))
        }
        _ => None,
    };
    let reads: String = source.lines().filter_map(scalar).take(24).collect();
    source
        .replace("    func_1();", &format!("{reads}    func_1();"))
        .replace("(int argc, char* argv[])", "(void)")
}

#[test]
fn every_value_agrees_with_the_program() {
    let mut queries = 0;
    for seed in seeds(1..5) {
        let folder = tempfile::tempdir().unwrap();
        let options = ["--seed", &seed.to_string(), "--no-argc", "--max-funcs", "4", "--no-checksum"];
        let source = run(Command::new("csmith").args(options).current_dir(&folder));
        fs::write(folder.path().join("program.c"), with_input(&source)).unwrap();
        let mut rng = fastrand::Rng::with_seed(seed);
        fs::write(folder.path().join("seed"), (0..200).map(|_| rng.u8(..)).collect::<Vec<u8>>()).unwrap();
        let limits = ["--max-paths", "6", "--timeout", "10", "--query-timeout", "0.2"];
        let others = ["--verify", "--seed-input", "seed", "--", "-I/usr/include/csmith"];
        let stats = &check(folder.path(), &[&limits[..], &others].concat())["stats"];
        assert_eq!([&stats["mismatches"], &stats["divergences"]], [0, 0], "seed {seed}");
        queries += stats["queries"].as_u64().unwrap();
    }
    assert!(queries > 0, "no value depended on input");
}
