//! A report as SARIF 2.1.0.

use std::collections::BTreeSet;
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
    let mut writer = Writer { root: &report.root, sources: Sources::default() };
    let kinds: BTreeSet<&str> = report.findings.iter().map(|finding| finding.kind.as_str()).collect();
    let rules: Vec<Value> = kinds.into_iter().map(|kind| rule(kind, report)).collect();
    let results: Vec<Value> = report.findings.iter().map(|finding| writer.result(finding)).collect();
    let mut notifications: Vec<Value> = report.gaps.iter().map(|gap| writer.notification(gap)).collect();
    let notes = report.bounds.iter().chain(&report.notes);
    notifications.extend(notes.map(|note| json!({ "level": "note", "message": message(note) })));
    json!({
        "$schema": SCHEMA_URI,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "Breachpoint", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "originalUriBaseIds": { ROOT: { "uri": format!("file://{}", uri_path(&report.root.join(""))) } },
            "columnKind": "utf16CodeUnits",
            "invocations": [{ "executionSuccessful": true, "toolExecutionNotifications": notifications }],
            "results": results,
            "properties": { "complete": report.complete, "paths": report.stats.paths },
        }],
    })
}

fn rule(kind: &str, report: &Report) -> Value {
    let findings = report.findings.iter().filter(|finding| finding.kind == kind);
    let mut tags: BTreeSet<String> =
        findings.map(|finding| format!("external/cwe/cwe-{}", finding.cwe)).collect();
    tags.insert("security".to_owned());
    json!({ "id": kind, "shortDescription": message(&kind.replace('-', " ")), "properties": { "tags": tags } })
}

/// SARIF reads braces in a message as placeholders, and `[text](target)` as a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](") })
}

fn uri_path(path: &Path) -> String {
    percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED_IN_URI).to_string()
}

struct Writer<'a> {
    root: &'a Path,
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
            .map(|step| (&step.location, step.listed(&self.code(&step.location)), step_kinds(step.role)))
            .collect();
        let flow: Vec<Value> = steps
            .into_iter()
            .chain([(&finding.location, finding.message.clone(), &["danger"][..])])
            .map(|(location, text, kinds)| {
                let location =
                    json!({ "physicalLocation": self.physical(location), "message": message(&text) });
                json!({ "location": location, "kinds": kinds })
            })
            .collect();
        json!({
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
            "codeFlows": [{ "threadFlows": [{ "locations": flow }] }],
            "partialFingerprints": { "breachpoint/v1": fingerprint(finding, self.root, &mut self.sources) },
            "properties": { "cwe": finding.cwe, "witness": finding.witness.to_string_lossy() },
        })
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
        let artifact = match location.file.strip_prefix(self.root) {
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
    }
}
