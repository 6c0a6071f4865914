//! /api/tasks.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;

use crate::board::api::bodies::{EmptyBody, LimitBody};
use crate::board::api::follow::{no_terminal_message, show};
use crate::board::app::App;
use crate::board::reply::{Body, Done, Id, Refusal, Reply};
use crate::board::services::cards::Card;
use crate::board::services::runs::StartedRun;
use crate::board::services::tasks::{SeenFields, TaskEdit};
use crate::board::services::{
    Board, RunKind, ServiceResult, cards, follow, runs, sentence, settings, tasks,
};
use crate::board::terminal;
use crate::engine::Mode;
use crate::store::board::Column;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskForm {
    title: Option<String>,
    description: Option<String>,
    status: Option<Column>,
    index: Option<usize>,
    ralph_enabled: Option<bool>,
    plan_iterations: Option<u32>,
    build_iterations: Option<u32>,
    start_ralph_immediately: Option<bool>,
    /// Removes the reason why the task could not start.
    dismiss_error: Option<bool>,
    was: Option<SeenFields>,
}

impl From<TaskForm> for TaskEdit {
    fn from(form: TaskForm) -> Self {
        let TaskForm {
            title,
            description,
            status,
            index,
            ralph_enabled,
            plan_iterations,
            build_iterations,
            dismiss_error,
            was,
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
            error: (dismiss_error == Some(true)).then(String::new),
            was: was.unwrap_or_default(),
            ..Self::default()
        }
    }
}

pub async fn list(State(app): State<App>) -> Reply<Json<Vec<Card>>> {
    app.read(cards::list).await.map(Json)
}

pub async fn one(State(app): State<App>, Id(id): Id) -> Reply<Json<Card>> {
    app.read(move |board| cards::get(board, &id))
        .await
        .map(Json)
}

/// Creates a task, and starts it if asked. A task that cannot start is still created, with the
/// reason in its `error`.
pub async fn create(
    State(app): State<App>,
    Body(form): Body<TaskForm>,
) -> Reply<(StatusCode, Done)> {
    let start_and_mode = (
        form.start_ralph_immediately == Some(true),
        form.ralph_enabled == Some(true),
    );
    let done = app.act(move |board| {
        let id = tasks::create(board, &form.into())?;
        let made = format!("created {id}.");
        let done = match start_and_mode {
            (false, _) => Done::new(&made),
            (true, false) => Done::new(&format!(
                "{made} It was not started, as Ralph Mode is not enabled."
            )),
            (true, true) => {
                launch(board, &id, RunKind::Playbook(Mode::Plan), None).or_else(|error| {
                    let why = sentence(&error.to_string());
                    let noted = tasks::edit(
                        board,
                        &id,
                        &TaskEdit {
                            error: Some(why.clone()),
                            ..TaskEdit::default()
                        },
                    );
                    noted.map(|()| Done::new(&format!("{made} {why}")))
                })?
            }
        };
        Ok(done.and(&cards::get(board, &id)?))
    });
    Ok((StatusCode::CREATED, done.await?))
}

pub async fn edit(State(app): State<App>, Id(id): Id, Body(form): Body<TaskForm>) -> Reply {
    if form.start_ralph_immediately == Some(true) {
        return Err(Refusal::bad(
            "only a new task takes start_ralph_immediately. Use ralph/start-plan.",
        ));
    }
    app.act(move |board| {
        tasks::edit(board, &id, &form.into())?;
        let card = cards::get(board, &id)?;
        Ok(Done::new(&format!(
            "saved {id}, in {}.",
            card.task.fields.status.name()
        ))
        .and(&card))
    })
    .await
}

pub async fn delete(State(app): State<App>, Id(id): Id) -> Reply {
    app.tell(move |board| tasks::delete(board, &id)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TurnBody {
    needs_promise: Option<bool>,
}

pub async fn run(State(app): State<App>, Id(id): Id, Body(body): Body<TurnBody>) -> Reply {
    let needs_promise = body.needs_promise.unwrap_or(true);
    app.act(move |board| launch(board, &id, RunKind::Turn { needs_promise }, None))
        .await
}

pub async fn start(
    State(app): State<App>,
    Id(id): Id,
    kind: RunKind,
    Body(limit): Body<LimitBody>,
) -> Reply {
    app.act(move |board| launch(board, &id, kind, limit.max_iterations))
        .await
}

fn launch(board: &Board, id: &str, kind: RunKind, limit: Option<u32>) -> ServiceResult<Done> {
    runs::start(board, id, kind, limit).map(announce)
}

/// Answers a start, and opens a terminal on the run if the settings say so. A terminal that fails
/// to open does not fail the request.
pub fn announce(StartedRun { message, follow }: StartedRun) -> Done {
    let shown = settings::opens_terminal()
        .unwrap_or(false)
        .then(|| terminal::open(&follow));
    let done = match &shown {
        Some(Ok(name)) => Done::new(&format!("{message} It is showing in {name}.")),
        Some(Err(why)) => Done::new(&format!("{message} {}", no_terminal_message(why, &follow))),
        None => Done::new(&message),
    };
    done.with("terminal", shown.and_then(Result::ok))
        .with("command", follow.line())
        .with("loop_id", follow.loop_id)
}

pub async fn stop(State(app): State<App>, Id(id): Id, _: Body<EmptyBody>) -> Reply {
    app.tell(move |board| runs::stop(board, &id)).await
}

pub async fn open_terminal(State(app): State<App>, Id(id): Id, _: Body<EmptyBody>) -> Reply {
    app.read(move |board| Ok(show(&follow::for_task(board, &id)?)))
        .await
}
