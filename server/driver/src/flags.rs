//! Compiler flags.

use std::path::Path;

/// Flags whose value is a path, either joined to them or as the next word.
const PATH_FLAGS: &[&str] = &["-I", "-L", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"];

/// Makes the paths in `flags` mean from any folder what they mean from `base`.
pub(crate) fn anchor(flags: &mut [String], base: &Path) {
    let mut is_value = false;
    for flag in flags {
        let prefix =
            if is_value { Some("") } else { PATH_FLAGS.iter().copied().find(|p| flag.starts_with(p)) };
        is_value = !is_value && prefix == Some(flag.as_str());
        if let Some(prefix) = prefix.filter(|_| !is_value) {
            *flag = format!("{prefix}{}", base.join(&flag[prefix.len()..]).display());
        }
    }
}
