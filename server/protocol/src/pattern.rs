//! Regular expressions over function names. Each name becomes a byte, and `regex-automata` does the rest.

use regex_automata::dfa::{Automaton as _, StartKind, dense};
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use regex_syntax::hir::{Dot, Hir, Repetition};
use serde::{Deserialize, Serialize};

use crate::automaton::{Automaton, too_large};
use crate::tokens::Tokens;

const MAX_BYTES: Option<usize> = Some(1 << 20);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    text: String,
    /// In the order of first mention.
    pub names: Vec<String>,
    expression: Hir,
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> String {
        pattern.text
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Pattern, String> {
        let mut parser = Parser { tokens: Tokens::new(&text), names: Vec::new() };
        let parsed = parser.choice().and_then(|expression| parser.tokens.finish().map(|()| expression));
        let expression = parsed.map_err(|cause| format!("malformed pattern: {cause}"))?;
        Ok(Pattern { names: parser.names, expression, text })
    }
}

impl Pattern {
    pub fn compile(&self) -> Result<Automaton, String> {
        let config = thompson::Config::new()
            .utf8(false)
            .which_captures(thompson::WhichCaptures::None)
            .nfa_size_limit(MAX_BYTES);
        let nfa = thompson::Compiler::new()
            .configure(config)
            .build_from_hir(&self.expression)
            .map_err(|_| too_large())?;
        let config = dense::Config::new()
            .match_kind(MatchKind::All)
            .start_kind(StartKind::Anchored)
            .accelerate(false)
            .dfa_size_limit(MAX_BYTES)
            .determinize_size_limit(MAX_BYTES);
        let dfa = dense::Builder::new().configure(config).build_from_nfa(&nfa).map_err(|_| too_large())?;
        let start =
            dfa.start_state(&start::Config::new().anchored(Anchored::Yes)).expect("it has anchored starts");
        Automaton::of(
            start,
            self.names.len(),
            |&state, function| Some(dfa.next_state(state, function as u8)),
            |&state| dfa.is_match_state(dfa.next_eoi_state(state)),
        )
    }
}

struct Parser<'t> {
    tokens: Tokens<'t>,
    names: Vec<String>,
}

impl Parser<'_> {
    fn choice(&mut self) -> Result<Hir, String> {
        let mut choices = vec![self.sequence()?];
        while self.tokens.eat("|")? {
            choices.push(self.sequence()?);
        }
        Ok(Hir::alternation(choices))
    }

    fn sequence(&mut self) -> Result<Hir, String> {
        let mut parts = vec![self.repetition()?];
        while self.tokens.is_at_name() || matches!(self.tokens.peek(), "(" | ".") {
            parts.push(self.repetition()?);
        }
        Ok(Hir::concat(parts))
    }

    fn repetition(&mut self) -> Result<Hir, String> {
        let atom = self.atom()?;
        if !matches!(self.tokens.peek(), "*" | "+" | "?" | "{") {
            return Ok(atom);
        }
        let (min, max) = match self.tokens.take()? {
            "*" => (0, None),
            "+" => (1, None),
            "?" => (0, Some(1)),
            _ => self.counts()?,
        };
        Ok(Hir::repetition(Repetition { min, max, greedy: true, sub: Box::new(atom) }))
    }

    fn counts(&mut self) -> Result<(u32, Option<u32>), String> {
        let min = self.count(0)?;
        let max = match self.tokens.eat(",")? {
            false => Some(min),
            true if self.tokens.peek() == "}" => None,
            true => Some(self.count(min)?),
        };
        self.tokens.expect("}")?;
        Ok((min, max))
    }

    fn count(&mut self, least: u32) -> Result<u32, String> {
        let count = self.tokens.peek().parse().ok().filter(|count| (least..1000).contains(count));
        let count = count.ok_or_else(|| self.tokens.expected(&format!("a count from {least} to 999")))?;
        self.tokens.take()?;
        Ok(count)
    }

    fn atom(&mut self) -> Result<Hir, String> {
        if self.tokens.eat("(")? {
            self.tokens.descend()?;
            let inner = self.choice()?;
            self.tokens.ascend();
            self.tokens.expect(")")?;
            return Ok(inner);
        }
        if self.tokens.eat(".")? {
            return Ok(Hir::dot(Dot::AnyByte));
        }
        if !self.tokens.is_at_name() {
            return Err(self.tokens.expected("a function's name, `.` or `(`"));
        }
        let name = self.tokens.take()?;
        let position = self.names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        });
        // A rule with more names than there are bytes is refused before it is compiled.
        Ok(Hir::literal([position as u8]))
    }
}
