//! The registers of devices as input, and the faults that need a value which a device may never give.
//!
//! Data comes from outside, so it may be anything. A register that tells of the device's own state stays in a range that
//! only the data sheet knows. The program shows which is which: it takes data in bytes, or whole once a flag has announced
//! it, while it writes state itself, or finds it packed beside other fields.

use std::ops::Range;

use checks::{Check, GapKind};
use instrument::register::{NOTE_SPENT, NOTE_WRITTEN, Reading};
use rustc_hash::{FxHashMap, FxHashSet};
use solver::{Kind, Model, Term, Var};
use symbolic::{
    Access, Call, Cause, Decision, DecisionKind, Fault, Ledger, Machine, Returned, Spec, Step, Stop, Value,
    spec,
};

pub(crate) const SPECS: &[Spec] = &[
    spec("__bp_register", read).input(),
    spec("__bp_linker_address", |m, call| Ok(Returned::Value(m.unknown_to_host(call.get(0))))),
];

/// Memory keeps what is written. Below its RAM a Cortex-M has flash, and the maker's own constants.
const RAM: Range<u64> = 0x2000_0000..0x4000_0000;
const FLASH: Range<u64> = 1 << 16..RAM.start;
/// The registers of one device lie no further apart.
const NEIGHBOURS: u64 = 0x100;
/// The test of a loop lies among so many decisions before a fault in its body.
const ROUND: usize = 8;
const SHOWN_PLACES: usize = 3;

#[derive(Clone, Default)]
pub(crate) struct Registers {
    /// By address: the first place that took flags or a field from it, and whether another has too.
    unpacked: FxHashMap<u64, (u32, bool)>,
    /// The addresses whose flags it has tested.
    tested: FxHashSet<u64>,
    /// The addresses from which it has taken a byte of data.
    of_data: FxHashSet<u64>,
    /// The address and the place of the last read.
    last: Option<(u64, u32)>,
    /// The values that may not be all that they can be, each with the place of its read.
    doubts: FxHashMap<Var, (Doubt, Option<ir::Point>)>,
    /// What the reads that were input gave, and whether each was of flags.
    samples: Vec<(ir::Point, u64, bool)>,
}

/// Which faults may need a value that a register never has.
#[derive(Clone, Copy)]
enum Doubt {
    /// Any, since it tells of the device's state.
    State,
    /// An assertion that it has kept what was written.
    Kept,
    /// An assertion, or an unset result, where other code has just read the same flags.
    Rechecked,
    /// Its use as an address, and any that needs more than a byte, since the code does not show how many bits it has.
    Word,
}

impl Ledger for Registers {}

impl Registers {
    fn note(&mut self, address: u64, place: u32, is_written: bool, is_in_handler: bool) -> Option<Doubt> {
        let reading = Reading::of(place);
        let last = self.last.replace((address, place));
        let polled = last.filter(|last| Reading::of(last.1) == Reading::Flags).map(|last| last.0);
        let is_packed = matches!(reading, Reading::Flags | Reading::Field | Reading::Fields) && {
            let (first, is_packed) = self.unpacked.entry(address).or_insert((place, false));
            *is_packed |= *first != place;
            *is_packed
        };
        let is_beside = |flags: &u64| (1..NEIGHBOURS).contains(&flags.abs_diff(address));
        let is_sample = polled.iter().any(is_beside);
        self.tested.extend((reading == Reading::Flags).then_some(address));
        if reading == Reading::Byte && is_written && !is_in_handler && !self.tested.iter().any(is_beside) {
            return Some(Doubt::State);
        }
        self.of_data.extend((reading == Reading::Byte).then_some(address));
        match reading {
            Reading::Whole if self.of_data.contains(&address) => None,
            Reading::Flags if last.is_some_and(|last| last.0 == address && last.1 != place) => {
                Some(Doubt::Rechecked)
            }
            Reading::Whole if polled == Some(address) => Some(Doubt::State),
            Reading::Flags if is_written => Some(Doubt::Kept),
            Reading::Fields => Some(Doubt::State),
            Reading::Field if is_written || is_packed => Some(Doubt::State),
            Reading::Whole if is_written && !is_sample => Some(Doubt::State),
            Reading::Whole | Reading::Flags => Some(Doubt::Word),
            _ => None,
        }
    }
}

