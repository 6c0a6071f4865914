//! /api/loops.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::Value;

use crate::board::App;
use crate::board::api::{Limit, Nothing, show};
use crate::board::reply::{Body, Id, Query, Reply};

#[derive(Deserialize)]
pub struct Which {
    #[serde(default)]
    archived: bool,
}

pub async fn list(State(app): State<App>, Query(which): Query<Which>) -> Reply<Json<Vec<Value>>> {
    app.read(move |board| board.summaries(which.archived))
        .await
        .map(Json)
}

pub async fn one(State(app): State<App>, Id(id): Id) -> Reply<Json<Value>> {
    app.read(move |board| board.detail(&id)).await.map(Json)
}

#[derive(Deserialize)]
pub struct From {
    #[serde(default)]
    after: u64,
}

pub async fn output(
    State(app): State<App>,
    Id(id): Id,
    Query(from): Query<From>,
) -> Reply<Json<Value>> {
    app.read(move |board| board.output(&id, from.after))
        .await
        .map(Json)
}

#[derive(Deserialize)]
pub struct Of {
    file: Option<String>,
}

pub async fn changes(
    State(app): State<App>,
    Id(id): Id,
    Query(of): Query<Of>,
) -> Reply<Json<Value>> {
    app.read(move |board| {
        of.file
            .map_or_else(|| board.changes(&id), |file| board.patch(&id, &file))
    })
    .await
    .map(Json)
}

pub async fn pause(State(app): State<App>, Id(id): Id, _: Body<Nothing>) -> Reply {
    app.tell(move |board| board.pause(&id)).await
}

pub async fn resume(State(app): State<App>, Id(id): Id, Body(limit): Body<Limit>) -> Reply {
    app.tell(move |board| board.resume(&id, limit.max_iterations))
        .await
}

pub async fn cancel(State(app): State<App>, Id(id): Id, _: Body<Nothing>) -> Reply {
    app.tell(move |board| board.cancel(&id)).await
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
    app.tell(move |board| board.context(&id, Some(context.text)))
        .await
}

pub async fn clear_context(State(app): State<App>, Id(id): Id) -> Reply {
    app.tell(move |board| board.context(&id, None)).await
}

pub async fn open_terminal(State(app): State<App>, Id(id): Id, _: Body<Nothing>) -> Reply {
    app.read(move |board| Ok(show(&board.follow_loop(&id)?)))
        .await
}
