//! Branches, switches and loops. The ones that input decides are the merge points.

use ir::{Case, Operand, Pc, Point};
use solver::{ValueSet, mask};

use crate::machine::Machine;
use crate::memory::Trust;
use crate::value::Value;
use crate::{DecisionKind, MergeKind, Step, Uses};

impl Machine<'_, '_> {
    /// The operand, without noting that it was read.
    fn glance(&self, operand: Operand) -> Value {
        if let Operand::Reg(reg) = operand { self.state.frame().regs[reg.index()].value } else { Value::NULL }
    }

    /// `targets` holds the one for a false condition first.
    pub(super) fn branch(&mut self, condition: Operand, targets: [Pc; 2]) -> Step {
        let value = self.glance(condition);
        if value.term.is_some() {
            let zero = self.is_zero(value);
            if self.is_open(zero) {
                self.merge_point(MergeKind::Branch)?;
            }
        }
        let value = self.operand(condition);
        let holds = self.nonzero(value);
        self.check_set(holds, "decides this branch")?;
        let holds = self.decide(DecisionKind::Branch(0), holds)?;
        self.cx.cover(self.point(), holds.into());
        self.go_to(targets[usize::from(holds)]);
        Ok(())
    }

    pub(super) fn switch(&mut self, operand: Operand, cases: &[Case], default: Pc) -> Step {
        if self.glance(operand).term.is_some() {
            self.merge_point(MergeKind::Branch)?;
        }
        let mut value = self.operand(operand);
        self.check_set(value, "decides this switch")?;
        self.rely_on(value);
        if value.width > 64 {
            value = self.pin(value)?;
        }
        let wrap = |bits: u128| bits & mask(value.width);
        let is_taken =
            |case: &&Case| wrap(value.bits.wrapping_sub(case.low)) <= wrap(case.high.wrapping_sub(case.low));
        let target = cases.iter().find(is_taken).map_or(default, |case| case.target);
        if value.term.is_some() {
            let mut targets: Vec<Pc> =
                cases.iter().map(|case| case.target).filter(|&pc| pc != default).collect();
            targets.sort();
            targets.dedup();
            for candidate in targets {
                let own = cases.iter().filter(|case| case.target == candidate);
                let intervals = own.map(|case| (wrap(case.low) as u64, wrap(case.high) as u64));
                let top = mask(value.width) as u64;
                let parts =
                    intervals.flat_map(
                        |(low, high)| if low <= high { [(low, high); 2] } else { [(low, top), (0, high)] },
                    );
                let is_chosen = self.member(value, &ValueSet::of(parts));
                if self.decide(DecisionKind::Branch(candidate.0), is_chosen)? {
                    break;
                }
            }
        }
        self.cx.cover(Point { pc: target, ..self.point() }, 2);
        self.go_to(target);
        Ok(())
    }

    pub(super) fn loop_head(&mut self) -> Step {
        let has_read = self.watch_loop()?;
        if has_read {
            self.merge_point(MergeKind::InputLoop)?;
        } else if self.has_decided_since_merge_point() {
            self.merge_point(MergeKind::Loop)?;
        }
        Ok(())
    }

    /// Takes over the results of a loop that ran natively.
    pub(super) fn loop_exit(&mut self) -> Step {
        let site = self.site();
        let operands = self.reported(&site.probes.after).iter();
        let observed = operands.map(|&operand| self.observe(operand)).collect::<Step<Vec<_>>>()?;
        let Some(native) = &site.native_loop else { return Ok(()) };
        let mut guessed = false;
        for &reg in &native.reads {
            guessed |= self.operand(Operand::Reg(reg)).guessed;
        }
        if !native.reads_objects.is_empty() || !native.writes_objects.is_empty() {
            self.depend(Uses::MEMORY);
        }
        for (&reg, bits) in native.assigns.iter().zip(observed) {
            self.assign(reg, Value { guessed, ..Value::new(bits, self.width_of(reg)) });
        }
        for &operand in &native.reads_objects {
            self.operand(operand);
        }
        for &operand in &native.writes_objects {
            let pointer = self.operand(operand);
            if let Some(id) = pointer.provenance.object().or_else(|| self.state.memory.at(pointer.u64())) {
                self.resync(id, if guessed { Trust::Guessed } else { Trust::Known });
            }
        }
        Ok(())
    }
}
