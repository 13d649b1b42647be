//! Writes the calls that make a handle and work on it.

use std::fmt::Write;

use ir::harness::SENSIBLE_SIZE;
use ir::harness::stage::{GUESSED, WORKED};

use super::Writer;
use crate::shape::{Handle, REPEATS, Shape, Slot, Step};

impl Writer<'_> {
    /// One byte. Beyond [`REPEATS`] it stands for none or one, so that a random byte is mostly few.
    fn rounds(&mut self) -> String {
        let rounds = self.pick(256);
        put!(self.code, "if ({rounds} > {REPEATS}) {rounds} = {rounds} % 4 == 0;");
        rounds
    }

    /// `maker` is the variable that has picked one.
    fn step(&mut self, step: &Step, handle: &str, maker: &str) {
        for (position, _) in step.makers.iter().enumerate().filter(|(_, fits)| !**fits) {
            put!(
                self.code,
                "if ({maker} {} {position}) return;",
                if position + 1 < step.makers.len() { "==" } else { ">=" }
            );
        }
        let arguments = self.arguments(&step.call);
        for (slot, argument) in step.call.arguments.iter().zip(&arguments) {
            if matches!(slot.shape, Shape::Number(_)) && self.types.get(slot.ty).name == "size_t" {
                put!(self.code, "__bp_assume({argument} <= {SENSIBLE_SIZE});");
            }
        }
        let result = self.call(&step.call, &arguments);
        if let Some(success) = step.success.filter(|_| !result.is_empty()) {
            put!(self.code, "if (!({})) return;", success.condition(&result));
        }
        if step.gives_object {
            put!(self.code, "__builtin_memcpy({handle}, (void *)&{result}, sizeof {result});");
        }
        if step.gives_handle {
            put!(self.code, "{handle} = {result};");
        }
    }

    pub(super) fn handle(&mut self, handle: &Handle) {
        let (start, is_doubted) = (format!("bp_b{}", handle.id.0), self.variable("int"));
        let picked = if handle.makers.len() > 1 { self.pick(handle.makers.len()) } else { String::new() };
        self.alternatives(&picked, &handle.makers, |this, maker| {
            put!(this.code, "{start} = 0; {is_doubted} = {};", u8::from(!maker.is_exact));
            maker.storage.iter().for_each(|block| this.block(block));
            for step in &maker.calls {
                this.step(step, &start, &picked);
                put!(this.code, "if (!bp_keep({start})) return;");
            }
        });
        if !handle.fillers.is_empty() {
            let rounds = self.rounds();
            put!(self.code, "if ({rounds}) {{ {is_doubted} = 1; bp_stage |= {WORKED};");
            let choice = self.pick(handle.fillers.len());
            self.alternatives(&choice, &handle.fillers, |this, filler| {
                put!(this.code, "for (bp_round = 0; bp_round < {rounds}; bp_round++) {{");
                this.step(filler, &start, &picked);
                put!(this.code, "}}");
            });
            put!(self.code, "}}");
        }
        for turn in &handle.turns {
            let choice = self.pick(turn.len() + 1);
            put!(self.code, "if ({choice}) {{ {is_doubted} = 1; bp_stage |= {WORKED};");
            self.alternatives(&format!("{choice} - 1"), turn, |this, step| this.step(step, &start, &picked));
        }
        put!(self.code, "{} if ({is_doubted}) {{", "}".repeat(handle.turns.len()));
        // An iterator or a view is fit for use only in some states of the object that it is made from.
        let is_handle = |slot: &Slot| slot.shape.has(|shape| matches!(shape, Shape::Handle(_)));
        if self.is_unsure
            || handle.makers.iter().any(|maker| maker.calls[0].call.arguments.iter().any(is_handle))
        {
            put!(self.code, "bp_stage |= {GUESSED};");
        }
        for (offset, size) in &handle.state {
            put!(self.code, "__bp_doubt({start} + {offset}, {size});");
        }
        put!(self.code, "}}");
    }
}
