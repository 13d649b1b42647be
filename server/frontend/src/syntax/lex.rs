//! Turns preprocessed text into tokens with places, and reads its directives.

use ir::{FileId, Span};
use rustc_hash::{FxHashMap, FxHashSet};

pub use super::scan::Kind;
use super::{machine, scan};
use crate::preprocess::Marker;
use crate::{Preprocessed, Source};

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// One spelling for each keyword and punctuator. Empty for characters and strings, which may not be UTF-8.
    pub text: &'a str,
    pub start: u32,
    pub end: u32,
}

/// What the compiler and its flags decide about the language.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    pub clang: bool,
    pub unsigned_char: bool,
    pub short_enums: bool,
    pub short_wchar: bool,
    pub unsigned_wchar: bool,
    pub abi: ir::Abi,
    /// The host's compiler plays the machine's own.
    pub is_stand_in: bool,
    /// Floats are computed in the 80 bits of the x87.
    pub has_excess_precision: bool,
    strict: bool,
    version: u32,
}

#[derive(Default)]
pub struct Tokens<'a> {
    pub text: &'a [u8],
    /// The last one is [`Kind::End`].
    pub list: Vec<Token<'a>>,
    pub spans: Vec<Span>,
    pub files: Vec<ir::File>,
    pub dialect: Dialect,
    /// Each name that was ever a macro, and whether it always took arguments.
    pub macros: FxHashMap<&'a [u8], bool>,
    /// The names in `#pragma weak`.
    pub weak: FxHashSet<&'a str>,
    /// The limit on alignment that `#pragma pack` sets, from a token on.
    packing: Vec<(u32, Option<u32>)>,
    /// The flags and the `#pragma GCC optimize` in force, from a token on.
    options: Vec<(u32, String)>,
    /// The places from which `#pragma scalar_storage_order` turns records round, or ceases to.
    big_endian: Vec<(u32, bool)>,
}

struct Lexer<'a, 's> {
    tokens: Tokens<'a>,
    source: &'s Source,
    named: FxHashMap<&'a [u8], FileId>,
    file: FileId,
    line: u32,
    /// The limits that `#pragma pack(push)` has kept, each with its name.
    pushed: Vec<(&'a str, Option<u32>)>,
    /// What `#pragma GCC push_options` has kept.
    pushed_options: Vec<String>,
}

impl<'a> Tokens<'a> {
    /// `text` is the unit's, after the prelude.
    pub fn new(text: &'a [u8], unit: &Preprocessed) -> Tokens<'a> {
        let flag = |name: &str| unit.source.switch(&[&format!("-f{name}")], &[&format!("-fno-{name}")]);
        let defines = |name: &str| unit.source.flags.iter().any(|flag| flag.strip_prefix("-D") == Some(name));
        let dialect = Dialect {
            abi: ir::Abi { is_bare: defines(machine::DEVICE_MACRO), ..ir::Abi::default() },
            is_stand_in: defines(machine::STAND_IN_MACRO),
            short_enums: flag("short-enums"),
            short_wchar: flag("short-wchar"),
            ..Dialect::default()
        };
        let packing = if flag("pack-struct") { vec![(0, Some(1))] } else { Vec::new() };
        let flags = unit
            .source
            .flags
            .iter()
            .filter(|flag| ["-f", "-m", "-O"].iter().any(|start| flag.starts_with(start)));
        let options = vec![(0, flags.cloned().collect::<Vec<_>>().join(" "))];
        let tokens =
            Tokens { text, files: unit.files.clone(), dialect, packing, options, ..Tokens::default() };
        let (named, pushed, pushed_options) = Default::default();
        let mut lexer =
            Lexer { tokens, source: &unit.source, named, file: FileId(0), line: 1, pushed, pushed_options };
        let mut start = 0;
        for line in text.split(|&byte| byte == b'\n') {
            lexer.line(line, start);
            start += line.len() + 1;
        }
        lexer.push(Token { kind: Kind::End, text: "", start: text.len() as u32, end: text.len() as u32 });
        lexer.tokens
    }

    pub fn get(&self, index: u32) -> Token<'a> {
        self.list[(index as usize).min(self.list.len() - 1)]
    }

    /// The token as it stands in the text.
    pub fn bytes(&self, index: u32) -> &'a [u8] {
        let token = self.get(index);
        &self.text[token.start as usize..token.end as usize]
    }

    pub fn is_system(&self, index: u32) -> bool {
        self.files[self.spans[index as usize].file.index()].is_system
    }

    /// Whether the token is part of what [`Preprocessed::append`] added.
    pub fn is_generated(&self, index: u32) -> bool {
        self.files[self.spans[index as usize].file.index()].path.as_os_str() == crate::GENERATED_FILE
    }

