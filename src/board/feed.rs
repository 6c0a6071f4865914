//! /api/events: the whole board once, and from then on what has changed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use serde::Serialize;
use serde_json::Value;

use crate::board::App;
use crate::board::services::{Card, View};

#[derive(Serialize)]
struct News<'a> {
    tasks: Vec<&'a Card>,
    removed: Vec<&'a str>,
    #[serde(flatten)]
    parts: HashMap<&'a String, &'a Value>,
}

impl<'a> News<'a> {
    fn between(old: &'a View, new: &'a View) -> Option<Self> {
        let mut known: HashMap<&str, &Card> = old
            .cards
            .iter()
            .map(|card| (card.task.id.as_str(), card))
            .collect();
        let tasks: Vec<_> = new
            .cards
            .iter()
            .filter(|card| known.remove(card.task.id.as_str()) != Some(card))
            .collect();
        let parts: HashMap<_, _> = new
            .parts
            .iter()
            .filter(|(name, part)| old.parts.get(*name) != Some(part))
            .collect();
        let is_empty = tasks.is_empty() && known.is_empty() && parts.is_empty();
        (!is_empty).then(|| Self {
            tasks,
            removed: known.into_keys().collect(),
            parts,
        })
    }
}

pub async fn events(State(app): State<App>) -> impl IntoResponse {
    let start = (app.watcher.subscribe(), Arc::<View>::default());
    // A slow reader gets one event for several views, so nothing queues up.
    let stream = futures_util::stream::unfold(start, |(mut views, sent)| async move {
        loop {
            views.changed().await.ok()?;
            let view = Arc::clone(&views.borrow_and_update());
            let name = if sent.parts.is_empty() {
                "board"
            } else {
                "change"
            };
            if let Some(event) =
                News::between(&sent, &view).map(|news| Event::default().event(name).json_data(news))
            {
                return Some((event, (views, view)));
            }
        }
    });
    Sse::new(stream).keep_alive(KeepAlive::new().interval(Duration::from_secs(30)))
}
