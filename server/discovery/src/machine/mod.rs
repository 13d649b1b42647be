//! Chooses the compiler that reads a file for another machine: its own where that is installed, and else the host's,
//! with flags and macros that describe the machine.

mod headers;
mod macros;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use frontend::{STAND_IN_MACRO, Source};
pub use headers::install as install_headers;

use crate::{DEFAULT_COMPILER, DEVICE_FLAG, flags};

/// Followed by its triple, it marks a source for another machine.
pub(crate) const TARGET_FLAG: &str = "-D__BREACHPOINT_TARGET__=";

/// Starts of the flags that choose a machine and its C library.
const MACHINE_FLAGS: &[&str] = &["-m", "-target", "--target", "--sysroot", "-isysroot", "--specs", "-specs"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Family {
    X86_64,
    I386,
    Arm,
    Aarch64,
    RiscV32,
    RiscV64,
}

/// How much of a machine the checked code keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fidelity {
    /// Its own compiler reads the code.
    Asked,
    /// A built-in description stands for its compiler, and glibc's headers for its C library's.
    Described,
    /// Its sizes are the host's anyway, but its macros and its assembly are not followed.
    HostMacros,
    HostSizes,
}

/// The machine that a source is for, unless that is the host.
pub fn target_of(source: &Source) -> Option<(&str, Fidelity)> {
    let triple = source.flags.iter().rev().find_map(|flag| flag.strip_prefix(TARGET_FLAG))?;
    let has = |wanted: &str| source.flags.iter().any(|flag| flag.strip_prefix("-D") == Some(wanted));
    let fidelity = match () {
        _ if has(STAND_IN_MACRO) => Fidelity::Described,
        _ if has(HOST_MACROS) => Fidelity::HostMacros,
        _ if has(HOST_SIZES) => Fidelity::HostSizes,
        _ => Fidelity::Asked,
    };
    Some((triple, fidelity))
}

const HOST_MACROS: &str = "__BREACHPOINT_HOST_MACROS__";
const HOST_SIZES: &str = "__BREACHPOINT_HOST_SIZES__";

fn last_value<'a>(flags: &'a [String], start: &str) -> Option<&'a str> {
    flags.iter().rev().find_map(|flag| flag.strip_prefix(start))
}

/// `None` for a machine that cannot be represented.
fn family(triple: &str, flags: &[String]) -> Option<Family> {
    let (processor, abi) = (triple.split('-').next()?, last_value(flags, "-mabi="));
    let is_other_system = ["apple", "darwin", "windows", "mingw", "msvc", "cygwin", "x32", "ilp32"];
    let is_big =
        processor.ends_with("eb") || processor.ends_with("be") || last_value(flags, "-mbig-endian").is_some();
    if is_big || is_other_system.iter().any(|word| triple.contains(word)) {
        return None;
    }
    match processor {
        "x86_64" => Some(Family::X86_64),
        "i386" | "i486" | "i586" | "i686" => {
            let changes_layout = ["-malign-double", "-m128bit-long-double", "-mlong-double-", "-miamcu"];
            changes_layout.iter().all(|flag| last_value(flags, flag).is_none()).then_some(Family::I386)
        }
        "aarch64" | "arm64" => (abi != Some("ilp32")).then_some(Family::Aarch64),
        _ if processor.starts_with("arm") || processor.starts_with("thumb") => {
            abi.is_none_or(|abi| abi.starts_with("aapcs")).then_some(Family::Arm)
        }
        _ if processor.starts_with("riscv") => {
            let is_wide =
                last_value(flags, "-march=").map_or(processor == "riscv64", |isa| isa.starts_with("rv64"));
            Some(if is_wide { Family::RiscV64 } else { Family::RiscV32 })
        }
        _ => None,
    }
}

fn is_for_machine(group: &[String]) -> bool {
    MACHINE_FLAGS.iter().any(|start| group[0].starts_with(start))
}

/// Remembers which compilers work.
pub struct Compilers {
    cache: PathBuf,
    tried: HashMap<(PathBuf, Vec<String>), bool>,
}

