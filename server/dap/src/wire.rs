//! The protocol's messages on the standard streams.

use std::io::{self, BufRead, Read, Write};

use serde_json::{Value, json};

/// `None` at the end of the stream. A body that is no JSON gives a request with no command.
pub fn read(input: &mut impl BufRead) -> Option<Value> {
    let mut length = None;
    loop {
        let mut line = String::new();
        input.read_line(&mut line).ok().filter(|&count| count > 0)?;
        if let Some(number) = line.strip_prefix("Content-Length:") {
            length = number.trim().parse::<u64>().ok();
        } else if let Some(length) = length.filter(|_| line.trim().is_empty()) {
            let mut body = Vec::new();
            input.take(length).read_to_end(&mut body).ok()?;
            return Some(serde_json::from_slice(&body).unwrap_or_default());
        }
    }
}

#[derive(Default)]
pub struct Wire {
    sent: u64,
}

impl Wire {
    fn send(&mut self, mut message: Value, body: Value) -> io::Result<()> {
        self.sent += 1;
        message["seq"] = json!(self.sent);
        if !body.is_null() {
            message["body"] = body;
        }
        let (text, mut output) = (message.to_string(), io::stdout().lock());
        write!(output, "Content-Length: {}\r\n\r\n{text}", text.len())?;
        output.flush()
    }

    pub fn respond(&mut self, request: &Value, answer: anyhow::Result<Value>) -> io::Result<()> {
        let mut message = json!({
            "type": "response",
            "request_seq": request["seq"],
            "command": request["command"],
            "success": answer.is_ok(),
        });
        let body = answer.unwrap_or_else(|error| {
            message["message"] = json!(format!("{error:#}"));
            Value::Null
        });
        self.send(message, body)
    }

    pub fn tell(&mut self, event: &str, body: Value) -> io::Result<()> {
        self.send(json!({ "type": "event", "event": event }), body)
    }
}
