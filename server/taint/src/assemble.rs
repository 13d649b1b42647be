//! Completes the sites of one function with the tables that the interpreter steps by.

use fixedbitset::FixedBitSet;
use instrument::{FunctionSites, Site};
use ir::{Body, Cfg, Op, Operand, Pc, RegId, SlotId};
use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;

use crate::crossing::{Crossing, Crossings};

/// The `assigns` of each native loop come in as all that it assigns, and are cut down to the live ones.
pub fn assemble(body: &Body, cfg: &Cfg, returns_twice: bool, mut sites: Vec<Option<Site>>) -> FunctionSites {
    fill_live(body, cfg, returns_twice, &mut sites);
    FunctionSites { next: next_sites(cfg, &sites), slots: named_slots(body, &sites), sites }
}

fn for_each_read(op: &Op, site: &Site, mut visit: impl FnMut(Operand)) {
    if let Some(native) = &site.native_loop {
        native.reads.iter().for_each(|&reg| visit(Operand::Reg(reg)));
        native.reads_objects.iter().chain(&native.writes_objects).for_each(|&object| visit(object));
        return;
    }
    let first_argument = usize::from(matches!(op, Op::Call(_)));
    let mut position = 0;
    op.for_each_operand(|operand| {
        let stale = position >= first_argument && site.is_stale(position - first_argument);
        // A stale argument that is a slot costs nothing to keep, and its address stays meaningful.
        if !stale || matches!(operand, Operand::Slot(_)) {
            visit(operand);
        }
        position += 1;
    });
}

fn for_each_read_reg(op: &Op, site: &Site, mut visit: impl FnMut(RegId)) {
    for_each_read(op, site, |operand| {
        if let Operand::Reg(reg) = operand {
            visit(reg);
        }
    });
}

fn assigned(op: &Op, site: &Site) -> impl Iterator<Item = RegId> {
    op.defines().into_iter().chain(site.native_loop.iter().flat_map(|native| native.assigns.iter().copied()))
}

fn named_slots(body: &Body, sites: &[Option<Site>]) -> Vec<SlotId> {
    let mut named = FixedBitSet::with_capacity(body.slots.len());
    for (instr, site) in body.code.iter().zip(sites) {
        let Some(site) = site else { continue };
        for_each_read(&instr.op, site, |operand| {
            if let Operand::Slot(slot) = operand {
                named.insert(slot.index());
            }
        });
    }
    for parameter in &body.parameters {
        if let ir::Parameter::Record(slot, _) = parameter {
            named.insert(slot.index());
        }
    }
    named.ones().map(SlotId::new).collect()
}

/// The sites are closed under control dependence, so all ways out of a branch that is no site agree.
fn next_sites(cfg: &Cfg, sites: &[Option<Site>]) -> Vec<Option<Pc>> {
    let mut next = vec![None; sites.len()];
    let mut pending: Vec<NodeIndex> = Vec::new();
    for block in cfg.graph.node_indices() {
        let mut coming = None;
        for pc in cfg.graph[block].code.clone().rev() {
            if sites[pc].is_some() {
                coming = Some(Pc::new(pc));
            }
            next[pc] = coming;
        }
        pending.extend(coming.map(|_| block));
    }
    while let Some(block) = pending.pop() {
        let coming = next[cfg.graph[block].code.start];
        for before in cfg.graph.neighbors_directed(block, Incoming) {
            let code = cfg.graph[before].code.clone();
            if next[code.start].is_none() {
                pending.push(before);
            }
            next[code].iter_mut().rev().take_while(|next| next.is_none()).for_each(|next| *next = coming);
        }
    }
    next
}

/// The registers that are live at the end of each block. One walk a register keeps this linear in the answer.
fn live_out(body: &Body, cfg: &Cfg, sites: &[Option<Site>]) -> Vec<Vec<RegId>> {
    let mut crossings = Crossings::new(body.regs.len());
    for block in cfg.graph.node_indices() {
        for pc in cfg.graph[block].code.clone() {
            let (op, Some(site)) = (&body.code[pc].op, &sites[pc]) else { continue };
            for_each_read_reg(op, site, |reg| crossings.read(reg, block));
            assigned(op, site).for_each(|reg| crossings.assign(reg, block));
        }
    }
    let blocks = cfg.graph.node_count();
    let mut live_out = vec![Vec::new(); blocks];
    let mut assigns = vec![None; blocks];
    for Crossing { reg, read_in: mut pending, assigned_in } in crossings.finish() {
        assigned_in.iter().for_each(|block| assigns[block.index()] = Some(reg));
        while let Some(block) = pending.pop() {
            for before in cfg.graph.neighbors_directed(block, Incoming) {
                if live_out[before.index()].last() != Some(&reg) {
                    live_out[before.index()].push(reg);
                    if assigns[before.index()] != Some(reg) {
                        pending.push(before);
                    }
                }
            }
        }
    }
    live_out
}

fn fill_live(body: &Body, cfg: &Cfg, returns_twice: bool, sites: &mut [Option<Site>]) {
    let live_out = live_out(body, cfg, sites);
    // Any call may end in a `longjmp` to just after a `setjmp`, so whatever crosses a call is live everywhere.
    let mut always = FxHashSet::default();
    for _ in 0..=u8::from(returns_twice) {
        for block in cfg.graph.node_indices() {
            let mut live: FxHashSet<RegId> = live_out[block.index()].iter().copied().collect();
            for pc in cfg.graph[block].code.clone().rev() {
                let (op, Some(site)) = (&body.code[pc].op, &mut sites[pc]) else { continue };
                if let Some(native) = &mut site.native_loop {
                    native.assigns.retain(|reg| live.contains(reg));
                }
                for reg in assigned(op, site) {
                    live.remove(&reg);
                }
                if returns_twice && matches!(op, Op::Call(_)) {
                    always.extend(&live);
                }
                for_each_read_reg(op, site, |reg| {
                    live.insert(reg);
                });
                if matches!(op, Op::Call(_) | Op::LoopHead) {
                    site.live = live.union(&always).copied().collect();
                    site.live.sort();
                }
            }
        }
    }
}
