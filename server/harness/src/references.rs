//! Which functions and globals each function names, read once for a whole program.

use std::cell::OnceCell;
use std::mem::replace;

use ir::{Definition, FunctionId, GlobalId, Op, Operand, Program};
use rustc_hash::FxHashSet;

pub struct References<'a> {
    program: &'a Program,
    /// By function, each once.
    named: Vec<Vec<Operand>>,
    /// By function: it is the user's, and loads a global that the user's code stores to.
    reads_changing: Vec<bool>,
    reached: Vec<OnceCell<(Vec<FunctionId>, Vec<GlobalId>)>>,
}

impl<'a> References<'a> {
    pub fn of(program: &'a Program) -> References<'a> {
        let named = |function: &ir::Function| {
            let mut named = FxHashSet::default();
            let mut add = |operand| {
                named.extend(matches!(operand, Operand::Function(_) | Operand::Global(_)).then_some(operand));
            };
            match &function.definition {
                Definition::Lowered(body) => {
                    body.code.iter().for_each(|instr| instr.op.for_each_operand(&mut add))
                }
                Definition::Native { mentions, .. } => mentions.iter().copied().for_each(add),
                Definition::External => {}
            }
            Vec::from_iter(named)
        };
        let users = || program.bodies().filter(|&(id, _)| program.is_users(id));
        let stored = users().flat_map(|(_, body)| &body.code).filter_map(|instr| match instr.op {
            Op::Store { address: global @ Operand::Global(_), .. } => Some(global),
            _ => None,
        });
        let (stored, mut reads_changing) =
            (FxHashSet::from_iter(stored), vec![false; program.functions.len()]);
        for (id, body) in users() {
            reads_changing[id.index()] = body
                .code
                .iter()
                .any(|instr| matches!(&instr.op, Op::Load { address, .. } if stored.contains(address)));
        }
        References {
            program,
            named: program.functions.iter().map(named).collect(),
            reads_changing,
            reached: vec![OnceCell::new(); program.functions.len()],
        }
    }

    pub(crate) fn named_by(&self, id: FunctionId) -> &[Operand] {
        &self.named[id.index()]
    }

    pub(crate) fn reads_changing_global(&self, id: FunctionId) -> bool {
        self.reads_changing[id.index()]
    }

    /// The functions and globals that a function may come to name, each in the order of their ids.
    pub fn reach(&self, from: FunctionId) -> &(Vec<FunctionId>, Vec<GlobalId>) {
        self.reached[from.index()].get_or_init(|| {
            let mut functions = vec![false; self.program.functions.len()];
            let (mut globals, mut pending) =
                (vec![false; self.program.globals.len()], vec![Operand::Function(from)]);
            while let Some(operand) = pending.pop() {
                match operand {
                    Operand::Function(id) if !replace(&mut functions[id.index()], true) => {
                        pending.extend(self.named_by(id))
                    }
                    Operand::Global(id) if !replace(&mut globals[id.index()], true) => {
                        pending.extend(self.program.global(id).addresses().iter().map(|address| address.of))
                    }
                    _ => {}
                }
            }
            let marked = |marks: Vec<bool>| (0..marks.len()).filter(move |&index| marks[index]);
            (marked(functions).map(FunctionId::new).collect(), marked(globals).map(GlobalId::new).collect())
        })
    }
}
