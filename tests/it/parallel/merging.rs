//! What reaches the branch under `--jobs`.

use super::*;

#[test]
fn stories_run_side_by_side_and_a_dependant_starts_on_what_has_landed() {
    let after = json!({"dependsOn": ["A", "B"], "verify": "test -e A -a -e B -a -e C"});
    let project = repository(&[story("A"), story("B"), story_with("C", &after)]);
    project
        .write("shared", "a person's draft")
        .workers(&format!(
            r#"case $RALPH_STORY in A) meet B;; B) meet A;; C) test -e A -a -e B || exit;; esac
        echo $RALPH_WORKER $RALPH_PORT > $RALPH_STORY; echo "Learning: from $RALPH_STORY"
        printf '## Codebase Patterns\n- rule %s\n' $RALPH_STORY > Ralph/progress.txt; {MARK}"#
        ));
    let check = "test $RALPH_PORT -gt 1024";
    let shown = project.runs(&["run", "--jobs", "2", "--json", "--verify", check], 0);
    let mut landed = project.landed(BRANCH);
    assert_eq!(landed.pop().unwrap(), "C");
    assert_eq!((landed.len(), project.marked(BRANCH).len()), (2, 3));
    let [a, b] = ["A", "B"].map(|name| -> Vec<u32> {
        let text = project.file_on(BRANCH, name);
        text.split_whitespace()
            .map(|it| it.parse().unwrap())
            .collect()
    });
    assert_eq!((a[0], b[0], b[1] - a[1]), (1, 2, 10));
    for part in [
        "iteration 3 of 9",
        "from A",
        "from B",
        "- rule A",
        "- rule B",
    ] {
        assert_has(&project.told("C", 1), part);
    }
    let progress = project.file_on(BRANCH, "Ralph/progress.txt");
    let parts = ["Codebase Patterns", "- rule A", "- rule C", "from B"];
    assert_eq!(parts.map(|it| progress.matches(it).count()), [1; 4]);

    // To the user it is one loop, and the main checkout is as it was.
    assert_eq!(project.git(&["branch", "--show-current"]), "main\n");
    assert_eq!(project.git(&["status", "--porcelain"]), " M shared\n");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 2);
    assert_eq!(
        (project.loops().len(), project.standing()),
        (1, "completed 3".into())
    );
    let mut logged = project.logged("Ralph/Logs");
    logged.sort_unstable();
    assert_eq!(logged, [1, 2, 3]);
    let events: Vec<Value> = shown
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect();
    assert!(
        events
            .iter()
            .all(|it| it["loop_id"] == project.state()["loop_id"])
    );
    let of_b = |kind: &str| {
        events
            .iter()
            .find(|it| it["event"] == kind && it["story"] == "B")
    };
    for kind in ["iteration", "text", "verdict"] {
        assert_eq!(of_b(kind).unwrap()["worker"], 2);
    }
    let reported = project.story_report("B");
    assert_eq!(of_b("landed").unwrap()["commit"], reported["commit"]);
    assert_eq!(reported["evidence"], "proven");
    project.git(&["switch", "--quiet", BRANCH]);
    assert_eq!(run(project.command(RALPH).arg("clean"), b"yes\n").code, 0);
    assert_eq!(project.git(&["for-each-ref", "refs/ralph"]), "");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn stories_that_edit_one_line_all_land_and_the_first_return_costs_no_attempt() {
    let project = repository(&["A", "B", "C"].map(story));
    project.workers(&format!(
        "touch $RALPH_STORY; meet A B C
        if grep -q '^<<<<<<<' shared; then
            echo $(grep -v '^[<=>|]' shared | tr -cd ABC) > shared.new; mv shared.new shared
        else echo $RALPH_STORY > shared; fi; {MARK}"
    ));
    let limits = ["--story-attempts", "1", "--max-iterations", "5"];
    project.runs(&[&["run", "--jobs", "3"], &limits[..]].concat(), 0);
    let landed = project.landed(BRANCH);
    assert_eq!(project.file_on(BRANCH, "shared"), landed.concat() + "\n");
    assert_eq!(landed.len(), 3);
    let first = &landed[0];
    for part in [
        "It conflicts with the branch in shared.",
        &format!("feat: {first} - Make {first}"),
        &format!("\n+{first}\n"),
        "This is attempt 1 of 1.",
    ] {
        assert_has(&project.told(&landed[1], 2), part);
    }
}

