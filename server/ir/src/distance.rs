//! How many branches and calls lie between each instruction and the nearest of some goals, as in directed fuzzing
//! (Böhme et al., CCS 2017). A way leads into calls and over them, and never out of a function.

use std::collections::BTreeSet;

use petgraph::algo::dijkstra;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Walker};

use crate::{Body, Call, FunctionId, Op, Operand, Point, Program, Span};

/// Calls through pointers go by way of one node for each number of arguments.
const ARITIES: usize = 16;
/// The node that each goal leads to. Those of the code follow it.
const END: usize = ARITIES;

pub struct Distances {
    /// By function, the node of its first instruction, if it can come to a goal.
    first: Vec<Option<usize>>,
    by_node: Vec<Option<u16>>,
    holds_goal: Vec<bool>,
}

/// Where a call leads, in a graph in which functions have these nodes.
fn callee(call: &Call, node: impl Fn(FunctionId) -> Option<usize>) -> Option<usize> {
    match call.callee {
        Operand::Function(id) => node(id),
        _ => Some(call.arguments.len() % ARITIES),
    }
}

/// The functions whose calls can come to one that holds a goal. In a large program they are few.
fn leading(program: &Program, holds_goal: &[bool], addressed: &BTreeSet<FunctionId>) -> Vec<FunctionId> {
    let (node, mut backwards) = (|id: FunctionId| END + 1 + id.index(), vec![(END, END)]);
    for (id, body) in program.bodies() {
        backwards.extend(holds_goal[id.index()].then_some((END, node(id))));
        backwards.extend(addressed.contains(&id).then_some((node(id), body.parameters.len() % ARITIES)));
        for instr in &body.code {
            if let Op::Call(call) = &instr.op {
                backwards.extend(callee(call, |id| Some(node(id))).map(|callee| (callee, node(id))));
            }
        }
    }
    let graph = DiGraph::<(), (), usize>::from_edges(backwards);
    let reached = Dfs::new(&graph, NodeIndex::new(END)).iter(&graph);
    reached.filter_map(|node| node.index().checked_sub(END + 1)).map(FunctionId::new).collect()
}

impl Distances {
    pub fn of(program: &Program, is_goal: impl Fn(Span) -> bool) -> Distances {
        let is_goal = |body: &Body, pc: usize| is_goal(body.code[pc].span) && body.is_code(pc);
        let holds = |body: &Body| (0..body.code.len()).any(|pc| is_goal(body, pc));
        let holds_goal: Vec<_> = program.functions.iter().map(|own| own.body().is_some_and(holds)).collect();
        let addressed = program.addressed_functions();
        let (mut first, mut nodes) = (vec![None; program.functions.len()], END + 1);
        for id in leading(program, &holds_goal, &addressed) {
            first[id.index()] = Some(nodes);
            nodes += program.function(id).body().map_or(0, |body| body.code.len());
        }
        let mut backwards = Vec::new();
        let mut link = |from: usize, to: usize, cost: u32| backwards.push((to as u32, from as u32, cost));
        for (id, body) in program.bodies() {
            let Some(start) = first[id.index()] else { continue };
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
                    callee(call, |id| first[id.index()]).into_iter().for_each(|callee| link(node, callee, 1));
                }
                if is_goal(body, node - start) {
                    link(node, END, 0);
                }
            }
        }
        link(END, END, 0);
        let graph = DiGraph::<(), u32>::from_edges(backwards);
        let mut by_node = vec![None; nodes];
        for (node, distance) in dijkstra(&graph, NodeIndex::new(END), None, |edge| *edge.weight()) {
            by_node[node.index()] = distance.try_into().ok();
        }
        Distances { first, by_node, holds_goal }
    }

    pub fn from(&self, point: Point) -> Option<u16> {
        self.by_node[self.first[point.function.index()]? + point.pc.index()]
    }

    pub fn holds_goal(&self, function: FunctionId) -> bool {
        self.holds_goal[function.index()]
    }
}
