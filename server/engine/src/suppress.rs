//! Takes out of a report what the project has chosen not to see: excluded paths, ignore comments, the baseline.

use std::path::{Path, PathBuf};

use checks::{Check, Checks};
use glob::Pattern;
use report::baseline::{self, Baseline};
use report::ignore::{Ignore, ignores};
use report::{Finding, Report, Sources};

use crate::error::unknown;
use crate::project::{Project, own_settings, project_root};
use crate::{Error, Settings};

pub(crate) struct Filter {
    root: PathBuf,
    excluded: Vec<Pattern>,
    baseline: Baseline,
    sources: Sources,
}

enum Cause {
    Exclude,
    Comment,
    Baseline,
}

fn patterns(settings: &Settings) -> Result<Vec<Pattern>, Error> {
    let pattern = |glob: &String| {
        Pattern::new(glob.trim_start_matches("./").trim_end_matches('/'))
            .map_err(|error| Error::Request(format!("`exclude` has the bad pattern `{glob}`: {}", error.msg)))
    };
    settings.exclude.iter().map(pattern).collect()
}

fn matches(patterns: &[Pattern], root: &Path, file: &Path) -> bool {
    let inside = file.strip_prefix(root).unwrap_or(file);
    inside.ancestors().any(|path| patterns.iter().any(|pattern| pattern.matches_path(path)))
}

/// Whether `settings`, over those of its project, exclude the absolute `file`. It reads no source.
pub fn is_excluded(file: &Path, settings: &Settings) -> Result<bool, Error> {
    let root = project_root(file);
    Ok(matches(&patterns(&settings.clone().over(own_settings(&root)?))?, &root, file))
}

impl Filter {
    pub fn new(project: &Project, use_baseline: bool) -> Result<Filter, Error> {
        let default = Some(project.root.join(baseline::DEFAULT_FILE)).filter(|file| file.exists());
        let baseline = match project.settings.baseline.clone().or(default).filter(|_| use_baseline) {
            Some(file) => Baseline::read(&file).map_err(|error| Error::Read(file, error))?,
            None => Baseline::default(),
        };
        let excluded = patterns(&project.settings)?;
        Ok(Filter { root: project.root.clone(), excluded, baseline, sources: Sources::default() })
    }

    pub fn excludes(&self, file: &Path) -> bool {
        matches(&self.excluded, &self.root, file)
    }

    pub fn hides(&mut self, finding: &Finding) -> bool {
        self.cause(finding).is_some()
    }

    fn cause(&mut self, finding: &Finding) -> Option<Cause> {
        if self.excludes(&finding.location.file) {
            return Some(Cause::Exclude);
        }
        self.acceptance(finding).or_else(|| self.acceptance(&finding.in_wrapper()?))
    }

    fn acceptance(&mut self, finding: &Finding) -> Option<Cause> {
        if ignores(&self.sources.get(&finding.location.file)).iter().any(|ignore| covers(ignore, finding)) {
            Some(Cause::Comment)
        } else {
            let fingerprint = baseline::fingerprint(finding, &self.root, &mut self.sources);
            self.baseline.contains(&fingerprint).then_some(Cause::Baseline)
        }
    }

    /// `report` must be finished. `checks` are those that ran.
    pub fn apply(&mut self, report: &mut Report, checks: Checks) {
        let notes = self.misused_comments(report, checks);
        report.notes.extend(notes);
        let counts = &mut report.suppressed;
        report.findings.retain(|finding| {
            match self.cause(finding) {
                Some(Cause::Exclude) => counts.by_exclude += 1,
                Some(Cause::Comment) => counts.by_comment += 1,
                Some(Cause::Baseline) => counts.by_baseline += 1,
                None => return true,
            }
            false
        });
    }

    fn misused_comments(&mut self, report: &Report, checks: Checks) -> Vec<String> {
        let kinds: Vec<&str> =
            Check::ALL.iter().filter(|check| check.is_default()).map(|check| check.kind()).collect();
        let mut notes = Vec::new();
        for file in &report.files {
            for ignore in ignores(&self.sources.get(file)) {
                let places =
                    || report.findings.iter().flat_map(|f| f.in_wrapper().into_iter().chain([f.clone()]));
                let is_used = || places().any(|f| f.location.file == *file && covers(&ignore, &f));
                // Only a whole, complete search shows that a fault is gone.
                let was_sought = report.complete
                    && report.part.is_none()
                    && checks.iter().any(|check| check.kind() == ignore.kind);
                let problem = if !kinds.contains(&ignore.kind.as_str()) {
                    format!("this ignore comment has an {}", unknown("kind", &ignore.kind, &kinds))
                } else if was_sought && !is_used() && !self.excludes(file) {
                    format!("stale ignore comment: line {} has no {}", ignore.applies_to, ignore.kind)
                } else {
                    continue;
                };
                let shown = file.strip_prefix(&self.root).unwrap_or(file).display();
                notes.push(format!("{shown}:{}: {problem}", ignore.comment_line));
            }
        }
        notes
    }
}

fn covers(ignore: &Ignore, finding: &Finding) -> bool {
    ignore.applies_to == finding.location.line && ignore.kind == finding.kind
}
