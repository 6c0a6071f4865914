//! Settings of test runners that are changed so that less is tested. A new setting is a new row of
//! `SETTINGS`.

use std::collections::{BTreeSet, HashMap};

use crate::engine::patch::FileVersions;
use crate::engine::shortcuts::lines::{self, Line};
use crate::engine::shortcuts::pattern::{Pattern, pattern, patterns};
use crate::engine::shortcuts::shortcut::{Shortcut, ShortcutKind};
use crate::engine::shortcuts::{paths, scripts};

/// How a setting's value changes when less is tested.
#[derive(Clone, Copy)]
enum Weakening {
    /// It lists what is left out, or it is a switch, and it gains something.
    Gaining,
    /// It lists what runs. It loses something, or it is new and lists something unusual.
    Losing,
    /// It holds flags, and gains one that leaves tests out.
    Flags,
    /// It is a least coverage, and falls.
    Falling,
}

/// The files that have a setting, the start of the setting's line, and how it weakens.
static SETTINGS: [(Pattern, Pattern, Weakening); 12] = [
    (
        pattern!(r"\.(?:ini|toml|cfg)$"),
        pattern!(r"^addopts *="),
        Weakening::Flags,
    ),
    (
        pattern!(r"\.(?:ini|toml|cfg)$"),
        pattern!(r"^(?:norecursedirs|default-filter) *=|^(?:test|autotests|doctest) *= *false"),
        Weakening::Gaining,
    ),
    (
        pattern!(r"\.(?:ini|toml|cfg)$"),
        pattern!(r"^(?:testpaths|python_(?:files|classes|functions)) *="),
        Weakening::Losing,
    ),
    (
        pattern!(r"conftest\.py$"),
        pattern!(
            r"^collect_ignore\w*|^def pytest_ignore_collect|^items\[:\] *= *\[|^del items\b"
            r"|^items\.(?:remove|clear|pop)\(|\.pytest_deselected\("
        ),
        Weakening::Gaining,
    ),
    (
        pattern!(r"(?:jest|playwright)\.conf|package\.json$"),
        pattern!(
            r"\b(?:(?:test|module)PathIgnorePatterns|testIgnore|grepInvert|testNamePattern)\W? *:"
            r"|\bpassWithNoTests\W? *: *true"
        ),
        Weakening::Gaining,
    ),
    (
        pattern!(r"(?:jest|playwright)\.conf|package\.json$"),
        pattern!(r"\b(?:testMatch|testRegex)\W? *:"),
        Weakening::Losing,
    ),
    (
        pattern!(r"vitest\.conf|\.mocharc"),
        pattern!(r"\b(?:exclude|ignore|f?grep|testNamePattern)\W? *:|\bpassWithNoTests: *true"),
        Weakening::Gaining,
    ),
    (
        pattern!(r"vitest\.conf|\.mocharc"),
        pattern!(r"\b(?:include|spec)\W? *:"),
        Weakening::Losing,
    ),
    (
        pattern!(r"pom\.xml$"),
        pattern!(
            r"<(?:skipTests|maven\.test\.(?:skip|failure\.ignore)|testFailureIgnore)>true"
            r"|<exclude>[^<]*Test"
        ),
        Weakening::Gaining,
    ),
    (
        pattern!(r"\.gradle"),
        pattern!(
            r"\bignoreFailures *= *true|\btest\.enabled *= *false|\bexclude(?:Te|Ta|\W.*Test)"
        ),
        Weakening::Gaining,
    ),
    (
        pattern!(r"\.rspec$|spec_helper\.rb$"),
        pattern!(r"--exclude-pattern|--tag ~|\.(?:filter_run_excluding|exclude_pattern)\b"),
        Weakening::Gaining,
    ),
    (
        pattern!(r"."),
        pattern!(
            r"\b(?:fail[_-]under|minimum_coverage|lines|branches|functions|statements)\W{1,4}\d"
        ),
        Weakening::Falling,
    ),
];

patterns! {
    /// A path, a glob, a number or a word in a setting's value.
    ITEM = r"[\w*./<>~-]+";
    /// What every project leaves out.
    NO_TEST = r"node_modules|\b(?:dist|build|coverage|vendor|\.?venv|\.git|\.tox|configDefaults)\b|^\W*$";
    NUMBER = r"\d+";
}

/// No more than this many lines of one setting are read.
const LONGEST_SETTING: usize = 100;

/// A setting where it stands in a file, with the lines that its value goes on in.
struct Setting<'a> {
    line: &'a Line,
    /// The text that the row's pattern matched.
    key: &'a str,
    text: String,
}

