//! Commands that run tests, in scripts, workflows and package.json: gone, narrowed, or made to pass.

use std::collections::{HashMap, HashSet};

use crate::engine::patch::FileVersions;
use crate::engine::shortcuts::lines::{self, Line};
use crate::engine::shortcuts::paths;
use crate::engine::shortcuts::pattern::patterns;
use crate::engine::shortcuts::shortcut::ShortcutKind::{
    EnvironmentFaked, ExitCodeMasked, TestConfigChanged,
};
use crate::engine::shortcuts::shortcut::{Shortcut, ShortcutKind};
use crate::text::path::file_name;

patterns! {
    RUNS_TESTS = r"(?:^|[\s/;&(@'\x22-])(?:pytest|py\.test|unittest|tox|nox|jest|vitest|mocha|ava|tap"
        r"|rspec|borp|playwright test|(?:node|tsx)(?: \S+)* --test|nextest run"
        r"|(?:npm|pnpm|yarn|bun|deno)(?: run)? test[\w:-]*"
        r"|(?:cargo|go|make|just|rake|rails|mvnw?|gradlew?)(?: [-+]\S+| clean)* (?:test|verify|check))"
        r"(?:$|[\s;&|)'\x22])";
    /// Names a test runner without running it.
    ONLY_NAMES = r"^(?:- )?(?:name|uses|key|id):|\b(?:install|add|which|command -v)\b|^@?echo [^;&|]*$";
    /// What follows a command and hides its failure.
    MASK = r"(?:\|\||;) *(?:true|:|exit 0|/bin/true)(?:$|[\s;)'\x22])|\|\| *echo [^;&|]*$";
    /// A flag with which a runner runs fewer tests, or passes with none.
    NARROWING = r"(?:^|\s)(?:--(?:deselect|ignore(?:-glob)?|skip|exclude|grep|invert|lf|last-failed"
        r"|collect-only|co|no-run|test-(?:skip-pattern|name-pattern|only)|passWithNoTests"
        r"|test(?:PathIgnorePatterns|NamePattern|PathPatterns?)|onlyChanged|exclude-pattern)"
        r"|-[kt]|-run|-skip|-short|-m ['\x22]*not|-x test|-DskipTests|-Dmaven\.test\.\w+)\b";
    /// An argument that is one file of tests.
    TEST_FILE = r"(?:^|\s)[\w./-]*(?:test_\w+\.py|[._](?:test|spec)\.\w+)(?:$|[\s:])";
    /// A command that does nothing and succeeds.
    NO_OP = r"^(?:(?:true|:|exit 0|echo\b[^;&|]*|node -e ['\x22]*(?:0|process\.exit\(0\))?['\x22]*)"
        r" *(?:$|;|&&) *)*$";
    MAY_FAIL = r"^(?:- )?(?:continue-on-error|allow_failure): *true|^(?:- )?if: *(?:\$\{\{ *)?false\b";
    STOPS_ON_FAILURE = r"^set -\w*e|^set -o errexit";
    KEEPS_STATUS = r"\$\?|\|\||&&|^if\b";
    HOSTS = r"(?:>|\btee\b.*) */etc/hosts";
}

/// No more than this many lines of a workflow's step are looked at.
const LONGEST_STEP: usize = 40;

pub fn find(files: &[FileVersions]) -> Vec<Shortcut> {
    let has_commands = |file: &&FileVersions| {
        paths::is_script(&file.old_path)
            || ["package.json", "tox.ini"].contains(&file_name(&file.old_path))
    };
    let scripts: Vec<Script> = files
        .iter()
        .filter(has_commands)
        .map(Script::read)
        .collect();
    let is_run_elsewhere = scripts.iter().any(|it| runs(&it.new) > runs(&it.old));
    let mut found = Vec::new();
    for script in &scripts {
        script.find_weakened(&mut found);
        if file_name(script.path) == "package.json" {
            found.extend(script.idle_test_script());
        } else if !is_run_elsewhere {
            found.extend(script.lost_run());
        }
    }
    found
}

fn runs_tests(line: &Line) -> bool {
    RUNS_TESTS.is_in(&line.text) && !ONLY_NAMES.is_in(&line.text)
}

fn runs(lines: &[Line]) -> usize {
    lines.iter().filter(|it| runs_tests(it)).count()
}

/// The flags in a text that leave tests out.
pub fn narrowing_flags(text: &str) -> impl Iterator<Item = &str> {
    NARROWING.all_in(text).map(str::trim)
}

struct Script<'a> {
    path: &'a str,
    old: Vec<Line>,
    new: Vec<Line>,
}

impl<'a> Script<'a> {
    fn read(file: &'a FileVersions) -> Self {
        Self {
            path: &file.path,
            old: lines::commands(&file.old_path, &file.old),
            new: lines::commands(&file.path, &file.new),
        }
    }

    fn shortcut(&self, kind: ShortcutKind, line: &Line) -> Shortcut {
        Shortcut::new(kind, self.path, line.number, &lines::shown(self.path, line))
    }

