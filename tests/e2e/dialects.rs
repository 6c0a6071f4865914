//! The APIs that Codex and Gemini CLI call, in the terms of the Messages API that scripts use.

use std::fmt::Write;

use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Messages,
    Responses,
    Gemini,
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Dialect {
    pub fn of(url: &str) -> Self {
        if url.ends_with("/responses") {
            Self::Responses
        } else if url.starts_with("/v1beta/") {
            Self::Gemini
        } else {
            Self::Messages
        }
    }

    /// Gives the request the `messages`, `tools` and `model` that a Messages request has.
    pub fn translate(self, url: &str, body: Value) -> Value {
        let message = |is_models: bool, content: Vec<Value>| json!({"role": if is_models { "assistant" } else { "user" }, "content": content});
        match self {
            Self::Messages => body,
            Self::Responses => {
                let messages = each(&body["input"]).map(|item| {
                    let is_models = item["role"] == "assistant" || item["type"] == "function_call";
                    let content = item.get("content").unwrap_or(&item["output"]);
                    message(is_models, vec![json!({"content": content})])
                });
                let tools = each(&body["tools"])
                    .map(|tool| json!({"name": tool.get("name").unwrap_or(&tool["type"])}));
                json!({"model": body["model"], "messages": messages.collect::<Value>(), "tools": tools.collect::<Value>()})
            }
            Self::Gemini => {
                let text = |part: &Value| match part.get("functionResponse") {
                    Some(result) => json!({"text": result["response"].to_string()}),
                    None => part.clone(),
                };
                let messages = each(&body["contents"]).map(|it| {
                    message(
                        it["role"] == "model",
                        each(&it["parts"]).map(text).collect(),
                    )
                });
                let model = url.rsplit('/').next().unwrap().split(':').next();
                json!({"model": model, "messages": messages.collect::<Value>(), "tools": body["tools"][0]["functionDeclarations"]})
            }
        }
    }
}

pub fn responses_stream(serial: usize, blocks: &[Value]) -> String {
    let mut events = vec![json!({"type": "response.created", "response": {"id": "r"}})];
    events.extend(blocks.iter().enumerate().map(|(index, block)| {
        let item = if block["type"] == "text" {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": block["text"]}]})
        } else {
            json!({"type": "function_call", "call_id": format!("call_{serial}_{index}"), "name": block["name"], "namespace": block["namespace"], "arguments": block["input"].to_string()})
        };
        json!({"type": "response.output_item.done", "item": item})
    }));
    let usage = json!({"input_tokens": 1500, "input_tokens_details": {"cached_tokens": 500}, "output_tokens": 100, "total_tokens": 1600});
    events.push(json!({"type": "response.completed", "response": {"id": "r", "usage": usage}}));
    events.iter().fold(String::new(), |mut out, event| {
        let kind = event["type"].as_str().unwrap();
        writeln!(out, "event: {kind}\ndata: {event}\n").unwrap();
        out
    })
}

/// Each block is an event of its own, so the text comes in pieces.
pub fn gemini_stream(blocks: &[Value]) -> String {
    let parts = blocks.iter().map(|block| match block.get("text") {
        Some(text) => json!([{"text": text}]),
        None => json!([{"functionCall": {"name": block["name"], "args": block["input"]}}]),
    });
    let mut events: Vec<Value> = parts
        .map(|parts| json!({"candidates": [{"content": {"role": "model", "parts": parts}}]}))
        .collect();
    let usage = json!({"promptTokenCount": 1500, "cachedContentTokenCount": 500, "candidatesTokenCount": 60, "thoughtsTokenCount": 40, "totalTokenCount": 1600});
    let end =
        json!({"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"});
    events.push(json!({"candidates": [end], "usageMetadata": usage}));
    events.iter().fold(String::new(), |mut out, event| {
        writeln!(out, "data: {event}\n").unwrap();
        out
    })
}
