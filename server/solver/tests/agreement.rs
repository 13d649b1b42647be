//! Random terms over two small variables: the simplifier and every answer agree with trying all values.

use std::time::Duration;

use breachpoint_solver::*;
use fastrand::Rng;

const X: u64 = 32;
const Y: u64 = 16;

/// A term, with its value for each pair of the variables, computed without the simplifier.
type Sample = (Term, Vec<u128>);

struct Constructor {
    terms: Terms,
    rng: Rng,
    vars: [Term; 2],
}

fn points() -> impl Iterator<Item = [u64; 2]> {
    (0..X).flat_map(|x| (0..Y).map(move |y| [x + 112, y]))
}

impl Constructor {
    fn new(seed: u64) -> Constructor {
        let mut terms = Terms::default();
        let x = terms.var(0, 8, &ValueSet::between(112, 111 + X));
        let y = terms.var(1, 8, &ValueSet::between(0, Y - 1));
        Constructor { terms, rng: Rng::with_seed(seed), vars: [x, y] }
    }

    fn model(&mut self, point: [u64; 2]) -> Model {
        self.vars.into_iter().zip(point).map(|(term, value)| (self.terms.vars(term)[0], value)).collect()
    }

    fn number(&mut self, width: u32, depth: u32) -> Sample {
        use Binary::*;
        let map = |values: Vec<u128>, f: &dyn Fn(u128) -> u128| {
            values.into_iter().map(|v| f(v) & mask(width)).collect()
        };
        match if depth == 0 { self.rng.u32(0..2) } else { self.rng.u32(0..9) } {
            0 => {
                let value =
                    [0, 1, 2, 3, 4, 7, 10, 120, 128, 255, -1, -2, -128, 1 << 31][self.rng.usize(..14)];
                let value = value as i128 as u128 & mask(width);
                (self.terms.constant(value, width), points().map(|_| value).collect())
            }
            1 => {
                let (which, is_signed) = (self.rng.usize(..2), self.rng.bool());
                let values = points().map(|point| point[which].into()).collect();
                let term = self.terms.resize(self.vars[which], width, is_signed);
                (term, map(values, &|v| if is_signed { signed(v, 8) as u128 } else { v }))
            }
            2 => {
                let (from, is_signed) = ([8, 16, 32, 64][self.rng.usize(..4)], self.rng.bool());
                let (term, values) = self.number(from, depth - 1);
                let term = self.terms.resize(term, width, is_signed);
                (term, map(values, &|v| if is_signed { signed(v, from) as u128 } else { v }))
            }
            3 => {
                let (c, a, b) =
                    (self.condition(depth - 1), self.number(width, depth - 1), self.number(width, depth - 1));
                let values = (0..c.1.len()).map(|i| if c.1[i] == 1 { a.1[i] } else { b.1[i] }).collect();
                (self.terms.ite(c.0, a.0, b.0), values)
            }
            4 if width > 8 => {
                let (a, b) = (self.number(width / 2, depth - 1), self.number(width / 2, depth - 1));
                (
                    self.terms.concat(a.0, b.0),
                    a.1.iter().zip(b.1).map(|(a, b)| a << (width / 2) | b).collect(),
                )
            }
            _ => {
                let ops = [
                    Add,
                    Add,
                    Sub,
                    Mul,
                    UnsignedDiv,
                    SignedDiv,
                    UnsignedRem,
                    SignedRem,
                    And,
                    Or,
                    Xor,
                    ShiftLeft,
                    UnsignedShiftRight,
                    SignedShiftRight,
                ];
                let op = ops[self.rng.usize(..ops.len())];
                let (a, b) = (self.number(width, depth - 1), self.number(width, depth / 2));
                let values = a.1.iter().zip(b.1).map(|(&a, b)| op.apply(a, b, width)).collect();
                (self.terms.binary(op, a.0, b.0), values)
            }
        }
    }

