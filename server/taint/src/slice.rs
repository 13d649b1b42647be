//! Closes the roots under data and control dependence, across functions.

use std::collections::VecDeque;

use checks::Checks;
use fixedbitset::FixedBitSet;
use instrument::Reason;
use ir::{Argument, Call, FunctionId, Op, Operand, Parameter, Pc, Point};
use rustc_hash::FxHashMap;

use crate::calls::Callee;
use crate::facts::{Facts, Function, Node, OUTSIDE, returned};
use crate::flow::{Flow, UNINIT};
use crate::native::Region;
use crate::points_to::{Class, PointsTo, is_pointer};
use crate::roots::{self, Verdicts, is_plain, written};
use crate::shape::Block;
use crate::ssa::{Definition, Term, ValueId};

/// A function with a variable of this size is followed, since entering it may use up the stack.
const LARGE_SLOT: u64 = 256 << 10;

enum Task {
    Site(Point),
    /// That site needs the value.
    Value(FunctionId, ValueId, Point),
}

/// The state of a function that has sites.
struct Active {
    controllers: Vec<Vec<Block>>,
    closed_blocks: FixedBitSet,
}

pub struct Slice<'a> {
    facts: &'a Facts<'a>,
    points_to: &'a PointsTo,
    flow: &'a Flow<'a>,
    wanted: Checks,
    /// By `FunctionId` and `Pc`.
    pub reasons: Vec<Vec<Option<Reason>>>,
    active: Vec<Option<Active>>,
    /// By node: values and results. By class: memory, and memory with all that it reaches.
    needed: FixedBitSet,
    needed_memory: FixedBitSet,
    needed_reach: FixedBitSet,
    writers: FxHashMap<Class, Vec<Point>>,
    /// The native loop of each exit, and the exit that stands for each instruction of one.
    pub regions: FxHashMap<Point, &'a Region>,
    stands_for: FxHashMap<Point, Point>,
    /// Breadth first, so that a reason names a site near by.
    tasks: VecDeque<Task>,
}