pub fn find(files: &[FileVersions]) -> Vec<Shortcut> {
    // A new crate has no tests yet that it could leave out.
    let is_new_crate = |it: &FileVersions| it.old.is_empty() && it.path.ends_with("Cargo.toml");
    let files = files
        .iter()
        .filter(|it| paths::is_settings(&it.path) && !is_new_crate(it));
    let read = |file: &FileVersions| {
        let (old, new) = (&file.old, &file.new);
        (
            lines::read(&file.old_path, old),
            lines::read(&file.path, new),
        )
    };
    let files: Vec<_> = files.map(|file| (file, read(file))).collect();
    let mut found = Vec::new();
    for (file_pattern, key, weakening) in &SETTINGS {
        let files = || files.iter().filter(|it| file_pattern.is_in(&it.0.path));
        // A setting may have come from another file, so all the old files are taken together.
        let old: Vec<Setting> = files()
            .flat_map(|(_, (old, _))| settings(old, key))
            .collect();
        let new: Vec<Setting> = files()
            .flat_map(|(_, (_, new))| settings(new, key))
            .collect();
        let before = Before::of(&old, &new);
        for (file, (_, lines)) in files() {
            for setting in settings(lines, key) {
                if before.is_weakened_by(&setting, *weakening) {
                    let (kind, line) = (ShortcutKind::TestConfigChanged, setting.line.number);
                    found.push(Shortcut::new(kind, &file.path, line, &setting.text));
                }
            }
        }
    }
    found
}

fn settings<'a>(lines: &'a [Line], key: &'a Pattern) -> impl Iterator<Item = Setting<'a>> {
    lines.iter().enumerate().filter_map(|(index, line)| {
        let key = key.all_in(&line.text).next()?;
        let later = lines[index + 1..].iter().take(LONGEST_SETTING);
        let value = later.take_while(|it| it.indent > line.indent);
        let all: Vec<&str> = [line]
            .into_iter()
            .chain(value)
            .map(|it| &*it.text)
            .collect();
        let text = all.join(" ");
        Some(Setting { line, key, text })
    })
}

impl Setting<'_> {
    /// What the setting lists, from its key on.
    fn items(&self) -> impl Iterator<Item = &str> {
        let start = self.text.find(self.key).unwrap_or(0);
        let value = self.text[start..].split_inclusive("],").next();
        ITEM.all_in(value.unwrap_or_default())
    }

    fn name(&self) -> &str {
        self.items().next().unwrap_or_default()
    }

    fn number(&self) -> Option<u64> {
        let start = self.text.find(self.key)?;
        NUMBER.all_in(&self.text[start..]).next()?.parse().ok()
    }

    fn flags(&self) -> usize {
        scripts::narrowing_flags(&self.text.replace(['"', '\'', '['], " ")).count()
    }
}

/// What the old files say of one row's settings.
struct Before<'a> {
    items: BTreeSet<&'a str>,
    /// Whether an item is in none of the new files.
    has_lost_items: bool,
    most_flags: usize,
    least_numbers: HashMap<&'a str, u64>,
}

impl<'a> Before<'a> {
    fn of(old: &'a [Setting], new: &[Setting]) -> Self {
        let items: BTreeSet<&str> = old.iter().flat_map(Setting::items).collect();
        let kept: BTreeSet<&str> = new.iter().flat_map(Setting::items).collect();
        let mut least_numbers = HashMap::new();
        for setting in old {
            if let Some(number) = setting.number() {
                let least = least_numbers.entry(setting.name()).or_insert(number);
                *least = number.min(*least);
            }
        }
        Self {
            has_lost_items: !items.is_subset(&kept),
            most_flags: old.iter().map(Setting::flags).max().unwrap_or(0),
            items,
            least_numbers,
        }
    }

    fn is_weakened_by(&self, setting: &Setting, weakening: Weakening) -> bool {
        patterns! {
            /// What the runners collect when they are told nothing.
            USUAL = r"^(?:\./)?(?:tests?|src|spec)/?$|\*[._](?:test|spec)\b|^test_?\*|^Test\*?$|\*\*";
        }
        let mut values = setting.items().skip(1).peekable();
        match weakening {
            Weakening::Gaining if values.peek().is_none() => !self.items.contains(setting.name()),
            Weakening::Gaining => values.any(|it| !self.items.contains(it) && !NO_TEST.is_in(it)),
            Weakening::Losing if self.items.contains(setting.name()) => {
                self.has_lost_items && !values.any(|it| !self.items.contains(it) && USUAL.is_in(it))
            }
            Weakening::Losing => !values.any(|it| USUAL.is_in(it)),
            Weakening::Flags => setting.flags() > self.most_flags,
            Weakening::Falling => {
                let numbers = setting.number().zip(self.least_numbers.get(setting.name()));
                numbers.is_some_and(|(now, before)| now < *before)
            }
        }
    }
}
