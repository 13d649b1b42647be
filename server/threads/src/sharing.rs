//! Which memory an instruction may share with other threads and with handlers, as far as its own function shows.

use ir::{
    Argument, Body, Definition, FunctionId, GlobalId, Op, Operand, Program, Rvalue, SlotId, Ty, TypeKind,
};
use rustc_hash::FxHashSet;

/// What a pointer points into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Base {
    /// A constant, one of the library's streams, or no pointer at all.
    Nothing,
    Slot(SlotId),
    Global(GlobalId),
    Unknown,
}

pub(crate) struct Bases<'a> {
    program: &'a Program,
    regs: Vec<Base>,
    /// The slots and globals whose address goes where it is not followed.
    pub escaped_slots: FxHashSet<SlotId>,
    pub escaped_globals: FxHashSet<GlobalId>,
}

/// One operand of a load, a store, a copy or a fill.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub address: Operand,
    pub size: u64,
    pub writes: bool,
}

pub(crate) fn accesses(body: &Body, op: &Op) -> Vec<Access> {
    let bytes = |operand| u64::from(body.type_of(operand).bytes());
    match *op {
        Op::Load { to, address, .. } => {
            vec![Access { address, size: bytes(Operand::Reg(to)), writes: false }]
        }
        Op::Store { address, value } => vec![Access { address, size: bytes(value), writes: true }],
        Op::Zero { address, size } => vec![Access { address, size, writes: true }],
        Op::Copy { to, from, size } => {
            vec![Access { address: from, size, writes: false }, Access { address: to, size, writes: true }]
        }
        _ => Vec::new(),
    }
}

/// The function that a call names, unless the user's own code defines it.
pub(crate) fn library_callee<'p>(program: &'p Program, op: &Op) -> Option<&'p ir::Function> {
    let Op::Call(call) = op else { return None };
    let Operand::Function(id) = call.callee else { return None };
    Some(program.function(id)).filter(|own| own.body().is_none() || own.role == ir::Role::Generated)
}

impl<'a> Bases<'a> {
    pub fn of(program: &'a Program, body: &Body) -> Bases<'a> {
        let mut assignments = vec![0; body.regs.len()];
        body.code.iter().filter_map(|instr| instr.op.defines()).for_each(|reg| assignments[reg.index()] += 1);
        let is_temporary =
            |reg: ir::RegId| assignments[reg.index()] == 1 && body.regs[reg.index()].variable.is_none();
        let first = |reg: &ir::Reg| if reg.ty == Ty::Ptr { Base::Unknown } else { Base::Nothing };
        let (escaped_slots, escaped_globals) = Default::default();
        let mut bases =
            Bases { program, regs: body.regs.iter().map(first).collect(), escaped_slots, escaped_globals };
        for instr in &body.code {
            match &instr.op {
                Op::Assign {
                    to,
                    value:
                        Rvalue::Use(from)
                        | Rvalue::Offset { base: from, .. }
                        | Rvalue::Narrow(from, _)
                        | Rvalue::Widen(from),
                } if is_temporary(*to) => {
                    bases.regs[to.index()] = bases.base(*from);
                }
                &Op::Load { to, address: Operand::Global(id), .. }
                    if is_temporary(to) && is_stream(program, id) =>
                {
                    bases.regs[to.index()] = Base::Nothing;
                }
                Op::Assign { value: Rvalue::Compare(..), .. }
                | Op::Load { .. }
                | Op::Copy { .. }
                | Op::Zero { .. } => {}
                Op::Uninit(_)
                | Op::End(_)
                | Op::VaStart { .. }
                | Op::VaArg { .. }
                | Op::Return(Some(Argument::Record(..))) => {}
                Op::Store { value, .. } => bases.escape(*value),
                Op::Call(call) => {
                    let is_external = library_callee(program, &instr.op)
                        .is_some_and(|own| matches!(own.definition, Definition::External));
                    let gives_pointer =
                        instr.op.defines().is_some_and(|reg| body.regs[reg.index()].ty == Ty::Ptr);
                    for argument in call.arguments.iter().filter(|_| !is_external || gives_pointer) {
                        if let Argument::Scalar(operand) = argument {
                            bases.escape(*operand);
                        }
                    }
                }
                op => op.for_each_operand(|operand| bases.escape(operand)),
            }
        }
        bases
    }

    fn escape(&mut self, operand: Operand) {
        match self.base(operand) {
            Base::Slot(slot) => _ = self.escaped_slots.insert(slot),
            Base::Global(id) => _ = self.escaped_globals.insert(id),
            Base::Nothing | Base::Unknown => {}
        }
    }

    pub fn base(&self, operand: Operand) -> Base {
        match operand {
            Operand::Reg(reg) => self.regs[reg.index()],
            Operand::Slot(slot) => Base::Slot(slot),
            Operand::Global(id) if !self.program.global(id).read_only => Base::Global(id),
            _ => Base::Nothing,
        }
    }

    /// What an access through this address goes to. A number that is used as one may lead anywhere.
    pub fn target(&self, body: &Body, address: Operand) -> Base {
        match self.base(address) {
            Base::Nothing if body.type_of(address) != Ty::Ptr => Base::Unknown,
            Base::Slot(slot) if !self.escaped_slots.contains(&slot) => Base::Nothing,
            base => base,
        }
    }

    /// What the arguments of a call point into.
    pub fn given<'s>(&'s self, body: &'s Body, op: &'s Op) -> impl Iterator<Item = Base> + 's {
        let arguments = if let Op::Call(call) = op { &call.arguments[..] } else { &[] };
        let pointers =
            arguments.iter().map(|argument| argument.operand()).filter(|&own| body.type_of(own) == Ty::Ptr);
        pointers.map(|pointer| self.target(body, pointer)).filter(|&base| base != Base::Nothing)
    }
}

