//! The value of an assignment.

use checks::{GapKind, Operation};
use ir::{BinaryOp, Cast, Rvalue, UnaryOp};
use solver::{Binary, Compare, Convert};

use crate::Step;
use crate::faults::rules::check;
use crate::machine::{Machine, operator};
use crate::memory::{FOREIGN, Member, Name};
use crate::value::{Provenance, Value};

const LONG_DOUBLE: u32 = 80;
const MOST_DESCRIPTORS: u64 = 1024;

#[inline]
pub(super) fn compute(m: &mut Machine, rvalue: &Rvalue, width: u32) -> Step<Value> {
    let mut operands = rvalue.operands();
    let a = operands.next().map_or(Value::NULL, |operand| m.operand(operand));
    let b = operands.next().map_or(a, |operand| m.operand(operand));
    if width == LONG_DOUBLE || a.width == LONG_DOUBLE {
        return long_double(m, a, b, width);
    }
    let value = match rvalue {
        Rvalue::Use(_) => a,
        Rvalue::Unary(op, _) => unary(m, *op, a),
        Rvalue::Binary(op, ..) => {
            if op.divides() {
                m.check_set(b, "is the divisor here")?;
            }
            check(m, Operation::Binary(*op, a, b))?;
            arithmetic(m, *op, a, b)
        }
        Rvalue::Compare(op, ..) => {
            let is_limit = |limit: Value| {
                limit.provenance == Provenance::None && (8..MOST_DESCRIPTORS - 1).contains(&limit.u64())
            };
            if a.provenance == Provenance::Handle && is_limit(b)
                || b.provenance == Provenance::Handle && is_limit(a)
            {
                hold_descriptor(m);
            }
            let holds = m.comparison(*op, a, b);
            m.resize(holds, width, false)
        }
        Rvalue::Cast(kind, _) => cast(m, *kind, a, width)?,
        Rvalue::Offset { scale, .. } => {
            let bytes = m.times(b, *scale as u64);
            if b.provenance == Provenance::Handle
                && !m.has_room_for(a, MOST_DESCRIPTORS * scale.unsigned_abs())
            {
                hold_descriptor(m);
            }
            m.advance(a, Value { provenance: b.provenance, ..bytes })
        }
        Rvalue::Narrow(_, member) => narrow(m, a, b, member.is_last)?,
        Rvalue::Widen(_) => {
            let whole = a.provenance.object().map_or(Provenance::None, Provenance::Object);
            Value { provenance: a.provenance.member().map_or(a.provenance, |_| whole), ..a }
        }
    };
    Ok(m.observe_result()?.map_or(value, |bits| m.reconcile(value, bits)))
}

/// A process that starts with more descriptors open gets higher numbers, up to the usual limit.
#[cold]
fn hold_descriptor(m: &mut Machine) {
    if m.program().is_users(m.point().function) {
        m.approximate(
            GapKind::Concretised,
            "the number of a descriptor matters here, and was held at the lowest free one",
        );
    }
}

/// The program computes these, and the site reports the result.
fn long_double(m: &mut Machine, a: Value, b: Value, width: u32) -> Step<Value> {
    if a.term.is_some() || b.term.is_some() {
        m.approximate(GapKind::Concretised, "a long double depends on input");
    }
    let bits = m.observe_result()?.unwrap_or_default();
    let uninit = if a.uninit | b.uninit == 0 { 0 } else { solver::mask(width) as u64 };
    Ok(Value { guessed: a.guessed | b.guessed, uninit, ..Value::new(bits, width) })
}

fn unary(m: &mut Machine, op: UnaryOp, a: Value) -> Value {
    let mut bits = (0..a.width).collect::<Vec<_>>();
    match op {
        UnaryOp::Not => {
            lose(m, a);
            return m.not(a);
        }
        UnaryOp::FloatNegate => return m.binary(Binary::Xor, a, a.like(1 << (a.width - 1))),
        UnaryOp::ByteSwap => return m.swap_bytes(a),
        UnaryOp::TrailingZeros => bits.reverse(),
        UnaryOp::LeadingZeros | UnaryOp::CountOnes => {}
    }
    let start = a.like(if op == UnaryOp::CountOnes { 0 } else { a.width.into() });
    let count = bits.into_iter().fold(start, |count, at| {
        let bit = m.extract(a, at, 1);
        match op {
            UnaryOp::LeadingZeros => m.ite(bit, a.like((a.width - 1 - at).into()), count),
            UnaryOp::TrailingZeros => m.ite(bit, a.like(at.into()), count),
            _ => {
                let one = m.resize(bit, a.width, false);
                m.add(count, one)
            }
        }
    });
    Value { uninit: if a.uninit == 0 { 0 } else { solver::mask(a.width) as u64 }, ..count }
}

#[inline]
fn arithmetic(m: &mut Machine, op: BinaryOp, a: Value, mut b: Value) -> Value {
    if op.shifts() {
        b = m.binary(Binary::And, b, b.like((b.width - 1).into()));
    }
    let op = operator(op);
    let result = m.binary(op, a, b);
    if a.provenance == Provenance::None && b.provenance == Provenance::None {
        return result;
    }
    Value { provenance: provenance_of(m, op, a, b, result), ..result }
}

