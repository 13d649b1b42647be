//! Functions and variables of static storage. One enters the IR when it is defined or first used.

use ir::{Definition, FunctionId, GlobalId, Initial, Linkage, Operand, Role, UnitId};

use super::{Extent, Lowering};
use crate::lower::context::{Source, SymbolId};
use crate::syntax::ast::{At, Result, Word};
use crate::syntax::spell::Name;
use crate::types::{Kind, Length, Type};

pub struct Symbol<'a> {
    pub name: Word<'a>,
    pub ty: Type,
    pub is_internal: bool,
    pub is_weak: bool,
    /// Some declaration at file scope makes the definition an external one, as C99's `inline` alone does not.
    pub is_external: bool,
    pub is_tentative: bool,
    pub is_thread_local: bool,
    pub never_returns: bool,
    pub align: u32,
    pub label: Option<String>,
    pub alias: Option<String>,
    pub role: Role,
    /// The role of the functions that it points to, if it lies in a section such as `.init_array`.
    pub lists: Option<Role>,
    /// It has the attribute `interrupt`, or is a table in a section for vectors.
    pub serves_interrupts: bool,
    /// What its `optimize` attribute says of signed overflow.
    pub wraps: Option<bool>,
    pub operand: Option<Operand>,
    /// A body that is not yet lowered.
    pub source: Option<Box<Source<'a>>>,
    /// The top-level item that defines it.
    pub item: Option<usize>,
}

impl<'a> Lowering<'a> {
    pub(super) fn new_symbol(&mut self, name: Word<'a>, ty: Type) -> SymbolId {
        self.symbols.push(Symbol {
            name,
            ty,
            is_internal: false,
            is_weak: self.tokens.weak.contains(name.text),
            is_external: false,
            is_tentative: false,
            is_thread_local: false,
            never_returns: false,
            align: 1,
            label: None,
            alias: None,
            role: Role::Ordinary,
            lists: None,
            serves_interrupts: false,
            wraps: None,
            operand: None,
            source: None,
            item: None,
        });
        SymbolId::new(self.symbols.len() - 1)
    }

    /// Declares a name with linkage, and keeps the type that says most.
    pub(super) fn linked_symbol(&mut self, name: Word<'a>, ty: Type) -> Result<SymbolId> {
        self.consult_headers(Name::Ordinary(name.text));
        let id = self.linked.get(name.text).copied().unwrap_or_else(|| self.new_symbol(name, ty));
        self.linked.insert(name.text, id);
        let symbol = &mut self.symbols[id.index()];
        let says_less = match (self.types.signature(symbol.ty), self.types.signature(ty)) {
            (Some(old), Some(new)) => old.is_prototype && !new.is_prototype,
            (None, None) => matches!(self.types.kind(ty), Kind::Array(_, Length::Unknown)),
            _ => return name.at.unsupported("a name that is both a function and a variable"),
        };
        if !says_less {
            symbol.ty = ty;
        }
        Ok(id)
    }

    /// Its address. [`Self::finish_symbols`] fills in what later declarations may still change.
    pub(super) fn address_of(&mut self, id: SymbolId) -> Operand {
        let Symbol { name, ty, operand, .. } = self.symbols[id.index()];
        let operand = operand.unwrap_or_else(|| match self.types.kind(ty) {
            Kind::Function(_) => {
                self.program.functions.push(ir::Function {
                    name: name.text.to_owned(),
                    symbol: String::new(),
                    linkage: Linkage::External,
                    unit: UnitId(0),
                    span: self.span(name.at),
                    ty: ty.id(),
                    role: Role::Ordinary,
                    definition: Definition::External,
                });
                Operand::Function(FunctionId::new(self.program.functions.len() - 1))
            }
            _ => Operand::Global(self.new_global(name.text, ty, name.at, Definition::External)),
        });
        self.symbols[id.index()].operand = Some(operand);
        operand
    }

