//! Prints one function of the fuzzing binary: no tracepoints, a counter on each edge, and checks where the analysis left one.

mod access;
mod branch;
mod hazards;

use instrument::{Edges, FunctionSites, Site, Way};
use ir::{Body, Definition, FunctionId, Op, Operand, Pc, Point, RegId};

use super::Plan;
use super::frame::Frame;
use super::function::{Emitter, Labels, targets};
use crate::channel::near;
use crate::{Coverage, runtime};

/// How a register of the IR is used.
#[derive(Clone, Copy, Default)]
struct Usage {
    reads: u32,
    writes: u32,
    /// Of its last write.
    pc: usize,
    is_declared_uninitialised: bool,
}

struct Printer<'a> {
    e: Emitter<'a>,
    edges: &'a Edges,
    first_counter: u32,
    coverage: &'a Coverage,
    sites: Option<&'a FunctionSites>,
    is_target: Vec<bool>,
    usage: Vec<Usage>,
    /// Code that seldom runs, which follows the function.
    cold: String,
}

pub fn emit(
    out: &mut String,
    labels: &mut Labels,
    (plan, edges): (&Plan, &Edges),
    id: FunctionId,
    body: &Body,
) {
    let is_target = targets(body);
    let mut frame = Frame::of(body, None, &is_target);
    if !may_return_twice(plan, body) {
        frame.promote_variables(body);
    }
    let e = Emitter::new(out, labels, (plan, id, body), frame);
    let sites = plan.sites.and_then(|sites| sites.of(id));
    let (first_counter, coverage) = (edges.first_of(id).unwrap_or(0), plan.coverage);
    Printer { e, edges, first_counter, coverage, sites, is_target, usage: usage(body), cold: String::new() }
        .function();
}

/// The ends of the globals, and the allocator under its usual names.
pub fn tables(out: &mut String, plan: &Plan) {
    let program = plan.program;
    for name in runtime::allocator() {
        let is_own = |function: &ir::Function| {
            function.symbol == name && !matches!(function.definition, Definition::External)
        };
        // A program that gives the C library its own allocator has defined the name already.
        if program.functions.iter().any(is_own) {
            put!(out, ".ifndef {name}\n.weak {name}\n{name}: jmp __bp_interposed_{name}\n.endif");
        } else {
            put!(out, ".globl {name}\n{name}: jmp __bp_interposed_{name}");
        }
    }
    put!(out, ".pushsection .rodata\n.balign 8\n.globl __bp_ends\n__bp_ends:");
    for (index, global) in program.globals.iter().enumerate() {
        if let (Definition::Lowered(initial), false) = (&global.definition, global.thread_local) {
            put!(out, ".quad {}+{}", plan.names.global(index), global.size.max(initial.bytes.len() as u64));
        }
    }
    put!(out, ".quad 0\n.popsection");
}

fn may_return_twice(plan: &Plan, body: &Body) -> bool {
    body.code.iter().any(|instr| match &instr.op {
        Op::Call(call) => {
            matches!(call.callee, Operand::Function(id) if ["setjmp", "context"].iter().any(|part| plan.program.function(id).name.ends_with(part)))
        }
        _ => false,
    })
}

fn usage(body: &Body) -> Vec<Usage> {
    let mut all = vec![Usage::default(); body.regs.len()];
    for parameter in &body.parameters {
        if let ir::Parameter::Scalar(reg) = parameter {
            all[reg.index()].writes = 2;
        }
    }
    for (pc, instr) in body.code.iter().enumerate() {
        instr.op.for_each_operand(|operand| {
            if let Operand::Reg(reg) = operand {
                all[reg.index()].reads += 1;
            }
        });
        if let Some(own) = instr.op.defines().map(|reg| &mut all[reg.index()]) {
            (own.writes, own.pc) = (own.writes + 1, pc);
            own.is_declared_uninitialised |= matches!(instr.op, Op::Uninit(_));
        }
    }
    all
}

