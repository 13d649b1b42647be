//! Prints the globals, and the tables through which the runtime and its host find things.

use instrument::Edges;
use ir::{Definition, FunctionId, Global, Initial, Program};

use super::frame::REDZONE;
use super::function::{Labels, required_probes};
use super::{Names, Plan};
use crate::channel::near;

/// The linker joins each object's share of it in their order.
const TABLE: &str = ".breachpoint.table,\"aw\",@progbits";

pub fn globals(out: &mut String, Plan { program, names, .. }: &Plan) {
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
        put!(out, "{section}\n.balign {}\n{}:", global.align.max(16), names.global(index));
        let written = if is_zero { 0 } else { contents(out, names, initial) };
        put!(out, ".zero {}", global.size.saturating_sub(written) + REDZONE);
    }
    put!(out, ".data\n__bp_data_end:\n.bss\n__bp_zeros_end:");
}

/// Returns how many bytes it printed.
fn contents(out: &mut String, names: &Names, initial: &Initial) -> u64 {
    let mut addresses: Vec<_> = initial.addresses.iter().collect();
    addresses.sort_by_key(|address| address.offset);
    let mut at = 0;
    for address in addresses {
        bytes(out, &initial.bytes, at, address.offset);
        let word = if address.bytes == 4 { ".long" } else { ".quad" };
        put!(out, "{word} {}+{}", names.get(address.of), address.addend);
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

/// Says where the marks and the counters of each function start.
pub fn bases(out: &mut String, plan: &Plan) {
    let mut define = |name, value| put!(out, ".globl {name}\n.hidden {name}\n.set {name},{value}");
    for (id, _) in plan.program.bodies() {
        let (name, marks) = (plan.names.function(id), plan.coverage.marks_of(id));
        if !marks.is_empty() {
            define(name.marks(), near::MARKS + marks.start);
        }
        if let Some(first) = plan.edges.and_then(|edges| edges.first_of(id)) {
            define(name.counters(), first as usize);
        }
    }
}

/// `__bp_table` holds the address of each function, then of each global, then the number of required probes,
/// then for each of those the address of its function and its own, in four bytes each.
/// `__bp_locate` fills in the addresses that the linker does not know.
pub fn table(out: &mut String, plan @ Plan { program, names, .. }: &Plan) {
    let is_thread_local = |&(_, global): &(usize, &Global)| global.thread_local;
    put!(out, ".text\n.globl __bp_locate,__bp_table,__bp_counters\n__bp_locate:");
    for (index, _) in program.globals.iter().enumerate().filter(is_thread_local) {
        put!(out, "mov %fs:0,%rax\nadd {}@gottpoff(%rip),%rax", names.global(index));
        put!(out, "mov %rax,__bp_table+{}", 8 * (program.functions.len() + index));
    }
    put!(out, "ret\n.data\n.balign 4\n__bp_counters: .long {}", plan.edges.map_or(0, Edges::end));
    put!(out, ".section {TABLE}\n.balign 8\n__bp_table:");
    for (index, has_address) in addressed(program).into_iter().enumerate() {
        let name = names.function(FunctionId::new(index));
        if has_address { put!(out, ".quad {name}") } else { put!(out, ".quad 0") }
    }
    for (index, global) in program.globals.iter().enumerate() {
        if global.thread_local { put!(out, ".quad 0") } else { put!(out, ".quad {}", names.global(index)) }
    }
    let traced = program.bodies().filter_map(|(id, body)| Some((body, plan.sites?.of(id)?)));
    let required = traced.filter(|_| plan.edges.is_none()).map(|(body, sites)| required_probes(body, sites));
    put!(out, ".quad {}", required.sum::<usize>());
}

pub fn breaks(out: &mut String, Labels { breaks, .. }: &Labels) {
    put!(out, ".pushsection {TABLE}");
    for (index, function) in breaks.iter().enumerate() {
        put!(out, ".long {function},.Lb{index}");
    }
    put!(out, ".popsection");
}

/// By `FunctionId`: whether it is defined here or has its address taken.
fn addressed(program: &Program) -> Vec<bool> {
    let taken = program.addressed_functions();
    let has_address = |(index, function): (usize, &ir::Function)| {
        !matches!(function.definition, Definition::External) || taken.contains(&FunctionId::new(index))
    };
    program.functions.iter().enumerate().map(has_address).collect()
}