    pub(super) fn new_global(
        &mut self,
        name: &str,
        ty: Type,
        at: At,
        definition: Definition<Initial>,
    ) -> GlobalId {
        let id = GlobalId::new(self.program.globals.len());
        self.program.globals.push(ir::Global {
            name: name.to_owned(),
            symbol: format!("{name}__{}_{}{}", self.suffix, self.extent.letter(), id.0),
            linkage: Linkage::Internal,
            unit: UnitId(0),
            span: self.span(at),
            ty: ty.id(),
            size: self.types.size(ty).unwrap_or(0),
            align: self.types.align(ty),
            read_only: self.types.node(self.types.innermost(ty)).is_const,
            thread_local: false,
            definition,
        });
        id
    }

    pub(super) fn finish_symbols(&mut self) -> Result<()> {
        for index in 0..self.symbols.len() {
            if self.extent == Extent::Whole {
                self.resolve_alias(SymbolId::new(index))?;
            }
            if self.symbols[index].is_tentative
                && let Kind::Array(element, Length::Unknown) = self.types.kind(self.symbols[index].ty)
            {
                self.symbols[index].ty = self.types.plain(Kind::Array(element, Length::Fixed(1)));
            }
            let symbol = &self.symbols[index];
            let (text, suffix) = (symbol.name.text, &self.suffix);
            let name = match &symbol.label {
                // Each extent must give it the same.
                _ if symbol.is_internal && self.linked.get(text) == Some(&SymbolId::new(index)) => {
                    format!("{}__{suffix}", ir::ascii_name(text))
                }
                _ if symbol.is_internal => {
                    format!("{}__{suffix}_{}s{index}", ir::ascii_name(text), self.extent.letter())
                }
                Some(label) => label.clone(),
                None => symbol.name.text.to_owned(),
            };
            let linkage = |yields: bool| match (symbol.is_internal, symbol.is_weak || yields) {
                (true, _) => Linkage::Internal,
                (_, true) => Linkage::Weak,
                _ => Linkage::External,
            };
            match symbol.operand {
                Some(Operand::Function(id)) => {
                    let function = &mut self.program.functions[id.index()];
                    let is_defined = !matches!(function.definition, Definition::External);
                    (function.symbol, function.linkage) = (name, linkage(is_defined && !symbol.is_external));
                    function.role = if is_defined { symbol.role } else { Role::Ordinary };
                }
                Some(Operand::Global(id)) => {
                    let global = &mut self.program.globals[id.index()];
                    let is_tentative =
                        symbol.is_tentative && matches!(global.definition, Definition::External);
                    if is_tentative {
                        global.definition = Definition::Lowered(Initial::default());
                    }
                    (global.symbol, global.linkage, global.ty) =
                        (name, linkage(is_tentative), symbol.ty.id());
                    global.size = global.size.max(self.types.size(symbol.ty).unwrap_or(0));
                    global.align = symbol.align.max(self.types.align(symbol.ty));
                    global.thread_local = symbol.is_thread_local;
                }
                _ => {}
            }
        }
        if self.extent == Extent::Whole { self.assign_hooks() } else { Ok(()) }
    }

    fn assign_hooks(&mut self) -> Result<()> {
        for symbol in &self.symbols {
            let (Some(role), Some(Operand::Global(list))) = (symbol.lists, symbol.operand) else { continue };
            for address in self.program.globals[list.index()].addresses() {
                let Operand::Function(hook) = address.of else { continue };
                let hook = &mut self.program.functions[hook.index()];
                if matches!(hook.definition, Definition::External) {
                    return symbol.name.at.unsupported("a start-up hook that another file defines");
                }
                hook.role = role;
            }
        }
        Ok(())
    }

    /// An alias of a function gets a copy of its body.
    fn resolve_alias(&mut self, id: SymbolId) -> Result<()> {
        let Some(alias) = self.symbols[id.index()].alias.clone() else { return Ok(()) };
        let target = self.linked.get(alias.as_str()).and_then(|target| self.symbols[target.index()].operand);
        match (self.address_of(id), target) {
            (Operand::Function(own), Some(Operand::Function(target)))
                if self.program.function(target).body().is_some() =>
            {
                self.program.functions[own.index()].definition =
                    self.program.function(target).definition.clone();
                Ok(())
            }
            _ => self.symbols[id.index()].name.at.unsupported("an alias of anything but a plain function"),
        }
    }
}

impl Extent {
    /// Keeps the nameless objects of one from those of the other.
    fn letter(self) -> &'static str {
        if self == Extent::Added { "a" } else { "" }
    }
}
