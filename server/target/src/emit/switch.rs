//! A `switch`, as a binary search.

use ir::{Case, Operand, Pc, Raw, Ty};

use super::function::Emitter;
use super::place::{RAX, RCX, RDI, RDX, RSI};

/// Up to this many cases are tried one by one.
const FEW: usize = 4;

/// Where to jump for a target.
type Label<'a> = &'a dyn Fn(Pc) -> String;

impl Emitter<'_> {
    pub fn switch(&mut self, value: Operand, cases: &[Case], default: Pc, label: Label) {
        let ty = self.ty(value);
        self.load(value, RAX);
        // A range that crosses zero has no place in the unsigned order.
        let (mut ordered, others): (Vec<Case>, Vec<Case>) =
            cases.iter().partition(|case| case.low <= case.high && ty != Ty::I128);
        for case in others {
            if ty == Ty::I128 { self.wide_case(value, case, label) } else { self.case(ty, case, label) }
        }
        ordered.sort_by_key(|case| case.low);
        self.search(ty, &ordered, default, label);
    }

    fn search(&mut self, ty: Ty, cases: &[Case], default: Pc, label: Label) {
        if cases.len() <= FEW {
            cases.iter().for_each(|&case| self.case(ty, case, label));
            return put!(self.out, "jmp {}", label(default));
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let (upper, bytes) = (self.label(), ty.bytes().max(4));
        let middle = self.source(Operand::Const(Raw(high[0].low), ty), bytes, RCX);
        put!(self.out, "cmp {middle},{}\njae .Lx{upper}", RAX.sized(bytes));
        self.search(ty, low, default, label);
        put!(self.out, ".Lx{upper}:");
        self.search(ty, high, default, label);
    }

    fn case(&mut self, ty: Ty, Case { low, high, target }: Case, label: Label) {
        let bytes = ty.bytes();
        let first = self.source(Operand::Const(Raw(low), ty), bytes, RCX);
        if low == high {
            return put!(self.out, "cmp {first},{}\nje {}", RAX.sized(bytes), label(target));
        }
        put!(self.out, "mov %rax,%rdx\nsub {first},{}", RDX.sized(bytes));
        let width =
            self.source(Operand::Const(Raw(u128::from(high.wrapping_sub(low) as u64)), ty), bytes, RCX);
        put!(self.out, "cmp {width},{}\njbe {}", RDX.sized(bytes), label(target));
    }

    fn wide_case(&mut self, value: Operand, Case { low, high, target }: Case, label: Label) {
        self.load_pair(value, RAX, RDX);
        self.load_pair(Operand::Const(Raw(low), Ty::I128), RDI, RSI);
        put!(self.out, "sub %rdi,%rax\nsbb %rsi,%rdx");
        self.load_pair(Operand::Const(Raw(high.wrapping_sub(low)), Ty::I128), RDI, RSI);
        put!(self.out, "sub %rax,%rdi\nsbb %rdx,%rsi\njae {}", label(target));
    }
}
