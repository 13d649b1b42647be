//! The IR as text, for `explain`, graphs and tests.

use crate::*;

impl Program {
    /// One instruction on one line, such as `t3 = load.i32 t2`.
    pub fn display_instr(&self, point: Point) -> String {
        let body = self.function(point.function).body().expect("a point lies in a lowered function");
        Printer { program: self, body }.op(&body.code[point.pc.index()].op)
    }

    /// A lowered function, one numbered instruction a line. Any other function gives no text.
    pub fn display_function(&self, function: FunctionId) -> String {
        let length = self.function(function).body().map_or(0, |body| body.code.len());
        (0..length)
            .map(|pc| format!("{pc}: {}\n", self.display_instr(Point { function, pc: Pc::new(pc) })))
            .collect()
    }
}

struct Printer<'a> {
    program: &'a Program,
    body: &'a Body,
}

impl Printer<'_> {
    fn op(&self, op: &Op) -> String {
        let show = |operand: &Operand| self.operand(*operand);
        match op {
            Op::Assign { to, value } => format!("{} = {}", self.reg(*to), self.rvalue(value, *to)),
            Op::Load { to, address, volatile } => {
                let volatile = if *volatile { " volatile" } else { "" };
                format!("{} = load.{}{volatile} {}", self.reg(*to), self.ty(Operand::Reg(*to)), show(address))
            }
            Op::Store { address, value } => {
                format!("store.{} {}, {}", self.ty(*value), show(address), show(value))
            }
            Op::Copy { to, from, size } => format!("copy {}, {}, {size}", show(to), show(from)),
            Op::Zero { address, size } => format!("zero {}, {size}", show(address)),
            Op::Uninit(operand) => format!("unset {}", show(operand)),
            Op::Alloca { to, size, .. } => format!("{} = alloca {}", self.reg(*to), show(size)),
            Op::Call(call) => {
                let arguments: Vec<String> = call.arguments.iter().map(|a| show(&a.operand())).collect();
                let result = call.result.map(|to| self.destination(to) + " = ").unwrap_or_default();
                format!("{result}{}({})", show(&call.callee), arguments.join(", "))
            }
            Op::VaStart { list } => format!("va_start {}", show(list)),
            Op::VaArg { to, list } => format!("{} = va_arg {}", self.destination(*to), show(list)),
            Op::End(operand) => format!("end {}", show(operand)),
            Op::Atomic(kind, ordering) => format!("atomic {kind:?} {ordering:?}"),
            Op::LoopHead => "loop".to_owned(),
            Op::LoopExit { head } => format!("end of loop {}", head.0),
            Op::Jump(target) => format!("goto {}", target.0),
            Op::Branch { condition, then, otherwise } => {
                format!("if {} goto {} else {}", show(condition), then.0, otherwise.0)
            }
            Op::Switch { value, cases, default } => {
                let bound = |bits| self.operand(Operand::Const(Raw(bits), self.body.type_of(*value)));
                let case = |case: &Case| match case.low == case.high {
                    true => format!("{}: {}, ", bound(case.low), case.target.0),
                    false => format!("{}...{}: {}, ", bound(case.low), bound(case.high), case.target.0),
                };
                format!(
                    "switch {} [{}default: {}]",
                    show(value),
                    cases.iter().map(case).collect::<String>(),
                    default.0
                )
            }
            Op::Return(None) => "return".to_owned(),
            Op::Return(Some(value)) => format!("return {}", show(&value.operand())),
            Op::Unreachable => "unreachable".to_owned(),
        }
    }

    fn rvalue(&self, value: &Rvalue, to: RegId) -> String {
        let show = |operand: &Operand| self.operand(*operand);
        match value {
            Rvalue::Use(a) => show(a),
            Rvalue::Unary(op, a) => format!("{} {}", unary(*op), show(a)),
            Rvalue::Binary(op, a, b) => format!("{} {} {}", show(a), binary(*op), show(b)),
            Rvalue::Compare(op, a, b) => format!("{} {} {}", show(a), comparison(*op), show(b)),
            Rvalue::Cast(op, a) => format!("{}.{} {}", cast(*op), self.ty(Operand::Reg(to)), show(a)),
            Rvalue::Offset { base, index, scale: 1 } => format!("offset {}, {}", show(base), show(index)),
            Rvalue::Offset { base, index, scale } => {
                format!("offset {}, {} * {scale}", show(base), show(index))
            }
            Rvalue::Narrow(a, member) => format!("narrow {} to {}", show(a), member.variable.name),
            Rvalue::Widen(a) => format!("widen {}", show(a)),
        }
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Reg(reg) => self.reg(reg),
            Operand::Const(Raw(bits), Ty::F32) => format!("{:?}", f32::from_bits(bits as u32)),
            Operand::Const(Raw(bits), Ty::F64) => format!("{:?}", f64::from_bits(bits as u64)),
            Operand::Const(Raw(bits), Ty::F80) => format!("{bits:#x}"),
            Operand::Const(Raw(bits), ty) => ty.signed(bits).to_string(),
            Operand::Slot(slot) => match self.body.slots[slot.index()].variable.name.as_str() {
                "" => format!("&slot{}", slot.0),
                name => format!("&{name}"),
            },
            Operand::Global(global) => match self.program.global(global).name.as_str() {
                "" => format!("&literal{}", global.0),
                name => format!("&{name}"),
            },
            Operand::Function(function) => self.program.function(function).name.clone(),
        }
    }

    fn reg(&self, reg: RegId) -> String {
        match &self.body.regs[reg.index()].variable {
            Some(variable) => variable.name.clone(),
            None => format!("t{}", reg.0),
        }
    }

    fn destination(&self, destination: Destination) -> String {
        match destination {
            Destination::Scalar(reg) => self.reg(reg),
            Destination::Record(slot, _) => format!("*{}", self.operand(Operand::Slot(slot))),
        }
    }

    fn ty(&self, operand: Operand) -> String {
        format!("{:?}", self.body.type_of(operand)).to_lowercase()
    }
}

