//! /api/tasks.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;

use crate::board::api::{Limit, Nothing, show, unshown};
use crate::board::reply::{Body, Done, Id, Refusal, Reply};
use crate::board::services::{Answer, Board, Card, Edit, Job, Started, sentence};
use crate::board::{App, services, terminal};
use crate::engine::Mode;
use crate::store::board::Column;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Form {
    title: Option<String>,
    description: Option<String>,
    status: Option<Column>,
    index: Option<usize>,
    ralph_enabled: Option<bool>,
    plan_iterations: Option<u32>,
    build_iterations: Option<u32>,
    start_ralph_immediately: Option<bool>,
}

impl From<Form> for Edit {
    fn from(form: Form) -> Self {
        let Form {
            title,
            description,
            status,
            index,
            ralph_enabled,
            plan_iterations,
            build_iterations,
            ..
        } = form;
        Self {
            title,
            description,
            status,
            index,
            ralph_enabled,
            plan_iterations,
            build_iterations,
            error: None,
        }
    }
}

pub async fn list(State(app): State<App>) -> Reply<Json<Vec<Card>>> {
    app.read(Board::cards).await.map(Json)
}

pub async fn one(State(app): State<App>, Id(id): Id) -> Reply<Json<Card>> {
    app.read(move |board| board.card(&id)).await.map(Json)
}

/// A task that cannot start is made all the same, and keeps the reason.
pub async fn create(State(app): State<App>, Body(form): Body<Form>) -> Reply<(StatusCode, Done)> {
    let wishes = (
        form.start_ralph_immediately == Some(true),
        form.ralph_enabled == Some(true),
    );
    let done = app.act(move |board| {
        let id = board.create(&form.into())?;
        let made = format!("created {id}.");
        let done = match wishes {
            (false, _) => Done::new(&made),
            (true, false) => Done::new(&format!(
                "{made} It was not started, as Ralph Mode is not enabled."
            )),
            (true, true) => {
                launch(board, &id, Job::Playbook(Mode::Plan), None).or_else(|fault| {
                    let why = sentence(&fault.to_string());
                    let noted = board.edit(
                        &id,
                        &Edit {
                            error: Some(why.clone()),
                            ..Edit::default()
                        },
                    );
                    noted.map(|()| Done::new(&format!("{made} {why}")))
                })?
            }
        };
        Ok(done.and(&board.card(&id)?))
    });
    Ok((StatusCode::CREATED, done.await?))
}

pub async fn edit(State(app): State<App>, Id(id): Id, Body(form): Body<Form>) -> Reply {
    if form.start_ralph_immediately == Some(true) {
        return Err(Refusal::bad(
            "only a new task takes start_ralph_immediately. Use ralph/start-plan.",
        ));
    }
    app.act(move |board| {
        board.edit(&id, &form.into())?;
        let card = board.card(&id)?;
        Ok(Done::new(&format!(
            "saved {id}, in {}.",
            card.task.fields.status.name()
        ))
        .and(&card))
    })
    .await
}

pub async fn delete(State(app): State<App>, Id(id): Id) -> Reply {
    app.tell(move |board| board.delete(&id)).await
}

pub async fn run(State(app): State<App>, Id(id): Id, _: Body<Nothing>) -> Reply {
    app.act(move |board| launch(board, &id, Job::Turn, None))
        .await
}

pub async fn start(
    State(app): State<App>,
    Id(id): Id,
    job: Job,
    Body(limit): Body<Limit>,
) -> Reply {
    app.act(move |board| launch(board, &id, job, limit.max_iterations))
        .await
}

/// Starts a run and shows it. It has started whether or not there is a terminal.
fn launch(board: &Board, id: &str, job: Job, limit: Option<u32>) -> Answer<Done> {
    let Started { message, follow } = board.start(id, job, limit)?;
    let shown = services::opens_terminal()
        .unwrap_or(false)
        .then(|| terminal::open(&follow));
    let done = match &shown {
        Some(Ok(name)) => Done::new(&format!("{message} It is showing in {name}.")),
        Some(Err(why)) => Done::new(&format!("{message} {}", unshown(why, &follow))),
        None => Done::new(&message),
    };
    Ok(done
        .with("terminal", shown.and_then(Result::ok))
        .with("command", follow.line())
        .with("loop_id", follow.loop_id))
}

pub async fn stop(State(app): State<App>, Id(id): Id, _: Body<Nothing>) -> Reply {
    app.tell(move |board| board.stop(&id)).await
}

pub async fn open_terminal(State(app): State<App>, Id(id): Id, _: Body<Nothing>) -> Reply {
    app.read(move |board| Ok(show(&board.follow_task(&id)?)))
        .await
}
