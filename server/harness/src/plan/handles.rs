//! Objects with invariants, which only the project's own functions can make. Callers show how.

use std::collections::BTreeSet;

use ir::harness::Fit;
use ir::{FunctionId, TypeId, TypeKind};

use super::constructors::Making;
use super::kinds::Kinds;
use super::{Member, Planner, Refusal};
use crate::conventions;
use crate::evidence::{Earlier, History, Success};
use crate::shape::{Block, BlockId, Contents, Count, Handle, Maker, Shape, Step};
use crate::usage::Node;
use crate::uses::{DISPATCHED, ESCAPES, FREED, PUNNED, WRITTEN};

/// An object that reaches more kinds of record is a whole machine, whose calls have a protocol of their own.
pub const LARGEST_CLOSURE: usize = 6;
const MOST_MAKERS: usize = 5;

/// What a parameter of a call that prepares a handle gets.
#[derive(Clone, Copy)]
pub enum Given {
    Handle(BlockId),
    Receiver(BlockId),
}

/// A way to make a handle.
struct Recipe {
    constructor: FunctionId,
    making: Making,
    /// As a caller makes them, from the constructor on, or none.
    calls: Vec<Earlier>,
    /// They are all that a caller does before it calls this very function.
    is_exact: bool,
    /// That caller goes on to change the object by calls alone.
    is_private: bool,
    place: String,
}

