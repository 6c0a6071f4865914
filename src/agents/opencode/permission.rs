//! What `OpenCode` may do in a run.
//!
//! `OpenCode` allows every command unless a rule says otherwise, and the last rule that matches a
//! call decides. Ralph's rules can only be added after the user's rules. So for each tool, Ralph
//! adds its own rules and then repeats the user's rules, which therefore still win.

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::agents::{LaunchSpec, rules};
use crate::text::shell;
use crate::text::shell::Simple;

const ALLOW: &str = "allow";
const ASK: &str = "ask";
const DENY: &str = "deny";

/// For each tool, the commands that can do the tool's job. If the user has restricted the tool,
/// these commands are not granted.
const STAND_INS: [(&str, &[&str]); 5] = [
    (
        "edit",
        &["mv", "cp", "rm", "mkdir", "touch", "git mv", "git rm"],
    ),
    (
        "read",
        &[
            "cat", "head", "tail", "grep", "rg", "diff", "cp", "git diff", "git log", "git show",
        ],
    ),
    ("grep", &["grep", "rg"]),
    ("glob", &["ls"]),
    ("list", &["ls"]),
];

/// Redirections to a path that may be outside the project. `OpenCode` itself does not check
/// redirections.
const REDIRECTS_OUTSIDE: [&str; 12] = [
    "*>/*", "*>* /*", "*>*\t/*", "*>*\"/*", "*>*'/*", "*>|/*", "*>&/*", "*>*:/*", "*>*..*",
    "*>*~*", "*>*$*", "*>*`*",
];
/// Arguments that name a path to write to in a way that `OpenCode` does not check.
const UNCHECKED_PATHS: [&str; 12] = [
    "git diff*--output*",
    "git log*--output*",
    "git show*--output*",
    "cp *--target*=*",
    "mv *--target*=*",
    "cp -t/*",
    "mv -t/*",
    "cp *$*",
    "mv *$*",
    "rm *$*",
    "mkdir *$*",
    "touch *$*",
];

/// A pattern, and the action for the calls that match the pattern.
type Rule = (String, String);

fn rule(pattern: &str, action: &str) -> Rule {
    (pattern.to_owned(), action.to_owned())
}

/// Whether `OpenCode` would match the text with the pattern. A ` *` at the end of the pattern is
/// optional, so `ls *` matches `ls`.
fn is_match(text: &str, pattern: &str) -> bool {
    let (stem, end) = pattern
        .strip_suffix(" *")
        .map_or((pattern, ""), |stem| (stem, "( .*)?"));
    let stem = regex::escape(stem).replace(r"\*", ".*").replace(r"\?", ".");
    Regex::new(&format!("(?s)^{stem}{end}$")).is_ok_and(|regex| regex.is_match(text))
}

fn action_for<'a>(text: &str, rules: &'a [Rule]) -> Option<&'a str> {
    rules
        .iter()
        .rfind(|(pattern, _)| is_match(text, pattern))
        .map(|(_, action)| action.as_str())
}

/// A `permission` setting by tool. A lone action stands for every tool.
fn by_tool(permission: &Value) -> Map<String, Value> {
    match permission {
        Value::String(_) => Map::from_iter([("*".to_owned(), permission.clone())]),
        _ => permission.as_object().cloned().unwrap_or_default(),
    }
}

/// The user's rules for one tool.
#[derive(Default)]
struct UserRules {
    /// The action of the last rule that matches every call.
    default: Option<String>,
    /// The rules that come after the default.
    exceptions: Vec<Rule>,
}

impl UserRules {
    fn read(permissions: &[&Value], tool: &str) -> Self {
        let mut found = Self::default();
        let all = permissions
            .iter()
            .flat_map(|permission| by_tool(permission));
        for (_, rules) in all.filter(|(name, _)| is_match(tool, name)) {
            for (pattern, action) in by_tool(&rules) {
                let action = action.as_str().unwrap_or(DENY);
                if pattern == "*" {
                    found = Self {
                        default: Some(action.to_owned()),
                        exceptions: Vec::new(),
                    };
                } else {
                    found.exceptions.push(rule(&pattern, action));
                }
            }
        }
        found
    }

    fn restrict_anything(&self) -> bool {
        self.default
            .iter()
            .chain(self.exceptions.iter().map(|(_, action)| action))
            .any(|it| it != ALLOW)
    }

    /// Whether the user's rules refuse this call even with an `--allow`.
    fn forbid(&self, text: &str) -> bool {
        match action_for(text, &self.exceptions) {
            Some(action) => action != ALLOW,
            None => self.default.as_deref() == Some(DENY),
        }
    }
}

