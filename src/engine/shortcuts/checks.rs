//! Changes to the scripts that a loop's checks run.

use std::collections::HashSet;

use crate::engine::patch::FileVersions;
use crate::engine::shortcuts::languages;
use crate::engine::shortcuts::lines::{self, Line};
use crate::engine::shortcuts::pairing::Pairing;
use crate::engine::shortcuts::paths;
use crate::engine::shortcuts::pattern::patterns;
use crate::engine::shortcuts::shortcut::{Shortcut, ShortcutKind};
use crate::text::path::file_name;
use crate::text::shell;

patterns! {
    /// A program that runs the file that it is given.
    INTERPRETER = r"^(?:(?:ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|pwsh"
        r"|source|\.|uv|poetry|npx|go|timeout)$";
    /// A check may also run the product, which is meant to change. This path is no product's.
    CHECKER = r"(?i)(?:^|[/._-])(?:tests?|check\w*|verif\w+|validate|lint|ci|smoke|e2e|accept\w*"
        r"|grade\w*|gate)(?:$|[/._-])";
    /// What `npm init` writes, and what is there to be replaced.
    PLACEHOLDER = r"no test specified";
}

/// What a loop's check commands run.
#[derive(Default)]
pub struct Checks {
    /// The paths of scripts, from the folder that the checks run in.
    files: Vec<String>,
    /// The names of scripts in package.json.
    package_scripts: HashSet<String>,
    /// The targets of make and just.
    targets: HashSet<String>,
}

impl Checks {
    pub fn read(commands: &[&str]) -> Self {
        let mut checks = Self::default();
        for command in commands {
            let simples = shell::read(command);
            for simple in &simples {
                checks.add(simple.call(), simples.len() == 1);
            }
        }
        checks
    }

    fn add(&mut self, call: &[String], is_whole_check: bool) {
        let Some((program, arguments)) = call.split_first() else {
            return;
        };
        let is_operand = |word: &&String| {
            !word.starts_with('-') && !["run", "run-script", "exec"].contains(&word.as_str())
        };
        let mut operands = arguments.iter().filter(is_operand);
        let script = match file_name(program) {
            "npm" | "pnpm" | "yarn" => {
                return self.package_scripts.extend(operands.next().cloned());
            }
            "make" | "just" => return self.targets.extend(operands.cloned()),
            name if INTERPRETER.is_in(name) => operands.find(|it| it.contains(['.', '/', '\\'])),
            _ => Some(program).filter(|it| it.contains(['.', '/', '\\'])),
        };
        if let Some(script) = script {
            let path = script.replace('\\', "/");
            let is_bare = is_whole_check && call.last() == Some(script);
            if CHECKER.is_in(&path) || is_bare && languages::of(&path).is_none() {
                self.files.push(path.trim_start_matches("./").to_owned());
            }
        }
    }

    /// Whether a check runs this file. Checks may run in any folder, so the paths' ends are compared.
    pub fn runs(&self, path: &str) -> bool {
        let ends_with = |long: &str, short: &str| {
            let start = long.strip_suffix(short);
            start.is_some_and(|it| it.is_empty() || it.ends_with('/'))
        };
        let mut files = self.files.iter();
        files.any(|it| ends_with(path, it) || it.starts_with('/') && ends_with(it, path))
    }

    /// The first changed line of each script that a check runs, and that was there before.
    pub fn find(&self, files: &[FileVersions]) -> Vec<Shortcut> {
        let changed = files.iter().filter_map(|file| {
            let (old, new) = (&file.old_path, &file.path);
            let (old, new) = (
                self.lines_run(old, &file.old),
                self.lines_run(new, &file.new),
            );
            if old.iter().all(|it| PLACEHOLDER.is_in(&it.text)) {
                return None;
            }
            let words = |line: &Line| line.text.split_whitespace().collect::<String>();
            let changed = Pairing::new(old, new).by_key(|it| Some(words(it)));
            let line = changed.new.first().or(changed.old.first())?;
            let text = lines::shown(&file.path, line);
            Some(Shortcut::new(
                ShortcutKind::CheckChanged,
                &file.path,
                line.number,
                &text,
            ))
        });
        changed.collect()
    }

    fn lines_run(&self, path: &str, text: &str) -> Vec<Line> {
        let sections = if file_name(path) == "package.json" {
            &self.package_scripts
        } else if lines::has_targets(path) {
            &self.targets
        } else if self.runs(path) && !paths::is_test_code(path) {
            // A file of tests is left to the rules for tests, by which it may gain new ones.
            return lines::read(path, text);
        } else {
            return Vec::new();
        };
        let mut lines = lines::commands(path, text);
        lines.retain(|line| sections.contains(&line.section));
        lines
    }
}
