//! What a project needs beyond its commits, and which of that a worktree lacks.

use crate::text::path::file_name;
use crate::text::words;

/// Each lockfile, with the command that installs from it. Of a project with several, the first is
/// suggested.
pub const LOCKFILES: [(&str, Option<&str>); 22] = [
    ("pnpm-lock.yaml", Some("pnpm install --frozen-lockfile")),
    ("yarn.lock", Some("yarn install --frozen-lockfile")),
    ("bun.lock", Some("bun install --frozen-lockfile")),
    ("bun.lockb", Some("bun install --frozen-lockfile")),
    ("package-lock.json", Some("npm ci")),
    ("npm-shrinkwrap.json", Some("npm ci")),
    ("deno.lock", Some("deno install --frozen")),
    ("uv.lock", Some("uv sync --locked")),
    ("poetry.lock", Some("poetry install")),
    ("pdm.lock", Some("pdm sync")),
    ("Pipfile.lock", Some("pipenv sync --dev")),
    ("Gemfile.lock", Some("bundle install")),
    ("composer.lock", Some("composer install")),
    ("mix.lock", Some("mix deps.get")),
    ("Podfile.lock", Some("pod install")),
    ("pubspec.lock", None),
    ("requirements*.txt", None),
    ("Cargo.lock", None),
    ("go.sum", None),
    ("gradle.lockfile", None),
    ("packages.lock.json", None),
    ("Package.resolved", None),
];

const PACKAGE_FOLDERS: [&str; 6] = ["node_modules", ".venv", "venv", "vendor", "deps", "Pods"];
const SETTINGS_FILES: [&str; 5] = [".env", ".envrc", ".npmrc", ".dev.vars", "local.properties"];

fn last_name(path: &str) -> &str {
    file_name(path.trim_end_matches('/'))
}

/// Whether an ignored path is where a package manager installs.
pub fn holds_packages(path: &str) -> bool {
    PACKAGE_FOLDERS.contains(&last_name(path))
}

fn holds_settings(path: &str) -> bool {
    let name = last_name(path);
    SETTINGS_FILES.contains(&name) || name.starts_with(".env.")
}

/// The set-up that suits a project, given a test of which files the project has.
pub fn suggested_setup(has_file: impl Fn(&str) -> bool) -> Option<&'static str> {
    let mut found = LOCKFILES.into_iter().filter(|(name, _)| has_file(name));
    found.find_map(|(_, command)| command)
}

/// Notes on those of the main checkout's ignored paths that a worktree is `missing` and will
/// probably need. A set-up is expected to install the packages.
pub fn lacking(missing: &[&str], has_setup: bool, suggestion: Option<&str>) -> Vec<String> {
    let those = |test: fn(&str) -> bool| -> Vec<&str> {
        let paths = missing.iter().filter(|path| test(path));
        paths.map(|path| path.trim_end_matches('/')).collect()
    };
    let (packages, settings) = (those(holds_packages), those(holds_settings));
    let mut notes = Vec::new();
    if !packages.is_empty() && !has_setup {
        notes.push(format!(
            "a worktree lacks {}. To install packages there, add --setup \"{}\".",
            words::list(&packages),
            suggestion.unwrap_or("COMMAND")
        ));
    }
    if !settings.is_empty() {
        notes.push(format!(
            "a worktree lacks {}. Ignored files are copied in if .worktreeinclude names them.",
            words::list(&settings)
        ));
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_packages_and_settings_are_missed() {
        let missing = [
            "dist/",
            "web/node_modules/",
            ".env.local",
            "a.log",
            ".envoy",
        ];
        let settings = "a worktree lacks .env.local. Ignored files are copied in if .worktreeinclude names them.";
        assert_eq!(
            lacking(&missing, false, Some("npm ci")),
            [
                "a worktree lacks web/node_modules. To install packages there, add --setup \"npm ci\".",
                settings
            ]
        );
        assert_eq!(lacking(&missing, true, None), [settings]);
        assert_eq!(lacking(&["target/"], false, None), [""; 0]);
    }

    #[test]
    fn the_suggestion_follows_the_lockfile() {
        let with = |files: &[&str]| suggested_setup(|name| files.contains(&name));
        assert_eq!(with(&["Cargo.lock", "package-lock.json"]), Some("npm ci"));
        assert_eq!(with(&["Cargo.lock"]), None);
    }
}
