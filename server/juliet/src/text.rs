//! The score as tables of text, and what changed since an earlier run.

use std::collections::BTreeMap;

use report::printable_line;

use crate::{Outcome, Results, Totals};

pub const COLUMNS: [&str; 11] = [
    "cases",
    "found",
    "missed",
    "not faulty",
    "false alarms",
    "errors",
    "faulty good",
    "other kinds",
    "incomplete",
    "raw found",
    "raw alarms",
];

/// How many of the cases that went wrong are named. The JSON and the page have all.
const MOST_LISTED: usize = 40;

pub fn cells(t: &Totals) -> [u64; 11] {
    [
        t.cases,
        t.found,
        t.missed,
        t.not_faulty,
        t.false_alarms,
        t.errors,
        t.faulty_good,
        t.other_kinds,
        t.incomplete,
        t.raw_found,
        t.raw_false_alarms,
    ]
}

fn row(label: &str, cells: [impl std::fmt::Display; 11]) -> String {
    let cells = cells.iter().zip(COLUMNS).map(|(cell, title)| format!("  {cell:>0$}", title.len()));
    format!("{label:<7}{}\n", cells.collect::<String>())
}

pub fn closing(results: &Results) -> String {
    let (totals, skipped) = (results.totals, results.skipped);
    format!(
        "found {} of {} that can fault; false alarms: {}; errors: {}; {:.1} s. Skipped: {} C++, {} Windows, {} of other CWEs.",
        totals.found,
        totals.cases - totals.not_faulty,
        totals.false_alarms,
        totals.errors,
        results.seconds,
        skipped.cpp,
        skipped.windows,
        skipped.other_cwes,
    )
}

pub fn table(results: &Results) -> String {
    let mut text = String::new();
    for (title, rows) in [("variant", &results.by_variant), ("CWE", &results.by_cwe)] {
        text += &row(title, COLUMNS);
        text.extend(rows.iter().map(|(key, totals)| row(&format!("{key:02}"), cells(totals))));
        text += &(row("all", cells(&results.totals)) + "\n");
    }
    let wrong: Vec<&Outcome> = results.cases.iter().filter(|outcome| !outcome.is_right()).collect();
    for outcome in wrong.iter().take(MOST_LISTED) {
        let why = outcome.error.iter().chain(&outcome.bad.gaps).flat_map(|why| why.lines()).next();
        let why = why.map(|why| format!(" ({why})")).unwrap_or_default();
        text += &(printable_line(&format!("{}: {}{why}", outcome.summary(), outcome.case.name)) + "\n");
    }
    if wrong.len() > MOST_LISTED {
        text += &format!("and {} more\n", wrong.len() - MOST_LISTED);
    }
    text + &closing(results) + "\n"
}

/// A line for each case of both runs whose result differs.
pub fn changes(old: &Results, new: &Results) -> String {
    let before: BTreeMap<&str, &Outcome> =
        old.cases.iter().map(|outcome| (&*outcome.case.name, outcome)).collect();
    let pairs: Vec<_> =
        new.cases.iter().filter_map(|now| Some((*before.get(&*now.case.name)?, now))).collect();
    let changed = pairs.iter().filter(|(then, now)| then.summary() != now.summary());
    let lines: Vec<String> = changed
        .map(|(then, now)| {
            printable_line(&format!("{}: {} -> {}", now.case.name, then.summary(), now.summary())) + "\n"
        })
        .collect();
    format!("{}{} of the {} cases in both runs changed\n", lines.concat(), lines.len(), pairs.len())
}
