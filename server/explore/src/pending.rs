//! The branches of the tree that no run has taken yet.

use ir::Point;
use symbolic::DecisionKind;

use crate::tree::{Handle, Link, NodeId, Side, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PendingBranch {
    pub depth: u32,
    pub serial: u64,
    pub node: NodeId,
    pub side: bool,
}

/// Pending branches that lead the same way. Going that way once more than any path has may be what fills a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub point: Point,
    pub caller: Option<Point>,
    pub kind: DecisionKind,
    pub side: bool,
    pub repeats: u32,
    /// How long the run's input is, in powers of four. What a short input has done, a long one may take further.
    pub scale: u32,
}

impl PendingBranch {
    pub fn link(self) -> Link {
        Link { node: self.node, side: self.side }
    }

    pub fn is_open(self, tree: &Tree) -> bool {
        tree.get(Handle { node: self.node, serial: self.serial }).is_some()
            && tree.side(self.link()) == Side::Open
    }
}

/// A pending branch, and what its run tells of it.
#[derive(Clone, Copy)]
pub struct Offer {
    pub branch: PendingBranch,
    pub edge: Edge,
    /// How many edges the run was the first to take.
    pub novelty: u64,
    /// How far a protocol violation lies beyond it.
    pub distance: Option<u16>,
}

impl Edge {
    /// The same on every visit.
    pub fn uncounted(self) -> Edge {
        Edge { repeats: 0, ..self }
    }

    /// The way that the run itself went.
    pub fn opposite(self) -> Edge {
        Edge { side: !self.side, ..self }
    }
}
