//! Gives an input the real answer to each query that the program asks on it.

use instrument::database::{self, Answer, Asked, Progress, Query, Share};
use instrument::{Input, Source};
use symbolic::Outcome;

use crate::Runner;
use crate::confirm::Bystander;
use crate::row_search::queries;
use crate::worker::Worker;

/// A query is known only once a run has come to it, so each costs a run.
const MAX_QUERIES: u32 = 600;
/// So where each row asks a query of its own, a part of a result is cut down to this many rows.
const ASKING_ROWS: usize = 32;

/// Answers to give in place of the first rows. A query that is asked again takes its next one.
pub(super) type Wishes = Vec<(Query, Answer)>;

impl<H: Runner> Worker<'_, '_, '_, H> {
    /// Without a database, the input as it is.
    pub fn answered(&mut self, input: Input) -> Result<Input, H::Error> {
        if self.host.database().is_none() {
            return Ok(input);
        }
        Ok(self.answer(input, Wishes::new())?.0)
    }

    pub(super) fn answer(
        &mut self,
        mut input: Input,
        mut wishes: Wishes,
    ) -> Result<(Input, Outcome), H::Error> {
        input.insert(database::marker(), Vec::new());
        let outcome = loop {
            let mut outcome = self.follow(&input, &mut Bystander::default())?;
            self.fork = outcome.fork.take().or(self.fork.take());
            let last = queries(&outcome).last();
            let Some(Asked { number, query, .. }) =
                last.filter(|asked| asked.progress == Progress::Unanswered)
            else {
                break outcome;
            };
            let failed = |reason| Answer {
                heading: query.heading(),
                share: Share::Failed(reason),
                columns: Vec::new(),
                rows: Vec::new(),
            };
            let answer = match wishes.iter().position(|(wished, _)| wished == query) {
                _ if self.limit().is_some() => failed("a query was stopped with the search".to_owned()),
                _ if *number > MAX_QUERIES => {
                    failed(format!("a path was followed for only {MAX_QUERIES} queries"))
                }
                Some(position) => wishes.remove(position).1,
                None => self.database().first_rows(query)?,
            };
            input.insert(Answer::source(*number), answer.encode());
            for outer in
                queries(&outcome).iter().filter(|asked| asked.progress == Progress::AtRow(ASKING_ROWS - 1))
            {
                if let Some(mut answer) =
                    Answer::read(&input, outer.number).filter(|answer| answer.share == Share::Some)
                {
                    answer.rows.truncate(ASKING_ROWS);
                    input.insert(Answer::source(outer.number), answer.encode());
                }
            }
        };
        let mut used = vec![database::marker()];
        for asked in queries(&outcome) {
            let given = Answer::read(&input, asked.number).map_or(0, |answer| answer.rows.len());
            self.rows.searched.rows_run +=
                if let Progress::AtRow(row) = asked.progress { row + 1 } else { given } as u64;
            used.push(Answer::source(asked.number));
        }
        input.retain(|source, _| !matches!(source, Source::Database(_)) || used.contains(source));
        Ok((input, outcome))
    }
}
