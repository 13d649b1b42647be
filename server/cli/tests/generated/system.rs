//! Sequences of calls of the C library and the kernel have the same results and faults as on the real ones.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;

use crate::{check, found, run, seeds};

const HEADER: &str = include_str!("system.h");
const INPUTS: usize = 3;

/// Each `<name>` is replaced by a random choice, the same one throughout a statement.
const CHOICES: &[(&str, &[&str])] = &[
    ("<fd>", &["fd[0]", "fd[0]", "fd[1]", "fd[2]"]),
    ("<other>", &["fd[0]", "fd[1]", "fd[2]"]),
    ("<path>", &["\"a\"", "\"a\"", "\"./a\"", "\"b\"", "\"s\"", "\"s/c\""]),
    ("<target>", &["\"a\"", "\"b\"", "\"s\"", "\"s/c\""]),
    ("<access>", &["O_RDWR", "O_RDWR", "O_RDONLY", "O_WRONLY"]),
    ("<flags>", &["0", "O_CREAT", "O_CREAT", "O_CREAT | O_EXCL", "O_CREAT | O_APPEND"]),
    ("<size>", &["1", "2", "5", "9", "input + 3"]),
    ("<offset>", &["0", "0", "1", "4", "-2", "15", "input"]),
    ("<whence>", &["SEEK_SET", "SEEK_SET", "SEEK_CUR", "SEEK_END"]),
];

const ON_DESCRIPTORS: &[&str] = &[
    "SEE(opened(&<fd>, open(<path>, <access> | <flags>, 0600)), ?);",
    "SEE(opened(&<fd>, open(<path>, O_RDWR | O_CREAT | O_TRUNC, 0600)), ?);",
    "SEE(opened(&<fd>, dup(<other>)), ?);",
    "SEE(close(<fd>), ?); <fd> = -1;",
    "SEE(write(<fd>, data, <size>), ?);",
    "SEE(write(<fd>, data + 2, <size>), ?);",
    "SEE(digest(read(<fd>, got, <size>)), ?);",
    "SEE(pwrite(<fd>, data, <size>, <offset>), ?);",
    "SEE(digest(pread(<fd>, got, <size>, <offset>)), ?);",
    "SEE(regular(<fd>) ? lseek(<fd>, <offset>, <whence>) : 0, ?);",
    "SEE(regular(<fd>) ? lseek(<fd>, 0, SEEK_SET) : 0, ?);",
    "SEE(ftruncate(<fd>, <size>), ?);",
    "SEE(described(fstat(<fd>, &status)), ?);",
    "SEE(described(stat(<path>, &status)), ?);",
    "SEE(access(<path>, F_OK), ?);",
    "SEE(unlink(<path>), ?);",
    "SEE(rename(<path>, <target>), ?);",
    "SEE(link(<path>, <target>), ?);",
    "SEE(mkdir(<target>, 0700), ?);",
    "SEE(rmdir(<target>), ?);",
    "SEE(pipe(ends) || write(ends[1], data, <size>) < 0 || close(ends[1]) ? -1 : digest(read(ends[0], got, 4)), ?);",
];

/// A stream has a file to itself, since what another reader sees depends on its buffer.
const OPENING: &[&str] =
    &["tmpfile()", "fopen(<file>, \"w+\")", "fopen(<file>, \"a+\")", "fopen(<file>, \"r+\")"];
const WRITING: &[&str] = &[
    "SEE(fputs(data, <stream>) < 0, ?);",
    "SEE(fputc(data[1], <stream>), ?);",
    "SEE(fprintf(<stream>, \"%d %s\\n\", data[1] - 50, \"ab\"), ?);",
    "SEE(fwrite(data, 1, <size>, <stream>), ?);",
];
const READING: &[&str] = &[
    "SEE(plain(fgetc(<stream>)), ?);",
    "SEE(digest(fread(got, 1, <size>, <stream>)), ?);",
    "SEE(fgets(got, <size> + 1, <stream>) ? digest(strlen(got)) : 0, ?);",
    "SEE(fscanf(<stream>, \"%d\", &number) == 1 ? plain(number) : 999, ?);",
    "SEE((number = fgetc(<stream>)) < 0 ? 0 : ungetc(number, <stream>), ?);",
    "SEE(feof(<stream>) != 0, ?);",
];
const PLACING: &[&str] = &[
    "SEE(fseek(<stream>, <offset>, <whence>) ? fseek(<stream>, 0, SEEK_SET) + 1 : 0, ?);",
    "SEE(fseek(<stream>, 0, SEEK_SET), ?);",
    "SEE(fseek(<stream>, 0, SEEK_CUR) ? -1 : ftell(<stream>), ?);",
];
const OVERRUNS: &[&str] =
    &["MAY_OVERRUN(read(<fd>, small, 8));", "MAY_OVERRUN(pread(<fd>, small, 8, <offset>));", ""];

