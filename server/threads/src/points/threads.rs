//! Where another thread or process may come in.

use instrument::Stream;
use instrument::schedule::{CALL_PLACE, How, place};
use ir::{Atomic, Body, FunctionId, Instr, Op, Operand, Program, Raw, Role, Ty, UnitId};
use rustc_hash::FxHashMap;
use symbolic::Shows;

use super::{
    ATOMIC, AWAIT, AWAIT_STREAM, CANCELLATION_POINTS, EXPECT_CHILDREN, Insertions, LENT, POINT, SLEEPS,
    declare, marker, number,
};
use crate::sharing::{Base, Bases, accesses, library_callee};

struct Hooks {
    point: FunctionId,
    atomic: FunctionId,
    lent: FunctionId,
    wait: FunctionId,
    wait_for_stream: FunctionId,
    /// It comes before an exit, and belongs to the library of threads or to that of processes.
    finish: FunctionId,
    are_processes: bool,
    shares_memory: bool,
    cancel: Option<FunctionId>,
    library: UnitId,
}

pub(super) fn plan(program: &mut Program, all: &mut FxHashMap<FunctionId, Insertions>) {
    let leave = program.defined("__bp_leave");
    let Some(finish) = leave.or(program.defined("__bp_finish")) else { return };
    let cancels =
        |instr: &Instr| library_callee(program, &instr.op).is_some_and(|own| own.name == "pthread_cancel");
    let has_cancel = program.bodies().flat_map(|(_, body)| &body.code).any(cancels);
    let cancel = program.defined("pthread_testcancel").filter(|_| has_cancel);
    let after_call = program.defined("__bp_after_call");
    let [point, atomic, lent, wait, wait_for_stream, expect] =
        [POINT, ATOMIC, LENT, AWAIT, AWAIT_STREAM, EXPECT_CHILDREN].map(|symbol| declare(program, symbol));
    let (library, are_processes) = (program.function(finish).unit, leave.is_some());
    let shares_memory =
        !are_processes || program.functions.iter().any(|own| ["mmap", "mmap64"].contains(&&*own.name));
    let hooks = Hooks {
        point,
        atomic,
        lent,
        wait,
        wait_for_stream,
        finish,
        are_processes,
        shares_memory,
        cancel,
        library,
    };
    for (id, body) in program.bodies() {
        let (function, bases, insertions) =
            (program.function(id), Bases::of(program, body), all.entry(id).or_default());
        if are_processes && program.entries.contains(&id) {
            insertions.entry(0).or_default().push(Op::call(expect, [], None));
        }
        for (pc, instr) in body.code.iter().enumerate() {
            let callee = library_callee(program, &instr.op);
            let ops = match (&instr.op, callee) {
                (Op::Call(call), Some(callee)) => match hooks.before_exit_or_read(call, callee) {
                    Some(op) => vec![op],
                    None if function.role == Role::Generated => continue,
                    None => Vec::from_iter(hooks.before_call(&bases, body, instr, callee)),
                },
                _ if !shares_memory || function.unit == library => continue,
                _ if function.role == Role::Generated => hooks.before_access_by_library(&bases, body, instr),
                (Op::Return(_), _) if function.name == "main" && !are_processes => {
                    vec![Op::call(finish, [], None)]
                }
                _ => hooks.before_access(&bases, body, pc),
            };
            let can_wait = |callee: &ir::Function| {
                SLEEPS.iter().chain(&CANCELLATION_POINTS).any(|name| *name == callee.name)
            };
            let test = hooks
                .cancel
                .filter(|_| callee.is_some_and(can_wait))
                .map(|cancel| Op::call(cancel, [], None));
            if let Some(hook) = after_call.filter(|_| !ops.is_empty() && function.role != Role::Generated) {
                insertions.entry(pc + 1).or_default().push(Op::call(hook, [], None));
            }
            insertions.entry(pc).or_default().extend(ops.into_iter().chain(test));
        }
    }
}

impl Hooks {
    fn announce(hook: FunctionId, (address, size): (Operand, u64), how: How, place: u32) -> Op {
        Op::call(
            hook,
            [address, Operand::Const(Raw(size.into()), Ty::I64), number(how.bits()), number(place)],
            None,
        )
    }

