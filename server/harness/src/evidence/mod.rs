//! How the project's own tests, examples and other code call a function.

mod history;
mod passed;
mod remarks;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use ir::{FunctionId, Op, Operand, Program};
use rustc_hash::FxHashMap;

pub use self::history::{Earlier, History, Success};
use self::passed::Resolver;
pub use self::passed::{Passed, Relation};
pub use self::remarks::{Remark, Texts};

/// So many calls of a function are read, and so many of them in one caller.
const MOST_SITES: (usize, usize) = (24, 4);

/// One file that may call the library.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub program: &'a Program,
    /// It uses the library from outside, as a test or an example does.
    pub is_client: bool,
}

pub struct Site {
    /// The file's name and the line.
    pub place: String,
    pub is_client: bool,
    pub arguments: Vec<Passed>,
    /// How each is passed. A record counts as its address.
    types: Vec<ir::Ty>,
    /// By argument, in a client.
    pub histories: Vec<Option<History>>,
}

impl Site {
    /// As an example to follow.
    pub fn call_of(&self, function: &str) -> Earlier {
        let (function, arguments, types) = (function.to_owned(), self.arguments.clone(), self.types.clone());
        Earlier { function, arguments, types, position: None, success: None, is_repeated: false }
    }
}

pub struct Evidence<'a> {
    /// By the callee's name, those in clients first.
    calls: FxHashMap<&'a str, Vec<(Caller<'a>, FunctionId, usize)>>,
    sites: RefCell<FxHashMap<&'a str, Rc<[Site]>>>,
}

impl<'a> Evidence<'a> {
    pub fn new(mut callers: Vec<Caller<'a>>) -> Evidence<'a> {
        callers.sort_by_key(|caller| !caller.is_client);
        let mut calls = FxHashMap::<_, Vec<(Caller, FunctionId, usize)>>::default();
        for caller @ Caller { program, .. } in callers {
            for (id, body) in program.bodies().filter(|&(id, _)| program.is_users(id)) {
                for (pc, instr) in body.code.iter().enumerate() {
                    let Op::Call(call) = &instr.op else { continue };
                    let Operand::Function(callee) = call.callee else { continue };
                    let known = calls.entry(&*program.function(callee).name).or_default();
                    let here = known
                        .iter()
                        .rev()
                        .take_while(|own| std::ptr::eq(own.0.program, program) && own.1 == id);
                    if known.len() < MOST_SITES.0 && here.count() < MOST_SITES.1 {
                        known.push((caller, id, pc));
                    }
                }
            }
        }
        Evidence { calls, sites: RefCell::default() }
    }

    pub(crate) fn sites(&self, function: &str) -> Rc<[Site]> {
        let Some((name, calls)) = self.calls.get_key_value(function) else { return Rc::new([]) };
        let read = |&(Caller { program, is_client }, id, pc): &(Caller, FunctionId, usize)| {
            let resolver = Resolver::new(program, program.function(id).body()?);
            let (span, arguments) = (resolver.body.code[pc].span, resolver.arguments(pc));
            let file = program.files[span.file.index()].path.file_name()?.to_string_lossy();
            let history = |argument| is_client.then(|| history::of(&resolver, pc, argument))?;
            let histories = arguments.iter().map(history).collect();
            let Op::Call(call) = &resolver.body.code[pc].op else { return None };
            let types =
                call.arguments.iter().map(|argument| resolver.body.type_of(argument.operand())).collect();
            Some(Site { place: format!("{file}:{}", span.line), is_client, arguments, types, histories })
        };
        self.sites.borrow_mut().entry(name).or_insert_with(|| calls.iter().filter_map(read).collect()).clone()
    }

    /// The functions with which clients prepare the arguments of these.
    pub fn preparers(&self, functions: &[String]) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for sites in functions.iter().map(|function| self.sites(function)) {
            let histories = sites.iter().flat_map(|site| site.histories.iter().flatten());
            names.extend(histories.flat_map(|history| &history.calls).map(|call| call.function.clone()));
        }
        names
    }
}
