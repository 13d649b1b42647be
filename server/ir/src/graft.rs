//! Adds code to a unit as if it had been written at the end of its file.

use rustc_hash::FxHashMap;

use crate::*;

impl Program {
    /// `added` names the unit's internal functions and globals by their symbols. Of what both define, the unit's counts.
    pub fn graft(mut self, mut added: Program) -> Result<Program, LinkError> {
        let mut linkages = FxHashMap::default();
        for (unit, defined) in [(&mut self, Linkage::External), (&mut added, Linkage::Weak)] {
            unit.for_each_linkage(|symbol, linkage, is_defined| {
                linkages.entry(symbol.to_owned()).or_insert(*linkage);
                *linkage = if is_defined { defined } else { Linkage::External };
            });
        }
        added.handlers.clear();
        let mut whole = link([self, added])?;
        whole.for_each_linkage(|symbol, linkage, _| *linkage = linkages[symbol]);
        whole.units.truncate(1);
        let functions = whole.functions.iter_mut().map(|function| &mut function.unit);
        functions
            .chain(whole.globals.iter_mut().map(|global| &mut global.unit))
            .for_each(|unit| *unit = UnitId(0));
        Ok(whole)
    }

    fn for_each_linkage(&mut self, mut visit: impl FnMut(&str, &mut Linkage, bool)) {
        for Function { symbol, linkage, definition, .. } in &mut self.functions {
            visit(symbol, linkage, !matches!(definition, Definition::External));
        }
        for Global { symbol, linkage, definition, .. } in &mut self.globals {
            visit(symbol, linkage, !matches!(definition, Definition::External));
        }
    }
}
