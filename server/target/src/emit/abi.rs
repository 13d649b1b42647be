//! The System V calling convention: where arguments and results travel.

use ir::{Class, Passing, Ty};

use super::place::{Gpr, R8, R9, RAX, RCX, RDI, RDX, RSI};

pub const INTEGER_ARGUMENTS: [Gpr; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub const SSE_ARGUMENTS: usize = 8;

/// The register that carries eight bytes of a value.
#[derive(Clone, Copy)]
pub enum Carrier {
    Integer(Gpr),
    Sse(usize),
}

pub enum Route {
    Registers(Vec<Carrier>),
    /// At this offset among the arguments on the stack.
    Stack(u64),
}

/// The class of each eight bytes, or `None` for a value that travels in memory.
pub fn classes(passing: Passing) -> Option<Vec<Class>> {
    match passing {
        Passing::Scalar(Ty::F80) => None,
        Passing::Scalar(Ty::F32 | Ty::F64) => Some(vec![Class::Sse]),
        Passing::Scalar(Ty::I128) => Some(vec![Class::Integer; 2]),
        Passing::Scalar(_) => Some(vec![Class::Integer]),
        Passing::Record(shape) => Some(shape.classes?.into_iter().take(words(passing) as usize).collect()),
    }
}

pub fn words(passing: Passing) -> u64 {
    match passing {
        Passing::Scalar(ty) => u64::from(ty.bytes()).div_ceil(8),
        Passing::Record(shape) => shape.size.div_ceil(8),
    }
}

pub fn stack_alignment(passing: Passing) -> u64 {
    match passing {
        Passing::Scalar(Ty::F80 | Ty::I128) => 16,
        Passing::Scalar(_) => 8,
        Passing::Record(shape) => u64::from(shape.align).clamp(8, 16),
    }
}

/// Whether the caller passes the address for the result as a hidden first argument.
pub fn returns_in_memory(result: Option<Passing>) -> bool {
    matches!(result, Some(Passing::Record(shape)) if shape.classes.is_none())
}

/// Empty for a result that travels in memory or on the x87 stack.
pub fn result_carriers(result: Passing) -> Vec<Carrier> {
    let (mut integers, mut sses) = ([RAX, RDX].into_iter(), 0..);
    let carrier = |class| match class {
        Class::Integer => integers.next().map(Carrier::Integer),
        Class::Sse => sses.next().map(Carrier::Sse),
    };
    classes(result).into_iter().flatten().filter_map(carrier).collect()
}

/// What the arguments so far have used up.
pub struct Router {
    pub integers: usize,
    pub sses: usize,
    pub stack: u64,
}

impl Router {
    pub fn new(result: Option<Passing>) -> Router {
        Router { integers: usize::from(returns_in_memory(result)), sses: 0, stack: 0 }
    }

    pub fn route(&mut self, passing: Passing) -> Route {
        let fits = |classes: &Vec<Class>| {
            let sses = classes.iter().filter(|&&class| class == Class::Sse).count();
            self.sses + sses <= SSE_ARGUMENTS
                && self.integers + classes.len() - sses <= INTEGER_ARGUMENTS.len()
        };
        let Some(classes) = classes(passing).filter(fits) else {
            let offset = self.stack.next_multiple_of(stack_alignment(passing));
            self.stack = offset + 8 * words(passing);
            return Route::Stack(offset);
        };
        let carrier = |class| match class {
            Class::Integer => {
                self.integers += 1;
                Carrier::Integer(INTEGER_ARGUMENTS[self.integers - 1])
            }
            Class::Sse => {
                self.sses += 1;
                Carrier::Sse(self.sses - 1)
            }
        };
        Route::Registers(classes.into_iter().map(carrier).collect())
    }
}
