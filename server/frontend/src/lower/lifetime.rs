//! What happens when a block is left: its `cleanup` functions run, and its variables end.

use ir::{Argument, Body, Call, Instr, Op, Operand, Rvalue};
use rustc_hash::{FxHashMap, FxHashSet};

use super::place::Located;
use super::{Lowering, Value};
use crate::lower::context::{Binding, Mode};
use crate::syntax::ast::{At, Expr, Result};
use crate::types::Type;

/// The scopes of a function's parameters and of its body, which the return ends.
const OUTERMOST: usize = 2;

#[derive(Clone, Copy)]
pub enum Cleanup {
    /// A function, and the variable that it is given.
    Call(Value, Operand),
    /// A variable, and how many scopes hold it.
    End(Operand, usize),
    /// A variable whose declaration a jump may skip, so that it must not keep its value for the next time.
    Unset(Operand, usize),
}

impl Cleanup {
    pub fn is_call(&self) -> bool {
        matches!(self, Cleanup::Call(..))
    }

    /// Whether a jump to a label within so many scopes may leave the variable in place.
    pub fn may_last_at(&self, depth: usize) -> bool {
        matches!(*self, Cleanup::End(_, own) | Cleanup::Unset(_, own) if own <= depth)
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn add_cleanup(&mut self, function: &Expr<'a>, variable: Located) -> Result<()> {
        let cleanup = Cleanup::Call(self.value(function)?, self.address(variable, function.at)?);
        self.frame.flow.cleanups.push(cleanup);
        Ok(())
    }

    pub(super) fn end_with_block(&mut self, address: Operand) {
        let depth = self.frame.scopes.len();
        if self.frame.mode == Mode::Run && depth > OUTERMOST {
            self.frame.flow.cleanups.push(Cleanup::End(address, depth));
        }
    }

    /// For a label: the scalars that its block has declared so far.
    pub(super) fn note_skippable(&mut self) {
        let depth = self.frame.scopes.len();
        let names = self
            .frame
            .scopes
            .last()
            .filter(|_| depth > OUTERMOST)
            .into_iter()
            .flat_map(|scope| scope.names.values());
        let mut regs: Vec<_> = names
            .filter_map(|binding| if let Binding::Register(reg, _) = *binding { Some(reg) } else { None })
            .collect();
        regs.sort_unstable();
        for variable in regs.into_iter().map(Operand::Reg) {
            let cleanups = &mut self.frame.flow.cleanups;
            if !cleanups.iter().any(|known| matches!(*known, Cleanup::Unset(own, _) if own == variable)) {
                cleanups.push(Cleanup::Unset(variable, depth));
            }
        }
    }

    pub(super) fn clean_up(&mut self, cleanups: &[Cleanup], at: At) -> Result<()> {
        for cleanup in cleanups.iter().rev() {
            let Cleanup::Call(function, variable) = *cleanup else { continue };
            let signature = self.types.pointee(function.ty).and_then(|ty| self.types.signature(ty));
            let (callee, arguments) = (function.operand, vec![Argument::Scalar(variable)]);
            let call = |result| Op::Call(Box::new(Call { callee, arguments, fixed: None, result }));
            self.receive(signature.map_or(Type::VOID, |signature| signature.result), at, call)?;
        }
        for cleanup in cleanups {
            match *cleanup {
                Cleanup::End(address, _) => self.push(Op::End(address), at),
                Cleanup::Unset(variable, _) => self.push(Op::Uninit(variable), at),
                Cleanup::Call(..) => {}
            }
        }
        Ok(())
    }
}

/// Drops the end of each slot whose address only serves accesses on the spot, since nothing can outlive that one.
pub fn drop_idle_ends(blocks: &mut [Vec<Instr>], regs: &[ir::Reg]) {
    let (mut within, mut escaping) = (FxHashMap::default(), FxHashSet::default());
    for Instr { op, .. } in blocks.iter().flatten() {
        if let Op::Assign { to, value: Rvalue::Offset { base, .. } | Rvalue::Narrow(base, _) } = *op
            && regs[to.index()].variable.is_none()
        {
            within.insert(Operand::Reg(to), base);
            continue;
        }
        match *op {
            Op::Store { value, .. } => _ = escaping.insert(value),
            Op::Load { .. } | Op::Copy { .. } | Op::Zero { .. } | Op::Uninit(_) | Op::End(_) => {}
            _ => op.for_each_operand(|operand| _ = escaping.insert(operand)),
        }
    }
    let mut pending: Vec<Operand> = escaping.iter().copied().collect();
    while let Some(operand) = pending.pop() {
        pending.extend(within.get(&operand).filter(|&&base| escaping.insert(base)));
    }
    for block in blocks {
        block.retain(|instr| !matches!(instr.op, Op::End(address) if !escaping.contains(&address)));
    }
}

pub fn mark_brief_slots(body: &mut Body) {
    for instr in &body.code {
        if let Op::End(Operand::Slot(slot)) = instr.op {
            body.slots[slot.index()].is_brief = true;
        }
    }
}
