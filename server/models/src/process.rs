//! Arguments, environment variables and plain values as input.

use checks::GapKind;
use instrument::{NOTE_REAL, Source};
use solver::ValueSet;
use symbolic::{
    ARGUMENT_CAPACITIES, Call, Cell, DecisionKind, Fill, Machine, Piece, Provenance, Returned, Spec, Step,
    Uses, Value, spec,
};

use crate::library::Library;
use crate::world::place_text;

pub(crate) const SPECS: &[Spec] = &[
    spec("__bp_argc", |m, _| {
        let (count, _) = arguments(m)?;
        Ok(Returned::Value(m.plus(count, 1)))
    })
    .input(),
    spec("__bp_argv", argv).input().pauses(),
    spec("getenv secure_getenv", getenv).input(),
    spec("__bp_value", value).input().writes(0),
    spec("__bp_round", |m, _| match m.note()? {
        0 => Ok(Returned::Observed),
        _ => {
            m.approximate_anywhere(
                GapKind::LongPath,
                "runs were ended after 4,096 rounds and interrupts with no input",
            );
            Err(symbolic::Stop::Excluded)
        }
    }),
];

/// The kernel takes no longer argument or variable.
const STRING_ROOM: u64 = (1 << 17) - 1;
const MOST_ARGUMENTS: u64 = 1 << 16;

/// How many follow the name, and how many may on this path.
fn arguments(m: &mut Machine) -> Step<(Value, u64)> {
    if let Some(known) = m.part::<Library>().arguments {
        return Ok(known);
    }
    let room = ARGUMENT_CAPACITIES[ARGUMENT_CAPACITIES.len() - 1];
    let given =
        (1..=room).take_while(|&n| m.input().contains_key(&Source::Argument(n as u32))).count() as u64;
    let count = m.fresh(32, ValueSet::between(0, MOST_ARGUMENTS), given)?;
    let mut listed = 0;
    for (position, capacity) in ARGUMENT_CAPACITIES.into_iter().enumerate() {
        // A longer input is written from these pieces, so they reach to the next capacity.
        let next = ARGUMENT_CAPACITIES.get(position + 1).copied().unwrap_or(capacity);
        for n in std::mem::replace(&mut listed, next) + 1..=next {
            let exists = m.at_most(Value::int(n as i32), count);
            let exists = m.term(exists);
            m.reads().add(&Source::Argument(n as u32), Piece::Exists(exists));
        }
        let fits = m.at_most(count, Value::int(capacity as i32));
        if m.decide(DecisionKind::Capacity(capacity), fits)? {
            m.part::<Library>().arguments = Some((count, capacity));
            break;
        }
    }
    Ok(m.part::<Library>().arguments.unwrap_or((count, room)))
}

/// Whether an argument is there is decided when the program loads its pointer, so those that it ignores add no paths.
fn argv(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let ((count, capacity), first, room) = (arguments(m)?, m.note()?, m.note()?);
    let (base, wide) = (m.result(call)? as u64, m.resize(count, 64, false));
    let entries = m.plus(wide, 2);
    let size = m.times(entries, 8);
    let array = m.library_object(base, "argv", size, Fill::Byte(0));
    for n in 0..=capacity + 1 {
        let address = first.wrapping_add(n.wrapping_mul(room));
        // The entry after the last is null only because of the capacity, which a test of it must be seen to rest on.
        let text = if n > capacity {
            Value::word(address)
        } else {
            let chunk =
                m.take_text(&Source::Argument(n as u32), STRING_ROOM, (n == 0).then_some(b"program"))?;
            place_text(m, &chunk, address, &format!("argv[{n}]"))?
        };
        let exists = if n == 0 { Value::TRUE } else { m.at_most(Value::int(n as i32), count) };
        let provenance = if exists.holds() { text.provenance } else { Provenance::Null };
        let cell = |part| Cell {
            provenance,
            ..m.choose_cell(exists, Cell::of(text, part, 0), Cell::of(Value::NULL, part, 0), true)
        };
        let cells: Vec<Cell> = (0..8).map(cell).collect();
        m.write_cells(array, 8 * n, cells);
    }
    Ok(Returned::Value(Value::pointer(base, array)))
}

fn getenv(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let name = m.pointer(call, 0);
    let name = m.text(name, 1, None)?;
    if name.is_symbolic() {
        m.approximate(GapKind::Concretised, "the name of an environment variable depends on input");
    }
    if let Some(&lent) = m.part::<Library>().lent_variables.get(&name.shown()) {
        m.locate(lent, symbolic::Access::Read)?;
    }
    // `setenv` and its kin have no model.
    m.depend(Uses::HISTORY);
    if m.note()? == NOTE_REAL {
        return Ok(Returned::Value(Value::guess(m.result(call)?, 64)));
    }
    let name = name.shown();
    if let Some(known) = m.part::<Library>().variables.get(&name) {
        return Ok(Returned::Value(known.map_or(Value::NULL, |(pointer, _)| pointer)));
    }
    let (source, mut known) = (Source::Environment(name.clone()), None);
    if m.is_present(&source)? {
        let (chunk, base) = (m.take_text(&source, STRING_ROOM, None)?, m.result(call)? as u64);
        known = Some((place_text(m, &chunk, base, &format!("the value of {name}"))?, chunk.length));
    }
    m.part::<Library>().variables.insert(name, known);
    Ok(Returned::Value(known.map_or(Value::NULL, |(pointer, _)| pointer)))
}

fn value(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, size) = (m.pointer(call, 0), m.size(call, 1)?);
    let size = m.split(size)? as u64;
    let step = if size.is_power_of_two() && size <= 8 { size } else { 1 };
    for offset in (0..size).step_by(step as usize) {
        let (value, at) =
            (m.take_value(step as usize, u64::MAX >> (64 - 8 * step))?, m.advance(to, Value::word(offset)));
        m.store(at, value)?;
    }
    Ok(Returned::Observed)
}
