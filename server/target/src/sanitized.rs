//! Builds the user's own source with sanitizers.
//!
//! The build shares the runtime's wrappers with an analysis, and nothing else: no IR, no site and no interpreter.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;

use checks::Check;
use tempfile::TempDir;

use crate::emit::{failing, visits};
use crate::error::Context;
use crate::{Error, Toolchain, cache, runtime, tool};

const ACTION: &str = "build the program with sanitizers";

/// Only what Breachpoint has a check for, so that other undefined behaviour does not end the run first.
const UNDEFINED: &str = "signed-integer-overflow,integer-divide-by-zero,bounds,null";

const FLAGS: &[&str] = &[
    "-fno-sanitize-recover=all",
    "-O0",
    "-fno-builtin",
    "-ffunction-sections",
    "-fdata-sections",
    "-fno-omit-frame-pointer",
    "-c",
];

pub struct Replay {
    pub(crate) folder: TempDir,
    pub(crate) made: Made,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Made {
    WithSanitizers,
    /// No compiler's build of a program for another machine runs here.
    FromIr,
}

/// What takes the place of the C library in a replay, beside the runtime's wrappers.
pub struct Library {
    /// C that plays the environment, and the functions that it defines.
    pub source: String,
    pub played: Vec<&'static str>,
    /// The name of the function that the witness has fail.
    pub failing: Option<(String, instrument::Injection)>,
    /// The witness has a race, or a switch or a signal between two accesses. ThreadSanitizer then takes the place of
    /// AddressSanitizer, since only its calls come before each access.
    pub sees_accesses: bool,
}

/// Builds replays of sources that do not change meanwhile, and compiles each once.
pub struct Builder<'a> {
    /// By command line.
    objects: HashMap<String, PathBuf>,
    folder: TempDir,
    is_over: &'a dyn Fn() -> bool,
}

