//! Chooses the functions that runs start from.

use ir::{Function, FunctionId, Program, UnitId};

use crate::{Error, Settings, Subject, Unit};

fn wanted(settings: &Settings) -> Vec<String> {
    if settings.entry.is_empty() { vec!["main".to_owned()] } else { settings.entry.clone() }
}

/// The function of this name that the program's first unit defines.
fn defined<'a>(program: &'a Program, name: &str) -> Option<(FunctionId, &'a Function)> {
    let mut functions =
        program.functions.iter().enumerate().map(|(i, function)| (FunctionId::new(i), function));
    functions.find(|(_, function)| {
        function.name == name
            && function.unit == UnitId(0)
            && !matches!(function.definition, ir::Definition::External)
    })
}

/// The entries that `unit` defines. A unit that has any is the root of a program.
pub(crate) fn of(unit: &Unit, settings: &Settings) -> Vec<String> {
    wanted(settings).into_iter().filter(|name| defined(unit.program(), name).is_some()).collect()
}

/// Fails unless each wanted entry is in some program.
pub(crate) fn require(subjects: &[Subject], settings: &Settings) -> Result<(), Error> {
    let is_absent = |name: &String| !subjects.iter().any(|subject| subject.entries.contains(name));
    match wanted(settings).into_iter().find(is_absent) {
        None => Ok(()),
        Some(_) if settings.entry.is_empty() => Err(Error::Request(
            "no program with a `main` uses this code: name its files too, or a function with --entry"
                .to_owned(),
        )),
        Some(name) => Err(Error::Request(format!("the entry `{name}` is not defined in these files"))),
    }
}

/// Makes the named functions of a linked program its entries, in this order.
pub(crate) fn add(program: &mut Program, names: &[String]) -> Result<(), Error> {
    for name in names {
        let refuse = |why: &str| Error::Request(format!("cannot start from `{name}`: {why}"));
        let (id, function) = defined(program, name).ok_or_else(|| refuse("it is not defined"))?;
        if name != "main" && function.body().is_some_and(|body| !body.parameters.is_empty()) {
            return Err(refuse("it takes arguments"));
        }
        program.add_entry(id);
    }
    Ok(())
}
