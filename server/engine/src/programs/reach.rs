//! The functions that entries may reach, found on the units themselves, since linking each program would cost more.

use std::sync::Arc;

use ir::{Definition, FunctionId, GlobalId, Linkage, Operand, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::programs::entries;
use crate::{Subject, Unit};

/// A test may take a seed or a switch from these, and still tries only its own cases.
const STEERING: [&str; 7] = ["getenv", "rand", "random", "lrand48", "time", "clock", "gettimeofday"];

#[derive(Default)]
pub(crate) struct Reach<'a> {
    seen: FxHashSet<(*const Unit, Operand)>,
    /// Those that are defined.
    pub functions: Vec<(&'a Unit, FunctionId)>,
    /// Some library function that gives input is among them.
    pub takes_input: bool,
}

fn definitions(unit: &Unit) -> impl Iterator<Item = (&str, Operand, Linkage)> {
    let functions = unit
        .program()
        .functions
        .iter()
        .enumerate()
        .filter(|(_, f)| !matches!(f.definition, Definition::External));
    let globals = unit
        .program()
        .globals
        .iter()
        .enumerate()
        .filter(|(_, g)| !matches!(g.definition, Definition::External));
    let functions =
        functions.map(|(index, f)| (&*f.symbol, Operand::Function(FunctionId::new(index)), f.linkage));
    functions.chain(globals.map(|(index, g)| (&*g.symbol, Operand::Global(GlobalId::new(index)), g.linkage)))
}

impl<'a> Reach<'a> {
    pub fn of(subjects: impl IntoIterator<Item = &'a Subject>) -> Reach<'a> {
        let mut reach = Reach::default();
        subjects.into_iter().for_each(|subject| reach.add(&subject.units, &subject.entries));
        reach
    }

    pub fn add(&mut self, units: &'a [Arc<Unit>], entries: &[String]) {
        let (mut defined, mut pending) = (FxHashMap::default(), Vec::new());
        for unit in units.iter().rev().map(|unit| &**unit) {
            for (symbol, operand, linkage) in definitions(unit) {
                if linkage == Linkage::External || linkage == Linkage::Weak && !defined.contains_key(symbol) {
                    defined.insert(symbol, (unit, operand));
                }
                if matches!(operand, Operand::Function(id) if matches!(unit.program().function(id).role, Role::Constructor(_) | Role::Destructor(_)))
                {
                    pending.push((unit, operand));
                }
            }
        }
        // The hardware calls these.
        for unit in units.iter().filter(|_| entries.iter().any(|entry| entry == "main")) {
            let is_handler = |symbol: &str| unit.program().handlers.iter().any(|own| own.symbol == symbol);
            pending.extend(definitions(unit).filter(|own| is_handler(own.0)).map(|own| (&**unit, own.1)));
        }
        let starts = entries.iter().filter_map(|name| entries::defined(units[0].program(), name));
        pending.extend(starts.map(|(id, _)| (&*units[0], Operand::Function(id))));
        while let Some((unit, operand)) = pending.pop() {
            let visit = |operand| {
                if matches!(operand, Operand::Function(_) | Operand::Global(_)) {
                    pending.push((unit, operand));
                }
            };
            match operand {
                _ if !self.seen.insert((unit, operand)) => {}
                Operand::Function(id) => {
                    let function = unit.program().function(id);
                    unit.symbols.references(unit.program(), id).iter().copied().for_each(visit);
                    match (&function.definition, defined.get(&*function.symbol)) {
                        (Definition::External, None) => {
                            self.takes_input |= crate::semantics::find(&function.name)
                                .map(|binding| binding.spec.effects)
                                .is_some_and(|effects| effects.input)
                                && !STEERING.contains(&&*function.name);
                        }
                        (Definition::External, Some(definition)) => pending.push(*definition),
                        // Another unit's definition takes the place of a weak one.
                        (_, Some(&(other, strong)))
                            if function.linkage == Linkage::Weak
                                && unit.program().abi.is_bare
                                && !std::ptr::eq(other, unit) =>
                        {
                            pending.push((other, strong));
                        }
                        _ => self.functions.push((unit, id)),
                    }
                }
                Operand::Global(id) => {
                    let global = unit.program().global(id);
                    global
                        .addresses()
                        .iter()
                        .map(|address| address.of)
                        .chain(global.definition.mentions().iter().copied())
                        .for_each(visit);
                    pending.extend(defined.get(&*global.symbol));
                }
                _ => {}
            }
        }
    }
}
