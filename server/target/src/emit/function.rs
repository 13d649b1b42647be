//! Prints one function: its control flow, its memory instructions and its tracepoints.

use instrument::{FunctionSites, Observed};
use ir::{Body, FunctionId, Op, Operand, POISON_BYTE, Parameter, Program, Raw, RegId, Ty};

use super::frame::{Frame, REDZONE};
use super::names::Name;
use super::place::{Place, RAX, RCX, RDI, RDX, RSI, is_wide};
use super::{Names, Plan};
use crate::channel::tag;

/// Copies and fills up to this size are unrolled, since `rep` is slow to start.
const UNROLLED: u64 = 96;

/// No `alloca` of this size fits on the stack.
const STACK_SIZE: u64 = 256 << 20;

/// Of one object file.
pub struct Labels {
    count: usize,
    /// The function of each required probe, whose label is `.Lb` and its index here.
    pub breaks: Vec<Name>,
}

impl Labels {
    /// The numbers also tell the fuzzing binary's checks apart, so each file has its own start.
    pub fn new(seed: u64) -> Labels {
        Labels { count: seed as usize % (1 << 20), breaks: Vec::new() }
    }
}

pub struct Emitter<'a> {
    pub out: &'a mut String,
    pub program: &'a Program,
    pub body: &'a Body,
    pub frame: Frame,
    pub id: FunctionId,
    pub names: &'a Names,
    /// The label of an instruction is `.L`, this number, `_` and its position.
    pub number: usize,
    /// How many stretches of its code have got a mark.
    marks: usize,
    /// The register that `%rax` holds until this instruction first writes to `%rax`.
    pub in_rax: Option<RegId>,
    pub left_in_rax: Option<RegId>,
    /// The `gp_offset`, `fp_offset` and stack offset where the variable arguments begin.
    pub variable_arguments: (usize, usize, u64),
    labels: &'a mut Labels,
    arrays: usize,
}

pub fn emit(out: &mut String, labels: &mut Labels, plan: &Plan, id: FunctionId, body: &Body) {
    let sites = plan.sites.and_then(|sites| sites.of(id));
    let is_target = targets(body);
    let mut emitter = Emitter::new(out, labels, (plan, id, body), frame(plan, id, body));
    let span = plan.program.function(id).span;
    let place = |span: ir::Span, position| match plan.debugging {
        Some(_) => (span.file.0 + 1, span.line.max(1) as usize),
        None => (1, position),
    };
    emitter.prologue(sites, place(span, 1));
    let (mut line, mut marked) = ((span.file, span.line), plan.coverage.starts_in(id).peekable());
    for (pc, instr) in body.code.iter().enumerate() {
        if is_target[pc] {
            put!(emitter.out, ".L{}_{pc}:", emitter.number);
            emitter.left_in_rax = None;
        }
        if line != (instr.span.file, instr.span.line) {
            line = (instr.span.file, instr.span.line);
            let (file, line) = place(instr.span, pc + 2);
            put!(emitter.out, ".loc {file} {line}");
        }
        if marked.next_if_eq(&pc).is_some() && plan.sites.is_some() {
            emitter.mark();
        }
        if plan.debugging.is_some_and(|own| (own.stop.0.function, own.stop.0.pc.index()) == (id, pc)) {
            put!(emitter.out, "decq .Lvisits\njnz 1f\ncall __bp_fault\n1:");
            emitter.left_in_rax = None;
        }
        let site = sites.and_then(|sites| sites.sites[pc].as_ref());
        if let Some(site) = site {
            if site.probes.forks {
                put!(emitter.out, "call __bp_fork");
                emitter.left_in_rax = None;
            }
            emitter.report(pc as u32, &site.probes.before);
        }
        emitter.in_rax = emitter.left_in_rax.take();
        emitter.instruction(pc, &instr.op, site.is_some() || plan.sites.is_none());
        emitter.in_rax = None;
        if let Some(site) = site {
            if site.probes.notes_denial {
                put!(emitter.out, "call __bp_note_denial");
                emitter.left_in_rax = None;
            }
            emitter.report(pc as u32, &site.probes.after);
        }
    }
    put!(out, ".cfi_endproc\n.Le{0}:\n.size {0},.-{0}", plan.names.function(id));
}

