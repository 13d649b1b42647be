//! Findings are tried on the user's own source, built with sanitizers.

use serde_json::json;

use crate::{FAULTY, Folder, places};

/// Only Breachpoint's own build has the fault, as if the lowering were wrong.
const UNREAL: &str = "#include <stdio.h>
int main(void) {
    int parts = getchar();
#if defined __SANITIZE_ADDRESS__ || defined __clang__
    parts |= 1;
#endif
    return 60 / parts;
}";

#[test]
fn a_real_fault_is_confirmed_by_a_sanitizer() {
    let folder = Folder::with(&[("a.c", FAULTY)]);
    assert_eq!(folder.check(1, &[])["findings"][0]["confirmed_by"], json!(["interpreter", "sanitizer"]));
    assert_eq!(folder.check(1, &["--no-sanitizers"])["findings"][0]["confirmed_by"], json!(["interpreter"]));
}

#[test]
fn a_fault_that_the_sanitizers_would_see_and_do_not_is_withdrawn() {
    let folder = Folder::with(&[("a.c", UNREAL)]);
    assert_eq!(places(&folder.check(1, &["--no-sanitizers"])), ["a.c:7:12 division-by-zero"]);
    let report = folder.check(0, &[]);
    let gap = &report["gaps"][0];
    assert_eq!(
        (&report["complete"], &gap["kind"], &gap["location"]["line"]),
        (&json!(false), &json!("unconfirmed"), &json!(7))
    );
}

#[test]
fn a_fault_that_no_sanitizer_sees_stays() {
    let text = "#include <stdio.h>
        #include <string.h>
        int main(void) {
            struct { char name[4], role[8]; } user;
            memset(user.name, 0, getchar() == 'x' ? 6 : 4);
            return user.name[0];
        }";
    assert_eq!(
        Folder::with(&[("a.c", text)]).check(1, &[])["findings"][0]["confirmed_by"],
        json!(["interpreter"])
    );
}

#[test]
fn a_sum_that_the_compiler_would_fold_is_confirmed() {
    let text = "#include <stdio.h>\nint main(void) { int n; return fread(&n, 4, 1, stdin) && n + 1 > 0; }";
    assert_eq!(Folder::with(&[("a.c", text)]).check(1, &[])["findings"][0]["confirmed_by"][1], "sanitizer");
}

#[test]
fn a_failing_call_is_named_and_replayed() {
    let text = "#include <unistd.h>\nint main(void) { char line[8]; line[read(0, line, 7)] = 0; }";
    let folder = Folder::with(&[("a.c", text)]);
    let finding = &folder.check(1, &[])["findings"][0];
    assert!(finding["message"].as_str().unwrap().ends_with("after `read` fails with EIO"), "{finding}");
    folder.run(&["replay", finding["witness"].as_str().unwrap()]).expect(1).prints("index -1 out of bounds");
}

#[test]
fn a_call_fails_under_the_symbol_that_the_headers_give_it() {
    let text = "#include <stdio.h>
        int main(void) {
            int n = 0;
            FILE *log = fopen(\"log\", \"w\");
            if (!log) return 1 / n;
            return scanf(\"%d\", &n) < 0 && ferror(stdin) && !feof(stdin) ? 2 / n : 0;
        }";
    let report = Folder::with(&[("a.c", text)]).check(1, &["--", "-D_FILE_OFFSET_BITS=64"]);
    let confirmed = report["findings"].as_array().unwrap().iter().map(|finding| &finding["confirmed_by"][1]);
    assert_eq!(
        (Vec::from_iter(confirmed), &report["complete"]),
        (vec![&json!("sanitizer"); 2], &json!(true))
    );
}
