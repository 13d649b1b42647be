//! Binds the protocols of the settings to one program.

use checks::{Check, Checks};
use explore::Order;
use instrument::Sites;
use ir::Program;
use symbolic::Protocols;

use crate::Settings;

pub fn bind(program: &Program, settings: &Settings, checks: Checks) -> Protocols {
    if checks.contains(Check::ProtocolViolation) {
        Protocols::new(program, protocol::with_built_in(&settings.protocol))
    } else {
        Protocols::default()
    }
}

/// The built-in rules are in nearly every program, so they leave the default order as it is.
pub fn guide(protocols: &mut Protocols, program: &Program, sites: &Sites, order: Order) {
    if matches!(order, Order::Auto | Order::Priority) {
        protocols.guide(program, sites, order == Order::Priority);
    }
}

/// A misspelt name would leave a rule silent, so each rule that meets the program tells which names it missed.
pub fn unknown_names(program: &Program, settings: &Settings) -> Vec<String> {
    let note = |rule: &protocol::Rule| {
        let names = rule.functions.iter().map(|function| function.name.as_str());
        let missed: Vec<&str> =
            names.filter(|name| program.functions.iter().all(|f| f.name != *name)).collect();
        (!missed.is_empty() && missed.len() < rule.functions.len()).then(|| {
            format!(
                "the protocol `{}` names `{}`, which the program never calls",
                rule.name(),
                missed.join("`, `")
            )
        })
    };
    settings.protocol.iter().filter_map(note).collect()
}
