use crate::{Folder, places};

const RULES: &str = include_str!("../../../../examples/protocol/breachpoint.toml");
const UPLOAD: &str = include_str!("../../../../examples/protocol/upload.c");

fn example() -> Folder {
    Folder::with(&[("breachpoint.toml", RULES), ("upload.c", UPLOAD)])
}

#[test]
fn a_violation_shows_its_calls_and_replays_until_it_is_mended() {
    let folder = example();
    let report = folder.check(1, &[]);
    assert_eq!(places(&report), ["upload.c:47:9 protocol-violation"]);
    let finding = &report["findings"][0];
    assert_eq!(
        finding["message"],
        "`upload_write` after `upload_pause` breaks the protocol `upload`, which allows only `upload_resume` here"
    );
    let calls = finding["path"].as_array().unwrap().iter().filter(|step| step["role"] == "call");
    let calls: Vec<_> = calls.map(|step| step["message"].as_str().unwrap()).collect();
    assert_eq!(calls, ["1. `upload_begin`", "2. `upload_write`", "3. `upload_pause`"]);

    let witness = finding["witness"].as_str().unwrap();
    folder.run(&["replay", witness]).expect(1);
    folder.write("upload.c", UPLOAD.replace("== 'F'", "== 'F' && !paused"));
    folder.run(&["replay", witness]).expect(0);
}

#[test]
fn guidance_needs_a_fifth_of_the_paths_of_random_search() {
    let folder = example();
    for seed in ["1", "2", "3"] {
        for (status, order, paths) in [(1, "priority", "12"), (0, "random", "60")] {
            folder
                .check(status, &["--merge", "off", "--search", order, "--max-paths", paths, "--seed", seed]);
        }
    }
}

#[test]
fn rules_can_be_wrong_misspelt_or_switched_off() {
    let folder = example();
    folder.check(0, &["--checks", "-protocol-violation"]);
    folder.run(&["check", "--random-share", "2"]).refuses("from 0 to 1");
    folder.write("breachpoint.toml", RULES.replace(")*", "*"));
    folder.run(&["check"]).refuses("line 3");
    folder.write("breachpoint.toml", RULES.replace("upload_write", "upload_wirte"));
    folder.run(&["check"]).expect(0).prints("names `upload_wirte`, which the program never calls");
    folder.write("breachpoint.toml", RULES.replace("\" }", "\", upload_pause = 2 }"));
    folder
        .run(&["check", "--max-paths", "200"])
        .prints("finds no key in `upload_pause`: it has no argument 2");
}
