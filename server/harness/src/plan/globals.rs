//! What a caller may have done to the globals that a function uses.

use ir::{FunctionId, Linkage, Operand, UnitId};
use rustc_hash::FxHashSet;

use super::{Planner, Refusal};
use crate::conventions;
use crate::shape::Call;

impl Planner<'_> {
    /// The configured functions that make no handle, or else an initialiser of the globals that the function uses.
    pub(super) fn global_set_up(&mut self) -> Result<Vec<Call>, Refusal> {
        let (program, types) = (self.program, self.types);
        let is_plain = |id: &FunctionId| {
            let signature = types.signature(program.function(*id).ty);
            let is_handle = |ty| types.pointee(ty).is_some_and(|to| types.is_record(to));
            *id != self.function
                && signature.is_some_and(|s| {
                    !is_handle(s.result) && !s.parameters.iter().any(|&(_, ty)| is_handle(ty))
                })
        };
        let mut chosen: Vec<FunctionId> =
            self.known.set_up.iter().filter_map(|name| program.defined(name)).filter(is_plain).collect();
        if chosen.is_empty() && !conventions::is_initialiser(&program.function(self.function).name) {
            let used = &self.known.references.reach(self.function).1;
            let prepares = |&id: &FunctionId| {
                let function = program.function(id);
                function.unit == UnitId(0)
                    && function.linkage == Linkage::External
                    && conventions::has_word(&function.name, "init initialize initialise setup")
                    && function.body().is_some_and(|body| body.parameters.is_empty())
                    && self.known.references.reach(id).1.iter().any(|&global| {
                        used.binary_search(&global).is_ok() && !program.global(global).read_only
                    })
            };
            chosen.extend(program.bodies().map(|(id, _)| id).filter(is_plain).find(prepares));
        }
        chosen.into_iter().map(|id| self.call(id, None, None)).collect()
    }

    /// Whether it reads a variable that an earlier call, of it or of another function, may have set.
    pub(super) fn reads_changing_global(&self) -> bool {
        self.reached_from(self.function).iter().any(|&id| self.known.references.reads_changing_global(id))
    }

    /// The numbers and pointers at file scope that the function uses, and that some function which it does not
    /// call uses too.
    pub(super) fn global_state(&self) -> Vec<(String, u64, u64)> {
        let (functions, globals) = self.known.references.reach(self.function);
        let others =
            self.program.bodies().map(|(id, _)| id).filter(|id| functions.binary_search(id).is_err());
        let elsewhere: FxHashSet<_> =
            others.flat_map(|id| self.known.references.named_by(id)).copied().collect();
        let mut state = Vec::new();
        for (id, global) in globals.iter().map(|&id| (id, self.program.global(id))) {
            let holds_it = |function: &ir::Function| {
                let span = function.span;
                function.body().is_some()
                    && span.file == global.span.file
                    && span <= global.span
                    && global.span.line <= span.end_line
            };
            let is_open = global.linkage != Linkage::Internal || elsewhere.contains(&Operand::Global(id));
            let is_known =
                !self.program.files[global.span.file.index()].is_system && global.unit == UnitId(0);
            if is_open
                && is_known
                && !global.read_only
                && !global.name.is_empty()
                && !self.program.functions.iter().any(holds_it)
            {
                state.extend(
                    self.scalars(global.ty)
                        .into_iter()
                        .map(|(offset, size)| (global.name.clone(), offset, size)),
                );
            }
        }
        state
    }
}
