//! A program for agents and checks that is the same on every platform: this test binary, started again.

use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::time::Duration;
use std::{env, fs};

use super::*;

/// The harness takes all that follows for names of tests, and finds none.
pub const CALL: [&str; 6] = [
    "--exact",
    "portable::stand_in::plays_its_steps_in_order",
    "--nocapture",
    "--quiet",
    "--",
    "play",
];

/// It waits no longer than its test's folder lasts, so a test that fails leaves no process.
fn wait_for(notes: &Path, name: &str) {
    while !notes.join(name).exists() {
        if !notes.join("bin").exists() {
            exit(1);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn play(mut steps: impl Iterator<Item = String>) -> ! {
    let notes = PathBuf::from(env::vars_os().find(|(name, _)| name == "NOTES").unwrap().1);
    while let Some(step) = steps.next() {
        let mut operand = || steps.next().unwrap();
        match step.as_str() {
            "claim" => println!("{CLAIM}"),
            "tell" => println!("{}", fs::read_to_string(notes.join(operand())).unwrap()),
            "write" => fs::write(operand(), "").unwrap(),
            "move" => fs::rename(operand(), operand()).unwrap(),
            "need" => {
                let name = operand();
                if !Path::new(&name).exists() {
                    println!("there is no {name}");
                    exit(3);
                }
            }
            "listen" => {
                fs::write(
                    notes.join("heard"),
                    std::io::read_to_string(std::io::stdin()).unwrap(),
                )
                .unwrap();
            }
            "await" => wait_for(&notes, &operand()),
            "note" => {
                let rest: Vec<String> = steps.by_ref().collect();
                fs::write(notes.join("arguments"), serde_json::to_vec(&rest).unwrap()).unwrap();
            }
            "fork" => {
                #[expect(clippy::zombie_processes, reason = "it is Ralph's to end")]
                Command::new(env::current_exe().unwrap())
                    .args(CALL)
                    .arg("linger")
                    .spawn()
                    .unwrap();
                wait_for(&notes, "lingering");
            }
            // The lock shows for how long this process lives.
            "linger" => {
                let life = fs::File::create(notes.join("life")).unwrap();
                life.lock().unwrap();
                fs::write(notes.join("lingering"), "").unwrap();
                wait_for(&notes, "never");
            }
            _ => panic!("there is no step {step}"),
        }
    }
    exit(0)
}

#[test]
fn plays_its_steps_in_order() {
    let mut arguments = env::args().skip(1);
    if arguments.by_ref().take(CALL.len()).eq(CALL) {
        play(arguments);
    }
    let stage = Stage::new(Project::new());
    let mut act = stage.command(env::current_exe().unwrap());
    let played = run(
        act.envs(stage.env())
            .args(CALL)
            .args("write a need a need b write c".split(' ')),
        b"",
    );
    assert_eq!(
        (played.code, stage.exists("a"), stage.exists("c")),
        (3, true, false)
    );
    assert_has(&played.out, "there is no b");
}
