//! /api/loops and /api/history.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::Value;

use crate::args::StoryAction;
use crate::board::api::bodies::EmptyBody;
use crate::board::api::follow::show;
use crate::board::app::App;
use crate::board::reply::{Body, Id, Query, Reply};
use crate::board::services::earlier::Search;
use crate::board::services::output::Span;
use crate::board::services::steering::{Resumption, StoryChange};
use crate::board::services::{changes, detail, earlier, follow, loops, output, steering};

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
    app.read(move |board| detail::detail(board, &id))
        .await
        .map(Json)
}

pub async fn history(State(app): State<App>, Query(search): Query<Search>) -> Reply<Json<Value>> {
    app.read(move |board| earlier::find(board, &search))
        .await
        .map(Json)
}

pub async fn report(State(app): State<App>, Id(id): Id) -> Reply<Json<Value>> {
    app.read(move |board| detail::report(board, &id))
        .await
        .map(Json)
}

#[derive(Deserialize)]
pub struct IterationsQuery {
    before: Option<u32>,
}

pub async fn iterations(
    State(app): State<App>,
    Id(id): Id,
    Query(query): Query<IterationsQuery>,
) -> Reply<Json<Value>> {
    app.read(move |board| detail::iterations(board, &id, query.before.unwrap_or(u32::MAX)))
        .await
        .map(Json)
}

#[derive(Deserialize)]
pub struct OutputQuery {
    #[serde(default)]
    after: u64,
    before: Option<u64>,
}

pub async fn output(
    State(app): State<App>,
    Id(id): Id,
    Query(query): Query<OutputQuery>,
) -> Reply<Json<Value>> {
    let span = query.before.map_or(Span::After(query.after), Span::Before);
    app.read(move |board| output::read(board, &id, span))
        .await
        .map(Json)
}

pub async fn changes(
    State(app): State<App>,
    Id(id): Id,
    Query(wanted): Query<changes::Wanted>,
) -> Reply<Json<Value>> {
    app.read(move |board| changes::read(board, &id, &wanted))
        .await
        .map(Json)
}

/// The body of an action that is refused if the loop is no longer as the client showed it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seen {
    state_revision: Option<String>,
}

pub async fn pause(State(app): State<App>, Id(id): Id, Body(seen): Body<Seen>) -> Reply {
    app.tell(move |board| steering::pause(board, &id, seen.state_revision.as_deref()))
        .await
}

pub async fn resume(State(app): State<App>, Id(id): Id, Body(terms): Body<Resumption>) -> Reply {
    app.tell(move |board| steering::resume(board, &id, &terms))
        .await
}

pub async fn cancel(State(app): State<App>, Id(id): Id, Body(seen): Body<Seen>) -> Reply {
    app.tell(move |board| steering::cancel(board, &id, seen.state_revision.as_deref()))
        .await
}

pub async fn story(
    State(app): State<App>,
    Id(id): Id,
    action: StoryAction,
    Body(change): Body<StoryChange>,
) -> Reply {
    app.tell(move |board| steering::change_story(board, &id, action, change))
        .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Context {
    text: String,
    state_revision: Option<String>,
}

pub async fn add_context(
    State(app): State<App>,
    Id(id): Id,
    Body(context): Body<Context>,
) -> Reply {
    app.tell(move |board| {
        steering::set_context(
            board,
            &id,
            Some(context.text),
            context.state_revision.as_deref(),
        )
    })
    .await
}

pub async fn clear_context(State(app): State<App>, Id(id): Id) -> Reply {
    app.tell(move |board| steering::set_context(board, &id, None, None))
        .await
}

pub async fn open_terminal(State(app): State<App>, Id(id): Id, _: Body<EmptyBody>) -> Reply {
    app.read(move |board| Ok(show(&follow::for_loop(board, &id)?)))
        .await
}