    pub fn packing(&self, index: u32) -> Option<u32> {
        *in_force(&self.packing, index)?
    }

    pub fn is_big_endian(&self, index: u32) -> bool {
        in_force(&self.big_endian, index) == Some(&true)
    }

    pub fn options(&self, index: u32) -> &str {
        in_force(&self.options, index).map_or("", String::as_str)
    }

    pub fn all_options(&self) -> impl Iterator<Item = &str> {
        self.options.iter().map(|(_, text)| text.as_str())
    }
}

fn in_force<T>(changes: &[(u32, T)], index: u32) -> Option<&T> {
    changes[..changes.partition_point(|&(from, _)| from <= index)].last().map(|(_, value)| value)
}

impl<'a> Lexer<'a, '_> {
    fn line(&mut self, line: &'a [u8], start: usize) {
        if let Some(directive) = line.trim_ascii_start().strip_prefix(b"#") {
            if let Some(marker) = Marker::parse(line) {
                return self.mark(marker);
            } else if let Some(definition) = directive.strip_prefix(b"define ") {
                self.define(definition);
            } else if let Some(Ok(pragma)) = directive.strip_prefix(b"pragma ").map(str::from_utf8) {
                self.pragma(pragma);
            }
        } else {
            let mut at = 0;
            while at < line.len() {
                if line[at] <= b' ' {
                    at += 1;
                    continue;
                }
                let (kind, length) = scan::token(&line[at..]);
                let (kind, text) = self.spelling(kind, &line[at..at + length]);
                self.push(Token {
                    kind,
                    text,
                    start: (start + at) as u32,
                    end: (start + at + length) as u32,
                });
                at += length;
            }
        }
        self.line = self.line.saturating_add(1);
    }

    fn push(&mut self, token: Token<'a>) {
        let line = self.line.max(1);
        self.tokens.list.push(token);
        self.tokens.spans.push(Span { file: self.file, line, column: 1, end_line: line, end_column: 2 });
    }

    fn mark(&mut self, marker: Marker<'a>) {
        let files = &mut self.tokens.files;
        self.line = marker.line;
        self.file = *self.named.entry(marker.name).or_insert_with(|| {
            let file = marker.file(self.source);
            FileId::new(files.iter().position(|known| known.path == file.path).unwrap_or_else(|| {
                files.push(file);
                files.len() - 1
            }))
        });
    }

    fn define(&mut self, definition: &'a [u8]) {
        let (name, rest) = definition.split_at(scan::word(definition));
        *self.tokens.macros.entry(name).or_insert(true) &= rest.starts_with(b"(");
        let (dialect, value) = (&mut self.tokens.dialect, rest.trim_ascii());
        // A test may define another machine's macros to compile its code for this one.
        let file = self.tokens.files[self.file.index()].path.as_os_str();
        if file == "<built-in>" || dialect.is_stand_in && file.as_encoded_bytes().starts_with(b"<command") {
            dialect.abi.architecture = machine::architecture(name, value).unwrap_or(dialect.abi.architecture);
            match name {
                b"__ARM_SIZEOF_MINIMAL_ENUM" => dialect.short_enums = value == b"1",
                b"__WCHAR_TYPE__" => dialect.unsigned_wchar = value.starts_with(b"unsigned"),
                b"__FLT_EVAL_METHOD__" => dialect.has_excess_precision = value == b"2",
                _ => {}
            }
        }
        match name {
            b"__clang__" => dialect.clang = true,
            b"__CHAR_UNSIGNED__" => dialect.unsigned_char = true,
            b"__STRICT_ANSI__" => dialect.strict = true,
            b"__STDC_VERSION__" => {
                dialect.version = String::from_utf8_lossy(rest).trim_matches([' ', 'L']).parse().unwrap_or(0);
            }
            _ => {}
        }
    }

    fn pragma(&mut self, pragma: &'a str) {
        let (pragma, here) = (pragma.trim(), self.tokens.list.len() as u32);
        if let Some(rest) = pragma.strip_prefix("GCC ").filter(|_| !self.tokens.dialect.clang) {
            let now = self.tokens.options(here).to_owned();
            let new = match rest.trim() {
                "push_options" => return self.pushed_options.push(now),
                "pop_options" => self.pushed_options.pop(),
                "reset_options" => Some(self.tokens.options[0].1.clone()),
                rest => rest.strip_prefix("optimize").map(|more| format!("{now} {more}")),
            };
            self.tokens.options.extend(new.map(|new| (here, new)));
        } else if let Some(order) = pragma.strip_prefix("scalar_storage_order") {
            self.tokens.big_endian.push((here, order.contains("big")));
        } else if let Some(names) = pragma.strip_prefix("weak ") {
            self.tokens.weak.extend(names.split([' ', '\t', '=']).find(|name| !name.is_empty()));
        } else if let Some(rest) =
            pragma.strip_prefix("pack").and_then(|rest| rest.trim_start().strip_prefix('('))
            && let Some((arguments, _)) = rest.split_once(')')
        {
            let words: Vec<&str> = arguments.split(',').map(str::trim).collect();
            let limit = self.pack(&words, self.tokens.packing(here));
            self.tokens.packing.extend(limit.map(|limit| (here, limit)));
        }
    }

    /// The limit after `#pragma pack`, or `None` for one that the compiler ignores.
    fn pack(&mut self, words: &[&'a str], now: Option<u32>) -> Option<Option<u32>> {
        let is_name = |word: &str| word.starts_with(|first: char| first.is_alphabetic() || first == '_');
        let limit = |word: &str| match word.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok()? {
            0 => Some(None),
            bytes @ (1 | 2 | 4 | 8 | 16) => Some(Some(bytes)),
            _ => None,
        };
        let (name, new) = match *words {
            [""] => return Some(None),
            ["pop"] => return self.pushed.pop().map(|(_, limit)| limit),
            ["pop", name] if is_name(name) => {
                let named = self.pushed.iter().rposition(|pushed| pushed.0 == name);
                self.pushed.truncate(named.map_or(usize::MAX, |at| at + 1));
                return self.pushed.pop().map(|(_, limit)| limit);
            }
            ["push"] => ("", now),
            ["push", name] if is_name(name) => (name, now),
            ["push", bytes] => ("", limit(bytes)?),
            ["push", name, bytes] | ["push", bytes, name] if is_name(name) && !is_name(bytes) => {
                (name, limit(bytes)?)
            }
            [bytes] => return limit(bytes),
            _ => return None,
        };
        self.pushed.push((name, now));
        Some(new)
    }

    fn spelling(&self, kind: Kind, bytes: &'a [u8]) -> (Kind, &'a str) {
        let text = || str::from_utf8(bytes).unwrap_or("\u{fffd}");
        match (kind, bytes) {
            (Kind::Character | Kind::String, _) => (kind, ""),
            (Kind::Word, _) => {
                keyword(text(), self.tokens.dialect).map_or((kind, text()), |k| (Kind::Keyword, k))
            }
            (_, b"<:") => (kind, "["),
            (_, b":>") => (kind, "]"),
            (_, b"<%") => (kind, "{"),
            (_, b"%>") => (kind, "}"),
            _ => (kind, text()),
        }
    }
}

