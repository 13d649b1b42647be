//! A scripted editor with a project of its own.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Only a broken server makes a test wait this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// `scores[player]`, on the line with index 10, overflows for the input 10.
pub const FAULTY: &str = include_str!("../../../../examples/scores.c");

pub fn fixed() -> String {
    FAULTY.replace("<= 10", "< 10")
}

pub struct Editor {
    pub server: Child,
    pub root: PathBuf,
    /// All that the server has sent.
    pub log: Vec<Value>,
    messages: Receiver<Value>,
    /// The last of each, by URI.
    diagnostics: HashMap<String, Vec<Value>>,
    statuses: HashMap<String, Value>,
    serial: u32,
    home: Rc<TempDir>,
}

pub fn receive(input: &mut impl BufRead) -> Option<Value> {
    let mut header = String::new();
    input.read_line(&mut header).ok().filter(|length| *length > 0)?;
    let length: usize = header.strip_prefix("Content-Length: ").unwrap().trim().parse().unwrap();
    let mut body = vec![0; length + 2];
    Read::read_exact(input, &mut body).ok()?;
    Some(serde_json::from_slice(&body).unwrap())
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "expected {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Editor {
    /// The server is not yet initialised.
    pub fn spawn() -> Editor {
        Editor::spawn_in(Rc::new(tempfile::tempdir().unwrap()))
    }

    /// Another server on the same project.
    pub fn restart(self, meanwhile: impl FnOnce(&Path), settings: Value) -> Editor {
        let (home, root) = (self.home.clone(), self.root.clone());
        drop(self);
        meanwhile(&root);
        Editor::spawn_in(home).started(settings)
    }

    fn spawn_in(home: Rc<TempDir>) -> Editor {
        let root = home.path().canonicalize().unwrap().join("project");
        fs::create_dir_all(root.join(".git")).unwrap();
        fs::create_dir_all(home.path().join("tmp")).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_breachpoint"));
        for (variable, folder) in [("XDG_STATE_HOME", "state"), ("TMPDIR", "tmp")] {
            command.env(variable, home.path().join(folder));
        }
        // The tests share one cache, so that the runtime is compiled once.
        command.env("XDG_CACHE_HOME", PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| receive(&mut output)).try_for_each(|m| sender.send(m))
        });
        let (diagnostics, statuses) = Default::default();
        Editor { server, root, log: Vec::new(), messages, diagnostics, statuses, serial: 0, home }
    }

    pub fn start(settings: Value) -> Editor {
        Editor::spawn().started(settings)
    }

    fn started(mut self, settings: Value) -> Editor {
        let window = json!({ "workDoneProgress": true, "showDocument": { "support": true } });
        self.initialize(json!({ "window": window, "experimental": { "breachpointStatus": true } }), settings);
        self
    }

    pub fn initialize(&mut self, capabilities: Value, mut settings: Value) -> Value {
        // A busy machine must not turn a complete search into one that is out of time.
        settings.as_object_mut().unwrap().entry("timeout").or_insert(json!(600));
        let params = json!({ "rootUri": self.uri(""), "capabilities": capabilities, "initializationOptions": settings });
        let answer = self.request("initialize", params);
        self.notify("initialized", json!({}));
        answer
    }

    pub fn configure(&mut self, settings: Value) {
        self.notify("workspace/didChangeConfiguration", json!({ "settings": { "breachpoint": settings } }));
    }

    pub fn uri(&self, name: &str) -> String {
        format!("file://{}/{name}", self.root.display())
    }

    pub fn temporary_files(&self) -> usize {
        fs::read_dir(self.home.path().join("tmp")).unwrap().count()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Makes the project's compiler one that hangs while the file `hang` exists, and refuses the file that `banned` names.
    pub fn use_wrapped_compiler(&self) {
        let root = self.root.display();
        let hang = format!("if [ -e '{root}/hang' ]; then sh -c 'sleep 600; exit' '{root}/hung'; fi");
        let refuse =
            format!("if [ -e '{root}/banned' ] && echo \"$*\" | grep -qFf '{root}/banned'; then exit 1; fi");
        self.write("wrapped-cc", format!("#!/bin/sh\n{refuse}\n{hang}\nexec cc \"$@\"\n"));
        fs::set_permissions(self.root.join("wrapped-cc"), fs::Permissions::from_mode(0o755)).unwrap();
        self.write("breachpoint.toml", "compiler = './wrapped-cc'\n");
    }

    /// Opens `a.c`, and returns once its analysis is stuck. The next one will not be.
    pub fn open_and_hang(&mut self) {
        self.use_wrapped_compiler();
        self.write("hang", "");
        self.open("a.c", FAULTY);
        let mark = self.root.join("hung").display().to_string();
        let hangs = |process: fs::DirEntry| {
            fs::read_to_string(process.path().join("cmdline")).is_ok_and(|words| words.contains(&mark))
        };
        eventually("the compiler to hang", || fs::read_dir("/proc").unwrap().flatten().any(hangs));
        fs::remove_file(self.root.join("hang")).unwrap();
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send_body(&mut self, body: &[u8]) {
        self.send_bytes(&[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat());
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_body(message.to_string().as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    /// Gives the whole response.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.serial += 1;
        let id = self.serial;
        self.send(json!({ "id": id, "method": method, "params": params }));
        self.next(|message| message["id"] == id && message["method"].is_null())
    }

    pub fn command(&mut self, name: &str, argument: Value) -> Value {
        self.request("workspace/executeCommand", json!({ "command": name, "arguments": [argument] }))
    }

    /// Reads on until a message is `wanted`.
    pub fn next(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.messages.recv_timeout(PATIENCE);
            let message = message.unwrap_or_else(|why| panic!("{why} after {:#}", json!(self.log)));
            let params = &message["params"];
            let uri = params["uri"].as_str().unwrap_or_default().to_owned();
            match message["method"].as_str() {
                Some("textDocument/publishDiagnostics") => {
                    self.diagnostics.insert(uri, params["diagnostics"].as_array().unwrap().clone());
                }
                Some("breachpoint/status") => _ = self.statuses.insert(uri, params.clone()),
                Some(_) if !message["id"].is_null() => {
                    self.send(json!({ "id": message["id"], "result": null }))
                }
                _ => {}
            }
            self.log.push(message.clone());
            if wanted(&message) {
                return message;
            }
        }
    }

    pub fn until(&mut self, holds: impl Fn(&Editor) -> bool) {
        while !holds(self) {
            self.next(|_| true);
        }
    }

    pub fn open_uri(&mut self, uri: &str, text: &str) {
        let item = json!({ "uri": uri, "languageId": "c", "version": 0, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": item }));
    }

    pub fn open(&mut self, name: &str, text: &str) {
        self.write(name, text);
        self.open_uri(&self.uri(name), text);
    }

    pub fn change(&mut self, name: &str, change: Value) {
        self.serial += 1;
        let document = json!({ "uri": self.uri(name), "version": self.serial });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [change] }),
        );
    }

    pub fn save(&mut self, name: &str, text: &str) {
        self.change(name, json!({ "text": text }));
        self.write(name, text);
        self.notify("textDocument/didSave", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    pub fn changed_on_disk(&mut self, name: &str) {
        let kind = if self.root.join(name).is_file() { 2 } else { 1 };
        let changes = json!([{ "uri": self.uri(name), "type": kind }]);
        self.notify("workspace/didChangeWatchedFiles", json!({ "changes": changes }));
    }

    /// Waits for the next message to the user, and gives its text.
    pub fn message(&mut self) -> Value {
        self.next(|message| message["method"] == "window/showMessage")["params"]["message"].clone()
    }

    pub fn status(&self, name: &str) -> &Value {
        self.statuses.get(&self.uri(name)).unwrap_or(&Value::Null)
    }

    pub fn close(&mut self, name: &str) {
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    pub fn actions(&mut self, name: &str, line: u32) -> Vec<Value> {
        let (uri, context) = (self.uri(name), json!({ "diagnostics": [] }));
        let params =
            json!({ "textDocument": { "uri": uri }, "range": range(line, 0, 0), "context": context });
        self.request("textDocument/codeAction", params)["result"].as_array().unwrap().clone()
    }

    /// Waits for the file's next status other than `running`, and checks it. One that only moves marks does not count.
    pub fn expect(&mut self, name: &str, state: &str) -> Value {
        let verdict = |editor: &Editor| ["state", "message"].map(|key| editor.status(name)[key].clone());
        loop {
            let before = verdict(self);
            self.next(|message| message["method"] == "breachpoint/status");
            if verdict(self) != before && self.state(name) != "running" {
                break;
            }
        }
        assert_eq!(self.state(name), state, "{:#}", self.status(name));
        self.status(name).clone()
    }

    pub fn state(&self, name: &str) -> &str {
        self.statuses.get(&self.uri(name)).map_or("", |status| status["state"].as_str().unwrap())
    }

    pub fn diagnostics(&self, name: &str) -> &[Value] {
        self.diagnostics.get(&self.uri(name)).map_or(&[], Vec::as_slice)
    }

    pub fn codes(&self, name: &str) -> Vec<&str> {
        self.diagnostics(name).iter().map(|diagnostic| diagnostic["code"].as_str().unwrap()).collect()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        _ = self.server.wait();
    }
}

pub fn range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

#[track_caller]
pub fn assert_mentions(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "{text} lacks {part:?}");
}
