//! Picks the units of one program as a linker picks from an archive: by the symbols still undefined.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Unit;
use crate::project::{Interest, closeness};

pub(super) struct Archive<'a> {
    definers: FxHashMap<&'a str, Vec<(&'a Arc<Unit>, Interest)>>,
    named: Vec<&'a Arc<Unit>>,
}

#[derive(Default)]
pub(super) struct Assembly<'a> {
    pub units: Vec<&'a Arc<Unit>>,
    /// Needed, and defined by no unit that could join.
    pub missing: BTreeSet<&'a str>,
    defined: FxHashSet<&'a str>,
    strong: FxHashSet<&'a str>,
}

impl<'a> Assembly<'a> {
    fn add(&mut self, unit: &'a Arc<Unit>) {
        self.units.push(unit);
        self.defined.extend(unit.symbols.defined.iter().map(String::as_str));
        self.strong.extend(unit.symbols.strong.iter().map(String::as_str));
    }

    fn clashes(&self, unit: &Unit) -> usize {
        unit.symbols.strong.iter().filter(|symbol| self.strong.contains(symbol.as_str())).count()
    }

    /// A second `main` marks another program, whatever else it defines.
    fn admits(&self, unit: &Unit) -> bool {
        !(self.defined.contains("main") && unit.symbols.defined.contains("main"))
    }
}

impl<'a> Archive<'a> {
    pub fn new(units: impl Iterator<Item = (&'a Arc<Unit>, Interest)>) -> Archive<'a> {
        let mut archive = Archive { definers: FxHashMap::default(), named: Vec::new() };
        for (unit, interest) in units {
            for symbol in &unit.symbols.defined {
                archive.definers.entry(symbol).or_default().push((unit, interest));
            }
            archive.named.extend((interest == Interest::Named).then_some(unit));
        }
        archive
    }

    pub fn assemble(&self, root: &'a Arc<Unit>, interest: Interest) -> Assembly<'a> {
        let mut assembly = Assembly::default();
        assembly.add(root);
        let mut resolved = self.resolve(&mut assembly, 0);
        // A file that the user named may hold only a constructor, or a function in place of libc's.
        // A program that merely lies nearby gets only what it needs.
        for unit in self.named.iter().filter(|_| interest != Interest::Nearby) {
            let is_in = assembly.units.iter().any(|other| Arc::ptr_eq(other, unit));
            if !is_in && assembly.admits(unit) && assembly.clashes(unit) == 0 {
                assembly.add(unit);
                resolved = self.resolve(&mut assembly, resolved);
            }
        }
        assembly
    }

    /// Meets the needs of the units from position `next` on, and of those that they bring in.
    fn resolve(&self, assembly: &mut Assembly<'a>, mut next: usize) -> usize {
        while let Some(&user) = assembly.units.get(next) {
            for symbol in user.symbols.needed.iter().map(String::as_str) {
                if assembly.defined.contains(symbol) {
                    continue;
                }
                let definers = self.definers.get(symbol).into_iter().flatten();
                // The smallest one passes over an amalgamation, whose findings would not be in the real source.
                let best =
                    definers.filter(|(unit, _)| assembly.admits(unit)).min_by_key(|(unit, interest)| {
                        let near = Reverse(closeness(&unit.source.path, &user.source.path));
                        let is_weak = !unit.symbols.strong.contains(symbol);
                        (assembly.clashes(unit), is_weak, *interest, near, unit.symbols.defined.len())
                    });
                match best {
                    Some((unit, _)) => assembly.add(unit),
                    None => _ = assembly.missing.insert(symbol),
                }
            }
            next += 1;
        }
        next
    }
}
