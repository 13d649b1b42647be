//! The arena of terms. Equal terms are one node, so they compare by id.

use std::hash::{BuildHasher, Hash};
use std::num::NonZeroU32;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::eval::mask;
use crate::{Model, Numeral, NumeralPart, Range, ValueSet};

/// A bit-vector of 1 to 128 bits. A condition is a term of one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(NonZeroU32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextId(u32);

/// Division by zero and long shifts mean what they do in SMT-LIB. Floats are IEEE bit patterns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    UnsignedDiv,
    SignedDiv,
    UnsignedRem,
    SignedRem,
    And,
    Or,
    Xor,
    ShiftLeft,
    UnsignedShiftRight,
    SignedShiftRight,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Equal,
    UnsignedLess,
    SignedLess,
    FloatEqual,
    FloatLess,
    FloatLessEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convert {
    SignedToFloat,
    UnsignedToFloat,
    /// Rounds towards zero. What does not fit gives the least integer.
    FloatToSigned,
    FloatToFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The low and the high half.
    Constant(u64, u64),
    Var(Var),
    /// A byte that nothing has set. It has this value, and is told apart from a constant.
    Unset(u8),
    Not(Term),
    Binary(Binary, Term, Term),
    Compare(Compare, Term, Term),
    Ite(Term, Term, Term),
    /// An `Ite` that its reader had better resolve by a decision, such as a byte past a symbolic length.
    Guarded(Term, Term, Term),
    /// The bits from this one up.
    Extract(Term, u32),
    /// The high part comes first.
    Concat(Term, Term),
    ZeroExtend(Term),
    SignExtend(Term),
    Convert(Convert, Term),
    /// An entry of a constant table, or its last one for an index past the end.
    Table(TableId, Term),
    Numeral(Numeral, NumeralPart, TextId),
}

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
    pub has_unset: bool,
    /// Its nodes counted as a tree, up to the maximum.
    pub size: u16,
    pub support: Support,
    /// A hash that ignores which variables it holds.
    pub shape: u32,
    pub range: Range,
}

struct Declaration {
    term: Term,
    allowed: Rc<ValueSet>,
    default: u64,
}

#[derive(Default)]
pub struct Terms {
    /// How often a term was asked for, which measures the work of those who build them.
    pub lookups: u64,
    nodes: Vec<Node>,
    ids: FxHashMap<(Kind, u8), Term>,
    declarations: Vec<Declaration>,
    names: FxHashMap<(u64, u32, Rc<ValueSet>), Term>,
    tables: Interned<u64>,
    texts: Interned<Term>,
    vars: FxHashMap<Term, Rc<[Var]>>,
    pub(crate) meanings: FxHashMap<Term, (Term, Rc<ValueSet>)>,
    pub(crate) unset_conditions: FxHashMap<Term, (Term, Term)>,
}

struct Interned<T> {
    lists: Vec<Rc<[T]>>,
    ids: FxHashMap<Rc<[T]>, u32>,
}

