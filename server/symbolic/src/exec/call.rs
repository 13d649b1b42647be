//! Calls: of the program's own functions, and of the models.

use ir::{Argument, Destination, FunctionId, Op, Operand};
use smallvec::SmallVec;

use crate::Step;
use crate::machine::Machine;
use crate::models::{Call, Model, Returned};
use crate::value::Value;

impl<'p> Machine<'_, 'p> {
    pub(crate) fn current_call(&self) -> &'p ir::Call {
        match &self.body().code[self.point().pc.index()].op {
            Op::Call(call) => call,
            _ => unreachable!("only a call has a frame above it, or a model running"),
        }
    }

    /// `None` for a function that the program never names, such as one from `dlsym`.
    fn callee(&mut self, callee: Operand) -> Step<Option<FunctionId>> {
        if let Operand::Function(id) = callee {
            return Ok(Some(id));
        }
        let pointer = self.operand(callee);
        self.check_set(pointer, "is called here")?;
        self.check_callable(pointer)?;
        let address = self.split(pointer)? as u64;
        Ok(self.cx.function_at.get(&address).copied())
    }

    pub(super) fn call(&mut self, call: &'p ir::Call) -> Step {
        let (callee, site) = (self.callee(call.callee)?, self.site());
        let argument = |(position, argument): (usize, &Argument)| {
            let is_current = !site.is_stale(position) || !matches!(argument.operand(), Operand::Reg(_));
            is_current.then(|| self.operand(argument.operand()))
        };
        let arguments: SmallVec<[Option<Value>; 6]> =
            call.arguments.iter().enumerate().map(argument).collect();
        let Some(id) = callee else { return self.call_unmodelled(None, &arguments) };
        self.watch_call(id, &arguments)?;
        match (self.cx.sites.of(id), self.cx.models[id.index()]) {
            (Some(_), _) => self.enter(id, &arguments),
            (None, Some(model)) => self.call_model(id, model, &arguments),
            (None, None) if self.cx.program.function(id).body().is_some() => self.finish_call(None),
            (None, None) => self.call_unmodelled(Some(id), &arguments),
        }
    }

    fn call_model(&mut self, id: FunctionId, model: &'static Model, arguments: &[Option<Value>]) -> Step {
        let types =
            self.current_call().arguments.iter().map(|argument| self.body().type_of(argument.operand()));
        let values = arguments.iter().zip(types).map(|(value, ty)| value.unwrap_or(Value::new(0, ty.bits())));
        let name = &self.cx.program.function(id).name;
        let mut call = Call { name, arguments: values.collect(), observed: None };
        self.wrapped = crate::faults::Wrapped::named(name);
        let returned = (model.run)(self, &mut call);
        self.wrapped = None;
        match returned? {
            Returned::Value(value) => {
                let bits = self.result(&mut call)?;
                let value = self.result_width().map(|width| {
                    let value = self.resize(value, width, true);
                    self.reconcile(value, bits)
                });
                self.set_result(value);
            }
            Returned::Observed => {
                let bits = self.result(&mut call)?;
                self.set_result(self.result_width().map(|width| Value::new(bits, width)));
            }
            Returned::Unmodelled => return self.call_unmodelled(Some(id), arguments),
            Returned::Later => self.wait(None, Vec::new()),
            Returned::Elsewhere(value) => return self.finish_call(Some(value)),
        }
        Ok(())
    }

    /// What the real function returned. The program has then run it, so every check must come before.
    pub(crate) fn result(&mut self, call: &mut Call) -> Step<u128> {
        if call.observed.is_none() {
            call.observed = Some(self.observe_result()?.unwrap_or_default());
        }
        Ok(call.observed.unwrap_or_default())
    }

    fn result_width(&self) -> Option<u32> {
        match self.current_call().result? {
            Destination::Scalar(reg) => Some(self.width_of(reg)),
            Destination::Record(..) => None,
        }
    }

    /// Ends a call with the result that the program reports, which should be `expected` if that is given.
    pub(super) fn finish_call(&mut self, expected: Option<Value>) -> Step {
        let bits = self.observe_result()?.unwrap_or_default();
        self.return_from_call(expected, bits);
        Ok(())
    }

    pub(super) fn return_from_call(&mut self, expected: Option<Value>, bits: u128) {
        let value = self.result_width().map(|width| match expected {
            Some(value) => self.reconcile(value, bits),
            None => Value::guess(bits, width),
        });
        self.set_result(value);
    }

    fn set_result(&mut self, value: Option<Value>) {
        match (self.current_call().result, value) {
            (Some(Destination::Scalar(reg)), Some(value)) => self.assign(reg, value),
            (Some(Destination::Record(slot, _)), _) => self.forget_slot(slot),
            _ => {}
        }
        self.go_on();
    }
}
