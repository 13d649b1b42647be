//! The shape of a function's control flow: dominators, control dependence and loops.

use ir::{Body, Cfg, Op, Pc};
use petgraph::Direction::Incoming;
use petgraph::algo::dominators::simple_fast;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, DfsPostOrder, Walker};
use rustc_hash::FxHashMap;

pub type Block = NodeIndex;

pub struct Loop {
    pub head: Pc,
    pub parent: Option<usize>,
}

pub struct Shape {
    pub cfg: Cfg,
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<Block>,
    /// These three are by block. An unreachable block has no rank.
    pub rank: Vec<Option<u32>>,
    pub dominator: Vec<Option<Block>>,
    pub innermost: Vec<Option<usize>>,
    /// Outer loops come first. Every cycle passes the head of a loop that holds all of it.
    pub loops: Vec<Loop>,
}

impl Shape {
    pub fn of(body: &Body) -> Shape {
        let cfg = Cfg::of(body);
        let (graph, entry) = (&cfg.graph, Block::new(0));
        let mut order: Vec<Block> = DfsPostOrder::new(graph, entry).iter(graph).collect();
        order.reverse();
        let mut rank = vec![None; graph.node_count()];
        (0..).zip(&order).for_each(|(position, block)| rank[block.index()] = Some(position));
        let dominators = simple_fast(graph, entry);
        let dominator = graph.node_indices().map(|block| dominators.immediate_dominator(block)).collect();
        let innermost = vec![None; rank.len()];
        let mut shape = Shape { cfg, order, rank, dominator, innermost, loops: Vec::new() };
        shape.find_loops(body);
        shape
    }

    pub fn code(&self, block: Block) -> std::ops::Range<usize> {
        self.cfg.graph[block].code.clone()
    }

    pub fn is_reachable(&self, pc: usize) -> bool {
        self.rank[self.cfg.block_of(Pc::new(pc)).index()].is_some()
    }

    /// Those that are reachable.
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.cfg
            .graph
            .neighbors_directed(block, Incoming)
            .filter(|before| self.rank[before.index()].is_some())
    }

    pub fn dominates(&self, above: Block, block: Block) -> bool {
        let mut chain = std::iter::successors(Some(block), |at| self.dominator[at.index()]);
        above.index() == 0
            || chain.find(|at| self.rank[at.index()] <= self.rank[above.index()]) == Some(above)
    }

    /// The loops around a block, from the inside out.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block.index()], |&inner| self.loops[inner].parent)
    }

    /// Takes each strongly connected part as a loop, and looks for more in what is left without its head.
    fn find_loops(&mut self, body: &Body) {
        let graph = &self.cfg.graph;
        let goes_back = |block: &Block| graph.neighbors(*block).any(|next| next <= *block);
        let mut pending = Vec::new();
        if self.order.iter().any(goes_back) {
            pending.push((self.order.clone(), None));
        }
        while let Some((blocks, parent)) = pending.pop() {
            let mut part = DiGraph::<Block, ()>::new();
            let nodes: FxHashMap<Block, _> =
                blocks.iter().map(|&block| (block, part.add_node(block))).collect();
            for (&block, &node) in blocks.iter().zip(&part.node_indices().collect::<Vec<_>>()) {
                for next in graph.neighbors(block).filter_map(|next| nodes.get(&next)) {
                    part.add_edge(node, *next, ());
                }
            }
            for members in kosaraju_scc(&part) {
                if members.len() == 1 && !part.contains_edge(members[0], members[0]) {
                    continue;
                }
                let blocks: Vec<Block> = members.into_iter().map(|member| part[member]).collect();
                let head_in = |&block: &Block| {
                    let pc = self.code(block).find(|&pc| matches!(body.code[pc].op, Op::LoopHead))?;
                    Some((self.rank[block.index()], block, pc))
                };
                let (_, first, head) =
                    blocks.iter().filter_map(head_in).min().expect("every cycle has a head");
                blocks.iter().for_each(|block| self.innermost[block.index()] = Some(self.loops.len()));
                let rest = blocks.iter().copied().filter(|&block| block != first).collect();
                pending.push((rest, Some(self.loops.len())));
                self.loops.push(Loop { head: Pc::new(head), parent });
            }
        }
    }

    /// By block: the blocks whose last instruction decides whether it runs.
    pub fn controllers(&self) -> Vec<Vec<Block>> {
        let graph = &self.cfg.graph;
        let mut reversed = DiGraph::<(), ()>::with_capacity(graph.node_count() + 1, graph.edge_count());
        graph.node_indices().for_each(|_| _ = reversed.add_node(()));
        let exit = reversed.add_node(());
        for &block in &self.order {
            graph.neighbors(block).for_each(|next| _ = reversed.add_edge(next, block, ()));
            if graph.neighbors(block).next().is_none() {
                reversed.add_edge(exit, block, ());
            }
        }
        // A loop with no way out is taken to have one at its head.
        let mut ending = Dfs::new(&reversed, exit);
        while ending.next(&reversed).is_some() {}
        for head in self.loops.iter().map(|found| self.cfg.block_of(found.head)) {
            if !ending.discovered.contains(head.index()) {
                reversed.add_edge(exit, head, ());
                ending.move_to(head);
                while ending.next(&reversed).is_some() {}
            }
        }
        let after = simple_fast(&reversed, exit);
        let mut controllers = vec![Vec::new(); graph.node_count()];
        for &block in &self.order {
            let join = after.immediate_dominator(block);
            for next in graph.neighbors(block) {
                let chain = std::iter::successors(Some(next), |&at| after.immediate_dominator(at));
                for controlled in chain.take_while(|&at| Some(at) != join) {
                    if controllers[controlled.index()].last() == Some(&block) {
                        break;
                    }
                    controllers[controlled.index()].push(block);
                }
            }
        }
        controllers
    }
}