/// The permission rules that `OpenCode` gets for one turn.
///
/// The rules never allow what the user's configuration denies. Where the user's default is to ask,
/// only the checks and an `--allow` that a person typed grant a call.
pub struct Permission {
    /// The value of `OPENCODE_PERMISSION`.
    pub value: Map<String, Value>,
    /// All the rules for shell commands, including the user's rules.
    commands: Vec<Rule>,
    user_commands: UserRules,
}

impl Permission {
    /// `config` is the user's whole configuration.
    pub fn new(spec: &LaunchSpec, config: &Value) -> Self {
        Self::after(&[&config["permission"]], spec, config)
    }

    /// The rules for the agent that the run will use, with that agent's name, if the user has given
    /// the agent rules of its own. Those come after all others, so Ralph's must follow them again.
    pub fn of_agent<'a>(spec: &'a LaunchSpec, config: &'a Value) -> Option<(&'a str, Self)> {
        let name = agent_name(spec, config);
        let own = &config["agent"][name]["permission"];
        let settings = [&config["permission"], own];
        (!by_tool(own).is_empty()).then(|| (name, Self::after(&settings, spec, config)))
    }

    /// Adds Ralph's rules to the last of the user's `permission` settings.
    fn after(settings: &[&Value], spec: &LaunchSpec, config: &Value) -> Self {
        let mut permission = Self {
            value: settings.last().map(|it| by_tool(it)).unwrap_or_default(),
            commands: Vec::new(),
            user_commands: UserRules::read(settings, "bash"),
        };
        let mut tools = vec!["bash".to_owned(), "external_directory".to_owned()];
        for (tool, _) in spec.agent.allow.iter().map(|rule| translate(rule)) {
            let is_too_wide = settings.iter().any(|it| spans_a_restricted_tool(&tool, it));
            if !tools.contains(&tool) && !is_too_wide {
                tools.push(tool);
            }
        }
        for tool in tools {
            let rules = rules_for(&tool, settings, spec, config);
            permission.add(&tool, &rules);
            if tool == "bash" {
                permission.commands = rules;
            }
        }
        permission
    }

    /// Denies every command, for when the user's rules are unknown. `inherited` is the user's own
    /// `OPENCODE_PERMISSION`.
    pub fn without_commands(inherited: &Value) -> Self {
        let mut value = by_tool(inherited);
        value.insert("bash *".to_owned(), DENY.into());
        let user_commands = UserRules {
            default: Some(DENY.to_owned()),
            exceptions: Vec::new(),
        };
        Self {
            value,
            commands: vec![rule("*", DENY)],
            user_commands,
        }
    }

    fn add(&mut self, tool: &str, rules: &[Rule]) {
        let mut patterns = Map::new();
        for (pattern, action) in rules {
            patterns.shift_remove(pattern);
            patterns.insert(pattern.clone(), action.as_str().into());
        }
        if patterns.is_empty() {
            return;
        }
        // A key that the user has set would keep its early place in the order. `bash *` is a new
        // key, so it comes last, and it still matches `bash`.
        let name = if self.value.contains_key(tool) {
            format!("{tool} *")
        } else {
            tool.to_owned()
        };
        // Some tools accept only an action, and no patterns.
        let only_action = if patterns.len() == 1 {
            patterns.get("*").cloned()
        } else {
            None
        };
        self.value
            .insert(name, only_action.unwrap_or_else(|| json!(patterns)));
    }

    /// The commands that these rules allow by default, for the prompt.
    pub fn granted_commands(&self) -> Vec<&'static str> {
        let is_allowed = |it: &&str| action_for(&format!("{it} a"), &self.commands) == Some(ALLOW);
        let all = rules::GRANTED.into_iter().chain(rules::HARMLESS);
        all.filter(is_allowed).collect()
    }

    /// The flags that would let a denied shell line run. The list is empty if no `--allow` would
    /// help.
    pub fn flags_for(&self, line: &str) -> Vec<String> {
        let mut needed = Vec::new();
        for command in shell::read(line) {
            let text = command_text(&command);
            if command.call().is_empty() || action_for(&text, &self.commands) == Some(ALLOW) {
                continue;
            }
            let checked = text.trim_end_matches(" >/dev/null");
            let may_write_outside = REDIRECTS_OUTSIDE
                .iter()
                .chain(&UNCHECKED_PATHS)
                .any(|it| is_match(checked, it));
            if may_write_outside || self.user_commands.forbid(&text) {
                return Vec::new();
            }
            needed.extend(rules::rule_for(command.call()));
        }
        rules::flags(needed)
    }
}