fn keyword(word: &str, dialect: Dialect) -> Option<&str> {
    let (gnu, c99, c23) = (!dialect.strict, dialect.version >= 199901, dialect.version >= 202311);
    Some(match word {
        "auto" | "break" | "case" | "char" | "const" | "continue" | "default" | "do" | "double" | "else"
        | "enum" | "extern" | "float" | "for" | "goto" | "if" | "int" | "long" | "register" | "return"
        | "short" | "signed" | "sizeof" | "static" | "struct" | "switch" | "typedef" | "union"
        | "unsigned" | "void" | "volatile" | "while" | "_Alignas" | "_Alignof" | "_Atomic" | "_Bool"
        | "_Complex" | "_Noreturn" | "_Static_assert" | "_Thread_local" | "__attribute__" | "__auto_type"
        | "__extension__" | "__imag__" | "__int128" | "__label__" | "__real__" => word,
        "inline" if gnu || c99 => word,
        "restrict" if c99 => word,
        "asm" if gnu => word,
        "typeof" if gnu || c23 => word,
        "alignas" if c23 => "_Alignas",
        "alignof" if c23 => "_Alignof",
        "bool" if c23 => "_Bool",
        "constexpr" if c23 => "const",
        "static_assert" if c23 => "_Static_assert",
        "thread_local" if c23 => "_Thread_local",
        "typeof_unqual" if c23 => "typeof",
        "__alignof" | "__alignof__" => "_Alignof",
        "__asm" | "__asm__" => "asm",
        "__attribute" => "__attribute__",
        "__complex" | "__complex__" => "_Complex",
        "__const" | "__const__" => "const",
        "__imag" => "__imag__",
        "__inline" | "__inline__" => "inline",
        "__real" => "__real__",
        "__restrict" | "__restrict__" => "restrict",
        "_Nonnull" | "_Nullable" | "_Null_unspecified" if dialect.clang => "restrict",
        "__signed" | "__signed__" => "signed",
        "__thread" => "_Thread_local",
        "__typeof" | "__typeof__" | "__typeof_unqual__" => "typeof",
        "__volatile" | "__volatile__" => "volatile",
        _ => return None,
    })
}
