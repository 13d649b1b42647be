//! Drives the real binary, each test in a folder of its own.

mod builds;
mod changes;
mod check;
mod commands;
mod confinement;
mod confirmation;
mod databases;
mod entries;
mod faults;
mod formats;
mod functions;
mod juliet;
mod large;
mod layout;
mod libraries;
mod links;
mod machines;
mod memory;
mod projects;
mod protocols;
mod reach;
mod replay;
mod verdicts;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use serde_json::Value;

/// Its one fault is on line 7, and needs a byte of 128 or more.
const FAULTY: &str = include_str!("../../src/doctor.c");

fn mended() -> String {
    FAULTY.replace("c >= 0", "c >= 0 && c < 128")
}

struct Folder {
    temporary: tempfile::TempDir,
}

struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder { temporary: tempfile::tempdir().unwrap() };
        fs::create_dir(folder.path("")).unwrap();
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.temporary.path().canonicalize().unwrap().join("project").join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn script(&self, name: &str, text: &str) {
        self.write(name, format!("#!/bin/sh\n{text}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Each file and folder of the project, with its contents, mode and time.
    fn listing(&self) -> Vec<(PathBuf, Vec<u8>, u32, SystemTime)> {
        let items = walkdir::WalkDir::new(self.path("")).sort_by_file_name().into_iter().map(Result::unwrap);
        let describe = |item: walkdir::DirEntry| {
            let (bytes, metadata) = (fs::read(item.path()).unwrap_or_default(), item.metadata().unwrap());
            (item.into_path(), bytes, metadata.permissions().mode(), metadata.modified().unwrap())
        };
        items.map(describe).collect()
    }

    /// A compilation database of these files and commands, which run in the project's folder.
    fn database(&self, entries: &[(&str, &str)]) {
        let entry = |(file, command): &(&str, &str)| serde_json::json!({"directory": self.path(""), "file": file, "command": command});
        self.write("compile_commands.json", Value::from_iter(entries.iter().map(entry)).to_string());
    }

    /// Commits all its files to Git.
    fn commit(&self) {
        for arguments in [&["init"][..], &["add", "."], &["commit", "-m", "all"]] {
            let mut git = Command::new("git");
            git.args([
                "-c",
                "user.name=t",
                "-c",
                "user.email=t@example.invalid",
                "-c",
                "commit.gpgsign=false",
            ]);
            Ran::of(git.args(arguments).current_dir(self.path(""))).expect(0);
        }
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(old), "no `{old}` in {name}");
        self.write(name, text.replace(old, new));
    }

    /// The tests share one cache, so that the runtime is compiled once. Each has a store of its own.
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_breachpoint"));
        let searches = matches!(arguments.first(), Some(&("check" | "tests" | "baseline")));
        let (first, rest) = arguments.split_at(usize::from(searches && !arguments.contains(&"--store")));
        first
            .iter()
            .for_each(|word| _ = command.args([word, "--store"]).arg(self.temporary.path().join("store")));
        command.args(rest).current_dir(self.path("")).stdin(Stdio::null());
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command.env("XDG_STATE_HOME", self.temporary.path().join("state")).env_remove("CLICOLOR_FORCE");
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// The JSON report of `check`, which must end with `status`.
    fn check(&self, status: i32, arguments: &[&str]) -> Value {
        self.run(&[&["check", "--format", "json"], arguments].concat()).expect(status).json()
    }
}

impl Ran {
    fn of(command: &mut Command) -> Ran {
        Ran::from(command.output().unwrap())
    }

    fn from(output: std::process::Output) -> Ran {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code().unwrap(), out, err }
    }

    #[track_caller]
    fn expect(self, status: i32) -> Ran {
        assert_eq!(self.status, status, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    fn prints(self, text: &str) -> Ran {
        assert!(self.out.contains(text), "no `{text}` in:\n{}", self.out);
        self
    }

    #[track_caller]
    fn refuses(self, text: &str) {
        let ran = self.expect(2);
        assert!(ran.out.is_empty() && ran.err.contains(text), "no `{text}` in:\n{}{}", ran.out, ran.err);
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

/// Each finding as `file:line:column kind`.
fn places(report: &Value) -> Vec<String> {
    let place = |finding: &Value| {
        let file = Path::new(finding["file"].as_str().unwrap()).file_name().unwrap().to_string_lossy();
        format!("{file}:{}:{} {}", finding["line"], finding["column"], finding["kind"].as_str().unwrap())
    };
    report["findings"].as_array().unwrap().iter().map(place).collect()
}

fn entries(report: &Value) -> Vec<&str> {
    report["entries"].as_array().unwrap().iter().map(|entry| entry["function"].as_str().unwrap()).collect()
}

fn gap_kinds(report: &Value) -> Vec<&str> {
    report["gaps"].as_array().unwrap().iter().map(|gap| gap["kind"].as_str().unwrap()).collect()
}
