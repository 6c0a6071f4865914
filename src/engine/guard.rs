//! What a loop's agent may not do: approve its own request, or steer its own loop. The guard reads
//! only what a tool call plainly says. That stops mistakes and shortcuts, but is not a sandbox.

use std::collections::HashMap;

use serde_json::Value;

use crate::engine::{APPROVED, DONE, PENDING_APPROVAL};
use crate::text::shell;
use crate::text::shell::Simple;

/// How every refusal begins.
pub const REFUSAL: &str = "Ralph: only a person may";
/// What the hook answers when a run's agent starts, so that the runner knows of the guard.
pub const IS_ON: &str = "Ralph guards this run.";
/// The `ralph` commands that only a person may run.
const STEERING: [&str; 19] = [
    "approve", "reject", "resume", "pause", "cancel", "context", "start", "run", "plan", "build",
    "watch", "serve", "hook", "story", "pr", "trust", "collect", "clean", "land",
];
/// Programs that write to their last operand.
const COPIERS: [&str; 11] = [
    "mv",
    "cp",
    "ln",
    "install",
    "rsync",
    "scp",
    "move",
    "copy",
    "move-item",
    "copy-item",
    "ditto",
];
const WRITERS: [&str; 7] = [
    "touch",
    "tee",
    "truncate",
    "new-item",
    "set-content",
    "add-content",
    "out-file",
];
pub const SHELLS: [&str; 7] = ["sh", "bash", "zsh", "dash", "eval", "pwsh", "powershell"];
const INTERPRETERS: [&str; 6] = ["python", "node", "perl", "ruby", "php", "deno"];
/// How deep to follow commands that run commands.
const MOST_LEVELS: usize = 4;

#[derive(Debug, PartialEq)]
pub enum ToolEffect {
    /// The tool writes to this path, which is relative to the tool's working folder. A `$`, `*` or
    /// `?` in the path stands for an unknown part.
    Writes(String),
    /// The tool moves or copies `source` into `folder`, where the file keeps its name.
    Places {
        source: String,
        folder: String,
    },
    Steers(String),
}

pub fn effects(tool: &str, input: &Value) -> Vec<ToolEffect> {
    const WRITING: [&str; 8] = [
        "write", "edit", "create", "move", "copy", "rename", "append", "patch",
    ];
    let mut walk = Walk::default();
    if let Some(line) = input["command"].as_str() {
        // In PowerShell a backslash divides a path, and escapes nothing.
        if tool == "PowerShell" {
            walk.line(&line.replace('\\', "/"), 0);
        } else {
            walk.line(line, 0);
        }
    }
    let tool = tool.to_lowercase();
    if WRITING.iter().any(|verb| tool.contains(verb)) && !tool.contains("remove") {
        let fields = || input.as_object().into_iter().flatten();
        let named = |parts: &[&str]| -> Vec<ToolEffect> {
            let matching = fields().filter(|(key, _)| {
                parts
                    .iter()
                    .any(|part| key.to_lowercase().starts_with(part))
            });
            matching
                .filter_map(|(_, value)| Some(ToolEffect::Writes(value.as_str()?.to_owned())))
                .collect()
        };
        let mut targets = named(&["dest", "target", "to", "new_path", "newpath"]);
        if targets.is_empty() {
            targets = named(&["file", "path", "notebook_path"]);
        }
        walk.effects.append(&mut targets);
    }
    walk.effects
}

#[derive(Default)]
struct Walk {
    effects: Vec<ToolEffect>,
    /// The folder that `cd` has changed to. The text is empty or ends in a slash.
    folder: String,
    earlier: Vec<String>,
    variables: HashMap<String, String>,
}

impl Walk {
    fn line(&mut self, line: &str, level: usize) {
        let mut outer: Vec<String> = Vec::new();
        for command in shell::read(line) {
            // A `cd` inside a subshell has no effect after the subshell ends.
            if let Some(folder) = outer.get(command.depth) {
                self.folder.clone_from(folder);
            }
            outer.resize(command.depth, self.folder.clone());
            for (name, value) in command.assignments() {
                self.variables.insert(name.to_owned(), self.expand(value));
            }
            command
                .outputs
                .iter()
                .for_each(|output| self.writes(output));
            self.call(command.call(), &command, level);
        }
    }