fn is_stream(program: &Program, id: GlobalId) -> bool {
    ["stdin", "stdout", "stderr"].contains(&&*program.global(id).symbol)
}

/// What the handlers of signals may read and write.
#[derive(Default)]
pub(crate) struct Footprint {
    pub read: FxHashSet<GlobalId>,
    pub written: FxHashSet<GlobalId>,
    /// They follow pointers too, or jump out.
    pub is_open: bool,
}

pub(crate) fn installs_handler(name: &str) -> bool {
    ["signal", "bsd_signal", "sysv_signal", "__sysv_signal", "sigaction"].contains(&name)
}

/// Those that are named where a handler is installed, and any other that a pointer may lead to and that takes a signal.
fn handlers(program: &Program) -> Vec<FunctionId> {
    let installs =
        |instr: &ir::Instr| library_callee(program, &instr.op).is_some_and(|own| installs_handler(&own.name));
    let (mut named, mut has_installer) = (FxHashSet::default(), false);
    for instr in
        program.bodies().filter(|(_, body)| body.code.iter().any(installs)).flat_map(|(_, body)| &body.code)
    {
        has_installer = true;
        instr.op.for_each_operand(|operand| _ = named.insert(operand));
    }
    let fits = |&id: &FunctionId| {
        let TypeKind::Function { result, parameters, .. } = &program.ty(program.function(id).ty).kind else {
            return false;
        };
        let takes_number =
            parameters.first().is_some_and(|own| matches!(program.ty(own.1).kind, TypeKind::Int { .. }));
        match parameters.len() {
            0 => named.contains(&Operand::Function(id)),
            count => {
                takes_number && [1, 3].contains(&count) && matches!(program.ty(*result).kind, TypeKind::Void)
            }
        }
    };
    program
        .addressed_functions()
        .into_iter()
        .filter(|&id| has_installer && program.is_users(id))
        .filter(fits)
        .collect()
}

impl Footprint {
    /// `None` if the program has no handler.
    pub fn of(program: &Program) -> Option<Footprint> {
        let (mut pending, mut footprint) = (handlers(program), Footprint::default());
        let mut seen: FxHashSet<FunctionId> = pending.iter().copied().collect();
        while let Some(id) = pending.pop() {
            let Some(body) = program.function(id).body() else { continue };
            let bases = Bases::of(program, body);
            for instr in &body.code {
                let targets = accesses(body, &instr.op)
                    .into_iter()
                    .map(|own| (bases.target(body, own.address), own.writes));
                for (base, writes) in targets.chain(bases.given(body, &instr.op).map(|base| (base, true))) {
                    match base {
                        Base::Global(id) if writes => _ = footprint.written.insert(id),
                        Base::Global(id) => _ = footprint.read.insert(id),
                        base => footprint.is_open |= base == Base::Unknown,
                    }
                }
                if let Op::Call(call) = &instr.op {
                    match (call.callee, library_callee(program, &instr.op)) {
                        (_, Some(callee)) => footprint.is_open |= callee.name.contains("longjmp"),
                        (Operand::Function(callee), None) => {
                            pending.extend(seen.insert(callee).then_some(callee))
                        }
                        _ => footprint.is_open = true,
                    }
                }
            }
        }
        (!seen.is_empty()).then_some(footprint)
    }

    pub fn has(&self, id: GlobalId, writes: bool) -> bool {
        self.written.contains(&id) || writes && self.read.contains(&id)
    }
}
