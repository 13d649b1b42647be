//! How much code lies behind an edge that no run has taken, which is what crossing it may bring. K-Scheduler weighs
//! inputs in a like way (She et al., S&P 2022).

use instrument::{Edge, Way};
use ir::{Op, Operand, Pc, Point};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Code;

/// No more edges are counted behind one branch.
const MOST_COUNTED: usize = 256;

#[derive(Default)]
pub struct Hinterland {
    /// By counter: the edges that come next, in its function and in those that are called on the way.
    successors: FxHashMap<u32, Vec<u32>>,
    /// By the first counter of a branch.
    sizes: FxHashMap<u32, usize>,
}

fn successors(Code { program, edges, .. }: Code, edge: &Edge) -> Vec<u32> {
    let pc = match (edge.way, &program.instr(edge.point).op) {
        (Way::Side(side), &Op::Branch { then, otherwise, .. }) => [otherwise, then][usize::from(side)],
        (Way::Target(pc), _) => pc,
        _ => Pc(0),
    };
    let (mut pending, mut seen, mut found) =
        (vec![Point { pc, ..edge.point }], FxHashSet::default(), Vec::new());
    while let Some(point) = pending.pop() {
        let body = program.function(point.function).body().filter(|_| seen.insert(point));
        let Some(instr) = body.and_then(|body| body.code.get(point.pc.index())) else { continue };
        let own = edges.at(point);
        if own.is_empty() {
            if let Op::Call(call) = &instr.op
                && let Operand::Function(function) = call.callee
            {
                pending.push(Point { function, pc: Pc(0) });
            }
            let next = instr.op.targets().unwrap_or_else(|| vec![Pc(point.pc.0 + 1)]);
            pending.extend(next.into_iter().map(|pc| Point { pc, ..point }));
        }
        found.extend(own);
    }
    found
}

impl Hinterland {
    /// How many edges are reached from the branch that this edge leaves, through edges that no run has taken. The
    /// taken edges of a switch share them.
    pub fn size(&mut self, code: Code, edge: &Edge, is_crossed: impl Fn(u32) -> bool) -> usize {
        *self.sizes.entry(edge.siblings.start).or_insert_with(|| {
            let mut pending: Vec<u32> = edge.siblings.clone().filter(|&own| !is_crossed(own)).collect();
            let mut seen: FxHashSet<u32> = pending.iter().copied().collect();
            while let Some(counter) = pending.pop().filter(|_| seen.len() < MOST_COUNTED) {
                let edge = code.edges.get(counter).expect("it is the counter of an edge");
                let next = self.successors.entry(counter).or_insert_with(|| successors(code, edge));
                pending.extend(next.iter().filter(|&&own| !is_crossed(own) && seen.insert(own)));
            }
            seen.len()
                .min(MOST_COUNTED)
                .div_ceil(edge.siblings.clone().filter(|&own| is_crossed(own)).count().max(1))
        })
    }

    /// Runs have taken more edges.
    pub fn forget_sizes(&mut self) {
        self.sizes.clear();
    }
}
