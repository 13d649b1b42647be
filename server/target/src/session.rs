//! One process of the program, with the runs that it forks, and the turns that the host takes with them.

use std::io::Read;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use instrument::{Ending, Event, Input};

use crate::channel::{Channel, EVENT_CAPACITY, flag};
use crate::error::Context;
use crate::mi::State;
use crate::{Binary, Coverage, Debugger, Error, Options, Sandbox, SiteMode, system};

/// Most runs are merged or end early, so they get few events ahead at first.
const FIRST_BATCH: u32 = 256;

/// How often a wait looks at the clock, and at whether the program lives.
const TICK: Duration = Duration::from_millis(5);

const COLLECT_EVERY: Duration = Duration::from_millis(10);

/// The time spent spinning before a sleep follows how often it has paid, as in the runtime.
const LEAST_SPIN: Duration = Duration::from_micros(30);
const MOST_SPIN: Duration = Duration::from_micros(400);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Host,
    Program,
    /// The fork server has no run going.
    Nobody,
}

pub struct Session {
    channel: Channel,
    /// Absent if GDB started the process.
    child: Option<Child>,
    /// The first process, which leads the group.
    root: i32,
    /// The number of the forked run, and its process once that is known to be ours.
    run: u32,
    run_process: Option<i32>,
    turn: Turn,
    /// Of the events in the buffer.
    seen: u32,
    available: u32,
    batch: u32,
    /// How many more events there are to the one where the program must stop.
    until_trap: u64,
    /// These come after the events in the buffer.
    at_breakpoint: Option<Event>,
    ending: Option<Ending>,
    is_interrupted: bool,
    spin: Duration,
    /// Where the process was last told to run.
    core: Option<i32>,
    coverage: Arc<Coverage>,
    collected: Instant,
}

impl Session {
    /// Starts a process that becomes a fork server. It waits for [`Session::enter`].
    pub fn direct(binary: &Binary, options: &Options) -> Result<Session, Error> {
        Session::spawn(binary, options, flag::SERVING)
    }

    /// Starts a process that runs batches of inputs. It waits for [`Session::enter`].
    pub fn fuzzing(binary: &Binary, options: &Options) -> Result<Session, Error> {
        Session::spawn(binary, options, flag::FUZZING)
    }

