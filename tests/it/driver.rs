//! Plays the host's part.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use crate::common::*;

pub const CLAIM: &str = "<promise>TASK_COMPLETE</promise>";

pub const PRD: &str = "Ralph/prd.json";

/// A check that passes once the file is there, in this platform's shell.
pub fn finds(name: &str) -> String {
    if cfg!(windows) {
        format!("if not exist {name} exit 1")
    } else {
        format!("test -e {name}")
    }
}

pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

fn spawn(command: &mut Command, input: &[u8]) -> Child {
    /// With this, Wine now and then fails to create a process.
    const INTERNAL_ERROR: Option<i32> = Some(1359);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let again = |error: std::io::Error, command: &mut Command| match error.raw_os_error() {
        INTERNAL_ERROR => command.spawn(),
        _ => Err(error),
    };
    let mut child = command
        .spawn()
        .or_else(|error| again(error, command))
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(input);
    child
}

pub fn run(command: &mut Command, input: &[u8]) -> Run {
    collect(spawn(command, input))
}

fn collect(child: Child) -> Run {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        code: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

impl Project {
    /// A command that sees nothing of the machine's own Ralph or Claude Code.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let is_needed = |name: &std::ffi::OsStr| {
            ["PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "TMP"]
                .iter()
                .any(|it| name.eq_ignore_ascii_case(it))
        };
        command
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| is_needed(name)));
        command
            .current_dir(&self.root)
            .env("HOME", &self.home)
            .env("RALPH_HOME", &self.home);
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
        self.write(
            PRD,
            format!(
                "{:#}",
                json!({"branchName": "ralph/shop", "userStories": stories})
            ),
        )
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
        let env = vec![(
            "CLAUDE_PROJECT_DIR".into(),
            self.root.to_str().unwrap().into(),
        )];
        Session {
            project: self,
            id: id.into(),
            transcript: self.outside(&format!("{id}.jsonl")),
            env,
        }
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
        self.hook(
            "post-tool-use",
            json!({"tool_name": "Skill", "tool_input": input}),
        )
    }

    pub fn stops(&self, message: &str) -> Reply {
        self.hook(
            "stop",
            json!({"prompt_id": "p", "last_assistant_message": message}),
        )
    }

    /// Starts an event's hook and the waiter at the same moment, as the host does.
    pub fn with_waiter(&self, event: &str, fields: &Value) -> (Reply, Started) {
        let waiter = self.start("wait", fields);
        (self.hook(event, fields.clone()), waiter)
    }

    /// A Stop after which the loop rests, and the user reads `part`.
    #[track_caller]
    pub fn rests(&self, message: &str, part: &str) -> Started {
        let (reply, mut waiter) = self.with_waiter(
            "stop",
            &json!({"prompt_id": "rests", "last_assistant_message": message}),
        );
        reply.stops_with(part);
        waiter.stays();
        waiter
    }

    pub fn start(&self, event: &str, fields: &Value) -> Started {
        let mut started = Started::new(&mut self.command(event), &self.input(fields.clone()));
        started.place = (event == "wait").then(|| {
            self.project
                .home
                .join(format!("sessions/{}.waiter", self.id))
        });
        started
    }

    pub fn uses(&self, tool: &str, input: &Value) -> Reply {
        self.hook(
            "pre-tool-use",
            json!({"tool_name": tool, "tool_input": input}),
        )
    }

    pub fn ends(&self) {
        self.hook("session-end", json!({})).is_silent();
    }

    pub fn transcribe(&self, entry: &Value) {
        let mut file = std::fs::OpenOptions::new()
            .append(true)
            .create(true)
            .open(&self.transcript)
            .unwrap();
        writeln!(file, "{entry}").unwrap();
    }

    pub fn transcribe_reply(&self, text: &str) {
        self.transcribe(
            &json!({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}),
        );
    }

    /// The user types while a turn runs.
    pub fn queues(&self, typed: &str) {
        self.transcribe(
            &json!({"type": "queue-operation", "operation": "enqueue", "content": typed}),
        );
    }
}

#[derive(Debug)]
pub struct Reply(pub Value);

