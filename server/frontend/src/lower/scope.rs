//! Names and tags in scope, and what leaving one does. A system header's declaration is parsed only when something names it.

use ir::{Argument, Call, Op, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

use super::place::Located;
use super::{Frame, Lowering};
use crate::lower::context::{Binding, Cleanup, Mode, Scope};
use crate::syntax::ast::{At, Expr, Result};
use crate::syntax::spell::Name;
use crate::types::Type;

/// The scopes of a function's parameters and of its body, which the return ends.
const OUTERMOST: usize = 2;

#[derive(Default)]
pub struct Headers<'a> {
    /// The items that declare each name, for names that nothing has asked for.
    unread: FxHashMap<Name<'a>, Vec<usize>>,
    asked: FxHashSet<Name<'a>>,
    /// Items that were asked for by an earlier one, and so wait until that has been read.
    later: Vec<usize>,
    read: FxHashSet<usize>,
    current: usize,
}

impl<'a> Lowering<'a> {
    pub(super) fn item(&mut self, index: usize) -> Result<()> {
        let item = &self.items[index];
        self.headers.current = index;
        if !self.tokens.is_system(item.at.last) || self.tokens.is_generated(item.at.last) {
            return self.top_level(index);
        }
        for name in &item.names {
            self.headers.unread.entry(*name).or_default().push(index);
        }
        if item.names.iter().any(|name| self.headers.asked.contains(name)) {
            self.read_header_item(index);
        }
        Ok(())
    }

    fn read_header_item(&mut self, index: usize) {
        if self.headers.read.insert(index) {
            let outer = std::mem::replace(&mut self.headers.current, index);
            let frame = std::mem::replace(&mut self.frame, Frame::outside());
            // What it fails to declare is reported where it is used.
            _ = self.top_level(index);
            (self.frame, self.headers.current) = (frame, outer);
        }
    }

    /// Reads what the headers say of `name` before the current item.
    pub(super) fn consult_headers(&mut self, name: Name<'a>) {
        if !self.headers.asked.insert(name) {
            return;
        }
        self.headers.later.extend(self.headers.unread.remove(&name).into_iter().flatten());
        loop {
            let Headers { later, current, .. } = &mut self.headers;
            let Some(first) = (0..later.len()).filter(|&n| later[n] < *current).min_by_key(|&n| later[n])
            else {
                return;
            };
            let index = later.swap_remove(first);
            self.read_header_item(index);
        }
    }

    pub(super) fn lookup(&mut self, name: &'a str) -> Option<Binding> {
        self.frame.scopes.iter().rev().find_map(|scope| scope.names.get(name).copied()).or_else(|| {
            self.consult_headers(Name::Ordinary(name));
            self.file_scope.names.get(name).copied()
        })
    }

    pub(super) fn lookup_tag(&mut self, tag: &'a str, innermost_only: bool) -> Option<Type> {
        if innermost_only && let Some(scope) = self.frame.scopes.last() {
            return scope.tags.get(tag).copied();
        }
        self.frame.scopes.iter().rev().find_map(|scope| scope.tags.get(tag).copied()).or_else(|| {
            self.consult_headers(Name::Tag(tag));
            self.file_scope.tags.get(tag).copied()
        })
    }

    pub(super) fn bind(&mut self, name: &'a str, binding: Binding) {
        if self.frame.scopes.is_empty() {
            // Otherwise a header's older declaration could come later and replace this one.
            self.consult_headers(Name::Ordinary(name));
        }
        self.frame.scopes.last_mut().unwrap_or(&mut self.file_scope).names.insert(name, binding);
    }

    pub(super) fn bind_tag(&mut self, tag: &'a str, ty: Type) {
        self.frame.scopes.last_mut().unwrap_or(&mut self.file_scope).tags.insert(tag, ty);
    }

    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.frame.scopes.push(Scope::default());
        let result = work(self);
        self.frame.scopes.pop();
        result
    }

    pub(super) fn add_cleanup(&mut self, function: &Expr<'a>, variable: Located) -> Result<()> {
        let cleanup = Cleanup::Call(self.value(function)?, self.address(variable, function.at)?);
        self.frame.flow.cleanups.push(cleanup);
        Ok(())
    }

    pub(super) fn end_with_block(&mut self, address: Operand) {
        let depth = self.frame.scopes.len();
        if self.frame.mode == Mode::Run && depth > OUTERMOST {
            self.frame.flow.cleanups.push(Cleanup::End(address, depth));
        }
    }

    /// For a label: the scalars that its block has declared so far.
    pub(super) fn note_skippable(&mut self) {
        let depth = self.frame.scopes.len();
        let names = self
            .frame
            .scopes
            .last()
            .filter(|_| depth > OUTERMOST)
            .into_iter()
            .flat_map(|scope| scope.names.values());
        let mut regs: Vec<_> = names
            .filter_map(|binding| if let Binding::Register(reg, _) = *binding { Some(reg) } else { None })
            .collect();
        regs.sort_unstable();
        for variable in regs.into_iter().map(Operand::Reg) {
            let cleanups = &mut self.frame.flow.cleanups;
            if !cleanups.iter().any(|known| matches!(*known, Cleanup::Unset(own, _) if own == variable)) {
                cleanups.push(Cleanup::Unset(variable, depth));
            }
        }
    }

    pub(super) fn clean_up(&mut self, cleanups: &[Cleanup], at: At) -> Result<()> {
        for cleanup in cleanups.iter().rev() {
            let Cleanup::Call(function, variable) = *cleanup else { continue };
            let signature = self.types.pointee(function.ty).and_then(|ty| self.types.signature(ty));
            let (callee, arguments) = (function.operand, vec![Argument::Scalar(variable)]);
            let call = |result| Op::Call(Box::new(Call { callee, arguments, fixed: None, result }));
            self.receive(signature.map_or(Type::VOID, |signature| signature.result), at, call)?;
        }
        for cleanup in cleanups {
            match *cleanup {
                Cleanup::End(address, _) => self.push(Op::End(address), at),
                Cleanup::Unset(variable, _) => self.push(Op::Uninit(variable), at),
                Cleanup::Call(..) => {}
            }
        }
        Ok(())
    }
}
