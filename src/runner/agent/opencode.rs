//! `OpenCode`: `opencode run --format json`.

use std::ffi::OsStr;
use std::process::Command;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::listener::{Adapter, Heard};
use super::rules;
use crate::control::run::Setting;
use crate::engine::{Failure, words};
use crate::runner::view::View;
use crate::sys::{job, text};

const VARIABLE: &str = "OPENCODE_PERMISSION";

/// The `permission` of the user's own configuration. Where that cannot be had, there is none.
pub fn own_rules(program: &OsStr, setting: &Setting) -> Value {
    let mut command = Command::new(program);
    command.args(["debug", "config"]).current_dir(&setting.folder).env("PWD", &setting.folder);
    let printed =
        job::run(command, Duration::from_secs(60), 4 << 20, &mut || true).map(|(_, printed)| printed);
    let printed = format!("\n{}", String::from_utf8_lossy(&printed.unwrap_or_default()));
    let config = printed
        .find("\n{")
        .and_then(|at| serde_json::Deserializer::from_str(&printed[at..]).into_iter::<Value>().next()?.ok());
    config.map_or(Value::Null, |config| config["permission"].clone())
}

pub fn equip(command: &mut Command, setting: &Setting, own: &Value) {
    command.args(["run", "--format", "json"]);
    if setting.agent.yolo {
        command.arg("--auto");
    } else {
        command.env(VARIABLE, permission(setting, own).to_string());
    }
}

/// `OpenCode` allows every command unless it is told otherwise. These rules go after the user's, and of the
/// rules that fit a call, the last decides.
fn permission(setting: &Setting, own: &Value) -> Value {
    let mut all = own.as_object().cloned().unwrap_or_default();
    if !own.is_string() && !all.contains_key("*") && !all.contains_key("bash") {
        all.insert("bash".into(), json!({"*": "deny"}));
    }
    let mut allow = |tool: &str, pattern: String| {
        let rules = all.entry(tool).or_insert_with(|| json!({}));
        if rules.is_string() {
            *rules = json!({"*": rules.take()});
        }
        if let Some(rules) = rules.as_object_mut().filter(|rules| !forbids(rules, &pattern)) {
            rules.insert(pattern, "allow".into());
        }
    };
    rules::GRANTED.iter().chain(&rules::HARMLESS).for_each(|start| allow("bash", format!("{start} *")));
    setting
        .checks
        .iter()
        .flat_map(|check| rules::spellings(check))
        .for_each(|line| allow("bash", line.to_owned()));
    setting.further.iter().for_each(|folder| allow("external_directory", format!("{}/*", folder.display())));
    for rule in &setting.agent.allow {
        match rule.strip_suffix(')').and_then(|rule| rule.split_once('(')) {
            Some(("Read" | "Edit", path)) if path.starts_with("//") => {
                allow("external_directory", path[1..].replace("**", "*"));
            }
            Some((tool, pattern)) => allow(&tool.to_lowercase(), pattern.replace(":*", " *")),
            None if rule.contains('_') => allow(rule, "*".to_owned()),
            None => allow(&rule.to_lowercase(), "*".to_owned()),
        }
    }
    // Some tools take no patterns.
    let flat = |(tool, rules): (String, Value)| {
        if rules == json!({"*": "allow"}) { (tool, "allow".into()) } else { (tool, rules) }
    };
    all.into_iter().map(flat).collect::<Map<_, _>>().into()
}

/// Whether one of the user's rules denies some of what the pattern would allow. Denying all is only a default.
fn forbids(rules: &Map<String, Value>, pattern: &str) -> bool {
    let stem = |pattern: &str| pattern.split('*').next().unwrap_or_default().trim_end().to_owned() + " ";
    let overlaps =
        |other: &str| stem(other).starts_with(&stem(pattern)) || stem(pattern).starts_with(&stem(other));
    rules.iter().any(|(other, action)| {
        other != "*" && action == "deny" && (other.starts_with('*') || overlaps(other))
    })
}

#[derive(Default)]
pub struct Events {
    /// The id of the reply whose text is being gathered.
    reply: Value,
}

