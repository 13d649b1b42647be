//! The frames of several threads, of which one runs at a time.

use crate::machine::Machine;
use crate::state::Frame;

/// Gives the number of a new thread, which has no frames yet. No path is merged from here on, since an interpolant
/// knows one call stack.
pub fn add_thread(m: &mut Machine) -> usize {
    m.forbid_interpolant();
    let count = m.state.parked.len().max(1);
    m.state.parked.resize(count + 1, Vec::new());
    count
}

pub fn switch_thread(m: &mut Machine, to: usize) {
    let state = &mut m.state;
    if to != state.thread {
        let frames = std::mem::take(&mut state.parked[to]);
        state.parked[state.thread] = std::mem::replace(&mut state.frames, frames);
        state.thread = to;
    }
}

/// Outermost first.
pub fn frames_of<'m>(m: &'m Machine, thread: usize) -> &'m [Frame] {
    if thread == m.state.thread { &m.state.frames } else { &m.state.parked[thread] }
}
