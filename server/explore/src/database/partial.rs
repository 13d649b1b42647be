//! A run sees only some rows of a result. Once the program has been told that there are no more, what it does may
//! be nothing that it does on the real data: an average over no rows, or a look-up of a row that was left out.

use checks::Check;
use instrument::database::{Answer, Asked, Cell, Progress, Share};
use instrument::{Input, Source};
use rows::Row;
use symbolic::{Decision, DecisionKind, Fault, Stop};

use super::answers::Wishes;
use crate::Runner;
use crate::confirm::fault_in;
use crate::tree::Run;
use crate::worker::Worker;

const ATTEMPTS: u32 = 3;

fn values(cells: &[Cell]) -> Row {
    cells.iter().map(Cell::value).collect()
}

fn answers(run: &Run) -> Vec<(&Asked, Answer)> {
    run.queries.iter().filter_map(|asked| Some((asked, Answer::read(&run.input, asked.number)?))).collect()
}

fn is_cut(asked: &Asked, answer: &Answer) -> bool {
    asked.progress == Progress::Ended && answer.share != Share::Whole
}

impl<H: Runner> Worker<'_, '_, '_, H> {
    /// Whether the fault is one that the real rows bring about, and so worth confirming.
    pub fn is_real(&mut self, fault: &Fault, run: &Run, last: Option<&Decision>) -> Result<bool, H::Error> {
        let key = fault.key;
        let answers = answers(run);
        if self.is_settled(key) || !answers.iter().any(|(asked, answer)| is_cut(asked, answer)) {
            return Ok(true);
        }
        // The row's own values meet the fault's condition, or a block is lost whatever other rows there are.
        let is_own = key.check == Check::MemoryLeak
            || last.is_some_and(|last| {
                let vars = self.cx.terms.vars(last.condition);
                last.kind == DecisionKind::Check(key)
                    && vars.iter().any(|var| self.rows.fields.contains_key(var))
            });
        let attempts = self.rows.attempts.entry(key).or_default();
        *attempts += 1;
        if *attempts > if is_own { 4 * ATTEMPTS } else { ATTEMPTS } {
            self.rows.unconfirmed.extend(is_own.then_some(key));
            return Ok(false);
        }
        let (mut wishes, mut is_whole) = (Wishes::new(), true);
        for (asked, mut answer) in answers {
            if is_cut(asked, &answer) {
                let row =
                    answer.rows.first().filter(|_| answer.share == Share::Alone).map(|cells| values(cells));
                answer = self.database().most_rows(&asked.query, row.as_ref())?;
                is_whole &= answer.share == Share::Whole;
            }
            wishes.push((asked.query.clone(), answer));
        }
        let mut input = run.input.clone();
        input.retain(|source, _| !matches!(source, Source::Database(_)));
        let (_, outcome) = self.answer(input, wishes)?;
        let is_real = match (fault_in(&outcome, key).is_some(), &outcome.stop) {
            (true, _) => is_whole || is_own,
            (false, Stop::Exit) => return Ok(false),
            // Another row's fault came first.
            (false, Stop::Fault(_)) => is_own,
            (false, _) => false,
        };
        self.rows.unconfirmed.extend((!is_real).then_some(key));
        Ok(is_real)
    }

    /// An input with just the row that the run has faulted at, if that is one of many. It makes the plainer witness.
    pub fn row_alone(&mut self, run: &Run) -> Result<Option<Input>, H::Error> {
        let among_many = |(asked, answer): &(&Asked, Answer)| match asked.progress {
            Progress::AtRow(row) if answer.rows.len() > 1 => {
                Some(((*asked).clone(), values(&answer.rows[row])))
            }
            _ => None,
        };
        let Some((asked, row)) = answers(run).iter().find_map(among_many) else { return Ok(None) };
        let mut input = run.input.clone();
        input.insert(
            Answer::source(asked.number),
            self.database().one_row(&asked.query, Some(&row))?.encode(),
        );
        Ok(Some(input))
    }
}
