//! Preprocesses, parses and lowers C to the IR.
