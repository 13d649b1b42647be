//! The symbols of a program's functions and globals. They follow from names and not from positions, so that the text
//! of a function stays as it is while others come and go.

use std::fmt;
use std::hash::{Hash, Hasher};

use ir::{Definition, FunctionId, Operand, Program};
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::Xxh3;

/// What the symbol of a lowered function starts with.
const FUNCTION: &str = "__bp_f";

#[derive(Clone, Copy)]
pub struct Name {
    prefix: &'static str,
    pub key: u64,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{:x}", self.prefix, self.key)
    }
}

impl Name {
    /// For a function: the address of its first mark of coverage.
    pub fn marks(self) -> Name {
        Name { prefix: "__bp_m", ..self }
    }

    /// For a function: the number of its first counter.
    pub fn counters(self) -> Name {
        Name { prefix: "__bp_c", ..self }
    }
}

pub struct Names {
    functions: Vec<Name>,
    globals: Vec<Name>,
}

impl Names {
    /// What is not lowered gets a local label, which each object that uses it ties to the linker's name.
    pub fn of(program: &Program) -> Names {
        let mut taken = FxHashSet::default();
        let mut name = |lowered: Option<(&'static str, ir::UnitId)>, text: &[u8]| {
            let mut hasher = Xxh3::new();
            (lowered.map(|(_, unit)| program.units[unit.index()].path.as_os_str()), text).hash(&mut hasher);
            while !taken.insert(hasher.finish()) {
                hasher.write_u8(0);
            }
            Name { prefix: lowered.map_or(".Li", |(prefix, _)| prefix), key: hasher.finish() }
        };
        let function =
            |own: &ir::Function| name(own.body().map(|_| (FUNCTION, own.unit)), own.name.as_bytes());
        let functions = program.functions.iter().map(function).collect();
        let global = |own: &ir::Global| match &own.definition {
            Definition::Lowered(initial) => name(
                Some(("__bp_g", own.unit)),
                if own.name.is_empty() { &initial.bytes } else { own.name.as_bytes() },
            ),
            _ => name(None, own.name.as_bytes()),
        };
        Names { functions, globals: program.globals.iter().map(global).collect() }
    }

    pub fn function(&self, id: FunctionId) -> Name {
        self.functions[id.index()]
    }

    pub fn global(&self, index: usize) -> Name {
        self.globals[index]
    }

    pub fn get(&self, operand: Operand) -> Name {
        match operand {
            Operand::Function(id) => self.function(id),
            Operand::Global(id) => self.global(id.index()),
            _ => unreachable!("only globals and functions have an address at start-up"),
        }
    }

    /// The lowered function with this symbol.
    pub fn find(&self, symbol: &str) -> Option<FunctionId> {
        let key = u64::from_str_radix(symbol.strip_prefix(FUNCTION)?, 16).ok()?;
        self.functions.iter().position(|name| name.key == key).map(FunctionId::new)
    }
}
