//! Native runs of many inputs in one process of the fuzzing binary.

use std::ops::Range;

use breachpoint_target::{Options, Sandbox};
use instrument::fuzzer::{
    CRASHES, Compared, Executor, FIRST_EDGE, HANGS, LEAKS, Mode, POISON, Results, SIZES, SLIPS, Trial,
};
use instrument::{Edges, Input, Source};

use crate::support::*;

fn run(text: &str, options: Options, batches: &[(Mode, u32, &[&str])]) -> Vec<Results> {
    let headers = ["stdio", "stdlib", "string", "setjmp", "unistd", "sys/syscall"]
        .map(|name| format!("#include <{name}.h>\n"));
    let mut built = Built::of(lowered(&(headers.concat() + text)), &toolchain("gcc"));
    let (sites, edges) = (built.sites.clone(), Edges::of(&built.program, &built.sites));
    let (target, entry) = built.launch(options);
    let (mut executor, mut checksums) = (target.executor(entry, &sites, &edges), Vec::new());
    let run = |&(mode, fuel, batch): &(Mode, u32, &[&str])| {
        let inputs: Vec<Input> = batch.iter().map(|text| input([(Source::Stdin, *text)])).collect();
        let mut trials = inputs.iter().map(|input| Trial { fuel, ..Trial::of(input, mode) });
        let results = executor.run(&mut trials, &checksums).unwrap();
        // Whatever is logged counts as a checksum from then on.
        checksums.extend(results.comparisons.iter().filter_map(|(_, compared)| match compared {
            Compared::Numbers { counter, .. } => Some(*counter),
            Compared::Bytes(_) => None,
        }));
        results
    };
    batches.iter().map(run).collect()
}

fn plain(text: &str, batches: &[&[&str]]) -> Vec<Results> {
    let batches: Vec<_> =
        batches.iter().map(|&batch| (Mode::Plain, instrument::fuzzer::MOST_FUEL, batch)).collect();
    run(text, options(), &batches)
}

/// The trials that have shown a feature of one of these counters.
fn showing(results: &Results, counters: Range<u32>) -> Vec<usize> {
    let own = results.sightings.iter().filter(|(_, feature)| counters.contains(&feature.counter()));
    let mut trials: Vec<usize> = own.map(|&(trial, _)| trial).collect();
    trials.dedup();
    trials
}

const ALL: Range<u32> = 0..u32::MAX;

#[test]
fn each_run_starts_from_the_same_state() {
    let text = r#"static int runs; static char far[1 << 20]; static __thread int own;
        int main(void) {
            int local = 0, *early = calloc(1, sizeof *early);
            int c = getchar();
            FILE *file = fopen("out", "w");
            if (runs++ || far[700000]++ || own++ || local++ || (*early)++ || fileno(file) != 3 || c < 0) abort();
            free(early);
            if (c == 'x') { free(malloc(5 << 20)); fclose(stdin); exit(1); }
            return 0;
        }"#;
    let seen = plain(text, &[&["a", "a", "x", "a", "x"], &["a"; 200]]);
    assert_eq!((showing(&seen[0], ALL), showing(&seen[0], 0..FIRST_EDGE)), (vec![0, 2], vec![]));
    assert_eq!((&seen[1].sightings[..], seen[1].costs.len()), (&[][..], 200));
}

