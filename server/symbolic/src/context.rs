//! What all runs of one worker share.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::time::Instant;

use checks::{Bound, Checks};
use instrument::{Edge, Layout, Sites, Way};
use ir::{FunctionId, Op, Operand, Point, Program};
use rustc_hash::FxHashMap;
use solver::{Arena, Domains, Evaluator, Interner, Term, Terms, ValueSet};

use crate::memory::Member;
use crate::snapshot::Snapshot;
use crate::value::MemberId;
use crate::wrapper::Wrapped;

/// How often a run may read a stream that has ended, until many have spun there.
const MOST_PAST_END: u32 = 1 << 17;

#[derive(Clone, Debug)]
pub struct Limits {
    pub deadline: Instant,
    pub cancel: Arc<AtomicBool>,
    /// Sites that one run may pass after its first input.
    pub steps: u64,
    /// Terms that one run may make.
    pub terms: usize,
}

impl Limits {
    pub fn is_over(&self) -> bool {
        self.cancel.load(Relaxed) || Instant::now() >= self.deadline
    }
}

/// What a run did at an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    Ran,
    Taken(bool),
    /// A switch led here.
    Chosen,
}

/// What the workers of one search share.
pub struct Common {
    arena: Arc<Arena>,
    pub(crate) members: Interner<Member>,
    /// By function and `Pc`: bit 0 and 1 for the sides of a branch there, bit 2 for a switch that led there.
    coverage: Vec<Vec<AtomicU8>>,
    covered: AtomicU64,
}

impl Common {
    pub fn new(program: &Program) -> Arc<Common> {
        let flags = |function: &ir::Function| {
            function.body().into_iter().flat_map(|body| &body.code).map(|_| AtomicU8::new(0)).collect()
        };
        Arc::new(Common {
            arena: Arc::default(),
            members: Interner::default(),
            coverage: program.functions.iter().map(flags).collect(),
            covered: AtomicU64::new(0),
        })
    }
}

pub struct Context<'p> {
    pub program: &'p Program,
    pub sites: &'p Sites,
    pub checks: Checks,
    pub limits: Limits,
    pub terms: Terms,
    pub(crate) common: Arc<Common>,
    pub(crate) layout: Layout,
    pub(crate) evaluator: Evaluator,
    pub(crate) domains: Domains,
    pub(crate) function_at: FxHashMap<u64, FunctionId>,
    member_ids: FxHashMap<Member, MemberId>,
    pub(crate) byte_vars: FxHashMap<(u64, u64, ValueSet), Arc<[Term]>>,
    results_used: FxHashMap<Point, bool>,
    pub(crate) wrapping_calls: FxHashMap<(Point, Wrapped), bool>,
    /// How many directions of branches this worker was the first to take.
    pub discovered: u64,
    /// Gathered only when this is set.
    pub marks: Option<rustc_hash::FxHashSet<(Point, Mark)>>,
    /// A site whose visits are counted.
    pub counted: Option<(Point, u64)>,
    /// The limits on input that runs have met.
    pub bounds: BTreeSet<Bound>,
    pub(crate) reads_past_end: u32,
    /// How many runs were cut while they went round with no input and no decision.
    pub(crate) idle_cuts: u32,
    /// The one that was used last comes first.
    pub(crate) snapshots: Vec<Snapshot>,
    /// Every instruction was asked to be a site, and each term is evaluated to compare it with the program.
    pub(crate) verifies: bool,
    pub(crate) takes_functions: FxHashMap<FunctionId, bool>,
}

impl<'p> Context<'p> {
    pub fn new(
        program: &'p Program,
        sites: &'p Sites,
        layout: Layout,
        checks: Checks,
        limits: Limits,
        common: Arc<Common>,
    ) -> Self {
        let addresses = layout.functions.iter().enumerate().filter(|(_, address)| **address != 0);
        Context {
            program,
            sites,
            checks,
            limits,
            terms: Terms::in_arena(common.arena.clone()),
            common,
            function_at: addresses.map(|(index, &address)| (address, FunctionId::new(index))).collect(),
            layout,
            evaluator: Evaluator::default(),
            domains: Domains::default(),
            member_ids: FxHashMap::default(),
            byte_vars: FxHashMap::default(),
            results_used: FxHashMap::default(),
            wrapping_calls: FxHashMap::default(),
            discovered: 0,
            marks: None,
            counted: None,
            bounds: BTreeSet::new(),
            snapshots: Vec::new(),
            reads_past_end: MOST_PAST_END,
            idle_cuts: 0,
            verifies: sites
                .functions
                .iter()
                .flatten()
                .flat_map(|f| f.sites.iter().flatten())
                .all(|site| site.reason == instrument::Reason::Requested),
            takes_functions: FxHashMap::default(),
        }
    }

