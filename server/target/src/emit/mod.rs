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
mod operand;
mod place;
mod stub;
mod switch;
pub mod visits;
mod wide;

pub use dwarf::Debugging;
use instrument::{Edges, Sites};
use ir::{Definition, FunctionId, Linkage, Operand, Program};
use rustc_hash::FxHashSet;
pub use stub::stubs;

/// What the symbol of a lowered function starts with. Its `FunctionId` follows.
pub const FUNCTION_PREFIX: &str = "__bp_f";

/// GDB's numbers for the registers that hold a probe's tag and value at its breakpoint.
pub const PROBE_REGISTERS: &str = "5 4";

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
}

impl Plan<'_> {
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

pub fn assembly(plan: &Plan) -> String {
    let program = plan.program;
    let mut out = String::new();
    // Files go by number, which keeps their names out of the assembler's and GDB's quoting.
    for index in 0..if plan.edges.is_none() { program.files.len() } else { 0 } {
        match plan.debugging {
            Some(_) => put!(
                out,
                ".file {} {}",
                index + 1,
                dwarf::text(program.files[index].path.as_os_str().as_encoded_bytes())
            ),
            None => put!(out, ".file {} \"{index}\"", index + 1),
        }
    }
    name_symbols(&mut out, plan);
    put!(out, ".text\n.Lcode:");
    let mut labels = function::Labels::default();
    for (id, body) in program.bodies() {
        match plan.edges {
            Some(edges) => fuzzing::emit(&mut out, &mut labels, (plan, edges), id, body),
            None => function::emit(&mut out, &mut labels, plan, id, body),
        }
    }
    if let Some(debugging) = plan.debugging {
        put!(out, ".Lcode_end:\n.data\n.balign 8\n.Lvisits: .quad {}", debugging.stop.1);
        put!(out, ".globl __bp_debugged\n.set __bp_debugged,.Lf{}", debugging.entry.0);
        dwarf::describe(&mut out, program, debugging, |id, body| function::frame(plan, id, body));
        put!(out, ".text");
    }
    if plan.edges.is_some() {
        fuzzing::tables(&mut out, plan);
    }
    match plan.sites {
        Some(_) => data::tables(&mut out, program, &labels, plan.edges.map_or(0, Edges::end)),
        None => plain_start(&mut out, program.entries[0]),
    }
    data::globals(&mut out, program);
    put!(out, ".section .note.GNU-stack,\"\",@progbits");
    out
}

/// Code says `.Lf3` and `.Lg3`. A lowered definition stays local unless something else needs it, so that a
/// program's own `malloc` or `strlen` never serves the C library or the runtime.
fn name_symbols(out: &mut String, plan: &Plan) {
    let program = plan.program;
    let functions = program.functions.iter().map(|f| f.definition.mentions());
    let globals = program.globals.iter().map(|g| g.definition.mentions());
    let mentioned: FxHashSet<Operand> = functions.chain(globals).flatten().copied().collect();
    let injection = |index| plan.sites?.failing.get(&FunctionId::new(index));
    for (index, f) in program.functions.iter().enumerate() {
        injection(index)
            .into_iter()
            .for_each(|own| failing::thunk(out, (&f.name, &f.symbol), &plan.link_name(f), own));
    }
    let mut name = |operand, label: String, symbol: &str, linkage, (lowered, external): (bool, bool)| {
        let symbol = quoted(symbol.as_bytes());
        if !lowered {
            if external && linkage == Linkage::Weak {
                put!(out, ".weak {symbol}");
            }
            put!(out, ".set {label},{symbol}");
        } else if mentioned.contains(&operand) || plan.exports_all && linkage != Linkage::Internal {
            put!(out, ".globl {symbol}\n.set {symbol},{label}");
        }
    };
    for (index, f) in program.functions.iter().enumerate() {
        let operand = Operand::Function(FunctionId::new(index));
        let symbol =
            if injection(index).is_some() { failing::thunk_of(&f.symbol) } else { plan.link_name(f) };
        // What plays the environment is for the program, and would answer the runtime too if it had its name.
        if f.role != ir::Role::Generated
            || f.body().is_none()
            || !crate::runtime::calls(&symbol)
            || symbol.starts_with("__bp_")
        {
            name(operand, format!(".Lf{index}"), &symbol, f.linkage, kind(&f.definition));
        }
    }
    for (index, g) in program.globals.iter().enumerate() {
        let operand = Operand::Global(ir::GlobalId::new(index));
        name(operand, format!(".Lg{index}"), &g.symbol, g.linkage, kind(&g.definition));
    }
}

/// Whether it is lowered, and whether it is external.
fn kind<T>(definition: &Definition<T>) -> (bool, bool) {
    (matches!(definition, Definition::Lowered(_)), matches!(definition, Definition::External))
}

fn plain_start(out: &mut String, entry: FunctionId) {
    put!(out, ".lcomm .Largc,8\n.lcomm .Largv,8\n.globl main,__bp_argc,__bp_argv,__bp_list_variables");
    put!(out, "main: mov %edi,.Largc\nmov %rsi,.Largv\njmp .Lf{}", entry.0);
    put!(out, "__bp_argc: mov .Largc,%eax\nret\n__bp_argv: mov .Largv,%rax\n__bp_list_variables: ret");
}

/// A symbol's name, safe from being read as anything else.
fn quoted(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(name);
    format!("\"{}\"", name.replace(|c: char| c.is_control() || c == '"' || c == '\\', "_"))
}