impl Adapter for Events {
    fn read(&mut self, event: &Value, heard: &mut Heard, view: &View) {
        let (part, account) = (&event["part"], &mut heard.account);
        match event["type"].as_str().unwrap_or_default() {
            "step_start" => {
                account.message.clear();
                (account.failure, account.breakdown, heard.is_over) = (None, None, false);
            }
            "text" => {
                let text = part["text"].as_str().unwrap_or_default();
                if std::mem::replace(&mut self.reply, part["messageID"].clone()) != self.reply
                    || account.message.len() > 1 << 20
                {
                    account.message.clear();
                }
                account.message.extend([if account.message.is_empty() { "" } else { "\n\n" }, text]);
                view.relay("text", text, Value::Null);
            }
            "tool_use" => tool(part["tool"].as_str().unwrap_or("tool"), &part["state"], heard, view),
            "step_finish" => {
                let tokens = &part["tokens"];
                let used =
                    [&tokens["input"], &tokens["output"], &tokens["reasoning"], &tokens["cache"]["write"]];
                account.usage.tokens =
                    used.iter().filter_map(|it| it.as_u64()).fold(account.usage.tokens, u64::saturating_add);
                account.usage.cost += part["cost"].as_f64().unwrap_or(0.0).max(0.0);
                heard.is_over = part["reason"] == "stop";
            }
            "error" => {
                let (name, data) =
                    (event["error"]["name"].as_str().unwrap_or("error"), &event["error"]["data"]);
                let kind = match data["statusCode"].as_u64() {
                    _ if name == "ProviderAuthError" => Some("authentication_failed"),
                    Some(status) => Failure::kind_of_status(status),
                    None => (data["isRetryable"] == true).then_some("server_error"),
                };
                let wait =
                    data["responseHeaders"]["retry-after"].as_str().and_then(|it| it.parse::<u32>().ok());
                let resets_at =
                    wait.map(|seconds| crate::control::now() + chrono::TimeDelta::seconds(seconds.into()));
                heard.fail(kind, data["message"].as_str().unwrap_or(name), resets_at);
            }
            _ => {}
        }
    }
}

fn tool(name: &str, state: &Value, heard: &mut Heard, view: &View) {
    const REFUSALS: [&str; 2] = ["The user rejected permission", "The user has specified a rule"];
    view.relay("tool", &words::tool_call(name, &state["input"]), json!({"name": name}));
    let has_failed = state["metadata"]["exit"].as_i64().is_some_and(|code| code != 0);
    let error = state["error"].as_str().or(state["metadata"]["output"].as_str().filter(|_| has_failed));
    match error.map(str::trim).filter(|error| !error.is_empty() && *error != "(no output)") {
        Some(error) if REFUSALS.iter().any(|start| error.starts_with(start)) => {
            heard.deny(rules::denial(name, &state["input"], name != "bash"), view);
        }
        Some(error) => heard.tool_failed(&text::plain(error), view),
        None => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Agent;

    fn rules_with(own: &Value, allow: &[&str]) -> Value {
        let agent = Agent { allow: allow.iter().map(|it| (*it).to_owned()).collect(), ..Agent::default() };
        permission(&Setting { agent, checks: vec!["npm test".into()], ..Setting::default() }, own)
    }

    #[test]
    fn with_no_rules_of_the_users_only_what_is_granted_runs() {
        let rules = rules_with(&Value::Null, &["Bash(make:*)", "mail_send"]);
        assert_eq!(rules["bash"].as_object().unwrap().iter().next(), Some((&"*".to_owned(), &json!("deny"))));
        for allowed in [
            &rules["bash"]["npm test"],
            &rules["bash"]["make *"],
            &rules["bash"]["git commit *"],
            &rules["mail_send"],
        ] {
            assert_eq!(allowed, "allow");
        }
    }

    #[test]
    fn the_users_rules_are_not_loosened() {
        assert_eq!(rules_with(&json!({"bash": "ask"}), &[])["bash"]["*"], "ask");
        let rules = rules_with(&json!({"bash": {"git commit --amend*": "deny", "rm *": "deny"}}), &[]);
        assert_eq!((&rules["bash"]["git commit *"], &rules["bash"]["rm *"]), (&Value::Null, &json!("deny")));
        assert_eq!(rules["bash"]["*"], Value::Null);
    }
}
