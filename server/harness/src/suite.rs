//! Writes runs as a test program in plain C, which includes the file under test.

use std::fmt::Write;

use instrument::Input;
use ir::{TypeId, TypeKind};

use crate::callback::Returns;
use crate::emit::Observation;
use crate::shape::{Block, Plan, REPEATS, Slot};
use crate::spell::{self, string};
use crate::types::Types;
use crate::values::{Filling, Invocation, Value};

/// How every suite starts.
pub const MARK: &str = "/* Written by `breachpoint tests`.";

const SUPPORT: &str = concat!(
    include_str!("suite.h"),
    "\n/* What stubs return while handles are made, and the order of those that compare. */\n",
    include_str!("answers.h")
);

pub struct Case<'a> {
    pub plan: &'a Plan,
    pub input: &'a Input,
    pub expectation: Expectation<'a>,
}

pub enum Expectation<'a> {
    /// What the harness observed.
    Results(&'a [Option<Vec<u8>>]),
    /// It fails until this is fixed.
    Fault(&'a report::Finding),
}

/// `source` is the path to include, and `build` the command that builds the suite.
pub fn write(source: &str, build: &str, cases: &[Case]) -> String {
    let mut out = format!("{MARK} Build it with:\n *\n *   {}\n */\n", comment(build));
    put!(out, "{}{SUPPORT}", inclusion(source));
    let (mut names, mut stubs): (Vec<String>, Vec<String>) = Default::default();
    for case in cases {
        let function = case.plan.function();
        let prefix = if let Expectation::Fault(_) = case.expectation { "finding" } else { "test" };
        let name = (1..)
            .map(|n| format!("{prefix}_{function}_{n}"))
            .find(|name| !names.contains(name))
            .unwrap_or_default();
        let mut test = Test {
            plan: case.plan,
            types: case.plan.types(),
            body: String::new(),
            stubs: Vec::new(),
            variables: 0,
        };
        test.case(case);
        for text in test.stubs {
            if !stubs.contains(&text) {
                put!(out, "{text}");
                stubs.push(text);
            }
        }
        if let Expectation::Fault(finding) = case.expectation {
            put!(
                out,
                "/* {} at line {}: {} */",
                finding.kind,
                finding.location.line,
                comment(&finding.message)
            );
        }
        let body = indented(&test.body);
        put!(out, "static void {name}(void) {{\n{body}}}\n");
        names.push(name);
    }
    put!(out, "int main(void) {{\n    int failed = 0;");
    names.iter().for_each(|name| put!(out, "    failed |= bp_run(\"{name}\", {name});"));
    out + "    return failed;\n}\n"
}

pub(crate) fn inclusion(source: &str) -> String {
    format!("#define main bp_unused_main\n#include \"{source}\"\n#undef main\n\n")
}

fn indented(body: &str) -> String {
    let mut depth = 1;
    let indent = |line: &str| {
        depth -= usize::from(line == "}");
        let line = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with("{\n"));
        line
    };
    body.lines().map(indent).collect()
}

pub(crate) fn comment(text: &str) -> String {
    report::printable_line(text).replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?")
}

struct Test<'a> {
    plan: &'a Plan,
    types: Types<'a>,
    body: String,
    stubs: Vec<String>,
    variables: u32,
}

