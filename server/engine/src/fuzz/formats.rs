//! The formats of `printf` and `scanf`, well formed or not, against what glibc does with them.

use fastrand::Rng;

use super::{Bench, fuzz, pick};

const FLAGS: &[&str] = &["", "", "", "-", "+", " ", "#", "0", "'", "-0", "I"];
const WIDTHS: &[&str] = &["", "", "", "1", "3", "20", "99999999999999999999"];
const PRECISIONS: &[&str] = &["", "", "", ".", ".0", ".2", ".12", "..", ".99999999999999999999"];
const LENGTHS: &[&str] = &["", "", "", "h", "hh", "l", "ll", "z", "j", "t"];
const TEXTS: &[&str] = &["", "", " ", "a", "%%", ",", "-", "\\377"];
const BROKEN: &[&str] = &["%", "%y", "%-", "%l", "%5%", "%hhh", "%.", "%\\377", "%[", "%[^", "%[]"];

/// A format's text, with the argument for each conversion that `conversion` makes up.
fn format(rng: &mut Rng, conversion: fn(&mut Rng) -> (String, &'static str)) -> String {
    let (mut text, mut arguments) = (String::new(), String::new());
    for _ in 0..rng.usize(1..4) {
        let (spelling, argument) = conversion(rng);
        text += &format!("{}%{spelling}", pick(rng, TEXTS));
        arguments += argument;
    }
    let end = if rng.u8(..4) == 0 { pick(rng, BROKEN) } else { "" };
    format!("\"{text}{end}\"{arguments}")
}

fn printed(rng: &mut Rng) -> (String, &'static str) {
    let start = [FLAGS, WIDTHS, PRECISIONS].map(|part| pick(rng, part)).concat();
    match rng.u8(..8) {
        0 => (start + "s", ", word"),
        1 => (start + "c", ", c"),
        2 => (start + pick(rng, &["f", "e", "g", "a"]), ", 2.5"),
        3 => (format!("{}*.*d", pick(rng, FLAGS)), ", -5, 3, c"),
        _ => (start + pick(rng, LENGTHS) + pick(rng, &["d", "i", "u", "x", "X", "o"]), ", c - 70L"),
    }
}

fn scanned(rng: &mut Rng) -> (String, &'static str) {
    let letters = match rng.u8(..3) {
        0 => pick(rng, &["s", "c", "n", "f", "lf", "[a-z]", "[^,]", "[]0-9-]", "[^]]", "[z-a]"]).to_owned(),
        _ => [LENGTHS, &["d", "i", "u", "x", "o"]].map(|part| pick(rng, part)).concat(),
    };
    let (star, argument) = if rng.u8(..5) == 0 { ("*", "") } else { ("", ", out") };
    (format!("{star}{}{letters}", pick(rng, &["", "", "0", "1", "3", "20"])), argument)
}

#[test]
fn the_models_agree_with_glibc_on_any_format() {
    const INPUTS: &[&str] = &[
        "12 -7,abc",
        "0x1f 077 9",
        "",
        " +",
        "1e5,-.5 ]-",
        "99999999999999999999a 1",
        "a%-0x",
        "0x,1e+ infi",
    ];
    let mut bench = Bench::new();
    fuzz(24, |rng| {
        let call = match rng.bool() {
            true => format!("snprintf(out, {}, {})", pick(rng, &["0", "1", "5", "64"]), format(rng, printed)),
            false => format!("sscanf(word, {})", format(rng, scanned)),
        };
        let input = pick(rng, INPUTS);
        agree(&mut bench, &call, input, rng.usize(..3));
    });
}

#[test]
fn scanf_does_not_go_back_over_a_number_that_breaks_off() {
    let mut bench = Bench::new();
    for conversion in ["%lf", "%f", "%2f", "%3f", "%x", "%i", "%2x"] {
        for input in ["0x", "-0Xg", "10x", "1e+g", "0x1p", "infi", "nan(1)"] {
            agree(&mut bench, &format!("sscanf(word, \"{conversion}%n\", out, out + 8)"), input, 2);
        }
    }
}

/// The call gives what glibc gives on `input`, with the byte at `free` left to the search.
fn agree(bench: &mut Bench, call: &str, input: &str, free: usize) {
    let text = format!(
        "int getchar(void), snprintf(char *, unsigned long, const char *, ...), sscanf(const char *, const char *, ...);\n\
         int main(void) {{ char out[64] = {{0}}, word[32] = \"{input}\"; int c = getchar();\n\
         if (c > 0) word[{free}] = c;\n\
         unsigned sum = {call};\nfor (int i = 0; i < 64; i++) sum += out[i];\nreturn sum == 77 ? 1 : 0; }}\n"
    );
    let subject = bench.load(&text);
    let report = bench.search(&subject, 6).unwrap().remove(0);
    let found: Vec<&str> = report.findings.iter().map(|finding| finding.message.as_str()).collect();
    assert_eq!((report.stats.mismatches, found), (0, Vec::new()), "{call} on \"{input}\"");
}
