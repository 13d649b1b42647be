//! A line of the settings that says what a function's parameters must be.

use std::str::FromStr;

use ir::Program;

use crate::types::Types;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    /// `buffer[length]`
    Length { buffer: String, length: String },
    /// `buffer[]`, which is as large as it needs to be.
    Unsized { buffer: String },
    /// `buffer[16]`
    Count { buffer: String, count: u64 },
    /// `start..end`
    Range { start: String, end: String },
    /// `1 <= number <= 8`
    Within { number: String, least: i64, most: i64 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contract {
    pub function: String,
    pub terms: Vec<Term>,
}

const MOST_ELEMENTS: u64 = 4096;

fn name(text: &str) -> Option<String> {
    let text = text.trim();
    let is_name = text.starts_with(|char: char| !char.is_ascii_digit())
        && text.chars().all(|char| char.is_alphanumeric() || char == '_');
    is_name.then(|| text.to_owned())
}

fn term(text: &str) -> Option<Term> {
    if let Some((buffer, size)) = text.trim().strip_suffix(']').and_then(|text| text.split_once('[')) {
        return Some(match size.trim().parse() {
            Ok(count @ 1..=MOST_ELEMENTS) => Term::Count { buffer: name(buffer)?, count },
            _ if size.trim().is_empty() => Term::Unsized { buffer: name(buffer)? },
            _ => Term::Length { buffer: name(buffer)?, length: name(size)? },
        });
    }
    if let Some((start, end)) = text.split_once("..") {
        return Some(Term::Range { start: name(start)?, end: name(end)? });
    }
    let [least, number, most] = text.split("<=").collect::<Vec<_>>()[..] else { return None };
    let (least, most) = (least.trim().parse().ok()?, most.trim().parse().ok()?);
    (least <= most).then_some(Term::Within { number: name(number)?, least, most })
}

impl FromStr for Contract {
    type Err = String;

    fn from_str(line: &str) -> Result<Contract, String> {
        let parsed = line.split_once(':').and_then(|(function, terms)| {
            Some(Contract {
                function: name(function)?,
                terms: terms.split(',').map(term).collect::<Option<_>>()?,
            })
        });
        parsed.ok_or_else(|| {
            format!("the contract `{line}` is not like `f: data[size], key[16], out[], start..end, 1 <= count <= 8`, with at most {MOST_ELEMENTS} elements")
        })
    }
}

impl Contract {
    /// Fails if the program defines the function with other parameters.
    pub fn validate(&self, program: &Program) -> Result<(), String> {
        let Some(id) = program.defined(&self.function) else { return Ok(()) };
        let (types, mut seen) = (Types(&program.types), Vec::new());
        let parameters = types.parameters(program.function(id).ty);
        let mut require = |name: &String, is_pointer: bool| {
            let position = parameters.iter().position(|(own, ty)| {
                own == name && if is_pointer { types.target(*ty).is_some() } else { types.is_integer(*ty) }
            });
            let kind = if is_pointer { "pointer" } else { "integer" };
            let position = position.ok_or_else(|| {
                format!("`{}` has no {kind} parameter `{name}`, which its contract names", self.function)
            })?;
            if seen.contains(&position) {
                return Err(format!("the contract of `{}` names `{name}` twice", self.function));
            }
            seen.push(position);
            Ok(position)
        };
        for term in &self.terms {
            match term {
                Term::Length { buffer, length } => _ = (require(buffer, true)?, require(length, false)?),
                Term::Count { buffer, .. } | Term::Unsized { buffer } => _ = require(buffer, true)?,
                Term::Range { start, end } if require(start, true)? > require(end, true)? => {
                    return Err(format!(
                        "in the contract of `{}`, `{start}` must come before `{end}`",
                        self.function
                    ));
                }
                Term::Range { .. } => {}
                Term::Within { number, .. } => _ = require(number, false)?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read() {
        let text = str::to_owned;
        assert_eq!(
            "f: a[n], key[16], p..q, -1 <= k <= 8".parse::<Contract>().unwrap().terms,
            [
                Term::Length { buffer: text("a"), length: text("n") },
                Term::Count { buffer: text("key"), count: 16 },
                Term::Range { start: text("p"), end: text("q") },
                Term::Within { number: text("k"), least: -1, most: 8 },
            ]
        );
    }

    #[test]
    fn nonsense_is_refused() {
        for line in ["f", "f:", "f: a[0]", "f: a[99999]", "f: a[n];", "f: 3 <= k <= 1", ": a[n]"] {
            assert!(line.parse::<Contract>().is_err(), "{line}");
        }
    }
}
