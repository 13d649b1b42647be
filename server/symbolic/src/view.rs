//! The state at a merge point, as an interpolant is matched against it.

use instrument::Sites;
use ir::{Point, Program};
use solver::{Domains, Interner, Term, Terms};

use crate::environment::{EnvironmentHashes, Uses};
use crate::hash;
use crate::memory::Member;
use crate::read_set::{Content, Location, Place, Read};
use crate::state::ExecutionState;

pub struct View<'a> {
    pub terms: &'a mut Terms,
    pub domains: &'a mut Domains,
    pub model: &'a solver::Model,
    pub path: &'a [Term],
    pub(crate) state: &'a ExecutionState,
    pub(crate) members: &'a Interner<Member>,
    pub(crate) program: &'a Program,
    pub(crate) sites: &'a Sites,
}

impl View<'_> {
    pub fn point(&self) -> Point {
        self.state.frame().point()
    }

    /// A hash of the site, the call stack and the room that it takes.
    pub fn context(&self) -> u64 {
        hash((self.state.frame().context, self.point(), self.state.frame().stack))
    }

    /// What is written from here on has a stamp of at least this.
    pub fn clock(&self) -> u32 {
        self.state.clock
    }

    pub fn environment(&self) -> EnvironmentHashes {
        self.state.environment.hashes(&self.state.memory)
    }

    /// The terms that these parts of the environment hold. Their hashes compare them as they are, not renamed.
    pub fn environment_terms(&self, uses: Uses) -> Vec<Term> {
        let mut terms = Vec::new();
        self.state.environment.terms(uses, &mut terms);
        if uses.contains(Uses::MEMORY) {
            self.state.memory.terms(&mut terms);
        }
        terms
    }

    pub fn content(&mut self, location: Location) -> Option<Content> {
        let value = match location.0 {
            Place::Register { depth, index } => {
                self.state.frames.get(depth as usize)?.regs.get(index as usize)?.value
            }
            Place::Memory { object, offset, bytes } => {
                let object = self.state.memory.named(object)?;
                crate::memory::assemble(self.terms, &object.cells(offset, bytes.into()))
            }
        };
        Some(Content::of(value, &self.state.memory, self.members))
    }

    /// Adds what reading the location would record.
    pub fn read(&mut self, location: Location, reads: &mut Vec<Read>) {
        match location.0 {
            Place::Register { depth, index } => {
                let stamp = self.state.frames[depth as usize].regs[index as usize].stamp;
                reads.extend(self.content(location).map(|content| Read { location, content, stamp }));
            }
            Place::Memory { object, mut offset, bytes } => {
                let cells = self.state.memory.named(object).map(|known| known.cells(offset, bytes.into()));
                for run in cells
                    .unwrap_or_default()
                    .chunk_by(|a, b| (a.stamp, a.provenance) == (b.stamp, b.provenance))
                {
                    let location = Location(Place::Memory { object, offset, bytes: run.len() as u8 });
                    let stamp = run[0].stamp;
                    reads.extend(self.content(location).map(|content| Read { location, content, stamp }));
                    offset = offset.wrapping_add(run.len() as u64);
                }
            }
        }
    }

    /// Every register that may yet be read. With the environment, that is the whole live state.
    pub fn live_registers(&self) -> Vec<Read> {
        let mut reads = Vec::new();
        for (frame, depth) in self.state.frames.iter().zip(0..) {
            let site = self.sites.of(frame.function).and_then(|f| f.sites[frame.point().pc.index()].as_ref());
            let declared = self.program.function(frame.function).body().map_or(0, |body| body.regs.len());
            let live = site.into_iter().flat_map(|site| &site.live).map(|reg| reg.index());
            for index in live.chain(declared..frame.regs.len()) {
                let register = frame.regs[index];
                let location = Location(Place::Register { depth, index: index as u32 });
                let content = Content::of(register.value, &self.state.memory, self.members);
                reads.push(Read { location, content, stamp: register.stamp });
            }
        }
        reads
    }
}
