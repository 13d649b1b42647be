//! Finds a range of the text that was analysed in the text that the editor has now.
//!
//! The two are compared afresh each time, so undoing an edit brings a withdrawn range back.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use report::Location;
use similar::{Algorithm, DiffOp, DiffTag};
use tower_lsp::lsp_types as lsp;

use crate::text::{Text, UNDECODED};

/// After this, a comparison settles for coarser hunks.
const DIFF_LIMIT: Duration = Duration::from_millis(50);

/// A line and the number of characters before the point on it, both from 0.
type Point = (usize, usize);

#[derive(Clone)]
pub struct Anchor {
    pub file: PathBuf,
    pub saved: Arc<Text>,
    start: Point,
    end: Point,
}

impl Anchor {
    pub fn new(location: &Location, saved: Arc<Text>) -> Anchor {
        let point = |line: u32, column: u32| {
            let line = line.saturating_sub(1) as usize;
            let before =
                saved.line(line).char_indices().take_while(|(offset, _)| offset + 1 < column as usize);
            (line, before.count())
        };
        let start = point(location.line, location.column);
        let end = point(location.end_line, location.end_column).max(start);
        Anchor { file: location.file.clone(), saved, start, end }
    }

    /// Without its indentation.
    pub fn of_line(file: &Path, line: u32, saved: Arc<Text>) -> Anchor {
        let (line, file) = (line.saturating_sub(1) as usize, file.to_owned());
        let text = saved.line(line);
        let (start, end) = (text.chars().take_while(|own| own.is_whitespace()).count(), text.chars().count());
        Anchor { file, saved, start: (line, start), end: (line, end) }
    }

    /// The anchored text, if it lies on one line.
    pub fn code(&self) -> String {
        self.saved.line(self.start.0).chars().take(self.end.1).skip(self.start.1).collect()
    }
}

/// Compares each pair of texts once.
#[derive(Default)]
pub struct Follower(Vec<Comparison>);

impl Follower {
    fn compare(&mut self, old: &Arc<Text>, new: &Arc<Text>) -> &Comparison {
        let is_ours = |known: &Comparison| Arc::ptr_eq(&known.old, old) && Arc::ptr_eq(&known.new, new);
        let index = self.0.iter().position(is_ours).unwrap_or_else(|| {
            self.0.push(Comparison::new(old.clone(), new.clone()));
            self.0.len() - 1
        });
        &self.0[index]
    }

    /// There is none if the anchored text was itself changed.
    pub fn range(&mut self, anchor: &Anchor, current: &Arc<Text>) -> Option<lsp::Range> {
        let (start, end) = self.compare(&anchor.saved, current).follow(anchor.start, anchor.end)?;
        Some(lsp::Range::new(current.position(start.0, start.1), current.position(end.0, end.1)))
    }

    /// For each line of the old text, where it stands unchanged in the new. They count from 0.
    pub fn lines(&mut self, old: &Arc<Text>, new: &Arc<Text>) -> Vec<Option<u32>> {
        let Some(hunks) = &self.compare(old, new).hunks else {
            return (0..old.lines().count() as u32).map(Some).collect();
        };
        let moved = |hunk: &DiffOp| {
            let (tag, old, new) = hunk.as_tag_tuple();
            (0..old.len()).map(move |at| (tag == DiffTag::Equal).then_some((new.start + at) as u32))
        };
        hunks.iter().flat_map(moved).collect()
    }

    /// Lets go of the comparisons that are of no more use.
    pub fn prune(&mut self, is_current: impl Fn(&Arc<Text>) -> bool) {
        self.0.retain(|known| is_current(&known.new) && Arc::strong_count(&known.old) > 1);
    }
}

struct Comparison {
    old: Arc<Text>,
    new: Arc<Text>,
    /// None if the texts are the same.
    hunks: Option<Vec<DiffOp>>,
}

/// One byte for each character. All beyond ASCII are alike, since the editor may have decoded them otherwise.
fn shape(line: &str) -> Vec<u8> {
    line.chars().map(|c| if c.is_ascii() && c != UNDECODED { c as u8 } else { 0x80 }).collect()
}

fn block(text: &Text, lines: Range<usize>) -> Vec<u8> {
    lines.map(|line| shape(text.line(line))).collect::<Vec<_>>().join(&b'\n')
}

