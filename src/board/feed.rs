//! /api/events: the whole board once, and from then on what has changed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use serde::Serialize;
use serde_json::Value;

use crate::board::app::App;
use crate::board::services::cards::Card;
use crate::board::services::snapshot::BoardSnapshot;

/// The difference between two snapshots: changed cards, the ids of removed tasks, and changed
/// parts.
#[derive(Serialize)]
struct Update<'a> {
    tasks: Vec<&'a Card>,
    removed: Vec<&'a str>,
    #[serde(flatten)]
    parts: HashMap<&'a String, &'a Value>,
}

impl<'a> Update<'a> {
    fn between(old: &'a BoardSnapshot, new: &'a BoardSnapshot) -> Option<Self> {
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
    let start = (app.watcher.subscribe(), Arc::<BoardSnapshot>::default());
    // A slow reader gets one event for several snapshots, so nothing queues up.
    let stream = futures_util::stream::unfold(start, |(mut snapshots, sent)| async move {
        loop {
            snapshots.changed().await.ok()?;
            let snapshot = Arc::clone(&snapshots.borrow_and_update());
            let name = if sent.parts.is_empty() {
                "board"
            } else {
                "change"
            };
            if let Some(event) = Update::between(&sent, &snapshot)
                .map(|update| Event::default().event(name).json_data(update))
            {
                return Some((event, (snapshots, snapshot)));
            }
        }
    });
    Sse::new(stream).keep_alive(KeepAlive::new().interval(Duration::from_secs(30)))
}
