//! What a stretch of code depends on: the state that it read, and the decisions that it relied on.

use instrument::Sites;
use ir::{Point, Program};
use rustc_hash::FxHashSet;
use solver::{Domains, Interner, Renaming, Term, Terms};

use crate::machine::Machine;
use crate::memory::{Member, Name};
use crate::value::{Provenance, Value};
use crate::{FaultKey, State, hash};

/// More reads than this between two decisions, and no interpolant is made of them.
const MAX_READS: usize = 3000;

/// A place in the state, named so that it means the same on another path: never by an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location(pub(crate) Place);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Register { depth: u32, index: u32 },
    Memory { object: Name, offset: u64, bytes: u8 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Content {
    /// A hash of all that is concrete: the bits, which are unset, and the object pointed to with its size.
    fixed: u64,
    /// The value, the size of the object pointed to, and the start of the member that bounds it.
    terms: [Option<Term>; 3],
    /// The clock when the object pointed to ended.
    died: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Read {
    pub location: Location,
    pub content: Content,
    /// The clock when the location was last written.
    pub stamp: u32,
}

/// An earlier decision that ruled something out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fact {
    pub decision: u32,
    /// The fault that it ruled out, if it was not a branch.
    pub against: Option<FaultKey>,
}

/// A hash for each part of the state that has no locations, at the position of its bit in [`Uses`].
pub type EnvironmentHashes = [u64; 8];

/// Which parts of the [`EnvironmentHashes`] matter, a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses(pub u8);

impl Uses {
    pub const HISTORY: Uses = Uses(1);
    pub const HEAP: Uses = Uses(2);
    pub const LIBRARY: Uses = Uses(4);
    pub const MEMORY: Uses = Uses(8);
    pub const PROTOCOLS: Uses = Uses(16);
    pub const DESCRIPTORS: Uses = Uses(32);
    pub const SQLITE: Uses = Uses(64);
    pub const HANDLERS: Uses = Uses(128);
    pub const ALL: Uses = Uses(u8::MAX);

    pub fn contains(self, part: Uses) -> bool {
        self.0 & part.0 != 0
    }

    pub fn add(&mut self, other: Uses) {
        self.0 |= other.0;
    }

    pub fn agree(self, a: &EnvironmentHashes, b: &EnvironmentHashes) -> bool {
        (0..a.len()).all(|part| self.0 >> part & 1 == 0 || a[part] == b[part])
    }
}

#[derive(Clone, Debug, Default)]
pub struct ReadSet {
    /// First reads of locations that were written before the last merge point, in order.
    pub reads: Vec<Read>,
    pub facts: Vec<Fact>,
    pub uses: Uses,
    /// It depends on more than is listed here, or something in it was not examined in full.
    pub opaque: bool,
}

#[derive(Default)]
pub(crate) struct Recorder {
    pub read_set: ReadSet,
    pub is_on: bool,
    seen: FxHashSet<Place>,
}

impl Recorder {
    pub fn take(&mut self) -> ReadSet {
        self.seen.clear();
        std::mem::take(&mut self.read_set)
    }
}

impl Content {
    fn of(value: Value, state: &State, members: &Interner<Member>) -> Content {
        let object = value.provenance.object().map(|id| state.memory.object(id));
        let member =
            if let Provenance::Member(_, id) = value.provenance { Some(members.get(id.0)) } else { None };
        let target = object.map(|object| (object.name, object.size.known(), object.escaped));
        let bound = member.map(|member| (member.start.is_none().then_some(member.offset), member.size));
        let kind = std::mem::discriminant(&value.provenance);
        Content {
            fixed: hash((value.known(), value.unset, kind, target, bound)),
            terms: [value.term, object.and_then(|object| object.size.term), member.and_then(|m| m.start)],
            died: object.and_then(|object| object.death).map(|death| death.stamp),
        }
    }

    /// As it was at the merge point that set the clock to `clock`.
    pub fn before(self, clock: u32) -> Content {
        Content { died: self.died.filter(|&stamp| stamp < clock), ..self }
    }

    /// Equal for contents that may match.
    pub fn key(&self, terms: &Terms) -> u64 {
        hash((self.fixed, self.died.is_some(), self.terms.map(|term| term.map(|term| terms.shape(term)))))
    }

    pub fn terms(&self) -> impl Iterator<Item = Term> + use<> {
        self.terms.into_iter().flatten()
    }

    pub fn matches(&self, other: &Content, terms: &Terms, renaming: &mut Renaming) -> bool {
        self.fixed == other.fixed
            && self.died.is_some() == other.died.is_some()
            && self.terms.into_iter().zip(other.terms).all(|pair| match pair {
                (Some(old), Some(new)) => renaming.matches(terms, old, new),
                (old, new) => old == new,
            })
    }
}

/// The state at a merge point.
pub struct View<'a> {
    pub terms: &'a mut Terms,
    pub domains: &'a mut Domains,
    pub model: &'a solver::Model,
    pub path: &'a [Term],
    pub(crate) state: &'a State,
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
        let memory = &self.state.memory;
        let own = [
            (Uses::HEAP, memory.heap_digest),
            (Uses::MEMORY, memory.digest),
            (Uses::PROTOCOLS, self.state.protocols.digest(memory)),
        ];
        let mut environment = EnvironmentHashes::default();
        for (part, digest) in self.state.environment.digests().chain(own) {
            environment[part.0.ilog2() as usize] = digest;
        }
        environment
    }

    /// The terms that these parts of the environment hold. Their hashes compare them as they are, not renamed.
    pub fn environment_terms(&self, uses: Uses) -> Vec<Term> {
        let mut terms = Vec::new();
        self.state.environment.terms(uses, &mut terms);
        if uses.contains(Uses::PROTOCOLS) {
            self.state.protocols.terms(&mut terms);
        }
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
        Some(Content::of(value, self.state, self.members))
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
                let content = Content::of(register.value, self.state, self.members);
                reads.push(Read { location, content, stamp: register.stamp });
            }
        }
        reads
    }
}

impl Machine<'_, '_> {
    #[inline]
    pub(crate) fn is_recorded(&self, stamp: u32) -> bool {
        self.recorder.is_on && stamp < self.state.clock
    }

    pub(crate) fn record(&mut self, place: Place, value: Value, stamp: u32) {
        if self.recorder.seen.len() >= MAX_READS {
            self.recorder.read_set.opaque = true;
            self.recorder.is_on = false;
        } else if self.recorder.seen.insert(place) {
            let content = Content::of(value, &self.state, &self.cx.common.members);
            self.recorder.read_set.reads.push(Read { location: Location(place), content, stamp });
        }
    }

    pub(crate) fn depend(&mut self, uses: Uses) {
        self.recorder.read_set.uses.add(uses);
    }

    /// Notes that the course of the run depends on this value.
    #[inline]
    pub(crate) fn rely_on(&mut self, value: Value) {
        if value.guessed {
            self.state.follows_guess = true;
            self.depend(Uses::HISTORY);
        }
    }
}
