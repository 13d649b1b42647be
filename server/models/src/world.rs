//! Facts about the machine as input, for the environment model in C and for other models.

use checks::GapKind;
use instrument::Source;
use symbolic::{
    Access, Call, Cell, Chunk, Fill, Machine, Returned, Spec, Step, Text, Uses, Value, hash, spec,
};

use crate::fact::fact;
use crate::library::Library;
use crate::paths;

pub(crate) const SPECS: &[Spec] = &[
    spec("__bp_choose", choose).input(),
    spec("__bp_text", text).input(),
    spec("__bp_entropy", entropy).input().writes(0).pauses(),
    spec("__bp_gap", |m, call| gap(m, call, GapKind::Concretised)),
    spec("__bp_machine_gap", |m, call| gap(m, call, GapKind::Machine)),
    spec("__bp_has_zone", from_history).remembers(),
    spec("__bp_changed_folder", |m, call| {
        if m.result(call)? != 0 {
            m.approximate(
                GapKind::Concretised,
                "the name of the working folder was held as it was after `chdir`",
            );
        }
        from_history(m, call)
    })
    .pauses(),
    spec("srand srandom srand48", seed).input().remembers(),
    spec("rand random lrand48", draw).input().remembers(),
];

/// Longer runs of random bytes are held as they are.
const MOST_ENTROPY: u64 = 4096;

fn gap(m: &mut Machine, call: &Call, kind: GapKind) -> Step<Returned> {
    let message = m.pointer(call, 0);
    let message = m.text(message, 1, None)?.shown();
    m.approximate(kind, message);
    Ok(Returned::Observed)
}

fn from_history(m: &mut Machine, _: &mut Call) -> Step<Returned> {
    m.depend(Uses::HISTORY);
    Ok(Returned::Observed)
}

/// The source of this call, by the name in its first argument and the runtime's count.
fn next_of_series(m: &mut Machine, call: &Call) -> Step<Source> {
    let name = m.pointer(call, 0);
    let name = m.text(name, 1, None)?.shown();
    Ok(Source::world(&name, m.note()?))
}

fn constant(m: &mut Machine, call: &Call, position: usize) -> Step<u64> {
    let value = m.size(call, position)?;
    Ok(m.split(value)? as u64)
}

fn choose(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (source, range) = (next_of_series(m, call)?, (constant(m, call, 1)?, constant(m, call, 2)?));
    // What is usual makes no difference to the paths that follow.
    let usual = call.get(3).u64();
    fact(m, &source, range, usual).map(Returned::Value)
}

/// A string of input that the runtime has put at `base`.
pub(crate) fn place_text(m: &mut Machine, chunk: &Chunk, base: u64, label: &str) -> Step<Value> {
    let size = m.plus(chunk.length, 1);
    let pointer = Value::pointer(base, m.library_object(base, label, size, Fill::Byte(0)));
    let text = Text { chars: chunk.bytes.to_vec(), length: chunk.length };
    m.write_text(pointer, &text, text.length, 1, true)?;
    Ok(pointer)
}

fn text(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (source, most, usual) = (next_of_series(m, call)?, constant(m, call, 1)?, m.pointer(call, 2));
    let usual = m.text(usual, 1, None)?.shown();
    let (chunk, base) = (m.take_text(&source, most, Some(usual.as_bytes()))?, m.result(call)? as u64);
    if most == paths::PATH_MAX - 1 {
        let is_path = paths::has_short_names(m, &chunk.bytes, chunk.length);
        m.assume(is_path)?;
    }
    place_text(m, &chunk, base, "the name").map(Returned::Value)
}

fn entropy(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (to, size) = (m.pointer(call, 0), m.size(call, 1)?);
    let (object, offset) = m.region(to, size, Access::Write)?;
    let (size, source) = (m.split(size)? as u64, Source::world("entropy", m.note()?));
    m.result(call)?;
    if size > MOST_ENTROPY {
        m.approximate(
            GapKind::Concretised,
            format!("more than {MOST_ENTROPY} random bytes were held as they were"),
        );
        m.forget(object);
        return Ok(Returned::Observed);
    }
    let mut current = vec![0; size as usize];
    m.read_memory(to.u64(), &mut current);
    let bytes = m.take_exactly(&source, &current)?;
    m.end_source(&source);
    m.write_cells(object, offset, bytes.iter().map(|&byte| Cell::of(byte, 0, 0)));
    Ok(Returned::Observed)
}

/// The runtime cannot tell whether a seed depends on input, so the input must say so.
fn seed(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let (given, source) = (call.get(0), Source::world("fixed-seed", m.note()?));
    let is_fixed =
        given.term.is_none() && !given.guessed && given.uninit == 0 && given.provenance.object().is_none();
    let was_told = m.reads().has_asked_for(&source);
    if was_told && is_fixed != m.part::<Library>().generator.is_some() {
        return Err(m.cut(GapKind::UnmodelledCall, "`rand` gets fixed seeds and others by turns"));
    } else if !was_told {
        let told = fact(m, &source, (0, 1), 0)?;
        let agrees = m.is(told, is_fixed);
        m.assume(agrees)?;
    }
    let library = m.part::<Library>();
    library.generator = is_fixed.then(|| hash((call.name, given.bits)));
    if given.term.is_some() && library.seeds.iter().any(|earlier| earlier.term == given.term) {
        return Err(m.cut(
            GapKind::UnmodelledCall,
            "`rand` gets the same seed from input twice, and would repeat itself",
        ));
    }
    library.seeds.extend(given.term.map(|_| given));
    Ok(Returned::Observed)
}

fn draw(m: &mut Machine, call: &mut Call) -> Step<Returned> {
    let Some(state) = &mut m.part::<Library>().generator else {
        return m.take_value(4, 0x7fff_ffff).map(Returned::Value);
    };
    *state = hash((*state, call.name));
    Ok(Returned::Observed)
}
