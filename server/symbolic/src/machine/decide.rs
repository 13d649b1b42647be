//! The decisions that input makes in a run, and what the path condition says of a value.

use checks::GapKind;
use solver::{Term, ValueSet};

use super::Machine;
use crate::decision::{Decision, DecisionKind};
use crate::guide::{MergeKind, Step, Stop};
use crate::read_set::{Fact, ReadSet, Ruling};
use crate::value::Value;
use crate::view::View;

/// How many values of one term get a path of their own.
const MAX_SPLITS: usize = 300;

impl Machine<'_, '_> {
    fn note_facts(&mut self, ruling: Ruling) {
        // Capacities grow by these facts, so they are kept even where no interpolant is wanted.
        let facts = &mut self.recorder.read_set.facts;
        for fact in self
            .used
            .drain(..)
            .filter(|&label| label != solver::SUPPOSED)
            .map(|decision| Fact { decision, ruling })
        {
            if !facts.iter().rev().take(4).any(|known| *known == fact) {
                facts.push(fact);
            }
        }
    }

    /// The condition as a constant, if the decisions so far settle it.
    pub fn settle(&mut self, condition: Value) -> Value {
        self.settle_against(condition, Ruling::Formula)
    }

    fn settle_against(&mut self, condition: Value, ruling: Ruling) -> Value {
        let Some(term) = condition.term else { return condition };
        let Some(truth) = self.cx.domains.truth(&mut self.cx.terms, term, &mut self.used) else {
            return condition;
        };
        self.note_facts(if truth && ruling.fault().is_some() { Ruling::Branch } else { ruling });
        Value { term: None, bits: truth.into(), ..condition }
    }

    /// Runs `act`, which must make no decision, as if the path had the condition too.
    pub(crate) fn supposing(&mut self, condition: Term, act: impl FnOnce(&mut Self)) {
        let before = self.cx.domains.suppose(&mut self.cx.terms, condition);
        act(self);
        self.cx.domains.restore(before);
    }

    /// The position of the first condition that holds, or else `last`, if that is one term plus a constant.
    pub(crate) fn first_stop(&mut self, stops: &[(u64, Value)], last: Value) -> Option<Value> {
        let terms: Vec<(u64, Term)> =
            stops.iter().map(|(at, stop)| Some((*at, stop.term?))).collect::<Option<_>>()?;
        let term =
            self.cx.domains.first_of(&mut self.cx.terms, &terms, last.known()? as u64, &mut self.used)?;
        self.note_facts(Ruling::Formula);
        Some(self.lift(term))
    }

    /// The least and the greatest value that it may have on this path.
    pub fn range(&mut self, value: Value) -> (u64, u64) {
        let Some(term) = value.term else { return (value.u64(), value.u64()) };
        let range = self.cx.domains.range(&self.cx.terms, term, &mut self.used);
        self.note_facts(Ruling::Formula);
        range.unsigned(value.width)
    }

    /// The number that the value is computed from, and the values that the path leaves it.
    pub fn root_of(&mut self, value: Value) -> Option<(Value, ValueSet)> {
        let term = value.term.filter(|_| value.width <= 64)?;
        let (root, values) = self.cx.domains.root_of(&self.cx.terms, term);
        Some((self.lift(root), values))
    }

    /// As [`Self::range`], for an offset that a check has kept from being negative.
    pub(crate) fn offset_range(&mut self, offset: Value) -> (u64, u64) {
        let Some(term) = offset.term else { return (offset.u64(), offset.u64()) };
        let range = self.cx.domains.range(&self.cx.terms, term, &mut self.used);
        self.note_facts(Ruling::Formula);
        let ((low, high), (least, greatest)) = (range.unsigned(64), range.signed(64));
        (low.max(least.max(0) as u64), high.min(greatest.max(0) as u64))
    }

    /// Whether the condition holds in this run. From here on, the path assumes so.
    #[inline]
    pub fn decide(&mut self, kind: DecisionKind, condition: Value) -> Step<bool> {
        self.rely_on(condition);
        if condition.term.is_some() { self.decide_symbolic(kind, condition) } else { Ok(condition.holds()) }
    }

