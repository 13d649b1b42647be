//! Code for other machines: what is said of the parts that cannot be represented, and its witnesses.

use std::io::Write;

use super::*;

const OVERFLOWS: &str =
    "#include <stdio.h>\nint main(void) {\nlong c = getchar();\nreturn c * 10000000 > 0;\n}\n";

fn built_by(compiler: &str, text: &str) -> Folder {
    let folder = Folder::with(&[("main.c", text)]);
    folder.database(&[("main.c", &format!("{compiler} -c main.c"))]);
    folder
}

fn only_gap(report: &Value) -> &str {
    assert_eq!(gap_kinds(report), ["machine"], "{}", report["gaps"]);
    report["gaps"][0]["message"].as_str().unwrap()
}

#[test]
fn a_fault_that_needs_the_machines_sizes_stands_and_replays_until_it_is_mended() {
    for compiler in
        ["gcc -m32", "arm-none-eabi-gcc", "arm-absent-linux-gnueabihf-gcc", "clang --target=riscv32"]
    {
        let folder = built_by(compiler, OVERFLOWS);
        let report = folder.check(1, &[]);
        assert_eq!(places(&report), ["main.c:4:8 integer-overflow"], "{compiler}");
        let witness = report["findings"][0]["witness"].as_str().unwrap();
        folder.run(&["replay", witness]).expect(1).prints("still there");
        folder.edit("main.c", "long c", "long long c");
        folder.run(&["replay", witness]).expect(0);
    }
    for compiler in ["gcc", "riscv64-unknown-elf-gcc", "aarch64-absent-elf-gcc"] {
        assert_eq!(built_by(compiler, OVERFLOWS).check(0, &[])["complete"], true, "{compiler}");
    }
}

#[test]
fn a_machine_that_cannot_be_represented_is_a_gap() {
    for (compiler, triple) in [("avr-gcc", "avr"), ("arm-none-eabi-gcc -mbig-endian", "arm-none-eabi")] {
        let report = built_by(compiler, OVERFLOWS).check(0, &[]);
        assert!(only_gap(&report).contains(&format!("for {triple}, which cannot be represented")));
    }
}

#[test]
fn a_call_whose_data_differs_ends_its_path_with_a_gap() {
    let text = "#include <stdio.h>\n#include <sys/stat.h>\nint main(void) {\nstruct stat status;\n\
                if (getchar() == 's' && !fstat(0, &status))\nreturn 1 / (status.st_size - status.st_size);\n}\n";
    let report = built_by("gcc -m32", text).check(0, &[]);
    assert!(only_gap(&report).starts_with("`fstat` needs data"));
    assert_eq!(report["gaps"][0]["location"]["line"], 5);
}

#[test]
fn unknown_assembly_gives_input_and_a_gap() {
    let text = "static char table[4];\n__attribute__((interrupt(\"IRQ\"))) void unused(void) {}\nint main(void) {\n\
                register unsigned r0 __asm__(\"r0\") = 0;\n__asm__ volatile(\"svc 1\" : \"+r\"(r0) : : \"r1\");\n\
                return table[r0 % 5];\n}\n";
    for compiler in ["arm-none-eabi-gcc", "arm-absent-eabi-gcc"] {
        let report = built_by(compiler, text).check(1, &[]);
        assert_eq!(places(&report), ["main.c:6:8 out-of-bounds"]);
        assert!(only_gap(&report).contains("`svc 1` has no model"));
    }
}

#[test]
fn the_linkers_symbols_bound_empty_sections() {
    let text = "extern int __table_start[], __table_end[];\nint main(void) {\nint sum = 0;\n\
                for (int *at = __table_start; at != __table_end; at++) sum += 1 / *at;\nreturn sum;\n}\n";
    let report = built_by("arm-none-eabi-gcc", text).check(0, &[]);
    assert!(gap_kinds(&report).iter().all(|&kind| kind == "machine") && report["complete"] == false);
}

#[test]
fn a_fault_that_rests_on_where_the_linker_puts_things_is_a_gap() {
    for body in [
        "if (__heap_end - __heap_start < 16) __builtin_abort();",
        "if ((unsigned)__heap_end > 0x10000) __builtin_abort();",
        "static char *next = __heap_start; char *block = next + 4 > __heap_end ? 0 : next; *block = 1;",
    ] {
        let text = format!("extern char __heap_start[], __heap_end[];\nint main(void) {{\n{body}\n}}\n");
        let gaps = built_by("arm-none-eabi-gcc", &text).check(0, &[])["gaps"].to_string();
        assert!(gaps.contains("may only be for want of"), "{body}: {gaps}");
    }
}

