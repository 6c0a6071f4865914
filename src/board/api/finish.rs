//! The routes that finish a task.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::Value;

use crate::board::app::App;
use crate::board::reply::{Body, Done, Id, Reply};
use crate::board::services::finish;
use crate::control::finish::Merge;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shown {
    /// The revision of the preview that the person has seen.
    revision: String,
}

pub async fn preview(State(app): State<App>, Id(id): Id) -> Reply<Json<Value>> {
    app.read(move |board| finish::preview(board, &id))
        .await
        .map(Json)
}

pub async fn merge(
    State(app): State<App>,
    Id(id): Id,
    Body(shown): Body<Shown>,
) -> Reply<(StatusCode, Done)> {
    let outcome = app.act(move |board| finish::merge(board, &id, &shown.revision));
    Ok(match outcome.await? {
        Merge::Landed { commit, message } => {
            (StatusCode::OK, Done::new(&message).with("commit", commit))
        }
        Merge::Failed { message, output } => (
            StatusCode::CONFLICT,
            Done::failure(&message).with("output", output),
        ),
    })
}

pub async fn pull_request(State(app): State<App>, Id(id): Id, Body(shown): Body<Shown>) -> Reply {
    let outcome = app.act(move |board| finish::open_pull_request(board, &id, &shown.revision));
    let (message, url) = outcome.await?;
    Ok(Done::new(&message).with("url", url))
}

pub async fn discard(State(app): State<App>, Id(id): Id, Body(shown): Body<Shown>) -> Reply {
    app.tell(move |board| finish::discard(board, &id, &shown.revision))
        .await
}
