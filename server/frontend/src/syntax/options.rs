//! The compiler's options that change what code means, as flags, pragmas and attributes give them.

/// Options that bear on floats alone, and that the lowering does not honour.
const FOR_FLOATS: &[&str] = &[
    "Ofast",
    "fast-math",
    "finite-math-only",
    "unsafe-math-optimizations",
    "single-precision-constant",
    "fpmath=387",
    "long-double-64",
    "long-double-128",
];

/// The others that it does not honour, by their start.
const FOR_ALL: &[&str] =
    &["sso-struct=big", "unsigned-bitfields", "no-signed-bitfields", "exec-charset=", "wide-exec-charset="];

/// The options in a flag, or in the strings of a pragma or an attribute, without their dash and its letter.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"(),".contains(c));
    words.map(|word| ["-f", "-m", "-"].iter().find_map(|start| word.strip_prefix(start)).unwrap_or(word))
}

/// What the last of these options that speaks of it says: whether signed overflow wraps.
pub fn wraps(text: &str) -> Option<bool> {
    let meaning = |name| match name {
        "wrapv" | "no-strict-overflow" => Some(true),
        "no-wrapv" | "strict-overflow" | "trapv" => Some(false),
        _ => None,
    };
    names(text).filter_map(meaning).last()
}

pub fn unhonoured(text: &str, has_floats: bool) -> impl Iterator<Item = &str> {
    let counts = move |name: &&str| {
        has_floats && FOR_FLOATS.contains(name)
            || FOR_ALL.iter().any(|start| name.starts_with(start)) && !name.to_lowercase().ends_with("utf-8")
    };
    names(text).filter(counts)
}
