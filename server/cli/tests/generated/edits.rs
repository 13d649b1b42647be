//! After each of a row of edits, a check with all that earlier ones have left must agree with one from nothing.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use fastrand::Rng;
use serde_json::Value;

use crate::{found, seeds};

const FILES: [(&str, &str); 5] = [
    ("compile_flags.txt", "-Ifirst\n-Isecond\n-DSLACK=@\n"),
    (
        "second/limits/size.h",
        "#define SIZE (@ + 5)\n#if __has_include(\"extra.h\")\n#undef SIZE\n#define SIZE 3\n#endif\n",
    ),
    ("second/record.h", "struct record { char name[@ + 1]; int count; };\nint fill(struct record *, int);\n"),
    (
        "fill.c",
        "#include <record.h>
int fill(struct record *r, int at) {
    if (at >= 0 && at < @)
        r->name[at] = 1;
    return 100 / (at % 7 + 3 + @);
}",
    ),
    (
        "main.c",
        "#include <stdio.h>
#include <limits/size.h>
#include <record.h>
static int table[SIZE];
int main(void) {
    struct record r;
    int a = getchar(), b = getchar();
    if (a >= 0 && a < SLACK + @)
        table[a] = 1;
    return fill(&r, b - 9) > 0;
}",
    ),
];

/// Each of these hides another header, or is tested for.
const OPTIONAL: [(&str, &str); 3] = [
    ("first/limits/size.h", "#define SIZE (@ + 1)\n"),
    ("first/record.h", FILES[2].1),
    ("second/extra.h", ""),
];

/// Every file and folder keeps one old time, and each version of a file has one size.
fn write(project: &Path, (name, text): (&str, Option<&str>), rng: &mut Rng) {
    let file = project.join(name);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    match text {
        Some(text) => {
            let text = text.chars().map(|char| if char == '@' { rng.digit(10) } else { char });
            fs::write(&file, String::from_iter(text)).unwrap()
        }
        None => fs::remove_file(&file).unwrap(),
    }
    for path in file.ancestors().take_while(|path| path.starts_with(project)).filter(|path| path.exists()) {
        File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
}

fn check(project: &Path, cache: &Path) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_breachpoint"));
    command.args(["check", "--format", "json", "--no-sanitizers", "--out"]).arg(cache.join("witnesses"));
    serde_json::from_slice(
        &command.current_dir(project).env("XDG_CACHE_HOME", cache).output().unwrap().stdout,
    )
    .unwrap()
}

#[test]
fn a_warm_check_agrees_with_a_cold_one() {
    let (home, edits) = (tempfile::tempdir().unwrap(), seeds(0..25));
    let [project, warm, cold] = ["project", "warm", "cold"].map(|name| home.path().join(name));
    let (mut rng, mut outcomes) = (Rng::with_seed(edits.start), std::collections::BTreeSet::new());
    FILES.into_iter().for_each(|(name, text)| write(&project, (name, Some(text)), &mut rng));
    for edit in edits {
        let (name, text) = rng.choice([&FILES[..], &OPTIONAL].concat()).unwrap();
        let is_removed = OPTIONAL.contains(&(name, text)) && project.join(name).exists();
        write(&project, (name, (!is_removed).then_some(text)), &mut rng);
        for kind in fs::read_dir(cold.join("breachpoint")).into_iter().flatten().flatten() {
            if kind.path().is_dir() && kind.file_name() != "runtime" {
                fs::remove_dir_all(kind.path()).unwrap();
            }
        }
        let [warm, cold] = [&warm, &cold]
            .map(|cache| check(&project, cache))
            .map(|report| (found(&report), report["complete"] == true));
        assert_eq!(warm, cold, "edit {edit}, of {name}");
        outcomes.insert(cold);
    }
    assert!(outcomes.len() > 2, "{outcomes:?}");
}
