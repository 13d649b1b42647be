//! Rebuilds a program from its IR, and says what stayed native: `rebuild OUTPUT FILE.c... [FLAG...]`.
//!
//! An output of `-` prints the IR instead. `CC` names the compiler.

use std::path::{Path, PathBuf};
use std::time::Instant;

use breachpoint_frontend::{Source, lower, preprocess, validate};
use ir::Definition;

fn main() {
    if let Err(error) = rebuild() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

fn rebuild() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let output = arguments.next().ok_or("usage: rebuild OUTPUT FILE.c... [FLAG...]")?;
    let (files, flags): (Vec<String>, Vec<String>) = arguments.partition(|argument| argument.ends_with(".c"));
    let (link_flags, flags): (Vec<String>, Vec<String>) =
        flags.into_iter().partition(|flag| flag.starts_with("-l"));
    let compiler = PathBuf::from(std::env::var_os("CC").unwrap_or("gcc".into()));
    let (start, mut units) = (Instant::now(), Vec::new());
    let mut lowering = std::time::Duration::ZERO;
    for file in files {
        let (directory, compiler, flags) = (std::env::current_dir()?, compiler.clone(), flags.clone());
        let text = preprocess(&Source::new(file.into(), directory, compiler, flags))?;
        let before = Instant::now();
        let lowered = lower(&text)?;
        lowering += before.elapsed();
        validate(&text, &lowered.layouts)?;
        units.push(lowered.program);
    }
    let mut program = ir::link(units)?;
    let mut natives = 0;
    for function in &program.functions {
        if let Definition::Native { reason, .. } = &function.definition {
            eprintln!("native: {}: {reason}", function.name);
            natives += 1;
        }
    }
    eprintln!(
        "{} lowered, {natives} native, in {lowering:.1?} of {:.1?}",
        program.bodies().count(),
        start.elapsed()
    );
    if output == "-" {
        program
            .bodies()
            .for_each(|(id, _)| println!("{}:\n{}", program.function(id).name, program.display_function(id)));
        return Ok(());
    }
    program.add_entry(program.defined("main").ok_or("there is no `main`")?);
    program.prune();
    let cache = tempfile::tempdir()?;
    let toolchain = target::Toolchain { compiler, link_flags, cache: cache.path().to_owned(), jobs: 1 };
    Ok(target::build_plain(&program, &toolchain, Path::new(&output))?)
}
