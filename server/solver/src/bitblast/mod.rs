//! Bit-blasting: decides a query as a circuit, with a small SAT solver. Most queries on text are easy and differ little
//! from the current input, and Z3 would spend far longer reading them than this does solving them.

mod gates;
mod translate;
mod words;

use std::time::Instant;

use batsat::{Callbacks, ClauseKind, Lit, SolverInterface, lbool};
use rustc_hash::FxHashMap;

use self::gates::{Bit, Gate, Gates};
use self::translate::Translation;
use crate::verdict::{Numerals, Verdict};
use crate::{Domains, Evaluator, Kind, Model, Term, Terms};

/// Serial deletion is tried on cores up to this size, with this many conflicts in all.
const MINIMISED: usize = 6;
const MINIMISING_CONFLICTS: u32 = 200;
/// So many wide variables with small ranges make a puzzle, whose circuit is worth narrowing and whose conflicts are cheap.
const LEAST_NARROWED: usize = 8;
const NARROWED_FACTOR: u32 = 8;

struct Budget {
    conflicts: u32,
    deadline: Instant,
    is_late: bool,
}

impl Callbacks for Budget {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if kind == ClauseKind::Learnt {
            self.conflicts = self.conflicts.saturating_sub(1);
            self.is_late = Instant::now() > self.deadline;
        }
    }

    fn stop(&self) -> bool {
        self.conflicts == 0 || self.is_late
    }
}

struct Clauses {
    solver: batsat::Solver<Budget>,
    /// By gate, for those that the query depends on.
    variables: Vec<Option<batsat::Var>>,
    buffer: Vec<Lit>,
}

impl Clauses {
    fn of(gates: &Gates, roots: impl Iterator<Item = Bit>, budget: Budget) -> Clauses {
        let mut is_needed = vec![false; gates.all.len()];
        roots.chain([Bit::TRUE]).for_each(|root| is_needed[root.gate()] = true);
        for (number, (gate, _)) in gates.all.iter().enumerate().rev() {
            let operands = match *gate {
                Gate::And(a, b) | Gate::Xor(a, b) if is_needed[number] => [a, b, b],
                Gate::Choice(a, b, c) if is_needed[number] => [a, b, c],
                _ => continue,
            };
            operands.iter().for_each(|operand| is_needed[operand.gate()] = true);
        }
        let mut solver = batsat::Solver::new(Default::default(), budget);
        let variables =
            is_needed.iter().map(|is_needed| is_needed.then(|| solver.new_var_default())).collect();
        let mut clauses = Clauses { solver, variables, buffer: Vec::new() };
        clauses.add(&[&[Bit::TRUE]]);
        for &(gate, out) in gates.all.iter().filter(|(_, out)| is_needed[out.gate()]) {
            match gate {
                Gate::Free => {}
                Gate::And(a, b) => clauses.add(&[&[!out, a], &[!out, b], &[out, !a, !b]]),
                Gate::Xor(a, b) => {
                    clauses.add(&[&[!out, a, b], &[!out, !a, !b], &[out, !a, b], &[out, a, !b]])
                }
                Gate::Choice(c, a, b) => {
                    clauses.add(&[&[!out, !c, a], &[out, !c, !a], &[!out, c, b], &[out, c, !b]])
                }
            }
        }
        clauses
    }

    fn literal(&self, bit: Bit) -> Option<Lit> {
        Some(Lit::new(self.variables[bit.gate()]?, !bit.holds_now()))
    }

    fn add(&mut self, clauses: &[&[Bit]]) {
        let mut buffer = std::mem::take(&mut self.buffer);
        for clause in clauses {
            buffer.clear();
            buffer.extend(clause.iter().filter_map(|&bit| self.literal(bit)));
            self.solver.add_clause_reuse(&mut buffer);
        }
        self.buffer = buffer;
    }

    fn holds(&self, bit: Bit) -> bool {
        self.literal(bit).map_or(bit.holds_now(), |literal| self.solver.value_lit(literal) == lbool::TRUE)
    }

