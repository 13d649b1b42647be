//! The search for an input that reaches one line. That line is made a fault, so all that finds faults serves.

use std::path::Path;
use std::sync::Mutex;

use checks::GapKind;
use ir::harness::GOAL;
use ir::{Definition, Distances, Instr, Op, Operand, Pc, Point, Program, Span};
use report::changes::State;
use report::goal::Goal;
use report::lines::Lines;
use report::{Finding, Gap, Location, Report, Role, Step};
use solver::lock;

use crate::aim::Aim;
use crate::location::location;
use crate::{Error, Source, Subject, Target, shims};

pub struct Pursuit {
    target: Target,
    /// The function that holds the line.
    holder: (String, Location),
    pub run: Mutex<Option<Finding>>,
    /// The nearest branch that has run, with its distance.
    nearest: Mutex<Option<(u16, Location)>>,
}

/// Each instruction that counts as code in the file.
fn code<'a>(program: &'a Program, file: &'a Path) -> impl Iterator<Item = (Point, Span)> {
    let own = program.bodies().flat_map(|(function, body)| {
        let code = (0..body.code.len()).filter(|&pc| body.is_code(pc));
        code.map(move |pc| (Point { function, pc: Pc::new(pc) }, body.code[pc].span))
    });
    own.filter(move |(_, span)| program.files[span.file.index()].path == file)
}

impl Pursuit {
    pub fn new(target: &Target, subjects: &[Subject]) -> Result<(Pursuit, Aim), Error> {
        let file = target.file.canonicalize().map_err(|error| Error::Read(target.file.clone(), error))?;
        let units = subjects.iter().flat_map(|subject| &subject.units).map(|unit| unit.program());
        let places =
            units.flat_map(|unit| code(unit, &file).map(move |(point, span)| (unit, point, span.line)));
        let shown = target.file.display();
        let (unit, point) = match places.min_by_key(|place| place.2.abs_diff(target.line)) {
            Some((unit, point, line)) if line == target.line => (unit, point),
            Some((.., line)) => {
                return Err(Error::Request(format!(
                    "{shown}:{} has no code, or only a jump; the nearest line that has is {line}",
                    target.line
                )));
            }
            None => return Err(Error::Request(format!("no program that is checked has code from {shown}"))),
        };
        let (function, mut aim) = (unit.function(point.function), Aim::asked());
        aim.add_line(&function.name, &file, target.line);
        let (target, holder) =
            (Target { file, line: target.line }, (function.name.clone(), location(unit, function.span)));
        Ok((Pursuit { target, holder, run: Mutex::default(), nearest: Mutex::default() }, aim))
    }

    /// Makes each way into the line lead to a call of [`GOAL`], which aborts.
    pub fn plant(&self, program: Program, root: &Source) -> Result<Program, Error> {
        let mut program =
            shims::join(program, root, &format!("void abort(void);\nvoid {GOAL}(void) {{ abort(); }}"))?;
        let callee = Operand::Function(program.defined(GOAL).expect("it is linked"));
        let places: Vec<_> =
            code(&program, &self.target.file).filter(|(_, span)| span.line == self.target.line).collect();
        for own in places.chunk_by(|a, b| a.0.function == b.0.function) {
            let Definition::Lowered(body) = &mut program.functions[own[0].0.function.index()].definition
            else {
                continue;
            };
            let (trap, span) = (Pc::new(body.code.len()), own[0].1);
            own.iter().for_each(|(point, _)| body.code[point.pc.index()].op = Op::Jump(trap));
            let call = ir::Call { callee, arguments: Vec::new(), fixed: None, result: None };
            body.code.extend([Op::Call(Box::new(call)), Op::Unreachable].map(|op| Instr { op, span }));
        }
        Ok(program)
    }

    pub fn is_met(program: &Program, point: Point) -> bool {
        matches!(&program.instr(point).op, Op::Call(call) if program.defined(GOAL).map(Operand::Function) == Some(call.callee))
    }

    pub fn note_progress(&self, program: &Program, distances: &Distances, ran: &Lines) {
        let mut nearest = lock(&self.nearest);
        for (function, body) in program.bodies() {
            for (pc, instr) in body
                .code
                .iter()
                .enumerate()
                .filter(|(_, instr)| matches!(instr.op, Op::Branch { .. } | Op::Switch { .. }))
            {
                if let Some(distance) = distances.from(Point { function, pc: Pc::new(pc) })
                    && nearest.as_ref().is_none_or(|known| distance < known.0)
                    && ran.ran(&program.files[instr.span.file.index()].path, instr.span.line) == Some(true)
                {
                    *nearest = Some((distance, location(program, instr.span)));
                }
            }
        }
    }

    /// `is_unreachable` tells of a line that no input gets there.
    pub fn conclude(self, report: &mut Report, is_unreachable: impl Fn(&Path, u32) -> bool) {
        let (Target { file, line }, run) = (self.target, lock(&self.run).take());
        let state = match &run {
            Some(_) => State::Reached,
            None if is_unreachable(&file, line) => State::Unreachable,
            None => State::NotReached,
        };
        let (function, start) = self.holder;
        let (role, location, message) = match lock(&self.nearest).take() {
            Some((_, at)) => (
                Role::Branch,
                at,
                "this is the nearest condition that ran, and no run went on from it to the line".to_owned(),
            ),
            None if report.lines.ran(&file, line).is_some() => {
                (Role::Call, start, format!("every run ended before it came this far in `{function}`"))
            }
            None => (Role::Call, start, format!("no entry that could be searched calls `{function}`")),
        };
        if run.is_some() {
            report.gaps.retain(|gap| gap.kind != GapKind::Interrupted.name());
        }
        report.gaps.push(Gap::new(GapKind::Goal, "only the way to one line was searched".to_owned(), None));
        report.unsearched.clear();
        let obstacle = run.is_none().then_some(Step::new(role, location, message));
        report.reach = Some(Goal { file, line, state, run, obstacle });
        report.finish();
    }
}