impl<'a> Builder<'a> {
    /// A build fails as soon as `is_over` holds.
    pub fn new(is_over: &'a dyn Fn() -> bool) -> Result<Builder<'a>, Error> {
        Ok(Builder { objects: HashMap::new(), folder: tempfile::tempdir().cannot(ACTION)?, is_over })
    }

    /// The object of a file that has not changed comes from the cache.
    fn object(&mut self, mut compile: Command, sanitizers: &str, cache: &Path) -> Result<PathBuf, Error> {
        // Without this flag gcc folds `x + 1 > 0` before UBSan sees the sum.
        let wraps = compile.get_args().any(|flag| flag == "-fwrapv" || flag == "-fno-strict-overflow");
        compile.args((!wraps).then_some("-ftrapv"));
        let key = format!("{:?}", compile.arg(sanitizers).args(FLAGS).args(["-g", "-gdwarf-4"]));
        if let Some(object) = self.objects.get(&key) {
            return Ok(object.clone());
        }
        let (mut preprocess, mut content) = (Command::new(compile.get_program()), cache::Key::default());
        preprocess.args(compile.get_args()).args(["-E", "-dD"]);
        preprocess.current_dir(compile.get_current_dir().unwrap_or(Path::new(".")));
        content.add(key.as_bytes());
        content.add(&tool::run_until(&preprocess, self.folder.path(), ACTION, self.is_over)?);
        let make = |folder: &Path, product: &Path| {
            tool::run_until(compile.arg("-o").arg(product), folder, ACTION, self.is_over).map(|_| Vec::new())
        };
        let object = cache::obtain(&cache.join("sanitized"), &content, make)?.product;
        self.objects.insert(key, object.clone());
        Ok(object)
    }

    /// Each of `compiles` is a compiler's command line, complete but for the output. The first defines `entry`.
    pub fn build(
        &mut self,
        compiles: Vec<Command>,
        entry: &str,
        library: &Library,
        check: Option<Check>,
        toolchain: &Toolchain,
    ) -> Result<Replay, Error> {
        let replay = Replay::empty(Made::WithSanitizers)?;
        let folder = replay.folder.path();
        let own = check.and_then(|check| check.descriptor().sanitizer);
        let usual =
            format!("-fsanitize={},{UNDEFINED}", if library.sees_accesses { "thread" } else { "address" });
        let sanitizers = &[&*usual].into_iter().chain(own).collect::<Vec<_>>().join(",");
        let mut link = Command::new(&toolchain.compiler);
        link.args([sanitizers, "-no-pie", "-Wl,-z,now,--gc-sections,--allow-multiple-definition", "-o"]);
        link.arg(replay.binary());
        let mut renames: BTreeMap<&str, String> =
            runtime::replayed().map(|name| (name, format!("__wrap_{name}"))).collect();
        // The runtime and the sanitizers need the real ones.
        renames.extend(library.played.iter().map(|&name| (name, format!("__bp_played_{name}"))));
        // What plays a function fails by itself.
        let failing =
            library.failing.as_ref().filter(|(symbol, _)| !library.played.contains(&symbol.as_str()));
        let symbols = failing.map(|(function, _)| failing::symbols_of(function));
        let (mut thunk, hooked) = (".section .note.GNU-stack,\"\",@progbits\n".to_owned(), visits::hooked());
        if library.sees_accesses {
            visits::thunks(&mut thunk);
            renames.extend(hooked.iter().map(|(symbol, ..)| (&**symbol, visits::thunk_of(symbol))));
        }
        if let Some((function, injection)) = failing {
            for symbol in symbols.iter().flatten() {
                let target = renames.insert(symbol, failing::thunk_of(symbol));
                failing::thunk(
                    &mut thunk,
                    (function, symbol),
                    target.as_deref().unwrap_or(symbol),
                    injection,
                );
            }
        }
        let thunks = (failing.is_some() || library.sees_accesses).then(|| folder.join("thunks.o"));
        if let Some(object) = &thunks {
            tool::run(Command::new("as").arg("-o").arg(object), thunk.as_bytes(), folder, ACTION)?;
        }
        let objects: Result<Vec<_>, _> =
            compiles.into_iter().map(|compile| self.object(compile, sanitizers, &toolchain.cache)).collect();
        let mut flags = [FLAGS, &["-w", "-g0", "-D__BREACHPOINT__", "-fvisibility=hidden"]].concat();
        flags.extend((!library.sees_accesses).then_some(&*usual));
        let (objects, environment) = (objects?, runtime::object_of(toolchain, &library.source, &flags)?);
        for (index, object) in objects.iter().chain([&environment]).enumerate() {
            let (mut edit, renamed) = (Command::new("objcopy"), folder.join(format!("{index}.o")));
            edit.args(renames.iter().map(|(name, new)| format!("--redefine-sym={name}={new}")));
            if index == 0 {
                edit.arg(format!("--redefine-sym={entry}=__bp_replayed"))
                    .arg("--globalize-symbol=__bp_replayed");
            }
            if index > 0 || entry != "main" {
                edit.arg("--redefine-sym=main=__bp_unused_main");
            }
            tool::run_until(edit.arg(object).arg(&renamed), folder, ACTION, self.is_over)?;
            link.arg(renamed);
        }
        if entry != "main" {
            link.arg(format!("-Wl,--defsym={entry}=__bp_replayed"));
        }
        // The user's definitions come first, so that one of a wrapped name wins over the runtime's.
        link.args(thunks);
        link.arg(runtime::replay_object(toolchain)?).args(&toolchain.link_flags).arg("-lm");
        tool::run_until(&link, folder, ACTION, self.is_over)?;
        Ok(replay)
    }
}

impl Replay {
    pub(crate) fn empty(made: Made) -> Result<Replay, Error> {
        Ok(Replay { folder: tempfile::tempdir().cannot(ACTION)?, made })
    }

    /// The input that tells the runtime where the code of some lines lies. `wanted` says of a line whether the finding is about it.
    pub fn lines(&self, wanted: impl Fn(u32) -> Option<bool>) -> Result<Vec<u8>, Error> {
        let mut command = Command::new("readelf");
        let table = tool::run(
            command.args(["-W", "--debug-dump=decodedline"]).arg(self.binary()),
            &[],
            self.folder.path(),
            ACTION,
        )?;
        let row = |row: &str| {
            let words: Vec<&str> = row.split_whitespace().collect();
            let at = words.iter().rposition(|word| word.starts_with("0x"))?;
            Some((
                words.get(at.checked_sub(1)?)?.parse::<u32>().ok(),
                u64::from_str_radix(&words[at][2..], 16).ok()?,
            ))
        };
        let rows: Vec<_> = String::from_utf8_lossy(&table).lines().filter_map(row).collect();
        let stretch = |pair: &[(Option<u32>, u64)]| {
            let (line, start, end) = (pair[0].0?, pair[0].1, pair[1].1);
            (start < end).then_some(format!("{start} {end} {line} {}\n", u8::from(wanted(line)?)))
        };
        Ok(rows.windows(2).filter_map(stretch).collect::<String>().into_bytes())
    }

    pub(crate) fn binary(&self) -> PathBuf {
        self.folder.path().join("program")
    }
}
