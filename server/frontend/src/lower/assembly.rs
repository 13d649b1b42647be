//! Inline assembly. The host's runs as written, and another machine's is [decoded](super::instructions) into calls.

use ir::{Op, Operand};
use rustc_hash::FxHashMap;

use super::instructions::{self, Argument, Effect};
use super::place::Located;
use super::{Lowering, Value};
use crate::syntax::ast::*;
use crate::syntax::lex;
use crate::syntax::machine::lies_in_memory;
use crate::types::{Kind, Rank, Type};

/// The longest part of a template that a gap quotes.
const QUOTED: usize = 60;

struct Bound<'e, 'a> {
    name: Option<&'a str>,
    constraint: String,
    expr: &'e Expr<'a>,
    is_output: bool,
}

pub(super) fn statement<'a>(l: &mut Lowering<'a>, operands: &[Expr<'a>], at: At) -> Result<()> {
    if !l.types.abi.is_foreign() {
        return of_host(l, operands, at);
    }
    l.edits.extend(l.tokens.dialect.is_stand_in.then(|| (at, ";".to_owned())));
    let is = |index: &u32, text| l.tokens.get(*index).text == text;
    let open = (at.first..at.last).find(|index| is(index, "(")).unwrap_or(at.first);
    if (at.first..open).any(|index| is(&index, "goto")) {
        return at.unsupported("assembly that jumps to a label");
    }
    let last = (open + 1..at.last).take_while(|&index| l.tokens.get(index).kind == lex::Kind::String).last();
    let template = text(l, At { first: open + 1, last: last.unwrap_or(open) });
    let bounds = bind(l, operands, open, at);
    let names: Vec<_> = bounds.iter().map(|bound| bound.name).collect();
    let tied = |bound: &Bound| bound.constraint.parse::<usize>().ok();
    let is_set = |position: usize| {
        let Bound { constraint, is_output, .. } = &bounds[position];
        !is_output || constraint.contains('+') || bounds.iter().any(|other| tied(other) == Some(position))
    };
    let set: Vec<bool> = (0..bounds.len()).map(is_set).collect();
    let Some(effects) = instructions::decode(l.types.abi.architecture, &template, &names, &set) else {
        return unknown(l, &template, &bounds, at);
    };
    let (mut registers, mut places) = (FxHashMap::default(), Vec::new());
    for (position, bound) in bounds.iter().enumerate() {
        let place = l.locate(bound.expr)?;
        let is_memory = lies_in_memory(bound.constraint.as_bytes());
        if !is_memory && (!bound.is_output || bound.constraint.contains('+')) {
            let value = l.load(place, bound.expr.at)?;
            for position in [position].into_iter().chain(tied(bound)) {
                registers.insert(Argument::Operand(position), value);
            }
        }
        places.push(place);
    }
    let word = l.types.int(Rank::Long, false);
    for Effect { function, result, arguments } in effects {
        let mut values = Vec::new();
        for argument in &arguments {
            let value = match *argument {
                Argument::Number(number) => l.constant(number.into(), word),
                Argument::Address(position) => {
                    Value { ty: Type::ADDRESS, operand: l.address(places[position], at)? }
                }
                _ => match registers.get(argument) {
                    Some(&value) => value,
                    None => return at.unsupported("an operand of assembly that lies in memory"),
                },
            };
            let is_pointer = matches!(argument, Argument::Address(_)) || function.is_none();
            values.push(if is_pointer { value } else { l.convert(value, word, at)? });
        }
        let value = match function {
            Some(function) => l.call_ours(function, &values, word, at)?,
            None => values[0],
        };
        registers.extend(result.map(|result| (result, value)));
    }
    for (position, place) in
        places.into_iter().enumerate().filter(|&(position, _)| bounds[position].is_output)
    {
        if let Some(&value) = registers.get(&Argument::Operand(position)) {
            let value = l.convert(value, place.ty, at)?;
            l.store(place, value, at)?;
        } else if !lies_in_memory(bounds[position].constraint.as_bytes()) {
            fill_with_input(l, place, at)?;
        }
    }
    Ok(())
}

