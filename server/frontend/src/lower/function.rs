//! Function bodies: their parameters, their result, and what stands in when one cannot be lowered.

use ir::{Argument, Body, Definition, Op, Operand, Parameter, Passing, Raw, Ty};
use rustc_hash::FxHashSet;

use super::code::Code;
use super::place::Place;
use super::{Extent, Lowering, Value};
use crate::lower::context::{Binding, Frame, Mode, Scope, Source, SymbolId};
use crate::syntax::ast::*;
use crate::syntax::lex;
use crate::syntax::options;
use crate::types::{Kind, Type};

impl<'a> Lowering<'a> {
    pub(super) fn lower_waiting(&mut self) -> Result<()> {
        while let Some(id) = self.waiting.pop() {
            let symbol = &mut self.symbols[id.index()];
            let (Some(source), Some(item)) = (symbol.source.take(), symbol.item) else { continue };
            let Operand::Function(function) = self.address_of(id) else { continue };
            let at = self.items[item].at;
            let body = match self.body(id, &source, item) {
                // Added text has no native code of its own.
                Err(error) if self.extent == Extent::Added && self.tokens.is_generated(at.last) => {
                    return Err(error);
                }
                body => body,
            };
            let definition = body.map(Definition::Lowered).unwrap_or_else(|error| {
                // The native code has its own copies of the header functions that it calls.
                self.waiting.truncate(self.frame.flow.waiting_before);
                // The library has its own copy of what its headers define `extern inline`.
                if self.tokens.is_system(at.last)
                    && !self.tokens.is_generated(at.last)
                    && !self.symbols[id.index()].is_internal
                {
                    return Definition::External;
                }
                let reason = format!("{} on line {}", error.reason, self.span(error.at).line);
                Definition::Native { reason, mentions: self.mentions(at) }
            });
            let span = self.span(at);
            let function = &mut self.program.functions[function.index()];
            (function.definition, function.span, function.ty) = (definition, span, source.ty.id());
        }
        self.frame = Frame::outside();
        Ok(())
    }

    /// The functions and globals whose names occur in the text.
    pub(super) fn mentions(&mut self, at: At) -> Vec<Operand> {
        let mut named = FxHashSet::default();
        let mut mentions = Vec::new();
        let scopes = std::mem::take(&mut self.frame.scopes);
        for token in &self.tokens.list[at.first as usize..=at.last as usize] {
            if token.kind == lex::Kind::Word
                && named.insert(token.text)
                && !token.text.starts_with("__builtin_")
                && let Some(Binding::Symbol(id)) =
                    self.lookup(token.text).or(self.linked.get(token.text).copied().map(Binding::Symbol))
                && self.symbols[id.index()].source.is_none()
            {
                mentions.push(self.address_of(id));
            }
        }
        self.frame.scopes = scopes;
        mentions
    }

    fn body(&mut self, id: SymbolId, source: &Source<'a>, item: usize) -> Result<Body> {
        let (item, name) = (&self.items[item], self.symbols[id.index()].name.text);
        let own = self.symbols[id.index()].wraps.filter(|_| !self.tokens.dialect.clang);
        let wraps = own.or_else(|| options::wraps(self.tokens.options(item.at.first))) == Some(true);
        self.frame =
            Frame { name, wraps, mode: Mode::Run, scopes: vec![Scope::default()], ..Frame::outside() };
        self.frame.flow.waiting_before = self.waiting.len();
        let (Some(text), Some(signature)) = (&item.body, self.types.signature(source.ty).cloned()) else {
            return item.at.unsupported("a body for what is no function");
        };
        let statements;
        (statements, self.frame.addressed) = self.parser.body(&text.text)?;
        self.frame.result = self.types.unqualified(signature.result);
        let result = self.passing(signature.result, item.at)?;
        let has_prototype = self.types.signature(self.symbols[id.index()].ty).is_some_and(|s| s.is_prototype);
        let mut parameters = Vec::new();
        for parameter in &source.parameters {
            parameters.extend(self.parameter(parameter, &source.declarations, has_prototype)?);
        }
        self.block(&statements)?;
        let end = At::token(item.at.last);
        let is_main = name == "main" && result == Some(Passing::Scalar(Ty::I32));
        self.push(Op::Return(is_main.then_some(Argument::Scalar(Operand::Const(Raw(0), Ty::I32)))), end);
        self.finish_jumps(end)?;
        let Some(code) = self.frame.code.finish() else {
            return item.at.unsupported("a jump to no single label");
        };
        let Code { regs, slots, .. } = std::mem::replace(&mut self.frame.code, Code::new());
        let mut body = Body { regs, slots, parameters, variadic: signature.variadic, result, code };
        super::lifetime::mark_brief_slots(&mut body);
        body.code.shrink_to_fit();
        body.regs.shrink_to_fit();
        Ok(body)
    }

    fn parameter(
        &mut self,
        parameter: &TypeName<'a>,
        old: &[Declaration<'a>],
        has_prototype: bool,
    ) -> Result<Option<Parameter>> {
        let mut name = parameter.declarator.name.unwrap_or(Word { text: "", at: parameter.specifiers.at });
        let mut declarators =
            old.iter().flat_map(|d| d.declarators.iter().map(move |each| (&d.specifiers, each)));
        let (specifiers, declarator) = declarators
            .find(|(_, declarator)| declarator.name.is_some_and(|declared| declared.text == name.text))
            .unwrap_or((&parameter.specifiers, &parameter.declarator));
        name = declarator.name.unwrap_or(name);
        let base = self.base_type(specifiers)?;
        // The outermost length of an array parameter is lost with its type, so it needs no code.
        let ty = match declarator.steps[..] {
            [.., Step::Array(_), Step::Array(_) | Step::Pointer { .. }] => {
                self.declared_type(base, specifiers, declarator)?
            }
            _ => self.unevaluated(|this| this.declared_type(base, specifiers, declarator))?,
        };
        let ty = self.types.decayed(ty);
        let sent = match self.types.kind(ty) {
            Kind::Float(Ty::F32) if !has_prototype => Type::DOUBLE,
            _ => self.types.promoted(ty),
        };
        let Some(passing) = self.passing(sent, name.at)? else { return Ok(None) };
        let variable = self.variable(name, ty, None)?;
        Ok(Some(match (passing, variable.place) {
            (Passing::Record(shape), Place::Memory(Operand::Slot(slot))) => Parameter::Record(slot, shape),
            (_, Place::Register(reg)) if sent == ty => Parameter::Scalar(reg),
            (Passing::Scalar(scalar), _) => {
                let reg = self.frame.code.temporary(scalar);
                let value = self.convert(Value { ty: sent, operand: Operand::Reg(reg) }, ty, name.at)?;
                self.store(variable, value, name.at)?;
                Parameter::Scalar(reg)
            }
            _ => return name.at.unsupported("a parameter of this type"),
        }))
    }
}
