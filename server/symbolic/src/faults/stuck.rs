//! `infinite-loop`: a loop comes back to a state that it has had, that of the C library included, with no input or
//! unmodelled call between.
//!
//! ```c
//! for (unsigned at = 0; at < sizeof in; at += in[at]) {}
//! ```

use checks::Check;
use ir::{Operand, Pc, RegId};

use crate::machine::Machine;
use crate::value::Value;
use crate::{Step, hash};

const LONG_LOOP: u64 = 32;

/// What a frame remembers of one of its loops.
#[derive(Clone, Debug)]
pub(crate) struct LoopWatch {
    head: Pc,
    reads: u64,
    /// All but the registers at the last visit, and the live registers then.
    surroundings: u64,
    last: Vec<Value>,
    /// Brent's method finds longer cycles: the state at the last visit whose number was a power of two.
    landmark: u64,
    visits: u64,
}

impl Machine<'_, '_> {
    /// A term that grows in each round never repeats, even if the path has left it only one value.
    fn drop_settled_term(&mut self, reg: RegId) {
        let value = self.state.frame().regs[reg.index()].value;
        let is_same = self.is(value, value.bits);
        if value.term.is_some() && value.unset == 0 && !self.is_open(is_same) {
            let value = self.operand(Operand::Reg(reg));
            self.settle(is_same);
            self.assign(reg, Value { term: None, ..value });
        }
    }

    /// Checks the loop at its head. Returns whether input was read since its last visit.
    pub(crate) fn watch_loop(&mut self) -> Step<bool> {
        let (head, site, reads) = (self.point().pc, self.site(), self.state.reads);
        let loops = &mut self.state.frame_mut().loops;
        // A loop inside this one starts afresh in the next round, and comes later in the list.
        let position = loops.iter().position(|watch| watch.head == head);
        let mut watch = match position {
            Some(position) => {
                loops.truncate(position + 1);
                loops.swap_remove(position)
            }
            None => LoopWatch { head, reads, surroundings: 0, last: Vec::new(), landmark: 0, visits: 0 },
        };
        let has_read = std::mem::replace(&mut watch.reads, reads) != reads;
        if site.checks.contains(Check::InfiniteLoop) {
            let surroundings =
                hash((self.state.memory.digest, self.state.environment.digest(), self.state.activity, reads));
            if !has_read && watch.visits >= LONG_LOOP && watch.visits.is_power_of_two() {
                site.live.iter().for_each(|&reg| self.drop_settled_term(reg));
            }
            let regs = &self.state.frame().regs;
            let live: Vec<Value> = site.live.iter().map(|reg| regs[reg.index()].value).collect();
            let state =
                live.iter().fold(surroundings, |state, value| hash((state, value.known(), value.term)));
            let mut repeats = Value::truth(state == watch.landmark);
            let may_equal =
                |(a, b): (&Value, &Value)| a.term.is_some() || b.term.is_some() || a.bits == b.bits;
            if !repeats.holds()
                && surroundings == watch.surroundings
                && live.iter().zip(&watch.last).all(may_equal)
            {
                repeats = Value::TRUE;
                for (&now, &before) in live.iter().zip(&watch.last).filter(|(now, before)| now != before) {
                    let same = self.equal(now, before);
                    repeats = self.and(repeats, same);
                }
            }
            if self.fails(Check::InfiniteLoop, repeats)? {
                return Err(self.fail(Check::InfiniteLoop, 835, "this loop repeats the same state for ever"));
            }
            watch.visits += 1;
            if watch.visits.is_power_of_two() {
                watch.landmark = state;
            }
            (watch.surroundings, watch.last) = (surroundings, live);
        }
        self.state.frame_mut().loops.push(watch);
        Ok(has_read)
    }
}
