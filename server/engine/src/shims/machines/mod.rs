//! Fits a program for another machine to the host. The steps run before the environment joins, which has the host's sizes.

mod border;
mod delays;
mod device;
mod endless;
mod footprints;
mod interrupts;
mod kernel;
mod layouts;
mod linker;
mod origins;
mod readings;
mod refusals;
mod updates;

use std::collections::BTreeSet;

use checks::GapKind;
use discovery::machine::{Fidelity, target_of};
use frontend::Source;
use ir::{Definition, FunctionId, Operand, Program};
use sandbox::host::NAME as HOST;

pub(crate) use self::device::BOUND as DEVICE_BOUND;
pub(super) use self::kernel::replace_port;
use self::refusals::Refusals;
use super::{join, join_as};
use crate::Error;

const NEWLIB: &str = include_str!("../../../library/machines/newlib.c");
const NARROW: &str = include_str!("../../../library/machines/narrow.c");
const CPU_HEADER: &str = include_str!("../../../library/machines/cpu.h");
const CPU: &str = include_str!("../../../library/machines/cpu.c");

pub(super) fn fit(mut program: Program, root: &Source) -> Result<Program, Error> {
    let abi = program.abi;
    if !abi.is_foreign() && !abi.is_bare {
        return Ok(program);
    }
    let mut refusals = Refusals::default();
    if abi.is_foreign() {
        refusals.add_native(&mut program);
        program = join_as(program, root, NEWLIB, abi)?;
        border::serve_newlib(&mut program);
        program.prune();
    }
    // What joins from here on has the host's sizes.
    let own: BTreeSet<FunctionId> = program.bodies().map(|(id, _)| id).collect();
    if abi.is_narrow() {
        program = join(program, root, NARROW)?;
    }
    program = join(program, root, &[CPU_HEADER, &device::source(), CPU].concat())?;
    if abi.is_bare {
        delays::shorten(&mut program);
        program = interrupts::add(program, root)?;
        endless::count_rounds(&mut program);
        linker::resolve(&mut program, &mut refusals);
        device::redirect(&mut program, &mut refusals);
    }
    if abi.is_foreign() {
        border::cross(&mut program, &own, &mut refusals);
    }
    let mut program = refusals.apply(program, root)?;
    program.prune();
    Ok(program)
}

/// A caller with the program's sizes may pass a word to a function that has the host's.
pub(super) fn widen_arguments(program: &mut Program) {
    if program.abi.is_narrow() {
        border::widen_arguments(program);
    }
}

/// Whether no build of the user's own source could run here and mean the same.
pub(crate) fn needs_emulation(source: &Source) -> bool {
    source.flags.iter().any(|flag| flag == discovery::DEVICE_FLAG)
        || target_of(source).is_some_and(|(_, fidelity)| fidelity != Fidelity::HostMacros)
}

/// What the search leaves out of the machine that the program is for.
pub(crate) fn shortfalls(program: &Program, source: &Source) -> impl Iterator<Item = (GapKind, String)> {
    let interrupts =
        interrupts::has_interrupts(program).then(|| (GapKind::Concurrency, interrupts::SHORTFALL.to_owned()));
    unlikeness(source).map(|message| (GapKind::Machine, message)).into_iter().chain(interrupts)
}

fn unlikeness(source: &Source) -> Option<String> {
    match target_of(source)? {
        (_, Fidelity::Asked | Fidelity::Described) => None,
        (triple, Fidelity::HostMacros) => Some(format!(
            "the build is for {triple}, but the code was read with the macros and the headers of {HOST}"
        )),
        (triple, Fidelity::HostSizes) => Some(format!(
            "the build is for {triple}, which cannot be represented, so the code was checked as {HOST}: \
             `long` and pointers have 8 bytes, and the byte order is little-endian"
        )),
    }
}

/// One of the functions that have joined.
fn ours(program: &Program, symbol: &str) -> Option<FunctionId> {
    program.functions.iter().position(|f| f.symbol == symbol && f.body().is_some()).map(FunctionId::new)
}

/// The declaration of a function that will join.
fn declare(program: &mut Program, symbol: &str) -> FunctionId {
    let entry = program.function(program.entries[0]);
    program.declare(symbol, entry.unit, entry.span)
}

/// Rewrites each body that `wanted` picks. `change` sees the rest of the program.
fn each_body(
    program: &mut Program,
    wanted: impl Fn(&Program, FunctionId) -> bool,
    mut change: impl FnMut(&mut Program, &mut ir::Body),
) {
    let ids: Vec<FunctionId> = program.bodies().map(|(id, _)| id).filter(|&id| wanted(program, id)).collect();
    for id in ids {
        let Some(mut body) = program.function(id).body().cloned() else { continue };
        change(program, &mut body);
        program.functions[id.index()].definition = Definition::Lowered(body);
    }
}

fn mentions(op: &ir::Op, mut wanted: impl FnMut(Operand) -> bool) -> Option<Operand> {
    let mut found = None;
    op.for_each_operand(|operand| found = found.or(wanted(operand).then_some(operand)));
    found
}
