//! Structs, and the lists and trees that they link.

use ir::harness::Fit;
use ir::{TypeId, TypeKind};

use super::{Member, Planner, Refusal};
use crate::conventions;
use crate::shape::{Block, Contents, Count, Shape, Slot};
use crate::usage::Node;
use crate::uses::{ESCAPES, FREED, INDEXED, LOADED, PUNNED, READ, TESTED, WIDE, WRITTEN};

/// The most nodes along one chain of a list, of a tree, and of anything with more links.
const DEPTHS: [usize; 3] = [5, 3, 2];
/// No further records are made once a plan has so many blocks.
const MOST_BLOCKS: u32 = 150;

impl Planner<'_> {
    pub(super) fn record_pointer(&mut self, member: &Member, to: TypeId) -> Result<Shape, Refusal> {
        let has = |flags| self.usage.has(member.node, flags);
        let is_punned = has(PUNNED) && !self.types.has_variant(to);
        let is_copy =
            conventions::has_word(&self.program.function(self.function).name, "copy clone dup move");
        let is_made_here = self.initialises(self.function, to)
            || is_copy && conventions::has_word(&member.name, "dest dst to out");
        let is_fresh = member.node == Node::parameter(0) && is_made_here && has(WRITTEN);
        let is_blank = member.is_parameter
            && (is_fresh || self.is_passed_unset(self.function, member.node) || !has(READ | ESCAPES))
            || self.types.is_system_object(to);
        if is_blank && self.types.size(to) > 0 && !is_punned {
            let mut items = vec![Shape::Zero; if has(INDEXED) { 64 } else { 1 }];
            if has(READ | ESCAPES) {
                items[0] = self.blank(to);
            }
            let shape = self.holding(member, to, items);
            return Ok(self.or_null(member, shape));
        }
        let is_opaque = self.types.fields(to).is_none() || is_punned;
        if member.is_parameter {
            if let Some(handle) = self.handle(member, to) {
                return Ok(self.or_null(member, handle?));
            }
            let follows_pointers =
                self.usage.has(member.node, ESCAPES | INDEXED) || self.follows_pointers(to);
            if is_opaque || self.is_intricate(to) && follows_pointers {
                return Err(self.needs_handle(to));
            }
        } else if is_opaque || self.is_intricate(to) {
            return Ok(Shape::Missing);
        }
        self.linked(member, to)
    }

    /// Whether the function's name says that it fills in such a record, which is not too large for that to be all.
    pub(crate) fn initialises(&self, id: ir::FunctionId, record: TypeId) -> bool {
        let function = self.program.function(id);
        let makes_other = |to: TypeId| self.types.is_record(to) && !self.types.is_same_record(to, record);
        conventions::is_initialiser(&function.name)
            && !self
                .types
                .signature(function.ty)
                .and_then(|own| self.types.pointee(own.result))
                .is_some_and(makes_other)
            && !self.types.reaches_more(record, super::handles::LARGEST_CLOSURE)
    }

    /// Whether it is a made-up struct that holds two ways to a kind of object which some function frees. One may be left dangling.
    pub(super) fn has_freed_parts(&self, slot: &Slot) -> bool {
        let Some(record) =
            self.types.target(slot.ty).filter(|_| matches!(slot.shape.first(), Shape::Block(_)))
        else {
            return false;
        };
        let key = self.types.key(record);
        let fields = self.types.fields(record).unwrap_or_default();
        let is_shared = |field: &ir::Field| {
            let to = self.types.pointee(field.ty);
            fields.iter().filter(|other| to.is_some_and(|to| self.types.points_to(other.ty, to))).count() > 1
        };
        let is_freed = |field: &ir::Field| {
            self.exported().any(|id| self.usage_of(id).has(Node::member(key, field.offset), FREED))
        };
        fields.iter().any(|field| is_shared(field) && is_freed(field))
    }

    /// Zeros, with no blame for following a pointer that the caller might have set.
    pub(crate) fn blank(&self, ty: TypeId) -> Shape {
        let slot = |field: &ir::Field| Slot {
            name: field.name.clone(),
            ty: field.ty,
            offset: field.offset,
            shape: self.blank(field.ty),
        };
        match self.types.fields(ty) {
            _ if self.types.pointees(ty).is_empty() && self.types.pointee(ty).is_none() => Shape::Zero,
            Some(fields) if !self.types.is_union(ty) => Shape::Record(fields.iter().map(slot).collect()),
            _ => Shape::Missing,
        }
    }

    fn follows_pointers(&self, record: TypeId) -> bool {
        self.types.is_union(record)
            || self.types.fields(record).unwrap_or_default().iter().any(|field| {
                let ty = self.types.innermost(field.ty);
                let is_loaded = self.usage.has(Node::member(self.types.key(record), field.offset), LOADED);
                self.types
                    .pointee(ty)
                    .map_or_else(|| self.types.is_record(ty) && self.follows_pointers(ty), |_| is_loaded)
            })
    }

    /// Too much in it must agree for a guess to be a fair one. A table of callbacks may have any length.
    pub(crate) fn is_intricate(&self, record: TypeId) -> bool {
        let pointees = self.types.pointees(record);
        let is_table = pointees.iter().all(|&to| self.types.signature(to).is_some());
        self.types.has_variant(record)
            || self.types.reaches_more(record, 3)
            || pointees.len() > 6 && !is_table
    }

    pub(crate) fn needs_handle(&self, record: TypeId) -> Refusal {
        let name = Some(&*self.types.get(record).name).filter(|name| !name.is_empty()).unwrap_or("struct");
        Refusal::needs_handle(format!(" of type `{name}`"))
    }

    /// Whether the analysis lost sight of some parameter or of a copy of it, so that any member may be used.
    pub(super) fn has_escaped(&self) -> bool {
        let parameters = self.types.parameters(self.program.function(self.function).ty);
        parameters.iter().enumerate().any(|(position, &(_, ty))| {
            let is_leaf = |to| self.types.is_number(to) || self.types.is_void(to) || self.types.is_file(to);
            self.usage.has(Node::parameter(position), ESCAPES | WIDE)
                && !self.types.target(ty).is_some_and(is_leaf)
        })
    }

    fn linked(&mut self, member: &Member, to: TypeId) -> Result<Shape, Refusal> {
        let key = self.types.key(to);
        let above: Vec<_> =
            self.ancestors.iter().filter(|ancestor| ancestor.0 == key).map(|ancestor| ancestor.1).collect();
        let types = self.types;
        let links = types.fields(to).unwrap_or_default().iter().filter(|field| types.points_to(field.ty, to));
        let forward = |field: &&ir::Field| !conventions::is_back_link(&field.name);
        let width: u64 = links.clone().filter(forward).map(|field| self.types.size(field.ty) / 8).sum();
        if conventions::is_back_link(&member.name) && !member.is_parameter {
            let parent = above.len().checked_sub(2).map(|at| above[at]);
            return Ok(parent.map_or(Shape::Missing, |block| Shape::Same { block, fit: Fit::Exact }));
        }
        let (is_link, is_tested) = (!above.is_empty(), self.usage.has(member.node, TESTED));
        let depth = DEPTHS[(width.max(1) as usize - 1).min(2)];
        let is_last = above.len() >= depth || self.ancestors.len() > DEPTHS[0] || self.blocks > MOST_BLOCKS;
        let mut shapes = Vec::new();
        if is_last {
            let [list, tree, graph] = DEPTHS;
            self.bounds.insert(format!("lists of at most {list} nodes, trees of {tree} levels, and {graph} levels where nodes have more links"));
        }
        if !is_last {
            let id = self.new_block();
            self.ancestors.push((key, id));
            let record =
                self.in_place(&Member { path: format!("(*{})", member.path), ty: to, ..member.clone() });
            self.ancestors.pop();
            let contents = Contents::Items { count: Count::exactly(1), items: vec![record?] };
            shapes.push(Shape::Block(Box::new(Block {
                id,
                name: format!("*{}", member.path),
                element: to,
                fit: if self.ends_in_array(member, to) { Fit::Exact } else { Fit::Guessed },
                contents,
            })));
        }
        if is_link && is_tested || is_last {
            // A plain list may end anywhere. A tree may have a balance to keep.
            shapes.insert(
                0,
                if is_tested && links.count() == 1 && is_link { Shape::Zero } else { Shape::Missing },
            );
        }
        let same = |block| Shape::Same { block, fit: Fit::Shared };
        if self.usage.cyclic.contains(&key) {
            shapes.extend(above.into_iter().map(same));
        }
        if self.usage.shared.contains(&key) && member.is_parameter {
            shapes.extend(
                self.earlier.iter().filter(|earlier| earlier.0 == key).take(3).map(|earlier| same(earlier.1)),
            );
        }
        let shape = Shape::one_of(shapes);
        Ok(if is_link || is_last { shape } else { self.or_null(member, shape) })
    }

    /// Whether an index past the record can only have overrun its last member.
    fn ends_in_array(&self, member: &Member, record: TypeId) -> bool {
        !self.usage.has(member.node, INDEXED | PUNNED)
            && self.types.ends_in_array(self.types.fields(record).unwrap_or_default())
    }

    /// Lets later parameters share the records of this one.
    pub(super) fn note_records(&mut self, shape: &Shape) {
        match shape {
            Shape::Choice(shapes) => shapes.iter().for_each(|shape| self.note_records(shape)),
            Shape::Record(slots) => slots.iter().for_each(|slot| self.note_records(&slot.shape)),
            Shape::Block(block) => {
                let Contents::Items { items, .. } = &block.contents else { return };
                if self.types.is_record(block.element) {
                    self.earlier.push((self.types.key(block.element), block.id));
                }
                items.iter().for_each(|item| self.note_records(item));
            }
            _ => {}
        }
    }

    /// A record or an array that is part of something else.
    pub(super) fn in_place(&mut self, member: &Member) -> Result<Shape, Refusal> {
        match &self.types.get(member.ty).kind {
            &TypeKind::Array { element, length: Some(length @ 1..) } if self.types.is_integer(element) => {
                Ok(self.numbers_in_place(element, length))
            }
            &TypeKind::Array { element, length: Some(length @ 1..=256) } => {
                let item = |index| {
                    let path = format!("{}[{index}]", member.path);
                    let item =
                        Member { path, ty: element, target: self.types.pointee(element), ..member.clone() };
                    if index < 2 { self.value(&item) } else { Ok(Shape::Missing) }
                };
                Ok(Shape::Items { element, items: (0..length).map(item).collect::<Result<_, _>>()? })
            }
            TypeKind::Record { is_union: false, fields: Some(fields) }
                if !self.types.is_system_object(member.ty) =>
            {
                let key = self.types.key(member.ty);
                let outer = member.path.strip_prefix("(*").and_then(|path| path.strip_suffix(')'));
                let start = outer.map_or(format!("{}.", member.path), |path| format!("{path}->"));
                let of = |field: &ir::Field| Member {
                    name: field.name.clone(),
                    path: if field.name.is_empty() {
                        member.path.clone()
                    } else {
                        format!("{start}{}", field.name)
                    },
                    ty: field.ty,
                    target: self.types.pointee(field.ty),
                    offset: field.offset,
                    node: Node::member(key, field.offset),
                    is_parameter: false,
                    // A caller leaves private members as they start.
                    given: (field.bits.is_some()
                        || field.name.starts_with('_') && self.types.is_number(field.ty))
                    .then_some(Shape::Zero),
                };
                Ok(Shape::Record(self.group(fields.iter().map(of).collect())?))
            }
            _ => Ok(Shape::Missing),
        }
    }
}