    /// Late conditions are assumed first and dropped last, because a guard holds only the early ones.
    fn solve(&mut self, path: &[Bit], positions: &[u32]) -> lbool {
        let assumptions: Vec<Lit> =
            positions.iter().rev().filter_map(|&at| self.literal(path[at as usize])).collect();
        self.solver.solve_limited(&assumptions)
    }

    fn core(&mut self, path: &[Bit], mut positions: Vec<u32>) -> Vec<u32> {
        let blamed = self.solver.unsat_core();
        positions.retain(|&at| self.literal(path[at as usize]).is_some_and(|own| blamed.contains(&!own)));
        self.solver.cb_mut().conflicts = MINIMISING_CONFLICTS;
        for dropped in positions
            .clone()
            .into_iter()
            .filter(|_| positions.len() > 1 && positions.len() <= MINIMISED)
            .collect::<Vec<_>>()
        {
            let rest: Vec<u32> = positions.iter().copied().filter(|&at| at != dropped).collect();
            if self.solve(path, &rest) == lbool::FALSE {
                positions = rest;
            }
        }
        positions
    }
}

/// The variables that the path keeps far narrower than they are, each with its bits and whether the highest is a sign. Every
/// core then rests on the conditions that bound them, which come second.
fn narrowed(terms: &Terms, domains: &Domains, current: &Model) -> (FxHashMap<Term, (u32, bool)>, Vec<u32>) {
    let (mut all, mut bounding) = (FxHashMap::default(), Vec::new());
    for term in current.keys().map(|&var| terms.term_of(var)).filter(|&term| terms.used_bits(term) >= 32) {
        let mut used = Vec::new();
        let (low, high) = domains.range(terms, term, &mut used).signed(terms.width(term));
        let bits = i64::BITS - high.max(!low).leading_zeros() + u32::from(low < 0);
        if bits <= terms.width(term) / 2 {
            all.insert(term, (bits, low < 0));
            bounding.append(&mut used);
        }
    }
    if all.len() < LEAST_NARROWED { Default::default() } else { (all, bounding) }
}

/// The goal is the last condition. Adds to `effort` about the microseconds that it takes.
pub(crate) fn check(
    terms: &mut Terms,
    conditions: &[Term],
    (numerals, domains): (Numerals, &Domains),
    current: (&Model, &mut Evaluator),
    (conflicts, deadline): (u32, Instant),
    effort: &mut u64,
) -> Verdict {
    current.1.forget();
    let (done, unknowns, axioms) = Default::default();
    let (narrowed, bounding) = narrowed(terms, domains, current.0);
    let gates = Gates::new();
    let mut query = Translation { terms, numerals, current, gates, done, unknowns, axioms, narrowed };
    let bits: Option<Vec<Bit>> = conditions.iter().map(|&condition| query.bit(condition)).collect();
    *effort += query.gates.all.len() as u64 / 2;
    let Some((&goal, path)) = bits.as_ref().and_then(|bits| bits.split_last()) else {
        return Verdict::Unknown;
    };
    query.axioms.push(goal);
    let conflicts = if bounding.is_empty() { conflicts } else { conflicts * NARROWED_FACTOR };
    let budget = Budget { conflicts, deadline, is_late: false };
    let mut clauses = Clauses::of(&query.gates, path.iter().chain(&query.axioms).copied(), budget);
    query.axioms.iter().for_each(|&axiom| clauses.add(&[&[axiom]]));
    let all: Vec<u32> = (0..path.len() as u32).collect();
    let answer = clauses.solve(path, &all);
    let verdict = if answer == lbool::TRUE {
        let (mut model, mut opaque) = (Model::default(), Vec::new());
        for term in query.unknowns {
            let value = query.done[&term]
                .iter()
                .rev()
                .fold(0, |word, &bit| word << 1 | u64::from(clauses.holds(bit)));
            match query.terms.kind(term) {
                Kind::Var(var) => _ = model.insert(var, value),
                _ => opaque.push((term, value)),
            }
        }
        Verdict::Sat { model, opaque }
    } else if answer == lbool::FALSE {
        Verdict::Unsat([clauses.core(path, all), bounding].concat())
    } else {
        Verdict::Unknown
    };
    *effort += clauses.solver.num_propagations() / 6;
    verdict
}
