//! One run of a witness, and the answers to what a debugger asks of it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, bail};
use engine::Sandbox;
use engine::replay::{Halt, Inspector, Motion, Replay, Variable, Verdict};
use report::{Finding, printable_line};
use serde_json::{Value, json};

const THREAD: u32 = 1;

/// What a `variablesReference` stands for. It is one more than the position among them.
enum Container {
    Call(u32),
    Variable(String),
}

pub struct Session {
    inspector: Inspector,
    finding: Finding,
    /// No sanitizer sees the fault, so the program stops at each visit of its line.
    stops_by_line: bool,
    /// The numbers of the user's, by file.
    breakpoints: HashMap<PathBuf, Vec<u32>>,
    containers: Vec<Container>,
    /// To be made once the request for it is answered.
    motion: Option<Motion>,
    /// It holds the built program.
    _replay: Replay,
}

fn number(arguments: &Value, key: &str) -> Result<u32> {
    arguments[key].as_u64().and_then(|own| own.try_into().ok()).with_context(|| format!("`{key}` is missing"))
}

impl Session {
    pub fn launch(arguments: &Value, pause: Arc<AtomicBool>) -> Result<Session> {
        let witness = arguments["witness"].as_str().context("`witness` must name the folder of a finding")?;
        let replay = Replay::build(Path::new(witness), Sandbox::On, &pause)?;
        let (finding, stops_by_line) = match replay.run(pause.clone())? {
            Verdict::Gone => bail!("the fault is gone: the witness no longer triggers it"),
            Verdict::Faults(_) => (replay.finding().clone(), false),
            Verdict::Remains(finding) => (*finding, !replay.is_emulated()),
        };
        let inspector = replay.inspect(pause)?;
        if stops_by_line {
            inspector.add_breakpoint(&finding.location.file, finding.location.line, None)?;
        }
        let (breakpoints, containers, motion) = Default::default();
        Ok(Session { inspector, finding, stops_by_line, breakpoints, containers, motion, _replay: replay })
    }

    pub fn answer(&mut self, command: &str, arguments: &Value) -> Result<Value> {
        Ok(match command {
            "threads" => json!({ "threads": [{ "id": THREAD, "name": "main" }] }),
            "setBreakpoints" => json!({ "breakpoints": self.set_breakpoints(arguments)? }),
            "setExceptionBreakpoints" => Value::Null,
            "stackTrace" => self.stack(arguments)?,
            "scopes" => {
                let locals = self.refer_to(Container::Call(number(arguments, "frameId")?));
                json!({ "scopes": [{ "name": "Locals", "variablesReference": locals, "expensive": false }] })
            }
            "variables" => {
                let position = number(arguments, "variablesReference")?.wrapping_sub(1) as usize;
                let variables = match self.containers.get(position).context("the program has moved on")? {
                    &Container::Call(level) => self.inspector.locals(level)?,
                    Container::Variable(handle) => self.inspector.parts(handle)?,
                };
                json!({ "variables": Vec::from_iter(variables.into_iter().map(|own| self.show(own, "value"))) })
            }
            "evaluate" => {
                let innermost =
                    || Ok::<_, anyhow::Error>(self.inspector.calls()?.first().map_or(0, |call| call.level));
                let level = number(arguments, "frameId").or_else(|_| innermost())?;
                let expression = arguments["expression"].as_str().context("`expression` is missing")?;
                let variable = self.inspector.evaluate(level, expression)?;
                self.show(variable, "result")
            }
            _ => {
                self.motion = Some(match command {
                    "configurationDone" | "continue" => Motion::Continue,
                    "next" => Motion::Over,
                    "stepIn" => Motion::Into,
                    "stepOut" => Motion::Out,
                    _ => bail!("`{command}` is not supported"),
                });
                json!({})
            }
        })
    }

