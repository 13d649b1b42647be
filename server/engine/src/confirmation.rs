//! Tries each finding on the user's own source, built by the user's compiler with sanitizers, beside the search.
//!
//! The interpreter's second run would repeat a wrong lowering or model. This one shares neither.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use checks::{Check, GapKind, Sight};
use report::{Confirmer, Finding, Gap, Report, witness};
use target::{Builder, Debugger, Observed};

use crate::replay::Replay;
use crate::{Error, Job, threads};

/// How long the report waits for confirmations once the search is over.
const GRACE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Confirmed,
    Refuted,
}

/// By witness. A finding that has none stands on the interpreter's word.
#[derive(Default)]
pub struct Verdicts(HashMap<PathBuf, Verdict>);

/// Runs `search`, which hands over each finding as it is published.
pub fn beside<T>(
    job: &Job,
    cancel: &AtomicBool,
    search: impl FnOnce(&dyn Fn(&Finding)) -> T,
) -> (T, Verdicts) {
    let ((sender, findings), stop) = (mpsc::channel(), &Arc::new(AtomicBool::new(false)));
    std::thread::scope(|scope| {
        let confirming = scope.spawn(move || confirm_all(findings, job, stop));
        let result = search(&move |finding| {
            let is_blind =
                Check::of_kind(&finding.kind).is_none_or(|check| check.descriptor().sight == Sight::Blind);
            if !is_blind && !job.settings.no_sanitizers {
                _ = sender.send(finding.clone());
            }
        });
        let ended = Instant::now();
        while !confirming.is_finished() && ended.elapsed() < GRACE && !cancel.load(Relaxed) {
            std::thread::sleep(POLL);
        }
        stop.store(true, Relaxed);
        (result, threads::join(confirming))
    })
}

fn confirm_all(findings: mpsc::Receiver<Finding>, job: &Job, stop: &Arc<AtomicBool>) -> Verdicts {
    let (is_over, mut builder) = (|| stop.load(Relaxed), None);
    let verdicts = findings.into_iter().take_while(|_| !is_over()).filter_map(|finding| {
        let verdict = match builder.get_or_insert_with(|| Builder::new(&is_over)) {
            Ok(builder) => confirm(&finding, job, builder, stop),
            Err(_) => Ok(None),
        };
        // A program may lack a library, and a compiler its sanitizers.
        let verdict = verdict.inspect_err(|error| tracing::debug!(%error, "no build with sanitizers"));
        Some((finding.witness, verdict.ok()??))
    });
    Verdicts(verdicts.collect())
}

fn confirm(
    finding: &Finding,
    job: &Job,
    builder: &mut Builder,
    stop: &Arc<AtomicBool>,
) -> Result<Option<Verdict>, Error> {
    // It starts while the compiler works.
    let debugger = Debugger::start()?;
    let replay = Replay::of(&finding.witness, witness::read(&finding.witness)?, job.sandbox, builder)?;
    let at = &finding.location;
    let is_there = |(file, line): &(PathBuf, u32)| {
        (at.line..=at.end_line).contains(line) && file.canonicalize().is_ok_and(|file| file == at.file)
    };
    let racing = crate::replay::watched_lines(finding);
    let is_there = |place: &(PathBuf, u32)| is_there(place) || racing.len() > 1 && racing.contains(&place.1);
    Ok(match replay.observe(stop.clone(), debugger)? {
        Observed::Fault(places) => places.iter().any(is_there).then_some(Verdict::Confirmed),
        Observed::Exit => solver::lock(&job.evident).contains(&finding.witness).then_some(Verdict::Refuted),
        Observed::Nothing => None,
    })
}

impl Verdicts {
    pub fn apply(&self, report: &mut Report) {
        let is = |finding: &Finding, verdict| self.0.get(&finding.witness) == Some(&verdict);
        // The compiler may have read other text than the search did.
        let is_same = !report.has_gap(GapKind::SourceChanged);
        for finding in report.findings.extract_if(.., |finding| is_same && is(finding, Verdict::Refuted)) {
            let message = format!(
                "the `{}` here is withdrawn: with sanitizers, the program passes its input",
                finding.kind
            );
            let gap = Gap::new(GapKind::Unconfirmed, message, Some(finding.location));
            report.gaps.extend((!report.gaps.contains(&gap)).then_some(gap));
        }
        for finding in report.findings.iter_mut().filter(|finding| is(finding, Verdict::Confirmed)) {
            finding.confirmed_by.push(Confirmer::Sanitizer);
        }
        report.finish();
    }
}
