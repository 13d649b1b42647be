//! How far each site is from a violation, for each state of an automaton.
//!
//! Most automata are one wrong call from a violation in every state, so their own distance tells branches
//! apart poorly. It is measured here in the product of the automaton and the graph of sites, and counts the
//! branches on input that lie on the way. Keys are ignored, and a return may go to any caller.

use std::collections::VecDeque;

use instrument::{Site, Sites};
use ir::{FunctionId, Op, Operand, Pc, Point, Program};
use protocol::{Automaton, State};
use symbolic::{DecisionKind, Machine};

use crate::objects::Tracker;
use crate::protocols::Protocols;

const FAR: u16 = u16::MAX;
/// A larger product is not built, and its rule does not guide.
const MAX_PRODUCT: usize = 1 << 24;

#[derive(Clone, Copy)]
enum Label {
    Plain,
    Branch,
    Call(FunctionId),
}

/// A function has a node for each instruction, and then one for its return.
struct Graph {
    first: Vec<usize>,
    /// By function: whether it may lead to a watched call. A call of another is stepped over.
    is_relevant: Vec<bool>,
    /// By node, the edges that end there.
    incoming: Vec<Vec<(usize, Label)>>,
    exits: Vec<usize>,
}

pub(crate) struct Distances {
    graph: Graph,
    /// For each rule that guides: by node, then by state. The last state stands for an object not yet made.
    tables: Vec<(usize, Vec<u16>)>,
}

/// Each site, with the functions that it may call.
fn sites_with_callees<'s>(program: &Program, sites: &'s Sites) -> Vec<(Point, &'s Site, Vec<FunctionId>)> {
    let addressed = program.addressed_functions();
    let mut all = Vec::new();
    for function in (0..program.functions.len()).map(FunctionId::new) {
        for (pc, site) in sites.of(function).into_iter().flat_map(|own| own.sites.iter().enumerate()) {
            let (point, Some(site)) = (Point { function, pc: Pc::new(pc) }, site) else { continue };
            let callees = match &program.instr(point).op {
                Op::Call(call) => match call.callee {
                    Operand::Function(id) => vec![id],
                    _ => addressed.iter().copied().collect(),
                },
                _ => Vec::new(),
            };
            all.push((point, site, callees));
        }
    }
    all
}

/// By function: whether a chain of calls leads from it to one of the `goals`.
fn leading_to(mut goals: Vec<FunctionId>, callers: &[Vec<FunctionId>]) -> Vec<bool> {
    let mut leads = vec![false; callers.len()];
    while let Some(id) = goals.pop() {
        goals.extend(
            callers[id.index()].iter().filter(|caller| !std::mem::replace(&mut leads[caller.index()], true)),
        );
    }
    leads
}

impl Graph {
    fn of(protocols: &Protocols, program: &Program, sites: &Sites) -> Graph {
        let mut first = vec![0];
        for function in &sites.functions {
            first.push(first[first.len() - 1] + function.as_ref().map_or(0, |own| own.sites.len()) + 1);
        }
        let points = sites_with_callees(program, sites);
        let mut callers = vec![Vec::new(); program.functions.len()];
        for (point, _, callees) in &points {
            callees.iter().for_each(|id| callers[id.index()].push(point.function));
        }
        let is_watched = |id| !protocols.letters_of(id).is_empty();
        let is_exit = |id| program.function(id).name == "exit";
        let goals = (0..callers.len()).map(FunctionId::new).filter(|&id| is_watched(id) || is_exit(id));
        let mut graph = Graph {
            incoming: vec![Vec::new(); first[first.len() - 1]],
            first,
            is_relevant: leading_to(goals.collect(), &callers),
            exits: Vec::new(),
        };
        for (point, site, callees) in points {
            if !graph.is_relevant[point.function.index()] {
                continue;
            }
            let (from, after) =
                (graph.node(sites, point), graph.node(sites, Point { pc: Pc(point.pc.0 + 1), ..point }));
            let mut edges = Vec::new();
            match (&program.instr(point).op, program.instr(point).op.targets()) {
                (Op::Return(_), _) => edges.push((from, graph.end(point.function), Label::Plain)),
                (_, Some(targets)) => {
                    let label = if site.tainted { Label::Branch } else { Label::Plain };
                    edges.extend(
                        targets.into_iter().map(|pc| (from, graph.node(sites, Point { pc, ..point }), label)),
                    );
                }
                (Op::Call(_), _) => {}
                _ => edges.push((from, after, Label::Plain)),
            }
            for id in callees {
                let is_entered = graph.is_relevant[id.index()];
                edges.extend(is_entered.then(|| (graph.end(id), after, Label::Plain)));
                if is_exit(id) {
                    graph.exits.push(from);
                } else if is_entered && !is_watched(id) {
                    edges.push((from, graph.node(sites, Point { function: id, pc: Pc(0) }), Label::Plain));
                } else {
                    edges.push((from, after, Label::Call(id)));
                }
            }
            edges.into_iter().for_each(|(from, to, label)| graph.incoming[to].push((from, label)));
        }
        graph
    }

