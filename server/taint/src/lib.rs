//! The static pass that picks the sites.
