//! /api/loops.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::Value;

use crate::board::api::bodies::{EmptyBody, LimitBody};
use crate::board::api::follow::show;
use crate::board::app::App;
use crate::board::reply::{Body, Id, Query, Reply};
use crate::board::services::{changes, follow, loops, output, steering};

#[derive(Deserialize)]
pub struct ListQuery {
    #[serde(default)]
    archived: bool,
}

pub async fn list(
    State(app): State<App>,
    Query(query): Query<ListQuery>,
) -> Reply<Json<Vec<Value>>> {
    app.read(move |board| loops::summaries(board, query.archived))
        .await
        .map(Json)
}

pub async fn one(State(app): State<App>, Id(id): Id) -> Reply<Json<Value>> {
    app.read(move |board| loops::detail(board, &id))
        .await
        .map(Json)
}

#[derive(Deserialize)]
pub struct OutputQuery {
    #[serde(default)]
    after: u64,
}

pub async fn output(
    State(app): State<App>,
    Id(id): Id,
    Query(query): Query<OutputQuery>,
) -> Reply<Json<Value>> {
    app.read(move |board| output::read(board, &id, query.after))
        .await
        .map(Json)
}

#[derive(Deserialize)]
pub struct ChangesQuery {
    file: Option<String>,
}

pub async fn changes(
    State(app): State<App>,
    Id(id): Id,
    Query(query): Query<ChangesQuery>,
) -> Reply<Json<Value>> {
    app.read(move |board| {
        query.file.map_or_else(
            || changes::list(board, &id),
            |file| changes::patch(board, &id, &file),
        )
    })
    .await
    .map(Json)
}

pub async fn pause(State(app): State<App>, Id(id): Id, _: Body<EmptyBody>) -> Reply {
    app.tell(move |board| steering::pause(board, &id)).await
}

pub async fn resume(State(app): State<App>, Id(id): Id, Body(limit): Body<LimitBody>) -> Reply {
    app.tell(move |board| steering::resume(board, &id, limit.max_iterations))
        .await
}

pub async fn cancel(State(app): State<App>, Id(id): Id, _: Body<EmptyBody>) -> Reply {
    app.tell(move |board| steering::cancel(board, &id)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Context {
    text: String,
}

pub async fn add_context(
    State(app): State<App>,
    Id(id): Id,
    Body(context): Body<Context>,
) -> Reply {
    app.tell(move |board| steering::set_context(board, &id, Some(context.text)))
        .await
}

pub async fn clear_context(State(app): State<App>, Id(id): Id) -> Reply {
    app.tell(move |board| steering::set_context(board, &id, None))
        .await
}

pub async fn open_terminal(State(app): State<App>, Id(id): Id, _: Body<EmptyBody>) -> Reply {
    app.read(move |board| Ok(show(&follow::for_loop(board, &id)?)))
        .await
}
