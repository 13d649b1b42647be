//! Input-length extension: longer inputs than flipping one decision at a time would soon reach.

use instrument::{Input, Source};
use ir::Point;
use rustc_hash::{FxHashMap, FxHashSet};
use symbolic::{CAPACITIES, DecisionKind};

use crate::Runner;
use crate::search::Search;
use crate::tree::{NodeId, Run, Step, TreePolicy};

/// How often one read is tried at one larger capacity.
const TRIES: u32 = 2;
/// How many lengths are tried at their greatest.
const LEAPS: usize = 4;

/// An input to run, with the root of its tree if that is not the main one.
pub struct Seed {
    pub input: Input,
    pub root: Option<NodeId>,
}

#[derive(Default)]
pub struct Growth {
    grown: FxHashMap<(Point, u64), u32>,
    stretched: FxHashMap<Point, u32>,
    leapt: FxHashSet<solver::Var>,
    /// For each site that decides: the most visits on one grown path, or `None` if the main tree has it.
    rounds: FxHashMap<Point, Option<u32>>,
    pub seeds: Vec<Seed>,
    /// Inputs for the main tree.
    pub leaps: Vec<Input>,
}

impl Growth {
    /// Notes a new decision. Returns whether it takes a loop further that only longer input reaches.
    pub fn goes_further(&mut self, point: Point, visits: u32, policy: TreePolicy) -> bool {
        let most = self.rounds.entry(point).or_insert(Some(0));
        match (policy, most) {
            (TreePolicy::Grown, Some(most)) if visits > *most => {
                *most = visits;
                return true;
            }
            (TreePolicy::Main, most) => *most = None,
            _ => {}
        }
        false
    }
}

impl<H: Runner> Search<'_, '_, '_, H> {
    /// The last of the steps is a capacity that ruled something out. Starts a tree beyond it.
    pub fn widen(&mut self, steps: &[Step], run: &Run) {
        let terms = &mut self.cx.terms;
        let Some((&step, before)) = steps.split_last() else { return };
        let (DecisionKind::Capacity(limit), true) = (step.kind, step.holds) else { return };
        let Some(&larger) = CAPACITIES.iter().find(|&&capacity| capacity > limit) else { return };
        let tries = self.explorer.growth.grown.entry((step.point, limit)).or_default();
        *tries += 1;
        let (&[length], ..=TRIES) = (&*terms.vars(step.literal), *tries) else { return };
        let mut model = run.model.clone();
        model.insert(length, terms.allowed(length).intervals().last().map_or(0, |last| last.1.min(larger)));
        let input = run.reads.input(terms, &mut self.tools.evaluator, &model, &run.input);
        let beyond = Step { holds: false, literal: terms.not(step.literal), ..step };
        let root =
            self.explorer.tree.add_root(before.iter().copied().chain([beyond]).collect(), TreePolicy::Grown);
        self.explorer.growth.seeds.push(Seed { input, root: Some(root) });
    }

    /// A loop goes by the length of a read. Tries the longest, which one more round at a time would reach late.
    pub fn leap(&mut self, step: Step, run: &Run) {
        let terms = &mut self.cx.terms;
        let &[length] = &*terms.vars(step.literal) else { return };
        let &[(0, most)] = terms.allowed(length).intervals() else { return };
        let is_length = terms.width(terms.term_of(length)) == 64 && most < u64::MAX;
        if is_length && self.explorer.growth.leapt.len() < LEAPS && self.explorer.growth.leapt.insert(length)
        {
            let mut model = run.model.clone();
            model.insert(length, most.min(CAPACITIES[0]));
            self.explorer.growth.leaps.push(run.reads.input(
                terms,
                &mut self.tools.evaluator,
                &model,
                &run.input,
            ));
        }
    }

    /// A loop at this site has gone round many times, once for each path. Tries its input much longer.
    pub fn stretch(&mut self, point: Point, run: &Run) {
        let tries = self.explorer.growth.stretched.entry(point).or_default();
        *tries += 1;
        let Some(source) = run.reads.last_source().filter(|_| *tries <= TRIES) else { return };
        let Some(bytes) = run.input.get(source).filter(|_| *source != Source::Values) else { return };
        let tail = bytes[bytes.len() / 2..].iter().cycle().take(CAPACITIES[2] as usize);
        let mut input = run.input.clone();
        input.insert(source.clone(), bytes.iter().chain(tail).copied().collect());
        self.explorer.growth.seeds.push(Seed { input, root: None });
    }
}
