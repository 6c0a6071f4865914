//! The routes under /api. docs/api.md describes them.

mod bodies;
mod finish;
mod follow;
mod loops;
mod prd;
mod tasks;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::args::StoryAction;
use crate::board::app::App;
use crate::board::feed;
use crate::board::reply::{Body, Done, Id, Refusal, Reply};
use crate::board::services::approvals::Decision;
use crate::board::services::{RunKind, approvals, settings};
use crate::engine::Mode;

pub fn routes(app: App) -> Router {
    let start =
        |mode| post(move |app, id, body| tasks::start(app, id, RunKind::Playbook(mode), body));
    let decide = |decision| post(move |app, name, body| decide(app, name, decision, body));
    let story = |action| post(move |app, id, body| loops::story(app, id, action, body));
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
        .route("/tasks/{id}/finish", get(finish::preview))
        .route("/tasks/{id}/merge", post(finish::merge))
        .route("/tasks/{id}/pull-request", post(finish::pull_request))
        .route("/tasks/{id}/discard", post(finish::discard))
        .route("/prd", get(prd::describe))
        .route("/prd/start", post(prd::start))
        .route("/tasks/{id}/ralph/start-plan", start(Mode::Plan))
        .route("/tasks/{id}/ralph/start-build", start(Mode::Build))
        .route("/tasks/{id}/ralph/stop", post(tasks::stop))
        .route(
            "/tasks/{id}/ralph/open-terminal",
            post(tasks::open_terminal),
        )
        .route("/loops", get(loops::list))
        .route("/loops/{id}", get(loops::one))
        .route("/loops/{id}/report", get(loops::report))
        .route("/loops/{id}/iterations", get(loops::iterations))
        .route("/loops/{id}/story/redo", story(StoryAction::Redo))
        .route("/loops/{id}/story/skip", story(StoryAction::Skip))
        .route("/loops/{id}/story/drop", story(StoryAction::Drop))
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
        .route("/history", get(loops::history))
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

async fn approvals(State(app): State<App>) -> Reply<Json<Vec<Value>>> {
    app.read(approvals::list).await.map(Json)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DecisionBody {
    revision: Option<String>,
    note: Option<String>,
}

async fn decide(
    State(app): State<App>,
    Id(name): Id,
    decision: Decision,
    Body(body): Body<DecisionBody>,
) -> Reply {
    app.tell(move |board| {
        approvals::decide(board, &name, decision, body.revision.as_deref(), body.note)
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    open_terminal: bool,
}

async fn settings(State(app): State<App>) -> Reply<Json<Value>> {
    app.read(|_| settings::opens_terminal())
        .await
        .map(|open| Json(json!({"open_terminal": open})))
}

async fn set_settings(
    State(app): State<App>,
    Body(Settings { open_terminal }): Body<Settings>,
) -> Reply {
    app.act(move |_| settings::set_opens_terminal(open_terminal))
        .await?;
    Ok(Done::new(if open_terminal {
        "starting a run opens a terminal."
    } else {
        "starting a run opens no terminal."
    }))
}
