//! A circuit of and, xor and choice gates, with constants folded and equal gates shared.

use std::ops::Not;

use rustc_hash::FxHashMap;

/// Twice the number of a gate, plus one if it is negated. Every gate is false under the current model, so a
/// bit's value there is its lowest bit, and a solver that tries false first stays near that model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Bit(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Gate {
    Free,
    And(Bit, Bit),
    Xor(Bit, Bit),
    Choice(Bit, Bit, Bit),
}

pub(super) struct Gates {
    /// Each with the bit that is its output. The first stands for the constants.
    pub all: Vec<(Gate, Bit)>,
    known: FxHashMap<Gate, Bit>,
}

impl Bit {
    pub const FALSE: Bit = Bit(0);
    pub const TRUE: Bit = Bit(1);

    pub fn of(value: bool) -> Bit {
        Bit(value.into())
    }

    pub fn gate(self) -> usize {
        self.0 as usize / 2
    }

    pub fn holds_now(self) -> bool {
        self.0 & 1 == 1
    }

    fn negated_if(self, negate: bool) -> Bit {
        Bit(self.0 ^ u32::from(negate))
    }
}

impl Not for Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        Bit(self.0 ^ 1)
    }
}

impl Gates {
    pub fn new() -> Gates {
        Gates { all: vec![(Gate::Free, Bit::FALSE)], known: FxHashMap::default() }
    }

    pub fn free(&mut self, now: bool) -> Bit {
        let bit = Bit(2 * self.all.len() as u32).negated_if(now);
        self.all.push((Gate::Free, bit));
        bit
    }

    fn gate(&mut self, gate: Gate, now: bool) -> Bit {
        *self.known.entry(gate).or_insert_with(|| {
            let bit = Bit(2 * self.all.len() as u32).negated_if(now);
            self.all.push((gate, bit));
            bit
        })
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        match (a.min(b), a.max(b)) {
            (Bit::TRUE, b) => b,
            (a, b) if a == Bit::FALSE || a == !b => Bit::FALSE,
            (a, b) if a == b => a,
            (a, b) => self.gate(Gate::And(a, b), a.holds_now() && b.holds_now()),
        }
    }

    pub fn or(&mut self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        let plain = match (Bit(a.min(b).0 & !1), Bit(a.max(b).0 & !1)) {
            (Bit::FALSE, b) => b,
            (a, b) if a == b => Bit::FALSE,
            (a, b) => self.gate(Gate::Xor(a, b), false),
        };
        plain.negated_if(a.holds_now() != b.holds_now())
    }

    pub fn choice(&mut self, condition: Bit, a: Bit, b: Bit) -> Bit {
        match (condition, a, b) {
            (Bit::FALSE, ..) => b,
            _ if a == b => a,
            _ if condition.holds_now() => self.choice(!condition, b, a),
            (_, Bit::TRUE, _) => self.or(condition, b),
            (_, Bit::FALSE, _) => self.and(!condition, b),
            (.., Bit::TRUE) => self.or(!condition, a),
            (.., Bit::FALSE) => self.and(condition, a),
            _ => self.gate(Gate::Choice(condition, a, b), b.holds_now()),
        }
    }
}
