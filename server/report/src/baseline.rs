//! Fingerprints, which know a finding again after its line has moved, and the file that lists accepted ones.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Finding, Report, Sources, portable, versioned, write_atomically};

/// The `version` of a baseline. It covers how fingerprints are computed.
pub const VERSION: u32 = 1;
/// The baseline that applies, from a project's root, when the settings name none.
pub const DEFAULT_FILE: &str = "breachpoint-baseline.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    version: u32,
    findings: Vec<Accepted>,
}

/// Only the fingerprint is compared. The rest is for whoever reviews a change to the file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Accepted {
    file: PathBuf,
    function: String,
    kind: String,
    fingerprint: String,
}

impl Baseline {
    pub fn of(report: &Report) -> Baseline {
        let mut sources = Sources::default();
        let accept = |finding: &Finding| Accepted {
            file: portable(&finding.location.file, &report.root).to_owned(),
            function: finding.function.clone(),
            kind: finding.kind.clone(),
            fingerprint: fingerprint(finding, &report.root, &mut sources),
        };
        let mut findings: Vec<Accepted> = report.findings.iter().map(accept).collect();
        findings.sort();
        Baseline { version: VERSION, findings }
    }

    pub fn read(path: &Path) -> io::Result<Baseline> {
        versioned::read(path, "version", VERSION)
    }

    pub fn write(&self, path: &Path) -> io::Result<()> {
        write_atomically(path, (serde_json::to_string_pretty(self)? + "\n").as_bytes())
    }

    pub fn contains(&self, fingerprint: &str) -> bool {
        self.findings.iter().any(|accepted| accepted.fingerprint == fingerprint)
    }
}

/// A hash of the kind, the file within the project, the function and the code of the line, layout aside.
/// Lines of one function that read the same are told apart by their order.
pub fn fingerprint(finding: &Finding, root: &Path, sources: &mut Sources) -> String {
    let source = sources.get(&finding.location.file);
    let code = |line: u32| -> String {
        let text = source.line(line);
        let end = [text.find("//"), text.find("/*")].into_iter().flatten().min();
        text[..end.unwrap_or(text.len())].split_whitespace().collect()
    };
    let faulty = code(finding.location.line);
    let above = (1..finding.location.line.min(source.line_count() + 1)).rev();
    let in_function = above.take_while(|&line| !source.line(line).starts_with('}'));
    let twins = in_function.filter(|&line| code(line) == faulty).count();
    let file = portable(&finding.location.file, root).display();
    let identity = format!("{}\0{file}\0{}\0{faulty}\0{twins}", finding.kind, finding.function);
    format!("{:016x}", xxh3_64(identity.as_bytes()))
}
