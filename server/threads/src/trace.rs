//! The steps of a run, and the other orders of them that are worth a run.
//!
//! This is source-DPOR with sleep sets (Abdulla, Aronis, Jonsson and Sagonas, POPL 2014). Where two steps conflict and
//! nothing else orders them, some thread that can lead to the later one is to be tried in place of the earlier.

use instrument::schedule::{Switch, ThreadSet};
use ir::Point;
use rustc_hash::FxHashMap;
use symbolic::hash;

use crate::clock::Clock;

/// An object and an address in it.
pub(crate) type Key = (u32, u64);

/// All that the library and the system remember.
pub(crate) const WORLD: Key = (u32::MAX, 0);

/// What a turn waits for, in the first word of its object.
#[derive(Clone, Copy, Default)]
pub(crate) enum Wait {
    #[default]
    Nothing,
    Clear(u32),
    Set(u32),
    /// Something in another word, which only the step that wakes it changes.
    Waking,
}

/// A choice of the thread that goes next.
#[derive(Clone, Copy)]
pub struct Node {
    /// Of the threads that were chosen before.
    pub hash: u64,
    /// How many decisions and switches came before.
    pub decisions: usize,
    pub switches: usize,
    /// The line of a schedule that would make the same choice.
    pub switch: Switch,
}

#[derive(Clone)]
struct Step {
    node: Node,
    enabled: ThreadSet,
    /// The steps that it depends on, by number.
    after: Clock,
    place: Option<Point>,
}

/// One of `threads` is to be tried at a node, unless one has been.
#[derive(Clone, Copy)]
pub struct Alternative {
    step: u32,
    pub threads: ThreadSet,
    pub best: u8,
    /// The same for all that swap the same two places.
    pub kind: u64,
}

/// Steps are numbered from one. Those of a spinning thread have no number.
#[derive(Clone, Default)]
pub struct Trace {
    steps: Vec<Step>,
    /// By thread: its steps, and what its next depends on.
    own: Vec<Vec<u32>>,
    after: Vec<Clock>,
    /// The turns on each object, each with the first word before it.
    turns: FxHashMap<Key, Vec<(u32, Option<u32>)>>,
    pub switches: Vec<Switch>,
    /// Since the last switch.
    visits: FxHashMap<u32, u32>,
    hash: u64,
    /// Zero if it has no number.
    pub(crate) current: u32,
    pub(crate) alternatives: Vec<Alternative>,
}

impl Wait {
    fn passes(self, word: Option<u32>) -> bool {
        match self {
            Wait::Nothing => true,
            Wait::Clear(mask) => word.is_some_and(|word| word & mask == 0),
            Wait::Set(mask) => word.is_some_and(|word| word & mask != 0),
            Wait::Waking => false,
        }
    }
}

impl Trace {
    pub fn node(&self, alternative: &Alternative) -> Node {
        self.step(alternative.step).node
    }

    fn step(&self, number: u32) -> &Step {
        &self.steps[number as usize - 1]
    }

    fn thread_of(&self, number: u32) -> usize {
        self.step(number).node.switch.thread.into()
    }

    pub(crate) fn len(&self) -> usize {
        self.steps.len()
    }

    pub(crate) fn add_thread(&mut self, parent: usize) {
        if self.own.is_empty() {
            (self.own, self.after) = (vec![Vec::new()], vec![Clock::default()]);
        }
        let mut after = self.after[parent].clone();
        after.raise(parent, self.own[parent].last().copied().unwrap_or(0));
        self.own.push(Vec::new());
        self.after.push(after);
    }

    pub(crate) fn visits(&self, place: u32) -> u32 {
        self.visits.get(&place).copied().unwrap_or(0)
    }

    /// The running thread has come to a place, and `thread` goes next.
    pub(crate) fn choose(
        &mut self,
        (thread, asleep): (u8, ThreadSet),
        place: u32,
        is_switch: bool,
        decisions: usize,
    ) -> Node {
        let count = self.visits.entry(place).or_default();
        *count += 1;
        let switch = Switch { thread, place, count: *count, asleep };
        let node = Node { hash: self.hash, decisions, switches: self.switches.len(), switch };
        if is_switch {
            self.switches.push(switch);
            self.visits.clear();
        }
        (self.hash, self.current) = (hash((self.hash, thread)), 0);
        node
    }

