//! Adds instructions to lowered code.

use crate::*;

impl Body {
    /// Puts before each instruction what `before` gives for it. A jump to the instruction then leads to the first of those.
    pub fn insert(&mut self, mut before: impl FnMut(usize, &Instr) -> Vec<Op>) {
        let (mut starts, mut code) = (Vec::with_capacity(self.code.len()), Vec::new());
        for (pc, instr) in std::mem::take(&mut self.code).into_iter().enumerate() {
            starts.push(Pc::new(code.len()));
            code.extend(before(pc, &instr).into_iter().map(|op| Instr { op, span: instr.span }));
            code.push(instr);
        }
        self.code = code;
        self.retarget(|pc| starts[pc.index()]);
    }

    /// Puts these at the start, where no jump leads.
    pub fn prepend(&mut self, ops: Vec<Op>) {
        let (count, span) = (ops.len() as u32, self.code[0].span);
        self.retarget(|pc| Pc(pc.0 + count));
        self.code.splice(..0, ops.into_iter().map(|op| Instr { op, span }));
    }

    pub(crate) fn retarget(&mut self, moved: impl Fn(Pc) -> Pc) {
        let shift = |pc: &mut Pc| *pc = moved(*pc);
        for instr in &mut self.code {
            match &mut instr.op {
                Op::Jump(target) | Op::LoopExit { head: target } => shift(target),
                Op::Branch { then, otherwise, .. } => [then, otherwise].into_iter().for_each(shift),
                Op::Switch { cases, default, .. } => {
                    cases.iter_mut().map(|case| &mut case.target).chain([default]).for_each(shift);
                }
                _ => {}
            }
        }
    }
}

impl Op {
    /// A call of a function that takes scalars.
    pub fn call(
        callee: FunctionId,
        arguments: impl IntoIterator<Item = Operand>,
        result: Option<RegId>,
    ) -> Op {
        Op::Call(Box::new(Call {
            callee: Operand::Function(callee),
            arguments: arguments.into_iter().map(Argument::Scalar).collect(),
            fixed: None,
            result: result.map(Destination::Scalar),
        }))
    }
}
