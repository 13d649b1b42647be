//! The search on a real database. A side that a row decides is not solved for: the database is asked for a row.

mod answers;
mod partial;

use std::sync::Arc;

use instrument::database::Field;
use rows::Database;
use solver::Var;

use crate::Runner;
use crate::pending::PendingBranch;
use crate::row_search::Side;
use crate::tree::{Run, Step};
use crate::worker::Worker;

impl<H: Runner> Worker<'_, '_, '_, H> {
    pub fn database(&mut self) -> &mut Database {
        self.host.database().expect("only a search on a database has sides that rows decide")
    }

    /// Keeps the other side of the last of the steps, if a real row decides it. Returns whether it does.
    pub fn plant_row(&mut self, branch: PendingBranch, steps: &[Step], run: &Arc<Run>) -> bool {
        let flipped = steps.split_last().filter(|(last, _)| last.holds != branch.side);
        let (Some((&last, before)), true) = (flipped, self.host.database().is_some()) else {
            return false;
        };
        let (terms, fields) = (&mut self.cx.terms, &self.rows.fields);
        let Some(number) = terms.vars(last.literal).iter().filter_map(|var| Some(fields.get(var)?.0)).max()
        else {
            return false;
        };
        let Some(asked) = run.queries.iter().position(|asked| asked.number == number) else {
            return false;
        };
        let step = Step { holds: !last.holds, literal: terms.not(last.literal), ..last };
        let is_own = |var: &Var| matches!(fields.get(var), Some(&(own, Field::Column(..))) if own == number);
        let steps: Vec<Step> = before
            .iter()
            .chain([&step])
            .copied()
            .filter(|step| terms.vars(step.literal).iter().any(is_own))
            .collect();
        let vars: Vec<Var> = steps
            .iter()
            .flat_map(|step| terms.vars(step.literal).to_vec())
            .filter(|var| !is_own(var))
            .collect();
        let others = vars.into_iter().map(|var| (var, terms.value_in(&run.model, var))).collect();
        self.rows.taken.insert(last.literal);
        self.rows.sides.push(Side { branch, step, run: run.clone(), asked, steps, others });
        true
    }
}
