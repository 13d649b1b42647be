//! Keeps each outcome on disk as it comes, one JSON line each, so that a killed run can go on.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use crate::Outcome;

pub struct Journal(File);

impl Journal {
    /// Gives what earlier sittings wrote. A line that a kill cut short is dropped.
    pub fn open(path: &Path) -> io::Result<(Journal, Vec<Outcome>)> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        file.try_lock().map_err(|_| io::Error::other("the same run is going on in another process"))?;
        let mut text = Vec::new();
        file.read_to_end(&mut text)?;
        text.truncate(text.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1));
        file.set_len(text.len() as u64)?;
        let outcomes = text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        Ok((Journal(file), outcomes.collect()))
    }

    pub fn add(&mut self, outcome: &Outcome) -> io::Result<()> {
        self.0.write_all((serde_json::to_string(outcome)? + "\n").as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::Case;

    #[test]
    fn a_torn_line_costs_only_its_own_case() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let add = |name: &str| {
            let case = Case {
                name: name.to_owned(),
                cwe: 121,
                family: String::new(),
                variant: 1,
                files: Vec::new(),
            };
            Journal::open(&path)
                .unwrap()
                .0
                .add(&Outcome::of(&case, &path, Ok(Default::default()), 0.0))
                .unwrap();
        };
        add("first");
        File::options().append(true).open(&path).unwrap().write_all(b"{\"name\": \"to").unwrap();
        add("second");
        let names: Vec<String> =
            Journal::open(&path).unwrap().1.into_iter().map(|outcome| outcome.case.name).collect();
        assert_eq!(names, ["first", "second"]);
    }
}