impl Planner<'_> {
    pub(super) fn is_machine(&self, record: TypeId) -> bool {
        self.types.is_record(record) && self.types.reaches_more(self.types.whole(record), LARGEST_CLOSURE)
    }

    /// The ways to make it by calls, or `None` if it has no constructor or needs none. If it has some and they cannot
    /// be called, a guess at its contents would be no better.
    pub(super) fn handle(&mut self, member: &Member, record: TypeId) -> Option<Result<Shape, Refusal>> {
        let mut recipes = self.recipes(member, record);
        if recipes.is_empty() {
            return None;
        }
        if self.nesting > 1 {
            return Some(Err(self.needs_handle(record)));
        }
        let name = |recipe: &Recipe| &*self.program.function(recipe.constructor).name;
        let constructors = Vec::from_iter(recipes.iter().map(name).collect::<BTreeSet<_>>());
        let kinds = Kinds::of(&constructors, self.tag_of(record).filter(|_| !self.is_machine(record)));
        if member.node == Node::parameter(0) && !self.is_named(recipes[0].constructor) {
            recipes.retain(|recipe| self.goes_with(&kinds, self.function, name(recipe)));
            self.guesses_kind |= self.nesting == 0
                && self.ignores_kind(&kinds, self.function)
                && !self.shown_constructors(self.function).iter().any(|own| kinds.is_fixed(own));
        }
        // What another object gives may be of any kind.
        if self.nesting == 0
            && self.remark(self.function).restricts
            && !recipes.first().is_some_and(|first| self.is_named(first.constructor))
        {
            recipes.retain(|recipe| recipe.is_exact && !matches!(recipe.making, Making::FillsIn(1..)));
        }
        let (is_machine, is_outermost) = (self.is_machine(record), self.nesting == 0);
        let (id, mut makers, mut places) = (self.new_block(), Vec::new(), Vec::new());
        self.nesting += 1;
        let was_intricate = std::mem::replace(&mut self.is_intricate, is_machine);
        for recipe in recipes.iter().take(3 * MOST_MAKERS) {
            let has_room = makers.len() < if is_outermost && !is_machine { MOST_MAKERS } else { 2 };
            let is_as_good =
                !is_machine || recipe.is_exact || makers.iter().all(|maker: &Maker| !maker.is_exact);
            if let Some(maker) =
                (has_room && is_as_good).then(|| self.maker(member, (id, record), recipe)).flatten()
            {
                places.extend((maker.calls.len() > 1).then(|| recipe.place.clone()));
                makers.push(maker);
            }
        }
        let is_constant = |maker: &Maker| {
            let result = self.types.pointee(maker.calls[0].call.result);
            maker.calls[0].gives_handle && result.is_some_and(|to| self.types.get(to).is_const)
        };
        let may_change = !makers.iter().any(is_constant);
        let mut state = if may_change && self.types.is_record(record) {
            self.scalars(self.types.whole(record))
        } else {
            Vec::new()
        };
        let whole = self.types.whole(record);
        let is_callback = |offset| {
            self.types.member_at(whole, offset).is_some_and(|(owner, field)| {
                self.types.pointee(field.ty).is_some_and(|to| self.types.signature(to).is_some())
                    && self.is_optional(Node::member(self.types.key(owner), field.offset))
            })
        };
        state.retain(|&(offset, size)| (!is_machine || size == 8) && !is_callback(offset));
        let mut handle = Handle { id, makers, fillers: Vec::new(), turns: Vec::new(), state };
        // A call that is itself repeated, or that sets the handle up, has the place that its callers give it.
        let has_place = self.is_called_once(self.function) && self.is_step(self.function, member.ty)
            || self.sites().iter().any(|site| {
                matches!(site.histories.first(), Some(Some(History { repeats: Some(_), is_whole: true, .. })))
            }) && self.parameters(self.function).len() == 1;
        if is_outermost
            && may_change
            && !is_machine
            && !has_place
            && !self.is_obliged
            && member.node == Node::parameter(0)
            && !handle.makers.is_empty()
        {
            self.add_steps(&mut handle, member.ty, &kinds);
        }
        (self.nesting, self.is_intricate) = (self.nesting - 1, was_intricate);
        if handle.makers.is_empty() {
            return Some(Err(self.needs_handle(if self.has_header(member.ty) { member.ty } else { record })));
        }
        self.has_handles = true;
        self.guesses_protocol |=
            is_machine && !handle.makers[0].is_exact && !self.is_named(recipes[0].constructor);
        places
            .first()
            .into_iter()
            .for_each(|place| self.explain(format!("{} is set up as at {place}", member.name)));
        Some(Ok(Shape::Handle(Box::new(handle))))
    }

    fn is_named(&self, id: FunctionId) -> bool {
        self.known.set_up.contains(&self.program.function(id).name)
    }

    /// The best first: those of the settings alone, or those of the function's own callers, of other callers, and by type.
    fn recipes(&self, member: &Member, record: TypeId) -> Vec<Recipe> {
        let bare = |(constructor, making)| Recipe {
            constructor,
            making,
            calls: Vec::new(),
            is_exact: false,
            is_private: false,
            place: String::new(),
        };
        let typed =
            self.exported().filter_map(|id| Some((id, self.making(id, member.ty, self.is_named(id))?)));
        let (named, mut typed): (Vec<_>, Vec<_>) = typed.partition(|&(id, _)| self.is_named(id));
        if !named.is_empty() {
            return named.into_iter().map(bare).collect();
        }
        let is_machine = self.is_machine(record);
        let mut recipes = self.seen_recipes(member, is_machine);
        if self.types.is_record(record)
            && self.is_plain(record)
            && !self.usage.has(member.node, PUNNED)
            && !self.is_extended(record)
        {
            // Numbers alone may have invariants too, if callers leave them to an initialiser or an allocator.
            recipes.retain(|recipe| {
                self.types.pointees(record).is_empty()
                    && (recipe.making == Making::Returns
                        || matches!(recipe.making, Making::FillsIn(_)) && recipe.is_private)
            });
            return recipes;
        }
        typed.retain(|&(id, making)| self.is_constructor(id, making));
        // A stub is a poor stand-in for a caller's function.
        let takes_function = |id| {
            self.parameters(id)
                .iter()
                .any(|&ty| self.types.target(ty).is_some_and(|to| self.types.signature(to).is_some()))
        };
        if !recipes.is_empty() || is_machine || !typed.iter().all(|&(id, _)| takes_function(id)) {
            typed.retain(|&(id, _)| !takes_function(id));
        }
        self.rank(&mut typed);
        // An intricate object may need more than its constructor.
        let is_enough = |&(id, _): &(FunctionId, Making)| {
            recipes.iter().all(|recipe| recipe.constructor != id || !is_machine && recipe.calls.len() > 1)
        };
        typed.retain(is_enough);
        typed.retain(|_| !self.is_obliged || recipes.is_empty());
        let has_own = recipes.iter().take_while(|recipe| recipe.is_exact).count();
        let at = if is_machine { recipes.len() } else { recipes.len().min(has_own.max(2)) };
        recipes.splice(at..at, typed.into_iter().map(bare));
        recipes
    }

    /// Whether other structs start with it, so that a pointer to it may lead to one of those.
    fn is_extended(&self, record: TypeId) -> bool {
        let is_derived = |ty: &ir::Type| {
            matches!(&ty.kind, TypeKind::Record { fields: Some(fields), is_union: false }
                if fields.len() > 1 && self.types.is_same_record(fields[0].ty, record))
        };
        self.types.0.iter().any(is_derived)
            && self.exported().any(|id| {
                self.types.points_to(self.result(id), record)
                    && self.parameters(id).iter().all(|&ty| !self.types.points_to(ty, record))
            })
    }

    /// One for each constructor that clients use.
    fn seen_recipes(&self, member: &Member, is_machine: bool) -> Vec<Recipe> {
        let mut found = Vec::new();
        for user in self.exported() {
            let parameters = self.parameters(user);
            let Some(position) = parameters.iter().position(|&ty| self.is_same_handle(ty, member.ty)) else {
                continue;
            };
            let is_own = user == self.function;
            let position = if is_own {
                (0..parameters.len()).find(|&at| Node::parameter(at) == member.node).unwrap_or(position)
            } else {
                position
            };
            for site in self.known.evidence.sites(&self.program.function(user).name).iter() {
                let Some(Some(history)) = site.histories.get(position) else { continue };
                let Some(recipe) = self.recipe(history, member.ty, (is_own, is_machine), &site.place) else {
                    continue;
                };
                // The set-up that a caller needs is what it does before it starts to work.
                let is_working = history.repeats.is_some()
                    || parameters
                        .iter()
                        .any(|&ty| self.types.target(ty).is_some_and(|to| self.types.is_byte(to)));
                let length = recipe.calls.len() as i32;
                let rank = (
                    !recipe.is_exact,
                    !is_own,
                    history.repeats.is_none(),
                    !is_working,
                    if is_own || is_machine && is_working { length } else { -length },
                );
                found.push((rank, recipe));
            }
        }
        found.sort_by_key(|(rank, _)| *rank);
        let mut recipes: Vec<Recipe> = Vec::new();
        for (_, recipe) in found {
            recipes.extend(
                recipes.iter().all(|known| known.constructor != recipe.constructor).then_some(recipe),
            );
        }
        recipes
    }

    fn recipe(
        &self,
        history: &History,
        handle: TypeId,
        (is_own, is_machine): (bool, bool),
        place: &str,
    ) -> Option<Recipe> {
        let defined = |call: &Earlier| self.defined(&call.function).filter(|&id| self.program.is_users(id));
        let first = history.calls.first()?;
        let constructor = defined(first)?;
        let making = self
            .making(constructor, handle, true)
            .filter(|&making| (making == Making::Returns) == first.position.is_none())?;
        let (mut calls, mut is_exact) = (vec![first.clone()], is_own && history.is_whole);
        if matches!(making, Making::FillsIn(at) if !self.usage_of(constructor).has(Node::parameter(at), WRITTEN))
        {
            return None;
        }
        for call in &history.calls[1..] {
            let Some((id, position)) = defined(call).zip(call.position) else {
                is_exact = false;
                break;
            };
            let (usage, node) = (self.usage_of(id), Node::parameter(position));
            let is_work = call.is_repeated || conventions::is_adder(&call.function);
            let is_end = usage.has(node, FREED)
                || id == self.function
                || conventions::is_destructor(&call.function) && call.arguments.len() == 1;
            if is_end || is_work && !(is_exact && is_machine) {
                is_exact = false;
                break;
            }
            let is_constant = self
                .parameters(id)
                .get(position)
                .and_then(|&ty| self.types.target(ty))
                .is_some_and(|to| self.types.get(to).is_const);
            calls.extend(
                (!is_constant && (usage.has(node, WRITTEN | ESCAPES | DISPATCHED) || usage.writes))
                    .then(|| call.clone()),
            );
        }
        Some(Recipe {
            constructor,
            making,
            calls,
            is_exact,
            is_private: history.is_whole && conventions::is_initialiser(&first.function),
            place: place.to_owned(),
        })
    }

    fn maker(&mut self, member: &Member, (id, record): (BlockId, TypeId), recipe: &Recipe) -> Option<Maker> {
        let (mut storage, example) = (None, recipe.calls.first());
        let given = match recipe.making {
            Making::Returns => None,
            Making::Stores(at) => Some((at, Given::Receiver(id))),
            Making::FillsIn(_) | Making::ByValue => {
                let element = self.types.whole(record);
                let blank = if recipe.is_exact || recipe.making == Making::ByValue {
                    Shape::Zero
                } else {
                    self.blank(element)
                };
                let contents = Contents::Items { count: Count::exactly(1), items: vec![blank] };
                storage = Some(Block {
                    id,
                    name: format!("*{}", member.path),
                    element,
                    fit: Fit::Guessed,
                    contents,
                });
                if let Making::FillsIn(at) = recipe.making { Some((at, Given::Handle(id))) } else { None }
            }
        };
        // A null result shows that a constructor has refused its arguments, whether or not the caller looks.
        let checked = example.map(|call| Earlier {
            success: call.success.or(given.is_none().then_some(Success::NotEqual(0))),
            ..call.clone()
        });
        let call = self.call(recipe.constructor, given, checked.as_ref()).ok()?;
        let takes_input = call.arguments.len() > usize::from(given.is_some());
        let usual = match self.types.get(call.result).kind {
            TypeKind::Pointer(_) | TypeKind::Bool => Some(Success::NotEqual(0)),
            TypeKind::Int { .. } | TypeKind::Enum { .. } if takes_input => Some(Success::Equal(0)),
            _ => None,
        };
        let success =
            if given.is_none() { usual } else { example.and_then(|example| example.success).or(usual) };
        let mut maker = Maker {
            storage,
            calls: vec![Step {
                gives_object: recipe.making == Making::ByValue,
                ..Step::new(call, success, recipe.making == Making::Returns)
            }],
            is_exact: recipe.is_exact,
        };
        for earlier in recipe.calls.iter().skip(1) {
            let function = self.defined(&earlier.function)?;
            let Ok(call) =
                self.call(function, earlier.position.map(|at| (at, Given::Handle(id))), Some(earlier))
            else {
                maker.is_exact = false;
                continue;
            };
            let replaces = earlier.position == Some(0) && self.replaces(function, member.ty);
            maker.calls.push(Step::new(call, earlier.success, replaces));
        }
        Some(maker)
    }

    /// Whether clients pass an object there that nothing has set yet.
    pub(super) fn is_passed_unset(&self, function: FunctionId, parameter: Node) -> bool {
        let is_unset = |(position, history): (usize, &Option<History>)| {
            Node::parameter(position) == parameter
                && history.as_ref().is_some_and(|history| history.is_whole && history.calls.is_empty())
        };
        let sites = self.known.evidence.sites(&self.program.function(function).name);
        sites.iter().any(|site| site.histories.iter().enumerate().any(is_unset))
    }
}