/// Assembly with no instruction only holds back the optimiser, if each output is its own input.
fn of_host<'a>(l: &mut Lowering<'a>, operands: &[Expr<'a>], at: At) -> Result<()> {
    let open = (at.first..at.last).find(|&index| l.tokens.get(index).text == "(").unwrap_or(at.first);
    let [template, next] = [1, 2].map(|ahead| l.tokens.bytes((open + ahead).min(at.last)));
    if !matches!((template, next), (b"\"\"" | b"\"nop\"" | b"\"pause\"", b")" | b":")) {
        return at.unsupported("inline assembly");
    }
    for bound in bind(l, operands, open, at) {
        if bound.is_output && !bound.constraint.contains('+') {
            return at.unsupported("inline assembly");
        }
        let place = l.locate(bound.expr)?;
        if !lies_in_memory(bound.constraint.as_bytes()) && l.types.scalar(place.ty).is_some() {
            l.load(place, bound.expr.at)?;
        }
    }
    Ok(())
}

fn text(l: &mut Lowering, at: At) -> String {
    l.text_of(&Expr { kind: ExprKind::String, at })
}

/// Each operand with the name and the constraint that stand before it.
fn bind<'e, 'a>(l: &mut Lowering<'a>, operands: &'e [Expr<'a>], open: u32, at: At) -> Vec<Bound<'e, 'a>> {
    let (mut bounds, mut depth, mut colons, mut name) = (Vec::new(), 0, 0, None);
    let mut constraint = String::new();
    for index in open + 1..at.last {
        let token = l.tokens.get(index);
        match (token.text, depth) {
            (":", 0) => colons += 1,
            ("[", 0) => name = Some(l.tokens.get(index + 1).text),
            ("(", 0) => {
                let (name, constraint) = (name.take(), std::mem::take(&mut constraint));
                let bound = |expr| Bound { name, constraint, expr, is_output: colons == 1 };
                bounds.extend(operands.get(bounds.len()).map(bound));
            }
            _ if depth == 0 && colons > 0 && token.kind == lex::Kind::String => {
                constraint += &text(l, At::token(index));
            }
            _ => {}
        }
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
    }
    bounds
}

fn unknown<'a>(l: &mut Lowering<'a>, template: &str, bounds: &[Bound<'_, 'a>], at: At) -> Result<()> {
    let lines: Vec<String> = instructions::lines(template).map(|words| words.join(" ")).collect();
    let quoted: String = lines.join("; ").chars().take(QUOTED).collect();
    let message =
        format!("the assembly `{quoted}` has no model: its outputs are input, and it does nothing else\0");
    let byte = l.types.int(Rank::Char, false);
    let message = l.string_object(byte, message.into_bytes(), at);
    let message = l.load(message, at)?;
    l.call_ours("__bp_machine_gap", &[message], Type::VOID, at)?;
    for bound in bounds {
        let place = l.locate(bound.expr)?;
        if bound.is_output {
            fill_with_input(l, place, at)?;
        }
    }
    // A naked function leaves its result in a register, and has no `return`.
    let returns =
        |line: &String| line == "bx lr" || line == "ret" || line.starts_with("pop") && line.contains("pc");
    if bounds.is_empty() && lines.iter().any(returns) && l.types.scalar(l.frame.result).is_some() {
        let value = input(l, l.frame.result, at)?;
        let result = l.argument(value, at)?;
        l.push(Op::Return(result), at);
    }
    Ok(())
}

fn input(l: &mut Lowering, ty: Type, at: At) -> Result<Value> {
    let ty = l.types.unqualified(ty);
    let slot = Operand::Slot(l.temporary_slot(ty, at)?);
    let size = l.constant(l.fixed_size(ty, at)?.into(), Type::WIDE);
    l.call_ours("__bp_value", &[Value { ty: Type::ADDRESS, operand: slot }, size], Type::VOID, at)?;
    let is_truth = matches!(l.types.kind(ty), Kind::Int { rank: Rank::Bool, .. });
    let stored = if is_truth { l.types.int(Rank::Char, false) } else { ty };
    let value = l.load(Located::memory(stored, slot), at)?;
    if is_truth { l.convert(value, ty, at) } else { Ok(value) }
}

pub(super) fn fill_with_input(l: &mut Lowering, place: Located, at: At) -> Result<()> {
    let value = input(l, place.ty, at)?;
    l.store(place, value, at).map(drop)
}
