//! Writes the runs that were kept: as a test program for functions, and as a corpus for a whole program.

use std::fs;
use std::path::{Path, PathBuf};

use harness::suite::{self, Case, Expectation};
use ir::{Input, Source};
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
        let own =
            if let [function] = &options.settings.entry[..] { format!("_{function}") } else { String::new() };
        let file = folder.join(format!("{stem}{own}_test.c"));
        if fs::read(&file).is_ok_and(|old| !old.starts_with(suite::MARK.as_bytes())) {
            return Err(Error::Request(format!(
                "{} was not written by Breachpoint: choose another folder with --to",
                file.display()
            )));
        }
        let included = relative(source, &folder).to_string_lossy().into_owned();
        if included.contains(|char: char| char == '"' || char.is_control()) {
            return Err(Error::Request(format!("no #include can name {}", source.display())));
        }
        save(&file, suite::write(&included, &build_command(options, &file), &cases).as_bytes())?;
        written.push(file);
    }
    written.sort();
    written.dedup();
    Ok(written)
}

fn save(file: &Path, bytes: &[u8]) -> Result<(), Error> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(file, bytes))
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
        save(&folder.join(name).join(digest), data.first().map_or(&[], |(_, bytes)| bytes))?;
        return Ok(folder.join(name));
    }
    let whole = folder.join(format!("{name}_runs"));
    save(&whole.join(&digest).join(witness::file_name(&Source::Stdin)), &[])?;
    parts
        .into_iter()
        .try_for_each(|(source, bytes)| save(&whole.join(&digest).join(witness::file_name(source)), bytes))?;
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

/// As run in the folder where the source is compiled.
fn build_command(options: &Options, suite: &Path) -> String {
    let (root, others) = options.build.sources.split_first().expect("a program has a source");
    let path = |path: &Path| relative(path, &root.directory).to_string_lossy().into_owned();
    let sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g"].map(str::to_owned);
    let inside = format!("{}/", root.directory.display());
    let flags = root
        .flags
        .iter()
        .filter(|flag| ["-D", "-I", "-std="].iter().any(|start| flag.starts_with(start) && flag.len() > 2));
    let words = [root.compiler.to_string_lossy().into_owned()].into_iter().chain(sanitizers);
    let words = words.chain(
        flags
            .filter(|flag| !flag.ends_with("89") && !flag.ends_with("90"))
            .map(|flag| flag.replace(&inside, "")),
    );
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
