//! Gives code for a device the memory that it expects at fixed addresses.

use ir::*;

/// Pointers outside these are marks such as `(void *)1` and `(void *)-1`.
const ADDRESSES: std::ops::Range<u64> = 0x20..0xffff_ff00;
/// Each page of addresses gets room for offsets from it too.
const PAGE: u64 = 1 << 16;
const ROOM: u64 = 2 * PAGE;

struct Device {
    memory: GlobalId,
    pages: Vec<u64>,
}

impl Device {
    fn offset(&mut self, address: u128) -> Option<u64> {
        let address = u64::try_from(address).ok().filter(|address| ADDRESSES.contains(address))?;
        let page = self.pages.iter().position(|&page| page == address / PAGE).unwrap_or_else(|| {
            self.pages.push(address / PAGE);
            self.pages.len() - 1
        });
        Some(page as u64 * ROOM + address % PAGE)
    }

    /// Each fixed address becomes a register that the function sets as it starts.
    fn redirect_addresses(&mut self, body: &mut Body) {
        let mut start: Vec<Instr> = Vec::new();
        for instr in &mut body.code {
            let span = instr.span;
            instr.op.for_each_operand_mut(|operand| {
                let Operand::Const(address, Ty::Ptr) = *operand else { return };
                let Some(offset) = self.offset(address) else { return };
                let (to, index) = (RegId::new(body.regs.len()), Operand::Const(offset.into(), Ty::I64));
                body.regs.push(Reg { ty: Ty::Ptr, variable: None });
                let value = Rvalue::Offset { base: Operand::Global(self.memory), index, scale: 1 };
                start.push(Instr { op: Op::Assign { to, value }, span });
                *operand = Operand::Reg(to);
            });
        }
        prepend(body, start);
    }

    fn redirect_initial(&mut self, initial: &mut Initial, pointers: Vec<u64>) {
        for at in pointers {
            let bytes = initial.bytes.iter().skip(at as usize).take(8);
            let address = bytes.rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
            if let Some(offset) = self.offset(address) {
                initial.bytes.iter_mut().skip(at as usize).take(8).for_each(|byte| *byte = 0);
                initial.addresses.push(Address {
                    offset: at,
                    of: Operand::Global(self.memory),
                    addend: offset as i64,
                });
            }
        }
        initial.addresses.sort_by_key(|address| address.offset);
    }
}

fn prepend(body: &mut Body, start: Vec<Instr>) {
    let shift = |pc: &mut Pc| pc.0 += start.len() as u32;
    for instr in &mut body.code {
        match &mut instr.op {
            Op::Jump(target) | Op::LoopExit { head: target } => shift(target),
            Op::Branch { then, otherwise, .. } => [then, otherwise].into_iter().for_each(shift),
            Op::Switch { cases, default, .. } => {
                cases.iter_mut().map(|case| &mut case.target).chain([default]).for_each(shift);
            }
            _ => {}
        }
    }
    body.code.splice(..0, start);
}

/// `library/device.c` must be linked to the program.
pub(super) fn redirect(program: &mut Program) -> Result<(), crate::Error> {
    let memory = program.globals.iter().position(|global| global.symbol == "__bp_device");
    let mut device = Device { memory: GlobalId::new(memory.expect("it is linked")), pages: Vec::new() };
    let readers = [Ty::I8, Ty::I16, Ty::I32, Ty::I64]
        .map(|ty| (ty, program.defined(&format!("__bp_volatile_{}", ty.bytes()))));
    for function in program.functions.iter_mut().filter(|function| function.role != Role::Generated) {
        let Definition::Lowered(body) = &mut function.definition else { continue };
        device.redirect_addresses(body);
        for instr in &mut body.code {
            let Op::Load { to, address, volatile: true } = instr.op else { continue };
            let reader = readers.iter().find(|reader| reader.0 == body.regs[to.index()].ty);
            let Some(&(_, Some(reader))) = reader else { continue };
            let (arguments, result) = (vec![Argument::Scalar(address)], Some(Destination::Scalar(to)));
            instr.op = Op::Call(Box::new(Call {
                callee: Operand::Function(reader),
                arguments,
                fixed: None,
                result,
            }));
        }
    }
    for global in &mut program.globals {
        if let Definition::Lowered(initial) = &mut global.definition {
            device.redirect_initial(initial, pointers_in(&program.types, global.ty));
        }
    }
    let most = program.global(device.memory).size / ROOM;
    if device.pages.len() as u64 > most {
        return Err(crate::Error::Request(format!(
            "the code names fixed addresses in more than {most} pages of 64 KiB"
        )));
    }
    Ok(())
}

/// The offsets of the pointers in an object of this type.
fn pointers_in(types: &[Type], ty: TypeId) -> Vec<u64> {
    match &types[ty.index()].kind {
        TypeKind::Pointer(_) => vec![0],
        &TypeKind::Array { element, length: Some(length) } => {
            let size = types[element.index()].size;
            pointers_in(types, element)
                .iter()
                .flat_map(|first| (0..length).map(move |index| first + index * size))
                .collect()
        }
        TypeKind::Record { is_union: false, fields: Some(fields) } => fields
            .iter()
            .flat_map(|field| pointers_in(types, field.ty).into_iter().map(|at| at + field.offset))
            .collect(),
        _ => Vec::new(),
    }
}
