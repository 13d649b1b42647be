//! The machine that checked programs run on, as the other crates name it. `docs/architecture.md` lists the code that is
//! written for its processor.

/// As a report names it.
pub const NAME: &str = "x86-64 Linux";
/// The first word of its target triple.
pub const PROCESSOR: &str = "x86_64";
pub const TRIPLE: &str = "x86_64-linux";
pub const HEADERS: &str = "/usr/include/x86_64-linux-gnu";
pub const LIBRARIES: &str = "/usr/lib/x86_64-linux-gnu";
/// What its compilers predefine for the processor, in any mode.
pub const MACROS: &str = "i386 __i386 __i386__ __i686 __i686__ __pentiumpro __pentiumpro__ __amd64 __amd64__ __x86_64 \
                          __x86_64__ __k8 __k8__ __MMX__ __SSE__ __SSE2__ __SSE_MATH__ __SSE2_MATH__ __FXSR__ __SEG_FS __SEG_GS";
