//! The board in Chromium. scripts/browser runs this.
#![cfg(unix)]

#[path = "../board/agent.rs"]
mod agent;
mod chromium;
#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, reason = "the end-to-end suite uses the rest")]
#[path = "../e2e/host.rs"]
mod host;
#[allow(dead_code, reason = "the end-to-end suite uses the rest")]
#[path = "../e2e/model.rs"]
mod model;
#[path = "../board/server.rs"]
mod server;

mod cards;
mod finishing;
mod flows;
mod morning;
mod panel;

use chromium::Page;
use host::{Model, Project, RALPH, say};
use server::Server;

impl Project {
    /// A board whose agent is a command, and that opens no window on the desktop of whoever runs the tests.
    fn board(&self, agent: &str) -> Server {
        let mut ralph = self.isolated(RALPH, &Model::new([say("unused")]));
        ralph.env("SSH_CONNECTION", "none");
        Server::start(ralph, &["--agent-command", agent])
    }
}

impl Server {
    fn page(&self) -> Page {
        let page = Page::new();
        page.open(&self.url);
        page.shows("#link", "Live");
        page
    }
}
