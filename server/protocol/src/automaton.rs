//! The least deterministic automaton of a rule. A call with no transition is a violation.

use std::collections::HashMap;
use std::hash::Hash;

const MAX_STATES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct State(pub u16);

#[derive(Debug, PartialEq, Eq)]
pub struct Automaton {
    /// By state and function. An accepting state can be reached from each state.
    next: Vec<Vec<Option<State>>>,
    accepts: Vec<bool>,
}

pub(crate) fn too_large() -> String {
    format!("its automaton has more than {MAX_STATES} states")
}

impl Automaton {
    pub const START: State = State(0);

    pub fn states(&self) -> usize {
        self.next.len()
    }

    pub fn next(&self, state: State, function: usize) -> Option<State> {
        self.next[usize::from(state.0)][function]
    }

    /// Whether the program may end with an object in this state.
    pub fn accepts(&self, state: State) -> bool {
        self.accepts[usize::from(state.0)]
    }

    pub fn has_obligations(&self) -> bool {
        self.next.iter().flatten().flatten().any(|&state| !self.accepts(state))
    }

    /// The functions that may be called next.
    pub fn allowed(&self, state: State) -> Vec<usize> {
        let row = self.next[usize::from(state.0)].iter().enumerate();
        row.filter_map(|(function, next)| next.map(|_| function)).collect()
    }

    /// The functions that begin a shortest way to an accepting state.
    pub fn owed(&self, state: State) -> Vec<usize> {
        let mut near = self.accepts.clone();
        loop {
            let mut owed = self.allowed(state);
            owed.retain(|&function| self.next(state, function).is_some_and(|to| near[usize::from(to.0)]));
            let wider = widen(&self.next, &near);
            if !owed.is_empty() || wider == near {
                return owed;
            }
            near = wider;
        }
    }

    /// Tabulates a machine with states of any kind.
    pub(crate) fn of<S: Clone + Eq + Hash>(
        start: S,
        functions: usize,
        step: impl Fn(&S, usize) -> Option<S>,
        accepts: impl Fn(&S) -> bool,
    ) -> Result<Automaton, String> {
        let (mut states, mut ids) = (vec![start.clone()], HashMap::from([(start, State(0))]));
        let mut next = Vec::new();
        while let Some(state) = states.get(next.len()).cloned() {
            let mut id = |to: S| {
                *ids.entry(to.clone()).or_insert_with(|| {
                    states.push(to);
                    State(states.len() as u16 - 1)
                })
            };
            next.push((0..functions).map(|function| step(&state, function).map(&mut id)).collect());
            if states.len() > MAX_STATES {
                return Err(too_large());
            }
        }
        let whole = Automaton { next, accepts: states.iter().map(accepts).collect() };
        Ok(whole.trimmed().ok_or("no order of calls obeys it")?.minimal())
    }

    /// Without the calls after which the rule can no longer be met, so that the first of them is the finding.
    fn trimmed(mut self) -> Option<Automaton> {
        let mut live = self.accepts.clone();
        loop {
            let wider = widen(&self.next, &live);
            if wider == live {
                break;
            }
            live = wider;
        }
        self.next.iter_mut().flatten().for_each(|to| *to = to.filter(|to| live[usize::from(to.0)]));
        live[0].then_some(self)
    }

    /// Moore's refinement. Paths whose objects have the same future must have equal states, or they do not merge.
    fn minimal(self) -> Automaton {
        let mut class: Vec<State> = self.accepts.iter().map(|&accepts| State(accepts.into())).collect();
        let mut count = 0;
        let is_live = |state: usize| self.accepts[state] || self.next[state].iter().any(Option::is_some);
        let live: Vec<usize> = (0..self.states()).filter(|&state| is_live(state)).collect();
        loop {
            let (old, mut classes) = (class.clone(), HashMap::new());
            let mut refined = Automaton { next: Vec::new(), accepts: Vec::new() };
            for &state in &live {
                let row: Vec<_> =
                    self.next[state].iter().map(|to| to.map(|to| old[usize::from(to.0)])).collect();
                class[state] = *classes.entry((old[state], row.clone())).or_insert_with(|| {
                    refined.next.push(row);
                    refined.accepts.push(self.accepts[state]);
                    State(refined.next.len() as u16 - 1)
                });
            }
            if std::mem::replace(&mut count, classes.len()) == classes.len() {
                return refined;
            }
        }
    }
}

/// The states, and those that are one call from them.
fn widen(next: &[Vec<Option<State>>], states: &[bool]) -> Vec<bool> {
    let leads_there = |row: &Vec<Option<State>>| row.iter().flatten().any(|to| states[usize::from(to.0)]);
    next.iter().zip(states).map(|(row, &is_in)| is_in || leads_there(row)).collect()
}
