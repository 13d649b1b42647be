//! Comments of the form `// breachpoint: ignore KIND reason`.

use crate::SourceFile;

const MARKER: &str = "breachpoint: ignore";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ignore {
    /// As written, so it may be no kind at all.
    pub kind: String,
    pub comment_line: u32,
    /// The comment's own line if code precedes it, or else the next line that is not a comment.
    pub applies_to: u32,
}

/// One for each kind that a comment names: several are joined by commas.
pub fn ignores(source: &SourceFile) -> Vec<Ignore> {
    let is_comment = |line: u32| {
        let text = source.line(line);
        let text = text.trim();
        text.starts_with("//") || text.starts_with("/*") && text.find("*/") == Some(text.len() - 2)
    };
    let mut ignores = Vec::new();
    for comment_line in 1..=source.line_count() {
        let text = source.line(comment_line);
        let Some(kinds) = kinds_ignored(&text) else { continue };
        let applies_to = (comment_line..).find(|&line| !is_comment(line)).unwrap_or(comment_line);
        ignores.extend(kinds.split(',').map(|kind| Ignore {
            kind: kind.to_owned(),
            comment_line,
            applies_to,
        }));
    }
    ignores
}

fn kinds_ignored(line: &str) -> Option<&str> {
    let (before, after) = line.rsplit_once(MARKER)?;
    let before = before.trim_end();
    let code = before.strip_suffix("//").or_else(|| before.strip_suffix("/*"))?;
    let quotes = code.replace("\\\\", "").replace("\\\"", "").replace("'\"'", "").matches('"').count();
    let kinds = after.trim_start().split([' ', '\t', '*', ':']).next();
    kinds.filter(|_| quotes % 2 == 0)
}
