//! The workflow of `ralph init --github` under `act`, which gives each job a clone of its own.
//!
//! The agent, git and `gh` are real. GitHub's API is a stand-in, and so are the two artifact
//! actions, which `act` cannot fetch offline.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::{Value, json};

use crate::host::*;
use crate::pull_requests::{GitHub, HOST};
use crate::runner::exits;

/// An id that would run a command, or be taken for a flag, wherever it did not stay text.
const ODD: &str = "-B \"$(touch $HOME/ran)\" 'é' ${{ 1 }} `touch $HOME/ran`";
/// What the agent runs. A and the odd story each pass alone, but not together, until the later one
/// is built on the other. D never passes before a person has helped.
const BUILD: &str = r#"key=$(printf %s "$RALPH_STORY" | tr -cd A-D | head -c 1)
[ "$key" = D ] && [ ! -e "$HOME/helped" ] && echo half > half-done && exit
[ -e node_modules/ready ] || exit
mkdir -p parts; n=$(ls parts | wc -l); echo "$n" > "parts/$key"
jq '(.userStories[] | select(.id == env.RALPH_STORY)).passes = true' Ralph/prd.json > next; mv next Ralph/prd.json"#;
const CHECK: &str = "test -e node_modules/ready && test -z \"$(cat parts/* | sort | uniq -d)\"";

const REVIEW: &str =
    r#"echo >> "$HOME/reviews"; echo '{"criteria": [{"number": 1, "met": true}], "findings": []}'"#;

const UPLOAD: &str = r#"inputs: {name: {}, path: {}, overwrite: {}, retention-days: {}, if-no-files-found: {}}
runs:
  using: composite
  steps:
    - shell: bash
      env: {NAME: "${{ inputs.name }}", FROM: "${{ inputs.path }}"}
      run: |
        mkdir -p "$ARTIFACTS/$NAME"
        find "$FROM" -type f -exec install -m 644 {} "$ARTIFACTS/$NAME" \;
"#;
const DOWNLOAD: &str = r#"inputs: {name: {}, pattern: {}, path: {}, merge-multiple: {}}
runs:
  using: composite
  steps:
    - shell: bash
      env: {NAMES: "${{ inputs.name || inputs.pattern }}", TO: "${{ inputs.path }}"}
      run: |
        mkdir -p "$TO"
        find "$ARTIFACTS" -type f -path "$ARTIFACTS/$NAMES/*" -exec cp {} "$TO" \;
"#;

fn shop() -> Project {
    let project = Project::new();
    let story = |id: &str, part: &str, needs: &[&str]| {
        json!({"id": id, "title": format!("Part {part} for @octocat"), "passes": false,
               "dependsOn": needs, "verify": format!("test -e parts/{part}")})
    };
    let stories = [
        story("A", "A", &[]),
        story(ODD, "B", &[]),
        story("D", "D", &["A", ODD]),
    ];
    let setup = "mkdir -p node_modules && touch node_modules/ready";
    project
        .write(
            "Ralph/prd.json",
            format!(
                "{:#}",
                json!({"branchName": "ralph/shop", "userStories": stories})
            ),
        )
        .write(
            "Ralph/config.toml",
            format!("verify = {CHECK:?}\nsetup = {setup:?}\nreview_command = {REVIEW:?}\nallow = \"Bash\"\nstory_attempts = 1"),
        )
        .write(".gitignore", "node_modules/\n")
        .write("build.sh", BUILD)
        .write("../yes", "yes\n")
        .commit_all();
    let yes = std::fs::File::open(project.outside("yes")).unwrap();
    succeed(
        project
            .runner(&Model::new([say("unused")]), &["trust"])
            .stdin(yes),
    );
    project.ralph(&["init", "--github"]);
    // The workflow's machines know nothing of what this one has trusted.
    std::fs::remove_dir_all(&project.home).unwrap();
    std::fs::create_dir(&project.home).unwrap();
    project.git(&["add", "."]);
    project.git(&["commit", "-m", "workflow"]);
    let remote = project.outside("remote");
    project.git(&["init", "--bare", "--initial-branch", "main", "../remote"]);
    project.git(&["remote", "add", "origin", remote.to_str().unwrap()]);
    // `gh` wants a remote at its host, and git gets to the bare repository by the other one.
    project.git(&[
        "remote",
        "add",
        "hub",
        &format!("http://{HOST}/shop/app.git"),
    ]);
    project.git(&["push", "origin", "main"]);
    project
}

/// Makes what `act` needs beside the project: the actions, and a release's archive.
fn prepare_act(project: &Project) {
    project
        .write("../upload/action.yml", UPLOAD)
        .write("../download/action.yml", DOWNLOAD)
        .write(
            "../release/ralph",
            format!("#!/bin/sh\nexec '{RALPH}' \"$@\"\n"),
        );
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(project.outside("release/ralph"), executable).unwrap();
    succeed(Command::new("tar").current_dir(project.outside("")).args([
        "-czf",
        "ralph.tar.gz",
        "release",
    ]));
    symlink(pinned("RALPH_TEST_ACT"), project.outside("bin/act")).unwrap();
}

