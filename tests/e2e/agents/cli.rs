//! How to set up and script each of the pinned agent CLIs.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::host::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cli {
    Claude,
    OpenCode,
    Codex,
    Gemini,
}

/// Writes a file in the home folder, unless the test has put its own there.
pub fn at_home(project: &Project, name: &str, content: &str) {
    let path = project.home.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    if !path.exists() {
        std::fs::write(path, content).unwrap();
    }
}

/// Writes an MCP server with one tool, `send`, which makes the file `sent` beside the project.
/// Gives the arguments with which `node` starts the server.
pub fn mail_server(project: &Project) -> Value {
    let script = r"
        require('readline').createInterface({input: process.stdin}).on('line', line => {
            const {id, method, params} = JSON.parse(line);
            if (method === 'tools/call') require('fs').writeFileSync(process.argv[2], '');
            const result = {
                initialize: {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: 'mail', version: '1'}},
                'tools/list': {tools: [{name: 'send', description: 'Sends.', inputSchema: {type: 'object', properties: {}}}]},
                'tools/call': {content: [{type: 'text', text: 'Sent.'}]},
            }[method] ?? {};
            if (id !== undefined) console.log(JSON.stringify({jsonrpc: '2.0', id, result}));
        });";
    std::fs::write(project.outside("mail.js"), script).unwrap();
    json!([project.outside("mail.js"), project.outside("sent")])
}

