//! Prints a program as x86-64 assembly. All that this crate knows of the instruction set is in this module.
//!
//! Assembling takes a tenth of the time that compiling C would, and leaves no room for a compiler to give an
//! instruction another meaning than the IR's.

/// Appends one line of assembly.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        writeln!($out, $($format)*).expect("a string takes any text")
    }};
}

mod abi;
mod call;
mod data;
mod dwarf;
pub mod failing;
mod float;
mod frame;
mod function;
mod fuzzing;
mod integer;
mod names;
mod operand;
pub mod parts;
mod place;
mod stub;
mod switch;
pub mod visits;
mod wide;

pub use dwarf::Debugging;
use instrument::{Edges, Sites};
use ir::{Definition, FunctionId, GlobalId, Linkage, Operand, Program};
pub use names::Names;
use rustc_hash::FxHashSet;
pub use stub::stubs;

use crate::Coverage;

/// GDB's numbers for the registers that hold a probe's tag and value at its breakpoint.
pub const PROBE_REGISTERS: &str = "5 4";

/// But for a debugger, the line tables name this file, whose lines count each function's instructions from 1 for the
/// prologue. They then stay as they are when the source moves.
pub const POSITIONS: &str = "positions";

const NO_EXECUTABLE_STACK: &str = ".section .note.GNU-stack,\"\",@progbits\n";

/// The runtime has the real `main`.
pub const USERS_MAIN: &str = "__bp_main";

pub struct Plan<'a> {
    pub program: &'a Program,
    /// `None` for a plain build, which has no runtime.
    pub sites: Option<&'a Sites>,
    /// For the fuzzing binary, which counts these and has no tracepoints.
    pub edges: Option<&'a Edges>,
    /// Whether a library may name the program's own definitions.
    pub exports_all: bool,
    pub debugging: Option<&'a Debugging<'a>>,
    pub names: Names,
    pub coverage: &'a Coverage,
    /// What natively compiled code names.
    mentioned: FxHashSet<Operand>,
}

impl<'a> Plan<'a> {
    pub fn new(
        program: &'a Program,
        sites: Option<&'a Sites>,
        coverage: &'a Coverage,
        exports_all: bool,
    ) -> Plan<'a> {
        let functions = program.functions.iter().map(|f| f.definition.mentions());
        let globals = program.globals.iter().map(|g| g.definition.mentions());
        let (names, mentioned) = (Names::of(program), functions.chain(globals).flatten().copied().collect());
        Plan { program, sites, edges: None, exports_all, debugging: None, names, coverage, mentioned }
    }

    /// The linker's name for a function that is not lowered.
    pub fn link_name(&self, function: &ir::Function) -> String {
        let is_external = matches!(function.definition, Definition::External);
        match function.symbol.as_str() {
            "main" => USERS_MAIN.to_owned(),
            name => self.wrapper(name).filter(|_| is_external).unwrap_or_else(|| name.to_owned()),
        }
    }

    pub fn wrapper(&self, name: &str) -> Option<String> {
        crate::runtime::wrapper(name, self.edges.is_some()).filter(|_| self.sites.is_some())
    }
}

/// The program as one file, but for the functions of these parts.
pub fn assembly(plan: &Plan, parts: &[Vec<FunctionId>]) -> String {
    let (program, mut out) = (plan.program, String::new());
    for (index, function) in program.functions.iter().enumerate() {
        if let Some(own) = plan.sites.and_then(|sites| sites.failing.get(&FunctionId::new(index))) {
            failing::thunk(&mut out, (&function.name, &function.symbol), &plan.link_name(function), own);
        }
    }
    let own: Vec<_> = program.bodies().map(|(id, _)| id).filter(|_| parts.is_empty()).collect();
    let functions = program.functions.iter().enumerate().filter(|(_, function)| function.body().is_none());
    let functions = functions.map(|(index, _)| Operand::Function(FunctionId::new(index)));
    let globals = (0..program.globals.len()).map(|index| Operand::Global(GlobalId::new(index)));
    functions.chain(globals).for_each(|operand| tie(&mut out, plan, operand));
    if plan.sites.is_some() {
        data::bases(&mut out, plan);
        data::table(&mut out, plan);
    }
    code(&mut out, plan, &own);
    if let Some(debugging) = plan.debugging {
        put!(out, ".Lcode_end:\n.data\n.balign 8\n.Lvisits: .quad {}", debugging.stop.1);
        put!(out, ".globl __bp_debugged\n.set __bp_debugged,{}", plan.names.function(debugging.entry));
        dwarf::describe(&mut out, (program, &plan.names), debugging, |id, body| {
            function::frame(plan, id, body)
        });
        put!(out, ".text");
    }
    if plan.edges.is_some() {
        fuzzing::tables(&mut out, plan);
    }
    if plan.sites.is_none() {
        plain_start(&mut out, plan.names.function(program.entries[0]));
    }
    data::globals(&mut out, plan);
    out + NO_EXECUTABLE_STACK
}

