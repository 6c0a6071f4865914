//! Stops: with no loop, in a loop that goes on, and in large projects.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};

use crate::case::{Case, RALPH, table};
use crate::figures::Target::{AtLeast, AtMost};
use crate::figures::show;
use crate::peer::Peer;

/// A Stop through the launcher, which has to find this platform's binary in a folder of `scripts/dist`.
fn through_launcher(scratch: &Path) -> Case {
    let case = Case::new(scratch, "Stop through bin/ralph");
    let plugins = case.dir.join(".claude/plugins");
    let plugin = plugins.join(concat!("cache/ralph/ralph/", env!("CARGO_PKG_VERSION")));
    let binary = format!("{OS}-{ARCH}={RALPH}");
    case.run(
        concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/dist"),
        &[plugin.to_str().unwrap(), &binary],
    );
    // With no binary the launcher is just as silent at a Stop, so see that it reaches one.
    let launcher = plugin.join("bin/ralph");
    case.run(launcher.to_str().unwrap(), &["--version"]);
    Case {
        variables: vec![
            ("CLAUDE_PLUGIN_ROOT", plugin),
            ("CLAUDE_PLUGIN_DATA", plugins.join("data/ralph-ralph")),
        ],
        ..case.running(launcher, &["hook", "stop"])
    }
}

pub fn no_loop(scratch: &Path, peer: Option<&Peer>) {
    let program = if Path::new("/bin/true").exists() {
        "/bin/true"
    } else {
        "/usr/bin/true"
    };
    let direct = |name, event| Case {
        ratio: Some(AtMost(1.5)),
        ..Case::new(scratch, name).running(RALPH, &["hook", event])
    };
    let mut cases = vec![
        Case::new(scratch, "true").running(program, &[]),
        direct("Stop", "stop"),
        direct("PreToolUse", "pre-tool-use"),
        through_launcher(scratch),
    ];
    cases.extend(peer.map(|peer| peer.stop(Case::new(scratch, "the peer's Stop"))));
    if let [.., launcher, peers] = table("No loop", &cases, 1000)[3..] {
        show(
            "bin/ralph is faster than the peer by",
            peers / launcher,
            "times",
            Some(AtLeast(1.0)),
        );
    }
}

fn prompt() -> String {
    "word ".repeat(400).trim_end().to_owned() + "."
}

fn turn() -> String {
    let reply = |id: &str, block: Value| json!({"type": "assistant", "message": {"id": id, "role": "assistant", "content": [block]}});
    let result = json!({"type": "user", "message": {"role": "user", "content": [{"type": "tool_result", "content": "output ".repeat(250)}]}});
    let (call, end) = (
        json!({"type": "tool_use", "name": "Bash"}),
        json!({"type": "text", "text": "More to do."}),
    );
    format!("{}\n{result}\n{}\n", reply("1", call), reply("2", end))
}

/// The agent works: the transcript grows, and a file changes.
fn take_turn(dir: &Path) {
    File::options()
        .append(true)
        .open(dir.join("transcript"))
        .unwrap()
        .write_all(turn().as_bytes())
        .unwrap();
    fs::write(
        dir.join("project/src/file"),
        format!("{:?}", Instant::now()),
    )
    .unwrap();
}

/// The same, but the transcript keeps its size: a hook that reads all of it is not charged for the growth.
fn change_file(dir: &Path) {
    fs::write(
        dir.join("project/src/file"),
        format!("{:?}", Instant::now()),
    )
    .unwrap();
}

fn with_transcript(case: Case, bytes: usize) -> Case {
    let (mut file, turn) = (
        BufWriter::new(File::create(case.dir.join("transcript")).unwrap()),
        turn(),
    );
    (0..bytes / turn.len()).for_each(|_| file.write_all(turn.as_bytes()).unwrap());
    file.into_inner().unwrap().sync_all().unwrap();
    Case {
        prepare: change_file,
        ..case
    }
}

/// A loop with no limit, past its first Stop.
fn looping(case: Case, bytes: usize) -> Case {
    let case = Case {
        prepare: take_turn,
        prints: "additionalContext",
        ..with_transcript(case, bytes)
    };
    fs::create_dir_all(case.path("src")).unwrap();
    case.run(
        RALPH,
        &[
            "start",
            &prompt(),
            "--max-iterations=0",
            "--completion-promise=DONE",
        ],
    );
    case.sample();
    case
}

