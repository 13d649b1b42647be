//! Definitions for the symbols that nobody defines: functions that return zero, and variables that hold it.

use ir::{Op, Operand, Passing, Program, Ty};
use rustc_hash::FxHashMap;

use super::call::passing_to;
use super::quoted;

/// The least room for a variable, whose declaration may give no size.
const ROOM: u64 = 4096;

pub fn stubs(program: &Program, symbols: &[String]) -> String {
    let mut results = FxHashMap::default();
    for (_, body) in program.bodies() {
        for instr in &body.code {
            if let Op::Call(call) = &instr.op
                && let (Operand::Function(callee), Some(to)) = (call.callee, call.result)
            {
                results.insert(&program.function(callee).symbol, passing_to(body, to));
            }
        }
    }
    let globals: FxHashMap<_, _> = program.globals.iter().map(|global| (&global.symbol, global)).collect();
    let mut out = String::new();
    for symbol in symbols {
        let name = quoted(symbol.as_bytes());
        put!(out, ".globl {name}");
        if let Some(global) = globals.get(symbol) {
            let section = if global.thread_local { ".section .tbss,\"awT\",@nobits" } else { ".bss" };
            put!(out, "{section}\n.balign 64\n{name}:\n.zero {}", global.size.max(ROOM));
            continue;
        }
        put!(out, ".text\n{name}:\nxor %eax,%eax\nxor %edx,%edx\npxor %xmm0,%xmm0\npxor %xmm1,%xmm1");
        match results.get(symbol) {
            Some(Passing::Scalar(Ty::F80)) => put!(out, "fldz"),
            Some(Passing::Record(shape)) if shape.classes.is_none() => {
                put!(out, "mov %rdi,%rdx\nmov ${},%rcx\nrep stosb\nmov %rdx,%rax", shape.size);
            }
            _ => {}
        }
        put!(out, "ret");
    }
    out + super::NO_EXECUTABLE_STACK
}
