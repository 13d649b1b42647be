//! Decides whether a goal can hold on a path.

use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::local_search::LocalSearch;
use crate::sampling::Sampler;
use crate::verdict::{Numerals, Verdict};
use crate::z3_backend::Z3;
use crate::{Domains, Evaluator, Model, Term, Terms, Var, bitblast};

/// How many cores and models are kept for one goal.
const REMEMBERED: usize = 8;
/// All are forgotten once they hold so many variables and conditions.
const MOST_REMEMBERED: usize = 1 << 20;
/// What the SAT solver may spend on a quick query, and on any other.
const QUICK_CONFLICTS: u32 = 1000;
const CONFLICTS: u32 = 8000;
/// Each conflict among products of unknowns takes far longer.
const PRODUCT_CONFLICTS: u32 = 100;
/// What sampling may evaluate, by effort. It gets more for floats, which the SAT solver does not take.
const SAMPLED_OPERATIONS: [u64; 3] = [100_000, 500_000, 2_000_000];
const FLOAT_FACTOR: u64 = 4;
const OPERATIONS_PER_EFFORT: u64 = 150;
const Z3_EFFORT: u64 = 100_000;
const TIMEOUT_EFFORT: u64 = 1_500_000;

pub struct Query<'a> {
    pub path: &'a [Term],
    pub goal: Term,
    /// A model of `path`. An answer stays close to it.
    pub current: &'a Model,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The variables to change in `current`.
    Sat(Model),
    /// Positions in `path` that exclude the goal.
    Unsat(Vec<u32>),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    Quick,
    Patient,
    /// Only this asks Z3.
    Full,
}

#[derive(Default)]
struct Memory {
    cores: Vec<Vec<Term>>,
    models: Vec<Model>,
}

#[derive(Default)]
pub struct Solver {
    pub queries: u64,
    pub z3_queries: u64,
    /// About the microseconds of its searches, counted so that every machine gets the same.
    pub effort: u64,
    pub time: Duration,
    /// Leaves out the SAT solver, so that the two can be compared.
    pub only_z3: bool,
    domains: Domains,
    evaluators: [Evaluator; 2],
    /// What searches have answered, by goal.
    answers: FxHashMap<Term, Memory>,
    remembered: usize,
    z3: Z3,
}

/// The positions of the conditions that share a variable with the goal, directly or through others.
pub(crate) fn slice(
    terms: &mut Terms,
    path: &[Term],
    goals: impl IntoIterator<Item = Term>,
) -> (Vec<u32>, FxHashSet<Var>) {
    let mut vars = FxHashSet::<Var>::default();
    goals.into_iter().for_each(|goal| vars.extend(terms.vars(goal).iter()));
    if vars.is_empty() {
        return Default::default();
    }
    let mut outside: Vec<_> =
        path.iter().zip(0..path.len() as u32).rev().map(|(&c, at)| (terms.vars(c), at)).collect();
    let (mut inside, mut known) = (Vec::new(), 0);
    while known < vars.len() {
        known = vars.len();
        outside.retain(|(own, at)| {
            let shares = own.iter().any(|var| vars.contains(var));
            if shares {
                vars.extend(own.iter());
                inside.push(*at);
            }
            !shares
        });
    }
    inside.sort_unstable();
    (inside, vars)
}

impl Solver {
    /// The positions in `path` of the conditions that bear on any of `held`.
    pub fn relevant(terms: &mut Terms, path: &[Term], held: impl IntoIterator<Item = Term>) -> Vec<u32> {
        slice(terms, path, held).0
    }

    pub fn solve(&mut self, terms: &mut Terms, query: &Query, effort: Effort) -> Answer {
        let start = Instant::now();
        self.queries += 1;
        let (positions, vars) = slice(terms, query.path, [query.goal]);
        let conditions: Vec<Term> =
            positions.iter().map(|&at| query.path[at as usize]).chain([query.goal]).collect();
        let current = vars.iter().map(|&var| (var, terms.value_in(query.current, var))).collect();
        let answer = match self.decide(terms, &conditions, current, (query.timeout, effort)) {
            Answer::Unsat(core) => {
                let mut core: Vec<u32> =
                    core.iter().filter_map(|&at| positions.get(at as usize).copied()).collect();
                core.sort_unstable();
                core.dedup();
                Answer::Unsat(core)
            }
            other => other,
        };
        self.time += start.elapsed();
        answer
    }

    /// The goal is the last condition. A core holds positions in `conditions`.
    fn decide(
        &mut self,
        terms: &mut Terms,
        conditions: &[Term],
        current: Model,
        limits: (Duration, Effort),
    ) -> Answer {
        let (path, goal) = (&conditions[..conditions.len() - 1], conditions[conditions.len() - 1]);
        self.domains.clear();
        for (&condition, label) in path.iter().zip(0..) {
            self.domains.assume(terms, condition, label);
        }
        let mut core = Vec::new();
        if self.domains.truth(terms, goal, &mut core) == Some(false) {
            return Answer::Unsat(core);
        }
        let position =
            |condition: &Term| path.iter().rposition(|other| other == condition).map(|at| at as u32);
        let mut cores = self.answers.get(&goal).into_iter().flat_map(|memory| &memory.cores);
        if let Some(core) = cores.find_map(|core| core.iter().map(position).collect()) {
            return Answer::Unsat(core);
        }
        let mut guess = LocalSearch::new(terms, &self.domains, &mut self.evaluators, current.clone());
        if guess.satisfy(conditions) {
            return Answer::Sat(guess.model);
        }
        for earlier in self.answers.get(&goal).into_iter().flat_map(|memory| &memory.models) {
            let model =
                current.iter().map(|(var, value)| (*var, *earlier.get(var).unwrap_or(value))).collect();
            if all_hold(terms, &mut self.evaluators[0], &model, conditions) {
                return Answer::Sat(model);
            }
        }
        let sampler = Sampler::of(terms, &self.domains, conditions, &current).filter(|_| !self.only_z3);
        let conflicts = match limits.1 {
            Effort::Quick if sampler.as_ref().is_some_and(|own| own.has_products) => PRODUCT_CONFLICTS,
            Effort::Quick => QUICK_CONFLICTS,
            Effort::Patient | Effort::Full => CONFLICTS,
        };
        let answer = match sampler.and_then(|own| self.sample(terms, conditions, own, limits.1)) {
            Some(model) => Answer::Sat(model),
            None => self.search(terms, conditions, &current, limits, conflicts),
        };
        self.remember(path, goal, &answer);
        answer
    }

