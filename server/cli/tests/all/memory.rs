//! What one run leaves for the next, and that no state of the store changes a result.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Folder, Ran, places};

/// No search finds the two keys, and none ends. The first leads to a fault, and the second to a line.
const LOCKED: &str = "#include <stdio.h>
static int table[4];
int main(void) {
    unsigned long hash = 0;
    for (int c; (c = getchar()) != EOF;)
        for (int round = 0; round < 8; round++)
            hash = (hash ^ hash >> 29 ^ c) * 0x9e3779b97f4a7c15 + hash * hash;
    if (hash == FIRST)
        table[hash % 2 + 4] = 1;
    if (hash == SECOND)
        table[hash % 2 + 2] = 1;
    return 0;
}
";
const KEYS: [&str; 2] = ["the first key", "the second key"];

fn locked() -> Folder {
    let hash = |key: &str| {
        let rounds = key.bytes().flat_map(|c| [u64::from(c); 8]);
        rounds.fold(0_u64, |h, c| {
            (h ^ h >> 29 ^ c).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(h.wrapping_mul(h))
        })
    };
    let [first, second] = KEYS.map(|key| format!("{}UL", hash(key)));
    let source = LOCKED.replace("FIRST", &first).replace("SECOND", &second);
    Folder::with(&[("a.c", &source), ("keys/1", KEYS[0]), ("keys/2", KEYS[1])])
}

fn lines(folder: &Folder, store: &Path, more: &[&str]) -> Vec<u64> {
    let arguments =
        ["check", "a.c", "--format", "json", "--timeout", "3", "--query-timeout", "0.1", "--store"];
    let report = folder.run(&[&arguments[..], &[store.to_str().unwrap()], more].concat()).json();
    report["findings"].as_array().unwrap().iter().map(|finding| finding["line"].as_u64().unwrap()).collect()
}

fn files(store: &Path) -> Vec<PathBuf> {
    let items = walkdir::WalkDir::new(store).into_iter().flatten();
    items.map(|item| item.into_path()).filter(|path| path.is_file()).collect()
}

#[test]
fn findings_and_the_corpus_travel_to_another_checkout() {
    let (first, second, store) = (locked(), locked(), tempfile::tempdir().unwrap());
    assert_eq!(lines(&first, store.path(), &[]), [0; 0]);
    assert_eq!(lines(&first, store.path(), &["--seed-input", "keys"]), [9]);
    let root = first.temporary.path().file_name().unwrap().to_str().unwrap();
    assert!(
        files(store.path())
            .iter()
            .all(|file| !String::from_utf8_lossy(&fs::read(file).unwrap()).contains(root))
    );
    second.edit("a.c", "% 2 + 2]", "% 2 + 5]");
    assert_eq!(lines(&second, store.path(), &[]), [9, 11]);
}

#[test]
fn stores_are_merged_by_copying() {
    let folder = locked();
    folder.edit("a.c", "% 2 + 2]", "% 2 + 5]");
    let [one, two] = ["one", "two"].map(|name| folder.path(name));
    assert_eq!(lines(&folder, &one, &["--seed-input", "keys/1", "--shard", "1/2"]), [9]);
    assert_eq!(lines(&folder, &two, &["--seed-input", "keys/2", "--shard", "2/2"]), [11]);
    Ran::of(std::process::Command::new("cp").arg("-r").arg(two.join(".")).arg(&one)).expect(0);
    assert_eq!(lines(&folder, &one, &[]), [9, 11]);
}

#[test]
fn a_store_that_is_damaged_or_cannot_be_written_only_costs_time() {
    let folder = locked();
    let store = folder.path("store");
    folder.write("store/own/notes.txt", "mine");
    let seeded = |store| lines(&folder, store, &["--seed-input", "keys"]);
    assert_eq!(seeded(&store), [9]);
    for file in files(&store.join("breachpoint-store-1")) {
        let mut bytes = fs::read(&file).unwrap();
        bytes.iter_mut().step_by(7).for_each(|byte| *byte ^= 1);
        fs::write(file, bytes).unwrap();
    }
    assert_eq!(seeded(&store), [9]);
    assert_eq!(lines(&folder, &store, &[]), [9]);
    assert_eq!(fs::read_to_string(store.join("own/notes.txt")).unwrap(), "mine");
    let file = folder.path("a.c");
    assert_eq!(seeded(&file), [9]);
}

#[test]
fn a_full_disk_under_the_cache_only_costs_time() {
    let folder = Folder::with(&[("a.c", crate::FAULTY), ("disk/.keep", "")]);
    let check = folder.command(&["check", "a.c"]);
    let fill =
        "mount -t tmpfs -o size=4k none disk && echo > disk/all && XDG_CACHE_HOME=$PWD/disk exec \"$@\"";
    let mut command = std::process::Command::new("unshare");
    command.args(["-rm", "sh", "-c", fill, "sh"]).arg(check.get_program()).args(check.get_args());
    command
        .current_dir(folder.path("."))
        .envs(check.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ran::of(&mut command).expect(1).prints("out-of-bounds").prints("the cache's disk is full");
}

#[test]
fn a_long_complete_search_holds_until_anything_changes() {
    let source = "#include <stdio.h>
#include \"size.h\"
static int table[SIZE];
int main(void) {
    unsigned sum = 0;
    for (int at = 0; at < 10; at++)
        if (getchar() == 'x') sum |= 1u << at;
    return table[sum % 61];
}";
    let folder = Folder::with(&[("a.c", source), ("size.h", "#ifndef SIZE\n#define SIZE 61\n#endif\n")]);
    let check = |status, more: &[&str]| {
        folder.check(status, &[&["--timeout", "200", "--merge", "off"], more].concat())
    };
    let (cold, warm) = (check(0, &[]), check(0, &[]));
    assert_eq!((&warm["complete"], &warm["lines"]), (&true.into(), &cold["lines"]));
    let seconds = &cold["stats"]["seconds"];
    let was_long = seconds["run"].as_f64().unwrap() + seconds["solve"].as_f64().unwrap() >= 1.0;
    assert_eq!(warm["stats"]["paths"] == 0, was_long);
    assert_eq!(places(&check(1, &["--", "-DSIZE=60"])).len(), 1);
    folder.edit("size.h", "61", "60");
    assert_eq!(places(&check(1, &[])).len(), 1);
}
