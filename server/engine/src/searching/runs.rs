//! Finds what the inputs of a search cover, and keeps the fewest that cover as much.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use checks::GapKind;
use instrument::fuzzer::length;
use instrument::{Edge, Input, Way};
use ir::{FunctionId, Op, Point, Program};
use report::coverage::{Branch, FileCoverage, Reach};
use rustc_hash::{FxHashMap, FxHashSet};
use symbolic::{Context, ExecutionState, Mark, Stop};
use target::{Profile, Target};

use super::Prepared;
use crate::Error;

/// For running one entry's inputs natively.
const NATIVE_TIME: Duration = Duration::from_secs(2);

/// For interpreting a run that never ends.
const LEAST_SHARE: Duration = Duration::from_millis(5);

pub type Marks = FxHashSet<(Point, Mark)>;

/// A run that had no fault.
pub struct Run {
    /// Firmware and servers never do. Such a run counts for coverage as far as it came, and makes no test.
    pub has_ended: bool,
    pub entry: usize,
    pub input: Input,
    pub observed: Vec<Option<Vec<u8>>>,
    marks: Marks,
}

/// Runs the inputs of one entry again, each to its end, since the search may have cut it short.
pub(super) struct Repeater<'a, 'p, 't> {
    pub cx: &'a mut Context<'p>,
    pub target: &'a mut Target<'t>,
    pub prepared: &'t Prepared,
    /// Its position among the entries, and its function.
    pub entry: (usize, FunctionId),
    /// A run counts only if the harness saw its function return.
    pub must_return: bool,
    /// Its one result is a plain number, as that of a fuzz target is.
    pub gives_number: bool,
    /// Otherwise the search has seen each sign of a fault to be harmless.
    pub has_findings: bool,
    pub fork: Option<ExecutionState>,
}