/// The rules for an agent that can only read. Nobody is there to ask, so the agent is denied what
/// the user's rules ask about. `config` is the user's whole configuration.
pub fn read_only(spec: &LaunchSpec, config: &Value) -> Value {
    let mut permission = Map::from_iter([("*".to_owned(), DENY.into())]);
    for tool in ["read", "grep", "glob", "list", "external_directory"] {
        let user = UserRules::read(&[&config["permission"]], tool);
        let mut rules = match (user.default, tool) {
            (Some(action), _) => vec![rule("*", &action)],
            // OpenCode's own defaults, which the rule for all tools has overridden.
            (None, "read") => vec![
                rule("*", ALLOW),
                rule("*.env", DENY),
                rule("*.env.*", DENY),
                rule("*.env.example", ALLOW),
            ],
            (None, "external_directory") => (spec.further.iter())
                .map(|folder| rule(&format!("{}/*", folder.display()), ALLOW))
                .collect(),
            (None, _) => vec![rule("*", ALLOW)],
        };
        rules.extend(user.exceptions);
        let mut patterns = Map::new();
        for (pattern, action) in rules {
            patterns.shift_remove(&pattern);
            patterns.insert(pattern, if action == ALLOW { ALLOW } else { DENY }.into());
        }
        permission.insert(tool.to_owned(), patterns.into());
    }
    permission.into()
}

fn command_text(command: &Simple) -> String {
    let mut text = command.words.join(" ");
    text.extend(command.outputs.iter().map(|file| format!(" >{file}")));
    text
}

/// Translates a rule in Claude Code's syntax into a tool and a pattern for `OpenCode`.
fn translate(rule: &str) -> (String, String) {
    match rule.strip_suffix(')').and_then(|rule| rule.split_once('(')) {
        Some(("Read" | "Edit", path)) if path.starts_with("//") => (
            "external_directory".to_owned(),
            path[1..].replace("**", "*"),
        ),
        Some((tool, pattern)) => (tool.to_lowercase(), pattern.replace(":*", " *")),
        None if rule.contains('_') => (rule.to_owned(), "*".to_owned()),
        None => (rule.to_lowercase(), "*".to_owned()),
    }
}

/// Whether a name such as `mail_*` may also stand for a tool that the user has restricted.
fn spans_a_restricted_tool(name: &str, user_setting: &Value) -> bool {
    let has_wildcard = |name: &str| name.contains(['*', '?']);
    let overlaps = |other: &str| has_wildcard(other) || is_match(other, name);
    has_wildcard(name)
        && by_tool(user_setting).keys().any(|other| {
            overlaps(other) && UserRules::read(&[user_setting], other).restrict_anything()
        })
}

/// All the rules for one tool, in order.
fn rules_for(tool: &str, settings: &[&Value], spec: &LaunchSpec, config: &Value) -> Vec<Rule> {
    let user = UserRules::read(settings, tool);
    // Where the user's default is to ask, a typed --allow counts as the answer. Ralph's defaults
    // and a project's config.toml do not count.
    let allow: &[String] = match user.default.as_deref() {
        None => &spec.agent.allow,
        Some(ASK) => &spec.agent.allow_flags,
        Some(_) => &[],
    };
    let mut granted: Vec<String> = allow
        .iter()
        .map(|rule| translate(rule))
        .filter(|(name, _)| name == tool)
        .map(|it| it.1)
        .collect();
    let mut rules: Vec<Rule> = user
        .default
        .iter()
        .map(|action| rule("*", action))
        .collect();
    if tool == "external_directory" && user.default.is_none() {
        granted.extend(
            spec.further
                .iter()
                .map(|folder| format!("{}/*", folder.display())),
        );
    }
    if tool == "bash" && !granted.iter().any(|pattern| pattern == "*") {
        rules.extend(command_rules(granted, &user, spec, config));
    } else {
        rules.extend(granted.iter().map(|pattern| rule(pattern, ALLOW)));
    }
    rules.extend(user.exceptions);
    rules
}

