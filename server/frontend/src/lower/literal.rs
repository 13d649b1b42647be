//! Numbers, characters and strings.

use ir::{Definition, Initial, Operand, Raw, Ty};

use super::place::Located;
use super::{Lowering, Value, fold};
use crate::syntax::ast::{At, Expr, Result};
use crate::types::{Kind, Length, Rank, Type};

impl Lowering<'_> {
    pub(super) fn number(&mut self, text: &str, at: At) -> Result<Value> {
        let text = text.to_ascii_lowercase().replace('\'', "");
        let is_float = text.contains('.') || text.contains(if text.starts_with("0x") { 'p' } else { 'e' });
        let value = if is_float { self.float_number(&text) } else { self.integer_number(&text) };
        value.map_or_else(|| at.unsupported(format!("the number `{text}`")), Ok)
    }

    fn float_number(&mut self, text: &str) -> Option<Value> {
        let suffixes = [
            ("f32x", Ty::F64),
            ("f64x", Ty::F80),
            ("f32", Ty::F32),
            ("f64", Ty::F64),
            ("f", Ty::F32),
            ("l", self.types.long_double()),
        ];
        let suffixed = suffixes.into_iter().find_map(|(suffix, ty)| Some((text.strip_suffix(suffix)?, ty)));
        let (digits, ty) = suffixed.unwrap_or((text, Ty::F64));
        let operand = Operand::Const(Raw(fold::parse_float(digits, ty)?), ty);
        Some(Value { ty: self.types.plain(Kind::Float(ty)), operand })
    }

    fn integer_number(&mut self, text: &str) -> Option<Value> {
        let (digits, suffix) = text.split_at(text.trim_end_matches(['u', 'l']).len());
        let (digits, radix) = match digits.as_bytes() {
            [b'0', b'x', ..] => (&digits[2..], 16),
            [b'0', b'b', ..] => (&digits[2..], 2),
            [b'0', ..] => (digits, 8),
            _ => (digits, 10),
        };
        let value = u128::from_str_radix(digits, radix).ok()? as u64;
        let is_unsigned = suffix.contains('u');
        let ranks = [Rank::Int, Rank::Long, Rank::LongLong].into_iter().skip(suffix.matches('l').count());
        let (rank, signed) = ranks
            .flat_map(|rank| [(self.types.rank(rank), true), (self.types.rank(rank), false)])
            .filter(|&(_, signed)| if signed { !is_unsigned } else { is_unsigned || radix != 10 })
            .find(|&(rank, signed)| u128::from(value) >> (rank.ty().bits() - u32::from(signed)) == 0)
            .unwrap_or(if self.tokens.dialect.clang || self.types.abi.is_narrow() {
                (Rank::LongLong, false)
            } else {
                (Rank::Int128, true)
            });
        let ty = self.types.int(rank, signed);
        Some(self.constant(value.into(), ty))
    }

    /// The type of the elements of a literal, by its prefix.
    fn element_type(&mut self, literal: &[u8]) -> Type {
        match literal {
            [b'L', ..] if self.tokens.dialect.short_wchar => self.types.int(Rank::Short, false),
            [b'L', ..] => self.types.int(Rank::Int, !self.tokens.dialect.unsigned_wchar),
            [b'U', ..] => self.types.int(Rank::Int, false),
            [b'u', b'"' | b'\'', ..] => self.types.int(Rank::Short, false),
            _ => self.types.int(Rank::PlainChar, !self.tokens.dialect.unsigned_char),
        }
    }

    pub(super) fn character(&mut self, at: At) -> Value {
        let literal = self.tokens.bytes(at.first);
        let element = self.element_type(literal);
        let size = self.types.size(element).unwrap_or(1);
        match units(literal, size)[..] {
            [.., unit] if size > 1 => self.constant(unit.into(), element),
            [unit] if self.types.is_signed(element) => self.constant((unit as i8).into(), Type::INT),
            ref bytes => {
                self.constant(bytes.iter().fold(0, |all, byte| all << 8 | byte & 0xff).into(), Type::INT)
            }
        }
    }

    /// The element type and the bytes, terminator included.
    pub(super) fn string_bytes(&mut self, at: At) -> (Type, Vec<u8>) {
        let literals = (at.first..=at.last).map(|index| self.tokens.bytes(index));
        let element = self
            .element_type(literals.clone().find(|literal| !literal.starts_with(b"\"")).unwrap_or_default());
        let size = self.types.size(element).unwrap_or(1);
        let units = literals.flat_map(|literal| units(literal, size)).chain([0]);
        (element, units.flat_map(|unit| unit.to_le_bytes().into_iter().take(size as usize)).collect())
    }

    pub(super) fn text_of(&mut self, string: &Expr) -> String {
        String::from_utf8_lossy(&self.string_bytes(string.at).1).trim_end_matches('\0').to_owned()
    }

    pub(super) fn string(&mut self, at: At) -> Located {
        let (element, bytes) = self.string_bytes(at);
        self.string_object(element, bytes, at)
    }

    pub(super) fn function_name(&mut self, at: At) -> Located {
        let element = self.element_type(b"");
        let element = self.types.qualified(element, true, false);
        self.string_object(element, self.frame.name.bytes().chain([0]).collect(), at)
    }

    /// Equal literals share their memory, as they do for the compiler.
    pub(super) fn string_object(&mut self, element: Type, bytes: Vec<u8>, at: At) -> Located {
        let length = bytes.len() as u64 / self.types.size(element).unwrap_or(1);
        let key = (self.types.plain(Kind::Array(element, Length::Fixed(length))), bytes);
        let id = self.strings.get(&key).copied().unwrap_or_else(|| {
            let initial = Initial { bytes: key.1.clone(), addresses: Vec::new() };
            self.new_global("", key.0, at, Definition::Lowered(initial))
        });
        self.program.globals[id.index()].read_only = true;
        let object = Located::memory(key.0, Operand::Global(id));
        self.strings.insert(key, id);
        object
    }
}

