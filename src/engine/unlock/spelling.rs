//! Noticing a rule of `--needs-approval` that names an MCP tool wrongly, and so guards nothing.

use serde_json::Value;

use crate::engine::unlock::rule;
use crate::engine::unlock::rule::MCP;

/// The tool that these rules leave free although this one of the rules was probably meant for it.
pub fn meant_by<'a>(rule: &str, rules: &[String], tools: &[&'a str]) -> Option<&'a str> {
    let (server, name) = parts(rule)?;
    let is_alike = |tool: &&&str| {
        parts(tool).is_some_and(|(its_server, its_name)| {
            resembles(server, its_server) && (name.is_empty() || resembles(name, its_name))
        })
    };
    let nearest = tools.iter().filter(is_alike);
    let nearest = nearest.min_by_key(|tool| strsim::damerau_levenshtein(rule, tool))?;
    (!rule::covers(rules, nearest, &Value::Null)).then_some(nearest)
}

/// The rules for MCP tools that fit none of the agent's `tools`. The servers that are `starting`
/// have yet to name their tools, so a rule for one of those is passed over.
pub fn idle<'a>(rules: &'a [String], tools: &[&str], starting: &[&str]) -> Vec<&'a String> {
    let is_idle = |rule: &&String| {
        let fits = |tool: &&str| rule::covers(std::slice::from_ref(rule), tool, &Value::Null);
        parts(rule).is_some_and(|(server, _)| {
            !tools.iter().any(fits) && !starting.iter().any(|it| plain(it) == plain(server))
        })
    };
    rules.iter().filter(is_idle).collect()
}

/// An MCP tool's server and name. The name is empty in a rule for a whole server.
fn parts(tool: &str) -> Option<(&str, &str)> {
    let rest = tool.strip_prefix(MCP)?;
    Some(rest.split_once("__").unwrap_or((rest, "")))
}

fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric(), "")
        .to_lowercase()
}

/// A name is either misspelt or cut short, as `gmail` is for `claude_ai_Gmail`.
fn resembles(written: &str, real: &str) -> bool {
    let (written, real) = (plain(written), plain(real));
    let edits = strsim::damerau_levenshtein(&written, &real);
    real.contains(&written) || edits <= 1 + written.len() / 12
}

#[cfg(test)]
mod tests {
    use super::*;

    const SEND: &str = "mcp__claude_ai_Gmail__send_email";
    const TOOLS: [&str; 4] = [
        "Bash",
        SEND,
        "mcp__claude_ai_Gmail__read_email",
        "mcp__pay__charge",
    ];

    #[test]
    fn a_rule_that_fits_no_tool_is_idle_and_may_resemble_one() {
        for (rule, is_idle, meant) in [
            (SEND, false, None),
            ("mcp__*__send*", false, None),
            ("Bash(git push:*)", false, None),
            ("mcp__slow_one__send", false, None),
            ("mcp__gmail__send_email", true, Some(SEND)),
            ("mcp__claude_ai_Gmail__send_emial", true, Some(SEND)),
            ("mcp__claude_ai_Gmail__send", true, Some(SEND)),
            ("mcp__pya", true, Some("mcp__pay__charge")),
            ("mcp__pay__refund", true, None),
            ("mcp__slack__send_message", true, None),
        ] {
            let rules = [rule.to_owned()];
            assert_eq!(
                idle(&rules, &TOOLS, &["slow one"]).len(),
                usize::from(is_idle),
                "{rule}"
            );
            assert_eq!(meant_by(rule, &rules, &TOOLS), meant, "{rule}");
        }
    }

    #[test]
    fn a_further_rule_with_the_right_name_settles_the_doubt() {
        let rules = ["mcp__gmail__send_email", SEND].map(String::from);
        assert_eq!(meant_by(&rules[0], &rules, &TOOLS), None);
    }
}
