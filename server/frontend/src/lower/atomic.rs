//! Atomic builtins, and accesses to `_Atomic` objects. Each is a plain load or store after an [`Op::Atomic`].

use ir::{Atomic, BinaryOp, Op, Operand, Ordering, Overflow, UnaryOp};

use super::context::Mode;
use super::place::{Located, Place};
use super::{Lowering, Value};
use crate::syntax::ast::*;
use crate::types::{Rank, Type};

impl<'a> Lowering<'a> {
    /// `None` if `name` is no atomic builtin.
    pub(super) fn atomic(&mut self, name: &str, arguments: &[Expr<'a>], at: At) -> Result<Option<Value>> {
        let mut families = ["__atomic_", "__c11_atomic_", "__sync_"].into_iter();
        let Some(short) = families.find_map(|family| name.strip_prefix(family)) else { return Ok(None) };
        let first = match (short, arguments.first()) {
            ("signal_fence", _) => return Ok(Some(self.nothing())),
            ("thread_fence" | "synchronize", order) => {
                let ordering = self.ordering(order)?;
                self.push(Op::Atomic(Atomic::Fence, ordering), at);
                return Ok(Some(self.nothing()));
            }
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
        let ordering = match short {
            "init" => Ordering::Relaxed,
            "lock_test_and_set" => Ordering::Acquire,
            "lock_release" => Ordering::Release,
            _ if name.starts_with("__sync_") => Ordering::Sequential,
            // The ordering of a failure comes last, and is no stronger.
            _ => self.ordering(arguments.iter().nth_back(usize::from(short.starts_with("compare"))))?,
        };
        let [load, store, update, commit] =
            [Atomic::Load, Atomic::Store, Atomic::Update, Atomic::Commit].map(|kind| (kind, ordering));
        let flag = Located { ty: self.types.int(Rank::Char, false), ..object };
        Ok(Some(match (short.trim_end_matches("_n"), &arguments[1..]) {
            ("load", [_]) => self.load_atomically(object, load, at)?,
            ("load", [result, _]) => {
                self.load_atomically(object, load, at).and_then(|value| self.put(result, value, at))?
            }
            ("store" | "init", [value, ..]) => {
                operand(self, value).and_then(|value| self.store_atomically(object, value, store, at))?;
                self.nothing()
            }
            ("clear" | "lock_release", _) => {
                let object = if short == "clear" { flag } else { object };
                self.store_atomically(object, self.constant(0, object.ty), store, at)?;
                self.nothing()
            }
            ("test_and_set", _) => {
                let old = self.load_atomically(flag, update, at)?;
                self.store_atomically(flag, self.constant(1, flag.ty), commit, at)?;
                self.convert(old, Type::BOOL, at)?
            }
            ("exchange" | "lock_test_and_set" | "swap", [value, rest @ ..]) => {
                let (new, old) = (operand(self, value)?, self.load_atomically(object, update, at)?);
                self.store_atomically(object, new, commit, at)?;
                if let (false, [result, ..]) = (by_value, rest) { self.put(result, old, at)? } else { old }
            }
            (
                "compare_exchange" | "compare_exchange_strong" | "compare_exchange_weak",
                [expected, new, ..],
            ) => {
                let (expected, new) = (self.pointed(expected)?, operand(self, new)?);
                let wanted = self.load(expected, at)?;
                self.compare_and_swap((object, ordering), (wanted, new), Some(expected), at)?.1
            }
            ("bool_compare_and_swap" | "val_compare_and_swap", [wanted, new, ..]) => {
                let values = (operand(self, wanted)?, operand(self, new)?);
                let (old, swapped) = self.compare_and_swap((object, ordering), values, None, at)?;
                if short.starts_with("bool") { swapped } else { old }
            }
            (_, [amount, ..]) => self.fetch(name, short, (object, ordering), amount, at)?,
            _ => return at.unsupported(format!("`{name}`")),
        }))
    }

    /// Compilers take one that is no constant for the strongest.
    fn ordering(&mut self, order: Option<&Expr<'a>>) -> Result<Ordering> {
        let value = order.map(|order| self.unevaluated(|this| this.value(order))).transpose()?;
        Ok(match value.and_then(|value| self.known(value)) {
            Some(0) => Ordering::Relaxed,
            Some(1 | 2) => Ordering::Acquire,
            Some(3) => Ordering::Release,
            Some(4) => Ordering::AcquireRelease,
            _ => Ordering::Sequential,
        })
    }

    pub(super) fn is_indivisible(&self, object: Located) -> bool {
        self.types.node(object.ty).is_indivisible && matches!(object.place, Place::Memory(_))
    }

    fn mark(&mut self, object: Located, (kind, ordering): (Atomic, Ordering), at: At) -> Located {
        if self.frame.mode == Mode::Run {
            self.push(Op::Atomic(kind, ordering), at);
        }
        let (node, plain) = (self.types.node(object.ty), self.types.unqualified(object.ty));
        Located { ty: self.types.qualified(plain, false, node.is_volatile), ..object }
    }

    pub(super) fn load_atomically(
        &mut self,
        object: Located,
        how: (Atomic, Ordering),
        at: At,
    ) -> Result<Value> {
        let object = self.mark(object, how, at);
        let value = self.load(object, at)?;
        if self.types.scalar(value.ty).is_some() || self.frame.mode != Mode::Run {
            return Ok(value);
        }
        let copy = Operand::Slot(self.temporary_slot(value.ty, at)?);
        self.store(Located::memory(value.ty, copy), value, at)?;
        Ok(Value { operand: copy, ..value })
    }

    pub(super) fn store_atomically(
        &mut self,
        object: Located,
        value: Value,
        how: (Atomic, Ordering),
        at: At,
    ) -> Result<Value> {
        let object = self.mark(object, how, at);
        self.store(object, value, at)
    }

    fn pointed(&mut self, pointer: &Expr<'a>) -> Result<Located> {
        self.value(pointer).and_then(|value| self.dereference(value, pointer.at))
    }

    fn put(&mut self, pointer: &Expr<'a>, value: Value, at: At) -> Result<Value> {
        let object = self.pointed(pointer)?;
        self.store(object, value, at).map(|_| self.nothing())
    }

    /// Gives the old value, and whether it was the wanted one. If not, it is stored in `expected`.
    fn compare_and_swap(
        &mut self,
        (object, ordering): (Located, Ordering),
        (wanted, new): (Value, Value),
        expected: Option<Located>,
        at: At,
    ) -> Result<(Value, Value)> {
        let old = self.load_atomically(object, (Atomic::Update, ordering), at)?;
        let same = self.operate("==", old, wanted, at)?;
        let [then, otherwise, end] = [(); 3].map(|()| self.frame.code.label());
        self.branch_on(same, then, otherwise, at)?;
        self.frame.code.start(then);
        self.store_atomically(object, new, (Atomic::Commit, ordering), at)?;
        self.push(Op::Jump(end), at);
        self.frame.code.start(otherwise);
        expected.map(|expected| self.store(expected, old, at)).transpose()?;
        self.place(end, at);
        Ok((old, self.convert(same, Type::BOOL, at)?))
    }

    fn fetch(
        &mut self,
        name: &str,
        short: &str,
        (object, ordering): (Located, Ordering),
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
        let (amount, old) =
            (self.value(amount)?, self.load_atomically(object, (Atomic::Update, ordering), at)?);
        let mut new = if name.starts_with("__c11") && self.types.pointee(old.ty).is_some() {
            self.operate(if operation == "add" { "+" } else { "-" }, old, amount, at)?
        } else {
            let amount = self.convert(amount, old.ty, at)?;
            Value { operand: self.binary(op, old.operand, amount.operand, at), ..old }
        };
        if operation == "nand" {
            new.operand = self.unary(UnaryOp::Not, new.operand, at);
        }
        self.store_atomically(object, new, (Atomic::Commit, ordering), at)?;
        Ok(if short.starts_with("fetch") { old } else { new })
    }
}