/// How many of the probes that [`emit`] prints get a label.
pub fn required_probes(body: &Body, sites: &FunctionSites) -> usize {
    let all = sites.sites.iter().flatten().flat_map(|site| [&site.probes.before, &site.probes.after]);
    let operands = all.filter(|observed| observed.required).flat_map(|observed| &observed.operands);
    operands.map(|&operand| body.type_of(operand).bytes().div_ceil(8) as usize).sum()
}

/// For the debugger, all values lie in the frame, as if each instruction were the target of a jump.
pub fn frame(plan: &Plan, id: FunctionId, body: &Body) -> Frame {
    let is_target = if plan.debugging.is_some() { vec![true; body.code.len() + 1] } else { targets(body) };
    Frame::of(body, plan.sites.and_then(|sites| sites.of(id)), &is_target)
}

/// By `Pc`, and one more: whether any instruction jumps there.
pub fn targets(body: &Body) -> Vec<bool> {
    let mut is_target = vec![false; body.code.len() + 1];
    for target in body.code.iter().filter_map(|instr| instr.op.targets()).flatten() {
        is_target[target.index()] = true;
    }
    is_target
}

impl<'a> Emitter<'a> {
    pub fn new(
        out: &'a mut String,
        labels: &'a mut Labels,
        (plan, id, body): (&'a Plan, FunctionId, &'a Body),
        frame: Frame,
    ) -> Self {
        let (in_rax, left_in_rax, variable_arguments, arrays, marks) = Default::default();
        labels.count += 1;
        let (program, names, number) = (plan.program, &plan.names, labels.count);
        Emitter {
            out,
            program,
            body,
            frame,
            id,
            names,
            number,
            marks,
            in_rax,
            left_in_rax,
            variable_arguments,
            labels,
            arrays,
        }
    }

    /// The number of a new label, to follow `.Lx`.
    pub fn label(&mut self) -> usize {
        self.labels.count += 1;
        self.labels.count
    }

    /// Notes that the next stretch of code has run.
    pub fn mark(&mut self) {
        put!(self.out, "movb $1,{}+{}", self.name().marks(), self.marks);
        self.marks += 1;
    }

    pub fn name(&self) -> Name {
        self.names.function(self.id)
    }

    /// Sets the zero flag if the operand is zero.
    pub fn test(&mut self, condition: Operand) {
        self.load(condition, RAX);
        if is_wide(self.ty(condition)) {
            self.load_word(condition, 1, RDX);
            put!(self.out, "or %rdx,%rax");
        } else {
            put!(self.out, "test %rax,%rax");
        }
    }

    fn prologue(&mut self, sites: Option<&FunctionSites>, (file, line): (u32, usize)) {
        put!(
            self.out,
            ".p2align 4\n.type {0},@function\n{0}:\n.loc {file} {line}\n.cfi_startproc",
            self.name()
        );
        put!(self.out, "push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset 6,-16");
        put!(self.out, "mov %rsp,%rbp\n.cfi_def_cfa_register 6\nsub ${},%rsp", self.frame.size);
        if sites.is_some() {
            // All of the frame, so that what a jump past a declaration leaves uninitialised is the same in every run.
            put!(self.out, "mov %rdi,%r10\nmov %rcx,%r11\nmov %rsp,%rdi");
            self.fill(POISON_BYTE, self.frame.size);
            put!(self.out, "mov %r10,%rdi\nmov %r11,%rcx");
        }
        self.receive_arguments();
        if let Some(sites) = sites {
            self.probe(tag::ENTER, Operand::Function(self.id), false);
            for &slot in &sites.slots {
                self.probe(tag::ENTRY, Operand::Slot(slot), false);
            }
            for parameter in &self.body.parameters {
                if let Parameter::Scalar(reg) = *parameter {
                    self.probe(tag::ENTRY, Operand::Reg(reg), false);
                }
            }
        }
        self.left_in_rax = None;
    }

