//! A model's API that answers from a script.

#[path = "dialects.rs"]
mod dialects;

use std::fmt::Write;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use self::dialects::{Dialect, gemini_stream, responses_stream};

/// One reply: its content blocks.
pub type Blocks = Vec<Value>;

pub fn say(text: &str) -> Blocks {
    vec![json!({"type": "text", "text": text})]
}

pub fn tool(name: &str, input: Value) -> Blocks {
    let mut block = json!({"type": "tool_use", "name": name});
    block["input"] = input;
    vec![block]
}

pub fn bash(command: &str) -> Blocks {
    tool("Bash", json!({"command": command, "description": "step"}))
}

/// The same reply, with a usage that makes the host compact the conversation.
pub fn filling_the_context(mut blocks: Blocks) -> Blocks {
    blocks[0]["input_tokens"] = 990_000.into();
    blocks
}

/// The same reply, cut off at the limit on output tokens.
pub fn overlong(mut blocks: Blocks) -> Blocks {
    blocks[0]["stop_reason"] = "max_tokens".into();
    blocks
}

/// A subscription's refusal where extra usage is off for this `reason`. The plan's own limit may have a reset.
pub fn no_extra_usage(reason: &str, resets_in: Option<i64>) -> Blocks {
    let mut headers = vec![
        ("anthropic-ratelimit-unified-status", "rejected"),
        ("anthropic-ratelimit-unified-overage-status", "rejected"),
        (
            "anthropic-ratelimit-unified-overage-disabled-reason",
            reason,
        ),
    ];
    let reset = resets_in.map(|seconds| (chrono::Utc::now().timestamp() + seconds).to_string());
    if let Some(reset) = &reset {
        headers.push((
            "anthropic-ratelimit-unified-representative-claim",
            "five_hour",
        ));
        headers.push(("anthropic-ratelimit-unified-reset", reset));
    }
    error(429, "rate_limit_error", &headers)
}

/// An HTTP error in place of a reply.
pub fn error(status: u16, kind: &str, headers: &[(&str, &str)]) -> Blocks {
    vec![
        json!({"status": status, "headers": headers, "error": {"type": kind, "message": "scripted"}}),
    ]
}

