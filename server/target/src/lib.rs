//! Builds the checked program and runs it under GDB in a sandbox.
