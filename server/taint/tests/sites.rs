//! Small programs whose lines say whether they hold a site: `// site`, `// native`, or `// fault` for a site
//! with a check that is not a call's. Lines with no comment may be either.

use breachpoint_taint::{Options, choose};
use checks::{Check, Checks};
use instrument::{Effects, Site, Sites};
use ir::{Op, Program};

const LIBRARY: &str = "int getchar(void); int printf(const char *, ...); void *malloc(unsigned long); \
    long read(int, void *, unsigned long); void free(void *); int puts(const char *); int _setjmp(void *);";

fn effects(name: &str) -> Option<Effects> {
    let none = Effects::default();
    match name {
        "getchar" => Some(Effects { input: true, ..none }),
        "read" => Some(Effects { input: true, writes: 2, ..none }),
        "printf" => Some(Effects { prints: true, ..none }),
        "malloc" => Some(Effects { allocates: true, ..none }),
        "free" | "puts" | "exit" => Some(none),
        _ => None,
    }
}

struct Chosen {
    program: Program,
    sites: Sites,
}

impl Chosen {
    fn on_line(&self, line: usize) -> Vec<(&Op, &Site)> {
        let functions = self.program.bodies().filter(|&(id, _)| self.program.is_users(id));
        let all = functions
            .filter_map(|(id, body)| Some(body.code.iter().zip(&self.sites.of(id)?.sites)))
            .flatten();
        let here = all.filter(|(instr, _)| instr.span.line as usize == line);
        here.filter_map(|(instr, site)| Some((&instr.op, site.as_ref()?))).collect()
    }

    fn native_loops(&self) -> usize {
        let sites =
            self.sites.functions.iter().flatten().flat_map(|function| function.sites.iter().flatten());
        sites.filter(|site| site.native_loop.is_some()).count()
    }
}

fn check_with(checks: Checks, text: &str) -> Chosen {
    let folder = tempfile::tempdir().unwrap();
    let (directory, path) = (folder.path().to_owned(), folder.path().join("a.c"));
    std::fs::write(&path, format!("{LIBRARY}{text}")).unwrap();
    let source = frontend::Source::new(path, directory, "gcc".into(), Vec::new());
    let mut program =
        ir::link([frontend::lower(&frontend::preprocess(&source).unwrap()).unwrap().program]).unwrap();
    program.add_entry(program.defined("main").unwrap());
    let sites =
        choose(&program, &Options { checks, effects: &effects, watched: &|_| false, everything: false });
    let chosen = Chosen { program, sites };
    for (line, text) in (1..).zip(text.lines()) {
        let Some((_, expected)) = text.split_once("// ") else { continue };
        let sites = chosen.on_line(line);
        let is_checked = |(op, site): &(&Op, &Site)| !matches!(op, Op::Call(_)) && !site.checks.is_empty();
        let found = match sites.iter().any(is_checked) {
            true => "fault",
            false if sites.is_empty() => "native",
            false => "site",
        };
        assert_eq!(found, expected, "line {line}: {text}\n{sites:#?}");
    }
    chosen
}

fn check(text: &str) -> Chosen {
    check_with(Checks::default(), text)
}

#[test]
fn ranges_rule_out_harmless_faults_only() {
    check(
        "int table[10]; const int fixed[2]; struct { char name[4]; int after; } record;
        int main(void) {
            for (int i = 0; i < 10; i++) table[i] = i * 2; // native
            for (int i = 9; i >= 0; i--) table[i] = 100 / (i + 1); // native
            for (unsigned char i = 0; i < 4; i++) record.name[i] = 1; // native
            for (int i = 0; i <= 10; i++) table[i] = 0; // fault
            for (int i = 0; i < 5; i++) record.name[i] = 1; // fault
            int c = getchar();
            table[c & 7] = 1; // native
            table[c % 10] = 1; // fault
            table[(unsigned)c % 10] = 1; // native
            if (c >= 0 && c < 10) // site
                table[c] = 1; // native
            if (c < 10)
                table[c] = 1; // fault
            c = c + 1; // fault
            *(int *)fixed = 1; // fault
        }",
    );
}

#[test]
fn the_slice_follows_data_and_control_across_functions() {
    check(
        "int used, unused, flag, table[4];
        int twice(int n, int spare) {
            unused = spare; // native
            return n << 1; // site
        }
        void idle(void) { unused = 1; } // native
        int main(void) {
            int spare = 7; // native
            idle(); // native
            flag = 1; // site
            if (flag) // site
                used = twice(2, spare); // site
            if (unused) // native
                spare = 3; // native
            table[used] = 0; // fault
        }",
    );
}

