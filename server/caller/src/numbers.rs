//! The numbers that a harness has made up, and how far the function has tested them.

use ir::harness::{Fit, Kind};
use ir::{Op, Operand, Point};
use rustc_hash::FxHashMap;
use solver::{Model, Term, Var};
use symbolic::{Ledger, Machine, ObjectId, Value};

/// What the harness has made up so far.
#[derive(Clone, Default)]
pub struct Caller {
    pub(crate) is_invented: bool,
    /// It is making a handle, by calls in an order of its own.
    pub(crate) is_preparing: bool,
    pub(crate) has_handles: bool,
    /// Calls have changed a handle since its set-up.
    pub(crate) has_worked: bool,
    /// The function asks something of callers that the harness may not have kept.
    pub(crate) is_unsure: bool,
    /// It takes text or bytes itself.
    pub(crate) is_fed: bool,
    /// The handle is a fresh one that may be unfit, and the function has not yet met any input.
    pub(crate) is_unprovoked: bool,
    /// What the harness saw of the function's results, for a generated test to expect.
    pub observed: Vec<Option<Vec<u8>>>,
    pub(crate) numbers: FxHashMap<Var, (Value, Kind)>,
    pub(crate) fits: Vec<(ObjectId, Fit)>,
    /// The blocks of bytes that have a length and no terminator.
    pub(crate) buffers: Vec<ObjectId>,
    /// The user's branches on input, those that the harness's assumptions settle included.
    pub(crate) tests: Vec<Test>,
}

#[derive(Clone, Copy)]
pub(crate) struct Test {
    pub point: Point,
    pub condition: Term,
    pub holds: bool,
}

/// A made-up number, and whether the branches so far rule out its least and its greatest value.
#[derive(Clone, Copy)]
pub(crate) struct Number {
    pub var: Var,
    pub value: Value,
    pub kind: Kind,
    pub bounded: [bool; 2],
    /// A branch compares it with other input.
    pub is_related: bool,
    /// A branch tests it that is not the condition of a loop.
    pub is_validated: bool,
}

impl Ledger for Caller {}

impl Caller {
    pub fn note_fit(&mut self, id: ObjectId, fit: Fit) {
        self.fits.extend((fit != Fit::Exact).then_some((id, fit)));
    }
}

impl Number {
    pub fn extremes(&self) -> [u64; 2] {
        let least = 1 << (self.value.width - 1);
        [least, least - 1]
    }

    /// Far below and far above any object, yet not so far that scaling them wraps.
    pub fn far_values(&self) -> [u64; 2] {
        if self.value.width == 64 { [(-1i64 << 40) as u64, (1 << 40) - 1] } else { self.extremes() }
    }

    pub fn is_tested(&self) -> bool {
        self.is_related || self.bounded.contains(&true)
    }
}

pub(crate) fn note_invented(m: &mut Machine, value: Value, kind: Kind) {
    if let Some(term) = value.term.filter(|_| kind != Kind::Data) {
        let vars = m.terms().vars(term);
        let caller = m.ledger_mut::<Caller>();
        caller.is_invented = true;
        caller.numbers.extend(vars.iter().map(|&var| (var, (value, kind))));
    }
}

/// With other input at its defaults, so that every run down this path gets the same answer.
pub(crate) fn holds_at(m: &mut Machine, term: Term, values: impl IntoIterator<Item = (Var, u64)>) -> bool {
    m.holds_in(&Model::from_iter(values), term)
}

#[inline]
pub(crate) fn note_test(m: &mut Machine, condition: Value) {
    if let (true, Some(term)) = (m.ledger::<Caller>().is_invented, condition.term)
        && m.program().is_users(m.point().function)
    {
        let test = Test { point: m.point(), condition: term, holds: condition.holds() };
        m.ledger_mut::<Caller>().tests.push(test);
        note_provocation(m, condition);
    }
}

/// Where the harness is unsure, only the function's own data counts, since a number may be what the function has asked about.
pub(crate) fn note_provocation(m: &mut Machine, condition: Value) {
    let Some(term) = condition.term.filter(|_| m.ledger::<Caller>().is_unprovoked) else { return };
    let (vars, caller) = (m.terms().vars(term), m.ledger_mut::<Caller>());
    let provokes = |var| match caller.numbers.get(var) {
        Some(&(_, kind)) => kind != Kind::Initial && !caller.is_unsure,
        None => caller.is_fed || !caller.is_unsure,
    };
    caller.is_unprovoked = !vars.iter().any(provokes);
}

pub(crate) fn tests(m: &Machine) -> Vec<Test> {
    m.ledger::<Caller>().tests.clone()
}

pub(crate) fn invented_in(m: &mut Machine, term: Term) -> Vec<Number> {
    let (vars, known) = (m.terms().visible_vars(term), &m.ledger::<Caller>().numbers);
    let number = |var: &Var| {
        known.get(var).map(|&(value, kind)| Number {
            var: *var,
            value,
            kind,
            bounded: [false; 2],
            is_related: false,
            is_validated: false,
        })
    };
    let mut numbers: Vec<Number> = vars.iter().filter_map(number).collect();
    let tests = if numbers.is_empty() { Vec::new() } else { tests(m) };
    let tests: Vec<_> =
        tests.into_iter().map(|test| (test, m.terms().visible_vars(test.condition))).collect();
    // A function that tests the state of its handle answers for any state that the library's own calls have left.
    let caller = m.ledger::<Caller>();
    let is_state = |var: &Var| caller.numbers.get(var).is_some_and(|&(_, kind)| kind == Kind::Initial);
    // But a callback that is still null may be one that callers set themselves.
    let is_call =
        matches!(&m.program().instr(m.point()).op, Op::Call(call) if matches!(call.callee, Operand::Reg(_)));
    if caller.has_worked && !is_call && tests.iter().any(|(_, vars)| vars.iter().any(is_state)) {
        numbers.retain(|number| number.kind != Kind::Initial);
    }
    for number in &mut numbers {
        let own: Vec<_> = tests.iter().filter(|(_, vars)| vars.contains(&number.var)).collect();
        let mut visits: FxHashMap<Point, u32> = FxHashMap::default();
        own.iter().for_each(|(test, _)| *visits.entry(test.point).or_default() += 1);
        for (test, vars) in own {
            number.is_related |= vars.len() > 1;
            number.is_validated |= !is_loop_condition(m, test.point);
            // A loop that has counted up to it has found its value, and has not limited it.
            for side in (0..2).filter(|_| vars.len() == 1 && visits[&test.point] < 3) {
                let extreme = [(number.var, number.extremes()[side])];
                number.bounded[side] |= holds_at(m, test.condition, extreme) != test.holds;
            }
        }
    }
    numbers
}

fn is_loop_condition(m: &Machine, branch: Point) -> bool {
    let body = m.program().function(branch.function).body().expect("a point has a body");
    let mut before =
        body.code[..branch.pc.index()].iter().rev().take_while(|instr| instr.op.targets().is_none());
    before.any(|instr| matches!(instr.op, Op::LoopHead))
}
