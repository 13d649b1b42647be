//! Writes the harnesses of a file as libFuzzer targets, of which a macro chooses one.

use crate::emit::PRELUDE;
use crate::shape::{FUZZ_TARGET, PATH, Plan};
use crate::suite::{self, comment};

/// The macro that names the function to fuzz.
pub const ENTRY: &str = "BP_ENTRY";

const SUPPORT: &str = include_str!("fuzz_targets.h");

/// `source` is the path to include, and `build` gives the command that builds the target of a function. There is none
/// for a function that takes no input, or takes a file.
pub fn write(source: &str, build: impl Fn(&str) -> String, plans: &[Plan]) -> Option<String> {
    let harnesses = plans
        .iter()
        .filter(|plan| plan.function() != FUZZ_TARGET && !plan.call.arguments.is_empty())
        .map(|plan| (plan.function(), plan.harness(false)))
        .filter(|(_, harness)| !harness.contains(PATH) && !harness.contains("fopen("));
    let (functions, harnesses): (Vec<_>, String) = harnesses.unzip();
    let head = format!(
        "{} Build a libFuzzer target with:\n *\n *   {}\n *\n * and run it with -fork=1, since it frees nothing.\n \
         * {ENTRY} is one of:\n *   {}\n */\n",
        suite::MARK,
        comment(&build(functions.first()?)),
        functions.join("\n *   "),
    );
    Some(format!("{head}{}{SUPPORT}\n{PRELUDE}{harnesses}", suite::inclusion(source)))
}
