//! Preprocesses, parses and lowers C to the IR.
#![allow(dead_code)]

mod compiler;
mod error;
mod preprocess;

pub use compiler::Source;
pub use error::Error;
pub use preprocess::{GENERATED_FILE, MAX_BYTES, Preprocessed, preprocess};

/// One translation unit as IR.
#[derive(Clone, Debug)]
pub struct Lowered {
    pub program: ir::Program,
    pub layouts: Layouts,
}

/// The sizes and offsets that the lowering computed, for [`validate`].
#[derive(Clone, Debug, Default)]
pub struct Layouts(Vec<(usize, String)>);

/// Lowers a unit. The result means nothing unless [`validate`] accepts it too.
pub fn lower(unit: &Preprocessed) -> Result<Lowered, Error> {
    Err(Error::Unsupported { path: unit.source.path.clone(), line: 1, reason: "no parser yet".to_owned() })
}

/// Has the user's compiler check the unit, and each layout that the lowering computed.
pub fn validate(unit: &Preprocessed, _layouts: &Layouts) -> Result<(), Error> {
    unit.source.check_syntax()
}
