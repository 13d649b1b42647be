//! Carries messages between the editor and the service, strictly in order.
//!
//! tower-lsp's own loop stops at the first broken message, and does not stop at `exit`.

use std::io;

use futures_util::{SinkExt, StreamExt};
use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tower_lsp::jsonrpc::{Error, Id, Request, Response};
use tower_lsp::{ClientSocket, LspService};
use tower_service::Service;

use crate::backend::Backend;

enum Message {
    Request(Request),
    Response(Response),
    /// Holds the answer that it is owed.
    Broken(Response),
}

/// Ends at `exit`, or when the editor closes either stream.
pub async fn run(mut service: LspService<Backend>, socket: ClientSocket) -> io::Result<()> {
    let (mut from_server, mut to_server) = socket.split();
    // Unbounded, so that an editor which writes without reading cannot bring both sides to a halt.
    let (answer, mut answers) = mpsc::unbounded_channel();
    let read = async move {
        let mut input = BufReader::new(tokio::io::stdin());
        while let Some(body) = read_body(&mut input).await? {
            match parse(&body) {
                Message::Request(request) if request.method() == "exit" => break,
                Message::Request(request) => {
                    // tower-lsp leaves a request unanswered if its method is unknown and starts with `$/`.
                    let unknown =
                        request.id().map(|id| Response::from_error(id.clone(), Error::method_not_found()));
                    if let Some(response) = service.call(request).await.ok().flatten().or(unknown) {
                        _ = answer.send(response);
                    }
                }
                Message::Response(response) => _ = to_server.send(response).await,
                Message::Broken(response) => _ = answer.send(response),
            }
        }
        io::Result::Ok(())
    };
    let write = async {
        let mut output = tokio::io::stdout();
        loop {
            let frame = tokio::select! {
                biased;
                response = answers.recv() => match response {
                    Some(response) => frame(&response)?,
                    None => return Ok(()),
                },
                Some(request) = from_server.next() => frame(&request)?,
            };
            output.write_all(frame.as_bytes()).await?;
            output.flush().await?;
        }
    };
    match tokio::try_join!(read, write) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(()),
    }
}

fn frame(message: &impl Serialize) -> io::Result<String> {
    let body = serde_json::to_string(message)?;
    Ok(format!("Content-Length: {}\r\n\r\n{body}", body.len()))
}

/// Skips whatever precedes a `Content-Length`, so the stream recovers after a message of the wrong length.
async fn read_body(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.read_until(b'\n', &mut line).await? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line).trim().to_ascii_lowercase();
        if let Some((_, number)) = line.rsplit_once("content-length:") {
            length = number.trim().parse::<u64>().ok();
        } else if let Some(length) = length.filter(|_| line.is_empty()) {
            let mut body = Vec::new();
            input.take(length).read_to_end(&mut body).await?;
            return Ok(Some(body));
        }
    }
}

fn parse(body: &[u8]) -> Message {
    let Ok(mut json) = serde_json::from_slice::<Value>(body) else {
        return Message::Broken(Response::from_error(Id::Null, Error::parse_error()));
    };
    let id = serde_json::from_value(json["id"].clone()).unwrap_or(Id::Null);
    let message = if json["method"].is_null() {
        serde_json::from_value(json).map(Message::Response)
    } else {
        // Some editors give `shutdown` empty parameters, which tower-lsp refuses.
        if json["method"] == "shutdown" {
            json["params"] = Value::Null;
        }
        // tower-lsp refuses enum values that it does not know, so the capabilities pass by its types.
        if json["method"] == "initialize"
            && let Some(params) = json["params"].as_object_mut()
        {
            params.remove("trace");
            let capabilities = params.remove("capabilities");
            params.insert("capabilities".to_owned(), serde_json::json!({ "experimental": capabilities }));
        }
        if let Some(object) = json.as_object_mut().filter(|object| object.get("params") == Some(&Value::Null))
        {
            object.remove("params");
        }
        serde_json::from_value(json).map(Message::Request)
    };
    message.unwrap_or_else(|_| Message::Broken(Response::from_error(id, Error::invalid_request())))
}
