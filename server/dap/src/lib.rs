//! Shows a witness in an editor's own debugger, through the Debug Adapter Protocol.
//!
//! `launch` takes `witness`, the folder that a finding names. The program runs in the sandbox, and stops at the fault.

mod session;
mod wire;

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use serde_json::{Value, json};

use crate::session::Session;
use crate::wire::Wire;

/// Speaks on standard input and output until the editor leaves.
pub fn serve() -> io::Result<()> {
    let (pause, (sender, requests)) = (Arc::<AtomicBool>::default(), mpsc::channel());
    let flag = pause.clone();
    // A build or a run may be under way, so these requests take effect before their turn.
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(request) = wire::read(&mut input) {
            flag.fetch_or(matches!(request["command"].as_str(), Some("pause" | "disconnect")), Relaxed);
            _ = sender.send(request);
        }
        flag.store(true, Relaxed);
    });
    let (mut wire, mut session) = (Wire::default(), None::<Session>);
    for request in requests {
        let (command, arguments) = (request["command"].as_str().unwrap_or_default(), &request["arguments"]);
        let answer = match (command, &mut session) {
            ("initialize", _) => Ok(json!({
                "supportsConfigurationDoneRequest": true,
                "supportsConditionalBreakpoints": true,
                "supportsEvaluateForHovers": true,
            })),
            ("launch", _) => Session::launch(arguments, pause.clone()).map(|new| {
                session = Some(new);
                Value::Null
            }),
            ("disconnect", _) => {
                drop(session);
                return wire.respond(&request, Ok(Value::Null));
            }
            ("pause", _) => {
                pause.store(false, Relaxed);
                Ok(Value::Null)
            }
            (_, Some(session)) => session.answer(command, arguments),
            (_, None) => Err(anyhow::anyhow!("no witness has been launched")),
        };
        let has_succeeded = answer.is_ok();
        wire.respond(&request, answer)?;
        match (command, &mut session) {
            ("launch", _) if has_succeeded => wire.tell("initialized", Value::Null)?,
            (_, Some(session)) => {
                session.go_on().into_iter().try_for_each(|(event, body)| wire.tell(event, body))?
            }
            _ => {}
        }
    }
    Ok(())
}