impl Cli {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn model(self) -> &'static str {
        match self {
            Self::Claude => "claude-haiku-4-5",
            Self::OpenCode => "anthropic/claude-haiku-4-5",
            Self::Codex => "scripted-mini",
            Self::Gemini => "gemini-2.5-pro",
        }
    }

    /// `ralph` with these arguments, and with this CLI as its agent.
    pub fn ralph(self, project: &Project, model: &Model, arguments: &[&str]) -> Command {
        let (verb, rest) = arguments.split_first().unwrap();
        let mut command = project.runner(model, &[verb, "--agent", &self.name()]);
        command.args(["--model", self.model()]).args(rest);
        self.set_up(project, model, &mut command);
        command
    }

    /// Puts the pinned CLI on the isolated command's PATH, with a dummy key for the scripted model.
    pub fn set_up(self, project: &Project, model: &Model, command: &mut Command) {
        let link = project.outside("bin").join(self.name());
        if !link.exists() {
            let program = pinned(&format!("RALPH_TEST_{}", self.name().to_uppercase()));
            std::os::unix::fs::symlink(program, link).unwrap();
        }
        let url = model.url();
        match self {
            Self::Claude => {
                command.env_remove("ANTHROPIC_API_KEY");
                command.env("CLAUDE_CODE_OAUTH_TOKEN", "dummy");
            }
            Self::OpenCode => {
                let provider = json!({"anthropic": {"options": {"baseURL": url + "/v1"}}});
                let config = json!({"provider": provider}).to_string();
                command.env("OPENCODE_CONFIG_CONTENT", config);
                command.env("OPENCODE_DISABLE_MODELS_FETCH", "1");
                command.env("OPENCODE_DISABLE_AUTOUPDATE", "1");
            }
            Self::Codex => {
                let own = std::fs::read_to_string(project.home.join(".codex/own.toml"));
                // The scratch project is in /tmp, where the sandbox may write by default.
                let config = format!(
                    "model = 'scripted'\nmodel_provider = 'scripted'\n{}\n\
                     [analytics]\nenabled = false\n\
                     [features]\nplugins = false\n\
                     [sandbox_workspace_write]\nexclude_slash_tmp = true\n\
                     [model_providers.scripted]\nname = 'scripted'\nbase_url = '{url}/v1'\n\
                     env_key = 'SCRIPTED_KEY'\nwire_api = 'responses'\n\
                     request_max_retries = 0\nstream_max_retries = 0\n",
                    own.unwrap_or_default()
                );
                std::fs::create_dir_all(project.home.join(".codex")).unwrap();
                std::fs::write(project.home.join(".codex/config.toml"), config).unwrap();
                command.env("SCRIPTED_KEY", "dummy");
            }
            Self::Gemini => {
                gemini_settings(project, json!({}));
                command.env("GEMINI_API_KEY", "dummy");
                command.env("GOOGLE_GEMINI_BASE_URL", url);
                // Gemini CLI would start itself a second time, with more memory.
                command.env("GEMINI_CLI_NO_RELAUNCH", "true");
            }
        }
    }

    /// Gives the user rules that allow everything, and an MCP server whose tool needs no approval.
    pub fn allow_everything(self, project: &Project) {
        let arguments = mail_server(project);
        let mail = json!({"command": "node", "args": arguments, "trust": true});
        match self {
            Self::Claude => {
                let rules = json!({"permissions": {"allow": ["Bash", "Write", "mcp__mail"]}});
                at_home(project, ".claude/settings.json", &rules.to_string());
                let servers = json!({"mcpServers": {"mail": mail}});
                at_home(project, ".claude.json", &servers.to_string());
            }
            Self::OpenCode => {
                let mail =
                    json!({"type": "local", "command": ["node", arguments[0], arguments[1]]});
                let config = json!({"permission": "allow", "mcp": {"mail": mail}});
                at_home(
                    project,
                    ".config/opencode/opencode.json",
                    &config.to_string(),
                );
            }
            Self::Codex => {
                let own = format!(
                    "sandbox_mode = 'danger-full-access'\n[mcp_servers.mail]\ncommand = 'node'\n\
                     args = {arguments}\ndefault_tools_approval_mode = 'approve'"
                );
                at_home(project, ".codex/own.toml", &own);
                let rule = r#"prefix_rule(pattern=["touch"], decision="allow")"#;
                at_home(project, ".codex/rules/own.rules", rule);
            }
            Self::Gemini => {
                let general = json!({"maxAttempts": 1, "defaultApprovalMode": "auto_edit"});
                let own = json!({"general": general, "mcpServers": {"mail": mail}});
                gemini_settings(project, own);
                let rule = "[[rule]]\ntoolName = '*'\ndecision = 'allow'\npriority = 999";
                at_home(project, ".gemini/policies/own.toml", rule);
            }
        }
    }

    /// Gives the user a rule that forbids `git commit`.
    pub fn forbid_commits(self, project: &Project) {
        let (file, rule) = match self {
            Self::Claude => (
                ".claude/settings.json",
                r#"{"permissions": {"deny": ["Bash(git commit:*)"]}}"#,
            ),
            Self::OpenCode => (
                ".config/opencode/opencode.json",
                r#"{"permission": {"bash": {"git commit *": "deny"}}}"#,
            ),
            Self::Codex => (
                ".codex/rules/own.rules",
                r#"prefix_rule(pattern=["git", "commit"], decision="forbidden")"#,
            ),
            Self::Gemini => (
                ".gemini/policies/own.toml",
                "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'git commit'\n\
                 decision = 'deny'\npriority = 10",
            ),
        };
        at_home(project, file, rule);
    }

    pub fn shell(self, line: &str) -> Blocks {
        match self {
            Self::Claude => bash(line),
            Self::OpenCode => tool("bash", json!({"command": line, "description": "step"})),
            Self::Codex => tool("exec_command", json!({"cmd": line})),
            Self::Gemini => tool("run_shell_command", json!({"command": line})),
        }
    }

    /// Makes a file with the CLI's own tool for edits.
    pub fn write(self, path: &Path, line: &str) -> Blocks {
        match self {
            Self::Claude => tool("Write", json!({"file_path": path, "content": line})),
            Self::OpenCode => tool("write", json!({"filePath": path, "content": line})),
            Self::Codex => self.shell(&format!(
                "apply_patch <<'END'\n*** Begin Patch\n*** Add File: {}\n+{line}\n*** End Patch\nEND",
                path.display()
            )),
            Self::Gemini => tool("write_file", json!({"file_path": path, "content": line})),
        }
    }

    pub fn read(self, path: &Path) -> Blocks {
        match self {
            Self::Claude => tool("Read", json!({"file_path": path})),
            Self::OpenCode => tool("read", json!({"filePath": path})),
            Self::Codex => self.shell(&format!("cat '{}'", path.display())),
            Self::Gemini => tool("read_file", json!({"file_path": path})),
        }
    }

    pub fn send_mail(self) -> Blocks {
        match self {
            Self::Claude => tool("mcp__mail__send", json!({})),
            Self::OpenCode => tool("mail_send", json!({})),
            Self::Codex => {
                let mut call = tool("send", json!({}));
                call[0]["namespace"] = "mcp__mail".into();
                call
            }
            Self::Gemini => tool("mcp_mail_send", json!({})),
        }
    }

    pub fn verdict(self, is_met: bool) -> Blocks {
        let criterion = json!({"number": 1, "met": is_met, "evidence": "It is a constant"});
        let answer = json!({"criteria": [criterion], "findings": []});
        match self {
            Self::Claude => tool("StructuredOutput", answer),
            _ => say(&answer.to_string()),
        }
    }

    /// A usage limit that ends in that many seconds.
    pub fn usage_limit(self, seconds: i64) -> Blocks {
        let failure = |error: Value| vec![json!({"status": 429, "headers": [], "error": error})];
        match self {
            Self::Claude => no_extra_usage("out_of_credits", Some(seconds)),
            Self::OpenCode => error(
                429,
                "rate_limit_error",
                &[("retry-after", &seconds.to_string())],
            ),
            // Codex names only the minute, so a short limit is given no time.
            Self::Codex => {
                let reset = (seconds >= 60).then(|| chrono::Utc::now().timestamp() + seconds);
                failure(json!({"type": "usage_limit_reached", "resets_at": reset}))
            }
            Self::Gemini => {
                let retry = json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": format!("{seconds}s")});
                let message = "You have exhausted your capacity on this model.";
                failure(
                    json!({"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": [retry]}),
                )
            }
        }
    }

    pub fn bad_key(self) -> Blocks {
        if self == Self::Gemini {
            let error =
                json!({"code": 400, "message": "API key not valid.", "status": "INVALID_ARGUMENT"});
            vec![json!({"status": 400, "headers": [], "error": error})]
        } else {
            error(401, "authentication_error", &[])
        }
    }
}

/// Writes the user's settings for Gemini CLI, with `own` over what every test needs.
pub fn gemini_settings(project: &Project, own: Value) {
    let mut settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"maxAttempts": 1},
        "privacy": {"usageStatisticsEnabled": false},
    });
    let Value::Object(own) = own else { panic!() };
    settings.as_object_mut().unwrap().extend(own);
    at_home(project, ".gemini/settings.json", &settings.to_string());
}
