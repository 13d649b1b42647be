//! Input-length extension: longer inputs than flipping one decision at a time would soon reach.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use checks::GapKind;
use instrument::{Input, Source};
use ir::Point;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use solver::{Evaluator, Terms, Var};
use symbolic::{ARGUMENT_CAPACITIES, CAPACITIES, DecisionKind, FaultKey, Gap, Ruling, next_capacity};

use crate::corpus::Extended;
use crate::tree::{Handle, NodeId, Run, Step, Tree, TreePolicy};

/// How often one read is tried at one larger capacity.
const TRIES: u32 = 2;
/// The same where the smaller one has ruled out a branch or a fault.
const NEEDED_TRIES: u32 = 8;
/// The steps that a tree beyond a needed capacity gets at least.
pub const NEEDED_STEPS: u32 = 12;
/// How many lengths are tried at their greatest.
const MOST_MAXIMISED: usize = 4;

/// A capacity, on one path.
struct Ceiling {
    point: Point,
    limit: u64,
    /// Of the tree beyond it.
    root: Option<Handle>,
    /// The branches and faults that it has ruled out.
    rulings: BTreeSet<Ruling>,
}

/// What has been tried.
#[derive(Default)]
pub struct Lengths {
    exceeded: FxHashMap<(Point, u64, bool), u32>,
    /// By a hash of the path up to each.
    ceilings: FxHashMap<u64, Ceiling>,
    /// Something was not examined in full beyond some capacity.
    pub is_cut: bool,
    /// Steps beyond the capacities that ruled something out, which are taken whatever they cost.
    pub owed_steps: u32,
    repeated: FxHashMap<Point, u32>,
    maximised: FxHashSet<Var>,
    /// For each site that decides: the most visits on one extended path, or `None` if the main tree has it.
    rounds: FxHashMap<Point, Option<u32>>,
}

fn with_length(terms: &Terms, run: &Run, (length, value): (Var, u64), depth: usize) -> Input {
    let mut model = run.model.clone();
    model.insert(length, value);
    run.reads.input(terms, &mut Evaluator::default(), (&model, depth), &run.input)
}

impl Lengths {
    /// Notes a new decision. Returns whether it takes a loop further that only longer input reaches.
    pub fn goes_further(&mut self, point: Point, visits: u32, policy: TreePolicy) -> bool {
        let most = self.rounds.entry(point).or_insert(Some(0));
        match (policy, most) {
            (TreePolicy::Extended, Some(most)) if visits > *most => {
                *most = visits;
                return true;
            }
            (TreePolicy::Main, most) => *most = None,
            _ => {}
        }
        false
    }

    /// The last of the steps may be a capacity that ruled something out. Starts a tree beyond it.
    pub fn exceed(
        &mut self,
        terms: &mut Terms,
        tree: &mut Tree,
        steps: &[Step],
        run: &Run,
        ruling: Ruling,
    ) -> Option<Extended> {
        let (&step, before) = steps.split_last()?;
        let (DecisionKind::Capacity(limit), true) = (step.kind, step.holds) else { return None };
        let has_reason = ruling != Ruling::Formula;
        let path = FxBuildHasher.hash_one(Vec::from_iter(steps.iter().map(|step| step.literal)));
        let new = || Ceiling { point: step.point, limit, root: None, rulings: BTreeSet::new() };
        let ceiling = self.ceilings.entry(path).or_insert_with(new);
        ceiling.rulings.extend(has_reason.then_some(ruling));
        let (larger, _) = next_capacity(limit)
            .filter(|&(_, is_large)| ceiling.root.is_none() && (has_reason || !is_large))?;
        let tries = self.exceeded.entry((step.point, limit, has_reason)).or_default();
        *tries += 1;
        let &[length] = Some(terms.vars(step.literal))
            .filter(|_| *tries <= if has_reason { NEEDED_TRIES } else { TRIES })?
            .as_ref()
        else {
            return None;
        };
        let most = terms.allowed(length).intervals().last().map_or(0, |last| last.1.min(larger));
        let input = with_length(terms, run, (length, most), steps.len());
        let beyond = Step { holds: false, literal: terms.not(step.literal), ..step };
        let root = tree.add_root(before.iter().copied().chain([beyond]).collect(), TreePolicy::Extended);
        ceiling.root = Some(tree.handle(root));
        Some(Extended::Beyond(input, Some(root)))
    }

    fn open_ceilings<'a>(
        &'a self,
        tree: &'a Tree,
        is_settled: impl Fn(FaultKey) -> bool + 'a,
    ) -> impl Iterator<Item = &'a Ceiling> {
        self.ceilings.values().filter(move |ceiling| {
            ceiling.rulings.iter().any(|ruling| !ruling.fault().is_some_and(&is_settled))
                && (self.is_cut || ceiling.root.is_none_or(|root| tree.get(root).is_some()))
        })
    }

    /// Whether a capacity has ruled something out, and what lies beyond is not searched in full.
    pub fn owes_search(&self, tree: &Tree) -> bool {
        self.open_ceilings(tree, |_| false).next().is_some()
    }

    /// Whether this tree lies beyond a capacity that has ruled out a branch or a fault.
    pub fn is_needed(&self, root: NodeId) -> bool {
        self.ceilings
            .values()
            .any(|ceiling| ceiling.root.is_some_and(|own| own.node == root) && !ceiling.rulings.is_empty())
    }

    /// A gap for each capacity that ruled something out, unless all beyond it was searched.
    pub fn gaps(&self, tree: &Tree, is_settled: impl Fn(FaultKey) -> bool) -> Vec<Gap> {
        let mut most: BTreeMap<Point, u64> = BTreeMap::new();
        for ceiling in self.open_ceilings(tree, is_settled) {
            most.entry(ceiling.point)
                .and_modify(|least| *least = ceiling.limit.min(*least))
                .or_insert(ceiling.limit);
        }
        let gap = |(point, limit)| {
            let what = if ARGUMENT_CAPACITIES.contains(&limit) { "arguments" } else { "bytes in one read" };
            let message = format!("more than {limit} {what} lead further, and were not searched in full");
            Gap { kind: GapKind::Ceiling, message, point: Some(point) }
        };
        most.into_iter().map(gap).collect()
    }

    /// A loop goes by the length of a read. Tries the longest, which one more round at a time would reach late.
    pub fn maximise(&mut self, terms: &mut Terms, step: Step, run: &Run) -> Option<Extended> {
        let &[length] = &*terms.vars(step.literal) else { return None };
        let &[(0, most)] = terms.allowed(length).intervals() else { return None };
        let is_length = terms.width(terms.term_of(length)) == 64 && most < u64::MAX;
        (is_length && self.maximised.len() < MOST_MAXIMISED && self.maximised.insert(length))
            .then(|| Extended::Within(with_length(terms, run, (length, most.min(CAPACITIES[0])), usize::MAX)))
    }

    /// A loop at this site has gone round many times, once for each path. Repeats the end of its input.
    pub fn repeat(&mut self, point: Point, run: &Run) -> Option<Extended> {
        let tries = self.repeated.entry(point).or_default();
        *tries += 1;
        let source =
            run.reads.last_source().filter(|&source| *tries <= TRIES && *source != Source::Values)?;
        let bytes = run.input.get(source)?;
        let tail = bytes[bytes.len() / 2..].iter().cycle().take(CAPACITIES[2] as usize);
        let mut input = run.input.clone();
        input.insert(source.clone(), bytes.iter().chain(tail).copied().collect());
        Some(Extended::Beyond(input, None))
    }
}