    fn decide_symbolic(&mut self, kind: DecisionKind, value: Value) -> Step<bool> {
        if let DecisionKind::Branch(_) = kind {
            self.extensions.iter().for_each(|extension| extension.branch(self, value));
        }
        let ruling = match kind {
            DecisionKind::Check(key) => Ruling::Fault(key),
            DecisionKind::Capacity(_) | DecisionKind::Assumption => Ruling::Formula,
            _ => Ruling::Branch,
        };
        let (settled, mut holds) = (self.settle_against(value, ruling), value.holds());
        let Some(condition) = settled.term else { return Ok(holds) };
        let distance =
            self.extensions.iter().filter_map(|extension| extension.distance(self, kind, !holds)).min();
        let mut decision = Decision {
            point: self.point(),
            caller: self.state.frames.iter().nth_back(1).map(|frame| frame.point()),
            kind,
            condition,
            holds,
            distance,
            is_starved: self.state.reads.is_starved(),
        };
        if let DecisionKind::Branch(_) = kind
            && let Some(changes) =
                self.guide.steer(&mut self.cx.terms, &decision, &self.state.path, &self.state.model)
        {
            self.state.model.extend(changes);
            self.cx.evaluator.forget();
            (self.is_detached, holds, decision.holds) = (true, !holds, !holds);
        }
        self.state.decisions.push(decision);
        self.extensions.iter().for_each(|extension| extension.decided(self, kind, holds));
        self.recorder.read_set.opaque |= self.has_threads();
        self.guide.decide(&mut self.cx.terms, decision, self.recorder.take())?;
        self.heed_guide();
        let literal = self.cx.terms.literal(condition, holds);
        self.cx.domains.assume(&mut self.cx.terms, literal, self.state.path.len() as u32);
        self.state.path.push(literal);
        Ok(holds)
    }

    fn heed_guide(&mut self) {
        self.recorder.is_on = self.guide.wants_read_set();
        self.cx.domains.names_no_labels = !self.guide.wants_facts();
    }

    /// For a run that starts from a snapshot.
    pub(crate) fn retell_decisions(&mut self) -> Step {
        let unknown = || ReadSet { opaque: true, ..ReadSet::default() };
        for (label, (&decision, &literal)) in (0..).zip(self.state.decisions.iter().zip(&self.state.path)) {
            self.guide.decide(&mut self.cx.terms, decision, unknown())?;
            self.cx.domains.assume(&mut self.cx.terms, literal, label);
        }
        self.recorder.read_set = unknown();
        Ok(())
    }

    pub fn case(&mut self, condition: Value) -> Step<bool> {
        self.decide(DecisionKind::Case, condition)
    }

    pub fn assume(&mut self, condition: Value) -> Step {
        if self.decide(DecisionKind::Assumption, condition)? { Ok(()) } else { Err(Stop::Excluded) }
    }

    /// The value in this run. Its other values get paths of their own.
    pub fn split(&mut self, value: Value) -> Step<u128> {
        self.rely_on(value);
        for _ in 0..MAX_SPLITS {
            let own = self.is(value, value.bits);
            if self.settle(own).term.is_none() {
                return Ok(value.bits);
            }
            let tried = self.guide.next_split().unwrap_or(value.bits);
            let (condition, before) = (self.is(value, tried), self.state.path.len());
            if self.decide(DecisionKind::Split(tried), condition)? {
                return Ok(value.bits);
            }
            if self.state.path.len() == before {
                break;
            }
        }
        self.approximate(
            GapKind::Concretised,
            "a value that depends on input has too many cases to try each",
        );
        Ok(value.bits)
    }

    /// The value as a constant of the same provenance.
    pub fn concretise(&mut self, value: Value) -> Step<Value> {
        if value.term.is_some() {
            self.split(value)?;
        }
        Ok(Value { term: None, ..value })
    }

    /// Whether the decisions so far leave the condition open. It notes no fact.
    pub(crate) fn is_open(&mut self, condition: Value) -> bool {
        condition
            .term
            .is_some_and(|term| self.cx.domains.truth(&mut self.cx.terms, term, &mut Vec::new()).is_none())
    }

    /// Runs `act`. What it rules out by a capacity is no reason to try a larger one.
    pub fn at_any_capacity(&mut self, act: impl FnOnce(&mut Self) -> Step) -> Step {
        let facts = self.recorder.read_set.facts.len();
        act(self)?;
        self.recorder.read_set.facts.truncate(facts);
        Ok(())
    }

    pub(crate) fn has_decided_since_merge_point(&self) -> bool {
        self.state.path.len() > self.state.merged_at
    }

    pub(crate) fn merge_point(&mut self, kind: MergeKind) -> Step {
        if self.has_threads() {
            return Ok(());
        }
        self.state.clock += 1;
        self.state.merged_at = self.state.path.len();
        let cx = &mut *self.cx;
        cx.domains.names_no_labels = false;
        let mut view = View {
            terms: &mut cx.terms,
            domains: &mut cx.domains,
            model: &self.state.model,
            path: &self.state.path,
            state: &self.state,
            members: &cx.common.members,
            program: cx.program,
            sites: cx.sites,
        };
        self.guide.merge_point(kind, &mut view, self.recorder.take())?;
        self.heed_guide();
        Ok(())
    }
}
