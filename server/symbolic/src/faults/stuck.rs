//! `infinite-loop`: a loop comes back to a state that it has had, that of the C library included, with no input or
//! unmodelled call between.
//!
//! ```c
//! for (unsigned at = 0; at < sizeof in; at += in[at]) {}
//! ```

use checks::Check;
use ir::{Operand, RegId};

use crate::machine::Machine;
use crate::state::LoopWatch;
use crate::value::Value;
use crate::{Step, hash};

const LONG_LOOP: u64 = 32;

/// A term that grows in each round never repeats, even if the path has left it only one value.
fn drop_settled_term(m: &mut Machine, reg: RegId) {
    let value = m.state.frame().regs[reg.index()].value;
    let is_same = m.is(value, value.bits);
    if value.term.is_some() && value.uninit == 0 && !m.is_open(is_same) {
        let value = m.operand(Operand::Reg(reg));
        m.settle(is_same);
        m.assign(reg, Value { term: None, ..value });
    }
}

/// Checks the loop at its head. Returns whether input was read since its last visit.
pub(crate) fn watch_loop(m: &mut Machine) -> Step<bool> {
    let (head, site, reads) = (m.point().pc, m.site(), m.state.variables);
    let loops = &mut m.state.frame_mut().loops;
    // A loop inside this one starts afresh in the next round, and comes later in the list.
    let position = loops.iter().position(|watch| watch.head == head);
    let mut watch = match position {
        Some(position) => {
            loops.truncate(position + 1);
            loops.swap_remove(position)
        }
        None => LoopWatch { head, reads, rest: 0, last: Vec::new(), landmark: 0, visits: 0 },
    };
    let has_read = std::mem::replace(&mut watch.reads, reads) != reads;
    if site.checks.contains(Check::InfiniteLoop) {
        let rest = hash((m.state.memory.digest, m.state.environment.digest(), m.state.activity, reads));
        if !has_read && watch.visits >= LONG_LOOP && watch.visits.is_power_of_two() {
            site.live.iter().for_each(|&reg| drop_settled_term(m, reg));
        }
        let regs = &m.state.frame().regs;
        let live: Vec<Value> = site.live.iter().map(|reg| regs[reg.index()].value).collect();
        let state = live.iter().fold(rest, |state, value| hash((state, value.known(), value.term)));
        let mut repeats = Value::truth(state == watch.landmark);
        let may_equal = |(a, b): (&Value, &Value)| a.term.is_some() || b.term.is_some() || a.bits == b.bits;
        if !repeats.holds() && rest == watch.rest && live.iter().zip(&watch.last).all(may_equal) {
            repeats = Value::TRUE;
            for (&now, &before) in live.iter().zip(&watch.last).filter(|(now, before)| now != before) {
                let same = m.equal(now, before);
                repeats = m.and(repeats, same);
            }
        }
        let is_left = |instr: &ir::Instr| matches!(instr.op, ir::Op::LoopExit { head: own } if own == head);
        if m.program().abi.is_bare && !m.body().code.iter().any(is_left) {
            // With nothing to return to, a loop that has no way out is how a program ends.
            if m.case(repeats)? {
                return Err(crate::Stop::Excluded);
            }
        } else if m.has_threads() {
            let repeats = m.case(repeats)?;
            m.each_extension(|extension, m| extension.round(m, repeats))?;
        } else if m.fails(Check::InfiniteLoop, repeats)? {
            return Err(m.fail(Check::InfiniteLoop, 835, "this loop repeats the same state for ever"));
        }
        watch.visits += 1;
        if watch.visits.is_power_of_two() {
            watch.landmark = state;
        }
        (watch.rest, watch.last) = (rest, live);
    }
    m.state.frame_mut().loops.push(watch);
    Ok(has_read)
}
