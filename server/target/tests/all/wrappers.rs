//! What the runtime's wrappers give the program, and the notes that they send.

use instrument::{Ending, Input, Source};

use crate::support::*;
use instrument::{Opened, Origin};

const REAL: u64 = u64::MAX;

#[test]
fn each_run_reads_its_own_standard_input() {
    let text = "int main(void) { for (int c; (c = getchar()) != EOF;) say(\"%c\", c); }";
    for compiler in ["gcc", "clang"] {
        let inputs = ["a long one", "", "short"].map(|text| input([(Source::Stdin, text)]));
        let outcomes = Built::of(native(text), &toolchain(compiler)).outcomes(options(), &inputs);
        assert_eq!(outcomes.iter().map(|o| o.said.as_str()).collect::<Vec<_>>(), ["a long one", "", "short"]);
    }
}

#[test]
fn arguments_lie_at_fixed_addresses() {
    let mut built = Built::native(
        "int __bp_argc(void); char **__bp_argv(void);
         int main(void) { char **v = __bp_argv(); say(\"%p %p:%d\", v, v[2], __bp_argc()); while (*v) say(\" %s\", *v++); }",
    );
    let arguments =
        |a, b| input([(Source::Argument(1), a), (Source::Argument(2), b), (Source::Argument(4), "lost")]);
    let outcomes = built.outcomes(options(), &[arguments("first one", "b"), arguments("", "c")]);
    let [first, second] = [0, 1].map(|n| outcomes[n].said.split_once(':').unwrap());
    assert_eq!((first.1, second.1), ("3 program first one b", "3 program  c"));
    assert_eq!(first.0, second.0);
}

#[test]
fn variables_are_input_until_the_program_sets_them() {
    let outcome = outcome(
        "say(\"%s %p \", getenv(\"A\"), getenv(\"B\")); setenv(\"B\", \"own\", 1); unsetenv(\"A\");
         say(\"%p\", getenv(\"A\")); say(\" %s\", getenv(\"B\"));",
        input([(Source::Environment("A".into()), "given")]),
    );
    assert_eq!((outcome.said.as_str(), outcome.notes), ("given (nil) (nil) own", vec![0, 0, REAL, REAL]));
}

#[test]
fn files_are_input_until_the_program_writes_them() {
    let outcome = outcome(
        "char line[16]; struct stat status; stat(\"a\", &status); say(\"%ld \", status.st_size);
         FILE *absent = fopen(\"b\", \"r\"); say(\"%p %d \", absent, errno == ENOENT);
         say(\"%s \", fgets(line, 16, fopen(\"a\", \"r\")));
         FILE *out = fopen(\"/no/such/folder\", \"wx\"); fputs(\"own\", out); fclose(out);
         rename(\"/no/such/folder\", \"c\"); say(\"%s \", fgets(line, 16, fopen(\"c\", \"r\")));
         remove(\"c\"); say(\"%d \", open(\"c\", O_RDONLY)); say(\"%s\", fgets(line, 16, fopen(\"/dev/stdin\", \"r\")));",
        input([(Source::File(0), "given"), (Source::Stdin, "typed")]),
    );
    assert_eq!(outcome.said, "5 (nil) 1 given own -1 typed");
    let files = outcome.notes.iter().map(|&note| Opened::of(note).map(|opened| (opened.file, opened.origin)));
    let (given, own) = (|file| Some((file, Origin::Given)), Some((2, Origin::Own)));
    assert_eq!(Vec::from_iter(files), [given(0), given(1), given(0), own, own, None, None]);
}

#[test]
fn messages_arrive_one_for_each_receive() {
    let outcome = outcome(
        "int server = socket(AF_INET, SOCK_STREAM, 0); say(\"%d %d\", server, listen(server, 1));
         for (;;) { char text[4] = {0}; int peer = accept(server, 0, 0);
           say(\" %ld\", recv(peer, text, 3, 0)); say(\"%s\", text); say(\" %ld\", read(peer, text, 3)); close(peer); }",
        input([(Source::Message(0), "longer"), (Source::Message(1), "x"), (Source::Message(2), "ab")]),
    );
    assert_eq!(
        (outcome.said.as_str(), outcome.notes, outcome.ending),
        ("3 0 3lon 1 2ab 0", vec![0, 1, 2, 3], Ending::Exit)
    );
}

#[test]
fn values_run_out_into_zeros_and_time_stands_still() {
    let outcome = outcome(
        "say(\"%x \", rand()); say(\"%lx \", random()); long t = time(0); sleep(1000); say(\"%ld %d\", time(0) - t, rand());",
        Input::from([(Source::Values, vec![1, 2, 3, 0xff, 5])]),
    );
    assert_eq!(outcome.said, "7f030201 5 0 0");
}

#[test]
fn new_memory_is_filled() {
    let statements = "unsigned char *p = malloc(64); say(\"%x \", p[63]); memset(p, 1, 64);
        p = realloc(realloc(p, 60), 5000); say(\"%x %x %x\", p[59], p[60], p[4999]);";
    assert_eq!(outcome(statements, Input::new()).said, "aa 1 aa aa");
}

#[test]
fn native_code_follows_the_child() {
    let mut built = Built::native("int main(void) { say(\"%d\", fork()); }");
    assert_eq!(built.outcomes(options(), &[Input::new()])[0].said, "0");
}

#[test]
fn every_way_to_end_is_told_apart() {
    let mut built = Built::native(
        "#include <assert.h>
         void caught(int n) { say(\"caught %d\", n); }
         int deep(int n) { volatile char room[999]; return room[0] = deep(n + 1); }
         int main(void) { switch (getchar()) {
           case 'a': assert(0); case 's': *(volatile int *)0 = 1; case 'o': deep(0); case 'e': _exit(3);
           case 'r': syscall(SYS_exit_group, 1); case 't': raise(SIGTERM);
           case 'h': signal(SIGUSR1, caught); syscall(SYS_kill, getpid(), SIGUSR1); } }",
    );
    let outcomes = built
        .outcomes(options(), &["a", "s", "o", "e", "r", "t", "h"].map(|key| input([(Source::Stdin, key)])));
    let (exit, signal) = (|| Ending::Exit, Ending::Signal);
    let expected = [signal(6), signal(11), signal(11), exit(), exit(), signal(15), exit()];
    assert_eq!(outcomes.iter().map(|outcome| outcome.ending.clone()).collect::<Vec<_>>(), expected);
    assert_eq!(outcomes[6].said, "caught 10");
}

#[test]
fn entropy_is_the_same_in_each_run() {
    let mut built = Built::native("int main(void) { long n = 0; getentropy(&n, 8); say(\"%ld\", n); }");
    let outcomes = built.outcomes(options(), &[Input::new(), Input::new()]);
    assert_eq!(outcomes[0], outcomes[1]);
    assert_ne!(outcomes[0].said, "0");
}
