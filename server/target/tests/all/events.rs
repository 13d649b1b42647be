//! The events of a run, in both modes and under GDB.

use std::sync::atomic::Ordering;

use breachpoint_target::{Options, SiteMode, Toolchain, build};
use instrument::{Ending, Event, Input, Process, Source};

use crate::support::*;

const DIVIDES: &str = "int getchar(void); void *malloc(unsigned long);
int divide(int by) {
    return 1000 / by;
}
int main(void) {
    char local[4], *block = malloc(4);
    int sum = 0;
    for (int i = 0; i < 4; i++) sum += local[i] = block[i] = i;
    return sum + divide(getchar() - '0');
}";

fn built(text: &str) -> Built {
    Built::of(lowered(text), &toolchain("gcc"))
}

fn typed(text: &str) -> Input {
    input([(Source::Stdin, text)])
}

fn after_fork(events: &[Event]) -> &[Event] {
    &events[events.iter().position(|event| *event == Event::Fork).unwrap() + 1..]
}

#[test]
fn a_resumed_run_and_a_confirming_one_repeat_a_fresh_one() {
    let mut built = built(DIVIDES);
    for mode in [SiteMode::Trace, SiteMode::Break] {
        let (mut target, entry) = built.launch(Options { mode, ..options() });
        let fresh = events(&mut target.start(entry, &typed("0")).unwrap());
        assert_eq!(fresh.last(), Some(&Event::End(Ending::Signal(8))));
        assert_eq!(events(&mut target.resume(&typed("5")).unwrap()).last(), Some(&Event::End(Ending::Exit)));
        drop(target.resume(&typed("7")).unwrap());
        assert_eq!(events(&mut target.confirm(entry, &typed("0"), 9).unwrap()), fresh);
        assert_eq!(events(&mut target.resume(&typed("0")).unwrap()), after_fork(&fresh));
    }
}

#[test]
fn breakpoints_give_the_required_events_of_the_trace() {
    let mut built = built(DIVIDES);
    let [traced, stopped] = [SiteMode::Trace, SiteMode::Break].map(|mode| {
        let (mut target, entry) = built.launch(Options { mode, ..options() });
        events(&mut target.start(entry, &typed("4")).unwrap())
    });
    let mut rest = traced.iter();
    assert!(stopped.iter().all(|event| rest.any(|other| other == event)));
    assert!(stopped.iter().any(|event| matches!(event, Event::Probe { value: 1000, .. })));
    // The final sum is reported only for comparison.
    let has_sum =
        |events: &[Event]| events.iter().any(|event| matches!(event, Event::Probe { value: 256, .. }));
    assert_eq!((has_sum(&traced), has_sum(&stopped)), (true, false));
}

#[test]
fn gdb_shows_the_stack_at_the_trap_and_at_a_signal() {
    let mut built = built(DIVIDES);
    for mode in [SiteMode::Trace, SiteMode::Break] {
        let (mut target, entry) = built.launch(Options { mode, ..options() });
        for (text, operand) in [("4", Some(1000)), ("0", None)] {
            let all = events(&mut target.start(entry, &typed(text)).unwrap());
            let is_operand =
                |event: &Event| matches!(event, Event::Probe { value, .. } if Some(*value) == operand);
            let count = all.iter().position(is_operand).map_or(all.len(), |index| index + 1);
            let mut run = target.confirm(entry, &typed(text), count as u64).unwrap();
            (0..count).for_each(|_| _ = run.next());
            let stack = run.stack().unwrap();
            let frames: Vec<_> = stack.iter().map(|frame| (frame.function.as_str(), frame.line)).collect();
            assert_eq!(frames, [("divide", 3), ("main", 9)]);
            assert!(stack[0].file.ends_with("a b.c"));
        }
    }
}

#[test]
fn the_stack_passes_through_a_library() {
    let mut built = built(
        "void qsort(void *, unsigned long, unsigned long, int (*)(const void *, const void *));
        int order(const void *a, const void *b) { return *(volatile int *)0; }
        int main(void) { int two[2] = {1, 2};
            qsort(two, 2, sizeof *two, order);
        }",
    );
    let (mut target, entry) = built.launch(options());
    let mut run = target.confirm(entry, &Input::new(), u64::MAX).unwrap();
    assert_eq!(events(&mut run).last(), Some(&Event::End(Ending::Signal(11))));
    let frames: Vec<_> = run.stack().unwrap().into_iter().map(|frame| (frame.function, frame.line)).collect();
    assert_eq!(frames, [("order".to_owned(), 2), ("main".to_owned(), 4)]);
}

#[test]
fn memory_is_read_as_it_is_at_a_pause_and_no_event_is_lost() {
    let mut built = built(
        "void *memset(void *, int, unsigned long); int getchar(void); unsigned char seen[1];
        int main(void) { getchar();
            for (int round = 1; round < 200; round++) { for (int i = 0; i < round * 9; i++) {} memset(seen, round, 1); }
        }",
    );
    let index = built.program.globals.iter().position(|global| global.name == "seen").unwrap();
    let (mut target, entry) = built.launch(options());
    let seen = target.layout().globals[index];
    let mut run = target.start(entry, &Input::new()).unwrap();
    let (mut values, mut count) = (Vec::new(), 0);
    let mut last = run.next();
    while !matches!(last, Event::End(_)) {
        let mut byte = [0];
        assert_eq!(run.read(seen, &mut byte), 1);
        values.extend((values.last() != Some(&byte[0])).then_some(byte[0]));
        (last, count) = (run.next(), count + 1);
    }
    assert_eq!(values, (0..200).collect::<Vec<u8>>());
    assert_eq!(run.read(8, &mut [0]), 0);
    drop(run);
    assert_eq!(events(&mut target.confirm(entry, &Input::new(), 1000).unwrap()).len(), count + 1);
}

