//! Translates terms for Z3, and reads its models and unsat cores.

use std::sync::Once;
use std::time::Duration;

use rustc_hash::FxHashMap;
use z3::ast::{Ast, BV, Bool, Float, RoundingMode};
use z3::{Context, Params, SatResult, Sort, Tactic};

use crate::verdict::{Numerals, Verdict};
use crate::{Binary, Compare, Convert, Kind, Rounding, Term, Terms, Var};

/// Z3 is started by the first query that needs it, and many searches have none.
#[derive(Default)]
pub(crate) struct Z3 {
    solver: Option<z3::Solver>,
}

impl Z3 {
    pub fn check(
        &mut self,
        terms: &mut Terms,
        conditions: &[Term],
        numerals: Numerals,
        timeout: Duration,
    ) -> Verdict {
        let (done, known, vars, opaque, axioms) = Default::default();
        let mut query =
            Translation { terms, numerals, done, conditions: known, vars, opaque, axioms, has_floats: false };
        let formulas: Vec<Bool> = conditions.iter().map(|&condition| query.condition(condition)).collect();
        if query.has_floats {
            return query.check_floats(&formulas, timeout);
        }
        let solver =
            self.solver.get_or_insert_with(|| z3::Solver::new_for_logic("QF_BV").unwrap_or_default());
        limit(solver, timeout);
        solver.push();
        query.axioms.iter().for_each(|axiom| solver.assert(axiom));
        let (path, goal) = formulas.split_at(formulas.len() - 1);
        solver.assert(&goal[0]);
        let labels: Vec<Bool> = (0..path.len() as u32).map(Bool::new_const).collect();
        labels.iter().zip(path).for_each(|(label, formula)| solver.assert(label.implies(formula)));
        let verdict = match solver.check_assumptions(&labels) {
            SatResult::Sat => query.read(solver).unwrap_or(Verdict::Unknown),
            SatResult::Unsat => {
                let core = minimise(solver, &labels);
                Verdict::Unsat(
                    (0..).zip(&labels).filter(|(_, label)| core.contains(label)).map(|(at, _)| at).collect(),
                )
            }
            SatResult::Unknown => Verdict::Unknown,
        };
        solver.pop(1);
        verdict
    }
}

fn limit(solver: &z3::Solver, timeout: Duration) {
    let mut params = Params::new();
    params.set_u32("timeout", timeout.as_millis().clamp(1, u32::MAX.into()) as u32);
    // Z3 would take the signal for itself, and end only this query.
    params.set_bool("ctrl_c", false);
    solver.set_params(&params);
}

/// Serial deletion, oldest condition first, under a short time limit: a smaller core merges more paths.
fn minimise(solver: &z3::Solver, labels: &[Bool]) -> Vec<Bool> {
    let mut core = solver.get_unsat_core();
    if !(2..=6).contains(&core.len()) {
        return core;
    }
    limit(solver, Duration::from_millis(10));
    for label in labels {
        let rest: Vec<Bool> = core.iter().filter(|other| *other != label).cloned().collect();
        if rest.len() < core.len() && solver.check_assumptions(&rest) == SatResult::Unsat {
            core = rest;
        }
    }
    core
}

struct Translation<'a> {
    terms: &'a mut Terms,
    numerals: Numerals,
    done: FxHashMap<Term, BV>,
    conditions: FxHashMap<Term, Bool>,
    vars: Vec<(Var, BV)>,
    opaque: Vec<(Term, BV)>,
    axioms: Vec<Bool>,
    has_floats: bool,
}

fn bit(condition: &Bool) -> BV {
    condition.ite(&BV::from_u64(1, 1), &BV::from_u64(0, 1))
}

fn float_sort(width: u32) -> Sort {
    if width == 32 { Sort::float32() } else { Sort::double() }
}

