//! The headers that make the host's glibc serve a compiler that stands in for another machine's.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sandbox::host;

const WORD: &str = "#undef __WORDSIZE\n#if __SIZEOF_POINTER__ == 8\n#define __WORDSIZE 64\n#else\n#define __WORDSIZE 32\n#endif\n\
                    #define __WORDSIZE32_SIZE_ULONG 0\n#define __WORDSIZE32_PTRDIFF_LONG 0\n#define __WORDSIZE_TIME64_COMPAT32 0\n";

/// With no operating system, the compiler's macros say which types these are.
const INTEGERS: &str = "#if defined __BREACHPOINT_DEVICE__ && __has_include(<stdint-gcc.h>)\n#include <stdint-gcc.h>\n#else\n#include_next <NAME>\n#endif\n";

const FILES: &[(&str, &str)] = &[
    ("gnu/stubs-32.h", ""),
    ("bits/wordsize.h", WORD),
    ("stdint.h", INTEGERS),
    ("bits/stdint-intn.h", INTEGERS),
    ("bits/stdint-uintn.h", INTEGERS),
];

/// Writes those that the cache lacks, and gives their folder.
pub fn install(cache: &Path) -> io::Result<PathBuf> {
    let folder = cache.join("stand-in-headers");
    for (name, text) in FILES {
        let (file, text) = (folder.join(name), text.replace("NAME", name));
        if fs::read_to_string(&file).ok().as_ref() != Some(&text) {
            fs::create_dir_all(file.parent().unwrap_or(&folder))?;
            let staged = tempfile::NamedTempFile::new_in(cache)?;
            fs::write(&staged, text)?;
            staged.persist(file)?;
        }
    }
    Ok(folder)
}

pub(super) fn flags(folder: &Path) -> Vec<String> {
    // A compiler in 32-bit mode does not look at the host's, though they suit both modes.
    vec![format!("-isystem{}", folder.display()), format!("-idirafter{}", host::HEADERS)]
}