/// Arithmetic on an address that was cast to an integer keeps its object while the result is an address.
fn provenance_of(m: &mut Machine, op: Binary, a: Value, b: Value, result: Value) -> Provenance {
    let stays_near = |pointer: Value| result.u64().abs_diff(pointer.u64()) < 1 << 16;
    match (op, a.provenance.object(), b.provenance.object()) {
        _ if a.width < m.program().abi.word().bits() || a.width > 64 => Provenance::None,
        (Binary::Sub, Some(x), Some(y)) if x == y => Provenance::None,
        (Binary::Sub | Binary::Xor, Some(_), Some(_)) => {
            lose(m, b);
            lose(m, a);
            Provenance::Distance
        }
        (Binary::Sub, Some(_), None) if b.u64() > 1 << 32 && b.i64() > 0 => {
            lose(m, a);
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
                lose(m, a);
                lose(m, b);
            }
            Provenance::None
        }
    }
}

/// The address lives on in a form that cannot be followed.
fn lose(m: &mut Machine, pointer: Value) {
    if let Some(id) = pointer.provenance.object() {
        m.state.memory.object_mut(id).escaped = true;
    }
}

fn cast(m: &mut Machine, cast: Cast, a: Value, width: u32) -> Step<Value> {
    Ok(match cast {
        Cast::ZeroExtend | Cast::SignExtend if a.provenance == Provenance::Handle => {
            Value { provenance: a.provenance, ..m.resize(a, width, cast == Cast::SignExtend) }
        }
        // Where pointers have four bytes, this is how one enters and leaves memory.
        Cast::ZeroExtend | Cast::Truncate
            if a.provenance != Provenance::None
                && a.width + width == 32 + 64
                && m.program().abi.is_narrow() =>
        {
            Value { provenance: a.provenance, ..m.resize(a, width, false) }
        }
        Cast::ZeroExtend | Cast::Truncate => m.resize(a, width, false),
        Cast::SignExtend => m.resize(a, width, true),
        Cast::Lossy { .. } => {
            let result = m.resize(a, width, false);
            check(m, Operation::Cast(cast, a, result))?;
            result
        }
        Cast::SignedToFloat => m.convert(Convert::SignedToFloat, a, width),
        Cast::UnsignedToFloat => m.convert(Convert::UnsignedToFloat, a, width),
        Cast::FloatToFloat => m.convert(Convert::FloatToFloat, a, width),
        // The processor converts to 32 or 64 signed bits, and the rest follows from those.
        Cast::FloatToSigned => {
            let whole = m.convert(Convert::FloatToSigned, a, width.max(32));
            m.resize(whole, width, false)
        }
        Cast::FloatToUnsigned if width == 64 => {
            let half = a.like(if a.width == 32 {
                2f32.powi(63).to_bits().into()
            } else {
                2f64.powi(63).to_bits().into()
            });
            let (is_high, rest) =
                (m.compare(Compare::FloatLessEqual, half, a), m.binary(Binary::FloatSub, a, half));
            let [low, rest] = [a, rest].map(|own| m.convert(Convert::FloatToSigned, own, 64));
            let high = m.binary(Binary::Xor, rest, Value::word(1 << 63));
            m.ite(is_high, high, low)
        }
        Cast::FloatToUnsigned => {
            let whole = m.convert(Convert::FloatToSigned, a, (2 * width).clamp(32, 128));
            m.resize(whole, width, false)
        }
    })
}

fn narrow(m: &mut Machine, pointer: Value, size: Value, is_last: bool) -> Step<Value> {
    let id = pointer.provenance.object();
    if id.is_none() && !m.is_device(pointer) {
        return Ok(pointer);
    }
    let size = m.split(size)? as u64;
    let object = m.state.memory.object(id.unwrap_or(FOREIGN));
    let is_open = is_last && !matches!(object.name, Name::Global(_) | Name::Slot { .. });
    let start = m.sub(pointer, Value::word(object.base));
    // An array that lies outside the one that holds it must not hide that overrun.
    if let Some(outer) = pointer.provenance.member() {
        let outer = *m.cx.common.members.get(outer.0);
        if let Some(room) = outer.size.checked_sub(size) {
            let offset = m.sub(start, outer.start());
            let is_outside = m.below(Value::word(room), offset);
            if m.case(is_outside)? {
                return Ok(pointer);
            }
        }
    }
    // An allocation may give the last member more room than its type says.
    if is_open {
        return Ok(Value { provenance: id.map_or(Provenance::None, Provenance::Object), ..pointer });
    }
    let bound = m.cx.member_id(Member { offset: start.u64(), start: start.term, size, point: m.point() });
    Ok(Value {
        provenance: id.map_or(Provenance::Device(bound), |id| Provenance::Member(id, bound)),
        ..pointer
    })
}
