//! Atomic builtins. The checked program has one thread, so each is a plain load and store.

use ir::{BinaryOp, Overflow, UnaryOp};

use super::place::Located;
use super::{Lowering, Value};
use crate::syntax::ast::*;
use crate::types::{Rank, Type};

impl<'a> Lowering<'a> {
    /// `None` if `name` is no atomic builtin.
    pub(super) fn atomic(&mut self, name: &str, arguments: &[Expr<'a>], at: At) -> Result<Option<Value>> {
        let mut families = ["__atomic_", "__c11_atomic_", "__sync_"].into_iter();
        let Some(short) = families.find_map(|family| name.strip_prefix(family)) else { return Ok(None) };
        let first = match (short, arguments.first()) {
            ("thread_fence" | "signal_fence" | "synchronize", _) => return Ok(Some(self.nothing())),
            ("always_lock_free" | "is_lock_free", _) => return Ok(Some(self.constant(1, Type::BOOL))),
            (_, Some(first)) => first,
            (_, None) => return at.unsupported(format!("`{name}`")),
        };
        let object = self.pointed(first)?;
        let by_value = !name.starts_with("__atomic_") || short.ends_with("_n");
        let operand = |this: &mut Self, expr: &Expr<'a>| {
            let value = if by_value {
                this.value(expr)?
            } else {
                this.pointed(expr).and_then(|o| this.load(o, at))?
            };
            this.convert(value, object.ty, at)
        };
        Ok(Some(match (short.trim_end_matches("_n"), &arguments[1..]) {
            ("load", [_]) => self.load(object, at)?,
            ("load", [result, _]) => self.load(object, at).and_then(|value| self.put(result, value, at))?,
            ("store" | "init", [value, ..]) => {
                operand(self, value).and_then(|value| self.store(object, value, at))?;
                self.nothing()
            }
            ("clear", _) => {
                let flag = Located { ty: self.types.int(Rank::Char, false), ..object };
                self.store(flag, self.constant(0, flag.ty), at).map(|_| self.nothing())?
            }
            ("lock_release", _) => {
                self.store(object, self.constant(0, object.ty), at).map(|_| self.nothing())?
            }
            ("test_and_set", _) => {
                let flag = Located { ty: self.types.int(Rank::Char, false), ..object };
                let old = self.load(flag, at)?;
                self.store(flag, self.constant(1, flag.ty), at)?;
                self.convert(old, Type::BOOL, at)?
            }
            ("exchange" | "lock_test_and_set" | "swap", [value, rest @ ..]) => {
                let (new, old) = (operand(self, value)?, self.load(object, at)?);
                self.store(object, new, at)?;
                if let (false, [result, ..]) = (by_value, rest) { self.put(result, old, at)? } else { old }
            }
            (
                "compare_exchange" | "compare_exchange_strong" | "compare_exchange_weak",
                [expected, new, ..],
            ) => {
                let (expected, new) = (self.pointed(expected)?, operand(self, new)?);
                let wanted = self.load(expected, at)?;
                let (old, swapped) = self.compare_and_swap(object, wanted, new, at)?;
                self.store(expected, old, at)?;
                swapped
            }
            ("bool_compare_and_swap" | "val_compare_and_swap", [wanted, new, ..]) => {
                let (wanted, new) = (operand(self, wanted)?, operand(self, new)?);
                let (old, swapped) = self.compare_and_swap(object, wanted, new, at)?;
                if short.starts_with("bool") { swapped } else { old }
            }
            (_, [amount, ..]) => self.fetch(name, short, object, amount, at)?,
            _ => return at.unsupported(format!("`{name}`")),
        }))
    }

    fn pointed(&mut self, pointer: &Expr<'a>) -> Result<Located> {
        self.value(pointer).and_then(|value| self.dereference(value, pointer.at))
    }

    fn put(&mut self, pointer: &Expr<'a>, value: Value, at: At) -> Result<Value> {
        let object = self.pointed(pointer)?;
        self.store(object, value, at).map(|_| self.nothing())
    }

    fn compare_and_swap(
        &mut self,
        object: Located,
        wanted: Value,
        new: Value,
        at: At,
    ) -> Result<(Value, Value)> {
        let old = self.load(object, at)?;
        let same = self.operate("==", old, wanted, at)?;
        let [then, end] = [(); 2].map(|()| self.frame.code.label());
        self.branch_on(same, then, end, at)?;
        self.frame.code.start(then);
        self.store(object, new, at)?;
        self.place(end, at);
        Ok((old, self.convert(same, Type::BOOL, at)?))
    }

    fn fetch(
        &mut self,
        name: &str,
        short: &str,
        object: Located,
        amount: &Expr<'a>,
        at: At,
    ) -> Result<Value> {
        let operation =
            short.replace("fetch_and_", "").replace("_and_fetch", "").replace("fetch", "").replace('_', "");
        let op = match operation.as_str() {
            _ if self.types.scalar(object.ty).is_none_or(|ty| ty.is_float()) => None,
            "add" => Some(BinaryOp::Add(Overflow::Ignored)),
            "sub" => Some(BinaryOp::Sub(Overflow::Ignored)),
            "and" | "nand" => Some(BinaryOp::And),
            "or" => Some(BinaryOp::Or),
            "xor" => Some(BinaryOp::Xor),
            _ => None,
        };
        let Some(op) = op else { return at.unsupported(format!("`{name}`")) };
        let (amount, old) = (self.value(amount)?, self.load(object, at)?);
        let mut new = if name.starts_with("__c11") && self.types.pointee(old.ty).is_some() {
            self.operate(if operation == "add" { "+" } else { "-" }, old, amount, at)?
        } else {
            let amount = self.convert(amount, old.ty, at)?;
            Value { operand: self.binary(op, old.operand, amount.operand, at), ..old }
        };
        if operation == "nand" {
            new.operand = self.unary(UnaryOp::Not, new.operand, at);
        }
        self.store(object, new, at)?;
        Ok(if short.starts_with("fetch") { old } else { new })
    }
}