    /// Gives the step that follows the node a number.
    pub(crate) fn begin(&mut self, node: Node, enabled: ThreadSet, place: Option<Point>) {
        let thread = usize::from(node.switch.thread);
        self.steps.push(Step { node, enabled, after: self.after[thread].clone(), place });
        self.current = self.steps.len() as u32;
        self.own[thread].push(self.current);
    }

    /// Whether the thread's current or next step depends on this one.
    pub(crate) fn follows(&self, thread: usize, step: u32) -> bool {
        let other = self.thread_of(step);
        other == thread || self.after[thread].get(other) >= step
    }

    fn depend(&mut self, thread: usize, step: u32) {
        let (other, clock) = (self.thread_of(step), self.step(step).after.clone());
        self.after[thread].join(&clock);
        self.after[thread].raise(other, step);
        self.steps[self.current as usize - 1].after = self.after[thread].clone();
    }

    /// The current step conflicts with an earlier one. Of several, the latest must come first.
    pub(crate) fn conflict(&mut self, thread: usize, step: u32) {
        if self.current != 0 && step != 0 && !self.follows(thread, step) {
            self.alternatives.extend(self.reversal(step, thread));
            self.depend(thread, step);
        }
    }

    /// The current step is a turn.
    pub(crate) fn turn(&mut self, thread: usize, key: Key, wait: Wait, word: Option<u32>) {
        if self.current == 0 {
            return;
        }
        self.alternatives.extend(self.earlier_turn(thread, key, wait));
        let turns = self.turns.entry(key).or_default();
        let last = turns.last().copied();
        turns.push((self.current, word));
        last.into_iter().for_each(|(last, _)| self.depend(thread, last));
    }

    /// The latest turn on the object in whose place the thread could have had its own.
    pub(crate) fn earlier_turn(&self, thread: usize, key: Key, wait: Wait) -> Option<Alternative> {
        let unordered =
            self.turns.get(&key)?.iter().rev().take_while(|&&(step, _)| !self.follows(thread, step));
        unordered.filter(|(_, word)| wait.passes(*word)).find_map(|&(step, _)| self.reversal(step, thread))
    }

    /// The threads that can go first on a way to the next step of `later` that leaves out this step.
    fn reversal(&self, step: u32, later: usize) -> Option<Alternative> {
        let (earlier, at) = (self.thread_of(step), self.step(step));
        let is_initial = |&thread: &usize| {
            let own = &self.own[thread];
            let after = match own.get(own.partition_point(|&own| own <= step)) {
                Some(&first) => &self.step(first).after,
                None if thread == later => &self.after[later],
                None => return false,
            };
            after.get(earlier) < step && !after.knows_after(step, thread)
        };
        let could = (0..self.own.len()).filter(|&thread| thread != earlier && at.enabled >> thread & 1 == 1);
        let initials: Vec<usize> = could.filter(is_initial).collect();
        let leads_there = |&&thread: &&usize| thread == later || self.after[later].get(thread) > step;
        let best = *initials.iter().filter(leads_there).min_by_key(|&&thread| thread != later)?;
        let place = self.own[later].last().and_then(|&own| self.step(own).place);
        let threads = initials.iter().fold(0, |all, thread| all | 1 << thread);
        Some(Alternative { step, threads, best: best as u8, kind: hash((at.place, place)) })
    }

    /// A step that ends the program keeps the other threads from theirs. One order of those is enough, since its races lead
    /// to the rest.
    pub(crate) fn put_off_last(&self) -> Option<Alternative> {
        let last = self.steps.last()?;
        let threads = last.enabled & !last.node.switch.asleep & !(1 << last.node.switch.thread);
        let (step, best) = (self.steps.len() as u32, threads.trailing_zeros() as u8);
        (threads != 0).then(|| Alternative { step, threads, best, kind: hash(last.place) })
    }
}
