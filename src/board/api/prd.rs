//! /api/prd.

use axum::Json;
use axum::extract::State;
use serde_json::Value;

use crate::board::api::tasks::announce;
use crate::board::app::App;
use crate::board::reply::{Body, Reply};
use crate::board::services::prd;
use crate::board::services::prd::PrdStart;

pub async fn describe(State(app): State<App>) -> Reply<Json<Value>> {
    app.read(prd::describe).await.map(Json)
}

pub async fn start(State(app): State<App>, Body(start): Body<PrdStart>) -> Reply {
    app.act(move |board| prd::start(board, &start).map(announce))
        .await
}
