//! Prints the globals, and the tables through which the runtime and its host find things.

use ir::{Definition, Global, Initial, Operand, Program};

use super::frame::REDZONE;
use super::function::Labels;

pub fn globals(out: &mut String, program: &Program) {
    put!(out, ".globl __bp_data,__bp_data_end,__bp_zeros,__bp_zeros_end");
    put!(out, ".data\n__bp_data: .zero {REDZONE}\n.bss\n__bp_zeros: .zero {REDZONE}");
    put!(out, ".section .rodata\n.zero {REDZONE}");
    for (index, global) in program.globals.iter().enumerate() {
        let Definition::Lowered(initial) = &global.definition else { continue };
        let is_zero = initial.addresses.is_empty() && initial.bytes.iter().all(|&byte| byte == 0);
        let section = match (global.thread_local, global.read_only, is_zero) {
            (true, ..) => ".section .tdata,\"awT\",@progbits",
            (_, true, _) => ".section .rodata",
            (.., true) => ".bss",
            _ => ".data",
        };
        put!(out, "{section}\n.balign {}\n.Lg{index}:", global.align.max(16));
        let written = if is_zero { 0 } else { contents(out, initial) };
        put!(out, ".zero {}", global.size.saturating_sub(written) + REDZONE);
    }
    put!(out, ".data\n__bp_data_end:\n.bss\n__bp_zeros_end:");
}

/// Returns how many bytes it printed.
fn contents(out: &mut String, initial: &Initial) -> u64 {
    let mut addresses: Vec<_> = initial.addresses.iter().collect();
    addresses.sort_by_key(|address| address.offset);
    let mut at = 0;
    for address in addresses {
        bytes(out, &initial.bytes, at, address.offset);
        let word = if address.bytes == 4 { ".long" } else { ".quad" };
        match address.of {
            Operand::Function(id) => put!(out, "{word} .Lf{}+{}", id.0, address.addend),
            Operand::Global(id) => put!(out, "{word} .Lg{}+{}", id.0, address.addend),
            _ => unreachable!("only globals and functions have an address at start-up"),
        }
        at = address.offset + u64::from(address.bytes);
    }
    let end = at.max(initial.bytes.len() as u64);
    bytes(out, &initial.bytes, at, end);
    end
}

fn bytes(out: &mut String, all: &[u8], start: u64, end: u64) {
    let given = &all[all.len().min(start as usize)..all.len().min(end as usize)];
    for line in given.chunks(1024) {
        out.push_str(".ascii \"");
        for &byte in line {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => out.push(char::from(byte)),
                _ => {
                    out.push('\\');
                    out.extend([byte >> 6, byte >> 3 & 7, byte & 7].map(|digit| char::from(b'0' + digit)));
                }
            }
        }
        out.push_str("\"\n");
    }
    if start + (given.len() as u64) < end {
        put!(out, ".zero {}", end - start - given.len() as u64);
    }
}

/// `__bp_table` holds the address of each function, then of each global, then the number of required probes,
/// then for each of those the address of its function and its own, in four bytes each.
/// `__bp_locate` fills in the addresses that the linker does not know.
pub fn tables(out: &mut String, program: &Program, Labels { breaks, .. }: &Labels, counters: u32) {
    let is_thread_local = |&(_, global): &(usize, &Global)| global.thread_local;
    put!(out, ".globl __bp_locate,__bp_table\n__bp_locate:");
    for (index, _) in program.globals.iter().enumerate().filter(is_thread_local) {
        put!(out, "mov %fs:0,%rax\nadd .Lg{index}@gottpoff(%rip),%rax");
        put!(out, "mov %rax,__bp_table+{}", 8 * (program.functions.len() + index));
    }
    put!(out, "ret\n.data\n.balign 8\n__bp_table:");
    for (index, has_address) in addressed(program).into_iter().enumerate() {
        if has_address { put!(out, ".quad .Lf{index}") } else { put!(out, ".quad 0") }
    }
    for (index, global) in program.globals.iter().enumerate() {
        if global.thread_local { put!(out, ".quad 0") } else { put!(out, ".quad .Lg{index}") }
    }
    put!(out, ".quad {}", breaks.len());
    for (index, function) in breaks.iter().enumerate() {
        put!(out, ".long .Lf{},.Lb{index}", function.0);
    }
    put!(out, ".globl __bp_counters\n__bp_counters: .long {counters}");
}

/// By `FunctionId`: whether it is defined here or has its address taken.
fn addressed(program: &Program) -> Vec<bool> {
    let is_defined = |function: &ir::Function| !matches!(function.definition, Definition::External);
    let mut addressed: Vec<bool> = program.functions.iter().map(is_defined).collect();
    let mut mark = |operand| {
        if let Operand::Function(id) = operand {
            addressed[id.index()] = true;
        }
    };
    for instr in program.bodies().flat_map(|(_, body)| &body.code) {
        match &instr.op {
            ir::Op::Call(call) => call.arguments.iter().for_each(|argument| mark(argument.operand())),
            op => op.for_each_operand(&mut mark),
        }
    }
    for global in &program.globals {
        if let Definition::Lowered(initial) = &global.definition {
            initial.addresses.iter().for_each(|address| mark(address.of));
        }
    }
    addressed
}
