//! Puts together what a program means: the models of the library functions that it calls, and the extensions.

use checks::{Check, Checks};
use instrument::Sites;
use ir::Program;
use models::Libc;
use symbolic::{Binding, Extension, Semantics};
use typestate::{Guidance, Protocols, Typestate};

use crate::steering::Steering;
use crate::{Search, Settings};

/// The model of a library function, if it has one.
pub(crate) fn find(name: &str) -> Option<Binding> {
    models::find(name)
        .or_else(|| caller::find(name))
        .or_else(|| sql::find(name))
        .or_else(|| ::threads::find(name))
}

pub(crate) struct Scope {
    /// Every instruction is to be a site.
    pub everything: bool,
    /// A test asserts that its calls succeed, so there they do.
    pub may_fail: bool,
    pub steering: Option<Steering>,
}

/// Chooses the sites too, since the models and the rules say which calls matter.
pub(crate) fn of(program: &Program, settings: &Settings, checks: Checks, scope: Scope) -> (Sites, Semantics) {
    let (libc, protocols) = (Libc::new(program, scope.may_fail), protocols(program, settings, checks));
    let options = taint::Options {
        checks,
        effects: &|name| {
            find(name).filter(|binding| binding.spec.is_modelled).map(|binding| libc.effects(binding.spec))
        },
        watched: &|id| protocols.needs(id),
        everything: scope.everything,
    };
    let mut sites = taint::choose(program, &options);
    sites.let_fail(program, libc.fallible(program));
    // The built-in rules are in nearly every program, so they leave the default order as it is.
    let guidance = match settings.search.unwrap_or_default() {
        Search::Auto => Guidance::OwnRules,
        Search::Priority => Guidance::AllRules,
        _ => Guidance::None,
    };
    let calls_any =
        |find: fn(&str) -> Option<Binding>| program.functions.iter().any(|own| find(&own.name).is_some());
    let mut extensions: Vec<Box<dyn Extension>> = vec![Box::new(libc)];
    extensions.extend(Typestate::new(protocols, program, &sites, guidance).map(|own| Box::new(own) as _));
    extensions.extend(calls_any(caller::find).then(|| Box::new(caller::Preconditions) as _));
    extensions.extend(calls_any(sql::find).then(|| Box::new(sql::Stub) as _));
    extensions.extend(calls_any(::threads::find).then(|| Box::new(::threads::Concurrency) as _));
    extensions.extend(scope.steering.map(|own| Box::new(own) as _));
    (sites, Semantics::new(program, find, extensions).with_failures(models::call_fallible))
}

fn protocols(program: &Program, settings: &Settings, checks: Checks) -> Protocols {
    if checks.contains(Check::ProtocolViolation) {
        Protocols::new(program, protocol::with_built_in(&settings.protocol))
    } else {
        Protocols::default()
    }
}
