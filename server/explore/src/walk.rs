//! Takes one run down the tree: along the nodes that are there, then adding its own.
//!
//! It holds the search's lock only at each decision and merge point, so its nodes may be freed between two.

use std::ops::Range;
use std::time::Instant;

use checks::GapKind;
use rustc_hash::FxHashMap;
use solver::{Term, Terms};
use symbolic::{Decision, DecisionKind, Fact, Guide, MergeKind, ReadSet, Stop, View};

use crate::Merge;
use crate::explorer::{Explorer, Held, Shared};
use crate::merging::Covering;
use crate::pending::PendingBranch;
use crate::revisit::LiveState;
use crate::summary::Summary;
use crate::tree::{Handle, Kind, Link, MergePoint, NodeId, Side, Step, Tree, TreePolicy};
use crate::worker::Tools;

/// A run that is too deep for the tree is still checked, for so many decisions more. A seed is checked to its end.
const LOOSE_DECISIONS: usize = 24_000;
/// A run is put aside once it has added so many decisions more than it has retraced.
const NEW_DECISIONS: usize = 2000;
const FRUGAL_DECISIONS: usize = 4000;
/// A starved run is put aside once it has looked up so many terms on new ground, and as many as on its way there.
const STARVED_WORK: u64 = 100_000;
/// One that is not in the tree cannot be taken up again, so it gets more.
const LOOSE_STARVED_WORK: u64 = 2_000_000;

/// One side of a node that may have been freed.
#[derive(Clone, Copy)]
pub struct Place {
    pub handle: Handle,
    side: bool,
}

#[derive(Clone, Copy)]
enum Cursor {
    /// Among the decisions that lead to this root.
    Before(Handle),
    /// Earlier runs have gone on from here.
    Along(Place),
    /// This run has claimed the side, and alone may add to it or close it.
    Tip(Place),
    /// The tree has no place for the rest of the run, which may still fault.
    Loose,
}

pub struct Walk<'w, 'c> {
    shared: &'w Shared<'c>,
    tools: &'w mut Tools,
    cursor: Cursor,
    has_tree: bool,
    has_merge_point: bool,
    is_frugal: bool,
    /// The end of its turn, if it can be taken up again later.
    pub due: Option<Instant>,
    /// How many decisions have had a place in the tree, and how many more it may make.
    placed: usize,
    most_decisions: usize,
    /// The count of looked-up terms at the first decision, and at the last that earlier runs had made too.
    retraced: Option<Range<u64>>,
    visits: FxHashMap<(ir::Point, DecisionKind), [u32; 2]>,
    trail: Trail,
}

/// A decision that a run has added to the tree.
pub struct Added {
    pub other: PendingBranch,
    /// How often the path had taken either side at that site before.
    pub visits: [u32; 2],
}

/// What a walk leaves for the search.
#[derive(Default)]
pub struct Trail {
    pub steps: Vec<Step>,
    pub path: Vec<Term>,
    pub added: Vec<Added>,
    /// Its own side of its last decision, if it was put aside there.
    pub rest: Option<Added>,
    /// The side that it has claimed, and the summary of the code since that.
    pub end: Option<Place>,
    pub summary: Summary,
    /// It was stopped at the end of its turn, and has left this side open.
    pub is_overdue: bool,
    pub left_open: Option<Place>,
    /// The interpolant that cut it.
    pub merged_with: Option<u64>,
    /// The decisions on capacity that ruled something out.
    pub limiting: Vec<Fact>,
    pub policy: TreePolicy,
}

impl Place {
    pub fn link(self) -> Link {
        Link { node: self.handle.node, side: self.side }
    }

    pub fn is_open(self, tree: &Tree) -> bool {
        tree.get(self.handle).is_some() && tree.side(self.link()) == Side::Open
    }
}

impl Cursor {
    fn arrive(tree: &mut Tree, link: Link) -> Cursor {
        let place = Place { handle: tree.handle(link.node), side: link.side };
        match tree.side(link) {
            Side::Open => {
                tree.claim(link);
                Cursor::Tip(place)
            }
            Side::Node(_) => Cursor::Along(place),
            Side::Claimed | Side::Closed => Cursor::Loose,
        }
    }

