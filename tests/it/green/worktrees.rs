use super::*;

/// Types the commands with which a run's summary ends.
fn merge(project: &Project, summary: &str) {
    for label in ["  Commit ", "  Merge ", "  Remove "] {
        if let Some(line) = summary.lines().find_map(|line| line.strip_prefix(label)) {
            let typed = run(
                project
                    .command("sh")
                    .env("GIT_EDITOR", "echo work >")
                    .args(["-c", line]),
                b"",
            );
            assert_eq!(typed.code, 0, "{line}: {}", typed.err);
        }
    }
}

#[test]
fn the_record_comes_back_with_the_work_wherever_the_prd_is_and_however_it_is_laid_out() {
    let stories = json!({"userStories": [story("A"), story("B"), {"id": "C", "title": "c", "dependsOn": ["A", "B"]}]});
    for (prd, text, is_tracked) in [
        (PRD, stories.to_string(), false),
        ("prd.json", format!("{stories:#}"), false),
        (PRD, format!("{stories:#}"), true),
    ] {
        let project = Project::new();
        project
            .commit_all()
            .write(prd, text)
            .write("Ralph/progress.txt", "## Codebase Patterns\n- mine\n");
        if is_tracked {
            project.git(&["add", prd]);
            project.git(&["commit", "-m", "prd"]);
        }
        project.agent(&format!(
            r#"touch $(echo $RALPH_STORY | tr AB ab); echo "- learnt $RALPH_STORY" >> Ralph/progress.txt
            perl -0pi -e 's/("id": ?"'$RALPH_STORY'".*?"passes": ?)false/$1true/s' {prd}"#
        ));
        let summaries =
            ["A", "B"].map(|id| project.runs(&["run", "--worktree", "--commit", "--story", id], 0));
        for summary in summaries {
            merge(&project, &summary);
        }
        assert_has(&project.ok(&["prd", "show"]), "C  c  <- next");
        let progress = project.read("Ralph/progress.txt");
        assert_eq!(
            ["- mine", "- learnt A", "- learnt B"].map(|it| progress.matches(it).count()),
            [1; 3],
            "{progress}"
        );
        assert!(project.exists("a") && project.exists("b"));
    }
}

#[test]
fn the_command_that_commits_a_worktree_leaves_out_secrets_and_packages() {
    let project = Project::new();
    project.commit_all();
    project.agent(&format!(
        "mkdir node_modules; touch code .env node_modules/a node_modules/b; echo '{CLAIM}'"
    ));
    let summary = project.runs(&["run", "work", "--worktree"], 0);
    merge(&project, summary.split("  Remove ").next().unwrap());
    assert!(project.exists("code"));
    assert!(!project.exists(".env") && !project.exists("node_modules"));
}
