//! Takes the program's events, and compares the interpreter's values with them.

use checks::GapKind;
use instrument::{Ending, Event, Observed};
use ir::{Operand, Pc};

use super::Machine;
use crate::guide::{Step, Stop};
use crate::value::Value;

/// What a detached run gets where it needs the program.
const NO_EVENT: Event = Event::End(Ending::Timeout);

impl Machine<'_, '_> {
    pub fn peek(&mut self) -> &Event {
        self.peeked.get_or_insert_with(|| if self.is_detached { NO_EVENT } else { self.process.next() })
    }

    #[inline]
    pub(crate) fn event(&mut self) -> Event {
        self.state.events += 1;
        if self.is_detached { NO_EVENT } else { self.peeked.take().unwrap_or_else(|| self.process.next()) }
    }

    #[inline]
    pub(crate) fn probe(&mut self, at: Pc, width: u32) -> Step<u128> {
        let mut half = || match self.event() {
            Event::Probe { pc, value } if pc == at => Ok(u128::from(value)),
            other => Err(Stop::at(other)),
        };
        Ok(if width > 64 { half()? | half()? << 64 } else { half()? } & solver::mask(width))
    }

    /// Whether another run could go on from here, after as many events.
    pub(crate) fn is_between_events(&self) -> bool {
        self.peeked.is_none() && self.reports_all && !self.is_detached
    }

    /// The next word that the runtime's wrapper of a function has for its model.
    pub fn note(&mut self) -> Step<u64> {
        match self.event() {
            Event::Note(word) => Ok(word),
            _ if self.is_detached => Ok(0),
            other => Err(Stop::at(other)),
        }
    }

    /// The program must be paused, or this memory must not change.
    pub fn read_memory(&mut self, address: u64, bytes: &mut [u8]) {
        self.process.read(address, bytes);
    }

    /// A word of the program's memory, which must be paused or not change.
    pub fn read_word(&mut self, address: u64) -> u64 {
        let mut bytes = [0; 8];
        self.process.read(address, &mut bytes);
        u64::from_le_bytes(bytes)
    }

    pub(crate) fn expect_fork(&mut self) -> Step {
        match self.event() {
            Event::Fork => self.state.forked = true,
            other => return Err(Stop::at(other)),
        }
        self.findings.fork = Some(self.state.clone());
        Ok(())
    }

    /// Those of the operands that the program reports. Each must be [observed](Self::observe) in turn.
    #[inline]
    pub(crate) fn reported<'o>(&self, observed: &'o Observed) -> &'o [Operand] {
        if observed.required || self.reports_all && !self.is_detached { &observed.operands } else { &[] }
    }

    /// The operand as the program has it.
    #[inline]
    pub(crate) fn observe(&mut self, operand: Operand) -> Step<u128> {
        self.probe(self.point().pc, self.body().type_of(operand).bits())
    }

    /// The result of this site as the program has it, if it reports that.
    #[inline]
    pub(crate) fn observe_result(&mut self) -> Step<Option<u128>> {
        let mut result = None;
        for &operand in self.reported(&self.site().probes.after) {
            result = result.or(Some(self.observe(operand)?));
        }
        Ok(result)
    }

    /// Makes the registers among the operands agree with the program.
    #[inline]
    pub(crate) fn compare_operands(&mut self, observed: &Observed) -> Step {
        for &operand in if self.is_detached { &[] } else { self.reported(observed) } {
            let bits = self.observe(operand)?;
            if let Operand::Reg(reg) = operand {
                let value = self.state.frame().regs[reg.index()].value;
                if value.bits != bits {
                    self.state.frame_mut().regs[reg.index()].value = self.reconcile(value, bits);
                }
            }
        }
        Ok(())
    }

    /// The program is right. Where the interpreter differs, something unseen has had a hand in the value.
    pub(crate) fn reconcile(&mut self, value: Value, observed: u128) -> Value {
        let term = value.term.filter(|_| self.cx.verifies);
        if value.bits == observed && term.is_none_or(|term| self.lift(term).bits == observed) {
            return value;
        }
        if value.uninit != 0 && value.term.is_none() && (value.u64() ^ observed as u64) & !value.uninit == 0 {
            return value.like(observed);
        }
        self.findings.mismatches += 1;
        self.approximate(
            GapKind::Mismatch,
            "a value differs from what the interpreter computed; the program's was taken",
        );
        Value::guess(observed, value.width)
    }
}