    /// As it stands after what other workers have done.
    fn checked(self, tree: &Tree) -> Cursor {
        let holds = match self {
            Cursor::Before(handle) | Cursor::Tip(Place { handle, .. }) => tree.get(handle).is_some(),
            Cursor::Along(place) => {
                tree.get(place.handle).is_some() && matches!(tree.side(place.link()), Side::Node(_))
            }
            Cursor::Loose => true,
        };
        if holds { self } else { Cursor::Loose }
    }
}

impl Trail {
    pub fn note(&mut self, read_set: ReadSet) {
        let is_capacity =
            |fact: &&Fact| matches!(self.steps[fact.decision as usize].kind, DecisionKind::Capacity(_));
        for fact in read_set.facts.iter().filter(is_capacity) {
            if !self.limiting.contains(fact) {
                self.limiting.push(*fact);
            }
        }
        self.summary.add(Summary::of(read_set, &self.path));
    }
}

/// The side that leads to the next decision, past any merge points.
fn past_merge_points(tree: &Tree, mut link: Link) -> Link {
    while let Side::Node(id) = tree.side(link)
        && let Kind::Merge(_) = tree[id].kind
    {
        link = Link::below(id);
    }
    link
}

impl<'w, 'c> Walk<'w, 'c> {
    pub fn new<'s: 'w>(explorer: &mut Held<'s, 'c>, tools: &'w mut Tools, root: Option<NodeId>) -> Self {
        let is_seed = explorer.stats.paths < explorer.config.seeds.len() as u64;
        let most_decisions = if is_seed { usize::MAX } else { LOOSE_DECISIONS };
        let (shared, tree, mut trail) = (explorer.shared, &mut explorer.tree, Trail::default());
        if let Some(&Kind::Root { policy, .. }) = root.map(|root| &tree[root].kind) {
            trail.policy = policy;
        }
        let cursor = match root {
            Some(root) if tree[root].depth == 0 => Cursor::arrive(tree, Link::below(root)),
            Some(root) => Cursor::Before(tree.handle(root)),
            None => Cursor::Loose,
        };
        Walk {
            shared,
            tools,
            cursor,
            has_tree: root.is_some(),
            has_merge_point: false,
            is_frugal: false,
            due: None,
            placed: 0,
            most_decisions,
            retraced: None,
            visits: FxHashMap::default(),
            trail,
        }
    }

    /// For a corpus entry. It is followed to its end only if that may show a fault.
    pub fn make_frugal(&mut self, is_patient: bool) {
        (self.is_frugal, self.most_decisions) =
            (true, if is_patient { usize::MAX } else { FRUGAL_DECISIONS });
    }

    pub fn finish(mut self) -> Trail {
        if let Cursor::Tip(place) = self.cursor {
            self.trail.end = Some(place);
        }
        self.trail
    }

    fn add(&mut self, explorer: &mut Explorer, link: Link, kind: Kind) -> NodeId {
        let (lead, depth) = (std::mem::take(&mut self.trail.summary), self.trail.steps.len() as u32);
        let tree = &mut explorer.tree;
        let id = tree.add(Some(link), kind, depth, lead);
        if let Some(drawing) = &mut explorer.drawing {
            drawing.node(&tree[link.node], link.side, &tree[id]);
        }
        id
    }

    /// Starts a tree of its own for the rest of the run.
    fn stray(&mut self, tree: &mut Tree, prefix: Vec<Step>, policy: TreePolicy) -> Cursor {
        (self.trail.policy, self.has_merge_point) = (self.trail.policy.max(policy), false);
        let root = tree.add_root(prefix, self.trail.policy);
        Cursor::arrive(tree, Link::below(root))
    }