    fn remember(&mut self, path: &[Term], goal: Term, answer: &Answer) {
        if self.remembered > MOST_REMEMBERED {
            (self.answers, self.remembered) = Default::default();
        }
        let memory = self.answers.entry(goal).or_default();
        match answer {
            Answer::Sat(model) => {
                self.remembered += model.len();
                memory.models.insert(0, model.clone());
            }
            Answer::Unsat(core) => {
                self.remembered += core.len();
                let conditions = core.iter().filter_map(|&at| path.get(at as usize).copied());
                memory.cores.insert(0, conditions.collect());
            }
            Answer::Unknown => {}
        }
        memory.models.truncate(REMEMBERED);
        memory.cores.truncate(REMEMBERED);
    }

    fn sample(
        &mut self,
        terms: &Terms,
        conditions: &[Term],
        mut sampler: Sampler,
        effort: Effort,
    ) -> Option<Model> {
        let allowed = SAMPLED_OPERATIONS[effort as usize] * if sampler.has_floats { FLOAT_FACTOR } else { 1 };
        let mut left = allowed;
        let model = sampler.search(&mut left, &mut fastrand::Rng::with_seed(self.queries));
        self.effort += (allowed - left) / OPERATIONS_PER_EFFORT;
        model.filter(|model| all_hold(terms, &mut self.evaluators[0], model, conditions))
    }

    /// Asks the SAT solver, and Z3 where that gives up.
    fn search(
        &mut self,
        terms: &mut Terms,
        conditions: &[Term],
        current: &Model,
        (timeout, effort): (Duration, Effort),
        conflicts: u32,
    ) -> Answer {
        let deadline = Instant::now() + timeout;
        for numerals in [Numerals::Opaque, Numerals::Exact] {
            let now = (current, &mut self.evaluators[0]);
            let mut verdict = Verdict::Unknown;
            if !self.only_z3 {
                verdict = bitblast::check(
                    terms,
                    conditions,
                    (numerals, &self.domains),
                    now,
                    (conflicts, deadline),
                    &mut self.effort,
                );
            }
            let left = deadline.checked_duration_since(Instant::now()).filter(|_| effort == Effort::Full);
            if let (Verdict::Unknown, Some(left)) = (&verdict, left) {
                verdict = self.z3.check(terms, conditions, numerals, left);
                self.z3_queries += 1;
                self.effort += if let Verdict::Unknown = verdict { TIMEOUT_EFFORT } else { Z3_EFFORT };
            }
            let (found, opaque) = match verdict {
                Verdict::Unsat(core) => return Answer::Unsat(core),
                Verdict::Unknown => break,
                Verdict::Sat { model, opaque } => (model, opaque),
            };
            let mut model = current.clone();
            model.extend(found);
            let mut guess = LocalSearch::new(terms, &self.domains, &mut self.evaluators, model);
            if opaque.iter().all(|&(numeral, value)| guess.set(numeral, value)) && guess.satisfy(conditions) {
                let model = guess.model;
                return Answer::Sat(self.draw_near(terms, conditions, current, model));
            }
            if opaque.is_empty() {
                break;
            }
        }
        Answer::Unknown
    }

    /// Takes back each change that the conditions do not need.
    fn draw_near(&mut self, terms: &Terms, conditions: &[Term], current: &Model, mut model: Model) -> Model {
        let mut changed: Vec<(Var, u64)> = model.iter().map(|(var, value)| (*var, *value)).collect();
        changed.retain(|(var, value)| current.get(var).is_some_and(|old| old != value));
        changed.sort_unstable();
        let mut groups = vec![&changed[..]];
        for _ in 0..64 {
            let Some(group) = groups.pop() else { break };
            model.extend(group.iter().map(|(var, _)| (*var, current[var])));
            if !all_hold(terms, &mut self.evaluators[0], &model, conditions) {
                model.extend(group.iter().copied());
                groups.extend(group.chunks(group.len().div_ceil(2).max(1)).filter(|_| group.len() > 1));
            }
        }
        // A length that has had to grow grows no more than it must.
        for &(var, _) in changed.iter().filter(|(var, _)| terms.width(terms.term_of(*var)) == 64).take(4) {
            let (mut fails, mut holds) = (current[&var], model[&var]);
            while fails < holds && holds - fails > 1 && holds < 1 << 32 {
                let middle = fails.midpoint(holds);
                model.insert(var, middle);
                let is_enough = terms.allowed(var).contains(middle)
                    && all_hold(terms, &mut self.evaluators[0], &model, conditions);
                *(if is_enough { &mut holds } else { &mut fails }) = middle;
            }
            model.insert(var, holds);
        }
        model
    }
}

fn all_hold(terms: &Terms, evaluator: &mut Evaluator, model: &Model, conditions: &[Term]) -> bool {
    evaluator.forget();
    conditions.iter().rev().all(|&condition| evaluator.holds(terms, model, condition))
}
