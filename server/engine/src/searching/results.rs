//! What the searches of all of a program's entries add up to: its coverage, and the tests that keep that.

use std::collections::BTreeSet;

use ir::{FunctionId, Program, UnitId};
use report::Report;
use report::coverage::Reach;

use super::runs::{self, Marks, Run};
use super::{Options, tests};
use crate::Error;

#[derive(Default)]
pub struct Results {
    pub runs: Vec<Run>,
    /// What any run came to, whatever its end.
    pub touched: Marks,
}

impl Results {
    /// Adds them to the first of the entries' reports.
    pub fn deliver(self, program: &Program, options: &Options, reports: &mut [Report]) -> Result<(), Error> {
        // A function of another file has other callers too, so its coverage from here says little.
        let is_library = options
            .entries
            .iter()
            .all(|entry| entry.function != "main" && entry.function != harness::FUZZ_TARGET);
        let counts =
            |id: FunctionId| program.is_users(id) && (!is_library || program.function(id).unit == UnitId(0));
        let (ended, endless): (Vec<Run>, Vec<Run>) = self.runs.into_iter().partition(|run| run.has_ended);
        let kept = runs::minimise(ended, counts);
        let mut covered = runs::covered(&kept);
        // With tests, the coverage is theirs.
        if options.job.products.tests.is_none() {
            covered.extend(runs::covered(&endless));
        }

        let unfinished = program.entries.iter().zip(&*reports).filter(|(_, report)| !report.complete);
        let references = harness::References::of(program);
        let open: BTreeSet<FunctionId> =
            unfinished.flat_map(|(&id, _)| references.reach(id).0.clone()).collect();
        let is_settled = |id: FunctionId| {
            !open.contains(&id)
                && options
                    .harness
                    .as_ref()
                    .is_none_or(|harness| !harness.unexplored.contains(&program.function(id).name))
        };
        let reach = |point: ir::Point, mark| match (point, mark) {
            key if covered.contains(&key) => Reach::Covered,
            key if is_settled(point.function) && !self.touched.contains(&key) => Reach::Unreachable,
            _ => Reach::NotReached,
        };
        let coverage =
            runs::coverage(program, program.bodies().map(|(id, _)| id).filter(|&id| counts(id)), reach);

        let mut findings: Vec<_> = reports.iter().flat_map(|report| &report.findings).collect();
        findings.sort_by_key(|finding| finding.place());
        findings.dedup_by_key(|finding| finding.place());
        let written = options
            .job
            .products
            .tests
            .as_ref()
            .map(|folder| tests::write(folder, options, &kept, &findings))
            .transpose()?;
        if let Some(report) = reports.first_mut() {
            (report.coverage, report.tests) = (coverage, written.unwrap_or_default());
            report.bounds.push("for coverage, every allocation succeeds".to_owned());
        }
        Ok(())
    }
}

/// Adds the functions of a unit that no entry names, as not reached.
pub fn add_unreached(report: &mut Report, unit: &Program) {
    let functions = unit.bodies().map(|(id, _)| id).filter(|&id| unit.is_users(id));
    let mut all = runs::coverage(unit, functions, |_, _| Reach::NotReached);
    for (file, known) in all.iter_mut().filter_map(|file| {
        let known = report.coverage.iter().find(|known| known.file == file.file)?;
        Some((file, known))
    }) {
        file.lines.retain(|line| !known.has_line(line.line));
        file.branches.retain(|branch| !known.has_line(branch.line));
    }
    report::coverage::merge(&mut report.coverage, all);
}
