//! What a caller has done with an object before it passes that on.

use ir::{Comparison, Linkage, Op, Operand, Rvalue};

use super::passed::{Identity, Passed, Resolver};

/// A longer history is cut, and so is not whole.
const LONGEST: usize = 8;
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

/// For an object that the function with the call at `site` has made or declared itself.
pub fn of(resolver: &Resolver, site: usize, object: &Passed) -> Option<History> {
    let origin = match object.identity()? {
        Identity::Made(pc) => Some(pc),
        Identity::Address(Operand::Slot(_)) => None,
        _ => return None,
    };
    let position_in = |pc: usize, arguments: &[Passed]| {
        let receives = |argument: &Passed| {
            Some(pc) == origin && matches!(argument, Passed::Object { holds: Some(_), .. })
        };
        let is_returned =
            resolver.body.code[pc].op.defines().is_some() && matches!(object, Passed::Result { .. });
        arguments.iter().position(|argument| argument.is(object) || receives(argument) && !is_returned)
    };
    let uses = (0..resolver.body.code.len()).filter_map(|pc| {
        let (callee, arguments) = (resolver.callee(pc)?, resolver.arguments(pc));
        let position = position_in(pc, &arguments);
        let is_cleared =
            callee.name.ends_with("memset") && matches!(arguments.get(1), Some(Passed::Number(0)));
        ((position.is_some() || Some(pc) == origin) && !is_cleared)
            .then_some((pc, callee, arguments, position))
    });
    let uses: Vec<_> = uses.collect();
    let start = origin.or(uses.first().map(|first| first.0));
    let (mut calls, mut is_whole) = (Vec::new(), !(0..site).any(|pc| is_stored_in(resolver, pc, object)));
    for (pc, callee, arguments, position) in uses.iter().take_while(|own| own.0 < site) {
        let later = reachable(resolver, pc + 1, start.filter(|start| start != pc));
        if !later[site] {
            continue;
        }
        if calls.len() == LONGEST
            || callee.linkage == Linkage::Internal
            || reachable(resolver, 0, Some(*pc))[site]
        {
            is_whole = false;
            break;
        }
        calls.push(Earlier {
            function: callee.name.clone(),
            arguments: arguments.clone(),
            position: *position,
            success: success(resolver, *pc, site, Some(*pc)),
            is_repeated: Some(*pc) != start && later[*pc]
                || uses.iter().any(|other| other.0 != *pc && other.1.name == callee.name),
        });
    }
    let repeats =
        start.filter(|&start| start != site).and_then(|start| success(resolver, site, site, Some(start)));
    let name = &resolver.callee(site)?.name;
    let is_repeated = start != Some(site) && reachable(resolver, site + 1, start)[site]
        || uses.iter().filter(|own| own.1.name == *name).count() > 1;
    Some(History { calls, is_whole, repeats, is_repeated })
}
