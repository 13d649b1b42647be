//! Drives `breachpoint dap` on the witnesses of the language server.

use std::io::{BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::editor::{Editor, assert_mentions, eventually, receive};

const SOURCE: &str = r#"#include <stdio.h>
struct pair { int left, right; };
static int table[4];
static void put(int at, struct pair *pair) {
    char name[4] = "ab";
    table[at] = pair->right + name[0];
}
int main(void) {
    struct pair pair = {1, 2};
    if (getchar() == 'x')
        put(4, &pair);
    return 0;
}
"#;

struct Debugger {
    adapter: Child,
    output: BufReader<ChildStdout>,
    editor: Editor,
}

impl Debugger {
    fn on(source: &str) -> Debugger {
        let mut editor = Editor::start(json!({}));
        editor.open("a.c", source);
        editor.expect("a.c", "complete");
        let mut command = Command::new(env!("CARGO_BIN_EXE_breachpoint"));
        command.env("XDG_CACHE_HOME", std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        let mut adapter = command.arg("dap").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(adapter.stdout.take().unwrap());
        let mut debugger = Debugger { adapter, output, editor };
        debugger.ask("initialize", json!({}));
        debugger
    }

    fn next(&mut self, key: &str, value: &str) -> Value {
        std::iter::from_fn(|| receive(&mut self.output)).find(|message| message[key] == value).unwrap()
    }

    fn request(&mut self, command: &str, arguments: Value) -> Value {
        let body =
            json!({ "seq": 1, "type": "request", "command": command, "arguments": arguments }).to_string();
        write!(self.adapter.stdin.as_mut().unwrap(), "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        self.next("command", command)
    }

    fn ask(&mut self, command: &str, arguments: Value) -> Value {
        let response = self.request(command, arguments);
        assert_eq!(response["success"], true, "{response}");
        response["body"].clone()
    }

    fn launch(&mut self) -> Value {
        self.request("launch", json!({ "witness": self.editor.diagnostics("a.c")[0]["data"]["witness"] }))
    }

    /// Gives the reason for the stop, and the frames.
    fn go(&mut self, command: &str) -> (String, Vec<Value>) {
        self.ask(command, json!({}));
        let reason = self.next("event", "stopped")["body"]["reason"].as_str().unwrap().to_owned();
        (reason, self.ask("stackTrace", json!({}))["stackFrames"].as_array().unwrap().clone())
    }

    fn variables(&mut self, holder: &Value) -> Vec<Value> {
        let reference = json!({ "variablesReference": holder["variablesReference"] });
        self.ask("variables", reference)["variables"].as_array().unwrap().clone()
    }
}

impl Drop for Debugger {
    fn drop(&mut self) {
        drop(self.adapter.stdin.take());
        _ = self.adapter.wait();
    }
}

fn places(frames: &[Value]) -> Vec<(&str, u64)> {
    frames.iter().map(|frame| (frame["name"].as_str().unwrap(), frame["line"].as_u64().unwrap())).collect()
}

#[test]
fn it_stops_at_the_fault_with_the_stack_and_the_variables() {
    let mut debugger = Debugger::on(SOURCE);
    debugger.launch();
    let (reason, frames) = debugger.go("configurationDone");
    assert_eq!((&*reason, places(&frames)), ("exception", vec![("put", 6), ("main", 11)]));
    let scopes = debugger.ask("scopes", json!({ "frameId": frames[0]["id"] }));
    let locals = debugger.variables(&scopes["scopes"][0]);
    let named = |name: &str| locals.iter().find(|own| own["name"] == name).unwrap();
    assert_eq!(named("at")["value"], "4");
    assert_mentions(&named("name")["value"], "\"ab");
    assert_eq!(debugger.variables(named("pair"))[1]["value"], "2");
    let sum = json!({ "expression": "pair.left + sizeof \"a\"", "frameId": frames[1]["id"] });
    assert_eq!(debugger.ask("evaluate", sum)["result"], "3");
    assert_eq!(debugger.request("evaluate", json!({ "expression": "at\n-gdb-exit" }))["success"], false);
    debugger.ask("continue", json!({}));
    debugger.next("event", "terminated");
}

#[test]
fn it_stops_at_a_breakpoint_steps_and_leaves_no_process() {
    let mut debugger = Debugger::on(SOURCE);
    debugger.launch();
    let source = json!({ "path": debugger.editor.root.join("a.c") });
    debugger.ask("setBreakpoints", json!({ "source": source, "breakpoints": [{ "line": 10 }] }));
    let (reason, frames) = debugger.go("configurationDone");
    assert_eq!((&*reason, places(&frames)), ("breakpoint", vec![("main", 10)]));
    assert_eq!(places(&debugger.go("next").1), [("main", 11)]);
    assert_eq!(places(&debugger.go("stepIn").1)[0].0, "put");

    let children = |pid: u32| {
        let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        let lists: String =
            threads.map(|own| std::fs::read_to_string(own.path().join("children")).unwrap()).collect();
        lists.split_whitespace().map(|pid| pid.parse().unwrap()).collect::<Vec<u32>>()
    };
    let gdb = children(debugger.adapter.id());
    let started: Vec<u32> = gdb.iter().flat_map(|&pid| children(pid)).chain(gdb.clone()).collect();
    assert_eq!(started.len(), 2);
    debugger.adapter.kill().unwrap();
    let is_alive =
        |pid: &u32| std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|words| !words.is_empty());
    eventually("GDB and the program to end", || !started.iter().any(is_alive));
}

#[test]
fn a_fault_that_no_sanitizer_sees_stops_at_its_line() {
    let source = "#include <stdio.h>\nint main(void) {\n    int unset;\n    if (getchar() == 'x' && unset)\n        puts(\"\");\n}\n";
    let mut debugger = Debugger::on(source);
    debugger.launch();
    let (reason, frames) = debugger.go("configurationDone");
    assert_eq!((&*reason, places(&frames)), ("exception", vec![("main", 4)]));
}

#[test]
fn a_fixed_fault_is_not_launched() {
    let mut debugger = Debugger::on(SOURCE);
    debugger.editor.write("a.c", SOURCE.replace("put(4", "put(3"));
    assert_mentions(&debugger.launch()["message"], "the fault is gone");
}
