//! Decides how each argument of a function is made.

mod aliases;
mod constructors;
mod contracts;
mod fuzz_target;
mod globals;
mod handles;
mod kinds;
mod pairs;
mod pointers;
mod records;
mod steps;
mod variadic;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use checks::GapKind;
use instrument::{Input, Source};
use ir::harness::{Fit, Kind};
use ir::{Definition, FunctionId, Linkage, Program, Role, Type, TypeId, TypeKind, UnitId};
use rustc_hash::FxHashMap;

use self::handles::Given;
pub(crate) use self::pairs::Member;
use crate::callback::Callback;
use crate::contract::Contract;
use crate::conventions;
use crate::evidence::{Earlier, Evidence, Passed, Remark, Success, Texts};
use crate::limits::{self, Limits};
use crate::references::References;
use crate::shape::{Block, BlockId, Call, Contents, FUZZ_TARGET, Plan, Shape, Slot};
use crate::types::{RecordKey, Types};
use crate::usage::{self, Node, Usage};

/// Why a function cannot be called, in words that follow "not checked: ".
#[derive(Clone, Debug)]
pub struct Refusal {
    pub kind: GapKind,
    pub why: String,
}

impl Refusal {
    fn not_callable(why: impl Into<String>) -> Refusal {
        Refusal { kind: GapKind::NotCallable, why: why.into() }
    }

    fn needs_handle(which: String) -> Refusal {
        Refusal { kind: GapKind::NeedsHandle, why: format!("needs a handle{which}") }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// As a caller who keeps what the function's code relies on.
    Fair,
    /// With any number, and null for any pointer. A fault counts only if an earlier version took those arguments.
    Probing,
    /// The same for the members of the structs that are made up.
    ProbingMembers,
}

/// What is known of a program's functions beside their code.
pub struct Knowledge<'a> {
    /// The functions that the user has named for making handles.
    set_up: &'a [String],
    contracts: &'a [Contract],
    evidence: &'a Evidence<'a>,
    texts: Texts,
    pub references: References<'a>,
    headed: Vec<&'a str>,
    exported: Vec<FunctionId>,
    types: Arc<[Type]>,
    /// So many of them are sure to be the first unit's.
    own_types: usize,
    usages: RefCell<FxHashMap<FunctionId, Rc<Usage>>>,
    /// As [`Program::defined`] gives them.
    defined: FxHashMap<&'a str, FunctionId>,
    optional: RefCell<FxHashMap<Node, bool>>,
    limits: RefCell<FxHashMap<FunctionId, Rc<Limits>>>,
    remarks: RefCell<FxHashMap<FunctionId, Remark>>,
}

impl<'a> Knowledge<'a> {
    pub fn new(
        program: &'a Program,
        set_up: &'a [String],
        contracts: &'a [Contract],
        evidence: &'a Evidence<'a>,
        texts: Texts,
    ) -> Knowledge<'a> {
        let (headed, types) = (constructors::headed_types(program), Arc::from(program.types.clone()));
        let own = program
            .functions
            .iter()
            .filter(|function| function.unit == UnitId(0) && function.body().is_some());
        let parts = own.flat_map(|function| {
            let signature =
                Types(&program.types).signature(function.ty).expect("a function has a function type");
            signature.parameters.iter().map(|&(_, ty)| ty).chain([signature.result, function.ty])
        });
        let functions = program.functions.iter().enumerate().rev();
        let defined = functions.filter(|(_, function)| !matches!(function.definition, Definition::External));
        Knowledge {
            own_types: parts.map(|ty| ty.index() + 1).max().unwrap_or(0),
            set_up,
            contracts,
            evidence,
            texts,
            references: References::of(program),
            headed,
            exported: constructors::exported(program, set_up),
            defined: defined.map(|(index, function)| (&*function.name, FunctionId::new(index))).collect(),
            optional: RefCell::default(),
            types,
            usages: RefCell::default(),
            limits: RefCell::default(),
            remarks: RefCell::default(),
        }
    }
}

