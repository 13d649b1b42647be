//! The interpreter on recorded traces.

mod recorded;

use breachpoint_symbolic::*;
use checks::{Check, GapKind};
use instrument::Ending;
use recorded::{Report, follow_trace};

const TABLE: &str = "int input(void), count(void);
char table[4];
void entry(void) {
    int index = input();
    if (index)
        table[index] = 1;
    count();
}";

#[derive(Clone, Default)]
struct Counter {
    calls: u32,
}
fingerprint!(Counter { calls });

const SPECS: &[Spec] = &[
    spec("input", |m, _| Ok(Returned::Value(m.take_value(4, 0xff)?))).input(),
    spec("count", |m, _| {
        m.part::<Counter>().calls += 1;
        Ok(Returned::Observed)
    })
    .remembers(),
];

struct Counting {
    dismisses: bool,
}

impl Extension for Counting {
    fn start(&self, environment: &mut Environment) {
        environment.add_part(Counter::default());
    }

    fn dismiss(&self, _: &mut Machine, _: &Fault) -> Option<Stop> {
        self.dismisses.then_some(Stop::Excluded)
    }
}

fn table(index: u8, dismisses: bool, rest: impl IntoIterator<Item = Report>) -> Outcome {
    let start = [Report::Fork, Report::Call(4, index.into()), Report::Branch(5, index.into())];
    follow_trace(
        TABLE,
        (SPECS, vec![Box::new(Counting { dismisses })]),
        &[index],
        start.into_iter().chain(rest),
    )
}

#[test]
fn a_safe_run_decides_the_branch_and_the_check() {
    let outcome = table(3, false, [Report::Store(6, 3), Report::Call(7, 0), Report::End(Ending::Exit)]);
    assert!(matches!(outcome.stop, Stop::Exit), "{:?}", outcome.stop);
    let [branch, check] = outcome.decisions[..] else { panic!("{:?}", outcome.decisions) };
    assert_eq!((branch.kind, branch.holds), (DecisionKind::Branch(0), true));
    assert!(
        matches!(check.kind, DecisionKind::Check(key) if key.check == Check::OutOfBounds) && !check.holds
    );
    assert!(outcome.fork.is_some() && outcome.gaps.is_empty());
}

#[test]
fn an_overrun_ends_the_run_before_the_store() {
    let Stop::Fault(fault) = table(4, false, [Report::Store(6, 4)]).stop else { panic!("no fault") };
    assert_eq!(fault.message, "writes table[4], but table has 4 elements");
    assert_eq!(fault.values, [("index".to_owned(), "4".to_owned())]);
}

#[test]
fn an_extension_may_dismiss_a_fault() {
    assert!(matches!(table(4, true, [Report::Store(6, 4)]).stop, Stop::Excluded));
}

#[test]
fn opening_a_part_of_the_environment_is_recorded() {
    let uses = |rest: Vec<Report>| table(3, false, rest).read_set.uses.difference(Uses::HEAP);
    assert!(uses(vec![Report::End(Ending::Exit)]).is_empty());
    let counted = uses(vec![Report::Store(6, 3), Report::Call(7, 0), Report::End(Ending::Exit)]);
    assert_eq!(counted.bits().count_ones(), 1);
}

#[test]
fn an_event_out_of_turn_is_a_gap() {
    let Stop::Cut(gap) = table(3, false, [Report::Call(7, 0)]).stop else { panic!("not cut") };
    assert_eq!(gap.kind, GapKind::Divergence);
}

#[test]
fn a_value_that_the_program_contradicts_is_a_gap() {
    let trace = [
        Report::Fork,
        Report::Call(4, 0),
        Report::Branch(5, 0),
        Report::Call(7, 0),
        Report::End(Ending::Exit),
    ];
    let outcome = follow_trace(TABLE, (SPECS, vec![Box::new(Counting { dismisses: false })]), &[9], trace);
    assert_eq!(Vec::from_iter(outcome.gaps.iter().map(|gap| gap.kind)), [GapKind::Mismatch]);
}

#[test]
fn a_signal_is_a_crash() {
    let Stop::Fault(fault) = table(3, false, [Report::End(Ending::Signal(libc::SIGSEGV))]).stop else {
        panic!("no fault")
    };
    assert_eq!((fault.key.check, fault.cause), (Check::Crash, Cause::Signal));
}
