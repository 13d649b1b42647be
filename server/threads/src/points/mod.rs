//! Puts calls into a program wherever another thread or a signal may come in.

mod signals;
mod threads;

use ir::{Atomic, Body, Definition, FunctionId, Op, Operand, Program, Raw, Reg, RegId, Ty};
use rustc_hash::FxHashMap;

pub(crate) const POINT: &str = "__bp_point";
pub(crate) const ATOMIC: &str = "__bp_atomic";
pub(crate) const LENT: &str = "__bp_lent";
pub(crate) const AWAIT: &str = "__bp_await";
pub(crate) const AWAIT_STREAM: &str = "__bp_await_stream";
pub(crate) const EXPECT_CHILDREN: &str = "__bp_expect_children";
pub(crate) const SPAWN: &str = "__bp_spawn";
pub(crate) const INTERRUPT: &str = "__bp_interrupt";

const SLEEPS: [&str; 4] = ["sleep", "usleep", "nanosleep", "clock_nanosleep"];
/// Beside the sleeps, and the waits of the thread library.
const CANCELLATION_POINTS: [&str; 8] =
    ["read", "recv", "recvfrom", "accept", "poll", "select", "epoll_wait", "pause"];

/// What goes before the instruction at each position.
type Insertions = FxHashMap<usize, Vec<Op>>;

fn number(value: u32) -> Operand {
    Operand::Const(Raw(value.into()), Ty::I32)
}

fn declare(program: &mut Program, symbol: &str) -> FunctionId {
    let entry = program.function(program.entries[0]);
    program.declare(symbol, entry.unit, entry.span)
}

/// The program must have its entries and all of its library, with nothing of the thread library pruned yet. Returns
/// whether it has changed.
pub fn add_points(program: &mut Program) -> bool {
    if program.defined("__bp_local").is_some() {
        copy_thread_locals(program);
    }
    let mut all: FxHashMap<FunctionId, Insertions> = FxHashMap::default();
    signals::plan(program, &mut all);
    threads::plan(program, &mut all);
    let has_changed = !all.is_empty();
    for (id, mut insertions) in all {
        if let Definition::Lowered(body) = &mut program.functions[id.index()].definition {
            body.insert(|pc, _| insertions.remove(&pc).unwrap_or_default());
        }
    }
    has_changed
}

/// Each function asks for the thread's own copies as it starts.
fn copy_thread_locals(program: &mut Program) {
    let find = declare(program, "__bp_local");
    let is_local =
        |global: &&mut ir::Global| global.thread_local && matches!(global.definition, Definition::Lowered(_));
    let mut sizes = FxHashMap::default();
    for (index, global) in program.globals.iter_mut().enumerate().filter(|(_, global)| is_local(global)) {
        global.thread_local = false;
        sizes.insert(Operand::Global(ir::GlobalId::new(index)), global.size);
    }
    for function in program.functions.iter_mut().filter(|_| !sizes.is_empty()) {
        let Definition::Lowered(body) = &mut function.definition else { continue };
        let (mut copies, mut start) = (FxHashMap::default(), Vec::new());
        for instr in &mut body.code {
            instr.op.for_each_operand_mut(|operand| {
                let Some(&size) = sizes.get(operand) else { return };
                *operand = *copies.entry(*operand).or_insert_with(|| {
                    let reg = RegId::new(body.regs.len());
                    body.regs.push(Reg { ty: Ty::Ptr, variable: None });
                    start.push(Op::call(
                        find,
                        [*operand, Operand::Const(Raw(size.into()), Ty::I64)],
                        Some(reg),
                    ));
                    Operand::Reg(reg)
                });
            });
        }
        body.prepend(start);
    }
}

/// The marker of the access at this position, if it is atomic.
fn marker(body: &Body, pc: usize) -> Option<(Atomic, ir::Ordering)> {
    match body.code[pc.checked_sub(1)?].op {
        Op::Atomic(kind, ordering) if kind != Atomic::Fence => Some((kind, ordering)),
        _ => None,
    }
}
