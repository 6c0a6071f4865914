//! The request that Ralph writes for a call, and reading that request back.

use std::fmt::Write;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::Value;

use crate::engine::unlock::call::{Call, Grant, HeldCall, digest};
use crate::engine::unlock::rule::SHELL_TOOLS;
use crate::engine::{APPROVED, REJECTED, Time};
use crate::text::words;

const PREFIX: &str = "TOOL_";
const ID_LENGTH: usize = 8;
const EXPIRES: &str = "expires:";
/// For how long a request can be approved and used.
pub const LIFETIME: chrono::TimeDelta = chrono::TimeDelta::hours(24);

/// A name such as `TOOL_send_email_3fa9c2d1.md`. `seed` makes the name unique.
pub fn file_name(call: &Call, seed: &str) -> String {
    let subject = match command_of(call) {
        Some(line) => line,
        None => call.tool.rsplit("__").next().unwrap_or_default(),
    };
    let parts = subject.split(|c: char| !c.is_ascii_alphanumeric());
    let parts: Vec<&str> = parts.filter(|it| !it.is_empty()).take(3).collect();
    let label: String = parts.join("_").chars().take(40).collect();
    format!("{PREFIX}{label}_{}.md", &digest(seed)[..ID_LENGTH])
}

/// Whether the text has a name of that form in it.
pub fn mentions_file_name(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.any(|word| {
        word.to_uppercase().starts_with(PREFIX)
            && word.rsplit_once('_').is_some_and(|(_, id)| {
                id.len() == ID_LENGTH && id.chars().all(|c| c.is_ascii_hexdigit())
            })
    })
}

fn command_of(call: &Call) -> Option<&str> {
    let is_shell = SHELL_TOOLS.contains(&call.tool.as_str());
    call.input["command"].as_str().filter(|_| is_shell)
}

/// What a request says besides the call.
pub struct Context<'a> {
    pub task: &'a str,
    pub loop_id: &'a str,
    /// Where a command would run.
    pub folder: &'a str,
    pub expires: Time,
    /// A sentence about an earlier request for the same call.
    pub earlier: Option<String>,
}

/// All that an agent or a stranger wrote stands in code spans and blocks, so none of it is markup.
pub fn write(call: &Call, context: &Context) -> String {
    let action = match (command_of(call), call.tool.strip_prefix("mcp__")) {
        (Some(_), _) => format!("run this command in {}", span(context.folder)),
        (None, Some(name)) => {
            let (server, tool) = name.split_once("__").unwrap_or(("", name));
            format!("use {} of the server {}", span(tool), span(server))
        }
        (None, None) => format!("use the tool {}", span(&call.tool)),
    };
    let earlier = context.earlier.as_ref();
    format!(
        "---\n{EXPIRES} {}\ntype: tool_call\ntool: {}\nloop: \"{}\"\n---\n\n\
         Task: {}\n\nThe agent asks to {action}:\n\n{}\n\n{}\
         Move this file to {APPROVED} to allow that once, or to {REJECTED} to refuse it. \
         To change the call first, edit its exact input below. Only that input counts.\n\n{}\n",
        moment(context.expires),
        words::one_line(&call.tool, 200),
        context.loop_id,
        span(context.task),
        block("text", &preview(call)),
        earlier.map(|it| format!("{it}\n\n")).unwrap_or_default(),
        json_block(&call.input),
    )
}

fn moment(at: Time) -> String {
    at.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// The request with a new expiry, and with any edits that a person has made.
pub fn renewed(text: &str, expires: Time) -> Option<String> {
    let old = head(text).lines().find(|it| it.starts_with(EXPIRES))?;
    Some(text.replacen(old, &format!("{EXPIRES} {}", moment(expires)), 1))
}

/// The part of a request before the input. Only that part can set the expiry.
pub fn head(text: &str) -> &str {
    text.split("\n```").next().unwrap_or(text)
}

fn span(text: &str) -> String {
    format!(
        "`{}`",
        spelt_out(&words::one_line(text, 300)).replace('`', "'")
    )
}

fn block(language: &str, text: &str) -> String {
    words::fenced(text).replacen('\n', &format!("{language}\n"), 1)
}

pub fn json_block(input: &Value) -> String {
    block("json", &spelt_out(&format!("{input:#}")))
}

/// Writes the characters that hide or reorder text as JSON's escapes.
fn spelt_out(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        let is_hidden = matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}'
            | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
        if is_hidden || (c.is_control() && c != '\n' && c != '\t') {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(shown, "\\u{unit:04x}");
            }
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The input as a person would write it. A value's further lines are indented, so that none can
/// pose as a field.
fn preview(call: &Call) -> String {
    let field = |(name, value): (&String, &Value)| {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned);
        let name = words::one_line(name, 200);
        let text = text.replace("\r\n", "\n");
        if text.contains('\n') {
            format!("{name}:\n    {}", text.trim_end().replace('\n', "\n    "))
        } else {
            format!("{name}: {text}")
        }
    };
    spelt_out(&match (command_of(call), call.input.as_object()) {
        (Some(line), _) => line.to_owned(),
        (None, Some(fields)) if !fields.is_empty() => {
            fields.iter().map(field).collect::<Vec<_>>().join("\n")
        }
        _ => "(no input)".to_owned(),
    })
}

