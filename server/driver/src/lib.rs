//! Project discovery, settings and the analysis entry point.
