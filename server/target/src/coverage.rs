//! Which lines of a program have run. The binary marks them itself, so this counts code that has no site too.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use ir::{Body, FunctionId, Op, Program, Span};

/// Where the binary's marks lie, one byte each. `runtime/channel.h` says the same.
pub(crate) const ADDRESS: usize = 0x7f00_0000;
pub(crate) const CAPACITY: usize = 1 << 22;

pub struct Coverage {
    /// The first instruction of each stretch of code that has a mark.
    starts: Vec<(FunctionId, usize)>,
    has_run: Vec<AtomicBool>,
    count: AtomicUsize,
}

/// The instructions that begin a stretch: lines that all run once the first of them has.
pub(crate) fn starts(program: &Program, id: FunctionId, body: &Body) -> Vec<usize> {
    let mut is_target = vec![false; body.code.len() + 1];
    for target in body.code.iter().filter_map(|instr| instr.op.targets()).flatten() {
        is_target[target.index()] = true;
    }
    let (mut starts, mut line, mut may_have_left) = (Vec::new(), None, true);
    for (pc, instr) in body.code.iter().enumerate().filter(|_| program.is_users(id)) {
        if is_target[pc] {
            (line, may_have_left) = (None, true);
        }
        let own = Some((instr.span.file, instr.span.line));
        if body.is_code(pc) && std::mem::replace(&mut line, own) != own && std::mem::take(&mut may_have_left)
        {
            starts.push(pc);
        }
        may_have_left |= matches!(instr.op, Op::Call(_)) || instr.op.targets().is_some();
    }
    starts
}

impl Coverage {
    pub(crate) fn of(program: &Program) -> Coverage {
        let of_function = |(id, body)| starts(program, id, body).into_iter().map(move |pc| (id, pc));
        let starts: Vec<_> = program.bodies().flat_map(of_function).collect();
        Coverage { has_run: starts.iter().map(|_| AtomicBool::new(false)).collect(), starts, count: 0.into() }
    }

    pub(crate) fn add(&self, marks: &[AtomicU8]) {
        for (own, mark) in self.has_run.iter().zip(marks) {
            if mark.load(Relaxed) != 0 && !own.load(Relaxed) && !own.swap(true, Relaxed) {
                self.count.fetch_add(1, Relaxed);
            }
        }
    }

    /// It grows whenever a run reaches new code.
    pub fn count(&self) -> usize {
        self.count.load(Relaxed)
    }

    /// The places of the instructions that have run.
    pub fn spans<'a>(&'a self, program: &'a Program) -> impl Iterator<Item = Span> + 'a {
        let run = self.starts.iter().enumerate().filter(|(index, _)| self.has_run[*index].load(Relaxed));
        run.flat_map(|(index, &(id, start))| {
            let body = program.function(id).body().expect("a stretch lies in a lowered function");
            let next = self.starts.get(index + 1).filter(|next| next.0 == id);
            let code = start..next.map_or(body.code.len(), |next| next.1);
            code.filter(|&pc| body.is_code(pc)).map(|pc| body.code[pc].span)
        })
    }
}
