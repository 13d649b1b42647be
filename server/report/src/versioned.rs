//! JSON files that carry a format version: reports, witnesses and baselines.

use std::path::Path;
use std::{fs, io};

use serde::de::DeserializeOwned;

/// Reads a file whose `field` must be `version`. That is looked at first, since it explains any other misfit.
pub(crate) fn read<T: DeserializeOwned>(path: &Path, field: &str, version: u32) -> io::Result<T> {
    let json: serde_json::Value = serde_json::from_slice(&fs::read(path)?)?;
    let problem = match json.get(field) {
        Some(found) if *found == version => return Ok(serde_json::from_value(json)?),
        Some(found) => format!("its `{field}` is {found}, but this release of Breachpoint reads {version}"),
        None => format!("it has no `{field}`"),
    };
    Err(io::Error::new(io::ErrorKind::InvalidData, problem))
}
