//! Drives `breachpoint lsp` over its standard streams, with real analyses behind it.

mod editor;
mod findings;
mod functions;
mod processes;
mod protocol;
mod scheduling;
