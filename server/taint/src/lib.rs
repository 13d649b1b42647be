//! The static pass that picks the sites.

mod assemble;

use ir::{
    BinaryOp, Cast, Cfg, Check, Checks, Definition, Effects, Op, Operand, Overflow, Program, Reach, Reason,
    Rvalue, Site, Sites,
};

pub struct Options<'a> {
    pub checks: Checks,
    /// The model of the library function with this name, if it has one.
    pub effects: &'a dyn Fn(&str) -> Option<Effects>,
    /// Make every instruction a site, rule out no fault, and report every result.
    pub everything: bool,
}

pub fn choose(program: &Program, options: &Options) -> Sites {
    let functions = program.functions.iter().map(|function| {
        let body = function.body()?;
        let sites = body.code.iter().map(|instr| {
            let mut reach = Reach { verify: options.everything, ..Reach::default() };
            match &instr.op {
                Op::Jump(_) => return None,
                Op::Load { .. } => reach.library = true,
                Op::Call(call) => {
                    let (library, effects) = match call.callee {
                        Operand::Function(id) => match program.function(id).definition {
                            Definition::Lowered(_) => (false, None),
                            Definition::Native { .. } => (true, None),
                            Definition::External => (true, (options.effects)(&program.function(id).name)),
                        },
                        _ => (true, None),
                    };
                    reach.library = library;
                    reach.input = effects.is_some_and(|e| e.input) || !matches!(call.callee, Operand::Function(_));
                    reach.pauses = library && effects.is_none_or(|e| e.pauses);
                }
                _ => {}
            }
            let mut site = Site {
                reason: Reason::Requested,
                checks: applicable(&instr.op).iter().copied().filter(|&c| options.checks.contains(c)).collect(),
                tainted: true,
                live: Vec::new(),
                stale_arguments: 0,
                native_loop: None,
                probes: Default::default(),
            };
            site.plan_probes(body, &instr.op, reach);
            Some(site)
        });
        Some(assemble::assemble(body, &Cfg::of(body), false, sites.collect()))
    });
    Sites { functions: functions.collect() }
}

fn applicable(op: &Op) -> &'static [Check] {
    use BinaryOp::*;
    use Check::*;
    match op {
        Op::Load { .. } => &[OutOfBounds, NullDereference, UseAfterFree, UninitializedRead],
        Op::Store { .. } | Op::Copy { .. } | Op::Zero { .. } => {
            &[OutOfBounds, NullDereference, UseAfterFree, UninitializedRead, Crash]
        }
        Op::Assign { value: Rvalue::Binary(op, ..), .. } => match op {
            Add(overflow) | Sub(overflow) | Mul(overflow) => match overflow {
                Overflow::Undefined => &[IntegerOverflow],
                Overflow::Wraps => &[UnsignedWrap],
                Overflow::Ignored => &[],
            },
            SignedDiv | SignedRem => &[DivisionByZero, IntegerOverflow, UninitializedRead],
            UnsignedDiv | UnsignedRem => &[DivisionByZero, UninitializedRead],
            FloatDiv => &[FloatDivisionByZero],
            _ => &[],
        },
        Op::Assign { value: Rvalue::Cast(Cast::Lossy { .. }, _), .. } => &[LossyConversion],
        Op::Branch { .. } | Op::Switch { .. } => &[UninitializedRead],
        Op::LoopHead => &[InfiniteLoop],
        Op::Alloca { .. } | Op::Unreachable => &[Crash],
        Op::Call(_) => Check::ALL,
        _ => &[],
    }
}
