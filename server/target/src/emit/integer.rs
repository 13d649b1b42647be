//! Assignments, and arithmetic on integers of up to 64 bits.

use ir::{BinaryOp, Cast, Comparison, Operand, Raw, RegId, Rvalue, Ty, UnaryOp};

use super::function::Emitter;
use super::place::{RAX, RCX, RDX, is_wide};

impl Emitter<'_> {
    pub fn assign(&mut self, to: RegId, value: &Rvalue) {
        match *value {
            Rvalue::Use(a) | Rvalue::Narrow(a, _) | Rvalue::Widen(a) => {
                self.load(a, RAX);
                if is_wide(self.ty(a)) {
                    self.load_word(a, 1, RDX);
                    self.set_word(to, 1, RDX);
                }
                self.set(to);
            }
            Rvalue::Unary(UnaryOp::FloatNegate, a) => self.float_negate(to, a),
            Rvalue::Unary(op, a) if self.ty(a) == Ty::I128 => self.wide_unary(to, op, a),
            Rvalue::Unary(op, a) => {
                self.load(a, RAX);
                self.unary(op, self.ty(a).bits());
                self.set_truncated(to);
            }
            Rvalue::Binary(op, a, b) if self.ty(a).is_float() => self.float_binary(to, op, a, b),
            Rvalue::Binary(op, a, b) if self.ty(a) == Ty::I128 => self.wide_binary(to, op, a, b),
            Rvalue::Binary(op, a, b) => self.binary(to, op, a, b),
            Rvalue::Compare(comparison, a, b) => {
                match self.ty(a) {
                    ty if ty.is_float() => self.float_compare(comparison, a, b),
                    Ty::I128 => self.wide_compare(comparison, a, b),
                    _ => self.compare(comparison, a, b),
                }
                self.set_flag(to);
            }
            Rvalue::Cast(cast, a) => self.cast(to, cast, a),
            Rvalue::Offset { base, index, scale } => self.offset(to, base, index, scale),
        }
    }

    fn set_flag(&mut self, to: RegId) {
        self.truncate(RAX, Ty::I8);
        self.set(to);
    }

    /// On `%rax`. Uses `%rcx`.
    pub fn unary(&mut self, op: UnaryOp, bits: u32) {
        match op {
            UnaryOp::Not => put!(self.out, "not %rax"),
            UnaryOp::ByteSwap => put!(self.out, "bswap %rax\nshr ${},%rax", 64 - bits),
            UnaryOp::LeadingZeros => {
                put!(
                    self.out,
                    "mov $-1,%rcx\nbsr %rax,%rax\ncmovz %rcx,%rax\nneg %rax\nadd ${},%rax",
                    bits - 1
                );
            }
            UnaryOp::TrailingZeros => put!(self.out, "mov ${bits},%ecx\nbsf %rax,%rax\ncmovz %rcx,%rax"),
            UnaryOp::CountOnes => put!(self.out, "popcnt %rax,%rax"),
            UnaryOp::FloatNegate => unreachable!("not an operation on integers"),
        }
    }

    fn binary(&mut self, to: RegId, op: BinaryOp, a: Operand, b: Operand) {
        use BinaryOp::*;
        let ty = self.ty(a);
        let bytes = ty.bytes().max(4);
        let (rax, rcx) = (RAX.sized(bytes), RCX.sized(bytes));
        if ty.bytes() < 4 && matches!(op, SignedDiv | SignedRem | SignedShiftRight) {
            self.load_signed(a, RAX);
        } else {
            self.load(a, RAX);
        }
        let name = mnemonic(op);
        match (op, b) {
            (ShiftLeft | SignedShiftRight | UnsignedShiftRight, Operand::Const(Raw(count), _)) => {
                put!(self.out, "{name} ${},{rax}", count as u32 % ty.bits());
            }
            (ShiftLeft | SignedShiftRight | UnsignedShiftRight, _) => {
                self.load(b, RCX);
                put!(self.out, "and ${},%ecx\n{name} %cl,{rax}", ty.bits() - 1);
            }
            (UnsignedDiv, Operand::Const(divisor, _)) if divisor.get().is_power_of_two() => {
                put!(self.out, "shr ${},{rax}", divisor.get().ilog2());
            }
            (UnsignedRem, Operand::Const(divisor, _)) if divisor.get().is_power_of_two() => {
                let mask = self.source(Operand::Const(Raw(divisor.get() - 1), ty), bytes, RCX);
                put!(self.out, "and {mask},{rax}");
            }
            (
                SignedDiv | SignedRem | UnsignedDiv | UnsignedRem,
                Operand::Const(divisor @ Raw(3..0x8000_0000), _),
            ) if ty == Ty::I32 => {
                self.divide_by_multiplying(op, divisor.get());
            }
            (SignedDiv | SignedRem, _) => {
                self.load_signed(b, RCX);
                put!(self.out, "{}\nidiv {rcx}", if bytes == 4 { "cltd" } else { "cqto" });
                if op == SignedRem {
                    put!(self.out, "mov %rdx,%rax");
                }
            }
            (UnsignedDiv | UnsignedRem, _) => {
                self.load(b, RCX);
                put!(self.out, "xor %edx,%edx\ndiv {rcx}");
                if op == UnsignedRem {
                    put!(self.out, "mov %rdx,%rax");
                }
            }
            _ => {
                let source = self.source(b, bytes, RCX);
                put!(self.out, "{name} {source},{rax}");
            }
        }
        if ty.bytes() < 4 { self.set_truncated(to) } else { self.set(to) }
    }

    /// Divides `%eax`, as compilers do even without optimising. A reciprocal of 64 bits is exact for 32.
    fn divide_by_multiplying(&mut self, op: BinaryOp, divisor: u128) {
        put!(self.out, "mov %eax,%esi\nmov ${},%rcx", (1 << 64) / divisor + 1);
        if matches!(op, BinaryOp::SignedDiv | BinaryOp::SignedRem) {
            put!(self.out, "cltq\nimul %rcx\nmov %esi,%eax\nshr $31,%eax\nadd %edx,%eax");
        } else {
            put!(self.out, "mul %rcx\nmov %edx,%eax");
        }
        if matches!(op, BinaryOp::SignedRem | BinaryOp::UnsignedRem) {
            put!(self.out, "imul ${divisor},%eax\nsub %eax,%esi\nmov %esi,%eax");
        }
    }

    /// Compares `%rax`, which holds an operand of this size, with `b`. Gives the condition code for which that holds.
    pub fn compare_rax(&mut self, comparison: Comparison, bytes: u32, b: Operand) -> &'static str {
        let source = self.source(b, bytes, RCX);
        put!(self.out, "cmp {source},{}", RAX.sized(bytes));
        match comparison {
            Comparison::Equal | Comparison::FloatEqual => "e",
            Comparison::NotEqual | Comparison::FloatNotEqual => "ne",
            Comparison::SignedLess | Comparison::FloatLess => "l",
            Comparison::SignedLessEqual | Comparison::FloatLessEqual => "le",
            Comparison::UnsignedLess => "b",
            Comparison::UnsignedLessEqual => "be",
        }
    }

    /// Leaves the answer in `%al`.
    fn compare(&mut self, comparison: Comparison, a: Operand, b: Operand) {
        self.load(a, RAX);
        let condition = self.compare_rax(comparison, self.ty(a).bytes(), b);
        put!(self.out, "set{condition} %al");
    }

    fn cast(&mut self, to: RegId, cast: Cast, a: Operand) {
        let (from, ty) = (self.ty(a), self.ty(Operand::Reg(to)));
        match cast {
            Cast::SignExtend => self.load_signed(a, RAX),
            Cast::ZeroExtend | Cast::Truncate | Cast::Lossy { .. } => self.load(a, RAX),
            _ => return self.float_cast(to, cast, a),
        }
        if ty == Ty::I128 {
            match cast {
                _ if from == Ty::I128 => self.load_word(a, 1, RDX),
                Cast::SignExtend => put!(self.out, "cqto"),
                _ => put!(self.out, "xor %edx,%edx"),
            }
            self.set_word(to, 1, RDX);
        }
        if cast == Cast::ZeroExtend { self.set(to) } else { self.set_truncated(to) }
    }

    fn offset(&mut self, to: RegId, base: Operand, index: Operand, scale: i64) {
        if let Operand::Const(Raw(index), _) = index {
            self.load(base, RAX);
            let distance =
                Operand::Const(Raw(u128::from((index as i64).wrapping_mul(scale) as u64)), Ty::I64);
            let distance = self.source(distance, 8, RCX);
            put!(self.out, "add {distance},%rax");
            return self.set(to);
        }
        self.load(index, RAX);
        self.load(base, RCX);
        if matches!(scale, 1 | 2 | 4 | 8) {
            put!(self.out, "lea (%rcx,%rax,{scale}),%rax");
        } else {
            let scale = self.source(Operand::Const(Raw(u128::from(scale as u64)), Ty::I64), 8, RDX);
            put!(self.out, "imul {scale},%rax\nadd %rcx,%rax");
        }
        self.set(to);
    }
}

/// For floats it is the stem, which takes a prefix or a suffix.
pub fn mnemonic(op: BinaryOp) -> &'static str {
    use BinaryOp::*;
    match op {
        Add(_) | FloatAdd => "add",
        Sub(_) | FloatSub => "sub",
        Mul(_) => "imul",
        FloatMul => "mul",
        SignedDiv | SignedRem => "idiv",
        UnsignedDiv | UnsignedRem | FloatDiv => "div",
        And => "and",
        Or => "or",
        Xor => "xor",
        ShiftLeft => "shl",
        SignedShiftRight => "sar",
        UnsignedShiftRight => "shr",
    }
}