impl<T> Default for Interned<T> {
    fn default() -> Self {
        Interned { lists: Vec::new(), ids: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interned<T> {
    fn id(&mut self, list: &[T]) -> u32 {
        if let Some(&id) = self.ids.get(list) {
            return id;
        }
        let (list, id) = (Rc::<[T]>::from(list), self.lists.len() as u32);
        self.lists.push(list.clone());
        self.ids.insert(list, id);
        id
    }
}

impl Term {
    pub(crate) fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl Kind {
    /// The same operation on other operands. The characters of a numeral are not among them.
    pub(crate) fn map(self, mut f: impl FnMut(Term) -> Term) -> Kind {
        match self {
            Kind::Constant(..) | Kind::Var(_) | Kind::Unset(_) | Kind::Numeral(..) => self,
            Kind::Not(a) => Kind::Not(f(a)),
            Kind::Binary(op, a, b) => Kind::Binary(op, f(a), f(b)),
            Kind::Compare(op, a, b) => Kind::Compare(op, f(a), f(b)),
            Kind::Ite(c, a, b) => Kind::Ite(f(c), f(a), f(b)),
            Kind::Guarded(c, a, b) => Kind::Guarded(f(c), f(a), f(b)),
            Kind::Extract(a, low) => Kind::Extract(f(a), low),
            Kind::Concat(a, b) => Kind::Concat(f(a), f(b)),
            Kind::ZeroExtend(a) => Kind::ZeroExtend(f(a)),
            Kind::SignExtend(a) => Kind::SignExtend(f(a)),
            Kind::Convert(op, a) => Kind::Convert(op, f(a)),
            Kind::Table(table, a) => Kind::Table(table, f(a)),
        }
    }

    /// The operation alone.
    pub(crate) fn head(self) -> Kind {
        match self {
            Kind::Var(_) => Kind::Var(Var(0)),
            Kind::Numeral(numeral, part, _) => Kind::Numeral(numeral, part, TextId(0)),
            _ => self.map(|_| Term(NonZeroU32::MIN)),
        }
    }
}

impl Terms {
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn node(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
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

    pub fn has_unset(&self, term: Term) -> bool {
        self.node(term).has_unset
    }

    pub fn value(&self, term: Term) -> Option<u128> {
        match self.kind(term) {
            Kind::Constant(low, high) => Some(u128::from(high) << 64 | u128::from(low)),
            _ => None,
        }
    }

    pub fn constant(&mut self, value: u128, width: u32) -> Term {
        let value = value & mask(width);
        self.intern(Kind::Constant(value as u64, (value >> 64) as u64), width)
    }

    pub fn boolean(&mut self, value: bool) -> Term {
        self.constant(value.into(), 1)
    }

    pub fn unset(&mut self, value: u8) -> Term {
        self.intern(Kind::Unset(value), 8)
    }

    /// The variable of this name, at most 64 bits wide, that takes only the `allowed` values.
    pub fn var(&mut self, name: u64, width: u32, allowed: &Rc<ValueSet>) -> Term {
        let key = (name, width, allowed.clone());
        if let Some(&term) = self.names.get(&key) {
            return term;
        }
        let var = Var(self.declarations.len() as u32);
        let term = Term(NonZeroU32::MIN.saturating_add(self.nodes.len() as u32));
        let default = allowed.nearest(if width == 8 { b'a'.into() } else { 0 }, width).unwrap_or(0);
        self.declarations.push(Declaration { term, allowed: allowed.clone(), default });
        self.names.insert(key, term);
        self.intern(Kind::Var(var), width)
    }

    pub fn term_of(&self, var: Var) -> Term {
        self.declarations[var.0 as usize].term
    }

    pub fn value_in(&self, model: &Model, var: Var) -> u64 {
        model.get(&var).copied().unwrap_or(self.declarations[var.0 as usize].default)
    }

    pub fn allowed(&self, var: Var) -> &ValueSet {
        &self.declarations[var.0 as usize].allowed
    }

    pub fn table(&mut self, entries: &[u64], width: u32, index: Term) -> Term {
        match self.value(index) {
            Some(index) => {
                self.constant(entries[index.min(entries.len() as u128 - 1) as usize].into(), width)
            }
            None => {
                let table = TableId(self.tables.id(entries));
                self.intern(Kind::Table(table, index), width)
            }
        }
    }

    pub(crate) fn entries(&self, table: TableId) -> &Rc<[u64]> {
        &self.tables.lists[table.0 as usize]
    }

    pub(crate) fn text_id(&mut self, text: &[Term]) -> TextId {
        TextId(self.texts.id(text))
    }

    pub fn text(&self, text: TextId) -> &Rc<[Term]> {
        &self.texts.lists[text.0 as usize]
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
            has_unset: matches!(kind, Kind::Unset(_)),
            size: 1,
            support: if let Kind::Var(var) = kind { Support::One(var) } else { Support::None },
            shape: FxBuildHasher.hash_one((kind.head(), width)) as u32,
            range,
        };
        self.for_each_operand(kind, |operand| {
            let operand = self.node(operand);
            node.has_unset |= operand.has_unset;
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
            Some(value) if width <= 64 && !is_leaf && !node.has_unset => self.constant(value.into(), width),
            _ => {
                self.nodes.push(node);
                Term(NonZeroU32::MIN.saturating_add(self.nodes.len() as u32 - 1))
            }
        };
        self.ids.insert((kind, width as u8), term);
        term
    }
}
