//! What cannot be represented is a gap at the place that needs it. A path that would go wrong there ends.

use std::collections::BTreeMap;

use frontend::Source;
use ir::{Definition, FunctionId, Initial, Operand, Program};
use rustc_hash::FxHashMap;

use super::{declare, each_body, mentions};
use crate::Error;

#[derive(Default)]
pub(super) struct Refusals {
    /// By message: the symbol of the function that tells it, and whether the path ends there.
    told: BTreeMap<String, (String, bool)>,
    /// The functions and globals that no path may use, each with the reason.
    barred: BTreeMap<String, String>,
}

impl Refusals {
    fn teller(&mut self, program: &mut Program, message: String, ends: bool) -> FunctionId {
        let number = self.told.len();
        let (symbol, _) = self.told.entry(message).or_insert((format!("__bp_refusal_{number}"), ends));
        declare(program, symbol)
    }

    /// A function that reports the gap and returns.
    pub fn gap(&mut self, program: &mut Program, message: String) -> FunctionId {
        self.teller(program, message, false)
    }

    /// A function that reports the gap and ends the path.
    pub fn end(&mut self, program: &mut Program, why: &str) -> FunctionId {
        self.teller(program, format!("{why}, so the path ends here"), true)
    }

    /// No compiler here can build, for the host, what could not be lowered.
    pub fn add_native(&mut self, program: &mut Program) {
        for function in &mut program.functions {
            if let Definition::Native { reason, .. } = &function.definition {
                let why = format!("`{}` cannot run here, for {reason}", function.name);
                function.symbol = format!("__bp_barred_{}", function.symbol);
                self.barred.insert(function.symbol.clone(), why);
                (function.linkage, function.definition) = (ir::Linkage::External, Definition::External);
            }
        }
        for global in &mut program.globals {
            if let Definition::Native { reason, .. } = &global.definition {
                self.bar(&global.symbol, format!("`{}` has {reason}", global.name));
                global.definition = Definition::Lowered(Initial::default());
            }
        }
    }

    pub fn bar(&mut self, symbol: &str, why: String) {
        self.barred.insert(symbol.to_owned(), why);
    }

    pub fn apply(mut self, mut program: Program, root: &Source) -> Result<Program, Error> {
        let mut stand_ins = FxHashMap::default();
        for (symbol, why) in std::mem::take(&mut self.barred) {
            let function = program.functions.iter().position(|function| function.symbol == symbol);
            let global = program.globals.iter().position(|global| global.symbol == symbol);
            let operand = function.map(|index| Operand::Function(FunctionId::new(index)));
            let operand = operand.or(global.map(|index| Operand::Global(ir::GlobalId::new(index))));
            stand_ins.extend(operand.map(|operand| (operand, self.end(&mut program, &why))));
        }
        let replace = |operand: &mut Operand| {
            if let (Operand::Function(_), Some(&end)) = (*operand, stand_ins.get(operand)) {
                *operand = Operand::Function(end);
            }
        };
        each_body(
            &mut program,
            |_, _| !stand_ins.is_empty(),
            |_, body| {
                body.rewrite(|new, mut op| {
                    op.for_each_operand_mut(replace);
                    let barred = mentions(&op, |operand| stand_ins.contains_key(&operand));
                    barred.into_iter().for_each(|operand| new.call(stand_ins[&operand], &[], None));
                    new.push(op);
                });
            },
        );
        for global in &mut program.globals {
            if let Definition::Lowered(initial) = &mut global.definition {
                initial.addresses.iter_mut().for_each(|address| replace(&mut address.of));
            }
        }
        let define = |(message, (symbol, ends)): (&String, &(String, bool))| {
            let message: String = message.bytes().map(|byte| format!("\\{byte:03o}")).collect();
            format!(
                "void {symbol}(void) {{ __bp_machine_gap(\"{message}\"); __bp_assume({}); }}\n",
                u8::from(!ends)
            )
        };
        crate::shims::join(program, root, &self.told.iter().map(define).collect::<String>())
    }
}
