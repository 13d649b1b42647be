//! Firmware never ends, so a run is ended once it has gone round for long with no input.

use ir::{Body, Op, Program, Role};

use super::{declare, each_body};

/// By position: whether it is the head of a loop after which the function never returns.
pub(super) fn heads(body: &Body) -> Vec<bool> {
    let mut sources = vec![Vec::new(); body.code.len()];
    for (pc, instr) in body.code.iter().enumerate() {
        let targets = instr.op.targets().unwrap_or_else(|| vec![ir::Pc::new(pc + 1)]);
        targets.into_iter().for_each(|target| sources[target.index()].push(pc));
    }
    let mut returns: Vec<bool> = body.code.iter().map(|instr| matches!(instr.op, Op::Return(_))).collect();
    let mut pending: Vec<usize> = (0..returns.len()).filter(|&pc| returns[pc]).collect();
    while let Some(pc) = pending.pop() {
        pending.extend(sources[pc].iter().filter(|&&source| !std::mem::replace(&mut returns[source], true)));
    }
    let mut heads: Vec<bool> = body
        .code
        .iter()
        .zip(returns)
        .map(|(instr, returns)| !returns && matches!(instr.op, Op::LoopHead))
        .collect();
    for instr in &body.code {
        if let Op::LoopExit { head } = instr.op {
            heads[head.index()] = false;
        }
    }
    heads
}

pub(super) fn count_rounds(program: &mut Program) {
    let count = declare(program, "__bp_round");
    each_body(
        program,
        |program, id| program.function(id).role != Role::Generated,
        |_, body| {
            let mut heads = heads(body).into_iter();
            body.rewrite(|new, op| {
                new.push(op);
                if heads.next() == Some(true) {
                    new.call(count, &[], None);
                }
            });
        },
    );
}
