//! Calls from a program for another machine into the host's C library.
//!
//! Numbers and pointers cross in registers, so a word only needs widening. What a pointer leads to must lie alike on both
//! sides, or the function must have an adaptor in `narrow.c`. Any other call is refused.

use std::collections::BTreeSet;

use ir::*;

use super::layouts::{crosses, is_variable_list, is_word};
use super::refusals::Refusals;
use super::{each_body, mentions, ours};

/// Their results point to the library's own pointers, of which the program reads the low half.
const READ_BY_HALVES: &[&str] = &["__ctype_b_loc", "__ctype_tolower_loc", "__ctype_toupper_loc"];

/// Their types do not show that they differ.
const UNLIKE: &str = "setjmp _setjmp __sigsetjmp sigsetjmp longjmp _longjmp siglongjmp mmap mmap64 syscall ioctl \
                      strtold dlopen __bp_list_variables";

/// The adaptors that take a `time_t` for a word.
const TIMED: &[&str] = &["time", "gettimeofday", "clock_gettime", "nanosleep"];

/// The position of a function's format.
fn format_of(name: &str) -> Option<usize> {
    match name.strip_prefix('v').unwrap_or(name) {
        "printf" | "scanf" | "warn" | "warnx" => Some(0),
        "fprintf" | "sprintf" | "dprintf" | "fscanf" | "sscanf" | "syslog" | "err" | "errx" => Some(1),
        "snprintf" | "error" => Some(2),
        _ => None,
    }
}

/// Newlib has a version of each of these without floats, and reaches its streams through a pointer.
pub(super) fn serve_newlib(program: &mut Program) {
    for function in program.functions.iter_mut().filter(|f| matches!(f.definition, Definition::External)) {
        let whole = function.name.replace("iprintf", "printf").replace("iscanf", "scanf");
        if whole != function.name && format_of(&whole).is_some() {
            (function.name, function.symbol) = (whole.clone(), whole);
        }
    }
    let is_it =
        |global: &Global| global.symbol == "_impure_ptr" && matches!(global.definition, Definition::External);
    let pointer = program.globals.iter().position(is_it).map(|index| Operand::Global(GlobalId::new(index)));
    let (Some(pointer), Some(giver)) = (pointer, ours(program, "__bp_impure_ptr")) else { return };
    each_body(
        program,
        |_, _| true,
        |_, body| {
            body.rewrite(|new, mut op| {
                if mentions(&op, |operand| operand == pointer).is_some() {
                    let address = new.temporary(Ty::Ptr);
                    new.call(giver, &[], Some(address));
                    op.for_each_operand_mut(|own| {
                        *own = if *own == pointer { Operand::Reg(address) } else { *own }
                    });
                }
                new.push(op);
            });
        },
    );
}

/// A function of the library, as the program declares it.
struct Crossing {
    name: String,
    parameters: Vec<TypeId>,
    adaptor: Option<FunctionId>,
    /// No call of it can cross.
    is_unlike: bool,
}

impl Crossing {
    fn of(program: &Program, function: &Function) -> Option<Crossing> {
        let TypeKind::Function { result, parameters, .. } = &program.ty(function.ty).kind else {
            return None;
        };
        let (name, abi) = (plain_name(&function.name), program.abi);
        let is_served = name.starts_with("__bp_") || crate::symbols::is_in_libc(&function.symbol);
        (matches!(function.definition, Definition::External) && is_served).then_some(())?;
        let parameters: Vec<TypeId> = parameters.iter().map(|&(_, ty)| ty).collect();
        let has_wide_time = TIMED.contains(&name) && (abi.is_bare || function.symbol != name);
        let adaptor = ours(program, &format!("__bp_narrow_{name}")).filter(|_| !has_wide_time);
        let is_float = |ty: &TypeId| matches!(program.ty(*ty).kind, TypeKind::Float);
        let is_long_double = name.ends_with('l') && name != "ceil" && parameters.iter().any(is_float);
        let is_unlike = UNLIKE.split_whitespace().any(|own| own == name)
            || is_long_double && abi.long_double_bytes() == 8
            || !crosses(program, *result) && !READ_BY_HALVES.contains(&name);
        Some(Crossing { name: name.to_owned(), parameters, adaptor, is_unlike })
    }

    /// A null pointer leads to nothing that could differ.
    fn admits(&self, program: &Program, arguments: Option<&[Argument]>) -> bool {
        let is_null = |at: usize| {
            arguments
                .and_then(|all| all.get(at))
                .is_some_and(|own| matches!(own.operand(), Operand::Const(Raw(0), _)))
        };
        let fits = |(at, &ty): (usize, &TypeId)| crosses(program, ty) || is_null(at);
        self.adaptor.is_some() || !self.is_unlike && self.parameters.iter().enumerate().all(fits)
    }

    fn refusal(&self, program: &mut Program, refusals: &mut Refusals) -> Operand {
        let name = self.name.replace("__bp_list_variables", "environ");
        let why = format!("`{name}` needs data that this machine lays out otherwise than the host");
        Operand::Function(refusals.end(program, &why))
    }

