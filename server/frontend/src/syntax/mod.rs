//! From preprocessed text to syntax trees.
//!
//! tree-sitter-c has no typedef table and knows only part of GNU C. So [`spell`] first walks the tokens,
//! splits them into top-level declarations, and respells each in a subset that has one parse. [`parse`] then
//! runs tree-sitter on those that are needed.

pub mod ast;
pub mod columns;
pub mod lex;
pub mod machine;
pub mod options;
pub mod parse;
mod scan;
pub mod spell;
