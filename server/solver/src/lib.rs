//! Terms, their simplifier and the decision procedures.
