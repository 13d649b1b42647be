//! Accesses to memory, each after a look at its shadow, and the redzones of a frame. `runtime/shadow.c` has the rest.

use checks::Check;
use ir::{Op, Operand, Raw, Rvalue};

use super::Printer;
use crate::emit::frame::REDZONE;
use crate::emit::place::{Place, RAX, RCX, RSI, is_wide};

/// The base of the segment that holds the shadow.
const SHADOW: u64 = 0x4000_0000_0000;

impl Printer<'_> {
    pub fn is_checked(&self, pc: usize) -> bool {
        self.site(pc).is_some_and(|site| {
            site.checks.contains(Check::OutOfBounds) || site.checks.contains(Check::UseAfterFree)
        })
    }

    /// The size of the slot or the global that the operand names.
    pub fn size_of(&self, object: Operand) -> Option<u64> {
        match object {
            Operand::Slot(slot) => Some(self.e.body.slots[slot.index()].size),
            Operand::Global(id) => Some(self.e.program.global(id).size).filter(|&size| size > 0),
            _ => None,
        }
    }

    /// The memory so far from `base`, once its shadow is known to be clear.
    fn place(
        &mut self,
        pc: usize,
        (base, offset): (Operand, i32),
        bytes: u32,
        spare: crate::emit::place::Gpr,
    ) -> Place {
        let is_inside = |size| offset >= 0 && offset as u64 + u64::from(bytes) <= size;
        let (place, shadow) = match self.e.memory(base, spare) {
            Place::Frame(start) => {
                (Place::Frame(start + i64::from(offset)), format!("{}(%ebp)", start + i64::from(offset)))
            }
            Place::Indirect(gpr) => (Place::Displaced(gpr, offset), format!("{offset}({})", gpr.sized(4))),
            _ => unreachable!("an address leads to memory"),
        };
        if self.is_checked(pc) && !self.size_of(base).is_some_and(is_inside) {
            let label = self.cold(|e| put!(e.out, "call __bp_bad_access"));
            put!(
                self.e.out,
                "cmp{} $0,%gs:{shadow}\njne {label}",
                ["b", "w", "l", "q"][bytes.ilog2() as usize]
            );
        }
        place
    }

    fn check_ends(&mut self, pc: usize, address: Operand, size: u64) {
        for offset in [0, size.saturating_sub(1)]
            .into_iter()
            .filter(|_| size > 0 && self.is_checked(pc))
            .collect::<Vec<_>>()
        {
            self.place(pc, (address, offset.min(1 << 30) as i32), 1, RCX);
        }
    }

    /// Prints a load or a store of up to eight bytes. Returns whether it is one.
    fn scalar(&mut self, pc: usize, address: (Operand, i32)) -> bool {
        match self.e.body.code[pc].op {
            Op::Load { to, .. } if !is_wide(self.e.ty(Operand::Reg(to))) => {
                let ty = self.e.ty(Operand::Reg(to));
                let from = self.place(pc, address, ty.bytes(), RAX);
                self.e.fetch(from, ty.bytes(), RAX);
                self.watch_poison(pc, ty);
                self.e.set(to);
            }
            Op::Store { value, .. } if !is_wide(self.e.ty(value)) => {
                let bytes = self.e.ty(value).bytes();
                self.e.load(value, RAX);
                let to = self.place(pc, address, bytes, RCX);
                put!(self.e.out, "mov {},{to}", RAX.sized(bytes));
            }
            _ => return false,
        }
        true
    }

    pub fn access(&mut self, pc: usize, op: &Op) {
        match *op {
            Op::Load { address, .. } | Op::Store { address, .. } if self.scalar(pc, (address, 0)) => return,
            Op::Load { address, .. } | Op::Store { address, .. } => self.check_ends(pc, address, 10),
            Op::Zero { address, size } => self.check_ends(pc, address, size),
            Op::Copy { to, from, size } => {
                [to, from].into_iter().for_each(|address| self.check_ends(pc, address, size))
            }
            _ => {}
        }
        self.e.instruction(pc, op, true);
    }

    /// Prints a constant offset as part of the access that follows it. Returns whether that is what comes.
    pub fn displaced_access(&mut self, pc: usize) -> bool {
        let code = &self.e.body.code;
        let Op::Assign { to, value: Rvalue::Offset { base, index: Operand::Const(Raw(index), _), scale } } =
            code[pc].op
        else {
            return false;
        };
        let offset = (index as i64).wrapping_mul(scale);
        matches!(code[pc + 1].op, Op::Load { address, .. } | Op::Store { address, .. } if address == Operand::Reg(to))
            && offset.unsigned_abs() < 1 << 28
            && self.scalar(pc + 1, (base, offset as i32))
    }

    /// Fills the shadow after each slot, and before the lowest, with what the instruction makes of a register and itself.
    pub fn paint_redzones(&mut self, instruction: &str) {
        let slots = self.e.body.slots.iter().zip(&self.e.frame.slots).filter(|(slot, _)| slot.align <= 16);
        let mut offsets = std::collections::BTreeSet::new();
        for (slot, &start) in slots.filter(|(slot, _)| !slot.variable.name.is_empty()) {
            let end = start + slot.size as i64;
            offsets.extend([start - 16, end, end + REDZONE as i64 - 16]);
        }
        if !offsets.is_empty() {
            put!(self.e.out, "{instruction} %xmm8,%xmm8");
        }
        offsets.into_iter().for_each(|offset| put!(self.e.out, "movups %xmm8,%gs:{offset}(%ebp)"));
    }

    /// Leaves the function's result alone.
    pub fn clear_redzones(&mut self) {
        if !self.e.body.code.iter().any(|instr| matches!(instr.op, Op::Alloca { .. })) {
            return self.paint_redzones("pxor");
        }
        put!(self.e.out, "mov %rax,%r10\nmov %esp,%edi\nmov %rbp,%rcx\nsub %rsp,%rcx");
        self.fill_shadow();
        put!(self.e.out, "mov %r10,%rax");
    }

    /// Clears the shadow of `%rcx` bytes at `%edi`, and leaves `%rdi` after that.
    fn fill_shadow(&mut self) {
        put!(self.e.out, "mov ${SHADOW},%rax\nadd %rax,%rdi\nxor %eax,%eax\nrep stosb");
    }

    pub fn alloca(&mut self, pc: usize, op: &Op, size: Operand) {
        self.e.load(size, RSI);
        self.e.instruction(pc, op, true);
        put!(self.e.out, "mov %edx,%edi\nmov %rsi,%rcx");
        self.fill_shadow();
        put!(self.e.out, "mov ${REDZONE},%ecx\ninc %eax\nrep stosb");
    }
}