    fn condition(&mut self, depth: u32) -> Sample {
        let width = [8, 32, 64][self.rng.usize(..3)];
        let (a, b) = (self.number(width, depth), self.number(width, depth / 2));
        let pairs = a.1.iter().zip(&b.1);
        if self.rng.u32(..5) > 0 {
            let op = [Compare::Equal, Compare::UnsignedLess, Compare::SignedLess][self.rng.usize(..3)];
            return (
                self.terms.compare(op, a.0, b.0),
                pairs.map(|(&a, &b)| op.apply(a, b, width).into()).collect(),
            );
        }
        let (op, is_signed) = ([Binary::Add, Binary::Sub, Binary::Mul][self.rng.usize(..3)], self.rng.bool());
        let widen = |value| if is_signed { signed(value, width) as u128 } else { value };
        let overflows = |(&a, &b)| op.apply(widen(a), widen(b), 128) != widen(op.apply(a, b, width));
        (self.terms.overflows(op, is_signed, a.0, b.0), pairs.map(|pair| overflows(pair).into()).collect())
    }
}

#[test]
fn simplified_terms_keep_their_values_and_their_strides() {
    for seed in 0..3000 {
        let mut constructor = Constructor::new(seed);
        let (term, values) = if seed % 2 == 0 { constructor.number(64, 4) } else { constructor.condition(3) };
        let (mut evaluator, stride) = (Evaluator::default(), i128::from(constructor.terms.stride(term)));
        for (point, &expected) in points().zip(&values) {
            let model = constructor.model(point);
            evaluator.forget();
            assert_eq!(
                evaluator.value(&constructor.terms, &model, term),
                expected,
                "seed {seed} at {point:?}"
            );
            let difference = signed(expected, 64) - signed(values[0], 64);
            assert_eq!(difference.checked_rem(stride).unwrap_or(difference), 0, "seed {seed}");
        }
    }
}

#[test]
fn a_term_depends_only_on_its_visible_variables() {
    let mut hidden = 0;
    for seed in 0..3000 {
        let mut constructor = Constructor::new(seed);
        let (term, values) = constructor.number(32, 3);
        let visible = constructor.terms.visible_vars(term);
        hidden += constructor.terms.vars(term).len() - visible.len();
        let mut known = std::collections::BTreeMap::new();
        for (point, value) in points().zip(values) {
            let model = constructor.model(point);
            let key: Vec<u64> = visible.iter().map(|var| model[var]).collect();
            assert_eq!(*known.entry(key).or_insert(value), value, "seed {seed}");
        }
    }
    assert!(hidden > 0);
}

#[test]
fn models_satisfy_and_cores_exclude() {
    let (mut sat, mut unsat, mut searches) = (0, 0, [0; 2]);
    for seed in 0..4000 {
        let (mut constructor, mut solver) = (Constructor::new(seed), Solver::default());
        solver.only_z3 = seed % 4 == 0;
        let at = constructor.rng.usize(..(X * Y) as usize);
        let current = constructor.model(points().nth(at).unwrap());
        let mut literal = |holds: bool| {
            let (term, values) = constructor.condition(seed as u32 % 3);
            let keep = (values[at] == 1) == holds;
            (
                constructor.terms.literal(term, keep),
                values.iter().map(|&v| (v == 1) == keep).collect::<Vec<_>>(),
            )
        };
        let (path, truths): (Vec<Term>, Vec<_>) = (0..4).map(|_| literal(true)).unzip();
        let (goal, goal_truth) = literal(false);
        let query = Query { path: &path, goal, current: &current, timeout: Duration::from_secs(60) };
        match solver.solve(&mut constructor.terms, &query, breachpoint_solver::Effort::Full) {
            Answer::Sat(changes) => {
                let mut model = current.clone();
                model.extend(changes);
                let at =
                    points().position(|point| constructor.model(point) == model).expect("allowed values");
                assert!(goal_truth[at] && truths.iter().all(|truth| truth[at]), "seed {seed}");
                sat += 1;
            }
            Answer::Unsat(core) => {
                let possible = |at: usize| goal_truth[at] && core.iter().all(|&c| truths[c as usize][at]);
                assert!(!(0..goal_truth.len()).any(possible), "seed {seed}");
                unsat += 1;
            }
            Answer::Unknown => panic!("seed {seed}"),
        }
        searches[usize::from(solver.z3_queries > 0)] += u32::from(solver.effort > 0);
    }
    assert!(sat > 100 && unsat > 100 && searches[0] > 50 && searches[1] > 10, "{sat} {unsat} {searches:?}");
}

