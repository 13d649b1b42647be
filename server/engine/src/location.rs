//! A span of a program, as a report names it.

use ir::{Program, Span};
use report::Location;

pub fn location(program: &Program, span: Span) -> Location {
    let Span { file, line, column, end_line, end_column } = span;
    Location { file: program.files[file.index()].path.clone(), line, column, end_line, end_column }
}
