//! A worker's death costs one result, and the server's leaves nothing behind.

use std::fs;

use serde_json::json;

use crate::editor::{Editor, FAULTY, assert_mentions, eventually};

struct Process {
    pid: u32,
    parent: u32,
    session: u32,
    niceness: i32,
}

fn living() -> impl Iterator<Item = Process> {
    fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let (parent, session, niceness) =
            (fields[1].parse().ok()?, fields[3].parse().ok()?, fields[16].parse().ok()?);
        (fields[0] != "Z").then_some(Process { pid, parent, session, niceness })
    })
}

fn worker(editor: &Editor) -> Process {
    living().find(|process| process.parent == editor.server.id()).unwrap()
}

fn signal(name: &str, pid: u32) {
    let status = std::process::Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status();
    assert!(status.unwrap().success());
}

fn await_no_trace(editor: &Editor, worker: &Process) {
    assert_eq!(worker.session, worker.pid);
    eventually("no process to be left", || living().all(|process| process.session != worker.session));
    eventually("no file to be left", || editor.temporary_files() == 0);
}

#[test]
fn a_crash_costs_one_result() {
    let mut editor = Editor::start(json!({}));
    editor.open_and_hang();
    let worker = worker(&editor);
    let ours = living().find(|process| process.pid == std::process::id()).unwrap();
    assert_eq!(worker.niceness, ours.niceness.max(10));
    signal("KILL", worker.pid);
    assert_mentions(&editor.expect("a.c", "failed")["message"], "crashed");
    await_no_trace(&editor, &worker);

    editor.save("a.c", FAULTY);
    editor.expect("a.c", "complete");
}

#[test]
fn a_worker_stays_warm_and_its_death_at_rest_costs_nothing() {
    let mut editor = Editor::start(json!({}));
    editor.open("a.c", FAULTY);
    editor.expect("a.c", "complete");
    let first = worker(&editor);
    editor.save("a.c", FAULTY);
    editor.expect("a.c", "complete");
    assert_eq!(worker(&editor).pid, first.pid);

    signal("KILL", first.pid);
    await_no_trace(&editor, &first);
    editor.save("a.c", FAULTY);
    editor.expect("a.c", "complete");
}

#[test]
fn hangs_and_gluttony_are_stopped() {
    let mut editor = Editor::start(json!({ "timeout": 0.1, "overrun-limit": 0.1 }));
    editor.use_wrapped_compiler();
    editor.write("hang", "");
    editor.open("a.c", FAULTY);
    assert_mentions(&editor.expect("a.c", "failed")["message"], "hung");

    editor.configure(json!({ "memory-limit": 1 }));
    assert_mentions(&editor.expect("a.c", "failed")["message"], "more than 1 MB");

    fs::remove_file(editor.root.join("hang")).unwrap();
    editor.configure(json!({ "timeout": 600 }));
    editor.expect("a.c", "complete");
}

#[test]
fn nothing_outlives_the_server() {
    let endings: [fn(&mut Editor); 4] = [
        |editor| editor.notify("exit", json!(null)),
        |editor| drop(editor.server.stdin.take()),
        |editor| signal("TERM", editor.server.id()),
        |editor| signal("KILL", editor.server.id()),
    ];
    for end in endings {
        let mut editor = Editor::start(json!({}));
        editor.open_and_hang();
        let worker = worker(&editor);
        end(&mut editor);
        eventually("the server to end", || editor.server.try_wait().unwrap().is_some());
        await_no_trace(&editor, &worker);
    }
}
