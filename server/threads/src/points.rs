//! Puts calls into a program wherever another thread or a signal may come in.

use instrument::Stream;
use instrument::schedule::{CALL_PLACE, How, place};
use ir::{Atomic, Body, Definition, FunctionId, Instr, Op, Operand, Program, Reg, RegId, Role, Ty, UnitId};
use rustc_hash::{FxHashMap, FxHashSet};
use symbolic::Shows;

use crate::sharing::{Base, Bases, Footprint, accesses, installs_handler, library_callee};

pub(crate) const POINT: &str = "__bp_point";
pub(crate) const ATOMIC: &str = "__bp_atomic";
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
    Operand::Const(value.into(), Ty::I32)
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
    plan_signals(program, &mut all);
    plan_threads(program, &mut all);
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
                    start.push(Op::call(find, [*operand, Operand::Const(size.into(), Ty::I64)], Some(reg)));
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

struct Hooks {
    point: FunctionId,
    atomic: FunctionId,
    wait: FunctionId,
    wait_for_stream: FunctionId,
    /// It comes before an exit, and belongs to the library of threads or to that of processes.
    finish: FunctionId,
    are_processes: bool,
    cancel: Option<FunctionId>,
    library: UnitId,
}

fn plan_threads(program: &mut Program, all: &mut FxHashMap<FunctionId, Insertions>) {
    let leave = program.defined("__bp_leave");
    let Some(finish) = program.defined("__bp_finish").or(leave) else { return };
    let cancels =
        |instr: &Instr| library_callee(program, &instr.op).is_some_and(|own| own.name == "pthread_cancel");
    let has_cancel = program.bodies().flat_map(|(_, body)| &body.code).any(cancels);
    let cancel = program.defined("pthread_testcancel").filter(|_| has_cancel);
    let [point, atomic, wait, wait_for_stream, expect] =
        [POINT, ATOMIC, AWAIT, AWAIT_STREAM, EXPECT_CHILDREN].map(|symbol| declare(program, symbol));
    let (library, are_processes) = (program.function(finish).unit, leave.is_some());
    let hooks = Hooks { point, atomic, wait, wait_for_stream, finish, are_processes, cancel, library };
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
                _ if function.role == Role::Generated || are_processes => continue,
                (Op::Return(_), _) if function.name == "main" => vec![Op::call(finish, [], None)],
                _ => hooks.before_access(&bases, body, pc),
            };
            let can_wait = |callee: &ir::Function| {
                SLEEPS.iter().chain(&CANCELLATION_POINTS).any(|name| *name == callee.name)
            };
            let test = hooks
                .cancel
                .filter(|_| callee.is_some_and(can_wait))
                .map(|cancel| Op::call(cancel, [], None));
            insertions.entry(pc).or_default().extend(ops.into_iter().chain(test));
        }
    }
}

impl Hooks {
    fn announce(hook: FunctionId, (address, size): (Operand, u64), how: How, place: u32) -> Op {
        Op::call(
            hook,
            [address, Operand::Const(size.into(), Ty::I64), number(how.bits()), number(place)],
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
        let is_worldly = model.is_none_or(|spec| spec.effects.input || spec.effects.remembers)
            || ["write", "close", "fclose", "fflush"].contains(&&*callee.name);
        let how = How::ANYTHING | if is_worldly { How::WORLD } else { How::empty() };
        (!is_own && (is_worldly || !self.are_processes && bases.given(body, &instr.op).next().is_some()))
            .then(|| {
                Hooks::announce(
                    self.point,
                    (Operand::Const(0, Ty::Ptr), 0),
                    how,
                    CALL_PLACE | place(instr.span.line, false),
                )
            })
    }

    fn before_access(&self, bases: &Bases, body: &Body, pc: usize) -> Vec<Op> {
        let Instr { op, span } = &body.code[pc];
        let end = |slot: ir::SlotId| {
            let extent = (Operand::Slot(slot), body.slots[slot.index()].size);
            Hooks::announce(self.point, extent, How::WRITES | How::ENDS, CALL_PLACE | place(span.line, true))
        };
        let escaped =
            (0..body.slots.len()).map(ir::SlotId::new).filter(|slot| bases.escaped_slots.contains(slot));
        match *op {
            Op::Atomic(Atomic::Fence, ordering) => {
                return vec![Hooks::announce(
                    self.atomic,
                    (Operand::Const(0, Ty::Ptr), 0),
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
        let shared =
            accesses(body, op).into_iter().filter(|own| bases.target(body, own.address) != Base::Nothing);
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

fn plan_signals(program: &mut Program, all: &mut FxHashMap<FunctionId, Insertions>) {
    let Some(footprint) = Footprint::of(program) else { return };
    let hook = declare(program, INTERRUPT);
    let bodies = Vec::from_iter(program.bodies().map(|(id, body)| (id, body, Bases::of(program, body))));
    let stored = program.globals.iter().flat_map(|global| global.addresses()).map(|address| address.of);
    let escaped =
        bodies.iter().flat_map(|own| &own.2.escaped_globals).map(|&id| Operand::Global(id)).chain(stored);
    let is_partial = footprint.is_open
        || escaped.into_iter().any(|own| matches!(own, Operand::Global(id) if footprint.has(id, true)));
    for (id, body, bases) in &bodies {
        let mut names_any = false;
        for instr in &body.code {
            instr.op.for_each_operand(|own| {
                names_any |= matches!(own, Operand::Global(id) if footprint.has(id, true))
            });
        }
        let conflicts = |base, writes| match base {
            Base::Global(id) => footprint.has(id, writes),
            base => base == Base::Unknown && is_partial && names_any,
        };
        let (is_generated, mut places) = (program.function(*id).role == Role::Generated, Vec::new());
        for (pc, instr) in body.code.iter().enumerate() {
            let name = library_callee(program, &instr.op).map(|own| &*own.name);
            let call = CALL_PLACE | place(instr.span.line, false);
            match name {
                Some("exit") => places.push((pc, call, true)),
                _ if is_generated => {}
                Some(name)
                    if installs_handler(name)
                        || name.ends_with("alarm")
                        || name == "setitimer"
                        || name.ends_with("mask") =>
                {
                    places.extend([(pc, call, true), (pc + 1, call, true)]);
                }
                Some(name) => {
                    let waits = footprint.is_open
                        && SLEEPS.iter().chain(&CANCELLATION_POINTS).any(|own| *own == name);
                    places.push((
                        pc,
                        call,
                        waits || bases.given(body, &instr.op).any(|base| conflicts(base, true)),
                    ));
                }
                None if matches!(marker(body, pc), Some((Atomic::Commit, _))) => {}
                None => {
                    for access in accesses(body, &instr.op) {
                        let (base, writes) = (
                            bases.target(body, access.address),
                            access.writes || matches!(marker(body, pc), Some((Atomic::Update, _))),
                        );
                        places.extend(
                            (base != Base::Nothing)
                                .then(|| (pc, place(instr.span.line, writes), conflicts(base, writes))),
                        );
                    }
                }
            }
        }
        // A replay counts all the shared reads or writes of a line.
        let wanted: FxHashSet<u32> =
            places.iter().filter(|own| own.2 && own.1 & CALL_PLACE == 0).map(|own| own.1).collect();
        for (pc, place, _) in
            places.into_iter().filter(|&(_, place, is_wanted)| is_wanted || wanted.contains(&place))
        {
            let call = Op::call(hook, [number(place), number(is_partial.into())], None);
            all.entry(*id).or_default().entry(pc).or_default().push(call);
        }
    }
}
