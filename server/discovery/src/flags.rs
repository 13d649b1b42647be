//! Compiler flags: which of them bear on what the source means, and which go to the linker.

use std::path::Path;

/// Flags whose value is a path, either joined to them or as the next word.
const PATH_FLAGS: &[&str] =
    &["-I", "-L", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-iprefix"];

/// Other flags that may take the next word as their value.
const VALUE_FLAGS: &[&str] = &[
    "-D",
    "-U",
    "-l",
    "-o",
    "-x",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-target",
    "-arch",
    "-isysroot",
    "--sysroot",
    "--param",
    "-Xclang",
    "-Xlinker",
    "-Xassembler",
    "-Xpreprocessor",
    "-mllvm",
    "-include-pch",
    "-iwithprefix",
    "-iwithprefixbefore",
    "-T",
    "-u",
    "-z",
];

/// Starts of the flags that change what C text means on any target, or whether it compiles.
const MEANING: &[&str] = &[
    "-D",
    "-U",
    "-I",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-imacros",
    "-std=",
    "--std=",
    "-ansi",
    "-trigraphs",
    "-pthread",
    "-iprefix",
    "-iwithprefix",
    "-Wno-",
];

/// As those, after `-f` or `-fno-`.
const FEATURES: &[&str] = &[
    "signed-char",
    "unsigned-char",
    "short-enums",
    "short-wchar",
    "pack-struct",
    "ms-extensions",
    "plan9-extensions",
    "declspec",
    "asm",
    "dollars-in-identifiers",
    "lax-vector-conversions",
    "bracket-depth=",
    "gnu89-inline",
    "common",
    "wrapv",
    "trapv",
    "strict-overflow",
    "permissive",
    "openmp",
    "input-charset=",
    "exec-charset=",
    "file-prefix-map=",
    "macro-prefix-map=",
];

/// Starts of the flags that matter as well when the compiler is the project's own.
const NATIVE: &[&str] = &["-m", "-nostdinc", "--sysroot", "-isysroot"];

/// Starts of the flags that would write files, stop at warnings, or put other code in place of the user's.
const HARMFUL: &[&str] = &[
    "-O",
    "-g",
    "-M",
    "-o",
    "-Werror",
    "-pedantic-errors",
    "-flto",
    "-fsanitize",
    "-fprofile",
    "--coverage",
    "-ftest-coverage",
    "-save-temps",
    "-Wp,-M",
    "-include-pch",
    "-mllvm",
];

/// Makes the paths in `flags` mean from any folder what they mean from `base`.
pub fn anchor(flags: &mut Vec<String>, base: &Path) {
    let anchored = |flag: &str, path: &str| {
        // The compiler looks for a forced header along the include path too, and `=` is its system root.
        let is_elsewhere = matches!(flag, "-include" | "-imacros") && !base.join(path).exists();
        if is_elsewhere || path.starts_with('=') {
            path.to_owned()
        } else {
            base.join(path).display().to_string()
        }
    };
    let mut groups: Vec<Vec<String>> = groups(flags).map(<[String]>::to_vec).collect();
    for group in &mut groups {
        let prefix = PATH_FLAGS.iter().find(|prefix| group[0].starts_with(**prefix));
        match (&mut group[..], prefix) {
            ([_, path], Some(prefix)) => *path = anchored(prefix, path),
            ([flag], Some(prefix)) => *flag = format!("{prefix}{}", anchored(prefix, &flag[prefix.len()..])),
            ([library], None) if !library.starts_with('-') => *library = anchored("", library),
            _ => {}
        }
    }
    *flags = groups.concat();
}

/// The folders and files that `flags` name.
pub fn paths(flags: &[String]) -> impl Iterator<Item = &Path> {
    groups(flags).filter_map(|group| {
        let joined = PATH_FLAGS.iter().find_map(|prefix| group[0].strip_prefix(prefix))?;
        Some(Path::new(group.get(1).map_or(joined, String::as_str)))
    })
}

/// What follows each use of a flag, in the same word or the next.
pub fn values<'a>(flags: &'a [String], flag: &'a str) -> impl Iterator<Item = &'a str> {
    groups(flags).filter_map(move |group| {
        let joined = group[0].strip_prefix(flag)?;
        Some(group.get(1).map_or(joined, String::as_str))
    })
}

/// Each flag with its value, if that is a word of its own.
pub(crate) fn groups(mut words: &[String]) -> impl Iterator<Item = &[String]> {
    std::iter::from_fn(move || {
        let flag = words.first()?.as_str();
        let length = if PATH_FLAGS.contains(&flag) || VALUE_FLAGS.contains(&flag) { 2 } else { 1 };
        let (group, rest) = words.split_at(length.min(words.len()));
        words = rest;
        Some(group)
    })
}

fn starts(group: &[String], prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| group[0].starts_with(prefix))
}

