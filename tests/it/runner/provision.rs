//! What a worktree gets beyond its commits.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::loops::DOES_ITS_STORY;
use super::worktrees::worktree;
use super::*;

const INSTALLS: &str =
    "mkdir -p node_modules; cp package-lock.json node_modules/; echo ran >> \"$OUT/setups\"";

fn node_project() -> Project {
    let project = Project::new();
    project
        .write(".gitignore", "node_modules/\n.env*\n*.log\n")
        .write("package-lock.json", "1")
        .commit_all()
        .write(".env", "KEY=1")
        .write("node_modules/tool/cli.js", "tool")
        .agent(CLAIMS);
    project
}

fn setups(project: &Project) -> usize {
    project.noted("setups").lines().count()
}

#[test]
fn the_start_says_what_the_worktree_lacks() {
    let shown = node_project().runs(&["run", "work", "--worktree"], 0);
    assert_has(
        &shown,
        "lacks node_modules. To install packages there, add --setup \"npm ci\".",
    );
    assert_has(
        &shown,
        "lacks .env. Ignored files are copied in if .worktreeinclude",
    );
}

#[test]
fn named_ignored_files_are_copied_and_no_write_reaches_the_main_checkout() {
    let project = node_project();
    std::fs::write(project.outside("shared"), "shared").unwrap();
    project
        .write(".worktreeinclude", "\u{feff}.env*\r\n# packages\r\nnode_modules/\r\n!.env.production\r\nnotes\r\n*.json\r\n")
        .write(".env.production", "")
        .write("notes", "not ignored")
        .write("debug.log", "not named")
        .write("node_modules/.bin/", "")
        .write(".claude/settings.local.json", "{}");
    symlink("../tool/cli.js", project.path("node_modules/.bin/tool")).unwrap();
    symlink(project.outside("shared"), project.path(".env.shared")).unwrap();
    symlink("nowhere", project.path(".env.broken")).unwrap();
    let shown = project
        .agent(&format!(
            "for it in .env .env.shared node_modules/.bin/tool; do echo + >> $it; done; git status --porcelain > \"$OUT/status\"; {CLAIMS}"
        ))
        .runs(&["run", "work", "--worktree"], 0);
    assert_has(&shown, "without your changes to notes.");
    assert_has(&shown, "a worktree lacks .env.broken and .env.production.");
    assert!(!shown.contains("lacks node_modules"), "{shown}");
    let copy = |name: &str| std::fs::read_to_string(worktree(&project).join(name)).ok();
    for (name, original) in [
        (".env", "KEY=1"),
        (".env.shared", "shared"),
        ("node_modules/tool/cli.js", "tool"),
    ] {
        assert_eq!(project.read(name), original);
        assert_eq!(copy(name), Some(format!("{original}+\n")));
    }
    assert_eq!(copy(".claude/settings.local.json").unwrap(), "{}");
    for name in [".env.production", "notes", "debug.log"] {
        assert_eq!(copy(name), None, "{name}");
    }
    assert_eq!(project.noted("status"), "");
}

#[test]
fn a_secret_that_the_branch_would_commit_is_not_copied() {
    let project = Project::new();
    project.commit_all().agent(CLAIMS);
    for name in [".gitignore", ".worktreeinclude", "secret"] {
        project.write(name, "secret");
    }
    let shown = project.runs(&["run", "work", "--worktree"], 0);
    assert_has(&shown, "secret is not copied into a worktree");
    assert!(!worktree(&project).join("secret").exists());
}

