//! Native runs of many inputs in one process.

use breachpoint_target::{Options, Sandbox};
use instrument::fuzzer::{Executor, Sighting};
use instrument::{Input, Source};

use crate::support::*;

fn sightings(text: &str, options: Options, batches: &[&[&str]]) -> Vec<Vec<Sighting>> {
    let headers = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n#include <sys/syscall.h>\n";
    let mut built = Built::of(lowered(&format!("{headers}{text}")), &toolchain("gcc"));
    let (target, entry) = built.launch(options);
    let mut fuzzer = target.executor(entry);
    let run = |batch: &&[&str]| {
        let inputs: Vec<Input> = batch.iter().map(|text| input([(Source::Stdin, *text)])).collect();
        fuzzer.run(&inputs).unwrap()
    };
    batches.iter().map(run).collect()
}

fn inputs_with_news(sightings: &[Sighting]) -> Vec<usize> {
    sightings.chunk_by(|a, b| a.input == b.input).map(|shown| shown[0].input).collect()
}

#[test]
fn each_run_starts_from_the_same_state() {
    let text = r#"static int runs; static char far[1 << 20]; static __thread int own;
        int main(void) {
            int local = 0, *early = calloc(1, sizeof *early);
            int c = getchar();
            FILE *file = fopen("out", "w");
            if (runs++ || far[700000]++ || own++ || local++ || (*early)++ || fileno(file) != 3 || c < 0) abort();
            if (c == 'x') { malloc(5 << 20); fclose(stdin); exit(1); }
            return 0;
        }"#;
    let seen = sightings(text, options(), &[&["a", "a", "x", "a", "x"], &["a"; 200]]);
    assert_eq!(inputs_with_news(&seen[0]), [0, 2]);
    assert!(seen[0].iter().all(|sighting| sighting.feature.is_edge()));
    assert_eq!(seen[1], []);
}

#[test]
fn a_shorter_input_and_another_count_are_news() {
    let text = "int main(void) { int n = 0; while (getchar() == 'a') n++; return n; }";
    let seen = sightings(text, options(), &[&["ab-", "ab+", "ab", "aab"]]);
    assert_eq!(inputs_with_news(&seen[0]), [0, 2, 3]);
}

#[test]
fn faults_are_told_apart_and_the_next_input_still_runs() {
    let text = "int main(void) {
            char *block = malloc(1);
            switch (getchar()) {
            case 'c': return *(volatile int *)0;
            case 'h': for (;;) *block = 1;
            case 'u': return block[1];
            case 'k': syscall(SYS_exit_group, 0);
            case 'n': return 1;
            }
        }";
    let seen = sightings(text, options(), &[&["c", "h", "c", "u"], &["", "k"], &["n"]]);
    let kinds = |batch: usize, input| {
        let own =
            || seen[batch].iter().filter(|sighting| sighting.input == input).map(|sighting| sighting.feature);
        (own().any(|f| f.is_fatal()), own().any(|f| !f.is_fatal() && !f.is_edge()))
    };
    assert_eq!(
        [0, 1, 2, 3].map(|input| kinds(0, input)),
        [(true, false), (true, false), (false, false), (false, true)]
    );
    assert_eq!(kinds(1, 1), (true, false));
    assert_eq!((inputs_with_news(&seen[2]), kinds(2, 0)), (vec![0], (false, false)));
}

#[test]
fn fuzzing_stays_in_the_sandbox() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("new");
    let text = format!("int main(void) {{ getchar(); syscall(SYS_creat, {file:?}, 0600); }}");
    sightings(&text, options(), &[&["a"]]);
    assert!(!file.exists());
    sightings(&text, Options { sandbox: Sandbox::Off, ..options() }, &[&["a"]]);
    assert!(file.exists());
}