impl Reply {
    #[track_caller]
    pub fn of(run: &Run) -> Self {
        assert_eq!(run.code, 0, "a hook always exits 0: {}", run.err);
        Self(if run.out.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(&run.out).unwrap()
        })
    }

    pub fn prompt(&self) -> Option<&str> {
        self.0["hookSpecificOutput"]["additionalContext"]
            .as_str()
            .or(self.0["reason"].as_str())
    }

    pub fn notice(&self) -> &str {
        self.0["systemMessage"]
            .as_str()
            .or(self.0["stopReason"].as_str())
            .unwrap_or_default()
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
        assert!(
            self.prompt().is_none(),
            "expected no further turn: {}",
            self.0
        );
        self.tells(part)
    }

    /// The hook says something, and `part` is not in it.
    #[track_caller]
    pub fn omits(self, part: &str) -> Self {
        assert!(
            !self.0.is_null(),
            "expected a reply without {part:?}, but the hook was silent"
        );
        assert!(
            !self.0.to_string().contains(part),
            "did not expect {part:?} in {}",
            self.0
        );
        self
    }

    #[track_caller]
    pub fn is_silent(&self) {
        assert_eq!(self.0, Value::Null);
    }
}

/// A hook or a command that is still running. Dropping it kills it.
pub struct Started {
    child: Option<Child>,
    /// The file that a waiter locks for as long as it is its session's waiter.
    place: Option<PathBuf>,
}

impl Started {
    pub fn new(command: &mut Command, input: &[u8]) -> Self {
        Self {
            child: Some(spawn(command, input)),
            place: None,
        }
    }

    #[cfg(unix)]
    pub fn id(&self) -> u32 {
        self.child.as_ref().unwrap().id()
    }

    /// The waiter has taken its place, has looked at the loop since this call, and is still there.
    #[track_caller]
    pub fn stays(&mut self) {
        self.looks(ENOUGH_LOOKS);
    }

    /// The waiter has taken its place, and is still there after this many more looks.
    #[track_caller]
    pub fn looks(&mut self, times: u32) {
        let place = self.place.as_ref().expect("only a waiter looks at a loop");
        let child = self.child.as_mut().unwrap();
        eventually("the waiter takes its place", || {
            has_ended(child) || is_locked(place)
        });
        await_looks(child, times);
        if has_ended(child) {
            let run = collect(self.child.take().unwrap());
            panic!("the waiter left with {}: {}{}", run.code, run.out, run.err);
        }
    }

    #[track_caller]
    pub fn finish(mut self) -> Run {
        eventually("the hook ends", || has_ended(self.child.as_mut().unwrap()));
        collect(self.child.take().unwrap())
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
        if let Some(child) = &mut self.child {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

fn has_ended(child: &mut Child) -> bool {
    child.try_wait().unwrap().is_some()
}

/// Whether another process has locked the file. A waiter that meets this probe's lock tries again.
fn is_locked(path: &Path) -> bool {
    let Ok(file) = std::fs::File::options().read(true).write(true).open(path) else {
        return false;
    };
    match file.try_lock() {
        Ok(()) => {
            // On Unix closing is not enough: a child that another test is just starting shares the
            // open file.
            if cfg!(unix) {
                file.unlock().unwrap();
            }
            false
        }
        Err(std::fs::TryLockError::WouldBlock) => true,
        Err(std::fs::TryLockError::Error(error)) => {
            panic!("cannot lock {}: {error}", path.display())
        }
    }
}

/// The first look may have begun earlier, so this many hold two whole ones.
pub const ENOUGH_LOOKS: u32 = 3;

/// Returns when a process that waits on a loop has looked at the loop this many times, or has ended.
///
/// A look is a burst of reads, after which the process sleeps. Only Linux shows a process's reads. Elsewhere
/// this allows the time that the looks take, and so does not notice a process that hangs.
#[track_caller]
pub fn await_looks(child: &mut Child, times: u32) {
    const LOOK_EVERY: Duration = Duration::from_millis(300);
    // Wine shows the machine's /proc, but has process ids of its own.
    if !cfg!(target_os = "linux") || !Path::new("/proc/self/io").exists() {
        return std::thread::sleep(LOOK_EVERY * times);
    }
    let pid = child.id();
    let about =
        |name: &str| std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
    let reads = || {
        about("io")
            .lines()
            .find_map(|line| line.strip_prefix("syscr: ")?.parse::<u64>().ok())
    };
    let deadline = Instant::now() + Duration::from_secs(40);
    let (mut looks, mut after_last_look) = (0, reads());
    while looks < times && !has_ended(child) {
        assert!(
            Instant::now() < deadline,
            "the process looked at its loop {looks} of {times} times"
        );
        let before = reads();
        std::thread::sleep(Duration::from_millis(10));
        if before > after_last_look && about("stat").contains(") S ") && reads() == before {
            (looks, after_last_look) = (looks + 1, before);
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
        project
            .session(id)
            .with_env("CLAUDE_PID", &self.0.id().to_string())
    }

    /// A session with a person at the keyboard.
    pub fn attended<'a>(&self, project: &'a Project, id: &str) -> Session<'a> {
        self.session(project, id)
            .with_env("CLAUDE_CODE_SESSION_ATTENDED", "1")
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}
