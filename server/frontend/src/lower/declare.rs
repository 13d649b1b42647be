//! Declarations, at file scope and in blocks.

use ir::{Definition, Op, Operand, Role, Ty, Variable};

use super::place::{Located, Place};
use super::specifier::find;
use super::{Extent, Frame, Lowering};
use crate::lower::context::{Binding, Source, SymbolId};
use crate::syntax::ast::*;
use crate::syntax::options;
use crate::types::{Kind, Length, Node, Type};

/// The priority of a constructor or destructor that names none.
const DEFAULT_PRIORITY: u32 = 65535;

/// The role of the functions that a variable in this section points to.
fn role_in(section: &str) -> Option<Role> {
    let (name, priority) = section
        .rsplit_once('.')
        .and_then(|(name, number)| Some((name, number.parse().ok()?)))
        .unwrap_or((section, DEFAULT_PRIORITY));
    match name {
        ".preinit_array" => Some(Role::Constructor(0)),
        ".init_array" | ".ctors" => Some(Role::Constructor(priority)),
        ".fini_array" | ".dtors" => Some(Role::Destructor(priority)),
        _ => None,
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn top_level(&mut self, index: usize) -> Result<()> {
        let item = &self.items[index];
        let mut declarations = self.parser.declarations(&item.head)?;
        if declarations.is_empty() {
            return item.at.unsupported("a declaration of nothing");
        }
        let mut head = declarations.remove(0);
        self.frame = Frame::outside();
        self.frame.item = Some(index);
        self.frame.is_definition = item.body.is_some();
        self.declaration(&head, item.body.is_none())?;
        if item.body.is_none() {
            return Ok(());
        }
        let declarator = head.declarators.swap_remove(0);
        let id = declarator.name.and_then(|name| self.linked.get(name.text).copied());
        let (Some(id), Some(Step::Function { parameters, .. }), Some(ty)) =
            (id, declarator.steps.into_iter().next_back(), self.frame.declared)
        else {
            return item.at.unsupported("a body for what is no function");
        };
        if self.extent == Extent::Added
            && !self.tokens.is_system(item.at.last)
            && !self.tokens.is_generated(item.at.last)
        {
            self.edits.extend(self.braces_before(item.at.last).map(|at| (at, "{}".to_owned())));
            return Ok(());
        }
        let symbol = &mut self.symbols[id.index()];
        symbol.source = Some(Box::new(Source { ty, parameters, declarations }));
        symbol.item = Some(index);
        if self.tokens.is_generated(item.at.last) {
            symbol.role = Role::Generated;
        }
        if !self.tokens.is_system(item.at.last) || symbol.role != Role::Ordinary || symbol.operand.is_some() {
            self.waiting.push(id);
        }
        Ok(())
    }

    /// The block that ends at this token.
    fn braces_before(&self, last: u32) -> Option<At> {
        let mut depth = 0;
        let first = (0..=last).rev().find(|&index| {
            let text = self.tokens.get(index).text;
            depth += i32::from(text == "}") - i32::from(text == "{");
            depth == 0
        })?;
        Some(At { first, last })
    }

    /// `stands_alone` says that another declaration may be written after this one.
    pub(super) fn declaration(&mut self, declaration: &Declaration<'a>, stands_alone: bool) -> Result<()> {
        let Declaration { specifiers, declarators, at } = declaration;
        if let (Some(tag), None, None) = (specifiers.name, &specifiers.members, declarators[0].name)
            && (specifiers.has("struct") || specifiers.has("union"))
            && self.lookup_tag(tag, true).is_none()
        {
            self.new_record(Some(tag), specifiers.has("union"));
        }
        let mut base = self.base_type(specifiers)?;
        if stands_alone {
            self.assert_layout(declaration, base);
        }
        for declarator in declarators {
            let Some(name) = declarator.name else { continue };
            if let (true, Some(Initializer::Expr(value))) =
                (specifiers.has("__auto_type"), &declarator.initializer)
            {
                base = self.unevaluated(|this| this.value(value))?.ty;
            }
            let ty = self.declared_type(base, specifiers, declarator)?;
            self.frame.declared = Some(ty);
            let attributes = [&specifiers.attributes[..], &declarator.attributes];
            let align = self.alignment(attributes)?;
            let is_linked = self.frame.scopes.is_empty()
                || specifiers.has("extern")
                || self.types.signature(ty).is_some();
            if specifiers.has("typedef") {
                if let (Kind::Record(id), Some(_)) =
                    (self.types.kind(ty), find(attributes, "transparent_union"))
                {
                    self.types.records[id.index()].is_transparent = true;
                }
                let node = self.types.node(ty);
                let ty =
                    self.types.intern(Node { typedef: Some(name.text), align: align.or(node.align), ..node });
                self.bind(name.text, Binding::Typedef(ty));
            } else if is_linked || specifiers.has("static") {
                let id = if is_linked { self.linked_symbol(name, ty)? } else { self.new_symbol(name, ty) };
                self.bind(name.text, Binding::Symbol(id));
                self.describe(id, specifiers, attributes, align)?;
                self.define_global(id, name, specifiers, declarator, *at)?;
            } else {
                let cleanup = find(attributes, "cleanup").and_then(|attribute| attribute.argument.as_ref());
                if cleanup.is_some() {
                    self.frame.addressed.insert(name.text);
                }
                let variable = self.local(name, ty, align, declarator.initializer.as_ref())?;
                if let Some(Attribute { argument: Some(register), .. }) = find(attributes, "asm")
                    && self.types.abi.is_foreign()
                {
                    let label = At { first: register.at.first - 2, last: register.at.last + 1 };
                    self.edits.extend(self.tokens.dialect.is_stand_in.then(|| (label, String::new())));
                    if declarator.initializer.is_none() {
                        super::assembly::fill_with_input(self, variable, name.at)?;
                    }
                }
                if let Some(function) = cleanup {
                    self.add_cleanup(function, variable)?;
                }
            }
        }
        Ok(())
    }

    fn describe(
        &mut self,
        id: SymbolId,
        specifiers: &Specifiers<'a>,
        attributes: [&[Attribute<'a>]; 2],
        align: Option<u32>,
    ) -> Result<()> {
        for Attribute { name, argument } in attributes.into_iter().flatten() {
            match (*name, argument) {
                ("asm", Some(label)) => self.symbols[id.index()].label = Some(self.text_of(label)),
                ("alias", Some(target)) => self.symbols[id.index()].alias = Some(self.text_of(target)),
                ("weak", _) => self.symbols[id.index()].is_weak = true,
                ("noreturn", _) => self.symbols[id.index()].never_returns = true,
                ("constructor" | "destructor", priority) => {
                    let priority = priority
                        .as_ref()
                        .map_or(Ok(DEFAULT_PRIORITY), |p| self.integer(p).map(|p| p as u32))?;
                    let role = if *name == "constructor" { Role::Constructor } else { Role::Destructor };
                    self.symbols[id.index()].role = role(priority);
                }
                ("section", Some(section)) => {
                    let section = self.text_of(section);
                    let symbol = &mut self.symbols[id.index()];
                    symbol.lists = role_in(&section);
                    symbol.serves_interrupts |=
                        section.contains("vect") && self.types.signature(symbol.ty).is_none();
                }
                ("interrupt" | "isr", _) => self.symbols[id.index()].serves_interrupts = true,
                ("optimize", Some(Expr { at, .. })) => {
                    let text: Vec<u8> =
                        (at.first..=at.last).flat_map(|index| self.tokens.bytes(index)).copied().collect();
                    self.symbols[id.index()].wraps = options::wraps(&String::from_utf8_lossy(&text));
                }
                ("ifunc", _) => return specifiers.at.unsupported("an indirect function"),
                _ => {}
            }
        }
        let symbol = &mut self.symbols[id.index()];
        symbol.is_internal |= specifiers.has("static");
        // Whichever of the C99 and GNU rules holds, a weak definition of an inline function does no harm.
        symbol.is_external |=
            !specifiers.has("inline") && (self.frame.is_definition || symbol.item.is_none());
        symbol.is_external &= !(specifiers.has("inline") && self.frame.is_definition);
        symbol.is_thread_local |= specifiers.has("_Thread_local");
        symbol.never_returns |= specifiers.has("_Noreturn");
        symbol.align = symbol.align.max(align.unwrap_or(1));
        Ok(())
    }

    fn define_global(
        &mut self,
        id: SymbolId,
        name: Word<'a>,
        specifiers: &Specifiers<'a>,
        declarator: &Declarator<'a>,
        at: At,
    ) -> Result<()> {
        let ty = self.symbols[id.index()].ty;
        if self.types.signature(ty).is_some() || specifiers.has("extern") && declarator.initializer.is_none()
        {
            return Ok(());
        }
        // Clang takes the value of a constant variable for the length, which is not known here.
        if !self.frame.scopes.is_empty() && matches!(self.types.kind(ty), Kind::Array(_, Length::Variable(_)))
        {
            return at.unsupported("a static array whose length is not a constant");
        }
        let Operand::Global(global) = self.address_of(id) else {
            return at.unsupported("a function as a variable");
        };
        self.program.globals[global.index()].span = self.span(name.at);
        let Some(initializer) = &declarator.initializer else {
            self.symbols[id.index()].is_tentative = true;
            return Ok(());
        };
        self.symbols[id.index()].item = self.frame.item;
        match self.define_static(global, ty, initializer) {
            Ok(ty) => self.symbols[id.index()].ty = ty,
            Err(error) if self.frame.scopes.is_empty() => {
                let mentions = self.mentions(at);
                self.program.globals[global.index()].definition =
                    Definition::Native { reason: error.reason, mentions };
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Makes room for an automatic variable and binds its name.
    pub(super) fn variable(&mut self, name: Word<'a>, ty: Type, align: Option<u32>) -> Result<Located> {
        let variable = Variable { name: name.text.to_owned(), ty: ty.id(), span: self.span(name.at) };
        let needs_memory = self.frame.addressed.contains(name.text) || self.types.node(ty).is_volatile;
        let address = match (self.types.scalar(ty), self.types.kind(ty)) {
            (Some(scalar), _) if !needs_memory => {
                let reg = self.frame.code.temporary(scalar);
                self.frame.code.regs[reg.index()].variable = Some(Box::new(variable));
                self.bind(name.text, Binding::Register(reg, ty));
                return Ok(Located { ty, place: Place::Register(reg) });
            }
            (_, Kind::Array(_, Length::Variable(size))) => {
                let to = self.frame.code.temporary(Ty::Ptr);
                self.push(
                    Op::Alloca { to, size: Operand::Reg(size), array: Some(Box::new(variable)) },
                    name.at,
                );
                Operand::Reg(to)
            }
            _ => Operand::Slot(self.slot(name, ty, align)?),
        };
        self.end_with_block(address);
        self.bind(name.text, Binding::Memory(address, ty));
        Ok(Located::memory(ty, address))
    }

    fn local(
        &mut self,
        name: Word<'a>,
        ty: Type,
        align: Option<u32>,
        initializer: Option<&Initializer<'a>>,
    ) -> Result<Located> {
        let mut variable = self.variable(name, ty, align)?;
        match (initializer, variable.place) {
            (Some(initializer), Place::Memory(Operand::Slot(slot))) => {
                variable.ty = self.initialize_slot(slot, ty, initializer, name.at)?;
                self.bind(name.text, Binding::Memory(Operand::Slot(slot), variable.ty));
            }
            (Some(initializer), _) => {
                let value = self.scalar_initializer(ty, initializer)?;
                self.store(variable, value, name.at)?;
            }
            (None, Place::Register(reg)) => self.push(Op::Uninit(Operand::Reg(reg)), name.at),
            (None, Place::Memory(slot @ Operand::Slot(_))) => self.push(Op::Uninit(slot), name.at),
            (None, _) => {}
        }
        Ok(variable)
    }
}