#[test]
fn input_reaches_branches_through_memory() {
    check(
        "char typed[4], other[4]; int sink;
        int main(void) {
            read(0, typed, 4);
            char *p = typed + 1;
            if (*p) // site
                sink = 1; // native
            if (other[1]) // native
                sink = 2; // native
        }",
    );
}

#[test]
fn what_may_be_uninit_is_checked() {
    check(
        "int flag, sink;
        int main(void) {
            int maybe, surely, filled[2] = {0}, empty[2];
            if (flag) maybe = surely = 1; else surely = 2;
            if (maybe) sink = 1; // fault
            if (surely) sink = 1; // native
            if (filled[1]) sink = 1; // native
            if (empty[1]) sink = 1; // fault
        }",
    );
}

#[test]
fn a_loop_that_may_not_end_keeps_its_check() {
    check(
        "unsigned long limit; int flag;
        int main(void) {
            for (unsigned long i = 0, n = limit; i < n; i++) {} // native
            for (unsigned long i = 0, n = limit; i <= n; i++) {} // fault
            for (unsigned char i = 0; i < 300; i++) {} // fault
            for (int i = 0; i < 9; i++) if (flag) i--; // fault
            { int i = 0; do {} while (++i < 9); } // native
            while (flag) {} // fault
        }",
    );
}

#[test]
fn every_move_of_a_block_counts_while_leaks_are_checked() {
    let text = "void *kept;
        int main(void) {
            void *block = malloc(1);
            kept = block; // MOVE
            block = 0; // MOVE
            kept = 0; // MOVE
        }";
    check(&text.replace("MOVE", "site"));
    check_with(Checks::default().without(Check::MemoryLeak), &text.replace("MOVE", "native"));
}

#[test]
fn a_number_that_is_only_printed_is_stale() {
    let chosen = check(
        "int main(void) { int unset;
            int number = 6 ^ 7; // native
            printf(\"%d %d\", number, unset);
        }",
    );
    let calls = chosen.on_line(3).into_iter().filter(|(op, _)| matches!(op, Op::Call(_)));
    assert_eq!(calls.map(|(_, site)| site.stale_arguments).collect::<Vec<_>>(), [0b010]);
}

#[test]
fn recursion_callbacks_and_setjmp_are_followed() {
    check(
        "int sink; long place[32];
        void again(int n) { if (n) again(n >> 1); } // site
        int pointed_to(void) { return 3; } // site
        void jumps(void) {
            _setjmp(place);
            sink = 1; // fault
        }
        int main(void) { int (*f)(void) = pointed_to; again(9); jumps(); f(); }",
    );
}

#[test]
fn a_long_loop_stays_native_unless_it_touches_input_or_uninit_memory() {
    let text = "unsigned state = 1, sieve[256]; int out[2];
        unsigned next(void) { return state = state * 1664525u + 1013904223u; }
        int main(void) { BEFORE
            unsigned x = 1;
            for (int i = 0; i < 100000; i++)
                sieve[(x += next()) >> 24] ^= x; // BODY
            out[sieve[9] + x] = 1; // fault
        }";
    let cases = [("", 1), ("state = getchar();", 0), ("unsigned sieve[256];", 0), ("out[next()] = 1;", 0)];
    for (before, native_loops) in cases {
        let text = text
            .replace("BEFORE", before)
            .replace(" // BODY", if native_loops == 1 { " // native" } else { "" });
        assert_eq!(check(&text).native_loops(), native_loops, "{before}");
    }
}

#[test]
fn ranges_pass_from_callers_to_parameters() {
    check(
        "char small[4], large[9], other[4];
        void fits(char *to, int n) { for (int i = 0; i < n; i++) to[i] = 0; } // native
        void too_small(char *to, int n) { for (int i = 0; i < n; i++) to[i] = 0; } // fault
        void constant(char *to) { *to = 0; } // fault
        void pointed_to(char *to) { *to = 0; } // fault
        void again(char *to, int n) { *to = 0; if (n) again(to + 1, n >> 1); } // fault
        int main(void) { char own[5]; void (*f)(char *) = pointed_to;
            fits(small, 4); fits(large, 2); fits(own + 0, 3);
            too_small(large, 5); too_small(small, 5);
            constant(small); constant(\"text\");
            pointed_to(other); again(small, 99);
        }",
    );
}
