//! Signs of the faults that shadow memory does not show. Each sets a counter, and the run goes on.

use std::ops::Range;

use checks::Check;
use instrument::fuzzer::{POISON, SLIPS};
use ir::{Op, Operand, Overflow, POISON_BYTE, Raw, RegId, Rvalue, Ty};

use super::Printer;
use crate::channel::near;
use crate::emit::place::{RAX, RCX};

/// An address is followed for so many instructions, to see whether it is accessed.
const LOOK_AHEAD: usize = 16;

impl Printer<'_> {
    fn may_have(&self, pc: usize, check: Check) -> bool {
        self.site(pc).is_some_and(|site| site.checks.contains(check))
    }

    /// Sets one of the counters if the flags meet the condition code.
    fn suspect(&mut self, condition: &str, counters: Range<u32>) {
        let counter = counters.start as usize + self.e.label() % counters.len();
        self.detour(condition, |e| put!(e.out, "movb $1,{}", near::COUNTS + counter));
    }

    /// Looks at `%rax`, which the load at `pc` has filled. A pointer of poison faults by itself.
    pub fn watch_poison(&mut self, pc: usize, ty: Ty) {
        if self.site(pc).is_some() && ty != Ty::Ptr {
            let bytes = ty.bytes().min(4);
            put!(
                self.e.out,
                "cmp ${},{}",
                u32::from_le_bytes([POISON_BYTE; 4]) >> (32 - 8 * bytes),
                RAX.sized(bytes)
            );
            self.suspect("e", POISON);
        }
    }

    /// The same for the variables among the operands that decide the branch at `pc`.
    pub fn watch_variables(&mut self, pc: usize, operands: [Operand; 2]) {
        for operand in operands {
            let is_declared =
                matches!(operand, Operand::Reg(reg) if self.usage[reg.index()].is_declared_uninitialised);
            if is_declared && self.may_have(pc, Check::UninitializedRead) {
                self.e.load(operand, RAX);
                self.watch_poison(
                    pc,
                    if self.e.ty(operand) == Ty::Ptr { Ty::I64 } else { self.e.ty(operand) },
                );
            }
        }
    }

    pub fn assign(&mut self, pc: usize, to: RegId, value: &Rvalue) {
        let ty = self.e.ty(Operand::Reg(to));
        let is_word = matches!(ty, Ty::I32 | Ty::I64);
        match *value {
            Rvalue::Offset { base, index: index @ Operand::Reg(_), scale } => {
                self.watch_index(pc, (to, base), index, scale)
            }
            Rvalue::Binary(op, _, count @ Operand::Reg(_))
                if op.shifts() && is_word && self.may_have(pc, Check::InvalidShift) =>
            {
                self.e.load(count, RCX);
                put!(self.e.out, "cmp ${},%rcx", ty.bits());
                self.suspect("ae", SLIPS);
            }
            _ => {}
        }
        self.e.assign(to, value);
        let may_overflow =
            matches!(value, Rvalue::Binary(op, ..) if op.overflow() == Some(Overflow::Undefined));
        if may_overflow && is_word && self.may_have(pc, Check::IntegerOverflow) {
            self.suspect("o", SLIPS);
        }
    }

    /// The bytes of the array that starts at this address, if the code says so.
    fn extent(&self, base: Operand) -> Option<u64> {
        let Operand::Reg(reg) = base else { return self.size_of(base) };
        let usage = Some(self.usage[reg.index()]).filter(|usage| usage.writes == 1)?;
        match &self.e.body.code[usage.pc].op {
            Op::Assign { value: Rvalue::Narrow(_, member), .. } if !member.is_last => match member.size {
                Operand::Const(Raw(size), _) => Some(size as u64),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether a checked access that goes through the address, which `pc` computes, is sure to follow and is a store.
    fn coming_access(&self, pc: usize, mut address: RegId) -> Option<bool> {
        for (pc, instr) in self.e.body.code.iter().enumerate().skip(pc + 1).take(LOOK_AHEAD) {
            let own = Operand::Reg(address);
            match instr.op {
                _ if self.is_target[pc] || instr.op.targets().is_some() => return None,
                Op::Load { address, .. } | Op::Copy { from: address, .. } if address == own => {
                    return self.is_checked(pc).then_some(false);
                }
                Op::Store { address, .. } | Op::Copy { to: address, .. } if address == own => {
                    return self.is_checked(pc).then_some(true);
                }
                Op::Assign { to, value: Rvalue::Offset { base, index: Operand::Const(index, _), .. } }
                    if base == own =>
                {
                    address = Some(to).filter(|_| index.get() as i64 >= 0)?;
                }
                _ => {}
            }
        }
        None
    }

    /// An index can leap over a redzone, or stay inside a struct. For a store, the runtime hears how near the end it is.
    fn watch_index(&mut self, pc: usize, (to, base): (RegId, Operand), index: Operand, scale: i64) {
        let Some(size) = self.extent(base).filter(|&size| scale > 0 && size < 1 << 31) else { return };
        let (Some(is_store), count) = (self.coming_access(pc, to), size / scale as u64) else { return };
        self.e.load(index, RAX);
        put!(self.e.out, "cmp ${},%rax", if is_store { count / 2 } else { count });
        let site = self.e.label();
        self.detour("ae", |e| {
            put!(e.out, "mov ${count},%ecx\nmov ${site},%edx\nmov $__bp_index,%esi\ncall __bp_hook")
        });
        self.e.in_rax = if let Operand::Reg(reg) = index { Some(reg) } else { None };
    }
}
