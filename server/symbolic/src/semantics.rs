//! What a program means beyond its own code: the models of the functions that it calls, and the extensions.

use ir::{Definition, FunctionId, Program};

use crate::guide::Step;
use crate::machine::{Extension, Machine};
use crate::spec::{Binding, Call, Returned};

/// Makes a call in place of its model.
pub type Dispatch = fn(&mut Machine, &mut Call) -> Step<Returned>;

pub struct Semantics {
    /// It is given the calls of the functions that may fail.
    pub(crate) on_fallible: Dispatch,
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
        Semantics {
            on_fallible: |m, call| call.run_model(m),
            bindings: program.functions.iter().map(bind).collect(),
            extensions,
        }
    }

    pub fn with_failures(self, on_fallible: Dispatch) -> Semantics {
        Semantics { on_fallible, ..self }
    }

    /// For a function that turns out to be defined nowhere.
    pub fn bind(&mut self, function: FunctionId, binding: Binding) {
        self.bindings[function.index()].get_or_insert(binding);
    }

    pub(crate) fn binding(&self, function: FunctionId) -> Option<Binding> {
        self.bindings[function.index()]
    }
}
