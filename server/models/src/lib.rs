//! Models of the C library, one file for each family. A function is a model and a line in its family's `SPECS`.

mod compare;
mod contents;
mod control;
mod ctype;
mod described;
mod descriptors;
mod errno;
mod errors;
mod fact;
mod failures;
mod file_use;
mod files;
mod format;
mod heap;
mod library;
mod line;
mod maps;
mod math;
mod numbers;
mod paths;
mod print;
mod private;
mod process;
mod read;
mod registers;
mod roles;
mod scan;
mod search;
mod shell;
mod sockets;
mod stream;
mod strings;
mod world;

use std::sync::LazyLock;

use instrument::Effects;
use ir::Program;
use rustc_hash::FxHashMap;
use symbolic::{Binding, Cause, Environment, Extension, Fault, FileRole, Machine, Spec, Stop, Value};

pub use crate::described::STUB;
use crate::descriptors::Descriptors;
pub use crate::errno::exchange as exchange_errno;
use crate::failures::Failures;
pub use crate::failures::call as call_fallible;
use crate::file_use::FileUse;
use crate::library::Library;
pub use crate::private::Private;

const FAMILIES: &[&[Spec]] = &[
    compare::SPECS,
    control::SPECS,
    ctype::SPECS,
    described::SPECS,
    errno::SPECS,
    errors::SPECS,
    failures::SPECS,
    files::SPECS,
    heap::SPECS,
    maps::SPECS,
    math::SPECS,
    numbers::SPECS,
    paths::SPECS,
    print::SPECS,
    process::SPECS,
    read::SPECS,
    registers::SPECS,
    scan::SPECS,
    search::SPECS,
    shell::SPECS,
    sockets::SPECS,
    strings::SPECS,
    world::SPECS,
];

pub fn find(name: &str) -> Option<Binding> {
    static BY_NAME: LazyLock<FxHashMap<&str, Binding>> =
        LazyLock::new(|| FAMILIES.iter().copied().flatten().flat_map(Spec::bindings).collect());
    BY_NAME.get(ir::plain_name(name)).copied()
}

/// The C library of one program.
pub struct Libc {
    descriptors: Descriptors,
    failures: Failures,
}

impl Libc {
    pub fn new(program: &Program, may_fail: bool) -> Libc {
        let file_use = FileUse::of(program, |name| find(name)?.spec.file_role);
        Libc { descriptors: Descriptors::new(program, file_use), failures: Failures::new(may_fail) }
    }

    /// The functions that input is to make fail.
    pub fn fallible(&self, program: &Program) -> Vec<(ir::FunctionId, instrument::Injection)> {
        if self.failures.may_yet_fail() { failures::fallible(program, find) } else { Vec::new() }
    }

    /// What this program may read back is not merely printed.
    pub fn effects(&self, spec: &Spec) -> Effects {
        let is_kept = self.descriptors.file_use.reads_back && spec.file_role == Some(FileRole::Prints);
        Effects { prints: spec.effects.prints && !is_kept, ..spec.effects }
    }
}

impl Extension for Libc {
    fn start(&self, environment: &mut Environment) {
        environment.add_part(Library::new());
        environment.add_part(self.descriptors.clone());
        environment.add_part(self.failures.clone());
        environment.add_part(errors::Habits::default());
        environment.add_ledger(failures::Numbered::default());
        environment.add_ledger(math::Probed::default());
        environment.add_ledger(registers::Registers::default());
    }

    /// A program that aborts once a call has failed means to. If it aborts without that too, another path shows it.
    fn dismiss(&self, m: &mut Machine, fault: &Fault) -> Option<Stop> {
        let aborts = fault.cause == Cause::Abort && fault.key.check == checks::Check::Crash;
        (aborts && m.part::<Failures>().has_failed)
            .then_some(Stop::Excluded)
            .or_else(|| registers::dismiss(m, fault))
    }

    fn annotate(&self, m: &Machine, fault: &mut Fault) {
        registers::annotate(m, fault);
    }

    fn leads_to_input(&self, m: &mut Machine, value: Value) -> bool {
        descriptors::is_followed_stream(m, value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_function_has_two_specs() {
        let mut names: Vec<&str> =
            FAMILIES.iter().copied().flatten().flat_map(Spec::bindings).map(|own| own.0).collect();
        names.sort_unstable();
        assert_eq!(Vec::from_iter(names.windows(2).filter(|pair| pair[0] == pair[1])), Vec::<&[&str]>::new());
    }
}
