//! The C runtime's sources, and its object file in the cache.

use std::collections::BTreeSet;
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
    "heap.c" "memory_files.c" "input.c" "schedule.c" "interrupts.c" "threads.c" "world.c" "failure.c" "arguments.c" "names.c" "streams.c"
    "files.c" "descriptors.c" "network.c" "children.c" "sqlite_text.c" "sqlite.c"
    "shadow.c" "allocator.c" "feedback.c" "strings.c" "snapshot.c" "low.c" "fuzzer.c" "start.c"
);

const FLAGS: &[&str] =
    &["-std=gnu11", "-O1", "-Wall", "-Wextra", "-Werror", "-U_FORTIFY_SOURCE", "-fno-stack-protector", "-c"];

/// A replay has `replay.c` in place of these.
const NOT_REPLAYED: &[&str] = &[
    "events.c",
    "server.c",
    "heap.c",
    "shadow.c",
    "allocator.c",
    "feedback.c",
    "strings.c",
    "snapshot.c",
    "fuzzer.c",
    "low.c",
    "start.c",
];

/// The usual address of the channel lies in a sanitizer's shadow.
const REPLAY_FLAGS: &[&str] =
    &["-Wno-unused-function", "-DIS_REPLAY=1", "-DCHANNEL=((struct channel *)0x50000000)"];

type Source = (&'static str, &'static str);

static WRAPPED: LazyLock<FxHashSet<&str>> = LazyLock::new(|| wrapped_by(SOURCES.iter().copied()).collect());

static CHECKED: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| named_by(SOURCES.iter().copied(), &["CHECKED("]).collect());

fn wrapped_by(sources: impl Iterator<Item = Source>) -> impl Iterator<Item = &'static str> {
    named_by(sources, &["WRAP(", "ALIAS("])
}

/// The first arguments of these macros.
fn named_by(sources: impl Iterator<Item = Source>, macros: &[&str]) -> impl Iterator<Item = &'static str> {
    let texts = sources.filter(|(name, _)| name.ends_with(".c")).map(|(_, text)| text);
    let uses = texts.flat_map(move |text| macros.iter().flat_map(|start| text.split(start).skip(1)));
    uses.filter_map(|rest| rest.split([')', ',']).next())
}

fn replay_sources() -> impl Iterator<Item = Source> {
    let own: &[Source] = sources!("replay.c");
    SOURCES.iter().filter(|(name, _)| !NOT_REPLAYED.contains(name)).chain(own).copied()
}

/// The names that a replay wraps.
pub fn replayed() -> impl Iterator<Item = &'static str> {
    wrapped_by(replay_sources()).collect::<FxHashSet<_>>().into_iter()
}

/// The runtime's symbol that serves the program in place of this function of the C library.
pub fn wrapper(name: &str, is_fuzzing: bool) -> Option<String> {
    match is_fuzzing && CHECKED.contains(name) {
        true => Some(format!("__bp_checked_{name}")),
        false => WRAPPED.contains(name).then(|| format!("__wrap_{name}")),
    }
}

/// The functions of the allocator. The fuzzing binary replaces each by `__bp_interposed_` followed by its name.
pub fn allocator() -> BTreeSet<&'static str> {
    named_by(SOURCES.iter().copied(), &["INTERPOSED("]).collect()
}

/// Whether the runtime's own code may call the C library's function of this name.
pub fn calls(name: &str) -> bool {
    SOURCES.iter().any(|(_, text)| text.contains(&format!("{name}(")))
}

pub fn wrapped() -> impl Iterator<Item = &'static str> {
    WRAPPED.union(&CHECKED).copied()
}

pub fn key(toolchain: &Toolchain) -> cache::Key {
    let mut key = cache::Key::default();
    key.add(toolchain.compiler.as_os_str().as_encoded_bytes());
    SOURCES.iter().map(|(_, text)| text).chain(FLAGS).for_each(|text| key.add(text.as_bytes()));
    key
}

pub fn object(toolchain: &Toolchain, abi: ir::Abi) -> Result<PathBuf, Error> {
    let (mut key, flags) = (key(toolchain), crate::addresses::runtime_flags(abi));
    flags.iter().for_each(|flag| key.add(flag.as_bytes()));
    compiled(toolchain, &key, SOURCES, &Vec::from_iter(flags.iter().map(String::as_str)))
}

pub fn replay_object(toolchain: &Toolchain) -> Result<PathBuf, Error> {
    let (mut key, sources) = (key(toolchain), replay_sources().collect::<Vec<_>>());
    sources.iter().map(|(_, text)| text).chain(REPLAY_FLAGS).for_each(|text| key.add(text.as_bytes()));
    compiled(toolchain, &key, &sources, REPLAY_FLAGS)
}

/// C text of our own, compiled with these flags.
pub fn object_of(toolchain: &Toolchain, text: &str, flags: &[&str]) -> Result<PathBuf, Error> {
    let mut key = key(toolchain);
    flags.iter().chain([&text]).for_each(|text| key.add(text.as_bytes()));
    compiled(toolchain, &key, &[("text.c", text)], flags)
}

fn compiled(
    toolchain: &Toolchain,
    key: &cache::Key,
    sources: &[(&str, &str)],
    flags: &[&str],
) -> Result<PathBuf, Error> {
    let built = cache::obtain(&toolchain.cache.join("runtime"), key, |folder, product| {
        let mut unit = String::new();
        for (name, text) in sources {
            fs::write(folder.join(name), text).cannot("write the runtime's source")?;
            unit += &format!("#include \"{name}\"\n");
        }
        let mut compile = Command::new(&toolchain.compiler);
        // A quoted name in standard input is sought in the working folder, where the user may have one like it.
        compile.current_dir(folder).args(FLAGS).args(flags).args(["-x", "c", "-", "-o"]).arg(product);
        tool::run(&mut compile, unit.as_bytes(), folder, "compile the runtime")?;
        Ok(Vec::new())
    });
    Ok(built?.product)
}
