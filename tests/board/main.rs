//! `ralph serve`, through its API.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, reason = "the hook's suite uses the rest")]
#[path = "../it/driver.rs"]
mod driver;
mod server;

mod access;
#[cfg(unix)]
mod agent;
mod approvals;
mod changes;
mod earlier;
mod events;
mod files;
#[cfg(unix)]
mod finishing;
mod loops;
#[cfg(unix)]
mod morning;
#[cfg(unix)]
mod own_plans;
#[cfg(unix)]
mod prd_runs;
#[cfg(unix)]
mod runs;
mod tasks;
#[cfg(target_os = "linux")]
mod terminal;

use driver::{Project, RALPH};
use server::Server;

impl Project {
    /// A board whose agent does nothing.
    fn board(&self) -> Server {
        self.board_with("echo idle")
    }

    /// A board that opens no window on the desktop of whoever runs the tests.
    fn board_with(&self, agent: &str) -> Server {
        std::fs::write(self.home.join("board.json"), r#"{"open_terminal": false}"#).unwrap();
        Server::start(self.command(RALPH), &["--agent-command", agent])
    }
}
