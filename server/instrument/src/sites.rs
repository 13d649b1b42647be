//! What the taint pass decides: which instructions the interpreter runs, and what the program reports there.
//!
//! **Invariant: the sites are closed.** Whatever a site reads was written by a site, by an unmodelled call or
//! by a [`NativeLoop`], and whether a site runs is decided by sites. So the interpreter can step from site to
//! site on its own state, while everything else runs natively and unseen.

use checks::Checks;
use ir::{Argument, Body, FunctionId, Op, Operand, Pc, Point, Raw, RegId, SlotId, Ty};

#[derive(Clone, Debug, Default)]
pub struct Sites {
    /// By `FunctionId`. Every call of a function that has an entry here is a site, and every entry point has one.
    pub functions: Vec<Option<FunctionSites>>,
    /// The library functions that input can make fail. Each call starts with a note of its number.
    pub failing: std::collections::BTreeMap<FunctionId, crate::Injection>,
}

#[derive(Clone, Debug)]
pub struct FunctionSites {
    /// By `Pc`. A `Jump` is never a site.
    pub sites: Vec<Option<Site>>,
    /// By `Pc`: the first site that runs once control is there, which is that instruction if it is one.
    /// `None` if the function returns, or runs for ever, without reaching another.
    pub next: Vec<Option<Pc>>,
    /// The slots that sites name, in order. They are filled with `POISON_BYTE` on entry, parameters excepted.
    pub slots: Vec<SlotId>,
}

#[derive(Clone, Debug)]
pub struct Site {
    pub reason: Reason,
    /// The faults that could not be ruled out here.
    pub checks: Checks,
    /// Whether an operand may depend on input.
    pub tainted: bool,
    /// At a `Call` and at a `LoopHead`: the registers that this site or a later one may read before any site
    /// assigns them.
    pub live: Box<[RegId]>,
    /// Bit n: no site computes argument n of this `Call` (bit 0: the value of this `Return`), because no site
    /// needs it. The interpreter must not read it. Arguments beyond 63 are always current.
    pub stale_arguments: u64,
    pub native_loop: Option<Box<NativeLoop>>,
    pub probes: Probes,
}

/// Why an instruction is a site. Of several reasons, the first listed here is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// A call that may read input.
    Input,
    /// A fault could not be ruled out.
    Fault,
    /// A branch that may depend on input.
    Branch,
    /// Any other call of a function that is not lowered.
    Library,
    /// It moves a pointer that may keep a heap block from leaking.
    HoldsBlock,
    /// That site uses its result.
    Feeds(Point),
    /// It decides whether that site runs.
    Controls(Point),
    /// Every instruction was asked to be a site.
    Requested,
}

/// A loop that cannot fault, touches no input and makes no pointer that outlives it. It runs natively even
/// though sites use its results: its `LoopExit` is a site that stands for all of it.
#[derive(Clone, Debug, Default)]
pub struct NativeLoop {
    pub reads: Vec<RegId>,
    /// Those that a later site may read.
    pub assigns: Vec<RegId>,
    /// Slots, globals, and pointer registers that the loop does not assign, each for its whole object.
    pub reads_objects: Vec<Operand>,
    pub writes_objects: Vec<Operand>,
}

/// The events of one site, in the order of the fields.
#[derive(Clone, Debug, Default)]
pub struct Probes {
    /// The site may read input, so [`Event::Fork`](crate::Event::Fork) comes here unless it has come already.
    pub forks: bool,
    /// The runtime notes whether the sandbox may have refused this call, ahead of the probes after it.
    pub notes_denial: bool,
    pub before: Observed,
    pub after: Observed,
}

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub operands: Box<[Operand]>,
    /// Whether `--sites break` stops for them. The others only let the interpreter compare.
    pub required: bool,
    /// The program waits at the last of them, so that its memory can be read as it is there.
    pub pauses: bool,
}

/// What the taint pass knows of an instruction, beyond its [`Site`], that bears on its probes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    /// A call that may reach a function that is not lowered, or a load of memory that such a function may write.
    pub library: bool,
    /// A call that may reach a function with [`Effects::input`].
    pub input: bool,
    /// A call that may reach a function with [`Effects::pauses`], a native function, or an unmodelled one
    /// that takes or returns a pointer or a record.
    pub pauses: bool,
    /// A call of a function that is neither lowered nor modelled.
    pub unmodelled: bool,
    /// Report the result of every instruction.
    pub verify: bool,
}

/// What the model of a library function does, as far as the taint pass must know. Every model may read its
/// arguments and what they point to, and may return or store a pointer into any of that or into the library.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effects {
    /// Bit n: it writes through argument n. Bit 31 stands for all later ones too.
    pub writes: u32,
    /// What it returns and writes may be input.
    pub input: bool,
    /// It may return, or store through an argument, a new heap block.
    pub allocates: bool,
    /// It keeps pointers or values from one call to the next, as `strtok` does.
    pub remembers: bool,
    /// It only prints its integer and floating arguments, so they matter only if they may be uninitialised.
    pub prints: bool,
    /// The model reads the program's memory after the real call, or lets it call back.
    pub pauses: bool,
}