/// The code units of a quoted literal, in an encoding whose units have `size` bytes.
fn units(literal: &[u8], size: u64) -> Vec<u32> {
    let open = literal.iter().position(|byte| matches!(byte, b'"' | b'\'')).unwrap_or(0);
    let mut rest = literal.get(open + 1..literal.len().saturating_sub(1)).unwrap_or_default();
    let mut units = Vec::new();
    let encode = |units: &mut Vec<u32>, character: char| match size {
        1 => units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
        2 => units.extend(character.encode_utf16(&mut [0; 2]).iter().map(|&unit| u32::from(unit))),
        _ => units.push(character.into()),
    };
    while let Some(&first) = rest.first() {
        let number = |skip: usize, radix: u32, most: usize| {
            let digits = rest[skip..].iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
            digits
                .fold((0_u32, skip), |(value, length), digit| (value.wrapping_mul(radix) + digit, length + 1))
        };
        let (unit, length) = match *rest {
            [b'\\', b'0'..=b'7', ..] => number(1, 8, 3),
            [b'\\', b'x', ..] => number(2, 16, usize::MAX),
            [b'\\', letter @ (b'u' | b'U'), ..] => {
                let (code, length) = number(2, 16, if letter == b'u' { 4 } else { 8 });
                encode(&mut units, char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
                rest = &rest[length..];
                continue;
            }
            [b'\\', letter, ..] => {
                let control =
                    b"abtnvfr".iter().position(|&known| known == letter).map(|index| index as u8 + 7);
                (control.unwrap_or(if matches!(letter, b'e' | b'E') { 27 } else { letter }).into(), 2)
            }
            _ => match rest[..rest.len().min(4)]
                .utf8_chunks()
                .next()
                .and_then(|chunk| chunk.valid().chars().next())
            {
                Some(character) => {
                    encode(&mut units, character);
                    rest = &rest[character.len_utf8()..];
                    continue;
                }
                // Latin-1 and its kin pass through unchanged.
                None => (first.into(), 1),
            },
        };
        units.push(unit);
        rest = &rest[length..];
    }
    units
}
