//! Line markers and the lowering, on the front end's test programs with pieces moved, lost or added.

use std::fs;

use fastrand::Rng;
use frontend::Error;

use super::{fuzz, pick, write};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../frontend/tests/programs");

const WORDS: &str = "int char long unsigned float double void _Bool __int128 _Complex const volatile static extern \
    register inline _Atomic _Thread_local struct union enum typedef sizeof _Alignof typeof if else while do for \
    switch case default goto break continue return ( ) [ ] { } * & && - + ! ~ ? : ; , . -> ... = += << ++ 0 1 -1 \
    64 0x7fffffffffffffff 1e400 1.5L 'a' L'a' \"s\" L\"s\" [0] [] (void) {} :0 __extension__ \
    __attribute__((packed)) __attribute__((aligned(32))) _Alignas(16)";

fn programs() -> Vec<String> {
    let mut paths: Vec<_> = fs::read_dir(PROGRAMS).unwrap().map(|item| item.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// Words, and single characters between them.
fn pieces(text: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    text.as_bytes()
        .chunk_by(|a, b| is_word(a) && is_word(b))
        .map(|piece| str::from_utf8(piece).unwrap())
        .collect()
}

fn mutate(rng: &mut Rng, text: &str) -> String {
    let (mut pieces, words) = (pieces(text), WORDS.split_whitespace().collect::<Vec<_>>());
    let (at, word) = (rng.usize(..pieces.len()), format!(" {} ", pick(rng, &words)));
    // A piece of the same class is the likeliest to compile.
    let class = |piece: &str| {
        piece.starts_with(char::is_alphabetic) as u8 + 2 * piece.starts_with(char::is_numeric) as u8
    };
    let alike: Vec<&str> = pieces.iter().copied().filter(|piece| class(piece) == class(pieces[at])).collect();
    match rng.u8(..5) {
        0 => _ = pieces.drain(at..pieces.len().min(at + rng.usize(1..6))),
        1 => pieces.insert(at, &word),
        2 => pieces[at] = &word,
        _ => pieces[at] = pick(rng, &alike),
    }
    pieces.concat()
}

/// A mutant that compiles is mutated further, so the programs drift away from where they began.
#[test]
fn whatever_compiles_is_lowered_with_the_compilers_layouts() {
    let (folder, programs) = (tempfile::tempdir().unwrap(), programs());
    fuzz(4, |rng| {
        let mut text = programs[rng.usize(..programs.len())].clone();
        for _ in 0..20 {
            let mutant = mutate(rng, &text);
            let result = frontend::preprocess(&write(folder.path(), &mutant))
                .and_then(|unit| frontend::validate(&unit, &frontend::lower(&unit)?.layouts));
            match result {
                Ok(()) => text = mutant,
                Err(Error::Compile { .. }) => {}
                Err(error) => panic!("{error}\n{mutant}"),
            }
        }
    });
}

#[test]
fn no_line_marker_changes_the_code() {
    const LINES: &[&str] = &["0", "1", "7", "4294967295", "4294967296", "-1", "", "x"];
    const NAMES: &[&str] = &[
        "case.c",
        "",
        "<built-in>",
        "<",
        "a b/../../c.h",
        "\\",
        "\\377\\0\\n\\\"",
        "é",
        "/",
        "/dev/null",
        "\" \"",
    ];
    const FLAGS: &[&str] = &["", " 1", " 2", " 3", " 1 3 4", " 2 3", " 13", "\r", " \""];
    const SYSTEM: &[&str] = &["3\n", "3 4\n", "<built-in>"];
    const TEXT: &str = "typedef struct { int a : 3 ; char b [ 4 ] ; } T ; int f ( T * t , int i ) \
                        { for ( ; i < 4 ; i ++ ) t -> b [ i ] = ( char ) - t -> a ; return sizeof ( T ) ; }";
    let folder = tempfile::tempdir().unwrap();
    let plain = frontend::preprocess(&write(folder.path(), TEXT.replace("; ", ";\n"))).unwrap();
    let code = |text: String| {
        let unit = frontend::Preprocessed { text: text.into_bytes(), ..plain.clone() };
        let program = frontend::lower(&unit).unwrap().program;
        // A function that a marker puts in a system header is left out, since nothing uses it.
        program.defined("f").map(|f| program.display_function(f))
    };
    let expected = code(format!("# 1 \"case.c\"\n{TEXT}")).unwrap();
    fuzz(300, |rng| {
        let mut text = String::from("# 1 \"case.c\"\n");
        for word in TEXT.split(' ') {
            if rng.u8(..6) == 0 {
                text += &format!("\n# {} \"{}\"{}\n", pick(rng, LINES), pick(rng, NAMES), pick(rng, FLAGS));
            }
            text += &format!("{word}{}", pick(rng, &[" ", " ", "\n"]));
        }
        let lowered = code(text.clone());
        assert!(
            lowered.as_ref().map_or(SYSTEM.iter().any(|mark| text.contains(mark)), |code| *code == expected),
            "{lowered:?}\n{text}"
        );
    });
}
