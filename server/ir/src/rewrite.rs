//! Puts several instructions in the place of one.

use crate::*;

/// The new code of a body, up to the instruction that is being replaced.
pub struct Rewriter<'a> {
    pub regs: &'a mut Vec<Reg>,
    code: Vec<Instr>,
    span: Span,
}

impl Rewriter<'_> {
    pub fn push(&mut self, op: Op) {
        self.code.push(Instr { op, span: self.span });
    }

    pub fn type_of(&self, operand: Operand) -> Ty {
        match operand {
            Operand::Reg(reg) => self.regs[reg.index()].ty,
            Operand::Const(_, ty) => ty,
            _ => Ty::Ptr,
        }
    }

    pub fn temporary(&mut self, ty: Ty) -> RegId {
        self.regs.push(Reg { ty, variable: None });
        RegId::new(self.regs.len() - 1)
    }

    pub fn assign(&mut self, ty: Ty, value: Rvalue) -> Operand {
        let to = self.temporary(ty);
        self.push(Op::Assign { to, value });
        Operand::Reg(to)
    }

    /// Makes an integer of fewer than 64 bits an `I64`.
    pub fn extend(&mut self, operand: Operand, is_signed: bool) -> Operand {
        match operand {
            _ if self.type_of(operand).bytes() >= 8 => operand,
            Operand::Const(bits, ty) if is_signed => {
                Operand::Const(Raw((ty.signed(bits.0) as u64).into()), Ty::I64)
            }
            Operand::Const(bits, _) => Operand::Const(bits, Ty::I64),
            _ if is_signed => self.assign(Ty::I64, Rvalue::Cast(Cast::SignExtend, operand)),
            _ => self.assign(Ty::I64, Rvalue::Cast(Cast::ZeroExtend, operand)),
        }
    }

    pub fn call(&mut self, callee: FunctionId, arguments: &[Operand], result: Option<RegId>) {
        self.push(Op::call(callee, arguments.iter().copied(), result));
    }
}

impl Body {
    /// `replace` gets each instruction and pushes those that stand for it. A jump to the old one leads to the first of them.
    pub fn rewrite(&mut self, mut replace: impl FnMut(&mut Rewriter, Op)) {
        let (old, mut starts) = (std::mem::take(&mut self.code), Vec::new());
        let mut new = Rewriter { regs: &mut self.regs, code: Vec::new(), span: old[0].span };
        for Instr { op, span } in old {
            starts.push(Pc::new(new.code.len()));
            new.span = span;
            replace(&mut new, op);
        }
        self.code = new.code;
        self.retarget(|pc| starts[pc.index()]);
    }
}
