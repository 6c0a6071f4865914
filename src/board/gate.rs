//! Access control. The page starts agents and approves payments, so neither another site in the
//! same browser nor another user of the machine may reach it.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{HeaderName, HeaderValue};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use sha2::{Digest, Sha256};

use crate::board::log::log;
use crate::board::reply::{LogMessage, Refusal};

const LARGEST_BODY: usize = 1 << 20;
/// How much of a refused body is still read. A client that is cut off while it sends never sees the
/// reason for the refusal.
const MOST_DRAINED: usize = 64 << 20;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

/// The random secret that every API request must carry. It is printed once at start-up and is never
/// stored.
#[derive(Clone)]
pub struct Token(Arc<str>);

impl Token {
    pub fn new() -> std::io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)
            .map_err(|cause| std::io::Error::other(format!("cannot make a token: {cause}")))?;
        Ok(Self(format!("{:032x}", u128::from_le_bytes(bytes)).into()))
    }

    /// Compares digests, so that the time taken says nothing about the token.
    fn is(&self, given: &str) -> bool {
        Sha256::digest(given) == Sha256::digest(&*self.0)
    }
}

impl std::fmt::Display for Token {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

/// Whether a Host header names this machine. Any port is accepted, because a tunnel may use a
/// different port. Other names are refused even if they resolve to loopback, which defeats DNS
/// rebinding.
fn is_loopback(host: &str) -> bool {
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"]
        .iter()
        .any(|known| name.eq_ignore_ascii_case(known))
}

/// Returns why the request did not come from the board's own page or this machine, if it did not.
fn foreign_reason(request: &Request) -> Option<&'static str> {
    let host = request
        .headers()
        .get(header::HOST)
        .and_then(|host| host.to_str().ok())
        .unwrap_or_default();
    let is_own = |origin: &HeaderValue| {
        origin
            .as_bytes()
            .eq_ignore_ascii_case(format!("http://{host}").as_bytes())
    };
    if !is_loopback(host) {
        Some("the Host header is not this machine. Use the address that ralph serve printed.")
    } else if !request.headers().get_all(header::ORIGIN).iter().all(is_own) {
        Some("the Origin header is another site's. Only the board's own page may call it.")
    } else {
        None
    }
}

/// Refuses requests from other sites, adds the security headers, and logs the result of each
/// action. The query is never logged, because it can hold the token.
pub async fn admit(request: Request, next: Next) -> Response {
    let asked = format!("{} {}", request.method(), request.uri().path());
    let mut response = match foreign_reason(&request) {
        Some(why) => refuse(request, Refusal::new(StatusCode::FORBIDDEN, why)).await,
        None => next.run(request).await,
    };
    if let Some(LogMessage(message)) = response.extensions().get() {
        let outcome = if response.status().is_success() {
            ""
        } else {
            " failed"
        };
        log(&format!("{asked}{outcome}: {message}"));
    }
    for (name, value) in HEADERS {
        response.headers_mut().insert(
            HeaderName::from_static(name),
            HeaderValue::from_static(value),
        );
    }
    response
}

/// Lets a request through to the API if it has the token, and a body within the limit.
pub async fn authorise(State(token): State<Token>, request: Request, next: Next) -> Response {
    let given = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|it| it.to_str().ok()?.split_once(' '));
    if !given.is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer") && token.is(given.trim())
    }) {
        let why = "the token is missing or wrong. Send the one that ralph serve printed, as Authorization: Bearer.";
        let response = refuse(request, Refusal::new(StatusCode::UNAUTHORIZED, why)).await;
        return ([(header::WWW_AUTHENTICATE, "Bearer")], response).into_response();
    }
    let (head, body) = request.into_parts();
    match read_body(body).await {
        Ok(bytes) => next.run(Request::from_parts(head, bytes.into())).await,
        Err(refusal) => refusal.into_response(),
    }
}

async fn refuse(request: Request, refusal: Refusal) -> Response {
    let _ = read_body(request.into_body()).await;
    refusal.into_response()
}

async fn read_body(body: Body) -> Result<Vec<u8>, Refusal> {
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    let mut length = 0;
    while length <= MOST_DRAINED
        && let Some(chunk) = chunks.next().await
    {
        let chunk = chunk.map_err(|cause| Refusal::bad(format!("the body broke off: {cause}.")))?;
        length += chunk.len();
        if length <= LARGEST_BODY {
            bytes.extend_from_slice(&chunk);
        }
    }
    if length > LARGEST_BODY {
        return Err(Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "the body is larger than 1 MiB.",
        ));
    }
    Ok(bytes)
}
