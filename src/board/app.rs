//! The state that request handlers share, and how a handler calls a service.

use std::sync::Arc;

use axum::http::StatusCode;

use crate::board::file_events;
use crate::board::reply::{Done, Refusal, Reply};
use crate::board::services::{Board, ServiceResult};

/// What every request shares: the board, and the watcher that tells open pages of changes.
#[derive(Clone)]
pub struct App {
    pub board: Arc<Board>,
    pub watcher: file_events::Watcher,
}

impl App {
    /// Runs a service on a blocking thread, so that files and processes do not hold up the server.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Board) -> ServiceResult<T> + Send + 'static,
    ) -> Reply<T> {
        let board = std::sync::Arc::clone(&self.board);
        let bug = |_| {
            Refusal::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                "a bug in Ralph stopped this. Its log has more.",
            )
        };
        Ok(tokio::task::spawn_blocking(move || work(&board))
            .await
            .map_err(bug)??)
    }

    /// Runs a service that changes something, and then refreshes the open pages. Both happen even
    /// if the client has disconnected.
    pub async fn act<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Board) -> ServiceResult<T> + Send + 'static,
    ) -> Reply<T> {
        let watcher = self.watcher.clone();
        self.read(move |board| {
            let answer = work(board);
            watcher.nudge();
            answer
        })
        .await
    }

    /// Like [`Self::act`], for a service whose only result is a message.
    pub async fn tell(
        &self,
        work: impl FnOnce(&Board) -> ServiceResult<String> + Send + 'static,
    ) -> Reply {
        self.act(work).await.map(|message| Done::new(&message))
    }
}
