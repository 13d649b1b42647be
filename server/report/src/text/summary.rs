//! The closing lines of a report.

use crate::plural::count;
use crate::{Report, Stats};

/// The first few, and how many more there are.
pub fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 3;
    match names.split_at_checked(SHOWN) {
        Some((first, rest @ [_, _, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// What was found and whether that is all, and then what was covered.
pub(crate) fn closing_line(report: &Report) -> (String, String) {
    let new = report.findings.iter().filter(|finding| !finding.is_old()).count();
    let new = if report.changes.is_some() { format!(" ({new} new)") } else { String::new() };
    let verdict = match (report.findings.len() as u64, report.complete) {
        (0, _) if report.reach.is_some() => "no findings on the way to the line".to_owned(),
        (0, true) => "no findings, search complete".to_owned(),
        (0, false) => "no findings, but the search is incomplete".to_owned(),
        (n, true) => format!("{}{new}, search complete", count(n, "finding")),
        (n, false) => format!("{}{new}, search incomplete", count(n, "finding")),
    };
    let stats = &report.stats;
    let mut coverage = count(stats.paths, "path");
    if stats.merged > 0 {
        coverage += &format!(" ({} merged)", stats.merged);
    }
    if report.entries.len() > 1 {
        coverage += &format!(" from {}", count(report.entries.len() as u64, "entry point"));
    }
    if let Some(share) = (100 * stats.lines_run).checked_div(stats.lines_reachable) {
        coverage += &format!(", {share}% of {} ran", count(stats.lines_reachable, "reachable line"));
    }
    (verdict, format!("{coverage}, {:.2} s", stats.seconds.total))
}

pub(crate) fn suppressed(report: &Report) -> impl Iterator<Item = String> {
    let suppressed = report.suppressed;
    let causes = [
        (suppressed.by_comment, "ignored by comments"),
        (suppressed.by_baseline, "in the baseline"),
        (suppressed.by_exclude, "in excluded paths"),
    ];
    causes
        .into_iter()
        .filter(|(n, _)| *n > 0)
        .map(|(n, cause)| format!("not shown: {} {cause}", count(n, "finding")))
}

/// The table that `--stats` prints.
pub fn stats(stats: &Stats) -> String {
    let counts = [
        ("sites", stats.sites),
        ("paths", stats.paths),
        ("merged", stats.merged),
        ("queries", stats.queries),
        ("Z3 queries", stats.z3_queries),
        ("native runs", stats.native_runs),
        ("mismatches", stats.mismatches),
        ("divergences", stats.divergences),
    ];
    let seconds = &stats.seconds;
    let times = [
        ("front end", seconds.frontend),
        ("taint", seconds.taint),
        ("build", seconds.build),
        ("run", seconds.run),
        ("solve", seconds.solve),
        ("confirm", seconds.confirm),
        ("total", seconds.total),
    ];
    let row = |((counted, n), (stage, time)): ((&str, u64), (&str, f64))| {
        format!("  {counted:<12}{n:>9}    {stage:<10}{time:>8.3} s\n")
    };
    counts.into_iter().zip(times).map(row).collect()
}
