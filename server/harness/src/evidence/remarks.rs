//! What the comment at a function's declaration asks of callers, or grants them.
//!
//! Prose is weak evidence. An obligation only makes a harness more careful, and a grant must be unmistakable.

use crate::conventions::has_word;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Remark {
    /// It asks for something.
    pub obliges: bool,
    /// That is how full the object is.
    pub needs_state: bool,
    /// It is only for some objects of its type.
    pub restricts: bool,
    /// It gives some number a limit.
    pub limits: bool,
    /// Two arguments may be one object.
    pub grants_alias: bool,
}

/// The comment on the line that declares the function, and the one above that line's paragraph.
fn comment(header: &str, function: &str) -> Option<String> {
    let lines: Vec<&str> = header.lines().map(str::trim).collect();
    let is_comment = |line: &str| line.starts_with(['*', '/']) || line.ends_with("*/") && !line.contains(';');
    let declares = |line: &&str| {
        let is_whole = |(at, _): (usize, &str)| {
            !line[..at].ends_with(|char: char| char.is_alphanumeric() || char == '_')
                && line[at + function.len()..].trim_start_matches([' ', ')']).starts_with('(')
        };
        !is_comment(line) && line.match_indices(function).any(is_whole)
    };
    let at = lines.iter().position(declares)?;
    let above =
        lines[..at].iter().rev().take_while(|line| !line.is_empty()).skip_while(|line| !is_comment(line));
    let mut parts: Vec<&str> =
        above.take_while(|line| is_comment(line) || !line.ends_with(';')).copied().collect();
    parts.reverse();
    parts.extend(lines[at].split_once(';').map(|(_, rest)| rest));
    Some(parts.join(" ").to_lowercase())
}

impl Remark {
    pub fn of(headers: &[String], function: &str) -> Remark {
        let mut remark = Remark::default();
        let comment = headers
            .iter()
            .filter(|header| header.contains(function))
            .find_map(|header| comment(header, function));
        for sentence in comment.unwrap_or_default().split(['.', ';']) {
            let says = |phrases: &[&str]| phrases.iter().any(|phrase| sentence.contains(phrase));
            let obliges = has_word(
                sentence,
                "must requires required needs precondition undefined expects assumes ensure responsible",
            ) || says(&["same size", "same length", "power of two", "comes from", "non-empty"]);
            remark.restricts |= says(&["only for", "only valid", "valid only", "only on ", "only be called"]);
            remark.obliges |= obliges || remark.restricts;
            remark.limits |= says(&["at most", "<=", "no more than", "not exceed"]);
            remark.needs_state |= obliges && has_word(sentence, "empty full room space capacity");
            remark.grants_alias |= has_word(sentence, "may can")
                && has_word(sentence, "same itself alias")
                && !has_word(sentence, "not never cannot no");
        }
        remark
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "/* The heap must not be\n   empty. */\nint top(heap *h);\nint pop(heap *h);\n\nint stop(heap *h);\n\
        // They may be the same.\nvoid join(heap *a, heap *b);\n\nvoid swap(heap *a, heap *b); /* They may not be the same. */\n";

    #[test]
    fn a_comment_serves_its_paragraph() {
        let remarks = ["top", "pop", "stop", "join", "swap", "absent"]
            .map(|name| Remark::of(&[HEADER.to_owned()], name));
        assert_eq!(remarks.map(|remark| remark.needs_state), [true, true, false, false, false, false]);
        assert_eq!(remarks.map(|remark| remark.grants_alias), [false, false, false, true, false, false]);
    }
}
