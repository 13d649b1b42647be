//! Makes each volatile read of a device input. Devices keep their addresses, where the runtime has put plain memory.

use std::ops::Range;

use instrument::addresses::{MAPPED, OWN};
use ir::*;

use super::interrupts::has_interrupts;
use super::origins::{Origin, Origins};
use super::refusals::Refusals;
use super::{declare, each_body, ours, readings, updates};

pub(crate) const BOUND: &str = "each volatile read of a device is input, and any other read at a fixed address gives what was last written, or zero";

/// Of the first page, which the host cannot map, what is no mark such as `(void *)1`.
const FIRST_PAGE: Range<u64> = 0x20..MAPPED.start;
const END: u64 = MAPPED.end;

pub(super) fn source() -> String {
    let outside = OWN.map(|own| format!("(at - {}ul >= {}ul)", own.start, own.end - own.start)).join(" & ");
    format!(
        "extern char __bp_device[1 << 17];\n\
         static int __bp_is_device(size_t at) {{ \
         return (at - {0}ul < {END}ul - {0}ul) & {outside} | (at - (size_t)__bp_device < sizeof __bp_device); }}\n{1}",
        FIRST_PAGE.end,
        include_str!("../../../library/machines/device.c")
    )
}

fn is_own(address: u64) -> bool {
    OWN.iter().any(|own| own.contains(&address))
}

/// `device.c` must be linked to the program.
pub(super) fn redirect(program: &mut Program, refusals: &mut Refusals) {
    let memory = program.globals.iter().position(|global| global.symbol == "__bp_device");
    let memory = Operand::Global(GlobalId::new(memory.expect("it is linked")));
    let has_handlers = has_interrupts(program);
    let (register, arguments) = if has_handlers { ("__bp_device_read", 3) } else { ("__bp_register", 4) };
    let (register, mut places) = (declare(program, register), 0);
    let is_written = |program: &Program, id| program.function(id).role != Role::Generated;
    each_body(program, is_written, |program, body| {
        let (origins, readings) = (Origins::of(body), readings::of(body));
        let updates: Vec<_> =
            (0..body.code.len()).map(|pc| updates::at(body, pc).filter(|_| has_handlers)).collect();
        let mut updates = updates.into_iter();
        body.rewrite(|new, mut op| {
            let update = updates.next().flatten();
            let accessed = match op {
                Op::Load { address, .. } | Op::Store { address, .. } => Some(address),
                Op::Assign { value: Rvalue::Offset { base, .. }, .. } => Some(base),
                _ => None,
            };
            op.for_each_operand_mut(|operand| {
                let Operand::Const(Raw(fixed), Ty::Ptr) = *operand else { return };
                let (fixed, is_accessed) = (fixed as u64, accessed == Some(*operand));
                // The small machines that are given the host's sizes keep their devices there. On the others, such a
                // pointer mostly carries a number.
                if FIRST_PAGE.contains(&fixed) && (is_accessed || !program.abi.is_foreign()) {
                    let index = Operand::Const(Raw(fixed.into()), Ty::I64);
                    *operand = new.assign(Ty::Ptr, Rvalue::Offset { base: memory, index, scale: 1 });
                } else if is_own(fixed) || fixed >= END && is_accessed {
                    let why = format!("the address {fixed:#x} cannot be given to a device here");
                    new.call(refusals.end(program, &why), &[], None);
                }
            });
            let Op::Load { to, address, volatile: true } = op else { return new.push(op) };
            let origin = origins.get(address);
            let ty = new.regs[to.index()].ty;
            places += 1;
            let place =
                Operand::Const(Raw(update.unwrap_or(readings[to.index()]).at(places).into()), Ty::I32);
            match (origin, ours(program, &format!("__bp_volatile_{}", ty.bytes()))) {
                _ if matches!(origin, Origin::Variable(_)) || ty.is_float() => new.push(op),
                // A table of vectors starts at zero.
                (Origin::Fixed(fixed), Some(_))
                    if fixed >= FIRST_PAGE.end || matches!(address, Operand::Const(..)) =>
                {
                    // As a number, the address is nothing that the call could read or write through.
                    let number = new.assign(Ty::I64, Rvalue::Use(address));
                    let size = Operand::Const(Raw(ty.bytes().into()), Ty::I64);
                    new.call(
                        register,
                        &[number, size, place, Operand::Const(Raw(0), Ty::I32)][..arguments],
                        Some(to),
                    );
                }
                (_, Some(volatile)) => new.call(volatile, &[address, place], Some(to)),
                _ => new.push(op),
            }
        });
    });
    for global in &mut program.globals {
        if let Definition::Lowered(initial) = &mut global.definition {
            let bytes = program.abi.word().bytes();
            pointers_to_devices(&program.types, global.ty)
                .into_iter()
                .for_each(|at| move_from_first_page(initial, at, bytes, memory));
            initial.addresses.sort_by_key(|address| address.offset);
        }
    }
}

fn move_from_first_page(initial: &mut Initial, offset: u64, bytes: u32, memory: Operand) {
    let Some(word) = initial.bytes.get_mut(offset as usize..offset as usize + bytes as usize) else { return };
    let address = word.iter().rev().fold(0, |address, &byte| address << 8 | u64::from(byte));
    if FIRST_PAGE.contains(&address) {
        word.fill(0);
        initial.addresses.push(Address { offset, bytes, of: memory, addend: address as i64 });
    }
}

/// The offsets of the pointers in an object of this type, but for those to `void`, which may carry a number.
fn pointers_to_devices(types: &[Type], ty: TypeId) -> Vec<u64> {
    match &types[ty.index()].kind {
        TypeKind::Pointer(to) if !matches!(types[to.index()].kind, TypeKind::Void) => vec![0],
        &TypeKind::Array { element, length: Some(length) } => {
            let size = types[element.index()].size;
            pointers_to_devices(types, element)
                .iter()
                .flat_map(|first| (0..length).map(move |index| first + index * size))
                .collect()
        }
        TypeKind::Record { is_union: false, fields: Some(fields) } => fields
            .iter()
            .flat_map(|field| pointers_to_devices(types, field.ty).into_iter().map(|at| at + field.offset))
            .collect(),
        _ => Vec::new(),
    }
}