pub fn continuing(scratch: &Path, peer: Option<&Peer>) {
    const SMALL: usize = 20_000;
    const LARGE: usize = 200_000_000;
    let flat = |name, bytes| Case {
        ratio: Some(AtMost(1.2)),
        ..looping(Case::new(scratch, name), bytes)
    };
    let mut cases = vec![
        looping(Case::new(scratch, "20 KB transcript"), SMALL),
        flat("200 MB transcript", LARGE),
        flat("from iteration 5,000", SMALL),
        Case {
            prints: "On branch",
            ..Case::new(scratch, "git status alone").running("git", &["status"])
        },
    ];
    (2..5000).for_each(|_| drop(cases[2].sample()));
    for (name, bytes) in [
        ("the peer, 20 KB transcript", SMALL),
        ("the peer, 200 MB transcript", LARGE),
    ] {
        cases.extend(
            peer.map(|peer| {
                peer.looping(with_transcript(Case::new(scratch, name), bytes), &prompt())
            }),
        );
    }
    if let [small, _, _, _, peers, _] = table("A Stop that continues", &cases, 200)[..] {
        show(
            "faster than the peer by",
            peers / small,
            "times",
            Some(AtLeast(8.0)),
        );
    }
    #[cfg(target_os = "linux")]
    for case in &cases[..3] {
        show(
            &format!("peak memory, {}", case.name),
            crate::resources::peak_of(case),
            "MB",
            Some(AtMost(10.0)),
        );
    }
    let reply: Value = serde_json::from_str(&cases[0].sample().1).unwrap();
    let length = reply["hookSpecificOutput"]["additionalContext"]
        .as_str()
        .unwrap()
        .chars()
        .count();
    show(
        "the reply to a 2,000-character prompt",
        u32::try_from(length).unwrap().into(),
        "characters",
        None,
    );
}

fn fill(case: &Case, files: usize, extension: &str) {
    for n in 0..files {
        let folder = case.path(&format!("notes/{}/{}", n / 5000, n / 100 % 50));
        if n % 100 == 0 {
            fs::create_dir_all(&folder).unwrap();
        }
        fs::write(
            folder.join(format!("entry number {n}.{extension}")),
            n.to_string(),
        )
        .unwrap();
    }
}

pub fn large_repository(scratch: &Path) {
    const ROUNDS: usize = 30;
    let case = Case::new(scratch, "Stop");
    fill(&case, 100_000, "rs");
    // Git reads a file again for as long as it is no older than the index.
    std::thread::sleep(std::time::Duration::from_secs(2));
    case.commit();
    let stop = Case {
        ratio: Some(AtMost(1.2)),
        ..looping(case, 20_000)
    };
    let git = Case {
        dir: stop.dir.clone(),
        prints: "On branch",
        ..Case::bare(scratch, "git status").running("git", &["status"])
    };
    let cases = [git, stop];
    table("A repository of 100,000 files", &cases, ROUNDS);
    let [git, stop] = cases;
    stop.run(RALPH, &["cancel"]);
    // A cancel does little else than to take the loop's last checkpoint.
    let checkpoint = Case {
        name: "a cancel, with its checkpoint".into(),
        prepare: start_and_edit,
        prints: "cancelled",
        ratio: Some(AtMost(2.0)),
        ..stop.running(RALPH, &["cancel"])
    };
    let cases = [git, checkpoint];
    table("The same with 20 changed files", &cases, ROUNDS);
    let taken = cases[1]
        .run("git", &["for-each-ref", "refs/ralph/*/end"])
        .lines()
        .count();
    assert!(taken >= ROUNDS, "only {taken} checkpoints were taken");
}

fn start_and_edit(dir: &Path) {
    let case = Case {
        dir: dir.into(),
        ..Case::bare(dir, "start")
    };
    case.run(RALPH, &["start", "Work"]);
    for n in 0..20 {
        let name = format!("notes/{n}/0/entry number {}.rs", n * 5000);
        fs::write(case.path(&name), format!("{:?}", Instant::now())).unwrap();
    }
}

pub fn vaults(scratch: &Path) {
    let vault = |name, notes| {
        let case = Case::bare(scratch, name);
        case.run(RALPH, &["init", "--vault"]);
        fill(&case, notes, "md");
        looping(case, 20_000)
    };
    let cases = [
        Case {
            time: Some(AtMost(50.0)),
            ..vault("10,000 notes", 10_000)
        },
        Case {
            ratio: Some(AtMost(12.0)),
            ..vault("100,000 notes", 100_000)
        },
    ];
    table("A vault with no git", &cases, 30);
}
