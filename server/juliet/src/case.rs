//! One test case, and how its files are named.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The files that share a name up to the flow variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub name: String,
    pub cwe: u32,
    pub family: String,
    pub variant: u32,
    /// From the suite's folder. The first defines both halves.
    pub files: Vec<PathBuf>,
}

impl Case {
    /// The case that a file such as `CWE1_Title__family_54b.c` or `CWE1_Title__family_81_bad.cpp` belongs to.
    pub fn of(stem: &str) -> Option<Case> {
        let (title, rest) = stem.split_once("__")?;
        let cwe = title.strip_prefix("CWE")?.split('_').next()?.parse().ok()?;
        let is_variant = |word: &&str| {
            matches!(word.as_bytes(), [b'0'..=b'9', b'0'..=b'9'] | [b'0'..=b'9', b'0'..=b'9', b'a'..=b'z'])
        };
        let words: Vec<&str> = rest.split('_').collect();
        let at = words.iter().rposition(is_variant)?;
        let (family, digits) = (words[..at].join("_"), &words[at][..2]);
        Some(Case {
            name: format!("{title}__{family}_{digits}"),
            cwe,
            family,
            variant: digits.parse().ok()?,
            files: Vec::new(),
        })
    }
}