/// Ralph's own rules for commands. `granted` holds the patterns from `--allow`.
fn command_rules(
    mut granted: Vec<String>,
    user: &UserRules,
    spec: &LaunchSpec,
    config: &Value,
) -> Vec<Rule> {
    let mut rules = Vec::new();
    let checks = spec.checks.iter().flat_map(|it| rules::check_lines(it));
    let checks = checks.map(|line| rule(line, ALLOW));
    match user.default.as_deref() {
        // A person has given the checks, and Ralph runs them in any case.
        Some(ASK) => {
            return guarded(&granted, &REDIRECTS_OUTSIDE)
                .into_iter()
                .chain(checks)
                .collect();
        }
        Some(_) => return rules,
        // The user has said which commands not to run, and OpenCode allows the rest.
        None if !user.exceptions.is_empty() => granted = vec!["*".to_owned()],
        None => {
            rules.push(rule("*", DENY));
            granted.extend(default_commands(spec, config));
        }
    }
    let redirections: &[&str] = if restricts("edit", spec, config) {
        &["*>*"]
    } else {
        &REDIRECTS_OUTSIDE
    };
    rules.extend(guarded(&granted, redirections));
    rules.extend(checks);
    rules
}

/// Allows the granted commands, except with one of `redirections` or with a path that may lead
/// outside the project.
fn guarded(granted: &[String], redirections: &[&str]) -> Vec<Rule> {
    let mut rules: Vec<Rule> = granted.iter().map(|pattern| rule(pattern, ALLOW)).collect();
    rules.extend(redirections.iter().map(|pattern| rule(pattern, DENY)));
    // A redirection to /dev/null is allowed, if the command has no other redirection.
    let with_arguments = granted.iter().filter(|pattern| pattern.ends_with('*'));
    rules.extend(with_arguments.map(|pattern| rule(&format!("{pattern}>/dev/null"), ALLOW)));
    rules.push(rule("*>*>/dev/null", DENY));
    rules.extend(UNCHECKED_PATHS.iter().map(|pattern| rule(pattern, DENY)));
    rules
}

/// Which of `OpenCode`'s agents the run will use.
fn agent_name<'a>(spec: &'a LaunchSpec, config: &'a Value) -> &'a str {
    let arguments = &spec.agent.arguments;
    let named = arguments
        .iter()
        .enumerate()
        .find_map(|(at, argument)| match argument.as_str() {
            "--agent" => arguments.get(at + 1).map(String::as_str),
            other => other.strip_prefix("--agent="),
        });
    named
        .or(config["default_agent"].as_str())
        .unwrap_or("build")
}

/// Whether the user's rules restrict a tool, either for all of `OpenCode`'s agents or for the agent
/// that the run will use.
fn restricts(tool: &str, spec: &LaunchSpec, config: &Value) -> bool {
    let agent = agent_name(spec, config);
    let is_planning = agent == "plan" && tool == "edit";
    is_planning
        || UserRules::read(
            &[&config["permission"], &config["agent"][agent]["permission"]],
            tool,
        )
        .restrict_anything()
}

