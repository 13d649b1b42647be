//! Lays out a function's frame, and keeps short-lived temporaries in machine registers.
//!
//! Slots lie above everything else, so an overrun meets padding and other slots before it meets a value.

use instrument::FunctionSites;
use ir::{Body, Op, Operand, Parameter, RegId, Ty};

use super::place::{Gpr, Place, R8, R9, R10, R11, SAVED, is_wide};

/// Bytes left free around each object. Records move in whole words, which relies on at least 8.
pub const REDZONE: u64 = 32;

/// The six integer and eight SSE argument registers, as `va_arg` expects them.
const SAVE_AREA: u64 = 176;

/// Saving a register and restoring it costs about as much as so many uses of the frame.
const LEAST_USES: u64 = 4;

#[derive(Clone, Copy)]
enum Home {
    Unused,
    Register(Gpr),
    Frame(i64),
}

pub struct Frame {
    homes: Vec<Home>,
    /// For a slot aligned beyond 16, rounding this down gives its address.
    pub slots: Vec<i64>,
    pub result_address: i64,
    pub save_area: i64,
    /// The address and capacity of each variable-length array, in the order of the code.
    pub arrays: Vec<i64>,
    /// The machine registers that hold variables, each with where its earlier value lies.
    pub saved: Vec<(Gpr, i64)>,
    pub size: u64,
}

/// The instructions from a register's first mention to its last.
#[derive(Clone, Copy)]
struct Range {
    first: usize,
    last: usize,
    starts_assigned: bool,
}

impl Frame {
    pub fn of(body: &Body, sites: Option<&FunctionSites>, is_target: &[bool]) -> Frame {
        let mut size = 0u64;
        let mut reserve = |bytes: u64, align: u64| {
            size = (size + bytes).next_multiple_of(align);
            -(size as i64)
        };
        let slot = |slot: &ir::Slot| {
            let slack = if slot.align > 16 { u64::from(slot.align) } else { 0 };
            reserve(slot.size + REDZONE + slack, 16) + slack as i64
        };
        let slots: Vec<i64> = body.slots.iter().map(slot).collect();
        let result_address = reserve(if slots.is_empty() { 8 } else { 8 + REDZONE }, 8);
        let save_area = reserve(if body.variadic { SAVE_AREA } else { 0 }, 16);
        let is_array = |instr: &&ir::Instr| matches!(instr.op, Op::Alloca { array: Some(_), .. });
        let arrays = body.code.iter().filter(is_array).map(|_| reserve(16, 8)).collect();

        let ranges = ranges(body);
        let mut homes = vec![Home::Unused; body.regs.len()];
        allocate(body, sites, is_target, &ranges, &mut homes);
        for ((home, range), reg) in homes.iter_mut().zip(&ranges).zip(&body.regs) {
            if range.is_some() && matches!(home, Home::Unused) {
                *home = Home::Frame(reserve(if is_wide(reg.ty) { 16 } else { 8 }, 8));
            }
        }
        Frame {
            homes,
            slots,
            result_address,
            save_area,
            arrays,
            saved: Vec::new(),
            size: size.next_multiple_of(16),
        }
    }

    /// Moves the most used variables into machine registers that calls keep. `setjmp` must not be called here.
    pub fn promote_variables(&mut self, body: &Body) {
        let mut depth = vec![0i32; body.code.len() + 1];
        for (pc, instr) in body.code.iter().enumerate() {
            for head in instr.op.targets().into_iter().flatten().filter(|head| head.index() <= pc) {
                depth[head.index()] += 1;
                depth[pc + 1] -= 1;
            }
        }
        let (mut uses, mut loops) = (vec![0u64; body.regs.len()], 0);
        for (instr, change) in body.code.iter().zip(depth) {
            loops += change;
            let mut count = |operand| {
                if let Operand::Reg(reg) = operand {
                    uses[reg.index()] += 1 << (2 * loops.min(3));
                }
            };
            instr.op.for_each_operand(&mut count);
            instr.op.defines().map(Operand::Reg).into_iter().for_each(count);
        }
        let is_worth_it = |&reg: &usize| {
            matches!(self.homes[reg], Home::Frame(_)) && !is_wide(body.regs[reg].ty) && uses[reg] > LEAST_USES
        };
        let mut regs: Vec<usize> = (0..body.regs.len()).filter(is_worth_it).collect();
        regs.sort_by_key(|&reg| std::cmp::Reverse(uses[reg]));
        for (reg, gpr) in regs.into_iter().zip(SAVED) {
            if let Home::Frame(offset) = std::mem::replace(&mut self.homes[reg], Home::Register(gpr)) {
                self.saved.push((gpr, offset));
            }
        }
    }

