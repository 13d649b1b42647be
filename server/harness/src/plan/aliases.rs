//! Arguments that come from the handle which a function takes first.

use ir::harness::Fit;
use ir::{FunctionId, TypeId};

use super::handles::Given;
use super::{Member, Planner};
use crate::conventions;
use crate::evidence::Passed;
use crate::shape::{BlockId, Shape};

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
                    .program
                    .defined(function)
                    .filter(|_| arguments.len() == 1 && arguments[0].is(&site.arguments[0]))?;
                let is_count = conventions::measure(function, "").is_some();
                matches!(self.parameters(id)[..], [only] if self.is_same_handle(only, ty) && !is_count)
                    .then_some((id, &site.place))
            });
        let (getter, place) = getters.next()??;
        getters.all(|other| other.is_some()).then(|| self.got_from(member, handle, getter, place))?
    }

    fn got_from(
        &mut self,
        member: &Member,
        handle: BlockId,
        getter: FunctionId,
        place: &str,
    ) -> Option<Shape> {
        self.nesting += 1;
        let call = self.call(getter, Some((0, Given::Handle(handle))), None);
        self.nesting -= 1;
        self.explain(format!(
            "{} may come from {}, as at {place}",
            member.name,
            self.program.function(getter).name
        ));
        Some(Shape::Result(Box::new(call.ok()?)))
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
            let id = self.program.defined(function)?;
            let takes_it = matches!(self.parameters(id)[..], [only] if self.is_same_handle(only, ty));
            (takes_it && is_text(self.result(id))).then(|| (id, site.place.clone()))
        });
        shapes.extend(getter.and_then(|(getter, place)| self.got_from(member, handle, getter, &place)));
        shapes
    }
}
