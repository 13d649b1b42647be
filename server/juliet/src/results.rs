//! What each case gave, and the score. The JSON form is a contract: fields are only ever added.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use report::{MergeError, Part, Report};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::case::Case;
use crate::rules::RULES;
use crate::suite::Skipped;

const SCHEMA: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Results {
    pub schema: u32,
    pub suite: PathBuf,
    pub totals: Totals,
    pub by_cwe: BTreeMap<u32, Totals>,
    pub by_variant: BTreeMap<u32, Totals>,
    pub skipped: Skipped,
    /// Wall time of the latest sitting, or of the slowest shard.
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
    pub cases: Vec<Outcome>,
}

/// `cases` is the sum of `found`, `missed`, `not_faulty` and `errors`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub cases: u64,
    pub found: u64,
    pub missed: u64,
    pub not_faulty: u64,
    pub false_alarms: u64,
    pub errors: u64,
    /// Good halves with a finding that `families.toml` lists as real.
    pub faulty_good: u64,
    /// Halves with a finding of a kind that their CWE does not name.
    pub other_kinds: u64,
    /// Halves with no finding of the named kind whose search was not complete.
    pub incomplete: u64,
    /// The score by Juliet's labels alone.
    pub raw_found: u64,
    pub raw_false_alarms: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub case: Case,
    pub verdict: Verdict,
    pub false_alarm: bool,
    pub bad: Half,
    pub good: Half,
    pub error: Option<String>,
    pub seconds: f64,
}