#[test]
fn conflict_markers_never_land() {
    let project = repository(&["A", "B"].map(story));
    project.workers(&format!(
        "touch $RALPH_STORY; meet A B; grep -q '^<<<' shared || echo $RALPH_STORY > shared; {MARK}"
    ));
    let shown = project.runs(&["run", "--jobs", "2"], 3);
    assert_has(&shown, "there are conflict markers in shared");
    let landed = project.landed(BRANCH);
    assert_eq!(project.file_on(BRANCH, "shared"), landed.concat() + "\n");
    let other = if landed == ["A"] { "B" } else { "A" };
    assert_eq!(project.story_report(other)["standing"], "set_aside");
    assert_has(&project.saved(other), "+<<<<<<<");
}

#[test]
fn stories_that_break_each_other_never_leave_the_branch_red() {
    let alone = |id: &str, other: &str| {
        let check = format!(
            "test -e {id} && (! test -e {other} || test -e peace || ! echo {other} is here)"
        );
        story_with(id, &json!({"verify": check}))
    };
    let project = repository(&[alone("A", "B"), story("B")]);
    project.workers(&format!(
        r#"touch $RALPH_STORY; meet A B; test $RALPH_STORY = A || landed A
        test -e "$OUT/mends" && touch peace; {MARK}"#
    ));
    assert_has(
        &project.runs(&["run", "--jobs", "2"], 3),
        "B did not land. On the branch it breaks A.",
    );
    assert_eq!(project.landed(BRANCH), ["A"]);
    assert_has(&project.told("B", 2), "B is here");
    assert_has(&project.saved("B"), "b/B");

    // Now B starts on top of A, and is still held to the check that it broke.
    project.runs(&["run", "--resume", "--max-iterations", "20"], 3);
    assert_eq!(project.landed(BRANCH), ["A"]);
    project.open("mends");
    project.runs(&["run", "--resume"], 0);
    assert_eq!(project.landed(BRANCH), ["A", "B"]);
}

#[test]
fn a_story_that_fails_blocks_crashes_or_hangs_costs_only_itself_and_its_dependants() {
    let after = |id, other| story_with(id, &json!({"dependsOn": [other]}));
    let mut stories = Vec::from(["lies", "asks", "crashes", "hangs", "A"].map(story));
    stories.extend([after("waits", "lies"), after("B", "A")]);
    let project = repository(&stories);
    project.workers(&format!(
        r#"echo $RALPH_STORY > draft-$RALPH_STORY; case $RALPH_STORY in
        lies) {MARK};;
        asks) if grep -q 'the blue one' "$PROMPT"; then touch asks; {MARK}; else echo '<blocked>Which key?</blocked>'; fi;;
        crashes) kill -9 $$;;
        hangs) sleep 600;;
        *) touch $RALPH_STORY; {MARK};; esac"#
    ));
    let limits = ["--story-attempts", "1", "--iteration-timeout", "3"];
    let shown = project.runs(&[&["run", "--jobs", "4"], &limits[..]].concat(), 3);
    assert_has(&shown, "Held up by dependencies: waits.");
    let removal = shown.lines().find(|it| it.starts_with("  Remove "));
    assert!(removal.unwrap().ends_with(" clean"), "{shown}");
    assert_eq!(project.landed(BRANCH), ["A", "B"]);
    assert_eq!(project.marked(BRANCH), ["A", "B"]);
    assert_eq!(
        project
            .git(&["ls-tree", "--name-only", BRANCH])
            .matches("draft")
            .count(),
        2
    );
    for id in ["lies", "asks", "crashes", "hangs"] {
        assert_has(&project.saved(id), &format!("+{id}"));
    }
    let report = project.ok(&["report"]);
    for part in [
        "asks is blocked: Which key?",
        "it took longer than 3 s",
        "The agent failed",
    ] {
        assert_has(&report, part);
    }
    project.ok(&["story", "redo", "asks", "the blue one"]);
    project.runs(&["run", "--resume"], 3);
    assert_eq!(project.landed(BRANCH), ["A", "B", "asks"]);
    assert_eq!(project.told("lies", 2), "");
}

#[test]
fn a_story_that_a_later_one_has_broken_is_mended_before_the_loop_completes() {
    let careful = json!({"verify": "test -e A && ! test -e bad"});
    let after_a = story_with("C", &json!({"dependsOn": ["A"]}));
    let project = repository(&[story_with("A", &careful), story("B"), after_a]);
    project.workers(&format!(
        "touch $RALPH_STORY; case $RALPH_STORY in A) rm -f bad;; B) touch bad;; esac; {MARK}"
    ));
    assert_has(
        &project.runs(&["run", "--jobs", "1"], 0),
        "A is broken already.",
    );
    assert_eq!(project.landed(BRANCH), ["A", "B", "C", "A"]);
    assert_has(&project.told("A", 2), "iteration 4 of 9");
    assert_eq!(project.git(&["ls-tree", BRANCH, "bad"]), "");
}

