//! The number that a run of bytes spells, as one operation. It becomes a circuit only if Z3 must look inside.

use crate::node::{Numeral, NumeralPart};
use crate::{Binary, Compare, Kind, Term, Terms, ValueSet};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parsed {
    pub value: u64,
    pub length: u64,
    pub overflow: bool,
}

impl Parsed {
    pub fn part(self, part: NumeralPart) -> u64 {
        match part {
            NumeralPart::Value => self.value,
            NumeralPart::Length => self.length,
            NumeralPart::Overflow => self.overflow.into(),
        }
    }
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

impl Numeral {
    pub fn parse(self, text: impl Iterator<Item = u8>) -> Parsed {
        let mut text = text.zip(1u64..).skip_while(|&(byte, _)| is_space(byte)).peekable();
        let negative =
            text.next_if(|&(byte, _)| matches!(byte, b'+' | b'-')).is_some_and(|sign| sign.0 == b'-');
        let (mut base, mut length) = (if self.base == 0 { 10 } else { self.base.into() }, 0);
        if matches!(self.base, 0 | 16)
            && let Some((_, end)) = text.next_if(|&(byte, _)| byte == b'0')
        {
            length = end;
            let is_hex = text.next_if(|&(byte, _)| byte | 0x20 == b'x').is_some();
            base = if is_hex || self.base == 16 { 16 } else { 8 };
        }
        let mut magnitude = 0u128;
        for (digit, end) in text.map_while(|(byte, end)| Some((char::from(byte).to_digit(base)?, end))) {
            magnitude = (magnitude * u128::from(base) + u128::from(digit)).min(1 << 64);
            length = end;
        }
        let limit = if self.is_signed { i64::MAX as u64 + u64::from(negative) } else { u64::MAX };
        let overflow = magnitude > limit.into();
        let exact = if negative { (magnitude as u64).wrapping_neg() } else { magnitude as u64 };
        Parsed { value: if overflow { limit } else { exact }, length, overflow }
    }

    /// The shortest text that has this value.
    pub fn spell(self, value: u64) -> Vec<u8> {
        let base = if self.base == 0 { 10 } else { u64::from(self.base) };
        let negative = (value as i64) < 0;
        let rests = std::iter::successors(Some((value as i64).unsigned_abs()), |rest| {
            (*rest >= base).then(|| rest / base)
        });
        let mut text: Vec<u8> =
            rests.map(|rest| b"0123456789abcdefghijklmnopqrstuvwxyz"[(rest % base) as usize]).collect();
        text.extend(negative.then_some(b'-'));
        text.reverse();
        text
    }
}

impl Terms {
    pub fn numeral(&mut self, numeral: Numeral, part: NumeralPart, text: &[Term]) -> Term {
        let width = if part == NumeralPart::Overflow { 1 } else { 64 };
        let known: Option<Vec<u8>> = text.iter().map(|&byte| Some(self.value(byte)? as u8)).collect();
        if let Some(bytes) = known {
            return self.constant(numeral.parse(bytes.into_iter()).part(part).into(), width);
        }
        let short =
            u128::from(if numeral.base == 0 { 16 } else { numeral.base }).checked_pow(text.len() as u32);
        if part == NumeralPart::Overflow && short.is_some_and(|limit| limit <= i64::MAX as u128) {
            return self.boolean(false);
        }
        let text = self.text_id(text);
        self.intern(Kind::Numeral(numeral, part, text), width)
    }