    pub fn home_if_any(&self, reg: RegId) -> Option<Place> {
        (!matches!(self.homes[reg.index()], Home::Unused)).then(|| self.home(reg, 0, 8))
    }

    pub fn home(&self, reg: RegId, word: u64, bytes: u32) -> Place {
        match self.homes[reg.index()] {
            Home::Register(gpr) => Place::Register(gpr, bytes),
            Home::Frame(offset) => Place::Frame(offset + 8 * word as i64),
            Home::Unused => unreachable!("every register that the code mentions has a home"),
        }
    }
}

fn ranges(body: &Body) -> Vec<Option<Range>> {
    let mut ranges = vec![None; body.regs.len()];
    let mut mention = |reg: RegId, pc, starts_assigned| {
        ranges[reg.index()].get_or_insert(Range { first: pc, last: pc, starts_assigned }).last = pc;
    };
    for parameter in &body.parameters {
        if let Parameter::Scalar(reg) = *parameter {
            mention(reg, 0, false);
        }
    }
    for (pc, instr) in body.code.iter().enumerate() {
        instr.op.for_each_operand(|operand| {
            if let Operand::Reg(reg) = operand {
                mention(reg, pc, false);
            }
        });
        instr.op.defines().into_iter().for_each(|reg| mention(reg, pc, true));
    }
    ranges
}

/// A register qualifies if it lives within straight-line code that calls nothing, not even a tracepoint.
fn allocate(
    body: &Body,
    sites: Option<&FunctionSites>,
    is_target: &[bool],
    ranges: &[Option<Range>],
    homes: &mut [Home],
) {
    let mut reported = vec![false; body.regs.len()];
    let mut calls = |pc: usize| {
        let op = &body.code[pc].op;
        let mut calls = matches!(op, Op::Call(_));
        op.for_each_operand(|operand| calls |= body.type_of(operand) == Ty::I128);
        calls |= op.defines().is_some_and(|reg| body.regs[reg.index()].ty == Ty::I128);
        if let Some(site) = sites.and_then(|sites| sites.sites[pc].as_ref()) {
            calls |= site.probes.forks;
            for operand in site.probes.before.operands.iter().chain(&site.probes.after.operands) {
                calls = true;
                if let Operand::Reg(reg) = operand {
                    reported[reg.index()] = true;
                }
            }
        }
        calls
    };
    // By `pc`: the first instruction from there on that a machine register does not live to see.
    let mut barrier = vec![body.code.len(); body.code.len() + 1];
    for pc in (0..body.code.len()).rev() {
        barrier[pc] = match calls(pc) {
            true => pc,
            false if is_target[pc + 1] => pc + 1,
            false => barrier[pc + 1],
        };
    }
    let mut pool = [R8, R9, R10, R11].map(|gpr| (gpr, 0));
    for (pc, instr) in body.code.iter().enumerate() {
        let Some(reg) = instr.op.defines() else { continue };
        let Some(Range { first, last, starts_assigned: true }) = ranges[reg.index()] else { continue };
        if first != pc || last >= barrier[pc] || reported[reg.index()] || is_wide(body.regs[reg.index()].ty) {
            continue;
        }
        // An instruction reads all its operands before it writes its result.
        if let Some((gpr, busy_until)) = pool.iter_mut().find(|(_, busy_until)| *busy_until <= pc) {
            (homes[reg.index()], *busy_until) = (Home::Register(*gpr), last);
        }
    }
}
