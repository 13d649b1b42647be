//! FreeRTOS runs as it is written, but for its port, whose assembly switches stacks. `freertos.c` takes the place of that.

use frontend::Source;
use ir::{Architecture, Definition, Handler, Linkage, Program};

use super::interrupts::TIMER_VECTOR;
use super::{CPU_HEADER, ours};
use crate::Error;

const PORT: &str = include_str!("../../../library/machines/freertos.c");
const REPLACED: &[&str] = &[
    "pxPortInitialiseStack",
    "xPortStartScheduler",
    "vPortEnterCritical",
    "vPortExitCritical",
    "vPortValidateInterruptPriority",
];
const TICK: &str = "xPortSysTickHandler";

/// It comes before anything is pruned, since only the port's assembly names parts of the kernel.
pub(in crate::shims) fn replace_port(mut program: Program, root: &Source) -> Result<Program, Error> {
    let is_cortex_m = program.abi.is_bare && program.abi.architecture == Architecture::Arm;
    let takes = |symbol, count| {
        ours(&program, symbol)
            .and_then(|id| program.function(id).body())
            .is_some_and(|body| body.parameters.len() == count)
    };
    // A port for a memory protection unit, or with limits on its stacks, has more parameters.
    if !is_cortex_m || !takes("vTaskSwitchContext", 0) || !takes(REPLACED[0], 3) {
        return Ok(program);
    }
    for function in program.functions.iter_mut().filter(|function| REPLACED.contains(&&*function.symbol)) {
        (function.linkage, function.definition) = (Linkage::External, Definition::External);
    }
    // The vector table may be in assembly.
    if program.handlers.iter().all(|handler| handler.vector != Some(TIMER_VECTOR)) {
        program.handlers.push(Handler { symbol: TICK.to_owned(), vector: Some(TIMER_VECTOR) });
    }
    crate::shims::join(program, root, &[CPU_HEADER, PORT].concat())
}
