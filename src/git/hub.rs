//! Pull requests, through the user's own `gh`.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::Deserialize;

use crate::sys::file::MIB;
use crate::sys::{process, text};
use crate::text::words;

/// An error is a clause in `gh`'s own words.
type Answer<T> = Result<T, String>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    #[serde(default)]
    pub is_draft: bool,
    #[serde(default)]
    is_cross_repository: bool,
}

pub fn is_installed() -> bool {
    which::which("gh").is_ok()
}

fn gh(root: &Path, arguments: &[&str]) -> Answer<String> {
    let mut command = Command::new("gh");
    command
        .current_dir(root)
        .args(arguments)
        .stdin(Stdio::null());
    command.envs([
        ("GH_PROMPT_DISABLED", "1"),
        ("GH_NO_UPDATE_NOTIFIER", "1"),
        ("NO_COLOR", "1"),
    ]);
    // These would make `gh` format its answer for a terminal.
    command
        .env_remove("GH_FORCE_TTY")
        .env_remove("CLICOLOR_FORCE");
    let output = process::ask(command, MIB, true)
        .and_then(|question| question.answer(Duration::from_secs(120), &|| true));
    let output = output
        .map_err(|cause| cause.to_string())?
        .ok_or("it did not answer in time")?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
    }
    Err(words::one_line(
        &text::plain(&String::from_utf8_lossy(&output.stderr)),
        300,
    ))
}

/// The open pull request from this branch. A stranger's fork may have a branch of the same name.
pub fn find(root: &Path, branch: &str) -> Answer<Option<PullRequest>> {
    let head = format!("--head={branch}");
    let answer = gh(
        root,
        &[
            "pr",
            "list",
            &head,
            "--state=open",
            "--json=number,url,isDraft,isCrossRepository",
        ],
    )?;
    let found: Vec<PullRequest> =
        serde_json::from_str(&answer).map_err(|cause| cause.to_string())?;
    Ok(found.into_iter().find(|it| !it.is_cross_repository))
}

/// Runs `work` with the path of a file that holds the body. A body is too long for a command line.
fn with_file<T>(body: &str, work: impl FnOnce(&str) -> Answer<T>) -> Answer<T> {
    let mut file = tempfile::NamedTempFile::new().map_err(|cause| cause.to_string())?;
    file.write_all(body.as_bytes())
        .map_err(|cause| cause.to_string())?;
    work(&file.path().to_string_lossy())
}

/// Returns the new pull request's address.
pub fn create(
    root: &Path,
    branch: &str,
    title: &str,
    body: &str,
    is_draft: bool,
) -> Answer<String> {
    with_file(body, |path| {
        let (head, title) = (format!("--head={branch}"), format!("--title={title}"));
        let mut arguments = vec!["pr", "create", &head, &title, "--body-file", path];
        if is_draft {
            arguments.push("--draft");
        }
        Ok(gh(root, &arguments)?
            .lines()
            .last()
            .unwrap_or_default()
            .to_owned())
    })
}

/// Replaces the body, and leaves the title as a person may have edited it. This uses the REST API,
/// because `gh pr edit` also asks about the repository's projects, which needs further rights.
pub fn set_body(root: &Path, request: &PullRequest, body: &str) -> Answer<()> {
    with_file(body, |path| {
        let (address, field) = (
            format!("repos/{{owner}}/{{repo}}/pulls/{}", request.number),
            format!("body=@{path}"),
        );
        // Unlike `gh pr`, `gh api` does not take the host from the repository.
        let host = request.url.split('/').nth(2).unwrap_or("github.com");
        gh(
            root,
            &[
                "api",
                "--hostname",
                host,
                "--method=PATCH",
                &address,
                "--field",
                &field,
            ],
        )
        .map(drop)
    })
}

pub fn mark_ready(root: &Path, request: &PullRequest) -> Answer<()> {
    gh(root, &["pr", "ready", &request.number.to_string()]).map(drop)
}
