//! The calls that change a handle between its making and the call that is checked.

use ir::{FunctionId, Instr, Op, Operand, Rvalue, TypeId, TypeKind};

use super::Planner;
use super::handles::Given;
use super::kinds::Kinds;
use crate::conventions;
use crate::evidence::{Site, Success};
use crate::shape::{Block, BlockId, Call, Contents, Count, Handle, Maker, Shape, Step};
use crate::usage::Node;
use crate::uses::{DISPATCHED, ESCAPES, FREED, WRITTEN};

/// So many functions may fill a handle, and so many may be called in each of the turns that follow.
const MOST_FILLERS: usize = 2;
const MOST_STEPS: usize = 6;
const TURNS: usize = 3;

impl Planner<'_> {
    /// `pointer` is the handle's type.
    pub(super) fn add_steps(&mut self, handle: &mut Handle, pointer: TypeId, kinds: &Kinds) {
        if !self.may_depend_on_state() {
            return;
        }
        let name = |id: FunctionId| &*self.program.function(id).name;
        let mut steps: Vec<_> =
            self.exported().filter(|&id| self.is_step(id, pointer) && !self.is_called_once(id)).collect();
        // What a caller does once, with no data, is no step. Nor does any step follow a constructor that lacks its set-up.
        let set_up: Vec<_> =
            handle.makers.iter().flat_map(|maker| &maker.calls[1..]).map(|step| &step.call).collect();
        let takes_data =
            |call: &Call| call.arguments.iter().skip(1).any(|slot| self.types.target(slot.ty).is_some());
        steps.retain(|&id| set_up.iter().all(|call| call.function != name(id) || takes_data(call)));
        let is_unready = |maker: &Maker| {
            let is_longer = |other: &Maker| {
                other.calls[0].call.function == maker.calls[0].call.function
                    && other.calls[1..].iter().any(|step| !takes_data(&step.call))
            };
            maker.calls.len() == 1 && handle.makers.iter().any(is_longer)
        };
        let makers: Vec<_> = handle
            .makers
            .iter()
            .map(|maker| (maker.calls[0].call.function.clone(), is_unready(maker)))
            .collect();
        let fits = |this: &Self, id| -> Vec<bool> {
            makers.iter().map(|(maker, is_unready)| !is_unready && this.goes_with(kinds, id, maker)).collect()
        };
        steps.retain(|&id| fits(self, id).contains(&true));
        // What frees the parts that an initialiser allocates ends the handle's life.
        let calls = |id, ending| self.reached_from(id).iter().copied().any(|id| name(id).ends_with(ending));
        let has_parts = |maker: &Maker| {
            maker.storage.is_some()
                && self.defined(&maker.calls[0].call.function).is_some_and(|id| calls(id, "alloc"))
        };
        if handle.makers.iter().all(has_parts) {
            steps.retain(|&id| {
                self.parameters(id).len() > 1
                    || !conventions::has_word(name(id), "clear")
                    || !calls(id, "free")
            });
        }
        let allocates = |id| calls(id, "alloc");
        steps.sort_by_cached_key(|&id| {
            let is_remover = conventions::is_remover(name(id));
            (
                !conventions::is_adder(name(id)),
                is_remover || !allocates(id),
                !is_remover,
                id != self.function,
                self.parameters(id).len(),
            )
        });
        let (adders, others): (Vec<_>, Vec<_>) =
            steps.iter().partition(|&&id| !conventions::is_remover(name(id)));
        let fillers: Vec<_> = adders
            .iter()
            .copied()
            .filter(|&id| self.parameters(id).len() > 1)
            .take(2 * MOST_FILLERS)
            .collect();
        for id in fillers {
            let filler = self
                .step(id, (handle.id, pointer), fits(self, id))
                .and_then(|step| Some(Step { call: self.fixed_call(step.call)?, ..step }));
            handle.fillers.extend(filler.filter(|_| handle.fillers.len() < MOST_FILLERS));
        }
        let removers = others.len().min(MOST_STEPS / 2);
        let chosen: Vec<FunctionId> =
            adders.into_iter().take(MOST_STEPS - removers).chain(others.into_iter().take(removers)).collect();
        // A large library has many entries, each with its own copy of these calls.
        for _ in 0..if steps.len() > MOST_STEPS { TURNS - 1 } else { TURNS } {
            let turn: Vec<_> =
                chosen.iter().filter_map(|&id| self.step(id, (handle.id, pointer), fits(self, id))).collect();
            handle.turns.extend((!turn.is_empty()).then_some(turn));
        }
    }

    /// Whether the function does more than read and set members.
    fn may_depend_on_state(&self) -> bool {
        let is_work = |instr: &Instr| match &instr.op {
            Op::Assign { value: Rvalue::Offset { index, .. }, .. } => matches!(index, Operand::Reg(_)),
            Op::Assign { value: Rvalue::Binary(op, ..), .. } => op.divides() || op.shifts(),
            Op::Call(call) => {
                !matches!(call.callee, Operand::Function(id) if self.program.function(id).body().is_some())
            }
            op => matches!(op, Op::LoopHead),
        };
        let reached = self.reached_from(self.function);
        let bodies = reached.iter().copied().filter_map(|id| self.program.function(id).body());
        self.usage.follows_members() || bodies.flat_map(|body| &body.code).any(is_work)
    }

    /// Whether it may be a part of the set-up, whose second call would lose what the first has allocated.
    pub(super) fn is_called_once(&self, id: FunctionId) -> bool {
        let (name, reached) = (&self.program.function(id).name, self.reached_from(id));
        let calls =
            |names: &[&str]| reached.iter().any(|&id| names.contains(&&*self.program.function(id).name));
        let is_repeated = |site: &Site| site.histories.iter().flatten().any(|history| history.is_repeated);
        calls(&["malloc", "calloc", "strdup"])
            && !calls(&["free", "realloc"])
            && !reached
                .iter()
                .filter_map(|&id| self.program.function(id).body())
                .flat_map(|body| &body.code)
                .any(|instr| matches!(instr.op, Op::LoopHead))
            && !conventions::is_adder(name)
            && !self.known.evidence.sites(name).iter().any(is_repeated)
    }

    fn step(
        &mut self,
        id: FunctionId,
        (handle, pointer): (BlockId, TypeId),
        makers: Vec<bool>,
    ) -> Option<Step> {
        let call = self.call(id, Some((0, Given::Handle(handle))), None).ok()?;
        let is_made_up = |shape: &Shape| matches!(shape, Shape::Block(block) if matches!(block.contents, Contents::Items { .. }) && !block.is_blank());
        let replaces = self.replaces(id, pointer);
        // After an error, a caller would not go on.
        let success =
            matches!(self.types.get(call.result).kind, TypeKind::Enum { .. }).then_some(Success::Equal(0));
        (!call.arguments.iter().any(|slot| slot.shape.has(is_made_up)))
            .then(|| Step { makers, ..Step::new(call, success, replaces) })
    }

    /// Whether it may move the handle, and returns it.
    pub(super) fn replaces(&self, id: FunctionId, pointer: TypeId) -> bool {
        self.is_same_handle(self.result(id), pointer)
            && (self.has_header(pointer) || self.usage_of(id).has(Node::parameter(0), FREED))
    }

    /// Whether it changes its first argument, leaves that alive, and has a way to refuse what it cannot do.
    pub(super) fn is_step(&self, id: FunctionId, pointer: TypeId) -> bool {
        let (parameters, name) = (self.parameters(id), &self.program.function(id).name);
        let is_writable = |&ty: &TypeId| {
            self.is_same_handle(ty, pointer)
                && self.types.target(ty).is_some_and(|to| !self.types.get(to).is_const)
        };
        let is_value = |&ty: &TypeId| {
            self.types.is_number(ty) || self.types.target(ty).is_some_and(|to| !self.types.is_file(to))
        };
        let has_test = self
            .program
            .function(id)
            .body()
            .is_some_and(|body| body.code.iter().any(|instr| matches!(instr.op, Op::Branch { .. })));
        parameters.first().is_some_and(is_writable)
            && parameters[1..].iter().all(is_value)
            && (conventions::is_adder(name)
                || !self.types.is_void(self.result(id))
                || has_test
                || parameters.len() > 1 && !self.known.evidence.sites(name).is_empty())
            && !self.remark(id).needs_state
            && !self.remark(id).restricts
            && self.is_offered(id)
            && !self.is_passed_unset(id, Node::parameter(0))
            && !conventions::is_initialiser(name.trim_end_matches("_new"))
            && !name.starts_with('_')
            && !(parameters.len() == 1
                && (conventions::is_destructor(name)
                    || self.is_same_handle(self.result(id), pointer) && !conventions::is_remover(name)))
            && {
                let usage = self.usage_of(id);
                usage.has(Node::parameter(0), WRITTEN | ESCAPES | DISPATCHED)
                    && (!usage.has(Node::parameter(0), FREED) || self.replaces(id, pointer))
            }
    }

    /// The same call with arguments that take no input, and differ from round to round.
    fn fixed_call(&self, mut call: Call) -> Option<Call> {
        for slot in &mut call.arguments {
            slot.shape = self.fixed(slot.shape.clone(), slot.ty)?;
        }
        Some(call)
    }

    fn fixed(&self, shape: Shape, ty: TypeId) -> Option<Shape> {
        Some(match shape {
            Shape::Number(_) => match &self.types.get(ty).kind {
                TypeKind::Int { .. } => Shape::Round,
                TypeKind::Enum { values } => Shape::Constant(*values.first()? as u64),
                _ => Shape::Zero,
            },
            Shape::Between(least, _) => Shape::Constant(least as u64),
            Shape::Choice(shapes) => self.fixed(shapes.into_iter().next()?, ty)?,
            Shape::Block(block) => {
                let contents = match block.contents {
                    Contents::Bytes { .. } => Contents::Numeral,
                    Contents::Zeros(Count { most, .. })
                    | Contents::Numbers { count: Count { most, .. }, .. } => {
                        Contents::Zeros(Count::exactly(most * self.types.size(block.element).max(1)))
                    }
                    literal @ Contents::Literal(_) => literal,
                    _ => return None,
                };
                Shape::Block(Box::new(Block { contents, ..*block }))
            }
            Shape::Handle(mut handle) => {
                let fixed = |mut maker: Maker| {
                    for step in &mut maker.calls {
                        step.call = self.fixed_call(step.call.clone())?;
                    }
                    Some(maker)
                };
                // What goes into a container is mostly no empty container.
                handle.makers.sort_by_key(|maker| maker.calls[0].call.arguments.is_empty());
                handle.makers = vec![handle.makers.into_iter().find_map(fixed)?];
                Shape::Handle(handle)
            }
            Shape::Zero
            | Shape::Constant(_)
            | Shape::Same { .. }
            | Shape::LengthOf(_)
            | Shape::EndOf { .. }
            | Shape::Receiver(_) => shape,
            _ => return None,
        })
    }
}