/// Where the input has run out the runtime picks a likely value, which makes no difference to the paths that follow.
fn read(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (address, place) = (call.get(0).u64(), call.get(2).u64() as u32);
    m.check_registers(call.get(0), call.get(1), Access::Read)?;
    if Reading::of(place) >= Reading::Update {
        // No read set holds what devices were told. An update only hands that on.
        if Reading::of(place) == Reading::Settings {
            m.forbid_interpolant();
            m.note_activity();
        }
        return Ok(Returned::Value(Value::word(m.result(call)? as u64)));
    }
    let note = m.note()?;
    let (is_written, has_cause) = (note & NOTE_WRITTEN != 0 || m.has_written(address), call.get(3).holds());
    let is_memory = RAM.contains(&address)
        || FLASH.contains(&address) && m.program().abi.architecture == ir::Architecture::Arm;
    let doubt = m.ledger_mut::<Registers>().note(address, place, is_written, has_cause);
    let doubt = if is_memory { Some(Doubt::State) } else { doubt };
    if note & NOTE_SPENT != 0 {
        m.approximate_anywhere(
            GapKind::Concretised,
            "where a device was read very often, only the first reads were input",
        );
        m.note_activity();
        return Ok(Returned::Observed);
    }
    let (bytes, usual) = (call.get(1).u64(), m.result(call)? as u64);
    let value = m.take_value_or(bytes as usize, u64::MAX >> (64 - 8 * bytes), usual)?;
    if let (Some(doubt), Some(Kind::Var(var))) = (doubt, value.term.map(|term| m.terms().kind(term))) {
        let place = m.place();
        m.ledger_mut::<Registers>().doubts.insert(var, (doubt, place));
    }
    let sample = m.place().map(|point| (point, value.u64(), Reading::of(place) == Reading::Flags));
    m.ledger_mut::<Registers>().samples.extend(sample);
    Ok(Returned::Value(m.resize(value, 64, false)))
}

pub(crate) fn annotate(m: &Machine, fault: &mut Fault) {
    let (all, mut places) = (&m.ledger::<Registers>().samples, Vec::new());
    let latest = |are_flags| all.iter().rev().filter(move |own| own.2 == are_flags);
    for &(point, ..) in latest(false).chain(latest(true)) {
        if places.len() < SHOWN_PLACES && !places.contains(&point) {
            places.insert(0, point);
        }
    }
    let values = |point| all.iter().filter(|own| own.0 == point).map(|own| own.1).collect();
    fault.samples = places.into_iter().map(|point| (m.program().instr(point).span, values(point))).collect();
}

/// The conditions that lead straight to the fault: its own, the test before an assertion or an unset value, or the bound of its loop.
fn causes(m: &mut Machine, fault: &Fault) -> Vec<Term> {
    if let Some(own) = m.failed_condition().and_then(|condition| condition.term) {
        return vec![own];
    }
    let recent: Vec<Decision> = m.decisions().iter().rev().take(2 * ROUND).copied().collect();
    let is_cause = |(age, own): &(usize, &Decision)| match own.kind {
        DecisionKind::Branch(_)
            if fault.cause == Cause::Abort || fault.key.check == Check::UninitializedRead =>
        {
            *age == 0
        }
        DecisionKind::Branch(_) => recent[age + 1..].iter().any(|earlier| {
            earlier.point == own.point && m.terms().vars(earlier.condition) == m.terms().vars(own.condition)
        }),
        _ => own.point.function == m.point().function && *age == 0,
    };
    let own: Vec<_> = recent.iter().take(ROUND).enumerate().filter(is_cause).collect();
    own.into_iter().map(|(_, own)| m.terms().literal(own.condition, own.holds)).collect()
}

/// Whether the condition can hold while each whole word that it rests on is a byte, as far as equal ones show.
fn needs_only_bytes(m: &mut Machine, cause: Term) -> bool {
    let (vars, mut model) = (m.terms().vars(cause), Model::clone(m.model()));
    let doubts = &m.ledger::<Registers>().doubts;
    let words: Vec<Var> =
        vars.iter().copied().filter(|var| matches!(doubts.get(var), Some((Doubt::Word, _)))).collect();
    (0..=u8::MAX).rev().any(|byte| {
        model.extend(words.iter().map(|&var| (var, byte.into())));
        m.holds_in(&model, cause)
    })
}

pub(crate) fn dismiss(m: &mut Machine, fault: &Fault) -> Option<Stop> {
    (!m.ledger::<Registers>().doubts.is_empty()).then_some(())?;
    let read = causes(m, fault).into_iter().find_map(|cause| {
        let vars = m.terms().vars(cause);
        vars.iter().find_map(|&var| {
            let (doubt, place) = *m.ledger::<Registers>().doubts.get(&var)?;
            let applies = match (doubt, fault.key.check) {
                (Doubt::State, check) => check != Check::UninitializedRead,
                (Doubt::Word, Check::NullDereference) => {
                    m.failed_condition().is_some_and(|own| own.term.is_some())
                }
                (Doubt::Rechecked, Check::UninitializedRead) => true,
                (Doubt::Kept | Doubt::Rechecked, _) => fault.cause == Cause::Abort,
                (Doubt::Word, check) => check != Check::UninitializedRead && !needs_only_bytes(m, cause),
            };
            applies.then_some(place)
        })
    })?;
    let span = m.program().instr(read.unwrap_or(fault.key.point)).span;
    let file = m.program().files[span.file.index()].path.file_name().unwrap_or_default().display();
    let message = format!(
        "a possible `{}` needs a value that the device may never give, in the register that {file}:{} reads",
        fault.key.check.kind(),
        span.line
    );
    Some(m.cut(GapKind::Machine, message))
}