#[test]
fn a_numeral_can_be_asked_for_exactly_the_values_that_its_text_can_spell() {
    let alphabet = b" -+0179xaf";
    let allowed = ValueSet::bytes(|byte| alphabet.contains(&byte));
    for base in [0, 10, 16] {
        let (mut terms, mut solver) = (Terms::default(), Solver::default());
        let text: Vec<Term> = (0..3).map(|name| terms.var(name, 8, &allowed)).collect();
        let numeral = Numeral { base, is_signed: true };
        let value = terms.numeral(numeral, NumeralPart::Value, &text);
        let length = terms.numeral(numeral, NumeralPart::Length, &text);
        let spelled: Vec<Parsed> = (0..1000)
            .map(|n| numeral.parse([n / 100, n / 10 % 10, n % 10].into_iter().map(|i| alphabet[i])))
            .collect();
        for (wanted, bytes) in
            [(15, 3), (15, 1), (-7, 3), (-7, 1), (2, 1), (0, 2), (63, 3), (-100, 3), (9, 2)]
        {
            let (a, b) = (terms.equals(value, wanted as u128), terms.equals(length, bytes.into()));
            let goal = terms.and(a, b);
            let query =
                Query { path: &[], goal, current: &Model::default(), timeout: Duration::from_secs(60) };
            let possible =
                spelled.iter().any(|parsed| (parsed.value as i64, parsed.length) == (wanted, bytes));
            let answer = solver.solve(&mut terms, &query, breachpoint_solver::Effort::Full);
            assert_ne!(answer, Answer::Unknown);
            assert_eq!(
                matches!(answer, Answer::Sat(_)),
                possible,
                "{wanted} in {bytes} bytes of base {base}"
            );
        }
    }
}

#[test]
fn floats_are_solved() {
    let (mut terms, mut solver) = (Terms::default(), Solver::default());
    let n = terms.var(0, 8, &ValueSet::all(8));
    let other = terms.var(1, 8, &ValueSet::all(8));
    let sum = terms.add(n, other);
    let x = terms.convert(Convert::UnsignedToFloat, sum, 32);
    let half = terms.with_constant(Binary::FloatMul, x, 0.5f32.to_bits().into());
    let wanted = terms.constant(50.5f32.to_bits().into(), 32);
    let goal = terms.compare(Compare::FloatEqual, half, wanted);
    let query = Query { path: &[], goal, current: &Model::default(), timeout: Duration::from_secs(60) };
    let Answer::Sat(model) = solver.solve(&mut terms, &query, breachpoint_solver::Effort::Full) else {
        panic!("101 / 2 is 50.5")
    };
    assert_eq!(Evaluator::default().value(&terms, &model, sum), 101);
}

#[test]
fn z3_leaves_the_handler_of_interrupts_alone() {
    extern "C" fn handler(_: i32, _: *mut libc::siginfo_t, _: *mut libc::c_void) {}
    // SAFETY: zeros are a valid action, and the handler does nothing.
    let exchange = |new: Option<libc::sigaction>| unsafe {
        let mut old: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGINT, new.as_ref().map_or(std::ptr::null(), |own| own), &mut old);
        old
    };
    let before = exchange(None);
    exchange(Some(libc::sigaction {
        sa_sigaction: handler as *const () as usize,
        sa_flags: libc::SA_SIGINFO,
        ..before
    }));
    let mut solver = Solver::default();
    let is_asked = (0..4000).any(|seed| {
        let mut constructor = Constructor::new(seed);
        let (current, (goal, _)) = (constructor.model(points().next().unwrap()), constructor.condition(2));
        solver = Solver::default();
        solver.only_z3 = true;
        let query = Query { path: &[], goal, current: &current, timeout: Duration::from_secs(60) };
        solver.solve(&mut constructor.terms, &query, Effort::Full);
        solver.z3_queries > 0
    });
    assert!(is_asked && exchange(Some(before)).sa_flags & libc::SA_SIGINFO != 0);
}
