//! Finds which numbers and pointers among parameters, or among members, bound which buffer.

use ir::{TypeId, TypeKind};

use super::{Planner, Refusal};
use crate::conventions::{self, Measure};
use crate::evidence::{Passed, Site};
use crate::shape::{Contents, Shape, Slot};
use crate::usage::Node;
use crate::uses::{
    ESCAPES, INDEXED, LOADED, PUNNED, READ, SCALED, SPELT, STRING, TESTED, TEXT, WIDE, WRITTEN,
};

/// The evidence of a contract.
pub const STATED: &str = "the settings say";

/// A parameter, a member or an element that needs a value.
#[derive(Clone)]
pub(crate) struct Member {
    pub name: String,
    /// How the function would name it, such as `list->next`.
    pub path: String,
    pub ty: TypeId,
    /// What it points to.
    pub target: Option<TypeId>,
    pub offset: u64,
    pub node: Node,
    pub is_parameter: bool,
    pub given: Option<Shape>,
}

impl Planner<'_> {
    pub(super) fn group(&mut self, mut members: Vec<Member>) -> Result<Vec<Slot>, Refusal> {
        if members.first().is_some_and(|member| member.is_parameter) {
            self.apply_contracts(&mut members)?;
        }
        self.pair_ends(&mut members)?;
        // A length goes to the buffer that it is named after, before any that it only stands beside.
        for by_name in [true, false] {
            for buffer in 0..members.len() {
                if let Some(length) = self
                    .length_of(&members, buffer, by_name)
                    .filter(|&length| !self.is_refuted(&members, buffer, length))
                {
                    self.pair(&mut members, (buffer, length), None)?;
                }
            }
        }
        self.settle_spare_lengths(&mut members);
        let has_length = members.iter().any(|member| {
            matches!(member.given, Some(Shape::LengthOf(_)))
                || member.is_parameter && self.is_length_by_address(member)
                || member.is_parameter && self.measure(member) > Some(Measure::Count)
        });
        let has_number = members.iter().any(|member| {
            member.is_parameter && self.types.is_integer(member.ty) && self.types.size(member.ty) == 8
        });
        let (mut slots, prefixed) = (Vec::new(), self.limits().prefixed.clone());
        for (position, member) in members.iter().enumerate() {
            let mut shape = match &member.given {
                Some(given) => given.clone(),
                None if member.is_parameter => self.parameter(member, position, slots.first())?,
                None => self.value(member)?,
            };
            let is_never_ended = has_number && !self.usage.has(member.node, STRING | ESCAPES);
            if member.given.is_none() && (has_length && !self.is_text(member, position) || is_never_ended) {
                // It may share the length, as the two sides of a comparison do.
                shape.guess_size();
            }
            let needs_room = self.remark(self.function).needs_room
                && member.target.is_some_and(|to| !self.types.get(to).is_const);
            // As `argvlen` has for `argv`.
            let has_lengths = members.iter().any(|other| {
                other.target.is_some_and(|to| self.types.is_integer(to) && self.types.size(to) > 1)
                    && conventions::measure(&other.name, "") > Some(Measure::Count)
                    && member.target.is_some_and(|to| self.types.pointee(to).is_some())
                    && self.usage.has(other.node, READ)
            });
            if member.is_parameter
                && (prefixed.contains(&position)
                    || needs_room
                    || has_lengths
                    || self.remark(self.function).has_unit)
            {
                shape.withdraw_size();
            }
            if member.is_parameter {
                self.note_records(&shape);
            }
            slots.push(Slot { name: member.name.clone(), ty: member.ty, offset: member.offset, shape });
        }
        Ok(slots)
    }

    fn is_length_by_address(&self, member: &Member) -> bool {
        member.target.is_some_and(|to| self.types.is_integer(to) && self.types.size(to) >= 4)
            && self.usage.has(member.node, READ)
            && !self.usage.has(member.node, INDEXED)
            && conventions::measure(&member.name, "") > Some(Measure::Count)
    }

    /// A second length for the only buffer lies within it. A size beside its count multiplies that.
    fn settle_spare_lengths(&self, members: &mut [Member]) {
        let mut paired = members.iter().enumerate().filter_map(|(at, member)| match member.given {
            Some(Shape::LengthOf(block)) if member.is_parameter => Some((at, block)),
            _ => None,
        });
        let (Some((length, block)), None) = (paired.next(), paired.next()) else { return };
        let is_it = |member: &Member| matches!(member.given.as_ref().map(Shape::first), Some(Shape::Block(own)) if own.id == block);
        let Some(buffer) = members.iter().position(is_it) else { return };
        let own = conventions::measure(&members[length].name, "");
        for at in 0..members.len() {
            let is_raw = members[buffer].target.is_some_and(|to| self.types.is_void(to));
            match (own, self.measure(&members[at])) {
                (Some(Measure::Count), Some(Measure::Size)) | (Some(Measure::Size), Some(Measure::Count))
                    if is_raw =>
                {
                    members[buffer].given.iter_mut().for_each(Shape::withdraw_size)
                }
                (_, Some(Measure::Length)) if conventions::is_earlier(&members[at].name) => {
                    members[at].given = Some(Shape::Within(block))
                }
                _ => {}
            }
        }
    }

    /// Whether it is surely a string, although a length stands beside it.
    fn is_text(&self, member: &Member, position: usize) -> bool {
        let is_literal =
            |site: &Site| matches!(site.arguments.get(position), Some(Passed::Object { text: Some(_), .. }));
        match member.is_parameter {
            true => {
                self.usage.has(member.node, TEXT)
                    || self.usage.has(member.node, STRING)
                        && (self.sites().iter().any(is_literal)
                            || !self.usage.has(member.node, PUNNED | WIDE))
            }
            false => self.usage.has(member.node, STRING | ESCAPES),
        }
    }

    fn parameter(
        &mut self,
        member: &Member,
        position: usize,
        first: Option<&Slot>,
    ) -> Result<Shape, Refusal> {
        let shape = self.as_called(member, position)?.map_or_else(|| self.value(member), Ok);
        let owner = first.and_then(|first| match *first.shape.first() {
            Shape::Handle(ref handle) => Some((handle.id, first.ty)),
            Shape::Same { block, .. } => Some((block, first.ty)),
            _ => None,
        });
        if let Some(part) = owner.and_then(|owner| self.part(member, shape.as_ref().ok(), owner)) {
            return Ok(part);
        }
        let shape = shape?;
        let Some((Shape::Handle(handle), ty)) = first.map(|first| (first.shape.first(), first.ty)) else {
            return Ok(shape);
        };
        if let Some(token) = self.token(member, position, (handle.id, ty)) {
            return Ok(token);
        }
        let aliases = self.aliases(member, position, (handle.id, ty));
        Ok(Shape::one_of([shape].into_iter().chain(aliases).collect()))
    }

    fn measure(&self, member: &Member) -> Option<Measure> {
        let is_free = member.given.is_none() && self.types.is_integer(member.ty);
        let measure = conventions::measure(&member.name, &self.types.get(member.ty).name)?;
        (is_free && !(measure == Measure::Count && self.usage.has(member.node, SPELT))).then_some(measure)
    }

    fn may_be_array(&self, member: &Member) -> bool {
        let (Some(to), None) = (member.target, &member.given) else { return false };
        let has = |flags| self.usage.has(member.node, flags);
        let is_sized = matches!(self.types.get(member.ty).kind, TypeKind::Array { length: Some(_), .. });
        let is_array = if self.types.is_void(to) {
            has(READ | WRITTEN)
                || !conventions::has_word(&member.name, "user ctx context arg opaque ud userdata cookie")
        } else if self.types.is_number(to) {
            self.types.is_byte(to) || self.types.get(to).is_const || has(INDEXED | ESCAPES)
        } else {
            self.types.size(to) > 0
                && !has(PUNNED)
                && (has(INDEXED)
                    || has(ESCAPES)
                        && self.types.get(to).is_const
                        && conventions::words(&member.name).last().is_some_and(|word| word.ends_with('s')))
        };
        is_array && !is_sized && !self.has_header(member.ty)
    }

    fn length_of(&self, members: &[Member], buffer: usize, by_name: bool) -> Option<usize> {
        let member = Some(&members[buffer]).filter(|member| self.may_be_array(member))?;
        let best = |positions: &mut dyn Iterator<Item = usize>| {
            positions
                .filter_map(|at| Some((self.measure(&members[at])?, std::cmp::Reverse(at))))
                .max()
                .map(|(_, at)| at.0)
        };
        if by_name {
            let is_named = |at: &usize| conventions::is_named_after(&members[*at].name, &member.name);
            let is_by_address = |at: &usize| {
                members.get(*at).is_some_and(|next| {
                    next.is_parameter && next.given.is_none() && self.is_length_by_address(next)
                })
            };
            return best(&mut (0..members.len()).filter(is_named))
                .or(Some(buffer + 1).filter(is_by_address).filter(is_named));
        }
        let is_number = |at: &usize| self.types.is_number(members[*at].ty);
        let reach = if member.is_parameter { 1 } else { members.len() };
        let after = (buffer + 1..members.len()).take_while(is_number).take(reach);
        let is_text = |at: usize| {
            members[at].target.is_some_and(|to| self.types.is_char(to) && self.types.get(to).is_const)
                && self.usage.has(members[at].node, STRING)
        };
        let is_output = member.is_parameter && self.usage.has(member.node, WRITTEN);
        // As in `strlcpy`, whose size follows the source.
        let beyond = (is_output && buffer + 2 < members.len() && is_text(buffer + 1)).then_some(buffer + 2);
        let before = (0..buffer).rev().take_while(is_number).take(reach);
        let is_after_array = || {
            let pointer = members[..buffer].iter().rev().find_map(|member| member.target);
            member.is_parameter && pointer.is_some_and(|to| !self.types.is_record(to))
        };
        let is_fitting = |at: &usize| {
            conventions::is_general(&members[*at].name)
                || !self.types.is_char(member.target.unwrap_or(member.ty))
                || is_output
        };
        let may_count = |at: &usize| {
            !member.is_parameter
                || member.target.is_some_and(|to| !self.types.is_record(to))
                || self.measure(&members[*at]) == Some(Measure::Count)
        };
        let beyond = beyond.filter(|&at| self.measure(&members[at]) != Some(Measure::Length));
        let found = best(&mut after.chain(beyond).filter(is_fitting)).or_else(|| {
            best(&mut before.filter(|at| !is_after_array() && is_fitting(at) && may_count(at)))
        })?;

        let (to, measure) = (member.target?, self.measure(&members[found])?);
        let is_read_as_text = self.types.is_byte(to)
            && !self.usage.has(member.node, WRITTEN)
            && self.usage.has(member.node, STRING);
        let is_string = self.types.is_char(to)
            && !is_output
            && match measure {
                Measure::Count => {
                    is_read_as_text
                        || conventions::is_text(&member.name)
                        || found < buffer
                        || !self.usage.has(member.node, INDEXED)
                }
                Measure::Size => {
                    conventions::is_text(&member.name) || is_read_as_text && !member.is_parameter
                }
                _ => false,
            };
        // Two numbers after a `void *` are a count and the size of each, as in `qsort`.
        let has_unit = member.is_parameter
            && self.types.is_void(to)
            && members.get(found + 1).is_some_and(|next| {
                self.types.is_integer(next.ty)
                    && conventions::has_word(&next.name, "size width nmemb count n")
            });
        // A hash function for strings has the signature of those for any key.
        let is_ignored = member.is_parameter
            && self.types.is_void(to)
            && self.usage.has(member.node, STRING)
            && !self.reads_parameter(found);
        (!is_string && !has_unit && !is_ignored).then_some(found)
    }

    fn reads_parameter(&self, position: usize) -> bool {
        let body = self.program.function(self.function).body();
        body.is_none_or(|body| body.uses_parameter(position))
    }

    /// `evidence` follows "as", if there is more than names.
    pub(super) fn pair(
        &mut self,
        members: &mut [Member],
        (buffer, length): (usize, usize),
        evidence: Option<&str>,
    ) -> Result<(), Refusal> {
        let (member, bound) = (&members[buffer], &members[length]);
        let is_room = if member.is_parameter {
            self.usage.has(member.node, WRITTEN | ESCAPES)
                && member.target.is_some_and(|to| !self.types.get(to).is_const && self.types.is_byte(to))
        } else {
            matches!(self.measure(bound), Some(Measure::Size | Measure::Capacity))
                || self.usage.has(member.node, WRITTEN)
        };
        // It has a program's name, and a null pointer past its count.
        let is_command_line = bound.name == "argc";
        let least = u64::from(is_command_line || is_room && !self.usage.has(bound.node, TESTED));
        let ty = bound.target.unwrap_or(bound.ty);
        let most = u64::MAX >> (64 - 8 * self.types.size(ty) + u64::from(self.types.is_signed(ty)));
        let most =
            self.stated_limit(length).filter(|&limit| member.is_parameter && limit > least).unwrap_or(most);
        let is_wanted = member.is_parameter || self.usage.has(member.node, LOADED) || self.has_escaped();
        if !is_wanted {
            return Ok(());
        }
        let (id, mut shape) = self.buffer(member, least, most)?;
        let is_clear =
            conventions::is_general(&bound.name) || conventions::is_named_after(&bound.name, &member.name);
        if member.is_parameter {
            let (function, is_learned) =
                (&self.program.function(self.function).name, evidence != Some(STATED));
            self.corrections
                .extend((self.nesting == 0 && is_learned).then(|| format!("{function}: {}[]", member.name)));
            self.explain(format!(
                "{} has {} elements, as {}",
                member.name,
                bound.name,
                evidence.unwrap_or("their names suggest")
            ));
        }
        let is_doubtful = member.is_parameter
            && self.measure(bound) == Some(Measure::Count)
            && self.is_unconfirmed(members, buffer, length);
        // With another buffer in want of a length, standing beside one says little.
        let has_rival = member.is_parameter
            && !conventions::is_named_after(&bound.name, &member.name)
            && members.iter().enumerate().any(|(at, other)| {
                at != buffer
                    && self.may_be_array(other)
                    && !self.is_text(other, at)
                    && other.target.is_some_and(|to| self.types.size(to) <= 1)
            })
            && members.iter().filter(|other| self.measure(other).is_some()).count() > 1;
        // A constant table that a struct points to is often generated, in a format of its own.
        let is_table = !member.is_parameter
            && !conventions::is_general(&bound.name)
            && member.target.is_some_and(|to| self.types.get(to).is_const && self.types.size(to) > 1);
        if (evidence.is_none() && (is_table || !is_clear || has_rival || is_doubtful)
            || is_command_line
            || self.usage.has(bound.node, SCALED))
            && let Shape::Block(block) = &mut shape
        {
            block.fit = ir::harness::Fit::Guessed;
        }
        let is_parameter = member.is_parameter;
        let number = if bound.target.is_some() {
            self.holding(bound, ty, vec![Shape::LengthOf(id)])
        } else {
            Shape::LengthOf(id)
        };
        (members[buffer].given, members[length].given) = (Some(self.or_null(member, shape)), Some(number));
        let buffers =
            members.iter().filter(|member| member.target.is_some_and(|to| !self.types.is_record(to))).count();
        let is_near = |at: usize| buffers <= 1 || at.abs_diff(length) == 1;
        for at in (0..members.len()).filter(|&at| !is_parameter && is_near(at)) {
            let other = &members[at];
            let is_place = other.given.is_none()
                && self.types.is_integer(other.ty)
                && conventions::is_position(&other.name);
            if is_place || self.measure(other).is_some() {
                members[at].given = Some(Shape::Within(id));
            }
        }
        Ok(())
    }

    /// Pointers that run up to an `end` all start at one buffer.
    fn pair_ends(&mut self, members: &mut [Member]) -> Result<(), Refusal> {
        for end in 1..members.len() {
            let Some(to) = members[end].target.filter(|&to| {
                members[end].given.is_none()
                    && self.types.is_number(to)
                    && conventions::is_end(&members[end].name)
                    && (self.types.is_byte(to) || !self.usage.has(members[end].node, WRITTEN))
            }) else {
                continue;
            };
            let unit = self.types.size(to);
            let is_alike = |ty: Option<TypeId>| {
                ty.is_some_and(|ty| self.types.is_number(ty) && self.types.size(ty) == unit)
            };
            let reach = if members[end].is_parameter { 1 } else { end };
            let run = (0..end)
                .rev()
                .take(reach)
                .take_while(|&at| members[at].given.is_none() && is_alike(members[at].target));
            let cursor = members[end - 1]
                .target
                .filter(|&inner| members[end - 1].given.is_none() && is_alike(self.types.pointee(inner)));
            let block = if let Some(first) = run.last() {
                let (block, shape) = self.buffer(&members[first], 0, u64::MAX)?;
                members[first].given = Some(shape);
                members[first + 1..end].iter_mut().for_each(|member| {
                    member.given = Some(Shape::Same { block, fit: ir::harness::Fit::Exact })
                });
                block
            } else if let Some(inner) = cursor {
                let (block, shape) = self.buffer(&self.element(&members[end - 1], inner, 0), 0, u64::MAX)?;
                members[end - 1].given = Some(self.holding(&members[end - 1], inner, vec![shape]));
                block
            } else {
                continue;
            };
            members[end].given = Some(Shape::EndOf { block, unit });
        }
        Ok(())
    }
}

impl Shape {
    fn withdraw_size(&mut self) {
        match self {
            Shape::Choice(shapes) => shapes.iter_mut().for_each(Shape::withdraw_size),
            Shape::Block(block) => match &mut block.contents {
                Contents::Items { items, .. } => items.iter_mut().for_each(Shape::withdraw_size),
                _ => block.fit = ir::harness::Fit::Guessed,
            },
            _ => {}
        }
    }

    /// That of text or bytes.
    pub(super) fn guess_size(&mut self) {
        match self {
            Shape::Choice(shapes) => shapes.iter_mut().for_each(Shape::guess_size),
            Shape::Block(block) if matches!(block.contents, Contents::Bytes { .. }) => {
                block.fit = ir::harness::Fit::Guessed
            }
            _ => {}
        }
    }
}
