//! What a reader is told of a finding beside its path.

use std::path::Path;

use crate::{Finding, Frame, printable, printable_line};

/// JSON has all the callers.
const CALLERS: usize = 5;

/// Each is a name and some lines, all printable. `name` shortens a path.
pub fn of(finding: &Finding, name: impl Fn(&Path) -> String) -> Vec<(String, Vec<String>)> {
    let fact = |name: &str, text: &str| (printable(name), vec![printable(text)]);
    let inside = |frame: &Frame| format!("`{}` at {}:{}", frame.function, name(&frame.file), frame.line);
    let mut facts = Vec::new();
    facts.extend(finding.new.map(|is_new| match is_new {
        true => fact("new", "the code before the change does not have this fault on this input"),
        false => fact("old", "the code before the change has this fault too"),
    }));
    facts.extend(finding.wrapper.iter().map(|wrapper| fact("through", &inside(wrapper))));
    facts.extend(finding.stack.iter().skip(1).take(CALLERS).map(|frame| fact("called from", &inside(frame))));
    facts.extend(finding.assumes.iter().map(|assumption| fact("assumes", assumption)));
    let caller: Vec<_> = finding.caller.iter().map(|line| printable_line(line)).collect();
    facts.extend((!caller.is_empty()).then(|| ("caller".to_owned(), caller)));
    facts.extend(finding.input.iter().map(|part| fact(&part.label, &part.text)));
    if finding.input.is_empty() && finding.assumes.is_empty() {
        facts.push(fact("input", "none is needed"));
    }
    facts.push(fact("witness", &name(&finding.witness)));
    facts
}
