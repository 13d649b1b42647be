//! A thunk before each function that may fail. It lets `runtime/failure.c` see the call, and answer it.

use instrument::{Injection, Stream};

use super::quoted;

/// The symbol that calls of the function go to.
pub fn thunk_of(symbol: &str) -> String {
    format!("__bp_may_fail_{symbol}")
}

/// The symbols that the headers of the C library may put in place of a function's name.
pub fn symbols_of(function: &str) -> [String; 5] {
    [("", ""), ("", "64"), ("", "_unlocked"), ("__isoc99_", ""), ("__isoc23_", "")]
        .map(|(before, after)| format!("{before}{function}{after}"))
}

/// `function` is the name that the source calls, and `target` is what the thunk calls. Each thunk counts its own calls.
pub fn thunk(out: &mut String, (function, symbol): (&str, &str), target: &str, injection: &Injection) {
    const REGISTERS: [&str; 7] = ["rdi", "rsi", "rdx", "rcx", "r8", "r9", "rax"];
    const NO_ARGUMENT: u8 = 8;
    let (name, target) = (quoted(thunk_of(symbol).as_bytes()), quoted(target.as_bytes()));
    let stream = injection.stream.map_or(NO_ARGUMENT, |stream| match stream {
        Stream::Argument(position) => position,
        Stream::Input => 6,
        Stream::Output => 7,
    });
    let (size, result) = (injection.size.unwrap_or(NO_ARGUMENT), injection.result.unwrap_or_default());
    put!(
        out,
        ".pushsection .data.{symbol}.failing,\"aw\"\n1: .asciz {}\n.balign 8",
        quoted(ir::plain_name(function).as_bytes())
    );
    put!(out, "2: .quad 1b,{target},{result},0");
    put!(
        out,
        ".byte {stream},{size},{},{}",
        u8::from(injection.is_late),
        u8::from(injection.result.is_none())
    );
    put!(
        out,
        ".section .text.{symbol}.failing,\"ax\"\n.globl {name}\n{name}:\n.cfi_startproc\nsub $200,%rsp\n.cfi_def_cfa_offset 208"
    );
    let places = || {
        let integers = REGISTERS.iter().zip(0..).map(|(name, at)| ("mov", format!("%{name}"), 8 * at));
        integers.chain((0..8).map(|at| ("movaps", format!("%xmm{at}"), 64 + 16 * at)))
    };
    places().for_each(|(copy, register, at)| put!(out, "{copy} {register},{at}(%rsp)"));
    put!(out, "lea 2b(%rip),%rdi\nmov %rsp,%rsi\ncall __bp_inject\nmov %eax,%r11d");
    places().for_each(|(copy, register, at)| put!(out, "{copy} {at}(%rsp),{register}"));
    put!(
        out,
        "add $200,%rsp\n.cfi_def_cfa_offset 8\ntest %r11b,%r11b\njnz 3f\njmp {target}\n3: ret\n.cfi_endproc\n.popsection"
    );
}
