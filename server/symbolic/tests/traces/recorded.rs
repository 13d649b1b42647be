//! Runs the interpreter on a list of events, with no compiler, debugger or process.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use breachpoint_symbolic::*;
use checks::Checks;
use instrument::{Ending, Event, Input, Layout, Process, Source, StackFrame};
use ir::{FunctionId, Op, Pc, Program};

/// What the program reports after it has entered `entry`.
pub enum Report {
    Fork,
    /// An operand or the result of the instruction on this line, of the kind that the test names.
    Call(u32, u64),
    Branch(u32, u64),
    /// An offset in the last global.
    Store(u32, u64),
    End(Ending),
}

struct Recorded(VecDeque<Event>);

impl Process for Recorded {
    fn next(&mut self) -> Event {
        self.0.pop_front().expect("the interpreter asks for no event after the last")
    }

    fn read(&mut self, _: u64, _: &mut [u8]) -> usize {
        0
    }

    fn reports_all(&self) -> bool {
        false
    }

    fn stack(&mut self) -> Option<Vec<StackFrame>> {
        None
    }
}

/// Keeps the read set of all that follows the first merge point.
#[derive(Default)]
struct Watcher {
    merge_points: u32,
}

impl Guide for Watcher {
    fn decide(&mut self, _: &mut solver::Terms, _: Decision, _: ReadSet) -> Step {
        Ok(())
    }

    fn merge_point(&mut self, _: MergeKind, _: &mut View, _: ReadSet) -> Step {
        self.merge_points += 1;
        Ok(())
    }

    fn next_split(&self) -> Option<u128> {
        None
    }

    fn wants_read_set(&self) -> bool {
        self.merge_points > 0
    }
}

const GLOBALS: u64 = 0x40_0000;

fn lower(text: &str) -> Program {
    let source = frontend::Source::new("/unit.c".into(), "/".into(), "cc".into(), Vec::new());
    let files = vec![ir::File { path: source.path.clone(), is_system: false }];
    let unit = frontend::Preprocessed { source, text: format!("# 1 \"/unit.c\"\n{text}").into(), files };
    frontend::lower(&unit).unwrap().program
}

/// Follows the function `entry` of the text, with these bytes as its values.
pub fn follow_trace(
    text: &str,
    (specs, extensions): (&'static [Spec], Vec<Box<dyn Extension>>),
    values: &[u8],
    trace: impl IntoIterator<Item = Report>,
) -> Outcome {
    let mut program = lower(text);
    let function = FunctionId::new(program.functions.iter().position(|own| own.name == "entry").unwrap());
    program.entries.push(function);
    let find = |name: &str| specs.iter().flat_map(Spec::bindings).find(|own| own.0 == name).map(|own| own.1);
    let effects = &|name: &str| find(name).map(|binding| binding.spec.effects);
    let options =
        taint::Options { checks: Checks::default(), effects, watched: &|_| false, everything: false };
    let sites = taint::choose(&program, &options);
    let layout = Layout {
        functions: (1..=program.functions.len() as u64).collect(),
        globals: (0..program.globals.len() as u64).map(|index| GLOBALS + 0x1000 * index).collect(),
    };

    let code = &program.function(function).body().unwrap().code;
    let probe = |line, value, is_it: fn(&Op) -> bool| {
        let pc = code.iter().position(|instr| instr.span.line == line && is_it(&instr.op)).unwrap();
        Event::Probe { pc: Pc::new(pc), value }
    };
    let event = |report| match report {
        Report::Fork => Event::Fork,
        Report::Call(line, value) => probe(line, value, |op| matches!(op, Op::Call(_))),
        Report::Branch(line, value) => probe(line, value, |op| matches!(op, Op::Branch { .. })),
        Report::Store(line, offset) => {
            probe(line, layout.globals.last().unwrap() + offset, |op| matches!(op, Op::Store { .. }))
        }
        Report::End(ending) => Event::End(ending),
    };
    let enter = Event::Enter(layout.functions[function.index()]);
    let mut process = Recorded([enter].into_iter().chain(trace.into_iter().map(event)).collect());

    let limits = Limits {
        deadline: Instant::now() + Duration::from_secs(600),
        cancel: Default::default(),
        steps: 1000,
        terms: usize::MAX,
    };
    let mut cx = Context::new(&program, &sites, layout, Checks::default(), limits, Common::new(&program));
    let entry = Entry { function, semantics: &Semantics::new(&program, find, extensions) };
    let input = Input::from([(Source::Values, values.to_vec())]);
    let outcome = follow(&mut cx, (entry, None), &input, &mut process, &mut Watcher::default());
    assert_eq!(process.0, [], "the interpreter takes every event");
    outcome
}
