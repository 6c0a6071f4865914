//! The board: one local page for a project's tasks, loops and approvals.

mod api;
pub mod app;
mod assets;
mod feed;
mod file_events;
mod gate;
pub mod log;
mod reply;
mod services;
mod terminal;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::process::ExitCode;
use std::sync::Arc;

use self::app::App;
use self::log::log;
use self::services::board::Board;
use self::services::checks::BoardChecks;
use crate::args::{AgentArgs, FolderArg};
use crate::error::{Error, Result};
use crate::loops::Caller;
use crate::sys::console;

const USUAL_PORT: u16 = 7257;

#[derive(clap::Args)]
pub struct ServeArgs {
    /// The port on 127.0.0.1; 0 picks a free one [default: 7257, or a free one if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    checks: BoardChecks,
    #[command(flatten)]
    agent: AgentArgs,
}

pub fn serve(caller: &Caller, args: &ServeArgs) -> Result<ExitCode> {
    let board = Arc::new(Board::open(
        caller,
        &args.folder,
        &args.agent,
        &args.checks,
    )?);
    let listener = listen(args.port)?;
    let token = gate::Token::new()?;
    listener.set_nonblocking(true)?;
    let app = App {
        watcher: file_events::Watcher::start(Arc::clone(&board))?,
        board,
    };
    console::out(&format!("http://{}/?token={token}", listener.local_addr()?));
    log(&format!(
        "The board of {} is at that address. Ctrl-C closes it, and runs go on.",
        app.board.project_root().display()
    ));
    let routes = assets::routes()
        .nest(
            "/api",
            api::routes(app).layer(axum::middleware::from_fn_with_state(token, gate::authorise)),
        )
        .layer(axum::middleware::from_fn(gate::admit));
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            // Turn off Nagle's algorithm, so that a small event is sent at once.
            let listener = axum::serve::ListenerExt::tap_io(
                tokio::net::TcpListener::from_std(listener)?,
                |stream| {
                    let _ = stream.set_nodelay(true);
                },
            );
            axum::serve(listener, routes).await
        })?;
    Ok(ExitCode::SUCCESS)
}

fn listen(port: Option<u16>) -> Result<TcpListener> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let refuse = |port: u16, cause: io::Error| {
        Error::refused(
            format!("cannot listen on port {port}: {cause}"),
            "--port 0 picks a free one.",
        )
    };
    match port {
        Some(port) => bind(port).map_err(|cause| refuse(port, cause)),
        None => Ok(bind(USUAL_PORT).or_else(|_| bind(0))?),
    }
}
