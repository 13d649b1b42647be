//! What the lowering keeps for the function, and the scopes, that it is in.

use ir::{Case, Operand, RegId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Value;
use super::code::{Code, Label};
use crate::syntax::ast::*;
use crate::types::Type;

ir::id!(SymbolId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Run,
    /// The code is thrown away, and only types and constants matter.
    Unevaluated,
    /// As `Unevaluated`, for the contents of a global.
    Static,
}

/// The state of the function that is being lowered, or of file scope.
pub struct Frame<'a> {
    pub name: &'a str,
    pub result: Type,
    pub code: Code,
    pub mode: Mode,
    /// The code is under a cast to a signed type, as in `(int)(now - then)`, so unsigned numbers may go negative.
    pub means_to_wrap: bool,
    /// Signed overflow is defined.
    pub wraps: bool,
    pub scopes: Vec<Scope<'a>>,
    pub addressed: FxHashSet<&'a str>,
    pub flow: Flow<'a>,
    /// At file scope: the item, whether it has a body, and the type of its latest declarator.
    pub item: Option<usize>,
    pub is_definition: bool,
    pub declared: Option<Type>,
}

impl Frame<'_> {
    pub fn outside() -> Self {
        Frame {
            name: "",
            result: Type::VOID,
            code: Code::new(),
            mode: Mode::Unevaluated,
            means_to_wrap: false,
            wraps: false,
            scopes: Vec::new(),
            addressed: FxHashSet::default(),
            flow: Flow::default(),
            item: None,
            is_definition: false,
            declared: None,
        }
    }
}

/// The head of a definition.
pub struct Source<'a> {
    pub ty: Type,
    pub parameters: Vec<TypeName<'a>>,
    /// Those of old-style parameters.
    pub declarations: Vec<Declaration<'a>>,
}

#[derive(Clone, Copy)]
pub enum Binding {
    Typedef(Type),
    Enumerator(Value),
    Symbol(SymbolId),
    Register(RegId, Type),
    Memory(Operand, Type),
}

#[derive(Default)]
pub struct Scope<'a> {
    pub names: FxHashMap<&'a str, Binding>,
    pub tags: FxHashMap<&'a str, Type>,
}

#[derive(Default)]
pub struct Flow<'a> {
    /// A block's own `__label__`s hide those that come earlier.
    pub local_labels: Vec<(&'a str, Label)>,
    pub labels: FxHashMap<&'a str, Label>,
    /// The labels whose address is taken. The address of the nth is n + 1.
    pub addressed: Vec<&'a str>,
    /// The one block that all computed gotos pass, and the register that tells it where to go.
    pub dispatch: Option<(Label, RegId)>,
    pub breaks: Vec<Exit>,
    pub continues: Vec<Exit>,
    pub switches: Vec<Switch>,
    pub cleanups: Vec<Cleanup>,
    /// How many cleanups are pending at each label and how many scopes hold it, and the `goto`s that may run some.
    pub pending_at: FxHashMap<Label, (usize, usize)>,
    pub gotos: Vec<Goto>,
    /// How many functions were waiting when this one began.
    pub waiting_before: usize,
}

/// A label, and how many cleanups are pending there.
pub type Exit = (Label, usize);

pub struct Switch {
    pub ty: Type,
    pub cases: Vec<Case>,
    pub default: Option<Label>,
}

pub struct Goto {
    pub block: Label,
    pub target: Label,
    pub cleanups: Vec<Cleanup>,
    pub at: At,
}

/// What leaving a block does.
#[derive(Clone, Copy)]
pub enum Cleanup {
    /// A function, and the variable that it is given.
    Call(Value, Operand),
    /// A variable, and how many scopes hold it.
    End(Operand, usize),
    /// A variable whose declaration a jump may skip, so that it must not keep its value for the next time.
    Unset(Operand, usize),
}

impl Cleanup {
    pub fn is_call(&self) -> bool {
        matches!(self, Cleanup::Call(..))
    }

    /// Whether a jump to a label within so many scopes may leave the variable in place.
    pub fn may_last_at(&self, depth: usize) -> bool {
        matches!(*self, Cleanup::End(_, own) | Cleanup::Unset(_, own) if own <= depth)
    }
}
