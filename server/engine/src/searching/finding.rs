//! Puts a proof in the user's terms.

use explore::Proof;
use instrument::{Failure, FailureKind, Source};
use ir::{Op, Point, Program};
use report::{Finding, Frame, InputPart, Location, Role, Severity, Step, Value};

use crate::location::location;

const SHOWN_READS: usize = 3;
const SHOWN_SAMPLES: usize = 12;
const SHOWN_CALLS: usize = 4;

pub fn of(program: &Program, proof: &Proof) -> Finding {
    let fault = &proof.fault;
    let at = |point: Point| location(program, program.instr(point).span);
    let frame = |&point: &Point| {
        let Location { file, line, .. } = at(point);
        Frame { function: program.function(point.function).name.clone(), file, line }
    };
    let seen = proof.stack.iter().flatten().filter(|frame| !is_system(program, &frame.file));
    let seen: Vec<Frame> = seen
        .map(|frame| Frame { function: frame.function.clone(), file: frame.file.clone(), line: frame.line })
        .collect();
    let (mut location, mut stack) = (at(fault.key.point), fault.stack.iter().map(frame).collect::<Vec<_>>());
    // A check that rests on earlier events alone stops the program before it has reached the place.
    let is_there = |top: &Frame| stack.first() == Some(top) && seen.len() >= stack.len();
    match seen.first() {
        Some(top) if fault.is_signal() && (&top.file, top.line) != (&location.file, location.line) => {
            location = Location {
                file: top.file.clone(),
                line: top.line,
                column: 1,
                end_line: top.line + 1,
                end_column: 1,
            };
            stack = seen;
        }
        Some(top) if is_there(top) => stack = seen,
        _ => {}
    }
    Finding {
        kind: fault.key.check.kind().to_owned(),
        cwe: fault.cwe,
        severity: Severity::Error,
        location,
        function: stack.first().map(|frame| frame.function.clone()).unwrap_or_default(),
        message: failure(proof)
            .map_or(fault.message.clone(), |failure| format!("{}, after {failure}", fault.message)),
        witness: Default::default(),
        input: input(proof),
        path: path(program, proof),
        stack,
        values: fault.values.iter().cloned().map(|(name, value)| Value { name, value }).collect(),
        assumes: Vec::new(),
        caller: Vec::new(),
        corrections: Vec::new(),
        wrapper: fault.wrapper.as_ref().map(frame),
        new: None,
        thread: fault.timeline.thread,
        confirmed_by: vec![report::Confirmer::Interpreter],
    }
}

/// Names the arguments that a harness made, in place of the bytes that it made them from.
pub fn from_harness(finding: &mut Finding, plan: &harness::Plan, input: &instrument::Input) {
    if plan.assumes() {
        (finding.severity, finding.assumes) = (Severity::Warning, plan.assumptions(input));
        (finding.caller, finding.corrections) = (plan.snippet(input), plan.corrections.clone());
        finding
            .input
            .retain(|part| !matches!(Source::named(&part.name), Some(Source::Argument(_) | Source::Values)));
    }
    let data = finding
        .input
        .iter_mut()
        .filter(|part| part.name == "stdin" && plan.function() == harness::FUZZ_TARGET);
    data.for_each(|part| part.label = "data".to_owned());
}

/// The call that the witness makes fail, in words.
fn failure(proof: &Proof) -> Option<String> {
    let Failure { function, kind, amount, .. } = Failure::of(&proof.input)?;
    Some(match kind {
        FailureKind::Error => format!("`{function}` fails with {}", target::error_name(amount as i32)),
        FailureKind::Short => {
            format!("`{function}` comes back short, with {}", report::text::count(amount, "byte"))
        }
    })
}

fn is_system(program: &Program, path: &std::path::Path) -> bool {
    program.files.iter().any(|file| file.is_system && file.path == path)
}

fn label(source: &Source) -> String {
    match source {
        Source::Stdin => "standard input".to_owned(),
        Source::Argument(n) => format!("argv[{n}]"),
        Source::Environment(name) => format!("environment variable {name}"),
        Source::File(n) => format!("opened file {}", n + 1),
        Source::Message(n) => format!("received message {}", n + 1),
        Source::Database(name) => made_up_label(name),
        Source::Kept(n) => format!("existing file {}", n + 1),
        Source::Inherited(n) => format!("inherited descriptor {n}"),
        Source::Failure => "failing call".to_owned(),
        Source::World(_) if *source == instrument::schedule::source() => "order of the threads".to_owned(),
        Source::World(_) if *source == instrument::schedule::signals() => "moments of signals".to_owned(),
        Source::World(_) if *source == instrument::schedule::sides() => "side of each fork".to_owned(),
        Source::World(name) => format!("the machine's {name}"),
        Source::Values => "random and other values".to_owned(),
    }
}

