//! Writes small programs over 10 bits of input. A line has at most one thing that can fault, inside a macro
//! that `oracle.h` defines anew.

use fastrand::Rng;

const PRELUDE: &str = "\
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#ifndef ORACLE
void *calloc(unsigned long, unsigned long);
void free(void *);
int atexit(void (*)(void));
#define AT_EXIT(function) atexit(function)
#define IN(bits) (getchar() & ((1 << bits) - 1))
#define AT(pointer, index) pointer[index]
#define DIVIDE(a, b) (a / b)
#define OWN(array) (void)0
#define NEW(size) calloc(size, 1)
#define FREE(pointer) free(pointer)
#endif
static unsigned char small[4], large[8], *p0, *p1;
static unsigned g0, g1, in0, in1, in2, in3;
static unsigned (*hook)(unsigned, unsigned char *);
static char words[10], *word;
static FILE *notes;
static void at_exit(void) {
g1 = AT(small, g0);
}
";
/// Puts the C library and the files in a known state.
const SET_UP: &str = "umask(0); if (close(open(\"mark\", O_WRONLY | O_CREAT, 0600))) _exit(0);
 strcpy(words, \"0 1 2 4 8\"); strtok(words, \" \");
if (notes) fclose(notes);
notes = tmpfile(); if (!notes) _exit(0); fputc(0, notes);";
const FUNCTIONS: usize = 3;
const INPUTS: [&str; 4] = ["in0 = IN(3);", "in1 = IN(3);", "in2 = IN(2);", "in3 = IN(2);"];

struct Writer {
    rng: Rng,
    lines: Vec<String>,
    /// The function being written may call those before it.
    function: usize,
    loops: u32,
    /// It calls functions of the C library that remember things.
    is_stateful: bool,
}

pub fn generate(seed: u64) -> String {
    let (rng, is_stateful) = (Rng::with_seed(seed), seed % 2 == 1);
    let mut writer = Writer { rng, lines: Vec::new(), function: 0, loops: 0, is_stateful };
    while writer.function < FUNCTIONS {
        writer.line(format!("static unsigned f{}(unsigned x, unsigned char *q) {{", writer.function));
        writer.line("unsigned y = 0;");
        writer.block(1, 3);
        let result = writer.value(1);
        writer.line(format!("return {result};\n}}"));
        writer.function += 1;
    }
    writer.line("int main(void) {\nunsigned char own[6] = {0}, *q = own;\nunsigned x = 0, y = 1;");
    writer.line("OWN(small); OWN(large); OWN(own);\ng0 = g1 = in0 = in1 = in2 = in3 = 0;");
    writer.line(
        "for (int i = 0; i < 8; i++) small[i % 4] = large[i] = i;\np0 = large; hook = f0;\np1 = NEW(8);",
    );
    if is_stateful {
        writer.line(SET_UP);
    }
    for input in INPUTS {
        writer.line(input);
        // Long enough for later runs to start from a snapshot. What it leaves may or may not depend on the input.
        if seed % 4 >= 2 && input == INPUTS[seed as usize / 4 % 2] {
            let (to, value) = (writer.pick("x y g0 g1"), writer.value(0));
            writer.line(format!("for (unsigned i = 0; i < 700; i++) {{ large[i % 8] = (small[i % 4] + {value}) % 8; {to} = i % 3; }}"));
        }
        if writer.rng.bool() {
            writer.block(2, 3);
        }
    }
    writer.block(2, 7);
    writer.line("return 0;\n}\n");
    PRELUDE.to_owned() + &writer.lines.join("\n")
}

impl Writer {
    fn line(&mut self, text: impl Into<String>) {
        self.lines.push(text.into());
    }

    fn pick(&mut self, words: &'static str) -> &'static str {
        self.rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
    }

    fn value(&mut self, depth: u32) -> String {
        match self.rng.u32(..if depth == 0 { 5 } else { 8 }) {
            0 => format!("{}u", self.rng.u32(..9)),
            1 | 2 => self.pick("x y g0 g1").to_owned(),
            3 | 4 => self.pick("in0 in1 in2 in3").to_owned(),
            5 => format!("({} ? {} : {})", self.condition(), self.value(0), self.value(0)),
            _ => format!("({} {} {})", self.value(depth - 1), self.pick("+ + - ^ & | *"), self.value(0)),
        }
    }

    fn condition(&mut self) -> String {
        let (left, number) = (self.pick("in0 in0 in1 in1 in2 in3 x y g0 g1"), self.rng.u32(1..6));
        match self.rng.u32(..8) {
            0 => format!("{left} & {number}"),
            1 => format!("{left} < {}", self.value(0)),
            2 => format!("{left} > {number} {} {}", self.pick("&& ||"), self.condition()),
            _ => format!("{left} {} {number}", self.pick("< > == !=")),
        }
    }

    /// Most are in bounds, so that paths go on.
    fn index(&mut self) -> String {
        match self.rng.u32(..8) {
            0..=2 => self.pick("x y g0 g1 x y g0 g1 in0 in2 in3").to_owned(),
            3 => format!("{} % {}", self.value(1), self.rng.u32(4..10)),
            4 => format!("{} {}", self.pick("in0 in1 in2 in3"), self.pick("-2 -3 ^8^in1*4 +5")),
            _ => format!("{} & 3", self.value(1)),
        }
    }

    fn block(&mut self, depth: u32, most: u32) {
        for _ in 0..self.rng.u32(1..=most) {
            self.statement(depth);
        }
    }

    fn nest(&mut self, opening: String, depth: u32) {
        self.line(opening);
        self.block(depth - 1, 2);
        self.line("}");
    }

    /// Changes or reads something that only the C library or the system holds.
    fn stateful_call(&mut self) -> String {
        let (to, number, condition) = (self.pick("x y g0 g1"), self.rng.u32(..8), self.condition());
        match self.rng.u32(..10) {
            0 => format!("if ({condition}) umask({number});"),
            1 => format!("{to} = umask(0);"),
            2 => format!("if ({condition}) strtok(0, \" \");"),
            3 => format!("{to} = (word = strtok(0, \" \")) ? *word - '0' : 0;"),
            4 => format!("if ({condition}) {{ rewind(notes); fputc({number}, notes); }}"),
            5 => format!("rewind(notes); {to} = fgetc(notes);"),
            6 => format!("if (({condition}) && close(open(\"mark\", O_WRONLY | O_CREAT, 0600))) _exit(0);"),
            7 => format!("if ({condition}) unlink(\"mark\");"),
            8 => format!("{to} = access(\"mark\", F_OK) ? (errno == ENOENT ? 0 : (_exit(0), 0)) : {number};"),
            _ => format!("if ({condition}) AT_EXIT(at_exit);"),
        }
    }

    fn statement(&mut self, depth: u32) {
        if self.is_stateful && self.rng.u32(..3) == 0 {
            let call = self.stateful_call();
            return self.line(call);
        }
        let (to, pointer) = (self.pick("x y g0 g1"), self.pick("p0 p1 q"));
        let (array, condition) = (self.pick("p0 p1 q small large large"), self.condition());
        let line = match self.rng.u32(..if depth == 0 { 22 } else { 29 }) {
            0 | 1 => format!("{to} = {};", self.value(2)),
            2..=4 => format!("if ({condition}) {to} {} {};", self.pick("= += ="), self.rng.u32(..6)),
            5..=7 => format!("{to} = AT({array}, {});", self.index()),
            8..=10 => format!("AT({array}, {}) = {};", self.index(), self.value(1)),
            11 => format!("{to} = DIVIDE(9, ({} - {}));", self.value(1), self.rng.u32(..12)),
            12 => format!("if ({condition}) {pointer} = {};", self.pick("small large large p0 p1 q 0")),
            13 => format!("if ({condition}) {pointer} = NEW({} % 6 + 3);", self.value(0)),
            14 if self.rng.bool() => format!("if ({condition}) FREE({});", self.pick("p1 p1 p1 p0 q")),
            15 if self.function == FUNCTIONS => format!("if ({condition}) hook = {};", self.pick("f0 f1 f2")),
            16 if self.function == FUNCTIONS => format!("{to} = hook({}, {array});", self.value(0)),
            17 if self.loops > 0 => format!("if ({condition}) {};", self.pick("break continue")),
            18 => format!("if ({condition}) return 0;"),
            14..=21 if self.function > 0 => {
                format!("{to} = f{}({}, {array});", self.rng.usize(..self.function), self.value(0))
            }
            14..=21 => format!("if ({condition}) {to} = {};", self.value(0)),
            22..=25 => {
                self.nest(format!("if ({condition}) {{"), depth);
                return if self.rng.bool() {
                    self.nest("else {".to_owned(), depth)
                };
            }
            26 => {
                let chooser = self.value(1);
                self.line(format!("switch ({chooser} & 3) {{"));
                for label in ["case 0: {", "case 2: {", "break; default: {"] {
                    self.nest(label.to_owned(), depth);
                }
                "}".to_owned()
            }
            _ => {
                let (end, step) = (self.pick("2 3 in2 in3"), self.pick("i++ i++,y++"));
                self.loops += 1;
                self.nest(format!("for (unsigned i = 0; i < {end}; {step}) {{"), depth);
                return self.loops -= 1;
            }
        };
        self.line(line);
    }
}
