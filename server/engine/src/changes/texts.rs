//! Follows a line of source text from one version of its file to another.

use std::ops::Range;
use std::path::Path;

use report::{Frame, Sources};
use similar::{Algorithm, DiffOp, DiffTag};

/// The lines of two versions without their spaces, and the ranges of them that correspond.
struct Comparison {
    before: Vec<String>,
    now: Vec<String>,
    edits: Vec<(DiffTag, Range<usize>, Range<usize>)>,
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn index(frame: &Frame) -> usize {
    (frame.line as usize).saturating_sub(1)
}

impl Comparison {
    fn of(old: &Path, new: &Path) -> Comparison {
        let [before, now] = [old, new].map(|file| {
            let text = Sources::default().get(file);
            Vec::from_iter((1..=text.line_count()).map(|line| squeezed(&text.line(line))))
        });
        let edits = similar::capture_diff_slices(Algorithm::Patience, &before, &now);
        Comparison { edits: edits.iter().map(DiffOp::as_tag_tuple).collect(), before, now }
    }
}

/// Whether the old line has become the new one: by staying, by an edit in its place, or by moving with its function.
pub(super) fn is_same(new: &Frame, old: &Frame) -> bool {
    let (Comparison { before, now, edits }, at, was) =
        (Comparison::of(&old.file, &new.file), index(new), index(old));
    let is_fresh = edits.iter().any(|(tag, _, range)| *tag != DiffTag::Equal && range.contains(&at));
    match edits.into_iter().find(|edit| edit.1.contains(&was)) {
        Some((DiffTag::Equal, from, to)) => to.start + was - from.start == at,
        Some((_, _, to)) => {
            let is_renamed = !now.iter().any(|line| line.contains(&format!("{}(", old.function)));
            (new.function == old.function || is_renamed)
                && (to.contains(&at) || is_fresh && before.get(was) == now.get(at))
        }
        None => false,
    }
}

/// Whether the old file had this line, or had these words in the lines that it replaces.
pub(super) fn had(old: &Path, new: &Frame, words: &str) -> bool {
    let Comparison { before, edits, .. } = Comparison::of(old, &new.file);
    let edit = edits.into_iter().find(|edit| edit.2.contains(&index(new)));
    edit.is_some_and(|(tag, from, _)| {
        tag == DiffTag::Equal || before[from].concat().contains(&squeezed(words))
    })
}
