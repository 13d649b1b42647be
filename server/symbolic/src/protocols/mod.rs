//! `protocol-violation`: a call that a rule does not allow on that object, or one that is still owed at exit.
//!
//! ```c
//! fclose(log);
//! fputs("done\n", log);
//! ```

mod built_in;
mod distance;
mod faults;
mod objects;

use std::cmp::Ordering;

use checks::GapKind;
use distance::Distances;
use instrument::Sites;
use ir::{Definition, FunctionId, Operand, Parameter, Point, Program, TypeKind};
pub(crate) use objects::Tracker;
use objects::{Identity, Pending};
use protocol::{Automaton, Key, Rule, When};
use smallvec::SmallVec;
use solver::Compare;

use crate::machine::Machine;
use crate::models::plain_name;
use crate::value::{Provenance, Value};
use crate::{Step, Uses};

/// A function as one rule names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Letter {
    rule: usize,
    function: usize,
}

/// The rules, bound to the functions of one program.
#[derive(Default)]
pub struct Protocols {
    rules: Vec<Rule>,
    /// By `FunctionId`.
    letters: Vec<SmallVec<[Letter; 1]>>,
    distances: Option<Distances>,
}

impl Protocols {
    pub fn new(program: &Program, mut rules: Vec<Rule>) -> Protocols {
        let position = |rule: &Rule, function: &ir::Function| {
            // A program's own `read` or `open` is not the C library's.
            let applies = !rule.is_built_in || matches!(function.definition, Definition::External);
            let name = if rule.is_built_in { plain_name(&function.name) } else { &function.name };
            rule.functions.iter().position(|known| applies && known.name == name)
        };
        rules.retain(|rule| program.functions.iter().any(|function| position(rule, function).is_some()));
        let letters = |function| {
            let letter = |(rule, own)| Some(Letter { rule, function: position(own, function)? });
            rules.iter().enumerate().filter_map(letter).collect()
        };
        Protocols { letters: program.functions.iter().map(letters).collect(), rules, distances: None }
    }

    /// Whether the sites must hold each call of this function, with its arguments and result. The built-in
    /// rules make do with the sites that there are.
    pub fn needs(&self, function: FunctionId) -> bool {
        self.letters_of(function).iter().any(|letter| !self.rules[letter.rule].is_built_in)
    }

    /// Has each decision tell how far its other side is from a violation.
    pub fn guide(&mut self, program: &Program, sites: &Sites, by_built_in: bool) {
        let rules = (0..self.rules.len()).filter(|&rule| by_built_in || !self.rules[rule].is_built_in);
        self.distances = Distances::of(self, program, sites, rules.collect());
    }

    fn letters_of(&self, function: FunctionId) -> &[Letter] {
        self.letters.get(function.index()).map_or(&[], |letters| letters)
    }

    fn function(&self, letter: Letter) -> &protocol::Function {
        &self.rules[letter.rule].functions[letter.function]
    }
}

impl Machine<'_, '_> {
    /// Takes a call that is about to run. One that needs its result waits for [`Self::end_watched_calls`].
    pub(crate) fn watch_call(&mut self, callee: FunctionId, arguments: &[Option<Value>]) -> Step {
        self.watch(callee, arguments, self.state.frames.len(), false)
    }

    /// Takes a function that the library has just called, such as a handler of `atexit`.
    pub(crate) fn watch_callback(&mut self, callee: FunctionId) -> Step {
        if !self.cx.protocols.needs(callee) {
            return Ok(());
        }
        let argument = |parameter: &Parameter| match *parameter {
            Parameter::Scalar(reg) => Some(self.state.frame().regs[reg.index()].value),
            Parameter::Record(..) => None,
        };
        let arguments: Vec<_> = self.body().parameters.iter().map(argument).collect();
        self.watch(callee, &arguments, self.state.frames.len() - 1, true)
    }

    fn watch(
        &mut self,
        callee: FunctionId,
        arguments: &[Option<Value>],
        depth: usize,
        is_callback: bool,
    ) -> Step {
        if self.cx.protocols.letters_of(callee).is_empty() {
            return Ok(());
        }
        let (protocols, call) = (self.cx.protocols.clone(), self.state.frames[depth - 1].point());
        let place = self.key(checks::Check::ProtocolViolation).point;
        for &letter in protocols.letters_of(callee) {
            let (function, is_built_in) =
                (protocols.function(letter), protocols.rules[letter.rule].is_built_in);
            let mut pending = Pending {
                letter,
                callee,
                call,
                place,
                depth,
                is_callback,
                object: None,
                argument: Value::NULL,
            };
            if let Key::Argument(position) | Key::Through(position) | Key::Out(position) = function.key {
                let Some(argument) = arguments.get(position).copied().flatten() else {
                    if !is_built_in {
                        self.cannot_follow(letter, &format!("it has no argument {}", position + 1));
                    }
                    continue;
                };
                pending.argument = argument;
            }
            if let Key::Through(position) = function.key {
                let Some(held) = self.load_handle(callee, position, pending.argument)? else { continue };
                pending.argument = held;
            }
            if !function.key.makes() {
                pending.object = self.watched_object(letter, pending.argument)?;
                let Some(object) = pending.object else { continue };
                if function.when.is_none() || is_callback {
                    self.advance_protocol(&pending, object)?;
                }
            }
            // The calls inside a function of the program are told from those after it by this entry.
            if !is_built_in || function.key.makes() || function.when.is_some() {
                self.state.protocols.pending.push(pending);
            }
        }
        Ok(())
    }