impl<'a> Slice<'a> {
    pub fn new(
        facts: &'a Facts,
        points_to: &'a PointsTo,
        flow: &'a Flow,
        wanted: Checks,
        regions: &'a [Region],
    ) -> Slice<'a> {
        let mut writers: FxHashMap<Class, Vec<Point>> = FxHashMap::default();
        for function in facts.functions() {
            for (pc, op) in function.code() {
                if let Some(node) = written(function, pc, op) {
                    writers.entry(points_to.class(node)).or_default().push(function.point(pc));
                }
            }
        }
        let mut stands_for = FxHashMap::default();
        for region in regions {
            let callees = region.callees.iter().map(|&id| (id, 0..facts.function(id).body.code.len()));
            for (function, code) in callees.chain([(region.exit.function, region.code.clone())]) {
                stands_for.extend(code.map(|pc| (Point { function, pc: Pc::new(pc) }, region.exit)));
            }
        }
        let functions = &facts.program.functions;
        let set = || FixedBitSet::with_capacity(points_to.classes());
        Slice {
            facts,
            points_to,
            flow,
            wanted,
            reasons: functions
                .iter()
                .map(|f| vec![None; f.body().map_or(0, |body| body.code.len())])
                .collect(),
            active: functions.iter().map(|_| None).collect(),
            needed: set(),
            needed_memory: set(),
            needed_reach: set(),
            writers,
            regions: regions.iter().map(|region| (region.exit, region)).collect(),
            stands_for,
            tasks: VecDeque::new(),
        }
    }

    pub fn close(&mut self, verdicts: &Verdicts) {
        let facts = self.facts;
        for function in facts.functions() {
            for (pc, verdict) in verdicts[function.id.index()].iter().enumerate() {
                verdict.root.into_iter().for_each(|reason| self.mark(function.point(Pc::new(pc)), reason));
            }
        }
        for function in facts.functions() {
            let start = function.point(Pc(0));
            if facts.calls.escapes[function.id.index()] {
                self.need_result(function, start);
            } else if facts.program.entries.contains(&function.id)
                || function.body.slots.iter().any(|slot| slot.size >= LARGE_SLOT)
            {
                self.activate(function, start);
            }
        }
        while let Some(task) = self.tasks.pop_front() {
            match task {
                Task::Site(point) => self.follow_site(point),
                Task::Value(id, value, by) => self.follow_value(facts.function(id), value, by),
            }
        }
        self.tasks.shrink_to_fit();
    }

    pub fn has_sites(&self, id: FunctionId) -> bool {
        self.active[id.index()].is_some()
    }

    /// Whether nothing needs argument `n` of this call.
    pub fn is_stale(&self, function: &Function, pc: Pc, call: &Call, n: usize) -> bool {
        let argument = call.arguments[n];
        let (Argument::Scalar(operand @ Operand::Reg(_)), ..64) = (argument, n) else { return false };
        match self.facts.calls.callee(call) {
            _ if self.facts.calls.returns_twice[function.id.index()] || self.facts.calls.is_watched(call) => {
                false
            }
            Callee::Lowered(id) if is_plain(self.facts, call) => {
                let callee = self.facts.function(id);
                callee.body.parameters.get(n).is_some_and(|&p| !self.needed[callee.parameter(p) as usize])
            }
            Callee::Modelled(_, effects) => {
                effects.prints
                    && !is_pointer(function, argument)
                    && self.flow.of_operand(function, pc, operand) & UNINIT == 0
            }
            _ => false,
        }
    }

    fn mark(&mut self, point: Point, reason: Reason) {
        let point = self.stands_for.get(&point).copied().unwrap_or(point);
        let own = &mut self.reasons[point.function.index()][point.pc.index()];
        if own.is_none() {
            *own = Some(reason);
            self.tasks.push_back(Task::Site(point));
        }
    }

    fn need(&mut self, function: &Function, value: ValueId, by: Point) {
        if !self.needed.put(function.value(value) as usize) {
            self.tasks.push_back(Task::Value(function.id, value, by));
        }
    }

    fn need_operand(&mut self, function: &Function, pc: Pc, operand: Operand, by: Point) {
        if let Term::Value(value) = function.ssa.term(pc, operand) {
            self.need(function, value, by);
        }
    }

    fn need_memory(&mut self, node: Node, by: Point) {
        let class = self.points_to.class(node);
        if !self.needed_memory.put(class as usize) {
            self.writers
                .remove(&class)
                .into_iter()
                .flatten()
                .for_each(|writer| self.mark(writer, Reason::Feeds(by)));
        }
    }

    fn need_reach(&mut self, node: Node, by: Point) {
        let mut next = Some(self.points_to.class(node));
        while let Some(class) = next.filter(|&class| !self.needed_reach.put(class as usize)) {
            self.need_memory(class, by);
            next = self.points_to.contents(class);
        }
    }

    fn need_result(&mut self, function: &Function, by: Point) {
        if self.needed.put(returned(function.id) as usize) {
            return;
        }
        self.activate(function, by);
        if function.body.result.is_some() {
            let returns = function.code().filter(|(_, op)| matches!(op, Op::Return(_)));
            returns.for_each(|(pc, _)| self.mark(function.point(pc), Reason::Feeds(by)));
        }
    }

    fn callers(&self, function: &Function) -> impl Iterator<Item = Point> + use<'a> {
        let facts = self.facts;
        let callers = facts.calls.callers[function.id.index()].iter().copied();
        callers.filter(move |caller| facts.function(caller.function).shape.is_reachable(caller.pc.index()))
    }

    fn activate(&mut self, function: &Function, by: Point) {
        if self.has_sites(function.id) {
            return;
        }
        let closed_blocks = FixedBitSet::with_capacity(function.shape.rank.len());
        self.active[function.id.index()] =
            Some(Active { controllers: function.shape.controllers(), closed_blocks });
        self.callers(function).for_each(|caller| self.mark(caller, Reason::Controls(by)));
        let holders = roots::holders(self.facts, self.flow, function, self.wanted);
        for parameter in &function.body.parameters {
            if let Parameter::Scalar(reg) = *parameter
                && holders[reg.index()]
            {
                self.need(function, function.ssa.on_entry(reg), by);
            }
        }
    }

    fn follow_site(&mut self, point: Point) {
        let (function, pc) = (self.facts.function(point.function), point.pc);
        self.activate(function, point);
        self.follow_control(function, point);
        let op = &function.body.code[pc.index()].op;
        match *op {
            Op::Call(ref call) => return self.follow_call(function, pc, call),
            Op::Load { address, .. }
            | Op::Copy { from: address, .. }
            | Op::Return(Some(Argument::Record(address, _))) => {
                self.need_memory(function.address(pc, address), point);
            }
            Op::VaArg { .. } => self.need_reach(OUTSIDE, point),
            Op::LoopExit { .. } => {
                let region = self.regions[&point];
                region.inputs.iter().for_each(|&value| self.need(function, value, point));
                region.memory.iter().for_each(|&node| self.need_memory(node, point));
            }
            _ => {}
        }
        function.ssa.uses(pc).iter().for_each(|&value| self.need(function, value, point));
    }

    fn follow_control(&mut self, function: &Function, point: Point) {
        let shape = &function.shape;
        let mut pending = vec![shape.cfg.block_of(point.pc)];
        while let Some(block) = pending.pop() {
            let active = self.active[function.id.index()].as_mut().expect("it has a site");
            if active.closed_blocks.put(block.index()) {
                continue;
            }
            let controllers = std::mem::take(&mut active.controllers[block.index()]);
            let head = shape.loops_around(block).map(|index| shape.loops[index].head);
            let ends = controllers.iter().map(|&controller| Pc::new(shape.code(controller).end - 1));
            let decides =
                |pc: &Pc| matches!(function.body.code[pc.index()].op, Op::Branch { .. } | Op::Switch { .. });
            ends.filter(decides)
                .chain(head)
                .for_each(|pc| self.mark(function.point(pc), Reason::Controls(point)));
            // The head of a loop with no way out controls without a branch.
            pending.extend(controllers);
        }
    }

    fn follow_call(&mut self, function: &Function, pc: Pc, call: &Call) {
        let point = function.point(pc);
        self.need_operand(function, pc, call.callee, point);
        let callee = self.facts.calls.callee(call);
        for (n, &argument) in call.arguments.iter().enumerate() {
            // A stale one comes back through its parameter if that turns out to be needed.
            if !self.is_stale(function, pc, call, n) {
                self.need_operand(function, pc, argument.operand(), point);
            }
            let node = function.node(pc, argument.operand()).filter(|_| is_pointer(function, argument));
            if let Some(node) =
                node.filter(|_| matches!(callee, Callee::Modelled(..)) || self.facts.calls.is_watched(call))
            {
                self.need_reach(node, point);
            }
        }
        let returns_twice = self.facts.calls.returns_twice[function.id.index()];
        match callee {
            Callee::Lowered(_)
                if is_plain(self.facts, call) && !returns_twice && !self.facts.calls.is_watched(call) => {}
            Callee::Lowered(id) => {
                self.need_result(self.facts.function(id), point);
                self.need_reach(OUTSIDE, point);
            }
            _ => self.need_reach(OUTSIDE, point),
        }
    }

    fn follow_value(&mut self, function: &Function, value: ValueId, by: Point) {
        match *function.ssa.definition(value) {
            Definition::Entry => {
                let is_this = |parameter: &Parameter| function.parameter(*parameter) == function.value(value);
                let Some(n) = function.body.parameters.iter().position(is_this) else { return };
                for caller in self.callers(function) {
                    if let Op::Call(call) = &self.facts.program.instr(caller).op
                        && let Some(argument) = call.arguments.get(n)
                    {
                        self.need_operand(
                            self.facts.function(caller.function),
                            caller.pc,
                            argument.operand(),
                            by,
                        );
                    }
                }
            }
            Definition::At(pc) => {
                self.mark(function.point(pc), Reason::Feeds(by));
                if let Op::Call(call) = &function.body.code[pc.index()].op
                    && let Callee::Lowered(id) = self.facts.calls.callee(call)
                    && !self.stands_for.contains_key(&function.point(pc))
                {
                    self.need_result(self.facts.function(id), by);
                }
            }
            Definition::Join(..) | Definition::Tested(..) => {
                function.ssa.inputs(value).for_each(|input| self.need(function, input, by));
            }
        }
    }
}
