//! Takes in what the worker says.

use std::path::{Path, PathBuf};

use engine::{Progress, Stage, is_c};
use report::goal::Goal;
use report::text::count;
use report::{Finding, Report, printable, printable_line};
use tokio::time::Instant;
use tower_lsp::lsp_types::MessageType;

use crate::checks::{Check, Known, Snapshot, input_file};
use crate::progress::Activity;
use crate::queue::{Cause, Running, Task};
use crate::state::{News, State};
use crate::status::Status;
use crate::worker::{JobId, Reply};

/// The file whose check a finding of the whole workspace joins.
fn holder(finding: &Finding) -> PathBuf {
    let mut files = [&finding.location.file].into_iter().chain(finding.stack.iter().map(|frame| &frame.file));
    files.find(|file| is_c(file)).unwrap_or(&finding.location.file).clone()
}

fn name(path: &Path) -> String {
    printable_line(&path.file_name().unwrap_or_default().to_string_lossy())
}

impl State {
    /// What a cancelled job still says is about text that is gone.
    pub fn hear(&mut self, job: JobId, reply: Reply) {
        let Some(mut running) = self.queue.running.take_if(|running| running.id == job) else { return };
        match reply {
            Reply::Progress(step) => {
                self.take_step(&mut running, step);
                self.queue.running = Some(running);
            }
            Reply::Report(report) => self.take_report(running, &report),
            Reply::Failure(why) => self.take_failure(running, &why),
        }
    }

    fn take_step(&mut self, running: &mut Running, step: Progress) {
        let words = match step {
            Progress::Stage(stage) => {
                running.searching = running.searching.or((stage == Stage::Search).then(Instant::now));
                stage.label().to_owned()
            }
            Progress::Configuring(step) => format!("learning the build: {}", printable_line(&step)),
            Progress::Totals(engine::Totals { paths, seconds_left, .. }) => {
                if running.replaying.take_if(|seeds| paths > *seeds).is_some() {
                    self.checks.get_mut(&running.task.target).into_iter().for_each(Check::drop_stale);
                }
                let left = running.task.cause.is_errand().then(|| format!(", {seconds_left:.0} s left"));
                count(paths, "path") + &left.unwrap_or_default()
            }
            Progress::Finding(finding) => {
                let path = match running.task.cause {
                    Cause::Reach(_) => return,
                    Cause::Workspace => holder(&finding),
                    _ => running.task.target.clone(),
                };
                running.found.push(finding.clone());
                return self.adopt(path, finding, &mut running.snapshot);
            }
        };
        self.activity.send_replace(Activity::of(&running.task, &words));
    }

    fn adopt(&mut self, path: PathBuf, finding: Finding, snapshot: &mut Snapshot) {
        self.checks.entry(path.clone()).or_insert_with(Check::new).confirm(finding, snapshot);
        self.keep(&path);
    }

    fn tell(&mut self, kind: MessageType, words: String) {
        self.news.push(News::Message(kind, words));
    }

    fn take_failure(&mut self, running: Running, why: &str) {
        let Task { target, cause, .. } = running.task;
        let (status, check) = (Status::failed(why), self.checks.get_mut(&target));
        let words = [std::slice::from_ref(&status.message), &status.details].concat().join("\n");
        match (cause, check) {
            (Cause::Workspace | Cause::Reach(_), _) | (_, None) => {
                self.tell(MessageType::ERROR, format!("{}: {words}", name(&target)))
            }
            // The earlier result still holds.
            (Cause::Idle, Some(check)) => {
                check.idled = std::time::Duration::MAX;
                check
                    .status
                    .details
                    .push(format!("the search in the background has ended: {}", printable_line(why)));
            }
            (_, Some(check)) => {
                check.status = status;
                self.concluded.insert(target);
                if running.writes_tests {
                    self.tell(
                        MessageType::ERROR,
                        format!("No tests were written, since the file was {words}"),
                    );
                }
            }
        }
    }

