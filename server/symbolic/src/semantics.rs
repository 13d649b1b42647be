//! What a program means beyond its own code: the models of the functions that it calls, and the extensions.

use ir::{Definition, FunctionId, Program};

use crate::machine::Extension;
use crate::spec::Binding;

pub struct Semantics {
    /// By `FunctionId`.
    bindings: Vec<Option<Binding>>,
    pub(crate) extensions: Vec<Box<dyn Extension>>,
}

impl Semantics {
    pub fn new(
        program: &Program,
        find: impl Fn(&str) -> Option<Binding>,
        extensions: Vec<Box<dyn Extension>>,
    ) -> Semantics {
        let bind = |function: &ir::Function| match function.definition {
            Definition::External => find(&function.name),
            _ => None,
        };
        Semantics { bindings: program.functions.iter().map(bind).collect(), extensions }
    }

    pub(crate) fn binding(&self, function: FunctionId) -> Option<Binding> {
        self.bindings[function.index()]
    }
}
