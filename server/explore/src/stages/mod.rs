//! The kinds of work that a search shares its time among, after the stages of LibAFL (Fioraldi et al., CCS 2022).

mod exhaust;
mod follow;
mod fuzz;
mod rows;

use crate::budget::StageId;
use crate::explorer::Explorer;
use crate::host::Runner;
use crate::worker::Worker;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Main,
    Secondary,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Yield {
    /// It had nothing to do.
    Idle,
    Worked,
    /// It has reached something that no stage had.
    Fruitful,
}

pub trait Stage<H: Runner> {
    /// Does a small piece of its work.
    fn step(&mut self, worker: &mut Worker<H>) -> Result<Yield, H::Error>;

    /// Whether it may be left alone for having gone stale, once the main tree is finished.
    fn may_rest(&self, _: &Explorer) -> bool {
        true
    }
}

/// By [`StageId`].
pub type Stages<H> = [Box<dyn Stage<H>>; StageId::ALL.len()];

pub fn of<H: Runner>(role: Role) -> Stages<H> {
    StageId::ALL.map(|id| -> Box<dyn Stage<H>> {
        match id {
            StageId::Exhaust => Box::new(exhaust::Exhaust(role)),
            StageId::Follow => Box::new(follow::Follow::default()),
            StageId::Fuzz => Box::new(fuzz::Fuzz::default()),
        }
    })
}

impl Yield {
    fn of(has_worked: bool) -> Yield {
        if has_worked { Yield::Worked } else { Yield::Idle }
    }
}
