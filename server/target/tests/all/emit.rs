//! What is emitted must print what gcc's build of the same text prints.

use std::path::Path;
use std::process::Command;

use breachpoint_target::build_plain;

use crate::support::*;

fn agrees_with_gcc(text: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (ours, theirs) = (folder.path().join("ours"), folder.path().join("theirs"));
    let program = lowered(text);
    assert!(program.units[0].native_code.is_none());
    build_plain(&program, &toolchain("gcc"), &ours).unwrap();
    compile(text, &["-fwrapv"], &theirs);
    let printed = |path: &Path| {
        let output = Command::new(path).output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    };
    let (ours, theirs) = (printed(&ours), printed(&theirs));
    assert_eq!(ours.lines().zip(theirs.lines()).enumerate().find(|(_, (a, b))| a != b), None);
    assert_eq!(ours.len(), theirs.len());
}

#[test]
fn arithmetic() {
    agrees_with_gcc(include_str!("../programs/arithmetic.c"));
}

#[test]
fn calls_and_storage() {
    agrees_with_gcc(include_str!("../programs/calls.c"));
}