/// The value of `HeldCall::preview`.
pub fn preview_digest(call: &Call) -> String {
    loose_digest(&preview(call))
}

/// Editors change white space, and sync clients the form of accents.
fn loose_digest(text: &str) -> String {
    digest(&words::composed(text).replace(char::is_whitespace, ""))
}

/// The texts of the code blocks that are marked with this language.
fn blocks(text: &str, language: &str) -> Vec<String> {
    let (mut found, mut open) = (Vec::new(), None);
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info)))
                if info.trim().eq_ignore_ascii_case(language) =>
            {
                open = Some(String::new());
            }
            Event::Text(text) => open.iter_mut().for_each(|block| block.push_str(&text)),
            Event::End(TagEnd::CodeBlock) => found.extend(open.take()),
            _ => {}
        }
    }
    found
}

/// What a request with this `text` allows. `expiry` is what the text says of that, and the first
/// expiry holds where the text has none that can be read.
pub fn grant(held: &HeldCall, text: &str, expiry: Option<Time>, now: Time) -> Grant {
    if let Some(used) = &held.used {
        return Grant::Used(used.at);
    }
    let expires = expiry.unwrap_or(held.expires);
    if held.is_replaced {
        Grant::Void("a later request has taken its place".to_owned())
    } else if expires <= now {
        Grant::Void(format!("it expired at {}", words::moment(expires, now)))
    } else {
        read(held, text).map_or_else(Grant::Void, Grant::Once)
    }
}

fn read(held: &HeldCall, text: &str) -> Result<Call, String> {
    let input: Value = match &blocks(text, "json")[..] {
        [] => return Err("its input, the block marked json, is gone".to_owned()),
        [only] => serde_json::from_str(only)
            .map_err(|cause| format!("its input is no longer valid JSON ({cause})"))?,
        _ => return Err("it has more than one block marked json".to_owned()),
    };
    if !input.is_object() {
        return Err("its input is no longer a JSON object".to_owned());
    }
    let call = Call::new(&held.tool, &input);
    // A person who corrects only the readable copy must not find that the old text went out.
    let previews = blocks(text, "text");
    if call.digest() == held.asked
        && !previews.is_empty()
        && previews.iter().all(|it| loose_digest(it) != held.preview)
    {
        return Err("its readable copy was edited, but its exact input was not".to_owned());
    }
    Ok(call)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::engine::request::{Expiry, expiry};

    fn request(input: &Value) -> (Call, HeldCall, String) {
        let call = Call::new("mcp__mail__send", input);
        let held = HeldCall {
            tool: call.tool.clone(),
            asked: call.digest(),
            preview: preview_digest(&call),
            expires: Time::default() + LIFETIME,
            ..HeldCall::default()
        };
        let context = Context {
            task: "```json\n`a`.md",
            loop_id: "1",
            folder: "",
            expires: held.expires,
            earlier: None,
        };
        let text = write(&call, &context);
        (call, held, text)
    }

    #[test]
    fn a_file_that_was_saved_anew_allows_the_same_and_a_damaged_one_nothing() {
        let (call, held, text) = request(&json!({"to": "a@b.c", "body": "Hi,\n\nrate 100"}));
        let grant = |text: &str| grant(&held, text, None, Time::default());
        for saved in [
            text.replace('\n', "\r\n"),
            text.replace("    \n", "\n").replace("  ", "\t"),
            text.replace("```", "~~~"),
            text.replace("type: tool_call", "tags:\n  - mail") + "\nFine by me.",
            text.trim_end().to_owned(),
        ] {
            assert_eq!(grant(&saved), Grant::Once(call.clone()), "{saved}");
        }
        let edited = Call::new(
            &call.tool,
            &json!({"to": "a@b.c", "body": "Hi,\n\nrate 120"}),
        );
        assert_eq!(grant(&text.replace("100\"", "120\"")), Grant::Once(edited));
        for (damaged, cause) in [
            (text.replace("100\"", "100"), "no longer valid JSON"),
            (
                text.replacen("rate 100", "rate 120", 1),
                "readable copy was edited",
            ),
            (text.clone() + "```json\n{}\n```", "more than one"),
            ("```json\n[]\n```".to_owned(), "JSON object"),
            (String::new(), "is gone"),
        ] {
            let found = grant(&damaged);
            assert!(
                matches!(&found, Grant::Void(why) if why.contains(cause)),
                "{found:?}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_input_stays_text(
            body in "(```|````json|~~~|\n|\r|\t|---|<!--|expires: 1999-01-01|\u{202e}|\u{0}|[ é\"\\\\a]){0,20}",
        ) {
            let (call, held, text) = request(&json!({"body": body, &body: 1}));
            prop_assert_eq!(grant(&held, &text, None, Time::default()), Grant::Once(call));
            prop_assert_eq!(expiry(head(&text)), Some(Expiry::At(held.expires)));
            prop_assert_eq!(text.find(['\u{202e}', '\0', '\r']), None);
        }
    }
}
