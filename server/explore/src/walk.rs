//! Takes one run down the tree: along the nodes that are there, then adding its own.

use rustc_hash::FxHashMap;
use solver::{Term, Terms};
use symbolic::{Decision, DecisionKind, Footprint, Gap, Guide, MergeKind, Stop, View};

use crate::Merge;
use crate::guards::Guard;
use crate::revisit::LiveState;
use crate::search::Explorer;
use crate::summary::Summary;
use crate::tree::{Kind, Link, MergePoint, NodeId, Side, Step};

#[derive(Clone, Copy)]
enum Cursor {
    /// Among the decisions that lead to this root.
    Before(NodeId),
    At(Link),
    /// The tree has no place for the rest of the run, which may still fault.
    Loose,
}

pub struct Walk<'e, 'c> {
    explorer: &'e mut Explorer<'c>,
    cursor: Cursor,
    has_merge_point: bool,
    visits: FxHashMap<(ir::Point, DecisionKind), [u32; 2]>,
    trail: Trail,
}

/// What a walk leaves for the search.
#[derive(Default)]
pub struct Trail {
    pub steps: Vec<Step>,
    pub path: Vec<Term>,
    /// The decisions that it added, each with how often the path had taken either side there before.
    pub added: Vec<(NodeId, [u32; 2])>,
    /// The open side where it ended, and the summary of the code since that.
    pub end: Option<Link>,
    pub summary: Summary,
    /// The guard that cut it.
    pub merged_with: Option<u64>,
    /// The decisions on capacity that ruled something out.
    pub wishes: Vec<u32>,
    pub is_optional: bool,
}

impl Trail {
    pub fn note(&mut self, footprint: Footprint) {
        let is_capacity =
            |decision: &u32| matches!(self.steps[*decision as usize].kind, DecisionKind::Capacity(_));
        for wish in footprint.facts.iter().map(|fact| fact.decision).filter(is_capacity) {
            if !self.wishes.contains(&wish) {
                self.wishes.push(wish);
            }
        }
        self.summary.add(Summary::of(footprint, &self.path));
    }
}

impl<'e, 'c> Walk<'e, 'c> {
    pub fn new(explorer: &'e mut Explorer<'c>, root: Option<NodeId>) -> Self {
        let is_optional =
            root.is_some_and(|root| matches!(explorer.tree[root].kind, Kind::Root { is_optional: true, .. }));
        let cursor = match root {
            Some(root) if explorer.tree[root].depth == 0 => Cursor::At(Link::below(root)),
            Some(root) => Cursor::Before(root),
            None => Cursor::Loose,
        };
        let trail = Trail { is_optional, ..Trail::default() };
        Walk { explorer, cursor, has_merge_point: false, visits: FxHashMap::default(), trail }
    }

    pub fn finish(mut self) -> Trail {
        self.trail.end = self.trail.end.or(self.open_side());
        self.trail
    }

    fn open_side(&self) -> Option<Link> {
        let Cursor::At(link) = self.cursor else { return None };
        (self.explorer.tree.side(link) == Side::Open).then_some(link)
    }

    /// The side that leads to the next decision, past any merge points.
    fn past_merge_points(&self, mut link: Link) -> Link {
        let tree = &self.explorer.tree;
        while let Side::Node(id) = tree.side(link)
            && let Kind::Merge(_) = tree[id].kind
        {
            link = Link::below(id);
        }
        link
    }

    fn add(&mut self, link: Link, kind: Kind) -> NodeId {
        let (lead, depth) = (std::mem::take(&mut self.trail.summary), self.trail.steps.len() as u32);
        let tree = &mut self.explorer.tree;
        let id = tree.add(Some(link), kind, depth, lead);
        if let Some(drawing) = &mut self.explorer.drawing {
            drawing.node(&tree[link.node], link.side, &tree[id]);
        }
        id
    }

    fn stray(&mut self, prefix: Vec<Step>, is_optional: bool) -> Link {
        self.trail.is_optional |= is_optional;
        self.has_merge_point = false;
        Link::below(self.explorer.tree.add_root(prefix, self.trail.is_optional))
    }

    fn advance(&mut self, link: Link, step: Step, literals: [Term; 2], visits: [u32; 2]) -> Cursor {
        let next = self.past_merge_points(link);
        self.has_merge_point |= next != link;
        let mut link = next;
        match self.explorer.tree.side(link) {
            Side::Closed => return Cursor::Loose,
            Side::Open => {}
            Side::Node(node) => match self.explorer.tree[node].kind {
                Kind::Decision { point, kind, .. } if (point, kind) == (step.point, step.kind) => {
                    let link = Link { node, side: step.holds };
                    let is_beyond = matches!(
                        (kind, self.explorer.tree.side(link)),
                        (DecisionKind::Capacity(_), Side::Closed)
                    );
                    let prefix = || self.trail.steps.iter().copied().chain([step]).collect();
                    return Cursor::At(if is_beyond && !step.holds {
                        self.stray(prefix(), true)
                    } else {
                        link
                    });
                }
                _ => {
                    self.explorer.diverge(step.point, self.trail.is_optional);
                    link = self.stray(self.trail.steps.clone(), false);
                }
            },
        }
        if self.trail.steps.len() >= self.explorer.config.max_depth as usize {
            let message = format!(
                "a path had more than {} decisions; `--max-depth` allows more",
                self.trail.steps.len()
            );
            if !self.trail.is_optional {
                self.explorer.gaps.insert(Gap { kind: "depth", message, point: None });
            }
            (self.trail.end, self.trail.summary) = (Some(link), Summary::opaque());
            return Cursor::Loose;
        }
        let node = self.add(link, Kind::Decision { point: step.point, kind: step.kind, literals, run: None });
        self.trail.added.push((node, visits));
        Cursor::At(Link { node, side: step.holds })
    }

