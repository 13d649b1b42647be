//! A report as SARIF 2.1.0, with all that GitHub's code scanning requires.

mod rules;

use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use crate::baseline::fingerprint;
use crate::{Finding, Gap, Location, Report, Role, Severity, Sources};

const SCHEMA_URI: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ROOT: &str = "SRCROOT";
const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(report: &Report) -> Value {
    // GitHub reads a relative URI from the top of the repository, whatever its base is said to be.
    let base = report.root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&report.root);
    let mut writer = Writer { root: &report.root, base, sources: Sources::default() };
    let rules = rules::of(&report.findings);
    let results: Vec<Value> = report.findings.iter().map(|finding| writer.result(finding)).collect();
    let mut notifications: Vec<Value> = report.gaps.iter().map(|gap| writer.notification(gap)).collect();
    let notes = report.bounds.iter().chain(&report.notes);
    notifications.extend(notes.map(|note| json!({ "level": "note", "message": message(note) })));
    json!({
        "$schema": SCHEMA_URI,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "Breachpoint", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "originalUriBaseIds": { ROOT: { "uri": format!("file://{}", uri_path(&base.join(""))) } },
            "columnKind": "utf16CodeUnits",
            "invocations": [{
                "executionSuccessful": !report.was_interrupted() && !report.misses_its_target(),
                "toolExecutionNotifications": notifications,
            }],
            "results": results,
            "properties": { "complete": report.complete, "paths": report.stats.paths },
        }],
    })
}

/// SARIF reads braces in a message as placeholders, and `[text](target)` as a link.
fn message(text: &str) -> Value {
    let text = text.split('\n').map(crate::printable).collect::<Vec<_>>().join("\n");
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](") })
}

fn uri_path(path: &Path) -> String {
    percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED_IN_URI).to_string()
}

struct Writer<'a> {
    /// Fingerprints name files from here.
    root: &'a Path,
    /// URIs name them from here.
    base: &'a Path,
    sources: Sources,
}

impl Writer<'_> {
    fn result(&mut self, finding: &Finding) -> Value {
        let mut text = finding.message.clone();
        for part in &finding.input {
            text += &format!("\n{}: {}", part.label, part.text);
        }
        for assumption in &finding.assumes {
            text += &format!("\nassumes: {assumption}");
        }
        let steps: Vec<_> = finding
            .path
            .iter()
            .map(|step| {
                (&step.location, step.listed(&self.code(&step.location)), step_kinds(step.role), step.thread)
            })
            .collect();
        let mut threads = BTreeMap::<Option<usize>, Vec<Value>>::new();
        let fault = (&finding.location, finding.message.clone(), &["danger"][..], None);
        for (order, (location, text, kinds, thread)) in steps.into_iter().chain([fault]).enumerate() {
            let location = json!({ "physicalLocation": self.physical(location), "message": message(&text) });
            let step = json!({ "location": location, "kinds": kinds, "executionOrder": order });
            threads.entry(thread.or(finding.thread)).or_default().push(step);
        }
        let flow = |(thread, steps): (Option<usize>, _)| match thread {
            Some(thread) => json!({ "id": format!("thread {thread}"), "locations": steps }),
            None => json!({ "locations": steps }),
        };
        let flows: Vec<Value> = threads.into_iter().map(flow).collect();
        let mut result = json!({
            "ruleId": finding.kind,
            "level": match finding.severity {
                Severity::Error => "error",
                Severity::Warning => "warning",
            },
            "message": message(&text),
            "locations": [{
                "physicalLocation": self.physical(&finding.location),
                "logicalLocations": [{ "name": finding.function, "kind": "function" }],
            }],
            "codeFlows": [{ "threadFlows": flows }],
            "partialFingerprints": { "breachpoint/v1": fingerprint(finding, self.root, &mut self.sources) },
            "properties": { "cwe": finding.cwe, "witness": finding.witness.to_string_lossy(), "confirmedBy": finding.confirmed_by },
        });
        if let Some(is_new) = finding.new {
            result["baselineState"] = json!(if is_new { "new" } else { "unchanged" });
        }
        result
    }

    /// The text of a location that lies on one line.
    fn code(&mut self, at: &Location) -> String {
        let source = self.sources.get(&at.file);
        let start = source.before(at.line, at.column).len();
        source.before(at.line, at.end_column).get(start..).unwrap_or_default().to_owned()
    }

    fn notification(&mut self, gap: &Gap) -> Value {
        let locations: Vec<Value> = gap
            .location
            .iter()
            .map(|location| json!({ "physicalLocation": self.physical(location) }))
            .collect();
        json!({
            "level": "warning",
            "message": message(&gap.message),
            "locations": locations,
            "properties": { "gap": gap.kind },
        })
    }

    fn physical(&mut self, location: &Location) -> Value {
        let artifact = match location.file.strip_prefix(self.base) {
            Ok(inside) => json!({ "uri": uri_path(inside), "uriBaseId": ROOT }),
            Err(_) => json!({ "uri": format!("file://{}", uri_path(&location.file)) }),
        };
        let source = self.sources.get(&location.file);
        let units = |line: u32, column: u32| {
            if line > source.line_count() {
                return column.max(1) as usize;
            }
            source.before(line, column).encode_utf16().count() + 1
        };
        json!({
            "artifactLocation": artifact,
            "region": {
                "startLine": location.line.max(1),
                "startColumn": units(location.line, location.column),
                "endLine": location.end_line.max(1),
                "endColumn": units(location.end_line, location.end_column),
            },
        })
    }
}

fn step_kinds(role: Role) -> &'static [&'static str] {
    match role {
        Role::Object => &["acquire", "memory"],
        Role::Release => &["release", "memory"],
        Role::Input => &["taint"],
        Role::Branch => &["branch"],
        Role::Call => &["call"],
        Role::Schedule => &["exit"],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interrupted_run_did_not_succeed() {
        for (kind, succeeded) in [("timeout", true), ("interrupted", false)] {
            let gaps = vec![Gap { kind: kind.to_owned(), message: String::new(), location: None }];
            let sarif = render(&Report { gaps, ..Report::default() });
            assert_eq!(sarif["runs"][0]["invocations"][0]["executionSuccessful"], succeeded);
        }
    }
}
