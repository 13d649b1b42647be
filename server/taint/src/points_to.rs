//! What each value may point to, by unification: objects that one pointer may reach form one class.
//!
//! Integers carry pointers too. A record that crosses a call shares a class with its copy.

use instrument::Effects;
use ir::{Argument, Call, Definition, Op, Operand, Pc, Rvalue, Ty};

use crate::calls::{self, Callee, writes_through};
use crate::facts::{Facts, Function, Node, OUTSIDE, global, returned};

/// Named by one of its nodes. An object's node is in the object's class, and a value's in what it points to.
pub type Class = u32;

pub struct PointsTo {
    parent: Vec<Node>,
    /// By class: what its memory may point to.
    contents: Vec<Option<Node>>,
}

impl PointsTo {
    pub fn of(facts: &Facts) -> PointsTo {
        let program = facts.program;
        let mut all =
            PointsTo { parent: (0..facts.nodes as Node).collect(), contents: vec![None; facts.nodes] };
        all.contents[OUTSIDE as usize] = Some(OUTSIDE);
        let node = |operand| if let Operand::Global(id) = operand { Some(global(program, id)) } else { None };
        for (index, variable) in program.globals.iter().enumerate() {
            let own = global(program, ir::GlobalId::new(index));
            if !matches!(variable.definition, Definition::Lowered(_)) {
                all.unify(own, OUTSIDE);
            }
            variable.addresses().iter().filter_map(|a| node(a.of)).for_each(|of| all.hold(own, of));
        }
        calls::mentioned(program).filter_map(node).for_each(|mentioned| all.unify(mentioned, OUTSIDE));
        facts.functions().for_each(|function| all.function(facts, function));
        for node in 0..all.parent.len() {
            all.parent[node] = all.find(node as Node);
        }
        all
    }

    pub fn classes(&self) -> usize {
        self.parent.len()
    }

    pub fn class(&self, node: Node) -> Class {
        self.parent[node as usize]
    }

    pub fn contents(&self, class: Class) -> Option<Class> {
        self.contents[class as usize].map(|node| self.class(node))
    }

    fn find(&mut self, mut node: Node) -> Node {
        while self.parent[node as usize] != node {
            let above = self.parent[self.parent[node as usize] as usize];
            (self.parent[node as usize], node) = (above, above);
        }
        node
    }

    fn unify(&mut self, a: Node, b: Node) {
        let mut next = Some((a, b));
        while let Some((a, b)) = next.take() {
            let (a, b) = (self.find(a), self.find(b));
            let (kept, merged) = (a.min(b) as usize, a.max(b) as usize);
            if kept != merged {
                self.parent[merged] = kept as Node;
                let moved = self.contents[merged].take();
                next = self.contents[kept].zip(moved);
                self.contents[kept] = self.contents[kept].or(moved);
            }
        }
    }

    /// The memory at `address` may hold `value`.
    fn hold(&mut self, address: Node, value: Node) {
        let class = self.find(address) as usize;
        let held = *self.contents[class].get_or_insert(value);
        self.unify(held, value);
    }

    fn function(&mut self, facts: &Facts, function: &Function) {
        let index = function.id.index();
        for value in function.values() {
            let node = function.value(value);
            function.ssa.inputs(value).for_each(|input| self.unify(node, function.value(input)));
            if facts.calls.returns_twice[index] {
                self.unify(node, OUTSIDE);
            }
        }
        if facts.calls.escapes[index] {
            self.unify(returned(function.id), OUTSIDE);
            function.body.parameters.iter().for_each(|&p| self.unify(function.parameter(p), OUTSIDE));
        }
        for (pc, op) in function.code() {
            let result = function.ssa.result(pc).map(|value| function.value(value));
            let (node, address) =
                (|operand| function.node(pc, operand), |operand| function.address(pc, operand));
            match (op, result) {
                (Op::Assign { value: Rvalue::Compare(..), .. }, _) => {}
                (Op::Assign { value: Rvalue::Offset { base, index, .. }, .. }, Some(result)) => {
                    node(*base).or(node(*index)).into_iter().for_each(|source| self.unify(result, source));
                }
                (Op::Assign { value, .. }, Some(result)) => {
                    value.operands().filter_map(node).for_each(|source| self.unify(result, source));
                }
                (Op::Load { address: from, .. }, Some(result)) => self.hold(address(*from), result),
                (Op::Store { address: to, value }, _) => {
                    node(*value).into_iter().for_each(|value| self.hold(address(*to), value));
                }
                (Op::Copy { to, from, .. }, _) => {
                    let between = self.parent.len() as Node;
                    self.parent.push(between);
                    self.contents.push(None);
                    self.hold(address(*from), between);
                    self.hold(address(*to), between);
                }
                (Op::VaStart { list }, _) => self.unify(address(*list), OUTSIDE),
                (Op::VaArg { to, list }, _) => {
                    self.unify(address(*list), OUTSIDE);
                    self.unify(function.destination(pc, *to), OUTSIDE);
                }
                (Op::Return(Some(value)), _) => {
                    node(value.operand())
                        .into_iter()
                        .for_each(|value| self.unify(returned(function.id), value));
                }
                (Op::Call(call), _) => self.call(facts, function, pc, call),
                _ => {}
            }
        }
    }

