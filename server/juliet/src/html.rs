//! One page, with no script and nothing fetched, that leads from the tables to each case's source and witness.

use std::collections::BTreeMap;
use std::fmt::Write;

use report::{Sources, printable_line};

use crate::results::Half;
use crate::text::{COLUMNS, cells, closing};
use crate::{Outcome, Results, Totals};

const HEAD: &str = include_str!("head.html");

/// The lines shown on each side of a finding, in a case that went right. Any other case is shown whole.
const CONTEXT: u32 = 6;

fn escaped(text: &str) -> String {
    html_escape::encode_double_quoted_attribute(&printable_line(text)).into_owned()
}

pub fn page(results: &Results) -> String {
    let mut page = format!("{HEAD}<p>{}</p>\n", escaped(&closing(results)));
    table(&mut page, "CWE", &results.by_cwe, &results.totals, |cwe| {
        format!("<a href=\"#cwe-{cwe}\">{cwe}</a>")
    });
    table(&mut page, "variant", &results.by_variant, &results.totals, |variant| format!("{variant:02}"));
    for cwe in results.by_cwe.keys() {
        _ = writeln!(page, "<h2 id=\"cwe-{cwe}\">CWE {cwe}</h2>");
        let mut cases: Vec<&Outcome> =
            results.cases.iter().filter(|outcome| outcome.case.cwe == *cwe).collect();
        cases.sort_by_key(|outcome| outcome.is_right());
        cases.into_iter().for_each(|outcome| case(&mut page, results, outcome));
    }
    page
}

fn table(
    page: &mut String,
    title: &str,
    rows: &BTreeMap<u32, Totals>,
    all: &Totals,
    label: fn(u32) -> String,
) {
    _ = writeln!(page, "<table><tr><th>{title}<th>{}", COLUMNS.join("<th>"));
    for (label, totals) in
        rows.iter().map(|(key, totals)| (label(*key), totals)).chain([("all".to_owned(), all)])
    {
        _ = writeln!(page, "<tr><th>{label}<td>{}", cells(totals).map(|cell| cell.to_string()).join("<td>"));
    }
    *page += "</table>\n";
}

fn case(page: &mut String, results: &Results, outcome: &Outcome) {
    let class = if outcome.is_right() { "right" } else { "wrong" };
    let name = escaped(&outcome.case.name);
    _ = writeln!(
        page,
        "<details id=\"{name}\"><summary><b class=\"{class}\">{}</b> {name}</summary>",
        outcome.summary()
    );
    for line in outcome.error.iter().flat_map(|error| error.lines()) {
        _ = writeln!(page, "<p>{}</p>", escaped(line));
    }
    half(page, "Bad half", &outcome.bad);
    half(page, "Good half", &outcome.good);
    let findings = || outcome.bad.findings.iter().chain(&outcome.good.findings);
    let mut files: Vec<_> =
        outcome.case.files.iter().chain(findings().map(|finding| &finding.file)).collect();
    files.sort();
    files.dedup();
    for file in files {
        let source = Sources::default().get(&results.suite.join(file));
        let marked: Vec<u32> =
            findings().filter(|finding| finding.file == *file).map(|finding| finding.line).collect();
        let is_whole = !outcome.is_right() && outcome.case.files.contains(file);
        _ = write!(page, "<p>{}</p><pre>", escaped(&file.to_string_lossy()));
        for line in (1..=source.line_count())
            .filter(|line| is_whole || marked.iter().any(|at| at.abs_diff(*line) <= CONTEXT))
        {
            let text = format!("{line:>4}  {}", escaped(&source.line(line)));
            _ = if marked.contains(&line) {
                writeln!(page, "<mark>{text}</mark>")
            } else {
                writeln!(page, "{text}")
            };
        }
        *page += "</pre>\n";
    }
    *page += "</details>\n";
}

fn half(page: &mut String, title: &str, half: &Half) {
    _ = write!(page, "<p>{title}, {}:</p><ul>", report::text::count(half.paths, "path"));
    for finding in &half.findings {
        let lines = [format!("{} on line {}: {}", finding.kind, finding.line, finding.message)].into_iter();
        let lines = lines
            .chain(finding.input.iter().cloned())
            .chain([format!("witness: {}", finding.witness.display())]);
        _ = write!(page, "<li>{}", lines.map(|line| escaped(&line)).collect::<Vec<_>>().join("<br>"));
    }
    for note in half.mislabelled.iter().chain(&half.gaps) {
        _ = write!(page, "<li>{}", escaped(note));
    }
    *page += if half.findings.is_empty() { "<li>no finding</ul>\n" } else { "</ul>\n" };
}
