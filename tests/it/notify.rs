use serde_json::{Value, json};

use crate::driver::*;

fn notifying(project: &Project, command: &str) {
    std::fs::write(
        project.home.join("config.toml"),
        format!("notify = '{command}'"),
    )
    .unwrap();
}

#[test]
fn notify_hears_when_a_person_is_needed_and_when_the_loop_ends() {
    let (project, host) = (Project::vault(&["a.md"]), Host::new());
    notifying(&project, "cat >> ../events");
    let mut count = 0;
    let mut hears = |event: &str, reason: &str| {
        let read = || std::fs::read_to_string(project.outside("events")).unwrap_or_default();
        count += 1;
        eventually(event, || read().matches('\n').count() >= count);
        let last: Value = serde_json::from_str(read().lines().nth(count - 1).unwrap()).unwrap();
        assert_eq!(
            (&last["event"], &last["project"]),
            (&json!(event), &json!(project.root))
        );
        assert_has(last["reason"].as_str().unwrap(), reason);
    };
    let session = host.attended(&project, "a").looping("do a.md");
    session.stops("").goes_on();
    session
        .hook("permission-request", json!({"tool_name": "Bash"}))
        .is_silent();
    hears("permission", "permission to use Bash");
    session.stops("<blocked>no key</blocked>");
    hears("paused", "no key");
    session.types("ralph-resume", "");
    project.write("Pending_Approval/x.md", "a.md");
    session.stops("");
    hears("waiting", "x.md");
    session.stops("A chat.");
    project.ok(&["pause"]);
    project.ok(&["cancel"]);
    hears("ended", "cancelled");
}

#[test]
fn a_notify_command_that_takes_long_does_not_hold_the_hook() {
    let project = Project::new();
    notifying(
        &project,
        "until test -e go; do sleep 0.05; done; touch sent",
    );
    project.looping("work").stops(CLAIM).stops_with("completed");
    project.write("go", "");
    eventually("notify ends", || project.exists("sent"));
}

#[test]
fn a_config_that_breaks_during_the_loop_is_reported_and_the_verdict_stands() {
    let project = Project::new();
    let session = project.looping("work");
    std::fs::write(project.home.join("config.toml"), "\nnotifi = 'x'").unwrap();
    session
        .stops(CLAIM)
        .stops_with("completed")
        .tells("line 2: there is no setting \"notifi\" (did you mean \"notify\"?)");
}

#[test]
fn notify_hears_of_each_story_only_if_it_asks_to_and_always_of_a_question_at_a_pause() {
    for (also, expected) in [
        ("[]", &["paused"][..]),
        (
            "['story_passed', 'story_set_aside', 'story_blocked']",
            &["paused", "story_blocked", "story_passed", "story_set_aside"],
        ),
    ] {
        let project = Project::new();
        let settings = format!("notify = 'cat >> ../events'\nnotify_also = {also}");
        let story = |n: u32| json!({"id": format!("US-{n}"), "title": "A part", "passes": n == 0});
        project
            .write("../home/config.toml", settings)
            .stories(&json!([0, 1, 2, 3].map(story)));
        let session = project.looping("--story-attempts 1");
        project.mark("US-1");
        session.stops("").goes_on();
        session.stops("<blocked>Which key?</blocked>").goes_on();
        session.stops("I failed.").stops_with("paused");
        let read = || std::fs::read_to_string(project.outside("events")).unwrap_or_default();
        eventually("all are sent", || {
            read().matches('\n').count() >= expected.len()
        });
        let mut events: Vec<Value> = read().lines().map(|it| it.parse().unwrap()).collect();
        events.sort_by_key(|it| it["event"].to_string());
        let kinds: Vec<&Value> = events.iter().map(|it| &it["event"]).collect();
        assert_eq!(kinds, expected);
        assert_eq!(
            events[0]["questions"],
            json!([{"story": "US-2", "question": "Which key?"}])
        );
        if let [_, blocked, passed, set_aside] = &events[..] {
            assert_eq!(blocked["question"], "Which key?");
            assert_eq!(passed["reason"], "US-1 (A part) passes.");
            assert_eq!(set_aside["story"], "US-3");
        }
    }
}