    /// Takes the watched calls that have returned, or that a `longjmp` has left.
    #[inline]
    pub(crate) fn end_watched_calls(&mut self) -> Step {
        while let Some(pending) = self.state.protocols.pending.last() {
            let depth = self.state.frames.len();
            let is_running = self.state.frame().waiting.is_some() && !pending.is_callback;
            if depth > pending.depth || depth == pending.depth && is_running {
                break;
            }
            let pending = *pending;
            self.state.protocols.pending.pop();
            let after = self
                .cx
                .sites
                .of(pending.call.function)
                .and_then(|f| *f.next.get(pending.call.pc.index() + 1)?);
            if depth == pending.depth && !pending.is_callback && self.state.frame().pc == after {
                self.end_watched_call(&pending)?;
            }
        }
        Ok(())
    }

    fn end_watched_call(&mut self, pending: &Pending) -> Step {
        let protocols = self.cx.protocols.clone();
        let function = protocols.function(pending.letter);
        let register = self.cx.program.instr(pending.call).op.defines();
        let is_read = function.when.is_some() || function.key == Key::Return;
        let result = register.filter(|_| is_read).map(|reg| self.operand(Operand::Reg(reg)));
        if let (Some(when), Some(result)) = (function.when, result)
            && !self.passes(when, result)?
        {
            return Ok(());
        }
        let handle = match (function.key, result) {
            (Key::Return, Some(result)) => result,
            (Key::Return, None) => {
                self.lose_new_object(pending);
                return Ok(());
            }
            (Key::Out(position), _) => match self.load_handle(pending.callee, position, pending.argument)? {
                Some(handle) => handle,
                None => return Ok(()),
            },
            _ => {
                let counts_now = pending.object.filter(|_| function.when.is_some());
                return counts_now.map_or(Ok(()), |object| self.advance_protocol(pending, object));
            }
        };
        if handle.unset != 0 || function.when.is_none() && self.is_failure(pending, handle)? {
            return Ok(());
        }
        let object = self.identify(handle)?;
        if handle.provenance == Provenance::None {
            let marked = Value { provenance: Provenance::Handle, ..handle };
            match (function.key, register) {
                (Key::Return, Some(reg)) => self.state.frame_mut().regs[reg.index()].value = marked,
                _ => self.store(pending.argument, marked)?,
            }
        }
        self.depend(Uses::PROTOCOLS);
        self.state.protocols.renew(&protocols, pending.letter.rule, object);
        self.advance_protocol(pending, object)
    }

    /// The program has dropped the result, so any finished handle may be in use again.
    fn lose_new_object(&mut self, pending: &Pending) {
        let protocols = self.cx.protocols.clone();
        self.depend(Uses::PROTOCOLS);
        self.state.protocols.forget_finished(&protocols, pending.letter.rule);
        if matches!(self.result_type(pending.callee), Some(TypeKind::Void)) {
            self.cannot_follow(pending.letter, "it returns nothing");
        }
    }

    fn passes(&mut self, when: When, result: Value) -> Step<bool> {
        let result = Value { unset: 0, ..self.resize(result, 64, true) };
        let bound = Value::word(when.bound as u64);
        let condition = match when.order {
            Ordering::Less => self.compare(Compare::SignedLess, result, bound),
            Ordering::Equal => self.equal(result, bound),
            Ordering::Greater => self.compare(Compare::SignedLess, bound, result),
        };
        Ok(self.case(condition)? == when.holds)
    }

    /// By C's habit, a function that could make no object gives a null pointer or a negative number.
    fn is_failure(&mut self, pending: &Pending, handle: Value) -> Step<bool> {
        let ty = match self.cx.protocols.function(pending.letter).key {
            Key::Out(position) => self.pointee(pending.callee, position).map(|ty| &ty.kind),
            _ => self.result_type(pending.callee),
        };
        let is_failure = match ty {
            _ if handle.provenance.object().is_some() => Value::FALSE,
            Some(TypeKind::Pointer(_)) | None => self.is_zero(handle),
            Some(TypeKind::Int { signed: false }) => self.is(handle, u128::MAX),
            _ => self.is_negative(handle),
        };
        self.case(is_failure)
    }