impl Sites {
    pub fn of(&self, function: FunctionId) -> Option<&FunctionSites> {
        self.functions[function.index()].as_ref()
    }

    /// A call that may fail reads input, whatever else it does.
    pub fn let_fail(
        &mut self,
        program: &ir::Program,
        failing: impl IntoIterator<Item = (FunctionId, crate::Injection)>,
    ) {
        self.failing.extend(failing);
        for (id, body) in program.bodies() {
            let sites = self.functions[id.index()].iter_mut().flat_map(|own| &mut own.sites);
            for (site, instr) in sites.zip(&body.code) {
                if let (Some(site), Op::Call(call)) = (site, &instr.op) {
                    site.probes.forks |=
                        matches!(call.callee, Operand::Function(id) if self.failing.contains_key(&id));
                }
            }
        }
    }

    pub fn count(&self) -> usize {
        self.functions.iter().flatten().map(|f| f.sites.iter().flatten().count()).sum()
    }
}

impl Site {
    pub fn is_stale(&self, argument: usize) -> bool {
        argument < 64 && self.stale_arguments >> argument & 1 == 1
    }

    /// Fills in `probes` for `op`, the instruction of this site.
    pub fn plan_probes(&mut self, body: &Body, op: &Op, reach: Reach) {
        const TICK: Operand = Operand::Const(Raw(0), Ty::I64);
        let checked = !self.checks.is_empty();
        let result: Vec<Operand> = op.defines().map(Operand::Reg).into_iter().collect();
        let compared =
            |operands: Vec<_>| Observed { operands: operands.into(), required: false, pauses: false };
        let required =
            |operands: Vec<_>| Observed { operands: operands.into(), required: true, pauses: reach.pauses };
        let deciding =
            |operands: Vec<_>| Observed { operands: operands.into(), required: self.tainted, pauses: false };
        let if_checked = |operands| if checked { deciding(operands) } else { Observed::default() };
        let (before, after) = match op {
            Op::Assign { value, .. } => {
                let types = || value.operands().chain(result.clone()).map(|operand| body.type_of(operand));
                let after = if types().any(|ty| ty == Ty::F80) {
                    required(result)
                } else if reach.verify || types().any(Ty::is_float) {
                    compared(result)
                } else {
                    Observed::default()
                };
                (if_checked(value.operands().collect()), after)
            }
            Op::Load { address, .. } => {
                (if_checked(vec![*address]), if reach.library { required(result) } else { compared(result) })
            }
            Op::Store { address, .. } | Op::Zero { address, .. } => {
                (if_checked(vec![*address]), Observed::default())
            }
            Op::Copy { to, from, .. } => (if_checked(vec![*to, *from]), Observed::default()),
            Op::Alloca { size, .. } => (deciding(vec![*size]), required(result)),
            Op::Call(call) if reach.library || !matches!(call.callee, Operand::Function(_)) => {
                let callee = Some(call.callee).filter(|callee| !matches!(callee, Operand::Function(_)));
                let variable = |a: &&Argument| matches!(a, Argument::Scalar(Operand::Reg(_)));
                let current = call.arguments.iter().enumerate().filter(|&(n, _)| !self.is_stale(n));
                let arguments = current.map(|(_, a)| a).filter(variable).map(|argument| argument.operand());
                let or_tick =
                    |operands: Vec<Operand>| if operands.is_empty() { vec![TICK] } else { operands };
                let operands = or_tick(callee.into_iter().chain(arguments).collect());
                (
                    if reach.pauses { required(operands) } else { compared(operands) },
                    required(or_tick(result)),
                )
            }
            Op::VaArg { .. } => (Observed::default(), required(result)),
            Op::LoopHead => (if_checked(vec![TICK]), Observed::default()),
            Op::LoopExit { .. } => {
                let assigned = self.native_loop.iter().flat_map(|native| &native.assigns);
                let operands = assigned.map(|&reg| Operand::Reg(reg)).chain([TICK]).collect();
                (Observed::default(), Observed { operands, required: true, pauses: true })
            }
            Op::Branch { condition: value, .. } | Op::Switch { value, .. } => {
                (deciding(vec![*value]), Observed::default())
            }
            Op::Call(_)
            | Op::Uninit(_)
            | Op::End(_)
            | Op::Atomic(..)
            | Op::VaStart { .. }
            | Op::Jump(_)
            | Op::Return(_)
            | Op::Unreachable => Default::default(),
        };
        self.probes = Probes { forks: reach.input, notes_denial: reach.unmodelled, before, after };
    }
}
