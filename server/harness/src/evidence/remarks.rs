//! What the comments at a function's declaration and at its definition ask of callers, or grant them.
//!
//! Prose is weak evidence. An obligation only makes a harness more careful, and a grant must be unmistakable.

use rustc_hash::FxHashMap;

use crate::conventions::has_word;

/// A file, and the project's headers that it includes.
pub struct Texts {
    source: Text,
    headers: Vec<Text>,
}

struct Text {
    lines: Vec<String>,
    /// For each name, the first line of code where parameters or arguments follow it.
    first: FxHashMap<String, usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Remark {
    /// A header declares the function.
    pub is_declared: bool,
    /// It asks for something.
    pub obliges: bool,
    /// That is how full the object is.
    pub needs_state: bool,
    /// It is only for some objects of its type.
    pub restricts: bool,
    /// It gives some number a limit.
    pub limits: bool,
    /// It asks that numbers lie in some range.
    pub needs_range: bool,
    /// It asks for more room than a length says.
    pub needs_room: bool,
    /// It says that some length is a multiple of a unit.
    pub has_unit: bool,
    /// Two arguments may be one object.
    pub grants_alias: bool,
}

fn is_comment(line: &str) -> bool {
    line.starts_with(['*', '/']) || line.ends_with("*/") && !line.contains(';')
}

impl Text {
    fn new(text: &str) -> Text {
        let (lines, mut first) =
            (Vec::from_iter(text.lines().map(|line| line.trim().to_owned())), FxHashMap::default());
        for (number, line) in lines.iter().enumerate().filter(|(_, line)| !is_comment(line)) {
            for (at, _) in line.match_indices('(') {
                let before = line[..at].trim_end_matches([' ', ')']);
                let name = before.rsplit(|char: char| !char.is_alphanumeric() && char != '_').next();
                first.entry(name.unwrap_or_default().to_owned()).or_insert(number);
            }
        }
        Text { lines, first }
    }
}

impl Texts {
    pub fn new(source: &str, headers: impl IntoIterator<Item = String>) -> Texts {
        Texts {
            source: Text::new(source),
            headers: headers.into_iter().map(|text| Text::new(&text)).collect(),
        }
    }
}

/// The comment on the line that declares the function, and the one above that line's paragraph.
fn comment(Text { lines, first }: &Text, function: &str) -> Option<String> {
    let at = *first.get(function)?;
    let above =
        lines[..at].iter().rev().take_while(|line| !line.is_empty()).skip_while(|line| !is_comment(line));
    let mut parts: Vec<&str> =
        above.take_while(|line| is_comment(line) || !line.ends_with(';')).map(String::as_str).collect();
    parts.reverse();
    parts.extend(lines[at].split_once(';').map(|(_, rest)| rest));
    let parts: Vec<_> = parts.iter().map(|line| line.trim_start_matches(['*', '/', ' '])).collect();
    Some(parts.join(" ").to_lowercase())
}

impl Remark {
    pub fn of(texts: &Texts, function: &str) -> Remark {
        let of = |text| comment(text, function);
        let mut comments: Vec<_> = texts.headers.iter().filter_map(of).collect();
        let mut remark = Remark { is_declared: !comments.is_empty(), ..Remark::default() };
        comments.extend(of(&texts.source));
        for sentence in comments.iter().flat_map(|comment| comment.split(['.', ';'])) {
            let says = |phrases: &[&str]| phrases.iter().any(|phrase| sentence.contains(phrase));
            let obliges = has_word(
                sentence,
                "must requires required needs precondition undefined expects assumes ensure responsible",
            ) || says(&[
                "same size",
                "same length",
                "power of two",
                "comes from",
                "non-empty",
                "have to be",
                "has to be",
            ]);
            remark.restricts |= says(&["only for", "only valid", "valid only", "only on ", "only be called"]);
            remark.restricts |= says(&["after calling", "after a call", "after the user calls"])
                && !says(&["calling this", "call to this"]);
            remark.obliges |= obliges || remark.restricts;
            remark.limits |= says(&["at most", "<=", "no more than", "not exceed"]);
            remark.needs_state |= obliges && has_word(sentence, "empty full room space capacity");
            remark.needs_range |= obliges && has_word(sentence, "range between");
            remark.needs_room |= obliges
                && has_word(sentence, "room space bytes size")
                && says(&["must exceed", "extra", "additional", "+ 1", "+1", "padding", "twice"]);
            remark.has_unit |= says(&["a multiple of", "must be even"]);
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
            .map(|name| Remark::of(&Texts::new("", [HEADER.to_owned()]), name));
        assert_eq!(remarks.map(|remark| remark.needs_state), [true, true, false, false, false, false]);
        assert_eq!(remarks.map(|remark| remark.grants_alias), [false, false, false, true, false, false]);
    }
}
