//! `check` on single files: its contract, its outputs and its refusals.

use super::*;

/// No search finishes it: each byte doubles the paths, and all of them differ.
const ENDLESS: &str = "#include <stdio.h>\nint main(void) { unsigned long h = 1; int c; char t[2] = {0};\n\
    while ((c = getchar()) != EOF) { if (c & 1) h = h * 3 + 1; else h = h * 5; } return t[h == 0]; }\n";

#[test]
fn a_finding_has_its_place_and_its_input() {
    let folder = Folder::with(&[("a.c", FAULTY)]);
    let report = folder.check(1, &["a.c", "--out", "found"]);
    assert_eq!(places(&report), ["a.c:7:9 out-of-bounds"]);
    assert_eq!((&report["schema"], &report["complete"]), (&1.into(), &true.into()));
    let witness = Path::new(report["findings"][0]["witness"].as_str().unwrap());
    assert!(witness.starts_with(folder.path("found")));
    assert!(fs::read(witness.join("stdin")).unwrap()[0] >= 128);
}

#[test]
fn an_edit_is_seen_and_the_project_stays_clean() {
    let folder = Folder::with(&[("a.c", FAULTY)]);
    let ran = folder.run(&["check", "a.c"]).expect(1).prints("a.c:7:9").prints("seen[c] = 1;");
    assert_eq!((ran.err.as_str(), ran.out.contains('\x1b')), ("", false));
    folder.write("a.c", mended());
    assert_eq!(folder.check(0, &["a.c"])["complete"], true);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[test]
fn colour_follows_the_environment() {
    let folder = Folder::with(&[("a.c", FAULTY)]);
    let mut command = folder.command(&["check", "a.c"]);
    assert!(Ran::of(command.env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR")).out.contains('\x1b'));
    assert!(!Ran::of(command.env("NO_COLOR", "1")).out.contains('\x1b'));
}

#[test]
fn sarif_and_the_tree_are_written() {
    let folder = Folder::with(&[("a.c", &FAULTY.replace("c >= 0", "c > 9"))]);
    let sarif = folder.run(&["check", "a.c", "--format", "sarif", "--tree", "tree.dot"]).expect(1).json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "out-of-bounds");
    assert_eq!(result["locations"][0]["physicalLocation"]["region"]["startLine"], 7);
    assert!(result["codeFlows"].to_string().contains("`c > 9` is true"), "{result}");
    assert!(fs::read_to_string(folder.path("tree.dot")).unwrap().starts_with("digraph"));
}

#[test]
fn sarif_names_files_from_the_repository_and_describes_its_rules() {
    let folder = Folder::with(&[(".git/HEAD", ""), ("tool/breachpoint.toml", ""), ("tool/a.c", FAULTY)]);
    let sarif = folder.run(&["check", "tool", "--format", "sarif"]).expect(1).json();
    let run = &sarif["runs"][0];
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "tool/a.c");
    assert!(run["originalUriBaseIds"]["SRCROOT"]["uri"].as_str().unwrap().ends_with("/project/"));
    for required in ["shortDescription", "fullDescription", "help"] {
        assert_ne!(run["tool"]["driver"]["rules"][0][required]["text"].as_str().unwrap(), "");
    }
}

#[test]
fn bad_requests_get_a_clear_error() {
    let folder = Folder::with(&[
        ("a.c", FAULTY),
        ("syntax.c", "int main(void) { return 0 }"),
        // Only the compiler objects to this one, while the search is already under way.
        ("types.c", "int main(void) { const int t[1] = {0}; t[1] = 2; }"),
        ("notes.txt", ""),
    ]);
    folder.run(&["check", "syntax.c"]).refuses("syntax.c:1:26: error: expected");
    folder.run(&["check", "types.c"]).refuses("read-only");
    folder.run(&["check", "absent.c"]).refuses("cannot read absent.c");
    folder.run(&["check", "notes.txt"]).refuses("is not a C file");
    folder.run(&["check", "a.c", "--checks", "out-of-bound"]).refuses("out-of-bounds");
    folder.run(&["check", "a.c", "--timeout", "0"]).refuses("more than 0 seconds");
    folder.run(&["check", "a.c", "--entry", "nowhere"]).refuses("`nowhere` is not defined");
    folder.run(&["check", "a.c", "--compiler", "./no-such-cc"]).refuses("install gcc or clang");
}

#[test]
fn an_incomplete_search_fails_only_on_request() {
    let folder = Folder::with(&[("a.c", ENDLESS)]);
    assert_eq!(folder.check(0, &["a.c", "--max-paths", "1"])["complete"], false);
    assert_eq!(folder.check(2, &["a.c", "--max-paths", "1", "--require-complete"])["complete"], false);
}

#[test]
fn a_closed_pipe_leaves_the_status_alone() {
    let folder = Folder::with(&[("a.c", FAULTY)]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Ran::of(folder.command(&["check", "a.c"]).stdout(writer)).expect(1).err, "");
}

#[test]
fn files_as_people_save_them_give_the_same_finding() {
    let text = FAULTY.trim_end().replace('\n', "\r\n").replace("        seen[c]", "/* @ */ seen[c]");
    let bytes = text.bytes().map(|byte| if byte == b'@' { 0xe9 } else { byte });
    let folder = Folder::with(&[]);
    folder.write("my café/a b.c", b"\xef\xbb\xbf".iter().copied().chain(bytes).collect::<Vec<u8>>());
    std::os::unix::fs::symlink("my café", folder.path("link")).unwrap();
    for (path, compiler) in [("my café/a b.c", "gcc"), ("link/a b.c", "clang")] {
        assert_eq!(places(&folder.check(1, &[path, "--compiler", compiler])), ["a b.c:7:9 out-of-bounds"]);
    }
}

#[test]
fn comments_and_the_baseline_hide_known_findings_only() {
    let folder =
        Folder::with(&[("a.c", &FAULTY.replace("= 1;", "= 1; // breachpoint: ignore out-of-bounds known"))]);
    assert_eq!(folder.check(0, &[])["suppressed"]["by_comment"], 1);
    folder.write("a.c", FAULTY);
    folder.run(&["baseline"]).expect(0).prints("accepts 1 finding");
    folder.write("a.c", format!("\n\n{}", FAULTY.replace("return seen[0]", "return 9 / (c - 5)")));
    let report = folder.check(1, &[]);
    assert_eq!(places(&report), ["a.c:10:12 division-by-zero"]);
    assert_eq!(report["suppressed"]["by_baseline"], 1);
}