pub struct Model {
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Model {
    /// Gives these replies in order, and then the last one again and again.
    pub fn new(replies: impl Into<Vec<Blocks>>) -> Self {
        let replies = replies.into();
        Self::scripted(move |n| replies[n.min(replies.len() - 1)].clone())
    }

    /// Answers the main loop's requests, counted from 0.
    pub fn scripted(script: impl Fn(usize) -> Blocks + Send + Sync + 'static) -> Self {
        Self::answering(move |n, _| script(n))
    }

    /// Like `new`, but each conversation gets the replies from the first.
    pub fn in_each_session(replies: impl Into<Vec<Blocks>>) -> Self {
        let replies = replies.into();
        Self::answering(move |_, request| {
            let messages = request["messages"].as_array().unwrap().iter();
            let n = messages.filter(|it| it["role"] == "assistant").count();
            replies[n.min(replies.len() - 1)].clone()
        })
    }

    /// Answers the builder from one script and its reviewers from another, each counted from 0.
    pub fn with_reviewer(
        builder: impl Into<Vec<Blocks>>,
        reviewer: impl Fn(usize) -> Blocks + Send + Sync + 'static,
    ) -> Self {
        let (builder, counts) = (builder.into(), Mutex::new([0, 0]));
        Self::answering(move |_, request| {
            let is_review = is_review(request);
            let n = {
                let count = &mut counts.lock().unwrap()[usize::from(is_review)];
                std::mem::replace(count, *count + 1)
            };
            if is_review {
                reviewer(n)
            } else {
                builder[n.min(builder.len() - 1)].clone()
            }
        })
    }

    /// The requests that reviewers have made.
    pub fn reviews(&self) -> Vec<Value> {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .filter(|it| is_review(it))
            .cloned()
            .collect()
    }

    /// Answers by what each request holds, as several agents at once need.
    pub fn answering(script: impl Fn(usize, &Value) -> Blocks + Send + Sync + 'static) -> Self {
        let model = Self {
            server: Arc::new(Server::http("127.0.0.1:0").unwrap()),
            requests: Arc::default(),
        };
        let (server, requests, script) = (
            model.server.clone(),
            model.requests.clone(),
            Arc::new(script),
        );
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let (requests, script) = (requests.clone(), script.clone());
                std::thread::spawn(move || answer(request, &requests, &*script));
            }
        });
        model
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn calls(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    /// The model's name in the last request.
    pub fn model_asked_for(&self) -> String {
        let requests = self.requests.lock().unwrap();
        requests.last().unwrap()["model"].as_str().unwrap().into()
    }

    /// How often `text` stands in the whole conversation of the last request.
    pub fn times_heard(&self, text: &str) -> usize {
        let requests = self.requests.lock().unwrap();
        let messages = requests.last().unwrap()["messages"].as_array().unwrap();
        messages
            .iter()
            .map(|message| text_of(message).matches(text).count())
            .sum()
    }

    /// Checks that no request comes for that long.
    #[track_caller]
    pub fn is_left_alone_for(&self, seconds: u64) {
        let before = self.calls();
        std::thread::sleep(std::time::Duration::from_secs(seconds));
        assert_eq!(self.calls(), before, "the model was called");
    }

    /// What request `n` told the model since its previous reply.
    pub fn heard(&self, n: usize) -> String {
        let request = self.requests.lock().unwrap()[n].clone();
        let messages = request["messages"].as_array().unwrap();
        let new = messages
            .rsplit(|message| message["role"] == "assistant")
            .next()
            .unwrap();
        new.iter().map(text_of).collect::<Vec<_>>().join("\n")
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn is_review(request: &Value) -> bool {
    request["messages"]
        .to_string()
        .contains("You are reviewing work")
}

fn text_of(value: &Value) -> String {
    match value.get("text").or(value.get("content")) {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Array(blocks)) => blocks.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        _ => String::new(),
    }
}

fn answer(
    mut request: Request,
    requests: &Mutex<Vec<Value>>,
    script: &dyn Fn(usize, &Value) -> Blocks,
) {
    let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let dialect = Dialect::of(request.url());
    let body = dialect.translate(request.url(), body);
    let stream = |serial, blocks: &[Value]| match dialect {
        Dialect::Messages => stream(&body, serial, blocks),
        Dialect::Responses => responses_stream(serial, blocks),
        Dialect::Gemini => gemini_stream(blocks),
    };
    let (kind, text) = if request.url().contains("count_tokens") {
        ("application/json", json!({"input_tokens": 10}).to_string())
    } else if body["tools"]
        .as_array()
        .is_some_and(|tools| !tools.is_empty())
    {
        let mut requests = requests.lock().unwrap();
        let n = requests.len();
        requests.push(body.clone());
        drop(requests);
        let blocks = script(n, &body);
        if let Some(failure) = blocks.first().filter(|block| block["error"].is_object()) {
            return refuse(request, failure);
        }
        ("text/event-stream", stream(n + 1, &blocks))
    } else {
        // Titles and other side requests.
        ("text/event-stream", stream(0, &say("ok")))
    };
    let _ = request.respond(
        Response::from_string(text).with_header(Header::from_bytes("content-type", kind).unwrap()),
    );
}

fn refuse(request: Request, failure: &Value) {
    let body = json!({"type": "error", "error": failure["error"]}).to_string();
    let status: u16 = serde_json::from_value(failure["status"].clone()).unwrap();
    let mut response = Response::from_string(body).with_status_code(status);
    let headers: Vec<(String, String)> =
        serde_json::from_value(failure["headers"].clone()).unwrap();
    for (name, value) in headers
        .into_iter()
        .chain([("content-type".into(), "application/json".into())])
    {
        response.add_header(Header::from_bytes(name, value).unwrap());
    }
    let _ = request.respond(response);
}

fn stream(body: &Value, serial: usize, blocks: &[Value]) -> String {
    let mut out = String::new();
    let mut send = |kind: &str, mut data: Value| {
        data["type"] = kind.into();
        writeln!(out, "event: {kind}\ndata: {data}\n").unwrap();
    };
    let read = blocks
        .first()
        .and_then(|block| block["input_tokens"].as_u64())
        .unwrap_or(1000);
    let usage = json!({"input_tokens": read, "output_tokens": 1});
    let message = json!({"id": format!("msg_{serial}"), "type": "message", "role": "assistant", "content": [], "model": body["model"], "usage": usage});
    send("message_start", json!({"message": message}));
    let mut stop_reason = blocks
        .first()
        .and_then(|block| block["stop_reason"].as_str())
        .unwrap_or("end_turn");
    for (index, block) in blocks.iter().enumerate() {
        let (start, delta) = if block["type"] == "text" {
            (
                json!({"type": "text", "text": ""}),
                json!({"type": "text_delta", "text": block["text"]}),
            )
        } else {
            stop_reason = "tool_use";
            (
                json!({"type": "tool_use", "name": block["name"], "id": format!("toolu_{serial}_{index}"), "input": {}}),
                json!({"type": "input_json_delta", "partial_json": block["input"].to_string()}),
            )
        };
        send(
            "content_block_start",
            json!({"index": index, "content_block": start}),
        );
        send(
            "content_block_delta",
            json!({"index": index, "delta": delta}),
        );
        send("content_block_stop", json!({"index": index}));
    }
    send(
        "message_delta",
        json!({"delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 100}}),
    );
    send("message_stop", json!({}));
    out
}
