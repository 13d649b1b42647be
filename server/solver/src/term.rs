//! The arena of terms. Equal terms are one node, so they compare by id.

use std::hash::BuildHasher;
use std::num::NonZeroU32;
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::node::{Kind, TableId, Term, TextId, Var, mask};
use crate::recent::{Recent, Request};
use crate::{Interner, Model, Range, ValueSet, lock};

/// Which variables a term holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Support {
    None,
    One(Var),
    Many,
}

pub(crate) struct Node {
    pub kind: Kind,
    pub width: u8,
    pub has_uninit: bool,
    /// Its nodes counted as a tree, up to the maximum.
    pub size: u16,
    pub support: Support,
    /// A hash that ignores which variables it holds.
    pub shape: u32,
    pub range: Range,
}

struct Declaration {
    term: OnceLock<Term>,
    allowed: ValueSet,
    default: u64,
}

/// The terms themselves. It only grows, so the workers of a search read it without a lock.
#[derive(Default)]
pub struct Arena {
    nodes: boxcar::Vec<Node>,
    ids: Mutex<FxHashMap<(Kind, u8), Term>>,
    declarations: boxcar::Vec<Declaration>,
    names: Mutex<FxHashMap<(u64, u32, ValueSet), Term>>,
    tables: Interner<Arc<[u64]>>,
    texts: Interner<Arc<[Term]>>,
}

/// One thread's way into an arena, with what that thread has worked out about its terms.
#[derive(Default)]
pub struct Terms {
    /// How often a term was asked for, which measures the work of those who build them.
    pub lookups: u64,
    arena: Arc<Arena>,
    ids: FxHashMap<(Kind, u8), Term>,
    recent: Recent,
    vars: FxHashMap<Term, Rc<[Var]>>,
    pub(crate) visible_vars: FxHashMap<Term, Rc<[Var]>>,
    pub(crate) meanings: FxHashMap<Term, (Term, Rc<ValueSet>)>,
    /// By shape: a term of one variable, and what it gives for each value of that.
    pub(crate) results: FxHashMap<u32, (Term, Rc<[u64]>)>,
    pub(crate) uninit_conditions: FxHashMap<Term, (Term, Term)>,
}

impl Terms {
    pub fn in_arena(arena: Arc<Arena>) -> Terms {
        Terms { arena, ..Terms::default() }
    }

    pub fn count(&self) -> usize {
        self.arena.nodes.count()
    }

    #[inline]
    pub(crate) fn node(&self, term: Term) -> &Node {
        &self.arena.nodes[term.index()]
    }

    fn declaration(&self, var: Var) -> &Declaration {
        &self.arena.declarations[var.0 as usize]
    }

    pub fn kind(&self, term: Term) -> Kind {
        self.node(term).kind
    }

    pub fn width(&self, term: Term) -> u32 {
        self.node(term).width.into()
    }

    pub fn range(&self, term: Term) -> Range {
        self.node(term).range
    }

    /// Equal for terms that differ only in their variables.
    pub fn shape(&self, term: Term) -> u32 {
        self.node(term).shape
    }

    pub fn has_uninit(&self, term: Term) -> bool {
        self.node(term).has_uninit
    }

    pub fn value(&self, term: Term) -> Option<u128> {
        match self.kind(term) {
            Kind::Constant(low, high) => Some(u128::from(high) << 64 | u128::from(low)),
            _ => None,
        }
    }

    pub fn constant(&mut self, value: u128, width: u32) -> Term {
        let value = value & mask(width);
        let build =
            |terms: &mut Terms| terms.intern(Kind::Constant(value as u64, (value >> 64) as u64), width);
        if width > 64 { build(self) } else { self.recall(Request::constant(value as u64, width), build) }
    }

    #[inline]
    pub(crate) fn recall(&mut self, request: Request, build: impl FnOnce(&mut Terms) -> Term) -> Term {
        self.lookups += 1;
        self.recent.get(request).unwrap_or_else(|| {
            let term = build(self);
            self.recent.set(request, term);
            term
        })
    }

    pub fn boolean(&mut self, value: bool) -> Term {
        self.constant(value.into(), 1)
    }

    pub fn uninit(&mut self, value: u8) -> Term {
        self.intern(Kind::Uninit(value), 8)
    }

