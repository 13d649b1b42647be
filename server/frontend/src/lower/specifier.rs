//! Builds types from specifiers, declarators and attributes.

use ir::{BinaryOp, Operand, Overflow, Raw, Rvalue, Ty};

use super::{Lowering, Value};
use crate::lower::context::Binding;
use crate::syntax::ast::*;
use crate::types::*;

pub fn find<'t, 'a>(lists: [&'t [Attribute<'a>]; 2], name: &str) -> Option<&'t Attribute<'a>> {
    lists.into_iter().flatten().find(|attribute| attribute.name == name)
}

impl<'a> Lowering<'a> {
    pub(super) fn type_name(&mut self, name: &TypeName<'a>) -> Result<Type> {
        let base = self.base_type(&name.specifiers)?;
        self.declared_type(base, &name.specifiers, &name.declarator)
    }

    pub(super) fn base_type(&mut self, specifiers: &Specifiers<'a>) -> Result<Type> {
        let has = |keyword| specifiers.has(keyword);
        let mut ty = if has("struct") || has("union") {
            self.record(specifiers)?
        } else if has("enum") {
            self.enumeration(specifiers)?
        } else if let Some(operand) = &specifiers.operand {
            self.type_of(operand)?
        } else if let Some(name) = specifiers.name {
            let Some(Binding::Typedef(ty)) = self.lookup(name) else {
                return specifiers.at.unsupported(format!("the type `{name}`"));
            };
            // On the other machines a `va_list` is no array, so it is passed by value.
            if name == "__builtin_va_list" && self.types.abi.is_foreign() {
                self.types.innermost(ty)
            } else {
                ty
            }
        } else {
            let kind = self.keyword_kind(specifiers);
            self.types.plain(kind)
        };
        if has("_Complex") {
            let (size, align) = (2 * self.types.size(ty).unwrap_or(0), self.types.align(ty));
            ty = self.types.plain(Kind::Opaque { what: "complex numbers", size, align });
        }
        let is_lock_free = |size: u64| size.is_power_of_two() && size <= 16;
        if has("_Atomic")
            && self
                .types
                .size(ty)
                .is_some_and(|size| is_lock_free(size) && size > self.types.align(ty).into())
        {
            ty = self.types.intern(Node { is_atomic: true, ..self.types.node(ty) });
        }
        let ty = self.types.indivisible(ty, has("_Atomic"));
        Ok(self.types.qualified(ty, has("const"), has("volatile")))
    }

    fn keyword_kind(&self, specifiers: &Specifiers) -> Kind {
        let has = |keyword| specifiers.has(keyword);
        let longs = specifiers.keywords.iter().filter(|&&keyword| keyword == "long").count();
        let (rank, signed) = match longs {
            _ if has("void") => return Kind::Void,
            _ if has("float") => return Kind::Float(Ty::F32),
            _ if has("double") || has("_Complex") && !has("int") => {
                return Kind::Float(if longs == 0 { Ty::F64 } else { self.types.long_double() });
            }
            _ if has("_Bool") => (Rank::Bool, false),
            _ if has("char") && (has("signed") || has("unsigned")) => (Rank::Char, true),
            _ if has("char") => (Rank::PlainChar, !self.tokens.dialect.unsigned_char),
            _ if has("short") => (Rank::Short, true),
            _ if has("__int128") => (Rank::Int128, true),
            0 => (Rank::Int, true),
            1 => (self.types.rank(Rank::Long), true),
            _ => (Rank::LongLong, true),
        };
        Kind::Int { rank, signed: signed && !has("unsigned") }
    }

