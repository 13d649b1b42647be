//! All that is known of one library function. The real function runs too, and a model says what it did in terms of
//! the input.

use instrument::{Effects, Injection, Stream};
use smallvec::SmallVec;

use crate::guide::Step;
use crate::machine::Machine;
use crate::value::Value;
use crate::wrapper::Wrapped;

pub struct Call<'p> {
    /// Without what glibc adds to tell versions apart.
    pub name: &'p str,
    pub callee: ir::FunctionId,
    pub spec: &'static Spec,
    pub arguments: SmallVec<[Value; 6]>,
    /// The size of a character, which is four for the wide twin of a function.
    pub unit: u64,
    /// The real result, once the model has asked for it.
    pub(crate) observed: Option<u128>,
}

pub enum Returned {
    Value(Value),
    /// The real result, which no input on this path could change.
    Observed,
    /// The model does not cover this call.
    Unmodelled,
    /// The library goes on, and may call back.
    Later,
    /// The call that returns is another one, which the model has made the current site.
    Elsewhere(Value),
    /// The model has entered a function, as a new thread does.
    Entered,
}

pub type Model = fn(&mut Machine, &mut Call) -> Step<Returned>;

/// What a call shows about the way that a program uses files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileRole {
    /// It asks for a file's size, or moves about in it.
    Seeks,
    /// It gives something that is there to be written and then read.
    Scratch,
    /// What it prints may go to a file.
    Prints,
}

/// How a function fails, as its manual allows.
#[derive(Clone, Copy)]
pub struct Failing {
    pub errors: &'static [i32],
    pub injection: Injection,
    pub shows: Shows,
}

/// Where a failure can make a difference. It is tried only there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shows {
    InResult,
    /// It leaves something unwritten too.
    Always,
    /// It looks like the end of the file, unless the program asks the stream.
    InStream,
}

#[derive(Clone, Copy)]
pub struct Spec {
    /// Separated by spaces, as are those of its wide twins.
    names: &'static str,
    wide_names: &'static str,
    pub is_modelled: bool,
    pub effects: Effects,
    pub file_role: Option<FileRole>,
    pub failing: Option<Failing>,
    /// What each argument is, for a model that serves many functions.
    pub roles: &'static str,
    pub(crate) wrapped: Option<Wrapped>,
    pub(crate) model: Model,
}

/// A function that only reads its arguments, until the methods of [`Spec`] say more.
pub const fn spec(names: &'static str, model: Model) -> Spec {
    let effects =
        Effects { writes: 0, input: false, allocates: false, remembers: false, prints: false, pauses: false };
    Spec {
        names,
        wide_names: "",
        is_modelled: true,
        effects,
        file_role: None,
        failing: None,
        roles: "",
        wrapped: None,
        model,
    }
}

/// A function that runs on single values, once `checks` has seen its arguments.
pub const fn unmodelled(names: &'static str, checks: Model) -> Spec {
    Spec { is_modelled: false, ..spec(names, checks) }
}

impl Spec {
    pub const fn wide(mut self, names: &'static str) -> Spec {
        self.wide_names = names;
        self
    }

    pub const fn writes(mut self, argument: u32) -> Spec {
        self.effects.writes |= 1 << argument;
        self
    }

    pub const fn writes_from(mut self, argument: u32) -> Spec {
        self.effects.writes |= u32::MAX << argument;
        self
    }

    pub const fn input(mut self) -> Spec {
        self.effects.input = true;
        self
    }

    pub const fn allocates(mut self) -> Spec {
        self.effects.allocates = true;
        self
    }

    pub const fn remembers(mut self) -> Spec {
        self.effects.remembers = true;
        self
    }

    pub const fn prints(mut self) -> Spec {
        self.effects.prints = true;
        self
    }

    pub const fn pauses(mut self) -> Spec {
        self.effects.pauses = true;
        self
    }

    pub const fn roles(mut self, roles: &'static str) -> Spec {
        self.roles = roles;
        self
    }

    /// It may return -1 with one of these errors.
    pub const fn fails(self, errors: &'static [i32]) -> Spec {
        self.fails_with(Some(-1), errors)
    }

    /// With no result, it returns the error.
    pub const fn fails_with(mut self, result: Option<i64>, errors: &'static [i32]) -> Spec {
        let injection = Injection { result, stream: None, size: None, is_late: false };
        self.failing = Some(Failing { errors, injection, shows: Shows::InResult });
        self
    }

    const fn failing_mut(&mut self) -> &mut Failing {
        self.failing.as_mut().expect("`fails` comes first")
    }

    pub const fn shows(mut self, shows: Shows) -> Spec {
        self.failing_mut().shows = shows;
        self
    }

    pub const fn on_stream(mut self, stream: Stream) -> Spec {
        self.failing_mut().injection.stream = Some(stream);
        self
    }

    /// It may also do less than this argument asks for.
    pub const fn or_short(mut self, size: u8) -> Spec {
        self.failing_mut().injection.size = Some(size);
        self
    }

    /// It does its work even when it fails.
    pub const fn late(mut self) -> Spec {
        self.failing_mut().injection.is_late = true;
        self
    }

    pub const fn file_role(mut self, role: FileRole) -> Spec {
        self.file_role = Some(role);
        self
    }

    /// A fault of it inside a thin wrapper is placed at the wrapper's caller.
    pub const fn wrapped(mut self, wrapped: Wrapped) -> Spec {
        self.wrapped = Some(wrapped);
        self
    }

    /// Each name, and what a call by that name is bound to.
    pub fn bindings(&'static self) -> impl Iterator<Item = (&'static str, Binding)> {
        let bind = move |(names, unit): (&'static str, u64)| {
            names.split_whitespace().map(move |name| (name, Binding { spec: self, unit }))
        };
        [(self.names, 1), (self.wide_names, 4)].into_iter().flat_map(bind)
    }
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub spec: &'static Spec,
    pub unit: u64,
}

impl Call<'_> {
    pub fn run_model(&mut self, m: &mut Machine) -> Step<Returned> {
        (self.spec.model)(m, self)
    }

    /// A call with too few arguments gets uninitialised ones.
    pub fn get(&self, position: usize) -> Value {
        self.arguments.get(position).copied().unwrap_or(Value::uninit(64))
    }
}

impl Machine<'_, '_> {
    /// An argument that must be set, as a number of this width. An undeclared function may get narrower ones.
    pub fn number(&mut self, call: &Call, position: usize, width: u32) -> Step<Value> {
        let value = self.resize(call.get(position), width, true);
        if value.uninit != 0 {
            self.check_set(value, &format!("is passed to `{}`", call.name))?;
        }
        Ok(Value { provenance: Default::default(), ..value })
    }

    pub fn size(&mut self, call: &Call, position: usize) -> Step<Value> {
        self.number(call, position, 64)
    }

    pub fn pointer(&mut self, call: &Call, position: usize) -> Value {
        self.resize(call.get(position), 64, false)
    }

    pub fn is_null(&mut self, pointer: Value) -> Step<bool> {
        self.check_set(pointer, "is used as an address here")?;
        let is_null =
            if pointer.provenance.object().is_some() { Value::FALSE } else { self.is_zero(pointer) };
        self.case(is_null)
    }

    /// What the real function returned. The program has then run it, so every check must come before.
    pub fn result(&mut self, call: &mut Call) -> Step<u128> {
        if call.observed.is_none() {
            call.observed = Some(self.observe_result()?.unwrap_or_default());
        }
        Ok(call.observed.unwrap_or_default())
    }
}
