//! The server's side: starts a worker, gives it jobs, and replaces it when it dies or oversteps a limit.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use engine::{Progress, Request};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::oneshot::error::TryRecvError;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, interval_at, sleep};

use super::{Order, Reply, SUBCOMMAND, processes};

pub const SCRATCH_PREFIX: &str = "breachpoint-worker-";
/// A worker that takes longer to heed a cancellation is not worth keeping warm.
const CANCEL_GRACE: Duration = Duration::from_secs(1);
const MEMORY_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobId(pub u64);

pub struct Job {
    pub id: JobId,
    pub request: Request,
    pub time_limit: Duration,
    pub memory_limit_megabytes: u64,
    /// Ends when the result is no longer wanted.
    pub cancelled: oneshot::Receiver<()>,
}

struct Worker {
    child: Child,
    session: u32,
    orders: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
    /// Its `TMPDIR`, so that killing it leaves no files.
    _scratch: TempDir,
}

/// Every job that is still wanted ends in a report or a failure.
pub async fn supervise(program: &Path, mut jobs: mpsc::UnboundedReceiver<Job>, hear: impl Fn(JobId, Reply)) {
    let mut warm: Option<Worker> = None;
    loop {
        let job = match &mut warm {
            None => jobs.recv().await,
            Some(worker) => tokio::select! {
                biased;
                _ = worker.replies.next_line() => {
                    warm = None;
                    continue;
                }
                job = jobs.recv() => job,
            },
        };
        let Some(mut job) = job else { return };
        if job.cancelled.try_recv() != Err(TryRecvError::Empty) {
            continue;
        }
        let id = job.id;
        let attempt = async {
            let mut worker = warm.take().map_or_else(|| Worker::start(program), Ok)?;
            let outcome = worker.run(job, |reply| hear(id, reply)).await?;
            warm = Some(worker);
            io::Result::Ok(outcome)
        };
        hear(id, attempt.await.unwrap_or_else(|error| Reply::Failure(error.to_string())));
    }
}

impl Worker {
    fn start(program: &Path) -> io::Result<Worker> {
        let cannot = |error: io::Error| io::Error::other(format!("cannot start the analysis: {error}"));
        let scratch = tempfile::Builder::new().prefix(SCRATCH_PREFIX).tempdir().map_err(cannot)?;
        let mut command = Command::new(program);
        command.arg(SUBCOMMAND).arg(scratch.path()).env("TMPDIR", scratch.path()).current_dir("/");
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(cannot)?;
        let (Some(session), Some(orders), Some(replies)) =
            (child.id(), child.stdin.take(), child.stdout.take())
        else {
            unreachable!("a new child has its number and its pipes")
        };
        Ok(Worker { child, session, orders, replies: BufReader::new(replies).lines(), _scratch: scratch })
    }

    async fn order(&mut self, order: &Order) -> io::Result<()> {
        self.orders.write_all((serde_json::to_string(order)? + "\n").as_bytes()).await
    }

    /// Gives the last reply. After an error the worker is unfit for more.
    async fn run(&mut self, mut job: Job, progress: impl Fn(Reply)) -> io::Result<Reply> {
        self.order(&Order::Analyze(Box::new(job.request))).await?;
        let deadline = sleep(job.time_limit);
        tokio::pin!(deadline);
        let mut memory_check = interval_at(Instant::now() + MEMORY_INTERVAL, MEMORY_INTERVAL);
        // The project's build has limits of its own, and is not done again, so it may take its time.
        let (mut is_cancelled, mut is_configuring) = (false, false);
        loop {
            tokio::select! {
                line = self.replies.next_line() => match line?.map(|line| serde_json::from_str(&line)).transpose()? {
                    Some(Reply::Progress(step)) => {
                        if std::mem::replace(&mut is_configuring, matches!(step, Progress::Configuring(_))) {
                            deadline.as_mut().reset(Instant::now() + if is_cancelled { CANCEL_GRACE } else { job.time_limit });
                        }
                        progress(Reply::Progress(step));
                    }
                    Some(last) => return Ok(last),
                    None => return Err(self.cause_of_death().await),
                },
                _ = &mut job.cancelled, if !is_cancelled => {
                    is_cancelled = true;
                    deadline.as_mut().reset(Instant::now() + CANCEL_GRACE);
                    self.order(&Order::Cancel).await?;
                }
                () = &mut deadline, if !is_configuring => {
                    let seconds = job.time_limit.as_secs_f64();
                    return Err(io::Error::other(format!("the analysis hung, and was stopped after {seconds:.0} s")));
                }
                _ = memory_check.tick() => {
                    let limit = job.memory_limit_megabytes;
                    if processes::resident_megabytes(self.session) > limit {
                        return Err(io::Error::other(format!("the analysis needed more than {limit} MB of memory")));
                    }
                }
            }
        }
    }

    async fn cause_of_death(&mut self) -> io::Error {
        match self.child.wait().await {
            Ok(status) => io::Error::other(format!("the analysis crashed ({status})")),
            Err(error) => error,
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may be too young to have a session.
        _ = self.child.start_kill();
        processes::kill_session(self.session);
    }
}
