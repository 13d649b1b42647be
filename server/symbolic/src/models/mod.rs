//! Models of the C library, one file for each family. The real function runs too, and a model says what it
//! did in terms of the input.

mod arguments;
mod compare;
mod control;
mod ctype;
mod descriptors;
mod environment;
mod file_use;
mod files;
mod format;
mod heap;
mod math;
mod numbers;
mod print;
mod read;
mod scan;
mod search;
mod sqlite;
mod strings;

use std::sync::LazyLock;

pub(crate) use descriptors::Descriptors;
pub(crate) use file_use::FileUse;
use instrument::{Effects, Source};
use ir::Program;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
pub(crate) use sqlite::Sqlite;
pub use sqlite::needs_sqlite;

use crate::Step;
use crate::fingerprint::fingerprint;
use crate::input::Stream;
use crate::machine::Machine;
use crate::value::Value;

pub(crate) struct Call<'p> {
    pub name: &'p str,
    pub arguments: SmallVec<[Value; 6]>,
    /// The real result, once the model has asked for it.
    pub observed: Option<u128>,
}

pub(crate) enum Returned {
    Value(Value),
    /// The real result, which no input on this path could change.
    Observed,
    /// The model does not cover this call.
    Unmodelled,
    /// The library goes on, and may call back.
    Later,
    /// The call that returns is another one, which the model has made the current site.
    Elsewhere(Value),
}

pub(crate) struct Model {
    /// Separated by spaces.
    names: &'static str,
    effects: Effects,
    /// What it prints may go to a file.
    takes_stream: bool,
    pub run: fn(&mut Machine, &mut Call) -> Step<Returned>,
}

const FAMILIES: &[&[Model]] = &[
    arguments::MODELS,
    compare::MODELS,
    control::MODELS,
    ctype::MODELS,
    environment::MODELS,
    files::MODELS,
    heap::MODELS,
    math::MODELS,
    numbers::MODELS,
    print::MODELS,
    read::MODELS,
    scan::MODELS,
    search::MODELS,
    sqlite::MODELS,
    strings::MODELS,
];

/// A model that only reads its arguments, until the methods below say more.
const fn model(names: &'static str, run: fn(&mut Machine, &mut Call) -> Step<Returned>) -> Model {
    let effects =
        Effects { writes: 0, input: false, allocates: false, remembers: false, prints: false, pauses: false };
    Model { names, effects, takes_stream: false, run }
}

impl Model {
    const fn writes(mut self, argument: u32) -> Model {
        self.effects.writes |= 1 << argument;
        self
    }

    const fn writes_from(mut self, argument: u32) -> Model {
        self.effects.writes |= u32::MAX << argument;
        self
    }

    const fn input(mut self) -> Model {
        self.effects.input = true;
        self
    }

    const fn allocates(mut self) -> Model {
        self.effects.allocates = true;
        self
    }

    const fn remembers(mut self) -> Model {
        self.effects.remembers = true;
        self
    }

    const fn prints(mut self) -> Model {
        self.effects.prints = true;
        self
    }

    const fn prints_to_stream(mut self) -> Model {
        self.takes_stream = true;
        self.prints()
    }

    const fn pauses(mut self) -> Model {
        self.effects.pauses = true;
        self
    }
}

pub(crate) fn find(name: &str) -> Option<&'static Model> {
    static BY_NAME: LazyLock<FxHashMap<&str, &Model>> = LazyLock::new(|| {
        let models = FAMILIES.iter().copied().flatten();
        models.flat_map(|model| model.names.split_whitespace().map(move |name| (name, model))).collect()
    });
    BY_NAME.get(plain_name(name)).copied().or_else(|| sqlite::refusal(name))
}

/// The name without what glibc adds to tell versions of a function apart.
pub(crate) fn plain_name(name: &str) -> &str {
    name.trim_start_matches("__isoc99_").trim_start_matches("__isoc23_").trim_end_matches("_unlocked")
}

/// What the model of this library function does, if it has one.
pub fn effects(name: &str) -> Option<Effects> {
    find(name).map(|model| model.effects)
}

/// As [`effects`], but what this program may read back is not merely printed.
pub fn effects_in(program: &Program) -> impl Fn(&str) -> Option<Effects> + use<> {
    let reads_back = FileUse::of(program).reads_back;
    move |name| {
        let model = find(name)?;
        Some(Effects { prints: model.effects.prints && !(reads_back && model.takes_stream), ..model.effects })
    }
}

impl Call<'_> {
    /// A call with too few arguments gets unset ones.
    fn get(&self, position: usize) -> Value {
        self.arguments.get(position).copied().unwrap_or(Value::unset(64))
    }

    /// The size of a character, which is four for the wide twin of a function.
    fn unit(&self) -> u64 {
        let is_wide = ["wcs", "wmem", "wcp", "wprintf", "wscanf", "putws", "getws"]
            .iter()
            .any(|mark| self.name.contains(mark));
        if is_wide { 4 } else { 1 }
    }
}

impl Machine<'_, '_> {
    /// An argument that must be set, as a number of this width. An undeclared function may get narrower ones.
    fn number(&mut self, call: &Call, position: usize, width: u32) -> Step<Value> {
        let value = self.resize(call.get(position), width, true);
        if value.unset != 0 {
            self.check_set(value, &format!("is passed to `{}`", call.name))?;
        }
        Ok(Value { provenance: Default::default(), ..value })
    }

    fn size(&mut self, call: &Call, position: usize) -> Step<Value> {
        self.number(call, position, 64)
    }

    /// `count * unit`, or a size that nothing has if that wraps.
    fn bytes(&mut self, count: Value, unit: Value) -> Value {
        let (wraps, product) = (
            self.overflows(solver::Binary::Mul, false, count, unit),
            self.binary(solver::Binary::Mul, count, unit),
        );
        let wraps = self.settle(wraps);
        self.ite(wraps, Value::word(u64::MAX), product)
    }

    fn pointer(&mut self, call: &Call, position: usize) -> Value {
        self.resize(call.get(position), 64, false)
    }

    /// The pointer, moved by so many characters.
    fn skip(&mut self, pointer: Value, count: Value, unit: u64) -> Value {
        let bytes = self.times(count, unit);
        self.advance(pointer, bytes)
    }

    fn is_null(&mut self, pointer: Value) -> Step<bool> {
        self.check_set(pointer, "is used as an address here")?;
        let is_null =
            if pointer.provenance.object().is_some() { Value::FALSE } else { self.is_zero(pointer) };
        self.case(is_null)
    }
}

/// What the modelled library remembers of the input, and from one call to the next.
#[derive(Clone)]
pub(crate) struct Library {
    /// The first is standard input.
    pub streams: Vec<Stream>,
    /// The files and environment variables asked for, each with its contents if it has been looked into.
    sources: Vec<(Source, files::Contents)>,
    argument_count: Option<Value>,
    /// Where `strtok` goes on.
    token_end: Value,
    jumps: Vec<control::Jump>,
    /// Standard input is a terminal in raw mode, so the program would wait for ever after its last byte.
    pub awaits_keys: bool,
}
fingerprint!(Library { streams, sources, argument_count, token_end, jumps, awaits_keys });

impl Default for Library {
    fn default() -> Library {
        Library {
            streams: vec![Stream::new(Source::Stdin, None)],
            sources: Vec::new(),
            argument_count: None,
            token_end: Value::NULL,
            jumps: Vec::new(),
            awaits_keys: false,
        }
    }
}
