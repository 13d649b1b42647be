//! Chooses the functions that runs start from.

use ir::{Function, FunctionId, Program, UnitId};

use crate::{Error, Settings, Subject, Unit};

/// The function of this name that the program's first unit defines.
pub(crate) fn defined<'a>(program: &'a Program, name: &str) -> Option<(FunctionId, &'a Function)> {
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
    let is_defined = |name: &String| defined(unit.program(), name).is_some();
    if settings.entry.is_empty() {
        ["main", harness::FUZZ_TARGET].map(str::to_owned).into_iter().filter(is_defined).collect()
    } else {
        settings.entry.iter().filter(|name| is_defined(name)).cloned().collect()
    }
}

/// Fails unless there is something to check, and each function that the settings name is in some program.
pub(crate) fn require(subjects: &[Subject], settings: &Settings) -> Result<(), Error> {
    let is_absent = |name: &&String| !subjects.iter().any(|subject| subject.entries.contains(name));
    if let Some(name) = settings.entry.iter().find(is_absent) {
        return Err(Error::Request(format!("the entry `{name}` is not defined in these files")));
    }
    if subjects.is_empty() {
        let why =
            "there is nothing to check: this code exports no function, and no program with a `main` uses it";
        return Err(Error::Request(why.to_owned()));
    }
    let units = || subjects.iter().flat_map(|subject| &subject.units);
    let has_harnesses = subjects.iter().flat_map(|subject| &subject.entries).any(|name| name != "main");
    match settings
        .setup
        .iter()
        .find(|name| has_harnesses && units().all(|unit| unit.program().defined(name).is_none()))
    {
        Some(name) => {
            Err(Error::Request(format!("the set-up function `{name}` is not defined in these files")))
        }
        None => Ok(()),
    }
}

/// Makes the named functions of a linked program its entries, in this order.
pub(crate) fn add(program: &mut Program, names: &[String]) -> Result<(), Error> {
    for name in names {
        let refuse = |why: &str| Error::Request(format!("cannot start from `{name}`: {why}"));
        let harness = defined(program, &harness::entry_name(name));
        let (id, function) = harness.or(defined(program, name)).ok_or_else(|| refuse("it is not defined"))?;
        if name != "main" && function.body().is_some_and(|body| !body.parameters.is_empty()) {
            return Err(refuse("it takes arguments"));
        }
        program.add_entry(id);
    }
    Ok(())
}