    /// The cursor after a decision that an earlier run should have made too.
    fn retrace(&mut self, explorer: &mut Explorer, from: Link, step: Step) -> Result<Cursor, Cursor> {
        let tree = &mut explorer.tree;
        let link = past_merge_points(tree, from);
        self.has_merge_point |= link != from;
        let Side::Node(node) = tree.side(link) else { return Ok(Cursor::Loose) };
        if !matches!(tree[node].kind, Kind::Decision { point, kind, .. } if (point, kind) == (step.point, step.kind))
        {
            explorer.diverge(step.point, self.trail.policy);
            return Err(self.stray(&mut explorer.tree, self.trail.steps.clone(), TreePolicy::Main));
        }
        let link = Link { node, side: step.holds };
        Ok(match (step.kind, step.holds, tree.side(link)) {
            (DecisionKind::Capacity(_), false, Side::Closed) => self.stray(
                tree,
                self.trail.steps.iter().copied().chain([step]).collect(),
                TreePolicy::Extended,
            ),
            _ => Cursor::arrive(tree, link),
        })
    }

    /// The cursor after a decision that no run has made.
    fn extend(
        &mut self,
        explorer: &mut Explorer,
        tip: Place,
        step: Step,
        other: Term,
        visits: [u32; 2],
    ) -> Cursor {
        let depth = self.trail.steps.len();
        if explorer.config.max_depth.is_some_and(|most| depth >= most as usize) {
            let message = format!("a path had more than {depth} decisions");
            explorer.miss(self.trail.policy, GapKind::Depth, message, None);
            (self.trail.end, self.trail.summary) = (Some(tip), Summary::opaque());
            return Cursor::Loose;
        }
        let literals = if step.holds { [other, step.literal] } else { [step.literal, other] };
        let kind = Kind::Decision { point: step.point, kind: step.kind, literals, run: None };
        let node = self.add(explorer, tip.link(), kind);
        let other = PendingBranch {
            depth: depth as u32,
            serial: explorer.tree[node].serial,
            node,
            side: !step.holds,
        };
        self.trail.added.push(Added { other, visits });
        Cursor::arrive(&mut explorer.tree, Link { node, side: step.holds })
    }

    fn advance(&mut self, step: Step, other: Term, visits: [u32; 2]) -> Cursor {
        let explorer = &mut *self.shared.lock();
        let cursor = match self.cursor.checked(&explorer.tree) {
            Cursor::Along(place) => match self.retrace(explorer, place.link(), step) {
                Ok(after) => return after,
                Err(stray) => stray,
            },
            cursor => cursor,
        };
        match cursor {
            Cursor::Tip(tip) => self.extend(explorer, tip, step, other, visits),
            Cursor::Before(root) => match explorer.tree[root.node].prefix()[self.trail.steps.len()..] {
                [due, ..] if (due.point, due.kind, due.holds) != (step.point, step.kind, step.holds) => {
                    Cursor::Loose
                }
                [_] => Cursor::arrive(&mut explorer.tree, Link::below(root.node)),
                _ => cursor,
            },
            Cursor::Along(_) | Cursor::Loose => Cursor::Loose,
        }
    }

    /// Whether a starved run has had its share. It gets twice as far each time that it is taken up again.
    fn has_had_its_share(&mut self, decision: &Decision, lookups: u64) -> bool {
        let retraced = self.retraced.get_or_insert(lookups..lookups);
        let allowance = match self.cursor {
            Cursor::Before(_) | Cursor::Along(_) => {
                retraced.end = lookups;
                return false;
            }
            Cursor::Tip(_) => STARVED_WORK.max(retraced.end - retraced.start),
            Cursor::Loose => LOOSE_STARVED_WORK,
        };
        decision.is_starved && lookups - retraced.end > allowance
    }

    /// Leaves the side that the run has just claimed open, for a later run to go on from.
    fn put_aside(&mut self) {
        if let (Cursor::Tip(place), Some(added)) = (self.cursor, self.trail.added.last()) {
            let tree = &mut self.shared.lock().tree;
            if tree.get(place.handle).is_some() {
                tree.prune(place.link());
                self.trail.rest =
                    Some(Added { other: PendingBranch { side: place.side, ..added.other }, ..*added });
            }
        }
        self.cursor = Cursor::Loose;
    }

