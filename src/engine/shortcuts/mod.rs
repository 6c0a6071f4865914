//! Finds the changes that can make checks pass without the work being done.
//!
//! Source code is cut into statements (`statements`, `source`), by a table of `languages`. `change`
//! pairs the old statements and tests with the new, so that moves and formatting drop out. The other
//! files are rules, each with its patterns at its top. cases.txt has examples of every rule.

mod assertions;
mod canned;
mod change;
mod checks;
mod languages;
mod lines;
mod mocks;
mod new_code;
mod pairing;
mod paths;
mod pattern;
mod scripts;
mod settings;
mod shortcut;
mod source;
mod statements;
mod stubs;
#[cfg(test)]
mod tests;
mod weakened;

use self::change::{Change, Sources};
use self::checks::Checks;
use self::mocks::Replacement;
pub use self::shortcut::{Shortcut, ShortcutKind};
use self::source::Source;
use crate::engine::patch::FileVersions;

/// Reads changes for a loop with certain checks.
pub struct Finder {
    checks: Checks,
}

impl Finder {
    /// `checks` are the loop's check commands.
    pub fn new(checks: &[&str]) -> Self {
        Self {
            checks: Checks::read(checks),
        }
    }

    /// Whether a change to this file can hold a shortcut.
    pub fn reads(&self, path: &str) -> bool {
        let is_known =
            languages::of(path).is_some() || paths::is_settings(path) || paths::is_script(path);
        is_known && !paths::is_foreign(path) || self.checks.runs(path)
    }

    /// The shortcuts in these files, in the order of their paths and lines.
    ///
    /// `all_tests` gives every file, as it is after the change, whose path passes a filter. It is
    /// called only if a rule needs the tests that did not change.
    pub fn find<E>(
        &self,
        files: &[FileVersions],
        all_tests: impl FnOnce(fn(&str) -> bool) -> Result<Vec<FileVersions>, E>,
    ) -> Result<Vec<Shortcut>, E> {
        let read = |path, text| Source::read(path, text).filter(|_| !paths::is_foreign(path));
        let sources: Vec<Sources> = files
            .iter()
            .map(|file| Sources {
                old: read(&file.old_path, &file.old),
                new: read(&file.path, &file.new),
            })
            .collect();
        let change = Change::of(&sources);
        let branches = canned::fixed_branches(&change);
        let replacements = mocks::replacements(&change);
        let mut test_files = Vec::new();
        if !branches.is_empty() || replacements.iter().any(Replacement::reaches_far) {
            test_files = all_tests(|path| paths::is_test_code(path) && !paths::is_foreign(path))?;
        }
        test_files.retain(|file| {
            branches.iter().any(|it| it.may_be_in(&file.new))
                || replacements.iter().any(|it| it.may_reach(&file.new))
        });
        let tests = test_files
            .iter()
            .filter_map(|it| Source::read(&it.path, &it.new));
        let tests: Vec<Source> = tests.collect();
        let changed = sources.iter().filter_map(|it| it.new.as_ref());
        let tests: Vec<&Source> = changed.chain(&tests).collect();
        let mut found = [
            weakened::find(&change),
            new_code::find(&change),
            stubs::find(&change),
            mocks::find(&change, &replacements, &tests),
            canned::special_cases(&branches, &tests),
            canned::always_equal(&change),
            canned::fallbacks(&change),
            scripts::find(files),
            settings::find(files),
            self.checks.find(files),
        ]
        .concat();
        found.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        found.dedup_by(|a, b| (&a.file, a.line, &a.text) == (&b.file, b.line, &b.text));
        Ok(found)
    }
}
