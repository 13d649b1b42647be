//! Input as variables. Each read takes fresh ones, so no cursor depends on input.

use std::rc::Rc;
use std::sync::Arc;

use checks::GapKind;
use instrument::Source;
use solver::{Kind, Term, ValueSet};

use crate::decision::DecisionKind;
use crate::guide::{Step, Stop};
use crate::hash;
use crate::machine::Machine;
use crate::reads::{CAPACITIES, Choice, LARGE_CAPACITIES, Piece, Spelling};
use crate::value::{Chunk, Value};

const SMALL_CAPACITIES: [u64; 2] = [20, 50];
/// A run takes values in bulk once it has had so many, and made a decision for less than one in so many.
const BULK_VALUES: usize = 4096;
const BULK_SHARE: usize = 16;
const MOST_HELD_BYTES: usize = 4 << 20;

/// New variables, and the values that hold them.
type FreshBytes = (Arc<[Term]>, Rc<[Value]>);

impl<'a> Machine<'a, '_> {
    /// What this run's input has left in the source.
    pub fn unread(&self, source: &Source) -> &'a [u8] {
        self.input()
            .get(source)
            .and_then(|bytes| bytes.get(self.state.reads.position(source)..))
            .unwrap_or_default()
    }

    /// A name that the same read has in every run down this path.
    fn fresh_name(&mut self) -> u64 {
        self.state.variables += 1;
        if let Some(place) =
            self.place().filter(|&place| self.state.reads.places.iter().all(|known| known.1 != place))
        {
            self.state.reads.places.push((self.state.reads.count(), place));
        }
        hash(self.state.variables)
    }

    fn bind(&mut self, term: Term, current: u64) -> Step<Value> {
        if let Kind::Var(var) = self.cx.terms.kind(term) {
            if !self.cx.terms.allowed(var).contains(current) {
                // The solver would not have chosen this value, and other runs down the path go on from here.
                self.recorder.read_set.opaque = true;
                return Err(Stop::Excluded);
            }
            self.state.model.insert(var, current);
        }
        Ok(Value { term: Some(term), ..Value::new(current.into(), self.cx.terms.width(term)) })
    }

    /// A new variable, which in this run has the value `current`.
    pub fn fresh(&mut self, width: u32, allowed: ValueSet, current: u64) -> Step<Value> {
        if let [(low, high)] = *allowed.intervals()
            && low == high
        {
            return Ok(Value::new(low.into(), width));
        }
        let name = self.fresh_name();
        let term = self.cx.terms.var(name, width, &allowed);
        self.bind(term, current)
    }

    /// A variable with a name of the caller's, which no input is written from.
    pub fn named_variable(
        &mut self,
        name: u64,
        (width, allowed): (u32, &ValueSet),
        current: Option<u64>,
    ) -> Value {
        let term = self.cx.terms.var(name, width, allowed);
        if let Kind::Var(var) = self.cx.terms.kind(term) {
            self.state.model.extend(current.map(|current| (var, current)));
        }
        self.lift(term)
    }

    /// Nothing in the source follows what has been taken.
    pub fn end_source(&mut self, source: &Source) {
        let always = self.cx.terms.boolean(true);
        self.state.reads.add(source, Piece::End(always));
    }

    pub fn fresh_flag(&mut self, current: bool) -> Step<Value> {
        self.fresh(1, ValueSet::all(1), current.into())
    }

    /// Whether the source is there at all. Each answer gets a path of its own.
    pub fn is_present(&mut self, source: &Source) -> Step<bool> {
        let exists = self.fresh_flag(self.input().contains_key(source))?;
        let exists_term = self.term(exists);
        self.state.reads.add(source, Piece::Exists(exists_term));
        self.case(exists)
    }

    /// Takes up to `most` bytes from the source, as long as they are `allowed`. The first must also be in `first`.
    pub fn take(
        &mut self,
        source: &Source,
        most: u64,
        allowed: &ValueSet,
        first: Option<&ValueSet>,
    ) -> Step<Chunk> {
        self.take_at_most(source, (most, most), allowed, first)
    }

    /// The whole source as a string of at most `most` characters. It is `usual` if the input lacks it.
    pub fn take_text(&mut self, source: &Source, most: u64, usual: Option<&[u8]>) -> Step<Chunk> {
        let given = self.input().get(source).map(Vec::as_slice).or(usual).unwrap_or_default();
        let chunk = self.take_among(source, (most, given), &ValueSet::between(1, 255), None)?;
        self.end_source(source);
        self.state.reads.add(source, Piece::Usual(usual.unwrap_or(b"\0").into()));
        Ok(chunk)
    }

    /// As many bytes of the source as this run has here, whatever the input holds.
    pub fn take_exactly(&mut self, source: &Source, current: &[u8]) -> Step<Rc<[Value]>> {
        let (vars, bytes) = self.byte_variables(current.len() as u64, &ValueSet::all(8), None, current)?;
        let length = self.term(Value::word(current.len() as u64));
        self.state.reads.add(source, Piece::Bytes { vars, length, filler: 0 });
        self.state.reads.consume(source, current.len());
        Ok(bytes)
    }

    /// A new variable that is no part of what the program reads here, so a loop that makes one has not moved on.
    pub fn choice(&mut self, width: u32, allowed: &ValueSet, current: u64) -> Step<Value> {
        self.state.choices += 1;
        let term = self.cx.terms.var(hash(("choice", self.state.choices)), width, allowed);
        self.bind(term, current).map(|value| self.with_term(value, term))
    }

    /// The next decision, which must be on this condition.
    pub fn next_choice(&mut self, condition: Value) -> Choice {
        Choice { condition: self.term(condition), decision: self.state.decisions.len() }
    }

    /// As [`Self::take`], where this run asks for only `now` bytes.
    pub fn take_at_most(
        &mut self,
        source: &Source,
        (most, now): (u64, u64),
        allowed: &ValueSet,
        first: Option<&ValueSet>,
    ) -> Step<Chunk> {
        let unread = self.unread(source);
        self.state.reads.empty += u32::from(unread.is_empty());
        self.take_among(source, (most, &unread[..unread.len().min(now as usize)]), allowed, first)
    }

    fn take_among(
        &mut self,
        source: &Source,
        (most, unread): (u64, &[u8]),
        allowed: &ValueSet,
        first: Option<&ValueSet>,
    ) -> Step<Chunk> {
        let first = first.map(|first| first.intersect(allowed));
        let most = if first.as_ref().is_some_and(ValueSet::is_empty) { 0 } else { most };
        let current =
            &unread[..unread.iter().take(most as usize).take_while(|&&b| allowed.contains(b.into())).count()];
        let length = self.fresh(64, ValueSet::between(0, most), current.len() as u64)?;
        // The piece is there before its capacity is decided, so that a longer one can be written from it.
        let length_term = self.term(length);
        let filler = allowed.intersect(first.as_ref().unwrap_or(allowed));
        let readable = filler.intersect(&ValueSet::between(0x61, 0xff));
        let filler =
            readable.intervals().iter().chain(filler.intervals()).next().map_or(0, |low| low.0 as u8);
        let piece =
            self.state.reads.add(source, Piece::Bytes { vars: Arc::default(), length: length_term, filler });
        let capacity = self.capacity(length, most)?;
        let (vars, bytes) = self.byte_variables(capacity, allowed, first, current)?;
        self.state.reads.fill(piece, vars);
        self.state.reads.consume(source, current.len());
        // A choice on the length for each of so many bytes would fill the memory.
        let length = if capacity > 2 * LARGE_CAPACITIES[1] { self.concretise(length)? } else { length };
        Ok(Chunk { bytes, length })
    }

    /// So many new bytes, as terms and as values. The first ones are `current` in this run.
    pub fn byte_variables(
        &mut self,
        count: u64,
        allowed: &ValueSet,
        first: Option<ValueSet>,
        current: &[u8],
    ) -> Step<FreshBytes> {
        let name = self.fresh_name();
        let terms = &mut self.cx.terms;
        let make = || (0..count).map(|at| terms.var(name.wrapping_add(at), 8, allowed)).collect();
        let mut vars = self.cx.byte_vars.entry((name, count, allowed.clone())).or_insert_with(make).clone();
        if let Some(first) = first.filter(|_| count > 0) {
            Arc::make_mut(&mut vars)[0] = self.cx.terms.var(name, 8, &first);
        }
        let mut bytes = Vec::with_capacity(vars.len());
        for (at, &var) in vars.iter().enumerate() {
            bytes.push(match current.get(at) {
                Some(&byte) => self.bind(var, byte.into())?,
                None => self.lift(var),
            });
        }
        Ok((vars, bytes.into()))
    }

    /// How many bytes a read of this length gets variables for.
    pub fn capacity(&mut self, length: Value, most: u64) -> Step<u64> {
        let smaller = if self.guide.is_frugal() { &SMALL_CAPACITIES[..] } else { &[] };
        let largest = std::iter::successors(Some(1 << 20), |limit: &u64| limit.checked_mul(16));
        let limits = smaller.iter().copied().chain(CAPACITIES).chain(LARGE_CAPACITIES).chain(largest);
        for limit in limits.take_while(|&limit| limit.saturating_mul(2) < most) {
            let fits = self.at_most(length, Value::word(limit));
            if self.decide(DecisionKind::Capacity(limit), fits)? {
                return Ok(limit);
            }
        }
        Ok(most)
    }

    /// A number of so many bytes from [`Source::Values`], of which only the bits of `mask` count.
    pub fn take_value(&mut self, bytes: usize, mask: u64) -> Step<Value> {
        self.take_value_or(bytes, mask, 0)
    }

    /// The same, with the bytes of `usual` for those that the input lacks.
    pub fn take_value_or(&mut self, bytes: usize, mask: u64, usual: u64) -> Step<Value> {
        let unread = self.unread(&Source::Values).get(self.state.reads.held..).unwrap_or_default();
        self.state.reads.empty += u32::from(unread.is_empty());
        let current =
            unread.iter().take(bytes).copied().chain(usual.to_le_bytes().into_iter().skip(unread.len()));
        let current = current.zip(0..bytes).fold(0, |word, (byte, at)| word | u64::from(byte) << (8 * at));
        let count = self.state.reads.count();
        if self.state.reads.held > 0 || count > BULK_VALUES && self.state.decisions.len() < count / BULK_SHARE
        {
            return self.hold_value(Value::new((current & mask).into(), 8 * bytes as u32));
        }
        let value = self.fresh(8 * bytes as u32, ValueSet::between(0, mask), current & mask)?;
        let (term, always) = (self.term(value), self.cx.terms.boolean(true));
        self.state
            .reads
            .add(&Source::Values, Piece::Number { value: term, spelling: Spelling::Binary, when: always });
        self.state.reads.consume(&Source::Values, bytes);
        Ok(value)
    }

    /// The rest of a bulk of values stays as the input has it, so that the run gets to the code that uses the first ones.
    fn hold_value(&mut self, value: Value) -> Step<Value> {
        if self.state.reads.held == 0 {
            let message =
                format!("of a great many values in a row, only the first {BULK_VALUES} were solved for");
            self.approximate(GapKind::Concretised, message);
        } else if self.state.reads.held > MOST_HELD_BYTES {
            return Err(self.cut(GapKind::LongPath, "a path was too long to follow to its end"));
        }
        self.state.reads.held += value.width as usize / 8;
        self.forbid_interpolant();
        self.note_activity();
        Ok(value)
    }
}
