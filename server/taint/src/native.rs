//! Finds the long loops that can run natively even if sites use their results.

use std::ops::Range;

use instrument::NativeLoop;
use ir::{FunctionId, Op, Operand, Pc, Point};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::calls::Callee;
use crate::facts::{AllRanges, Facts, Function, Node};
use crate::flow::{Flow, INPUT, UNINIT};
use crate::roots::Verdicts;
use crate::ssa::{Definition, ValueId};

/// A loop of fewer rounds is followed in less time than it takes to stop the program and read its results.
const WORTH_ROUNDS: u64 = 2048;

pub struct Region {
    pub exit: Point,
    pub code: Range<usize>,
    /// The functions that run within the loop and nowhere else.
    pub callees: Vec<FunctionId>,
    /// The values from before the loop that it reads, and the memory that it touches.
    pub inputs: Vec<ValueId>,
    pub memory: Vec<Node>,
    pub summary: NativeLoop,
}

pub fn regions(facts: &Facts, ranges: &AllRanges, flow: &Flow, verdicts: &Verdicts) -> Vec<Region> {
    let mut regions: Vec<Region> = Vec::new();
    for function in facts.functions().filter(|function| !function.shape.loops.is_empty()) {
        let loops = function.code().filter_map(|(pc, op)| match op {
            Op::LoopExit { head } if *head < pc => Some(head.index()..pc.index()),
            _ => None,
        });
        let mut loops: Vec<Range<usize>> = loops.collect();
        loops.sort_by_key(|code| code.start);
        let mut taken_until = 0;
        for code in loops {
            let scan = Scan { facts, ranges, flow, verdicts, function, code: code.clone() };
            if let Some(region) = (code.start >= taken_until).then(|| scan.region()).flatten() {
                taken_until = code.end;
                regions.push(region);
            }
        }
    }
    let covered: FxHashSet<FunctionId> = regions.iter().flat_map(|region| region.callees.clone()).collect();
    regions.retain(|region| !covered.contains(&region.exit.function));
    regions
}

struct Scan<'a> {
    facts: &'a Facts<'a>,
    ranges: &'a AllRanges,
    flow: &'a Flow<'a>,
    verdicts: &'a Verdicts,
    function: &'a Function<'a>,
    code: Range<usize>,
}

