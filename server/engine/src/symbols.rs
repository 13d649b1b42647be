//! What a translation unit offers to the linker, and what it asks of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::OnceLock;

use ir::{Definition, FunctionId, Linkage, Operand, Program};
use rustc_hash::FxHashSet;

#[derive(Debug, Default)]
pub(crate) struct Symbols {
    pub defined: BTreeSet<String>,
    /// Those of `defined` that no other unit of a program may define too.
    pub strong: BTreeSet<String>,
    pub needed: BTreeMap<String, Need>,
    /// By function, once a search for what it reaches has asked.
    references: Vec<OnceLock<Vec<Operand>>>,
}

#[derive(Debug)]
pub(crate) struct Need {
    /// The file that declares it.
    pub header: PathBuf,
    pub is_from_system_header: bool,
    /// Or in another library that has models.
    pub is_in_libc: bool,
}

impl Symbols {
    pub fn of(unit: &Program) -> Symbols {
        let functions =
            unit.functions.iter().map(|f| (&f.symbol, f.linkage, f.span, is_defined(&f.definition)));
        let globals = unit.globals.iter().map(|g| (&g.symbol, g.linkage, g.span, is_defined(&g.definition)));
        let mut symbols =
            Symbols { references: vec![OnceLock::new(); unit.functions.len()], ..Symbols::default() };
        for (symbol, linkage, span, is_defined) in functions.chain(globals) {
            if is_defined && linkage != Linkage::Internal {
                symbols.defined.insert(symbol.clone());
                symbols.strong.extend((linkage == Linkage::External).then(|| symbol.clone()));
            } else if !is_defined && !symbol.starts_with("__bp_") {
                let ir::File { path: header, is_system } = unit.files[span.file.index()].clone();
                let is_in_libc = is_in_libc(symbol)
                    || is_system && (symbol.starts_with("__") || crate::semantics::find(symbol).is_some());
                symbols
                    .needed
                    .insert(symbol.clone(), Need { header, is_from_system_header: is_system, is_in_libc });
            }
        }
        symbols
    }

    /// The functions and globals that a function of this unit names.
    pub fn references(&self, unit: &Program, id: FunctionId) -> &[Operand] {
        self.references[id.index()].get_or_init(|| {
            let (function, mut named) = (unit.function(id), Vec::new());
            for instr in function.body().iter().flat_map(|body| &body.code) {
                instr.op.for_each_operand(|operand| {
                    named.extend(
                        Some(operand).filter(|own| matches!(own, Operand::Function(_) | Operand::Global(_))),
                    );
                });
            }
            named.extend(function.definition.mentions());
            let mut seen = FxHashSet::default();
            named.retain(|&operand| seen.insert(operand));
            named
        })
    }
}

pub(crate) fn is_in_libc(symbol: &str) -> bool {
    /// They are in its static part.
    const UNSHARED: [&str; 3] = ["atexit", "at_quick_exit", "pthread_atfork"];
    // A search of libm covers libc too.
    UNSHARED.contains(&symbol) || target::is_in_library(c"libm.so.6", symbol)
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

/// Does what the linker's `--wrap` does. The wrappers get other symbols, since the runtime has `__wrap_` ones too.
pub(crate) fn wrap(unit: &mut Program, wrapped: &[String]) {
    for function in &mut unit.functions {
        let own =
            |prefix: &str| wrapped.iter().find(|name| function.symbol.strip_prefix(prefix) == Some(name));
        let is_declared = !is_defined(&function.definition);
        if let Some(name) = own("__wrap_").or(own("").filter(|_| is_declared)) {
            (function.name, function.symbol) = (format!("__wrap_{name}"), format!("{name}.wrapper"));
        } else if let Some(name) = own("__real_").filter(|_| is_declared) {
            (function.name, function.symbol) = (name.clone(), name.clone());
        }
    }
}
