//! The layout of generated types and the value of generated constants are those that each machine's gcc gives them,
//! whether that compiler reads the file or the built-in description does.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use fastrand::Rng;

use crate::{check, found, run, seeds};

/// Of the records and of the expressions, for each seed.
const COUNT: usize = 100;

/// The start of the tools' names, that of a compiler which nobody has, and the flags.
const MACHINES: &[(&str, &str, &str)] = &[
    ("arm-none-eabi-", "arm-absent-eabi-", "-mcpu=cortex-m4 -mthumb"),
    ("riscv64-unknown-elf-", "riscv32-absent-elf-", "-march=rv32imac -mabi=ilp32"),
    ("riscv64-unknown-elf-", "riscv64-absent-elf-", "-march=rv64gc"),
    ("", "i686-absent-linux-", "-m32"),
];

/// Each with the bits that it has on every machine.
const INTEGERS: &[(&str, u32)] = &[
    ("char", 8),
    ("signed char", 8),
    ("unsigned char", 8),
    ("short", 16),
    ("unsigned short", 16),
    ("int", 32),
    ("unsigned", 32),
    ("long", 32),
    ("unsigned long", 32),
    ("long long", 64),
    ("unsigned long long", 64),
    ("enum small", 8),
    ("enum negative", 16),
    ("enum huge", 64),
    ("__SIZE_TYPE__", 32),
    ("__WCHAR_TYPE__", 32),
    ("__INT_FAST8_TYPE__", 8),
];
const OTHERS: &[&str] = &["float", "double", "long double", "void *", "routine", "_Bool"];
const HEAD: &str = "enum small { A, B = 200 };\nenum negative { C = -300 };\nenum huge { D = 1ll << 40 };\n\
                    typedef void (*routine)(void);\nint memcmp(const void *, const void *, __SIZE_TYPE__);\n\
                    void abort(void);\n";

fn pick<T: Copy>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.usize(..all.len())]
}

/// Adds the definition of record `number`, and gives what is asked of it and its initialiser.
fn record(rng: &mut Rng, number: usize, text: &mut String) -> (Vec<String>, String) {
    let (mut members, mut values) = (String::new(), Vec::new());
    let mut asked = ["sizeof", "_Alignof", "__alignof__"].map(|what| format!("{what}(r{number})")).to_vec();
    for member in 0..rng.usize(1..8) {
        let (integer, bits) = pick(rng, INTEGERS);
        let plain = match rng.u8(..10) {
            0 if member > 0 => {
                write!(members, "{integer} : {}; ", rng.u32(..=bits) * rng.u32(..2)).unwrap();
                continue;
            }
            1..=3 => {
                write!(members, "{integer} m{member} : {}; ", rng.u32(1..=bits)).unwrap();
                values.push(format!(".m{member} = {}ull", rng.u64(..)));
                continue;
            }
            4 if number > 0 => format!("r{}", rng.usize(..number.min(20))),
            5 | 6 => pick(rng, OTHERS).to_owned(),
            _ => integer.to_owned(),
        };
        let length = pick(rng, &["", "", "", "[3]"]);
        let attribute = pick(rng, &["", "", "", "", "", "", "packed", "aligned", "aligned(8)", "aligned(2)"]);
        write!(members, "{plain} m{member}{length} __attribute__(({attribute})); ").unwrap();
        asked.push(format!("__builtin_offsetof(r{number}, m{member})"));
        values.extend(
            (plain == integer && length.is_empty()).then(|| format!(".m{member} = {}ull", rng.u64(..))),
        );
    }
    let (keyword, attribute) =
        (pick(rng, &["struct", "struct", "struct", "union"]), pick(rng, &["", "", "", "packed"]));
    let limit = pick(rng, &["", "", "", "", "1", "2", "4"]);
    writeln!(
        text,
        "#pragma pack({limit})\ntypedef {keyword} __attribute__(({attribute})) {{ {members}}} r{number};"
    )
    .unwrap();
    values.truncate(if keyword == "union" { 1 } else { usize::MAX });
    (asked, format!("{{{}}}", values.join(", ")))
}