#[test]
fn an_array_of_registers_has_bounds() {
    let head = "typedef struct { volatile unsigned data, modes[2]; struct { volatile unsigned id; } boxes[2]; } pins;\n#define PINS ((pins *)0x40020000)\n\
                pins *volatile handle = PINS;\nint main(void) {\nunsigned pin = PINS->data & 15;\n";
    for body in [
        "PINS->modes[pin >> @] = 7;",
        "return PINS->modes[pin >> @];",
        "handle->modes[pin >> @] |= 1;",
        "PINS->boxes[pin >> @].id = 7;",
    ] {
        let program = |shift| built_by(CORTEX_M, &format!("{head}{}\n}}\n", body.replace('@', shift)));
        let message = program("2").check(1, &[])["findings"][0]["message"].to_string();
        assert!(message.contains("[2], but") && message.contains("has 2 elements"), "{body}: {message}");
        assert_eq!(program("3").check(0, &[])["complete"], true, "{body}");
    }
}

#[test]
fn a_function_with_no_caller_gets_arguments_of_the_machines_sizes() {
    let text = "#include <stddef.h>\nstruct span { const char *text; long scale; };\n\
                long last(const char *bytes, size_t length) {\nreturn length ? bytes[length] : 0;\n}\n\
                long first(const struct span *span) {\nreturn span->text[0];\n}\n";
    let report = built_by("arm-none-eabi-gcc", text).check(1, &["main.c"]);
    assert_eq!(places(&report), ["main.c:4:17 out-of-bounds"]);
}

#[test]
fn a_fault_that_rests_on_unknown_memory_is_a_gap() {
    let text = "int main(void) {\nreturn 80 / (*(short *)0x1fff75ca - *(short *)0x1fff75a8);\n}\n";
    let report = built_by("arm-none-eabi-gcc", text).check(0, &[]);
    assert!(
        report["gaps"].to_string().contains("a possible `division-by-zero` may only be"),
        "{}",
        report["gaps"]
    );
}

#[test]
fn the_allocations_that_fail_are_the_programs_own() {
    let text = "#include <stdlib.h>\nint main(int argc, char **argv) {\nchar *copy = malloc(1);\n\
                *copy = *argv[argc - 1];\nfree(copy);\n}\n";
    let report = built_by("gcc -m32", text).check(1, &["--checks", "all", "--max-paths", "20"]);
    assert_eq!(places(&report), ["main.c:4:1 null-dereference"]);
}

const CORTEX_M: &str = "arm-none-eabi-gcc -mcpu=cortex-m4";
const DEVICE: &str = "typedef struct { volatile unsigned status, data, left; } port;\n\
                      #define PORT ((port *)0x40011000)\n\
                      char table[8];\n";

#[test]
fn a_fault_that_needs_a_devices_state_out_of_range_is_a_gap_and_one_that_needs_its_data_is_an_error() {
    let program = |body: &str| built_by(CORTEX_M, &format!("{DEVICE}int main(void) {{\n{body}\n}}\n"));
    for state in [
        "if (PORT->status & 0x8000) return table[PORT->status & 15];",
        "PORT->left = 7; return table[7 - PORT->left];",
        "PORT->status = 4; unsigned n = PORT->status >> 4 & 15; for (unsigned i = 0; i < n; i++) table[i] = 1;",
        "PORT->left = 5; if (PORT->left != 5) __builtin_abort();",
        "while (!(PORT->status & 2)) {} return (int)PORT->data * 3300 > 9;",
        "int got; if (!(PORT->status & 3)) return 0; if (PORT->status & 3) got = 1; if (got) return 2;",
        "PORT->status = 4; return 1000 / (PORT->status & 63);",
        "PORT->left = 0; return table[PORT->left];",
        "PORT->left = 2; return table[PORT->left & 0xff];",
        "while (!(PORT->status & 2)) {} return table[PORT->data >> 9];",
        "unsigned all = PORT->status; if (all & 0x100) return table[all >> 24 & 15];",
        "if (PORT->left) return 8 / PORT->left;",
        "if (PORT->data >= 4096) __builtin_abort();",
        "return 4096 / *(volatile unsigned short *)0x1fff7a22;",
    ] {
        let report = program(state).check(0, &[]);
        let gaps = report["gaps"].to_string();
        assert!(gaps.contains("may never give, in the register that main.c:5 reads"), "{state}: {gaps}");
    }
    for data in [
        "return table[PORT->data & 15];",
        "PORT->data = '>'; while (!(PORT->status & 1)) {} unsigned char c = PORT->data; return table[c & 15];",
        "PORT->data = '>'; return PORT->status & 1 ? table[PORT->data] : 0;",
    ] {
        assert_eq!(program(data).check(1, &[])["findings"][0]["kind"], "out-of-bounds", "{data}");
    }
}