    fn load_handle(&mut self, callee: FunctionId, position: usize, pointer: Value) -> Step<Option<Value>> {
        let size = self.pointee(callee, position).map(|ty| ty.size).filter(|size| matches!(size, 1 | 2 | 4));
        if pointer.width != 64 || pointer.unset != 0 || self.is_nothing(pointer)? {
            return Ok(None);
        }
        self.load(pointer, size.unwrap_or(8)).map(Some)
    }

    fn is_nothing(&mut self, pointer: Value) -> Step<bool> {
        let is_null =
            if pointer.provenance.object().is_some() { Value::FALSE } else { self.is_zero(pointer) };
        self.case(is_null)
    }

    /// The object that a call is about, unless the rule leaves this call alone.
    fn watched_object(&mut self, letter: Letter, handle: Value) -> Step<Option<Identity>> {
        let rule = &self.cx.protocols.rules[letter.rule];
        let (has_maker, is_unkeyed) = (rule.has_maker(), rule.functions[letter.function].key == Key::None);
        // Standard streams and the like must not tie merging to the state of other files.
        if handle.unset != 0 || rule.is_built_in && has_maker && handle.provenance != Provenance::Handle {
            return Ok(None);
        }
        self.depend(Uses::PROTOCOLS);
        if has_maker && !self.state.protocols.has_objects(letter.rule)
            || !has_maker && !is_unkeyed && handle.width == 64 && self.is_nothing(handle)?
        {
            return Ok(None);
        }
        let object = self.identify(handle)?;
        let tracker = &self.state.protocols;
        let is_inside = |outer: &Pending| outer.letter.rule == letter.rule && outer.object == Some(object);
        let is_known = !has_maker || tracker.get(letter.rule, object).is_some();
        Ok((is_known && !tracker.pending.iter().any(is_inside)).then_some(object))
    }

    fn identify(&mut self, handle: Value) -> Step<Identity> {
        let number = self.split(handle)? as u64;
        let memory = &self.state.memory;
        let is_inside =
            |&id: &_| handle.width == 64 && number - memory.object(id).base < memory.object(id).size.u64();
        let Some(id) = handle.provenance.object().or_else(|| memory.at(number).filter(is_inside)) else {
            // The same handle may be passed as an `int` and as a `long`.
            return Ok(Identity::number(Value { bits: number.into(), ..handle }.i64() as u64));
        };
        let object = memory.object(id);
        let identity = Identity::inside(id, object.name, number.wrapping_sub(object.base));
        self.keep(Value::pointer(number, id));
        Ok(identity)
    }

    fn advance_protocol(&mut self, call: &Pending, object: Identity) -> Step {
        let (protocols, letter) = (self.cx.protocols.clone(), call.letter);
        let rule = &protocols.rules[letter.rule];
        self.depend(Uses::PROTOCOLS);
        let state =
            self.state.protocols.get(letter.rule, object).map_or(Automaton::START, |known| known.state);
        if let Some(next) = rule.automaton.next(state, letter.function) {
            let thread = if rule.is_built_in { self.thread() } else { 0 };
            self.state.protocols.advance(&protocols, call, object, next, thread);
            return Ok(());
        }
        // Code that the rule does not name may have given out a finished handle's number again.
        let is_reused = rule.has_maker()
            && !rule.functions[letter.function].key.makes()
            && rule.automaton.accepts(state)
            && object.is_number()
            && call.argument.provenance != Provenance::Handle;
        if is_reused || rule.is_built_in && self.is_excused(call, object) {
            self.state.protocols.forget(letter.rule, object);
            return Ok(());
        }
        Err(self.violation(call, object, state))
    }

    fn cannot_follow(&mut self, letter: Letter, why: &str) {
        let protocols = &self.cx.protocols;
        let (function, rule) = (&protocols.function(letter).name, protocols.rules[letter.rule].name());
        self.approximate(
            GapKind::Protocol,
            format!("the protocol `{rule}` finds no key in `{function}`: {why}"),
        );
    }
}

impl<'p> Machine<'_, 'p> {
    fn signature(&self, function: FunctionId) -> &'p TypeKind {
        &self.cx.program.ty(self.cx.program.function(function).ty).kind
    }

    fn result_type(&self, function: FunctionId) -> Option<&'p TypeKind> {
        let TypeKind::Function { result, .. } = self.signature(function) else { return None };
        Some(&self.cx.program.ty(*result).kind)
    }

    fn pointee(&self, function: FunctionId, position: usize) -> Option<&'p ir::Type> {
        let TypeKind::Function { parameters, .. } = self.signature(function) else { return None };
        match self.cx.program.ty(parameters.get(position)?.1).kind {
            TypeKind::Pointer(to) | TypeKind::Array { element: to, .. } => Some(self.cx.program.ty(to)),
            _ => None,
        }
    }
}

/// A call on an object, and where it was made.
type Past = (Point, usize);
