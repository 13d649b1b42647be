//! Tells a program from another that has the same file names, by a bottom-k sketch of its text (Broder, 1997).

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const SIZE: usize = 48;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sketch(BTreeSet<u64>);

impl Sketch {
    pub fn of<T: AsRef<[u8]>>(parts: impl Iterator<Item = T>) -> Sketch {
        let all: BTreeSet<u64> = parts.map(|part| xxh3_64(part.as_ref())).collect();
        Sketch(all.into_iter().take(SIZE).collect())
    }

    /// Whether they have about a third of their parts in common, or more.
    pub fn is_like(&self, other: &Sketch) -> bool {
        let sample: Vec<_> = self.0.union(&other.0).take(SIZE).collect();
        3 * sample.iter().filter(|part| self.0.contains(part) && other.0.contains(part)).count()
            >= sample.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_likeness_and_another_text_lacks_it() {
        let sketch = |lines: std::ops::Range<u32>| Sketch::of(lines.map(u32::to_le_bytes));
        assert!(sketch(0..1000).is_like(&sketch(100..1100)) && sketch(0..5).is_like(&sketch(1..6)));
        assert!(!sketch(0..1000).is_like(&sketch(900..1900)));
    }
}
