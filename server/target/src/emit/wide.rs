//! Arithmetic on 128-bit integers, in `%rdx:%rax`.

use ir::{BinaryOp, Comparison, Operand, RegId, UnaryOp};

use super::function::Emitter;
use super::integer::mnemonic;
use super::place::{Gpr, RAX, RCX, RDI, RDX, RSI};

impl Emitter<'_> {
    pub fn load_pair(&mut self, operand: Operand, low: Gpr, high: Gpr) {
        self.load_word(operand, 0, low);
        self.load_word(operand, 1, high);
    }

    pub fn set_pair(&mut self, to: RegId) {
        self.set_word(to, 1, RDX);
        self.set(to);
    }

    pub fn wide_unary(&mut self, to: RegId, op: UnaryOp, a: Operand) {
        // Each half in turn: the result of `first` ends in `%rdx`, and that of the other in `%rax`.
        let first = u64::from(matches!(op, UnaryOp::Not | UnaryOp::LeadingZeros));
        self.load_word(a, first, RAX);
        self.unary(op, 64);
        put!(self.out, "mov %rax,%rdx");
        self.load_word(a, 1 - first, RAX);
        self.unary(op, 64);
        if matches!(op, UnaryOp::LeadingZeros | UnaryOp::TrailingZeros) {
            put!(self.out, "xor %ecx,%ecx\ncmp $64,%edx\ncmovne %ecx,%eax");
        }
        if !matches!(op, UnaryOp::Not | UnaryOp::ByteSwap) {
            put!(self.out, "add %edx,%eax\nxor %edx,%edx");
        }
        self.set_pair(to);
    }

    pub fn wide_binary(&mut self, to: RegId, op: BinaryOp, a: Operand, b: Operand) {
        use BinaryOp::*;
        let helper = match op {
            Mul(_) => "__multi3",
            SignedDiv => "__divti3",
            UnsignedDiv => "__udivti3",
            SignedRem => "__modti3",
            UnsignedRem => "__umodti3",
            ShiftLeft => "__ashlti3",
            SignedShiftRight => "__ashrti3",
            UnsignedShiftRight => "__lshrti3",
            _ => {
                let high = match op {
                    Add(_) => "adc",
                    Sub(_) => "sbb",
                    _ => mnemonic(op),
                };
                self.load_pair(a, RAX, RDX);
                self.load_pair(b, RDI, RSI);
                put!(self.out, "{} %rdi,%rax\n{high} %rsi,%rdx", mnemonic(op));
                return self.set_pair(to);
            }
        };
        self.load_pair(a, RDI, RSI);
        self.load_pair(b, RDX, RCX);
        if matches!(op, ShiftLeft | SignedShiftRight | UnsignedShiftRight) {
            put!(self.out, "and $127,%edx");
        }
        put!(self.out, "call {helper}");
        self.set_pair(to);
    }

    /// Leaves the answer in `%al`.
    pub fn wide_compare(&mut self, comparison: Comparison, a: Operand, b: Operand) {
        use Comparison::*;
        let (a, b) = if matches!(comparison, SignedLessEqual | UnsignedLessEqual) { (b, a) } else { (a, b) };
        self.load_pair(a, RAX, RDX);
        self.load_pair(b, RDI, RSI);
        put!(self.out, "sub %rdi,%rax\nsbb %rsi,%rdx");
        match comparison {
            Equal => put!(self.out, "or %rdx,%rax\nsete %al"),
            SignedLess => put!(self.out, "setl %al"),
            SignedLessEqual => put!(self.out, "setge %al"),
            UnsignedLess => put!(self.out, "setb %al"),
            UnsignedLessEqual => put!(self.out, "setae %al"),
            _ => put!(self.out, "or %rdx,%rax\nsetne %al"),
        }
    }
}
