//! A digest for each line of a function, by which two versions of it can be compared.
//!
//! It is taken after the preprocessor and the lowering, so it changes with a macro, a layout or a flag, and not with a
//! comment, the line's number, or the place of the checkout.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};
use std::mem::discriminant;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use crate::{Body, Definition, FileId, GlobalId, Instr, Op, Operand, Program, Raw, Rvalue};

#[derive(Clone, Copy)]
pub struct Line {
    pub file: FileId,
    pub number: u32,
    pub digest: u32,
    /// Of how many lines further its branches and jumps lead. It changes when a statement moves into a block or out of one.
    pub shape: u32,
    /// Otherwise it holds only a jump.
    pub is_code: bool,
}

pub struct Outliner<'a> {
    program: &'a Program,
    globals: FxHashMap<GlobalId, u64>,
}

impl<'a> Outliner<'a> {
    pub fn new(program: &'a Program) -> Outliner<'a> {
        Outliner { program, globals: FxHashMap::default() }
    }

    /// In the order of the text.
    pub fn lines(&mut self, body: &Body) -> Vec<Line> {
        let mut lines = BTreeMap::<_, (FxHasher, bool)>::new();
        for (pc, instr) in body.code.iter().enumerate() {
            if body.is_code(pc) || body.is_written_jump(pc) {
                let (hasher, is_code) = lines.entry((instr.span.file, instr.span.line)).or_default();
                *is_code |= body.is_code(pc);
                self.add(hasher, body, instr);
            }
        }
        let line = |((file, number), (hasher, is_code)): (_, (FxHasher, _))| {
            let digest = hasher.finish();
            Line { file, number, digest: (digest ^ digest >> 32) as u32, shape: 0, is_code }
        };
        let mut lines: Vec<Line> = lines.into_iter().map(line).collect();
        let place = |lines: &[Line], pc: usize| {
            let span = body.code[(pc..body.code.len()).find(|&pc| body.is_code(pc))?].span;
            lines.binary_search_by_key(&(span.file, span.line), |line| (line.file, line.number)).ok()
        };
        for (pc, instr) in body.code.iter().enumerate() {
            let Some(targets) = instr.op.targets() else { continue };
            let before = (0..=pc).rev().find(|&pc| body.is_code(pc));
            let Some(from) = before.and_then(|pc| place(&lines, pc)) else { continue };
            for target in targets {
                let leap = place(&lines, target.index()).map(|to| to.wrapping_sub(from));
                lines[from].shape = FxBuildHasher.hash_one((lines[from].shape, leap)) as u32;
            }
        }
        lines
    }

    fn add(&mut self, hasher: &mut FxHasher, body: &Body, instr: &Instr) {
        discriminant(&instr.op).hash(hasher);
        match &instr.op {
            Op::Assign { value: Rvalue::Unary(op, _), .. } => op.hash(hasher),
            Op::Assign { value: Rvalue::Binary(op, ..), .. } => op.hash(hasher),
            Op::Assign { value: Rvalue::Compare(op, ..), .. } => op.hash(hasher),
            Op::Assign { value: Rvalue::Cast(op, _), .. } => op.hash(hasher),
            Op::Assign { value: Rvalue::Offset { scale, .. }, .. } => scale.hash(hasher),
            Op::Copy { size, .. } | Op::Zero { size, .. } => size.hash(hasher),
            Op::Switch { cases, .. } => cases.iter().for_each(|case| (case.low, case.high).hash(hasher)),
            // `!` only swaps the sides.
            Op::Branch { then, otherwise, .. } => (then < otherwise).hash(hasher),
            _ => {}
        }
        let lines = u128::from(instr.span.line)..=instr.span.end_line.into();
        let mut add = |operand| match operand {
            // `__LINE__`, as `assert` and the macros for tests and logs pass it.
            Operand::Const(bits, _) if matches!(instr.op, Op::Call(_)) && lines.contains(&bits.get()) => {}
            Operand::Const(Raw(bits), ty) => (bits, ty).hash(hasher),
            Operand::Reg(id) => {
                let reg = &body.regs[id.index()];
                (reg.ty, reg.variable.as_ref().map(|variable| &variable.name)).hash(hasher)
            }
            Operand::Slot(id) => {
                (&body.slots[id.index()].variable.name, body.slots[id.index()].size).hash(hasher)
            }
            Operand::Function(id) => self.program.function(id).name.hash(hasher),
            Operand::Global(id) => self.global(id).hash(hasher),
        };
        instr.op.defines().map(Operand::Reg).into_iter().for_each(&mut add);
        instr.op.for_each_operand(add);
    }

    fn global(&mut self, id: GlobalId) -> u64 {
        let global = self.program.global(id);
        *self.globals.entry(id).or_insert_with(|| match &global.definition {
            // `__FILE__`.
            Definition::Lowered(initial)
                if [b".c\0", b".h\0"].iter().any(|end| initial.bytes.ends_with(*end)) =>
            {
                0
            }
            Definition::Lowered(initial) => {
                let name = |address: &crate::Address| match address.of {
                    Operand::Function(id) => Some(&self.program.function(id).name),
                    Operand::Global(id) => Some(&self.program.global(id).name),
                    _ => None,
                };
                let named: Vec<_> = global.addresses().iter().map(name).collect();
                FxBuildHasher.hash_one((&global.name, global.size, &initial.bytes, named))
            }
            _ => FxBuildHasher.hash_one((&global.name, global.size)),
        })
    }
}
