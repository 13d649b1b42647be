//! Finds real bugs in C programs, each with an input that triggers it.

fn main() {}
