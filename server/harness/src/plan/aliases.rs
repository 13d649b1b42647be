//! Arguments that come from the handle which a function takes first.

use ir::harness::Fit;
use ir::{FunctionId, TypeId};

use super::handles::Given;
use super::{Member, Planner};
use crate::conventions;
use crate::evidence::Passed;
use crate::shape::{BlockId, Shape};

const MOST_GETTERS: usize = 3;

impl Planner<'_> {
    /// The call that gives a number, if clients only ever get it from the handle that comes first.
    pub(super) fn token(
        &mut self,
        member: &Member,
        position: usize,
        (handle, ty): (BlockId, TypeId),
    ) -> Option<Shape> {
        let sites = self.sites();
        let mut getters =
            sites.iter().filter(|site| site.is_client && self.types.is_integer(member.ty)).map(|site| {
                let Some(Passed::Result { function, arguments, .. }) = site.arguments.get(position) else {
                    return None;
                };
                let id = self
                    .defined(function)
                    .filter(|_| arguments.len() == 1 && arguments[0].is(&site.arguments[0]))?;
                let is_count = conventions::measure(function, "").is_some();
                matches!(self.parameters(id)[..], [only] if self.is_same_handle(only, ty) && !is_count)
                    .then_some((id, &site.place))
            });
        let (getter, place) = getters.next()??;
        getters.all(|other| other.is_some()).then(|| self.got_from(member, handle, getter, place))?
    }

    /// A node that would have to be `made` up, or cannot be, comes from the functions of its container that return one.
    pub(super) fn part(
        &mut self,
        member: &Member,
        made: Option<&Shape>,
        (handle, ty): (BlockId, TypeId),
    ) -> Option<Shape> {
        let record =
            member.target.filter(|&to| self.types.is_record(to) && !self.is_same_handle(member.ty, ty))?;
        let is_node = self.types.pointees(record).iter().any(|&to| self.types.is_same_record(to, record));
        let is_made_up = |shape: &Shape| matches!(shape, Shape::Block(block) if !block.is_blank());
        if made.is_some_and(|made| !is_node || !made.has(is_made_up))
            || self.nesting > 1
            || conventions::is_adder(&self.program.function(self.function).name)
        {
            return None;
        }
        let gives_one = |&id: &FunctionId| {
            let parameters = self.parameters(id);
            self.types.points_to(self.result(id), record)
                && parameters.first().is_some_and(|&first| self.is_same_handle(first, ty))
                && parameters.iter().all(|&other| !self.types.points_to(other, record))
                && !conventions::is_remover(&self.program.function(id).name)
                && self.is_offered(id)
        };
        let getters: Vec<_> = self.exported().filter(gives_one).take(MOST_GETTERS).collect();
        let shapes: Vec<_> =
            getters.into_iter().filter_map(|getter| self.result_of(getter, handle)).collect();
        (!shapes.is_empty()).then(|| Shape::one_of(shapes))
    }

    /// A struct that is passed by value comes from the functions that return one and take none.
    pub(super) fn view(&mut self, record: TypeId) -> Option<Shape> {
        let gives_one = |&id: &FunctionId| {
            self.types.is_same_record(self.result(id), record)
                && self.parameters(id).iter().all(|&ty| !self.types.is_same_record(ty, record))
                && self.is_offered(id)
        };
        let getters: Vec<_> = self.exported().filter(gives_one).take(MOST_GETTERS).collect();
        let (nesting, mut shapes) = (self.nesting, Vec::new());
        self.nesting += 1;
        for getter in getters.into_iter().filter(|_| nesting == 0) {
            shapes.extend(self.call(getter, None, None).ok().map(|call| Shape::Result(Box::new(call))));
        }
        (self.nesting, self.has_handles) = (nesting, self.has_handles || !shapes.is_empty());
        (!shapes.is_empty()).then(|| Shape::one_of(shapes))
    }

    fn result_of(&mut self, getter: FunctionId, handle: BlockId) -> Option<Shape> {
        self.nesting += 1;
        let call = self.call(getter, Some((0, Given::Handle(handle))), None);
        self.nesting -= 1;
        Some(Shape::Result(Box::new(call.ok()?)))
    }

    fn got_from(
        &mut self,
        member: &Member,
        handle: BlockId,
        getter: FunctionId,
        place: &str,
    ) -> Option<Shape> {
        self.explain(format!(
            "{} may come from {}, as at {place}",
            member.name,
            self.program.function(getter).name
        ));
        self.result_of(getter, handle)
    }

    /// What else the parameter may be, given the handle that comes first: that itself, or text that it holds.
    pub(super) fn aliases(
        &mut self,
        member: &Member,
        position: usize,
        (handle, ty): (BlockId, TypeId),
    ) -> Vec<Shape> {
        let mut shapes = Vec::new();
        let sites = self.sites();
        let clients = || sites.iter().filter(|site| site.is_client && site.arguments.len() > position);
        let is_compared = member.target.is_some_and(|to| self.usage.shared.contains(&self.types.key(to)));
        if self.is_same_handle(member.ty, ty)
            && (is_compared
                || self.remark(self.function).grants_alias
                || clients().any(|site| site.arguments[position].is(&site.arguments[0])))
        {
            shapes.push(Shape::Same { block: handle, fit: Fit::Exact });
        }
        let is_text = |ty| {
            self.types.pointee(ty).is_some_and(|to| self.types.is_char(to) && self.types.get(to).is_const)
        };
        let getter = clients().filter(|_| is_text(member.ty)).find_map(|site| {
            let Passed::Result { function, .. } = &site.arguments[position] else { return None };
            let id = self.defined(function)?;
            let takes_it = matches!(self.parameters(id)[..], [only] if self.is_same_handle(only, ty));
            (takes_it && is_text(self.result(id))).then(|| (id, site.place.clone()))
        });
        shapes.extend(getter.and_then(|(getter, place)| self.got_from(member, handle, getter, &place)));
        shapes
    }
}