impl Repeater<'_, '_, '_> {
    /// The inputs of a search that has fuzzed are too many to interpret, so they run natively.
    pub fn repeat(
        mut self,
        mut inputs: Vec<Input>,
        has_fuzzed: bool,
        time: Duration,
    ) -> Result<Vec<Run>, Error> {
        // A test cannot make a call fail, or set the clock.
        inputs.retain(|input| !input.keys().any(instrument::Source::is_circumstance));
        let profiles = if has_fuzzed { self.profiles(&inputs) } else { None };
        self.cx.limits.deadline = Instant::now() + time;
        self.target.set_deadline(self.cx.limits.deadline);
        let Some(profiles) = profiles else { return self.interpret_all(inputs, time) };
        let (mut runs, mut seen) = (Vec::new(), FxHashSet::default());
        // By sign of a fault: whether the interpreter has found a run that shows it to have none.
        let mut verdicts = FxHashMap::default();
        for (input, profile) in profiles {
            let signs: Vec<_> = profile
                .features
                .iter()
                .copied()
                .filter(|feature| feature.is_fatal() || feature.is_suspect() && self.has_findings)
                .collect();
            let counters = profile
                .features
                .iter()
                .filter(|feature| feature.is_edge())
                .map(|feature| (true, feature.counter() as usize));
            let reached: Vec<_> =
                counters.chain(profile.stretches.iter().map(|&stretch| (false, stretch))).collect();
            let is_faulty = signs.iter().any(|sign| sign.is_fatal() || verdicts.get(sign) == Some(&false));
            let has_left = self.must_return && profile.observed.is_empty();
            if is_faulty || has_left || !runs.is_empty() && reached.iter().all(|own| seen.contains(own)) {
                continue;
            }
            // Only the interpreter knows which results are the same in any build, and what comes before the first input.
            let run = if self.must_return && !self.gives_number
                || runs.is_empty()
                || signs.iter().any(|sign| !verdicts.contains_key(sign))
            {
                let run = self.interpret(input.clone())?;
                signs.into_iter().for_each(|sign| _ = verdicts.entry(sign).or_insert(run.is_some()));
                run
            } else {
                Some(Run {
                    has_ended: !self.prepared.program.abi.is_bare || self.must_return,
                    entry: self.entry.0,
                    input: input.clone(),
                    observed: profile.observed.iter().cloned().map(Some).collect(),
                    marks: self.marks_of(&profile),
                })
            };
            seen.extend(reached.into_iter().filter(|_| run.is_some()));
            runs.extend(run);
        }
        // A native run that never ends looks like a fault.
        if runs.is_empty() { self.interpret_all(inputs, time) } else { Ok(runs) }
    }

    /// One that never ends must leave time for the others.
    fn interpret_all(&mut self, inputs: Vec<Input>, time: Duration) -> Result<Vec<Run>, Error> {
        let (deadline, mut runs) = (self.cx.limits.deadline, Vec::<Run>::new());
        let (mut share, even) = (time / 2, time / (2 * inputs.len().max(1) as u32));
        for input in inputs {
            self.cx.limits.deadline = deadline.min(Instant::now() + share);
            runs.extend(self.interpret(input)?);
            if runs.iter().all(|run| !run.has_ended) && self.cx.limits.is_over() {
                share = even.max(LEAST_SHARE);
            }
        }
        Ok(runs)
    }

    /// The shortest input comes first, and then those with the fewest sources that reach most.
    fn profiles<'i>(&mut self, inputs: &'i [Input]) -> Option<Vec<(&'i Input, Profile)>> {
        self.target.set_deadline(Instant::now() + NATIVE_TIME);
        let mut executor = self.target.executor(self.entry.1, &self.prepared.sites, &self.prepared.edges);
        executor.take_stretches()?;
        let mut profiles: Vec<_> =
            inputs.iter().map_while(|input| Some((input, executor.profile(input)?))).collect();
        tracing::debug!(inputs = inputs.len(), profiled = profiles.len(), "repeated");
        let shortest = inputs.iter().min_by_key(|input| length(input))?;
        profiles.sort_by_key(|(input, profile)| {
            (!std::ptr::eq(*input, shortest), input.len(), Reverse(profile.stretches.len()), length(input))
        });
        Some(profiles)
    }

    fn marks_of(&self, profile: &Profile) -> Marks {
        let Prepared { program, edges, binary, .. } = self.prepared;
        let taken = profile.features.iter().filter_map(|feature| match *edges.get(feature.counter())? {
            Edge { way: Way::Entry, .. } => None,
            Edge { point, way: Way::Side(side), .. } => Some((point, Mark::Taken(side))),
            Edge { point, way: Way::Target(pc), .. } => Some((Point { pc, ..point }, Mark::Chosen)),
        });
        let ran = profile.stretches.iter().flat_map(|&stretch| binary.coverage().stretch(program, stretch));
        taken
            .filter(|(point, _)| program.is_users(point.function))
            .chain(ran.map(|point| (point, Mark::Ran)))
            .collect()
    }

    /// `None` if the run has a fault, or the time is up.
    fn interpret(&mut self, input: Input) -> Result<Option<Run>, Error> {
        let (cx, start) = (&mut *self.cx, self.prepared.entry(self.entry.1));
        if cx.limits.is_over() {
            return Ok(None);
        }
        cx.marks = Some(Marks::default());
        let mut process = if self.fork.is_some() {
            self.target.resume(&input)?
        } else {
            self.target.start(start.function, &input)?
        };
        let outcome = symbolic::follow(
            cx,
            (start, self.fork.as_ref()),
            &input,
            &mut process,
            &mut explore::Bystander::default(),
        );
        self.fork = self.fork.take().or(outcome.fork);
        let mut marks = cx.marks.take().unwrap_or_default();
        marks.retain(|(point, _)| cx.program.is_users(point.function));
        let observed = outcome
            .environment
            .ledger::<caller::Caller>()
            .map(|caller| caller.observed.clone())
            .unwrap_or_default();
        let has_ended = matches!(outcome.stop, Stop::Exit);
        let goes_on = match &outcome.stop {
            Stop::Cut(gap) => gap.kind == GapKind::LongPath,
            Stop::Excluded => outcome.gaps.iter().any(|gap| gap.kind == GapKind::LongPath),
            stop => matches!(stop, Stop::Interrupted),
        };
        let is_clean = (has_ended || goes_on)
            && outcome.nonfatal.is_empty()
            // A test runs outside the sandbox.
            && !(self.must_return && (observed.is_empty() || outcome.was_denied));
        Ok(is_clean.then_some(Run { has_ended, entry: self.entry.0, input, observed, marks }))
    }
}

/// A greedy set cover that prefers short inputs, less any run that later picks have made redundant. Each entry
/// keeps a run, if it has one.
pub fn minimise(mut runs: Vec<Run>, counts: impl Fn(FunctionId) -> bool) -> Vec<Run> {
    runs.iter_mut().for_each(|run| run.marks.retain(|(point, _)| counts(point.function)));
    runs.sort_by_key(|run| Reverse(run.input.values().flatten().filter(|&&byte| byte != 0).count()));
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
    let mut holders = FxHashMap::<(Point, Mark), u32>::default();
    kept.iter().flat_map(|run| &run.marks).for_each(|&mark| *holders.entry(mark).or_default() += 1);
    for at in (0..kept.len()).rev() {
        if kept[at].marks.iter().all(|mark| holders[mark] > 1) {
            kept[at].marks.iter().for_each(|mark| _ = holders.entry(*mark).and_modify(|count| *count -= 1));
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
