//! The state of each watched object on one path.

use ir::{FunctionId, Point};
use protocol::{Automaton, State};
use rustc_hash::FxHashMap;
use solver::Term;
use symbolic::{Ledger, Memory, Name, ObjectId, Value, hash};

use crate::protocols::{Letter, Protocols};

/// An object's first call is kept, and the last ones up to this many in all.
const KEPT_CALLS: usize = 8;

/// A call on an object, and where it was made.
pub(crate) type Past = (Point, usize);

/// A place in the program's memory, or else a plain number such as a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    /// This means the same on every path, but passes to a later object when this one ends.
    name: (Option<Name>, u64),
    id: Option<ObjectId>,
}

impl Identity {
    pub fn number(number: u64) -> Identity {
        Identity { name: (None, number), id: None }
    }

    pub fn inside(id: ObjectId, name: Name, offset: u64) -> Identity {
        Identity { name: (Some(name), offset), id: Some(id) }
    }

    pub fn is_number(self) -> bool {
        self.id.is_none()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Watched {
    pub rule: usize,
    pub state: State,
    pub calls: Vec<Past>,
    id: Option<ObjectId>,
}

/// A watched call that has not returned.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pending {
    pub letter: Letter,
    pub callee: FunctionId,
    pub call: Point,
    /// The nearest point in the user's code.
    pub place: Point,
    /// How many frames there are at the caller.
    pub thread: usize,
    pub depth: usize,
    pub is_callback: bool,
    pub object: Option<Identity>,
    pub argument: Value,
}

#[derive(Clone, Default)]
pub(crate) struct Tracker {
    objects: FxHashMap<(usize, (Option<Name>, u64)), Watched>,
    /// Objects that owe a call and can get none, one for each place that made such.
    lost: Vec<Watched>,
    pub(crate) pending: Vec<Pending>,
}

impl Tracker {
    pub(crate) fn get(&self, rule: usize, object: Identity) -> Option<&Watched> {
        self.objects.get(&(rule, object.name)).filter(|known| known.id == object.id)
    }

    pub(crate) fn has_objects(&self, rule: usize) -> bool {
        self.objects.values().any(|known| known.rule == rule)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Watched> {
        self.objects.values().chain(&self.lost)
    }

    pub(crate) fn states(&self, rule: usize) -> impl Iterator<Item = State> {
        self.objects.values().filter(move |known| known.rule == rule).map(|known| known.state)
    }

    pub(crate) fn forget(&mut self, rule: usize, object: Identity) {
        self.objects.remove(&(rule, object.name));
    }

    pub(crate) fn forget_finished(&mut self, protocols: &Protocols, rule: usize) {
        let automaton = &protocols.rules[rule].automaton;
        self.objects.retain(|_, known| {
            known.rule != rule || known.id.is_some() || !automaton.allowed(known.state).is_empty()
        });
    }

    /// A new object takes the place of whichever had this name.
    pub(crate) fn renew(&mut self, protocols: &Protocols, rule: usize, object: Identity) {
        let Some(old) = self.objects.remove(&(rule, object.name)) else { return };
        let is_listed = self.lost.iter().any(|known| (known.rule, known.calls[0]) == (rule, old.calls[0]));
        if !protocols.rules[rule].automaton.accepts(old.state) && !is_listed {
            self.lost.push(old);
        }
    }

    pub(crate) fn advance(&mut self, protocols: &Protocols, call: &Pending, object: Identity, to: State) {
        let Letter { rule, function } = call.letter;
        if self.get(rule, object).is_none() {
            self.renew(protocols, rule, object);
        }
        let own = &protocols.rules[rule];
        // An object that is as good as new needs no entry, so that the state of a loop comes round again.
        if to == Automaton::START && !own.has_constructor() && own.automaton.accepts(to) {
            return self.forget(rule, object);
        }
        let new = || Watched { rule, state: to, calls: Vec::new(), id: object.id };
        let known = self.objects.entry((rule, object.name)).or_insert_with(new);
        known.state = to;
        if known.calls.len() == KEPT_CALLS {
            known.calls.remove(1);
        }
        known.calls.push((call.place, function));
    }
}

impl Ledger for Tracker {
    fn is_private(&self) -> bool {
        true
    }

    /// All that decides later findings. An obligation is reported at its object's first call.
    fn digest(&self, memory: &Memory) -> u64 {
        let is_current = |name: Option<Name>, id| name.and_then(|name| memory.id_of(name)) == id;
        let objects = self
            .objects
            .iter()
            .map(|(key, known)| hash((key, known.state, known.calls[0], is_current(key.1.0, known.id))));
        let lost = self.lost.iter().map(|known| hash((known.rule, known.calls[0])));
        let pending = self.pending.iter().map(|call| {
            let target = call.argument.provenance.object().map(|id| memory.object(id).name);
            let argument = (call.argument.known(), call.argument.term, target);
            hash((call.letter, call.depth, call.object.map(|object| object.name), argument))
        });
        objects.chain(lost).chain(pending).fold(0, u64::wrapping_add)
    }

    fn terms(&self, terms: &mut Vec<Term>) {
        terms.extend(self.pending.iter().filter_map(|call| call.argument.term));
    }
}