#[test]
fn submodules_come_from_the_main_checkout_and_keep_their_address() {
    let (project, library, inner) = (Project::new(), Project::new(), Project::new());
    let add = |to: &Project, what: &Project, path: &str| {
        let url = what.root.to_str().unwrap();
        to.git(&[
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "add",
            url,
            path,
        ]);
        to.git(&["commit", "-m", "submodule"]);
    };
    inner.write("deep", "").commit_all();
    add(library.commit_all(), &inner, "inner");
    add(project.commit_all(), &inner, "unused");
    add(&project, &library, "my lib");
    project.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "update",
        "--init",
        "--recursive",
    ]);
    project.git(&["submodule", "deinit", "unused"]);
    project.write("my lib/unpushed", "");
    project.git(&["-C", "my lib", "add", "."]);
    project.git(&["-C", "my lib", "commit", "-m", "unpushed"]);
    project.git(&["commit", "-am", "newer"]);
    let settings = project.read(".git/config");
    let check = "test -e 'my lib/unpushed' -a -e 'my lib/inner/deep'";
    let shown = project
        .agent(&format!(
            "git -C 'my lib' remote get-url origin > \"$OUT/origin\"; {CLAIMS}"
        ))
        .runs(&["run", "work", "--worktree", "--verify", check], 0);
    assert_has(&shown, "the submodules that this checkout lacks: unused.");
    assert_eq!(
        project.noted("origin").trim(),
        library.root.to_str().unwrap()
    );
    assert_eq!(project.read(".git/config"), settings);
}

#[test]
fn the_setup_runs_once_and_again_when_a_lockfile_changes_or_the_packages_are_gone() {
    let project = node_project();
    project.agent(&format!(
        "cat node_modules/package-lock.json >> \"$OUT/seen\"
         case $n in 2) printf 2 > package-lock.json;; 3) rm -r node_modules;; 4|5) {CLAIMS};; esac"
    ));
    let arguments = ["run", "work", "--worktree", "--setup", INSTALLS];
    project.runs(&arguments, 0);
    assert_eq!(
        (project.noted("seen"), setups(&project)),
        ("1122".into(), 3)
    );
    project.runs(&arguments, 0);
    assert_eq!(setups(&project), 3);
    assert!(!project.exists("node_modules/package-lock.json"));
}

#[test]
fn a_failed_setup_starts_no_agent_and_a_resume_tries_again() {
    let project = node_project();
    let shown = project.runs(&["run", "work", "--worktree", "--setup", "cat .env"], 3);
    assert_has(&shown, "the set-up `cat .env` failed (exit 1)");
    assert_has(
        &project.read(&project.with_id("Ralph/runs/ID/setup.log")),
        ".env",
    );
    assert_has(
        &project.runs(&["run", "--resume", "--setup", "cat .env; exit 7"], 3),
        "(exit 7)",
    );
    assert_eq!(project.calls(), 0);
    project.write(".worktreeinclude", ".env");
    let shown = project.runs(&["run", "--resume", "--setup", "cp .env made"], 0);
    assert_has(&shown, "the set-up changed made.");
    assert_eq!(project.standing(), "completed 1");
}

#[test]
fn a_cancel_ends_the_setup_and_starts_no_agent() {
    let project = node_project();
    let runner = project.begins(&["run", "work", "--worktree", "--setup", "sleep 100"]);
    runner.shows("running the set-up");
    project.ok(&["cancel"]);
    runner.exits(130);
    assert_eq!(project.calls(), 0);
}

#[test]
fn the_setup_of_the_settings_needs_trust_and_may_install_the_check() {
    let project = node_project();
    let setup = format!("{INSTALLS}; cp \"$OUT/tools/env\" node_modules/env");
    project.write("Ralph/config.toml", format!("setup = {setup:?}"));
    assert_has(
        &project.runs(&["run", "work", "--worktree"], 0),
        "is not run, as config.toml is not trusted",
    );
    assert_has(
        &run(project.command(RALPH).arg("trust"), b"yes\n").out,
        "setup    mkdir",
    );
    project.runs(&["run", "work"], 0);
    assert_eq!(setups(&project), 0);
    project.runs(
        &["run", "work", "--worktree", "--verify", "node_modules/env"],
        0,
    );
    assert_eq!(setups(&project), 1);
}

#[test]
fn a_branch_named_ralph_stops_neither_a_worktree_nor_a_prds_branch() {
    let project = Project::new();
    project.commit_all().git(&["branch", "ralph"]);
    project.agent(CLAIMS);
    for _ in 0..2 {
        assert_has(
            &project.runs(&["run", "work", "--worktree=w"], 0),
            "on ralph-w",
        );
    }
    project
        .stories(&json!([{"id": "A", "title": "First", "passes": false}]))
        .agent(DOES_ITS_STORY)
        .runs(&["run", "--commit"], 0);
    assert_eq!(project.git(&["branch", "--show-current"]), "ralph-shop\n");
}
