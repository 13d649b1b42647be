//! Writes a condition on a row as SQL over the columns `c0`, `c1` and so on. Each constant is a bound parameter.
//!
//! SQLite's integers are signed, have 64 bits and turn into reals on overflow. A term is therefore written in one
//! of two readings, signed or unsigned, and each sum and product is kept from overflowing.

use std::collections::BTreeMap;

use instrument::database::{Part, Value};
use solver::{Binary, Compare, Convert, Evaluator, Kind, Model, Numeral, NumeralPart, Term, Terms, Var};

use crate::Fields;

/// SQLite's parser has a stack of 100 entries.
const MAX_NESTING: usize = 18;
/// Terms are graphs and SQL is a tree, so one condition gets only so many steps.
const MAX_STEPS: u32 = 1500;

pub struct Translator<'a> {
    terms: &'a Terms,
    /// The variables of this query are columns. All others have their values in `others`.
    fields: (&'a Fields, u32),
    others: &'a Model,
    /// Whether text is stored as the bytes that the program sees.
    is_utf8: bool,
    pub parameters: BTreeMap<u32, Value>,
    first_parameter: u32,
    steps: u32,
}

impl<'a> Translator<'a> {
    /// Its parameters follow the `taken` ones of the program's own query.
    pub fn new(
        terms: &'a Terms,
        fields: (&'a Fields, u32),
        others: &'a Model,
        taken: u32,
        is_utf8: bool,
    ) -> Self {
        Translator {
            terms,
            fields,
            others,
            is_utf8,
            parameters: BTreeMap::new(),
            first_parameter: taken + 1,
            steps: 0,
        }
    }

    /// SQL that is 1 where the condition holds and 0 elsewhere, if there is any.
    pub fn condition(&mut self, condition: Term) -> Option<String> {
        let before = self.first_parameter + self.parameters.len() as u32;
        self.steps = 0;
        let sql = self.unsigned(condition).filter(|sql| nesting(sql) <= MAX_NESTING);
        if sql.is_none() {
            self.parameters.split_off(&before);
        }
        sql
    }

    fn bind(&mut self, value: Value) -> String {
        let known = self.parameters.iter().find(|(_, known)| **known == value).map(|(&number, _)| number);
        let number = known.unwrap_or(self.first_parameter + self.parameters.len() as u32);
        self.parameters.insert(number, value);
        format!("?{number}")
    }

    fn number(&mut self, number: i64) -> String {
        self.bind(Value::Integer(number))
    }

    fn field(&self, var: Var) -> Option<(usize, Part)> {
        crate::column_of(self.fields, var)
    }

    fn constant(&self, term: Term) -> Option<u64> {
        match self.terms.kind(term) {
            Kind::Var(var) if self.field(var).is_none() => Some(self.terms.value_in(self.others, var)),
            Kind::Uninit(byte) => Some(byte.into()),
            _ => self.terms.value(term).filter(|_| self.terms.width(term) <= 64).map(|bits| bits as u64),
        }
    }

    fn limits(&self, term: Term) -> (i128, i128) {
        let (low, high) = self.terms.range(term).signed(self.terms.width(term));
        (low.into(), high.into())
    }

    fn signed(&mut self, term: Term) -> Option<String> {
        let width = self.terms.width(term);
        match (self.constant(term), self.terms.kind(term)) {
            _ if width > 64 => None,
            (Some(bits), _) => Some(self.number(solver::signed(bits.into(), width) as i64)),
            (_, Kind::SignExtend(inner)) => self.signed(inner),
            _ if width == 64 || self.limits(term).0 >= 0 => self.unsigned(term),
            _ => Some(format!("({} << {shift} >> {shift})", self.low_bits(term)?, shift = 64 - width)),
        }
    }

    /// At 64 bits it is the same as the signed reading.
    fn unsigned(&mut self, term: Term) -> Option<String> {
        let (width, sql) = (self.terms.width(term), self.low_bits(term)?);
        let is_exact = width == 64
            || self.constant(term).is_some()
            || match self.terms.kind(term) {
                Kind::Not(_) | Kind::Binary(Binary::And | Binary::Or, ..) => width == 1,
                Kind::Binary(..) | Kind::Extract(..) | Kind::SignExtend(_) => false,
                _ => true,
            };
        Some(if is_exact { sql } else { format!("({sql} & {})", solver::mask(width)) })
    }

    /// A number whose low bits are the term's.
    fn low_bits(&mut self, term: Term) -> Option<String> {
        self.steps += 1;
        let width = self.terms.width(term);
        if width > 64 || self.steps > MAX_STEPS {
            return None;
        }
        if let Some(bits) = self.constant(term) {
            return Some(self.number(bits as i64));
        }
        Some(match self.terms.kind(term) {
            Kind::Var(var) => self.column(self.field(var)?)?,
            Kind::Not(a) if width == 1 => format!("(NOT {})", self.unsigned(a)?),
            Kind::Not(a) => format!("(~{})", self.low_bits(a)?),
            Kind::Binary(op @ (Binary::And | Binary::Or), ..) if width == 1 => {
                format!("({})", self.chain(op, term)?)
            }
            Kind::Binary(op, a, b) => self.binary(op, a, b)?,
            Kind::Compare(op, a, b) => self.compare(op, a, b)?,
            Kind::Ite(..) | Kind::Guarded(..) => {
                let (mut sql, mut rest) = ("(CASE".to_owned(), term);
                while let Kind::Ite(condition, a, b) | Kind::Guarded(condition, a, b) = self.terms.kind(rest)
                {
                    sql += &format!(" WHEN {} THEN {}", self.unsigned(condition)?, self.unsigned(a)?);
                    rest = b;
                }
                format!("{sql} ELSE {} END)", self.unsigned(rest)?)
            }
            Kind::Extract(a, 0) => self.low_bits(a)?,
            Kind::Extract(a, low) => format!("({} >> {low})", self.low_bits(a)?),
            Kind::Concat(high, low) => {
                format!("({} << {} | {})", self.unsigned(high)?, self.terms.width(low), self.unsigned(low)?)
            }
            Kind::ZeroExtend(a) => self.unsigned(a)?,
            Kind::SignExtend(a) => self.signed(a)?,
            Kind::Numeral(Numeral { base: 10, is_signed: true }, NumeralPart::Value, text) => {
                self.numeral(self.terms.text(text))?
            }
            _ => return None,
        })
    }

    fn chain(&mut self, op: Binary, term: Term) -> Option<String> {
        match self.terms.kind(term) {
            Kind::Binary(own, a, b) if own == op && self.steps < MAX_STEPS => {
                self.steps += 1;
                let word = if op == Binary::And { "AND" } else { "OR" };
                Some(format!("{} {word} {}", self.chain(op, a)?, self.chain(op, b)?))
            }
            _ => self.unsigned(term),
        }
    }

    fn column(&mut self, (column, part): (usize, Part)) -> Option<String> {
        let bytes = format!("CAST(c{column} AS BLOB)");
        Some(match part {
            Part::Code => format!(
                "(CASE typeof(c{column}) WHEN 'integer' THEN 1 WHEN 'real' THEN 2 WHEN 'text' THEN 3 WHEN 'blob' THEN 4 ELSE 5 END)"
            ),
            Part::Integer => format!("ifnull(CAST(c{column} AS INTEGER), 0)"),
            _ if !self.is_utf8 => return None,
            Part::Length => format!("ifnull(length({bytes}), 0)"),
            Part::HasZeroByte => format!("ifnull(instr({bytes}, x'00') > 0, 0)"),
            Part::Byte(at) => {
                let all = self.bind(Value::Blob((0..=255).collect()));
                format!("ifnull(instr({all}, substr({bytes}, {}, 1)) - 1, 0)", at + 1)
            }
            Part::Real => return None,
        })
    }

    /// `atoi` of the start of a column is SQLite's cast of it.
    fn numeral(&mut self, text: &[Term]) -> Option<String> {
        let text = &text[..text.len() - usize::from(self.constant(*text.last()?) == Some(0))];
        let columns: Vec<usize> =
            text.iter().enumerate().map(|(at, &char)| self.character(char, at)).collect::<Option<_>>()?;
        let column =
            columns.first().filter(|&first| self.is_utf8 && columns.iter().all(|other| other == first))?;
        Some(format!("ifnull(CAST(substr(CAST(c{column} AS BLOB), 1, {}) AS INTEGER), 0)", text.len()))
    }

    /// The column of which this is the byte at that position, or zero past its end.
    fn character(&self, char: Term, at: usize) -> Option<usize> {
        let (guard, byte) = match self.terms.kind(char) {
            Kind::Ite(guard, byte, end) | Kind::Guarded(guard, byte, end) => {
                (Some(guard), self.character(byte, at).filter(|_| self.terms.value(end) == Some(0))?)
            }
            Kind::Var(var) => (None, self.field(var).filter(|field| field.1 == Part::Byte(at))?.0),
            _ => return None,
        };
        let Some(guard) = guard else { return Some(byte) };
        let is_length = |var: &&Var| self.field(**var) == Some((byte, Part::Length));
        let lengths: Vec<Var> = self.fields.0.keys().filter(is_length).copied().collect();
        let holds = |length: usize| {
            let model = lengths.iter().map(|&var| (var, length as u64)).collect();
            Evaluator::default().holds(self.terms, &model, guard)
        };
        (holds(at + 1) && holds(at + 4096) && (at == 0 || !holds(at - 1))).then_some(byte)
    }

    fn binary(&mut self, op: Binary, a: Term, b: Term) -> Option<String> {
        let width = self.terms.width(a);
        let ((a_low, a_high), (b_low, b_high)) = (self.limits(a), self.limits(b));
        let fits = |ends: [i128; 4]| ends.iter().all(|&end| i64::try_from(end).is_ok());
        let corners = |op: fn(i128, i128) -> i128| {
            [op(a_low, b_low), op(a_low, b_high), op(a_high, b_low), op(a_high, b_high)]
        };
        let count = self.constant(b).filter(|&count| count < width.into());
        let is_natural = width < 64 || a_low >= 0 && b_low >= 0;
        Some(match op {
            Binary::Add if fits(corners(|a, b| a + b)) => {
                format!("({} + {})", self.signed(a)?, self.signed(b)?)
            }
            Binary::Sub if fits(corners(|a, b| a - b)) => {
                format!("({} - {})", self.signed(a)?, self.signed(b)?)
            }
            Binary::Mul if fits(corners(|a, b| a * b)) => {
                format!("({} * {})", self.signed(a)?, self.signed(b)?)
            }
            Binary::Add | Binary::Sub => {
                // In halves, since only a shift wraps.
                let (sign, a, b) =
                    (if op == Binary::Add { "+" } else { "-" }, self.low_bits(a)?, self.low_bits(b)?);
                self.steps += (a.len() + b.len()) as u32 / 8;
                let low = format!("({a} & 4294967295) {sign} ({b} & 4294967295)");
                format!("(({a} >> 32) {sign} ({b} >> 32) + ({low} >> 32) << 32 | ({low} & 4294967295))")
            }
            Binary::SignedDiv | Binary::SignedRem
                if width < 64 || self.constant(b).is_some_and(|b| b as i64 > 0) =>
            {
                let (a, b) = (self.signed(a)?, self.signed(b)?);
                self.steps += a.len() as u32 / 8;
                if op == Binary::SignedRem {
                    format!("ifnull({a} % {b}, {a})")
                } else {
                    format!("ifnull({a} / {b}, 2 * ({a} < 0) - 1)")
                }
            }
            Binary::UnsignedDiv if is_natural => {
                format!("ifnull({} / {}, -1)", self.unsigned(a)?, self.unsigned(b)?)
            }
            Binary::UnsignedRem if is_natural => {
                format!("ifnull({} % {}, {})", self.unsigned(a)?, self.unsigned(b)?, self.unsigned(a)?)
            }
            Binary::And => format!("({} & {})", self.low_bits(a)?, self.low_bits(b)?),
            Binary::Or => format!("({} | {})", self.low_bits(a)?, self.low_bits(b)?),
            Binary::Xor => {
                let (a, b) = (self.low_bits(a)?, self.low_bits(b)?);
                self.steps += (a.len() + b.len()) as u32 / 8;
                format!("({a} | {b} & ~({a} & {b}))")
            }
            Binary::ShiftLeft => format!("({} << {})", self.low_bits(a)?, count?),
            Binary::SignedShiftRight => format!("({} >> {})", self.signed(a)?, count?),
            Binary::UnsignedShiftRight => {
                format!(
                    "({} >> {} & {})",
                    self.low_bits(a)?,
                    count?,
                    solver::mask(width - count? as u32) as i64
                )
            }
            _ => return None,
        })
    }

    fn compare(&mut self, op: Compare, a: Term, b: Term) -> Option<String> {
        if self.terms.width(a) > 64 {
            return None;
        }
        let is_natural = self.terms.width(a) < 64 || self.limits(a).0 >= 0 && self.limits(b).0 >= 0;
        if let (Compare::Equal, Kind::Var(var), Some(code)) = (op, self.terms.kind(a), self.constant(b))
            && let Some((column, Part::Code)) = self.field(var)
            && code == instrument::database::NULL_TYPE.into()
        {
            return Some(format!("(c{column} IS NULL)"));
        }
        Some(match op {
            Compare::Equal => format!("({} = {})", self.unsigned(a)?, self.unsigned(b)?),
            Compare::SignedLess => format!("({} < {})", self.signed(a)?, self.signed(b)?),
            Compare::UnsignedLess if is_natural => format!("({} < {})", self.unsigned(a)?, self.unsigned(b)?),
            Compare::UnsignedLess if self.limits(a).0 >= 0 => {
                format!("({} NOT BETWEEN 0 AND {})", self.signed(b)?, self.signed(a)?)
            }
            Compare::UnsignedLess => {
                let (a, b) = (self.signed(a)?, self.signed(b)?);
                self.steps += (a.len() + b.len()) as u32 / 8;
                format!("(({a} < {b}) = (({a} < 0) = ({b} < 0)))")
            }
            Compare::FloatEqual => format!("({} = {})", self.real(a)?, self.real(b)?),
            Compare::FloatLess => format!("({} < {})", self.real(a)?, self.real(b)?),
            Compare::FloatLessEqual => format!("({} <= {})", self.real(a)?, self.real(b)?),
        })
    }

    /// Only what cannot be NaN, which SQLite does not have.
    fn real(&mut self, term: Term) -> Option<String> {
        match (self.constant(term), self.terms.kind(term)) {
            _ if self.terms.width(term) != 64 => None,
            (Some(bits), _) => (!f64::from_bits(bits).is_nan()).then(|| self.bind(Value::Real(bits))),
            (_, Kind::Var(var)) => {
                let (column, _) = self.field(var).filter(|field| field.1 == Part::Real)?;
                Some(format!("ifnull(CAST(c{column} AS REAL), 0.0)"))
            }
            (_, Kind::Convert(Convert::SignedToFloat, a)) => {
                Some(format!("CAST({} AS REAL)", self.signed(a)?))
            }
            _ => None,
        }
    }
}

fn nesting(sql: &str) -> usize {
    let depths = sql.bytes().scan(0, |depth, byte| {
        *depth = *depth + usize::from(byte == b'(') - usize::from(byte == b')');
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
