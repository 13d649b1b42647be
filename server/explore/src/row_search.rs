//! What the search on a real database has asked, and has yet to ask.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use instrument::database::{Asked, Field};
use ir::Point;
use rustc_hash::{FxHashMap, FxHashSet};
use solver::{Term, Var};
use sql::Questions;
use symbolic::{DecisionKind, FaultKey, Outcome};

use crate::pending::PendingBranch;
use crate::tree::{Run, Step};

/// A complement node, in the paper's words.
pub struct Side {
    pub branch: PendingBranch,
    pub step: Step,
    pub run: Arc<Run>,
    /// The position of its query among the run's.
    pub asked: usize,
    /// The decisions of its path that the row of that query takes part in.
    pub steps: Vec<Step>,
    /// The other variables in those, with their values in the run.
    pub others: BTreeMap<Var, u64>,
}

impl Side {
    pub fn asked(&self) -> &Asked {
        &self.run.queries[self.asked]
    }

    pub fn direction(&self) -> (Point, DecisionKind, bool) {
        (self.step.point, self.step.kind, self.step.holds)
    }
}

#[derive(Default)]
pub struct RowSearch {
    pub sides: Vec<Side>,
    /// The variables that stand for parts of real rows, each with the number of its query.
    pub fields: FxHashMap<Var, (u32, Field)>,
    pub taken: FxHashSet<Term>,
    /// Directions for which no row was found, and those for which the search was given up.
    pub empty: FxHashSet<(Point, DecisionKind, bool)>,
    pub unknown: FxHashSet<(Point, DecisionKind, bool)>,
    /// The faults that may be due only to rows that a run was not given.
    pub unconfirmed: FxHashSet<FaultKey>,
    pub attempts: FxHashMap<FaultKey, u32>,
    pub is_trying_alone: bool,
    pub searched: RowsSearched,
}

#[derive(Default)]
pub struct RowsSearched {
    /// Counted once for each path that a row was given to.
    pub rows_run: u64,
    /// The branches that no row takes: each with a switch's target, and whether its condition holds.
    pub unreached: BTreeSet<(Point, u32, bool)>,
    /// The conditions that had no SQL.
    pub untranslated: BTreeSet<Point>,
}

/// What the run asked of a real database.
pub fn queries(outcome: &Outcome) -> &[Asked] {
    outcome.environment.ledger::<Questions>().map_or(&[], |questions| &questions.queries)
}

impl RowSearch {
    pub fn note_fields(&mut self, outcome: &Outcome) {
        self.fields.extend(
            outcome.environment.ledger::<Questions>().into_iter().flat_map(|own| own.fields.iter().copied()),
        );
    }
}
