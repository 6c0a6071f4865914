//! What the engine's table tests share.

use crate::engine::{Loop, TurnReport};

/// A loop from the fields that state.json would have.
pub fn state(fields: serde_json::Value) -> Loop {
    serde_json::from_value(fields).unwrap()
}

/// A turn that has ended with this message.
pub fn ended(message: &str) -> TurnReport {
    TurnReport {
        has_ended: true,
        message: message.into(),
        ..TurnReport::default()
    }
}
