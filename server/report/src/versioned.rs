//! JSON files that carry a format version: reports, witnesses and baselines.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fs, io};

use serde::de::DeserializeOwned;

/// Reads a file whose `field` must be `version`. That is looked at first, since it explains any other misfit.
pub fn read<T: DeserializeOwned>(path: &Path, field: &str, version: u32) -> io::Result<T> {
    let json: serde_json::Value = serde_json::from_slice(&fs::read(path)?)?;
    let problem = match json.get(field) {
        Some(found) if *found == version => return Ok(serde_json::from_value(json)?),
        Some(found) => format!("its `{field}` is {found}, but this release of Breachpoint reads {version}"),
        None => format!("it has no `{field}`"),
    };
    Err(io::Error::new(io::ErrorKind::InvalidData, problem))
}

/// Replaces a file all at once, so that a full disk or a second run cannot leave half of it.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    let mut file =
        tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}
