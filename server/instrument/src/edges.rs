//! The edges of the control flow that a native run counts: those of each branch and switch that is a site.

use std::ops::Range;

use ir::{Body, Comparison, Distances, Op, Operand, Pc, Point, Program, Rvalue};

use crate::Sites;
use crate::fuzzer::{COUNTERS, FIRST_EDGE};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    /// Into a function that may be called through a pointer.
    Entry,
    Side(bool),
    Target(Pc),
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub point: Point,
    pub way: Way,
    /// The counters of all the edges that leave there. A branch has its false side first.
    pub siblings: Range<u32>,
    /// How far it is from the code that the search aims at, if it leads there.
    pub distance: Option<u16>,
}

#[derive(Debug, Default)]
pub struct Edges {
    all: Vec<Edge>,
    /// By function, and then by `Pc` with the entry last: the first counter there, or zero.
    first: Vec<Vec<u32>>,
}

impl Edges {
    /// A program with more edges than there are counters has none for its last ones.
    pub fn of(program: &Program, sites: &Sites) -> Edges {
        let mut edges = Edges { all: Vec::new(), first: vec![Vec::new(); program.functions.len()] };
        let addressed = program.addressed_functions();
        for (function, body) in program.bodies() {
            let Some(own) = sites.of(function) else { continue };
            let mut first = Vec::with_capacity(body.code.len() + 1);
            for (pc, (instr, site)) in body.code.iter().zip(&own.sites).enumerate() {
                let ways = if site.is_some() { ways(&instr.op) } else { Vec::new() };
                first.push(edges.add(Point { function, pc: Pc::new(pc) }, &ways));
            }
            let entry = addressed.contains(&function).then_some(Way::Entry);
            first.push(edges.add(Point { function, pc: Pc(0) }, entry.as_slice()));
            edges.first[function.index()] = first;
        }
        edges
    }

    fn add(&mut self, point: Point, ways: &[Way]) -> u32 {
        let siblings = self.end()..self.end() + ways.len() as u32;
        if ways.is_empty() || siblings.end > COUNTERS {
            return 0;
        }
        self.all.extend(ways.iter().map(|&way| Edge {
            point,
            way,
            siblings: siblings.clone(),
            distance: None,
        }));
        siblings.start
    }

    /// What follows a goal in its function depends on it, and so counts as near too.
    pub fn aim(&mut self, program: &Program, distances: &Distances) {
        const BESIDE: u16 = 3;
        for edge in &mut self.all {
            let ahead = match edge.way {
                Way::Entry => distances.from(edge.point),
                Way::Side(side) => distances.from(program.beyond(edge.point, side)),
                Way::Target(pc) => distances.from(Point { pc, ..edge.point }),
            };
            let beside = distances.holds_goal(edge.point.function).then_some(BESIDE);
            let within = (distances.from(edge.point) == Some(0)).then_some(0);
            edge.distance = [ahead, beside, within].into_iter().flatten().min();
        }
    }

    /// One more than the last counter.
    pub fn end(&self) -> u32 {
        FIRST_EDGE + self.all.len() as u32
    }

    pub fn get(&self, counter: u32) -> Option<&Edge> {
        self.all.get(counter.checked_sub(FIRST_EDGE)? as usize)
    }

    /// The lowest of the function's counters, which follow each other.
    pub fn first_of(&self, function: ir::FunctionId) -> Option<u32> {
        self.first[function.index()].iter().copied().find(|&first| first > 0)
    }

    /// The counters of the edges that leave the instruction.
    pub fn at(&self, point: Point) -> Range<u32> {
        let first = self.first[point.function.index()].get(point.pc.index());
        first.and_then(|&first| self.get(first)).map_or(0..0, |edge| edge.siblings.clone())
    }

    pub fn counter(&self, point: Point, way: Way) -> Option<u32> {
        match way {
            Way::Entry => self.first[point.function.index()].last().copied().filter(|&first| first > 0),
            _ => {
                let own = self.at(point);
                let edges = &self.all[own.start.checked_sub(FIRST_EDGE)? as usize..][..own.len()];
                Some(own.start + edges.binary_search_by_key(&way, |edge| edge.way).ok()? as u32)
            }
        }
    }
}

fn ways(op: &Op) -> Vec<Way> {
    match op {
        Op::Branch { .. } => vec![Way::Side(false), Way::Side(true)],
        Op::Switch { .. } => {
            let targets: std::collections::BTreeSet<Pc> = op.targets().into_iter().flatten().collect();
            targets.into_iter().map(Way::Target).collect()
        }
        _ => Vec::new(),
    }
}

/// The comparison that comes just before the branch at `pc` and decides it, if its operands fit a word.
pub fn any_comparison_before(body: &Body, pc: usize) -> Option<(Comparison, [Operand; 2])> {
    match (&body.code[pc.checked_sub(1)?].op, &body.code.get(pc)?.op) {
        (&Op::Assign { to, value: Rvalue::Compare(comparison, a, b) }, &Op::Branch { condition, .. }) => {
            (condition == Operand::Reg(to) && body.type_of(a).bytes() <= 8).then_some((comparison, [a, b]))
        }
        _ => None,
    }
}

/// The same, if it is one of integers or pointers.
pub fn comparison_before(body: &Body, pc: usize) -> Option<(Comparison, [Operand; 2])> {
    any_comparison_before(body, pc).filter(|(_, [a, _])| !body.type_of(*a).is_float())
}