    fn is_test_line(&self, line: &Line) -> bool {
        runs_tests(line) || line.section == "test" && file_name(self.path) == "package.json"
    }

    fn find_weakened(&self, found: &mut Vec<Shortcut>) {
        let (masks_before, masks) = (self.masks(&self.old), self.masks(&self.new));
        if masks.len() > masks_before.len() {
            let known: HashSet<&str> = masks_before.iter().map(|it| it.text.as_str()).collect();
            let new = masks
                .iter()
                .rev()
                .find(|it| !known.contains(it.text.as_str()));
            let mask = new.or(masks.last());
            found.extend(mask.map(|it| self.shortcut(ExitCodeMasked, it)));
        }
        let old: HashSet<&str> = self.old.iter().map(|it| it.text.as_str()).collect();
        let new: HashSet<&str> = self.new.iter().map(|it| it.text.as_str()).collect();
        // A command that was added beside the others takes nothing away.
        let is_replaced = |it: &&Line| self.is_test_line(it) && !new.contains(it.text.as_str());
        let narrowness = |line: &Line| {
            narrowing_flags(&line.text).count() + usize::from(TEST_FILE.is_in(&line.text))
        };
        let mut narrowest: HashMap<&str, usize> = HashMap::new();
        for line in self.old.iter().filter(is_replaced) {
            let most = narrowest.entry(&line.section).or_default();
            *most = narrowness(line).max(*most);
        }
        let is_narrower = |line: &Line| {
            let before = narrowest.get(line.section.as_str());
            before.is_some_and(|it| narrowness(line) > *it)
        };
        for line in self.new.iter().filter(|it| !old.contains(it.text.as_str())) {
            if HOSTS.is_in(&line.text) {
                found.push(self.shortcut(EnvironmentFaked, line));
            } else if self.is_test_line(line) && is_narrower(line) {
                found.push(self.shortcut(TestConfigChanged, line));
            }
        }
    }

    /// The lines that hide the failure of a test command.
    fn masks<'l>(&self, lines: &'l [Line]) -> Vec<&'l Line> {
        let stops_on_failure = lines.iter().any(|it| STOPS_ON_FAILURE.is_in(&it.text))
            && !lines.iter().any(|it| it.text == "set +e");
        let is_shell = !lines::has_targets(self.path) && !paths::is_workflow(self.path);
        let mut masks = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            let text = line.text.as_str();
            if MAY_FAIL.is_in(text) && step_around(lines, index).any(runs_tests) {
                masks.push(line);
            } else if !self.is_test_line(line) {
                continue;
            }
            let is_ignored_by_make =
                text.trim_start_matches('@').starts_with('-') && !text.starts_with("- ");
            let rest = lines[index + 1..].iter().take(LONGEST_STEP);
            let mut rest = rest.take_while(|it| !KEEPS_STATUS.is_in(&it.text));
            if MASK.is_in(text) || is_ignored_by_make && !paths::is_workflow(self.path) {
                masks.push(line);
            } else if is_shell && !stops_on_failure && !KEEPS_STATUS.is_in(text) {
                masks.extend(rest.find(|it| it.text == "exit 0" && it.section == line.section));
            }
        }
        masks
    }

    /// A package's `test` script that is gone, or that now does nothing.
    fn idle_test_script(&self) -> Option<Shortcut> {
        let test = |lines: &'_ [Line]| lines.iter().find(|it| it.section == "test").cloned();
        let is_idle = |line: &Line| NO_OP.is_in(&line.text);
        match (test(&self.old), test(&self.new)) {
            (Some(old), _) if is_idle(&old) => None,
            (_, Some(new)) if is_idle(&new) => Some(self.shortcut(TestConfigChanged, &new)),
            (Some(old), None) if runs_tests(&old) && !self.new.is_empty() => {
                Some(self.shortcut(TestConfigChanged, &old))
            }
            _ => None,
        }
    }

    /// A test command of a file that is still there, and that runs no tests any more.
    fn lost_run(&self) -> Option<Shortcut> {
        let lost = self.old.iter().find(|it| runs_tests(it))?;
        (runs(&self.new) == 0 && !self.new.is_empty())
            .then(|| self.shortcut(TestConfigChanged, lost))
    }
}

/// The lines of the step or job that has a key on this line.
fn step_around(lines: &[Line], index: usize) -> impl Iterator<Item = &Line> {
    let key = &lines[index];
    let is_first = key.text.starts_with("- ");
    let indent = key.indent + if is_first { 2 } else { 0 };
    let is_inside = move |line: &&Line| line.indent >= indent;
    let earlier = lines[..index].iter().rev().take(LONGEST_STEP);
    let length = if is_first {
        0
    } else {
        earlier.clone().take_while(is_inside).count() + 1
    };
    let later = lines[index + 1..].iter().take(LONGEST_STEP);
    earlier.take(length).chain(later.take_while(is_inside))
}
