//! Drives `breachpoint lsp` over its standard streams, with real analyses behind it.

mod background;
mod debugger;
mod editor;
mod examined;
mod findings;
mod functions;
mod processes;
mod protocol;
mod scheduling;
mod workspace;