#[test]
fn what_only_the_machine_holds_or_does_is_a_gap_and_no_fault() {
    for (body, gap) in [
        ("static unsigned char in[4]; PORT->left = (unsigned)in; return table[in[0]];", "given the address"),
        ("unsigned char in[4]; PORT->left = (unsigned)in; if (in[0]) return 1;", "what a device writes"),
        ("unsigned char at; __builtin_memcpy(&at, (void *)0x800f800, 1); return table[at];", "a plain read"),
        ("port copy = *PORT; return 8 / copy.data;", "what the machine's memory holds"),
        ("((void (*)(void))*(volatile unsigned *)4)();", "code that only the machine has"),
        ("static unsigned char why __attribute__((section(\".noinit\"))); return table[why];", ".noinit"),
    ] {
        let report = built_by(CORTEX_M, &format!("{DEVICE}int main(void) {{\n{body}\n}}\n")).check(0, &[]);
        assert!(report["gaps"].to_string().contains(gap), "{body}: {}", report["gaps"]);
    }
    let text = "static void trap(void) {}\nint main(void) { __asm__(\"csrw mtvec, %0\" :: \"r\"(trap)); }\n";
    assert!(only_gap(&built_by("riscv64-unknown-elf-gcc", text).check(0, &[])).contains("no interrupt came"));
    let text =
        text.replace("static", "int count;\n__attribute__((interrupt))").replace("{}", "{ count = 1; }");
    assert!(
        !built_by("riscv64-unknown-elf-gcc", &text).check(0, &[]).to_string().contains("no interrupt came")
    );
}

#[test]
fn a_witness_names_its_registers_and_opens_in_the_debugger_at_the_fault() {
    let text = "struct entry { char *name; unsigned low : 3, high : 5; } entry = {\"first\", 2, 9};\n\
                static void put(int at) {\ntable[at] = entry.low;\n}\n\
                int main(void) {\nPORT->left = 77;\nif ((unsigned char)PORT->data != 0x5a) return 0;\n\
                for (int i = 0; i <= 8; i++) put(i);\n}\n";
    let folder = built_by(CORTEX_M, &format!("{DEVICE}{text}"));
    let report = folder.check(1, &[]);
    assert!(report["findings"][0]["path"].to_string().contains("`PORT->data` gives 0x5a"), "{report}");
    let asked =
        "print at\nprint sizeof entry\nprint entry.high\nprint *entry.name\nprint PORT->left\nbacktrace\n";
    let witness = report["findings"][0]["witness"].as_str().unwrap();
    let mut replay = folder.command(&["replay", "--debug", witness]);
    let mut gdb = replay.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    gdb.stdin.take().unwrap().write_all(asked.as_bytes()).unwrap();
    let said = String::from_utf8(gdb.wait_with_output().unwrap().stdout).unwrap();
    for shown in
        ["$1 = 8", "$2 = 8", "$3 = 9", "$4 = 102 'f'", "$5 = 77", "in put (at=8) at", "in main () at"]
    {
        assert!(said.contains(shown), "no {shown} in {said}");
    }
}

#[test]
fn runs_that_never_end_count_for_coverage() {
    let body =
        "int main(void) {\nfor (;;) {\nif (PORT->status & 1)\ntable[0] = 1;\nelse\ntable[1] = 1;\n}\n}\n";
    let server = "#include <stdio.h>\nchar table[2];\nint main(void) {\nfor (unsigned long n = 0;; n++) {\n\
                  if (getchar() == 'a')\ntable[0] = 1;\nelse\ntable[1] = 1;\n}\n}\n";
    for (compiler, text, lines) in [(CORTEX_M, &*format!("{DEVICE}{body}"), [7, 9]), ("gcc", server, [6, 8])]
    {
        let folder = built_by(compiler, text);
        folder.check(0, &["--coverage", "lines.info", "--max-paths", "6"]);
        let counts = fs::read_to_string(folder.path("lines.info")).unwrap();
        assert!(lines.iter().all(|line| counts.contains(&format!("DA:{line},1"))), "{compiler}: {counts}");
    }
}

#[test]
fn what_firmware_does_not_link_is_a_gap_and_no_library() {
    let kit = "#include \"kit.h\"\nstatic int *list;\nint tick(void) { return *list; }\n";
    let folder = Folder::with(&[
        ("main.c", "int main(void) { return 0; }\n"),
        ("kit/built.c", kit),
        ("kit/spare.c", kit),
        ("kit/kit.h", "int tick(void);\n"),
    ]);
    let commands = ["main.c", "kit/built.c"].map(|file| (file, format!("{CORTEX_M} -c {file}")));
    folder.database(&commands.each_ref().map(|(file, command)| (*file, &**command)));
    let gaps = folder.check(0, &[])["gaps"].to_string();
    assert!(gaps.contains("leaves out 1 C file in kit") && gaps.contains("kit/built.c"), "{gaps}");
    assert_eq!(places(&folder.check(1, &["kit/built.c"])).len(), 1);
}
