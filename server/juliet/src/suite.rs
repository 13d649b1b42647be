//! Finds the cases of the suite as NIST ships it, and picks among them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Error;
use crate::case::Case;
use crate::rules::RULES;

/// An empty list allows everything.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub cwes: Vec<u32>,
    pub variants: Vec<u32>,
    /// Part of the name.
    pub text: Option<String>,
    pub sample: Option<usize>,
    pub seed: u64,
}

/// Selected cases that are not run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub cpp: u64,
    pub windows: u64,
    pub other_cwes: u64,
}

pub struct Suite {
    pub root: PathBuf,
    /// In the order of their names.
    pub cases: Vec<Case>,
    pub skipped: Skipped,
}

pub const SUPPORT: &str = "testcasesupport";

impl Selection {
    fn admits(&self, case: &Case) -> bool {
        (self.cwes.is_empty() || self.cwes.contains(&case.cwe))
            && (self.variants.is_empty() || self.variants.contains(&case.variant))
            && self.text.as_ref().is_none_or(|text| case.name.contains(text))
    }
}

impl Suite {
    /// `folder` holds `testcases`, or the `C` folder that does, or lies inside it.
    pub fn open(folder: &Path, selection: &Selection) -> Result<Suite, Error> {
        let folder = folder.canonicalize().map_err(|error| Error::Read(folder.to_owned(), error))?;
        let mut roots = [folder.join("C")].into_iter().chain(folder.ancestors().map(Path::to_owned));
        let root = roots
            .find(|root| root.join(SUPPORT).join("io.c").is_file())
            .ok_or(Error::NotASuite(folder.clone()))?;
        let mut found: BTreeMap<(String, bool), Case> = BTreeMap::new();
        for item in WalkDir::new(if folder.starts_with(&root) { &folder } else { &root }) {
            let path = item.map_err(|error| Error::Read(folder.clone(), error.into()))?.into_path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if let Some((stem, extension @ ("c" | "cpp"))) = name.rsplit_once('.')
                && let Some(case) = Case::of(stem).filter(|case| selection.admits(case))
            {
                let inside = path.strip_prefix(&root).unwrap_or(&path).to_owned();
                found.entry((case.name.clone(), extension == "c")).or_insert(case).files.push(inside);
            }
        }
        let (mut cases, mut skipped) = (Vec::new(), Skipped::default());
        for ((_, is_c), mut case) in found {
            case.files.sort();
            match is_c {
                false => skipped.cpp += 1,
                _ if case.family.contains("w32") => skipped.windows += 1,
                _ if RULES.kinds(case.cwe).is_empty() => skipped.other_cwes += 1,
                _ => cases.push(case),
            }
        }
        if let Some(count) = selection.sample {
            cases.sort_by_cached_key(|case| xxh3_64_with_seed(case.name.as_bytes(), selection.seed));
            cases.truncate(count);
            cases.sort_by(|a, b| a.name.cmp(&b.name));
        }
        if cases.is_empty() { Err(Error::NoCases) } else { Ok(Suite { root, cases, skipped }) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_gives_its_case() {
        let parts = |stem| Case::of(stem).map(|case| (case.name, case.cwe, case.family, case.variant));
        let expected =
            Some(("CWE121_A_B__CWE129_int64_t_54".to_owned(), 121, "CWE129_int64_t".to_owned(), 54));
        assert_eq!(parts("CWE121_A_B__CWE129_int64_t_54b"), expected);
        assert_eq!(parts("CWE121_A_B__CWE129_int64_t_54_goodG2B"), expected);
        assert_eq!(parts("main_linux"), None);
    }
}
