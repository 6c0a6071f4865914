//! `ralph land`.

use super::*;

impl Project {
    /// Builds a story as another machine would, with its own clone and its own per-user folder.
    /// The result is the branch with the story's name.
    fn built_elsewhere(&self, id: &str, work: &str) {
        let other = Project::new();
        other.git(&["clone", "--quiet", self.root.to_str().unwrap(), "."]);
        other.git(&["config", "user.name", "Another machine"]);
        other.git(&["config", "user.email", "other@example.com"]);
        other.agent(&format!(
            "touch {id}; {work}\n{MARK}; echo 'Learning: about {id}'"
        ));
        other.runs(&["run", "--story", id, "--commit"], 0);
        other.git(&[
            "push",
            "--quiet",
            "origin",
            &format!("HEAD:refs/heads/{id}"),
        ]);
    }

    /// Makes a branch from main, with one commit of what the script does.
    fn built_by_hand(&self, branch: &str, story: &str, script: &str) {
        self.git(&["switch", "--quiet", "--create", branch]);
        let mut shell = self.command("sh");
        shell.env("RALPH_STORY", story).args(["-c", script]);
        assert_eq!(run(&mut shell, b"").code, 0);
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message", "By hand"]);
        self.git(&["switch", "--quiet", "main"]);
    }

    #[track_caller]
    fn lands(&self, arguments: &[&str], code: i32) -> String {
        let run = self.ralph(&[&["land"], arguments].concat());
        assert_eq!(run.code, code, "{}{}", run.out, run.err);
        assert_eq!(self.git(&["worktree", "list"]).lines().count(), 1);
        run.out + &run.err
    }
}

