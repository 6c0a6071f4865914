//! The page's files, which are part of the binary. They hold no secret, so they need no token.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("page/", $name)))),*] };
}

const STYLES: [(&str, &str); 4] = files!["base.css", "board.css", "panel.css", "dialogs.css"];
const MODULES: [(&str, &str); 22] = files![
    "api.js",
    "approvals.js",
    "changes.js",
    "chip.js",
    "columns.js",
    "confirm.js",
    "dom.js",
    "feed.js",
    "format.js",
    "loops.js",
    "main.js",
    "move.js",
    "output.js",
    "panel.js",
    "ralph-dialog.js",
    "settings.js",
    "state.js",
    "steering.js",
    "task-form.js",
    "timeline.js",
    "toast.js",
    "work.js"
];

pub fn routes() -> Router {
    // Named up front, the modules load side by side and not import by import.
    let preloads = MODULES.map(|(name, _)| format!(r#"<link rel="modulepreload" href="{name}">"#));
    let page = include_str!("page/index.html").replace("<!-- modules -->", &preloads.join("\n"));
    let others = [
        ("", "text/html", page),
        ("style.css", "text/css", STYLES.map(|(_, text)| text).join("\n")),
        ("icon.svg", "image/svg+xml", include_str!("page/icon.svg").to_owned()),
    ];
    let modules = MODULES.map(|(name, text)| (name, "text/javascript", text.to_owned()));
    others.into_iter().chain(modules).fold(Router::new(), |router, (name, kind, text)| {
        let response = ([(CONTENT_TYPE, format!("{kind}; charset=utf-8"))], axum::body::Bytes::from(text));
        router.route(&format!("/{name}"), get(response))
    })
}
