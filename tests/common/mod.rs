//! A scratch project, shared by both test suites.
#![allow(dead_code, reason = "each suite uses a part of this")]

use std::fs;
use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const RALPH: &str = env!("CARGO_BIN_EXE_ralph");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// A state as an orchestrator writes it.
pub const ORCHESTRATED: &str = r#"{
  "task_file": "EMAIL_urgent_client.md",
  "original_location": "/Needs_Action",
  "target_location": "/Done",
  "max_iterations": 10,
  "current_iteration": 3,
  "prompt": "Answer the client and send the invoice",
  "completion_strategy": "file_movement",
  "started_at": "2026-01-14T10:00:00Z"
}"#;

pub struct Project {
    scratch: tempfile::TempDir,
    /// Its name has a space and an accent, so every test covers such paths.
    pub root: PathBuf,
    pub home: PathBuf,
}

impl Project {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let base = dunce::canonicalize(scratch.path()).unwrap();
        let (root, home) = (base.join("my café"), base.join("home"));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&home).unwrap();
        Self {
            scratch,
            root,
            home,
        }
    }

    /// A project that is a vault with these tasks.
    pub fn vault(tasks: &[&str]) -> Self {
        let project = Self::new();
        for folder in [
            "Needs_Action",
            "Pending_Approval",
            "Approved",
            "Rejected",
            "Done",
        ] {
            project.write(&format!("{folder}/"), "");
        }
        for task in tasks {
            project.write(&format!("Needs_Action/{task}"), "Do this.");
        }
        project
    }

    /// A path beside the project.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.root.with_file_name(name)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Writes a file, or makes a folder where the name ends in a slash.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        if name.ends_with('/') {
            fs::create_dir_all(path).unwrap();
        } else {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        self
    }

    /// Writes a script for sh that can be run.
    #[cfg(unix)]
    pub fn write_program(&self, name: &str, script: &str) -> &Self {
        self.write(name, format!("#!/bin/sh\n{script}\n"));
        let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        fs::set_permissions(self.path(name), executable).unwrap();
        self
    }

    /// Writes a loop into the archive. `runtime` has at least `began` and `ended`.
    pub fn archive(&self, id: &str, prompt: &str, status: &str, runtime: &Value) {
        let mut state = serde_json::json!({"loop_id": id, "prompt": prompt, "status": status, "started_at": runtime["began"], "ralph": runtime});
        // Ralph knows an ended loop by this digest. Without it, the state would read as a new loop.
        let subject = format!(
            "({prompt:?}, [None, None, None], {:?})",
            runtime["began"].to_string()
        );
        state["ralph"]["ended_as"] = digest(&subject).into();
        let day = &runtime["ended"].as_str().unwrap()[..10];
        self.write(
            &format!("Ralph/archive/loop-{day}-{id}/state.json"),
            state.to_string(),
        );
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    pub fn exists(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn state(&self) -> Value {
        self.json("Ralph/state.json")
    }

    /// The main loop's status and iteration, as in "running 2".
    pub fn standing(&self) -> String {
        let state = self.state();
        format!(
            "{} {}",
            state["status"].as_str().unwrap(),
            state["current_iteration"]
        )
    }

    /// Every event of the audit logs in a folder.
    pub fn events(&self, logs: &str) -> Vec<Value> {
        let read =
            |path: PathBuf| serde_json::from_slice::<Vec<Value>>(&fs::read(path).unwrap()).unwrap();
        files_under(&self.path(logs))
            .into_iter()
            .flat_map(read)
            .collect()
    }

    /// The numbers of the iterations in those logs.
    pub fn logged(&self, logs: &str) -> Vec<u64> {
        let iterations = self
            .events(logs)
            .into_iter()
            .filter(|event| event["event"] == "iteration");
        iterations
            .map(|event| event["iteration"].as_u64().unwrap())
            .collect()
    }

    /// Makes the project a repository with all that it holds so far in one commit.
    pub fn commit_all(&self) -> &Self {
        self.git(&["init", "--initial-branch", "main"]);
        self.git(&["config", "user.name", "test"]);
        self.git(&["config", "user.email", "test@example.com"]);
        self.git(&["add", "."]);
        self.git(&["commit", "--allow-empty", "-m", "first"]);
        self
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = std::process::Command::new("git");
        git.current_dir(&self.root)
            .env("HOME", &self.home)
            .env("GIT_CONFIG_NOSYSTEM", "1");
        let output = git
            .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            .args(arguments)
            .output()
            .unwrap();
        assert!(output.status.success(), "git {arguments:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

/// A project and its user's folder, as a release left them.
pub fn scene(release: &str, name: &str) -> Project {
    let project = Project::new();
    let base = project.root.parent().unwrap();
    let in_json = |path: &Path| path.to_str().unwrap().replace('\\', "\\\\");
    let stem = format!("{REPOSITORY}/tests/fixtures/{release}/{name}");
    let bundle = fs::read_to_string(format!("{stem}.txt"))
        .unwrap()
        .replace("{project}", &in_json(&project.root))
        .replace("{base}", &in_json(base))
        .replace("{digest}", &digest(project.path("Ralph").to_str().unwrap()))
        .replace("{vault digest}", &digest(project.root.to_str().unwrap()));
    for file in bundle.split("==> ").skip(1) {
        let (name, content) = file.split_once('\n').unwrap();
        project.write(
            &name
                .strip_prefix("project/")
                .map_or_else(|| format!("../{name}"), str::to_owned),
            content,
        );
    }
    if project.exists(".git") {
        fs::create_dir(project.path(".git/objects/pack")).unwrap();
        fs::copy(
            format!("{stem}.pack"),
            project.path(".git/objects/pack/all.pack"),
        )
        .unwrap();
        project.git(&["index-pack", ".git/objects/pack/all.pack"]);
        let listed = project.git(&["worktree", "list", "--porcelain", "-z"]);
        for tree in listed
            .split('\0')
            .filter_map(|it| it.strip_prefix("worktree "))
        {
            project.git(&["-C", tree, "read-tree", "HEAD"]);
        }
    }
    project
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
        .into_iter()
        .flat_map(|path| {
            if path.is_dir() {
                files_under(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// Waits for something that should happen soon.
#[track_caller]
pub fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(40);
    while !happened() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

fn digest(text: &str) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(text.as_bytes());
    format!("{:016x}", hasher.finish())
}
