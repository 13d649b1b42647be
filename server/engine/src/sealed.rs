//! Files of ours that end in a checksum, since damage that still decodes would be taken for the truth.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_128;

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_stdvec(value).unwrap_or_default();
    bytes.extend(xxh3_128(&bytes).to_le_bytes());
    bytes
}

/// Returns whether it could. All these files can be made again, so a failure only costs time.
pub fn write(file: &Path, encoded: &[u8]) -> bool {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder).and_then(|()| report::write_atomically(file, encoded)).is_ok()
}

pub fn read<T: DeserializeOwned>(file: &Path) -> Option<T> {
    let bytes = file.is_file().then(|| fs::read(file))?.ok()?;
    let (bytes, sum) = bytes.split_last_chunk()?;
    (xxh3_128(bytes) == u128::from_le_bytes(*sum)).then(|| postcard::from_bytes(bytes).ok())?
}