pub(crate) struct Planner<'a> {
    pub program: &'a Program,
    pub types: Types<'a>,
    known: &'a Knowledge<'a>,
    manner: Manner,
    /// The function whose arguments are being made, and what it does with them.
    pub function: FunctionId,
    pub usage: Rc<Usage>,
    /// A caller's call of it, to follow.
    example: Option<Earlier>,
    /// It works on a machine, whose numbers have meanings that no guess can keep.
    is_intricate: bool,
    /// The entry is only for some handles, or asks something of several, so they are made just as a caller makes them.
    is_obliged: bool,
    has_handles: bool,
    guesses_protocol: bool,
    guesses_kind: bool,
    reasons: Vec<String>,
    corrections: Vec<String>,
    /// How many constructors deep that function is.
    pub nesting: u32,
    pub blocks: u32,
    pub bounds: BTreeSet<String>,
    omissions: BTreeSet<&'static str>,
    sources: u32,
    paths: u32,
    callbacks: Vec<Callback>,
    /// The records being made, outermost first, and those of this call's earlier parameters.
    ancestors: Vec<(RecordKey, BlockId)>,
    earlier: Vec<(RecordKey, BlockId)>,
}

/// The functions of a unit that others can call: those that it exports, and those whose address it takes.
pub fn candidates(unit: &Program) -> Vec<&ir::Function> {
    let addressed = unit.addressed_functions();
    let is_callable = |&(index, function): &(usize, &ir::Function)| {
        let id = FunctionId::new(index);
        !matches!(function.definition, Definition::External)
            && unit.is_users(id)
            && function.role == Role::Ordinary
            && (function.name == FUZZ_TARGET
                || !function.name.starts_with("LLVMFuzzer") && function.name != "main")
            && (function.linkage == Linkage::External
                || function.linkage == Linkage::Weak
                    && unit.files[function.span.file.index()].path == unit.units[0].path
                || addressed.contains(&id))
    };
    let mut functions: Vec<_> =
        unit.functions.iter().enumerate().filter(is_callable).map(|(_, function)| function).collect();
    functions.sort_by_key(|function| function.span);
    functions
}

/// For a function of the program's first unit.
pub fn plan<'a>(
    program: &'a Program,
    known: &'a Knowledge<'a>,
    function: FunctionId,
    manner: Manner,
) -> Result<Plan, Refusal> {
    let (usage, reasons, callbacks, ancestors, earlier) = Default::default();
    let mut planner = Planner {
        program,
        types: Types(&program.types),
        known,
        manner,
        function,
        usage,
        example: None,
        is_intricate: false,
        is_obliged: false,
        has_handles: false,
        guesses_protocol: false,
        guesses_kind: false,
        reasons,
        corrections: Vec::new(),
        nesting: 0,
        blocks: 0,
        bounds: BTreeSet::new(),
        omissions: BTreeSet::new(),
        sources: 0,
        paths: 0,
        callbacks,
        ancestors,
        earlier,
    };
    let takes_machine = |ty: TypeId| planner.types.target(ty).is_some_and(|to| planner.is_machine(to));
    let has_machine = planner.parameters(function).into_iter().any(takes_machine);
    planner.is_intricate = has_machine;
    let parameters = planner.parameters(function);
    let is_second = |&ty: &TypeId| planner.is_same_handle(ty, parameters[0]);
    planner.is_obliged = parameters.iter().skip(1).any(is_second) && planner.remark(function).obliges
        || planner.remark(function).restricts;
    planner
        .reasons
        .extend((manner != Manner::Fair).then(|| "these arguments did no harm before the change".to_owned()));
    let name = &program.function(function).name;
    let (set_up, state, call) = if name == FUZZ_TARGET {
        (planner.fuzz_set_up(), Vec::new(), planner.fuzz_call()?)
    } else {
        (planner.global_set_up()?, planner.global_state(), planner.entry_call()?)
    };
    let (repeats, seeds, types) = (planner.repeats(&call), planner.seeds(&call), known.types.clone());
    let is_unsure = planner.remark(function).obliges || planner.guesses_kind;
    if planner.has_handles {
        planner.omissions.insert("handles were searched only in the states that a few calls give them");
    }
    if call.arguments.iter().any(|slot| planner.has_freed_parts(slot)) {
        planner
            .omissions
            .insert("structs were made up, and so lack the states that only a sequence of calls gives");
    }
    match (planner.reads_changing_global(), name == FUZZ_TARGET) {
        (true, false) => _ = planner.omissions.insert("global variables were searched only as they start"),
        (true, true) => {
            _ = planner
                .bounds
                .insert("a fuzz target is called once, with its globals as they start".to_owned())
        }
        (false, _) => {}
    }
    let Planner {
        callbacks,
        blocks,
        omissions,
        bounds,
        reasons,
        corrections,
        has_handles,
        guesses_protocol,
        ..
    } = planner;
    Ok(Plan {
        types,
        set_up,
        state,
        call,
        repeats,
        reasons,
        corrections,
        seeds,
        has_handles,
        is_unsure,
        has_machine,
        guesses_protocol,
        callbacks,
        blocks,
        omissions,
        bounds,
    })
}

