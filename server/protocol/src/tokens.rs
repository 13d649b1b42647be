//! The words and signs of a pattern or a formula.

/// Parsers recurse, so these bound their depth.
const MAX_TOKENS: usize = 2000;
const MAX_NESTING: u32 = 50;

pub struct Tokens<'t> {
    text: &'t str,
    /// The offset of the next token.
    at: usize,
    taken: usize,
    nesting: u32,
}

impl<'t> Tokens<'t> {
    pub fn new(text: &'t str) -> Tokens<'t> {
        Tokens { text, at: text.len() - text.trim_start().len(), taken: 0, nesting: 0 }
    }

    /// Empty at the end.
    pub fn peek(&self) -> &'t str {
        let rest = &self.text[self.at..];
        let word =
            rest.len() - rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len();
        let pair = ["->", "&&", "||"].iter().find(|pair| rest.starts_with(**pair)).map(|pair| pair.len());
        &rest[..if word > 0 { word } else { pair.unwrap_or(rest.chars().next().map_or(0, char::len_utf8)) }]
    }

    pub fn take(&mut self) -> Result<&'t str, String> {
        let token = self.peek();
        self.at = self.text.len() - self.text[self.at + token.len()..].trim_start().len();
        self.taken += 1;
        if self.taken > MAX_TOKENS {
            Err(format!("it has more than {MAX_TOKENS} words and signs"))
        } else {
            Ok(token)
        }
    }

    pub fn eat(&mut self, token: &str) -> Result<bool, String> {
        Ok(self.peek() == token && !self.take()?.is_empty())
    }

    pub fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token)? { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn is_at_name(&self) -> bool {
        self.peek().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
    }

    pub fn finish(&self) -> Result<(), String> {
        if self.peek().is_empty() { Ok(()) } else { Err(self.expected("an operator or the end")) }
    }

    /// Goes one level deeper, until [`Self::ascend`].
    pub fn descend(&mut self) -> Result<(), String> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            Err(format!("it nests more than {MAX_NESTING} deep"))
        } else {
            Ok(())
        }
    }

    pub fn ascend(&mut self) {
        self.nesting -= 1;
    }

    pub fn expected(&self, what: &str) -> String {
        match self.peek() {
            "" => format!("expected {what} at the end"),
            found => {
                let position = self.text[..self.at].chars().count() + 1;
                format!("expected {what} at character {position}, but found `{}`", found.escape_debug())
            }
        }
    }
}
