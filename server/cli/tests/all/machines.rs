//! Code for other machines: what is said of the parts that cannot be represented, and its witnesses.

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
