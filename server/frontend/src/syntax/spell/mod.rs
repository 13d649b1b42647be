//! Splits tokens into top-level declarations, and respells each so that tree-sitter-c has one way to read it.
//!
//! Only the shape is written: every run of specifiers becomes `int`, every declared name `x`, and every name
//! or literal in an expression `0`. Each byte remembers its token, and what is left out becomes a [`Note`].
//! The walk accepts anything: it is tree-sitter that finds the errors.

mod declaration;
mod expression;
mod statement;

use rustc_hash::FxHashMap;

use super::ast::At;
use super::lex::{Kind, Token, Tokens};

/// How deep brackets, statements and operators may nest. Clang stops at 256 brackets.
pub const MAX_NESTING: u32 = 20_000;

/// Text for one run of the parser.
#[derive(Default)]
pub struct Fragment<'a> {
    pub text: Vec<u8>,
    /// The token behind each byte.
    pub origins: Vec<u32>,
    /// By offset in `text`, in no order.
    pub notes: Vec<(usize, Note<'a>)>,
}

pub enum Note<'a> {
    Specifiers(Specifiers<'a>),
    Declarator(Vec<Attribute<'a>>),
}

#[derive(Default)]
pub struct Specifiers<'a> {
    pub keywords: Vec<&'a str>,
    /// The typedef name or the tag.
    pub name: Option<&'a str>,
    /// The operand of `typeof` or `_Atomic`, or the type under an enum.
    pub operand: Option<Fragment<'a>>,
    pub attributes: Vec<Attribute<'a>>,
    /// Those that belong to the struct, union or enum that is defined here.
    pub type_attributes: Vec<Attribute<'a>>,
}

/// `_Alignas` counts as the attribute `aligned`, and an assembler name as the attribute `asm`.
pub struct Attribute<'a> {
    /// Without the underscores around it.
    pub name: &'a str,
    pub argument: Option<Fragment<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Ordinary(&'a str),
    Tag(&'a str),
}

/// A top-level declaration or function definition.
pub struct Item<'a> {
    pub at: At,
    /// What it declares at file scope.
    pub names: Vec<Name<'a>>,
    /// The declaration, followed by those of old-style parameters.
    pub head: Fragment<'a>,
    pub body: Option<Body<'a>>,
}

pub struct Body<'a> {
    pub text: Fragment<'a>,
    /// The first token after the declarator.
    pub start: u32,
    /// The names between the brackets of an old-style definition.
    pub identifiers: Option<At>,
}

/// The token at which nesting passed [`MAX_NESTING`].
pub struct TooDeep(pub u32);

struct Speller<'a> {
    tokens: &'a Tokens<'a>,
    next: u32,
    out: Fragment<'a>,
    /// For each name in scope, whether it is a typedef. Variables that hide none are left out.
    scopes: Vec<FxHashMap<&'a str, bool>>,
    names: Vec<Name<'a>>,
    /// The scope of the parameters that follow the latest declared name, for a body to see.
    parameters: Option<FxHashMap<&'a str, bool>>,
    identifiers: Option<At>,
    depth: u32,
    too_deep: Option<TooDeep>,
}

pub fn items<'a>(tokens: &'a Tokens<'a>) -> Result<Vec<Item<'a>>, TooDeep> {
    let mut speller = Speller {
        tokens,
        next: 0,
        out: Fragment::default(),
        scopes: vec![FxHashMap::default()],
        names: Vec::new(),
        parameters: None,
        identifiers: None,
        depth: 0,
        too_deep: None,
    };
    let mut items = Vec::new();
    while !speller.at_end() {
        match speller.peek() {
            ";" | "__extension__" => speller.next += 1,
            "asm" | "_Static_assert" => speller.skip_statement(),
            _ => items.push(speller.item()),
        }
    }
    speller.too_deep.map_or(Ok(items), Err)
}

