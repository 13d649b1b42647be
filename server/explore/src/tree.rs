//! The unfinished part of the execution tree. A node is freed once both its sides are closed.

use std::sync::Arc;

use instrument::Input;
use ir::Point;
use solver::{Effort, Model, Term};
use symbolic::{DecisionKind, EnvironmentHashes, Reads};

use crate::summary::Summary;

ir::id!(NodeId);

/// One side of a node. A root and a merge point have only the true one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub node: NodeId,
    pub side: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Open,
    /// A run is going on from here.
    Claimed,
    Node(NodeId),
    Closed,
}

/// A node that may since have been freed.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    pub node: NodeId,
    pub serial: u64,
}

/// Which runs a tree holds. The search is complete once the main one is finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum TreePolicy {
    #[default]
    Main,
    /// Those that read more than the main tree's capacities.
    Extended,
}

/// Of a decision's open side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Less effort than this has not decided it.
    Waiting(Effort),
    /// A worker is solving for it.
    Taken,
}

/// A decision as a path has made it.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub point: Point,
    pub kind: DecisionKind,
    pub holds: bool,
    pub literal: Term,
}

/// What it takes to write an input that differs from one run's.
pub struct Run {
    pub input: Input,
    pub reads: Reads,
    pub model: Model,
    /// What it asked of a real database.
    pub queries: Vec<instrument::database::Asked>,
}

#[derive(Clone, Copy, Debug)]
pub struct MergePoint {
    pub context: u64,
    pub clock: u32,
    pub environment: EnvironmentHashes,
    /// How many interpolants its context had when they were last tried on it.
    pub tried: u32,
    /// Later states may be covered by this one.
    pub is_visited: bool,
}

pub enum Kind {
    /// The main root has no prefix. Any other starts a tree for runs that the main one has no place for.
    Root {
        prefix: Vec<Step>,
        policy: TreePolicy,
    },
    Merge(MergePoint),
    Decision {
        point: Point,
        kind: DecisionKind,
        literals: [Term; 2],
        run: Option<Arc<Run>>,
    },
}

pub struct Node {
    pub kind: Kind,
    pub parent: Option<Link>,
    /// Counts nodes as they are made, so it tells this one from others that have had its id.
    pub serial: u64,
    /// The decisions before it.
    pub depth: u32,
    pub sides: [Side; 2],
    pub statuses: [Status; 2],
    /// Of the code between its parent and it.
    pub lead: Summary,
    /// Of its closed sides.
    pub below: Summary,
}

#[derive(Default)]
pub struct Tree {
    nodes: Vec<Option<Node>>,
    free: Vec<NodeId>,
    made: u64,
}

impl Link {
    pub fn below(node: NodeId) -> Link {
        Link { node, side: true }
    }
}

impl Node {
    /// The decisions that lead to a root.
    pub fn prefix(&self) -> &[Step] {
        if let Kind::Root { prefix, .. } = &self.kind { prefix } else { &[] }
    }
}

impl Run {
    fn bytes(&self) -> usize {
        self.input.values().map(Vec::len).sum::<usize>() + self.reads.bytes() + 24 * self.model.capacity()
    }
}

impl Tree {
    pub fn add(&mut self, parent: Option<Link>, kind: Kind, depth: u32, lead: Summary) -> NodeId {
        let other = if let Kind::Decision { .. } = kind { Side::Open } else { Side::Closed };
        self.made += 1;
        let (sides, below) = ([other, Side::Open], Summary::default());
        let node = Some(Node {
            kind,
            parent,
            serial: self.made,
            depth,
            sides,
            statuses: [Status::Waiting(Effort::Quick); 2],
            lead,
            below,
        });
        let id = self.free.pop().unwrap_or_else(|| {
            self.nodes.push(None);
            NodeId::new(self.nodes.len() - 1)
        });
        self.nodes[id.index()] = node;
        if let Some(link) = parent {
            self[link.node].sides[usize::from(link.side)] = Side::Node(id);
            self.release_run(link.node);
        }
        id
    }

    pub fn add_root(&mut self, prefix: Vec<Step>, policy: TreePolicy) -> NodeId {
        let depth = prefix.len() as u32;
        self.add(None, Kind::Root { prefix, policy }, depth, Summary::default())
    }

    pub fn side(&self, link: Link) -> Side {
        self[link.node].sides[usize::from(link.side)]
    }

    pub fn handle(&self, node: NodeId) -> Handle {
        Handle { node, serial: self[node].serial }
    }

    /// The node, unless it has been freed.
    pub fn get(&self, Handle { node, serial }: Handle) -> Option<&Node> {
        self.nodes[node.index()].as_ref().filter(|node| node.serial == serial)
    }

    pub fn claim(&mut self, link: Link) {
        self[link.node].sides[usize::from(link.side)] = Side::Claimed;
    }

    /// Marks the side closed. Gives the node back if that finishes it.
    pub fn close(&mut self, link: Link, summary: Summary) -> Option<Node> {
        let node = &mut self[link.node];
        node.sides[usize::from(link.side)] = Side::Closed;
        node.below.add(summary);
        if node.sides != [Side::Closed; 2] {
            self.release_run(link.node);
            return None;
        }
        self.free.push(link.node);
        self.nodes[link.node.index()].take()
    }

    /// A node keeps its run only while one of its sides is open.
    fn release_run(&mut self, id: NodeId) {
        let node = &mut self[id];
        if let (Kind::Decision { run, .. }, false) = (&mut node.kind, node.sides.contains(&Side::Open)) {
            *run = None;
        }
    }

    /// Frees all that lies below the side, and leaves it open.
    pub fn prune(&mut self, link: Link) {
        let mut pending =
            vec![std::mem::replace(&mut self[link.node].sides[usize::from(link.side)], Side::Open)];
        while let Some(side) = pending.pop() {
            if let Side::Node(id) = side {
                self.free.push(id);
                pending.extend(self.nodes[id.index()].take().into_iter().flat_map(|node| node.sides));
            }
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len() - self.free.len()
    }

    /// The root above the side, and the decisions from the start of the program through it.
    pub fn steps(&self, mut link: Link) -> (NodeId, Vec<Step>) {
        let mut steps = Vec::with_capacity(self[link.node].depth as usize + 1);
        loop {
            let node = &self[link.node];
            match &node.kind {
                &Kind::Decision { point, kind, literals, .. } => steps.push(Step {
                    point,
                    kind,
                    holds: link.side,
                    literal: literals[usize::from(link.side)],
                }),
                Kind::Root { prefix, .. } => steps.extend(prefix.iter().rev()),
                Kind::Merge(_) => {}
            }
            let Some(parent) = node.parent else { break };
            link = parent;
        }
        steps.reverse();
        (link.node, steps)
    }

    /// Roughly how much memory it holds.
    pub fn bytes(&self) -> usize {
        let bytes = |node: &Node| {
            let shared = match &node.kind {
                Kind::Decision { run: Some(run), .. } => run.bytes() / Arc::strong_count(run),
                Kind::Root { prefix, .. } => size_of_val(&prefix[..]),
                _ => 0,
            };
            size_of::<Node>() + node.lead.bytes() + node.below.bytes() + shared
        };
        self.nodes.iter().flatten().map(bytes).sum()
    }
}

impl std::ops::Index<NodeId> for Tree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        self.nodes[id.index()].as_ref().expect("a link leads to a live node")
    }
}

impl std::ops::IndexMut<NodeId> for Tree {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        self.nodes[id.index()].as_mut().expect("a link leads to a live node")
    }
}
