//! Runs one site at a time.

mod branch;
mod call;
mod compute;
mod frame;
mod refusal;
mod unmodelled;

use instrument::{FunctionSites, Site};
use ir::{Body, Op, Operand, Pc, RegId};
pub(crate) use refusal::Refusal;
pub(crate) use unmodelled::Waiting;

use crate::Step;
use crate::faults::Access;
use crate::machine::Machine;
use crate::memory::{FOREIGN, Trust};
use crate::read_set::Place;
use crate::state::Register;
use crate::value::{ObjectId, Value};

impl<'p> Machine<'_, 'p> {
    #[inline]
    pub(crate) fn body(&self) -> &'p Body {
        self.cx.program.function(self.state.frame().function).body().expect("a frame runs a lowered function")
    }

    #[inline]
    fn sites(&self) -> &'p FunctionSites {
        self.cx.sites.of(self.state.frame().function).expect("a frame runs a function that has sites")
    }

    #[inline]
    pub(crate) fn site(&self) -> &'p Site {
        self.sites().sites[self.point().pc.index()].as_ref().expect("a frame stands at a site")
    }

    #[inline]
    fn go_to(&mut self, pc: Pc) {
        self.state.frame_mut().pc = self.sites().next[pc.index()];
    }

    #[inline]
    fn go_on(&mut self) {
        self.go_to(Pc(self.point().pc.0 + 1));
    }

    #[inline]
    pub(crate) fn register(&mut self, depth: usize, index: usize) -> Value {
        let Register { value, stamp } = self.state.frames[depth].regs[index];
        if self.is_recorded(stamp) {
            self.record(Place::Register { depth: depth as u32, index: index as u32 }, value, stamp);
        }
        value
    }

    #[inline]
    pub(crate) fn operand(&mut self, operand: Operand) -> Value {
        let object = match operand {
            Operand::Reg(reg) => return self.register(self.state.frames.len() - 1, reg.index()),
            Operand::Const(bits, ty) => return Value::new(bits, ty.bits()),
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

    fn width_of(&self, reg: RegId) -> u32 {
        self.body().regs[reg.index()].ty.bits()
    }

    pub(crate) fn step(&mut self) -> Step {
        self.end_watched_calls()?;
        let frame = self.state.frame();
        let Some(pc) = frame.pc else { return self.leave(None) };
        if frame.waiting.is_some() {
            return self.await_library();
        }
        let (site, op) = (self.site(), &self.body().code[pc.index()].op);
        if site.probes.forks && !self.state.forked {
            self.expect_fork()?;
        }
        self.cx.mark(self.point(), crate::Mark::Ran);
        self.compare_operands(&site.probes.before)?;
        match op {
            Op::Assign { to, value } => {
                let value = self.compute(value, self.width_of(*to))?;
                self.assign(*to, value);
            }
            Op::Load { to, address, volatile } => {
                self.state.activity += u64::from(*volatile);
                let address = self.operand(*address);
                let value = self.load_site(address, self.width_of(*to))?;
                self.assign(*to, value);
            }
            Op::Store { address, value } => {
                let (address, value) = (self.operand(*address), self.operand(*value));
                self.store(address, value)?;
            }
            Op::Copy { to, from, size } => {
                let (to, from) = (self.operand(*to), self.operand(*from));
                self.copy(to, from, Value::word(*size))?;
            }
            Op::Zero { address, size } => {
                let address = self.operand(*address);
                self.fill(address, Value::byte(0), Value::word(*size))?;
            }
            Op::Unset(variable) => self.unset(*variable),
            Op::Alloca { to, size, array } => self.alloca(*to, *size, array.is_some())?,
            Op::Call(call) => return self.call(call),
            Op::VaStart { list } => self.va_start(*list)?,
            Op::VaArg { to, list } => self.va_arg(*to, *list)?,
            Op::LoopHead => self.loop_head()?,
            Op::LoopExit { .. } => self.loop_exit()?,
            Op::Jump(target) => {
                self.go_to(*target);
                return Ok(());
            }
            Op::Branch { condition, then, otherwise } => return self.branch(*condition, [*otherwise, *then]),
            Op::Switch { value, cases, default } => return self.switch(*value, cases, *default),
            Op::Return(value) => return self.leave(value.filter(|_| !site.is_stale(0))),
            Op::Unreachable => {
                let event = self.event();
                return Err(self.unexpected(event));
            }
        }
        self.go_on();
        Ok(())
    }

    pub(crate) fn load(&mut self, address: Value, bytes: u64) -> Step<Value> {
        let spot = self.access(address, Value::word(bytes), Access::Read)?;
        self.load_at(spot, bytes)
    }

    pub(crate) fn store(&mut self, address: Value, value: Value) -> Step {
        let spot = self.access(address, Value::word((value.width / 8).into()), Access::Write)?;
        self.store_at(spot, value)
    }

    /// A load that the program reports too.
    fn load_site(&mut self, address: Value, width: u32) -> Step<Value> {
        let bytes = u64::from(width / 8);
        let spot = self.access(address, Value::word(bytes), Access::Read)?;
        let observed = self.observe_result()?;
        let object = self.state.memory.object(spot.object);
        let (Some(bits), true) = (observed, object.is_shared) else {
            let value = self.load_at(spot, bytes)?;
            return Ok(observed.map_or(value, |bits| self.reconcile(value, bits)));
        };
        if spot.offset.term.is_some() {
            self.pin(spot.offset)?;
        }
        let mut cells = self.read_cells(spot.object, spot.offset.u64(), bytes);
        if cells.iter().all(|cell| cell.trust != Trust::Unknown) {
            let value = self.resolve(&mut cells)?;
            if value.bits == bits {
                return Ok(value);
            }
        }
        Ok(Value::guess(bits, width))
    }
}
