//! What Ralph needs to know of the user's settings for Gemini CLI.

use std::path::{Path, PathBuf};

use jsonc_parser::{CollectOptions, ParseOptions};
use serde_json::Value;

use crate::sys::env;

const LOGIN_VARIABLES: [&str; 6] = [
    "GEMINI_API_KEY",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_GENAI_USE_VERTEXAI",
    "GOOGLE_GENAI_USE_GCA",
    "GEMINI_CLI_USE_COMPUTE_ADC",
    "CLOUD_SHELL",
];
const SYSTEM_FOLDER: &str = if cfg!(windows) {
    r"C:\ProgramData\gemini-cli"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli"
} else {
    "/etc/gemini-cli"
};

fn home() -> PathBuf {
    env::path("GEMINI_CLI_HOME")
        .or_else(std::env::home_dir)
        .unwrap_or_default()
}

/// The system's and the user's settings. A project's are left out, because a clone brings them.
fn all() -> Vec<Value> {
    let system = |variable: &str, name: &str| {
        env::path(variable).unwrap_or_else(|| Path::new(SYSTEM_FOLDER).join(name))
    };
    let read = |path: PathBuf| {
        let text = std::fs::read_to_string(path).ok()?;
        let parsed =
            jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &ParseOptions::default());
        Some(Value::from(parsed.ok()?.value?))
    };
    let files = [
        system("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "system-defaults.json"),
        home().join(".gemini/settings.json"),
        system("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "settings.json"),
    ];
    files.into_iter().filter_map(read).collect()
}

/// The policies that Gemini CLI loads where it is given no `--policy`.
pub fn policy_paths() -> Vec<PathBuf> {
    let settings = all();
    let lists = settings
        .iter()
        .filter_map(|it| it["policyPaths"].as_array());
    let named = lists.flatten().filter_map(Value::as_str);
    let mut paths: Vec<PathBuf> = named.map(PathBuf::from).collect();
    let own = home().join(".gemini/policies");
    if paths.is_empty() && own.is_dir() {
        paths.push(own);
    }
    paths
}

/// Whether nothing chooses a way to log in. A `.env` file may, so any such file counts.
pub fn has_no_login(folder: &Path) -> bool {
    let has_env_file = |folder: &Path| {
        [".env", ".gemini/.env"]
            .iter()
            .any(|it| folder.join(it).is_file())
    };
    let is_chosen = |settings: &Value| settings["security"]["auth"]["selectedType"].is_string();
    !(LOGIN_VARIABLES.iter().any(|name| env::path(name).is_some())
        || all().iter().any(is_chosen)
        || folder.ancestors().any(has_env_file)
        || has_env_file(&home()))
}