impl Test<'_> {
    fn case(&mut self, case: &Case) {
        let scenario = self.plan.scenario(case.input);
        if !self.plan.callbacks.is_empty() && scenario.rest.iter().any(|&byte| byte != 0) {
            put!(
                self.body,
                "bp_answers = {};\nbp_answers_left = {};",
                string(&scenario.rest),
                scenario.rest.len()
            );
        }
        if !scenario.early.is_empty() {
            put!(self.body, "bp_early = bp_ranks = (const signed char *){};", string(&scenario.early));
        }
        for invocation in &scenario.set_up {
            let arguments = self.arguments(invocation);
            self.call(invocation, &arguments);
        }
        let arguments = self.arguments(&scenario.call);
        if !scenario.early.is_empty() {
            put!(self.body, "bp_early = NULL;");
        }
        let result = self.call(&scenario.call, &arguments);
        if let Some(success) = self.plan.repeats {
            put!(
                self.body,
                "for (int round = 1; round < {REPEATS} && {}; round++) {{",
                success.condition(&result)
            );
            for ((slot, value), name) in
                self.plan.call.arguments.iter().zip(&scenario.call.arguments).zip(&arguments).skip(1)
            {
                let fresh = self.expression(slot.ty, value);
                put!(self.body, "{name} = {fresh};");
            }
            let again = self.call(&scenario.call, &arguments);
            put!(self.body, "{result} = {again};\n}}");
        }
        let unused = format!("(void){result};\n");
        match case.expectation {
            Expectation::Fault(finding) => {
                put!(
                    self.body,
                    "bp_survived({});",
                    u8::from(
                        checks::Check::of_kind(&finding.kind)
                            .is_some_and(|check| check.descriptor().is_visible)
                    )
                )
            }
            Expectation::Results(seen) => {
                if self.body.ends_with(&unused)
                    && seen.get(1).is_some_and(Option::is_some)
                    && self.types.is_number(self.plan.call.result)
                {
                    self.body.truncate(self.body.len() - unused.len());
                }
                for (observation, bytes) in self.plan.observations().into_iter().zip(seen.iter().skip(1)) {
                    bytes.iter().for_each(|bytes| self.expect(&observation, bytes, &result, &arguments));
                }
            }
        }
    }

    fn expect(&mut self, observation: &Observation, bytes: &[u8], result: &str, arguments: &[String]) {
        let of = |parameter: &Option<usize>| parameter.map_or(result, |at| &arguments[at]);
        let condition = match observation {
            Observation::IsNull => format!("{result} {} NULL", if bytes == [0] { "!=" } else { "==" }),
            Observation::Text(parameter) => {
                format!("!strcmp({}, {})", of(parameter), string(&bytes[..bytes.len() - 1]))
            }
            Observation::Number { parameter, member, ty, .. } => {
                let is_behind = parameter.is_some() || self.types.pointee(self.plan.call.result).is_some();
                let place = match (member, is_behind) {
                    (Some(member), true) => format!("{}->{member}", of(parameter)),
                    (Some(member), false) => format!("{result}.{member}"),
                    (None, true) => format!("*{}", of(parameter)),
                    (None, false) => result.to_owned(),
                };
                let bits = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
                match spell::number(self.types, *ty, bits) {
                    nan if nan.contains("nan") => format!("__builtin_isnan({place})"),
                    number => format!("{place} == {number}"),
                }
            }
        };
        put!(self.body, "BP_CHECK({condition});");
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.variables += 1;
        // The names `block_1`, `block_2` and so on are taken.
        format!("{}_{}", if stem == "block" { "the_block" } else { stem }, self.variables)
    }

    /// A variable that can be assigned, and passed as this type.
    fn declare(&self, ty: TypeId, name: &str) -> String {
        let declared = match self.types.target(ty).filter(|_| self.types.pointee(ty).is_none()) {
            Some(to) => self.pointer_to(to, name),
            None => spell::declaration(self.types, ty, name),
        };
        let declared = declared.unwrap_or(format!("void *{name}"));
        match self.types.get(ty) {
            own if own.is_const && !own.name.is_empty() => declared.replacen("const ", "", 1),
            _ => declared.replace(&format!("*const {name}"), &format!("*{name}")),
        }
    }

    fn pointer_to(&self, ty: TypeId, name: &str) -> Option<String> {
        let binds_tighter = self.types.pointee(ty).is_none() && self.types.target(ty).is_some();
        spell::declaration(
            self.types,
            ty,
            &if binds_tighter { format!("(*{name})") } else { format!("*{name}") },
        )
    }

    fn arguments(&mut self, invocation: &Invocation) -> Vec<String> {
        let argument = |(slot, value): (&Slot, &Value)| {
            if self.types.is_record(slot.ty) {
                let name = self.fresh(&slot.name);
                put!(
                    self.body,
                    "{};\nmemset((void *)&{name}, 0, sizeof {name});",
                    self.declare(slot.ty, &name)
                );
                self.store(&name, slot.ty, value);
                return name;
            }
            let expression = self.expression(slot.ty, value);
            if self.types.target(slot.ty).is_none() {
                return expression;
            }
            let name = self.fresh(&slot.name);
            put!(self.body, "{} = {expression};", self.declare(slot.ty, &name));
            name
        };
        invocation.call.arguments.iter().zip(&invocation.arguments).map(argument).collect()
    }

    fn call(&mut self, invocation: &Invocation, arguments: &[String]) -> String {
        let (ty, mut callee) = (invocation.call.result, invocation.call.function.clone());
        // The file under test may not declare it.
        if let Some(symbol) = &invocation.call.symbol {
            callee = format!("bp_{callee}");
            let passed = |ty, name: &str| {
                self.types.target(ty).map_or_else(|| self.declare(ty, name), |_| format!("void *{name}"))
            };
            let parameters = invocation.call.arguments.iter().map(|slot| match self.types.target(slot.ty) {
                Some(_) => "const void *".to_owned(),
                None => self.declare(slot.ty, ""),
            });
            let head = format!("{callee}({})", spell::parameter_list(parameters.collect(), false));
            self.stubs.push(format!("{} __asm__(\"{symbol}\");\n", passed(ty, &head)));
        }
        let text = format!("{callee}({})", arguments.join(", "));
        if self.types.is_void(ty) {
            put!(self.body, "{text};");
            return String::new();
        }
        let name = self.fresh("result");
        put!(self.body, "{} = {text};", self.declare(ty, &name));
        match self.types.get(ty).kind {
            TypeKind::Pointer(to) if self.types.signature(to).is_none() => {
                put!(self.body, "bp_keep({name});")
            }
            TypeKind::Record { .. } => put!(self.body, "bp_bytes((const char *)&{name}, sizeof {name});"),
            _ => put!(self.body, "(void){name};"),
        }
        name
    }

    /// Sets the object at this place, which holds zeros.
    fn store(&mut self, place: &str, ty: TypeId, value: &Value) {
        match value {
            Value::Zero | Value::Number(0) => {}
            Value::Items(element, items) => items
                .iter()
                .enumerate()
                .for_each(|(at, item)| self.store(&format!("{place}[{at}]"), *element, item)),
            Value::Record(members) => {
                let start = place
                    .strip_suffix("[0]")
                    .filter(|_| !place.contains(['.', '>']))
                    .map_or(format!("{place}."), |pointer| format!("{pointer}->"));
                for (slot, value) in members {
                    self.store(&format!("{start}{}", slot.name), slot.ty, value);
                }
            }
            _ => {
                let expression = self.expression(ty, value);
                if self.types.get(ty).is_const {
                    let copy = self.fresh("constant");
                    put!(
                        self.body,
                        "{} = {expression};\nmemcpy((void *)&{place}, &{copy}, sizeof {copy});",
                        self.declare(ty, &copy)
                    );
                } else {
                    put!(self.body, "{place} = {expression};");
                }
            }
        }
    }

    fn expression(&mut self, ty: TypeId, value: &Value) -> String {
        let bytes = |bytes: &[u8]| format!("{}, {}", string(bytes), bytes.len());
        match value {
            Value::Number(bits) => spell::number(self.types, ty, *bits),
            Value::Zero | Value::Items(..) | Value::Record(_) => {
                if self.types.target(ty).is_some() { "NULL" } else { "0" }.to_owned()
            }
            Value::Block(block, filling) => {
                let made = match filling {
                    Filling::Bytes { bytes: own, is_text } => {
                        format!("bp_bytes({}, {})", string(own), own.len() + usize::from(*is_text))
                    }
                    Filling::Path(_, contents) => {
                        format!("bp_named_file({})", contents.as_deref().map_or("NULL, 0".to_owned(), bytes))
                    }
                    Filling::Zeros(size) => format!("bp_zeros({size})"),
                    Filling::Items(items) => return self.items(block, items),
                };
                put!(self.body, "void *block_{} = {made};", block.id.0);
                format!("block_{}", block.id.0)
            }
            Value::Into(block, 0) => format!("(void *)block_{}", block.0),
            Value::Into(block, offset) => format!("(void *)((char *)block_{} + {offset})", block.0),
            Value::File(contents) => format!("bp_file({})", bytes(contents.as_deref().unwrap_or_default())),
            Value::Callback(index) => self.stub(*index),
            Value::Receiver(block) => format!("(void *)&block_{}", block.0),
            Value::Result(invocation) => {
                let arguments = self.arguments(invocation);
                self.call(invocation, &arguments)
            }
            Value::Handle(handle, maker, calls) => {
                let name = format!("block_{}", handle.id.0);
                match &maker.storage {
                    Some(block) => _ = self.items(block, &[Value::Zero]),
                    None => put!(self.body, "void *{name} = NULL;"),
                }
                for (step, invocation) in calls {
                    put!(self.body, "{{");
                    let arguments = self.arguments(invocation);
                    let result = self.call(invocation, &arguments);
                    if let Some(success) = step.success.filter(|_| !result.is_empty()) {
                        put!(self.body, "BP_CHECK({});", success.condition(&result));
                    }
                    if step.gives_object {
                        put!(self.body, "memcpy((void *){name}, &{result}, sizeof {result});");
                    }
                    if step.gives_handle {
                        put!(self.body, "{name} = (void *){result};");
                    }
                    put!(self.body, "}}");
                }
                put!(self.body, "bp_keep({name});");
                name
            }
        }
    }

    fn items(&mut self, block: &Block, items: &[Value]) -> String {
        let (name, element) = (format!("block_{}", block.id.0), block.element);
        let Some(mut declared) = self.pointer_to(element, &name) else {
            put!(self.body, "void *{name} = bp_zeros({});", self.types.size(element) * items.len() as u64);
            return name;
        };
        if self.types.get(self.types.innermost(element)).is_const {
            let is_named = !self.types.get(self.types.innermost(element)).name.is_empty();
            declared = if is_named {
                declared.replacen("const ", "", 1)
            } else {
                declared.replace("*const *", "**")
            };
        }
        let count = if items.len() == 1 { String::new() } else { format!("{} * ", items.len()) };
        put!(self.body, "{declared} = bp_zeros({count}sizeof *{name});");
        items.iter().enumerate().for_each(|(at, item)| self.store(&format!("{name}[{at}]"), element, item));
        format!("(void *){name}")
    }

    fn stub(&mut self, index: usize) -> String {
        let (callback, name) =
            (&self.plan.callbacks[index], format!("stub_{}_{index}", self.plan.function()));
        let parameters = callback.parameters.iter().enumerate();
        let declared = |(at, &ty): (usize, &TypeId)| {
            spell::declaration(self.types, ty, &format!("p{at}")).unwrap_or(format!("void *p{at}"))
        };
        let head = format!(
            "{name}({})",
            spell::parameter_list(parameters.map(declared).collect(), callback.variadic)
        );
        let mut lines: Vec<String> =
            (0..callback.parameters.len()).map(|at| format!("(void)p{at};")).collect();
        lines.extend(callback.body.iter().cloned());
        match &callback.returns {
            Returns::Nothing => {}
            Returns::Pointer(pointer) => lines.push(format!("return {pointer};")),
            Returns::Number => lines.extend([
                format!("{};", self.declare(callback.result, "answer")),
                callback.early_return(self.types),
                "bp_answer(&answer, sizeof answer);".to_owned(),
                "return answer;".to_owned(),
            ]),
        }
        self.stubs.push(format!(
            "static {} {{\n    {}\n}}\n",
            self.declare(callback.result, &head),
            lines.join("\n    ")
        ));
        name
    }
}
