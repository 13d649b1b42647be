//! Where a signal may come.

use instrument::schedule::{CALL_PLACE, place};
use ir::{Atomic, FunctionId, Op, Operand, Program, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CANCELLATION_POINTS, INTERRUPT, Insertions, SLEEPS, declare, marker, number};
use crate::sharing::{Base, Bases, Footprint, accesses, installs_handler, library_callee};

pub(super) fn plan(program: &mut Program, all: &mut FxHashMap<FunctionId, Insertions>) {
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
