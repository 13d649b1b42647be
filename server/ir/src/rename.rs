//! Rewrites the ids inside functions and globals, for the passes that move them between tables.

use crate::*;

/// New ids for old ones. Files and types keep theirs unless a pass says otherwise.
pub(crate) trait Rename {
    fn function(&self, id: FunctionId) -> FunctionId;
    fn global(&self, id: GlobalId) -> GlobalId;

    fn file(&self, id: FileId) -> FileId {
        id
    }

    fn ty(&self, id: TypeId) -> TypeId {
        id
    }

    fn in_operand(&self, operand: &mut Operand) {
        match operand {
            Operand::Function(id) => *id = self.function(*id),
            Operand::Global(id) => *id = self.global(*id),
            Operand::Reg(_) | Operand::Const(..) | Operand::Slot(_) => {}
        }
    }

    fn in_variable(&self, variable: &mut Variable) {
        variable.ty = self.ty(variable.ty);
        variable.span.file = self.file(variable.span.file);
    }

    fn in_function(&self, function: &mut Function) {
        function.ty = self.ty(function.ty);
        function.span.file = self.file(function.span.file);
        match &mut function.definition {
            Definition::Lowered(body) => self.in_body(body),
            Definition::Native { mentions, .. } => mentions.iter_mut().for_each(|m| self.in_operand(m)),
            Definition::External => {}
        }
    }

    fn in_body(&self, body: &mut Body) {
        let regs = body.regs.iter_mut().filter_map(|reg| reg.variable.as_deref_mut());
        regs.chain(body.slots.iter_mut().map(|slot| &mut slot.variable)).for_each(|v| self.in_variable(v));
        for instr in &mut body.code {
            instr.span.file = self.file(instr.span.file);
            instr.op.for_each_operand_mut(|operand| self.in_operand(operand));
            match &mut instr.op {
                Op::Alloca { array: Some(array), .. } => self.in_variable(array),
                Op::Assign { value: Rvalue::Narrow(_, member), .. } => self.in_variable(&mut member.variable),
                _ => {}
            }
        }
    }

    fn in_global(&self, global: &mut Global) {
        global.ty = self.ty(global.ty);
        global.span.file = self.file(global.span.file);
        match &mut global.definition {
            Definition::Lowered(initial) => {
                initial.addresses.iter_mut().for_each(|a| self.in_operand(&mut a.of))
            }
            Definition::Native { mentions, .. } => mentions.iter_mut().for_each(|m| self.in_operand(m)),
            Definition::External => {}
        }
    }

    fn in_type(&self, ty: &mut Type) {
        match &mut ty.kind {
            TypeKind::Pointer(inner) | TypeKind::Array { element: inner, .. } => *inner = self.ty(*inner),
            TypeKind::Record { fields, .. } => fields.iter_mut().flatten().for_each(|f| f.ty = self.ty(f.ty)),
            TypeKind::Function { result, parameters, .. } => {
                *result = self.ty(*result);
                parameters.iter_mut().for_each(|(_, ty)| *ty = self.ty(*ty));
            }
            _ => {}
        }
    }
}

impl Op {
    /// Calls `visit` on each field of the instruction that is an [`Operand`].
    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        match self {
            Op::Assign { value, .. } => match value {
                Rvalue::Use(a) | Rvalue::Unary(_, a) | Rvalue::Cast(_, a) => visit(a),
                Rvalue::Widen(a) => visit(a),
                Rvalue::Narrow(a, member) => {
                    visit(a);
                    visit(&mut member.size);
                }
                Rvalue::Binary(_, a, b)
                | Rvalue::Compare(_, a, b)
                | Rvalue::Offset { base: a, index: b, .. } => {
                    visit(a);
                    visit(b);
                }
            },
            Op::Store { address: a, value: b } | Op::Copy { to: a, from: b, .. } => {
                visit(a);
                visit(b);
            }
            Op::Load { address: a, .. } | Op::Zero { address: a, .. } | Op::Uninit(a) | Op::End(a) => {
                visit(a)
            }
            Op::Alloca { size: a, .. } | Op::VaStart { list: a } | Op::VaArg { list: a, .. } => visit(a),
            Op::Branch { condition: a, .. } | Op::Switch { value: a, .. } => visit(a),
            Op::Return(Some(Argument::Scalar(a) | Argument::Record(a, _))) => visit(a),
            Op::Call(call) => {
                visit(&mut call.callee);
                for Argument::Scalar(a) | Argument::Record(a, _) in &mut call.arguments {
                    visit(a);
                }
            }
            Op::Return(None)
            | Op::Atomic(..)
            | Op::LoopHead
            | Op::LoopExit { .. }
            | Op::Jump(_)
            | Op::Unreachable => {}
        }
    }
}
