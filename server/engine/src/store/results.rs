//! The result of a long search that was complete and found nothing, kept in the cache by all that it rests on.

use std::hash::Hash;
use std::path::PathBuf;

use report::{Report, Stats};
use xxhash_rust::xxh3::Xxh3;

use crate::{Job, Settings, Subject, sealed};

/// A quicker search is made again.
const LEAST_SECONDS: f64 = 1.0;

/// `None` if the result also rests on files or libraries that are not hashed, or more than a result is wanted.
fn file(subject: &Subject, job: &Job) -> Option<PathBuf> {
    let settings = job.settings;
    let is_closed = job.link_flags.is_empty()
        && subject.libraries.is_empty()
        && subject.fixtures.paths.is_empty()
        && settings.real_files.is_empty();
    let is_plain = job.store.is_some() && !job.watches_every_line() && job.seeds.is_empty();
    let mut hasher = Xxh3::new();
    format!("{:?} {:?}", Settings { timeout: None, jobs: None, ..settings.clone() }, job.sandbox)
        .hash(&mut hasher);
    subject.units.iter().for_each(|unit| unit.key.hash(&mut hasher));
    (&subject.entries, &subject.wrapped, subject.may_fail()).hash(&mut hasher);
    (is_closed && is_plain).then(|| job.cache.join(format!("results/{:032x}", hasher.digest128())))
}

pub fn recall(subject: &Subject, job: &Job) -> Option<Vec<Report>> {
    let reports: Vec<Report> = serde_json::from_str(&sealed::read::<String>(&file(subject, job)?)?).ok()?;
    Some(reports.into_iter().map(|report| Report { stats: Stats::default(), ..report }).collect())
}

pub fn keep(subject: &Subject, job: &Job, reports: &[Report]) {
    let seconds: f64 =
        reports.iter().map(|report| report.stats.seconds.run + report.stats.seconds.solve).sum();
    if seconds >= LEAST_SECONDS
        && reports.iter().all(|report| report.complete && report.findings.is_empty())
        && let (Some(file), Ok(text)) = (file(subject, job), serde_json::to_string(reports))
    {
        sealed::write(&file, &sealed::encode(&text));
    }
}
