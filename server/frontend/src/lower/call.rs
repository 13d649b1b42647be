//! Calls, and how values cross them.

use ir::{Argument, Call, Destination, Op, Operand, Passing, Ty};

use super::place::Located;
use super::{Lowering, Value};
use crate::lower::context::{Binding, Mode, SymbolId};
use crate::syntax::ast::*;
use crate::types::{Kind, Rank, Signature, Type};

impl<'a> Lowering<'a> {
    /// `None` for `void`.
    pub(super) fn passing(&self, ty: Type, at: At) -> Result<Option<Passing>> {
        let passing = match self.types.kind(ty) {
            Kind::Void => return Ok(None),
            Kind::Opaque { what, .. } => return at.unsupported(what),
            Kind::Record(_) => self.types.shape(ty).map(Passing::Record),
            _ => self.types.scalar(self.types.promoted(ty)).map(Passing::Scalar),
        };
        passing.map_or_else(|| at.unsupported("passing a value of this type"), |passing| Ok(Some(passing)))
    }

    pub(super) fn argument(&mut self, value: Value, at: At) -> Result<Option<Argument>> {
        Ok(match (self.passing(value.ty, at)?, value.operand) {
            (None, _) => None,
            (Some(Passing::Scalar(_)), _) => Some(Argument::Scalar(self.promote(value, at)?.operand)),
            (Some(Passing::Record(shape)), slot @ Operand::Slot(id))
                if self.frame.code.slots[id.index()].size == shape.size =>
            {
                Some(Argument::Record(slot, shape))
            }
            (Some(Passing::Record(shape)), _) => {
                let slot = Operand::Slot(self.temporary_slot(value.ty, at)?);
                self.store(Located::memory(value.ty, slot), value, at)?;
                Some(Argument::Record(slot, shape))
            }
        })
    }

    /// Emits an instruction that yields a value of type `ty` as a call does.
    pub(super) fn receive(
        &mut self,
        ty: Type,
        at: At,
        op: impl FnOnce(Option<Destination>) -> Op,
    ) -> Result<Value> {
        let ty = self.types.unqualified(ty);
        match self.passing(ty, at)? {
            None => {
                self.push(op(None), at);
                Ok(self.nothing())
            }
            Some(Passing::Scalar(scalar)) => {
                let operand = self.define(scalar, at, |reg| op(Some(Destination::Scalar(reg))));
                let own = self.types.scalar(ty).unwrap_or(scalar);
                Ok(Value { ty, operand: self.resize(operand, false, own, at) })
            }
            Some(Passing::Record(shape)) => {
                let slot = self.temporary_slot(ty, at)?;
                self.push(op(Some(Destination::Record(slot, shape))), at);
                Ok(Value { ty, operand: Operand::Slot(slot) })
            }
        }
    }