    fn merge(&mut self, explorer: &mut Explorer, view: &View, covering: Covering) -> Result<(), Stop> {
        explorer.interpolants.hit(view.context());
        explorer.gaps.extend(covering.gaps);
        self.trail.summary.add(covering.summary);
        self.trail.merged_with = Some(covering.interpolant);
        Err(Stop::Guided)
    }

    /// Tries the interpolants made after the next node. Other orders than depth-first leave such nodes behind.
    fn try_again(&mut self, view: &mut View) -> Result<(), Stop> {
        let mut lock = self.shared.lock();
        let explorer = &mut *lock;
        let (Cursor::Along(place), true) = (self.cursor.checked(&explorer.tree), explorer.has_left_nodes)
        else {
            return Ok(());
        };
        let Side::Node(node) = explorer.tree.side(place.link()) else { return Ok(()) };
        let Kind::Merge(point) = &mut explorer.tree[node].kind else { return Ok(()) };
        if point.context != view.context() || point.clock != view.clock() {
            return Ok(());
        }
        let count = explorer.interpolants.count(point.context);
        let has_new_coverage = std::mem::replace(&mut point.tried, count) != count;
        (self.cursor, self.has_merge_point) = (Cursor::arrive(&mut explorer.tree, Link::below(node)), true);
        if !has_new_coverage || !explorer.interpolants.visit(view.context()) {
            return Ok(());
        }
        // A provisional interpolant may rest on the very subtree that it would cut.
        let mut interpolants = explorer.interpolants.branches(view);
        interpolants.retain(|interpolant| interpolant.summary.provisional.is_none());
        let (mut lock, covering) = self.tools.first_cover(self.shared, lock, view, interpolants);
        let (Some(covering), Cursor::Along(place)) = (covering, self.cursor.checked(&lock.tree)) else {
            return Ok(());
        };
        lock.tree.prune(place.link());
        self.cursor = Cursor::arrive(&mut lock.tree, place.link());
        self.merge(&mut lock, view, covering)
    }

    /// Cuts the run if an interpolant covers it, and else adds a merge point.
    fn try_first(&mut self, kind: MergeKind, view: &mut View) -> Result<(), Stop> {
        let (mut explorer, context) = (self.shared.lock(), view.context());
        if !explorer.interpolants.visit(context) {
            return Ok(());
        }
        let state = (kind == MergeKind::InputLoop).then(|| LiveState::of(view));
        let (mut interpolants, tried) =
            (explorer.interpolants.branches(view), explorer.interpolants.count(context));
        interpolants.extend(state.iter().flat_map(|state| explorer.visited.branches(state)));
        let (mut explorer, covering) = self.tools.first_cover(self.shared, explorer, view, interpolants);
        let Cursor::Tip(tip) = self.cursor.checked(&explorer.tree) else { return Ok(()) };
        if let Some(covering) = covering {
            return self.merge(&mut explorer, view, covering);
        }
        let mut point = MergePoint {
            context,
            clock: view.clock(),
            environment: view.environment(),
            tried,
            is_visited: false,
        };
        let node = self.add(&mut explorer, tip.link(), Kind::Merge(point));
        // Any other tree may never be finished, so nothing may rest on it.
        if let Some(state) = state.filter(|_| self.trail.policy == TreePolicy::Main) {
            let serial = explorer.tree[node].serial;
            point.is_visited = explorer.visited.add(view, state, serial);
            explorer.tree[node].kind = Kind::Merge(point);
        }
        (self.cursor, self.has_merge_point) = (Cursor::arrive(&mut explorer.tree, Link::below(node)), true);
        Ok(())
    }
}

