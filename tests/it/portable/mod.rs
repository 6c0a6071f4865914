//! What must hold on every platform, with no Unix shell: runs, checks, locks and completions.

#[cfg(feature = "board")]
mod board;
mod checks;
mod completions;
mod files;
mod installing;
mod runs;
mod stand_in;

use std::process::Command;

use crate::driver::*;

/// A project whose PATH starts with a folder of scripts that the stand-in plays.
struct Stage(Project);

impl std::ops::Deref for Stage {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Stage {
    fn new(project: Project) -> Self {
        let stage = Self(project);
        stage.cast("act", "");
        stage
    }

    /// Puts a script on the PATH that plays `steps`, and then its own arguments. On Windows it is a batch file
    /// that passes them on, as npm's are.
    fn cast(&self, name: &str, steps: &str) {
        let call = format!("{} {steps}", stand_in::CALL.join(" "));
        self.script(
            name,
            &format!("\"$STAND_IN\" {call} \"$@\""),
            &format!("\"%STAND_IN%\" {call} %*"),
        );
    }

    fn script(&self, name: &str, in_sh: &str, in_cmd: &str) {
        if cfg!(windows) {
            self.write(&format!("../bin/{name}.cmd"), format!("@{in_cmd}\r\n"));
        } else {
            // Written by a child, as a script cannot be run while a fork of this process has it open.
            let mut save = self.write("../bin/", "").command("sh");
            save.args(["-c", "cat > \"$0\" && chmod +x \"$0\""])
                .arg(self.outside("bin").join(name));
            assert_eq!(
                run(&mut save, format!("#!/bin/sh\n{in_sh}\n").as_bytes()).code,
                0
            );
        }
    }

    fn env(&self) -> [(&str, String); 3] {
        let (git, shell) = (
            which::which("git"),
            which::which(if cfg!(windows) { "cmd" } else { "sh" }),
        );
        let tools = [git, shell].map(|program| program.unwrap().parent().unwrap().to_owned());
        let path = std::env::join_paths([self.outside("bin")].into_iter().chain(tools)).unwrap();
        let (stand_in, notes) = (std::env::current_exe().unwrap(), self.outside(""));
        [
            ("PATH", path),
            ("STAND_IN", stand_in.into()),
            ("NOTES", notes.into()),
        ]
        .map(|(name, value)| (name, value.into_string().unwrap()))
    }

    fn call(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(RALPH);
        command.args(arguments).envs(self.env());
        command
    }

    fn starts(&self, arguments: &[&str]) -> Started {
        Started::new(&mut self.call(arguments), b"")
    }

    /// Gives all that it printed, once nothing holds its output open any more.
    #[track_caller]
    fn exits(&self, arguments: &[&str], code: i32) -> String {
        let mut command = self.call(arguments);
        let reading = std::thread::spawn(move || run(&mut command, b""));
        eventually("its output ends", || reading.is_finished());
        let run = reading.join().unwrap();
        assert_eq!(run.code, code, "{}{}", run.out, run.err);
        run.out + &run.err
    }

    fn host(&self) -> Session<'_> {
        self.env()
            .iter()
            .fold(self.session("a"), |session, (name, value)| {
                session.with_env(name, value)
            })
    }

    fn note(&self, name: &str) -> String {
        self.read(&format!("../{name}"))
    }

    fn arguments(&self) -> Vec<String> {
        serde_json::from_str(&self.note("arguments")).unwrap()
    }

    #[track_caller]
    fn child_starts(&self) {
        eventually("the child starts", || self.outside("lingering").exists());
    }

    #[track_caller]
    fn child_ends(&self) {
        let lock = std::fs::File::open(self.outside("life")).unwrap();
        eventually("the child ends", || lock.try_lock().is_ok());
    }
}
