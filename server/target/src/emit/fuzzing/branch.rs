//! Branches and switches, with a counter on each edge and a log of what they compare.

use instrument::{Way, any_comparison_before};
use ir::{Case, Comparison, Op, Operand, Pc, Raw, Ty};
use rustc_hash::FxHashMap;

use super::Printer;
use crate::channel::near;
use crate::emit::place::{RAX, RCX, is_wide};

impl Printer<'_> {
    /// `base` plus the counter's number, which the linker works out.
    fn indexed(&self, base: usize, counter: u32) -> String {
        format!("{}+{}", self.e.name().counters(), base + (counter - self.first_counter) as usize)
    }

    pub fn count(&mut self, counter: u32) {
        let count = self.indexed(near::COUNTS, counter);
        put!(self.e.out, "incb {count}");
    }

    /// By `Pc`: the counter of the side of a branch that alone leads there.
    pub fn arrivals(&self) -> Vec<Option<u32>> {
        let code = &self.e.body.code;
        let mut ways_in = vec![0u32; code.len() + 1];
        ways_in[0] = 1;
        for (pc, instr) in code.iter().enumerate() {
            let targets = instr.op.targets().unwrap_or_else(|| vec![Pc::new(pc + 1)]);
            targets.into_iter().for_each(|target| ways_in[target.index()] += 1);
        }
        let mut arrivals = vec![None; code.len() + 1];
        for (pc, instr) in code.iter().enumerate() {
            let Op::Branch { then, otherwise, .. } = instr.op else { continue };
            for (side, target) in [(false, otherwise), (true, then)] {
                if ways_in[target.index()] == 1 {
                    arrivals[target.index()] = self.edges.counter(self.point(pc), Way::Side(side));
                }
            }
        }
        arrivals
    }

    fn label_of(&self, target: Pc) -> String {
        format!(".L{}_{}", self.e.number, target.0)
    }

    /// A label that leads to the target by way of the counter.
    fn counting_label(&mut self, counter: Option<u32>, target: Pc) -> String {
        let label = self.label_of(target);
        let Some(counter) = counter else { return label };
        let count = self.indexed(near::COUNTS, counter);
        self.cold(|e| put!(e.out, "incb {count}\njmp {label}"))
    }

    /// The branch at `pc` is taken if the flags meet the condition code.
    pub fn branch(&mut self, pc: usize, condition: &str, arrivals: &[Option<u32>]) {
        let Op::Branch { then, otherwise, .. } = self.e.body.code[pc].op else { return };
        let falls = then.index() == pc + 1;
        let [(far, far_counter), (near, near_counter)] = [!falls, falls].map(|side| {
            let target = if side { then } else { otherwise };
            (
                target,
                self.edges
                    .counter(self.point(pc), Way::Side(side))
                    .filter(|_| arrivals[target.index()].is_none()),
            )
        });
        let label = self.counting_label(far_counter, far);
        let jump = match (falls, condition) {
            (false, _) => condition.to_owned(),
            (true, "ne") => "e".to_owned(),
            (true, _) => format!("n{condition}"),
        };
        put!(self.e.out, "j{jump} {label}");
        near_counter.into_iter().for_each(|counter| self.count(counter));
        self.e.instruction(pc, &Op::Jump(near), true);
    }

    /// Lets the runtime see `%rax` and `b` while it watches the branch or the switch at `pc`.
    fn log(&mut self, pc: usize, b: Operand) {
        let counters = self.edges.at(self.point(pc));
        // A count of input and an error code take no taint, but their tests against a constant are worth seeing.
        let tests_count = matches!(
            any_comparison_before(self.e.body, pc),
            Some(
                (Comparison::Equal | Comparison::NotEqual, [_, Operand::Const(Raw(0x100..), _)])
                    | (_, [_, Operand::Const(Raw(0), Ty::I32)])
            )
        );
        if !counters.is_empty() && (tests_count || self.site(pc).is_some_and(|site| site.tainted)) {
            self.hook(counters.start, b);
        }
    }

    /// The same for an `int` that a branch tests by itself.
    pub fn log_status(&mut self, pc: usize, condition: Operand) {
        let counters = self.edges.at(self.point(pc));
        if !counters.is_empty()
            && self.e.ty(condition) == Ty::I32
            && any_comparison_before(self.e.body, pc).is_none()
        {
            self.e.load(condition, RAX);
            self.hook(counters.start, Operand::Const(Raw(0), Ty::I32));
            self.e.in_rax = if let Operand::Reg(reg) = condition { Some(reg) } else { None };
        }
    }

    fn hook(&mut self, counter: u32, b: Operand) {
        let [watch, number] = [near::WATCHES, 0].map(|base| self.indexed(base, counter));
        put!(self.e.out, "cmpb $0,{watch}");
        self.detour("ne", |e| {
            e.load(b, RCX);
            put!(e.out, "mov ${number},%edx\nmov $__bp_compare,%esi\ncall __bp_hook");
        });
    }

    /// Prints a comparison as part of the branch that follows it. Returns whether it did. One of floats is only logged.
    pub fn compare_and_branch(&mut self, pc: usize, arrivals: &[Option<u32>]) -> bool {
        let Some((comparison, [a, b])) = any_comparison_before(self.e.body, pc + 1) else { return false };
        let ty = self.e.ty(a);
        if ty.is_float() {
            self.e.load(a, RAX);
            self.log(pc + 1, b);
            return false;
        }
        self.watch_variables(pc + 1, [a, b]);
        self.e.load(a, RAX);
        if ty != Ty::Ptr
            || !matches!((comparison, b), (Comparison::Equal | Comparison::NotEqual, Operand::Const(..)))
        {
            self.log(pc + 1, b);
        }
        let condition = self.e.compare_rax(comparison, ty.bytes(), b);
        self.branch(pc + 1, condition, arrivals);
        true
    }

    pub fn switch(&mut self, pc: usize, value: Operand, cases: &[Case], default: Pc) {
        if !is_wide(self.e.ty(value)) {
            self.e.load(value, RAX);
            self.log(pc, Operand::Const(Raw(0), Ty::I64));
        }
        let mut labels = FxHashMap::default();
        for counter in self.edges.at(self.point(pc)) {
            if let Some(Way::Target(target)) = self.edges.get(counter).map(|edge| edge.way) {
                labels.insert(target, self.counting_label(Some(counter), target));
            }
        }
        let id = self.e.number;
        let label =
            |target: Pc| labels.get(&target).cloned().unwrap_or_else(|| format!(".L{id}_{}", target.0));
        self.e.switch(value, cases, default, &label);
    }
}
