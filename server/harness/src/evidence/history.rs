//! What a caller has done with an object before it passes that on.

use ir::{Comparison, Function, Instr, Linkage, Op, Operand, Parameter, Program, Rvalue};

use super::passed::{Identity, Passed, Resolver};

/// A longer history is cut, and so is not whole.
const LONGEST: usize = 8;
/// How many of the caller's own functions deep it looks.
const DEEPEST: u32 = 2;
/// A result is tested within so many instructions, if at all.
const TEST_DISTANCE: usize = 12;

/// The test that a call's result must pass for the caller to go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Success {
    Equal(i64),
    NotEqual(i64),
    NotNegative,
}

impl Success {
    /// In C.
    pub fn condition(self, result: &str) -> String {
        match self {
            Success::Equal(value) => format!("{result} == {value}"),
            Success::NotEqual(value) => format!("{result} != {value}"),
            Success::NotNegative => format!("{result} >= 0"),
        }
    }
}

#[derive(Clone)]
pub struct Earlier {
    pub function: String,
    pub arguments: Vec<Passed>,
    /// How they are passed, if it is the call that is checked.
    pub types: Vec<ir::Ty>,
    /// The argument that is the object, or that receives it. Otherwise it is the result.
    pub position: Option<usize>,
    pub success: Option<Success>,
    /// The caller gives the object to that function again.
    pub is_repeated: bool,
}

pub struct History {
    /// Those that come before on every way, from the one that makes the object.
    pub calls: Vec<Earlier>,
    /// Nothing else has touched it.
    pub is_whole: bool,
    /// The caller passes the object again for as long as the result is this.
    pub repeats: Option<Success>,
    /// It passes the object to this function more than once, in a loop or not.
    pub is_repeated: bool,
}

/// Which instructions follow `from` on some way that avoids one.
fn reachable(resolver: &Resolver, from: usize, avoided: Option<usize>) -> Vec<bool> {
    let (code, mut pending) = (&resolver.body.code, vec![from]);
    let mut seen = vec![false; code.len()];
    while let Some(pc) = pending.pop() {
        if Some(pc) != avoided && pc < code.len() && !std::mem::replace(&mut seen[pc], true) {
            match code[pc].op.targets() {
                Some(targets) => pending.extend(targets.iter().map(|target| target.index())),
                None => pending.push(pc + 1),
            }
        }
    }
    seen
}

/// What the result of the call must be for the caller to come to `goal` before it comes to `avoided`.
fn success(resolver: &Resolver, call: usize, goal: usize, avoided: Option<usize>) -> Option<Success> {
    let code = &resolver.body.code;
    let (pc, condition, sides) =
        (call + 1..code.len().min(call + TEST_DISTANCE)).find_map(|pc| match code[pc].op {
            Op::Branch { condition, then, otherwise } => Some((pc, condition, [otherwise, then])),
            _ => None,
        })?;
    let leads = sides.map(|side| reachable(resolver, side.index(), avoided)[goal]);
    (leads[0] != leads[1]).then(|| requirement(resolver, call, (condition, pc), leads[1]))?
}

/// What it says of the call's result that the condition at `pc` holds, or does not.
fn requirement(
    resolver: &Resolver,
    call: usize,
    (condition, pc): (Operand, usize),
    holds: bool,
) -> Option<Success> {
    let (pc, comparison, a, b) = match resolver.value(condition, pc).identity()? {
        Identity::Made(made) if made == call => {
            return Some(if holds { Success::NotEqual(0) } else { Success::Equal(0) });
        }
        Identity::Held(_, Some(write)) if write > call => match resolver.body.code[write].op {
            Op::Assign { value: Rvalue::Compare(comparison, a, b), .. } => (write, comparison, a, b),
            _ => return None,
        },
        _ => return None,
    };
    let is_result = |operand| resolver.value(operand, pc).identity() == Some(Identity::Made(call));
    match (comparison, resolver.value(a, pc), resolver.value(b, pc)) {
        (Comparison::Equal | Comparison::NotEqual, _, Passed::Number(value)) => {
            match (value, holds == (comparison == Comparison::Equal)) {
                (0, is_equal) => requirement(resolver, call, (a, pc), !is_equal),
                (_, true) => is_result(a).then_some(Success::Equal(value)),
                (_, false) => is_result(a).then_some(Success::NotEqual(value)),
            }
        }
        (Comparison::SignedLess, _, Passed::Number(0)) => {
            (is_result(a) && !holds).then_some(Success::NotNegative)
        }
        (Comparison::SignedLessEqual, Passed::Number(0), _) => {
            (is_result(b) && holds).then_some(Success::NotNegative)
        }
        _ => None,
    }
}

/// Whether the instruction writes a part of the object itself, other than with zeros.
fn is_stored_in(resolver: &Resolver, pc: usize, object: &Passed) -> bool {
    let (Op::Store { address, .. } | Op::Copy { to: address, .. }) = resolver.body.code[pc].op else {
        return false;
    };
    let mut place = resolver.value(address, pc);
    while let Passed::Beyond(base, _) = place {
        place = *base;
    }
    place.is(object)
}

/// A call that makes the object or is given it, and the argument that is the object.
struct Use<'a> {
    pc: usize,
    callee: &'a Function,
    arguments: Vec<Passed>,
    position: Option<usize>,
}

/// One function's dealings with an object.
struct Trail<'r, 'a> {
    resolver: &'r Resolver<'a>,
    object: &'r Passed,
    uses: Vec<Use<'a>>,
    /// Where its life begins.
    start: Option<usize>,
}

