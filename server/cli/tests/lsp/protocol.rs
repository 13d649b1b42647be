//! The server against odd and broken messages.

use serde_json::{Value, json};

use crate::editor::{Editor, FAULTY, eventually, range};

#[test]
fn it_offers_nothing_that_is_clangds_and_exits_as_lsp_says() {
    let mut editor = Editor::spawn();
    assert_eq!(editor.request("shutdown", Value::Null)["error"]["code"], -32002);
    let answer = editor.initialize(json!({}), json!({}));
    let mut offered: Vec<&String> = answer["result"]["capabilities"].as_object().unwrap().keys().collect();
    offered.sort();
    assert_eq!(
        offered,
        ["codeActionProvider", "executeCommandProvider", "hoverProvider", "textDocumentSync", "workspace"]
    );
    assert_eq!(editor.request("shutdown", json!({})).get("result"), Some(&Value::Null));

    for (mut editor, code) in [(editor, 0), (Editor::start(json!({})), 1)] {
        editor.notify("exit", Value::Null);
        let _still_open = editor.server.stdin.take();
        assert_eq!(editor.server.wait().unwrap().code(), Some(code));
    }
}

#[test]
fn broken_messages_are_answered_and_survived() {
    let mut editor = Editor::start(json!({}));
    let broken: [(&[u8], i32); 5] = [
        (b"{ not json", -32700),
        (b"\xff\xfe", -32700),
        (b"", -32700),
        (b"[1, 2]", -32600),
        (br#"{"jsonrpc": "2.0", "id": 900, "method": 7}"#, -32600),
    ];
    for (body, code) in broken {
        editor.send_body(body);
        assert_eq!(editor.next(|message| !message["error"].is_null())["error"]["code"], code);
    }
    editor.send_bytes(b"noise\r\n\r\nContent-Length: many\r\n\r\n{}");
    editor.send_bytes(b"Content-Length: 1\r\n\r\n{\"longer\": \"than it says\"}");
    editor.send_body(br#"{"jsonrpc": "2.0", "id": 901, "result": "nobody asked"}"#);
    editor.notify("textDocument/didOpen", json!({ "textDocument": 3 }));
    editor.notify("$/cancelRequest", json!({ "id": 902 }));
    editor.change("never-opened.c", json!({ "range": range(5, 9, 2), "text": "x" }));
    editor.close("never-opened.c");
    assert_eq!(editor.request("textDocument/rename2", json!({}))["error"]["code"], -32601);
    assert_eq!(editor.request("textDocument/hover", json!({}))["error"]["code"], -32602);
    for command in ["breachpoint.check", "breachpoint.openWitness", "breachpoint.unknown"] {
        assert_eq!(editor.command(command, json!("nothing"))["error"]["code"], -32602);
    }

    editor.open("a.c", FAULTY);
    editor.expect("a.c", "complete");
}

#[test]
fn odd_uris_work_or_are_left_alone() {
    let mut editor = Editor::start(json!({}));
    editor.write("a.c", FAULTY);
    let git = format!("git:{}/a.c?ref=HEAD", editor.root.display());
    for uri in ["untitled:Untitled-1", "not a uri", "file://elsewhere/a.c", &git, &editor.uri("notes.txt")] {
        editor.open_uri(uri, FAULTY);
    }
    editor.open_uri(&editor.uri("unsaved.c"), FAULTY);
    editor.expect("unsaved.c", "unchecked");
    assert_eq!(editor.log.iter().filter(|message| message["method"] == "breachpoint/status").count(), 1);

    // Eclipse writes one slash.
    editor.write("my dir/é #1%.c", FAULTY);
    let encoded = "my%20dir/%C3%A9%20%231%25.c";
    editor.open_uri(&editor.uri(encoded).replace("file://", "file:"), FAULTY);
    editor.expect(encoded, "complete");
    assert_eq!(editor.codes(encoded), ["out-of-bounds"]);

    std::os::unix::fs::symlink("a.c", editor.root.join("link.c")).unwrap();
    editor.open_uri(&editor.uri("link.c"), FAULTY);
    editor.expect("link.c", "complete");
    assert_eq!((editor.codes("link.c").len(), editor.codes("a.c").len()), (1, 0));
}

#[test]
fn an_unknown_optional_request_is_refused() {
    let mut editor = Editor::start(json!({}));
    assert_eq!(editor.request("$/unknown", json!({}))["error"]["code"], -32601);
}

#[test]
fn an_editor_gets_only_the_forms_that_it_asks_for() {
    let mut editor = Editor::spawn();
    let hover = json!({ "contentFormat": ["plaintext", "markdown"] });
    let answer = editor.initialize(json!({ "textDocument": { "hover": hover } }), json!({}));
    assert_eq!(answer["result"]["capabilities"]["codeActionProvider"], true);
    editor.open("a.c", FAULTY);
    editor.until(|editor| editor.codes("a.c") == ["out-of-bounds"]);
    let commands: Value = editor.actions("a.c", 10).iter().map(|action| action["command"].clone()).collect();
    assert_eq!(commands, json!(["breachpoint.debug", "breachpoint.openWitness"]));
    let position = json!({ "line": 10, "character": 10 });
    let params = json!({ "textDocument": { "uri": editor.uri("a.c") }, "position": position });
    assert_eq!(editor.request("textDocument/hover", params)["result"]["contents"]["kind"], "plaintext");
}

#[test]
fn it_ends_with_the_editors_process_though_its_input_stays_open() {
    let mut process = std::process::Command::new("sleep").arg("600").spawn().unwrap();
    let mut editor = Editor::spawn();
    editor.request("initialize", json!({ "processId": process.id(), "capabilities": {} }));
    process.kill().unwrap();
    process.wait().unwrap();
    eventually("the server to end", || editor.server.try_wait().unwrap().is_some());
}

#[test]
fn enum_values_that_it_does_not_know_are_tolerated() {
    let capabilities = json!({
        "workspace": { "workspaceEdit": { "resourceOperations": ["copy"], "failureHandling": "retry" } },
        "textDocument": { "hover": { "contentFormat": ["asciidoc", "markdown"] } },
    });
    let answer =
        Editor::spawn().request("initialize", json!({ "capabilities": capabilities, "trace": "compact" }));
    assert_eq!(answer["result"]["serverInfo"]["name"], "breachpoint");
}