impl<'a> Speller<'a> {
    fn item(&mut self) -> Item<'a> {
        let first = self.next;
        let mut body = None;
        if !self.declaration() {
            let (start, identifiers) = (self.next, self.identifiers);
            self.write(";", start - u32::from(start > first));
            self.scopes.push(self.parameters.take().unwrap_or_default());
            while identifiers.is_some() && self.starts_declaration() && self.declaration() {}
            if self.peek() == "{" {
                body = Some(Body { text: self.fragment(Self::block), start, identifiers });
            } else {
                self.write("?", self.next);
                self.skip_statement();
            }
            self.scopes.pop();
        }
        let (names, head) = (std::mem::take(&mut self.names), std::mem::take(&mut self.out));
        Item { at: At { first, last: self.next - 1 }, names, head, body }
    }

    fn token(&self, ahead: u32) -> Token<'a> {
        self.tokens.get(self.next + ahead)
    }

    fn peek(&self) -> &'a str {
        self.token(0).text
    }

    fn at_end(&self) -> bool {
        self.token(0).kind == Kind::End
    }

    fn advance(&mut self) {
        self.next += u32::from(!self.at_end());
    }

    fn skip(&mut self, text: &str) -> bool {
        let is_there = self.peek() == text;
        self.next += u32::from(is_there);
        is_there
    }

    /// Writes `text` as a word of its own.
    fn write(&mut self, text: &str, origin: u32) {
        self.out.text.push(b' ');
        self.attach(text, origin);
    }

    fn attach(&mut self, text: &str, origin: u32) {
        self.out.text.extend_from_slice(text.as_bytes());
        self.out.origins.resize(self.out.text.len(), origin);
    }

    /// Writes `text` in place of the next token.
    fn replace(&mut self, text: &str) {
        self.write(text, self.next);
        self.advance();
    }

    /// Copies the next token if it is `text`.
    fn copy(&mut self, text: &str) -> bool {
        let is_there = self.peek() == text;
        if is_there {
            self.replace(text);
        }
        is_there
    }

    /// Leaves room for a bracket that [`Self::enclose`] may open.
    fn reserve(&mut self) -> usize {
        self.attach(" ", self.next);
        self.out.text.len() - 1
    }

    fn enclose(&mut self, reserved: usize) {
        self.out.text[reserved] = b'(';
        self.attach(")", self.next - 1);
    }

    fn fragment(&mut self, walk: impl FnOnce(&mut Self)) -> Fragment<'a> {
        let outer = std::mem::take(&mut self.out);
        walk(self);
        std::mem::replace(&mut self.out, outer)
    }

    /// Walks one level deeper. At the limit it drops the rest of the unit.
    fn nested(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.depth == MAX_NESTING {
            self.too_deep.get_or_insert(TooDeep(self.next));
            self.next = self.tokens.list.len() as u32 - 1;
            return;
        }
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }

    fn scoped(&mut self, walk: impl FnOnce(&mut Self)) -> FxHashMap<&'a str, bool> {
        self.scopes.push(FxHashMap::default());
        self.nested(walk);
        self.scopes.pop().unwrap_or_default()
    }

    /// Copies braces, and calls `member` until they close.
    fn braces(&mut self, mut member: impl FnMut(&mut Self)) {
        self.copy("{");
        while !self.at_end() && !self.copy("}") {
            let before = self.next;
            self.nested(&mut member);
            if self.next == before {
                self.replace("?");
            }
        }
    }

    /// The token after the one at `index`, or after the brackets that it opens.
    fn after_group(&self, mut index: u32) -> u32 {
        let mut depth = 0;
        while self.tokens.get(index).kind != Kind::End {
            match self.tokens.get(index).text {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            index += 1;
            if depth <= 0 {
                break;
            }
        }
        index
    }

    fn skip_statement(&mut self) {
        while !self.at_end() && !self.skip(";") {
            self.next = self.after_group(self.next);
        }
    }

    fn is_typedef(&self, token: Token) -> bool {
        token.kind == Kind::Word && self.scopes.iter().rev().find_map(|s| s.get(token.text)) == Some(&true)
    }

    fn declare(&mut self, token: Token<'a>, is_typedef: bool) {
        if self.scopes.len() == 1 {
            self.names.push(Name::Ordinary(token.text));
        }
        if (is_typedef || self.is_typedef(token))
            && let Some(scope) = self.scopes.last_mut()
        {
            scope.insert(token.text, is_typedef);
        }
    }
}