    fn report(&mut self, pc: u32, observed: &Observed) {
        for (index, &operand) in observed.operands.iter().enumerate() {
            let pauses = observed.pauses && index + 1 == observed.operands.len();
            self.probe(if pauses { pc | tag::PAUSES } else { pc }, operand, observed.required);
        }
    }

    fn probe(&mut self, tag: u32, operand: Operand, required: bool) {
        let ty = self.ty(operand);
        let words = u64::from(ty.bytes().div_ceil(8));
        for word in 0..words {
            self.load_word(operand, word, RSI);
            // A register that nothing has assigned holds the frame's poison in all its bytes.
            if matches!(operand, Operand::Reg(reg) if self.body.regs[reg.index()].variable.is_some()) {
                self.truncate(RSI, if (ty, word) == (Ty::F80, 1) { Ty::I16 } else { ty });
            }
            put!(self.out, "mov ${},%edi", if word + 1 == words { tag } else { tag & !tag::PAUSES });
            if required {
                put!(self.out, ".Lb{}:", self.labels.breaks.len());
                self.labels.breaks.push(self.names.function(self.id));
            }
            put!(self.out, "call __bp_probe");
        }
        self.left_in_rax = None;
    }

    pub fn instruction(&mut self, pc: usize, op: &Op, observed: bool) {
        let id = self.number;
        match *op {
            Op::Assign { to, ref value } => self.assign(to, value),
            Op::Load { to, address, .. } => self.load_from(to, address),
            Op::Store { address, value } => self.store(address, value),
            Op::Copy { to, from, size } => {
                self.load(from, RSI);
                self.load(to, RDI);
                self.copy(size);
            }
            Op::Zero { address, size } => {
                self.load(address, RDI);
                self.fill(0, size);
            }
            Op::Uninit(Operand::Reg(to)) => {
                self.assign(to, &ir::Rvalue::Use(uninit(self.ty(Operand::Reg(to)))))
            }
            Op::Uninit(Operand::Slot(slot)) => {
                let size = self.body.slots[slot.index()].size;
                if observed || size <= UNROLLED {
                    self.load(Operand::Slot(slot), RDI);
                    self.fill(POISON_BYTE, size);
                }
            }
            Op::Alloca { to, size, ref array } => self.alloca(to, size, array.is_some()),
            Op::Call(ref call) => self.call(call),
            Op::VaStart { list } => self.va_start(list),
            Op::VaArg { to, list } => self.va_arg(to, list),
            Op::Uninit(_) | Op::End(_) | Op::Atomic(..) | Op::LoopHead | Op::LoopExit { .. } => {}
            Op::Jump(target) if target.index() == pc + 1 => {}
            Op::Jump(target) => put!(self.out, "jmp .L{id}_{}", target.0),
            Op::Branch { condition, then, otherwise } => {
                self.test(condition);
                if then.index() == pc + 1 {
                    put!(self.out, "jz .L{id}_{}", otherwise.0);
                } else {
                    put!(self.out, "jnz .L{id}_{}", then.0);
                    self.instruction(pc, &Op::Jump(otherwise), observed);
                }
            }
            Op::Switch { value, ref cases, default } => {
                self.switch(value, cases, default, &|pc| format!(".L{id}_{}", pc.0))
            }
            Op::Return(value) => {
                self.give_result(value);
                put!(self.out, "leave\nret");
            }
            Op::Unreachable => put!(self.out, "ud2"),
        }
    }

    fn load_from(&mut self, to: RegId, address: Operand) {
        let ty = self.ty(Operand::Reg(to));
        if is_wide(ty) {
            self.load(address, RSI);
            return self.set_from_rsi(to);
        }
        let from = self.memory(address, RAX);
        self.fetch(from, ty.bytes(), RAX);
        self.set(to);
    }

