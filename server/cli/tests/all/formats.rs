//! Files that an earlier release wrote, in `test-suites/formats`, are still read. Newer ones are refused.

use super::*;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../test-suites/formats");

/// A project with each stored file, whose paths are moved there from `/project`.
fn stored() -> Folder {
    let folder = Folder::with(&[]);
    let root = folder.path("").display().to_string();
    for item in walkdir::WalkDir::new(STORED).into_iter().flatten().filter(|item| item.file_type().is_file())
    {
        let text = fs::read_to_string(item.path()).unwrap().replace("\"/project/", &format!("\"{root}"));
        folder.write(item.path().strip_prefix(STORED).unwrap().to_str().unwrap(), text);
    }
    folder
}

/// The path of each field, with list positions left out.
fn fields(json: &Value, path: &str) -> Vec<String> {
    match json {
        Value::Object(map) => {
            map.iter().flat_map(|(key, value)| fields(value, &format!("{path}.{key}"))).collect()
        }
        Value::Array(items) => items.iter().flat_map(|item| fields(item, path)).collect(),
        _ => vec![path.to_owned()],
    }
}

#[test]
fn stored_files_are_read() {
    let folder = stored();
    assert_eq!(folder.check(0, &["--baseline", "baseline-1.json"])["suppressed"]["by_baseline"], 1);
    folder.run(&["replay", "witness-1"]).expect(1).prints("still faults");
    folder.run(&["merge", "report-1.json"]).expect(1).prints("a.c:11:9");
}

#[test]
fn a_report_keeps_every_field_that_it_had() {
    let folder = stored();
    let old: Value = serde_json::from_slice(&fs::read(folder.path("report-1.json")).unwrap()).unwrap();
    let new = fields(&folder.check(1, &["--shard", "1/1"]), "");
    assert_eq!(fields(&old, "").iter().find(|field| !new.contains(field)), None);
}

#[test]
fn a_later_version_is_refused() {
    let folder = stored();
    let commands: [(&str, &[&str]); 3] = [
        ("baseline-1.json", &["check", "--baseline", "baseline-1.json"]),
        ("witness-1/witness.json", &["replay", "witness-1"]),
        ("report-1.json", &["merge", "report-1.json"]),
    ];
    for (file, arguments) in commands {
        folder.write(file, r#"{"version": 99, "schema": 99}"#);
        folder.run(arguments).refuses("is 99, but this release of Breachpoint reads 1");
    }
}
