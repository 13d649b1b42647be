//! Input-length extension: longer inputs than flipping one decision at a time would soon reach.

use instrument::{Input, Source};
use ir::Point;
use rustc_hash::{FxHashMap, FxHashSet};
use solver::{Evaluator, Terms, Var};
use symbolic::{CAPACITIES, DecisionKind};

use crate::corpus::Extended;
use crate::tree::{Run, Step, Tree, TreePolicy};

/// How often one read is tried at one larger capacity.
const TRIES: u32 = 2;
/// How many lengths are tried at their greatest.
const MOST_MAXIMISED: usize = 4;

/// What has been tried.
#[derive(Default)]
pub struct Lengths {
    exceeded: FxHashMap<(Point, u64), u32>,
    repeated: FxHashMap<Point, u32>,
    maximised: FxHashSet<Var>,
    /// For each site that decides: the most visits on one extended path, or `None` if the main tree has it.
    rounds: FxHashMap<Point, Option<u32>>,
}

fn with_length(terms: &Terms, run: &Run, length: Var, value: u64) -> Input {
    let mut model = run.model.clone();
    model.insert(length, value);
    run.reads.input(terms, &mut Evaluator::default(), &model, &run.input)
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
    ) -> Option<Extended> {
        let (&step, before) = steps.split_last()?;
        let (DecisionKind::Capacity(limit), true) = (step.kind, step.holds) else { return None };
        let &larger = CAPACITIES.iter().find(|&&capacity| capacity > limit)?;
        let tries = self.exceeded.entry((step.point, limit)).or_default();
        *tries += 1;
        let (&[length], ..=TRIES) = (&*terms.vars(step.literal), *tries) else { return None };
        let most = terms.allowed(length).intervals().last().map_or(0, |last| last.1.min(larger));
        let input = with_length(terms, run, length, most);
        let beyond = Step { holds: false, literal: terms.not(step.literal), ..step };
        let root = tree.add_root(before.iter().copied().chain([beyond]).collect(), TreePolicy::Extended);
        Some(Extended::Beyond(input, Some(root)))
    }

    /// A loop goes by the length of a read. Tries the longest, which one more round at a time would reach late.
    pub fn maximise(&mut self, terms: &mut Terms, step: Step, run: &Run) -> Option<Extended> {
        let &[length] = &*terms.vars(step.literal) else { return None };
        let &[(0, most)] = terms.allowed(length).intervals() else { return None };
        let is_length = terms.width(terms.term_of(length)) == 64 && most < u64::MAX;
        (is_length && self.maximised.len() < MOST_MAXIMISED && self.maximised.insert(length))
            .then(|| Extended::Within(with_length(terms, run, length, most.min(CAPACITIES[0]))))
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