impl Scan<'_> {
    fn region(&self) -> Option<Region> {
        let function = self.function;
        let exit = function.point(Pc::new(self.code.end));
        let mut region = Region {
            exit,
            code: self.code.clone(),
            callees: Vec::new(),
            inputs: Vec::new(),
            memory: Vec::new(),
            summary: NativeLoop::default(),
        };
        let mut calls = FxHashMap::default();
        let mut rounds = self.scan(function, self.code.clone(), &mut region, &mut calls)?;
        let mut scanned = 0;
        while let Some(&id) = region.callees.get(scanned) {
            let callee = self.facts.function(id);
            rounds = rounds.saturating_mul(self.scan(
                callee,
                0..callee.body.code.len(),
                &mut region,
                &mut calls,
            )?);
            scanned += 1;
        }
        // Another caller could give the function sites, whose events would then come from within the loop.
        let is_own = |id: &FunctionId| {
            !self.facts.calls.escapes[id.index()] && calls[id] == self.facts.calls.callers[id.index()].len()
        };
        let fits = rounds >= WORTH_ROUNDS && region.callees.iter().all(is_own) && self.is_closed();
        fits.then(|| self.add_registers(&mut region))??;
        Some(region)
    }

    /// Adds what the code touches to the region. Returns how often an instruction of it may run.
    fn scan(
        &self,
        function: &Function,
        code: Range<usize>,
        region: &mut Region,
        calls: &mut FxHashMap<FunctionId, usize>,
    ) -> Option<u64> {
        let (shape, mut rounds) = (&function.shape, 1);
        for pc in code.clone().filter(|&pc| shape.is_reachable(pc)).map(Pc::new) {
            let is_plain = |&value: &ValueId| self.flow.of_value(function, value) & (INPUT | UNINIT) == 0;
            if self.verdicts[function.id.index()][pc.index()].root.is_some()
                || !function.ssa.uses(pc).iter().all(is_plain)
            {
                return None;
            }
            match function.body.code[pc.index()].op {
                Op::Load { address, .. } => self.touch(function, pc, address, false, region)?,
                Op::Store { address, .. }
                | Op::Zero { address, .. }
                | Op::Uninit(address @ Operand::Slot(_)) => {
                    self.touch(function, pc, address, true, region)?;
                }
                Op::Copy { to, from, .. } => {
                    self.touch(function, pc, from, false, region)?;
                    self.touch(function, pc, to, true, region)?;
                }
                Op::Call(ref call) => {
                    let Callee::Lowered(id) = self.facts.calls.callee(call) else { return None };
                    let has_record =
                        call.arguments.iter().any(|argument| matches!(argument, ir::Argument::Record(..)));
                    if has_record || matches!(call.result, Some(ir::Destination::Record(..))) {
                        return None;
                    }
                    let count = calls.entry(id).or_insert(0);
                    *count += 1;
                    region.callees.extend((*count == 1).then_some(id));
                }
                Op::LoopHead => {
                    let around = shape.loops_around(shape.cfg.block_of(pc));
                    let mut within =
                        around.take_while(|&index| code.contains(&shape.loops[index].head.index()));
                    let nested =
                        |rounds: u64, index: usize| Some(rounds.saturating_mul(function.most_rounds[index]?));
                    rounds = rounds.max(within.try_fold(1, nested)?);
                }
                _ => {}
            }
        }
        Some(rounds)
    }

    /// The interpreter reads a written object back as plain bytes, so that must be all that it ever holds.
    fn touch(
        &self,
        function: &Function,
        pc: Pc,
        address: Operand,
        writes: bool,
        region: &mut Region,
    ) -> Option<()> {
        let object = function.view(self.ranges).object(pc, address, 0)?.name()?;
        if function.id != self.function.id && matches!(object, Operand::Slot(_)) {
            return Some(());
        }
        let node = function.address(pc, object);
        let forbidden = if writes { !0 } else { INPUT | UNINIT };
        let objects =
            if writes { &mut region.summary.writes_objects } else { &mut region.summary.reads_objects };
        if !objects.contains(&object) {
            objects.push(object);
            region.memory.push(node);
        }
        (self.flow.of_memory(node) & forbidden == 0).then_some(())
    }

    /// Whether control enters only at the head, and leaves only by the exit, which nothing else leads to.
    fn is_closed(&self) -> bool {
        let (head, exit) = (self.code.start, self.code.end);
        self.function.code().all(|(pc, op)| {
            let Some(targets) = op.targets() else { return true };
            match self.code.contains(&pc.index()) {
                true => {
                    !targets.is_empty()
                        && targets.iter().all(|target| (head..=exit).contains(&target.index()))
                }
                false => targets.iter().all(|target| !(head + 1..=exit).contains(&target.index())),
            }
        })
    }

    /// Fails if a register leaves the loop with more in it than a plain number.
    fn add_registers(&self, region: &mut Region) -> Option<()> {
        let (function, ssa) = (self.function, &self.function.ssa);
        let is_inside = |pc: Pc| self.code.contains(&pc.index());
        let mut assigns: Vec<_> =
            function.code().filter(|&(pc, _)| is_inside(pc)).filter_map(|(_, op)| op.defines()).collect();
        assigns.sort();
        assigns.dedup();
        for (pc, _) in function.code().filter(|&(pc, _)| !is_inside(pc)) {
            let leaves = |&value: &ValueId| assigns.binary_search(&ssa.reg(value)).is_ok();
            if ssa.uses(pc).iter().any(|value| leaves(value) && self.flow.of_value(function, *value) != 0) {
                return None;
            }
        }
        let used = function.code().filter(|&(pc, _)| is_inside(pc)).flat_map(|(pc, _)| ssa.uses(pc));
        let mut pending: Vec<ValueId> = used.copied().collect();
        // A register that the loop may leave as it was counts as read.
        let starts_within =
            |block| (self.code.start..=self.code.end).contains(&function.shape.code(block).start);
        let blocks = function.shape.order.iter().filter(|&&block| starts_within(block));
        let joins = blocks.flat_map(|block| &ssa.joins[block.index()]);
        pending.extend(joins.filter(|&&join| assigns.binary_search(&ssa.reg(join)).is_ok()));
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            match *ssa.definition(value) {
                _ if !seen.insert(value) => {}
                Definition::At(pc) if is_inside(pc) => {}
                Definition::Tested(..) => pending.extend(ssa.inputs(value)),
                Definition::Join(block, _) if starts_within(block) => pending.extend(ssa.inputs(value)),
                _ => region.inputs.push(value),
            }
        }
        let mut reads: Vec<_> = region.inputs.iter().map(|&value| ssa.reg(value)).collect();
        reads.sort();
        reads.dedup();
        (region.summary.reads, region.summary.assigns) = (reads, assigns);
        Some(())
    }
}
