//! The formats of `printf` and `scanf`, and `format-string`: input chooses the conversions of one.
//!
//! ```c
//! printf(line);
//! ```

use checks::{Check, GapKind};
use solver::ValueSet;
use symbolic::{Call, Machine, Step, Stop, Text, Value, next_vararg};

/// A width or a precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Amount {
    Absent,
    Given(u64),
    Star,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Conversion {
    /// Of its argument, from 1, as in `%2$s`.
    pub position: Option<usize>,
    /// For `scanf`, which then allocates the text.
    pub allocates: bool,
    pub flags: String,
    pub width: Amount,
    pub precision: Amount,
    /// The length modifier, such as `ll`.
    pub length: String,
    pub letter: char,
}

impl Conversion {
    /// Reads what follows a `%`, and leaves `rest` after it. Gives none if it is cut short or too wide.
    pub fn parse(rest: &mut &[Value], is_scanned: bool) -> Option<Conversion> {
        fn run(rest: &mut &[Value], belongs: impl Fn(char) -> bool) -> String {
            let text: String = rest
                .iter()
                .map_while(|char| char::from_u32(char.bits as u32))
                .take_while(|&c| belongs(c))
                .collect();
            *rest = &rest[text.len()..];
            text
        }
        fn amount(rest: &mut &[Value]) -> Amount {
            let digits = run(rest, |c| c.is_ascii_digit());
            match digits.parse() {
                _ if digits.is_empty() && skip(rest, b'*') => Amount::Star,
                _ if digits.is_empty() => Amount::Absent,
                number => Amount::Given(number.unwrap_or(u64::MAX)),
            }
        }
        fn skip(rest: &mut &[Value], wanted: u8) -> bool {
            rest.first().is_some_and(|char| char.bits == wanted.into()) && rest.split_off_first().is_some()
        }
        let mut ahead = *rest;
        let position =
            run(&mut ahead, |c| c.is_ascii_digit()).parse().ok().filter(|_| skip(&mut ahead, b'$'));
        *rest = if position.is_some() { ahead } else { rest };
        let (flags, width) = (run(rest, |c| "-+ #0'".contains(c)), amount(rest));
        let mut precision = Amount::Absent;
        if width == Amount::Star {
            // `scanf` has a width after its star.
            precision = amount(rest);
        }
        if skip(rest, b'.') {
            precision =
                Some(amount(rest)).filter(|&amount| amount != Amount::Absent).unwrap_or(Amount::Given(0));
        }
        let allocates = is_scanned && skip(rest, b'm');
        let length = run(rest, |c| "hlLqjzt".contains(c));
        let letter = char::from_u32(rest.split_off_first()?.bits as u32)?;
        let fits = |amount| !matches!(amount, Amount::Given(number) if number > i32::MAX as u64);
        (fits(width) && fits(precision)).then_some(Conversion {
            position,
            allocates,
            flags,
            width,
            precision,
            length,
            letter,
        })
    }

    pub fn integer_width(&self) -> u32 {
        match self.length.as_str() {
            "hh" => 8,
            "h" => 16,
            "" => 32,
            _ => 64,
        }
    }
}

/// The arguments after a format: those of the call, or those of a `va_list`.
pub(crate) enum Arguments {
    Listed(std::vec::IntoIter<Value>),
    List(Value),
}

impl Arguments {
    pub fn after(call: &Call, format: usize) -> Arguments {
        if call.name.starts_with('v') {
            Arguments::List(call.get(format + 1))
        } else {
            Arguments::Listed(Vec::from(call.arguments.get(format + 1..).unwrap_or_default()).into_iter())
        }
    }

    /// The one at this position, or else the next.
    pub fn take(&mut self, m: &mut Machine, position: Option<usize>) -> Step<Value> {
        match (position, &self) {
            (None, _) => self.next(m),
            (Some(position), Arguments::Listed(values)) => {
                Arguments::Listed(Vec::from_iter(values.clone().skip(position.wrapping_sub(1))).into_iter())
                    .next(m)
            }
            (Some(_), Arguments::List(_)) => {
                Err(m.cut(GapKind::UnmodelledCall, "a format numbers the arguments of a va_list"))
            }
        }
    }

    pub fn next(&mut self, m: &mut Machine) -> Step<Value> {
        let next = match self {
            Arguments::Listed(values) => values.next(),
            Arguments::List(list) => next_vararg(m, *list)?,
        };
        match (next, self) {
            (Some(value), _) => Ok(value),
            (None, Arguments::Listed(_)) => {
                Err(m.fail(Check::FormatString, 685, "the format asks for more arguments than are given"))
            }
            (None, Arguments::List(_)) => Err(m.cut(
                GapKind::UnmodelledCall,
                "a format asks for arguments that its va_list is not known to hold",
            )),
        }
    }
}

pub(crate) fn malformed_format(m: &Machine) -> Stop {
    m.cut(GapKind::UnmodelledCall, "a format is malformed, so what the call does is not known")
}

/// The characters of a format in which input chooses no conversion, and their number.
pub(crate) fn format(m: &mut Machine, pointer: Value, unit: u64) -> Step<Text> {
    let text = m.text(pointer, unit, None)?;
    let (mut converts, mut writes, mut is_inside, mut is_open) =
        (Value::FALSE, Value::FALSE, Value::TRUE, Value::FALSE);
    for (at, &char) in text.chars.iter().enumerate().filter(|_| text.is_symbolic()) {
        let (is_percent, goes_on) = (m.is(char, b'%'), m.nonzero(char));

        // `is_open` says that the character before starts a conversion.
        if at > 0 && (char.term.is_some() || text.chars[at - 1].term.is_some()) {
            // After a `%` of the program's own, input may give a width, as in `sprintf(format, "%%%ds", n)`.
            let is_own = text.chars[at - 1].term.is_none();
            let harmless =
                ValueSet::bytes(|byte| byte == b'%' || is_own && (byte.is_ascii_digit() || byte == b'-'));
            let is_harmless = m.member(char, &harmless);
            let (is_letter, is_count) = (m.not(is_harmless), m.is(char, b'n'));
            let here = m.and(is_inside, is_open);
            let (any, count) = (m.and(here, is_letter), m.and(here, is_count));
            (converts, writes) = (m.or(converts, any), m.or(writes, count));
        }
        is_inside = m.and(is_inside, goes_on);
        let is_closed = m.not(is_open);
        is_open = m.and(is_percent, is_closed);
    }
    if m.looks_for(Check::FormatString) && m.fails(Check::FormatString, converts)? {
        let mut fault = m.fault(
            Check::FormatString,
            134,
            "input is used as a format, and chooses a conversion in it".to_owned(),
        );
        fault.clearer.extend(writes.term.filter(|_| !writes.holds()));
        return Err(Stop::Fault(fault));
    }
    if converts.holds() {
        return Err(m.cut(GapKind::Concretised, "input is used as a format"));
    }
    Ok(text)
}
