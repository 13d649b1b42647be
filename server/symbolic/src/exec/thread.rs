//! The frames of several threads, of which one runs at a time.

use crate::machine::Machine;
use crate::state::{Frame, Image};
use crate::value::ObjectId;

/// Gives the number of a new thread, which has no frames yet. No path is merged from here on, since an interpolant
/// knows one call stack.
pub fn add_thread(m: &mut Machine) -> usize {
    m.forbid_interpolant();
    let count = m.state.parked.len().max(1);
    m.state.parked.resize(count + 1, Vec::new());
    count
}

/// Gives the number of a new thread that has a copy of the running one's frames, and of all memory.
pub fn add_process(m: &mut Machine) -> usize {
    let (id, state) = (add_thread(m), &mut m.state);
    state.parked[id] = state.frames.clone();
    let ledgers = state.environment.private_ledgers().map(|ledger| ledger.clone()).collect();
    state.images.resize_with(id, Image::default);
    state.images.push(Image { memory: state.memory.clone(), ledgers });
    id
}

/// Children that are made from now on share this object with their parent.
pub fn share_with_children(m: &mut Machine, id: ObjectId) {
    m.state.memory.make_common(id);
}

/// Shows the other processes what this one has written to the objects that they share.
pub fn publish(m: &mut Machine) {
    let state = &mut m.state;
    state.images.iter_mut().for_each(|image| image.memory.catch_up(&state.memory));
}

pub fn switch_thread(m: &mut Machine, to: usize) {
    publish(m);
    let state = &mut m.state;
    if to != state.thread {
        let frames = std::mem::take(&mut state.parked[to]);
        state.parked[state.thread] = std::mem::replace(&mut state.frames, frames);
        if let Some(image) = state.images.get_mut(to) {
            std::mem::swap(&mut state.memory, &mut image.memory);
            state
                .environment
                .private_ledgers()
                .zip(&mut image.ledgers)
                .for_each(|(a, b)| std::mem::swap(a, b));
            state.images.swap(to, state.thread);
        }
        state.thread = to;
    }
}

/// Outermost first.
pub fn frames_of<'m>(m: &'m Machine, thread: usize) -> &'m [Frame] {
    if thread == m.state.thread { &m.state.frames } else { &m.state.parked[thread] }
}