impl Planner<'_> {
    pub fn new_block(&mut self) -> BlockId {
        self.blocks += 1;
        BlockId(self.blocks)
    }

    fn bare_call(&self, id: FunctionId, arguments: Vec<Slot>) -> Call {
        let function = self.program.function(id);
        let result = self.types.signature(function.ty).expect("a function has a function type").result;
        let symbol = (function.unit != UnitId(0)).then(|| function.symbol.clone());
        Call { function: function.name.clone(), symbol, result, arguments }
    }

    fn remark(&self, id: FunctionId) -> Remark {
        let read = || Remark::of(&self.known.texts, &self.program.function(id).name);
        *self.known.remarks.borrow_mut().entry(id).or_insert_with(read)
    }

    /// Whether callers of the function that is checked may call this one too.
    fn is_offered(&self, id: FunctionId) -> bool {
        self.remark(id).is_declared
            || !self.remark(self.function).is_declared
            || self.known.evidence.sites(&self.program.function(id).name).iter().any(|site| site.is_client)
    }

    /// Whether the first unit, to which the harness is added, may lack the record's members. Its types come first.
    fn is_foreign_record(&self, ty: TypeId) -> bool {
        let is_it = |own: &Type| {
            own.name == self.types.get(ty).name
                && matches!(own.kind, TypeKind::Record { fields: Some(_), .. })
        };
        self.types.is_record(ty) && !self.program.types[..self.known.own_types].iter().any(is_it)
    }

    fn limits(&self) -> Rc<Limits> {
        let read = || Rc::new(limits::of(self.program, self.function));
        self.known.limits.borrow_mut().entry(self.function).or_insert_with(read).clone()
    }

    /// The functions that it may come to name.
    fn reached_from(&self, id: FunctionId) -> &[FunctionId] {
        &self.known.references.reach(id).0
    }

    fn defined(&self, name: &str) -> Option<FunctionId> {
        self.known.defined.get(name).copied()
    }

    fn usage_of(&self, id: FunctionId) -> Rc<Usage> {
        self.known
            .usages
            .borrow_mut()
            .entry(id)
            .or_insert_with(|| Rc::new(usage::of(self.program, id)))
            .clone()
    }

    /// What a client's loop around the call tests. The other arguments must only receive results.
    fn repeats(&self, call: &Call) -> Option<Success> {
        let is_room = |slot: &Slot| {
            matches!(slot.shape.first(), Shape::Block(block) if block.is_blank())
                && !matches!(slot.shape, Shape::Choice(_))
        };
        let (first, rest) = call.arguments.split_first()?;
        let sites = self.sites();
        let repeats = sites.iter().find_map(|site| site.histories.first()?.as_ref()?.repeats);
        repeats.filter(|_| matches!(first.shape.first(), Shape::Handle(_)) && rest.iter().all(is_room))
    }

    /// Inputs with the text that clients pass.
    fn seeds(&self, call: &Call) -> Vec<Input> {
        let text = |(slot, passed): (&Slot, &Passed)| match (slot.shape.first(), passed) {
            (Shape::Block(block), Passed::Object { text: Some(text), .. }) => match block.contents {
                Contents::Bytes { source, .. } => Some((Source::Argument(source), text.clone())),
                _ => None,
            },
            _ => None,
        };
        let seeds = self
            .sites()
            .iter()
            .map(|site| call.arguments.iter().zip(&site.arguments).filter_map(text).collect())
            .collect::<BTreeSet<Input>>();
        seeds.into_iter().filter(|seed| !seed.is_empty()).collect()
    }

    /// `handle` is a parameter that is settled, by its position.
    fn call(
        &mut self,
        id: FunctionId,
        handle: Option<(usize, Given)>,
        example: Option<&Earlier>,
    ) -> Result<Call, Refusal> {
        let function = self.program.function(id);
        let signature = self.types.signature(function.ty).expect("a function has a function type");
        if let Definition::Native { reason, .. } = &function.definition {
            return Err(Refusal::not_callable(format!("it runs as written: {reason}")));
        }
        let further = match example {
            _ if !signature.variadic => Some(Vec::new()),
            Some(example) if !example.types.is_empty() => {
                self.further_arguments(example, signature.parameters.len())
            }
            _ => (self.nesting == 0 && self.prints(id)).then(Vec::new),
        };
        let further = further.ok_or_else(|| {
            Refusal::not_callable("needs a caller, since it takes a variable number of arguments")
        })?;
        if function.body().is_none_or(|body| body.parameters.len() != signature.parameters.len()) {
            return Err(Refusal::not_callable("its parameters are not declared in a prototype"));
        }
        let is_nameless = |ty: TypeId| self.types.is_record(ty) && self.types.get(ty).name.is_empty();
        let is_odd = |ty: TypeId| {
            is_nameless(ty)
                || self.is_foreign_record(ty)
                || matches!(self.types.get(ty).kind, TypeKind::Other)
        };
        if signature.parameters.iter().map(|&(_, ty)| ty).chain([signature.result]).any(is_odd) {
            return Err(Refusal::not_callable("it passes a type that cannot be made up"));
        }
        let member = |(position, (name, ty)): (usize, &(String, TypeId))| Member {
            name: name.clone(),
            path: name.clone(),
            ty: *ty,
            target: self.types.target(*ty),
            offset: 0,
            node: Node::parameter(position),
            is_parameter: true,
            given: handle.filter(|(at, _)| *at == position).map(|(_, given)| match given {
                Given::Handle(block) => Shape::Same { block, fit: Fit::Exact },
                Given::Receiver(block) => Shape::Receiver(block),
            }),
        };
        let members = signature.parameters.iter().enumerate().map(member).collect();
        let function = std::mem::replace(&mut self.function, id);
        let usage = self.usage_of(id);
        let usage = std::mem::replace(&mut self.usage, usage);
        let example = std::mem::replace(&mut self.example, example.cloned());
        let outer = (std::mem::take(&mut self.ancestors), std::mem::take(&mut self.earlier));
        let arguments = self.group(members);
        (self.function, self.usage, self.example, (self.ancestors, self.earlier)) =
            (function, usage, example, outer);
        Ok(self.bare_call(id, [arguments?, further].concat()))
    }

    fn value(&mut self, member: &Member) -> Result<Shape, Refusal> {
        let ty = member.ty;
        let is_descriptor =
            member.is_parameter && self.types.is_integer(ty) && conventions::has_word(&member.name, "fd");
        Ok(match member.target {
            Some(to) => self.pointer(member, to)?,
            None if is_descriptor => Shape::Constant(0),
            None if self.types.is_number(ty) => Shape::Number(self.kind_of(ty, member.is_parameter)),
            None if self.types.is_record(ty) && member.is_parameter && self.is_intricate(ty) => {
                return self.view(ty).ok_or_else(|| self.needs_handle(ty));
            }
            None => self.in_place(member)?,
        })
    }

    fn is_probing(&self, is_parameter: bool) -> bool {
        self.nesting == 0
            && self.manner == if is_parameter { Manner::Probing } else { Manner::ProbingMembers }
    }

    fn kind_of(&self, ty: TypeId, is_parameter: bool) -> Kind {
        // The last enumerator may only count the others.
        let is_enum = matches!(self.types.get(ty).kind, TypeKind::Enum { .. });
        if self.is_probing(is_parameter) && !is_enum && !self.types.is_float(ty) {
            Kind::Data
        } else if !is_parameter
            || is_enum
            || self.types.is_float(ty)
            || self.remark(self.function).needs_range
        {
            Kind::Field
        } else {
            Kind::Argument
        }
    }

    pub fn block(&mut self, name: &str, element: TypeId, fit: Fit, contents: Contents) -> (BlockId, Shape) {
        let id = self.new_block();
        (id, Shape::Block(Box::new(Block { id, name: name.to_owned(), element, fit, contents })))
    }

    /// The offsets and sizes of the first numbers and pointers in an object, outside its arrays and larger unions.
    pub fn scalars(&self, ty: TypeId) -> Vec<(u64, u64)> {
        const MOST: usize = 64;
        let is_word = self.types.is_union(ty) && self.types.size(ty) == 8;
        if self.types.is_number(ty) && !self.types.is_float(ty) || self.types.pointee(ty).is_some() || is_word
        {
            return vec![(0, self.types.size(ty))];
        }
        let fields = self.types.fields(ty).filter(|_| !self.types.is_union(ty)).unwrap_or_default();
        let of = |field: &ir::Field| {
            let start = field.offset;
            self.scalars(field.ty).into_iter().map(move |(offset, size)| (start + offset, size))
        };
        fields.iter().filter(|field| field.bits.is_none()).flat_map(of).take(MOST).collect()
    }
}