/// Where `needle` stands in `block`, other than as part of a longer name.
fn occurrences(block: &[u8], needle: &[u8]) -> Vec<usize> {
    let is_word = |at: usize| block.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let splits_word = |at: usize| at > 0 && is_word(at - 1) && is_word(at);
    let matches = (0..block.len()).filter(|&at| block[at..].starts_with(needle));
    matches.filter(|&at| !splits_word(at) && !splits_word(at + needle.len())).collect()
}

impl Comparison {
    fn new(old: Arc<Text>, new: Arc<Text>) -> Comparison {
        let hunks = (old != new).then(|| {
            let shapes = |text: &Text| text.lines().map(shape).collect::<Vec<_>>();
            let deadline = Some(Instant::now() + DIFF_LIMIT);
            similar::capture_diff_slices_deadline(Algorithm::Myers, &shapes(&old), &shapes(&new), deadline)
        });
        Comparison { old, new, hunks }
    }

    fn follow(&self, start: Point, end: Point) -> Option<(Point, Point)> {
        let Some(hunks) = &self.hunks else { return Some((start, end)) };
        let hunk_of = |line: usize| hunks.iter().find(|hunk| hunk.old_range().contains(&line));
        let (first, last) = (hunk_of(start.0)?, hunk_of(end.0)?);
        let old_lines = first.old_range().start..last.old_range().end;
        let new_lines = first.new_range().start..last.new_range().end;
        if first == last && first.tag() == DiffTag::Equal {
            let shift = |(line, column): Point| (line - old_lines.start + new_lines.start, column);
            return Some((shift(start), shift(end)));
        }

        // The lines changed. The expression has survived if it occurs in them as often as before.
        let (old, new) = (block(&self.old, old_lines.clone()), block(&self.new, new_lines.clone()));
        let offset = |(line, column): Point| {
            (old_lines.start..line).map(|line| self.old.line(line).chars().count() + 1).sum::<usize>()
                + column
        };
        let needle = &old[offset(start)..offset(end)];
        let (before, after) = (occurrences(&old, needle), occurrences(&new, needle));
        let rank =
            before.iter().position(|&at| at == offset(start)).filter(|_| before.len() == after.len())?;
        let point = |offset: usize| {
            let lines: Vec<&[u8]> = new[..offset].split(|&byte| byte == b'\n').collect();
            (new_lines.start + lines.len() - 1, lines[lines.len() - 1].len())
        };
        Some((point(after[rank]), point(after[rank] + needle.len())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Follows the last `t[i]` of `saved`, and gives its line and columns in `current`.
    fn follow(saved: &[u8], current: &str) -> Option<(u32, u32, u32)> {
        let text = Arc::new(Text::decode(saved));
        let lines =
            text.lines().zip(1..).filter_map(|(text, line)| Some((line, text.rfind("t[i]")? as u32 + 1)));
        let (line, column) = lines.last().unwrap();
        let location =
            Location { file: PathBuf::new(), line, column, end_line: line, end_column: column + 4 };
        let current = Arc::new(Text::new(current.to_owned()));
        let range = Follower::default().range(&Anchor::new(&location, text), &current)?;
        Some((range.start.line, range.start.character, range.end.character))
    }

    #[test]
    fn columns_are_utf16_in_any_encoding() {
        let text = "\t/* é😀 */ t[i] = 1;\r\n";
        assert_eq!(follow(text.as_bytes(), text), Some((0, 11, 15)));
        assert_eq!(follow(b"\xef\xbb\xbft[i];", "t[i];"), Some((0, 0, 4)));
        assert_eq!(follow(b"/* \xe9\xe8 */ t[i];", "/* éè */ t[i];"), Some((0, 9, 13)));
        assert_eq!(follow(b"/* \xe9 */ t[i];", "/* \u{fffd} */ t[i];"), Some((0, 8, 12)));
    }

    #[test]
    fn a_range_follows_edits_around_it() {
        let saved = b"a;\nt[i] = t[i];\nb;\n";
        assert_eq!(follow(saved, "x;\ny;\na;\nt[i] = t[i];\n"), Some((3, 7, 11)));
        assert_eq!(follow(saved, "a;\n  t[i] =\n    t[i]; // why\nb;\n"), Some((2, 4, 8)));
    }

    #[test]
    fn a_range_is_withdrawn_when_its_text_changes() {
        let saved = b"a;\nt[i] = t[i];\nb;\n";
        assert_eq!(follow(saved, "a;\nt[i] = t[j];\nb;\n"), None);
        assert_eq!(follow(saved, "a;\nt[i] = list[i];\nb;\n"), None);
        assert_eq!(follow(saved, "a;\nb;\n"), None);
        assert_eq!(follow(saved, ""), None);
    }
}