/// Nothing in the text depends on the program's other functions, but through the sites of these.
pub fn part(plan: &Plan, functions: &[FunctionId]) -> String {
    let (mut out, mut seen) = (String::new(), FxHashSet::default());
    for instr in
        functions.iter().filter_map(|&id| plan.program.function(id).body()).flat_map(|body| &body.code)
    {
        instr.op.for_each_operand(|operand| {
            let is_imported = match operand {
                Operand::Function(id) => plan.program.function(id).body().is_none(),
                Operand::Global(id) => !kind(&plan.program.global(id).definition).0,
                _ => false,
            };
            if is_imported && seen.insert(operand) {
                tie(&mut out, plan, operand);
            }
        });
    }
    code(&mut out, plan, functions);
    out + NO_EXECUTABLE_STACK
}

fn code(out: &mut String, plan: &Plan, functions: &[FunctionId]) {
    match plan.debugging {
        Some(_) => {
            for (file, number) in plan.program.files.iter().zip(1..) {
                put!(out, ".file {number} {}", dwarf::text(file.path.as_os_str().as_encoded_bytes()));
            }
        }
        None if plan.edges.is_none() => put!(out, ".file 1 \"{POSITIONS}\""),
        None => {}
    }
    put!(out, ".text\n.Lcode:");
    let mut labels = function::Labels::new(functions.first().map_or(0, |&id| plan.names.function(id).key));
    for &id in functions {
        let body = plan.program.function(id).body().expect("a part has lowered functions");
        tie(out, plan, Operand::Function(id));
        match plan.edges {
            Some(edges) => fuzzing::emit(out, &mut labels, (plan, edges), id, body),
            None => function::emit(out, &mut labels, plan, id, body),
        }
    }
    data::breaks(out, &labels);
}

/// Ties our name for it to the linker's. A lowered definition gets the linker's only if something else needs that, so
/// that a program's own `malloc` or `strlen` never serves the C library or the runtime.
fn tie(out: &mut String, plan: &Plan, operand: Operand) {
    let (symbol, linkage, (lowered, external), is_withheld) = match operand {
        Operand::Function(id) => {
            let function = plan.program.function(id);
            let may_fail = plan.sites.is_some_and(|sites| sites.failing.contains_key(&id));
            let symbol =
                if may_fail { failing::thunk_of(&function.symbol) } else { plan.link_name(function) };
            // What plays the environment is for the program, and would answer the runtime too if it had its name.
            let is_withheld = function.role == ir::Role::Generated
                && !symbol.starts_with("__bp_")
                && crate::runtime::calls(&symbol);
            (symbol, function.linkage, kind(&function.definition), is_withheld)
        }
        Operand::Global(id) => {
            let global = plan.program.global(id);
            (global.symbol.clone(), global.linkage, kind(&global.definition), false)
        }
        _ => return,
    };
    let (name, symbol) = (plan.names.get(operand), quoted(symbol.as_bytes()));
    if !lowered {
        if external && linkage == Linkage::Weak {
            put!(out, ".weak {symbol}");
        }
        return put!(out, ".set {name},{symbol}");
    }
    put!(out, ".globl {name}\n.hidden {name}");
    if !is_withheld && (plan.mentioned.contains(&operand) || plan.exports_all && linkage != Linkage::Internal)
    {
        put!(out, ".globl {symbol}\n.set {symbol},{name}");
    }
}

/// Whether it is lowered, and whether it is external.
fn kind<T>(definition: &Definition<T>) -> (bool, bool) {
    (matches!(definition, Definition::Lowered(_)), matches!(definition, Definition::External))
}

fn plain_start(out: &mut String, entry: names::Name) {
    put!(out, ".lcomm .Largc,8\n.lcomm .Largv,8\n.globl main,__bp_argc,__bp_argv,__bp_list_variables");
    put!(out, "main: mov %edi,.Largc\nmov %rsi,.Largv\njmp {entry}");
    put!(out, "__bp_argc: mov .Largc,%eax\nret\n__bp_argv: mov .Largv,%rax\n__bp_list_variables: ret");
}

/// A symbol's name, safe from being read as anything else.
fn quoted(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(name);
    format!("\"{}\"", name.replace(|c: char| c.is_control() || c == '"' || c == '\\', "_"))
}