/// It has no undefined behaviour but for signed overflow, which wraps here.
fn expression(rng: &mut Rng, depth: u32) -> String {
    let ty = pick(rng, INTEGERS).0;
    let inner = |rng: &mut Rng| expression(rng, depth - 1);
    match if depth == 0 { rng.u8(..4) } else { rng.u8(4..11) } {
        0 => format!("{}{}", rng.u64(..) >> rng.u32(1..64), pick(rng, &["", "u", "l", "ul", "ll"])),
        1 => format!("{:#x}{}", rng.u64(..) >> pick(rng, &[0, 31, 32, 33, 60]), pick(rng, &["", "u", "l"])),
        2 => pick(rng, &["'\\xe9'", "L'\\xffffffff'", "B", "C", "D", "((int *)40 - (int *)400)"]).to_owned(),
        3 => format!(
            "{}({})",
            pick(rng, &["sizeof", "_Alignof", "__alignof__"]),
            if rng.bool() { ty } else { pick(rng, OTHERS) }
        ),
        4 => format!("(({ty}){})", inner(rng)),
        5 => format!("({} {})", pick(rng, &["-", "~", "sizeof", "(unsigned long)(char *)"]), inner(rng)),
        6 => format!("({} {} {})", inner(rng), pick(rng, &["<<", ">>", "/", "%"]), rng.u32(1..32)),
        7 => format!("({} ? {} : {})", inner(rng), inner(rng), inner(rng)),
        _ => format!(
            "({} {} {})",
            inner(rng),
            pick(rng, &["+", "-", "*", "&", "^", "<", ">=", "=="]),
            inner(rng)
        ),
    }
}

/// A file that defines `probe`, and the expressions whose values stand at the start of that.
fn generate(seed: u64) -> (String, Vec<String>) {
    let (rng, mut text) = (&mut Rng::with_seed(seed), HEAD.to_owned());
    let (asked, contents): (Vec<_>, Vec<_>) = (0..COUNT).map(|number| record(rng, number, &mut text)).unzip();
    let asked: Vec<String> =
        asked.into_iter().flatten().chain((0..COUNT).map(|_| expression(rng, 3))).collect();
    let members: String = (0..COUNT).map(|number| format!("r{number} m{number}; ")).collect();
    let (count, values, contents) = (asked.len(), asked.join(",\n"), contents.join(",\n"));
    writeln!(text, "#pragma pack()\nstruct {{ unsigned long long values[{count}]; {members}}}").unwrap();
    writeln!(text, "probe __attribute__((section(\".probe\"))) = {{{{{values}}},\n{contents}}};").unwrap();
    (text, asked)
}

#[test]
fn types_and_constants_are_the_machines_own() {
    for (seed, &(tools, absent, flags)) in
        seeds(0..2).flat_map(|seed| MACHINES.iter().map(move |own| (seed, own)))
    {
        let (folder, flags) = (tempfile::tempdir().unwrap(), format!("{flags} -ffreestanding -fwrapv -w"));
        let ((mut text, asked), file) = (generate(seed), folder.path().join("main.c"));
        fs::write(&file, &text).unwrap();
        let tool = |name: &str, words: &str| {
            run(Command::new(format!("{tools}{name}")).args(words.split(' ')).current_dir(&folder))
        };
        tool("gcc", &format!("{flags} -c main.c"));
        tool("objcopy", "-O binary --only-section=.probe main.o probe");
        let bytes = fs::read(folder.path().join("probe")).unwrap();

        text += "int main(void) {\n";
        for (index, (asked, value)) in asked.iter().zip(bytes.chunks(8)).enumerate() {
            let value = u64::from_le_bytes(value.try_into().unwrap());
            writeln!(text, "if (probe.values[{index}] != {value}ull) abort(); // {asked}").unwrap();
        }
        let all: String = bytes.iter().map(|byte| format!("\\{byte:o}")).collect();
        writeln!(
            text,
            "if (sizeof probe != {} || memcmp(&probe, \"{all}\", sizeof probe)) abort();",
            bytes.len()
        )
        .unwrap();
        text += "abort(); }\n";
        fs::write(&file, &text).unwrap();
        for (compiler, is_described) in [(tools, false), (absent, true)] {
            let command = format!("{compiler}gcc {flags} -c main.c");
            let entry =
                serde_json::json!([{"directory": folder.path(), "file": "main.c", "command": command}]);
            fs::write(folder.path().join("compile_commands.json"), entry.to_string()).unwrap();
            let report = check(folder.path(), &[]);
            let line =
                report["findings"][0]["line"].as_u64().and_then(|line| text.lines().nth(line as usize - 1));
            let context =
                format!("seed {seed}, {command}: {:.300} {}", line.unwrap_or_default(), report["gaps"]);
            assert_eq!(
                Vec::from_iter(found(&report)),
                [format!("main.c:{} crash", text.lines().count())],
                "{context}"
            );
            assert_eq!(
                report["notes"].to_string().contains("built-in description"),
                is_described,
                "{context}"
            );
        }
    }
}