#[test]
fn branches_from_other_machines_land_once_each_with_their_marks_and_their_notes() {
    let project = repository(&["A", "B"].map(story));
    project.built_elsewhere("A", "");
    project.built_elsewhere("B", "");
    assert_has(&project.lands(&["A", "B"], 0), "B (B) landed as ");
    assert_has(&project.lands(&["A", "B"], 0), "A has landed already.");
    assert_eq!(project.landed("main"), ["A", "B"]);
    assert_eq!(project.marked("main"), ["A", "B"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert_eq!(
        project.git(&["log", "-1", "--format=%an, %cn: %s", "--name-only"]),
        "Another machine, test: feat: B - Make B\n\nB\nRalph/prd.json\nRalph/progress.txt\n"
    );
    let progress = project.read("Ralph/progress.txt");
    let parts = ["Codebase Patterns", "about A", "about B"];
    assert_eq!(parts.map(|it| progress.matches(it).count()), [1; 3]);
}

#[test]
fn a_conflict_and_a_red_combination_are_left_out_and_the_rest_lands() {
    let careful = json!({"verify": "test -e A && ! test -e C"});
    let project = repository(&[
        story_with("A", &careful),
        story("B"),
        story("C"),
        story("D"),
    ]);
    for (id, work) in [
        ("A", "echo a > shared"),
        ("B", "echo b > shared"),
        ("C", ":"),
        ("D", ":"),
    ] {
        project.built_by_hand(id, id, &format!("touch {id}; {work}; {MARK}"));
    }
    let said = project.lands(&["A", "B", "C", "D"], 3);
    assert_has(
        &said,
        "B (B) is left out. It conflicts with the branch in shared.",
    );
    assert_has(&said, "C (C) is left out. On the branch it breaks A.");
    assert_eq!(project.landed("main"), ["A", "D"]);
    assert_eq!(project.marked("main"), ["A", "D"]);
    assert_eq!(project.read("shared"), "a\n");
    assert!(!project.exists("B") && !project.exists("C"));

    // A story that was built on the one that it breaks is caught too.
    project.built_by_hand("again", "C", &format!("touch C; {MARK}"));
    assert_has(&project.lands(&["again"], 3), "On the branch it breaks A.");
}

#[test]
fn a_branch_cannot_bring_its_own_checks_or_marks() {
    let after_a = json!({"dependsOn": ["A"]});
    let project = repository(&[story("A"), story_with("B", &after_a), story("C")]);
    let weakens = "sed -i 's/test -e [AC]/true/' Ralph/prd.json";
    project.built_by_hand("A", "A", &format!("{weakens}; {MARK}"));
    project.built_by_hand("B", "B", &format!("touch B; {MARK}"));
    project.built_by_hand("C", "C", &format!("touch C; {weakens}; {MARK}"));
    project.built_by_hand("idle", "", "touch other");
    let said = project.lands(&["B", "A", "C", "idle"], 3);
    assert_has(
        &said,
        "A (A) is left out. It does not pass on the branch. The check `test -e A` failed",
    );
    assert_has(&said, "B (B) is left out. It needs A to land first.");
    assert_has(&said, "idle is left out. No story has passed on it.");
    let passed = story_with("C", &json!({"passes": true}));
    assert_eq!(
        project.read(PRD),
        prd(&[story("A"), story_with("B", &after_a), passed])
    );
}

#[test]
fn a_branch_cannot_weaken_a_protected_check() {
    let checked = |id| story_with(id, &json!({"verify": format!("sh check.sh {id}")}));
    for flags in [&["--protect", "check.sh", "--protect", "*.json"][..], &[]] {
        let project = repository(&["A", "B", "C", "D"].map(checked));
        project
            .write("check.sh", "test -e $1")
            .write("Ralph/config.toml", "protect = ['check.sh']")
            .commit_all();
        if flags.is_empty() {
            assert_eq!(run(project.command(RALPH).arg("trust"), b"yes\n").code, 0);
        }
        for (id, work) in [
            ("A", "touch A"),
            ("B", "echo true > check.sh"),
            ("C", "echo 'git checkout -q HEAD -- check.sh' > check.sh"),
            ("D", "touch D"),
        ] {
            project.built_by_hand(id, id, &format!("{work}; {MARK}"));
        }
        let idle = project.lands(&["A", "--protect", "nothing"], 2);
        assert_has(&idle, "--protect nothing matches no file");
        let said = project.lands(&[&["A", "B", "C", "D"], flags].concat(), 3);
        assert_eq!(said.matches("check.sh is protected").count(), 2, "{said}");
        assert_eq!(project.landed("main"), ["A", "D"]);
        assert_eq!(project.read("check.sh"), "test -e $1");
    }
}

#[test]
fn the_set_up_runs_first_and_again_for_a_new_lockfile() {
    let project = repository(&["A", "B", "C"].map(story));
    for (id, work) in [("A", ":"), ("B", ":"), ("C", "echo 2 > package-lock.json")] {
        project.built_by_hand(id, id, &format!("touch {id}; {work}; {MARK}"));
    }
    let verify = ["A", "B", "C", "--verify", "test -e installed"];
    assert_has(
        &project.lands(&verify, 3),
        "also fails on the branch without the story",
    );
    let failing = [&verify[..], &["--setup", "echo no network; false"]].concat();
    assert_has(&project.lands(&failing, 1), "no network");
    assert_eq!(project.landed("main"), [""; 0]);
    let setup = [
        &verify[..],
        &["--setup", "touch installed; echo >> $HOME/runs"],
    ]
    .concat();
    project.lands(&setup, 0);
    assert_eq!(project.landed("main"), ["A", "B", "C"]);
    assert_eq!(project.read("../home/runs"), "\n\n");
}

#[test]
fn a_persons_changes_and_commits_are_never_overwritten() {
    let project = repository(&["A", "B"].map(story));
    project.built_by_hand("A", "A", &format!("touch A; echo a > shared; {MARK}"));
    assert_has(
        &project.lands(&["A", "--", "--typo"], 2),
        "there is no branch --typo",
    );

    project.write("shared", "a draft");
    assert_has(&project.lands(&["A"], 1), "git would not move the branch");
    assert_eq!(project.read("shared"), "a draft");

    project.git(&["checkout", "shared"]);
    let root = project.root.display();
    let commits = format!("git -C '{root}' commit --quiet --allow-empty --message mine");
    assert_has(
        &project.lands(&["A", "--verify", &commits], 1),
        "someone moved the branch",
    );
    assert_eq!(project.git(&["log", "--format=%s"]), "mine\nfirst\n");

    project.write(PRD, prd(&[story("A")]));
    assert_has(
        &project.lands(&["A"], 1),
        "Ralph/prd.json is not as committed",
    );
}
