//! `_Generic`, and the builtins that are no function of the C library.

use ir::{BinaryOp, Comparison, Op, Operand, Overflow, Raw, Ty, UnaryOp};

use super::emit::int;
use super::place::Located;
use super::{Lowering, Value, fold};
use crate::syntax::ast::*;
use crate::types::{Kind, Rank, Type};

/// The size of a `va_list`.
const LIST_BYTES: u64 = 24;

impl<'a> Lowering<'a> {
    /// `None` if `name` is an ordinary function.
    pub(super) fn builtin(&mut self, name: &str, arguments: &[Expr<'a>], at: At) -> Result<Option<Located>> {
        let short = match name.strip_prefix("__builtin_") {
            Some(short) => short,
            None if name == "_Generic" => return self.generic(arguments, at).map(Some),
            None if name == "alloca" => name,
            None => return Ok(self.atomic(name, arguments, at)?.map(|value| self.located(value))),
        };
        let value = match (short, arguments) {
            ("choose_expr", [condition, a, b]) => {
                let chosen = if self.integer(condition)? != 0 { a } else { b };
                return self.locate(chosen).map(Some);
            }
            ("expect" | "expect_with_probability", [value, ..]) => {
                self.value(value).and_then(|v| self.convert(v, Type::LONG, at))?
            }
            ("assume_aligned" | "extract_return_addr", [pointer, ..]) => {
                self.value_as(pointer, Type::ADDRESS)?
            }
            ("prefetch" | "va_end", [first, ..]) => self.effect(first).map(|()| self.nothing())?,
            ("assume" | "ia32_pause" | "arm_nop" | "arm_dmb" | "arm_dsb" | "arm_isb", _) => self.nothing(),
            ("trap" | "unreachable", []) => self.call_abort(at)?,
            ("constant_p", [value]) => {
                let value = self.unevaluated(|this| this.value(value))?;
                self.constant(matches!(value.operand, Operand::Const(..)).into(), Type::INT)
            }
            ("object_size" | "dynamic_object_size", [_, kind]) => {
                let unknown = if self.integer(kind)? < 2 { -1 } else { 0 };
                self.constant(unknown, Type::SIZE)
            }
            ("types_compatible_p", [a, b]) => {
                let (a, b) = (self.type_of(a)?, self.type_of(b)?);
                let (a, b) = (self.types.unqualified(a), self.types.unqualified(b));
                let same = self.types.compatible(a, b);
                self.constant(same.into(), Type::INT)
            }
            ("offsetof", [record, path]) => {
                let record = Located::memory(self.type_of(record)?, int(0, Ty::Ptr));
                let member = self.follow(record, path)?;
                let address = self.address(member, at)?;
                Value { ty: Type::SIZE, operand: self.resize(address, false, self.types.abi.word(), at) }
            }
            ("alloca" | "alloca_with_align", [size, ..]) => {
                let size = self.value_as(size, Type::SIZE)?.operand;
                let size = self.resize(size, false, Ty::I64, at);
                Value {
                    ty: Type::ADDRESS,
                    operand: self.define(Ty::Ptr, at, |to| Op::Alloca { to, size, array: None }),
                }
            }
            ("va_start" | "c23_va_start", [list, ..]) => {
                let list = self.value(list)?.operand;
                self.push(Op::VaStart { list }, at);
                self.nothing()
            }
            ("va_copy", [to, from]) => {
                let (to, from) = (self.value(to)?.operand, self.value(from)?.operand);
                self.push(Op::Copy { to, from, size: LIST_BYTES }, at);
                self.nothing()
            }
            ("va_arg", [list, ty]) => {
                let (list, ty) = (self.value(list)?.operand, self.type_of(ty)?);
                self.receive(ty, at, |to| to.map_or(Op::Unreachable, |to| Op::VaArg { to, list }))?
            }
            (_, [a, b, result]) if short.ends_with("_overflow") => self.checked(short, a, b, result, at)?,
            ("strlen", [text @ Expr { kind: ExprKind::String, .. }]) => {
                let (_, bytes) = self.string_bytes(text.at);
                self.constant(bytes.iter().take_while(|&&byte| byte != 0).count() as i128, Type::SIZE)
            }
            _ => match self.bit_builtin(short, arguments, at)? {
                Some(value) => value,
                None => {
                    return Ok(self.float_builtin(short, arguments, at)?.map(|value| self.located(value)));
                }
            },
        };
        Ok(Some(self.located(value)))
    }

    fn generic(&mut self, arguments: &[Expr<'a>], at: At) -> Result<Located> {
        let Some((control, choices)) = arguments.split_first() else {
            return at.unsupported("an empty `_Generic`");
        };
        let ty = self.type_of(control)?;
        let ty = self.types.decayed(ty);
        let ty = self.types.unqualified(ty);
        let mut chosen = None;
        for choice in choices.chunks_exact(2) {
            let ExprKind::Type(name) = &choice[0].kind else {
                chosen = chosen.or(Some(&choice[1]));
                continue;
            };
            let candidate = self.type_name(name)?;
            if self.types.compatible(ty, candidate) {
                chosen = Some(&choice[1]);
            }
        }
        chosen.map_or_else(|| at.unsupported("a `_Generic` with no match"), |chosen| self.locate(chosen))
    }

    /// The member that the second argument of `offsetof` names.
    fn follow(&mut self, record: Located, path: &Expr<'a>) -> Result<Located> {
        match &path.kind {
            ExprKind::Name(name) => self.member(record, name, path.at),
            ExprKind::Member { base, name, arrow: false } => {
                self.follow(record, base).and_then(|base| self.member(base, name, path.at))
            }
            ExprKind::Index(base, index) => {
                let array = self.follow(record, base)?;
                let first =
                    Value { ty: self.types.decayed(array.ty), operand: self.address(array, path.at)? };
                let index = self.value(index)?;
                self.operate("+", first, index, path.at)
                    .and_then(|element| self.dereference(element, path.at))
            }
            _ => path.at.unsupported("this form of `offsetof`"),
        }
    }

    /// `__builtin_add_overflow` and its kin, computed in 128 bits.
    fn checked(
        &mut self,
        name: &str,
        a: &Expr<'a>,
        b: &Expr<'a>,
        result: &Expr<'a>,
        at: At,
    ) -> Result<Value> {
        let pointer = self.value(result)?;
        let object = self.dereference(pointer, at)?;
        let wide = self.types.int(Rank::Int128, true);
        let is_typed = !matches!(name, "add_overflow" | "sub_overflow" | "mul_overflow");
        let mut operands = [int(0, Ty::I128); 2];
        for (operand, expr) in operands.iter_mut().zip([a, b]) {
            let value = if is_typed { self.value_as(expr, object.ty)? } else { self.value(expr)? };
            if [value.ty, object.ty].iter().any(|&ty| self.types.size(ty) > Some(8)) {
                return at.unsupported("checked arithmetic on 128 bits");
            }
            *operand = self.convert(value, wide, at)?.operand;
        }
        let op = match name {
            _ if name.contains("add") => BinaryOp::Add,
            _ if name.contains("sub") => BinaryOp::Sub,
            _ => BinaryOp::Mul,
        };
        let exact =
            Value { ty: wide, operand: self.binary(op(Overflow::Ignored), operands[0], operands[1], at) };
        let kept = self.convert(exact, object.ty, at)?;
        self.store(object, kept, at)?;
        let differs = self.operate("!=", kept, exact, at)?;
        self.convert(differs, Type::BOOL, at)
    }

    fn bit_builtin(&mut self, name: &str, arguments: &[Expr<'a>], at: At) -> Result<Option<Value>> {
        let suffixed = match name.len() - name.trim_end_matches('l').len() {
            0 => Rank::Int,
            1 => self.types.rank(Rank::Long),
            _ => self.types.rank_of_64_bits(),
        };
        let (op, rank) = match name.trim_end_matches('l') {
            "bswap16" => (UnaryOp::ByteSwap, Rank::Short),
            "bswap32" => (UnaryOp::ByteSwap, Rank::Int),
            "bswap64" => (UnaryOp::ByteSwap, self.types.rank_of_64_bits()),
            "bswap128" => (UnaryOp::ByteSwap, Rank::Int128),
            "clz" => (UnaryOp::LeadingZeros, suffixed),
            "ctz" => (UnaryOp::TrailingZeros, suffixed),
            "popcount" | "parity" => (UnaryOp::CountOnes, suffixed),
            _ => return Ok(None),
        };
        let ([argument], ty) = (arguments, self.types.int(rank, false)) else { return Ok(None) };
        let operand = self.value_as(argument, ty)?.operand;
        let mut operand = self.unary(op, operand, at);
        if name.starts_with("parity") {
            operand = self.binary(BinaryOp::And, operand, int(1, rank.ty()), at);
        }
        self.convert(Value { ty, operand }, if op == UnaryOp::ByteSwap { ty } else { Type::INT }, at)
            .map(Some)
    }

    fn float(&mut self, text: &str, scalar: Ty) -> Value {
        let bits = fold::parse_float(text, scalar).expect("these constants are well formed");
        Value { ty: self.types.plain(Kind::Float(scalar)), operand: Operand::Const(Raw(bits), scalar) }
    }

    fn float_builtin(&mut self, name: &str, arguments: &[Expr<'a>], at: At) -> Result<Option<Value>> {
        Ok(Some(match (name, arguments) {
            ("inf" | "huge_val", []) => self.float("inf", Ty::F64),
            ("inff" | "huge_valf", []) => self.float("inf", Ty::F32),
            ("infl" | "huge_vall", []) => self.float("inf", self.types.long_double()),
            ("nan", [_]) => self.float("nan", Ty::F64),
            ("nanf", [_]) => self.float("nan", Ty::F32),
            ("nanl", [_]) => self.float("nan", self.types.long_double()),
            (
                "isgreater" | "isgreaterequal" | "isless" | "islessequal" | "islessgreater" | "isunordered",
                [a, b],
            ) => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                let tests: &[_] = match name {
                    "isgreater" => &[(">", a, b)],
                    "isgreaterequal" => &[(">=", a, b)],
                    "isless" => &[("<", a, b)],
                    "islessequal" => &[("<=", a, b)],
                    "islessgreater" => &[("<", a, b), (">", a, b)],
                    _ => &[("!=", a, a), ("!=", b, b)],
                };
                self.any(tests, at)?
            }
            ("signbit" | "signbitf" | "signbitl", [value]) => {
                let value = self.value(value)?;
                let slot = Operand::Slot(self.temporary_slot(value.ty, at)?);
                self.store(Located::memory(value.ty, slot), value, at)?;
                let address = self.displace(slot, u64::from(self.ty(value.operand).bytes()) - 1, at);
                let top = self.define(Ty::I8, at, |to| Op::Load { to, address, volatile: false });
                Value {
                    ty: Type::INT,
                    operand: self.compare(Comparison::SignedLess, top, int(0, Ty::I8), at),
                }
            }
            (
                "isnan" | "isinf" | "isinf_sign" | "isfinite" | "isnormal" | "fpclassify",
                [kinds @ .., value],
            ) => {
                let value = self.value(value)?;
                self.classify(name, kinds, value, at)?
            }
            _ => return Ok(None),
        }))
    }

    fn any(&mut self, tests: &[(&str, Value, Value)], at: At) -> Result<Value> {
        tests.iter().try_fold(self.constant(0, Type::INT), |any, &(operator, a, b)| {
            let holds = self.operate(operator, a, b, at)?;
            self.operate("|", any, holds, at)
        })
    }

    /// `kinds` are the answers of `fpclassify`: NaN, infinite, normal, subnormal and zero.
    fn classify(&mut self, name: &str, kinds: &[Expr<'a>], x: Value, at: At) -> Result<Value> {
        let Kind::Float(scalar) = self.types.kind(x.ty) else {
            return at.unsupported("the class of what is no float");
        };
        let least = match scalar {
            Ty::F32 => "0x1p-126",
            Ty::F64 => "0x1p-1022",
            _ => "0x1p-16382",
        };
        let [high, low, above, below, zero] =
            ["inf", "-inf", least, &format!("-{least}"), "0"].map(|text| self.float(text, scalar));
        let tests: [&[_]; 4] = [
            &[("!=", x, x)],
            &[("==", x, high), ("==", x, low)],
            &[(">=", x, above), ("<=", x, below)],
            &[("==", x, zero)],
        ];
        // Each answer is a constant plus a multiple of each test. An infinity passes the third test too.
        let (base, weights) = match (name, kinds) {
            ("isnan", _) => (0, [1, 0, 0, 0]),
            ("isinf", _) => (0, [0, 1, 0, 0]),
            ("isfinite", _) => (1, [-1, -1, 0, 0]),
            ("isnormal", _) => (0, [0, -1, 1, 0]),
            ("fpclassify", [_, _, _, _, _]) => {
                let kinds = kinds.iter().map(|kind| self.integer(kind)).collect::<Result<Vec<_>>>()?;
                (
                    kinds[3],
                    [kinds[0] - kinds[3], kinds[1] - kinds[2], kinds[2] - kinds[3], kinds[4] - kinds[3]],
                )
            }
            _ => {
                let (up, down) = (self.operate("==", x, high, at)?, self.operate("==", x, low, at)?);
                return self.operate("-", up, down, at);
            }
        };
        let mut sum = int(base, Ty::I32);
        for (test, weight) in tests.into_iter().zip(weights).filter(|&(_, weight)| weight != 0) {
            let holds = self.any(test, at)?.operand;
            let term = self.binary(BinaryOp::Mul(Overflow::Ignored), holds, int(weight, Ty::I32), at);
            sum = self.binary(BinaryOp::Add(Overflow::Ignored), sum, term, at);
        }
        Ok(Value { ty: Type::INT, operand: sum })
    }
}
