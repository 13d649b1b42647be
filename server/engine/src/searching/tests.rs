//! Writes the runs that were kept: as a test program for functions, and as a corpus for a whole program.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use discovery::flags;
use harness::fuzz_targets;
use harness::suite::{self, Case, Expectation};
use instrument::{Input, Source};
use report::{Finding, witness};
use xxhash_rust::xxh3::xxh3_64;

use super::Options;
use super::runs::Run;
use crate::Error;

/// Gives the files and folders that it wrote.
pub fn write(
    folder: &Path,
    options: &Options,
    runs: &[Run],
    findings: &[&Finding],
) -> Result<Vec<PathBuf>, Error> {
    fs::create_dir_all(folder).map_err(|error| Error::Write(folder.to_owned(), error))?;
    let folder = folder.canonicalize().map_err(|error| Error::Write(folder.to_owned(), error))?;
    let source = &options.entries[0].file;
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    let witnesses =
        findings.iter().map(|finding| witness::read(&finding.witness)).collect::<Result<Vec<_>, _>>()?;
    let passing = runs
        .iter()
        .map(|run| (&options.entries[run.entry].function, &run.input, Expectation::Results(&run.observed)));
    let failing = witnesses
        .iter()
        .map(|w| (&w.metadata.entry.function, &w.input, Expectation::Fault(&w.metadata.finding)));

    let (mut cases, mut written) = (Vec::new(), Vec::new());
    for (function, input, expectation) in passing.chain(failing) {
        let plan = options.harness.as_ref().and_then(|harness| harness.plan(function));
        if plan.is_none() || function == harness::FUZZ_TARGET {
            let kind = if let Expectation::Fault(_) = expectation { "crashes" } else { "corpus" };
            written.push(write_input(&folder, &format!("{stem}_{kind}"), input)?);
        }
        cases.extend(plan.map(|plan| Case { plan, input, expectation }));
    }
    if !cases.is_empty() {
        let own = if let [function] = &options.job.settings.entry[..] {
            format!("_{function}")
        } else {
            String::new()
        };
        let included = relative(source, &folder).to_string_lossy().into_owned();
        if included.contains(|char: char| char == '"' || char.is_control()) {
            return Err(Error::Request(format!("no #include can name {}", source.display())));
        }
        let (name, compiler) = (format!("{stem}{own}"), options.build.sources[0].compiler.to_string_lossy());
        let file = free_name(&folder, (&name, "test"), &included)?;
        let build = build_command(options, &[&compiler, "-fsanitize=address,undefined"], &file);
        save(&file, sealed(&suite::write(&included, &build, &cases)).as_bytes())?;
        written.push(file);

        let file = free_name(&folder, (&name, "fuzz"), &included)?;
        let build = |function: &str| {
            let entry = format!("-D{}={function}", fuzz_targets::ENTRY);
            build_command(options, &["clang", "-fsanitize=fuzzer,address,undefined", &entry], &file)
        };
        let plans = options.harness.as_ref().map_or(&[][..], |harness| &harness.plans);
        if let Some(targets) = fuzz_targets::write(&included, build, plans) {
            save(&file, sealed(&targets).as_bytes())?;
            written.push(file);
        }
    }
    written.sort_by_key(|path| (path.to_string_lossy().ends_with("_fuzz.c"), path.clone()));
    written.dedup();
    Ok(written)
}

/// The suite with a last line by which a later run can tell that nobody has changed it.
fn sealed(suite: &str) -> String {
    format!(
        "{suite}/* Once you edit this file, `breachpoint tests` leaves it alone. {:016x} */\n",
        xxh3_64(suite.as_bytes())
    )
}

/// The first of `NAME_KIND.c`, `NAME_2_KIND.c` and so on that is absent, or is an unchanged suite of the same source.
fn free_name(folder: &Path, (name, kind): (&str, &str), included: &str) -> Result<PathBuf, Error> {
    let mut file = folder.join(format!("{name}_{kind}.c"));
    for number in 2.. {
        let old = match fs::read(&file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => break,
            old => old.map_err(|error| Error::Read(file.clone(), error))?,
        };
        // Git may have changed the ends of its lines.
        let old = String::from_utf8_lossy(&old).replace("\r\n", "\n");
        if !old.contains(suite::MARK) {
            return Err(Error::Request(format!(
                "{} was not written by Breachpoint: move it, or choose another folder",
                file.display()
            )));
        }
        let suite = old.trim_end().rfind('\n').map_or("", |end| &old[..=end]);
        if sealed(suite) == old && suite.contains(&format!("#include \"{included}\"")) {
            break;
        }
        file = folder.join(format!("{name}_{number}_{kind}.c"));
    }
    Ok(file)
}

