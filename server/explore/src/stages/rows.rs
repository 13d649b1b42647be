//! Asks the database for rows that take the pending branches which rows decide, and runs the program on those.

use checks::GapKind;
use instrument::database::{Answer, Share};
use rows::{Database, Found, Target};
use solver::{Query, Solver, Term};
use symbolic::{DecisionKind, Gap};

use crate::Runner;
use crate::drawing::Leaf;
use crate::row_search::{RowSearch, RowsSearched, Side};
use crate::summary::Summary;
use crate::tree::{NodeId, TreePolicy};
use crate::worker::Worker;

/// The share of a query's time that the solver gets to show that other input could not open a side either.
const SOLVER_SHARE: u32 = 20;

impl<H: Runner> Worker<'_, '_, '_, H> {
    /// One round of the paper's loop, for the sides of one query. Returns whether there were any.
    pub fn step_rows(&mut self) -> Result<bool, H::Error> {
        let tree = &self.explorer.tree;
        self.rows.sides.retain(|side| side.branch.is_open(tree));
        let Some(first) = self.rows.sides.first() else { return Ok(false) };
        // Between one row and the first ones, no condition has to be met.
        if first.steps.is_empty() {
            let side = self.rows.sides.remove(0);
            self.take_side(&side, None)?;
            return Ok(true);
        }
        let (asked, others) = (first.asked().clone(), first.others.clone());
        let is_alike = |side: &mut Side| {
            !side.steps.is_empty()
                && (side.asked().number, &side.asked().query, &side.others)
                    == (asked.number, &asked.query, &others)
        };
        let mut sides: Vec<Side> = self.rows.sides.extract_if(.., is_alike).collect();
        sides.retain(|side| !self.is_needless(side));
        let mut found = self.find(&sides, Database::recall)?;
        if found.rows.is_empty() && found.empty.is_empty() {
            found = self.find(&sides, Database::fetch)?;
        }
        let untranslated = sides
            .iter()
            .flat_map(|side| &side.steps)
            .filter(|step| found.untranslated.contains(&step.literal));
        self.rows.searched.untranslated.extend(untranslated.map(|step| step.point));
        found.empty.iter().for_each(|&position| self.close_empty(&sides[position]));
        found.rows.sort_by_key(|(position, _)| !self.is_new(&sides[*position]));
        for (position, row) in &found.rows {
            if sides[*position].branch.is_open(&self.explorer.tree) && self.limit().is_none() {
                self.take_side(&sides[*position], Some(row))?;
            }
        }
        if let Some(message) = found.refusal.filter(|_| self.limit().is_none()) {
            self.explorer.gaps.insert(Gap { kind: GapKind::Database, message, point: asked.point });
            sides.iter().for_each(|side| self.give_up(side));
        }
        self.rows.sides.append(&mut sides);
        Ok(true)
    }

    fn find(
        &mut self,
        sides: &[Side],
        how: fn(&mut Database, &mut rows::Search) -> Result<Found, rows::Error>,
    ) -> Result<Found, H::Error> {
        let target = |side: &Side| Target {
            conditions: side.steps.iter().map(|step| step.literal).collect(),
            is_new: self.is_new(side),
        };
        let targets: Vec<Target> = sides.iter().map(target).collect();
        let (Some(first), Some(database)) = (sides.first(), self.host.database()) else {
            return Ok(Found::default());
        };
        let mut search = rows::Search {
            query: &first.asked().query,
            terms: &mut self.cx.terms,
            fields: (&self.rows.fields, first.asked().number),
            others: &first.others.clone().into_iter().collect(),
            targets: &targets,
        };
        Ok(how(database, &mut search)?)
    }

    fn is_new(&self, side: &Side) -> bool {
        match side.step.kind {
            DecisionKind::Branch(target) => !self.cx.is_covered(side.step.point, target, side.step.holds),
            DecisionKind::Check(_) if side.step.holds => true,
            _ => !self.rows.taken.contains(&side.step.literal),
        }
    }

    /// Closes a side that leads to a fault which is confirmed, or not looked for.
    fn is_needless(&mut self, side: &Side) -> bool {
        let (DecisionKind::Check(key), true) = (side.step.kind, side.step.holds) else { return false };
        let is_needless = self.is_settled(key);
        if is_needless {
            self.end(side.branch.link(), Leaf::Fault(key.check.kind()), Summary::opaque());
        }
        is_needless
    }

    /// Whether no values at all take the side.
    fn is_infeasible(&mut self, side: &Side) -> bool {
        let (path, timeout) = (self.path_to(side).1, self.explorer.config.query_timeout / SOLVER_SHARE);
        let query = Query { path: &path, goal: side.step.literal, current: &side.run.model, timeout };
        self.limit().is_none()
            && matches!(
                self.tools.solver.solve(&mut self.cx.terms, &query, solver::Effort::Full),
                solver::Answer::Unsat(_)
            )
    }

    fn path_to(&self, side: &Side) -> (NodeId, Vec<Term>) {
        let (root, steps) = self.explorer.tree.steps(side.branch.link());
        (root, steps[..steps.len() - 1].iter().map(|step| step.literal).collect())
    }

    fn close_empty(&mut self, side: &Side) {
        let path: Vec<Term> = side.steps.iter().map(|step| step.literal).collect();
        let terms = &mut self.cx.terms;
        let relevant = Solver::relevant(terms, &path, [side.step.literal]);
        let is_mixed =
            |&at: &u32| terms.vars(path[at as usize]).iter().any(|var| side.others.contains_key(var));
        if relevant.iter().any(is_mixed) && !self.is_infeasible(side) {
            let message =
                "this depends on a row and on other input together; only the rows were varied".to_owned();
            self.explorer.gaps.insert(Gap { kind: GapKind::Database, message, point: Some(side.step.point) });
            return self.give_up(side);
        }
        self.rows.empty.insert(side.direction());
        self.end(side.branch.link(), Leaf::Infeasible, Summary::opaque());
    }

    fn give_up(&mut self, side: &Side) {
        if side.branch.is_open(&self.explorer.tree) {
            self.rows.unknown.insert(side.direction());
            self.end(side.branch.link(), Leaf::Cut, Summary::opaque());
        }
    }

    /// Runs the program on the row. With none, the side is the choice between one row and the first ones.
    fn take_side(&mut self, side: &Side, row: Option<&rows::Row>) -> Result<(), H::Error> {
        let (asked, root) = (side.asked(), self.path_to(side).0);
        let was_alone =
            Answer::read(&side.run.input, asked.number).is_some_and(|answer| answer.share == Share::Alone);
        let database = self.database();
        let answer = if row.is_none() && was_alone {
            database.first_rows(&asked.query)
        } else {
            database.one_row(&asked.query, row)
        };
        let mut input = side.run.input.clone();
        input.insert(Answer::source(asked.number), answer?.encode());
        self.run(input, Some(root))?;
        if side.branch.is_open(&self.explorer.tree) && self.limit().is_none() {
            self.explorer.diverge(side.step.point, TreePolicy::Main);
            self.give_up(side);
        }
        Ok(())
    }

    pub fn finish_rows(&mut self) -> RowsSearched {
        self.cx
            .bounds
            .extend(self.host.database().is_some().then_some(checks::Bound::RealRows(rows::FIRST_ROWS)));
        let RowSearch { sides, empty, mut unknown, unconfirmed, mut searched, .. } =
            std::mem::take(&mut self.rows);
        unknown.extend(
            sides.iter().filter(|side| side.branch.is_open(&self.explorer.tree)).map(Side::direction),
        );
        searched.unreached.extend(empty.difference(&unknown).filter_map(
            |&(point, kind, holds)| match kind {
                DecisionKind::Branch(target) if !self.cx.is_covered(point, target, holds) => {
                    Some((point, target, holds))
                }
                _ => None,
            },
        ));
        let explorer = &mut *self.explorer;
        for key in unconfirmed.difference(&explorer.settled) {
            let message = format!(
                "a possible `{}` may be due only to the rows that a run was not given",
                key.check.kind()
            );
            explorer.gaps.insert(Gap { kind: GapKind::Unconfirmed, message, point: Some(key.point) });
        }
        searched
    }
}