    /// Its bounds and marks, for another context to [absorb](Self::absorb).
    pub fn into_results(self) -> (Vec<Bound>, Vec<(Point, Mark)>) {
        (self.bounds.into_iter().collect(), self.marks.into_iter().flatten().collect())
    }

    pub fn absorb(&mut self, bounds: Vec<Bound>, marks: Vec<(Point, Mark)>) {
        self.bounds.extend(bounds);
        if let Some(own) = &mut self.marks {
            own.extend(marks);
        }
    }

    pub(crate) fn member_id(&mut self, member: Member) -> MemberId {
        *self.member_ids.entry(member).or_insert_with(|| MemberId(self.common.members.id(&member, || member)))
    }

    /// Whether any site reads the result of this call.
    pub(crate) fn is_result_used(&mut self, call: Point) -> bool {
        *self.results_used.entry(call).or_insert_with(|| {
            let result = self.program.instr(call).op.defines().map(Operand::Reg);
            let code = self.program.function(call.function).body().into_iter().flat_map(|body| &body.code);
            let sites = self.sites.of(call.function).into_iter().flat_map(|function| &function.sites);
            let mut used = false;
            for (instr, _) in code.zip(sites).filter(|(_, site)| site.is_some()) {
                instr.op.for_each_operand(|operand| used |= Some(operand) == result);
            }
            used
        })
    }

    #[inline]
    pub(crate) fn mark(&mut self, point: Point, mark: Mark) {
        if let Some(marks) = &mut self.marks {
            marks.insert((point, mark));
        }
    }

    pub(crate) fn cover(&mut self, point: Point, bit: u8) {
        self.mark(point, if bit == 2 { Mark::Chosen } else { Mark::Taken(bit == 1) });
        let flags = &self.common.coverage[point.function.index()][point.pc.index()];
        if flags.load(Relaxed) >> bit & 1 == 0 && flags.fetch_or(1 << bit, Relaxed) >> bit & 1 == 0 {
            self.discovered += 1;
            self.common.covered.fetch_add(self.program.is_users(point.function).into(), Relaxed);
        }
    }

    /// Counts an edge that a native run has taken.
    pub fn cover_edge(&mut self, &Edge { point, way, .. }: &Edge) {
        match way {
            Way::Entry => {}
            Way::Side(side) => self.cover(point, side.into()),
            Way::Target(pc) => self.cover(Point { pc, ..point }, 2),
        }
    }

    /// Whether some run has gone where this side of a [`Branch`](crate::DecisionKind::Branch) decision leads.
    pub fn is_covered(&self, point: Point, target: u32, holds: bool) -> bool {
        let flags = |pc: usize| self.common.coverage[point.function.index()][pc].load(Relaxed);
        match self.program.instr(point).op {
            Op::Switch { ref cases, default, .. } if !holds => {
                cases.iter().map(|case| case.target).chain([default]).all(|pc| flags(pc.index()) & 4 != 0)
            }
            Op::Switch { .. } => flags(target as usize) & 4 != 0,
            _ => flags(point.pc.index()) >> u8::from(holds) & 1 == 1,
        }
    }

    /// How many directions of branches some run has taken.
    pub fn covered(&self) -> u64 {
        self.common.covered.load(Relaxed)
    }

    /// How many directions the user's branches that are sites have.
    pub fn directions(&self) -> u64 {
        let mut total = 0;
        for (id, body) in self.program.bodies().filter(|(id, _)| self.program.is_users(*id)) {
            let sites = self.sites.of(id).into_iter().flat_map(|function| &function.sites);
            for (instr, _) in body.code.iter().zip(sites).filter(|(_, site)| site.is_some()) {
                let mut targets = instr.op.targets().unwrap_or_default();
                if let Op::Switch { .. } = instr.op {
                    targets.sort();
                    targets.dedup();
                }
                total += targets.len() as u64;
            }
        }
        total
    }
}