    fn set_breakpoints(&mut self, arguments: &Value) -> Result<Vec<Value>> {
        let file = Path::new(arguments["source"]["path"].as_str().context("the source has no path")?);
        let numbers = self.breakpoints.entry(file.to_owned()).or_default();
        numbers.drain(..).try_for_each(|number| self.inspector.remove_breakpoint(number))?;
        let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
        let add = |point: &Value| {
            Ok(
                match self.inspector.add_breakpoint(
                    &real,
                    number(point, "line")?,
                    point["condition"].as_str(),
                ) {
                    Ok((number, line)) => {
                        numbers.push(number);
                        json!({ "verified": true, "line": line })
                    }
                    Err(error) => json!({ "verified": false, "message": error.to_string() }),
                },
            )
        };
        arguments["breakpoints"].as_array().into_iter().flatten().map(add).collect()
    }

    fn stack(&self, arguments: &Value) -> Result<Value> {
        let calls = self.inspector.calls()?;
        let count = number(arguments, "levels").ok().filter(|&count| count > 0).unwrap_or(u32::MAX);
        let wanted =
            calls.iter().skip(number(arguments, "startFrame").unwrap_or(0) as usize).take(count as usize);
        let frames = wanted.map(|call| {
            let name = call.file.file_name().unwrap_or_default().to_string_lossy();
            let source = json!({ "name": name, "path": call.file.to_string_lossy() });
            json!({ "id": call.level, "name": call.function, "source": source, "line": call.line, "column": 1 })
        });
        Ok(json!({ "stackFrames": Vec::from_iter(frames), "totalFrames": calls.len() }))
    }

    fn refer_to(&mut self, container: Container) -> usize {
        self.containers.push(container);
        self.containers.len()
    }

    /// `key` is the name of the field for its value.
    fn show(&mut self, variable: Variable, key: &str) -> Value {
        let parts = variable.handle.map_or(0, |handle| self.refer_to(Container::Variable(handle)));
        json!({ "name": variable.name, key: variable.value, "type": variable.ty, "variablesReference": parts })
    }

    /// Makes the motion that has been asked for, if any, and gives the events that follow.
    pub fn go_on(&mut self) -> Vec<(&'static str, Value)> {
        let Some(motion) = self.motion.take() else { return Vec::new() };
        self.containers.clear();
        let stop = self.run(motion);
        let mut said = self.inspector.take_output();
        let last = match stop {
            Ok(Some(stop)) => ("stopped", stop),
            Ok(None) => ("terminated", Value::Null),
            Err(error) => {
                said += &format!("{error:#}\n");
                ("terminated", Value::Null)
            }
        };
        let output: String = said.lines().map(|line| printable_line(line) + "\n").collect();
        let output =
            (!output.is_empty()).then(|| ("output", json!({ "category": "stderr", "output": output })));
        output.into_iter().chain([last]).collect()
    }

    /// `None` if the program has ended.
    fn run(&mut self, motion: Motion) -> Result<Option<Value>> {
        let mut halt = self.inspector.go(motion)?;
        // A step has left the user's outermost function.
        if halt == Halt::Paused && motion != Motion::Continue && self.inspector.calls()?.is_empty() {
            halt = self.inspector.go(Motion::Continue)?;
        }
        if halt == Halt::Gone {
            return Ok(None);
        }
        let (Finding { kind, message, location, .. }, calls) = (&self.finding, self.inspector.calls()?);
        let is_at_line =
            calls.first().is_some_and(|call| call.line == location.line && call.file == location.file);
        let mut stop = match halt {
            _ if halt == Halt::Fault || self.stops_by_line && is_at_line => {
                json!({ "reason": "exception", "description": kind, "text": printable_line(message) })
            }
            Halt::Breakpoint => json!({ "reason": "breakpoint" }),
            _ => json!({ "reason": if motion == Motion::Continue { "pause" } else { "step" } }),
        };
        (stop["threadId"], stop["allThreadsStopped"]) = (json!(THREAD), json!(true));
        Ok(Some(stop))
    }
}
