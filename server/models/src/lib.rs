//! Models of the C library, one file for each family. A function is a model and a line in its family's `SPECS`.

mod compare;
mod control;
mod ctype;
mod descriptors;
mod file_use;
mod files;
mod format;
mod heap;
mod library;
mod line;
mod math;
mod numbers;
mod print;
mod process;
mod read;
mod scan;
mod search;
mod stream;
mod strings;

use std::sync::LazyLock;

use instrument::Effects;
use ir::Program;
use rustc_hash::FxHashMap;
use symbolic::{Binding, Environment, Extension, FileRole, Machine, Spec, Value};

use crate::descriptors::Descriptors;
use crate::file_use::FileUse;
use crate::library::Library;

const FAMILIES: &[&[Spec]] = &[
    compare::SPECS,
    control::SPECS,
    ctype::SPECS,
    files::SPECS,
    heap::SPECS,
    math::SPECS,
    numbers::SPECS,
    print::SPECS,
    process::SPECS,
    read::SPECS,
    scan::SPECS,
    search::SPECS,
    strings::SPECS,
];

pub fn find(name: &str) -> Option<Binding> {
    described(name).filter(|binding| binding.spec.is_modelled)
}

fn described(name: &str) -> Option<Binding> {
    static BY_NAME: LazyLock<FxHashMap<&str, Binding>> =
        LazyLock::new(|| FAMILIES.iter().copied().flatten().flat_map(Spec::bindings).collect());
    BY_NAME.get(ir::plain_name(name)).copied()
}

/// The C library of one program.
pub struct Libc {
    descriptors: Descriptors,
}

impl Libc {
    pub fn new(program: &Program) -> Libc {
        Libc {
            descriptors: Descriptors::new(
                program,
                FileUse::of(program, |name| described(name)?.spec.file_role),
            ),
        }
    }

    /// What this program may read back is not merely printed.
    pub fn effects(&self, spec: &Spec) -> Effects {
        let is_kept = self.descriptors.file_use.reads_back && spec.file_role == Some(FileRole::Prints);
        Effects { prints: spec.effects.prints && !is_kept, ..spec.effects }
    }
}

impl Extension for Libc {
    fn start(&self, environment: &mut Environment) {
        environment.add_part(Library::default());
        environment.add_part(self.descriptors.clone());
        environment.add_ledger(math::Probed::default());
    }

    fn leads_to_input(&self, m: &mut Machine, value: Value) -> bool {
        descriptors::is_input_stream(m, value)
    }
}