fn is_feature(flag: &str) -> bool {
    let name = flag.strip_prefix("-fno-").or(flag.strip_prefix("-f"));
    name.is_some_and(|name| FEATURES.iter().any(|feature| name.starts_with(feature)))
}

fn is_harmful(group: &[String]) -> bool {
    starts(group, HARMFUL)
        || matches!(group[0].as_str(), "-c" | "-S" | "-E")
        || group.iter().any(|word| word.contains("_FORTIFY_SOURCE"))
}

fn is_for_linker(group: &[String]) -> bool {
    starts(group, &["-l", "-L", "-Wl,", "-Xlinker"]) || !group[0].starts_with('-')
}

/// Of flags that a person wrote, those for the compiler. Unknown ones stay, so that it can refuse a typo.
pub fn for_compiler(flags: &[String]) -> Vec<String> {
    groups(flags).filter(|group| !is_harmful(group) && !is_for_linker(group)).flatten().cloned().collect()
}

pub fn for_linker(flags: &[String]) -> Vec<String> {
    groups(flags).filter(|group| is_for_linker(group)).flatten().cloned().collect()
}

/// Of a build system's flags, those that change what the source means. The rest may suit another compiler.
pub fn meaningful(flags: &[String], is_native: bool) -> Vec<String> {
    let keeps = |group: &&[String]| {
        starts(group, MEANING) || is_feature(&group[0]) || is_native && starts(group, NATIVE)
    };
    // These hand the next word, or a list, straight to the preprocessor.
    let words = flags.iter().filter(|flag| !matches!(flag.as_str(), "-Xclang" | "-Xpreprocessor"));
    let unwrap = |flag: &String| match flag.strip_prefix("-Wp,") {
        Some(list) => list.split(',').map(str::to_owned).collect(),
        None => short_form(flag),
    };
    let flags: Vec<String> = words.flat_map(unwrap).collect();
    groups(&flags).filter(keeps).filter(|group| !is_harmful(group)).flatten().cloned().collect()
}

/// Of the flags that [`meaningful`] drops, those that a build for another machine needs.
pub fn for_other_machine(flags: &[String]) -> Vec<String> {
    let starts_of = ["-target", "--target=", "--specs=", "-specs=", "-ffreestanding"];
    groups(flags).filter(|group| starts(group, &starts_of)).flatten().cloned().collect()
}

/// gcc and clang have a long name for the commonest flags, whose value follows `=` or is the next word.
fn short_form(flag: &str) -> Vec<String> {
    let mut parts = flag.splitn(2, '=');
    let short = match parts.next() {
        Some("--define-macro") => "-D",
        Some("--undefine-macro") => "-U",
        Some("--include-directory") => "-I",
        Some("--include") => "-include",
        Some("--imacros") => "-imacros",
        _ => return vec![flag.to_owned()],
    };
    [short].into_iter().chain(parts).map(str::to_owned).collect()
}

