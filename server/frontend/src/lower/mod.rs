//! Resolves names and types, and emits the IR, in one pass over the syntax trees.

mod assembly;
mod assertions;
mod atomic;
mod builtin;
mod call;
mod code;
mod context;
mod convert;
mod declare;
mod emit;
mod expression;
mod fold;
mod function;
mod handlers;
mod image;
mod initializer;
mod instructions;
mod lifetime;
mod literal;
mod native;
mod operator;
mod place;
mod scope;
mod specifier;
mod statement;
mod symbol;

use std::hash::BuildHasher;

use ir::{Operand, Program, Span};
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::scope::Headers;
use self::symbol::Symbol;
use crate::lower::context::{Frame, Scope};
use crate::syntax::ast::{At, Result};
use crate::syntax::lex::Tokens;
use crate::syntax::options;
use crate::syntax::parse::Parser;
use crate::syntax::spell::Item;
use crate::types::{Type, Types};
use crate::{Layouts, Lowered, Source};

/// What the compiler declares by itself.
pub const PRELUDE: &str = include_str!("prelude.h");

/// The result of an expression. For a record the operand is its address, and for `void` it means nothing.
#[derive(Clone, Copy, Debug)]
struct Value {
    ty: Type,
    operand: Operand,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// The user's functions are only declared.
    Added,
}

struct Lowering<'a> {
    extent: Extent,
    tokens: &'a Tokens<'a>,
    items: &'a [Item<'a>],
    parser: Parser<'a>,
    types: Types<'a>,
    program: Program,
    /// Makes the symbols of this unit's internal names differ from any other unit's.
    suffix: String,
    file_scope: Scope<'a>,
    headers: Headers<'a>,
    symbols: Vec<Symbol<'a>>,
    /// The symbols with linkage, also those that only a block declares.
    linked: FxHashMap<&'a str, context::SymbolId>,
    /// Functions whose bodies are still to be lowered.
    waiting: Vec<context::SymbolId>,
    strings: FxHashMap<(Type, Vec<u8>), ir::GlobalId>,
    frame: Frame<'a>,
    /// Each with the token that it follows.
    assertions: Vec<(u32, String)>,
    /// What the compiler is to read in place of these tokens.
    edits: Vec<(At, String)>,
}

pub fn unit<'a>(
    tokens: &'a Tokens<'a>,
    items: &'a [Item<'a>],
    source: &Source,
    extent: Extent,
) -> Result<Lowered> {
    let mut lowering = Lowering {
        extent,
        tokens,
        items,
        parser: Parser::new(tokens),
        types: Types::new(tokens.dialect.abi),
        program: Program { abi: tokens.dialect.abi, files: tokens.files.clone(), ..Program::default() },
        suffix: format!("{:016x}", FxBuildHasher.hash_one(source)),
        file_scope: Scope::default(),
        headers: Headers::default(),
        symbols: Vec::new(),
        linked: FxHashMap::default(),
        waiting: Vec::new(),
        strings: FxHashMap::default(),
        frame: Frame::outside(),
        assertions: Vec::new(),
        edits: Vec::new(),
    };
    for index in 0..items.len() {
        lowering.item(index)?;
        lowering.lower_waiting()?;
    }
    lowering.finish_symbols()?;
    let abi = tokens.dialect.abi;
    let native_code = (!abi.is_foreign() && extent == Extent::Whole)
        .then(|| lowering.native_code(source))
        .flatten()
        .map(Into::into);
    lowering.program.handlers = handlers::find(&mut lowering);
    let mut program = lowering.program;
    program.types = lowering.types.export();
    let has_floats = program.bodies().any(|(_, body)| body.regs.iter().any(|reg| reg.ty.is_float()));
    let has_long_doubles =
        program.bodies().any(|(_, body)| body.regs.iter().any(|reg| reg.ty == ir::Ty::F80));
    let implied = match abi.architecture {
        ir::Architecture::Host | ir::Architecture::Arm => None,
        ir::Architecture::I386 => tokens.dialect.has_excess_precision.then_some("-mfpmath=387"),
        _ => has_long_doubles.then_some("-mlong-double-128"),
    };
    // The flags of a compiler that stands in for another only make its sizes the right ones.
    let unhonoured = tokens
        .all_options()
        .flat_map(str::split_whitespace)
        .filter(|option| !(tokens.dialect.is_stand_in && option.starts_with("-mlong-double")))
        .chain(implied)
        .flat_map(|text| options::unhonoured(text, has_floats))
        .map(str::to_owned)
        .chain(handlers::lasting_sections(tokens).filter(|_| abi.is_bare))
        .collect();
    program.units.push(ir::Unit { path: source.absolute_path(), native_code, unhonoured });
    let offset = |byte: u32| (byte as usize).checked_sub(PRELUDE.len());
    let place = |(token, text)| Some((offset(tokens.get(token).end)?, text));
    let range = |(at, text): (At, String)| {
        Some((offset(tokens.get(at.first).start)?..offset(tokens.get(at.last).end)?, text))
    };
    let edits = lowering.edits.into_iter().chain(handlers::foreign_attributes(tokens));
    let claims = lowering.assertions.into_iter().filter_map(place).collect();
    Ok(Lowered { program, layouts: Layouts { claims, edits: edits.filter_map(range).collect() } })
}

impl Lowering<'_> {
    fn span(&self, at: At) -> Span {
        let (first, last) = (self.tokens.spans[at.first as usize], self.tokens.spans[at.last as usize]);
        if first.file != last.file || (last.end_line, last.end_column) < (first.end_line, first.end_column) {
            return first;
        }
        Span { end_line: last.end_line, end_column: last.end_column, ..first }
    }
}
