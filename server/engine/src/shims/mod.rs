//! C of our own that joins the user's program: parts of the C library, and stubs that the settings ask for.

pub(crate) mod environment;
pub(crate) mod machines;
mod named;
pub(crate) mod unset;

use std::collections::BTreeSet;

use checks::Check;
use frontend::{Preprocessed, Source};
use ir::{Abi, Definition, Linkage, Program};

use crate::symbols::weaken;
use crate::{Error, Settings};

const PRELUDE: &str = include_str!("../../library/prelude.h");
const FAILING: &str = include_str!("../../library/failing.c");
const FAILING_ALLOCATORS: &str = "malloc calloc realloc strdup strndup";

/// Each file with the symbols that call for it.
const LIBRARY: &[(&str, &str)] = &[
    ("qsort qsort_r bsearch", include_str!("../../library/sort.c")),
    ("getopt __posix_getopt getopt_long getopt_long_only", include_str!("../../library/options.c")),
    (
        "memmem memrchr rawmemchr memccpy strlcpy strlcat basename __xpg_basename dirname",
        include_str!("../../library/text.c"),
    ),
];

/// Completes a linked program that has its entries, and drops what they do not reach.
pub(crate) fn apply(
    mut program: Program,
    root: &Source,
    settings: &Settings,
    has_real_files: bool,
) -> Result<Program, Error> {
    program = machines::replace_port(program, root)?;
    program.prune();
    let (units, abi) = (program.units.len(), program.abi);
    let stubs = named::replace(&mut program, settings)?;
    if !stubs.is_empty() {
        program = join_as(program, root, &stubs, abi)?;
    }
    if settings.checks()?.contains(Check::AllocationFailure) {
        for function in program.functions.iter_mut().filter(|function| needs(function, FAILING_ALLOCATORS)) {
            function.symbol = format!("__bp_failing_{}", function.symbol);
        }
        program = join(program, root, FAILING)?;
    }
    // These are plain C, so they can have the program's own sizes.
    program = join_needed(program, root, LIBRARY.iter().copied().filter(|_| abi.is_foreign()), abi)?;
    program = machines::fit(program, root)?;
    if let Some(text) = environment::concurrency(|symbols| is_needed(&program, symbols)) {
        program = join(program, root, &text)?;
    }
    let parts = environment::parts(has_real_files).map(|part| (part.symbols, part.text));
    program = join_needed(program, root, parts.chain(LIBRARY.iter().copied()), Abi::default())?;
    if ::threads::add_points(&mut program) || program.units.len() > units {
        program.prune();
    }
    machines::widen_arguments(&mut program);
    Ok(program)
}

fn needs(function: &ir::Function, symbols: &str) -> bool {
    matches!(function.definition, Definition::External)
        && symbols.split(' ').any(|symbol| symbol == function.symbol)
}

fn is_needed(program: &Program, symbols: &str) -> bool {
    program.functions.iter().any(|function| needs(function, symbols))
}

/// Joins each text in turn, if the program by then needs one of its symbols.
fn join_needed<'a>(
    mut program: Program,
    root: &Source,
    all: impl IntoIterator<Item = (&'a str, &'a str)>,
    abi: Abi,
) -> Result<Program, Error> {
    for (symbols, text) in all {
        if is_needed(&program, symbols) {
            program = join_as(program, root, text, abi)?;
        }
    }
    Ok(program)
}

/// Links the C text to the program, whose own definitions win.
pub(crate) fn join(program: Program, root: &Source, text: &str) -> Result<Program, Error> {
    join_as(program, root, text, Abi::default())
}

fn join_as(program: Program, root: &Source, text: &str, abi: Abi) -> Result<Program, Error> {
    let source = Source { flags: Vec::new(), ..root.clone() };
    let files = vec![ir::File { path: source.directory.join(&source.path), is_system: false }];
    let mut unit = Preprocessed { source, text: Vec::new(), files };
    let lines = PRELUDE.lines().chain(text.lines()).filter(|line| !line.trim_start().starts_with("//"));
    unit.append(&lines.collect::<Vec<_>>().join("\n"));
    let mut unit = frontend::lower_for(&unit, Some(abi))?.program;
    // An internal symbol is made from its file's path, which this unit shares with the root.
    let functions = unit.functions.iter_mut().map(|f| (f.linkage, &mut f.symbol));
    for (linkage, symbol) in functions.chain(unit.globals.iter_mut().map(|g| (g.linkage, &mut g.symbol))) {
        if linkage == Linkage::Internal {
            *symbol = format!("{symbol}_shim{}", program.units.len());
        }
    }
    let symbols =
        program.functions.iter().map(|f| &f.symbol).chain(program.globals.iter().map(|g| &g.symbol));
    weaken(&mut unit, &symbols.collect::<BTreeSet<_>>());
    Ok(ir::link([program, unit])?)
}
