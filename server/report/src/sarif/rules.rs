//! A rule for each kind of finding.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::message;
use crate::Finding;

const HELP: &str = "Each finding was confirmed by a run on the input in its message. The same input is in the \
    folder that its `witness` property names, and `breachpoint replay FOLDER --debug` opens GDB at the fault.";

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
    let description = description(kind).unwrap_or(&name);
    json!({
        "id": kind,
        "shortDescription": message(&name),
        "fullDescription": message(description),
        "help": message(HELP),
        "properties": { "tags": tags },
    })
}

fn description(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "out-of-bounds" => "An access leaves the object, or the array member, that its pointer came from.",
        "null-dereference" => "An access or a call goes through a null pointer.",
        "use-after-free" => {
            "An access goes to a freed block, or to a variable of a function that has returned."
        }
        "double-free" => "A block is freed twice.",
        "invalid-free" => "What is freed is not the start of a heap block.",
        "memory-leak" => "Nothing reaches a heap block at exit.",
        "uninitialized-read" => "A value that nothing has set is used.",
        "division-by-zero" => "A number is divided by zero.",
        "integer-overflow" => "An integer does not fit its type.",
        "format-string" => "Input chooses a conversion in a format, or a format lacks an argument.",
        "assertion-failure" => "An assertion fails.",
        "infinite-loop" => "A loop comes back to a state that it has had, with no input between.",
        "crash" => "The program gets a fatal signal, aborts, writes to a constant or exhausts its stack.",
        "protocol-violation" => "Calls break a rule on their order.",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_kind_is_described() {
        assert_eq!(ir::Check::ALL.iter().find(|check| super::description(check.kind()).is_none()), None);
    }
}
