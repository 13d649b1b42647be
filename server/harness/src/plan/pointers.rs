//! What a pointer points to: a string, a buffer, an array, a file or a stub.

use ir::harness::{Fit, Kind};
use ir::{TypeId, TypeKind};

use super::{Member, Planner, Refusal};
use crate::callback::Callback;
use crate::conventions;
use crate::shape::{BlockId, Contents, Count, PATH, Shape};
use crate::usage::{LONGEST_CHAIN, Node};
use crate::uses::{ESCAPES, INDEXED, LOADED, OPENED, PUNNED, READ, STRING, TESTED, UNGUARDED, WRITTEN};

/// For arrays whose size nothing states: the elements of an input, and the bytes of an output.
const GUESSED_ELEMENTS: u64 = 64;
const GUESSED_ROOM: u64 = 4096;
/// The most elements in an array of numbers, unless the code has a longer one of its own.
const NUMBERS: u64 = 8;
/// The most elements in an array of pointers or records.
const ITEMS: u64 = 3;

impl Planner<'_> {
    pub(super) fn pointer(&mut self, member: &Member, declared: TypeId) -> Result<Shape, Refusal> {
        let has = |flags| self.usage.has(member.node, flags);
        if !member.is_parameter && !has(LOADED) && !self.has_escaped() {
            return Ok(Shape::Missing);
        }
        let to = self.usage.casts.get(&member.node).copied().unwrap_or(declared);
        let cannot = |what: &str| {
            if member.is_parameter {
                Err(Refusal::needs_handle(format!(": `{}` is {what}", member.name)))
            } else {
                Ok(Shape::Missing)
            }
        };
        let shape = if self.types.signature(to).is_some() {
            let Some(callback) =
                Callback::of(self.types, to, &format!("{} {}", member.name, self.types.get(member.ty).name))
            else {
                return cannot("a function that has no stub");
            };
            self.callbacks.push(callback);
            Shape::Callback(self.callbacks.len() - 1)
        } else if self.types.is_file(to) {
            return Ok(Shape::File { writes: has(WRITTEN) });
        } else if self.types.get(self.types.innermost(to)).name == "struct __va_list_tag" {
            return cannot("a list of arguments");
        } else if self.has_header(member.ty) {
            self.handle(member, declared).unwrap_or_else(|| Err(self.needs_handle(member.ty)))?
        } else if has(PUNNED) && !self.types.is_record(to) {
            return cannot("used as some other type");
        } else if let TypeKind::Array { length: Some(length @ 1..), .. } = self.types.get(member.ty).kind {
            self.array(member, to, Count::exactly(length), Fit::Exact)?.1
        } else if self.types.is_record(to) {
            return self.record_pointer(member, to);
        } else if self.types.is_byte(to) || self.types.is_void(to) {
            let (fit, contents) = self.unsized_bytes(member, to);
            self.block(&member.path, to, fit, contents).1
        } else if self.types.pointee(to).is_some() {
            let count = if has(INDEXED) { 2 } else { 1 };
            let mut items = self.items(member, to, count)?;
            items.extend((count > 1).then_some(Shape::Missing));
            self.holding(member, to, items)
        } else {
            let count = if has(INDEXED | ESCAPES) { GUESSED_ELEMENTS } else { 1 };
            let (is_wide_text, count) = (self.types.get(to).name == "wchar_t", Count::exactly(count));
            if is_wide_text || has(STRING) {
                let items = vec![Shape::Number(Kind::Data); NUMBERS as usize]
                    .into_iter()
                    .chain([Shape::Zero])
                    .collect();
                self.holding(member, to, items)
            } else {
                self.array(member, to, count, Fit::Guessed)?.1
            }
        };
        Ok(self.or_null(member, shape))
    }

    fn unsized_bytes(&mut self, member: &Member, to: TypeId) -> (Fit, Contents) {
        let has = |flags| self.usage.has(member.node, flags);
        let is_const = self.types.get(to).is_const;
        let is_text = self.types.is_char(to) || has(STRING) && !self.types.is_void(to);
        if has(OPENED) && !has(READ | ESCAPES) {
            (Fit::Exact, self.path())
        } else if is_text && conventions::is_format(&member.name) && has(STRING | ESCAPES) {
            (Fit::Exact, Contents::Literal(b"text".to_vec()))
        } else if !has(READ) && (has(WRITTEN) || self.types.is_void(to)) {
            (Fit::Guessed, Contents::Zeros(Count::exactly(GUESSED_ROOM)))
        } else if is_text {
            let fit = if !self.types.is_char(to) {
                Fit::Guessed
            } else if is_const {
                Fit::Exact
            } else {
                Fit::Roomy
            };
            (fit, self.bytes(true, Count::ANY))
        } else {
            let kind = if self.types.is_void(to) { Kind::Field } else { Kind::Data };
            (Fit::Guessed, Contents::Numbers { count: Count::exactly(GUESSED_ELEMENTS), kind })
        }
    }

    /// Each names a file of its own.
    fn path(&mut self) -> Contents {
        self.paths += 1;
        Contents::Path(if self.paths == 1 { PATH.to_owned() } else { format!("{PATH}.{}", self.paths) })
    }

    pub(super) fn bytes(&mut self, is_text: bool, count: Count) -> Contents {
        self.sources += 1;
        Contents::Bytes { source: self.sources, is_text, count }
    }

    /// A block whose length, between these limits, stands beside it.
    pub(super) fn buffer(
        &mut self,
        member: &Member,
        least: u64,
        most: u64,
    ) -> Result<(BlockId, Shape), Refusal> {
        let to = member.target.expect("a buffer is a pointer");
        let has = |flags| self.usage.has(member.node, flags);
        if !self.types.is_byte(to) && !self.types.is_void(to) {
            let usual = if self.types.is_number(to) { NUMBERS.max(self.usage.largest + 1) } else { ITEMS };
            return self.array(member, to, Count { least, most: usual.min(most) }, Fit::Exact);
        }
        if has(PUNNED) {
            return Err(Refusal::needs_handle(format!(": `{}` is used as some other type", member.name)));
        }
        let is_output =
            member.is_parameter && has(WRITTEN) && (!has(READ | ESCAPES) || has(STRING) && least > 0);
        let contents = if is_output {
            Contents::Zeros(Count { least, most: GUESSED_ROOM.min(most) })
        } else if most < 1 << 14 {
            Contents::Numbers { count: Count { least, most }, kind: Kind::Data }
        } else {
            // A member that is read as a string keeps a terminator past its length.
            self.bytes(!member.is_parameter && has(STRING) && self.types.is_char(to), Count { least, most })
        };
        Ok(self.block(&member.path, to, Fit::Exact, contents))
    }

    pub(super) fn array(
        &mut self,
        member: &Member,
        element: TypeId,
        count: Count,
        fit: Fit,
    ) -> Result<(BlockId, Shape), Refusal> {
        let size = self.types.size(element);
        let contents = if count.is_fixed() && !self.usage.has(member.node, READ | ESCAPES) || size == 0 {
            Contents::Zeros(Count::exactly(if fit == Fit::Guessed {
                GUESSED_ROOM.max(size)
            } else {
                count.most * size
            }))
        } else if count.is_fixed() && (self.types.is_char(element) || count.most > GUESSED_ROOM) {
            let items = vec![self.numbers_in_place(element, count.most)];
            let block =
                self.block(&member.path, member.ty, fit, Contents::Items { count: Count::exactly(1), items });
            return Ok(block);
        } else if self.types.is_integer(element) || self.types.is_float(element) && size <= 8 {
            Contents::Numbers { count, kind: self.kind_of_elements(element) }
        } else {
            let made = if count.is_fixed() { count.most.min(2 * ITEMS) } else { count.most.min(NUMBERS) };
            let count = if count.is_fixed() { count } else { Count { most: made, ..count } };
            self.bounds.insert(format!("at most {made} made-up items in an array of pointers or structs"));
            let mut items = self.items(member, element, made)?;
            items.resize(count.most as usize, Shape::Missing);
            Contents::Items { count, items }
        };
        Ok(self.block(&member.path, element, fit, contents))
    }

    pub(super) fn kind_of_elements(&self, element: TypeId) -> Kind {
        if self.types.size(element) == 1 { Kind::Data } else { self.kind_of(element, true) }
    }

    /// An array of `char` ends in a terminator.
    pub(super) fn numbers_in_place(&mut self, element: TypeId, length: u64) -> Shape {
        let all = length - u64::from(self.types.is_char(element));
        let count = all.min(2 * GUESSED_ELEMENTS);
        if count < all {
            self.bounds.insert(format!("input in the first {count} numbers of an array of fixed length"));
        }
        let kind = if self.types.is_byte(element) { Kind::Data } else { Kind::Field };
        Shape::Array { element, count, kind }
    }

    pub(super) fn element(&self, array: &Member, ty: TypeId, index: u64) -> Member {
        let path = if self.usage.has(array.node, INDEXED) {
            format!("{}[{index}]", array.path)
        } else {
            format!("(*{})", array.path)
        };
        Member {
            path,
            ty,
            target: self.types.pointee(ty),
            node: array.node.element(),
            is_parameter: false,
            given: None,
            ..array.clone()
        }
    }

    fn items(&mut self, array: &Member, ty: TypeId, count: u64) -> Result<Vec<Shape>, Refusal> {
        if array.is_parameter && self.types.is_record(ty) && self.is_intricate(ty) {
            return Err(self.needs_handle(ty));
        }
        if array.node.is_deepest() && self.types.pointee(ty).is_some() {
            self.bounds.insert(format!("chains of at most {LONGEST_CHAIN} pointers to pointers"));
        }
        let is_used =
            |this: &Self| this.usage.has(array.node.element(), LOADED) || this.usage.has(array.node, ESCAPES);
        let item = |index| match self.types.pointee(ty) {
            Some(_) if !is_used(self) => Ok(Shape::Missing),
            // What a parameter points to is the caller's own, so it needs a handle as a parameter would.
            Some(to) => self
                .pointer(&Member { is_parameter: array.is_parameter, ..self.element(array, ty, index) }, to),
            None => self.value(&self.element(array, ty, index)),
        };
        (0..count).map(item).collect()
    }

    pub(super) fn holding(&mut self, member: &Member, element: TypeId, items: Vec<Shape>) -> Shape {
        let count = Count::exactly(items.len() as u64);
        self.block(&member.path, element, Fit::Guessed, Contents::Items { count, items }).1
    }

    /// Whether any of the library's functions tests the member for null.
    pub(super) fn is_optional(&self, member: Node) -> bool {
        let is_tested = || self.exported().any(|id| self.usage_of(id).has(member, TESTED));
        *self.known.optional.borrow_mut().entry(member).or_insert_with(is_tested)
    }

    /// A pointer may be null only if the code tests for that.
    pub(super) fn or_null(&self, member: &Member, shape: Shape) -> Shape {
        let has = |flags| self.usage.has(member.node, flags);
        let null = match member.is_parameter && !has(LOADED) {
            true if has(TESTED) && !has(UNGUARDED) || self.is_probing(true) => Shape::Zero,
            false if self.is_probing(false) => Shape::Zero,
            // A callback that some code tests is one that callers may leave out.
            false
                if matches!(shape, Shape::Callback(_))
                    && !member.is_parameter
                    && (has(TESTED) || self.is_optional(member.node)) =>
            {
                Shape::Zero
            }
            false if has(TESTED) => Shape::Missing,
            _ => return shape,
        };
        match shape {
            Shape::Choice(shapes) => Shape::Choice(shapes.into_iter().chain([null]).collect()),
            shape => Shape::Choice(vec![shape, null]),
        }
    }
}
