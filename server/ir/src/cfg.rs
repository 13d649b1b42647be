//! The control-flow graph of a function.

use std::ops::Range;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed, Walker};

use crate::{Body, Pc};

/// Instructions that run one after another.
#[derive(Clone, Debug)]
pub struct Block {
    pub code: Range<usize>,
}

#[derive(Debug)]
pub struct Cfg {
    /// Blocks are numbered in the order of their code, so node 0 is the entry.
    pub graph: DiGraph<Block, ()>,
    block_of: Vec<NodeIndex>,
}

impl Cfg {
    pub fn of(body: &Body) -> Cfg {
        let mut starts = vec![false; body.code.len() + 1];
        for (pc, instr) in body.code.iter().enumerate() {
            if let Some(targets) = instr.op.targets() {
                starts[pc + 1] = true;
                targets.into_iter().for_each(|target| starts[target.index()] = true);
            }
        }
        let mut graph = DiGraph::new();
        let mut block_of = Vec::with_capacity(body.code.len());
        for end in (1..=body.code.len()).filter(|&pc| starts[pc]) {
            let block = graph.add_node(Block { code: block_of.len()..end });
            block_of.resize(end, block);
        }
        for block in graph.node_indices() {
            let end = graph[block].code.end;
            let mut targets = body.code[end - 1].op.targets().unwrap_or_else(|| vec![Pc::new(end)]);
            targets.sort();
            targets.dedup();
            for target in targets {
                graph.add_edge(block, block_of[target.index()], ());
            }
        }
        Cfg { graph, block_of }
    }

    /// The instructions of the blocks from which a run can come to that of `pc`, this one included.
    pub fn leading_to(&self, pc: Pc) -> impl Iterator<Item = usize> {
        let reversed = Reversed(&self.graph);
        Dfs::new(reversed, self.block_of(pc)).iter(reversed).flat_map(|block| self.graph[block].code.clone())
    }

    pub fn block_of(&self, pc: Pc) -> NodeIndex {
        self.block_of[pc.index()]
    }
}