    /// The variable of this name, at most 64 bits wide, that takes only the `allowed` values.
    pub fn var(&mut self, name: u64, width: u32, allowed: &ValueSet) -> Term {
        let arena = self.arena.clone();
        *lock(&arena.names).entry((name, width, allowed.clone())).or_insert_with(|| {
            let default = allowed.nearest(if width == 8 { b'a'.into() } else { 0 }, width).unwrap_or(0);
            let declaration = Declaration { term: OnceLock::new(), allowed: allowed.clone(), default };
            let index = arena.declarations.push(declaration);
            *arena.declarations[index].term.get_or_init(|| self.intern(Kind::Var(Var(index as u32)), width))
        })
    }

    pub fn term_of(&self, var: Var) -> Term {
        *self.declaration(var).term.wait()
    }

    pub fn value_in(&self, model: &Model, var: Var) -> u64 {
        model.get(&var).copied().unwrap_or_else(|| self.declaration(var).default)
    }

    pub fn allowed(&self, var: Var) -> &ValueSet {
        &self.declaration(var).allowed
    }

    pub fn table(&mut self, entries: &[u64], width: u32, index: Term) -> Term {
        match self.value(index) {
            Some(index) => {
                self.constant(entries[index.min(entries.len() as u128 - 1) as usize].into(), width)
            }
            None => {
                let table = TableId(self.arena.tables.id(entries, || entries.into()));
                self.intern(Kind::Table(table, index), width)
            }
        }
    }

    pub(crate) fn entries(&self, table: TableId) -> &Arc<[u64]> {
        self.arena.tables.get(table.0)
    }

    pub(crate) fn text_id(&mut self, text: &[Term]) -> TextId {
        TextId(self.arena.texts.id(text, || text.into()))
    }

    pub fn text(&self, text: TextId) -> &Arc<[Term]> {
        self.arena.texts.get(text.0)
    }

    pub(crate) fn for_each_operand(&self, kind: Kind, mut visit: impl FnMut(Term)) {
        if let Kind::Numeral(.., text) = kind {
            self.text(text).iter().copied().for_each(&mut visit);
        }
        kind.map(|operand| {
            visit(operand);
            operand
        });
    }

    /// Its variables, sorted.
    pub fn vars(&mut self, term: Term) -> Rc<[Var]> {
        if let Some(vars) = self.vars.get(&term) {
            return vars.clone();
        }
        let (mut vars, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![term]);
        while let Some(next) = pending.pop() {
            match self.node(next).support {
                Support::None => {}
                Support::One(var) => vars.push(var),
                Support::Many if seen.insert(next) => match self.vars.get(&next) {
                    Some(known) => vars.extend_from_slice(known),
                    None => self.for_each_operand(self.kind(next), |operand| pending.push(operand)),
                },
                Support::Many => {}
            }
        }
        vars.sort_unstable();
        vars.dedup();
        self.vars.entry(term).or_insert(vars.into()).clone()
    }

    pub(crate) fn intern(&mut self, kind: Kind, width: u32) -> Term {
        self.lookups += 1;
        if let Some(&term) = self.ids.get(&(kind, width as u8)) {
            return term;
        }
        let range = self.range_of(kind, width, |operand| self.range(operand));
        let mut node = Node {
            kind,
            width: width as u8,
            has_uninit: matches!(kind, Kind::Uninit(_)),
            size: 1,
            support: if let Kind::Var(var) = kind { Support::One(var) } else { Support::None },
            shape: FxBuildHasher.hash_one((kind.head(), width)) as u32,
            range,
        };
        self.for_each_operand(kind, |operand| {
            let operand = self.node(operand);
            node.has_uninit |= operand.has_uninit;
            node.size = node.size.saturating_add(operand.size);
            node.shape = FxBuildHasher.hash_one((node.shape, operand.shape)) as u32;
            node.support = match (node.support, operand.support) {
                (Support::None, other) | (other, Support::None) => other,
                (a, b) if a == b => a,
                _ => Support::Many,
            };
        });
        let is_leaf = matches!(kind, Kind::Constant(..) | Kind::Var(_));
        let term = match range.single() {
            Some(value) if width <= 64 && !is_leaf && !node.has_uninit => self.constant(value.into(), width),
            _ => *lock(&self.arena.ids)
                .entry((kind, width as u8))
                .or_insert_with(|| Term(NonZeroU32::MIN.saturating_add(self.arena.nodes.push(node) as u32))),
        };
        self.ids.insert((kind, width as u8), term);
        term
    }
}