/// The pattern of a computed float. Z3 has one NaN, while the machine may give any that is quiet.
fn bits_of(float: Float) -> BV {
    let bits = float.to_ieee_bv();
    let quiet = if bits.get_size() == 32 { 0x7fc0_0000 } else { 0x7ff8 << 48 };
    let any = BV::fresh_const("nan", bits.get_size()).bvor(BV::from_u64(quiet, bits.get_size()));
    float.eq_fpa(&float).ite(&bits, &any)
}

/// Makes a float by a call that the `z3` crate does not wrap.
fn raw_float(make: impl FnOnce(z3_sys::Z3_context) -> Option<z3_sys::Z3_ast>) -> Float {
    let context = Context::thread_local();
    let ast = make(context.get_z3_context()).expect("the operands have the sorts that Z3 asks for");
    // SAFETY: the AST is a float that was just made in this context.
    unsafe { Float::wrap(&context, ast) }
}

impl Translation<'_> {
    /// Z3's incremental solver runs far past its time limit on floats. This one gives no core, so all count.
    fn check_floats(&self, formulas: &[Bool], timeout: Duration) -> Verdict {
        // With results that are left open it would fall back on that solver. None is: see `bits_of`.
        static FIXED: Once = Once::new();
        FIXED.call_once(|| z3::set_global_param("rewriter.hi_fp_unspecified", "true"));
        let solver = Tactic::new("qffpbv").solver();
        limit(&solver, timeout);
        self.axioms.iter().chain(formulas).for_each(|formula| solver.assert(formula));
        match solver.check() {
            SatResult::Sat => self.read(&solver).unwrap_or(Verdict::Unknown),
            SatResult::Unsat => Verdict::Unsat((0..formulas.len() as u32 - 1).collect()),
            SatResult::Unknown => Verdict::Unknown,
        }
    }

    fn read(&self, solver: &z3::Solver) -> Option<Verdict> {
        fn values<K: Copy>(model: &z3::Model, named: &[(K, BV)]) -> Option<Vec<(K, u64)>> {
            named.iter().map(|(key, ast)| Some((*key, model.eval(ast, true)?.as_u64()?))).collect()
        }
        let model = &solver.get_model()?;
        let opaque = values(model, &self.opaque)?;
        Some(Verdict::Sat { model: values(model, &self.vars)?.into_iter().collect(), opaque })
    }

    fn condition(&mut self, term: Term) -> Bool {
        if let Some(known) = self.conditions.get(&term) {
            return known.clone();
        }
        let ast = match self.terms.kind(term) {
            Kind::Not(a) => self.condition(a).not(),
            Kind::Binary(Binary::And, a, b) => Bool::and(&[self.condition(a), self.condition(b)]),
            Kind::Binary(Binary::Or, a, b) => Bool::or(&[self.condition(a), self.condition(b)]),
            Kind::Ite(c, a, b) | Kind::Guarded(c, a, b) => {
                self.condition(c).ite(&self.condition(a), &self.condition(b))
            }
            Kind::Compare(op, a, b) => {
                let (full, bits) =
                    (self.terms.width(a), self.terms.used_bits(a).max(self.terms.used_bits(b)));
                match op {
                    Compare::Equal => self.low(a, bits).eq(self.low(b, bits)),
                    Compare::SignedLess if bits == full => self.vector(a).bvslt(self.vector(b)),
                    Compare::UnsignedLess | Compare::SignedLess => self.low(a, bits).bvult(self.low(b, bits)),
                    Compare::FloatEqual => self.float(a).eq_fpa(self.float(b)),
                    Compare::FloatLess => self.float(a).lt(self.float(b)),
                    Compare::FloatLessEqual => self.float(a).le(self.float(b)),
                }
            }
            _ => self.vector(term).eq(BV::from_u64(1, 1)),
        };
        self.conditions.insert(term, ast.clone());
        ast
    }

    fn vector(&mut self, term: Term) -> BV {
        self.low(term, self.terms.width(term))
    }

    /// So many of its low bits.
    fn low(&mut self, term: Term, bits: u32) -> BV {
        let ast = self.done.get(&term).cloned().unwrap_or_else(|| {
            let ast = self.translate(term);
            self.done.insert(term, ast.clone());
            ast
        });
        match ast.get_size() {
            size if size < bits => ast.zero_ext(bits - size),
            size if size > bits => ast.extract(bits - 1, 0),
            _ => ast,
        }
    }

    fn float(&mut self, term: Term) -> Float {
        self.has_floats = true;
        let (bits, sort) = (self.vector(term), float_sort(self.terms.width(term)));
        // SAFETY: both operands belong to this thread's context, and outlive the call.
        raw_float(|context| unsafe {
            z3_sys::Z3_mk_fpa_to_fp_bv(context, bits.get_z3_ast(), sort.get_z3_sort())
        })
    }

    /// The result may leave out high bits that are zero.
    fn translate(&mut self, term: Term) -> BV {
        let (width, bits) = (self.terms.width(term), self.terms.used_bits(term));
        match self.terms.kind(term) {
            Kind::Constant(low, _) if width <= 64 => BV::from_u64(low, bits),
            Kind::Binary(Binary::And | Binary::Or, ..) if width == 1 => bit(&self.condition(term)),
            Kind::Binary(Binary::Add, a, b) => self.low(a, bits).bvadd(self.low(b, bits)),
            Kind::Binary(Binary::Sub, a, b) => self.low(a, bits).bvsub(self.low(b, bits)),
            Kind::Binary(Binary::Mul, a, b) => self.low(a, bits).bvmul(self.low(b, bits)),
            Kind::Constant(low, high) => BV::from_u64(high, width - 64).concat(BV::from_u64(low, 64)),
            Kind::Uninit(byte) => BV::from_u64(byte.into(), 8),
            Kind::Var(var) => {
                let ast = self.unknown(term);
                self.vars.push((var, ast.clone()));
                ast
            }
            Kind::Not(a) => self.vector(a).bvnot(),
            Kind::Binary(op, a, b) => self.binary(op, a, b),
            Kind::Compare(..) => bit(&self.condition(term)),
            Kind::Ite(c, a, b) | Kind::Guarded(c, a, b) => {
                self.condition(c).ite(&self.low(a, bits), &self.low(b, bits))
            }
            Kind::Extract(a, low) => self.vector(a).extract(low + width - 1, low),
            Kind::Concat(high, low) => self.vector(high).concat(self.vector(low)),
            Kind::ZeroExtend(a) => self.low(a, bits),
            Kind::SignExtend(a) => self.vector(a).sign_ext(width - self.terms.width(a)),
            Kind::Convert(op, a) => self.convert(op, a, width),
            Kind::Table(table, index) => {
                let (entries, index) = (self.terms.entries(table).clone(), self.vector(index));
                select(&entries, 0, &index, width)
            }
            Kind::Numeral(..) if self.numerals == Numerals::Opaque => {
                let ast = self.unknown(term);
                self.opaque.push((term, ast.clone()));
                ast
            }
            Kind::Numeral(numeral, part, text) => {
                let text = self.terms.text(text).clone();
                let circuit = self.terms.numeral_circuit(numeral, part, &text);
                self.vector(circuit)
            }
        }
    }

    /// A constant for Z3 to choose, among the values that the term can have.
    fn unknown(&mut self, term: Term) -> BV {
        let width = self.terms.used_bits(term);
        let ast = BV::new_const(term.index() as u32, width);
        for &(low, high) in self.terms.possible(term).complement(width).intervals() {
            let (low, high) = (BV::from_u64(low, width), BV::from_u64(high, width));
            self.axioms.push(Bool::or(&[ast.bvult(low), ast.bvugt(high)]));
        }
        ast
    }

    fn binary(&mut self, op: Binary, a: Term, b: Term) -> BV {
        let (x, y) = (self.vector(a), self.vector(b));
        let mut floats = |apply: fn(&RoundingMode, Float, Float) -> Float| {
            bits_of(apply(&RoundingMode::round_nearest_ties_to_even(), self.float(a), self.float(b)))
        };
        match op {
            Binary::Add => x.bvadd(y),
            Binary::Sub => x.bvsub(y),
            Binary::Mul => x.bvmul(y),
            Binary::UnsignedDiv => x.bvudiv(y),
            Binary::SignedDiv => x.bvsdiv(y),
            Binary::UnsignedRem => x.bvurem(y),
            Binary::SignedRem => x.bvsrem(y),
            Binary::And => x.bvand(y),
            Binary::Or => x.bvor(y),
            Binary::Xor => x.bvxor(y),
            Binary::ShiftLeft => x.bvshl(y),
            Binary::UnsignedShiftRight => x.bvlshr(y),
            Binary::SignedShiftRight => x.bvashr(y),
            Binary::FloatAdd => floats(|mode, x, y| x.add_with_rounding_mode(y, mode)),
            Binary::FloatSub => floats(|mode, x, y| x.sub_with_rounding_mode(y, mode)),
            Binary::FloatMul => floats(|mode, x, y| x.mul_with_rounding_mode(y, mode)),
            Binary::FloatDiv => floats(|mode, x, y| x.div_with_rounding_mode(y, mode)),
        }
    }

    fn convert(&mut self, op: Convert, a: Term, width: u32) -> BV {
        self.has_floats = true;
        let nearest = RoundingMode::round_nearest_ties_to_even();
        let make = match op {
            Convert::FloatToFloat => {
                return bits_of(self.float(a).to_fp_with_rounding_mode(&nearest, &float_sort(width)));
            }
            Convert::SquareRoot => return bits_of(self.float(a).sqrt()),
            Convert::Round(rounding) => {
                let mode = match rounding {
                    Rounding::Down => RoundingMode::round_towards_negative(),
                    Rounding::Up => RoundingMode::round_towards_positive(),
                    Rounding::TowardsZero => RoundingMode::round_towards_zero(),
                    Rounding::HalfAway => RoundingMode::round_nearest_ties_to_away(),
                    Rounding::HalfEven => nearest,
                };
                return bits_of(self.float(a).round_to_integral_with_rounding_mode(&mode));
            }
            Convert::FloatToSigned => {
                let limit = 2f64.powi(width as i32 - 1);
                let limit = if self.terms.width(a) == 32 {
                    Float::from_f32(limit as f32)
                } else {
                    Float::from_f64(limit)
                };
                let (value, least) = (self.float(a), self.terms.constant(1 << (width - 1), width));
                let rounded = value.to_sbv_with_rounding_mode(&RoundingMode::round_towards_zero(), width);
                return value.unary_abs().lt(limit).ite(&rounded, &self.vector(least));
            }
            Convert::SignedToFloat => z3_sys::Z3_mk_fpa_to_fp_signed,
            Convert::UnsignedToFloat => z3_sys::Z3_mk_fpa_to_fp_unsigned,
        };
        let (value, sort) = (self.vector(a), float_sort(width));
        // SAFETY: the operands belong to this thread's context, and outlive the call.
        raw_float(|context| unsafe {
            make(context, nearest.get_z3_ast(), value.get_z3_ast(), sort.get_z3_sort())
        })
        .to_ieee_bv()
    }
}

/// A search tree over the entries, of which the first has the index `first`.
fn select(entries: &[u64], first: u64, index: &BV, width: u32) -> BV {
    if entries.iter().all(|&entry| entry == entries[0]) {
        return BV::from_u64(entries[0], width);
    }
    let (below, above) = entries.split_at(entries.len().next_power_of_two() / 2);
    let middle = first + below.len() as u64;
    if u128::from(middle) > crate::mask(index.get_size()) {
        return select(below, first, index, width);
    }
    let is_below = index.bvult(BV::from_u64(middle, index.get_size()));
    is_below.ite(&select(below, first, index, width), &select(above, middle, index, width))
}
