//! Finds the functions that the hardware calls: by their attribute, in a vector table, or by the names of CMSIS.

use ir::{Handler, Operand};

use super::Lowering;
use super::context::Binding;
use crate::syntax::ast::At;
use crate::syntax::lex::Tokens;

/// On a Cortex-M the timer is the first vector that the program itself does not bring about. Interrupt 0 follows it.
const TIMER_VECTOR: u32 = 15;

pub(super) fn find(l: &mut Lowering) -> Vec<Handler> {
    let mut handlers = Vec::new();
    if !l.types.abi.is_bare {
        return handlers;
    }
    let is_arm = l.types.abi.architecture == ir::Architecture::Arm;
    let has_numbers = l.tokens.list.iter().any(|token| token.text.ends_with("_IRQn"));
    for index in 0..l.symbols.len() {
        let (name, is_marked) = (l.symbols[index].name.text, l.symbols[index].serves_interrupts);
        match l.symbols[index].operand {
            Some(Operand::Function(id)) if l.program.function(id).body().is_some() => {
                // CMSIS has the start-up code, which does not run here, call it before all else.
                if name == "SystemInit" {
                    l.program.functions[id.index()].role = ir::Role::Constructor(0);
                }
                let device = name.strip_suffix("_IRQHandler");
                let vector = match device {
                    Some(device) => number_of(l, device).map(|number| TIMER_VECTOR + 1 + number),
                    None => (name == "SysTick_Handler").then_some(TIMER_VECTOR),
                };
                // A library's own functions have such names too, and then the device header has no number for them.
                if is_marked || vector.is_some() || device.is_some() && !has_numbers {
                    let symbol = l.program.function(id).symbol.clone();
                    handlers.push(Handler { symbol, vector: vector.filter(|_| is_arm) });
                }
            }
            Some(Operand::Global(id)) if is_marked => {
                let addresses = l.program.global(id).addresses();
                // A table that starts with the stack pointer or the reset handler is the whole of it.
                let is_whole = addresses.iter().any(|address| match address.of {
                    Operand::Function(id) => {
                        address.offset == 4 && l.program.function(id).name.to_lowercase().contains("reset")
                    }
                    _ => address.offset == 0,
                });
                for address in addresses {
                    let Operand::Function(id) = address.of else { continue };
                    let vector = (is_arm && is_whole).then_some(address.offset as u32 / 4);
                    handlers.push(Handler { symbol: l.program.function(id).symbol.clone(), vector });
                }
            }
            _ => {}
        }
    }
    handlers
}

/// The value of the enumerator by which a device header numbers the interrupt.
fn number_of(l: &mut Lowering, device: &str) -> Option<u32> {
    let name = l.tokens.list.iter().find(|token| token.text.strip_suffix("_IRQn") == Some(device))?.text;
    let Binding::Enumerator(value) = l.lookup(name)? else { return None };
    l.known(value)?.try_into().ok()
}

/// The attributes that mean something else to the host's compiler, each with a name that it ignores.
pub(super) fn foreign_attributes(tokens: &Tokens) -> Vec<(At, String)> {
    let (mut found, mut depth) = (Vec::new(), None);
    for (token, index) in tokens.list.iter().zip(0..).filter(|_| tokens.dialect.is_stand_in) {
        depth = match (token.text, depth) {
            ("__attribute__", None) => Some(0),
            ("(", Some(depth)) => Some(depth + 1),
            (")", Some(depth)) => Some(depth - 1).filter(|&depth| depth > 0),
            (name, Some(2)) if matches!(name.trim_matches('_'), "interrupt" | "target" | "naked") => {
                found.push((At::token(index), "unknown_attribute".to_owned()));
                depth
            }
            _ => depth,
        };
    }
    found
}

/// The attributes that keep a variable from being cleared at a reset, so that it may start with any value.
pub(super) fn lasting_sections<'a>(tokens: &'a Tokens) -> impl Iterator<Item = String> + 'a {
    tokens.list.windows(3).zip(2..).filter_map(|(three, last)| {
        (three[0].text.trim_matches('_') == "section").then_some(())?;
        let name = String::from_utf8_lossy(tokens.bytes(last));
        let is_lasting = name.starts_with('"') && name.to_lowercase().replace('_', "").contains("noinit");
        is_lasting.then(|| format!("section({name})"))
    })
}