fn pick<'a>(random: &mut Rng, items: &[&'a str]) -> &'a str {
    items[random.usize(..items.len())]
}

/// One statement a line. A `?` stands for the results that the oracle gives.
fn statements(seed: u64) -> Vec<String> {
    let random = &mut Rng::with_seed(seed);
    let mut lines = vec!["SEE(opened(&fd[0], open(\"a\", O_RDWR | O_CREAT, 0600)), ?);".to_owned()];
    for _ in 0..6 + random.u8(..14) {
        if random.u8(..4) > 0 {
            lines.push(pick(random, ON_DESCRIPTORS).to_owned());
            continue;
        }
        let own = random.u8(..2);
        let mut steps = Vec::new();
        if random.u8(..3) == 0 {
            steps.push("SEE(fclose(<stream>), ?); <stream> = 0;");
        }
        for side in [WRITING, READING] {
            steps.push(pick(random, PLACING));
            steps.extend((0..random.u8(..3)).map(|_| pick(random, side)));
        }
        let open = format!("SEE((<stream> = {}) ? 0 : -1, ?);", pick(random, OPENING));
        let guarded = steps.into_iter().map(|step| format!("if (<stream>) {{ {step} }}"));
        let all = [format!("if (!<stream>) {{ {open} }}")].into_iter().chain(guarded);
        lines.extend(all.map(|line| {
            line.replace("<stream>", &format!("stream[{own}]")).replace("<file>", &format!("\"f{own}\""))
        }));
    }
    lines.extend([pick(random, OVERRUNS).to_owned(), "FINISH();".to_owned()]);
    let choose =
        |line: String| CHOICES.iter().fold(line, |line, (name, all)| line.replace(name, pick(random, all)));
    lines.into_iter().map(choose).collect()
}

fn program(lines: impl Iterator<Item = String>) -> String {
    format!(
        "#include \"system.h\"\nint main(void) {{ begin();\n{}\n}}\n",
        lines.collect::<Vec<_>>().join("\n")
    )
}

/// Writes the program with the results that the real system gives. Returns its faults.
fn write_program(folder: &Path, name: &str, lines: &[String]) -> BTreeSet<String> {
    const FIRST_LINE: usize = 3;
    let scratch = tempfile::tempdir().unwrap();
    let scratch = scratch.path();
    fs::write(scratch.join("oracle.c"), program(lines.iter().map(|line| line.replace(", ?)", ")")))).unwrap();
    run(Command::new("cc").args(["-w", "-DORACLE", "oracle.c", "-I"]).arg(folder).current_dir(scratch));
    let (mut results, mut faults) = (BTreeMap::<usize, [i64; INPUTS]>::new(), BTreeSet::new());
    for input in 0..INPUTS {
        let (key, own) = (scratch.join("key"), scratch.join(input.to_string()));
        fs::write(&key, input.to_string()).and_then(|()| fs::create_dir(&own)).unwrap();
        let said =
            run(Command::new(scratch.join("a.out")).current_dir(own).stdin(fs::File::open(key).unwrap()));
        for (line, result) in said.lines().map(|line| line.split_once(' ').unwrap()) {
            let line: usize = line.parse().unwrap();
            let kind =
                if line == FIRST_LINE + lines.len() - 1 { "division-by-zero" } else { "out-of-bounds" };
            match result.parse() {
                Ok(result) => results.entry(line).or_default()[input] = result,
                Err(_) => _ = faults.insert(format!("{name}:{line} {kind}")),
            }
        }
    }
    let filled = lines.iter().zip(FIRST_LINE..).map(|(text, line)| {
        let own = results.get(&line).copied().unwrap_or_default().map(|result| result.to_string());
        text.replace(", ?)", &format!(", {})", own.join(", ")))
    });
    fs::write(folder.join(name), program(filled)).unwrap();
    faults
}

#[test]
fn calls_agree_with_the_real_system() {
    let (mut faults, mut failures) = (0, Vec::new());
    for batch in seeds(0..40).collect::<Vec<_>>().chunks(20) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("system.h"), HEADER).unwrap();
        let write = |&seed: &u64| write_program(folder.path(), &format!("seed{seed}.c"), &statements(seed));
        let expected: BTreeSet<String> = batch.iter().flat_map(write).collect();
        faults += expected.len();
        // With sanitizers, a wrong finding would be withdrawn.
        let report = check(folder.path(), &["--no-sanitizers", "--timeout", "120"]);
        let found = found(&report);
        if found != expected || report["complete"] != true || report["stats"]["mismatches"] != 0 {
            let (missed, extra, gaps) = (&expected - &found, &found - &expected, &report["gaps"]);
            failures.push(format!("in {:?}: missed {missed:?}, false {extra:?}, gaps {gaps}", folder.keep()));
        }
    }
    assert!(faults > 0 && failures.is_empty(), "{}", failures.join("\n"));
}
