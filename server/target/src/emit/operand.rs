//! Moves operands between their places and the processor's registers.

use ir::{Operand, Raw, RegId, SlotId, Ty};

use super::function::Emitter;
use super::place::*;

impl Emitter<'_> {
    pub fn ty(&self, operand: Operand) -> Ty {
        self.body.type_of(operand)
    }

    /// Touches no other register than `to`.
    pub fn load(&mut self, operand: Operand, to: Gpr) {
        self.load_word(operand, 0, to);
    }

    pub fn load_word(&mut self, operand: Operand, word: u64, to: Gpr) {
        let short = to.sized(4);
        match operand {
            Operand::Reg(reg) => {
                if word > 0 || self.in_rax != Some(reg) || to != RAX {
                    put!(self.out, "mov {},{to}", self.frame.home(reg, word, 8));
                }
            }
            Operand::Const(Raw(bits), _) => match (bits >> (64 * word)) as u64 {
                bits if bits >> 32 == 0 => put!(self.out, "mov ${bits},{short}"),
                bits => put!(self.out, "mov ${},{to}", bits as i64),
            },
            Operand::Slot(slot) => self.slot_address(slot, to),
            Operand::Global(id) if self.program.global(id).thread_local => {
                put!(self.out, "mov %fs:0,{to}\nadd {}@gottpoff(%rip),{to}", self.names.get(operand));
            }
            Operand::Global(_) | Operand::Function(_) => {
                put!(self.out, "mov ${},{short}", self.names.get(operand))
            }
        }
        if to == RAX {
            self.in_rax = None;
        }
    }

    pub fn load_signed(&mut self, operand: Operand, to: Gpr) {
        self.load(operand, to);
        match self.ty(operand).bytes() {
            1 => put!(self.out, "movsbq {},{to}", to.sized(1)),
            2 => put!(self.out, "movswq {},{to}", to.sized(2)),
            4 => put!(self.out, "movslq {},{to}", to.sized(4)),
            _ => {}
        }
    }

    fn slot_address(&mut self, slot: SlotId, to: Gpr) {
        put!(self.out, "lea {}(%rbp),{to}", self.frame.slots[slot.index()]);
        let align = self.body.slots[slot.index()].align;
        if align > 16 {
            put!(self.out, "and $-{align},{to}");
        }
    }

    /// The operand as the source of an instruction that works on `bytes`, by way of `spare` if need be.
    pub fn source(&mut self, operand: Operand, bytes: u32, spare: Gpr) -> Place {
        match operand {
            Operand::Reg(reg) => self.frame.home(reg, 0, bytes),
            Operand::Const(bits, _)
                if bytes == 4 || bytes == 8 && bits.get() as i64 == i64::from(bits.get() as i32) =>
            {
                Place::Immediate(bits.get() as i32)
            }
            _ => {
                self.load(operand, spare);
                Place::Register(spare, bytes)
            }
        }
    }

    /// The memory that the operand points to, by way of `spare` if need be.
    pub fn memory(&mut self, address: Operand, spare: Gpr) -> Place {
        match address {
            Operand::Slot(slot) if self.body.slots[slot.index()].align <= 16 => {
                return Place::Frame(self.frame.slots[slot.index()]);
            }
            Operand::Reg(reg) => {
                if let Place::Register(gpr, _) = self.frame.home(reg, 0, 8) {
                    return Place::Indirect(gpr);
                }
            }
            _ => {}
        }
        self.load(address, spare);
        Place::Indirect(spare)
    }

    /// Assigns `%rax`, whose bits beyond the register's type are zero already.
    pub fn set(&mut self, to: RegId) {
        self.set_word(to, 0, RAX);
        self.left_in_rax = Some(to);
    }

    /// Assigns the low bits of `%rax`.
    pub fn set_truncated(&mut self, to: RegId) {
        self.truncate(RAX, self.ty(Operand::Reg(to)));
        self.set(to);
    }

    pub fn set_word(&mut self, to: RegId, word: u64, from: Gpr) {
        put!(self.out, "mov {from},{}", self.frame.home(to, word, 8));
    }

    pub fn truncate(&mut self, gpr: Gpr, ty: Ty) {
        if ty.bytes() < 8 {
            self.fetch(Place::Register(gpr, ty.bytes()), ty.bytes(), gpr);
        }
    }

    /// Reads `bytes`, zero-extended.
    pub fn fetch(&mut self, from: Place, bytes: u32, to: Gpr) {
        match bytes {
            1 => put!(self.out, "movzbl {from},{}", to.sized(4)),
            2 => put!(self.out, "movzwl {from},{}", to.sized(4)),
            _ => put!(self.out, "mov {from},{}", to.sized(bytes)),
        }
    }
}