fn input(proof: &Proof) -> Vec<InputPart> {
    let part = |(source, bytes): (&Source, &Vec<u8>)| InputPart {
        name: report::witness::file_name(source),
        label: label(source),
        text: report::quote(bytes),
    };
    proof.input.iter().map(part).collect()
}

fn path(program: &Program, proof: &Proof) -> Vec<Step> {
    let step = |role, span, message: String| Step::new(role, location(program, span), message);
    let (fault, span) = (&proof.fault, |point| program.instr(point).span);
    let mut steps: Vec<Step> =
        fault.object.iter().map(|(span, words)| step(Role::Object, *span, words.clone())).collect();
    let reads = proof
        .reads
        .iter()
        .filter(|(point, source)| program.is_users(point.function) && proof.input.contains_key(source))
        .filter(|(_, source)| *source != instrument::schedule::signals())
        .filter(|(_, source)| *source != Source::Values || fault.samples.is_empty());
    let reads: Vec<_> = reads.collect();
    for (point, source) in &reads[reads.len().saturating_sub(SHOWN_READS)..] {
        let failed = failure(proof).filter(|_| *source == Source::Failure);
        steps.push(step(
            Role::Input,
            span(*point),
            failed.unwrap_or(format!("input comes from {}", label(source))),
        ));
    }
    for (span, values) in &fault.samples {
        steps.push(step(Role::Input, *span, samples(&location(program, *span), values)));
    }
    for &(point, holds) in proof.branches.iter().filter(|(point, _)| program.is_users(point.function)) {
        let message = match program.instr(point).op {
            Op::Switch { .. } => "input chooses the case".to_owned(),
            _ => format!("this is {holds}"),
        };
        steps.push(step(Role::Branch, span(point), message));
    }
    for moment in &fault.timeline.moments {
        let thread = fault.timeline.thread.map(|_| moment.thread);
        steps.push(Step { thread, ..step(Role::Schedule, span(moment.point), moment.words.clone()) });
    }
    steps.extend(fault.calls.iter().map(|(span, words)| step(Role::Call, *span, words.clone())));
    steps.extend(fault.release.iter().map(|(span, words)| step(Role::Release, *span, words.clone())));
    for pair in fault.stack.windows(2).take(SHOWN_CALLS).rev() {
        steps.push(step(
            Role::Call,
            span(pair[1]),
            format!("{} is called here", program.function(pair[0].function).name),
        ));
    }
    steps.retain(|step| step.location.file.as_os_str() != frontend::GENERATED_FILE);
    steps.dedup();
    steps
}

/// What a register gave, under the name that the source has for it there.
fn samples(read: &Location, values: &[u64]) -> String {
    let text = std::fs::read(&read.file).unwrap_or_default();
    let line = text
        .split(|&byte| byte == b'\n')
        .nth((read.line as usize).saturating_sub(1))
        .filter(|_| read.line == read.end_line);
    let name = line.and_then(|line| {
        line.get((read.column as usize).saturating_sub(1)..(read.end_column as usize).saturating_sub(1))
    });
    let name = name.map_or("the register".to_owned(), |name| format!("`{}`", String::from_utf8_lossy(name)));
    let (earlier, last) = values.split_at(values.len().saturating_sub(SHOWN_SAMPLES));
    let last = Vec::from_iter(last.iter().map(|value| format!("{value:#x}"))).join(", ");
    match earlier.len() as u64 {
        0 => format!("{name} gives {last}"),
        count => format!("{name} gives {}, and then {last}", report::text::count(count, "value")),
    }
}

/// Of a source that the solver made up.
fn made_up_label(name: &str) -> String {
    match (name.strip_prefix("rows-"), &name.split('.').collect::<Vec<_>>()[..]) {
        (Some(query), _) => format!("the number of rows of query {query}"),
        (_, [query, row, column, form]) => format!("column {column} ({form}) in row {row} of query {query}"),
        _ => "the database".to_owned(),
    }
}