    /// Assigns what `%rsi` points to.
    pub fn set_from_rsi(&mut self, to: RegId) {
        let bytes = self.ty(Operand::Reg(to)).bytes();
        self.fetch(Place::Indirect(RSI), bytes.min(8), RAX);
        if bytes > 8 {
            put!(self.out, "add $8,%rsi");
            self.fetch(Place::Indirect(RSI), bytes - 8, RDX);
            self.set_word(to, 1, RDX);
        }
        self.set(to);
    }

    fn store(&mut self, address: Operand, value: Operand) {
        let bytes = self.ty(value).bytes();
        self.load(value, RAX);
        let to = self.memory(address, RCX);
        put!(self.out, "mov {},{to}", RAX.sized(bytes));
        if bytes > 8 {
            self.load_word(value, 1, RAX);
            put!(self.out, "lea {to},%rcx\nmov {},8(%rcx)", RAX.sized(bytes - 8));
        }
    }

    /// From `%rsi` to `%rdi`. Uses `%rax` and `%rcx`.
    pub fn copy(&mut self, size: u64) {
        if size > UNROLLED {
            return put!(self.out, "mov ${size},%rcx\nrep movsb");
        }
        for (offset, part) in pieces(size) {
            put!(self.out, "mov {offset}(%rsi),{part}\nmov {part},{offset}(%rdi)");
        }
    }

    /// At `%rdi`. Uses `%rax` and `%rcx`.
    fn fill(&mut self, byte: u8, size: u64) {
        put!(self.out, "mov ${},%rax", i64::from_le_bytes([byte; 8]));
        if size > UNROLLED {
            return put!(self.out, "mov ${size},%rcx\nrep stosb");
        }
        for (offset, part) in pieces(size) {
            put!(self.out, "mov {part},{offset}(%rdi)");
        }
    }

    /// An array keeps its memory for its next declaration if that fits, and else takes at least twice as much,
    /// so a loop around it does not use up the stack.
    fn alloca(&mut self, to: RegId, size: Operand, is_array: bool) {
        let (fits, ready) = (self.label(), self.label());
        self.load(size, RCX);
        // A wild size would carry the stack pointer into other memory, past the guard.
        put!(self.out, "cmp ${STACK_SIZE},%rcx\njb .Lx{fits}\nmovb $0,0\n.Lx{fits}:");
        put!(self.out, "lea {}(%rcx),%rax\nand $-16,%rax", REDZONE + 15);
        if is_array {
            let (address, capacity) = (self.frame.arrays[self.arrays], self.frame.arrays[self.arrays] + 8);
            self.arrays += 1;
            put!(self.out, "mov {address}(%rbp),%rdi\ncmp {capacity}(%rbp),%rax\njbe .Lx{ready}");
            put!(self.out, "add {capacity}(%rbp),%rax\nmov %rax,{capacity}(%rbp)");
            put!(self.out, "sub %rax,%rsp\nmov %rsp,%rdi\nmov %rdi,{address}(%rbp)");
        } else {
            put!(self.out, "sub %rax,%rsp\nmov %rsp,%rdi");
        }
        put!(self.out, "sub ${REDZONE},%rsp\n.Lx{ready}:\nmov %rdi,%rdx\nmov ${POISON_BYTE},%eax\nrep stosb");
        self.set_word(to, 0, RDX);
    }
}

pub fn uninit(ty: Ty) -> Operand {
    Operand::Const(Raw(u128::from_le_bytes([POISON_BYTE; 16]) >> (128 - ty.bits())), ty)
}

/// Cuts `size` bytes into the widest moves, each with its offset and its part of `%rax`.
fn pieces(size: u64) -> impl Iterator<Item = (u64, &'static str)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let bytes = 1 << (size - offset).min(8).checked_ilog2()?;
        offset += u64::from(bytes);
        Some((offset - u64::from(bytes), RAX.sized(bytes)))
    })
}