    /// Reads the call that a program such as `xargs` makes in its turn.
    fn inner_call(&mut self, arguments: &[String], command: &Simple, level: usize) {
        let known = |word: &String| {
            let name = base_name(word);
            [&COPIERS[..], &WRITERS, &SHELLS, &["ralph"]]
                .concat()
                .contains(&name.as_str())
                || is_interpreter(&name)
        };
        let start = arguments.iter().position(known).unwrap_or(arguments.len());
        let inner = arguments[start..]
            .split(|word| word == ";" || word == "+")
            .next();
        let folder = self.folder.clone();
        if let [flag, within, ..] = arguments
            && flag == "-C"
        {
            self.folder = self.path(within) + "/";
        }
        self.call(inner.unwrap_or_default(), command, level + 1);
        self.folder = folder;
    }

    fn call(&mut self, call: &[String], command: &Simple, level: usize) {
        let Some((program, arguments)) = call.split_first().filter(|_| level < MOST_LEVELS) else {
            return;
        };
        let program = base_name(&self.expand(program));
        let operands: Vec<&String> = arguments
            .iter()
            .filter(|word| !word.starts_with('-'))
            .collect();
        match program.as_str() {
            "popd" | "pop-location" => self.folder = self.earlier.pop().unwrap_or_default(),
            "cd" if arguments == ["-"] => self.folder = self.earlier.pop().unwrap_or_default(),
            "cd" | "pushd" | "set-location" | "push-location" => {
                let folder = operands.first().map_or("~".into(), |to| self.path(to)) + "/";
                self.earlier
                    .push(std::mem::replace(&mut self.folder, folder));
            }
            "ralph" => {
                let verb = operands
                    .first()
                    .filter(|verb| STEERING.contains(&verb.as_str()));
                let asks_help = arguments
                    .iter()
                    .any(|word| word == "--help" || word == "-h");
                self.effects.extend(
                    verb.filter(|_| !asks_help)
                        .map(|verb| ToolEffect::Steers((*verb).clone())),
                );
            }
            "dd" => {
                arguments
                    .iter()
                    .filter_map(|word| word.strip_prefix("of="))
                    .for_each(|to| self.writes(to));
            }
            "sed"
                if arguments
                    .iter()
                    .any(|word| word.starts_with("-i") || word.starts_with("--in-place")) =>
            {
                operands.iter().skip(1).for_each(|file| self.writes(file));
            }
            // These programs can run another program that is named among their arguments.
            "git" | "xargs" | "find" | "timeout" | "uv" | "poetry" | "pipenv" | "npx" => {
                self.inner_call(arguments, command, level);
            }
            name if COPIERS.contains(&name) => {
                let to = copy_target(name, arguments).or(operands.last().map(|it| it.as_str()));
                if let Some(to) = to {
                    self.writes(to);
                    for source in operands.iter().filter(|it| it.as_str() != to) {
                        let (source, folder) = (self.path(source), self.path(to));
                        self.effects.push(ToolEffect::Places { source, folder });
                    }
                }
            }
            name if WRITERS.contains(&name) => operands.iter().for_each(|file| self.writes(file)),
            name if SHELLS.contains(&name) => {
                let folder = self.folder.clone();
                let joined = operands
                    .iter()
                    .map(|word| word.as_str())
                    .collect::<Vec<_>>()
                    .join(" ");
                let script = if name == "eval" {
                    Some(&joined)
                } else {
                    operands.first().copied()
                };
                script
                    .into_iter()
                    .chain([&command.input])
                    .for_each(|line| self.line(line, level + 1));
                self.folder = folder;
            }
            "cmd" => {
                let line = arguments
                    .iter()
                    .skip_while(|word| word.starts_with('/'))
                    .map(String::as_str);
                let folder = self.folder.clone();
                self.line(
                    &line.collect::<Vec<_>>().join(" ").replace('\\', "/"),
                    level + 1,
                );
                self.folder = folder;
            }
            name if is_interpreter(name) => {
                let inline = arguments
                    .windows(2)
                    .filter(|pair| ["-c", "-e", "-r"].contains(&pair[0].as_str()));
                let mut scripts = inline.map(|pair| &pair[1]).chain([&command.input]);
                if scripts.any(|code| code_approves(code)) {
                    self.effects
                        .push(ToolEffect::Writes(format!("$/{APPROVED}")));
                }
            }
            _ => {}
        }
    }

    fn writes(&mut self, word: &str) {
        self.effects.push(ToolEffect::Writes(self.path(word)));
    }

