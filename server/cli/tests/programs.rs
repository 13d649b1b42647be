//! Checks each C program under `test-suites/programs` against its own annotations, which that folder's README lists.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use libtest_mimic::{Arguments, Failed, Trial};
use report::{Finding, Report};

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../test-suites/programs");
const TIMEOUT_SECONDS: &str = "20";
/// Breakpoints are the reference for tracepoints, but too slow for more than this folder.
const ALSO_WITH_BREAKPOINTS: &str = "basics/";

/// A line and a kind.
type Place = (u32, String);

struct Program {
    path: PathBuf,
    text: String,
    scratch: tempfile::TempDir,
}

fn main() {
    let suite = Path::new(SUITE).canonicalize().unwrap();
    let trials: Vec<Trial> = walkdir::WalkDir::new(&suite)
        .sort_by_file_name()
        .into_iter()
        .map(|item| item.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "c"))
        .map(|path| {
            let name = path.strip_prefix(&suite).unwrap().display().to_string();
            let with_breakpoints = name.starts_with(ALSO_WITH_BREAKPOINTS);
            Trial::test(name, move || judge(&Program::read(path)?, with_breakpoints))
        })
        .collect();
    assert!(!trials.is_empty(), "no program in {SUITE}");
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn judge(program: &Program, with_breakpoints: bool) -> Result<(), Failed> {
    let report = program.check(&[])?;
    let mut problems = program.problems(&report)?;
    if with_breakpoints {
        let reference = program.check(&["--sites", "break"])?;
        problems.extend(program.problems(&reference)?.iter().map(|text| format!("with breakpoints: {text}")));
        let (traced, stopped) = (report.stats.paths, reference.stats.paths);
        if traced != stopped {
            problems.push(format!("{traced} paths with tracepoints, but {stopped} with breakpoints"));
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
}

impl Program {
    fn read(path: PathBuf) -> Result<Program, Failed> {
        let text = String::from_utf8_lossy(&fs::read(&path)?).into_owned();
        Ok(Program { path, text, scratch: tempfile::tempdir()? })
    }

    /// The words after `// name:` at the start of a line.
    fn words(&self, name: &str) -> Vec<&str> {
        let prefix = format!("// {name}: ");
        self.text
            .lines()
            .filter_map(|line| line.strip_prefix(&prefix))
            .flat_map(str::split_whitespace)
            .collect()
    }

    fn setting(&self, name: &str) -> Option<&str> {
        self.words(name).first().copied()
    }

    fn expected(&self) -> BTreeSet<Place> {
        let kinds = |line: &'_ str| -> Vec<String> {
            line.split("// bug: ")
                .skip(1)
                .filter_map(|rest| rest.split_whitespace().next())
                .map(Into::into)
                .collect()
        };
        (1..)
            .zip(self.text.lines())
            .flat_map(|(number, line)| kinds(line).into_iter().map(move |kind| (number, kind)))
            .collect()
    }

    fn check(&self, more: &[&str]) -> Result<Report, Failed> {
        let flags = self.words("flags");
        let mut command = Command::new(env!("CARGO_BIN_EXE_breachpoint"));
        command
            .arg("check")
            .arg(&self.path)
            .args(["--no-store", "--format", "json", "--out"])
            .arg(self.scratch.path());
        if !flags.iter().any(|flag| flag.starts_with("--timeout")) {
            command.args(["--timeout", TIMEOUT_SECONDS]);
        }
        command.args(more).args(flags).current_dir(self.folder()).stdin(Stdio::null());
        let output =
            command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")).output()?;
        let report: Report = serde_json::from_slice(&output.stdout).map_err(|_| {
            format!("no report, {}: {}", output.status, String::from_utf8_lossy(&output.stderr))
        })?;
        if output.status.code() != Some((!report.findings.is_empty()).into()) {
            return Err(format!("{} with {} findings", output.status, report.findings.len()).into());
        }
        Ok(report)
    }

    fn folder(&self) -> &Path {
        self.path.parent().expect("a file lies in a folder")
    }

    fn problems(&self, report: &Report) -> Result<Vec<String>, Failed> {
        let Report { findings, stats, .. } = report;
        let expected = self.expected();
        let found: BTreeSet<Place> =
            findings.iter().map(|one| (one.location.line, one.kind.clone())).collect();
        let missed = expected.difference(&found).map(|(line, kind)| format!("missed {kind} at line {line}"));
        let false_alarms =
            found.difference(&expected).map(|(line, kind)| format!("false {kind} at line {line}"));
        let mut problems: Vec<String> = missed.chain(false_alarms).collect();

        let max_paths = self.setting("max-paths").map_or(Ok(u64::MAX), str::parse)?;
        let gaps: Vec<&str> = report.gaps.iter().map(|gap| gap.message.as_str()).collect();
        let complete = if report.complete { "yes" } else { "no" };
        let rules = [
            (found.len() == findings.len(), "a finding is reported twice".to_owned()),
            (
                findings.iter().all(|one| one.location.file == self.path),
                "a finding is in another file".to_owned(),
            ),
            (findings.iter().all(|one| one.witness.is_dir()), "a witness is missing".to_owned()),
            ((1..=max_paths).contains(&stats.paths), format!("{} paths", stats.paths)),
            (stats.mismatches == 0, format!("the program contradicted {} values", stats.mismatches)),
            (
                self.setting("complete").is_none_or(|wanted| wanted == complete),
                format!("complete: {complete} {gaps:?}"),
            ),
        ];
        problems.extend(rules.into_iter().filter(|(holds, _)| !holds).map(|(_, problem)| problem));

        if !findings.is_empty() && self.setting("sanitizer") != Some("skip") {
            let plain = self.sanitizer_build()?;
            for finding in findings {
                let (line, stopped) = (finding.location.line, self.line_of_fault(&plain, finding)?);
                if stopped != Some(line) {
                    problems.push(format!("the sanitizers stop the witness for line {line} at {stopped:?}"));
                }
            }
        }
        Ok(problems)
    }

    /// The source as written, with nothing of ours in it.
    fn sanitizer_build(&self) -> Result<PathBuf, Failed> {
        let plain = self.scratch.path().join("plain");
        if !plain.exists() {
            let mut gcc = Command::new("gcc");
            gcc.args([
                "-g",
                "-w",
                "-fno-builtin",
                "-fsanitize=address,undefined",
                "-fno-sanitize-recover=all",
            ]);
            gcc.arg(&self.path)
                .args(self.words("flags").into_iter().skip_while(|flag| *flag != "--").skip(1));
            let output = gcc.arg("-lm").arg("-o").arg(&plain).current_dir(self.folder()).output()?;
            if !output.status.success() {
                return Err(String::from_utf8_lossy(&output.stderr).into());
            }
        }
        Ok(plain)
    }

    /// The innermost line of this file in what the sanitizers print for a witness's standard input.
    fn line_of_fault(&self, plain: &Path, finding: &Finding) -> Result<Option<u32>, Failed> {
        let stdin = File::open(finding.witness.join("stdin")).map_or(Stdio::null(), Stdio::from);
        let mut command = Command::new("timeout");
        command
            .arg(TIMEOUT_SECONDS)
            .arg(plain)
            .current_dir(self.scratch.path())
            .stdin(stdin)
            .stdout(Stdio::null());
        let output = command.env_clear().env("ASAN_OPTIONS", "handle_abort=1:detect_leaks=0").output()?;
        let marker = format!("{}:", self.path.file_name().unwrap_or_default().display());
        let leading_number = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        Ok(String::from_utf8_lossy(&output.stderr).split(&marker).skip(1).find_map(leading_number))
    }
}