    fn spawn(binary: &Binary, options: &Options, flags: u32) -> Result<Session, Error> {
        let channel = open_channel(options, flags)?;
        let mut command = options.sandbox.command(binary.plain_path().as_ref(), channel.path())?;
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0);
        let child = system::spawn_at_fixed_addresses(&mut command).cannot("start the program")?;
        Session::new(binary, channel, child.id() as i32, Some(child)).ready(None)
    }

    /// Starts a process under GDB that makes one run. It waits for [`Session::enter`].
    pub fn debugged(debugger: &mut Debugger, binary: &Binary, options: &Options) -> Result<Session, Error> {
        let breaking = options.mode == SiteMode::Break;
        let channel = open_channel(options, if breaking { flag::BREAKING } else { 0 })?;
        let root = debugger.launch(binary, &channel.path(), options)?;
        Session::new(binary, channel, root, None).ready(Some(debugger))
    }

    fn new(binary: &Binary, channel: Channel, root: i32, child: Option<Child>) -> Session {
        Session {
            channel,
            child,
            root,
            run: 0,
            run_process: None,
            turn: Turn::Program,
            seen: 0,
            available: 0,
            batch: FIRST_BATCH,
            until_trap: u64::MAX,
            at_breakpoint: None,
            ending: None,
            is_interrupted: false,
            spin: LEAST_SPIN,
            core: None,
            coverage: binary.coverage.clone(),
            collected: Instant::now(),
        }
    }

    /// Start-up is not the program's doing, so neither its limit on stalls nor the deadline applies.
    fn ready(mut self, debugger: Option<&mut Debugger>) -> Result<Session, Error> {
        const PATIENCE: Duration = Duration::from_secs(60);
        let patient = Options { stall: PATIENCE, ..Options::until(Instant::now() + PATIENCE) };
        self.wait(debugger, &patient)?;
        let Some(ending) = self.ending.take() else { return Ok(self) };
        let mut said = String::new();
        self.kill();
        if let Some(mut stderr) = self.child.as_mut().and_then(|child| child.stderr.take()) {
            stderr.read_to_string(&mut said).cannot("read why the program did not start")?;
        }
        Err(match ending {
            Ending::Lost(why) => Error::given_up(why),
            _ if !said.is_empty() => Error::Start(said.trim_end().to_owned()),
            other => Error::Start(format!("it ended with {other:?}")),
        })
    }

    pub fn channel(&self) -> &Channel {
        &self.channel
    }

    pub fn table(&self) -> u64 {
        self.channel.control.table.load(SeqCst)
    }

    pub fn enter(&mut self, entry: u64, input: &Input, trap_after: u64) -> Result<(), Error> {
        self.channel.control.entry.store(entry, SeqCst);
        self.until_trap = trap_after;
        self.channel.set_input(input).cannot("pass the input")
    }

    pub fn is_debugged(&self) -> bool {
        self.child.is_none()
    }

    /// Whether it has reached its fork, has no run going, and lives.
    pub fn can_fork(&self) -> bool {
        self.turn == Turn::Nobody && system::is_running(self.root)
    }

    pub fn fork(&mut self, input: &Input) -> Result<(), Error> {
        self.channel.set_input(input).cannot("pass the input")?;
        self.begin_run();
        Ok(())
    }

    /// The host and the program take turns, so they need one core. On another, the program would wait for whichever
    /// worker is busy there.
    pub fn follow_host(&mut self) {
        let core = system::current_core();
        if self.core.replace(core) != Some(core) {
            system::keep_to_core(self.root, core);
        }
    }

    /// Takes over the marks of the lines that have run, unless that has just been done.
    pub fn collect_marks(&mut self) {
        if self.collected.elapsed() >= COLLECT_EVERY {
            self.coverage.add(&self.channel.near.marks);
            self.collected = Instant::now();
        }
    }

    fn begin_run(&mut self) {
        self.collect_marks();
        self.follow_host();
        if self.run == 0 {
            self.grant();
        }
        self.run += 1;
        (self.seen, self.available, self.batch, self.ending) = (0, 0, FIRST_BATCH, None);
        self.turn = Turn::Program;
        self.channel.batch.limit.store(FIRST_BATCH, SeqCst);
        self.channel.control.wanted.store(self.run, SeqCst);
        self.channel.for_program.ring();
    }

    /// Kills the forked run. Returns whether the fork server is left.
    pub fn end_run(&mut self) -> bool {
        if self.run == 0 || self.turn == Turn::Nobody {
            return self.turn == Turn::Nobody;
        }
        let (control, begun) = (&self.channel.control, Instant::now());
        let has_started = || control.started.load(SeqCst) == self.run;
        while !has_started() {
            if !system::is_running(self.root) || begun.elapsed() > 100 * TICK {
                return false;
            }
            self.channel.for_host.sleep(TICK / 50, has_started);
        }
        // Once the run is reaped, the process named is the next one.
        let process = self.process();
        if self.channel.control.reaped.load(SeqCst) != self.run {
            let Some(process) = process else { return false };
            system::signal(process, libc::SIGKILL);
        }
        (self.turn, self.run_process) = (Turn::Nobody, None);
        true
    }

    fn process(&mut self) -> Option<i32> {
        if self.run == 0 {
            return Some(self.root);
        }
        if self.run_process.is_none() && self.channel.control.started.load(SeqCst) == self.run {
            let claimed = self.channel.control.pid.load(SeqCst) as i32;
            self.run_process = system::is_in_group(claimed, self.root).then_some(claimed);
        }
        self.run_process
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        // Until a run's first event, the memory at the fork is what there is to read.
        system::read_memory(self.run_process.unwrap_or(self.root), address, bytes)
    }

    /// Leaves the program stopped in GDB. Returns whether there still is one.
    pub fn interrupt(&mut self, debugger: &mut Debugger) -> Result<bool, Error> {
        self.is_interrupted =
            self.is_interrupted || debugger.with(|mi| mi.interrupt(self.root))? != State::Gone;
        Ok(self.is_interrupted)
    }

    #[inline]
    pub fn next(&mut self, debugger: &mut Debugger, options: &Options) -> Event {
        loop {
            let event = if self.seen < self.available {
                self.seen += 1;
                self.channel.event(self.seen - 1)
            } else if let Some(event) = self.at_breakpoint.take() {
                event
            } else if let Some(ending) = &self.ending {
                return Event::End(ending.clone());
            } else {
                if let Err(error) = self.refill(debugger, options) {
                    self.ending = Some(Ending::Lost(error.to_string()));
                }
                continue;
            };
            self.until_trap = self.until_trap.wrapping_sub(1);
            match &event {
                Event::End(ending) => (self.ending, self.available) = (Some(ending.clone()), self.seen),
                Event::Fork if !self.is_debugged() && self.turn == Turn::Host && self.run == 0 => {
                    self.turn = Turn::Nobody;
                }
                _ => {}
            }
            return event;
        }
    }

    /// For a forked run. The program mutes the events that it has not had yet.
    pub fn skip(&mut self, mut count: u64, debugger: &mut Debugger, options: &Options) {
        while count > 0 && self.ending.is_none() {
            if self.turn == Turn::Host && self.seen == self.available {
                return self.channel.batch.muted.store(count, Relaxed);
            }
            self.next(debugger, options);
            count -= 1;
        }
    }

    fn refill(&mut self, debugger: &mut Debugger, options: &Options) -> Result<(), Error> {
        match self.turn {
            Turn::Host | Turn::Nobody if options.is_over() => {
                self.ending = Some(Ending::Timeout);
                return Ok(());
            }
            Turn::Nobody => self.begin_run(),
            Turn::Host if self.is_debugged() && options.mode == SiteMode::Break => {
                return self.run_to_breakpoint(debugger, options);
            }
            Turn::Host => {
                if std::mem::take(&mut self.is_interrupted) {
                    debugger.with(|mi| mi.command("-exec-continue"))?;
                }
                self.grant();
            }
            Turn::Program => {}
        }
        self.wait(Some(debugger), options)
    }

    fn empty_buffer(&mut self) {
        if self.available >= self.batch {
            self.batch = (self.batch * 4).min(EVENT_CAPACITY);
        }
        let limit =
            if self.until_trap == 0 { self.batch } else { self.until_trap.min(self.batch.into()) as u32 };
        (self.seen, self.available) = (0, 0);
        self.channel.batch.count.store(0, Relaxed);
        self.channel.batch.limit.store(limit, Relaxed);
    }

    fn grant(&mut self) {
        self.empty_buffer();
        self.turn = Turn::Program;
        self.channel.control.granted.fetch_add(1, SeqCst);
        self.channel.for_program.ring();
    }

    fn has_yielded(&self) -> bool {
        let control = &self.channel.control;
        control.started.load(SeqCst) == self.run
            && control.yielded.load(SeqCst) == control.granted.load(SeqCst)
    }

    fn collect(&mut self) {
        if self.channel.control.started.load(SeqCst) == self.run {
            self.available = self.channel.batch.count.load(SeqCst).min(EVENT_CAPACITY);
            self.process();
        }
    }

    /// Waits until the program yields or ends. Events that it is slow to hand over are taken while it runs, so
    /// that a fault ahead of a long computation is seen at once.
    fn wait(&mut self, mut debugger: Option<&mut Debugger>, options: &Options) -> Result<(), Error> {
        let begun = Instant::now();
        while !self.has_yielded() && begun.elapsed() < self.spin {
            std::thread::yield_now();
        }
        let spin = if begun.elapsed() < self.spin { self.spin * 2 } else { self.spin / 2 };
        self.spin = spin.clamp(LEAST_SPIN, MOST_SPIN);
        while !self.has_yielded() {
            self.channel.for_host.sleep(TICK, || self.has_yielded());
            if self.has_yielded() {
                break;
            }
            self.ending = self.death(debugger.as_deref_mut())?;
            self.collect();
            if self.ending.is_some() || self.seen < self.available && !self.is_pausing() {
                return Ok(());
            }
            if begun.elapsed() > options.stall || options.is_over() {
                self.ending = Some(Ending::Timeout);
                if let (Some(process), false) = (self.process(), self.is_debugged()) {
                    system::signal(process, libc::SIGSTOP);
                }
                return Ok(());
            }
        }
        self.turn = Turn::Host;
        self.collect();
        Ok(())
    }

    /// Whether the last event is the fork, after which the program is sure to yield.
    fn is_pausing(&self) -> bool {
        self.channel.event(self.available - 1) == Event::Fork
    }

    /// How the program ended, if it did so without a last event.
    fn death(&mut self, debugger: Option<&mut Debugger>) -> Result<Option<Ending>, Error> {
        if let Some(why) = self.channel.failure() {
            return Ok(Some(Ending::Lost(why)));
        }
        let control = &self.channel.control;
        let by_status = |status: ExitStatus| status.signal().map_or(Ending::Exit, Ending::Signal);
        let ending = match (&mut self.child, debugger) {
            _ if self.run > 0 && control.reaped.load(SeqCst) == self.run => {
                by_status(ExitStatus::from_raw(control.status.load(SeqCst) as i32))
            }
            (Some(_), _) if system::is_running(self.root) => return Ok(None),
            (Some(_), _) if self.run > 0 => Ending::Lost("the fork server was killed".to_owned()),
            (Some(_), _) => self.kill().map_or(Ending::Signal(libc::SIGKILL), by_status),
            (None, None) => return Ok(None),
            (None, Some(debugger)) => match debugger.with(|mi| mi.state())? {
                State::Gone => debugger.ending()?,
                _ => return Ok(None),
            },
        };
        Ok(Some(match ending {
            // These come from outside or from the sandbox, and are no crash of the program's.
            Ending::Signal(signal @ (libc::SIGKILL | libc::SIGTERM | libc::SIGSYS)) => {
                Ending::Lost(format!("the program was killed by signal {signal}"))
            }
            other => other,
        }))
    }

    fn run_to_breakpoint(&mut self, debugger: &mut Debugger, options: &Options) -> Result<(), Error> {
        if !self.interrupt(debugger)? {
            self.ending = self.death(Some(debugger))?;
            return Ok(());
        }
        // Only the first turn, which has no events, is granted through the channel.
        self.grant();
        self.turn = Turn::Host;
        let (begun, root) = (Instant::now(), self.root);
        let tick = || {
            let is_due = begun.elapsed() > options.stall || options.is_over();
            if is_due {
                system::signal(root, libc::SIGSTOP);
            }
            is_due
        };
        let state = debugger.with(|mi| mi.run("-exec-continue", tick))?;
        self.collect();
        self.at_breakpoint = debugger.probe(state)?;
        self.ending = match state {
            State::AtBreakpoint(_) => None,
            State::Gone => self.death(Some(debugger))?,
            State::Interrupted | State::Running => Some(Ending::Timeout),
        };
        Ok(())
    }

    /// Kills the whole group while its leader, not yet reaped, still holds the number.
    fn kill(&mut self) -> Option<ExitStatus> {
        let child = self.child.as_mut()?;
        if system::is_child(self.root) {
            system::signal(-self.root, libc::SIGKILL);
        }
        child.wait().ok()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.kill();
        self.coverage.add(&self.channel.near.marks);
    }
}

fn open_channel(options: &Options, flags: u32) -> Result<Channel, Error> {
    /// The kernel's limit on processor time backs up ours, and must not come first.
    const SPARE_SECONDS: u64 = 10;
    let channel = Channel::new().cannot("share memory with the program")?;
    channel.set_real_files(&options.real_files).cannot("pass the list of real files")?;
    let sandboxed = if options.sandbox == Sandbox::On { flag::SANDBOXED } else { 0 };
    let seconds = options.deadline.saturating_duration_since(Instant::now()).as_secs() + SPARE_SECONDS;
    channel.control.flags.store(flags | sandboxed, SeqCst);
    channel.control.seconds.store(seconds.try_into().unwrap_or(u32::MAX), SeqCst);
    channel.control.granted.store(1, SeqCst);
    Ok(channel)
}
