//! Hands the result of a library call to the frame that made it.

use ir::Destination;

use crate::Step;
use crate::machine::Machine;
use crate::value::Value;

pub(super) fn forget_slot(m: &mut Machine, slot: ir::SlotId) {
    if let Some(id) = m.state.frame().slots[slot.index()] {
        m.forget(id);
    }
}

pub(super) fn result_width(m: &Machine) -> Option<u32> {
    match m.current_call().result? {
        Destination::Scalar(reg) => Some(m.width_of(reg)),
        Destination::Record(..) => None,
    }
}

/// Ends a call with the result that the program reports, which should be `expected` if that is given.
pub(super) fn finish_call(m: &mut Machine, expected: Option<Value>) -> Step {
    let bits = m.observe_result()?.unwrap_or_default();
    return_from_call(m, expected, bits);
    Ok(())
}

pub(super) fn return_from_call(m: &mut Machine, expected: Option<Value>, bits: u128) {
    let value = result_width(m).map(|width| match expected {
        Some(value) => m.reconcile(value, bits),
        None => Value::guess(bits, width),
    });
    set_result(m, value);
}

pub(super) fn set_result(m: &mut Machine, value: Option<Value>) {
    match (m.current_call().result, value) {
        (Some(Destination::Scalar(reg)), Some(value)) => m.assign(reg, value),
        (Some(Destination::Record(slot, _)), _) => forget_slot(m, slot),
        _ => {}
    }
    m.go_on();
}
