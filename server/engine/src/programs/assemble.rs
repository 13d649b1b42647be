//! Picks the units of one program as a linker does: the objects that it is given, and then from libraries by the
//! symbols still undefined. Where the build does not tell, the whole project is the library.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::loader::Loader;
use super::view::{Standing, View};
use super::words::Mention;
use crate::Unit;
use crate::project::{Interest, Role, closeness};
use crate::symbols::Need;

#[derive(Default)]
pub(super) struct Assembly<'a> {
    /// By position in the project.
    pub units: Vec<(usize, &'a Arc<Unit>)>,
    /// Needed, and defined neither by a unit that could join nor by the C library.
    pub missing: BTreeSet<&'a str>,
    /// Those of them that the project's own files declare.
    pub expected: BTreeSet<&'a str>,
    /// The files to load before this can be final.
    pub wanted: BTreeSet<usize>,
    defined: FxHashSet<&'a str>,
    strong: FxHashSet<&'a str>,
}

impl<'a> Assembly<'a> {
    fn add(&mut self, position: usize, unit: &'a Arc<Unit>) {
        self.units.push((position, unit));
        self.defined.extend(unit.symbols.defined.iter().map(String::as_str));
        self.strong.extend(unit.symbols.strong.iter().map(String::as_str));
    }

    fn clashes(&self, unit: &Unit) -> usize {
        unit.symbols.strong.iter().filter(|symbol| self.strong.contains(symbol.as_str())).count()
    }

    /// A second `main` marks another program, whatever else it defines.
    fn admits(&self, unit: &Unit) -> bool {
        let is_in = self.units.iter().any(|(_, own)| own.source.path == unit.source.path);
        let is_alien = self.units.first().is_some_and(|(_, own)| own.program().abi != unit.program().abi);
        !(is_in || is_alien || self.defined.contains("main") && unit.symbols.defined.contains("main"))
    }
}

pub(super) struct Linker<'a> {
    pub loader: &'a Loader<'a>,
    pub view: &'a View<'a>,
}

