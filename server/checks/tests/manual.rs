//! The tables of the manual are written from the descriptors. Set `BREACHPOINT_UPDATE` to write them anew.

use std::fs;

use breachpoint_checks::Check;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/checks.md");

fn row(check: &Check) -> String {
    let descriptor = check.descriptor();
    let cwes: Vec<String> = descriptor.cwes.iter().map(u32::to_string).collect();
    let middle = descriptor.opt_in_kind.map_or(cwes.join(", "), |kind| format!("`{kind}`"));
    format!("| `{}` | {middle} | {} |\n", descriptor.name, descriptor.summary)
}

#[test]
fn the_manual_lists_every_check() {
    let written = fs::read_to_string(PAGE).unwrap();
    let mut page = written.clone();
    for (heading, is_default) in
        [("| Kind | CWE | Fault |", true), ("| Name | Kind of its findings | What it does |", false)]
    {
        let heading = format!("{heading}\n| --- | --- | --- |\n");
        let start = page.find(&heading).unwrap() + heading.len();
        let end = start + page[start..].find("\n\n").unwrap() + 1;
        let rows: String =
            Check::ALL.iter().filter(|check| check.is_default() == is_default).map(row).collect();
        page.replace_range(start..end, &rows);
    }
    if std::env::var_os("BREACHPOINT_UPDATE").is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    assert_eq!(fs::read_to_string(PAGE).unwrap(), page);
}
