//! A run with `--jobs` is killed as it starts, makes worktrees, judges turns and lands stories.

use std::process::Command;
use std::time::Instant;

use serde_json::json;

use super::Killer;
use crate::driver::*;
use crate::reliability::agent::ralph_alone;

const STORIES: [&str; 4] = ["A", "B", "C", "D"];

/// Each turn writes a line that no other turn writes, and then notes that line outside the project.
/// It leaves a process behind, and some turns are killed themselves. A and B conflict.
const AGENT: &str = r#"
    line="$RALPH_STORY turn of process $$."
    echo "$line" >> "work-$RALPH_STORY" && echo "$line" >> "$WRITTEN" || exit
    sleep 600 > /dev/null 2>&1 &
    test $(($$ % 7)) = 0 && kill -9 $$
    case $RALPH_STORY in A|B)
        sed -i '/^[<=>]/d' shared; grep -q $RALPH_STORY shared || echo $RALPH_STORY >> shared;;
    esac
    sed -i "/\"id\":\"$RALPH_STORY\"/s/false/true/" Ralph/prd.json; echo Done."#;

fn repository() -> Project {
    let project = Project::new();
    let story = |id| {
        let needs: &[&str] = if id == "D" { &["C"] } else { &[] };
        json!({"id": id, "passes": false, "dependsOn": needs, "verify": format!("test -e work-{id}")})
    };
    let stories = STORIES.map(|id| story(id).to_string()).join(",\n");
    project
        .write(
            PRD,
            format!("{{\"branchName\": \"result\", \"userStories\": [\n{stories}\n]}}\n"),
        )
        .write("shared", "first\n")
        .write("../written", "")
        .commit_all();
    ralph_alone(&project, &[]);
    for program in ["git", "grep", "sed", "sleep"] {
        let link = project.outside("bin").join(program);
        std::os::unix::fs::symlink(which::which(program).unwrap(), link).unwrap();
    }
    project
}

fn runner(project: &Project) -> Command {
    let limits = ["--story-attempts", "0", "--verify", "! grep -q '^<' shared"];
    let mut command = ralph_alone(project, &["run", "--jobs", "3", "--prd", PRD, "--resume"]);
    command.args(limits).args(["--agent-command", AGENT]);
    // Git and the agents write the worktrees' files, and not in one step as Ralph does.
    command.env("RALPH_HOME", project.outside("worktrees"));
    command.env("WRITTEN", project.outside("written"));
    command
}

/// The processes that this project's runners have started. Only Linux tells.
fn processes(project: &Project) -> usize {
    let mark = format!("WRITTEN={}", project.outside("written").display());
    let all = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let environments = all.filter_map(|it| std::fs::read(it.path().join("environ")).ok());
    let is_marked = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains(&mark);
    environments.filter(is_marked).count()
}

#[track_caller]
fn assert_nothing_lost_or_repeated(project: &Project) {
    let on_branch = |name: &str| project.git(&["show", &format!("result:{name}")]);
    let work = STORIES.map(|id| on_branch(&format!("work-{id}"))).concat();
    for line in project.read("../written").lines() {
        assert_has(&work, line);
    }
    let mut shared: Vec<String> = on_branch("shared").lines().map(Into::into).collect();
    shared.sort();
    assert_eq!(shared, ["A", "B", "first"]);
    let format = "--format=%(trailers:key=Ralph-Story,valueonly)";
    let trailers = project.git(&["log", "--reverse", format, "result"]);
    let mut landed: Vec<&str> = trailers.split_whitespace().collect();
    assert!(trailers.find('C') < trailers.find('D'), "{trailers}");
    landed.sort_unstable();
    assert_eq!(landed, STORIES);
    assert_eq!(on_branch(PRD).matches("true").count(), STORIES.len());
    let mut logged = project.logged("Ralph/Logs");
    logged.sort_unstable();
    assert!(logged.windows(2).all(|it| it[0] < it[1]), "{logged:?}");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    eventually("no process is left", || processes(project) == 0);
}

#[test]
fn a_killed_run_with_workers_loses_no_work_lands_nothing_twice_and_leaves_no_process() {
    let (mut killer, mut loops) = (Killer::new(12), 0);
    let (first, start) = (repository(), Instant::now());
    assert_eq!(run(&mut runner(&first), b"").code, 0);
    // Each runner gets part of a whole run's time, so that one loop is killed many times.
    let span = start.elapsed() / 3;
    while killer.wants_more() {
        let project = repository();
        while killer.wants_more() {
            killer.spans.insert("jobs", span);
            let code = killer.strike(&project, "jobs", &mut runner(&project), b"");
            if code.is_some()
                || (project.exists("Ralph/state.json") && project.state()["status"] == "completed")
            {
                break;
            }
        }
        // A git that outlived its runner may have stood in the last run's way.
        let last = run(&mut runner(&project), b"");
        assert_eq!(last.code, 0, "{}{}", last.out, last.err);
        assert_nothing_lost_or_repeated(&project);
        loops += 1;
    }
    println!("jobs: {} kills in {loops} loops", killer.kills);
}
