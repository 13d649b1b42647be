//! The worklist analysis: which values and which memory may depend on input, be uninitialised, or hold a pointer.

use instrument::Effects;
use ir::{Argument, Call, Destination, Op, Operand, Parameter, Passing, Pc, Rvalue, SlotId};

use crate::calls::{Callee, writes_through};
use crate::facts::{Facts, Function, Node, OUTSIDE, global, returned};
use crate::points_to::{PointsTo, agrees, gives_pointer, is_contained, is_pointer};
use crate::ssa::{Definition, Term, ValueId};

pub type Flags = u8;
pub const INPUT: Flags = 1;
pub const UNINIT: Flags = 2;
pub const POINTER: Flags = 4;
/// A pointer to a heap block.
pub const BLOCK: Flags = 8;
/// Memory that a function which is not lowered may write. This flag does not spread.
pub const LIBRARY: Flags = 16;

/// What a result takes from an operand that only selects it, and from one that it is made of.
const SELECTS: Flags = INPUT | UNINIT;
const MAKES: Flags = SELECTS | POINTER | BLOCK;

/// Its vertices are the nodes, then each class's memory, then all that each class reaches, then calls.
type Vertex = u32;

pub struct Flow<'a> {
    points_to: &'a PointsTo,
    flags: Vec<Flags>,
    /// By vertex, the position of its latest edge. 0 stands for none.
    latest: Vec<u32>,
    edges: Vec<Edge>,
}

#[derive(Clone, Copy, Default)]
struct Edge {
    to: Vertex,
    passed: Flags,
    /// The position of the one before it from the same vertex.
    earlier: u32,
}

