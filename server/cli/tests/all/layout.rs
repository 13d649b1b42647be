//! The crates depend on each other as the architecture page says.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

#[test]
fn each_crate_uses_only_those_that_it_may() {
    let server = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let page = fs::read_to_string(server.join("../docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Crate |")).skip(2);
    let rows = rows
        .take_while(|line| !line.is_empty())
        .map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
    let names = |cell: &str| cell.split(", ").filter(|name| !name.is_empty()).map(str::to_owned).collect();
    let allowed: BTreeMap<String, BTreeSet<String>> =
        rows.map(|cells| (cells[1].trim_matches('`').to_owned(), names(cells[3]))).collect();

    let arguments = ["metadata", "--no-deps", "--offline", "--format-version", "1"];
    let metadata = Ran::of(Command::new(env!("CARGO")).args(arguments).current_dir(server)).expect(0).json();
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    let edges = |package: &Value| {
        let normal = package["dependencies"].as_array().unwrap().iter().filter(|used| used["kind"].is_null());
        let used = normal.filter_map(|used| Some(name(used["path"].as_str()?.as_ref())));
        (name(Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap()), used.collect())
    };
    assert_eq!(
        metadata["packages"].as_array().unwrap().iter().map(edges).collect::<BTreeMap<_, _>>(),
        allowed
    );
}
