//! Gives preprocessed tokens their columns, by matching them against the files as saved.
//!
//! A line of source is a pattern in which each use of a macro stands for any run of tokens.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lex::Tokens;
use super::scan::{self, Kind};
use crate::MAX_BYTES;

/// Macros that the preprocessor computes, and so never prints a `#define` for.
const COMPUTED: &[&[u8]] = &[
    b"__LINE__",
    b"__FILE__",
    b"__FILE_NAME__",
    b"__BASE_FILE__",
    b"__COUNTER__",
    b"__DATE__",
    b"__TIME__",
    b"__TIMESTAMP__",
    b"_Pragma",
];

/// A line and a column.
type Position = (u32, u32);

struct Saved<'a> {
    kind: Kind,
    text: &'a [u8],
    start: Position,
    end: Position,
    /// It is the first of its line, and the line is no continuation.
    leads: bool,
}

/// A token of the source, or with no `token` the use of a macro.
struct Piece<'a> {
    token: Option<&'a Saved<'a>>,
    start: Position,
    end: Position,
}

pub fn restore(tokens: &mut Tokens) {
    let mut runs: FxHashMap<ir::FileId, Vec<Range<usize>>> = FxHashMap::default();
    let mut start = 0;
    for run in tokens.spans[..tokens.list.len() - 1].chunk_by(|a, b| a.file == b.file && a.line <= b.line) {
        runs.entry(run[0].file).or_default().push(start..start + run.len());
        start += run.len();
    }
    for (file, runs) in runs {
        let file = &tokens.files[file.index()];
        // `#line` can name anything, and a file that is gone only costs the columns.
        if file.is_system || !file.path.metadata().is_ok_and(|m| m.is_file() && m.len() <= MAX_BYTES) {
            continue;
        }
        let Ok(text) = std::fs::read(&file.path) else { continue };
        let saved = read(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text));
        for mut run in runs {
            while !run.is_empty() {
                run.start += place_line(tokens, run.clone(), &saved);
            }
        }
    }
}

fn read(text: &[u8]) -> Vec<Saved<'_>> {
    let mut saved = Vec::new();
    let (mut at, mut line, mut line_start, mut leads) = (0, 1, 0, true);
    while at < text.len() {
        let rest = &text[at..];
        let (kind, length) = match rest {
            [b'\n' | b'\r', ..] => {
                leads = true;
                (None, 1)
            }
            [b'\\', b'\r', b'\n', ..] => (None, 3),
            [b'\\', b'\n', ..] => (None, 2),
            [..=b' ', ..] => (None, 1),
            [b'/', b'*', body @ ..] => {
                (None, body.windows(2).position(|w| w == b"*/").map_or(rest.len(), |n| n + 4))
            }
            [b'/', b'/', ..] => (None, line_comment(rest)),
            _ => {
                let (kind, length) = scan::token(rest);
                (Some(kind), length)
            }
        };
        let start = (line, (at - line_start + 1) as u32);
        for at in at..at + length {
            if text[at] == b'\n' || text[at] == b'\r' && text.get(at + 1) != Some(&b'\n') {
                (line, line_start) = (line + 1, at + 1);
            }
        }
        at += length;
        if let Some(kind) = kind {
            let end = (line, (at - line_start + 1) as u32);
            saved.push(Saved { kind, text: &rest[..length], start, end, leads: std::mem::take(&mut leads) });
        }
    }
    saved
}

fn line_comment(text: &[u8]) -> usize {
    let is_spliced = |at: usize| matches!(text[..at], [.., b'\\'] | [.., b'\\', b'\r']);
    (0..text.len()).find(|&at| matches!(text[at], b'\n' | b'\r') && !is_spliced(at)).unwrap_or(text.len())
}

