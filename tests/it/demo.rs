use std::process::Command;

use crate::driver::*;

/// The demo, with the project's home as the system's temporary folder.
fn demo(project: &Project) -> Command {
    let mut command = project.command(RALPH);
    command
        .arg("demo")
        .envs(["TMPDIR", "TMP"].map(|name| (name, &project.home)));
    command
}

/// Asserts that the demo succeeded and showed these texts in this order, however it wrapped them.
#[track_caller]
fn assert_shows(demo: &Run, parts: &[&str]) {
    assert_eq!((demo.code, demo.err.as_str()), (0, ""), "{}", demo.out);
    let words = demo.out.replace("Ralph |", "");
    let text = words.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut rest = text.as_str();
    for part in parts {
        assert_has(rest, part);
        rest = rest.split_once(part).unwrap().1;
    }
}

const CODING: &[&str] = &[
    "stand-ins",
    "agent 1 | (starts on US-001) agent 2 | (starts on US-002) agent 3 | (starts on US-003)",
    "US-001 was sent back. The check `stand-in test total` failed",
    "US-002 was sent back.",
    "test/discount.test.js:6: test skipped",
    "US-003 was sent back. The reviewer refused",
    "(is told) total(4, 3) is 7, but should be 12.",
    "US-001 landed",
    "US-002 landed",
    "US-003 landed",
    "3 of 3 stories pass: 3 proven.",
    "git merge ralph/shop",
];

#[test]
fn the_coding_demo_builds_a_prd_and_leaves_nothing_behind() {
    let project = Project::new();
    let shown = run(&mut demo(&project), b"");
    assert_shows(&shown, CODING);
    // The width of the report's table depends on how long the stories took.
    let (narrated, _) = shown.out.split_once("$ ralph report").unwrap();
    assert_eq!(narrated.lines().find(|line| line.len() > 100), None);
    assert!(files_under(&project.outside("")).is_empty());
}

#[test]
fn the_vault_demo_works_a_task_and_leaves_nothing_behind() {
    let project = Project::new();
    assert_shows(
        &run(demo(&project).arg("--vault"), b""),
        &[
            "scripted stand-in",
            "Claim refused",
            "only a person may",
            "waiting after iteration 2",
            "was approved",
            "completed at iteration 3",
        ],
    );
    assert!(files_under(&project.outside("")).is_empty());
}

#[cfg(unix)]
mod unix {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    use super::*;

    #[test]
    fn it_needs_only_git_and_touches_none_of_the_users_repository_or_settings() {
        let project = Project::new();
        project.write("mine", "").commit_all().write("../path/", "");
        let git = which::which("git").unwrap();
        std::os::unix::fs::symlink(git, project.outside("path/git")).unwrap();
        project
            .write(
                "../home/.gitconfig",
                "[commit]\ngpgsign = true\n[gpg]\nprogram = false\n",
            )
            .write("../home/.config/git/ignore", "*.js\n");
        let contents = || {
            let files = files_under(&project.outside("")).into_iter();
            files
                .map(|path| (std::fs::read(&path).unwrap(), path))
                .collect::<Vec<_>>()
        };
        let before = contents();
        // A git hook and a loop's agent have these variables.
        let mut command = demo(&project);
        command
            .env("PATH", project.outside("path"))
            .env("GIT_DIR", project.path(".git"))
            .env("GIT_INDEX_FILE", project.path(".git/index"))
            .envs([("RALPH_RUN", "run-1"), ("RALPH_STORY", "US-001")]);
        assert_shows(&run(&mut command, b""), CODING);
        assert!(contents() == before);
    }

    #[test]
    fn without_git_it_says_so_and_plays_the_vault_demo() {
        let project = Project::new();
        project.write("../path/", "");
        let grep = which::which("grep").unwrap();
        std::os::unix::fs::symlink(grep, project.outside("path/grep")).unwrap();
        assert_shows(
            &run(demo(&project).env("PATH", project.outside("path")), b""),
            &["The coding demo needs git", "completed at iteration 3"],
        );
    }

    #[test]
    fn a_signal_ends_the_run_and_removes_the_folder() {
        let project = Project::new();
        let mut child = demo(&project).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("starts on US-003")));
        let kill = format!("kill {}", child.id());
        assert_eq!(run(project.command("sh").args(["-c", &kill]), b"").code, 0);
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert!(files_under(&project.outside("")).is_empty());
    }
}
