//! A running `ralph serve`, and a client for it. The browser's tests and the benchmark use this too.
#![allow(dead_code, reason = "each suite uses a part of this")]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

pub fn client() -> ureq::Agent {
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None);
    config
        .timeout_global(Some(Duration::from_secs(90)))
        .build()
        .into()
}

pub struct Server {
    child: Child,
    log: tempfile::NamedTempFile,
    /// As it was printed.
    pub url: String,
    pub origin: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub body: Value,
}

impl Answer {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(
            (200..300).contains(&self.status) && self.body["success"] != false,
            "{self:?}"
        );
        self.body
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Value {
        assert!(
            self.body["message"]
                .as_str()
                .is_some_and(|it| it.contains(part)),
            "no {part:?} in {self:?}"
        );
        self.ok()
    }

    #[track_caller]
    pub fn is_refused(&self, status: u16, part: &str) {
        assert!(
            self.status == status && self.body["success"] == false,
            "expected {status}: {self:?}"
        );
        assert!(
            self.body["message"].as_str().unwrap().contains(part),
            "no {part:?} in {self:?}"
        );
    }
}

impl Server {
    /// `ralph` must have a cleared environment. The flags go last.
    pub fn start(mut ralph: Command, flags: &[&str]) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        ralph.args(["serve", "--port", "0"]).args(flags);
        let mut child = ralph
            .stdout(Stdio::piped())
            .stderr(log.reopen().unwrap())
            .spawn()
            .unwrap();
        let url = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .and_then(Result::ok);
        let url =
            url.unwrap_or_else(|| panic!("it did not start: {:?}", std::fs::read_to_string(&log)));
        let (origin, token) = url
            .split_once("/?token=")
            .map(|(a, b)| (a.to_owned(), b.to_owned()))
            .unwrap();
        Self {
            child,
            log,
            url,
            origin,
            token,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// Sends these headers and no others of its own.
    pub fn raw(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> ureq::http::Response<ureq::Body> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.origin));
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        client().run(request.body(body).unwrap()).unwrap()
    }

    pub fn bearer(&self) -> String {
        format!("Bearer {}", self.token)
    }

    pub fn send_with(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Answer {
        let response = self.raw(method, &format!("/api{path}"), headers, body);
        let status = response.status().as_u16();
        Answer {
            status,
            body: serde_json::from_reader(BufReader::new(response.into_body().into_reader()))
                .unwrap(),
        }
    }

    pub fn send(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Answer {
        self.send_with(
            method,
            path,
            &[("authorization", &self.bearer())],
            body.as_ref(),
        )
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send("GET", path, "").ok()
    }

    pub fn post(&self, path: &str, body: &Value) -> Answer {
        self.send("POST", path, body.to_string())
    }

    /// A POST with no body.
    pub fn act(&self, path: &str) -> Answer {
        self.send("POST", path, "")
    }

    /// Makes a task, and gives its route.
    #[track_caller]
    pub fn task(&self, title: &str, ralph_enabled: bool) -> String {
        let task = self
            .post(
                "/tasks",
                &json!({"title": title, "ralph_enabled": ralph_enabled}),
            )
            .ok();
        format!("/tasks/{}", task["id"].as_str().unwrap())
    }

    /// The route of the first loop.
    #[track_caller]
    pub fn the_loop(&self) -> String {
        format!("/loops/{}", self.get("/loops")[0]["id"].as_str().unwrap())
    }

    /// One field of each item of a list.
    #[track_caller]
    pub fn all(&self, path: &str, field: &str) -> Vec<Value> {
        each(&self.get(path), field)
    }

    pub fn events(&self) -> Events {
        let response = self.raw(
            "GET",
            "/api/events",
            &[("authorization", &self.bearer())],
            b"",
        );
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Events(BufReader::new(response.into_body().into_reader()).lines())
    }

    /// Ends the server, and leaves its runs going.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    fn end_runs(&self) -> Option<()> {
        let loops = || -> Option<Vec<Value>> {
            let request = client()
                .get(format!("{}/api/loops", self.origin))
                .header("authorization", self.bearer());
            serde_json::from_str(&request.call().ok()?.body_mut().read_to_string().ok()?).ok()
        };
        for _ in 0..200 {
            let alive = loops()?.into_iter().find(|it| it["run"]["alive"] == true)?;
            let cancel = format!("{}/api/loops/{}/cancel", self.origin, alive["id"].as_str()?);
            client()
                .post(cancel)
                .header("authorization", self.bearer())
                .send_empty()
                .ok()?;
            std::thread::sleep(Duration::from_millis(50));
        }
        None
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.end_runs();
        }
        self.kill();
    }
}

#[track_caller]
pub fn each(list: &Value, field: &str) -> Vec<Value> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].clone())
        .collect()
}

pub struct Events(std::io::Lines<BufReader<ureq::BodyReader<'static>>>);

impl Events {
    /// The next event's name and data.
    pub fn next(&mut self) -> (String, Value) {
        let mut field = |name: &str| {
            self.0
                .find_map(|line| line.unwrap().strip_prefix(name).map(str::to_owned))
        };
        (
            field("event: ").unwrap(),
            serde_json::from_str(&field("data: ").unwrap()).unwrap(),
        )
    }

    pub fn until(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        std::iter::repeat_with(|| self.next().1).find(fits).unwrap()
    }
}

/// Whether a loop's runner has said its last words. Its last checkpoint comes after the loop's end,
/// and before those words.
pub fn has_left(summary: &Value) -> bool {
    let events = summary["run"]["events"].as_str().unwrap();
    let events = std::fs::read_to_string(events).unwrap_or_default();
    let last = events.lines().last().unwrap_or_default();
    last.starts_with(r#"{"event":"ended""#)
}
