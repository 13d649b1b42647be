//! Floating-point arithmetic. Conversions pass through the x87 stack, which holds every source exactly.
//!
//! The red zone below the stack pointer carries values between the general registers and that stack.

use ir::{BinaryOp, Cast, Comparison, Operand, Raw, RegId, Ty};

use super::function::Emitter;
use super::integer::mnemonic;
use super::place::{RAX, RCX, RDI, RDX, RSI};

const TWO_TO_63: Operand = Operand::Const(Raw(0x5f00_0000), Ty::F32);
const TWO_TO_64: u32 = 0x5f80_0000;

/// The suffixes of SSE and of x87 instructions, and the type's name in the compiler's helper functions.
fn spelling(ty: Ty) -> (&'static str, &'static str, &'static str) {
    match ty {
        Ty::F32 => ("ss", "s", "sf"),
        Ty::F64 => ("sd", "l", "df"),
        _ => ("", "t", "xf"),
    }
}

impl Emitter<'_> {
    pub fn push_x87(&mut self, operand: Operand) {
        let ty = self.ty(operand);
        for word in 0..u64::from(ty.bytes().div_ceil(8)) {
            self.load_word(operand, word, RAX);
            put!(self.out, "mov %rax,-{}(%rsp)", 16 - 8 * word);
        }
        put!(self.out, "fld{} -16(%rsp)", spelling(ty).1);
    }

    pub fn pop_x87(&mut self, to: RegId) {
        put!(self.out, "lea -16(%rsp),%rsi\nfstp{} (%rsi)", spelling(self.ty(Operand::Reg(to))).1);
        self.set_from_rsi(to);
    }

    fn load_sse(&mut self, a: Operand, b: Operand) {
        self.load(a, RAX);
        self.load(b, RCX);
        put!(self.out, "movq %rax,%xmm0\nmovq %rcx,%xmm1");
    }

    fn set_from_sse(&mut self, to: RegId) {
        put!(self.out, "movq %xmm0,%rax");
        self.set_truncated(to);
    }

    pub fn float_negate(&mut self, to: RegId, a: Operand) {
        if self.ty(a) == Ty::F80 {
            self.load_pair(a, RAX, RDX);
            put!(self.out, "btc $15,%rdx");
            return self.set_pair(to);
        }
        self.load(a, RAX);
        put!(self.out, "btc ${},%rax", self.ty(a).bits() - 1);
        self.set(to);
    }

    pub fn float_binary(&mut self, to: RegId, op: BinaryOp, a: Operand, b: Operand) {
        if self.ty(a) == Ty::F80 {
            self.push_x87(b);
            self.push_x87(a);
            put!(self.out, "f{} %st(1),%st\nfstp %st(1)", mnemonic(op));
            return self.pop_x87(to);
        }
        self.load_sse(a, b);
        put!(self.out, "{}{} %xmm1,%xmm0", mnemonic(op), spelling(self.ty(a)).0);
        self.set_from_sse(to);
    }

    /// Leaves the answer in `%al`. It compares `b` with `a`, since "above" is false for a NaN.
    pub fn float_compare(&mut self, comparison: Comparison, a: Operand, b: Operand) {
        if self.ty(a) == Ty::F80 {
            self.push_x87(a);
            self.push_x87(b);
            put!(self.out, "fucomip\nfstp %st");
        } else {
            self.load_sse(a, b);
            put!(self.out, "ucomi{} %xmm0,%xmm1", spelling(self.ty(a)).0);
        }
        match comparison {
            Comparison::FloatLess => put!(self.out, "seta %al"),
            Comparison::FloatLessEqual => put!(self.out, "setae %al"),
            Comparison::FloatEqual => put!(self.out, "sete %al\nsetnp %cl\nand %cl,%al"),
            _ => put!(self.out, "setne %al\nsetp %cl\nor %cl,%al"),
        }
    }

    pub fn float_cast(&mut self, to: RegId, cast: Cast, a: Operand) {
        match cast {
            Cast::SignedToFloat | Cast::UnsignedToFloat => {
                self.make_float(to, cast == Cast::SignedToFloat, a)
            }
            Cast::FloatToSigned | Cast::FloatToUnsigned => {
                self.make_integer(to, cast == Cast::FloatToSigned, a)
            }
            _ => {
                self.push_x87(a);
                self.pop_x87(to);
            }
        }
    }

    fn make_float(&mut self, to: RegId, signed: bool, a: Operand) {
        let ty = self.ty(Operand::Reg(to));
        if self.ty(a) == Ty::I128 {
            self.load_pair(a, RDI, RSI);
            put!(self.out, "call __float{}ti{}", if signed { "" } else { "un" }, spelling(ty).2);
            return if ty == Ty::F80 { self.pop_x87(to) } else { self.set_from_sse(to) };
        }
        if signed {
            self.load_signed(a, RAX);
        } else {
            self.load(a, RAX);
        }
        put!(self.out, "mov %rax,-16(%rsp)\nfildq -16(%rsp)");
        if !signed {
            put!(self.out, "sar $63,%rax\nand ${TWO_TO_64},%eax\nmov %eax,-16(%rsp)\nfadds -16(%rsp)");
        }
        self.pop_x87(to);
    }

    fn make_integer(&mut self, to: RegId, signed: bool, a: Operand) {
        let (from, bytes) = (self.ty(a), self.ty(Operand::Reg(to)).bytes());
        if bytes == 16 {
            let helper = format!("__fix{}{}ti", if signed { "" } else { "uns" }, spelling(from).2);
            if from == Ty::F80 {
                self.load_pair(a, RAX, RDX);
                put!(self.out, "push %rdx\npush %rax\ncall {helper}\nadd $16,%rsp");
            } else {
                self.load(a, RAX);
                put!(self.out, "movq %rax,%xmm0\ncall {helper}");
            }
            return self.set_pair(to);
        }
        self.push_x87(a);
        if bytes == 8 && !signed {
            let small = self.label();
            self.push_x87(TWO_TO_63);
            put!(self.out, "xor %ecx,%ecx\nfxch\nfucomi\njb .Lx{small}\nfsub %st(1),%st\nbts $63,%rcx");
            put!(self.out, ".Lx{small}:\nfisttpq -16(%rsp)\nfstp %st\nmov -16(%rsp),%rax\nxor %rcx,%rax");
        } else {
            // The widths that compilers convert at, which decide what a value out of range gives.
            let suffix = if bytes < 4 || bytes == 4 && signed { "l" } else { "q" };
            put!(self.out, "movq $0,-16(%rsp)\nfisttp{suffix} -16(%rsp)\nmov -16(%rsp),%rax");
        }
        self.set_truncated(to);
    }
}
