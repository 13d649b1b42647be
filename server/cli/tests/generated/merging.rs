//! Merging loses no finding: with it, without it, and on every input, a program has the same faults.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{check, found, program, run, seeds};

/// Each as `file:line kind`.
type Faults = BTreeSet<String>;

fn on_every_input(folder: &Path, name: &str) -> Faults {
    let binary = folder.join("oracle");
    let oracle = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/generated/oracle.h");
    run(Command::new("cc")
        .args(["-w", "-include"])
        .arg(oracle)
        .arg(folder.join(name))
        .arg("-o")
        .arg(&binary));
    run(Command::new(binary).current_dir(tempfile::tempdir().unwrap().path()))
        .lines()
        .map(|fault| format!("{name}:{fault}"))
        .collect()
}

#[test]
fn merging_loses_no_finding() {
    let (mut faults, mut paths) = (0, [0; 2]);
    for batch in seeds(0..40).collect::<Vec<_>>().chunks(20) {
        let folder = tempfile::tempdir().unwrap();
        let mut expected = Faults::new();
        for seed in batch {
            let name = format!("seed{seed}.c");
            fs::write(folder.path().join(&name), program::generate(*seed)).unwrap();
            expected.extend(on_every_input(folder.path(), &name));
        }
        faults += expected.len();
        for (mode, paths) in ["error", "off"].into_iter().zip(&mut paths) {
            let report = check(folder.path(), &["--merge", mode, "--timeout", "1200"]);
            let (found, stats) = (found(&report), &report["stats"]);
            if found != expected || report["complete"] != true || stats["mismatches"] != 0 {
                let (missed, extra) = (&expected - &found, &found - &expected);
                let (gaps, kept) = (&report["gaps"], folder.keep());
                panic!("--merge {mode} in {kept:?}: missed {missed:?}, false {extra:?}, gaps {gaps}");
            }
            *paths += stats["paths"].as_u64().unwrap();
        }
    }
    println!("{faults} faults; {} paths with merging and {} without", paths[0], paths[1]);
    assert!(faults > 0 && paths[0] < paths[1]);
}