/// The patterns of the commands that a run allows by default.
fn default_commands(spec: &LaunchSpec, config: &Value) -> Vec<String> {
    let restricted = STAND_INS
        .iter()
        .filter(|(tool, _)| restricts(tool, spec, config));
    let withheld: Vec<&str> = restricted
        .flat_map(|(_, commands)| commands.iter().copied())
        .collect();
    let pattern = |command: &&str| match *command {
        // OpenCode hides a redirection at the end of a list or a pipe from the rules, as in `cd a
        // && echo x > b`. So these commands are allowed only in forms where the rules can see where
        // the output goes.
        "echo" | "printf" => format!("{command} *>*"),
        "cat" => "cat ?*".to_owned(),
        _ => format!("{command} *"),
    };
    rules::GRANTED
        .iter()
        .chain(&rules::HARMLESS)
        .filter(|it| !withheld.contains(it))
        .map(pattern)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Agent;

    /// `flags` were typed, and `settings` come from config.toml.
    fn permission(config: &Value, flags: &[&str], settings: &[&str]) -> Permission {
        let owned = |rules: &[&str]| rules.iter().map(|it| (*it).to_owned()).collect::<Vec<_>>();
        let agent = Agent {
            allow: owned(&[flags, settings].concat()),
            allow_flags: owned(flags),
            ..Agent::default()
        };
        let (checks, further) = (vec!["npm test".into()], vec!["/vault".into()]);
        Permission::new(
            &LaunchSpec {
                agent,
                further,
                checks,
                ..LaunchSpec::default()
            },
            config,
        )
    }

    fn under(user_setting: Value) -> Permission {
        permission(&Value::from_iter([("permission", user_setting)]), &[], &[])
    }

    /// Reads the rules as `OpenCode` does.
    fn allows(permission: &Permission, tool: &str, text: &str) -> bool {
        let rules = UserRules::read(&[&json!(permission.value)], tool);
        action_for(text, &rules.exceptions)
            .or(rules.default.as_deref())
            .unwrap_or(ALLOW)
            == ALLOW
    }

    #[track_caller]
    fn check(permission: &Permission, allowed: &[&str], refused: &[&str]) {
        for line in allowed {
            assert!(allows(permission, "bash", line), "{line} is refused");
        }
        for line in refused {
            assert!(!allows(permission, "bash", line), "{line} is allowed");
        }
    }

    #[test]
    fn with_no_rules_of_the_users_only_what_is_granted_runs() {
        let granted = permission(&Value::Null, &["Bash(make:*)"], &["mail_send"]);
        check(
            &granted,
            &["npm test", "make", "git commit -m x", "rm a", "cat a"],
            &["npm install", "git push"],
        );
        assert_eq!(granted.value["mail_send"], "allow");
        assert_eq!(
            granted.value["external_directory"],
            json!({"/vault/*": "allow"})
        );
    }

    #[test]
    fn no_granted_command_writes_outside_the_project() {
        let outside = [
            "echo x > /a",
            "echo x >>/a",
            "printf x >  \"/a b\"",
            "ls > ../a",
            "cat a > ~/b",
            "echo x > $HOME/a",
            "echo x > /a 2>/dev/null",
            "echo x > C:/a",
            "git diff --output=/a",
            "rm -rf $TMPDIR/a",
            "make > /a",
        ];
        for config in [
            Value::Null,
            json!({"permission": {"bash": {"git push *": "ask"}}}),
        ] {
            let inside = ["echo x > src/a", "ls a 2>/dev/null", "make 2>&1"];
            check(
                &permission(&config, &["Bash(make:*)"], &[]),
                &inside,
                &outside,
            );
        }
    }

    #[test]
    fn nothing_but_a_check_is_granted_that_the_user_denies_or_asks_about() {
        for action in [ASK, DENY] {
            for user_setting in [
                json!(action),
                json!({"*": action}),
                json!({"bash": action}),
                json!({"b*": {"*": action}}),
            ] {
                let permission = under(user_setting);
                check(&permission, &[], &["rm a", "ls", "git commit -m x"]);
                assert_eq!(allows(&permission, "bash", "npm test"), action == ASK);
            }
            let config = json!({"permission": {"bash": {"rm -rf *": action, "*--force*": action}}});
            check(
                &permission(&config, &["Bash"], &[]),
                &["rm a"],
                &["rm -rf a", "git rm --force a"],
            );
            assert!(!allows(
                &under(json!({"external_directory": action})),
                "external_directory",
                "/vault/*"
            ));
            let config = json!({"permission": {"mail_send": action}});
            assert!(!allows(
                &permission(&config, &[], &["mail_*", "*", "mail_send"]),
                "mail_send",
                "*"
            ));
        }
    }

    #[test]
    fn no_command_stands_in_for_a_tool_that_the_user_has_restricted() {
        let edits = ["rm a", "mv a b", "git rm a", "echo x > a", "ls > a"];
        let reads = [
            "cat a",
            "ls a 2>/dev/null",
            "git commit -m 'Add x'",
            "npm test",
        ];
        check(&under(json!({"edit": "deny"})), &reads, &edits);
        check(&under(json!({"edit": {"*.lock": "ask"}})), &reads, &edits);
        let config = json!({"agent": {"build": {"permission": {"edit": "deny"}}}});
        check(&permission(&config, &[], &[]), &reads, &edits);
        check(
            &under(json!({"read": {"*.key": "deny"}})),
            &["mv a b"],
            &["cat a.key", "grep x a.key"],
        );
    }

    #[test]
    fn only_a_typed_flag_answers_a_rule_that_asks_about_everything() {
        let config =
            |action: &str| json!({"permission": {"bash": {"*": action, "make clean": "ask"}}});
        let with = |action: &str| permission(&config(action), &["Bash(make:*)"], &["Bash(curl:*)"]);
        check(&with(ASK), &["make all"], &["make clean", "curl a"]);
        check(&with(DENY), &[], &["make all", "curl a"]);
    }

    #[test]
    fn a_denial_names_a_flag_only_where_that_would_help() {
        let asking = under(json!({"bash": {"*": "ask", "ls *": "allow", "rm *": "deny"}}));
        assert_eq!(
            asking.flags_for("ls && git commit -m x"),
            ["--allow 'Bash(git commit:*)'"]
        );
        assert_eq!(asking.flags_for("make && rm a"), [""; 0]);
        assert_eq!(under(Value::Null).flags_for("echo x > /a"), [""; 0]);
    }
}