/// An input's name comes from its contents, so a file that has the name is that input, or a user's edit of it.
fn save_new(file: &Path, bytes: &[u8]) -> Result<(), Error> {
    if file.symlink_metadata().is_ok() { Ok(()) } else { save(file, bytes) }
}

fn save(file: &Path, bytes: &[u8]) -> Result<(), Error> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)
        .and_then(|()| report::write_atomically(file, bytes))
        .map_err(|error| Error::Write(file.to_owned(), error))
}

/// A fuzzer takes one file for each run. An input with more to it becomes a folder as in a witness, kept apart.
fn write_input(folder: &Path, name: &str, input: &Input) -> Result<PathBuf, Error> {
    let digest = format!("{:016x}", xxh3_64(format!("{input:?}").as_bytes()));
    let parts: Vec<_> =
        input.iter().filter(|(source, bytes)| **source != Source::Stdin || !bytes.is_empty()).collect();
    let is_file_name =
        |source: &Source| matches!(source, Source::Argument(1)) && input.contains_key(&Source::File(0));
    let data: Vec<_> = parts.iter().filter(|(source, _)| !is_file_name(source)).collect();
    if let [] | [(Source::Stdin | Source::File(0), _)] = data[..] {
        save_new(&folder.join(name).join(digest), data.first().map_or(&[], |(_, bytes)| bytes))?;
        return Ok(folder.join(name));
    }
    let whole = folder.join(format!("{name}_runs"));
    parts.into_iter().try_for_each(|(source, bytes)| {
        save_new(&whole.join(&digest).join(witness::file_name(source)), bytes)
    })?;
    save_new(&whole.join(&digest).join(witness::file_name(&Source::Stdin)), &[])?;
    Ok(whole)
}

fn relative(path: &Path, from: &Path) -> PathBuf {
    let shared = crate::project::closeness(path, from);
    from.components()
        .skip(shared)
        .map(|_| std::path::Component::ParentDir)
        .chain(path.components().skip(shared))
        .collect()
}

/// As run in the project's folder, from its first words on.
fn build_command(options: &Options, start: &[&str], suite: &Path) -> String {
    let (root, others) = options.build.sources.split_first().expect("a program has a source");
    let project = crate::project_root(&root.path);
    let path = |path: &Path| path.strip_prefix(&project).unwrap_or(path).to_string_lossy().into_owned();
    let macros = flags::values(&root.flags, "-D").map(|definition| format!("-D{definition}"));
    let dialect = root
        .flags
        .iter()
        .filter(|flag| flag.starts_with("-std=") && !flag.ends_with("89") && !flag.ends_with("90"));
    // The folders where its headers were found, generated ones included.
    let headers: Vec<&Path> = options.subject.files().filter(|file| discovery::is_header(file)).collect();
    let folders = flags::paths(&root.flags).chain(root.spelling.as_deref().and_then(Path::parent));
    let holds_one = |folder: &PathBuf| {
        let names = |header: &Path| {
            (1..header.iter().count())
                .map(|skipped| header.iter().skip(skipped).collect::<PathBuf>())
                .collect::<Vec<_>>()
        };
        headers.iter().any(|header| {
            names(header)
                .iter()
                .any(|name| folder.join(name).canonicalize().is_ok_and(|real| real == *header))
        })
    };
    let mut seen = BTreeSet::from([root.path.with_file_name("")]);
    let folders = folders.map(|folder| frontend::normalize(&root.directory.join(folder))).filter(holds_one);
    let folders = folders
        .filter(|folder| seen.insert(folder.clone()))
        .map(|folder| format!("-I{}", Path::new(".").join(path(&folder)).display()));
    let words = start.iter().chain(&["-fno-sanitize-recover=all", "-g"]).map(|&word| word.to_owned());
    let words = words.chain(macros).chain(dialect.cloned()).chain(folders);
    let words = words.chain([path(suite)]).chain(others.iter().map(|other| path(&other.path)));
    let words: Vec<String> =
        words.chain(options.build.link_flags.iter().cloned()).chain(["-lm".to_owned()]).collect();
    let quoted = |word: &String| match shlex::try_quote(word) {
        Ok(quoted) if word.contains(|char: char| !char.is_alphanumeric() && !"-=,./_".contains(char)) => {
            quoted.into_owned()
        }
        _ => word.clone(),
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}
