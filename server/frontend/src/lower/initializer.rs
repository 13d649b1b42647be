//! Walks an initialiser with its designators and elided braces, and says which bytes get which value.

use ir::{Op, Operand, SlotId};

use super::image::{Sink, Write};
use super::place::Located;
use super::{Lowering, Value};
use crate::lower::context::Mode;
use crate::lower::image::Part;
use crate::syntax::ast::*;
use crate::types::{Kind, Length, Type};

/// The most elements that the ranges of one designator may name.
const MAX_RANGE: usize = 1 << 22;

/// Aggregates, outermost first, each with the position of its current element.
type Cursor = Vec<(Part, u64)>;

impl<'a> Lowering<'a> {
    pub(super) fn scalar_initializer(&mut self, ty: Type, initializer: &Initializer<'a>) -> Result<Value> {
        match initializer {
            Initializer::Expr(value) => self.value_as(value, ty),
            Initializer::List(elements, at) => match elements.first() {
                Some(first) => self.scalar_initializer(ty, &first.value),
                None => self.convert(self.constant(0, Type::INT), ty, *at),
            },
        }
    }

    /// Gives the type, which has gained its length if it was an array without one.
    pub(super) fn initialize(
        &mut self,
        sink: &mut Sink,
        ty: Type,
        initializer: &Initializer<'a>,
    ) -> Result<Type> {
        let count = self.fill(sink, Part { ty, offset: 0, bits: None }, initializer)?;
        Ok(match self.types.kind(ty) {
            Kind::Array(element, Length::Unknown) => {
                self.types.plain(Kind::Array(element, Length::Fixed(count)))
            }
            _ => ty,
        })
    }

    pub(super) fn initialize_slot(
        &mut self,
        slot: SlotId,
        ty: Type,
        initializer: &Initializer<'a>,
        at: At,
    ) -> Result<Type> {
        let is_array = matches!(self.types.kind(ty), Kind::Array(..));
        if self.types.scalar(ty).is_some() || !is_array && matches!(initializer, Initializer::Expr(_)) {
            let value = self.scalar_initializer(ty, initializer)?;
            return self.store(Located::memory(ty, Operand::Slot(slot)), value, at).map(|_| ty);
        }
        // Constants and zeros are known only at the end, and must be written before all else.
        let rest = self.frame.code.label();
        let first = self.frame.code.start(rest);
        let mut sink = Sink::new(Some(Operand::Slot(slot)));
        let ty = self.initialize(&mut sink, ty, initializer)?;
        let size = self.fixed_size(ty, at)?;
        let last = self.frame.code.resume(first);
        self.write_constants(sink, Operand::Slot(slot), size, at)?;
        self.push(Op::Jump(rest), at);
        self.frame.code.resume(last);
        let slot = &mut self.frame.code.slots[slot.index()];
        (slot.size, slot.variable.ty) = (size, ty.id());
        Ok(ty)
    }

    pub(super) fn compound_literal(
        &mut self,
        name: &TypeName<'a>,
        initializer: &Initializer<'a>,
        at: At,
    ) -> Result<Located> {
        let ty = self.type_name(name)?;
        if self.frame.mode == Mode::Static {
            let id = self.new_global("", ty, at, ir::Definition::Lowered(ir::Initial::default()));
            return Ok(Located::memory(self.define_static(id, ty, initializer)?, Operand::Global(id)));
        }
        let slot = self.temporary_slot(ty, at)?;
        self.end_with_block(Operand::Slot(slot));
        Ok(Located::memory(self.initialize_slot(slot, ty, initializer, at)?, Operand::Slot(slot)))
    }

    /// Gives the number of elements that it reached.
    fn fill(&mut self, sink: &mut Sink, part: Part, initializer: &Initializer<'a>) -> Result<u64> {
        match initializer {
            Initializer::Expr(expr) if self.takes_string(part.ty, expr) => {
                self.fill_string(sink, part, expr.at)
            }
            Initializer::List(elements, at) if self.is_aggregate(part.ty) => match &elements[..] {
                [Element { designators, value: Initializer::Expr(expr) }]
                    if designators.is_empty() && self.takes_string(part.ty, expr) =>
                {
                    self.fill_string(sink, part, expr.at)
                }
                _ => self.fill_list(sink, part, elements, *at),
            },
            Initializer::Expr(Expr { at, .. }) | Initializer::List(_, at) => {
                let value = self.scalar_initializer(part.ty, initializer)?;
                self.write(sink, part, Write::Value(value), *at).map(|()| 1)
            }
        }
    }

    fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.types.kind(ty), Kind::Array(..) | Kind::Record(_))
    }

    fn takes_string(&self, ty: Type, expr: &Expr) -> bool {
        matches!((self.types.kind(ty), &expr.kind), (Kind::Array(element, _), ExprKind::String) if self.types.is_integer(element))
    }

    fn fill_string(&mut self, sink: &mut Sink, part: Part, at: At) -> Result<u64> {
        let (element, mut bytes) = self.string_bytes(at);
        let count = bytes.len() as u64 / self.fixed_size(element, at)?;
        bytes.truncate(self.types.size(part.ty).map_or(usize::MAX, |size| size as usize));
        self.clear(sink, part, at)?;
        self.write(sink, part, Write::Bytes(bytes), at).map(|()| count)
    }

    /// The element at `index` of an aggregate, if it has one.
    fn part(&self, outer: Part, index: u64) -> Option<Part> {
        let (ty, offset, bits) = match self.types.kind(outer.ty) {
            Kind::Array(_, Length::Fixed(length)) if index >= length => return None,
            Kind::Array(element, _) => (element, self.types.size(element)?.checked_mul(index)?, None),
            Kind::Record(id) => {
                self.types.record(id).fields.get(index as usize).map(|f| (f.ty, f.offset, f.bits))?
            }
            _ => return None,
        };
        Some(Part { ty, offset: outer.offset.checked_add(offset)?, bits })
    }

    fn advance_cursor(&self, cursor: &mut Cursor) {
        if let Some((outer, index)) = cursor.last_mut() {
            let is_union =
                matches!(self.types.kind(outer.ty), Kind::Record(id) if self.types.record(id).is_union);
            *index = if is_union { u64::MAX } else { index.saturating_add(1) };
        }
    }

    /// The current element, after leaving the aggregates that are full.
    fn current(&self, cursor: &mut Cursor) -> Option<Part> {
        loop {
            let &(outer, index) = cursor.last()?;
            match self.part(outer, index) {
                None if cursor.len() > 1 => _ = cursor.pop(),
                part => return part,
            }
            self.advance_cursor(cursor);
        }
    }

    fn fill_list(&mut self, sink: &mut Sink, whole: Part, elements: &[Element<'a>], at: At) -> Result<u64> {
        self.clear(sink, whole, at)?;
        let (mut cursor, mut count) = (vec![(whole, 0)], 0);
        for Element { designators, value } in elements {
            let starts = if designators.is_empty() {
                vec![std::mem::take(&mut cursor)]
            } else {
                self.designate(whole, designators)?
            };
            let mut computed = None;
            for start in starts {
                cursor = start;
                self.fill_next(sink, &mut cursor, value, &mut computed)?;
                count = count.max(cursor[0].1.saturating_add(u64::from(cursor.len() > 1)));
            }
        }
        Ok(count)
    }

    /// `computed` keeps an expression's value, since a range evaluates it once.
    fn fill_next(
        &mut self,
        sink: &mut Sink,
        cursor: &mut Cursor,
        value: &Initializer<'a>,
        computed: &mut Option<Value>,
    ) -> Result<()> {
        // The compiler drops elements that are too many.
        while let Some(part) = self.current(cursor) {
            let expr = match value {
                Initializer::Expr(expr) if !self.takes_string(part.ty, expr) => expr,
                _ => {
                    self.fill(sink, part, value)?;
                    self.advance_cursor(cursor);
                    break;
                }
            };
            // A string may yet turn out to fill an array further in.
            if computed.is_none() && !(matches!(expr.kind, ExprKind::String) && self.is_aggregate(part.ty)) {
                *computed = Some(self.value(expr)?);
            }
            match *computed {
                Some(value)
                    if !self.is_aggregate(part.ty)
                        || self.types.kind(value.ty) == self.types.kind(part.ty) =>
                {
                    let value = self.coerce(value, part.ty, expr.at)?;
                    self.write(sink, part, Write::Value(value), expr.at)?;
                    self.advance_cursor(cursor);
                    break;
                }
                _ if self.part(part, 0).is_none() => {
                    self.advance_cursor(cursor);
                    break;
                }
                _ => cursor.push((part, 0)),
            }
        }
        if self.frame.mode == Mode::Static
            && !matches!(computed, Some(Value { operand: Operand::Const(..), .. }))
        {
            *computed = None;
        }
        Ok(())
    }

    /// One cursor for each element that the designators name.
    fn designate(&mut self, whole: Part, designators: &[Designator<'a>]) -> Result<Vec<Cursor>> {
        let mut cursors = vec![Vec::new()];
        for designator in designators {
            let (Designator::Member(Word { at, .. }) | Designator::Range(Expr { at, .. }, _)) = designator;
            let inner = |this: &Self, cursor: &Cursor| {
                let part = cursor.last().map_or(Some(whole), |&(outer, index)| this.part(outer, index));
                part.map_or_else(|| at.unsupported("a designator outside its object"), Ok)
            };
            let paths: Vec<Vec<u64>> = match (designator, self.types.kind(inner(self, &cursors[0])?.ty)) {
                (Designator::Member(name), Kind::Record(id)) => self
                    .types
                    .path_to(id, name.text)
                    .iter()
                    .map(|path| path.iter().map(|step| step.1 as u64).collect())
                    .collect(),
                (Designator::Range(low, high), Kind::Array(..)) => {
                    let (low, high) = (self.integer(low)?, self.integer(high.as_ref().unwrap_or(low))?);
                    (low..=high).take(MAX_RANGE + 1).map(|index| vec![index as u64]).collect()
                }
                _ => Vec::new(),
            };
            if !(1..=MAX_RANGE).contains(&(paths.len() * cursors.len())) {
                return at.unsupported("a designator that names nothing, or millions of elements");
            }
            let mut longer = Vec::new();
            for (cursor, path) in
                cursors.iter().flat_map(|cursor| paths.iter().map(move |path| (cursor, path)))
            {
                let mut cursor = cursor.clone();
                for &index in path {
                    cursor.push((inner(self, &cursor)?, index));
                }
                longer.push(cursor);
            }
            cursors = longer;
        }
        Ok(cursors)
    }
}
