//! How many branches and calls lie between each instruction and the nearest of some goals, as in directed fuzzing
//! (Böhme et al., CCS 2017). A way leads into calls and over them, and never out of a function.

use petgraph::algo::dijkstra;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::{FunctionId, Op, Operand, Point, Program, Span};

/// Calls through pointers go by way of one node for each number of arguments.
const ARITIES: usize = 16;

pub struct Distances {
    /// By function, the node of its first instruction.
    first: Vec<usize>,
    by_node: Vec<Option<u16>>,
    holds_goal: Vec<bool>,
}

impl Distances {
    pub fn of(program: &Program, is_goal: impl Fn(Span) -> bool) -> Distances {
        let (source, mut first) = (ARITIES, vec![ARITIES + 1]);
        for function in &program.functions {
            first.push(first[first.len() - 1] + function.body().map_or(0, |body| body.code.len()) + 1);
        }
        let (mut holds_goal, addressed) =
            (vec![false; program.functions.len()], program.addressed_functions());
        let mut backwards = Vec::new();
        let mut link = |from: usize, to: usize, cost: u32| backwards.push((to as u32, from as u32, cost));
        for (id, body) in program.bodies() {
            let start = first[id.index()];
            if addressed.contains(&id) {
                link(body.parameters.len() % ARITIES, start, 1);
            }
            for (node, instr) in (start..).zip(&body.code) {
                match instr.op.targets() {
                    Some(targets) => {
                        let cost = u32::from(targets.len() > 1);
                        targets.into_iter().for_each(|pc| link(node, start + pc.index(), cost))
                    }
                    None => link(node, node + 1, 0),
                }
                if let Op::Call(call) = &instr.op {
                    match call.callee {
                        Operand::Function(callee) => link(node, first[callee.index()], 1),
                        _ => link(node, call.arguments.len() % ARITIES, 1),
                    }
                }
                if body.is_code(node - start) && is_goal(instr.span) {
                    holds_goal[id.index()] = true;
                    link(node, source, 0);
                }
            }
        }
        link(source, source, 0);
        let graph = DiGraph::<(), u32>::from_edges(backwards);
        let mut by_node = vec![None; first[first.len() - 1]];
        for (node, distance) in dijkstra(&graph, NodeIndex::new(source), None, |edge| *edge.weight()) {
            by_node[node.index()] = distance.try_into().ok();
        }
        Distances { first, by_node, holds_goal }
    }

    pub fn from(&self, point: Point) -> Option<u16> {
        self.by_node[self.first[point.function.index()] + point.pc.index()]
    }

    /// From one side of a branch.
    pub fn beyond(&self, program: &Program, branch: Point, side: bool) -> Option<u16> {
        let &Op::Branch { then, otherwise, .. } = &program.instr(branch).op else { return self.from(branch) };
        self.from(Point { pc: if side { then } else { otherwise }, ..branch })
    }

    pub fn holds_goal(&self, function: FunctionId) -> bool {
        self.holds_goal[function.index()]
    }
}
