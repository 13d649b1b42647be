//! What a translation unit offers to the linker, and what it asks of it.

use std::collections::BTreeSet;

use ir::{Definition, Linkage, Program, Span};

#[derive(Debug, Default)]
pub(crate) struct Symbols {
    pub defined: BTreeSet<String>,
    /// Those of `defined` that no other unit of a program may define too.
    pub strong: BTreeSet<String>,
    /// Declared outside system headers, so that another file of the project should define them.
    pub needed: BTreeSet<String>,
}

impl Symbols {
    pub fn of(unit: &Program) -> Symbols {
        let functions =
            unit.functions.iter().map(|f| (&f.symbol, f.linkage, f.span, is_defined(&f.definition)));
        let globals = unit.globals.iter().map(|g| (&g.symbol, g.linkage, g.span, is_defined(&g.definition)));
        let is_system = |span: Span| unit.files[span.file.index()].is_system;
        let mut symbols = Symbols::default();
        for (symbol, linkage, span, is_defined) in functions.chain(globals) {
            if is_defined && linkage != Linkage::Internal {
                symbols.defined.insert(symbol.clone());
                symbols.strong.extend((linkage == Linkage::External).then(|| symbol.clone()));
            } else if !is_defined && !is_system(span) && !symbol.starts_with("__bp_") {
                symbols.needed.insert(symbol.clone());
            }
        }
        symbols
    }
}

fn is_defined<T>(definition: &Definition<T>) -> bool {
    !matches!(definition, Definition::External)
}

/// Makes the unit's definitions of `taken` yield to those of other units.
pub(crate) fn weaken(unit: &mut Program, taken: &BTreeSet<&String>) {
    let functions = unit.functions.iter_mut().filter(|f| is_defined(&f.definition));
    let globals = unit.globals.iter_mut().filter(|g| is_defined(&g.definition));
    let functions = functions.map(|f| (&f.symbol, &mut f.linkage));
    for (symbol, linkage) in functions.chain(globals.map(|g| (&g.symbol, &mut g.linkage))) {
        if *linkage == Linkage::External && taken.contains(symbol) {
            *linkage = Linkage::Weak;
        }
    }
}