    pub(super) fn call(&mut self, callee: &Expr<'a>, arguments: &[Expr<'a>], at: At) -> Result<Located> {
        let mut symbol = None;
        if let ExprKind::Name(name) = callee.kind {
            if let Some(result) = self.builtin(name, arguments, at)? {
                return Ok(result);
            }
            symbol = self.callee(Word { text: name, at: callee.at })?;
        }
        let pointer = match symbol {
            Some(id) => {
                let function = self.symbol_object(id);
                self.load(function, callee.at)?
            }
            None => self.value(callee)?,
        };
        let signature = self.types.pointee(pointer.ty).and_then(|ty| self.types.signature(ty)).cloned();
        let Some(signature) = signature else { return at.unsupported("a call of what is no function") };
        let mut passed = vec![None; arguments.len()];
        for turn in 0..arguments.len() {
            let index = if self.tokens.dialect.clang { turn } else { arguments.len() - 1 - turn };
            let parameter = signature.parameters.get(index).filter(|_| signature.is_prototype);
            passed[index] = self.pass(&arguments[index], parameter.map(|&(_, ty)| ty))?;
        }
        let fixed = match signature {
            Signature { is_prototype: false, .. } => Some(arguments.len() as u32),
            _ => signature.variadic.then_some(signature.parameters.len() as u32),
        };
        let arguments = passed.into_iter().flatten().collect();
        let call = |result| Op::Call(Box::new(Call { callee: pointer.operand, arguments, fixed, result }));
        let value = self.receive(signature.result, at, call)?;
        if symbol.is_some_and(|id| self.symbols[id.index()].never_returns) {
            self.push(Op::Unreachable, at);
        }
        Ok(self.located(value))
    }

    /// A row that is passed as a string ends with the row. As plain memory it may stand for those after it too.
    fn takes_row_as_text(&mut self, argument: &Expr<'a>, parameter: Option<Type>) -> bool {
        let is_text = |this: &mut Self, ty: Type| {
            let ty = this.types.decayed(ty);
            this.types
                .pointee(ty)
                .is_some_and(|to| matches!(this.types.kind(to), Kind::Int { rank: Rank::PlainChar, .. }))
        };
        self.frame.mode == Mode::Run
            && parameter.is_none_or(|ty| is_text(self, ty))
            && self
                .type_of(argument)
                .is_ok_and(|ty| matches!(self.types.kind(ty), Kind::Array(..)) && is_text(self, ty))
    }

    fn pass(&mut self, argument: &Expr<'a>, parameter: Option<Type>) -> Result<Option<Argument>> {
        let value = match argument.kind {
            ExprKind::Index(..) if self.takes_row_as_text(argument, parameter) => {
                self.row(argument).and_then(|row| self.load(row, argument.at))?
            }
            _ => self.value(argument)?,
        };
        let ty = match parameter.map(|ty| (ty, self.types.kind(ty))) {
            Some((_, Kind::Record(id))) if self.types.record(id).is_transparent => value.ty,
            Some((ty, _)) => self.types.decayed(ty),
            None if self.types.kind(value.ty) == Kind::Float(Ty::F32) => Type::DOUBLE,
            None => value.ty,
        };
        let value = self.coerce(value, ty, argument.at)?;
        self.argument(value, argument.at)
    }

    /// The symbol that a called name stands for, declared now if nothing has declared it.
    fn callee(&mut self, name: Word<'a>) -> Result<Option<SymbolId>> {
        let library = name.text.strip_prefix("__builtin_");
        let declared = match (self.lookup(name.text), library) {
            (Some(Binding::Symbol(id)), Some(_)) => Some(id),
            (Some(Binding::Symbol(id)), None) => return Ok(Some(id)),
            (Some(_), _) => return Ok(None),
            (None, Some(plain)) => match self.lookup(plain) {
                Some(Binding::Symbol(id)) => return Ok(Some(id)),
                _ => return name.at.unsupported(format!("`{}`", name.text)),
            },
            // The compiler knows the C library's types even where no header gave them.
            (None, None) => self.prelude_function(name.text),
        };
        let name = Word { text: library.unwrap_or(name.text), ..name };
        self.consult_headers(crate::syntax::spell::Name::Ordinary(name.text));
        if let Some(&id) = self.linked.get(name.text) {
            return Ok(Some(id));
        }
        let implicit =
            Signature { result: Type::INT, parameters: Vec::new(), variadic: false, is_prototype: false };
        let ty = declared.map_or_else(|| self.types.function(implicit), |id| self.symbols[id.index()].ty);
        let id = self.new_symbol(name, ty);
        self.symbols[id.index()].never_returns =
            declared.is_some_and(|id| self.symbols[id.index()].never_returns);
        self.linked.insert(name.text, id);
        Ok(Some(id))
    }

    fn prelude_function(&mut self, name: &str) -> Option<SymbolId> {
        let mut prelude =
            self.tokens.list.iter().take_while(|token| (token.start as usize) < super::PRELUDE.len());
        let token = prelude.find(|token| token.text.strip_prefix("__builtin_") == Some(name))?;
        let Binding::Symbol(id) = self.lookup(token.text)? else { return None };
        Some(id)
    }

    /// Calls a function of Breachpoint's own, which no header declares.
    pub(super) fn call_ours(
        &mut self,
        name: &'a str,
        values: &[Value],
        result: Type,
        at: At,
    ) -> Result<Value> {
        let parameters = values.iter().map(|value| (None, value.ty)).collect();
        let ty = self.types.function(Signature { result, parameters, variadic: false, is_prototype: true });
        let id = self.linked_symbol(Word { text: name, at }, ty)?;
        let callee = self.address_of(id);
        let arguments: Result<Vec<_>> = values.iter().map(|&value| self.argument(value, at)).collect();
        let arguments = arguments?.into_iter().flatten().collect();
        self.receive(result, at, |result| Op::Call(Box::new(Call { callee, arguments, fixed: None, result })))
    }

    /// Calls `abort`.
    pub(super) fn call_abort(&mut self, at: At) -> Result<Value> {
        self.call(&Expr { kind: ExprKind::Name("__builtin_abort"), at }, &[], at)?;
        Ok(self.nothing())
    }
}
