//! The routes under /api. docs/api.md describes them.

mod loops;
mod tasks;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::board::reply::{Body, Done, Id, Refusal, Reply};
use crate::board::services::{Answer, Board, Decision, Follow, Job};
use crate::board::{App, feed, services, terminal};
use crate::engine::Mode;

pub fn routes(app: App) -> Router {
    let start = |mode| post(move |app, id, body| tasks::start(app, id, Job::Playbook(mode), body));
    let decide = |decision| post(move |app, name, body| decide(app, name, decision, body));
    Router::new()
        .route("/tasks", get(tasks::list).post(tasks::create))
        .route(
            "/tasks/{id}",
            get(tasks::one)
                .patch(tasks::edit)
                .put(tasks::edit)
                .delete(tasks::delete),
        )
        .route("/tasks/{id}/run", post(tasks::run))
        .route("/tasks/{id}/ralph/start-plan", start(Mode::Plan))
        .route("/tasks/{id}/ralph/start-build", start(Mode::Build))
        .route("/tasks/{id}/ralph/stop", post(tasks::stop))
        .route(
            "/tasks/{id}/ralph/open-terminal",
            post(tasks::open_terminal),
        )
        .route("/loops", get(loops::list))
        .route("/loops/{id}", get(loops::one))
        .route("/loops/{id}/output", get(loops::output))
        .route("/loops/{id}/changes", get(loops::changes))
        .route("/loops/{id}/pause", post(loops::pause))
        .route("/loops/{id}/resume", post(loops::resume))
        .route("/loops/{id}/cancel", post(loops::cancel))
        .route(
            "/loops/{id}/context",
            post(loops::add_context).delete(loops::clear_context),
        )
        .route("/loops/{id}/open-terminal", post(loops::open_terminal))
        .route("/approvals", get(approvals))
        .route("/approvals/{id}/approve", decide(Decision::Approve))
        .route("/approvals/{id}/reject", decide(Decision::Reject))
        .route("/settings", get(settings).put(set_settings))
        .route("/events", get(feed::events))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "there is no such route."))
        .method_not_allowed_fallback(async || {
            Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "this route does not take that method.",
            )
        })
        .with_state(app)
}

impl App {
    /// Does work that waits for files or processes, off the thread that serves.
    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Board) -> Answer<T> + Send + 'static,
    ) -> Reply<T> {
        let board = std::sync::Arc::clone(&self.board);
        let bug = |_| {
            Refusal::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                "a bug in Ralph stopped this. Its log has more.",
            )
        };
        Ok(tokio::task::spawn_blocking(move || work(&board))
            .await
            .map_err(bug)??)
    }

    /// The same for work that changes something. It is finished, and shown, even if the client has left.
    async fn act<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Board) -> Answer<T> + Send + 'static,
    ) -> Reply<T> {
        let watcher = self.watcher.clone();
        self.read(move |board| {
            let answer = work(board);
            watcher.nudge();
            answer
        })
        .await
    }

    /// An action that only has something to say.
    async fn tell(&self, work: impl FnOnce(&Board) -> Answer<String> + Send + 'static) -> Reply {
        self.act(work).await.map(|message| Done::new(&message))
    }
}

/// The body of an action that takes none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    max_iterations: Option<u32>,
}

/// Having no terminal is no fault of the request's, so the answer is still 200.
fn show(follow: &Follow) -> Done {
    match terminal::open(follow) {
        Ok(name) => Done::new(&format!("loop {} is showing in {name}.", follow.loop_id))
            .with("terminal", name),
        Err(why) => Done::failure(&unshown(&why, follow)).with("terminal", Value::Null),
    }
    .with("command", follow.line())
}

fn unshown(why: &str, follow: &Follow) -> String {
    format!("{why} To watch, run: {}", follow.line())
}

async fn approvals(State(app): State<App>) -> Reply<Json<Vec<Value>>> {
    app.read(Board::approvals).await.map(Json)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    revision: Option<String>,
}

async fn decide(
    State(app): State<App>,
    Id(name): Id,
    decision: Decision,
    Body(read): Body<Read>,
) -> Reply {
    app.tell(move |board| board.decide(&name, decision, read.revision.as_deref()))
        .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    open_terminal: bool,
}

async fn settings(State(app): State<App>) -> Reply<Json<Value>> {
    app.read(|_| services::opens_terminal())
        .await
        .map(|open| Json(json!({"open_terminal": open})))
}

async fn set_settings(
    State(app): State<App>,
    Body(Settings { open_terminal }): Body<Settings>,
) -> Reply {
    app.act(move |_| services::set_opens_terminal(open_terminal))
        .await?;
    Ok(Done::new(if open_terminal {
        "starting a run opens a terminal."
    } else {
        "starting a run opens no terminal."
    }))
}
