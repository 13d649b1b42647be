//! The smaller commands.

use super::*;

#[test]
fn explain_shows_sites_under_their_lines_and_draws_the_graph() {
    let folder = Folder::with(&[("a.c", FAULTY)]);
    let ran = folder.run(&["explain", "a.c", "--cfg", "cfg.dot"]).expect(0);
    ran.prints("int c = getchar();\n      = `getchar()` reads input").prints("` may fault: out-of-bounds");
    let graph = fs::read_to_string(folder.path("cfg.dot")).unwrap();
    assert_eq!((graph.matches("[label=").count(), graph.matches(" -> ").count()), (3, 3), "{graph}");
}

#[test]
fn doctor_passes_here_and_names_a_missing_compiler() {
    let folder = Folder::with(&[]);
    assert!(!folder.run(&["doctor"]).expect(0).out.contains("FAILED"));
    folder.run(&["doctor", "--compiler", "./no-such-cc"]).expect(2).prints("FAILED compiler: install gcc");
}

#[test]
fn clean_empties_the_cache_and_keeps_witnesses_unless_asked() {
    let folder =
        Folder::with(&[("cache/breachpoint/units/a", "x"), ("state/breachpoint/witnesses/w/stdin", "x")]);
    let left_after = |arguments| {
        let mut command = folder.command(arguments);
        Ran::of(
            command.env("XDG_CACHE_HOME", folder.path("cache")).env("XDG_STATE_HOME", folder.path("state")),
        )
        .expect(0);
        ["cache/breachpoint", "state/breachpoint/witnesses"].map(|name| folder.path(name).exists())
    };
    assert_eq!(left_after(&["clean"]), [false, true]);
    assert_eq!(left_after(&["clean", "--witnesses"]), [false, false]);
}

#[test]
fn completions_and_manual_pages_know_the_options() {
    let folder = Folder::with(&[]);
    folder.run(&["completions", "bash"]).expect(0).prints("--require-complete");
    folder.run(&["man", "pages"]).expect(0);
    assert!(fs::read_to_string(folder.path("pages/breachpoint-check.1")).unwrap().contains("timeout"));
}

#[test]
fn the_server_takes_the_options_that_editors_pass() {
    let ran = Folder::with(&[]).run(&["lsp", "--stdio", "--clientProcessId=1"]);
    assert_eq!(ran.expect(1).err, "");
}

#[test]
fn every_option_states_its_default() {
    let folder = Folder::with(&[]);
    for command in ["check", "baseline", "replay", "explain", "juliet", "merge", "doctor", "clean"] {
        let help = folder.run(&[command, "--help"]).expect(0).out.replace("\n      --", "\n  --");
        for option in help.split("\n  -").skip(1).filter(|option| !option.starts_with("h, --help")) {
            assert!(option.contains("[default: "), "{command} -{option}");
        }
    }
}

#[test]
fn the_manual_lists_every_setting() {
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md")).unwrap();
    let settings = serde_json::to_value(engine::Settings::default()).unwrap();
    let mut keys = settings.as_object().unwrap().keys();
    assert_eq!(keys.find(|key| !manual.contains(&format!("| `{key}` |"))), None);
}
