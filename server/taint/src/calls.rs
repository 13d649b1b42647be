//! Who calls whom, and what is known of each callee.

use instrument::Effects;
use ir::{Body, Call, Definition, FunctionId, Op, Operand, Pc, Point, Program};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

#[derive(Clone, Copy)]
pub enum Callee {
    Lowered(FunctionId),
    Modelled(FunctionId, Effects),
    Unmodelled,
    /// A native function, or whatever a pointer leads to.
    Unknown,
}

pub struct Calls {
    /// These are all by `FunctionId`.
    callees: Vec<Callee>,
    pub callers: Vec<Vec<Point>>,
    /// Whether it may be called through a pointer, by a library or by native code.
    pub escapes: Vec<bool>,
    /// Whether it calls `setjmp` or the like, so that control may arrive where its graph has no edge.
    pub returns_twice: Vec<bool>,
    watched: Vec<bool>,
    cycle: Vec<usize>,
}

impl Calls {
    pub fn of(program: &Program, options: &crate::Options) -> Calls {
        let (count, effects) = (program.functions.len(), options.effects);
        let callee = |(index, function): (usize, &ir::Function)| match function.definition {
            Definition::Lowered(_) => Callee::Lowered(FunctionId::new(index)),
            Definition::Native { .. } => Callee::Unknown,
            Definition::External => effects(&function.name)
                .map_or(Callee::Unmodelled, |effects| Callee::Modelled(FunctionId::new(index), effects)),
        };
        let mut calls = Calls {
            callees: program.functions.iter().enumerate().map(callee).collect(),
            callers: vec![Vec::new(); count],
            escapes: vec![false; count],
            returns_twice: vec![false; count],
            watched: (0..count).map(FunctionId::new).map(options.watched).collect(),
            cycle: vec![0; count],
        };
        program.bodies().for_each(|(id, body)| calls.scan(program, id, body));
        for operand in
            program.addressed_functions().into_iter().map(Operand::Function).chain(mentioned(program))
        {
            if let Operand::Function(id) = operand {
                calls.escapes[id.index()] = true;
            }
        }
        let mut graph = DiGraph::<(), ()>::new();
        (0..count).for_each(|_| _ = graph.add_node(()));
        for (callee, callers) in calls.callers.iter().enumerate() {
            for caller in callers {
                graph.add_edge(NodeIndex::new(caller.function.index()), NodeIndex::new(callee), ());
            }
        }
        for (cycle, members) in kosaraju_scc(&graph).into_iter().enumerate() {
            members.into_iter().for_each(|member| calls.cycle[member.index()] = cycle);
        }
        calls
    }

    fn scan(&mut self, program: &Program, function: FunctionId, body: &Body) {
        for (pc, instr) in body.code.iter().enumerate() {
            if let Op::Call(call) = &instr.op
                && let Operand::Function(callee) = call.callee
            {
                self.callers[callee.index()].push(Point { function, pc: Pc::new(pc) });
                let name = &program.function(callee).name;
                self.returns_twice[function.index()] |=
                    name.trim_end_matches("_cancel").ends_with("setjmp") || name == "getcontext";
            }
        }
    }

    pub fn callee(&self, call: &Call) -> Callee {
        match call.callee {
            Operand::Function(id) => self.callees[id.index()],
            _ => Callee::Unknown,
        }
    }

    pub fn is_watched(&self, call: &Call) -> bool {
        matches!(call.callee, Operand::Function(id) if self.watched[id.index()])
    }

    /// Apart from recursion, each function comes after those that call it.
    pub fn callers_first(&self) -> Vec<FunctionId> {
        let mut all: Vec<FunctionId> = (0..self.cycle.len()).map(FunctionId::new).collect();
        all.sort_by_key(|id| std::cmp::Reverse(self.cycle[id.index()]));
        all
    }

    pub fn is_recursive(&self, caller: FunctionId, callee: FunctionId) -> bool {
        self.cycle[caller.index()] == self.cycle[callee.index()]
    }
}

/// What native definitions name.
pub fn mentioned(program: &Program) -> impl Iterator<Item = Operand> {
    let functions = program.functions.iter().flat_map(|function| function.definition.mentions());
    functions.chain(program.globals.iter().flat_map(|global| global.definition.mentions())).copied()
}

pub fn writes_through(effects: Effects, argument: usize) -> bool {
    effects.writes >> argument.min(31) & 1 == 1
}
