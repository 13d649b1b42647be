//! Reads `families.toml`: what each CWE asks for, and where Juliet's labels mislead.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use glob::Pattern;
use serde::Deserialize;

use crate::case::Case;

pub static RULES: LazyLock<Rules> =
    LazyLock::new(|| toml::from_str(include_str!("../families.toml")).expect("families.toml is well formed"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    kinds: BTreeMap<String, Vec<String>>,
    opt_in: Vec<OptIn>,
    not_faulty: Vec<Exception>,
    faulty_good: Vec<Exception>,
}

#[derive(Deserialize)]
struct OptIn {
    families: Vec<String>,
    check: String,
}

#[derive(Deserialize)]
struct Exception {
    families: Vec<String>,
    reason: String,
    evidence: String,
}

fn lists(families: &[String], case: &Case) -> bool {
    let name = format!("CWE{}/{}", case.cwe, case.family);
    let names = [format!("{name}:{}", case.variant), name];
    families
        .iter()
        .map(|family| Pattern::new(family).expect("families.toml has valid patterns"))
        .any(|pattern| names.iter().any(|name| pattern.matches(name)))
}

fn exemption(exceptions: &[Exception], case: &Case) -> Option<String> {
    let exception = exceptions.iter().find(|exception| lists(&exception.families, case))?;
    Some(format!("{} {}", exception.reason, exception.evidence))
}

impl Rules {
    /// Empty for a CWE that no check looks for.
    pub fn kinds(&self, cwe: u32) -> &[String] {
        self.kinds.get(&cwe.to_string()).map_or(&[], Vec::as_slice)
    }

    pub fn opt_in(&self, case: &Case) -> Vec<String> {
        self.opt_in.iter().filter(|rule| lists(&rule.families, case)).map(|rule| rule.check.clone()).collect()
    }

    /// Why the bad half cannot fault, if it cannot.
    pub fn not_faulty(&self, case: &Case) -> Option<String> {
        exemption(&self.not_faulty, case)
    }

    /// Why the good half faults, if it does.
    pub fn faulty_good(&self, case: &Case) -> Option<String> {
        exemption(&self.faulty_good, case)
    }
}
