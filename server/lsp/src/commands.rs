//! The names of the commands that the server offers.

/// These take a document's URI.
pub const CHECK: &str = "breachpoint.check";
pub const SEARCH_LONGER: &str = "breachpoint.searchLonger";
/// These take a witness folder. An editor that has a debugger or a terminal carries out [`DEBUG`] itself.
pub const DEBUG: &str = "breachpoint.debug";
pub const OPEN_WITNESS: &str = "breachpoint.openWitness";

/// These take a document's URI, with the name of a function as its fragment or else for the whole file.
pub const WRITE_TESTS: &str = "breachpoint.writeTests";
pub const COVERAGE: &str = "breachpoint.coverage";
pub const PIN: &str = "breachpoint.pinEntry";
/// This takes a document's URI, with the number of a line as its fragment.
pub const REACH: &str = "breachpoint.reach";

/// These take nothing.
pub const CHECK_WORKSPACE: &str = "breachpoint.checkWorkspace";
pub const CANCEL: &str = "breachpoint.cancel";

pub const COMMANDS: [&str; 10] =
    [CHECK, SEARCH_LONGER, DEBUG, OPEN_WITNESS, WRITE_TESTS, COVERAGE, PIN, REACH, CHECK_WORKSPACE, CANCEL];
