//! Branches, switches and loops. The ones that input decides are the merge points.

use ir::{Case, Operand, Pc, Point};
use solver::{ValueSet, mask};

use crate::faults::stuck::watch_loop;
use crate::machine::Machine;
use crate::memory::Trust;
use crate::value::Value;
use crate::{DecisionKind, MergeKind, Step, Uses};

/// The operand if it depends on input, without noting that it was read.
fn symbolic(m: &Machine, operand: Operand) -> Option<Value> {
    let Operand::Reg(reg) = operand else { return None };
    Some(m.glance(reg)).filter(|value| value.term.is_some())
}

/// `targets` holds the one for a false condition first.
pub(super) fn branch(m: &mut Machine, condition: Operand, targets: [Pc; 2]) -> Step {
    if let Some(value) = symbolic(m, condition) {
        let zero = m.is_zero(value);
        if m.is_open(zero) {
            m.merge_point(MergeKind::Branch)?;
        }
    }
    let value = m.operand(condition);
    let holds = m.nonzero(value);
    m.check_set(holds, "decides this branch")?;
    let holds = m.decide(DecisionKind::Branch(0), holds)?;
    m.cx.cover(m.point(), holds.into());
    m.go_to(targets[usize::from(holds)]);
    Ok(())
}

pub(super) fn switch(m: &mut Machine, operand: Operand, cases: &[Case], default: Pc) -> Step {
    if symbolic(m, operand).is_some() {
        m.merge_point(MergeKind::Branch)?;
    }
    let mut value = m.operand(operand);
    m.check_set(value, "decides this switch")?;
    m.rely_on(value);
    if value.width > 64 {
        value = m.concretise(value)?;
    }
    let wrap = |bits: u128| bits & mask(value.width);
    let is_taken =
        |case: &&Case| wrap(value.bits.wrapping_sub(case.low)) <= wrap(case.high.wrapping_sub(case.low));
    let target = cases.iter().find(is_taken).map_or(default, |case| case.target);
    if value.term.is_some() {
        let mut targets: Vec<Pc> = cases.iter().map(|case| case.target).filter(|&pc| pc != default).collect();
        targets.sort();
        targets.dedup();
        for candidate in targets {
            let own = cases.iter().filter(|case| case.target == candidate);
            let intervals = own.map(|case| (wrap(case.low) as u64, wrap(case.high) as u64));
            let top = mask(value.width) as u64;
            let parts = intervals
                .flat_map(|(low, high)| if low <= high { [(low, high); 2] } else { [(low, top), (0, high)] });
            let is_chosen = m.member(value, &ValueSet::of(parts));
            if m.decide(DecisionKind::Branch(candidate.0), is_chosen)? {
                break;
            }
        }
    }
    m.cx.cover(Point { pc: target, ..m.point() }, 2);
    m.go_to(target);
    Ok(())
}

pub(super) fn loop_head(m: &mut Machine) -> Step {
    let has_read = watch_loop(m)?;
    if has_read {
        m.merge_point(MergeKind::InputLoop)?;
    } else if m.has_decided_since_merge_point() {
        m.merge_point(MergeKind::Loop)?;
    }
    Ok(())
}

/// Takes over the results of a loop that ran natively.
pub(super) fn loop_exit(m: &mut Machine) -> Step {
    let site = m.site();
    let operands = m.reported(&site.probes.after).iter();
    let observed = operands.map(|&operand| m.observe(operand)).collect::<Step<Vec<_>>>()?;
    let Some(native) = &site.native_loop else { return Ok(()) };
    let mut guessed = false;
    for &reg in &native.reads {
        guessed |= m.operand(Operand::Reg(reg)).guessed;
    }
    if !native.reads_objects.is_empty() || !native.writes_objects.is_empty() {
        m.depend(Uses::MEMORY);
    }
    for (&reg, bits) in native.assigns.iter().zip(observed) {
        m.assign(reg, Value { guessed, ..Value::new(bits, m.width_of(reg)) });
    }
    for &operand in &native.reads_objects {
        m.operand(operand);
    }
    for &operand in &native.writes_objects {
        let pointer = m.operand(operand);
        if let Some(id) = pointer.provenance.object().or_else(|| m.state.memory.at(pointer.u64())) {
            m.resync(id, if guessed { Trust::Guessed } else { Trust::Known });
        }
    }
    Ok(())
}
