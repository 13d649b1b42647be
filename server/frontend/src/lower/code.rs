//! Collects a function's instructions in blocks, and lays them out without dead code or needless jumps.

use ir::{Destination, Instr, Op, Operand, Pc, Reg, RegId, Slot, Span, Ty};

/// Until [`Code::finish`], every `Pc` in an instruction is one of these.
pub type Label = Pc;

pub struct Code {
    pub regs: Vec<Reg>,
    pub slots: Vec<Slot>,
    blocks: Vec<Vec<Instr>>,
    order: Vec<Label>,
    current: Label,
    /// A temporary that the latest instruction defines, and that only one instruction will read.
    pub fresh: Option<RegId>,
}

fn retarget(op: &mut Op, mut new: impl FnMut(Label) -> Pc) {
    match op {
        Op::Jump(target) => *target = new(*target),
        Op::Branch { then, otherwise, .. } => (*then, *otherwise) = (new(*then), new(*otherwise)),
        Op::Switch { cases, default, .. } => {
            cases.iter_mut().for_each(|case| case.target = new(case.target));
            *default = new(*default);
        }
        _ => {}
    }
}

impl Code {
    pub fn new() -> Code {
        let (regs, slots) = Default::default();
        Code { regs, slots, blocks: vec![Vec::new()], order: vec![Pc(0)], current: Pc(0), fresh: None }
    }

    pub fn temporary(&mut self, ty: Ty) -> RegId {
        self.regs.push(Reg { ty, variable: None });
        RegId::new(self.regs.len() - 1)
    }

    pub fn type_of(&self, operand: Operand) -> Ty {
        match operand {
            Operand::Reg(reg) => self.regs[reg.index()].ty,
            Operand::Const(_, ty) => ty,
            _ => Ty::Ptr,
        }
    }

    pub fn label(&mut self) -> Label {
        self.blocks.push(Vec::new());
        Pc::new(self.blocks.len() - 1)
    }

    fn is_open(&self) -> bool {
        let ends = |op: &Op| {
            matches!(
                op,
                Op::Jump(_) | Op::Branch { .. } | Op::Switch { .. } | Op::Return(_) | Op::Unreachable
            )
        };
        !self.blocks[self.current.index()].last().is_some_and(|instr| ends(&instr.op))
    }

    pub fn push(&mut self, op: Op, span: Span) {
        if !self.is_open() {
            let dead = self.label();
            self.start(dead);
        }
        self.fresh = None;
        self.blocks[self.current.index()].push(Instr { op, span });
    }

    pub fn jump(&mut self, target: Label, span: Span) {
        if self.is_open() {
            self.push(Op::Jump(target), span);
        }
    }

    /// Falls through into a block that comes next.
    pub fn place(&mut self, label: Label, span: Span) {
        self.jump(label, span);
        self.start(label);
    }

    /// Begins a block. The one that it leaves, which it returns, must be ended now or after [`Self::resume`].
    pub fn start(&mut self, label: Label) -> Label {
        self.order.push(label);
        self.resume(label)
    }

    /// Goes on with a block that was left, and returns the one that it leaves. Nothing that branches may be added.
    pub fn resume(&mut self, label: Label) -> Label {
        self.fresh = None;
        std::mem::replace(&mut self.current, label)
    }

    /// Makes the instruction that just computed `value` assign `variable` instead, if it can.
    pub fn redirect(&mut self, value: Operand, variable: RegId) -> bool {
        let is_newest = |reg: RegId| reg.index() + 1 == self.regs.len() && Operand::Reg(reg) == value;
        if !self.fresh.is_some_and(is_newest) || self.type_of(value) != self.regs[variable.index()].ty {
            return false;
        }
        match self.blocks[self.current.index()].last_mut().map(|instr| &mut instr.op) {
            Some(Op::Assign { to, .. } | Op::Load { to, .. }) => *to = variable,
            Some(Op::Call(call)) => call.result = Some(Destination::Scalar(variable)),
            _ => return false,
        }
        self.regs.pop();
        self.fresh = None;
        true
    }

    /// The only instruction that assigns `reg`. Meant for the short code of a constant.
    pub fn definition(&self, reg: RegId) -> Option<&Op> {
        let mut ops =
            self.blocks.iter().flatten().map(|instr| &instr.op).filter(|op| op.defines() == Some(reg));
        ops.next().filter(|_| ops.next().is_none())
    }

    /// Forgets the instructions, and keeps the variables.
    pub fn take_blocks(&mut self) -> Code {
        let mut taken = std::mem::replace(self, Code::new());
        (self.regs, self.slots) = (std::mem::take(&mut taken.regs), std::mem::take(&mut taken.slots));
        taken
    }

    pub fn restore_blocks(&mut self, taken: Code) {
        (self.blocks, self.order, self.current, self.fresh) =
            (taken.blocks, taken.order, taken.current, None);
    }

    /// The instructions, or `None` if a label that they reach was not placed exactly once.
    pub fn finish(&mut self) -> Option<Vec<Instr>> {
        super::lifetime::drop_idle_ends(&mut self.blocks, &self.regs);
        let mut position = vec![None; self.blocks.len()];
        for (index, label) in self.order.iter().enumerate() {
            if position[label.index()].replace(index).is_some() {
                return None;
            }
        }
        let mut forwarded: Vec<Label> = (0..self.blocks.len()).map(Pc::new).collect();
        for &label in self.order.iter().rev() {
            if let [Instr { op: Op::Jump(target), .. }] = self.blocks[label.index()][..]
                && position[target.index()] > position[label.index()]
            {
                forwarded[label.index()] = forwarded[target.index()];
            }
        }
        // A block that is entered from below heads a loop.
        let (mut reached, mut heads) = (vec![false; position.len()], vec![false; position.len()]);
        let mut work = vec![Pc(0)];
        while let Some(label) = work.pop() {
            if std::mem::replace(&mut reached[label.index()], true) {
                continue;
            }
            let last = &mut self.blocks[label.index()].last_mut()?.op;
            retarget(last, |target| forwarded[target.index()]);
            for target in last.targets()? {
                heads[target.index()] |= position[target.index()]? <= position[label.index()]?;
                work.push(target);
            }
        }
        self.order.retain(|label| reached[label.index()]);
        let (mut code, mut starts) = (Vec::new(), vec![Pc(0); position.len()]);
        for (index, &label) in self.order.iter().enumerate() {
            starts[label.index()] = Pc::new(code.len());
            let block = std::mem::take(&mut self.blocks[label.index()]);
            if heads[label.index()] {
                code.push(Instr { op: Op::LoopHead, span: block[0].span });
            }
            code.extend(block.into_iter().filter(|instr| match instr.op {
                Op::LoopHead => false,
                Op::LoopExit { head } => heads[head.index()],
                Op::Jump(target) => self.order.get(index + 1) != Some(&target),
                _ => true,
            }));
        }
        for instr in &mut code {
            match &mut instr.op {
                Op::LoopExit { head } => *head = starts[head.index()],
                op => retarget(op, |label| starts[label.index()]),
            }
        }
        Some(code)
    }
}
