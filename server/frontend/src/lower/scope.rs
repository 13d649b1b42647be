//! Names and tags in scope. A system header's declaration is parsed only when something names it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Frame, Lowering};
use crate::lower::context::{Binding, Scope};
use crate::syntax::ast::Result;
use crate::syntax::spell::Name;
use crate::types::Type;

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
}
