//! What a function's parameters must be. The settings count first, then its callers, then its own code, and names last.

use std::cmp::Reverse;
use std::rc::Rc;

use ir::harness::Fit;
use ir::{TypeId, TypeKind};

use super::pairs::STATED;
use super::{Member, Planner, Refusal};
use crate::contract::Term;
use crate::conventions;
use crate::conventions::Measure;
use crate::evidence::{Passed, Relation, Site};
use crate::shape::{Contents, Count, Shape};
use crate::uses::{DISPATCHED, ESCAPES, INDEXED, PUNNED, READ, STRING, TEXT, WRITTEN};

/// So many of the constants that callers pass are tried.
const MOST_CONSTANTS: usize = 4;

impl Planner<'_> {
    pub(super) fn sites(&self) -> Rc<[Site]> {
        self.known.evidence.sites(&self.program.function(self.function).name)
    }

    /// Gives a reason for what is assumed of the function that is checked.
    pub(super) fn explain(&mut self, reason: String) {
        if self.nesting == 0 && !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
    }

    pub(super) fn apply_contracts(&mut self, members: &mut [Member]) -> Result<(), Refusal> {
        self.apply_stated(members)?;
        self.pair_as_called(members)?;
        let limits = self.limits();
        self.pair_ranges(members, limits.ranges.iter().copied().collect())?;
        for &(buffer, length) in &limits.lengths {
            let rivals = limits.lengths.iter().filter(|other| other.0 == buffer).count();
            let is_string = self.usage.has(members[buffer].node, STRING)
                && conventions::measure(&members[length].name, "") <= Some(Measure::Count);
            let is_anothers = members.iter().enumerate().any(|(at, other)| {
                at != buffer && conventions::is_named_after(&members[length].name, &other.name)
            });
            if rivals == 1
                && !is_string
                && !is_anothers
                && self.may_pair(members, buffer, length)
                && !self.is_refuted(members, buffer, length)
            {
                let is_measure = conventions::measure(&members[length].name, "").is_some();
                let is_bytes = members[buffer].target.is_some_and(|to| self.types.size(to) <= 1);
                let is_size = self.types.size(members[length].ty) == 8;
                if is_measure || is_bytes && is_size {
                    self.pair(members, (buffer, length), Some("the function uses it"))?;
                }
            }
        }
        Ok(())
    }

    fn apply_stated(&mut self, members: &mut [Member]) -> Result<(), Refusal> {
        let name = &self.program.function(self.function).name;
        for term in self
            .known
            .contracts
            .iter()
            .filter(|contract| contract.function == *name)
            .flat_map(|contract| &contract.terms)
        {
            let find = |wanted: &String| {
                members.iter().position(|member| member.name == *wanted).expect("contracts are validated")
            };
            match term {
                Term::Length { buffer, length } => {
                    self.pair(members, (find(buffer), find(length)), Some(STATED))?
                }
                Term::Count { buffer, count } => {
                    let at = find(buffer);
                    let element = members[at].target.expect("contracts are validated");
                    members[at].given =
                        Some(self.array(&members[at], element, Count::exactly(*count), Fit::Exact)?.1);
                }
                Term::Unsized { buffer } => {
                    let at = find(buffer);
                    let mut shape = self.value(&members[at])?;
                    shape.guess_size();
                    members[at].given = Some(shape);
                }
                Term::Range { start, end } => self.range(members, (find(start), find(end)), STATED)?,
                &Term::Within { ref number, least, most } => {
                    members[find(number)].given = Some(Shape::Between(least, most))
                }
            }
        }
        Ok(())
    }

    fn may_pair(&self, members: &[Member], buffer: usize, length: usize) -> bool {
        let (Some(member), Some(bound)) = (members.get(buffer), members.get(length)) else { return false };
        let has = |flags| self.usage.has(member.node, flags);
        let is_array = |to: TypeId| match self.types.is_record(to) {
            true => self.types.size(to) > 0 && has(INDEXED) && !has(PUNNED),
            // A string has its terminator, whatever else the function is told.
            false => {
                (self.types.is_number(to) || self.types.is_void(to))
                    && has(INDEXED | ESCAPES | DISPATCHED)
                    && (!has(TEXT) || has(WRITTEN))
            }
        };
        // A length that the function changes comes by its address, just after the buffer.
        let is_by_address = length == buffer + 1
            && bound.target.is_some_and(|to| self.types.is_integer(to) && self.types.size(to) >= 4)
            && self.usage.has(bound.node, READ)
            && !self.usage.has(bound.node, INDEXED);
        member.given.is_none()
            && bound.given.is_none()
            && (self.types.is_integer(bound.ty) || is_by_address)
            && self.types.pointee(member.ty).is_some_and(is_array)
            && !self.has_header(member.ty)
    }

    fn relations(&self, members: &[Member], buffer: usize, length: usize) -> Vec<(Relation, String)> {
        let unit = members[buffer].target.map_or(1, |to| self.types.size(to).max(1));
        let relation = |site: &Site| {
            Some((
                site.arguments.get(buffer)?.relation(site.arguments.get(length)?, unit),
                site.place.clone(),
            ))
        };
        self.sites().iter().filter_map(relation).collect()
    }

    /// Whether callers pass a number that is greater than the buffer. A test may do so to see it refused.
    pub(super) fn is_refuted(&self, members: &[Member], buffer: usize, length: usize) -> bool {
        let relations =
            if members[buffer].is_parameter { self.relations(members, buffer, length) } else { Vec::new() };
        let count = |wanted: &[Relation]| relations.iter().filter(|own| wanted.contains(&own.0)).count();
        2 * count(&[Relation::Exceeds]) > count(&[Relation::Equal, Relation::Derived])
    }

    /// Whether callers pass constants there, none of which is the buffer's size.
    pub(super) fn is_unconfirmed(&self, members: &[Member], buffer: usize, length: usize) -> bool {
        let is_known = |site: &Site| {
            site.arguments.get(buffer).and_then(Passed::extent).is_some()
                && matches!(site.arguments.get(length), Some(Passed::Number(2..)))
        };
        self.sites().iter().any(is_known)
            && self.relations(members, buffer, length).iter().all(|own| own.0 == Relation::Unknown)
    }

    /// The greatest constant that callers pass, if the function's comment speaks of a limit.
    pub(super) fn stated_limit(&self, position: usize) -> Option<u64> {
        let constant = |site: &Site| {
            if let &Passed::Number(value) = site.arguments.get(position)? {
                value.try_into().ok()
            } else {
                None
            }
        };
        self.sites().iter().filter(|_| self.remark(self.function).limits).filter_map(constant).max()
    }

    /// Pairs each buffer with the number that callers give its size in.
    fn pair_as_called(&mut self, members: &mut [Member]) -> Result<(), Refusal> {
        let mut pairs = Vec::new();
        for (buffer, length) in (0..members.len()).flat_map(|a| (0..members.len()).map(move |b| (a, b))) {
            if !self.may_pair(members, buffer, length) || self.is_refuted(members, buffer, length) {
                continue;
            }
            let mut relations = self.relations(members, buffer, length);
            relations.retain(|own| matches!(own.0, Relation::Equal | Relation::Derived));
            let bound = &members[length];
            let is_named = conventions::is_named_after(&bound.name, &members[buffer].name);
            let is_likely = conventions::measure(&bound.name, "").is_some()
                || self.types.size(bound.ty) == 8 && !conventions::is_position(&bound.name);
            // One constant may be equal by chance.
            if relations.iter().any(|own| is_likely || own.0 == Relation::Derived)
                || relations.len() > 1 && self.types.size(bound.ty) == 8
            {
                pairs.push((
                    (Reverse(relations.len()), !is_named, length.abs_diff(buffer + 1)),
                    (buffer, length),
                    relations.remove(0).1,
                ));
            }
        }
        pairs.sort();
        for (_, (buffer, length), place) in pairs {
            if self.may_pair(members, buffer, length) {
                self.pair(members, (buffer, length), Some(&format!("at {place}")))?;
            }
        }
        Ok(())
    }

    /// The element of a pointer to numbers, and the pointer's own type if it is passed by its address.
    fn cursor(&self, member: &Member) -> Option<(TypeId, Option<TypeId>)> {
        let to = member.target.filter(|_| member.given.is_none())?;
        let (element, inner) = self.types.pointee(to).map_or((to, None), |element| (element, Some(to)));
        self.types.is_number(element).then_some((element, inner))
    }

    /// `used` are the pairs that the function compares.
    fn pair_ranges(&mut self, members: &mut [Member], used: Vec<(usize, usize)>) -> Result<(), Refusal> {
        // With a length beside them, two pointers are compared to see whether they overlap.
        let has_length = members.iter().any(|member| {
            member.given.is_none()
                && self.types.is_integer(member.ty)
                && conventions::measure(&member.name, "").is_some()
        });
        let sites = self.sites();
        for (start, end) in (0..members.len()).flat_map(|start| [(start, start + 2), (start, start + 1)]) {
            let Some(run) = members.get(start..=end) else { continue };
            let kind = |member| {
                self.cursor(member)
                    .map(|(element, _)| (self.types.size(element), self.types.get(element).is_const))
            };
            if run.iter().any(|member| kind(member).is_none() || kind(member) != kind(&run[0])) {
                continue;
            }
            // Whether a call passes a place in the buffer there, and whether that is its end.
            let lies_in = |site: &Site, at: usize| {
                let (first, Passed::Beyond(base, count)) =
                    (site.arguments.get(start)?.held(), site.arguments.get(at)?.held())
                else {
                    return None;
                };
                let unit = kind(&run[0])?.0;
                base.is(first)
                    .then(|| matches!(first.relation(count, unit), Relation::Equal | Relation::Derived))
            };
            let is_used = |at| used.contains(&(start, at)) || used.contains(&(at, end));
            let is_inside = |at| is_used(at) || sites.iter().any(|site| lies_in(site, at).is_some());
            let site = sites.iter().find(|site| lies_in(site, end) == Some(true));
            let has_middle = end > start + 1
                && kind(&run[0]).is_some_and(|(unit, _)| unit == 1)
                && self.cursor(&run[1]).is_some_and(|own| own.1.is_none());
            let is_compared = !has_length
                && (used.contains(&(start, end))
                    || has_middle && used.contains(&(start + 1, end)) && used.contains(&(start, start + 1)));
            if (site.is_some() || is_compared) && (end == start + 1 || has_middle && is_inside(start + 1)) {
                let why =
                    site.map_or("the function uses them".to_owned(), |site| format!("at {}", site.place));
                self.range(members, (start, end), &why)?;
                if let (true, Some(Shape::EndOf { block, .. })) = (has_middle, &members[end].given) {
                    members[start + 1].given = Some(Shape::Inside(*block));
                }
            }
        }
        Ok(())
    }

    fn range(
        &mut self,
        members: &mut [Member],
        (start, end): (usize, usize),
        why: &str,
    ) -> Result<(), Refusal> {
        let (Some((element, first)), Some((_, last))) =
            (self.cursor(&members[start]), self.cursor(&members[end]))
        else {
            return Ok(());
        };
        let buffer = first.map_or(members[start].clone(), |inner| self.element(&members[start], inner, 0));
        let (block, shape) = self.buffer(&buffer, 0, u64::MAX)?;
        for (at, inner, shape) in
            [(start, first, shape), (end, last, Shape::EndOf { block, unit: self.types.size(element) })]
        {
            members[at].given = Some(if let Some(inner) = inner {
                self.holding(&members[at], inner, vec![shape])
            } else {
                shape
            });
        }
        self.explain(format!(
            "{} and {} are the ends of one buffer, as {why}",
            members[start].name, members[end].name
        ));
        Ok(())
    }

    /// For a parameter that no length or end goes with: what callers pass there, if that is better than a guess.
    pub(super) fn as_called(&mut self, member: &Member, position: usize) -> Result<Option<Shape>, Refusal> {
        let sites = self.sites();
        let passed = || sites.iter().filter_map(|site| site.arguments.get(position));
        let is_number = self.types.is_number(member.ty) && !self.types.is_float(member.ty);
        let example = match self.example.as_ref().and_then(|example| example.arguments.get(position)) {
            Some(&Passed::Number(value)) if is_number => Some(Shape::Constant(value as u64)),
            Some(Passed::Number(0)) if member.target.is_some() => return Ok(Some(Shape::Zero)),
            Some(Passed::Object { text: Some(text), .. })
                if member.target.is_some_and(|to| self.types.is_byte(to)) =>
            {
                let (to, contents) =
                    (member.target.expect("it is a pointer"), Contents::Literal(text.clone()));
                Some(self.block(&member.path, to, Fit::Roomy, contents).1)
            }
            _ => None,
        };
        if let Some(example) = example {
            let is_checked = self.example.as_ref().is_some_and(|example| example.success.is_some())
                && !self.is_obliged
                && !self.remark(self.function).obliges;
            let may_vary = is_checked
                && (!self.is_intricate
                    || !is_number && conventions::is_parser(&self.program.function(self.function).name));
            return Ok(Some(if may_vary {
                Shape::Choice(vec![example, self.value(member)?])
            } else {
                example
            }));
        }
        let is_choice = conventions::has_word(&member.name, "flag flags mode opts options")
            && !matches!(self.types.get(member.ty).kind, TypeKind::Enum { .. })
            && passed().any(|passed| matches!(passed, Passed::Number(_)));
        if (self.is_intricate || is_choice) && self.types.is_integer(member.ty) {
            let mut constants = Vec::new();
            for value in passed()
                .filter_map(|passed| if let &Passed::Number(value) = passed { Some(value) } else { None })
            {
                constants.extend(
                    (!constants.contains(&value) && constants.len() < MOST_CONSTANTS).then_some(value),
                );
            }
            self.omissions.insert("flags and modes had only the values that callers pass");
            let constants = if constants.is_empty() { vec![1, 0] } else { constants };
            return Ok(Some(Shape::one_of(
                constants.into_iter().map(|value| Shape::Constant(value as u64)).collect(),
            )));
        }
        let Some(to) = member.target.filter(|&to| self.types.is_record(to) && self.types.size(to) > 0) else {
            return Ok(None);
        };
        let count =
            passed().filter_map(Passed::extent).min().map_or(0, |extent| extent / self.types.size(to));
        let is_array = count > 1 && self.usage.has(member.node, INDEXED) && !self.is_intricate(to);
        is_array
            .then(|| Ok(self.array(member, to, Count::exactly(count.min(8)), Fit::Guessed)?.1))
            .transpose()
    }
}
