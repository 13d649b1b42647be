//! Calls: of the program's own functions, and of the models.

use checks::GapKind;
use ir::{Argument, FunctionId, Operand};
use smallvec::SmallVec;

use super::denial::name_of;
use super::frame::enter;
use super::result::{finish_call, result_width, set_result};
use super::unmodelled::{call_unmodelled, wait};
use crate::Step;
use crate::machine::Machine;
use crate::semantics::Semantics;
use crate::spec::{Binding, Call, Returned};
use crate::value::Value;
use crate::wrapper::{Wrapped, passes_on};

/// `None` for a function that the program never names, such as one from `dlsym`.
fn callee(m: &mut Machine, callee: Operand) -> Step<Option<FunctionId>> {
    if let Operand::Function(id) = callee {
        return Ok(Some(id));
    }
    let pointer = m.operand(callee);
    m.check_set(pointer, "is called here")?;
    m.check_callable(pointer)?;
    m.check_own_code(pointer)?;
    let address = m.split(pointer)? as u64;
    Ok(m.cx.function_at.get(&address).copied())
}

pub(super) fn call(m: &mut Machine, semantics: &Semantics, call: &ir::Call) -> Step {
    let (callee, site) = (callee(m, call.callee)?, m.site());
    let argument = |(position, argument): (usize, &Argument)| {
        let is_current = !site.is_stale(position) || !matches!(argument.operand(), Operand::Reg(_));
        is_current.then(|| m.operand(argument.operand()))
    };
    let arguments: SmallVec<[Option<Value>; 6]> = call.arguments.iter().enumerate().map(argument).collect();
    let Some(id) = callee else {
        m.approximate(GapKind::Undescribed, "a function is called that the program never names");
        return call_unmodelled(m, None, &arguments);
    };
    m.each_extension(|extension, m| extension.call(m, id, &arguments))?;
    match (m.cx.sites.of(id), semantics.binding(id)) {
        (Some(_), _) => enter(m, id, &arguments),
        (None, Some(binding)) => {
            m.wrappers = binding.spec.wrapped.map_or(0, |wrapped| count_wrappers(m, semantics, wrapped));
            call_model(m, semantics, id, binding, &arguments)
        }
        (None, None) if m.cx.program.function(id).body().is_some() => finish_call(m, None),
        (None, None) => {
            note_undescribed(m, id, &arguments);
            call_unmodelled(m, Some(id), &arguments)
        }
    }
}

/// How many of the innermost frames only pass a call on to a function that does what is `wrapped`.
fn count_wrappers(m: &mut Machine, semantics: &Semantics, wrapped: Wrapped) -> usize {
    let (program, known) = (m.cx.program, &mut m.cx.wrapping_calls);
    let is_copy = |callee| matches!(callee, Operand::Function(id) if semantics.binding(id).is_some_and(|own| own.spec.wrapped == Some(Wrapped::Copy)));
    let is_wrapper = |pair: &&[crate::state::Frame]| {
        let call = pair[1].point();
        pair.iter().all(|frame| program.is_users(frame.function))
            && *known.entry((call, wrapped)).or_insert_with(|| passes_on(program, call, wrapped, is_copy))
    };
    m.state.frames.windows(2).rev().take_while(is_wrapper).count()
}

fn call_model(
    m: &mut Machine,
    semantics: &Semantics,
    id: FunctionId,
    Binding { spec, unit }: Binding,
    arguments: &[Option<Value>],
) -> Step {
    let types = m.current_call().arguments.iter().map(|argument| m.body().type_of(argument.operand()));
    let values = arguments.iter().zip(types).map(|(value, ty)| value.unwrap_or(Value::new(0, ty.bits())));
    let name = ir::plain_name(&m.cx.program.function(id).name);
    let mut call = Call { name, callee: id, spec, arguments: values.collect(), unit, observed: None };
    let may_fail = m.cx.sites.failing.contains_key(&id);
    let returned = if may_fail { semantics.on_fallible } else { spec.model }(m, &mut call)?;
    m.wrappers = 0;
    match returned {
        Returned::Value(value) if m.is_detached => {
            let value = result_width(m).map(|width| m.resize(value, width, true));
            set_result(m, value);
        }
        Returned::Value(value) => {
            let bits = m.result(&mut call)?;
            let value = result_width(m).map(|width| {
                let value = m.resize(value, width, true);
                m.reconcile(value, bits)
            });
            set_result(m, value);
        }
        Returned::Observed => {
            let bits = m.result(&mut call)?;
            set_result(m, result_width(m).map(|width| Value::new(bits, width)));
        }
        Returned::Unmodelled => return call_unmodelled(m, Some(id), arguments),
        Returned::Entered => {}
        Returned::Later => wait(m, None, Vec::new()),
        Returned::Elsewhere(value) => return finish_call(m, Some(value)),
    }
    Ok(())
}

/// Nothing says that an unknown function is harmless. Only one that takes numbers and whose result is dropped can hide nothing.
fn note_undescribed(m: &mut Machine, id: FunctionId, arguments: &[Option<Value>]) {
    let (function, call) = (m.cx.program.function(id), m.current_call());
    let is_pointer = |(argument, value): (&Argument, &Option<Value>)| {
        m.body().type_of(argument.operand()) == ir::Ty::Ptr
            && value.is_none_or(|value| value.known() != Some(0))
    };
    let takes_pointer = call.arguments.iter().zip(arguments).any(is_pointer);
    if matches!(function.definition, ir::Definition::External) && (takes_pointer || m.is_result_used()) {
        let message = format!(
            "`{}` has no description, so its arguments were not checked, and only one outcome was tried",
            name_of(m, id)
        );
        m.approximate(GapKind::Undescribed, message);
    }
}