    /// [`Numeral::parse`] in plain operations.
    pub(crate) fn numeral_circuit(&mut self, numeral: Numeral, part: NumeralPart, text: &[Term]) -> Term {
        // Wide enough for one more digit after 64 bits, or for all the digits of a short text.
        let per_digit =
            u32::from(if numeral.base == 0 { 16 } else { numeral.base }).next_power_of_two().ilog2();
        let wide = (per_digit * text.len() as u32 + 1).clamp(8, 71);
        let (no, yes) = (self.boolean(false), self.boolean(true));
        let (mut blank, mut first, mut after_zero, mut reading) = (yes, yes, no, no);
        let (mut negative, mut overflow, mut octal, mut hex) = (no, no, no, no);
        let (mut magnitude, mut length) = (self.constant(0, wide), self.constant(0, 16));
        for (position, &byte) in text.iter().enumerate() {
            let space = self.member(byte, &ValueSet::bytes(is_space));
            let sign = self.member(byte, &ValueSet::bytes(|byte| matches!(byte, b'+' | b'-')));
            let minus = self.equals(byte, b'-'.into());
            let (signed_here, minus_here) = (self.and(blank, sign), self.and(blank, minus));
            negative = self.or(negative, minus_here);

            let (digit, is_digit) = self.digit(byte, numeral.base, octal, hex);
            let open = self.or(first, reading);
            let takes = self.and(open, is_digit);
            let scaled = self.by_base(numeral.base, octal, hex, |terms, base| {
                terms.with_constant(Binary::Mul, magnitude, base)
            });
            let digit = self.zero_extend(digit, wide);
            let longer = self.add(scaled, digit);
            magnitude = self.ite(takes, longer, magnitude);
            if wide > 64 {
                let high = self.extract(magnitude, 64, wide - 64);
                let fits = self.equals(high, 0);
                overflow = self.ite(fits, overflow, yes);
            }
            let end = self.constant(position as u128 + 1, 16);
            length = self.ite(takes, end, length);

            reading = takes;
            if matches!(numeral.base, 0 | 16) {
                let x = self.member(byte, &ValueSet::bytes(|byte| byte | 0x20 == b'x'));
                let (prefix, zero) = (self.and(after_zero, x), self.equals(byte, b'0'.into()));
                after_zero = self.and(first, zero);
                (octal, hex, reading) =
                    (self.or(octal, after_zero), self.or(hex, prefix), self.or(takes, prefix));
            }
            blank = self.and(blank, space);
            first = self.or(blank, signed_here);
        }
        let magnitude = self.resize(magnitude, 64, false);
        let mut limit = self.constant(u128::MAX, 64);
        if numeral.is_signed {
            let extra = self.zero_extend(negative, 64);
            limit = self.with_constant(Binary::Add, extra, i64::MAX as u128);
            let beyond = self.compare(Compare::UnsignedLess, limit, magnitude);
            overflow = self.or(overflow, beyond);
        }
        match part {
            NumeralPart::Length => self.zero_extend(length, 64),
            NumeralPart::Overflow => overflow,
            NumeralPart::Value => {
                let zero = self.constant(0, 64);
                let negated = self.sub(zero, magnitude);
                let exact = self.ite(negative, negated, magnitude);
                self.ite(overflow, limit, exact)
            }
        }
    }

    /// The value of a digit, and whether the byte is one.
    fn digit(&mut self, byte: Term, base: u8, octal: Term, hex: Term) -> (Term, Term) {
        let is_digit = self.by_base(base, octal, hex, |terms, base| {
            terms.member(byte, &ValueSet::bytes(|byte| char::from(byte).is_digit(base as u32)))
        });
        let low = self.with_constant(Binary::And, byte, 0xf);
        if (2..=10).contains(&base) {
            return (low, is_digit);
        }
        let is_decimal = self.within(byte, b'0'.into(), b'9'.into());
        let letter = self.with_constant(Binary::And, byte, 0x1f);
        let letter = self.with_constant(Binary::Add, letter, 9);
        (self.ite(is_decimal, low, letter), is_digit)
    }

    fn by_base(&mut self, base: u8, octal: Term, hex: Term, f: impl Fn(&mut Terms, u128) -> Term) -> Term {
        if base != 0 {
            return f(self, base.into());
        }
        let (in_8, in_10, in_16) = (f(self, 8), f(self, 10), f(self, 16));
        let unprefixed = self.ite(octal, in_8, in_10);
        self.ite(hex, in_16, unprefixed)
    }
}
