//! Reads and writes of the program's memory. Each is checked first, and recorded for merging.

mod bulk;
mod indexed;
mod known;
mod objects;
mod scalar;
mod text;

pub use text::{Chars, Text};
