//! Lets the checks of the `checks` crate see a run.

use checks::{Check, Number, Operation, Run};
use ir::{BinaryOp, Comparison};

use crate::machine::{Machine, operator};
use crate::value::Value;
use crate::{Step, Stop};

struct Checking<'m, 'a, 'p> {
    machine: &'m mut Machine<'a, 'p>,
    check: Check,
}

/// Makes each check of the operation.
#[inline]
pub fn check(machine: &mut Machine, operation: Operation<Value>) -> Step {
    Check::all(&mut Checking { machine, check: Check::ALL[0] }, |run, check| run.check = check, operation)
}

impl Number for Value {
    fn bits(self) -> u128 {
        self.bits
    }

    fn width(self) -> u32 {
        self.width
    }

    fn is_set(self) -> bool {
        self.uninit == 0
    }

    fn signed(self) -> i128 {
        solver::signed(self.bits, self.width)
    }

    fn like(self, bits: u128) -> Value {
        Value::new(bits, self.width)
    }
}

impl Run for Checking<'_, '_, '_> {
    type Value = Value;
    type Stop = Stop;

    #[inline]
    fn is_watched(&self) -> bool {
        self.machine.site().checks.contains(self.check)
    }

    fn compute(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.machine.binary(operator(op), a, b)
    }

    fn compare(&mut self, op: Comparison, a: Value, b: Value) -> Value {
        self.machine.comparison(op, a, b)
    }

    #[inline]
    fn overflows(&mut self, op: BinaryOp, is_signed: bool, a: Value, b: Value) -> Value {
        self.machine.overflows(operator(op), is_signed, a, b)
    }

    #[inline]
    fn fault_if(&mut self, condition: Value, describe: impl FnOnce() -> (u32, String)) -> Step {
        if !self.machine.fails(self.check, condition)? {
            return Ok(());
        }
        let (cwe, message) = describe();
        Err(self.machine.fail(self.check, cwe, message))
    }
}
