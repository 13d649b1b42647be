//! `memory-leak`: at exit, nothing reaches a heap block. It is reported where the block was allocated.
//!
//! ```c
//! char *copy = malloc(16);
//! if (line[0] == 'q') return 0;
//! ```

use ir::Check;
use rustc_hash::FxHashSet;

use crate::machine::Machine;
use crate::memory::Name;
use crate::value::ObjectId;
use crate::{Stop, Uses};

impl Machine<'_, '_> {
    pub(crate) fn exit(&mut self) -> Stop {
        if self.cx.checks.contains(Check::MemoryLeak) && !self.state.frames.is_empty() {
            self.depend(Uses::HEAP);
            if self.state.memory.heap_digest != 0 {
                self.find_leaks();
            }
        }
        self.check_obligations();
        Stop::Exit
    }

    /// Reads one pointer to each block that is reached, since a state that has those too leaks no more.
    fn find_leaks(&mut self) {
        let is_block = |name| matches!(name, Name::Heap(_));
        let roots = self.state.memory.live().filter(|(_, object)| !is_block(object.name) || object.escaped);
        let mut pending: Vec<ObjectId> = roots.map(|(id, _)| id).collect();
        let mut reached: FxHashSet<ObjectId> = pending.iter().copied().collect();
        if pending.iter().any(|&id| is_block(self.state.memory.object(id).name)) {
            self.depend(Uses::HISTORY);
        }
        for depth in 0..self.state.frames.len() {
            for index in 0..self.state.frames[depth].regs.len() {
                let target = self.state.frames[depth].regs[index].value.origin.object();
                if let Some(id) = target.filter(|&id| reached.insert(id)) {
                    self.register(depth, index);
                    pending.push(id);
                }
            }
        }
        while let Some(holder) = pending.pop() {
            let cells = self.state.memory.object(holder).written();
            let pointers = cells.filter_map(|(at, cell)| Some((at, cell.origin.object()?)));
            for (at, id) in pointers.filter(|&(_, id)| reached.insert(id)).collect::<Vec<_>>() {
                self.read_cells(holder, at, 1);
                pending.push(id);
            }
        }
        let lost: Vec<_> = self.state.memory.live().filter(|(id, _)| !reached.contains(id)).collect();
        let held: FxHashSet<ObjectId> = lost
            .iter()
            .flat_map(|&(id, object)| {
                object.written().filter_map(move |(_, cell)| cell.origin.object().filter(|&to| to != id))
            })
            .collect();
        // A block that only lost blocks hold is mended with them, unless they hold each other in a ring.
        let is_ring = lost.iter().all(|(id, _)| held.contains(id));
        let mut places = FxHashSet::default();
        for (_, object) in lost.into_iter().filter(|(id, _)| is_ring || !held.contains(id)) {
            let Some(point) = object.made.filter(|&point| places.insert(point)) else { continue };
            let message = format!("leaks this {}-byte block: nothing reaches it at exit", object.size.u64());
            let mut fault = *self.fault(Check::MemoryLeak, 401, message);
            (fault.key.point, fault.stack, fault.values) = (point, vec![point], Vec::new());
            self.leaks.push(fault);
        }
    }
}
