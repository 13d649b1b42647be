//! Puts a point wherever an interrupt could change what the program does. `interrupts.c` decides there whether one comes.

use std::collections::BTreeMap;
use std::ops::Range;

use frontend::Source;
use ir::*;

use super::footprints::{Footprints, Handlers, reach, uses};
use super::origins::{Origin, Origins};
use super::{declare, each_body, ours};
use crate::Error;

const SOURCE: &str = include_str!("../../../library/machines/interrupts.c");
const SHARED_ACCESS: &str = "__bp_shared_access";
const IDLE_ROUND: &str = "__bp_idle_round";

/// A Cortex-M's own registers.
const SYSTEM: Range<u64> = 0xe000_e000..0xe000_f000;
/// Those before it are faults, and exceptions that the program itself brings about.
pub(super) const TIMER_VECTOR: u32 = 15;
const EXCEPTIONS: &[&str] =
    &["NMI", "HardFault", "MemManage", "BusFault", "UsageFault", "SVC", "DebugMon", "PendSV"];
const MOST_HANDLERS: usize = Handlers::BITS as usize - 1;

pub(super) const SHORTFALL: &str = "interrupts came while the program waited, and twice in a run at other places that name a handler's variables";

pub(super) fn has_interrupts(program: &Program) -> bool {
    ours(program, SHARED_ACCESS).or(ours(program, IDLE_ROUND)).is_some()
}

/// Whether it does something and returns. A default handler does not.
fn serves(program: &Program, id: FunctionId) -> bool {
    let (function, main) = (program.function(id), program.defined("main"));
    let Some(body) = function.body() else { return false };
    body.code.len() > 1
        && body.parameters.is_empty()
        && body.code.iter().any(|instr| matches!(instr.op, Op::Return(_)))
        && !function.name.strip_suffix("_Handler").is_some_and(|name| EXCEPTIONS.contains(&name))
        && main.is_none_or(|main| !reach(program, id).contains(&main))
}

/// Each with its vector, or zero. A function that several vectors share is there once for each.
fn take_handlers(program: &mut Program) -> Vec<(FunctionId, u32)> {
    let mut vectors: BTreeMap<FunctionId, Vec<u32>> = BTreeMap::new();
    for Handler { symbol, vector } in std::mem::take(&mut program.handlers) {
        if let Some(id) = ours(program, &symbol).filter(|&id| serves(program, id)) {
            let own = vectors.entry(id).or_default();
            own.extend(vector.filter(|vector| !own.contains(vector)));
        }
    }
    let entries = |(id, own): (FunctionId, Vec<u32>)| {
        let unknown = own.is_empty().then_some(0);
        own.into_iter()
            .filter(|&vector| vector >= TIMER_VECTOR)
            .chain(unknown)
            .map(move |vector| (id, vector))
    };
    vectors.into_iter().flat_map(entries).take(MOST_HANDLERS).collect()
}

/// `cpu.c` must be linked to the program.
pub(super) fn add(mut program: Program, root: &Source) -> Result<Program, Error> {
    let (handlers, vectors): (Vec<_>, Vec<_>) = take_handlers(&mut program).into_iter().unzip();
    let answer = format!("int __bp_has_handlers(void) {{ return {}; }}", u8::from(!handlers.is_empty()));
    program = crate::shims::join(program, root, &answer)?;
    if handlers.is_empty() {
        return Ok(program);
    }
    let places = add_points(&mut program, &handlers);
    let (count, architecture) = (handlers.len(), program.abi.architecture);
    let mut text = format!(
        "enum {{ HANDLERS = {count}, ALL_HANDLERS = {}l, PLACES = {places} + 1, IS_CORTEX_M = {}, IS_RISC_V = {} }};\n\
         static const unsigned vectors[] = {{{}}};\n",
        (1u64 << count) - 1,
        u8::from(architecture == Architecture::Arm),
        u8::from(matches!(architecture, Architecture::RiscV32 | Architecture::RiscV64)),
        Vec::from_iter(vectors.iter().map(u32::to_string)).join(", "),
    );
    let call = |number| {
        format!("case {number}: {{ void __bp_handler_{number}(void); __bp_handler_{number}(); }} break;\n")
    };
    text += &format!(
        "static void call_handler(int handler) {{ switch (handler) {{\n{} }} }}\n",
        String::from_iter((0..count).map(call))
    );
    let mut program = crate::shims::join(program, root, &[super::CPU_HEADER, &text, SOURCE].concat())?;
    // A handler may be static, so no name in C can lead to it.
    each_body(
        &mut program,
        |program, id| program.function(id).name == "call_handler" && !program.is_users(id),
        |program, body| {
            for instr in &mut body.code {
                let Op::Call(call) = &mut instr.op else { continue };
                let Operand::Function(callee) = call.callee else { continue };
                let number = program
                    .function(callee)
                    .name
                    .strip_prefix("__bp_handler_")
                    .and_then(|own| own.parse().ok());
                call.callee = Operand::Function(number.map_or(callee, |number: usize| handlers[number]));
            }
        },
    );
    Ok(program)
}

/// Returns how many places there are.
fn add_points(program: &mut Program, handlers: &[FunctionId]) -> u128 {
    let footprints = Footprints::of(program, handlers);
    let [shared, idle, system] =
        [SHARED_ACCESS, IDLE_ROUND, "__bp_system_write"].map(|symbol| declare(program, symbol));
    let (wait, mut places) = (ours(program, "__bp_cpu_wait").map(Operand::Function), 0);
    let mut place = || {
        places += 1;
        Operand::Const(Raw(places), Ty::I32)
    };
    let is_written =
        |program: &Program, id| program.function(id).role != Role::Generated && !handlers.contains(&id);
    let main =
        program.defined("main").and_then(|main| program.function(main).body()).map(|body| body.code[0].span);
    each_body(program, is_written, |_, body| {
        let (origins, is_main, mut pc) = (Origins::of(body), main == Some(body.code[0].span), 0);
        let (endless, mut is_committing) = (super::endless::heads(body), false);
        body.rewrite(|new, op| {
            let conflicts =
                uses(&origins, &op).into_iter().filter_map(|(id, how)| footprints.conflict(id, how));
            let ends = (is_main && matches!(op, Op::Return(_))).then_some(0);
            if let Some(writers) =
                conflicts.chain(ends).reduce(|all, own| all | own).filter(|_| !is_committing)
            {
                new.call(shared, &[place(), Operand::Const(Raw(writers.into()), Ty::I64)], None);
            }
            // Nothing comes between the load and the store of an atomic update.
            is_committing = match op {
                Op::Atomic(kind, _) => kind == Atomic::Commit,
                Op::Assign { .. } => is_committing,
                _ => false,
            };
            let idles = match &op {
                Op::LoopHead => endless[pc],
                Op::Call(call) => Some(call.callee) == wait,
                _ => false,
            };
            new.push(op);
            if idles {
                new.call(idle, &[place()], None);
            }
            pc += 1;
        });
    });
    each_body(
        program,
        |program, id| program.function(id).role != Role::Generated,
        |_, body| {
            let origins = Origins::of(body);
            body.rewrite(|new, op| {
                new.push(op.clone());
                if let Op::Store { address, value } = op
                    && matches!(origins.get(address), Origin::Fixed(fixed) if SYSTEM.contains(&fixed))
                    && new.type_of(value) == Ty::I32
                {
                    let number = new.assign(Ty::I64, Rvalue::Use(address));
                    new.call(system, &[number, value], None);
                }
            });
        },
    );
    places
}
