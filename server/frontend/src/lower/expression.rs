//! Expressions: what each designates, and the branches that conditions make.

use ir::{Op, Operand, Raw, Ty};

use super::code::Label;
use super::emit::int;
use super::place::{Located, Place};
use super::{Lowering, Value};
use crate::lower::context::{Binding, Mode};
use crate::syntax::ast::*;
use crate::types::{Kind, Length, Type};

impl<'a> Lowering<'a> {
    pub(super) fn value(&mut self, expr: &Expr<'a>) -> Result<Value> {
        let object = self.locate(expr)?;
        self.load(object, expr.at)
    }

    pub(super) fn value_as(&mut self, expr: &Expr<'a>, ty: Type) -> Result<Value> {
        let value = self.value(expr)?;
        self.coerce(value, ty, expr.at)
    }

    /// Evaluates an expression whose value nobody reads.
    pub(super) fn effect(&mut self, expr: &Expr<'a>) -> Result<()> {
        match &expr.kind {
            ExprKind::Postfix(operator, operand) => self.step(operator, operand, false, expr.at).map(drop),
            ExprKind::Binary(",", a, b) => self.effect(a).and_then(|()| self.effect(b)),
            ExprKind::Assign(operator, a, b) => self.assignment(operator, a, b, expr.at).map(drop),
            // `(void)x` silences a warning: it is no read of `x`.
            ExprKind::Name(_) => self.locate(expr).map(drop),
            _ => self.value(expr).map(drop),
        }
    }

    /// The type before arrays decay.
    pub(super) fn type_of(&mut self, expr: &Expr<'a>) -> Result<Type> {
        match &expr.kind {
            ExprKind::Type(name) => self.type_name(name),
            _ => self.unevaluated(|this| this.locate(expr)).map(|object| object.ty),
        }
    }

