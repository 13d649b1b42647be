//! Statements and the jumps between them.

use ir::{Case, Op, Operand, Raw, Ty};

use super::code::Label;
use super::emit::int;
use super::place::Located;
use super::{Lowering, Value};
use crate::lower::context::{Cleanup, Exit, Goto, Mode, Switch};
use crate::syntax::ast::*;
use crate::syntax::lex;
use crate::types::{Kind, Type};

impl<'a> Lowering<'a> {
    pub(super) fn place(&mut self, label: Label, at: At) {
        let span = self.span(at);
        self.frame.code.place(label, span);
    }

    pub(super) fn block(&mut self, statements: &[Stmt<'a>]) -> Result<()> {
        let end = statements.last().map_or(At::token(0), |last| At::token(last.at.last));
        self.in_block(end, |this| statements.iter().try_for_each(|statement| this.statement(statement)))
    }

    /// It is a block of its own, with or without braces.
    fn substatement(&mut self, statement: &Stmt<'a>) -> Result<()> {
        self.block(std::slice::from_ref(statement))
    }

    fn in_block<T>(&mut self, end: At, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (labels, cleanups) = (self.frame.flow.local_labels.len(), self.frame.flow.cleanups.len());
        let result = self.scoped(work)?;
        self.frame.flow.local_labels.truncate(labels);
        let ended = self.frame.flow.cleanups.split_off(cleanups);
        self.clean_up(&ended, end)?;
        Ok(result)
    }

    /// A statement expression.
    pub(super) fn block_value(&mut self, statements: &[Stmt<'a>], at: At) -> Result<Value> {
        // Code that is thrown away must neither see the function's labels nor leave any.
        let outer = (self.frame.mode != Mode::Run).then(|| std::mem::take(&mut self.frame.flow));
        let pending = self.frame.flow.cleanups.len();
        let value = |this: &mut Self| match statements {
            [before @ .., Stmt { kind: StmtKind::Expr(last), .. }] => {
                before.iter().try_for_each(|statement| this.statement(statement))?;
                this.value(last)
            }
            _ => {
                statements.iter().try_for_each(|statement| this.statement(statement)).map(|()| this.nothing())
            }
        };
        let result = self.in_block(at, |this| {
            let mut value = value(this)?;
            // The value may be one of those that would be unset.
            let own = this.frame.flow.cleanups.split_off(pending);
            this.frame.flow.cleanups.extend(own.into_iter().filter(|own| !matches!(own, Cleanup::Unset(..))));
            match this.types.kind(value.ty) {
                // A record is read from the block's own variable after the block.
                Kind::Record(_) => {
                    let own = this.frame.flow.cleanups.split_off(pending);
                    this.frame.flow.cleanups.extend(own.into_iter().filter(Cleanup::is_call));
                }
                // A pointer waits in a variable with no name, so that it counts as kept beyond the block.
                Kind::Pointer(_) if this.frame.flow.cleanups.len() > pending => {
                    let reg = this.frame.code.temporary(Ty::Ptr);
                    let variable =
                        ir::Variable { name: String::new(), ty: value.ty.id(), span: this.span(at) };
                    this.frame.code.regs[reg.index()].variable = Some(Box::new(variable));
                    this.set(reg, value.operand, at);
                    value.operand = Operand::Reg(reg);
                }
                _ => {}
            }
            Ok(value)
        });
        outer.into_iter().for_each(|outer| self.frame.flow = outer);
        result
    }

    fn statement(&mut self, Stmt { kind, at }: &Stmt<'a>) -> Result<()> {
        let at = *at;
        match kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => self.effect(expr)?,
            StmtKind::Declaration(declaration) => self.declaration(declaration, true)?,
            StmtKind::Block(statements) => self.block(statements)?,
            StmtKind::If(condition, a, b) => {
                let [then, otherwise, end] = [(); 3].map(|()| self.frame.code.label());
                self.branch(condition, then, otherwise)?;
                self.frame.code.start(then);
                self.substatement(a)?;
                self.push(Op::Jump(end), At::token(a.at.last));
                self.frame.code.start(otherwise);
                b.iter().try_for_each(|b| self.substatement(b))?;
                self.place(end, At::token(at.last));
            }
            StmtKind::Loop(parts) => self.in_block(at, |this| this.repeat(parts, at))?,
            StmtKind::Switch(value, body) => self.switch(value, body)?,
            StmtKind::Case(low, high, body) => {
                let (low, high) = (self.integer(low)?, self.integer(high.as_ref().unwrap_or(low))?);
                let target = self.frame.code.label();
                let Some(switch) = self.frame.flow.switches.last_mut() else {
                    return at.unsupported("a stray `case`");
                };
                let ty = self.types.scalar(switch.ty).unwrap_or(Ty::I32);
                let [first, last] = [low, high].map(|bound| super::fold::truncate(bound as u128, ty));
                switch.cases.extend((low <= high).then_some(Case { low: first, high: last, target }));
                self.note_skippable();
                self.place(target, at);
                self.statement(body)?;
            }
            StmtKind::Label(name, body) => {
                let label = match self.frame.flow.switches.last_mut().filter(|_| *name == "default") {
                    Some(switch) => *switch.default.insert(self.frame.code.label()),
                    None => self.label(name),
                };
                self.note_skippable();
                self.frame
                    .flow
                    .pending_at
                    .insert(label, (self.frame.flow.cleanups.len(), self.frame.scopes.len()));
                self.place(label, at);
                self.statement(body)?;
            }
            StmtKind::LocalLabels => {
                for token in self.tokens.list[at.first as usize..=at.last as usize]
                    .iter()
                    .filter(|t| t.kind == lex::Kind::Word)
                {
                    self.frame.flow.local_labels.push((token.text, self.frame.code.label()));
                }
            }
            StmtKind::Goto(name) => self.goto(name, at),
            StmtKind::ComputedGoto(target) => {
                let code = &mut self.frame.code;
                let (label, reg) =
                    *self.frame.flow.dispatch.get_or_insert_with(|| (code.label(), code.temporary(Ty::Ptr)));
                let target = self.value_as(target, Type::ADDRESS)?;
                self.set(reg, target.operand, at);
                self.push(Op::Jump(label), at);
            }
            StmtKind::Break => self.leave(self.frame.flow.breaks.last().copied(), at)?,
            StmtKind::Continue => self.leave(self.frame.flow.continues.last().copied(), at)?,
            StmtKind::Return(value) => self.return_statement(value.as_ref(), at)?,
            StmtKind::Asm(operands) => super::assembly::statement(self, operands, at)?,
        }
        Ok(())
    }

    fn leave(&mut self, exit: Option<Exit>, at: At) -> Result<()> {
        let Some((label, pending)) = exit else { return at.unsupported("a jump out of nothing") };
        let ended = self.frame.flow.cleanups[pending..].to_vec();
        self.clean_up(&ended, at)?;
        self.push(Op::Jump(label), at);
        Ok(())
    }

    fn return_statement(&mut self, value: Option<&Expr<'a>>, at: At) -> Result<()> {
        let ty = self.frame.result;
        let cleanups: Vec<Cleanup> =
            self.frame.flow.cleanups.iter().copied().filter(Cleanup::is_call).collect();
        let mut result = None;
        if let Some(expr) = value {
            let mut value = self.value_as(expr, ty)?;
            if !cleanups.is_empty() && matches!(self.types.kind(ty), Kind::Record(_)) {
                let copy = Operand::Slot(self.temporary_slot(ty, at)?);
                self.store(Located::memory(ty, copy), value, at)?;
                value.operand = copy;
            }
            result = self.argument(value, expr.at)?;
        }
        self.clean_up(&cleanups, at)?;
        self.push(Op::Return(result), at);
        Ok(())
    }

    fn repeat(&mut self, parts: &Loop<'a>, at: At) -> Result<()> {
        match &parts.start {
            Some(Stmt { kind: StmtKind::Declaration(declaration), .. }) => {
                self.declaration(declaration, false)?
            }
            Some(start) => self.statement(start)?,
            None => {}
        }
        let [head, body, next, exit] = [(); 4].map(|()| self.frame.code.label());
        let title = At {
            first: at.first,
            last: if parts.tests_first { parts.body.at.first.max(at.first + 1) - 1 } else { at.first },
        };
        self.place(head, title);
        self.push(Op::LoopHead, title);
        if let (Some(condition), true) = (&parts.condition, parts.tests_first) {
            self.branch(condition, body, exit)?;
        }
        self.place(body, title);
        let flow = &mut self.frame.flow;
        flow.breaks.push((exit, flow.cleanups.len()));
        flow.continues.push((next, flow.cleanups.len()));
        self.substatement(&parts.body)?;
        self.frame.flow.breaks.pop();
        self.frame.flow.continues.pop();
        self.place(next, title);
        parts.step.iter().try_for_each(|step| self.effect(step))?;
        match (&parts.condition, parts.tests_first) {
            (Some(condition), false) => _ = self.branch(condition, head, exit)?,
            _ => self.push(Op::Jump(head), title),
        }
        self.frame.code.start(exit);
        self.push(Op::LoopExit { head }, title);
        Ok(())
    }

    fn switch(&mut self, control: &Expr<'a>, body: &Stmt<'a>) -> Result<()> {
        let value = self.value(control)?;
        let Value { ty, operand: value } = self.promote(value, control.at)?;
        let [inside, end] = [(); 2].map(|()| self.frame.code.label());
        let head = self.frame.code.start(inside);
        let flow = &mut self.frame.flow;
        flow.switches.push(Switch { ty, cases: Vec::new(), default: None });
        flow.breaks.push((end, flow.cleanups.len()));
        self.statement(body)?;
        self.frame.flow.breaks.pop();
        let Switch { cases, default, .. } = self.frame.flow.switches.pop().expect("it was pushed above");
        self.push(Op::Jump(end), At::token(body.at.last));
        self.frame.code.resume(head);
        let default = default.unwrap_or(end);
        let op = match value {
            Operand::Const(Raw(bits), ty) => {
                let span = |to: u128, case: &Case| super::fold::truncate(to.wrapping_sub(case.low), ty);
                Op::Jump(
                    cases
                        .iter()
                        .find(|case| span(bits, case) <= span(case.high, case))
                        .map_or(default, |c| c.target),
                )
            }
            _ => Op::Switch { value, cases, default },
        };
        self.push(op, control.at);
        self.frame.code.start(end);
        Ok(())
    }

    fn label(&mut self, name: &'a str) -> Label {
        let flow = &mut self.frame.flow;
        let local = flow.local_labels.iter().rev().find(|(own, _)| *own == name).map(|&(_, label)| label);
        local.unwrap_or_else(|| *flow.labels.entry(name).or_insert_with(|| self.frame.code.label()))
    }

    fn goto(&mut self, name: &'a str, at: At) {
        let target = self.label(name);
        if self.frame.flow.cleanups.is_empty() {
            return self.push(Op::Jump(target), at);
        }
        // Which cleanups it runs is known once its label has been placed.
        let after = self.frame.code.label();
        let block = self.frame.code.start(after);
        self.frame.flow.gotos.push(Goto { block, target, cleanups: self.frame.flow.cleanups.clone(), at });
    }

    pub(super) fn label_address(&mut self, name: &'a str) -> Value {
        // A static table is computed in code that is thrown away, so the label itself is made later.
        let names = &mut self.frame.flow.addressed;
        let index = names.iter().position(|known| *known == name).unwrap_or(names.len());
        names.extend((index == names.len()).then_some(name));
        Value { ty: Type::ADDRESS, operand: int(index as i128 + 1, Ty::Ptr) }
    }

    /// Adds the jumps that had to wait for the end of the function.
    pub(super) fn finish_jumps(&mut self, end: At) -> Result<()> {
        if let Some((label, reg)) = self.frame.flow.dispatch {
            let default = self.frame.code.label();
            let names = std::mem::take(&mut self.frame.flow.addressed);
            let cases = names
                .into_iter()
                .zip(1..)
                .map(|(name, n)| Case { low: n, high: n, target: self.label(name) })
                .collect();
            self.frame.code.start(label);
            self.push(Op::Switch { value: Operand::Reg(reg), cases, default }, end);
            self.frame.code.start(default);
            self.call_abort(end)?;
        }
        for Goto { block, target, cleanups, at } in std::mem::take(&mut self.frame.flow.gotos) {
            self.frame.code.resume(block);
            let (kept, depth) = self.frame.flow.pending_at.get(&target).copied().unwrap_or_default();
            let left = cleanups.into_iter().skip(kept).filter(|cleanup| !cleanup.may_last_at(depth));
            self.clean_up(&left.collect::<Vec<_>>(), at)?;
            self.push(Op::Jump(target), at);
        }
        Ok(())
    }
}
