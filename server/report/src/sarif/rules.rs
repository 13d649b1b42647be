//! A rule for each kind of finding.

use std::collections::{BTreeMap, BTreeSet};

use checks::Check;
use serde_json::{Value, json};

use super::message;
use crate::Finding;

const HELP: &str = "Each finding was confirmed by a run on the input in its message. The same input is in the \
    folder that its `witness` property names, and `breachpoint replay FOLDER --debug` opens GDB at the fault.";

const UNKNOWN_GRAVITY: f32 = 5.5;

pub(super) fn of(findings: &[Finding]) -> Vec<Value> {
    let mut tags: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for finding in findings {
        let own = [format!("external/cwe/cwe-{}", finding.cwe), "security".to_owned()];
        tags.entry(&finding.kind).or_default().extend(own);
    }
    tags.into_iter().map(|(kind, tags)| rule(kind, &tags)).collect()
}

fn rule(kind: &str, tags: &BTreeSet<String>) -> Value {
    let name = kind.replace('-', " ");
    // A report that is merged may come from a release with more kinds.
    let description =
        Check::of_kind(kind).map_or(name.clone(), |check| format!("{}.", check.descriptor().summary));
    let gravity = Check::of_kind(kind).map_or(UNKNOWN_GRAVITY, |check| check.descriptor().gravity);
    json!({
        "id": kind,
        "shortDescription": message(&name),
        "fullDescription": message(&description),
        "help": message(HELP),
        "properties": { "tags": tags, "security-severity": format!("{gravity:.1}") },
    })
}