/// Places the tokens of the first line in `run`, and gives their number.
fn place_line(tokens: &mut Tokens, run: Range<usize>, saved: &[Saved]) -> usize {
    let line = tokens.spans[run.start].line;
    let until = |last: u32| tokens.spans[run.clone()].iter().take_while(|span| span.line <= last).count();
    let saved = &saved[saved.partition_point(|token| token.start.0 < line)..];
    if saved.first().is_none_or(|token| token.start.0 != line) {
        return until(line);
    }
    let mut placed = (Vec::new(), Vec::new());
    for loose in [false, true] {
        let pieces = pattern(tokens, saved, loose);
        let whole = Piece { token: None, start: pieces[0].start, end: pieces[pieces.len() - 1].end };
        let output = run.start..run.start + until(whole.end.0);
        let mut matcher =
            Matcher { tokens, end: output.end, loose, failed: FxHashSet::default(), fuel: 1 << 20 };
        let mut ends = vec![output.end; pieces.len()];
        if matcher.matches(&pieces, &mut ends, output.start) {
            placed = (pieces, ends);
            break;
        }
        placed = (vec![whole], vec![output.end]);
    }
    let mut next = run.start;
    for (piece, end) in placed.0.iter().zip(placed.1) {
        for span in &mut tokens.spans[next..end] {
            ((span.line, span.column), (span.end_line, span.end_column)) = (piece.start, piece.end);
        }
        next = end;
    }
    next - run.start
}

/// The line that starts `saved`. When `loose`, any macro may take arguments, as one that names another does.
fn pattern<'a>(tokens: &Tokens, saved: &'a [Saved<'a>], loose: bool) -> Vec<Piece<'a>> {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut at = 0;
    while let Some(token) = saved.get(at).filter(|token| at == 0 || !token.leads) {
        at += 1;
        let takes_arguments = match token.kind {
            Kind::Word if COMPUTED.contains(&token.text) => Some(token.text == b"_Pragma"),
            Kind::Word => tokens.macros.get(token.text).copied(),
            _ => None,
        };
        let opens = |at: usize| saved.get(at).is_some_and(|next| next.text == b"(");
        if takes_arguments.is_none_or(|takes| takes && !opens(at)) {
            pieces.push(Piece { token: Some(token), start: token.start, end: token.end });
            continue;
        }
        while opens(at) && (loose || takes_arguments == Some(true)) {
            let mut depth = 0;
            let closes = |token: &Saved| {
                depth += i32::from(token.text == b"(") - i32::from(token.text == b")");
                depth == 0
            };
            let Some(length) = saved[at..].iter().position(closes) else { break };
            at += length + 1;
            if !loose {
                break;
            }
        }
        match pieces.last_mut() {
            Some(Piece { token: None, end, .. }) => *end = saved[at - 1].end,
            _ => pieces.push(Piece { token: None, start: token.start, end: saved[at - 1].end }),
        }
    }
    pieces
}

struct Matcher<'a> {
    tokens: &'a Tokens<'a>,
    end: usize,
    /// A macro may expand to brackets that do not pair.
    loose: bool,
    failed: FxHashSet<(usize, usize)>,
    fuel: u32,
}

impl Matcher<'_> {
    /// Fills `ends` with the token at which each piece ends.
    fn matches(&mut self, pieces: &[Piece], ends: &mut [usize], mut at: usize) -> bool {
        for (index, piece) in pieces.iter().enumerate() {
            let Some(token) = piece.token else {
                return self.matches_macro(&pieces[index + 1..], &mut ends[index..], at);
            };
            // The preprocessor may respell a name that is not ASCII, and joins a string that is continued.
            let is_respelled = !token.text.is_ascii() || token.start.0 != token.end.0;
            let is_same =
                |kind| self.tokens.bytes(at as u32) == token.text || is_respelled && kind == token.kind;
            if at == self.end || !is_same(self.tokens.list[at].kind) {
                return false;
            }
            at += 1;
            ends[index] = at;
        }
        at == self.end
    }

    fn matches_macro(&mut self, rest: &[Piece], ends: &mut [usize], start: usize) -> bool {
        if !self.failed.insert((rest.len(), start)) {
            return false;
        }
        let mut depth = 0;
        for at in start..=self.end {
            self.fuel = self.fuel.saturating_sub(1);
            if self.fuel == 0 {
                break;
            }
            if (self.loose || depth == 0) && self.matches(rest, &mut ends[1..], at) {
                ends[0] = at;
                return true;
            }
            match self.tokens.list[at].text {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
        }
        false
    }
}