    pub(super) fn locate(&mut self, expr: &Expr<'a>) -> Result<Located> {
        let at = expr.at;
        let value = match &expr.kind {
            ExprKind::Name(name) => return self.name(name, at),
            ExprKind::String => return Ok(self.string(at)),
            ExprKind::Call(callee, arguments) => return self.call(callee, arguments, at),
            ExprKind::Literal(name, initializer) => return self.compound_literal(name, initializer, at),
            ExprKind::Prefix("*", pointer) => {
                return self.value(pointer).and_then(|p| self.dereference(p, at));
            }
            ExprKind::Index(a, b) => {
                let is_nested = self.frame.mode == Mode::Run && matches!(a.kind, ExprKind::Index(..));
                let is_access = is_nested
                    && self.type_of(expr).is_ok_and(|ty| !matches!(self.types.kind(ty), Kind::Array(..)));
                return self.element((a, b), is_access, at);
            }
            ExprKind::Member { base, name, arrow } => {
                let record = if *arrow {
                    self.value(base).and_then(|p| self.dereference(p, at))?
                } else {
                    self.locate(base)?
                };
                return self.member(record, name, at);
            }
            ExprKind::Number(text) => self.number(text, at)?,
            ExprKind::Character => self.character(at),
            ExprKind::LabelAddress(name) => self.label_address(name),
            ExprKind::Prefix(operator, operand) => self.prefix(operator, operand, at)?,
            ExprKind::Postfix(operator, operand) => self.step(operator, operand, true, at)?,
            ExprKind::Binary(",", a, b) => self.effect(a).and_then(|()| self.value(b))?,
            ExprKind::Binary(operator @ ("&&" | "||"), a, b) => self.logical(*operator == "&&", a, b, at)?,
            ExprKind::Binary(operator, a, b) => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                self.operate(operator, a, b, at)?
            }
            ExprKind::Assign(operator, a, b) => match self.assignment(operator, a, b, at)? {
                (Place::Bits(_, bits), value) => self.fitted(value, bits.width, at),
                (_, value) => value,
            },
            ExprKind::Conditional(condition, a, b) => self.conditional(condition, a.as_deref(), b, at)?,
            ExprKind::Cast(name, operand) => match self.type_name(name)? {
                ty if self.types.kind(ty) == Kind::Void => self.effect(operand).map(|()| self.nothing())?,
                ty => {
                    let outside = self.frame.means_to_wrap;
                    self.frame.means_to_wrap |= self.types.is_signed(ty);
                    let value = self.value(operand);
                    self.frame.means_to_wrap = outside;
                    self.convert(value?, ty, at)?
                }
            },
            ExprKind::Block(statements) => self.block_value(statements, at)?,
            ExprKind::Type(_) => return at.unsupported("a type in place of a value"),
        };
        Ok(self.located(value))
    }

    /// In an access such as `grid[i][j]`, each subscript stays in its row. An address may serve the whole grid.
    fn element(&mut self, (a, b): (&Expr<'a>, &Expr<'a>), is_access: bool, at: At) -> Result<Located> {
        let row = if is_access { self.row(a)? } else { self.locate(a)? };
        let (a, b) = (self.load(row, a.at)?, self.value(b)?);
        self.operate("+", a, b, at).and_then(|pointer| self.dereference(pointer, at))
    }

    /// As [`Self::locate`], but a row of an array of arrays bounds the pointers into it.
    pub(super) fn row(&mut self, expr: &Expr<'a>) -> Result<Located> {
        let ExprKind::Index(outer, index) = &expr.kind else { return self.locate(expr) };
        Ok(match self.element((outer, index), true, expr.at)? {
            Located { ty, place: Place::Memory(address) }
                if matches!(
                    self.types.kind(ty),
                    Kind::Array(_, Length::Fixed(1..) | Length::Variable(..))
                ) =>
            {
                Located { ty, place: Place::Array { address, declared: self.span(expr.at), is_last: false } }
            }
            other => other,
        })
    }

    pub(super) fn dereference(&self, pointer: Value, at: At) -> Result<Located> {
        match self.types.pointee(pointer.ty) {
            Some(ty) => Ok(Located::memory(ty, pointer.operand)),
            None => at.unsupported("an access through what is no pointer"),
        }
    }

    fn name(&mut self, name: &'a str, at: At) -> Result<Located> {
        Ok(match self.lookup(name) {
            Some(Binding::Register(reg, ty)) => Located { ty, place: Place::Register(reg) },
            Some(Binding::Memory(address, ty)) => Located::memory(ty, address),
            Some(Binding::Enumerator(value)) => self.located(value),
            Some(Binding::Symbol(id)) => self.symbol_object(id),
            _ => match name {
                "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__" => return Ok(self.function_name(at)),
                "true" | "false" => self.located(self.constant((name == "true").into(), Type::BOOL)),
                "nullptr" => self.located(self.constant(0, Type::ADDRESS)),
                _ => return at.unsupported(format!("the name `{name}`")),
            },
        })
    }

    pub(super) fn symbol_object(&mut self, id: super::context::SymbolId) -> Located {
        if self.symbols[id.index()].source.is_some() {
            self.waiting.push(id);
        }
        Located::memory(self.symbols[id.index()].ty, self.address_of(id))
    }

    fn prefix(&mut self, operator: &str, operand: &Expr<'a>, at: At) -> Result<Value> {
        match operator {
            "&" => {
                let object = match &operand.kind {
                    ExprKind::Index(a, b) => self.element((a, b), false, operand.at)?,
                    _ => self.locate(operand)?,
                };
                Ok(Value { ty: self.types.pointer(object.ty), operand: self.address(object, at)? })
            }
            "++" | "--" => self.step(operator, operand, false, at),
            "sizeof" => {
                let mut ty = self.type_of(operand)?;
                let is_variable = matches!(self.types.kind(ty), Kind::Array(_, Length::Variable(_)));
                if is_variable && !matches!(operand.kind, ExprKind::Type(_)) {
                    ty = self.locate(operand)?.ty;
                }
                let size = self.size_of(ty, at)?;
                Ok(Value { ty: Type::SIZE, operand: self.resize(size, false, self.types.abi.word(), at) })
            }
            "_Alignof" => self.align_of(operand, at).map(|align| self.constant(align.into(), Type::SIZE)),
            _ => self.value(operand).and_then(|value| self.operate_on_one(operator, value, at)),
        }
    }

    fn align_of(&mut self, operand: &Expr<'a>, at: At) -> Result<u32> {
        let ExprKind::Member { base, name, arrow } = &operand.kind else {
            let is_standard =
                matches!(operand.kind, ExprKind::Type(_)) && !self.tokens.bytes(at.first).starts_with(b"__");
            let ty = self.type_of(operand)?;
            return Ok(if is_standard { self.types.align(ty) } else { self.types.preferred_align(ty) });
        };
        let ty = self.type_of(base)?;
        let ty = self.types.decayed(ty);
        Ok(self.field(self.types.pointee(ty).filter(|_| *arrow).unwrap_or(ty), name, operand.at)?.0.align)
    }

    /// Ends the block with a jump to one of two labels. Gives the answer if it is a constant.
    pub(super) fn branch(
        &mut self,
        condition: &Expr<'a>,
        then: Label,
        otherwise: Label,
    ) -> Result<Option<bool>> {
        match &condition.kind {
            ExprKind::Prefix("!", inner) => Ok(self.branch(inner, otherwise, then)?.map(|known| !known)),
            ExprKind::Binary(operator @ ("&&" | "||"), a, b) => {
                let (both, next) = (*operator == "&&", self.frame.code.label());
                let first = if both { self.branch(a, next, otherwise)? } else { self.branch(a, then, next)? };
                self.frame.code.start(next);
                let second = self.branch(b, then, otherwise)?;
                Ok(if first == Some(both) { second } else { first })
            }
            _ => self.value(condition).and_then(|value| self.branch_on(value, then, otherwise, condition.at)),
        }
    }

    pub(super) fn branch_on(
        &mut self,
        value: Value,
        then: Label,
        otherwise: Label,
        at: At,
    ) -> Result<Option<bool>> {
        let is_plain = self.types.scalar(value.ty).is_some_and(|ty| !ty.is_float());
        let condition = if is_plain { value.operand } else { self.test(value, true, at)? };
        let known = match condition {
            Operand::Const(Raw(bits), _) => Some(bits != 0),
            Operand::Slot(_) => Some(true),
            // A weak symbol may be null, but no constant asks.
            Operand::Global(_) | Operand::Function(_) if self.frame.mode == Mode::Static => Some(true),
            _ => None,
        };
        let op = known.map(|known| Op::Jump(if known { then } else { otherwise }));
        self.push(op.unwrap_or(Op::Branch { condition, then, otherwise }), at);
        Ok(known)
    }

    fn logical(&mut self, both: bool, a: &Expr<'a>, b: &Expr<'a>, at: At) -> Result<Value> {
        let [next, short, end] = [(); 3].map(|()| self.frame.code.label());
        let first = if both { self.branch(a, next, short)? } else { self.branch(a, short, next)? };
        let (to, span) = (self.frame.code.temporary(Ty::I32), self.span(at));
        self.frame.code.start(next);
        let second = self.value(b)?;
        let second = self.test(second, true, b.at)?;
        let answer = int((!both).into(), Ty::I32);
        if first.is_none() {
            self.set(to, second, at);
        }
        self.frame.code.jump(end, span);
        self.frame.code.start(short);
        if first.is_none() {
            self.set(to, answer, at);
        }
        self.frame.code.place(end, span);
        Ok(Value {
            ty: Type::INT,
            operand: first.map_or(Operand::Reg(to), |first| if first == both { second } else { answer }),
        })
    }

    fn conditional(
        &mut self,
        condition: &Expr<'a>,
        a: Option<&Expr<'a>>,
        b: &Expr<'a>,
        at: At,
    ) -> Result<Value> {
        let [then, otherwise, end] = [(); 3].map(|()| self.frame.code.label());
        let (known, a) = match a {
            Some(a) => {
                let known = self.branch(condition, then, otherwise)?;
                self.frame.code.start(then);
                (known, self.value(a)?)
            }
            None => {
                let value = self.value(condition)?;
                let known = self.branch_on(value, then, otherwise, condition.at)?;
                self.frame.code.start(then);
                (known, value)
            }
        };
        // The first arm stays open until the second tells the type of both.
        let after_a = self.frame.code.start(otherwise);
        let b = self.value(b)?;
        let after_b = self.frame.code.resume(after_a);
        let ty = self.joined_type(a, b, at)?;
        let result = match (known, self.types.scalar(ty), self.types.kind(ty)) {
            (Some(_), ..) | (_, _, Kind::Void) => None,
            (_, Some(scalar), _) => Some(Place::Register(self.frame.code.temporary(scalar))),
            _ => Some(Place::Memory(Operand::Slot(self.temporary_slot(ty, at)?))),
        };
        let mut chosen = self.nothing();
        for (block, arm, is_first) in [(after_a, a, true), (after_b, b, false)] {
            self.frame.code.resume(block);
            let arm = self.coerce(arm, ty, at)?;
            match result {
                Some(place) => _ = self.store(Located { ty, place }, arm, at)?,
                None if known == Some(is_first) => chosen = arm,
                None => {}
            }
            self.push(Op::Jump(end), at);
        }
        self.frame.code.start(end);
        result.map_or(Ok(chosen), |place| self.load(Located { ty, place }, at))
    }

    fn joined_type(&mut self, a: Value, b: Value, at: At) -> Result<Type> {
        let is_null =
            |value: Value| value.ty == Type::ADDRESS && matches!(value.operand, Operand::Const(Raw(0), _));
        Ok(match (self.types.kind(a.ty), self.types.kind(b.ty)) {
            (Kind::Void, _) | (_, Kind::Void) => Type::VOID,
            (Kind::Pointer(_), Kind::Pointer(_)) if is_null(a) => b.ty,
            (Kind::Pointer(_), Kind::Pointer(_)) if is_null(b) => a.ty,
            (Kind::Pointer(x), Kind::Pointer(y)) => {
                let (to, other) = if self.types.kind(y) == Kind::Void { (y, x) } else { (x, y) };
                let other = self.types.node(other);
                let to = self.types.qualified(to, other.is_const, other.is_volatile);
                self.types.pointer(to)
            }
            (Kind::Pointer(_) | Kind::Record(_), _) => a.ty,
            (_, Kind::Pointer(_)) => b.ty,
            _ => {
                return self
                    .types
                    .common(a.ty, b.ty)
                    .map_or_else(|| at.unsupported("arms of these types"), Ok);
            }
        })
    }
}
