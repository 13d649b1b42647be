//! Which object a call is about, and whether the call counts.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

/// Arguments count from 0 here, and from 1 as they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "WrittenKey", into = "WrittenKey")]
pub enum Key {
    Argument(usize),
    /// What the argument points to before the call.
    Through(usize),
    /// A new object, which the call stores through the argument.
    Out(usize),
    /// A new object, which the call returns.
    Return,
    /// The whole program is one object.
    None,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a key is an argument's number, \"return\", \"out N\", \"*N\" or \"none\"")]
enum WrittenKey {
    Number(i64),
    Words(String),
}

impl Key {
    pub fn makes(self) -> bool {
        matches!(self, Key::Out(_) | Key::Return)
    }
}

impl TryFrom<WrittenKey> for Key {
    type Error = String;

    fn try_from(written: WrittenKey) -> Result<Key, String> {
        let text = match written {
            WrittenKey::Number(number) => number.to_string(),
            WrittenKey::Words(words) => words,
        };
        let position = |number: &str| usize::from(number.trim().parse::<u8>().ok()?).checked_sub(1);
        let key = match (text.as_str(), text.strip_prefix("out "), text.strip_prefix('*')) {
            ("return", ..) => Some(Key::Return),
            ("none", ..) => Some(Key::None),
            (_, Some(number), _) => position(number).map(Key::Out),
            (_, _, Some(number)) => position(number).map(Key::Through),
            (number, ..) => position(number).map(Key::Argument),
        };
        key.ok_or_else(|| {
            format!("`{text}` is no key: write an argument's number from 1, \"return\", \"out N\", \"*N\" or \"none\"")
        })
    }
}

impl From<Key> for WrittenKey {
    fn from(key: Key) -> WrittenKey {
        WrittenKey::Words(match key {
            Key::Argument(position) => (position + 1).to_string(),
            Key::Through(position) => format!("*{}", position + 1),
            Key::Out(position) => format!("out {}", position + 1),
            Key::Return => "return".to_owned(),
            Key::None => "none".to_owned(),
        })
    }
}

/// A test of a call's result, as a signed number: whether `result.cmp(bound) == order` is `holds`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct When {
    pub order: Ordering,
    pub holds: bool,
    pub bound: i64,
}

const COMPARISONS: [(&str, Ordering, bool); 6] = [
    ("==", Ordering::Equal, true),
    ("!=", Ordering::Equal, false),
    ("<=", Ordering::Greater, false),
    (">=", Ordering::Less, false),
    ("<", Ordering::Less, true),
    (">", Ordering::Greater, true),
];

impl TryFrom<String> for When {
    type Error = String;

    fn try_from(text: String) -> Result<When, String> {
        let read = |&(sign, order, holds): &(&str, Ordering, bool)| {
            Some(When { order, holds, bound: text.trim().strip_prefix(sign)?.trim().parse().ok()? })
        };
        let refusal = || format!("`{text}` is no test of a result: compare it with a number, as in \"== 0\"");
        COMPARISONS.iter().find_map(read).ok_or_else(refusal)
    }
}

impl From<When> for String {
    fn from(when: When) -> String {
        let own = COMPARISONS.iter().filter(|known| (known.1, known.2) == (when.order, when.holds));
        own.map(|(sign, ..)| format!("{sign} {}", when.bound)).collect()
    }
}
