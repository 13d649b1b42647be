//! The C runtime's sources, and its object file in the cache.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::error::Context;
use crate::{Error, Toolchain, cache, tool};

macro_rules! sources {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../runtime/", $name))),)*] };
}

/// The `.c` files make one unit, in this order: each may use what those before it define.
const SOURCES: &[(&str, &str)] = sources!(
    "runtime.h" "channel.h" "machine.c" "events.c" "sandbox.c" "server.c" "signals.c" "pinned.c" "process.c"
    "heap.c" "memory_files.c" "input.c" "files.c" "network.c" "start.c"
);

const FLAGS: &[&str] =
    &["-std=gnu11", "-O1", "-Wall", "-Wextra", "-Werror", "-U_FORTIFY_SOURCE", "-fno-stack-protector", "-c"];

static WRAPPED: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    let texts = SOURCES.iter().filter(|(name, _)| name.ends_with(".c")).map(|(_, text)| text);
    let uses = texts.flat_map(|text| text.split("WRAP(").skip(1).chain(text.split("ALIAS(").skip(1)));
    uses.filter_map(|rest| rest.split([')', ',']).next()).collect()
});

/// Whether the runtime defines `__wrap_` followed by this name.
pub fn wraps(name: &str) -> bool {
    WRAPPED.contains(name)
}

pub fn wrapped() -> impl Iterator<Item = &'static str> {
    WRAPPED.iter().copied()
}

pub fn key(toolchain: &Toolchain) -> cache::Key {
    let mut key = cache::Key::default();
    key.add(toolchain.compiler.as_os_str().as_encoded_bytes());
    SOURCES.iter().map(|(_, text)| text).chain(FLAGS).for_each(|text| key.add(text.as_bytes()));
    key
}

pub fn object(toolchain: &Toolchain) -> Result<PathBuf, Error> {
    let built = cache::obtain(&toolchain.cache.join("runtime"), &key(toolchain), |folder, product| {
        let mut unit = String::new();
        for (name, text) in SOURCES {
            fs::write(folder.join(name), text).cannot("write the runtime's source")?;
            unit += &format!("#include \"{name}\"\n");
        }
        let mut compile = Command::new(&toolchain.compiler);
        compile.args(FLAGS).arg("-I").arg(folder).args(["-x", "c", "-", "-o"]).arg(product);
        tool::run(&mut compile, unit.as_bytes(), "compile the runtime")?;
        Ok(Vec::new())
    });
    Ok(built?.product)
}