fn unary(op: UnaryOp) -> &'static str {
    match op {
        UnaryOp::Not => "not",
        UnaryOp::FloatNegate => "negate",
        UnaryOp::ByteSwap => "byte_swap",
        UnaryOp::LeadingZeros => "leading_zeros",
        UnaryOp::TrailingZeros => "trailing_zeros",
        UnaryOp::CountOnes => "count_ones",
    }
}

fn binary(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add(_) | BinaryOp::FloatAdd => "+",
        BinaryOp::Sub(_) | BinaryOp::FloatSub => "-",
        BinaryOp::Mul(_) | BinaryOp::FloatMul => "*",
        BinaryOp::SignedDiv | BinaryOp::FloatDiv => "/",
        BinaryOp::UnsignedDiv => "/u",
        BinaryOp::SignedRem => "%",
        BinaryOp::UnsignedRem => "%u",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        BinaryOp::ShiftLeft => "<<",
        BinaryOp::SignedShiftRight => ">>",
        BinaryOp::UnsignedShiftRight => ">>u",
    }
}

fn comparison(op: Comparison) -> &'static str {
    match op {
        Comparison::Equal | Comparison::FloatEqual => "==",
        Comparison::NotEqual | Comparison::FloatNotEqual => "!=",
        Comparison::SignedLess | Comparison::FloatLess => "<",
        Comparison::SignedLessEqual | Comparison::FloatLessEqual => "<=",
        Comparison::UnsignedLess => "<u",
        Comparison::UnsignedLessEqual => "<=u",
    }
}

fn cast(op: Cast) -> &'static str {
    match op {
        Cast::ZeroExtend => "zero_extend",
        Cast::SignExtend => "sign_extend",
        Cast::Truncate => "truncate",
        Cast::Lossy { .. } => "lossy",
        Cast::SignedToFloat => "from_signed",
        Cast::UnsignedToFloat => "from_unsigned",
        Cast::FloatToSigned => "to_signed",
        Cast::FloatToUnsigned => "to_unsigned",
        Cast::FloatToFloat => "round",
    }
}
