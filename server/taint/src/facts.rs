//! What can be told of each function from its code and its callers, and one numbering of all values and objects.

use ir::{Body, FunctionId, Op, Operand, Pc, Point, Program, RegId};

use crate::bounds::most_rounds;
use crate::calls::Calls;
use crate::ranges::{Range, Ranges, View};
use crate::shape::Shape;
use crate::ssa::{Ssa, Term, ValueId};

/// A value, a slot, a global, or what a function returns.
pub type Node = u32;

/// All that is beyond the analysis: the memory of libraries and of native code, and whatever reaches it.
pub const OUTSIDE: Node = 0;

pub struct Function<'a> {
    pub program: &'a Program,
    pub id: FunctionId,
    pub body: &'a Body,
    pub shape: Shape,
    pub ssa: Ssa,
    /// By loop of the shape.
    pub most_rounds: Vec<Option<u64>>,
    first_node: Node,
}

pub struct Facts<'a> {
    pub program: &'a Program,
    pub calls: &'a Calls,
    functions: Vec<Option<Function<'a>>>,
    pub nodes: usize,
}

/// By `FunctionId`. They are kept apart, since they take much room and the slice does not need them.
pub type AllRanges = Vec<Ranges>;

impl<'a> Facts<'a> {
    pub fn of(program: &'a Program, calls: &'a Calls) -> (Facts<'a>, AllRanges) {
        let nodes = 1 + program.functions.len() + program.globals.len();
        let mut facts =
            Facts { program, calls, functions: program.functions.iter().map(|_| None).collect(), nodes };
        let mut all: AllRanges = program.functions.iter().map(|_| Ranges::default()).collect();
        for id in calls.callers_first() {
            let Some(body) = program.function(id).body() else { continue };
            let shape = Shape::of(body);
            let ssa = Ssa::of(body, &shape);
            let returns_twice = calls.returns_twice[id.index()];
            let ranges = match returns_twice {
                true => Ranges::unknown(&ssa),
                false => Ranges::of(program, body, &shape, &ssa, &facts.parameter_ranges(id, body, &all)),
            };
            let view = View { program, body, ssa: &ssa, ranges: &ranges };
            let rounds = |index| most_rounds(view, &shape, index).filter(|_| !returns_twice);
            let most_rounds = (0..shape.loops.len()).map(rounds).collect();
            let first_node = facts.nodes as Node;
            facts.nodes += body.slots.len() + ssa.values.len();
            facts.functions[id.index()] =
                Some(Function { program, id, body, shape, ssa, most_rounds, first_node });
            all[id.index()] = ranges;
        }
        (facts, all)
    }

    /// For those parameters whose every argument has been analysed.
    fn parameter_ranges(&self, id: FunctionId, body: &Body, ranges: &AllRanges) -> Vec<(RegId, Range)> {
        let range = |(n, parameter): (usize, &ir::Parameter)| {
            let ir::Parameter::Scalar(reg) = *parameter else { return None };
            let passed = |point: &Point| {
                let caller = self.functions[point.function.index()].as_ref()?;
                let Op::Call(call) = &self.program.instr(*point).op else { return None };
                let ir::Argument::Scalar(argument) = *call.arguments.get(n)? else { return None };
                match caller.shape.is_reachable(point.pc.index()) {
                    true if caller.body.type_of(argument) != body.regs[reg.index()].ty => None,
                    true => Some(caller.view(ranges).passed(point.pc, argument)),
                    false => Some(Range::Unreached),
                }
            };
            let all: Option<Vec<Range>> = self.calls.callers[id.index()].iter().map(passed).collect();
            Some((reg, all?.into_iter().reduce(Range::join)?))
        };
        body.parameters
            .iter()
            .enumerate()
            .filter(|_| !self.calls.escapes[id.index()])
            .filter_map(range)
            .collect()
    }

    pub fn functions(&self) -> impl Iterator<Item = &Function<'a>> {
        self.functions.iter().flatten()
    }

    pub fn function(&self, id: FunctionId) -> &Function<'a> {
        self.functions[id.index()].as_ref().expect("it is lowered")
    }
}

pub fn returned(function: FunctionId) -> Node {
    1 + function.0
}

pub fn global(program: &Program, id: ir::GlobalId) -> Node {
    1 + program.functions.len() as Node + id.0
}

impl<'a> Function<'a> {
    pub fn view<'v>(&'v self, ranges: &'v AllRanges) -> View<'v> {
        View { program: self.program, body: self.body, ssa: &self.ssa, ranges: &ranges[self.id.index()] }
    }

    /// The instructions that can run, in the order of the code.
    pub fn code(&self) -> impl Iterator<Item = (Pc, &'a Op)> {
        let reachable = self.body.code.iter().enumerate().filter(|&(pc, _)| self.shape.is_reachable(pc));
        reachable.map(|(pc, instr)| (Pc::new(pc), &instr.op))
    }

    pub fn values(&self) -> impl Iterator<Item = ValueId> + use<> {
        (0..self.ssa.values.len()).map(ValueId::new)
    }

    pub fn point(&self, pc: Pc) -> Point {
        Point { function: self.id, pc }
    }

    pub fn value(&self, value: ValueId) -> Node {
        self.first_node + self.body.slots.len() as Node + value.0
    }

    pub fn slot(&self, slot: ir::SlotId) -> Node {
        self.first_node + slot.0
    }

    /// `None` for a constant or a function.
    pub fn node(&self, pc: Pc, operand: Operand) -> Option<Node> {
        match self.ssa.term(pc, operand) {
            Term::Value(value) => Some(self.value(value)),
            Term::Fixed(Operand::Slot(slot)) => Some(self.slot(slot)),
            Term::Fixed(Operand::Global(id)) => Some(global(self.program, id)),
            Term::Fixed(_) => None,
        }
    }

    pub fn address(&self, pc: Pc, operand: Operand) -> Node {
        self.node(pc, operand).unwrap_or(OUTSIDE)
    }

    /// The value or the slot that the instruction gives its result to.
    pub fn destination(&self, pc: Pc, to: ir::Destination) -> Node {
        match to {
            ir::Destination::Scalar(_) => self.value(self.ssa.result(pc).expect("it assigns a register")),
            ir::Destination::Record(slot, _) => self.slot(slot),
        }
    }

    pub fn parameter(&self, parameter: ir::Parameter) -> Node {
        match parameter {
            ir::Parameter::Scalar(reg) => self.value(self.ssa.on_entry(reg)),
            ir::Parameter::Record(slot, _) => self.slot(slot),
        }
    }
}