impl<'r, 'a> Trail<'r, 'a> {
    /// `origin` is the call that makes it.
    fn new(resolver: &'r Resolver<'a>, object: &'r Passed, origin: Option<usize>) -> Trail<'r, 'a> {
        let is_received = matches!(object, Passed::Other(Identity::Made(_)));
        let uses = (0..resolver.body.code.len()).filter_map(|pc| {
            let (callee, arguments) = (resolver.callee(pc)?, resolver.arguments(pc));
            let receives = |argument: &Passed| is_received && Some(pc) == origin && matches!(argument, Passed::Object { holds: Some(held), .. } if !matches!(**held, Passed::Object { .. }));
            let position = arguments.iter().position(|argument| argument.is(object) || receives(argument));
            let is_cleared = callee.name.ends_with("memset") && matches!(arguments.get(1), Some(Passed::Number(0)));
            ((position.is_some() || Some(pc) == origin) && !is_cleared).then_some(Use { pc, callee, arguments, position })
        });
        let uses: Vec<_> = uses.collect();
        Trail { resolver, object, start: origin.or(uses.first().map(|first| first.pc)), uses }
    }

    fn is_repeated(&self, pc: usize, callee: &Function) -> bool {
        self.start != Some(pc) && reachable(self.resolver, pc + 1, self.start)[pc]
            || self.uses.iter().any(|other| other.pc != pc && other.callee.name == callee.name)
    }

    /// Adds the calls that come before `site` on every way. Returns whether nothing else touches the object.
    fn add_calls(&self, site: usize, calls: &mut Vec<Earlier>, depth: u32) -> bool {
        let resolver = self.resolver;
        for own in self.uses.iter().take_while(|own| own.pc < site) {
            if !reachable(resolver, own.pc + 1, self.start.filter(|&start| start != own.pc))[site] {
                continue;
            }
            if calls.len() == LONGEST || reachable(resolver, 0, Some(own.pc))[site] {
                return false;
            }
            if own.callee.linkage != Linkage::Internal {
                calls.push(Earlier {
                    function: own.callee.name.clone(),
                    arguments: own.arguments.clone(),
                    types: Vec::new(),
                    position: own.position,
                    success: success(resolver, own.pc, site, Some(own.pc)),
                    is_repeated: self.is_repeated(own.pc, own.callee),
                });
            } else if depth == 0 || add_helper(resolver.program, own, calls, depth - 1) != Some(true) {
                return false;
            }
        }
        !(0..site).any(|pc| is_stored_in(resolver, pc, self.object))
    }
}

fn last_return(resolver: &Resolver) -> Option<usize> {
    let is_reached = reachable(resolver, 0, None);
    (0..is_reached.len())
        .rev()
        .find(|&pc| is_reached[pc] && matches!(resolver.body.code[pc].op, Op::Return(_)))
}

fn origin(object: &Passed) -> Option<usize> {
    if let Some(Identity::Made(pc)) = object.identity() { Some(pc) } else { None }
}

/// The same for a function of the caller's own, which makes the object or is given it.
fn add_helper(program: &Program, helper: &Use, calls: &mut Vec<Earlier>, depth: u32) -> Option<bool> {
    let resolver = Resolver::new(program, helper.callee.body()?);
    let end = last_return(&resolver)?;
    let object =
        match (helper.position.map(|at| resolver.body.parameters.get(at)), &resolver.body.code[end].op) {
            (Some(Some(&Parameter::Scalar(reg))), _) => resolver.value(Operand::Reg(reg), 0),
            (None, &Op::Return(Some(result))) => {
                Some(resolver.value(result.operand(), end)).filter(|result| origin(result).is_some())?
            }
            _ => return None,
        };
    Some(Trail::new(&resolver, &object, origin(&object)).add_calls(end, calls, depth))
}

/// What the function does that stores a new object in this global, as a test's fixture does.
fn fixture(program: &Program, object: &Passed, global: Operand) -> Option<Vec<Earlier>> {
    program.bodies().find_map(|(_, body)| {
        let is_it = |instr: &Instr| matches!(instr.op, Op::Store { address, value: Operand::Reg(_) } if address == global);
        let pc = body.code.iter().position(is_it)?;
        let (resolver, Op::Store { value, .. }) = (Resolver::new(program, body), &body.code[pc].op) else { return None };
        let (made, mut calls) = (origin(&resolver.value(*value, pc))?, Vec::new());
        Trail::new(&resolver, object, Some(made)).add_calls(last_return(&resolver)?, &mut calls, DEEPEST);
        Some(calls)
    })
}

/// For an object that the caller's file has made or declared itself.
pub fn of(resolver: &Resolver, site: usize, object: &Passed) -> Option<History> {
    let (trail, mut calls) = (Trail::new(resolver, object, origin(object)), Vec::new());
    let is_whole = match object.identity()? {
        Identity::Made(_) | Identity::Address(Operand::Slot(_)) => trail.add_calls(site, &mut calls, DEEPEST),
        Identity::Held(global @ Operand::Global(_), None) => {
            calls = fixture(resolver.program, object, global)?;
            false
        }
        _ => return None,
    };
    let repeats = trail
        .start
        .filter(|&start| start != site)
        .and_then(|start| success(resolver, site, site, Some(start)));
    Some(History { calls, is_whole, repeats, is_repeated: trail.is_repeated(site, resolver.callee(site)?) })
}
