//! Finds what the inputs of a search cover, and keeps the fewest that cover as much.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use instrument::Input;
use ir::{FunctionId, Op, Point, Program};
use report::coverage::{Branch, FileCoverage, Reach};
use rustc_hash::FxHashSet;
use symbolic::{Context, Mark, Stop};
use target::Target;

use crate::Error;

/// For running one entry's inputs again.
const TIME_LIMIT: Duration = Duration::from_secs(10);

pub type Marks = FxHashSet<(Point, Mark)>;

/// A run that ended without a fault.
pub struct Run {
    pub entry: usize,
    pub input: Input,
    pub observed: Vec<Option<Vec<u8>>>,
    marks: Marks,
}

/// Runs each input whole, since the search may have cut it short. With `must_return`, a run counts only if
/// the harness saw its function return.
pub fn repeat(
    inputs: Vec<Input>,
    cx: &mut Context,
    target: &mut Target,
    (entry, start): (usize, symbolic::Entry),
    must_return: bool,
) -> Result<Vec<Run>, Error> {
    cx.limits.deadline = Instant::now() + TIME_LIMIT;
    target.set_deadline(cx.limits.deadline);
    let (mut runs, mut fork) = (Vec::new(), None);
    // A test cannot make a call fail, or set the clock.
    for input in inputs.into_iter().filter(|input| !input.keys().any(instrument::Source::is_circumstance)) {
        if cx.limits.is_over() {
            break;
        }
        cx.marks = Some(Marks::default());
        let mut process =
            if fork.is_some() { target.resume(&input)? } else { target.start(start.function, &input)? };
        let outcome = symbolic::follow(
            cx,
            (start, fork.as_ref()),
            &input,
            &mut process,
            &mut explore::Bystander::default(),
        );
        fork = fork.or(outcome.fork);
        let mut marks = cx.marks.take().unwrap_or_default();
        marks.retain(|(point, _)| cx.program.is_users(point.function));
        let observed = outcome
            .environment
            .ledger::<caller::Caller>()
            .map(|caller| caller.observed.clone())
            .unwrap_or_default();
        if matches!(outcome.stop, Stop::Exit)
            && outcome.nonfatal.is_empty()
            && !(must_return && observed.is_empty())
        {
            runs.push(Run { entry, input, observed, marks });
        }
    }
    Ok(runs)
}

/// A greedy set cover that prefers short inputs, less any run that later picks have made redundant. Each entry
/// keeps a run, if it has one.
pub fn minimise(mut runs: Vec<Run>, counts: impl Fn(FunctionId) -> bool) -> Vec<Run> {
    runs.iter_mut().for_each(|run| run.marks.retain(|(point, _)| counts(point.function)));
    runs.sort_by_key(|run| {
        std::cmp::Reverse(run.input.values().flatten().filter(|&&byte| byte != 0).count())
    });
    let (mut covered, mut kept) = (Marks::default(), Vec::<Run>::new());
    let mut gains: Vec<usize> = runs.iter().map(|run| run.marks.len()).collect();
    // A gain only ever falls, so one that is still the greatest after counting again is the best.
    while let Some(best) = (0..runs.len()).filter(|&at| gains[at] > 0).max_by_key(|&at| gains[at]) {
        let gain = runs[best].marks.difference(&covered).count();
        if std::mem::replace(&mut gains[best], gain) == gain {
            gains.remove(best);
            covered.extend(&runs[best].marks);
            kept.push(runs.remove(best));
        }
    }
    for at in (0..kept.len()).rev() {
        let others = || kept.iter().enumerate().filter(|(other, _)| *other != at).map(|(_, run)| run);
        if kept[at].marks.iter().all(|mark| others().any(|run| run.marks.contains(mark))) {
            runs.push(kept.remove(at));
        }
    }
    let mut entries: BTreeSet<usize> = kept.iter().map(|run| run.entry).collect();
    kept.extend(runs.into_iter().rev().filter(|run| entries.insert(run.entry)));
    kept.sort_by_key(|run| run.entry);
    kept
}

pub fn covered(runs: &[Run]) -> Marks {
    runs.iter().flat_map(|run| &run.marks).copied().collect()
}

/// The lines and branches of these functions, each as `reach` has it.
pub fn coverage(
    program: &Program,
    functions: impl Iterator<Item = FunctionId>,
    reach: impl Fn(Point, Mark) -> Reach,
) -> Vec<FileCoverage> {
    let mut files: Vec<FileCoverage> = Vec::new();
    for function in functions {
        let (own, span) = (program.function(function), program.function(function).span);
        let mut file =
            FileCoverage { file: program.files[span.file.index()].path.clone(), ..FileCoverage::default() };
        let Some(body) = own.body() else { continue };
        for (pc, instr) in body.code.iter().enumerate().filter(|(_, instr)| instr.span.file == span.file) {
            let (point, line) = (Point { function, pc: ir::Pc::new(pc) }, instr.span.line);
            let directions = match &instr.op {
                _ if !body.is_code(pc) => continue,
                Op::Branch { .. } => vec![(point, Mark::Taken(true)), (point, Mark::Taken(false))],
                op @ Op::Switch { .. } => {
                    let targets: BTreeSet<ir::Pc> = op.targets().into_iter().flatten().collect();
                    targets.into_iter().map(|pc| (Point { function, pc }, Mark::Chosen)).collect()
                }
                _ => Vec::new(),
            };
            file.add_line(line, reach(point, Mark::Ran));
            for (direction, (point, mark)) in directions.into_iter().enumerate() {
                file.branches.push(Branch {
                    line,
                    block: pc as u32,
                    direction: direction as u32,
                    reach: reach(point, mark),
                });
            }
        }
        report::coverage::merge(&mut files, vec![file]);
    }
    files
}