#[test]
fn what_a_run_leaves_in_memory_is_never_news() {
    let text = "static char seen[128][4096];
        int main(void) { if (seen[getchar() & 127][0]++) return puts(\"again\"); }";
    let texts: Vec<String> = ('a'..='z').flat_map(|letter| vec![letter.to_string(); 40]).collect();
    let seen = plain(text, &[&texts.iter().map(String::as_str).collect::<Vec<_>>()]);
    assert_eq!(showing(&seen[0], ALL), [0]);
}

#[test]
fn a_shorter_input_and_another_count_are_news() {
    let text = "int main(void) { int n = 0; while (getchar() == 'a') n++; return n; }";
    assert_eq!(showing(&plain(text, &[&["ab-", "ab+", "ab", "aab"]])[0], ALL), [0, 2, 3]);
}

#[test]
fn faults_are_told_apart_and_the_next_input_still_runs() {
    let text = "int main(void) {
            int c = getchar();
            char *block = malloc(1);
            switch (c) {
            case 'c': return *(volatile int *)0;
            case 'h': for (;;) *block = 1;
            case 'u': c = *block; break;
            case 'o': c += 2147483647; break;
            case 'l': return 0;
            case 'k': syscall(SYS_exit_group, 0);
            }
            free(block);
        }";
    let seen = plain(text, &[&["c", "h", "c", "u", "o", "l"], &["", "k"], &["n"]]);
    let kinds = [CRASHES, HANGS, POISON, SLIPS, LEAKS].map(|counters| showing(&seen[0], counters));
    assert_eq!(kinds, [[0], [1], [3], [4], [5]]);
    assert_eq!((showing(&seen[1], CRASHES), showing(&seen[2], FIRST_EDGE..u32::MAX)), (vec![1], vec![0]));
}

#[test]
fn an_overrun_that_takes_no_new_edge_is_seen() {
    let text = "char global[8];
        static void put(char *to, int at) { to[at] = 1; }
        int main(void) {
            int kind = getchar(), past = getchar() - '0', size = 8;
            char local[8], varying[size], *block = malloc(8), *places[] = {global, local, varying, block};
            struct { char name[8]; int next; } record;
            put(places[kind & 3], 7 + past * (kind < '4'));
            memset(block, 0, 8 + past * (kind == '4'));
            record.name[7 + past * (kind == '5')] = 1;
            free(block);
            return kind == '6' && past ? *block : 0;
        }";
    let trials = ["00", "10", "20", "30", "01", "11", "21", "31", "41", "51", "61"];
    let seen = run(text, options(), &[(Mode::Profiling, 1000, &trials)]);
    assert_eq!((showing(&seen[0], CRASHES), showing(&seen[0], SLIPS)), (vec![4, 5, 6, 7, 8, 10], vec![9]));
}

#[test]
fn frames_that_are_left_by_a_jump_leave_no_redzones() {
    let text = "static jmp_buf back;
        static void leave(int depth) { char small[3] = {0}; if (depth) leave(depth - 1); small[depth & 1] ? exit(0) : longjmp(back, 1); }
        static int fill(int at) { char large[4000]; memset(large, 0, sizeof large); return large[at]; }
        int main(void) { int c = getchar(); if (!setjmp(back)) leave(9); return fill(c); }";
    let seen = run(text, options(), &[(Mode::Profiling, 1000, &["a", "b"])]);
    assert_eq!((showing(&seen[0], 0..LEAKS.end), showing(&seen[0], ALL)), (vec![], vec![0, 1]));
}

#[test]
fn comparisons_are_logged_and_what_a_forged_one_leads_to_is_unproven() {
    let text = r#"int main(void) {
            char word[4] = {getchar(), getchar(), getchar()};
            strcmp(word, "key");
            if (*word == 1000) return 1;
        }"#;
    let seen = run(text, options(), &[(Mode::Logging, 1000, &["abc"]), (Mode::Forging, 1000, &["abc"])]);
    let log: Vec<_> = seen[0].comparisons.iter().map(|(_, compared)| compared).collect();
    assert_eq!(*log[0], Compared::Bytes([b"abc".to_vec(), b"key".to_vec()]));
    assert!(matches!(log[1..], [Compared::Numbers { operands: [97, 1000], .. }]), "{log:?}");
    assert_eq!((&seen[1].sightings[..], &seen[1].unproven[..]), (&[][..], &[0][..]));
}

#[test]
fn a_watched_branch_alone_is_logged_and_a_run_tells_whether_it_came_there() {
    let text = r#"static int status_of(int byte) { return byte == 'a' ? 7 : 9; }
        int main(void) {
            int byte = getchar();
            if (byte == 'q') return 1;
            if (status_of(byte)) return 2;
        }"#;
    let logged = run(text, options(), &[(Mode::Logging, 1000, &["a"])]).remove(0).comparisons;
    let Some(&(_, Compared::Numbers { counter, .. })) = logged.last() else { panic!("{logged:?}") };
    let seen = run(text, options(), &[(Mode::Watching(counter), 1000, &["a", "q", "b"])]).remove(0);
    let status = |trial, status| (trial, Compared::Numbers { counter, operands: [status, 0] });
    assert_eq!(seen.comparisons, [status(0, 7), status(2, 9)]);
    assert_eq!(Vec::from_iter(seen.costs.iter().map(|cost| cost.breadth > 0)), [true, false, true]);
}

#[test]
fn a_run_that_asks_for_too_much_counts_as_far_as_it_came_and_less_is_better() {
    let text = "int main(void) { free(malloc(1L << getchar() % 64)); }";
    let seen = plain(text, &[&["h"], &["i"], &["b"]]);
    assert_eq!(Vec::from_iter(seen.iter().map(|own| showing(own, SIZES).len())), [1, 0, 1]);
    assert!(seen.iter().all(|own| showing(own, CRASHES).is_empty()));
}

#[test]
fn a_run_that_is_short_of_fuel_is_no_hang() {
    let text = "int main(void) { for (volatile int left = 100 * getchar(); left > 0; left--); }";
    let seen = run(text, options(), &[(Mode::Plain, 1000, &["a"]), (Mode::Plain, 10_000, &["a"])]);
    assert_eq!((showing(&seen[0], HANGS), &seen[0].unproven[..]), (vec![], &[0][..]));
    assert_eq!((showing(&seen[1], HANGS), seen[1].costs[0].fuel), (vec![], 9701));
}

#[test]
fn fuzzing_stays_in_the_sandbox() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("new");
    let text = format!("int main(void) {{ getchar(); syscall(SYS_creat, {file:?}, 0600); }}");
    plain(&text, &[&["a"]]);
    assert!(!file.exists());
    run(&text, Options { sandbox: Sandbox::Off, ..options() }, &[(Mode::Plain, 1000, &["a"])]);
    assert!(file.exists());
}
