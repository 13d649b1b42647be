//! Checks inner functions through the public ones that call them, since only those show what an inner one gets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ir::{Function, Linkage, Op, Operand, Program};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Roots;
use super::libraries::{Headers, is_client};
use super::loader::Loader;
use crate::Unit;

/// Which functions and variables name which, by symbol.
#[derive(Default)]
struct Graph<'a> {
    uses: FxHashMap<&'a str, Vec<&'a str>>,
    users: FxHashMap<&'a str, Vec<&'a str>>,
    /// How many arguments the calls through pointers have.
    indirect: FxHashSet<usize>,
    /// The functions that go to the C library, which calls them.
    lent: FxHashSet<&'a str>,
}

fn symbol(program: &Program, operand: Operand) -> Option<&str> {
    match operand {
        Operand::Function(id) => Some(&program.function(id).symbol),
        Operand::Global(id) => Some(&program.global(id).symbol),
        _ => None,
    }
}

fn closure<'a>(
    edges: &FxHashMap<&'a str, Vec<&'a str>>,
    mut pending: Vec<&'a str>,
    ends: &FxHashSet<&str>,
) -> FxHashSet<&'a str> {
    let mut seen = FxHashSet::default();
    while let Some(symbol) = pending.pop() {
        if seen.insert(symbol) && !ends.contains(symbol) {
            pending.extend(edges.get(symbol).into_iter().flatten());
        }
    }
    seen
}

impl<'a> Graph<'a> {
    fn link(&mut self, user: &'a str, used: Option<&'a str>) {
        if let Some(used) = used {
            self.uses.entry(user).or_default().push(used);
            self.users.entry(used).or_default().push(user);
        }
    }

    fn add(&mut self, program: &'a Program) {
        for (id, body) in program.bodies() {
            for instr in &body.code {
                instr.op.for_each_operand(|operand| {
                    self.link(&program.function(id).symbol, symbol(program, operand))
                });
                let Op::Call(call) = &instr.op else { continue };
                match call.callee {
                    Operand::Function(callee) if program.is_users(callee) => {}
                    Operand::Function(_) => self.lent.extend(
                        call.arguments.iter().filter_map(|argument| symbol(program, argument.operand())),
                    ),
                    _ => _ = self.indirect.insert(call.arguments.len()),
                }
            }
        }
        for global in &program.globals {
            global
                .addresses()
                .iter()
                .for_each(|address| self.link(&global.symbol, symbol(program, address.of)));
        }
    }

    /// A function whose address only goes to code that is not here is that code's to call.
    fn may_call(&self, function: &Function) -> bool {
        function.linkage != Linkage::Internal
            || self.lent.contains(&*function.symbol)
            || function.body().is_some_and(|body| self.indirect.contains(&body.parameters.len()))
    }
}

/// Replaces each entry that is no public function by the public ones that reach it, if any do.
pub(super) fn lift(loader: &Loader, headers: &Headers, roots: Roots) -> Roots {
    let usual = loader.units().filter(|(position, _)| loader.project.files[*position].is_usual);
    let (clients, library): (Vec<_>, Vec<_>) =
        usual.partition(|&(position, unit)| is_client(loader, position, unit));
    // A test that includes a C file sees its private headers too.
    let outside =
        clients.iter().filter(|(_, unit)| unit.files().filter(|file| discovery::is_c(file)).count() == 1);
    let seen: BTreeSet<&Path> = outside.flat_map(|(_, unit)| unit.files()).collect();
    let is_public = |header: &Path| {
        seen.is_empty()
            || seen.contains(header)
            || header.components().any(|part| part.as_os_str() == "include")
    };
    let offered = |unit| -> Vec<&Function> {
        let public = headers.declared_in(unit, is_public);
        // With no header, all that a file exports is public.
        let mut exported = harness::candidates(Unit::program(unit));
        exported.retain(|function| function.linkage != Linkage::Internal);
        if seen.is_empty() || headers.declared(unit).is_empty() { exported } else { public }
    };
    let mut inner = BTreeMap::<usize, Vec<&Function>>::new();
    for (&position, entries) in &roots {
        let Some(unit) = loader.unit(position) else { continue };
        let (own, mut functions) = (offered(unit), harness::candidates(unit.program()));
        functions.retain(|function| {
            entries.contains(&function.name) && own.iter().all(|public| public.name != function.name)
        });
        inner.extend((!functions.is_empty()).then_some((position, functions)));
    }
    if inner.is_empty() {
        return roots;
    }

    let mut graph = Graph::default();
    library.iter().for_each(|(_, unit)| graph.add(unit.program()));
    inner.values_mut().for_each(|functions| functions.retain(|function| graph.may_call(function)));
    let public: Vec<_> = library
        .iter()
        .flat_map(|&(position, unit)| offered(unit).into_iter().map(move |function| (position, function)))
        .collect();
    let ends = public.iter().map(|(_, function)| &*function.symbol).collect();
    // Other files are asked only for what the entries do not reach.
    let is_entry = |&&(position, function): &&(usize, &Function)| {
        roots.get(&position).is_some_and(|entries| entries.contains(&function.name))
    };
    let mut callers: Vec<&str> =
        public.iter().filter(is_entry).map(|(_, function)| &*function.symbol).collect();
    let served = closure(&graph.uses, callers.clone(), &FxHashSet::default());
    let unserved =
        inner.values().flatten().map(|function| &*function.symbol).filter(|symbol| !served.contains(symbol));
    let (above, mut roots) = (closure(&graph.users, unserved.collect(), &ends), roots);
    for (position, function) in public.into_iter().filter(|(_, function)| above.contains(&*function.symbol)) {
        let entries = roots.entry(position).or_default();
        entries.extend((!entries.contains(&function.name)).then(|| function.name.clone()));
        callers.push(&function.symbol);
    }
    let below = closure(&graph.uses, callers, &FxHashSet::default());
    for (position, functions) in inner {
        let is_lifted = |name: &String| {
            functions.iter().any(|function| function.name == *name && below.contains(&*function.symbol))
        };
        roots.entry(position).or_default().retain(|name| !is_lifted(name));
    }
    roots.retain(|_, entries| !entries.is_empty());
    roots
}