impl<'a> Flow<'a> {
    pub fn of(facts: &Facts, points_to: &'a PointsTo) -> Flow<'a> {
        let vertices = 3 * points_to.classes();
        let mut flow = Flow {
            points_to,
            flags: vec![0; vertices],
            latest: vec![0; vertices],
            edges: vec![Edge::default()],
        };
        flow.seed(flow.memory(OUTSIDE), MAKES | LIBRARY);
        for class in (0..points_to.classes() as Node).filter(|&node| points_to.class(node) == node) {
            flow.edge(flow.memory(class), flow.reach(class), MAKES);
            if let Some(contents) = points_to.contents(class) {
                flow.edge(flow.reach(contents), flow.reach(class), MAKES);
            }
        }
        for (index, variable) in facts.program.globals.iter().enumerate() {
            if !variable.addresses().is_empty() {
                flow.seed(flow.memory(global(facts.program, ir::GlobalId::new(index))), POINTER);
            }
        }
        facts.functions().for_each(|function| flow.function(facts, function));
        flow.spread();
        flow
    }

    pub fn of_value(&self, function: &Function, value: ValueId) -> Flags {
        self.flags[function.value(value) as usize]
    }

    pub fn of_operand(&self, function: &Function, pc: Pc, operand: Operand) -> Flags {
        if let Term::Value(value) = function.ssa.term(pc, operand) {
            self.of_value(function, value)
        } else {
            0
        }
    }

    /// Of the memory that the node is or points to.
    pub fn of_memory(&self, node: Node) -> Flags {
        self.flags[self.memory(node) as usize]
    }

    fn memory(&self, node: Node) -> Vertex {
        self.points_to.classes() as Vertex + self.points_to.class(node)
    }

    fn reach(&self, node: Node) -> Vertex {
        self.points_to.classes() as Vertex + self.memory(node)
    }

    fn seed(&mut self, vertex: Vertex, flags: Flags) {
        self.flags[vertex as usize] |= flags;
    }

    fn edge(&mut self, from: Vertex, to: Vertex, passed: Flags) {
        let earlier = std::mem::replace(&mut self.latest[from as usize], self.edges.len() as u32);
        self.edges.push(Edge { to, passed, earlier });
    }

    fn spread(&mut self) {
        let (latest, edges) = (std::mem::take(&mut self.latest), std::mem::take(&mut self.edges));
        let mut pending: Vec<Vertex> =
            (0..).zip(&self.flags).filter(|&(_, &f)| f != 0).map(|(v, _)| v).collect();
        while let Some(vertex) = pending.pop() {
            let mut next = latest[vertex as usize];
            while next != 0 {
                let Edge { to, passed, earlier } = edges[next as usize];
                next = earlier;
                let new = self.flags[vertex as usize] & passed & !self.flags[to as usize];
                if new != 0 {
                    self.seed(to, new);
                    pending.push(to);
                }
            }
        }
    }

    fn operand(&mut self, function: &Function, pc: Pc, operand: Operand, to: Vertex, flags: Flags) {
        match function.ssa.term(pc, operand) {
            Term::Value(value) => self.edge(function.value(value), to, flags),
            Term::Fixed(Operand::Const(..)) => {}
            Term::Fixed(_) => self.seed(to, flags & POINTER),
        }
    }

    fn function(&mut self, facts: &Facts, function: &Function) {
        let (body, index) = (function.body, function.id.index());
        let mut is_parameter = vec![false; body.regs.len()];
        for &parameter in &body.parameters {
            if let Parameter::Scalar(reg) = parameter {
                is_parameter[reg.index()] = true;
                self.seed(function.parameter(parameter), if facts.calls.escapes[index] { MAKES } else { 0 });
            }
        }
        for value in function.values() {
            let vertex = function.value(value);
            function.ssa.inputs(value).for_each(|input| self.edge(function.value(input), vertex, MAKES));
            let is_unset = matches!(function.ssa.definition(value), Definition::Entry)
                && !is_parameter[function.ssa.reg(value).index()];
            self.seed(vertex, if is_unset { UNINIT } else { 0 });
            self.seed(vertex, if facts.calls.returns_twice[index] { MAKES } else { 0 });
        }
        for slot in uninit_slots(function) {
            self.seed(self.memory(function.slot(slot)), UNINIT);
        }
        function.code().for_each(|(pc, op)| self.instruction(facts, function, pc, op));
    }

    fn instruction(&mut self, facts: &Facts, function: &Function, pc: Pc, op: &Op) {
        let result = function.ssa.result(pc).map(|value| function.value(value));
        let at = |flow: &Flow, address| flow.memory(function.address(pc, address));
        match (op, result) {
            (Op::Assign { value: Rvalue::Offset { base, index, .. }, .. }, Some(result)) => {
                self.operand(function, pc, *base, result, MAKES);
                let is_all_index = matches!(base, Operand::Const(..));
                self.operand(function, pc, *index, result, if is_all_index { MAKES } else { SELECTS });
            }
            (Op::Assign { value, .. }, Some(result)) => {
                let flags = if matches!(value, Rvalue::Compare(..)) { SELECTS } else { MAKES };
                value.operands().for_each(|operand| self.operand(function, pc, operand, result, flags));
            }
            (&Op::Load { address, .. }, Some(result)) => {
                self.edge(at(self, address), result, MAKES);
                self.operand(function, pc, address, result, SELECTS);
            }
            (&Op::Store { address, value }, _) => {
                self.operand(function, pc, value, at(self, address), MAKES);
                self.operand(function, pc, address, at(self, address), INPUT);
            }
            (&Op::Copy { to, from, .. }, _) => {
                self.edge(at(self, from), at(self, to), MAKES);
                [to, from]
                    .into_iter()
                    .for_each(|address| self.operand(function, pc, address, at(self, to), INPUT));
            }
            (&Op::Zero { address, .. }, _) => self.operand(function, pc, address, at(self, address), INPUT),
            (Op::Uninit(_), Some(result)) => self.seed(result, UNINIT),
            (&Op::Uninit(slot), None) => self.seed(at(self, slot), UNINIT),
            (&Op::Alloca { size, .. }, Some(result)) => {
                self.operand(function, pc, size, result, INPUT);
                self.seed(result, POINTER);
                self.seed(self.memory(result), UNINIT);
            }
            (Op::VaArg { .. }, Some(result)) => self.seed(result, MAKES),
            (&Op::Return(Some(Argument::Scalar(value))), _) => {
                self.operand(function, pc, value, returned(function.id), MAKES);
            }
            (Op::Return(None), _) => match function.body.result {
                Some(Passing::Record(_)) => self.seed(self.memory(returned(function.id)), UNINIT),
                _ => self.seed(returned(function.id), UNINIT),
            },
            (Op::Call(call), _) => self.call(facts, function, pc, call, result),
            _ => {}
        }
    }

    fn call(&mut self, facts: &Facts, function: &Function, pc: Pc, call: &Call, result: Option<Vertex>) {
        match facts.calls.callee(call) {
            Callee::Lowered(id) if agrees(call, facts.function(id).body) => {
                let callee = facts.function(id);
                for (argument, &parameter) in call.arguments.iter().zip(&callee.body.parameters) {
                    if let Argument::Scalar(value) = *argument {
                        self.operand(function, pc, value, callee.parameter(parameter), MAKES);
                    }
                }
                result.into_iter().for_each(|result| self.edge(returned(id), result, MAKES));
            }
            Callee::Modelled(_, effects) if is_contained(effects) => self.model(function, pc, call, effects),
            callee => {
                result.into_iter().for_each(|result| self.seed(result, MAKES));
                if let Callee::Lowered(id) = callee {
                    let callee = facts.function(id);
                    callee.body.parameters.iter().for_each(|&p| self.seed(callee.parameter(p), MAKES));
                }
            }
        }
    }

    fn model(&mut self, function: &Function, pc: Pc, call: &Call, effects: Effects) {
        let inside = self.flags.len() as Vertex;
        self.latest.push(0);
        self.flags.push(
            POINTER | if effects.input { INPUT } else { 0 } | if effects.allocates { BLOCK } else { 0 },
        );
        let mut takes_pointer = false;
        for (n, &argument) in call.arguments.iter().enumerate() {
            self.operand(function, pc, argument.operand(), inside, MAKES);
            let Some(node) = function.node(pc, argument.operand()).filter(|_| is_pointer(function, argument))
            else {
                continue;
            };
            takes_pointer = true;
            self.edge(self.reach(node), inside, MAKES);
            if writes_through(effects, n) {
                self.edge(inside, self.memory(node), MAKES);
                self.seed(self.memory(node), if effects.allocates { LIBRARY | UNINIT } else { LIBRARY });
            }
        }
        let Some(result) = call.result.map(|to| function.destination(pc, to)) else { return };
        if !gives_pointer(function, call) {
            return self.edge(inside, result, SELECTS);
        }
        self.edge(inside, result, MAKES);
        let given = match (effects.allocates, takes_pointer || effects.input) {
            (true, false) => return self.seed(self.memory(result), UNINIT),
            (true, true) => LIBRARY | UNINIT,
            (false, true) => LIBRARY,
            // The library's own memory, such as `errno`, which any call may change.
            (false, false) => LIBRARY | INPUT,
        };
        self.seed(self.memory(result), given);
        self.edge(inside, self.memory(result), MAKES);
    }
}

/// All but the parameters, and those whose first mention sets them whole and comes before every other.
fn uninit_slots(function: &Function) -> impl Iterator<Item = SlotId> {
    #[derive(Clone, Copy)]
    enum State {
        Unmentioned,
        SetIn(crate::shape::Block),
        Uninit,
    }
    let (body, shape) = (function.body, &function.shape);
    let mut states = vec![State::Unmentioned; body.slots.len()];
    for parameter in &body.parameters {
        if let Parameter::Record(slot, _) = parameter {
            states[slot.index()] = State::SetIn(shape.order[0]);
        }
    }
    for &block in &shape.order {
        for instr in &body.code[shape.code(block)] {
            let whole = match instr.op {
                Op::Zero { address, size } | Op::Copy { to: address, size, .. } => Some((address, size)),
                Op::Store { address, value } => Some((address, body.type_of(value).bytes().into())),
                Op::Call(ref call) => match call.result {
                    Some(Destination::Record(slot, record)) => Some((Operand::Slot(slot), record.size)),
                    _ => None,
                },
                _ => None,
            };
            instr.op.for_each_operand(|operand| {
                let Operand::Slot(slot) = operand else { return };
                let state = &mut states[slot.index()];
                *state = match *state {
                    State::Unmentioned if whole == Some((operand, body.slots[slot.index()].size)) => {
                        State::SetIn(block)
                    }
                    State::SetIn(first) if shape.dominates(first, block) => *state,
                    _ => State::Uninit,
                };
            });
        }
    }
    states
        .into_iter()
        .enumerate()
        .filter(|(_, state)| matches!(state, State::Uninit))
        .map(|(n, _)| SlotId::new(n))
}