    fn take_report(&mut self, mut running: Running, report: &Report) {
        if running.writes_tests {
            self.tell_of_tests(report);
        }
        match (running.task.cause, &report.reach) {
            (Cause::Workspace, _) => return self.take_workspace(running, report),
            (_, Some(goal)) => return self.tell_of_goal(goal),
            _ => {}
        }
        let Task { target, cause, .. } = running.task.clone();
        let Some(check) = self.checks.get_mut(&target) else { return };
        check.functions.take_coverage(report, &target);
        if running.is_partial {
            return self.queue.add(vec![target], Cause::Command);
        }
        if cause == Cause::Idle {
            check.idled += running.timeout;
        } else if cause.is_prompt() {
            self.clock.spent += running.searched();
        }
        // The result holds also for the waiting files that belong to the very same programs.
        let is_shared = check.functions.is_plain();
        let is_same = |task: &&Task| {
            let is_like = |own: &Check| own.functions.is_plain() && own.entries == report.entries;
            is_shared
                && !task.cause.is_errand()
                && report.files.contains(&task.target)
                && self.checks.get(&task.target).is_some_and(is_like)
        };
        let paths: Vec<PathBuf> =
            self.queue.tasks().filter(is_same).map(|task| task.target.clone()).collect();
        self.queue.withdraw(|task| paths.contains(&task.target) && !task.cause.is_errand());
        for (path, check) in &mut self.checks {
            if *path == target || paths.contains(path) {
                check.finish(report, path, &mut running.snapshot);
            } else {
                check.drop_refuted(report, &target);
            }
        }
        for path in paths.into_iter().chain([target]) {
            self.keep(&path);
            self.concluded.insert(path);
        }
    }

    fn take_workspace(&mut self, mut running: Running, report: &Report) {
        let is_withdrawn =
            |early: &&Finding| report.findings.iter().all(|last| last.place() != early.place());
        for early in running.found.iter().filter(is_withdrawn) {
            self.checks.get_mut(&holder(early)).into_iter().for_each(|check| check.withdraw(early));
            self.keep(&holder(early));
        }
        for finding in &report.findings {
            let path = holder(finding);
            self.adopt(path.clone(), finding.clone(), &mut running.snapshot);
            self.checks.get_mut(&path).into_iter().for_each(|check| check.files.extend(report.files.clone()));
        }
        // Those that it has not met again get their own witnesses tried.
        let is_unmet = |known: &Known| report.findings.iter().all(|met| met.place() != known.finding.place());
        let doubted = self.checks.iter().filter(|(path, check)| {
            path.starts_with(&running.task.target) && check.findings.iter().any(is_unmet)
        });
        self.request(doubted.map(|(path, _)| path.clone()).collect(), Cause::Background);
        let status = Status::of(report);
        let kind = if report.complete { MessageType::INFO } else { MessageType::WARNING };
        self.tell(kind, format!("{}: {}", name(&running.task.target), status.message));
    }

    fn tell_of_tests(&mut self, report: &Report) {
        let (programs, others): (Vec<_>, Vec<_>) =
            report.tests.iter().partition(|path| path.to_string_lossy().ends_with("_test.c"));
        self.news.extend(programs.iter().map(|&file| News::File(file.clone(), "The tests are in")));
        match others.first() {
            _ if !programs.is_empty() => {}
            Some(path) => {
                let folder = printable_line(&path.parent().unwrap_or(path).to_string_lossy());
                self.tell(MessageType::INFO, format!("The inputs for tests are in {folder}"))
            }
            None => self
                .tell(MessageType::WARNING, format!("No tests were written: {}", Status::of(report).message)),
        }
    }

    fn tell_of_goal(&mut self, goal: &Goal) {
        let mut lines = goal.summary(name);
        if let Some(run) = &goal.run {
            lines.extend(run.input.iter().map(|part| format!("{}: {}", part.label, part.text)));
            lines.extend(run.assumes.iter().map(|assumption| format!("assuming {assumption}")));
            if run.assumes.is_empty() && !run.input.is_empty() {
                self.news.push(News::File(input_file(run), "The input is in"));
            }
        }
        let kind = if goal.run.is_some() { MessageType::INFO } else { MessageType::WARNING };
        self.tell(kind, printable(&lines.join("; ")));
    }
}