    fn end(&self, function: FunctionId) -> usize {
        self.first[function.index() + 1] - 1
    }

    /// Of the first site that runs from here.
    fn node(&self, sites: &Sites, point: Point) -> usize {
        let next = sites.of(point.function).and_then(|own| *own.next.get(point.pc.index())?);
        next.map_or(self.end(point.function), |pc| self.first[point.function.index()] + pc.index())
    }

    /// A breadth-first search backwards from the violations, in which only branches cost.
    fn table(&self, protocols: &Protocols, position: usize) -> Vec<u16> {
        let rule = &protocols.rules[position];
        let (automaton, unmade) = (&rule.automaton, rule.automaton.states());
        let width = unmade + 1;
        let step = |state: usize, label| {
            let Label::Call(id) = label else { return Some(state) };
            let Some(letter) = protocols.letters_of(id).iter().find(|letter| letter.rule == position) else {
                return Some(state);
            };
            let from = match rule.functions[letter.function].key.makes() {
                false if state != unmade => State(state as u16),
                false if rule.has_constructor() => return Some(state),
                _ => Automaton::START,
            };
            automaton.next(from, letter.function).map(|to| usize::from(to.0))
        };
        let mut queue = VecDeque::new();
        for state in 0..width {
            let refused = self.incoming.iter().flatten().filter(|&&(_, label)| step(state, label).is_none());
            let owes = state != unmade && !automaton.accepts(State(state as u16));
            let goals = refused.map(|(from, _)| from).chain(self.exits.iter().filter(|_| owes));
            queue.extend(goals.map(|&node| (node, state, 0)));
        }
        let mut table = vec![FAR; self.incoming.len() * width];
        while let Some((node, state, distance)) = queue.pop_front() {
            if table[node * width + state] <= distance {
                continue;
            }
            table[node * width + state] = distance;
            for &(from, label) in &self.incoming[node] {
                match label {
                    Label::Plain => queue.push_front((from, state, distance)),
                    Label::Branch => queue.push_back((from, state, distance.saturating_add(1))),
                    Label::Call(_) => (0..width)
                        .filter(|&before| step(before, label) == Some(state))
                        .for_each(|before| queue.push_front((from, before, distance))),
                }
            }
        }
        table
    }
}

impl Distances {
    pub fn of(
        protocols: &Protocols,
        program: &Program,
        sites: &Sites,
        mut rules: Vec<usize>,
    ) -> Option<Distances> {
        let graph = (!rules.is_empty()).then(|| Graph::of(protocols, program, sites))?;
        rules.retain(|&rule| graph.incoming.len() * protocols.rules[rule].automaton.states() <= MAX_PRODUCT);
        let tables = rules.into_iter().map(|rule| (rule, graph.table(protocols, rule))).collect();
        Some(Distances { graph, tables })
    }
}

/// How far a violation lies beyond this side of the decision at the current site, if any does.
pub(crate) fn distance_beyond(
    m: &Machine,
    protocols: &Protocols,
    Distances { graph, tables }: &Distances,
    kind: DecisionKind,
    side: bool,
) -> Option<u16> {
    let here = m.point();
    let (point, extra) = match (kind, &m.program().instr(here).op) {
        (DecisionKind::Check(_), _) if side => return None,
        _ if !graph.is_relevant[here.function.index()] => {
            let mut callers = m.frames().iter().rev();
            (callers.find(|frame| graph.is_relevant[frame.function.index()])?.point(), 1)
        }
        (DecisionKind::Branch(_), &Op::Branch { then, otherwise, .. }) => {
            (Point { pc: if side { then } else { otherwise }, ..here }, 0)
        }
        (DecisionKind::Branch(target), Op::Switch { .. }) if side => (Point { pc: Pc(target), ..here }, 0),
        (DecisionKind::Branch(_), _) => (here, 0),
        _ => (here, 1),
    };
    let node = graph.node(m.sites(), point);
    let nearest = |(rule, table): &(usize, Vec<u16>)| {
        let unmade = protocols.rules[*rule].automaton.states();
        let at = |state: usize| Some(table[node * (unmade + 1) + state]).filter(|&distance| distance != FAR);
        m.ledger::<Tracker>().states(*rule).filter_map(|state| at(state.0.into())).min().or(at(unmade))
    };
    tables.iter().filter_map(nearest).min().map(|distance| distance + extra)
}
