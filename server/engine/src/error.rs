//! Why an analysis gave no report.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}", .0.display())]
    Read(PathBuf, #[source] io::Error),
    #[error("cannot write {}", .0.display())]
    Write(PathBuf, #[source] io::Error),
    /// A settings file or a compilation database that makes no sense.
    #[error("{}: {message}", file.display())]
    Malformed { file: PathBuf, message: String },
    /// The request or a setting asks for what cannot be done.
    #[error("{0}")]
    Request(String),
    #[error("a bug in Breachpoint stopped the analysis: {0}")]
    Panic(String),
    /// Shared, since every program that holds the unit meets it.
    #[error("{0}")]
    Frontend(Arc<frontend::Error>),
    #[error(transparent)]
    Build(#[from] discovery::build::Error),
    #[error(transparent)]
    Database(#[from] rows::Error),
    #[error(transparent)]
    Link(#[from] ir::LinkError),
    #[error(transparent)]
    Target(#[from] target::Error),
    #[error(transparent)]
    Witness(#[from] report::witness::Error),
}

impl Error {
    /// The message followed by its causes.
    pub fn chain(&self) -> String {
        let errors = std::iter::successors(Some(self as &dyn std::error::Error), |error| error.source());
        errors.map(ToString::to_string).collect::<Vec<_>>().join(": ")
    }
}

impl From<frontend::Error> for Error {
    fn from(error: frontend::Error) -> Error {
        Error::Frontend(Arc::new(error))
    }
}

/// Says that `word` is none of `known`, and which was probably meant.
pub(crate) fn unknown(what: &str, word: &str, known: &[&str]) -> String {
    let scores = known.iter().map(|known| (strsim::jaro_winkler(word, known), known));
    match scores.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((0.8.., nearest)) => format!("unknown {what} `{word}`; did you mean `{nearest}`?"),
        _ => format!("unknown {what} `{word}`; expected one of {}", known.join(", ")),
    }
}