/// The machine that a command builds for, unless that is the host.
pub fn foreign_target(compiler: &Path, flags: &[String]) -> Option<String> {
    let name = compiler.file_name()?.to_string_lossy();
    let prefix = ["-gcc", "-clang", "-cc"].into_iter().find_map(|tool| Some(name.split_once(tool)?.0));
    let named = groups(flags).filter_map(|group| match group {
        [flag, triple] if flag == "-target" => Some(triple.as_str()),
        [flag] => flag.strip_prefix("--target="),
        _ => None,
    });
    // A prefix such as `musl` or `afl` names a wrapper and no machine.
    let prefix = prefix.filter(|prefix| prefix.contains('-') || ["avr", "msp430"].contains(prefix));
    let triple = named.last().or(prefix).unwrap_or(sandbox::host::TRIPLE);
    let is_host = triple.starts_with(sandbox::host::PROCESSOR) && triple.contains("linux");
    let mode = flags.iter().rev().find(|flag| ["-m16", "-m32", "-mx32", "-m64"].contains(&flag.as_str()));
    match (mode.map(String::as_str), triple.strip_prefix("x86_64")) {
        (Some("-m32"), _) if is_host => Some("i386".to_owned()),
        (Some("-m32"), Some(system)) => Some(format!("i386{system}")),
        (Some(mode @ ("-m16" | "-mx32")), Some(_)) => Some(format!("x86{mode}")),
        _ => (!is_host).then(|| triple.to_owned()),
    }
}

/// Whether plain `char` is unsigned on this machine.
pub fn has_unsigned_char(triple: &str) -> bool {
    let families = ["arm", "thumb", "aarch64", "riscv", "powerpc", "ppc", "s390", "xtensa"];
    families.iter().any(|family| triple.starts_with(family))
        && !["apple", "windows", "mingw"].iter().any(|system| triple.contains(system))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn paths_are_anchored() {
        let mut flags = words("-Iinc -I /usr/x -isystem sys -D X -DY=a/b lib.a -l m -include absent.h");
        anchor(&mut flags, Path::new("/p"));
        let expected = "-I/p/inc -I /usr/x -isystem /p/sys -D X -DY=a/b /p/lib.a -l m -include absent.h";
        assert_eq!(flags, words(expected));
    }

    #[test]
    fn paths_that_the_compiler_searches_for_stay() {
        let text = "-imacros absent.h -includeabsent.h -I=/usr/x -isystem =/usr/y";
        let mut flags = words(text);
        anchor(&mut flags, Path::new("/p"));
        assert_eq!(flags, words(text));
    }

    #[test]
    fn long_names_and_the_size_of_wchar_t_are_kept() {
        let flags = words("--include a.h --include-directory=inc --define-macro=A=1 -fshort-wchar");
        assert_eq!(meaningful(&flags, false), words("-include a.h -I inc -D A=1 -fshort-wchar"));
    }

    #[test]
    fn typed_flags_are_split() {
        let flags = words("-O2 -Werror -flto -D _FORTIFY_SOURCE=2 -o x -DA -lm -L /lib z.a -fwrapv -bogus");
        assert_eq!(for_compiler(&flags), words("-DA -fwrapv -bogus"));
        assert_eq!(for_linker(&flags), words("-lm -L /lib z.a"));
    }

    #[test]
    fn a_build_systems_flags_keep_only_meaning() {
        let kept = "-Wno-error=int-conversion -Wno-format -fpermissive -fopenmp -iprefix p/ -iwithprefixbefore i -fwrapv -fno-wrapv";
        assert_eq!(meaningful(&words(kept), false), words(kept));
        let flags = words("-DA -Wall -MD -MF -Dx.d -fplugin=p.so -mavx2 -I inc -std=c99 -c a.c -o a.o");
        assert_eq!(meaningful(&flags, true), words("-DA -mavx2 -I inc -std=c99"));
        assert_eq!(meaningful(&flags, false), words("-DA -I inc -std=c99"));
        let wrapped =
            words("-Xclang -include-pch -Xclang p.pch -Xclang -include -Xclang p.h -Wp,-DB,-MD,a.d");
        assert_eq!(meaningful(&wrapped, true), words("-include p.h -DB"));
    }

    #[test]
    fn cross_compilers_are_recognised() {
        let target = |compiler: &str, flags: &str| foreign_target(Path::new(compiler), &words(flags));
        assert_eq!(target("/opt/bin/arm-none-eabi-gcc", "-c").as_deref(), Some("arm-none-eabi"));
        assert_eq!(target("clang", "--target=riscv32").as_deref(), Some("riscv32"));
        assert_eq!(target("gcc", "-m32").as_deref(), Some("i386"));
        for native in ["cc", "gcc-12", "x86_64-linux-gnu-gcc-12", "musl-gcc", "clang-14"] {
            assert_eq!(target(native, "-c"), None);
        }
    }
}