#[test]
fn a_check_that_was_red_at_the_start_is_required_on_the_branch_once_it_has_passed_there() {
    let project = repository(&["A", "B"].map(story));
    // B begins without A's file, which the loop's check needs, and breaks that check at first.
    project.workers(&format!(
        "case $RALPH_STORY$TURN in A1) meet B;; B1) landed A; exit;; B2) touch bad;; B3) rm bad;; esac
        touch $RALPH_STORY; {MARK}"
    ));
    let shown = project.runs(
        &["run", "--jobs", "2", "--verify", "test -e A -a ! -e bad"],
        0,
    );
    assert_has(&shown, "B did not land. It does not pass on the branch.");
    assert_eq!(project.landed(BRANCH), ["A", "B"]);
    assert_eq!(project.git(&["log", BRANCH, "--", "bad"]), "");
}

#[test]
fn stories_that_share_an_exclusive_name_never_run_together() {
    let locking = |id| story_with(id, &json!({"exclusive": ["lockfile"]}));
    let project = repository(&[locking("A"), locking("B"), story("C")]);
    project.workers(&format!(
        "case $RALPH_STORY in A) meet C;; B) test -e A || exit;; C) meet A;; esac; touch $RALPH_STORY; {MARK}"
    ));
    project.runs(&["run", "--jobs", "3", "--story-attempts", "1"], 0);
    assert_eq!(project.landed(BRANCH).len(), 3);
}

#[test]
fn a_prd_that_git_lacks_or_ignores_comes_back_with_the_merge_and_ids_stay_text() {
    let id = "$(touch pwned) --force ..\\ @{x} é";
    for ignored in ["", "Ralph/\n"] {
        let project = Project::new();
        project
            .write(".gitignore", ignored)
            .commit_all()
            .git(&["branch", "ralph"]);
        let story = json!({"id": id, "title": "`id`\nRalph-Story: B", "passes": false, "verify": "test -e A"});
        project
            .write(PRD, prd(&[story]))
            .workers("touch A; sed -i 's/:false/:true/' Ralph/prd.json");
        let shown = project.runs(&["run", "--jobs", "2"], 0);
        assert_eq!(project.landed("ralph-shop"), [id]);
        for label in ["  Merge ", "  Remove "] {
            let line = shown
                .lines()
                .find_map(|line| line.strip_prefix(label))
                .unwrap();
            let typed = run(project.command("sh").args(["-c", line]), b"yes\n");
            assert_eq!(typed.code, 0, "{line}: {}", typed.err);
        }
        assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
        let status = project.ok(&["status"]);
        assert!(
            !status.contains("  Logs ") && !status.contains("  Worktree "),
            "{status}"
        );
        assert_has(&project.read(PRD), "\"passes\":true");
        assert_has(&project.read("Ralph/progress.txt"), "Iteration 1");
        assert_eq!(
            project.git(&["ls-files", "Ralph"]).is_empty(),
            !ignored.is_empty()
        );
        assert!(project.exists("A") && !project.exists("pwned"));
    }
}

#[test]
fn a_second_loop_goes_on_from_the_branch_with_the_stories_that_were_added() {
    let project = repository(&[story("A")]);
    project.workers(&format!("touch $RALPH_STORY; {MARK}"));
    project.runs(&["run", "--jobs", "2"], 0);
    project.write(PRD, prd(&["A", "B"].map(story)));
    let first = project.with_id("ID");
    project.workers(&format!("gate go; touch B; {MARK}"));
    let runner = project.begins(&["run", "--jobs", "2"]);
    project.have_begun(&["B"]);
    // The first loop's worktree is the second's now, and is left alone.
    assert_eq!(
        project
            .ralph(&["story", "drop", "A", "--loop", &first])
            .code,
        1
    );
    project.open("go");
    assert_has(&runner.exits(0), "was there already");
    assert_eq!(project.landed(BRANCH), ["A", "B"]);
    assert_eq!(project.told("A", 2), "");
}

#[test]
fn a_clean_removes_the_merged_branch_only_if_it_is_one_of_ralphs() {
    for (name, left) in [(BRANCH, "main\n"), ("develop", "develop\nmain\n")] {
        let stories = ["A", "B"].map(story);
        let project = repository(&stories);
        project.write(PRD, prd(&stories).replace(BRANCH, name));
        project.git(&["commit", "--allow-empty", "-am", "branch"]);
        project.workers(&format!("touch $RALPH_STORY; {MARK}"));
        project.runs(&["run", "--jobs", "2"], 0);
        assert_has(&project.ok(&["clean"]), "its commits are not merged");
        project.git(&["merge", name]);
        assert_has(&project.ok(&["clean", "--yes"]), "removed 2 of 2");
        assert_eq!(project.git(&["branch", "--format=%(refname:short)"]), left);
    }
}
