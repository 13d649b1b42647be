//! Preprocesses, parses and lowers C to the IR.

mod compiler;
mod error;
mod lower;
mod preprocess;
mod syntax;
mod types;

pub use compiler::{Source, is_hidden, normalize};
pub use error::Error;
use lower::Extent;
pub use preprocess::{GENERATED_FILE, MAX_BYTES, Preprocessed, preprocess};
use syntax::lex::Tokens;
pub use syntax::machine::{DEVICE_MACRO, STAND_IN_MACRO};
pub use syntax::spell::MAX_NESTING;
use syntax::spell::{self, TooDeep};

/// One translation unit as IR.
#[derive(Clone, Debug)]
pub struct Lowered {
    pub program: ir::Program,
    pub layouts: Layouts,
}

/// The sizes and offsets that the lowering computed, for [`validate`].
#[derive(Clone, Debug, Default)]
pub struct Layouts {
    claims: Vec<(usize, String)>,
    /// They hide another machine's own syntax from a compiler that stands in, and bodies that it need not read.
    edits: Vec<(std::ops::Range<usize>, String)>,
}

impl Layouts {
    pub fn claims(&self) -> impl Iterator<Item = &str> {
        self.claims.iter().map(|(_, claim)| claim.as_str())
    }
}

/// Lowers a unit. The result means nothing unless [`validate`] accepts it too.
pub fn lower(unit: &Preprocessed) -> Result<Lowered, Error> {
    lower_for(unit, None)
}

/// As [`lower`], for text that no compiler has preprocessed, whose macros would tell the machine.
pub fn lower_for(unit: &Preprocessed, abi: Option<ir::Abi>) -> Result<Lowered, Error> {
    lower_aside(unit, abi, Extent::Whole)
}

/// Lowers only what [`Preprocessed::append`] has added, for [`ir::Program::graft`]. The layouts spare the compiler
/// the unit's own bodies too.
pub fn lower_added(unit: &Preprocessed) -> Result<Lowered, Error> {
    lower_aside(unit, None, Extent::Added)
}

fn lower_aside(unit: &Preprocessed, abi: Option<ir::Abi>, extent: Extent) -> Result<Lowered, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(sandbox::stack_bytes())
            .spawn_scoped(scope, || lower_here(unit, abi, extent));
        thread.expect("a thread can be started").join().unwrap_or_else(|panic| {
            // Code that the compiler rejects is no fault of ours, whatever it did to the lowering.
            unit.source.check_syntax()?;
            std::panic::resume_unwind(panic)
        })
    })
}

fn lower_here(unit: &Preprocessed, abi: Option<ir::Abi>, extent: Extent) -> Result<Lowered, Error> {
    let text = [lower::PRELUDE.as_bytes(), &unit.text].concat();
    let mut tokens = Tokens::new(&text, unit);
    tokens.dialect.abi = abi.unwrap_or(tokens.dialect.abi);
    if extent == Extent::Whole {
        syntax::columns::restore(&mut tokens);
    }
    let items = spell::items(&tokens).map_err(|TooDeep(token)| Error::Limit {
        path: unit.source.path.clone(),
        reason: format!(
            "line {} is nested deeper than the limit of {MAX_NESTING} levels",
            tokens.spans[token as usize].line
        ),
    })?;
    lower::unit(&tokens, &items, &unit.source, extent).or_else(|error| {
        unit.source.check_syntax()?;
        let span = tokens.spans[error.at.first as usize];
        Err(Error::Unsupported {
            path: tokens.files[span.file.index()].path.clone(),
            line: span.line,
            reason: error.reason,
        })
    })
}

/// Has the user's compiler check the unit, and each layout that the lowering computed.
pub fn validate(unit: &Preprocessed, layouts: &Layouts) -> Result<(), Error> {
    let mut edits: Vec<_> =
        layouts.claims.iter().map(|(offset, text)| (*offset..*offset, text.as_str())).collect();
    edits.extend(layouts.edits.iter().map(|(range, text)| (range.clone(), text.as_str())));
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    edits.dedup_by(|later, earlier| later.0.start < earlier.0.end);
    let output = unit.source.check_text(&preprocess::edited(&unit.text, edits.into_iter()))?;
    if output.status.success() {
        return Ok(());
    }
    // The compiler's message is better when it reads the file itself: it has the columns and the macros.
    unit.source.check_syntax()?;
    let message = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
    Err(Error::Layout { path: unit.source.path.clone(), message })
}

/// Why a function that holds a GNU nested one runs as written.
pub const NESTED_FUNCTION: &str = "a nested function";