    pub(super) fn declared_type(
        &mut self,
        base: Type,
        specifiers: &Specifiers<'a>,
        declarator: &Declarator<'a>,
    ) -> Result<Type> {
        let attributes = [&specifiers.attributes[..], &declarator.attributes];
        let mut ty = self.with_mode(base, attributes, specifiers.at)?;
        for step in &declarator.steps {
            ty = match step {
                Step::Pointer { is_const, is_volatile, is_atomic } => {
                    let pointer = self.types.pointer(ty);
                    let pointer = self.types.indivisible(pointer, *is_atomic);
                    self.types.qualified(pointer, *is_const, *is_volatile)
                }
                Step::Array(length) => {
                    let length =
                        length.as_ref().map_or(Ok(Length::Unknown), |length| self.length(ty, length))?;
                    // gcc aligns an array of atomic structs as it does one of plain structs.
                    let is_atomic = self.types.node(ty).is_atomic && self.tokens.dialect.clang;
                    let element = self.types.intern(Node { is_atomic, ..self.types.node(ty) });
                    self.types.plain(Kind::Array(element, length))
                }
                Step::Function { parameters, variadic } => self.function_type(ty, parameters, *variadic)?,
            };
        }
        Ok(ty)
    }

    fn with_mode(&mut self, base: Type, attributes: [&[Attribute<'a>]; 2], at: At) -> Result<Type> {
        let argument = |name| find(attributes, name).and_then(|attribute| attribute.argument.as_ref());
        let opaque = |what, size: u64| Kind::Opaque { what, size, align: size.clamp(1, 64) as u32 };
        let kind = if let Some(bytes) = argument("vector_size") {
            opaque("vectors", self.integer(bytes)? as u64)
        } else if let Some(count) = argument("ext_vector_type") {
            opaque(
                "vectors",
                (self.integer(count)? as u16 as u64).next_power_of_two() * self.types.size(base).unwrap_or(1),
            )
        } else if let Some(Expr { kind: ExprKind::Name(mode), .. }) = argument("mode") {
            let int = |rank| Kind::Int { rank, signed: self.types.is_signed(base) };
            match mode.trim_matches('_') {
                "QI" | "byte" => int(Rank::Char),
                "HI" => int(Rank::Short),
                "SI" => int(Rank::Int),
                "DI" => int(self.types.rank_of_64_bits()),
                "word" | "pointer" | "unwind_word" => int(self.types.rank(Rank::Long)),
                "TI" => int(Rank::Int128),
                "SF" => Kind::Float(Ty::F32),
                "DF" => Kind::Float(Ty::F64),
                "XF" => Kind::Float(Ty::F80),
                "HF" => opaque("half-precision floats", 2),
                "TF" => opaque("quad-precision floats", 16),
                _ => return at.unsupported(format!("the machine mode `{mode}`")),
            }
        } else if find(attributes, "ms_abi").is_some() {
            return at.unsupported("the Microsoft calling convention");
        } else {
            return Ok(base);
        };
        Ok(self.types.plain(kind))
    }

    fn length(&mut self, element: Type, length: &Expr<'a>) -> Result<Length> {
        let count = self.value(length)?;
        let mut count = self.convert(count, Type::WIDE, length.at)?;
        // At file scope, clang lets a length read constant globals.
        if self.frame.scopes.is_empty()
            && !matches!(count.operand, Operand::Const(..))
            && let Ok(folded) = self.integer(length)
        {
            count = self.constant(folded, Type::WIDE);
        }
        let is_variable = |length| matches!(length, Length::Variable(_));
        if let Operand::Const(Raw(count), _) = count.operand
            && !matches!(self.types.kind(element), Kind::Array(_, length) if is_variable(length))
        {
            return Ok(Length::Fixed(count as u64));
        }
        let each = self.size_of(element, length.at)?;
        let bytes = self.binary(BinaryOp::Mul(Overflow::Ignored), count.operand, each, length.at);
        let to = self.frame.code.temporary(Ty::I64);
        self.push(ir::Op::Assign { to, value: Rvalue::Use(bytes) }, length.at);
        Ok(Length::Variable(to))
    }

    fn function_type(&mut self, result: Type, parameters: &[TypeName<'a>], variadic: bool) -> Result<Type> {
        let is_prototype = variadic || parameters.first().is_some_and(|first| !first.specifiers.is_absent());
        let declare = |this: &mut Self, parameter: &TypeName<'a>| {
            let (name, ty) = (parameter.declarator.name.map(|name| name.text), this.type_name(parameter)?);
            if let Some(name) = name {
                // A later parameter may use it for the length of an array, in code that is thrown away.
                let (anywhere, ty) = (this.frame.code.temporary(Ty::Ptr), this.types.decayed(ty));
                this.bind(name, Binding::Memory(Operand::Reg(anywhere), ty));
            }
            Ok((name, ty))
        };
        let mut parameters: Vec<_> = self
            .unevaluated(|this| this.scoped(|this| parameters.iter().map(|p| declare(this, p)).collect()))?;
        parameters.retain(|&(_, ty)| self.types.kind(ty) != Kind::Void);
        Ok(self.types.function(Signature { result, parameters, variadic, is_prototype }))
    }

    /// The largest alignment that the attributes ask for.
    pub(super) fn alignment(&mut self, attributes: [&[Attribute<'a>]; 2]) -> Result<Option<u32>> {
        let mut largest = None;
        for attribute in attributes.into_iter().flatten().filter(|attribute| attribute.name == "aligned") {
            let align = match &attribute.argument {
                None => self.types.abi.largest_alignment(),
                Some(Expr { kind: ExprKind::Type(name), .. }) => {
                    self.type_name(name).map(|ty| self.types.align(ty))?
                }
                Some(bytes) => self.integer(bytes)? as u32,
            };
            largest = largest.max(align.is_power_of_two().then_some(align));
        }
        Ok(largest)
    }

    pub(super) fn record(&mut self, specifiers: &Specifiers<'a>) -> Result<Type> {
        let (tag, is_union) = (specifiers.name, specifiers.has("union"));
        let known = tag.and_then(|tag| self.lookup_tag(tag, specifiers.members.is_some()));
        let ty = known.unwrap_or_else(|| self.new_record(tag, is_union));
        let Some(Members::Record(declarations)) = &specifiers.members else { return Ok(ty) };
        let own = [&specifiers.type_attributes[..], &[]];
        let id = match self.types.kind(ty) {
            _ if find(own, "scalar_storage_order").is_some()
                || self.tokens.is_big_endian(specifiers.at.last) =>
            {
                return specifiers.at.unsupported("`scalar_storage_order`");
            }
            Kind::Record(id) => id,
            _ => return specifiers.at.unsupported("a tag of the wrong kind"),
        };
        let mut members = Vec::new();
        for declaration in declarations {
            self.members(declaration, find(own, "packed").is_some(), &mut members)?;
        }
        if self.types.record(id).is_complete {
            // An old-style definition reads its parameters twice, and C23 allows the same definition again.
            return Ok(ty);
        }
        let request = RecordRequest {
            members,
            align: self.alignment(own)?,
            limit: self.tokens.packing(specifiers.at.last),
        };
        self.types.lay_out(id, request);
        self.types.records[id.index()].is_transparent = find(own, "transparent_union").is_some();
        Ok(ty)
    }

    pub(super) fn new_record(&mut self, tag: Option<&'a str>, is_union: bool) -> Type {
        self.types.records.push(Record { tag, is_union, ..Record::default() });
        let ty = self.types.plain(Kind::Record(RecordId::new(self.types.records.len() - 1)));
        tag.into_iter().for_each(|tag| self.bind_tag(tag, ty));
        ty
    }

    fn members(
        &mut self,
        declaration: &Declaration<'a>,
        packed: bool,
        members: &mut Vec<MemberRequest<'a>>,
    ) -> Result<()> {
        let Declaration { specifiers, declarators, at } = declaration;
        let base = self.base_type(specifiers)?;
        let is_anonymous =
            specifiers.name.is_none() && matches!(specifiers.members, Some(Members::Record(_)));
        for declarator in declarators.iter().filter(|d| d.name.is_some() || d.width.is_some() || is_anonymous)
        {
            let attributes = [&specifiers.attributes[..], &declarator.attributes];
            let ty = self.declared_type(base, specifiers, declarator)?;
            let width = declarator.width.as_ref().map(|width| self.integer(width)).transpose()?;
            let fits = match (self.types.size(ty), width) {
                (Some(size), Some(width)) => {
                    self.types.is_integer(ty) && (0..=i128::from(size) * 8).contains(&width)
                }
                (Some(size), None) => size < 1 << 56,
                (None, _) => {
                    matches!(self.types.kind(ty), Kind::Array(e, Length::Unknown) if self.types.size(e).is_some())
                }
            };
            if !fits {
                return at.unsupported("a member whose size is not a constant");
            }
            members.push(MemberRequest {
                name: declarator.name.map(|name| name.text),
                ty,
                width: width.map(|width| width as u32),
                align: self.alignment(attributes)?,
                packed: packed || find(attributes, "packed").is_some(),
                span: self.span(declarator.name.map_or(*at, |name| name.at)),
            });
        }
        Ok(())
    }

    fn enumeration(&mut self, specifiers: &Specifiers<'a>) -> Result<Type> {
        let fixed = specifiers.operand.as_ref().map(|operand| self.type_of(operand)).transpose()?;
        let Some(Members::Enum(enumerators)) = &specifiers.members else {
            let known = specifiers.name.and_then(|tag| self.lookup_tag(tag, false));
            return Ok(known.or(fixed).unwrap_or_else(|| self.types.int(Rank::Int, false)));
        };
        let (mut values, widest) = (Vec::<i128>::new(), self.types.rank_of_64_bits());
        for (name, value) in enumerators {
            let next = values.last().map_or(0, |last| last.wrapping_add(1));
            let value = value.as_ref().map_or(Ok(next), |value| self.integer(value))?;
            let ty = self.types.plain(fitting(Rank::Int, widest, value.min(-1), value));
            self.bind(name.text, Binding::Enumerator(self.constant(value, ty)));
            values.push(value);
        }
        let is_short =
            self.tokens.dialect.short_enums || find([&specifiers.type_attributes, &[]], "packed").is_some();
        let (low, high) = values.iter().fold((0, 0), |(low, high), &value| (value.min(low), value.max(high)));
        let kind = fixed
            .map_or(fitting(if is_short { Rank::Char } else { Rank::Int }, widest, low, high), |ty| {
                self.types.kind(ty)
            });
        let plain = self.types.plain(kind);
        let plain = self.with_mode(plain, [&specifiers.type_attributes, &[]], specifiers.at)?;
        let ty = self.types.intern(Node {
            enumeration: Some(EnumId::new(self.types.enums.len())),
            ..self.types.node(plain)
        });
        for ((name, _), &value) in enumerators.iter().zip(&values) {
            if fixed.is_some() || i32::try_from(value).is_err() {
                let value: Value = self.constant(value, ty);
                self.bind(name.text, Binding::Enumerator(value));
            }
        }
        self.types
            .enums
            .push(Enumeration { tag: specifiers.name, values: values.iter().map(|&v| v as i64).collect() });
        specifiers.name.into_iter().for_each(|tag| self.bind_tag(tag, ty));
        Ok(ty)
    }
}

/// The smallest integer type from `least` on that holds both values. It is signed if `low` is negative.
fn fitting(least: Rank, widest: Rank, low: i128, high: i128) -> Kind {
    let holds = |rank: &Rank| {
        let limit = 1_i128 << (rank.ty().bits() - u32::from(low < 0));
        *rank >= least && -limit <= low && high < limit
    };
    let rank = [Rank::Char, Rank::Short, Rank::Int, widest].into_iter().find(holds);
    Kind::Int { rank: rank.unwrap_or(widest), signed: low < 0 && rank.is_some() }
}
