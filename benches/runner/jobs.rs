//! `ralph run --jobs`: how near it comes to the agents' own time, and how that scales.

use std::fs;
use std::time::Instant;

use serde_json::json;

use crate::figures::Target::AtMost;
use crate::figures::{median, show};
use crate::{Project, RALPH};

/// Does its story, and marks it.
const AGENT: &str = r#"echo $RALPH_STORY > $RALPH_STORY
    sed -i "/\"id\":\"$RALPH_STORY\"/s/false/true/" prd.json"#;
const NOTES_MEMORY: &str = r#"grep VmHWM /proc/$PPID/status > "$HOME/peak" || true"#;

/// Stories 7 and 8 depend on stories 1 and 2.
fn repository(stories: u32) -> Project {
    let project = Project::new();
    let story = |n: u32| {
        let needs = Vec::from_iter([7, 8].contains(&n).then(|| format!("S{}", n - 6)));
        let (id, check) = (format!("S{n}"), format!("test -e S{n}"));
        json!({"id": id, "title": "A part", "passes": false, "dependsOn": needs, "verify": check})
    };
    let lines: Vec<String> = (1..=stories).map(|n| story(n).to_string()).collect();
    let prd = format!("[\n{}\n]\n", lines.join(",\n"));
    fs::write(project.0.path().join("project/prd.json"), prd).unwrap();
    for arguments in [
        &["config", "user.name", "bench"][..],
        &["config", "user.email", "bench@example.com"],
        &["add", "."],
        &["commit", "--message", "first"],
    ] {
        assert!(
            project
                .command("git")
                .args(arguments)
                .status()
                .unwrap()
                .success()
        );
    }
    project
}

/// Gives the time in seconds.
fn run(project: &Project, agent: &str) -> f64 {
    let start = Instant::now();
    let mut ralph = project.command(RALPH);
    // The loop's check also runs last, when the runner's memory has had its peak.
    ralph.args(["run", "--jobs", "4", "--verify", NOTES_MEMORY]);
    assert!(
        ralph
            .args(["--agent-command", agent])
            .status()
            .unwrap()
            .success()
    );
    start.elapsed().as_secs_f64()
}

pub fn side_by_side() {
    println!("\nStories side by side, on 4 workers (median of 3 runs)");
    let slow = format!("sleep 3; {AGENT}");
    let times = (0..3).map(|_| run(&repository(8), &slow));
    show(
        "8 stories of 3 s",
        median(times.collect()),
        "s",
        Some(AtMost(7.5)),
    );
    let mut last = None;
    let [few, many] = [20, 200].map(|stories| {
        let times = (0..3).map(|_| run(last.insert(repository(stories)), AGENT));
        let each = median(times.collect()) * 1000.0 / f64::from(stories);
        show(
            &format!("for each of {stories} instant stories"),
            each,
            "ms",
            None,
        );
        each
    });
    show("from 20 to 200", many / few, "times", Some(AtMost(1.5)));
    if let Some(project) = last.filter(|_| cfg!(target_os = "linux")) {
        show(
            "peak memory with 200",
            project.peak(),
            "MB",
            Some(AtMost(50.0)),
        );
    }
}
