//! A job that is split over machines, and how its results are joined again.

use serde::{Deserialize, Serialize};

/// Part `index` of `count` of a job that is split over machines, written `K/N` and counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Whether the item at this position of the whole job, from 0, falls to this shard.
    pub fn holds(self, position: usize) -> bool {
        position % self.count + 1 == self.index
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        text.split_once('/')
            .and_then(|(index, count)| Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? }))
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("expected K/N with K from 1 to N, such as 2/4")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub shard: Shard,
    /// A hash of the sources and settings. It is the same in all shards of one job.
    pub job: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MergeError {
    #[error("there are no results to merge")]
    Nothing,
    #[error("one of the results was made without --shard")]
    NotAShard,
    #[error("the results come from different sources, settings or numbers of shards")]
    Mismatched,
    #[error("shard {0}/{1} is given twice")]
    Repeated(usize, usize),
    #[error("shard {0}/{1} is missing")]
    Missing(usize, usize),
}

/// Fails unless these are all the shards of one job, each once.
pub fn check_shards<'a>(parts: impl Iterator<Item = Option<&'a Part>>) -> Result<(), MergeError> {
    let parts: Option<Vec<_>> = parts.collect();
    let parts = parts.ok_or(MergeError::NotAShard)?;
    let first = parts.first().ok_or(MergeError::Nothing)?;
    let count = first.shard.count;
    if parts.iter().any(|part| part.job != first.job || part.shard.count != count) {
        return Err(MergeError::Mismatched);
    }
    for index in 1..=count {
        match parts.iter().filter(|part| part.shard.index == index).count() {
            0 => return Err(MergeError::Missing(index, count)),
            1 => {}
            _ => return Err(MergeError::Repeated(index, count)),
        }
    }
    Ok(())
}
