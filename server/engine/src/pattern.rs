//! How the settings name a function and the roles of its parameters.

use serde::{Deserialize, Serialize};

const WORDS: &[&str] = &["_", "buffer", "size", "count", "block"];

/// A function and what its parameters are, as in `pool_alloc(_, size)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    pub(crate) function: String,
    pub(crate) parameters: Vec<String>,
}

impl std::str::FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Pattern, String> {
        let (function, list) = text.split_once('(').unwrap_or((text, ")"));
        let (function, list) = (function.trim(), list.trim().strip_suffix(')'));
        let is_name = !function.is_empty() && function.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let Some(list) = list.filter(|_| is_name) else {
            return Err(format!("`{text}` is not of the form `name` or `name(_, size)`"));
        };
        let parameters: Vec<String> = list.split_terminator(',').map(|word| word.trim().to_owned()).collect();
        match parameters.iter().find(|word| !WORDS.contains(&word.as_str())) {
            Some(word) => Err(crate::error::unknown("kind of parameter", word, WORDS)),
            None => Ok(Pattern { function: function.to_owned(), parameters }),
        }
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Pattern, String> {
        text.parse()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> String {
        format!("{}({})", pattern.function, pattern.parameters.join(", "))
    }
}
