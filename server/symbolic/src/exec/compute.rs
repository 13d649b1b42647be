//! The value of an assignment.

use checks::{GapKind, Operation};
use ir::{BinaryOp, Cast, Comparison, Rvalue, UnaryOp};
use solver::{Binary, Compare, Convert};

use crate::machine::Machine;
use crate::memory::{Member, Name};
use crate::ops::operator;
use crate::value::{Provenance, Value};
use crate::{Step, faults};

const LONG_DOUBLE: u32 = 80;

impl Machine<'_, '_> {
    #[inline]
    pub(super) fn compute(&mut self, rvalue: &Rvalue, width: u32) -> Step<Value> {
        let mut operands = rvalue.operands();
        let a = operands.next().map_or(Value::NULL, |operand| self.operand(operand));
        let b = operands.next().map_or(a, |operand| self.operand(operand));
        if width == LONG_DOUBLE || a.width == LONG_DOUBLE {
            return self.long_double(a, b, width);
        }
        let value = match rvalue {
            Rvalue::Use(_) => a,
            Rvalue::Unary(op, _) => self.unary(*op, a),
            Rvalue::Binary(op, ..) => {
                if op.divides() {
                    self.check_set(b, "is the divisor here")?;
                }
                faults::check(self, Operation::Binary(*op, a, b))?;
                self.arithmetic(*op, a, b)
            }
            Rvalue::Compare(op, ..) => {
                let holds = self.comparison(*op, a, b);
                self.resize(holds, width, false)
            }
            Rvalue::Cast(cast, _) => self.cast(*cast, a, width)?,
            Rvalue::Offset { scale, .. } => {
                let bytes = self.times(b, *scale as u64);
                self.advance(a, Value { provenance: b.provenance, ..bytes })
            }
            Rvalue::Narrow(_, member) => self.narrow(a, member),
            Rvalue::Widen(_) => {
                Value { provenance: a.provenance.object().map_or(a.provenance, Provenance::Object), ..a }
            }
        };
        Ok(self.observe_result()?.map_or(value, |bits| self.reconcile(value, bits)))
    }

    /// The program computes these, and the site reports the result.
    fn long_double(&mut self, a: Value, b: Value, width: u32) -> Step<Value> {
        if a.term.is_some() || b.term.is_some() {
            self.approximate(GapKind::Concretised, "a long double depends on input");
        }
        let bits = self.observe_result()?.unwrap_or_default();
        Ok(Value { guessed: a.guessed | b.guessed, ..Value::new(bits, width) })
    }

    fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        let mut bits = (0..a.width).collect::<Vec<_>>();
        match op {
            UnaryOp::Not => {
                self.lose(a);
                return self.not(a);
            }
            UnaryOp::FloatNegate => return self.binary(Binary::Xor, a, a.like(1 << (a.width - 1))),
            UnaryOp::ByteSwap => return self.swap_bytes(a),
            UnaryOp::TrailingZeros => bits.reverse(),
            UnaryOp::LeadingZeros | UnaryOp::CountOnes => {}
        }
        let start = a.like(if op == UnaryOp::CountOnes { 0 } else { a.width.into() });
        bits.into_iter().fold(start, |count, at| {
            let bit = self.extract(a, at, 1);
            match op {
                UnaryOp::LeadingZeros => self.ite(bit, a.like((a.width - 1 - at).into()), count),
                UnaryOp::TrailingZeros => self.ite(bit, a.like(at.into()), count),
                _ => {
                    let one = self.resize(bit, a.width, false);
                    self.add(count, one)
                }
            }
        })
    }

    #[inline]
    fn arithmetic(&mut self, op: BinaryOp, a: Value, mut b: Value) -> Value {
        if op.shifts() {
            b = self.binary(Binary::And, b, b.like((b.width - 1).into()));
        }
        let op = operator(op);
        let result = self.binary(op, a, b);
        if a.provenance == Provenance::None && b.provenance == Provenance::None {
            return result;
        }
        Value { provenance: self.provenance_of(op, a, b, result), ..result }
    }

    /// Arithmetic on an address that was cast to an integer keeps its object while the result is an address.
    fn provenance_of(&mut self, op: Binary, a: Value, b: Value, result: Value) -> Provenance {
        let stays_near = |pointer: Value| result.u64().abs_diff(pointer.u64()) < 1 << 16;
        match (op, a.provenance.object(), b.provenance.object()) {
            _ if a.width != 64 => Provenance::None,
            (Binary::Sub, Some(x), Some(y)) if x == y => Provenance::None,
            (Binary::Sub, Some(_), Some(_)) => {
                self.lose(a);
                Provenance::Distance
            }
            (Binary::Sub, Some(_), None) if b.u64() > 1 << 32 && b.i64() > 0 => {
                self.lose(a);
                Provenance::Distance
            }
            _ if a.provenance == Provenance::Distance || b.provenance == Provenance::Distance => {
                if a.provenance.object().or(b.provenance.object()).is_some() {
                    Provenance::None
                } else {
                    Provenance::Distance
                }
            }
            (Binary::Add | Binary::Sub, Some(_), None) => a.provenance,
            (Binary::Add, None, Some(_)) => b.provenance,
            (Binary::And | Binary::Or | Binary::Xor, Some(_), None) if stays_near(a) => a.provenance,
            (Binary::And | Binary::Or | Binary::Xor, None, Some(_)) if stays_near(b) => b.provenance,
            _ => {
                if result.u64() > 1 << 16 {
                    self.lose(a);
                    self.lose(b);
                }
                Provenance::None
            }
        }
    }

    /// The address lives on in a form that cannot be followed.
    fn lose(&mut self, pointer: Value) {
        if let Some(id) = pointer.provenance.object() {
            self.state.memory.object_mut(id).escaped = true;
        }
    }

    #[inline]
    pub(crate) fn comparison(&mut self, op: Comparison, a: Value, b: Value) -> Value {
        let (op, a, b, negate) = match op {
            Comparison::Equal => (Compare::Equal, a, b, false),
            Comparison::NotEqual => (Compare::Equal, a, b, true),
            Comparison::SignedLess => (Compare::SignedLess, a, b, false),
            Comparison::SignedLessEqual => (Compare::SignedLess, b, a, true),
            Comparison::UnsignedLess => (Compare::UnsignedLess, a, b, false),
            Comparison::UnsignedLessEqual => (Compare::UnsignedLess, b, a, true),
            Comparison::FloatEqual => (Compare::FloatEqual, a, b, false),
            Comparison::FloatNotEqual => (Compare::FloatEqual, a, b, true),
            Comparison::FloatLess => (Compare::FloatLess, a, b, false),
            Comparison::FloatLessEqual => (Compare::FloatLessEqual, a, b, false),
        };
        let holds = self.compare(op, a, b);
        if negate { self.not(holds) } else { holds }
    }

    fn cast(&mut self, cast: Cast, a: Value, width: u32) -> Step<Value> {
        Ok(match cast {
            Cast::ZeroExtend | Cast::Truncate => self.resize(a, width, false),
            Cast::SignExtend => self.resize(a, width, true),
            Cast::Lossy { .. } => {
                let result = self.resize(a, width, false);
                faults::check(self, Operation::Cast(cast, a, result))?;
                result
            }
            Cast::SignedToFloat => self.convert(Convert::SignedToFloat, a, width),
            Cast::UnsignedToFloat => self.convert(Convert::UnsignedToFloat, a, width),
            Cast::FloatToFloat => self.convert(Convert::FloatToFloat, a, width),
            // The processor converts to 32 or 64 signed bits, and the rest follows from those.
            Cast::FloatToSigned => {
                let whole = self.convert(Convert::FloatToSigned, a, width.max(32));
                self.resize(whole, width, false)
            }
            Cast::FloatToUnsigned => {
                let whole = self.convert(Convert::FloatToSigned, a, (2 * width).clamp(32, 128));
                self.resize(whole, width, false)
            }
        })
    }

    fn narrow(&mut self, pointer: Value, member: &ir::Member) -> Value {
        let Some(id) = pointer.provenance.object() else { return pointer };
        let object = self.state.memory.object(id);
        // An allocation may give the last member more room than its type says.
        if member.is_last && !matches!(object.name, Name::Global(_) | Name::Slot { .. }) {
            return Value { provenance: Provenance::Object(id), ..pointer };
        }
        let start = self.sub(pointer, Value::word(object.base));
        let bound = Member { offset: start.u64(), start: start.term, size: member.size, point: self.point() };
        Value { provenance: Provenance::Member(id, self.cx.member_id(bound)), ..pointer }
    }
}
