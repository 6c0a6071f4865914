//! Plays the host's part.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

pub use crate::common::*;

pub const CLAIM: &str = "<promise>TASK_COMPLETE</promise>";

pub const PRD: &str = "Ralph/prd.json";

/// A check that passes once the file is there, in this platform's shell.
pub fn finds(name: &str) -> String {
    if cfg!(windows) { format!("if not exist {name} exit 1") } else { format!("test -e {name}") }
}

pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

fn spawn(command: &mut Command, input: &[u8]) -> Child {
    /// With this, Wine now and then fails to create a process.
    const INTERNAL_ERROR: Option<i32> = Some(1359);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let again = |error: std::io::Error, command: &mut Command| match error.raw_os_error() {
        INTERNAL_ERROR => command.spawn(),
        _ => Err(error),
    };
    let mut child = command.spawn().or_else(|error| again(error, command)).unwrap();
    let _ = child.stdin.take().unwrap().write_all(input);
    child
}

pub fn run(command: &mut Command, input: &[u8]) -> Run {
    collect(spawn(command, input))
}

fn collect(child: Child) -> Run {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

impl Project {
    /// A command that sees nothing of the machine's own Ralph or Claude Code.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let is_needed = |name: &std::ffi::OsStr| {
            ["PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "TMP"].iter().any(|it| name.eq_ignore_ascii_case(it))
        };
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| is_needed(name)));
        command.current_dir(&self.root).env("HOME", &self.home).env("RALPH_HOME", &self.home);
        command
    }

    pub fn ralph(&self, arguments: &[&str]) -> Run {
        run(self.command(RALPH).args(arguments), b"")
    }

    /// Runs a command that must succeed, and gives what it printed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let run = self.ralph(arguments);
        assert_eq!(run.code, 0, "{}{}", run.out, run.err);
        run.out
    }

    pub fn stories(&self, stories: &Value) -> &Self {
        self.write(PRD, format!("{:#}", json!({"branchName": "ralph/shop", "userStories": stories})))
    }

    /// Edits the stories, as an agent would.
    pub fn edit_stories(&self, edit: impl FnOnce(&mut Vec<Value>)) {
        let mut prd = self.json(PRD);
        edit(prd["userStories"].as_array_mut().unwrap());
        self.write(PRD, format!("{prd:#}"));
    }

    pub fn mark(&self, id: &str) {
        self.edit_stories(|stories| {
            stories.iter_mut().find(|it| it["id"] == id).unwrap()["passes"] = true.into();
        });
    }

    /// The text with the loop's id in place of `ID`.
    pub fn with_id(&self, text: &str) -> String {
        text.replace("ID", self.state()["loop_id"].as_str().unwrap())
    }

    pub fn loops(&self) -> Vec<Value> {
        serde_json::from_str::<Value>(&self.ok(&["status", "--json"])).unwrap()["loops"]
            .as_array()
            .unwrap()
            .clone()
    }

    pub fn session(&self, id: &str) -> Session<'_> {
        let env = vec![("CLAUDE_PROJECT_DIR".into(), self.root.to_str().unwrap().into())];
        Session { project: self, id: id.into(), transcript: self.outside(&format!("{id}.jsonl")), env }
    }

    /// A session that has typed `/ralph-loop` with these arguments.
    #[track_caller]
    pub fn looping(&self, arguments: &str) -> Session<'_> {
        self.session("a").looping(arguments)
    }
}

pub struct Session<'a> {
    project: &'a Project,
    pub id: String,
    pub transcript: PathBuf,
    env: Vec<(String, String)>,
}

impl Session<'_> {
    #[track_caller]
    pub fn looping(self, arguments: &str) -> Self {
        self.types("ralph-loop", arguments).goes_on();
        self
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn command(&self, event: &str) -> Command {
        let mut command = self.project.command(RALPH);
        command.args(["hook", event]).envs(self.env.clone());
        command
    }

    pub fn input(&self, mut fields: Value) -> Vec<u8> {
        fields["session_id"] = self.id.as_str().into();
        fields["transcript_path"] = self.transcript.to_str().into();
        fields.to_string().into_bytes()
    }

    pub fn hook(&self, event: &str, fields: Value) -> Reply {
        Reply::of(&run(&mut self.command(event), &self.input(fields)))
    }

    pub fn types(&self, command: &str, arguments: &str) -> Reply {
        self.hook(
            "user-prompt-expansion",
            json!({"command_name": format!("ralph:{command}"), "command_args": arguments}),
        )
    }

    /// The model invokes `/ralph-loop` itself.
    pub fn invokes(&self, arguments: &str) -> Reply {
        self.invokes_skill("ralph-loop", arguments)
    }

    pub fn invokes_skill(&self, name: &str, arguments: &str) -> Reply {
        let input = json!({"skill": format!("ralph:{name}"), "args": arguments});
        self.hook("post-tool-use", json!({"tool_name": "Skill", "tool_input": input}))
    }

    pub fn stops(&self, message: &str) -> Reply {
        self.hook("stop", json!({"prompt_id": "p", "last_assistant_message": message}))
    }

    /// Starts an event's hook and the waiter at the same moment, as the host does.
    pub fn with_waiter(&self, event: &str, fields: &Value) -> (Reply, Started) {
        let waiter = self.start("wait", fields);
        (self.hook(event, fields.clone()), waiter)
    }

    /// A Stop after which the loop rests, and the user reads `part`.
    #[track_caller]
    pub fn rests(&self, message: &str, part: &str) -> Started {
        let (reply, mut waiter) =
            self.with_waiter("stop", &json!({"prompt_id": "rests", "last_assistant_message": message}));
        reply.stops_with(part);
        waiter.stays();
        waiter
    }

    pub fn start(&self, event: &str, fields: &Value) -> Started {
        Started::new(&mut self.command(event), &self.input(fields.clone()))
    }

    pub fn uses(&self, tool: &str, input: &Value) -> Reply {
        self.hook("pre-tool-use", json!({"tool_name": tool, "tool_input": input}))
    }

    pub fn ends(&self) {
        self.hook("session-end", json!({})).is_silent();
    }

    pub fn transcribe(&self, entry: &Value) {
        let mut file = std::fs::OpenOptions::new().append(true).create(true).open(&self.transcript).unwrap();
        writeln!(file, "{entry}").unwrap();
    }

    pub fn transcribe_reply(&self, text: &str) {
        self.transcribe(
            &json!({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}),
        );
    }

    /// The user types while a turn runs.
    pub fn queues(&self, typed: &str) {
        self.transcribe(&json!({"type": "queue-operation", "operation": "enqueue", "content": typed}));
    }
}