impl<'a> Linker<'a> {
    /// `preparers` are functions that its harnesses may call, each with a file that does.
    pub fn assemble(&self, root: usize, unit: &'a Arc<Unit>, preparers: &[(String, &Unit)]) -> Assembly<'a> {
        let (mut assembly, files) = (Assembly::default(), &self.loader.project.files);
        assembly.add(root, unit);
        for position in self.given() {
            assembly.wanted.extend(self.loader.is_unread(position).then_some(position));
            self.loader
                .unit(position)
                .filter(|unit| assembly.admits(unit))
                .inspect(|unit| assembly.add(position, unit));
        }
        let mut resolved = self.resolve(&mut assembly, 0);
        for (symbol, user) in preparers {
            let need = user.symbols.needed.get(symbol).filter(|need| !need.is_from_system_header);
            if need.is_some_and(|need| {
                !assembly.defined.contains(&**symbol) && self.meet(&mut assembly, user, symbol, need)
            }) {
                resolved = self.resolve(&mut assembly, resolved);
            }
        }
        // A file that the user named may hold only a constructor, or a function in place of libc's.
        // A program that merely lies nearby gets only what it needs.
        let is_named = |position: usize| {
            files[position].interest == Interest::Named && self.view.standing[position] != Standing::Hidden
        };
        for (position, unit) in
            self.loader.units().filter(|_| files[root].interest != Interest::Nearby && !self.view.is_exact)
        {
            if is_named(position) && assembly.admits(unit) && assembly.clashes(unit) == 0 {
                assembly.add(position, unit);
                resolved = self.resolve(&mut assembly, resolved);
            }
        }
        if unit.program().abi.is_bare && unit.symbols.defined.contains("main") {
            self.add_firmware(&mut assembly, resolved);
        }
        assembly
    }

    /// Nothing names a handler, or a function that takes the place of a weak one. So where the build does not tell what
    /// it links, firmware gets each file that it compiles, but for those that lie as near to another `main`.
    fn add_firmware(&self, assembly: &mut Assembly<'a>, mut resolved: usize) {
        let (standing, root) = (&self.view.standing, &assembly.units[0].1.source.path);
        if standing.contains(&Standing::Object) {
            return;
        }
        let is_built = |position: usize| standing[position] <= Standing::Built;
        assembly.wanted.extend((0..standing.len()).filter(|&at| is_built(at) && self.loader.is_unread(at)));
        let built = || self.loader.units().filter(|&(position, _)| is_built(position));
        let mains = built().filter(|(_, unit)| unit.symbols.defined.contains("main"));
        let rivals: Vec<_> = mains.map(|(_, unit)| &unit.source.path).filter(|path| *path != root).collect();
        for (position, unit) in built() {
            let near = |main| closeness(&unit.source.path, main);
            if rivals.iter().all(|rival| near(rival) < near(root))
                && assembly.admits(unit)
                && assembly.clashes(unit) == 0
            {
                assembly.add(position, unit);
                resolved = self.resolve(assembly, resolved);
            }
        }
    }

    /// The files that are in the program whether or not it needs them.
    fn given(&self) -> BTreeSet<usize> {
        let (files, standing) = (&self.loader.project.files, &self.view.standing);
        let mut given: BTreeSet<usize> =
            (0..files.len()).filter(|&position| standing[position] == Standing::Object).collect();
        if files.iter().any(|file| self.view.loads(file)) {
            let words = ["constructor", "__constructor__"].into_iter();
            let starters = words.flat_map(|word| self.loader.index().files(word, Mention::Inner));
            given.extend(
                starters.filter(|&at| standing[at] == Standing::Member && self.view.loads(&files[at])),
            );
        }
        given
    }

    /// The symbol that a reference leads to, once the linker has wrapped some.
    fn target(&self, symbol: &'a str) -> &'a str {
        symbol
            .strip_prefix("__real_")
            .filter(|real| self.view.wrapped().iter().any(|own| own == real))
            .unwrap_or(symbol)
    }

    /// Meets the needs of the units from `next` on, and of those that they bring in.
    fn resolve(&self, assembly: &mut Assembly<'a>, mut next: usize) -> usize {
        let mut unmet = Vec::new();
        while let Some(&(_, user)) = assembly.units.get(next) {
            for (symbol, need) in &user.symbols.needed {
                let symbol = self.target(symbol);
                if self.view.wrapped().iter().any(|own| own == symbol) {
                    let wrapper = format!("__wrap_{symbol}");
                    _ = assembly.defined.contains(&*wrapper) || self.meet(assembly, user, &wrapper, need);
                }
                if !assembly.defined.contains(symbol) && !self.meet(assembly, user, symbol, need) {
                    unmet.push((symbol, need));
                }
            }
            next += 1;
        }
        unmet.retain(|(symbol, need)| !need.is_in_libc && !assembly.defined.contains(symbol));
        assembly.missing.extend(unmet.iter().map(|(symbol, _)| symbol));
        unmet.retain(|(_, need)| !need.is_from_system_header);
        assembly.expected.extend(unmet.iter().map(|(symbol, _)| symbol));
        if assembly.wanted.is_empty() && self.loader.has_unread() {
            assembly.wanted.extend(unmet.into_iter().flat_map(|(symbol, need)| self.further(symbol, need)));
        }
        next
    }

    /// Whether a file may define what is needed. The project's own version of another library's function may be a mock,
    /// or be meant for another system, so it counts only where the build links it.
    fn may_define(&self, position: usize, need: &Need) -> bool {
        match self.view.standing[position] {
            Standing::Object | Standing::Member => true,
            Standing::Hidden => false,
            _ if need.is_in_libc && need.is_from_system_header => false,
            _ if need.is_in_libc => self.view.product.is_none(),
            _ if need.is_from_system_header => {
                !self.view.is_exact && self.loader.project.files[position].role != Role::Test
            }
            _ => true,
        }
    }

    /// Returns whether it added a unit that defines the symbol, or asked for files that may.
    fn meet(&self, assembly: &mut Assembly<'a>, user: &Unit, symbol: &str, need: &Need) -> bool {
        if need.is_in_libc && need.is_from_system_header && self.view.product.is_none() {
            return false;
        }
        let (standing, files) = (&self.view.standing, &self.loader.project.files);
        let definers = self
            .loader
            .definers(symbol)
            .filter(|(position, unit)| self.may_define(*position, need) && assembly.admits(unit));
        // The smallest one passes over an amalgamation, whose findings would not be in the real source.
        let best = definers.min_by_key(|&(position, unit)| {
            let (near, file) = (Reverse(closeness(&unit.source.path, &user.source.path)), &files[position]);
            let (is_weak, has_main) =
                (!unit.symbols.strong.contains(symbol), unit.symbols.defined.contains("main"));
            let is_beside = file.source.path.parent() == user.source.path.parent();
            let role = if is_beside { Role::Product } else { file.role };
            (
                standing[position].min(Standing::Built),
                self.view.rank[position],
                assembly.clashes(unit),
                standing[position],
                is_weak,
                has_main,
                role,
                file.interest,
                near,
                unit.symbols.defined.len(),
            )
        });
        let is_settled = best.is_some_and(|(position, _)| {
            files[position].interest == Interest::Named && self.view.product.is_none()
        });
        if !is_settled && self.loader.has_unread() {
            let unread = self
                .loader
                .index()
                .files(symbol, Mention::Outer)
                .filter(|&position| self.loader.is_unread(position) && self.may_define(position, need));
            let unread: Vec<usize> = unread.collect();
            let nearest = unread
                .iter()
                .map(|&position| standing[position])
                .chain(best.map(|(position, _)| standing[position]))
                .min();
            let wanted: Vec<usize> =
                unread.into_iter().filter(|&position| Some(standing[position]) == nearest).collect();
            if !wanted.is_empty() {
                assembly.wanted.extend(wanted);
                return true;
            }
        }
        best.map(|(position, unit)| assembly.add(position, unit)).is_some()
    }

    /// The files that may define a symbol without naming it as a definition does. A macro may make or rename it, or it
    /// may lie in an included file.
    fn further(&self, symbol: &str, need: &Need) -> Vec<usize> {
        let is_wanted =
            |position: &usize| self.loader.is_unread(*position) && self.may_define(*position, need);
        let stem = need.header.file_stem().unwrap_or_default().to_string_lossy();
        let words = [symbol].into_iter().chain(stem.rsplit(['-', '.']).next());
        let near: Vec<usize> = words
            .flat_map(|word| self.loader.index().files(word, Mention::Inner))
            .filter(is_wanted)
            .collect();
        // That is worth reading a whole build for, but not any folder.
        let most = if self.view.is_exact { Standing::Member } else { Standing::Built };
        let built = (0..self.view.standing.len()).filter(|&position| self.view.standing[position] <= most);
        if near.is_empty() { built.filter(is_wanted).collect() } else { near }
    }
}