    fn call(&mut self, facts: &Facts, function: &Function, pc: Pc, call: &Call) {
        let result = call.result.map(|to| function.destination(pc, to));
        let arguments = call.arguments.iter().enumerate();
        let arguments =
            arguments.filter_map(|(n, argument)| Some((n, function.node(pc, argument.operand())?)));
        match facts.calls.callee(call) {
            Callee::Lowered(id) if agrees(call, facts.function(id).body) => {
                let callee = facts.function(id);
                for (n, argument) in arguments {
                    self.unify(
                        argument,
                        callee.body.parameters.get(n).map_or(OUTSIDE, |&p| callee.parameter(p)),
                    );
                }
                result.into_iter().for_each(|result| self.unify(result, returned(id)));
            }
            Callee::Modelled(id, effects) if is_contained(effects) => {
                let pointers: Vec<(usize, Node)> =
                    arguments.filter(|&(n, _)| is_pointer(function, call.arguments[n])).collect();
                let written =
                    pointers.iter().filter(|&&(n, _)| writes_through(effects, n)).map(|&(_, node)| node);
                let result = result.filter(|_| gives_pointer(function, call));
                for receiver in written.chain(result) {
                    pointers.iter().for_each(|&(_, pointer)| self.unify(receiver, pointer));
                    if !pointers.is_empty() || !effects.allocates {
                        self.hold(receiver, receiver);
                    }
                }
                // Each call may give the same piece of the library's own memory.
                result
                    .filter(|_| !effects.allocates)
                    .into_iter()
                    .for_each(|result| self.unify(result, returned(id)));
            }
            callee => {
                arguments.map(|(_, node)| node).chain(result).for_each(|node| self.unify(node, OUTSIDE));
                if let Callee::Lowered(id) = callee {
                    let callee = facts.function(id);
                    self.unify(returned(id), OUTSIDE);
                    callee.body.parameters.iter().for_each(|&p| self.unify(callee.parameter(p), OUTSIDE));
                }
            }
        }
    }
}

/// Whether a model's call touches only what its arguments reach, and only while it lasts.
pub fn is_contained(effects: Effects) -> bool {
    !effects.remembers && !effects.pauses
}

pub fn is_pointer(function: &Function, argument: Argument) -> bool {
    function.body.type_of(argument.operand()) == Ty::Ptr
}

pub fn gives_pointer(function: &Function, call: &Call) -> bool {
    match call.result {
        Some(ir::Destination::Scalar(reg)) => function.body.regs[reg.index()].ty == Ty::Ptr,
        other => other.is_some(),
    }
}

/// Whether the call passes and expects what the body takes and gives. Without a prototype it need not.
pub fn agrees(call: &Call, body: &ir::Body) -> bool {
    let is_alike = |(argument, parameter): (&Argument, &ir::Parameter)| {
        matches!(argument, Argument::Record(..)) == matches!(parameter, ir::Parameter::Record(..))
    };
    let results_agree = match (call.result, body.result) {
        (Some(to), Some(given)) => {
            matches!(to, ir::Destination::Record(..)) == matches!(given, ir::Passing::Record(_))
        }
        (to, _) => to.is_none(),
    };
    results_agree
        && call.arguments.len() >= body.parameters.len()
        && call.arguments.iter().zip(&body.parameters).all(is_alike)
}