    /// What stands for it where its address is taken. Only a call by name has its arguments changed.
    fn addressed(&self, program: &mut Program, refusals: &mut Refusals) -> Option<Operand> {
        let is_changed = |&ty: &TypeId| {
            is_variable_list(program, ty)
                || is_word(program, ty) && matches!(program.ty(ty).kind, TypeKind::Int { signed: true })
        };
        let has_format = program.abi.is_narrow() && format_of(&self.name).is_some();
        let is_plain = self.admits(program, None) && !has_format && !self.parameters.iter().any(is_changed);
        if is_plain { self.adaptor.map(Operand::Function) } else { Some(self.refusal(program, refusals)) }
    }

    fn adapt(&self, program: &Program, new: &mut Rewriter, call: &mut Call) {
        call.callee = self.adaptor.map_or(call.callee, Operand::Function);
        for (argument, &ty) in call.arguments.iter_mut().zip(&self.parameters) {
            if is_word(program, ty) {
                let is_signed = matches!(program.ty(ty).kind, TypeKind::Int { signed: true });
                *argument = Argument::Scalar(new.extend(argument.operand(), is_signed));
            } else if is_variable_list(program, ty) {
                *argument = Argument::Scalar(argument.operand());
            }
        }
        let format = format_of(&self.name).and_then(|position| call.arguments.get_mut(position));
        if let (Some(format), Some(translator)) = (format, ours(program, "__bp_narrow_format"))
            && may_name_words(program, format.operand())
        {
            let is_double = Operand::Const(Raw((program.abi.long_double_bytes() == 8).into()), Ty::I32);
            let translated = new.temporary(Ty::Ptr);
            new.call(translator, &[format.operand(), is_double], Some(translated));
            *format = Argument::Scalar(Operand::Reg(translated));
        }
    }
}

/// Whether a format may have a conversion with the length of a word or of a `long double`.
fn may_name_words(program: &Program, format: Operand) -> bool {
    let Operand::Global(id) = format else { return true };
    let Global { definition: Definition::Lowered(initial), read_only: true, .. } = program.global(id) else {
        return true;
    };
    let length = |conversion: &[u8]| conversion.iter().copied().find(u8::is_ascii_alphabetic);
    initial
        .bytes
        .split(|&byte| byte == b'%')
        .skip(1)
        .filter_map(length)
        .any(|letter| b"lztL".contains(&letter))
}

/// `own` are the functions that have the program's sizes.
pub(super) fn cross(program: &mut Program, own: &BTreeSet<FunctionId>, refusals: &mut Refusals) {
    let crossings: Vec<_> =
        program.functions.iter().map(|function| Crossing::of(program, function)).collect();
    let crossing = |operand| match operand {
        Operand::Function(id) => crossings.get(id.index())?.as_ref(),
        _ => None,
    };
    let address = |program: &mut Program, refusals: &mut Refusals, operand: &mut Operand| {
        *operand = crossing(*operand).and_then(|own| own.addressed(program, refusals)).unwrap_or(*operand);
    };
    each_body(
        program,
        |_, id| own.contains(&id),
        |program, body| {
            body.rewrite(|new, mut op| {
                let Op::Call(call) = &mut op else {
                    op.for_each_operand_mut(|operand| address(program, refusals, operand));
                    return new.push(op);
                };
                for Argument::Scalar(operand) | Argument::Record(operand, _) in &mut call.arguments {
                    address(program, refusals, operand);
                }
                match crossing(call.callee) {
                    Some(own) if own.admits(program, Some(&call.arguments)) => own.adapt(program, new, call),
                    Some(own) => call.callee = own.refusal(program, refusals),
                    None => {}
                }
                new.push(op);
            });
        },
    );
    for index in 0..program.globals.len() {
        let mut addresses = program.globals[index].addresses().to_vec();
        addresses.iter_mut().for_each(|own| address(program, refusals, &mut own.of));
        let global = &program.globals[index];
        let is_the_librarys =
            matches!(global.definition, Definition::External) && crate::symbols::is_in_libc(&global.symbol);
        let is_list = matches!(program.ty(global.ty).kind, TypeKind::Array { .. });
        if is_the_librarys && (is_list || !crosses(program, global.ty)) {
            refusals.bar(
                &global.symbol,
                format!("this machine lays `{}` out otherwise than the host", global.name),
            );
        }
        if let Definition::Lowered(initial) = &mut program.globals[index].definition {
            initial.addresses = addresses;
        }
    }
}

/// A declaration may call a size `unsigned int`, or have no prototype.
pub(super) fn widen_arguments(program: &mut Program) {
    each_body(
        program,
        |_, _| true,
        |program, body| {
            body.rewrite(|new, mut op| {
                if let Op::Call(call) = &mut op
                    && let Operand::Function(callee) = call.callee
                    && let Some(callee) =
                        program.function(callee).body().filter(|_| !program.is_users(callee))
                {
                    for (argument, parameter) in call.arguments.iter_mut().zip(&callee.parameters) {
                        if let (Argument::Scalar(operand), Parameter::Scalar(reg)) = (argument, parameter)
                            && (new.type_of(*operand), callee.regs[reg.index()].ty) == (Ty::I32, Ty::I64)
                        {
                            *operand = new.extend(*operand, false);
                        }
                    }
                }
                new.push(op);
            });
        },
    );
}
