//! What the API takes and gives. Every failure is `{success: false, message}` with a fitting
//! status.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::board::services::{ServiceError, sentence};
use crate::error::Error;
use crate::sys::text;
use crate::text::words;

pub type Reply<T = Done> = Result<T, Refusal>;

/// The message that the log gives for a response. It travels in the response's extensions.
#[derive(Clone)]
pub struct LogMessage(pub String);

/// A failed request: its HTTP status, and a sentence for the user.
pub struct Refusal(StatusCode, String);

impl Refusal {
    pub fn new(status: StatusCode, message: impl AsRef<str>) -> Self {
        Self(status, sentence(message.as_ref()))
    }

    pub fn bad(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }
}

impl From<ServiceError> for Refusal {
    fn from(error: ServiceError) -> Self {
        let status = match &error {
            ServiceError::Unknown(_) => StatusCode::NOT_FOUND,
            ServiceError::Failed(Error::Usage { .. }) => StatusCode::BAD_REQUEST,
            ServiceError::Failed(Error::Io(_)) => StatusCode::INTERNAL_SERVER_ERROR,
            ServiceError::Failed(_) => StatusCode::CONFLICT,
        };
        Self::new(status, error.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Done::failure(&self.1)).into_response()
    }
}

/// The JSON reply to an action: `success`, `message` and any further fields.
pub struct Done(Value);

impl Done {
    pub fn new(message: &str) -> Self {
        Self(json!({"success": true, "message": sentence(message)}))
    }

    pub fn failure(message: &str) -> Self {
        Self::new(message).with("success", false)
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.0[name] = value.into();
        self
    }

    /// Adds all the fields of an object.
    pub fn and(mut self, more: &impl serde::Serialize) -> Self {
        if let (Value::Object(fields), Value::Object(more)) = (&mut self.0, json!(more)) {
            fields.extend(more);
        }
        self
    }
}

impl IntoResponse for Done {
    fn into_response(self) -> Response {
        let note = LogMessage(self.0["message"].as_str().unwrap_or_default().to_owned());
        (axum::Extension(note), Json(self.0)).into_response()
    }
}

/// A request body, read as a JSON object whatever its content type. An empty body counts as `{}`.
pub struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Reply<Self> {
        let bytes = Bytes::from_request(request, state)
            .await
            .map_err(|cause| Refusal::bad(cause.body_text()))?;
        let bad = |cause: &dyn std::fmt::Display| {
            Refusal::bad(format!(
                "the body cannot be used: {}.",
                words::one_line(&cause.to_string(), 300)
            ))
        };
        let text = text::decode(&bytes).map_err(|cause| bad(&cause))?;
        let json = if text.trim().is_empty() { "{}" } else { &text };
        if !json.trim_start().starts_with('{') {
            return Err(bad(&"it is not a JSON object"));
        }
        text::parse_js_json(json.as_bytes())
            .map(Self)
            .map_err(|cause| bad(&cause))
    }
}

/// The `{id}` in a route's path.
pub struct Id(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0))
            .map_err(|cause| Refusal::bad(format!("{}.", cause.body_text())))
    }
}

pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let query = axum::extract::Query::from_request_parts(parts, state).await;
        query
            .map(|query| Self(query.0))
            .map_err(|cause| Refusal::bad(format!("{}.", cause.body_text())))
    }
}