impl Guide for Walk<'_, '_> {
    fn decide(&mut self, terms: &mut Terms, decision: Decision, read_set: ReadSet) -> Result<(), Stop> {
        if let Cursor::Tip(_) = self.cursor {
            self.trail.note(read_set);
        }
        let Decision { point, kind, condition, holds, .. } = decision;
        let literals = [terms.not(condition), condition];
        let step = Step { point, kind, holds, literal: literals[usize::from(holds)] };
        let counts = self.visits.entry((point, kind.family())).or_default();
        let visits = *counts;
        counts[usize::from(holds)] += 1;
        let has_had_its_share = self.has_had_its_share(&decision, terms.lookups);
        if !matches!(self.cursor, Cursor::Loose) {
            self.cursor = self.advance(step, literals[usize::from(!holds)], visits);
            self.placed = self.trail.steps.len();
        } else if self.trail.steps.len() - self.placed > self.most_decisions || has_had_its_share {
            return Err(Stop::Guided);
        }
        self.trail.steps.push(step);
        self.trail.path.push(step.literal);
        if has_had_its_share && matches!(self.cursor, Cursor::Tip(_)) {
            self.put_aside();
            return Err(Stop::Guided);
        }
        if matches!(self.cursor, Cursor::Tip(_))
            && 2 * self.trail.added.len() > NEW_DECISIONS + self.trail.steps.len()
        {
            self.put_aside();
        }
        Ok(())
    }

    fn merge_point(&mut self, kind: MergeKind, view: &mut View, read_set: ReadSet) -> Result<(), Stop> {
        let merges = self.shared.config.merge != Merge::Off;
        match self.cursor {
            Cursor::Along(_) if merges => self.try_again(view),
            Cursor::Tip(_) => {
                self.trail.note(read_set);
                if merges { self.try_first(kind, view) } else { Ok(()) }
            }
            _ => Ok(()),
        }
    }

    /// Only where an earlier run has gone on to another decision, so that the tree has all that the skipped code showed.
    fn may_skip(&self, decisions: &[Decision]) -> bool {
        let tree = &self.shared.lock().tree;
        let Cursor::Along(place) = self.cursor.checked(tree) else {
            return matches!(self.cursor, Cursor::Loose);
        };
        let next = |link| match tree.side(past_merge_points(tree, link)) {
            Side::Node(node) => Some(node),
            _ => None,
        };
        let retrace = |link, decision: &Decision| {
            let node = next(link)?;
            let is_same = matches!(tree[node].kind, Kind::Decision { point, kind, .. } if (point, kind) == (decision.point, decision.kind));
            is_same.then_some(Link { node, side: decision.holds })
        };
        decisions.iter().try_fold(place.link(), retrace).and_then(next).is_some()
    }

    fn next_split(&self) -> Option<u128> {
        let tree = &self.shared.lock().tree;
        let kind = match self.cursor.checked(tree) {
            Cursor::Along(place) => match tree.side(past_merge_points(tree, place.link())) {
                Side::Node(node) => match tree[node].kind {
                    Kind::Decision { kind, .. } => kind,
                    _ => return None,
                },
                _ => return None,
            },
            Cursor::Before(root) => tree[root.node].prefix()[self.trail.steps.len()].kind,
            Cursor::Tip(_) | Cursor::Loose => return None,
        };
        if let DecisionKind::Split(value) = kind { Some(value) } else { None }
    }

    fn is_overdue(&mut self) -> bool {
        if self.due.is_none_or(|due| Instant::now() < due) {
            return false;
        }
        let tree = &mut self.shared.lock().tree;
        if let Cursor::Tip(place) = self.cursor.checked(tree) {
            tree.prune(place.link());
            (self.trail.left_open, self.cursor) = (Some(place), Cursor::Loose);
        }
        self.trail.is_overdue = self.trail.left_open.is_some() || self.trail.rest.is_some() || !self.has_tree;
        self.trail.is_overdue
    }

    fn is_frugal(&self) -> bool {
        self.is_frugal
    }

    fn wants_facts(&self) -> bool {
        !self.is_frugal && matches!(self.cursor, Cursor::Tip(_) | Cursor::Loose)
    }

    fn wants_read_set(&self) -> bool {
        self.has_merge_point && !self.trail.summary.opaque && matches!(self.cursor, Cursor::Tip(_))
    }
}
