//! What a file is to its project, going by where projects usually keep things.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// What the project ships.
    Product,
    /// Examples, benchmarks, and others' code.
    Extra,
    Test,
}

const TESTS: &str = "test tests testing testsuite unittest unittests regress regression selftest";
const EXTRAS: &str = "example examples demo demos sample samples bench benches benchmark benchmarks contrib doc docs \
                      deprecated deps vendor thirdparty third_party 3rdparty external subprojects";

impl Role {
    /// Of a path within the project.
    pub(crate) fn of(path: &Path) -> Role {
        let path = path.with_extension("").to_string_lossy().to_lowercase();
        let (folders, stem) = path.rsplit_once('/').unwrap_or(("", &path));
        let words =
            stem.split(['_', '-', '.']).map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
        let is_among = |list: &str| {
            folders.split('/').chain(words.clone()).any(|word| list.split(' ').any(|known| known == word))
        };
        match (is_among(TESTS), is_among(EXTRAS)) {
            (true, _) => Role::Test,
            (_, true) => Role::Extra,
            _ => Role::Product,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_count() {
        let role = |path: &str| Role::of(Path::new(path));
        assert_eq!(["tests/a.c", "src/Test_list.c", "list-test2.c"].map(role), [Role::Test; 3]);
        assert_eq!(["examples/a.c", "bench.c"].map(role), [Role::Extra; 2]);
        assert_eq!(["src/attest.c", "latest/main.c", "document.c"].map(role), [Role::Product; 3]);
    }
}
