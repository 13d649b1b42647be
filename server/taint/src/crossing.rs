//! The registers whose values cross from one block to another. Most are temporaries, and never do.

use ir::RegId;

use crate::shape::Block;

pub struct Crossing {
    pub reg: RegId,
    /// The blocks that read it before they assign it.
    pub read_in: Vec<Block>,
    pub assigned_in: Vec<Block>,
}

/// Hears the reads and assignments of a function, block by block, in the order of the code.
pub struct Crossings {
    /// By `RegId`: the block that last assigned it.
    last: Vec<Option<Block>>,
    reads: Vec<(RegId, Block)>,
    assignments: Vec<(RegId, Block)>,
}

impl Crossings {
    pub fn new(regs: usize) -> Crossings {
        Crossings { last: vec![None; regs], reads: Vec::new(), assignments: Vec::with_capacity(regs) }
    }

    pub fn read(&mut self, reg: RegId, block: Block) {
        if self.last[reg.index()] != Some(block) {
            self.reads.push((reg, block));
        }
    }

    pub fn assign(&mut self, reg: RegId, block: Block) {
        self.last[reg.index()] = Some(block);
        self.assignments.push((reg, block));
    }

    /// In the order of their ids.
    pub fn finish(mut self) -> Vec<Crossing> {
        self.reads.sort_by_key(|&(reg, _)| reg);
        let crossing = |reads: &[(RegId, Block)]| Crossing {
            reg: reads[0].0,
            read_in: reads.iter().map(|&(_, block)| block).collect(),
            assigned_in: Vec::new(),
        };
        let mut all: Vec<Crossing> = self.reads.chunk_by(|a, b| a.0 == b.0).map(crossing).collect();
        for (reg, block) in self.assignments {
            if let Ok(position) = all.binary_search_by_key(&reg, |own| own.reg) {
                all[position].assigned_in.push(block);
            }
        }
        all
    }
}