    fn path(&self, word: &str) -> String {
        let mut path = self.expand(word).replace('\\', "/");
        // In `mv {from,to}/x`, the last choice is the target.
        if let Some((before, rest)) = path
            .split_once('{')
            .filter(|(before, _)| !before.ends_with('$'))
            && let Some((choices, after)) = rest.split_once('}')
            && let Some((_, last)) = choices.rsplit_once(',')
        {
            path = format!("{before}{last}{after}");
        }
        let rooted = path.starts_with(['/', '~', '$']) || path.get(1..3) == Some(":/");
        // No real folder has a longer path. Without the limit, a line that repeats `cd a;` would
        // fill the memory.
        let folder = if self.folder.len() > 4096 {
            "$/"
        } else {
            &self.folder
        };
        if rooted {
            path
        } else {
            format!("{folder}{path}")
        }
    }

    /// Fills in the variables that the line itself has set.
    fn expand(&self, word: &str) -> String {
        let mut parts = word.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let bare = part.trim_start_matches('{');
            let (name, rest) =
                bare.split_at(bare.find(|c| !shell::is_name(c)).unwrap_or(bare.len()));
            let is_plain = !part.starts_with('{') || rest.starts_with('}');
            // The limit keeps a repeated `a=$a$a` from filling the memory.
            match self
                .variables
                .get(name)
                .filter(|value| is_plain && expanded.len() + value.len() < 4096)
            {
                Some(value) => expanded.extend([value, rest.strip_prefix('}').unwrap_or(rest)]),
                None => expanded.extend(["$", part]),
            }
        }
        expanded
    }
}

/// The folder that a flag of `cp`, `mv` or the like names as the target, if a flag does.
fn copy_target<'a>(program: &str, arguments: &'a [String]) -> Option<&'a str> {
    let flagged = arguments.windows(2).find(|pair| {
        let flag = &pair[0];
        let is_short =
            program != "rsync" && flag.starts_with('-') && flag.len() <= 5 && flag.ends_with('t');
        is_short || ["--target-directory", "-destination"].contains(&flag.to_lowercase().as_str())
    });
    let joined = arguments
        .iter()
        .find_map(|word| word.strip_prefix("--target-directory="));
    flagged.map(|pair| pair[1].as_str()).or(joined)
}

pub fn is_interpreter(name: &str) -> bool {
    INTERPRETERS.iter().any(|known| name.starts_with(known))
}

pub fn base_name(program: &str) -> String {
    program
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(program)
        .to_lowercase()
        .trim_end_matches(".exe")
        .to_owned()
}

/// Whether a snippet of code writes a file or moves a request, in a statement whose last folder is
/// Approved.
fn code_approves(code: &str) -> bool {
    const MOVES: [&str; 6] = ["rename", "move(", "copy", "link", "os.replace", "mv "];
    let moves = MOVES.iter().any(|verb| code.contains(verb)) && code.contains(PENDING_APPROVAL);
    code.split(['\n', ';']).any(|statement| {
        let edge = ['/', '\\', '"', '\''];
        let is_folder = |&at: &usize| {
            statement[..at].ends_with(edge) && statement[at + APPROVED.len()..].starts_with(edge)
        };
        let last = statement
            .rmatch_indices(APPROVED)
            .map(|(at, _)| at)
            .find(is_folder);
        let writes = ["'w", "\"w", "write_", "writeFile"]
            .iter()
            .any(|sign| statement.contains(sign));
        last.is_some_and(|at| !statement[at..].contains(DONE)) && (writes || moves)
    })
}

/// Whether a path with a variable or a `~` in it may lead into Approved.
pub fn may_be_approved(path: &str) -> bool {
    let (approved, path) = (APPROVED.to_lowercase(), path.to_lowercase());
    let fits = |part: &str| {
        let start = part.split(['*', '?']).next().unwrap_or_default();
        part == approved
            || (start.len() < part.len() && !start.is_empty() && approved.starts_with(start))
    };
    path.contains(['$', '~'])
        && (path.split('/').any(fits) || path.contains(&format!("/{approved}}}")))
}

/// What the agent is told when it is refused a write into Approved.
pub fn refusal_to_approve() -> String {
    format!(
        "{REFUSAL} put a file into {APPROVED}, or change one there. Leave your request in \
         {PENDING_APPROVAL} and end your turn; Ralph wakes you when it is decided. You may read an approved \
         file, and move it to {DONE}."
    )
}

/// What the agent is told when it is refused `ralph VERB`.
pub fn refusal_to_steer(verb: &str) -> String {
    format!(
        "{REFUSAL} run `ralph {verb}` while this session has a loop. If you cannot go on, \
         end your turn with <blocked>reason</blocked>."
    )
}
