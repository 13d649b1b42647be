//! The parts of the C library that are written in C do what glibc's do, on seeded arguments.

use std::process::Command;

#[test]
fn the_library_agrees_with_glibc() {
    let (folder, root) = (tempfile::tempdir().unwrap(), env!("CARGO_MANIFEST_DIR"));
    let script = r#"
        set -e
        cd "$1/library"
        cat prelude.h sort.c options.c text.c | cc -w -fno-builtin -x c -c - -o "$2/ours.o"
        cd "$2"
        nm --defined-only -g ours.o | awk '{ print $3, "our_" $3 }' > names
        objcopy --redefine-syms names ours.o
        cc -Wall -Werror -fno-builtin "$1/tests/library.c" ours.o -o compare
        ./compare"#;
    let output = Command::new("sh").args(["-c", script, "sh", root]).arg(folder.path()).output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "agreed\n",
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