    fn before_exit_or_read(&self, call: &ir::Call, callee: &ir::Function) -> Option<Op> {
        let argument = |position: usize| call.arguments.get(position).map(|own| own.operand());
        let failing = models::find(&callee.name).and_then(|binding| binding.spec.failing);
        Some(match (ir::plain_name(&callee.name), failing.map(|own| (own.shows, own.injection.stream))) {
            (name @ ("exit" | "_exit" | "_Exit"), _) if self.are_processes => {
                Op::call(self.finish, [argument(0)?, number((name == "exit").into())], None)
            }
            ("exit", _) => Op::call(self.finish, [], None),
            ("read", _) => Op::call(self.wait, [argument(0)?], None),
            (_, Some((Shows::InStream, Some(Stream::Argument(position))))) => {
                Op::call(self.wait_for_stream, [argument(position.into())?], None)
            }
            _ => return None,
        })
    }

    fn before_call(&self, bases: &Bases, body: &Body, instr: &Instr, callee: &ir::Function) -> Option<Op> {
        let is_own =
            callee.body().is_some() && callee.unit == self.library || SLEEPS.contains(&&*callee.name);
        let model = models::find(&callee.name).map(|binding| binding.spec).filter(|spec| spec.is_modelled);
        let has_own_stream = match (model.and_then(|spec| spec.failing?.injection.stream), &instr.op) {
            (Some(Stream::Argument(position)), Op::Call(call)) => call
                .arguments
                .get(usize::from(position))
                .is_some_and(|own| bases.base(own.operand()) != Base::Nothing),
            _ => false,
        };
        let is_worldly = has_own_stream
            || model.is_none_or(|spec| spec.effects.input || spec.effects.remembers)
            || ["write", "close", "fclose", "fflush"].contains(&&*callee.name);
        let how = How::ANYTHING | if is_worldly { How::WORLD } else { How::empty() };
        (!is_own && (is_worldly || self.shares_memory && bases.given(body, &instr.op).next().is_some())).then(
            || {
                Hooks::announce(
                    self.point,
                    (Operand::Const(Raw(0), Ty::Ptr), 0),
                    how,
                    CALL_PLACE | place(instr.span.line, false),
                )
            },
        )
    }

    /// These are no steps. Only an access to what the user has passed or touched counts, since the library guards its own.
    fn before_access_by_library(&self, bases: &Bases, body: &Body, instr: &Instr) -> Vec<Op> {
        let all = accesses(body, &instr.op).into_iter();
        all.filter(|own| bases.target(body, own.address) == Base::Unknown)
            .map(|own| {
                let how = if own.writes { How::WRITES } else { How::empty() };
                Hooks::announce(self.lent, (own.address, own.size), how, 0)
            })
            .collect()
    }

    fn before_access(&self, bases: &Bases, body: &Body, pc: usize) -> Vec<Op> {
        let Instr { op, span } = &body.code[pc];
        let end = |slot: ir::SlotId| {
            let extent = (Operand::Slot(slot), body.slots[slot.index()].size);
            Hooks::announce(self.point, extent, How::WRITES | How::ENDS, CALL_PLACE | place(span.line, true))
        };
        let escaped = (0..body.slots.len())
            .map(ir::SlotId::new)
            .filter(|slot| !self.are_processes && bases.escaped_slots.contains(slot));
        match *op {
            Op::Atomic(Atomic::Fence, ordering) => {
                return vec![Hooks::announce(
                    self.atomic,
                    (Operand::Const(Raw(0), Ty::Ptr), 0),
                    How::ordered(ordering),
                    0,
                )];
            }
            Op::End(variable) => {
                return escaped.filter(|&slot| variable == Operand::Slot(slot)).map(end).collect();
            }
            Op::Return(_) => {
                return escaped.filter(|slot| !body.slots[slot.index()].is_brief).map(end).collect();
            }
            _ => {}
        }
        let shared = accesses(body, op).into_iter().filter(|own| match bases.target(body, own.address) {
            Base::Nothing => false,
            base => base == Base::Unknown || !self.are_processes,
        });
        let announce = |access: crate::sharing::Access| {
            let mut how = if access.writes { How::WRITES } else { How::empty() };
            how.set(How::VOLATILE, matches!(op, Op::Load { volatile: true, .. }));
            let stores = |kind| matches!(kind, Atomic::Store | Atomic::Commit);
            let marker = marker(body, pc).filter(|&(kind, _)| stores(kind) == access.writes);
            how |= match marker {
                Some((Atomic::Update | Atomic::Commit, ordering)) => {
                    How::ordered(ordering) | How::UPDATE | How::WRITES
                }
                Some((_, ordering)) => How::ordered(ordering),
                None => How::empty(),
            };
            let hook = if matches!(marker, Some((Atomic::Commit, _))) { self.atomic } else { self.point };
            Hooks::announce(
                hook,
                (access.address, access.size),
                how,
                place(span.line, how.contains(How::WRITES)),
            )
        };
        shared.map(announce).collect()
    }
}
