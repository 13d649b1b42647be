//! `memory-leak`: at exit, nothing reaches a heap block. It is reported where the block was allocated.
//!
//! ```c
//! char *copy = malloc(16);
//! if (line[0] == 'q') return 0;
//! ```

use checks::Check;
use rustc_hash::FxHashSet;

use crate::Uses;
use crate::machine::{Hazard, Machine};
use crate::memory::Name;
use crate::value::{ObjectId, Value};

pub(crate) fn find_leaks(m: &mut Machine) {
    if m.cx.checks.contains(Check::MemoryLeak) && !m.state.frames.is_empty() {
        m.depend(Uses::HEAP);
        let is_excused = |m: &mut Machine| {
            let hazard = Hazard::Check(Check::MemoryLeak);
            matches!(m.any_extension(|extension, m| extension.rules_out(m, hazard, Value::word(1))), Ok(true))
        };
        if m.state.memory.heap_digest != 0 && !is_excused(m) {
            let reached = reached_at_exit(m);
            report_lost(m, &reached);
        }
    }
}

impl Machine<'_, '_> {
    pub fn has_leaked(&self) -> bool {
        self.findings.nonfatal.iter().any(|fault| fault.key.check == Check::MemoryLeak)
    }

    /// The blocks that are lost by now are no leaks, and with `is_general` nor is any other that there is.
    pub fn forgive_leaks(&mut self, is_general: bool) {
        if self.cx.checks.contains(Check::MemoryLeak) {
            let reached = if is_general { FxHashSet::default() } else { reached_at_exit(self) };
            let blocks = self.state.memory.live().filter(|(_, object)| matches!(object.name, Name::Heap(_)));
            let lost = blocks.map(|(id, _)| id).filter(|id| !reached.contains(id));
            lost.collect::<Vec<_>>().into_iter().for_each(|id| self.escape(id));
        }
    }
}

/// Reads one pointer to each block that is reached, since a state that has those too leaks no more.
fn reached_at_exit(m: &mut Machine) -> FxHashSet<ObjectId> {
    let is_block = |name| matches!(name, Name::Heap(_));
    let roots = m.state.memory.live().filter(|(_, object)| !is_block(object.name) || object.escaped);
    let mut pending: Vec<ObjectId> = roots.map(|(id, _)| id).collect();
    let mut reached: FxHashSet<ObjectId> = pending.iter().copied().collect();
    if pending.iter().any(|&id| is_block(m.state.memory.object(id).name)) {
        m.depend(Uses::HISTORY);
    }
    for depth in 0..m.state.frames.len() {
        for index in 0..m.state.frames[depth].regs.len() {
            let target = m.state.frames[depth].regs[index].value.provenance.object();
            if let Some(id) = target.filter(|&id| reached.insert(id)) {
                m.register(depth, index);
                pending.push(id);
            }
        }
    }
    let parked =
        m.state.parked.iter().filter(|_| m.state.images.is_empty()).flatten().flat_map(|frame| &frame.regs);
    pending.extend(parked.filter_map(|own| own.value.provenance.object()).filter(|&id| reached.insert(id)));
    while let Some(holder) = pending.pop() {
        let cells = m.state.memory.object(holder).written();
        let pointers = cells.filter_map(|(at, cell)| Some((at, cell.provenance.object()?)));
        for (at, id) in pointers.filter(|&(_, id)| reached.insert(id)).collect::<Vec<_>>() {
            m.read_cells(holder, at, 1);
            pending.push(id);
        }
    }
    reached
}

/// A block that a lost block holds is mended with that one, unless both hang on a ring that nothing else holds.
fn report_lost(m: &mut Machine, reached: &FxHashSet<ObjectId>) {
    let memory = &m.state.memory;
    let lost: Vec<ObjectId> = memory.live().map(|(id, _)| id).filter(|id| !reached.contains(id)).collect();
    let held_by = |id: ObjectId| {
        memory
            .object(id)
            .written()
            .filter_map(move |(_, cell)| cell.provenance.object().filter(|&to| to != id))
    };
    let held: FxHashSet<ObjectId> = lost.iter().flat_map(|&id| held_by(id)).collect();
    let mut reported: FxHashSet<ObjectId> = lost.iter().copied().collect();
    let mut pending: Vec<ObjectId> = lost.iter().copied().filter(|id| !held.contains(id)).collect();
    while let Some(holder) = pending.pop() {
        pending.extend(held_by(holder).filter(|id| reported.remove(id)));
    }
    let mut places = FxHashSet::default();
    for object in lost.into_iter().filter(|id| reported.contains(id)).map(|id| memory.object(id)) {
        let Some(point) = object.made.filter(|&point| places.insert(point)) else { continue };
        let message = format!("leaks this {}-byte block: nothing reaches it at exit", object.size.u64());
        let mut fault = *m.fault(Check::MemoryLeak, 401, message);
        (fault.key.point, fault.stack, fault.values) = (point, vec![point], Vec::new());
        fault.wrapper = object.made_in;
        m.findings.nonfatal.push(fault);
    }
}