#[test]
fn files_from_before_the_fork_are_the_same_in_each_run() {
    let mut built = built(
        "#include <stdio.h>
        #include <unistd.h>
        char said[4096];
        int main(void) { int file = fileno(fopen(\"log\", \"w+\")); write(file, \"old \", 4);
            char typed = getchar(); write(file, &typed, 1); pread(file, said, 99, 0); }",
    );
    let index = built.program.globals.iter().position(|global| global.name == "said").unwrap();
    let (mut target, entry) = built.launch(options());
    let said = target.layout().globals[index];
    assert_eq!(Outcome::of(&mut target.start(entry, &typed("a")).unwrap(), said).said, "old a");
    assert_eq!(Outcome::of(&mut target.resume(&typed("b")).unwrap(), said).said, "old b");
}

#[test]
fn cancelling_ends_a_run_that_never_would() {
    let mut built = built("int main(void) { for (;;) {} }");
    let options = options();
    let cancel = options.cancel.clone();
    let (mut target, entry) = built.launch(options);
    let mut run = target.start(entry, &Input::new()).unwrap();
    assert!(matches!(run.next(), Event::Enter(_)));
    cancel.store(true, Ordering::Relaxed);
    assert_eq!(events(&mut run).last(), Some(&Event::End(Ending::Timeout)));
}

#[test]
fn what_nobody_defines_gives_zero_and_is_listed() {
    let mut built = built(
        "struct big { long part[9]; } record(void); long double real(void); extern int variable;
        int main(void) { return 1 / (record().part[8] == 0 && real() == 0 && variable == 0); }",
    );
    let mut names = built.binary.stubs().to_vec();
    names.sort();
    assert_eq!(names, ["real", "record", "variable"]);
    let (mut target, entry) = built.launch(options());
    assert_eq!(
        events(&mut target.start(entry, &Input::new()).unwrap()).last(),
        Some(&Event::End(Ending::Exit))
    );
}

#[test]
fn a_programs_own_library_functions_do_not_serve_the_runtime() {
    let mut built = built(
        "int getchar(void); int memcmp(void) { return *(volatile int *)0; } int strlen(void) { return memcmp(); }
        int main(void) { return getchar() == 'x' && strlen(); }",
    );
    let (mut target, entry) = built.launch(options());
    assert_eq!(
        events(&mut target.start(entry, &typed("a")).unwrap()).last(),
        Some(&Event::End(Ending::Exit))
    );
}

#[test]
fn a_damaged_cache_is_rebuilt() {
    let cache = tempfile::tempdir().unwrap();
    let toolchain = Toolchain { cache: cache.path().to_owned(), ..toolchain("gcc") };
    let mut built = Built::of(lowered(DIVIDES), &toolchain);
    for kind in ["runtime", "programs"] {
        let items = std::fs::read_dir(cache.path().join(kind)).unwrap().flatten();
        let products: Vec<_> =
            items.map(|item| item.path().join("product")).filter(|path| path.exists()).collect();
        assert_eq!(products.len(), 1);
        std::fs::write(&products[0], "damaged").unwrap();
    }
    built.binary = build(&built.program, &built.sites, &toolchain).unwrap();
    let (mut target, entry) = built.launch(options());
    assert_eq!(
        events(&mut target.start(entry, &typed("1")).unwrap()).last(),
        Some(&Event::End(Ending::Exit))
    );
}

/// Kills the process that this test's thread started last.
fn kill_last_child() {
    let children = std::fs::read_to_string("/proc/thread-self/children").unwrap();
    let pid = children.split_whitespace().last().unwrap().parse().unwrap();
    // SAFETY: zeros are a valid `siginfo_t`, and the call fills it in.
    unsafe {
        libc::kill(pid, libc::SIGKILL);
        let mut info = std::mem::zeroed();
        assert_eq!(libc::waitid(libc::P_PID, pid as u32, &mut info, libc::WEXITED | libc::WNOWAIT), 0);
    }
}

#[test]
fn a_killed_gdb_loses_its_run_and_is_replaced() {
    for mode in [SiteMode::Trace, SiteMode::Break] {
        let mut built = built(DIVIDES);
        let (mut target, entry) = built.launch(Options { mode, ..options() });
        let expected = events(&mut target.start(entry, &typed("1")).unwrap());
        // A start drops the fork server, and a run that is dropped before its fork leaves none.
        drop(target.start(entry, &typed("1")).unwrap());
        let mut run = target.confirm(entry, &typed("1"), 1).unwrap();
        run.next();
        kill_last_child();
        assert!(matches!(events(&mut run).last(), Some(Event::End(Ending::Lost(_)))));
        drop(run);
        assert_eq!(events(&mut target.confirm(entry, &typed("1"), 1).unwrap()), expected);
    }
}

#[test]
fn a_killed_fork_server_is_replaced() {
    let mut built = built(DIVIDES);
    let (mut target, entry) = built.launch(options());
    let expected = events(&mut target.start(entry, &typed("1")).unwrap());
    kill_last_child();
    assert_eq!(events(&mut target.resume(&typed("1")).unwrap()), after_fork(&expected));
}
