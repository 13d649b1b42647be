//! Which lines of a program have run. The binary marks them itself, so this counts code that has no site too.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ir::{Body, FunctionId, Op, Pc, Point, Program, Span};

/// How many marks a binary may have, of one byte each.
pub(crate) const CAPACITY: usize = 1 << 22;

pub struct Coverage {
    /// The first instruction of each stretch of code that has a mark.
    starts: Vec<(FunctionId, usize)>,
    has_run: Vec<AtomicBool>,
    /// Those that have run, and that nobody has been told of.
    fresh: Mutex<Vec<usize>>,
}

/// The instructions that begin a stretch: lines that all run once the first of them has.
fn starts(program: &Program, id: FunctionId, body: &Body) -> Vec<usize> {
    if !program.is_users(id) {
        return Vec::new();
    }
    let mut is_target = vec![false; body.code.len() + 1];
    for target in body.code.iter().filter_map(|instr| instr.op.targets()).flatten() {
        is_target[target.index()] = true;
    }
    // By target, the line that each jump there has just run code of. One within a line needs no second mark.
    let (mut from, mut line) = (vec![Vec::new(); is_target.len()], None);
    for (pc, instr) in body.code.iter().enumerate() {
        line = body
            .is_code(pc)
            .then_some((instr.span.file, instr.span.line))
            .or(line.filter(|_| !is_target[pc]));
        instr.op.targets().into_iter().flatten().for_each(|target| from[target.index()].push(line));
    }
    let (mut starts, mut line, mut may_have_left) = (Vec::new(), None, true);
    for (pc, instr) in body.code.iter().enumerate() {
        if is_target[pc] {
            (line, may_have_left) = (line.filter(|_| from[pc].iter().all(|other| *other == line)), true);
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
        Coverage {
            has_run: starts.iter().map(|_| AtomicBool::new(false)).collect(),
            starts,
            fresh: Mutex::default(),
        }
    }

    /// The numbers of the function's marks.
    pub(crate) fn marks_of(&self, id: FunctionId) -> Range<usize> {
        let starts = &self.starts[..self.len()];
        starts.partition_point(|start| start.0 < id)..starts.partition_point(|start| start.0 <= id)
    }

    /// The instructions where they stand.
    pub(crate) fn starts_in(&self, id: FunctionId) -> impl Iterator<Item = usize> {
        self.starts[self.marks_of(id)].iter().map(|&(_, pc)| pc)
    }

    pub(crate) fn add(&self, marks: &[AtomicU8]) {
        for (index, (own, mark)) in self.has_run.iter().zip(marks).enumerate() {
            if mark.load(Relaxed) != 0 && !own.load(Relaxed) && !own.swap(true, Relaxed) {
                self.fresh().push(index);
            }
        }
    }

    fn fresh(&self) -> MutexGuard<'_, Vec<usize>> {
        self.fresh.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The places of the instructions that have first run since the last call.
    pub fn take_new<'a>(&'a self, program: &'a Program) -> impl Iterator<Item = Span> + 'a {
        let fresh = std::mem::take(&mut *self.fresh());
        fresh
            .into_iter()
            .flat_map(|index| self.stretch(program, index))
            .map(|point| program.instr(point).span)
    }

    /// The instructions that count as code in the stretch with this mark.
    pub fn stretch<'a>(&self, program: &'a Program, index: usize) -> impl Iterator<Item = Point> + use<'a> {
        let (function, start) = self.starts[index];
        let body = program.function(function).body().expect("a stretch lies in a lowered function");
        let next = self.starts.get(index + 1).filter(|next| next.0 == function);
        let code = start..next.map_or(body.code.len(), |next| next.1);
        code.filter(|&pc| body.is_code(pc)).map(move |pc| Point { function, pc: Pc::new(pc) })
    }

    pub(crate) fn len(&self) -> usize {
        self.starts.len().min(CAPACITY)
    }
}