impl Compilers {
    pub fn new(cache: PathBuf) -> Compilers {
        Compilers { cache, tried: HashMap::new() }
    }

    /// Whether it is installed, with a C library unless the source does without one.
    fn works(&mut self, source: &Source) -> bool {
        let is_free = |flag: &String| flag == "-ffreestanding" || flag == "-nostdinc";
        let counts = |group: &&[String]| is_for_machine(group) || is_free(&group[0]);
        let key = (
            source.compiler.clone(),
            flags::groups(&source.flags).filter(counts).flatten().cloned().collect(),
        );
        *self.tried.entry(key).or_insert_with_key(|(compiler, flags)| {
            let text =
                if flags.iter().any(is_free) { "" } else { "#include <errno.h>\n#include <stdio.h>\n" };
            let mut command = Command::new(compiler);
            command.current_dir(&source.directory).args(flags).args(["-E", "-x", "c", "-"]);
            sandbox::Tool::new(&command)
                .input(text.as_bytes())
                .run()
                .is_ok_and(|output| output.status.success())
        })
    }

    /// Gives a source for another machine a compiler that is here, and the flags that go with that.
    pub fn adapt(&mut self, source: &mut Source) -> std::io::Result<()> {
        let own = flags::foreign_target(&source.compiler, &source.flags);
        let Some(triple) = own.clone().or(last_value(&source.flags, TARGET_FLAG).map(str::to_owned)) else {
            return Ok(());
        };
        let is_linux = triple.contains("linux") || triple == "i386";
        let is_bare = !is_linux || source.flags.iter().any(|flag| flag == "-ffreestanding");
        source.flags.retain(|flag| !flag.starts_with(TARGET_FLAG));
        source.flags.push(format!("{TARGET_FLAG}{triple}"));
        let family = family(&triple, &source.flags);
        source.flags.extend((is_bare || family.is_none()).then(|| DEVICE_FLAG.to_owned()));
        let first = match family {
            // Its C library's structs differ from the host's, whose headers need the host's macros.
            Some(Family::Aarch64 | Family::RiscV64) if is_linux => {
                vec!["-funsigned-char".to_owned(), format!("-D{HOST_MACROS}")]
            }
            Some(Family::X86_64) => vec![format!("-D{HOST_MACROS}")],
            Some(_) if own.is_some() && self.works(source) => return Ok(()),
            Some(family) => {
                let is_clang = source.compiler.to_string_lossy().contains("clang");
                let described = macros::describe(family, &triple, &source.flags, is_linux, is_clang);
                [
                    described,
                    headers::flags(&install_headers(&self.cache)?),
                    vec![format!("-D{STAND_IN_MACRO}")],
                ]
                .concat()
            }
            None => {
                let sign = flags::has_unsigned_char(&triple).then(|| "-funsigned-char".to_owned());
                sign.into_iter().chain([format!("-D{HOST_SIZES}")]).collect()
            }
        };
        let suits_host = |group: &&[String]| !is_for_machine(group) && group[0] != "-nostdinc";
        let kept = flags::groups(&source.flags).filter(suits_host).flatten().cloned();
        source.flags = first.into_iter().chain(kept).collect();
        if own.is_some() {
            source.compiler = Path::new(DEFAULT_COMPILER).to_owned();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_count_before_the_triple() {
        let of = |triple, flags: &str| family(triple, &Vec::from_iter(flags.split(' ').map(str::to_owned)));
        assert_eq!(of("riscv64-unknown-elf", "-march=rv32imac"), Some(Family::RiscV32));
        assert_eq!(of("riscv64-unknown-elf", ""), Some(Family::RiscV64));
        assert_eq!(of("thumbv7em-none-eabihf", ""), Some(Family::Arm));
        for (triple, flags) in [
            ("arm-none-eabi", "-mbig-endian"),
            ("armeb-none-eabi", ""),
            ("avr", ""),
            ("i686-w64-mingw32", ""),
        ] {
            assert_eq!(of(triple, flags), None, "{triple} {flags}");
        }
    }
}
