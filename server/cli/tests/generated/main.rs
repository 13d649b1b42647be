//! The engine against seeded programs. `BREACHPOINT_SEEDS=FIRST..END` chooses others than the quick share.

mod csmith;
mod edits;
mod machines;
mod merging;
mod models;
mod program;
mod schedules;
mod system;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

fn seeds(quick: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("BREACHPOINT_SEEDS") else { return quick };
    let (first, end) = text.split_once("..").expect("BREACHPOINT_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The report on the programs in the folder.
fn check(folder: &Path, arguments: &[&str]) -> Value {
    let output = Command::new(env!("CARGO_BIN_EXE_breachpoint"))
        .args(["check", ".", "--format", "json", "--out", "witnesses", "--no-store"])
        .args(arguments)
        .current_dir(folder)
        .env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"))
        .output()
        .unwrap();
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("no report: {}", String::from_utf8_lossy(&output.stderr)))
}

/// Each as `file:line kind`.
fn found(report: &Value) -> BTreeSet<String> {
    let fault = |finding: &Value| {
        let file = finding["file"].as_str().unwrap().rsplit('/').next().unwrap();
        format!("{file}:{} {}", finding["line"], finding["kind"].as_str().unwrap())
    };
    report["findings"].as_array().unwrap().iter().map(fault).collect()
}