#[derive(Debug)]
pub struct Reply(pub Value);

impl Reply {
    #[track_caller]
    pub fn of(run: &Run) -> Self {
        assert_eq!(run.code, 0, "a hook always exits 0: {}", run.err);
        Self(if run.out.is_empty() { Value::Null } else { serde_json::from_str(&run.out).unwrap() })
    }

    pub fn prompt(&self) -> Option<&str> {
        self.0["hookSpecificOutput"]["additionalContext"].as_str().or(self.0["reason"].as_str())
    }

    pub fn notice(&self) -> &str {
        self.0["systemMessage"].as_str().or(self.0["stopReason"].as_str()).unwrap_or_default()
    }

    #[track_caller]
    pub fn goes_on(self) -> Self {
        assert!(self.prompt().is_some(), "expected another turn: {}", self.0);
        self
    }

    /// Another turn follows, and the agent reads this.
    #[track_caller]
    pub fn prompts(self, part: &str) -> Self {
        assert_has(self.prompt().unwrap_or(self.notice()), part);
        self.goes_on()
    }

    #[track_caller]
    pub fn tells(self, part: &str) -> Self {
        assert_has(self.notice(), part);
        self
    }

    /// No turn follows, and the user reads this.
    #[track_caller]
    pub fn stops_with(self, part: &str) -> Self {
        assert!(self.prompt().is_none(), "expected no further turn: {}", self.0);
        self.tells(part)
    }

    #[track_caller]
    pub fn omits(self, part: &str) -> Self {
        assert!(!self.0.to_string().contains(part), "did not expect {part:?} in {}", self.0);
        self
    }

    #[track_caller]
    pub fn is_silent(&self) {
        assert_eq!(self.0, Value::Null);
    }
}

/// A hook or a command that is still running. Dropping it kills it.
pub struct Started(Option<Child>);

impl Started {
    pub fn new(command: &mut Command, input: &[u8]) -> Self {
        Self(Some(spawn(command, input)))
    }

    #[cfg(unix)]
    pub fn id(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    /// It is still there once it has had time to look again.
    #[track_caller]
    pub fn stays(&mut self) {
        std::thread::sleep(std::time::Duration::from_millis(800));
        if self.0.as_mut().unwrap().try_wait().unwrap().is_some() {
            let run = collect(self.0.take().unwrap());
            panic!("it left with {}: {}{}", run.code, run.out, run.err);
        }
    }

    #[track_caller]
    pub fn finish(mut self) -> Run {
        eventually("the hook ends", || self.0.as_mut().unwrap().try_wait().unwrap().is_some());
        collect(self.0.take().unwrap())
    }

    /// It wakes the agent, who reads `part`.
    #[track_caller]
    pub fn wakes(self, part: &str) -> String {
        let run = self.finish();
        assert_eq!(run.code, 2, "{}{}", run.out, run.err);
        assert_has(&run.err, part);
        run.err
    }

    /// It ends, and wakes nobody.
    #[track_caller]
    pub fn leaves(self) -> Reply {
        Reply::of(&self.finish())
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// Stands in for a session's process. It lives until it is dropped.
pub struct Host(Child);

impl Host {
    pub fn new() -> Self {
        Self(
            Command::new(RALPH)
                .args(["hook", "stop"])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    pub fn session<'a>(&self, project: &'a Project, id: &str) -> Session<'a> {
        project.session(id).with_env("CLAUDE_PID", &self.0.id().to_string())
    }

    /// A session with a person at the keyboard.
    pub fn attended<'a>(&self, project: &'a Project, id: &str) -> Session<'a> {
        self.session(project, id).with_env("CLAUDE_CODE_SESSION_ATTENDED", "1")
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}
