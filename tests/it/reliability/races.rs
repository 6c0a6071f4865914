//! Fifty sessions at once in one project, and a person at a terminal racing them.

use std::sync::Barrier;
use std::time::Duration;

use serde_json::Value;

use super::books::{assert_recorded, assert_whole, states};
use super::chance::{Chance, setting};
use crate::driver::*;

const SESSIONS: usize = 50;

type Act<'a> = Box<dyn FnOnce() -> String + Send + 'a>;

fn rounds() -> std::ops::Range<u32> {
    0..setting("RALPH_TEST_ROUNDS", 1)
}

/// Lets all go within a few milliseconds, in a random order, and gives what each said.
fn race(chance: &mut Chance, acts: Vec<Act>) -> Vec<String> {
    let barrier = &Barrier::new(acts.len());
    std::thread::scope(|scope| {
        let start = |act| {
            let (act, delay): (Act, _) = (act, Duration::from_micros(chance.below(20_000).into()));
            scope.spawn(move || {
                barrier.wait();
                std::thread::sleep(delay);
                act()
            })
        };
        let threads: Vec<_> = acts.into_iter().map(start).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

/// A Stop, which gives the next prompt or nothing.
fn stop<'a>(project: &'a Project, session: usize, message: &'a str) -> Act<'a> {
    Box::new(move || {
        project
            .session(&format!("s{session}"))
            .stops(message)
            .prompt()
            .unwrap_or_default()
            .to_owned()
    })
}

fn terminal<'a>(project: &'a Project, arguments: &[&str]) -> Act<'a> {
    let arguments: Vec<String> = arguments.iter().map(|it| (*it).to_owned()).collect();
    Box::new(move || {
        let run = run(project.command(RALPH).args(arguments), b"");
        run.out + &run.err
    })
}

fn count(project: &Project, logs: &str, event: &str) -> usize {
    project
        .events(logs)
        .iter()
        .filter(|it| it["event"] == event)
        .count()
}

#[test]
fn of_fifty_sessions_that_stop_at_once_one_claims_a_loop() {
    let mut chance = Chance::new();
    for _ in rounds() {
        let project = Project::vault(&["EMAIL_urgent_client.md"]);
        project.write("Ralph/state.json", ORCHESTRATED);
        let prompts = race(
            &mut chance,
            (0..SESSIONS).map(|it| stop(&project, it, "")).collect(),
        );
        let prompted: Vec<usize> = (0..SESSIONS)
            .filter(|&it| !prompts[it].is_empty())
            .collect();
        assert_eq!(prompted.len(), 1);
        assert_eq!(project.state()["session_id"], format!("s{}", prompted[0]));
        assert_eq!(
            (project.logged("Logs"), count(&project, "Logs", "claimed")),
            (vec![3], 1)
        );
    }
}

#[test]
fn of_fifty_sessions_that_start_on_one_task_one_gets_it() {
    let mut chance = Chance::new();
    for _ in rounds() {
        let project = &Project::vault(&["a.md"]);
        let start = |it| -> Act {
            Box::new(move || {
                project
                    .session(&format!("s{it}"))
                    .types("ralph-loop", "do a.md")
                    .notice()
                    .to_owned()
            })
        };
        let notices = race(&mut chance, (0..SESSIONS).map(start).collect());
        let id = project.state()["loop_id"].as_str().unwrap().to_owned();
        assert_eq!(
            (states(project).len(), count(project, "Logs", "started")),
            (1, 1)
        );
        assert!(
            notices.iter().all(|notice| notice.contains(&id)),
            "{notices:#?}"
        );
    }
}

#[test]
fn a_cancel_wins_against_a_claim_a_pause_and_a_resume() {
    let mut chance = Chance::new();
    for _ in rounds() {
        let project = Project::new();
        project.ok(&["start", "work"]);
        let mut acts: Vec<Act> = (0..SESSIONS).map(|it| stop(&project, it, "")).collect();
        acts.extend(
            ["pause", "resume", "pause", "resume", "cancel"].map(|it| terminal(&project, &[it])),
        );
        let said = race(&mut chance, acts);
        assert_has(said.last().unwrap(), "cancelled in iteration");
        // One session claims it, and each resume from a terminal can leave it for one more.
        let prompted = said[..SESSIONS]
            .iter()
            .filter(|prompt| !prompt.is_empty())
            .count();
        assert!(
            prompted <= 1 + count(&project, "Ralph/Logs", "resumed"),
            "{said:#?}"
        );
        let later = race(
            &mut chance,
            (0..SESSIONS).map(|it| stop(&project, it, CLAIM)).collect(),
        );
        assert_eq!(
            (later.concat(), &project.state()["status"]),
            (String::new(), &"cancelled".into())
        );
        assert_eq!(
            project.events("Ralph/Logs").last().unwrap()["event"],
            "cancelled"
        );
        assert_recorded(&project, &project.state());
    }
}

#[test]
fn fifty_contexts_that_race_a_loops_stops_each_go_in_once() {
    let mut chance = Chance::new();
    for _ in rounds() {
        let project = Project::new();
        project
            .session("s0")
            .looping("work --max-iterations 0 --stall-limit 0");
        let stops: Act = Box::new(|| (0..8).map(|_| stop(&project, 0, "")()).collect());
        let contexts =
            (0..SESSIONS).map(|it| terminal(&project, &["context", &format!("Hint {it:02}.")]));
        let heard = race(
            &mut chance,
            std::iter::once(stops).chain(contexts).collect(),
        )
        .swap_remove(0);
        let heard = heard + &stop(&project, 0, "")();
        for hint in 0..SESSIONS {
            assert_eq!(
                heard.matches(&format!("Hint {hint:02}.")).count(),
                1,
                "hint {hint} in {heard}"
            );
        }
        assert_eq!(project.standing(), "running 10");
        assert_recorded(&project, &project.state());
    }
}

#[test]
fn fifty_loops_that_stop_at_once_lose_no_pause_context_cancel_or_record() {
    let mut chance = Chance::new();
    for _ in rounds() {
        let project = &Project::new();
        let start = |it| -> Act {
            Box::new(move || {
                project
                    .session(&format!("s{it}"))
                    .looping(&format!("task {it}"))
                    .id
            })
        };
        let sessions = race(&mut chance, (0..SESSIONS).map(start).collect());
        let loops = || -> Vec<Value> {
            let all = states(project);
            assert_eq!(all.len(), SESSIONS);
            let own = |session: &String| {
                all.iter()
                    .find(|(_, it)| it["session_id"] == *session)
                    .unwrap()
                    .1
                    .clone()
            };
            sessions.iter().map(own).collect()
        };
        let mut acts: Vec<Act> = (0..SESSIONS).map(|it| stop(project, it, "One.")).collect();
        for (at, state) in loops().iter().enumerate() {
            let id = state["loop_id"].as_str().unwrap();
            acts.push(terminal(
                project,
                &["context", "--loop", id, &format!("Hint {at}.")],
            ));
            acts.extend((at % 4 >= 2).then(|| terminal(project, &["pause", id])));
            acts.extend((at % 2 == 1).then(|| terminal(project, &["cancel", id])));
        }
        let first = race(&mut chance, acts);
        let second = race(
            &mut chance,
            (0..SESSIONS).map(|it| stop(project, it, "Two.")).collect(),
        );
        assert_whole(project);
        for (at, state) in loops().iter().enumerate() {
            let status = ["running", "cancelled", "paused", "cancelled"][at % 4];
            assert_eq!(
                (&state["status"], &state["prompt"]),
                (&status.into(), &format!("task {at}").into())
            );
            assert_eq!(second[at].is_empty(), status != "running");
            assert_recorded(project, state);
            let mut heard = format!("{}{}", first[at], second[at]);
            match status {
                "cancelled" => continue,
                "paused" => {
                    heard += project
                        .session(&sessions[at])
                        .types("ralph-resume", "")
                        .prompt()
                        .unwrap();
                }
                _ => assert_eq!(state["current_iteration"], 3),
            }
            assert_eq!(
                (
                    heard.matches("Hint ").count(),
                    heard.contains(&format!("Hint {at}."))
                ),
                (1, true)
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn of_many_runs_on_one_task_one_goes_and_a_cancel_ends_it_whatever_else_is_typed() {
    use super::agent::{AGENT, ralph_alone};
    let mut chance = Chance::new();
    for _ in rounds() {
        let project = &Project::vault(&["a.md"]);
        let terms = [
            "run",
            "do a.md",
            "--max-iterations",
            "0",
            "--stall-limit",
            "0",
            "--agent-command",
            AGENT,
        ];
        let mut runs: Vec<_> = (0..10).map(|_| ralph_alone(project, &terms)).collect();
        let refused = &std::sync::atomic::AtomicUsize::new(0);
        let codes: Vec<i32> = std::thread::scope(|scope| {
            let go = |command| {
                scope.spawn(move || {
                    let code = run(command, b"").code;
                    refused.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
                    code
                })
            };
            let threads: Vec<_> = runs.iter_mut().map(go).collect();
            let waited = std::panic::catch_unwind(|| {
                eventually("all but one are refused", || {
                    refused.load(std::sync::atomic::Ordering::Relaxed) == 9
                        && project.exists("turns.txt")
                });
            });
            let typed = [
                &["pause"][..],
                &["resume"],
                &["context", "A hint."],
                &["resume"],
                &["cancel", "--all"],
            ];
            race(&mut chance, typed.map(|it| terminal(project, it)).into());
            waited.unwrap();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        });
        assert_eq!(
            [2, 130].map(|code| codes.iter().filter(|&&it| it == code).count()),
            [9, 1]
        );
        assert_eq!(
            (states(project).len(), &project.state()["status"]),
            (1, &"cancelled".into())
        );
        assert_recorded(project, &project.state());
    }
}
