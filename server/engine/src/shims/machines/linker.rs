//! The symbols of a linker script. All stand at one address, so each section that two of them bound is empty.
//!
//! That is right for the loops that fill `.data` and clear `.bss`, whose work the host's loader has done.

use ir::*;

use super::refusals::Refusals;
use super::{declare, each_body, mentions};

/// Memory that no variable has.
const PLACE: u64 = 0x2800_0000;

/// Names that start with an underscore belong to the toolchain.
fn is_the_linkers(global: &Global) -> bool {
    let is_reserved = global.name.starts_with('_') || ["end", "etext", "edata"].contains(&&*global.name);
    is_reserved
        && matches!(global.definition, Definition::External)
        && global.linkage != Linkage::Weak
        && !global.thread_local
        && !crate::symbols::is_in_libc(&global.symbol)
}

pub(super) fn resolve(program: &mut Program, refusals: &mut Refusals) {
    let unknown = declare(program, "__bp_linker_address");
    let placed: Vec<bool> = program.globals.iter().map(is_the_linkers).collect();
    let is_placed = |operand| matches!(operand, Operand::Global(id) if placed[id.index()]);
    each_body(
        program,
        |_, _| placed.contains(&true),
        |program, body| {
            body.rewrite(|new, mut op| {
                if let Some(Operand::Global(id)) = mentions(&op, is_placed) {
                    let name = &program.global(id).name;
                    let message = format!(
                        "`{name}` is the linker's, and any section that it bounds was taken to be empty"
                    );
                    new.call(refusals.gap(program, message), &[], None);
                    let address = new.temporary(Ty::Ptr);
                    new.call(unknown, &[Operand::Const(Raw(PLACE.into()), Ty::Ptr)], Some(address));
                    op.for_each_operand_mut(|own| {
                        *own = if is_placed(*own) { Operand::Reg(address) } else { *own }
                    });
                }
                new.push(op);
            });
        },
    );
    for global in &mut program.globals {
        let Definition::Lowered(Initial { bytes, addresses }) = &mut global.definition else { continue };
        for address in addresses.extract_if(.., |address| is_placed(address.of)) {
            let (start, size) = (address.offset as usize, address.bytes as usize);
            bytes.resize(bytes.len().max(start + size), 0);
            bytes[start..start + size]
                .copy_from_slice(&PLACE.wrapping_add_signed(address.addend).to_le_bytes()[..size]);
        }
    }
}
