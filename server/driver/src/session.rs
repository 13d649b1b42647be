//! The one entry that every front door calls.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use report::Report;

use crate::{Error, Progress, Request};

/// Keeps debuggers and lowered units warm from one analysis to the next.
#[derive(Default)]
pub struct Session {}

impl Session {
    /// Setting `cancel` ends the analysis early, with what it has found and an `interrupted` gap.
    pub fn analyze(
        &mut self,
        _request: &Request,
        _cancel: Arc<AtomicBool>,
        _progress: &mut dyn FnMut(Progress),
    ) -> Result<Report, Error> {
        Err(Error::Request("this build has no engine".to_owned()))
    }
}