/// Of the bad half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Found,
    Missed,
    NotFaulty,
    Error,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Half {
    /// It has a finding of the kind that the CWE names.
    pub flagged: bool,
    /// Why its label is wrong on this platform.
    pub mislabelled: Option<String>,
    pub paths: u64,
    pub mismatches: u64,
    pub findings: Vec<Brief>,
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Brief {
    pub kind: String,
    /// From the suite's folder.
    pub file: PathBuf,
    pub line: u32,
    pub message: String,
    pub witness: PathBuf,
    pub input: Vec<String>,
}

impl Half {
    fn of(report: Report, case: &Case, suite: &Path, mislabelled: Option<String>) -> Half {
        let flagged = report.findings.iter().any(|finding| RULES.kinds(case.cwe).contains(&finding.kind));
        let findings = report.findings.into_iter().map(|finding| Brief {
            kind: finding.kind,
            file: finding.location.file.strip_prefix(suite).unwrap_or(&finding.location.file).to_owned(),
            line: finding.location.line,
            message: finding.message,
            witness: finding.witness,
            input: finding.input.iter().map(|part| format!("{}: {}", part.label, part.text)).collect(),
        });
        let gaps = report.gaps.into_iter().map(|gap| format!("{}: {}", gap.kind, gap.message)).collect();
        let (paths, mismatches) = (report.stats.paths, report.stats.mismatches);
        Half { flagged, mislabelled, paths, mismatches, findings: findings.collect(), gaps }
    }
}

impl Outcome {
    /// `reports` are of the bad half and the good half.
    pub(crate) fn of(
        case: &Case,
        suite: &Path,
        reports: Result<[Report; 2], String>,
        seconds: f64,
    ) -> Outcome {
        let error = reports.as_ref().err().cloned();
        let [bad, good] = reports.unwrap_or_default();
        let bad = Half::of(bad, case, suite, RULES.not_faulty(case));
        let good = Half::of(good, case, suite, RULES.faulty_good(case));
        let verdict = match (&error, &bad.mislabelled, bad.flagged) {
            (Some(_), ..) => Verdict::Error,
            (_, Some(_), _) => Verdict::NotFaulty,
            (_, _, true) => Verdict::Found,
            _ => Verdict::Missed,
        };
        let false_alarm =
            good.flagged && good.mislabelled.is_none() || bad.flagged && bad.mislabelled.is_some();
        Outcome { case: case.clone(), verdict, false_alarm, bad, good, error, seconds }
    }

    /// The result in words.
    pub fn summary(&self) -> String {
        let verdict = match self.verdict {
            Verdict::Found => "found",
            Verdict::Missed => "missed",
            Verdict::NotFaulty => "not faulty",
            Verdict::Error => "error",
        };
        format!("{verdict}{}", if self.false_alarm { ", false alarm" } else { "" })
    }

    pub fn is_right(&self) -> bool {
        matches!(self.verdict, Verdict::Found | Verdict::NotFaulty) && !self.false_alarm
    }
}

impl Totals {
    fn add(&mut self, outcome: &Outcome) {
        self.cases += 1;
        *match outcome.verdict {
            Verdict::Found => &mut self.found,
            Verdict::Missed => &mut self.missed,
            Verdict::NotFaulty => &mut self.not_faulty,
            Verdict::Error => &mut self.errors,
        } += 1;
        self.false_alarms += u64::from(outcome.false_alarm);
        self.faulty_good += u64::from(outcome.good.flagged && outcome.good.mislabelled.is_some());
        self.raw_found += u64::from(outcome.bad.flagged);
        self.raw_false_alarms += u64::from(outcome.good.flagged);
        let kinds = RULES.kinds(outcome.case.cwe);
        for half in [&outcome.bad, &outcome.good] {
            self.other_kinds += u64::from(half.findings.iter().any(|finding| !kinds.contains(&finding.kind)));
            self.incomplete += u64::from(!half.flagged && !half.gaps.is_empty());
        }
    }
}

impl Results {
    pub(crate) fn new(
        suite: PathBuf,
        skipped: Skipped,
        mut cases: Vec<Outcome>,
        seconds: f64,
        part: Option<Part>,
    ) -> Results {
        cases.sort_by(|a, b| a.case.name.cmp(&b.case.name));
        let (mut totals, mut by_cwe, mut by_variant) = (Totals::default(), BTreeMap::new(), BTreeMap::new());
        for outcome in &cases {
            totals.add(outcome);
            Totals::add(by_cwe.entry(outcome.case.cwe).or_default(), outcome);
            Totals::add(by_variant.entry(outcome.case.variant).or_default(), outcome);
        }
        Results { schema: SCHEMA, suite, totals, by_cwe, by_variant, skipped, seconds, part, cases }
    }

    /// Reads what `juliet --format json` wrote.
    pub fn read(file: &Path) -> Result<Results, Error> {
        report::read_versioned(file, "schema", SCHEMA).map_err(|error| Error::Read(file.to_owned(), error))
    }

    pub fn merge(shards: Vec<Results>) -> Result<Results, MergeError> {
        report::check_shards(shards.iter().map(|shard| shard.part.as_ref()))?;
        let (suite, skipped) = (shards[0].suite.clone(), shards[0].skipped);
        let seconds = shards.iter().map(|shard| shard.seconds).fold(0.0, f64::max);
        Ok(Results::new(
            suite,
            skipped,
            shards.into_iter().flat_map(|shard| shard.cases).collect(),
            seconds,
            None,
        ))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outcome(cwe: u32, family: &str, bad: &str, good: &str) -> Outcome {
        let report = |kind: &str| {
            let finding = json!({"kind": kind, "cwe": 0, "severity": "error", "file": "a.c", "line": 1, "column": 1,
                "end_line": 1, "end_column": 2, "function": "f", "message": "", "witness": "", "input": [],
                "path": [], "stack": [], "values": [], "assumes": []});
            let findings = (!kind.is_empty()).then(|| serde_json::from_value(finding).unwrap());
            Report { findings: findings.into_iter().collect(), ..Report::default() }
        };
        let case =
            Case { name: family.to_owned(), cwe, family: family.to_owned(), variant: 1, files: Vec::new() };
        Outcome::of(&case, Path::new("/"), Ok([report(bad), report(good)]), 0.0)
    }

    #[test]
    fn only_the_named_kind_scores_and_listed_families_have_their_own_columns() {
        let cases = vec![
            outcome(121, "a", "out-of-bounds", "memory-leak"),
            outcome(121, "b", "crash", "out-of-bounds"),
            outcome(122, "sizeof_double", "", ""),
            outcome(122, "sizeof_struct", "out-of-bounds", ""),
            outcome(476, "null_check_after_deref", "null-dereference", "null-dereference"),
        ];
        let expected = Totals {
            cases: 5,
            found: 2,
            missed: 1,
            not_faulty: 2,
            false_alarms: 2,
            errors: 0,
            faulty_good: 1,
            other_kinds: 2,
            incomplete: 0,
            raw_found: 3,
            raw_false_alarms: 2,
        };
        assert_eq!(Results::new(PathBuf::new(), Skipped::default(), cases, 0.0, None).totals, expected);
    }
}
