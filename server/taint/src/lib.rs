//! The static pass that picks the sites.
//!
//! Each function gets reaching definitions, ranges and bounds on its loops. Points-to and the flow of input then
//! span the program. What these cannot prove harmless becomes a root, and the sites are the roots' slice.

mod assemble;
mod bounds;
mod calls;
mod crossing;
mod facts;
mod faults;
mod flow;
mod native;
mod points_to;
mod ranges;
mod roots;
mod shape;
mod slice;
mod ssa;

use checks::Checks;
use instrument::{Effects, FunctionSites, Reach, Reason, Site, Sites};
use ir::{Body, Cfg, Op, Pc, Program};

use crate::calls::{Callee, Calls};
use crate::facts::{Facts, Function};
use crate::flow::{Flow, INPUT, LIBRARY};
use crate::points_to::PointsTo;
use crate::roots::Verdict;
use crate::slice::Slice;

pub struct Options<'a> {
    pub checks: Checks,
    /// The model of the library function with this name, if it has one.
    pub effects: &'a dyn Fn(&str) -> Option<Effects>,
    /// Whether each call of this function must be a site, with its arguments and its result.
    pub watched: &'a dyn Fn(ir::FunctionId) -> bool,
    /// Make every instruction a site, rule out no fault, and report every result.
    pub everything: bool,
}

pub fn choose(program: &Program, options: &Options) -> Sites {
    let calls = Calls::of(program, options);
    let mut functions = vec![None; program.functions.len()];
    if options.everything {
        for (id, body) in program.bodies() {
            let sites =
                body.code.iter().map(|instr| requested(&calls, options.checks, body, &instr.op)).collect();
            functions[id.index()] =
                Some(assemble::assemble(body, &Cfg::of(body), calls.returns_twice[id.index()], sites));
        }
        return Sites { functions, ..Sites::default() };
    }
    let (facts, ranges) = Facts::of(program, &calls);
    let points_to = PointsTo::of(&facts);
    let flow = Flow::of(&facts, &points_to);
    let mut verdicts = roots::judge(&facts, &ranges, &flow, options.checks);
    let regions = native::regions(&facts, &ranges, &flow, &verdicts);
    drop(ranges);
    let mut slice = Slice::new(&facts, &points_to, &flow, options.checks, &regions);
    slice.close(&verdicts);
    for function in facts.functions().filter(|function| slice.has_sites(function.id)) {
        let index = function.id.index();
        functions[index] =
            Some(chosen(&calls, &flow, &slice, function, &std::mem::take(&mut verdicts[index])));
    }
    Sites { functions, ..Sites::default() }
}

fn site(reason: Reason, checks: Checks, tainted: bool) -> Site {
    Site {
        reason,
        checks,
        tainted,
        live: Box::default(),
        stale_arguments: 0,
        native_loop: None,
        probes: Default::default(),
    }
}

fn requested(calls: &Calls, wanted: Checks, body: &Body, op: &Op) -> Option<Site> {
    let reach = match op {
        Op::Jump(_) => return None,
        Op::Call(call) => reach_of(calls, body, call),
        _ => Reach { library: matches!(op, Op::Load { .. }), ..Reach::default() },
    };
    let checks = Checks::of(op).among(wanted);
    let mut site = site(Reason::Requested, checks, true);
    site.plan_probes(body, op, Reach { verify: true, ..reach });
    Some(site)
}

fn chosen(
    calls: &Calls,
    flow: &Flow,
    slice: &Slice,
    function: &Function,
    verdicts: &[Verdict],
) -> FunctionSites {
    let (body, index) = (function.body, function.id.index());
    let mut sites = vec![None; body.code.len()];
    let mut reaches = vec![Reach::default(); body.code.len()];
    for (pc, op) in function.code() {
        let Some(reason) = slice.reasons[index][pc.index()] else { continue };
        let is_input = |&value| flow.of_value(function, value) & INPUT != 0;
        // Nothing else need show that a loop with no end is still running.
        let tainted = matches!(op, Op::LoopHead) || function.ssa.uses(pc).iter().any(is_input);
        let mut site = site(reason, verdicts[pc.index()].checks, tainted);
        let reach = &mut reaches[pc.index()];
        match op {
            Op::Call(call) => {
                *reach = reach_of(calls, body, call);
                site.stale_arguments = stale_arguments(slice, function, pc, call);
            }
            Op::Load { address, volatile, .. } => {
                reach.library = *volatile || flow.of_memory(function.address(pc, *address)) & LIBRARY != 0;
            }
            Op::LoopExit { .. } => {
                site.native_loop = Some(Box::new(slice.regions[&function.point(pc)].summary.clone()))
            }
            _ => {}
        }
        sites[pc.index()] = Some(site);
    }
    let mut assembled = assemble::assemble(body, &function.shape.cfg, calls.returns_twice[index], sites);
    // Only now is it known which of a native loop's registers are live.
    for ((site, instr), reach) in assembled.sites.iter_mut().zip(&body.code).zip(reaches) {
        site.iter_mut().for_each(|site| site.plan_probes(body, &instr.op, reach));
    }
    assembled
}

fn stale_arguments(slice: &Slice, function: &Function, pc: Pc, call: &ir::Call) -> u64 {
    (0..call.arguments.len()).filter(|&n| slice.is_stale(function, pc, call, n)).map(|n| 1 << n).sum()
}

fn reach_of(calls: &Calls, body: &Body, call: &ir::Call) -> Reach {
    let callee = calls.callee(call);
    let pauses = match callee {
        Callee::Lowered(_) => return Reach::default(),
        Callee::Modelled(_, effects) => effects.pauses,
        Callee::Unmodelled => {
            let result = call.result.map(|to| match to {
                ir::Destination::Scalar(reg) => ir::Operand::Reg(reg),
                ir::Destination::Record(slot, _) => ir::Operand::Slot(slot),
            });
            let mut operands = call.arguments.iter().map(|argument| argument.operand()).chain(result);
            operands.any(|operand| body.type_of(operand) == ir::Ty::Ptr)
        }
        Callee::Unknown => true,
    };
    let unmodelled = matches!(callee, Callee::Unmodelled);
    Reach { library: true, input: roots::reads_input(callee), pauses, unmodelled, verify: false }
}
