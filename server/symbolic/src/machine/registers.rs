//! The innermost frame: where it stands, and its operands.

use instrument::{FunctionSites, Site};
use ir::{Body, Op, Operand, Pc, Raw, RegId};

use super::Machine;
use crate::memory::FOREIGN;
use crate::read_set::Place;
use crate::state::Register;
use crate::value::{ObjectId, Provenance, Value};

impl<'p> Machine<'_, 'p> {
    #[inline]
    pub fn body(&self) -> &'p Body {
        self.cx.program.function(self.state.frame().function).body().expect("a frame runs a lowered function")
    }

    #[inline]
    fn own_sites(&self) -> &'p FunctionSites {
        self.cx.sites.of(self.state.frame().function).expect("a frame runs a function that has sites")
    }

    #[inline]
    pub(crate) fn site(&self) -> &'p Site {
        self.own_sites().sites[self.point().pc.index()].as_ref().expect("a frame stands at a site")
    }

    #[inline]
    pub(crate) fn go_to(&mut self, pc: Pc) {
        self.state.frame_mut().pc = self.own_sites().next[pc.index()];
    }

    #[inline]
    pub(crate) fn go_on(&mut self) {
        self.go_to(Pc(self.point().pc.0 + 1));
    }

    #[inline]
    pub(crate) fn register(&mut self, depth: usize, index: usize) -> Value {
        let Register { value, stamp } = self.state.frames[depth].regs[index];
        if let (true, Some(term)) = (self.is_detached, value.term) {
            return Value { bits: self.lift(term).bits, ..value };
        }
        if self.is_recorded(stamp) {
            self.record(Place::Register { depth: depth as u32, index: index as u32 }, value, stamp);
        }
        value
    }

    #[inline]
    pub fn operand(&mut self, operand: Operand) -> Value {
        let object = match operand {
            Operand::Reg(reg) => return self.register(self.state.frames.len() - 1, reg.index()),
            Operand::Const(Raw(bits), ty) => return Value::new(bits, ty.bits()),
            Operand::Function(id) => return Value::word(self.cx.layout.functions[id.index()]),
            Operand::Global(id) => ObjectId(id.0 + 1),
            Operand::Slot(id) => self.state.frame().slots[id.index()].unwrap_or(FOREIGN),
        };
        Value::pointer(self.state.memory.object(object).base, object)
    }

    #[inline]
    pub(crate) fn assign(&mut self, reg: RegId, value: Value) {
        let stamp = self.state.clock;
        self.state.frame_mut().regs[reg.index()] = Register { value, stamp };
    }

    /// Whether the call that the user's code is in was given a pointer into this object.
    pub fn is_lent(&self, id: ObjectId) -> bool {
        let Some(frame) = self.user_frames().next() else { return false };
        let Op::Call(call) = &self.cx.program.instr(frame.point()).op else { return false };
        call.arguments.iter().any(|argument| match argument.operand() {
            Operand::Reg(reg) => frame.regs[reg.index()].value.provenance.object() == Some(id),
            Operand::Global(global) => ObjectId(global.0 + 1) == id,
            Operand::Slot(slot) => frame.slots[slot.index()] == Some(id),
            Operand::Const(..) | Operand::Function(_) => false,
        })
    }

    pub(crate) fn width_of(&self, reg: RegId) -> u32 {
        self.body().regs[reg.index()].ty.bits()
    }

    pub(crate) fn current_call(&self) -> &'p ir::Call {
        match &self.body().code[self.point().pc.index()].op {
            Op::Call(call) => call,
            _ => unreachable!("only a call has a frame above it, or a model running"),
        }
    }

    /// What the register holds, without noting that it was read.
    #[inline]
    pub fn glance(&self, reg: RegId) -> Value {
        self.state.frame().regs[reg.index()].value
    }

    /// Tells more of what a register holds, without counting as a write.
    pub fn set_provenance(&mut self, reg: RegId, provenance: Provenance) {
        self.state.frame_mut().regs[reg.index()].value.provenance = provenance;
    }
}
