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
/// So many items of an array in a record are made up. The pointers of the others are in doubt, unless it is longer than this.
const MADE_ITEMS: u64 = 2;
const MOST_ITEMS: u64 = 256;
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
        let types = self.types;
        match &types.get(member.ty).kind {
            &TypeKind::Array { element, length: Some(length @ 1..) } if types.is_number(element) => {
                Ok(self.numbers_in_place(element, length))
            }
            &TypeKind::Array { element, length: Some(length @ 1..) } => {
                if length > MADE_ITEMS {
                    self.bounds.insert(format!(
                        "input in the first {MADE_ITEMS} structs, rows or pointers of an array in a struct"
                    ));
                }
                let item = |index| {
                    let path = format!("{}[{index}]", member.path);
                    let item = Member { path, ty: element, target: types.pointee(element), ..member.clone() };
                    if index < MADE_ITEMS { self.value(&item) } else { Ok(Shape::Missing) }
                };
                let length = if length > MOST_ITEMS { MADE_ITEMS } else { length };
                Ok(Shape::Items { element, items: (0..length).map(item).collect::<Result<_, _>>()? })
            }
            _ if types.is_system_object(member.ty) => Ok(Shape::Missing),
            TypeKind::Record { is_union: false, fields: Some(fields) } => self.fields(member, fields),
            // The widest number gives the others their values too.
            TypeKind::Record { fields: Some(fields), .. }
                if fields.iter().all(|own| own.bits.is_none() && types.is_number(own.ty)) =>
            {
                let widest =
                    fields.iter().rev().max_by_key(|own| (types.size(own.ty), types.is_integer(own.ty)));
                self.fields(member, widest.map_or(&[], std::slice::from_ref))
            }
            TypeKind::Record { .. } if self.has_escaped() || self.is_loaded(member.ty) => {
                self.omissions.insert("unions of more than numbers were searched only as zero");
                Ok(Shape::Missing)
            }
            _ => Ok(Shape::Missing),
        }
    }

    /// Whether the function reads a member of such a record, or of one within it.
    fn is_loaded(&self, record: TypeId) -> bool {
        self.types.fields(record).unwrap_or_default().iter().any(|field| {
            self.usage.has(Node::member(self.types.key(record), field.offset), LOADED)
                || self.is_loaded(self.types.innermost(field.ty))
        })
    }

    fn fields(&mut self, record: &Member, fields: &[ir::Field]) -> Result<Shape, Refusal> {
        let members = fields.iter().map(|field| self.field(record, field)).collect();
        Ok(Shape::Record(self.group(members)?))
    }

    fn field(&mut self, record: &Member, field: &ir::Field) -> Member {
        let outer = record.path.strip_prefix("(*").and_then(|path| path.strip_suffix(')'));
        let start = outer.map_or(format!("{}.", record.path), |path| format!("{path}->"));
        let node = Node::member(self.types.key(record.ty), field.offset);
        // A caller leaves private members as they start, and can assign no constant bit-field.
        let is_left = field.name.starts_with('_') && self.types.is_number(field.ty)
            || field.bits.is_some() && (self.types.get(field.ty).is_const || self.types.size(field.ty) > 8);
        if is_left && self.usage.has(node, LOADED) {
            self.omissions.insert("members that are private or constant were searched only as zero");
        }
        let given = match field.bits {
            _ if is_left => Some(Shape::Zero),
            Some(_) if field.name.is_empty() => Some(Shape::Zero),
            Some((first, width)) => {
                let is_signed = matches!(self.types.get(field.ty).kind, TypeKind::Int { .. })
                    && self.types.is_signed(field.ty);
                let from = if is_signed { 8 * self.types.size(field.ty) as u32 - width } else { 0 };
                Some(Shape::Bits { first, width, from, kind: self.kind_of(field.ty, false) })
            }
            None => None,
        };
        Member {
            name: field.name.clone(),
            path: if field.name.is_empty() { record.path.clone() } else { format!("{start}{}", field.name) },
            ty: field.ty,
            target: self.types.pointee(field.ty),
            offset: field.offset,
            node,
            is_parameter: false,
            given,
        }
    }
}