impl<'a> Printer<'a> {
    fn function(mut self) {
        let (id, body) = (self.e.id, self.e.body);
        self.prologue();
        let arrivals = self.arrivals();
        let mut marked = self.coverage.starts_in(id).peekable();
        let mut next = 0;
        for (pc, instr) in body.code.iter().enumerate() {
            if self.is_target[pc] {
                put!(self.e.out, ".L{}_{pc}:", self.e.number);
                self.e.left_in_rax = None;
            }
            if let Some(counter) = arrivals[pc] {
                self.count(counter);
            }
            // Two instructions that are printed as one may each start a stretch.
            let is_fused = pc >= next && self.feeds_next(pc);
            while marked.next_if(|&start| start <= pc + usize::from(is_fused)).is_some() {
                self.e.mark();
            }
            if pc < next {
                continue;
            }
            if self.site(pc).is_some_and(|site| site.probes.forks) {
                put!(self.e.out, "call __bp_fork");
                self.e.left_in_rax = None;
            }
            self.e.in_rax = self.e.left_in_rax.take();
            let took_both = is_fused && (self.displaced_access(pc) || self.compare_and_branch(pc, &arrivals));
            if !took_both {
                self.instruction(pc, &instr.op, &arrivals);
            }
            (next, self.e.in_rax) = (pc + 1 + usize::from(took_both), None);
        }
        self.epilogue();
        self.e.out.push_str(&self.cold);
    }

    fn site(&self, pc: usize) -> Option<&'a Site> {
        self.sites?.sites.get(pc)?.as_ref()
    }

    fn point(&self, pc: usize) -> Point {
        Point { function: self.e.id, pc: Pc::new(pc) }
    }

    /// Whether the result of the instruction serves the next one alone.
    fn feeds_next(&self, pc: usize) -> bool {
        let is_temporary = |reg: RegId| matches!(self.usage[reg.index()], Usage { reads: 1, writes: 1, .. });
        matches!(self.e.body.code[pc].op, Op::Assign { to, .. } if is_temporary(to))
            && !self.is_target[pc + 1]
    }

    /// Prints code out of line, and gives its label.
    fn cold(&mut self, print: impl FnOnce(&mut Emitter)) -> String {
        let (label, known) = (format!(".Lx{}", self.e.label()), (self.e.in_rax, self.e.left_in_rax));
        std::mem::swap(self.e.out, &mut self.cold);
        put!(self.e.out, "{label}:");
        print(&mut self.e);
        std::mem::swap(self.e.out, &mut self.cold);
        (self.e.in_rax, self.e.left_in_rax) = known;
        label
    }

    /// Runs code out of line if the condition code holds, and then goes on.
    fn detour(&mut self, condition: &str, print: impl FnOnce(&mut Emitter)) {
        let back = self.e.label();
        let label = self.cold(|e| {
            print(e);
            put!(e.out, "jmp .Lx{back}");
        });
        put!(self.e.out, "j{condition} {label}\n.Lx{back}:");
    }

    fn instruction(&mut self, pc: usize, op: &'a Op, arrivals: &[Option<u32>]) {
        match *op {
            Op::Load { .. } | Op::Store { .. } | Op::Copy { .. } | Op::Zero { .. } => self.access(pc, op),
            Op::Assign { to, ref value } => self.assign(pc, to, value),
            Op::Alloca { size, .. } => self.alloca(pc, op, size),
            Op::Branch { condition, .. } => {
                self.log_status(pc, condition);
                self.e.test(condition);
                self.branch(pc, "ne", arrivals);
            }
            Op::Switch { value, ref cases, default } => self.switch(pc, value, cases, default),
            Op::LoopHead => {
                let label = self.cold(|e| put!(e.out, "call __bp_out_of_fuel"));
                put!(self.e.out, "decq {}\njs {label}", near::FUEL);
            }
            Op::Return(value) => {
                self.e.give_result(value);
                if pc + 1 < self.e.body.code.len() {
                    put!(self.e.out, "jmp .Le{}", self.e.number);
                }
            }
            _ => self.e.instruction(pc, op, self.site(pc).is_some()),
        }
    }

    fn prologue(&mut self) {
        let (name, e) = (self.e.name(), &mut self.e);
        put!(e.out, ".p2align 4\n{name}:\npush %rbp\nmov %rsp,%rbp\nsub ${},%rsp", e.frame.size);
        for (gpr, offset) in &e.frame.saved {
            put!(e.out, "mov {gpr},{offset}(%rbp)");
        }
        e.receive_arguments();
        e.left_in_rax = None;
        self.paint_redzones("pcmpeqb");
        if let Some(counter) = self.edges.counter(self.point(0), Way::Entry) {
            self.count(counter);
        }
    }

    fn epilogue(&mut self) {
        put!(self.e.out, ".Le{}:", self.e.number);
        self.clear_redzones();
        for (gpr, offset) in &self.e.frame.saved {
            put!(self.e.out, "mov {offset}(%rbp),{gpr}");
        }
        put!(self.e.out, "leave\nret");
    }
}
