//! The names of the commands that the server offers.

/// These take a document's URI.
pub const CHECK: &str = "breachpoint.check";
pub const SEARCH_LONGER: &str = "breachpoint.searchLonger";
/// These take a witness folder. An editor that has a terminal carries out [`DEBUG`] itself.
pub const DEBUG: &str = "breachpoint.debug";
pub const OPEN_WITNESS: &str = "breachpoint.openWitness";

/// These take a document's URI, with the name of a function as its fragment or else for the whole file.
pub const WRITE_TESTS: &str = "breachpoint.writeTests";
pub const COVERAGE: &str = "breachpoint.coverage";
pub const PIN: &str = "breachpoint.pinEntry";

pub const COMMANDS: [&str; 7] = [CHECK, SEARCH_LONGER, DEBUG, OPEN_WITNESS, WRITE_TESTS, COVERAGE, PIN];
