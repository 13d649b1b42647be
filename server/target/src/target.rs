//! A built program, and its runs.

use instrument::{Edges, Ending, Event, Input, Layout, Process, Sites, StackFrame};
use ir::{FunctionId, Program};
use rustc_hash::FxHashMap;

use crate::session::Session;
use crate::{Binary, Debugger, Error, Executor, Options, SiteMode};

pub struct Target<'a> {
    debugger: &'a mut Debugger,
    binary: &'a Binary,
    program: &'a Program,
    options: Options,
    layout: Layout,
    /// The addresses of the required probes, by the address of their function.
    breakpoints: FxHashMap<u64, Vec<u64>>,
    /// A process that has not been given an entry yet.
    fresh: Option<Session>,
    /// The entry of the last start, and its fork server while no run holds that.
    entry: Option<FunctionId>,
    server: Option<Session>,
}

impl<'a> Target<'a> {
    pub fn launch(
        debugger: &'a mut Debugger,
        binary: &'a Binary,
        program: &'a Program,
        options: Options,
    ) -> Result<Target<'a>, Error> {
        let session = Session::direct(binary, &options)?;
        let mut next = session.table();
        let mut words = |count: usize| {
            let mut bytes = vec![0; 8 * count];
            if session.read(next, &mut bytes) < bytes.len() {
                let advice = "kernel.yama.ptrace_scope must be 0 or 1, and a container must allow ptrace";
                return Err(Error::Start(format!("its memory cannot be read: {advice}")));
            }
            next += bytes.len() as u64;
            Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect::<Vec<u64>>())
        };
        let layout =
            Layout { functions: words(program.functions.len())?, globals: words(program.globals.len())? };
        let mut breakpoints: FxHashMap<u64, Vec<u64>> = FxHashMap::default();
        if options.mode == SiteMode::Break {
            let count = words(1)?[0] as usize;
            for pair in words(count)? {
                breakpoints.entry(pair & u64::from(u32::MAX)).or_default().push(pair >> 32);
            }
        }
        let fresh = (options.mode == SiteMode::Trace).then_some(session);
        Ok(Target {
            debugger,
            binary,
            program,
            options,
            layout,
            breakpoints,
            fresh,
            entry: None,
            server: None,
        })
    }

    pub fn set_deadline(&mut self, deadline: std::time::Instant) {
        self.options.deadline = deadline;
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Its binary is built, and its process started, when it is first used.
    pub fn executor(&self, entry: FunctionId, sites: &'a Sites, edges: &'a Edges) -> Executor<'a> {
        Executor::new(self.binary, (self.program, sites, edges), self.options.clone(), entry)
    }

    /// A run from the start of `entry`, which takes `input` from its [`Event::Fork`] on.
    pub fn start(&mut self, entry: FunctionId, input: &Input) -> Result<Run<'_, 'a>, Error> {
        (self.entry, self.server) = (Some(entry), None);
        let session = match (self.fresh.take(), self.options.mode) {
            (Some(session), _) => session,
            (None, SiteMode::Trace) => Session::direct(self.binary, &self.options)?,
            (None, SiteMode::Break) => Session::debugged(self.debugger, self.binary, &self.options)?,
        };
        self.enter(session, entry, input, u64::MAX)
    }

    /// Another run of the last start's entry. Its first event is the one after [`Event::Fork`].
    pub fn resume(&mut self, input: &Input) -> Result<Run<'_, 'a>, Error> {
        if let Some(mut server) = self.server.take().filter(Session::can_fork) {
            server.fork(input)?;
            return Ok(Run { target: self, session: Some(server) });
        }
        // Breakpoints have no fork server, and one that was killed is replaced.
        let entry = self.entry.ok_or(Error::Start("there is no run to resume".to_owned()))?;
        let mut run = self.start(entry, input)?;
        while !matches!(run.next(), Event::Fork | Event::End(_)) {}
        Ok(run)
    }

    /// A fresh run under GDB, which stops at event number `trap_after`, counted from 1, or at its end.
    pub fn confirm(
        &mut self,
        entry: FunctionId,
        input: &Input,
        trap_after: u64,
    ) -> Result<Run<'_, 'a>, Error> {
        let session = Session::debugged(self.debugger, self.binary, &self.options)?;
        self.enter(session, entry, input, trap_after)
    }

    fn enter(
        &mut self,
        mut session: Session,
        entry: FunctionId,
        input: &Input,
        trap_after: u64,
    ) -> Result<Run<'_, 'a>, Error> {
        let entered = session.enter(self.layout.functions[entry.index()], input, trap_after);
        let run = Run { target: self, session: Some(session) };
        entered.map(|()| run)
    }
}

pub struct Run<'t, 'a> {
    target: &'t mut Target<'a>,
    /// Taken only when the run is dropped.
    session: Option<Session>,
}

impl<'a> Run<'_, 'a> {
    fn parts(&mut self) -> (&mut Session, &mut Target<'a>) {
        (self.session.as_mut().expect("the run has not been dropped"), self.target)
    }
}

impl Process for Run<'_, '_> {
    fn next(&mut self) -> Event {
        let (session, target) = self.parts();
        let event = session.next(target.debugger, &target.options);
        if let Event::Enter(function) = event
            && let Some(addresses) = target.breakpoints.get(&function)
            && let Err(error) = target.debugger.arm(addresses)
        {
            return Event::End(Ending::Lost(error.to_string()));
        }
        event
    }

    fn skip(&mut self, count: u64) {
        let (session, target) = self.parts();
        session.skip(count, target.debugger, &target.options);
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> usize {
        self.parts().0.read(address, bytes)
    }

    fn reports_all(&self) -> bool {
        self.target.options.mode == SiteMode::Trace
    }

    fn stack(&mut self) -> Option<Vec<StackFrame>> {
        let (session, target) = self.parts();
        let is_stopped = session.is_debugged() && session.interrupt(target.debugger).ok()?;
        is_stopped.then(|| target.debugger.stack(target.program).ok())?
    }
}

impl Drop for Run<'_, '_> {
    fn drop(&mut self) {
        let Some(mut session) = self.session.take() else { return };
        if session.is_debugged() {
            self.target.debugger.kill();
        } else if session.end_run() {
            self.target.server = Some(session);
        }
    }
}