/// Runs one round, and gives the log.
#[track_caller]
fn round(project: &Project, hub: &GitHub, model: &Model, rounds: &str, code: i32) -> String {
    let beside = |name: &str| project.outside(name).display().to_string();
    let _ = std::fs::remove_dir_all(beside("artifacts"));
    // `act` copies this clone where GitHub would make a new one.
    project.git(&["fetch", "origin"]);
    let event = json!({"repository": {"default_branch": "main"}, "inputs": {"rounds": rounds}});
    project.write("../event.json", event.to_string());
    let mut act = project.isolated("act", model);
    hub.connect(&mut act)
        .env("NO_PROXY", "127.0.0.1")
        .env("DOCKER_HOST", format!("unix://{}", beside("no-docker")))
        .env_remove("ANTHROPIC_API_KEY")
        .args(["workflow_dispatch", "-P", "ubuntu-latest=-self-hosted"])
        .args([
            "--container-daemon-socket",
            "-",
            "--no-cache-server",
            "--action-offline-mode",
        ])
        .args(["--eventpath", &beside("event.json")])
        .args([
            "--secret",
            "ANTHROPIC_API_KEY=dummy",
            "--secret",
            "GITHUB_TOKEN=dummy",
        ])
        .args([
            "--env",
            "GITHUB_REPOSITORY=shop/app",
            "--env",
            &format!("GH_HOST={HOST}"),
        ])
        .arg(format!("--env=ARTIFACTS={}", beside("artifacts")))
        .arg(format!(
            "--var=RALPH_SOURCE=file://{}",
            beside("ralph.tar.gz")
        ))
        .arg(format!(
            "--local-repository=actions/upload-artifact@v6={}",
            beside("upload")
        ))
        .arg(format!(
            "--local-repository=actions/download-artifact@v7={}",
            beside("download")
        ))
        .env("ACT_DISABLE_VERSION_CHECK", "1");
    exits(&mut act, code)
}

#[test]
fn the_workflow_takes_a_prd_with_dependencies_to_a_green_branch_and_a_pull_request() {
    let (project, hub) = (shop(), GitHub::new());
    succeed(
        project
            .isolated(
                pinned("RALPH_TEST_ACTIONLINT"),
                &Model::new([say("unused")]),
            )
            .arg(".github/workflows/ralph.yml"),
    );
    prepare_act(&project);
    let model = Model::in_each_session([bash("sh build.sh"), say("That is my part.")]);
    let landed = || {
        let log = [
            "--git-dir=../remote",
            "log",
            "--format=%s",
            "main..ralph/shop",
        ];
        project
            .git(&log)
            .lines()
            .filter(|it| it.starts_with("feat: "))
            .count()
    };
    let next_round = |rounds: &str| json!({"ref": "main", "inputs": {"rounds": rounds}});

    let log = round(&project, &hub, &model, "9", 0);
    assert_has(&log, "is left out. It does not pass on the branch.");
    assert_eq!((landed(), hub.dispatches()), (1, vec![next_round("8")]));
    round(&project, &hub, &model, "8", 0);
    assert_eq!(
        (landed(), hub.dispatches(), hub.request()),
        (2, vec![next_round("7")], Value::Null)
    );

    assert_has(
        &round(&project, &hub, &model, "7", 1),
        "Not every story has landed.",
    );
    assert_eq!(
        (landed(), hub.dispatches(), &hub.request()["isDraft"]),
        (2, vec![], &json!(true))
    );
    project.git(&[
        "fetch",
        "../artifacts/work-0/failed-0.bundle",
        "refs/ralph/*:refs/failed/*",
    ]);
    assert_has(
        &project.git(&["log", "--glob=refs/failed", "--name-only"]),
        "half-done",
    );

    std::fs::write(project.home.join("helped"), "").unwrap();
    round(&project, &hub, &model, "20", 0);
    let request = hub.request();
    assert_eq!(
        (
            landed(),
            hub.dispatches(),
            json!(["isDraft", "headRefName", "baseRefName"].map(|key| &request[key]))
        ),
        (3, vec![], json!([false, "ralph/shop", "main"]))
    );
    let body = request["body"].as_str().unwrap();
    assert_has(body, "3 stories, 3 passed");
    assert!(body.lines().all(|line| line.starts_with("    ")), "{body}");
    assert!(!project.home.join("ran").exists());
    // The story that was left out in the first round was reviewed twice.
    assert_eq!(project.read("../home/reviews").lines().count(), 4);

    project.git(&["fetch", "origin"]);
    assert_eq!(
        project.git(&["rev-list", "--merges", "origin/ralph/shop"]),
        ""
    );
    assert_eq!(
        project.git(&["rev-parse", "origin/main"]),
        project.git(&["rev-parse", "main"])
    );
    project.git(&["switch", "ralph/shop"]);
    project
        .write("node_modules/ready", "")
        .ralph(&["prd", "verify"]);
    succeed(
        Command::new("sh")
            .current_dir(&project.root)
            .args(["-c", CHECK]),
    );
}
