//! The answer to a request for an input that reaches one line.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::changes::State;
use crate::{Finding, Step};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub file: PathBuf,
    pub line: u32,
    pub state: State,
    /// A run that gets there, in the form of a finding. Its `witness` holds only the input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Finding>,
    /// Otherwise, what stands in the way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Step>,
}

impl Goal {
    /// `name` shortens a path.
    pub fn summary(&self, name: impl Fn(&Path) -> String) -> Vec<String> {
        let obstacle =
            |step: &Step| format!("{}:{}: {}", name(&step.location.file), step.location.line, step.message);
        let verdict = format!("{}:{} is {}", name(&self.file), self.line, self.state.words());
        [verdict].into_iter().chain(self.obstacle.iter().map(obstacle)).collect()
    }
}
