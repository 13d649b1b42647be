//! What the lowering promises beyond behaviour: places, markers, economy and clear refusals.

use breachpoint_frontend::{Error, MAX_NESTING, Source, lower, preprocess, validate};
use ir::{Op, Program};

fn try_lower(text: &[u8], compiler: &str, flags: &[&str]) -> Result<Program, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my é file.c");
    std::fs::write(&path, text).unwrap();
    let flags = flags.iter().map(|flag| flag.to_string()).collect();
    let unit = preprocess(&Source::new(path, folder.path().to_owned(), compiler.into(), flags))?;
    let lowered = lower(&unit)?;
    validate(&unit, &lowered.layouts).map(|()| lowered.program)
}

fn code(text: &str) -> String {
    let program = try_lower(text.as_bytes(), "gcc", &[]).unwrap();
    program.display_function(program.defined("f").unwrap())
}

/// The line, the column and the end column of each load and store.
fn accesses(text: &[u8], compiler: &str) -> Vec<(u32, u32, u32)> {
    let program = try_lower(text, compiler, &[]).unwrap();
    let code = program.bodies().flat_map(|(_, body)| &body.code);
    let spans =
        code.filter(|instr| matches!(instr.op, Op::Load { .. } | Op::Store { .. })).map(|instr| instr.span);
    spans.map(|span| (span.line, span.column, span.end_column)).collect()
}

#[test]
fn columns_survive_comments_macros_and_continued_lines() {
    let text = b"#include <stddef.h>\n#define AT(p, i) ((p)[i])\nvoid f(int *a, int **b) {\n\
                 \t/* one */   a[1] = AT(a, 2);\n  *b = NULL;   a[3] = AT(a,\n  4); a[5] = \\\n   a[6];\n}\n";
    for compiler in ["gcc", "clang"] {
        let expected = [(4, 21, 29), (4, 14, 18), (5, 3, 5), (5, 23, 5), (5, 16, 20), (7, 4, 8), (6, 7, 11)];
        assert_eq!(accesses(text, compiler), expected, "{compiler}");
    }
}

#[test]
fn files_are_read_as_people_save_them() {
    let text =
        b"\xef\xbb\xbfvoid f(int *a) { a[0] = 1;\r\n/* caf\xe9 */ a[1] = sizeof \"\xe9\"; a[2] = 2;\r\n}";
    for compiler in ["gcc", "clang"] {
        assert_eq!(accesses(text, compiler), [(1, 18, 22), (2, 12, 16), (2, 31, 35)], "{compiler}");
        let program = try_lower(b"char s[] = \"\xe9t\xe9\";", compiler, &[]).unwrap();
        let ir::Definition::Lowered(initial) = &program.globals[0].definition else {
            panic!("`s` is not lowered")
        };
        assert_eq!(initial.bytes, b"\xe9t\xe9\0");
    }
}

#[test]
fn a_loop_has_its_markers_and_no_needless_instruction() {
    let expected = "0: unset s\n1: i = 0\n2: loop\n3: t3 = i < n\n4: if t3 goto 5 else 8\n5: s = s + i\n\
                    6: i = i + 1\n7: goto 2\n8: end of loop 2\n9: return s\n";
    assert_eq!(
        code("int f(int n) { int s; for (int i = 0; i < n; i++) do s += i; while (0); return s; }"),
        expected
    );
    assert_eq!(code("void f(void) { a: goto a; }"), "0: loop\n1: goto 0\n");
}

#[test]
fn constants_fold_but_their_faults_stay() {
    assert_eq!(code("int g(void); int f(void) { if (2 > 3 && g()) g(); return 6 * 7; }"), "0: return 42\n");
    assert_eq!(code("int f(void) { return 2147483647 + 1; }"), "0: t0 = 2147483647 + 1\n1: return t0\n");
    assert_eq!(code("int f(void) { return 1 / 0; }"), "0: t0 = 1 / 0\n1: return t0\n");
}

#[test]
fn array_members_narrow_and_casts_widen() {
    let types = "struct s { char a[4]; union { char u[4]; }; char last[1]; };";
    let body = |value: &str| code(&format!("{types} void *f(struct s *p) {{ return {value}; }}"));
    assert_eq!(body("(struct s *)p->a"), "0: t1 = narrow p to p->a\n1: t2 = widen t1\n2: return t2\n");
    assert_eq!(body("p->u"), "0: t1 = offset p, 4\n1: return t1\n");
    assert_eq!(body("p->last"), "0: t1 = offset p, 8\n1: return t1\n");
}

#[test]
fn only_implicit_conversions_are_lossy() {
    assert!(code("void f(int i) { char c = i; }").contains("c = lossy.i8 i"));
    assert!(code("void f(int i) { char c = (char)i; }").contains("c = truncate.i8 i"));
}

#[test]
fn strict_c89_may_use_later_keywords_as_names() {
    let text = b"#include <stdio.h>\nstruct s { int asm; };\nf(inline, typeof) { struct s restrict; return inline + typeof; }";
    let program = try_lower(text, "gcc", &["-std=c89", "-pedantic-errors"]).unwrap();
    assert_eq!(
        program.display_function(program.defined("f").unwrap()),
        "0: unset &restrict\n1: t2 = inline + typeof\n2: return t2\n"
    );
}

#[test]
fn code_that_does_not_compile_gets_the_compilers_message() {
    for text in
        ["int f( {", "int f(void) { return x; }", "struct s { int a; } } ]", "int a[2] = {[5] = 1};", "int"]
    {
        let error = try_lower(text.as_bytes(), "gcc", &[]).unwrap_err();
        assert!(
            matches!(&error, Error::Compile { message, .. } if message.contains("file.c:1:")),
            "{text}: {error}"
        );
    }
}

#[test]
fn a_layout_that_the_compiler_disagrees_with_is_an_error() {
    let text = b"struct s { char a : 1; int b : 1; };";
    assert!(matches!(try_lower(text, "gcc", &["-mms-bitfields"]), Err(Error::Layout { .. })));
}

#[test]
fn nesting_beyond_the_limit_is_refused() {
    let nested = |depth| format!("int f(int x) {{ return {}x{}; }}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(code(&nested(5000)), "0: return x\n");
    let error = try_lower(nested(MAX_NESTING as usize + 1).as_bytes(), "gcc", &[]).unwrap_err();
    assert!(matches!(error, Error::Limit { .. }), "{error}");
}
