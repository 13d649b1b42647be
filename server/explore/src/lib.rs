//! The execution tree, search strategies and path merging.