    fn merge(&mut self, view: &View, link: Link, (guard, summary): (&Guard, Summary)) -> Result<(), Stop> {
        self.explorer.guards.hit(view.context());
        self.trail.summary.add(summary);
        (self.trail.end, self.trail.merged_with, self.cursor) =
            (Some(link), Some(guard.serial), Cursor::Loose);
        Err(Stop::Guided)
    }

    /// Tries the guards that were made after this node. Other orders than depth-first leave such nodes behind.
    fn try_again(&mut self, view: &mut View, node: NodeId) -> Result<(), Stop> {
        let count = self.explorer.guards.count(view.context());
        let Kind::Merge(point) = &mut self.explorer.tree[node].kind else { return Ok(()) };
        if point.context != view.context() || point.clock != view.clock() {
            return Ok(());
        }
        (self.cursor, self.has_merge_point) = (Cursor::At(Link::below(node)), true);
        if std::mem::replace(&mut point.tried, count) == count || !self.explorer.guards.visit(view.context())
        {
            return Ok(());
        }
        // A provisional guard may rest on the very subtree that it would cut.
        let mut guards = self.explorer.guards.candidates(view);
        guards.retain(|guard| guard.summary.provisional.is_none());
        let Some((guard, summary)) = self.explorer.first_cover(view, guards) else { return Ok(()) };
        self.explorer.tree.prune(Link::below(node));
        self.merge(view, Link::below(node), (&guard, summary))
    }
}

impl Guide for Walk<'_, '_> {
    fn decide(&mut self, terms: &mut Terms, decision: Decision, footprint: Footprint) -> Result<(), Stop> {
        if self.open_side().is_some() {
            self.trail.note(footprint);
        }
        let Decision { point, kind, condition, holds, .. } = decision;
        let literals = [terms.not(condition), condition];
        let step = Step { point, kind, holds, literal: literals[usize::from(holds)] };
        let counts = self.visits.entry((point, kind.family())).or_default();
        let visits = *counts;
        counts[usize::from(holds)] += 1;
        self.cursor = match self.cursor {
            Cursor::At(link) => self.advance(link, step, literals, visits),
            Cursor::Before(root) => match &self.explorer.tree[root].kind {
                Kind::Root { prefix, .. } => match prefix[self.trail.steps.len()..] {
                    [due, ..] if (due.point, due.kind, due.holds) != (point, kind, holds) => Cursor::Loose,
                    [_] => Cursor::At(Link::below(root)),
                    _ => Cursor::Before(root),
                },
                _ => Cursor::Loose,
            },
            Cursor::Loose => Cursor::Loose,
        };
        self.trail.steps.push(step);
        self.trail.path.push(step.literal);
        Ok(())
    }

    fn merge_point(&mut self, kind: MergeKind, view: &mut View, footprint: Footprint) -> Result<(), Stop> {
        let Cursor::At(link) = self.cursor else { return Ok(()) };
        match self.explorer.tree.side(link) {
            Side::Node(node) if self.explorer.has_left_nodes => return self.try_again(view, node),
            Side::Node(_) | Side::Closed => return Ok(()),
            Side::Open => self.trail.note(footprint),
        }
        let (explorer, context) = (&mut *self.explorer, view.context());
        if explorer.config.merge == Merge::Off || !explorer.guards.visit(context) {
            return Ok(());
        }
        let state = (kind == MergeKind::InputLoop).then(|| LiveState::of(view));
        let mut guards = explorer.guards.candidates(view);
        guards.extend(state.iter().flat_map(|state| explorer.visited.candidates(state)));
        if let Some((guard, summary)) = explorer.first_cover(view, guards) {
            return self.merge(view, link, (&guard, summary));
        }
        let tried = explorer.guards.count(context);
        let mut point =
            MergePoint { context, clock: view.clock(), ambient: view.ambient(), tried, is_visited: false };
        let node = self.add(link, Kind::Merge(point));
        // An optional tree may never be finished, so nothing may rest on it.
        if let Some(state) = state.filter(|_| !self.trail.is_optional) {
            point.is_visited = self.explorer.visited.add(view, state, self.explorer.tree[node].serial);
            self.explorer.tree[node].kind = Kind::Merge(point);
        }
        (self.cursor, self.has_merge_point) = (Cursor::At(Link::below(node)), true);
        Ok(())
    }

    fn next_split(&self) -> Option<u128> {
        let tree = &self.explorer.tree;
        let kind = match self.cursor {
            Cursor::At(link) => match tree.side(self.past_merge_points(link)) {
                Side::Node(node) => match tree[node].kind {
                    Kind::Decision { kind, .. } => kind,
                    _ => return None,
                },
                _ => return None,
            },
            Cursor::Before(root) => match &tree[root].kind {
                Kind::Root { prefix, .. } => prefix[self.trail.steps.len()].kind,
                _ => return None,
            },
            Cursor::Loose => return None,
        };
        if let DecisionKind::Split(value) = kind { Some(value) } else { None }
    }

    fn wants_footprint(&self) -> bool {
        self.has_merge_point && !self.trail.summary.opaque && self.open_side().is_some()
    }
}
