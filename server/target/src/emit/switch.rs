//! A `switch`, as a binary search.

use ir::{Case, Operand, Pc, Ty};

use super::function::Emitter;
use super::place::{RAX, RCX, RDI, RDX, RSI};

/// Up to this many cases are tried one by one.
const FEW: usize = 4;

impl Emitter<'_> {
    pub fn switch(&mut self, value: Operand, cases: &[Case], default: Pc) {
        let ty = self.ty(value);
        self.load(value, RAX);
        // A range that crosses zero has no place in the unsigned order.
        let (mut ordered, others): (Vec<Case>, Vec<Case>) =
            cases.iter().partition(|case| case.low <= case.high && ty != Ty::I128);
        for case in others {
            if ty == Ty::I128 { self.wide_case(value, case) } else { self.case(ty, case) }
        }
        ordered.sort_by_key(|case| case.low);
        self.search(ty, &ordered, default);
    }

    fn search(&mut self, ty: Ty, cases: &[Case], default: Pc) {
        if cases.len() <= FEW {
            cases.iter().for_each(|&case| self.case(ty, case));
            return put!(self.out, "jmp .L{}_{}", self.id.0, default.0);
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let (upper, bytes) = (self.label(), ty.bytes().max(4));
        let middle = self.source(Operand::Const(high[0].low, ty), bytes, RCX);
        put!(self.out, "cmp {middle},{}\njae .Lx{upper}", RAX.sized(bytes));
        self.search(ty, low, default);
        put!(self.out, ".Lx{upper}:");
        self.search(ty, high, default);
    }

    fn case(&mut self, ty: Ty, Case { low, high, target }: Case) {
        let bytes = ty.bytes();
        let first = self.source(Operand::Const(low, ty), bytes, RCX);
        if low == high {
            return put!(self.out, "cmp {first},{}\nje .L{}_{}", RAX.sized(bytes), self.id.0, target.0);
        }
        put!(self.out, "mov %rax,%rdx\nsub {first},{}", RDX.sized(bytes));
        let width = self.source(Operand::Const(u128::from(high.wrapping_sub(low) as u64), ty), bytes, RCX);
        put!(self.out, "cmp {width},{}\njbe .L{}_{}", RDX.sized(bytes), self.id.0, target.0);
    }

    fn wide_case(&mut self, value: Operand, Case { low, high, target }: Case) {
        self.load_pair(value, RAX, RDX);
        self.load_pair(Operand::Const(low, Ty::I128), RDI, RSI);
        put!(self.out, "sub %rdi,%rax\nsbb %rsi,%rdx");
        self.load_pair(Operand::Const(high.wrapping_sub(low), Ty::I128), RDI, RSI);
        put!(self.out, "sub %rax,%rdi\nsbb %rdx,%rsi\njae .L{}_{}", self.id.0, target.0);
    }
}
