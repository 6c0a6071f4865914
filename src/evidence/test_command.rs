//! Guesses the command that runs a project's tests. The guess is offered to a person, and never run.

use std::path::Path;

use crate::sys::file;
use crate::sys::file::MIB;

/// A file of the project, a text that the file must hold, and the command. The first that fits
/// wins.
const SIGNS: [(&str, &str, &str); 13] = [
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("pytest.ini", "", "pytest"),
    ("pyproject.toml", "pytest", "pytest"),
    ("setup.cfg", "pytest", "pytest"),
    ("tox.ini", "", "tox"),
    ("pom.xml", "", "mvn test"),
    ("gradlew", "", "./gradlew test"),
    (".rspec", "", "bundle exec rspec"),
    ("Rakefile", "test", "bundle exec rake test"),
    ("mix.exs", "", "mix test"),
    ("Makefile", "\ntest:", "make test"),
    ("justfile", "\ntest:", "just test"),
];

pub fn find(project: &Path) -> Option<&'static str> {
    let read = |name: &str| file::read_text(&project.join(name), MIB).ok().flatten();
    let package =
        read("package.json").and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
    let script = package
        .as_ref()
        .and_then(|package| package["scripts"]["test"].as_str());
    // `npm init` writes a script that only says that there is no test.
    if script.is_some_and(|script| !script.contains("no test specified")) {
        let managers = [
            ("pnpm-lock.yaml", "pnpm test"),
            ("yarn.lock", "yarn test"),
            ("bun.lock", "bun run test"),
        ];
        let found = managers
            .into_iter()
            .find(|(lock_file, _)| project.join(lock_file).exists());
        return Some(found.map_or("npm test", |(_, command)| command));
    }
    let fits = |(name, sign, _): &(&str, &str, &str)| {
        read(name).is_some_and(|text| format!("\n{text}").contains(sign))
    };
    SIGNS.into_iter().find(fits).map(|(.., command)| command)
}
