//! Headless Chromium, driven through chromedriver with real mouse and key input. The benchmark uses this too.
#![allow(dead_code, reason = "the benchmark uses a part of this")]

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";
pub const TAB: &str = "\u{e004}";
pub const SHIFT: &str = "\u{e008}";
pub const CONTROL: &str = "\u{e009}";
pub const LEFT: &str = "\u{e012}";
pub const RIGHT: &str = "\u{e014}";
pub const DOWN: &str = "\u{e015}";

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage";
/// What a person can see and use just now: nothing behind a dialog.
const FIND: &str = "const scope = [...document.querySelectorAll('dialog:modal')].pop() ?? document;
    return [...scope.querySelectorAll(arguments[0])]
        .find((it) => it.checkVisibility() && !it.matches(':disabled') && it.textContent.includes(arguments[1]))";

pub struct Page {
    driver: Child,
    session: String,
    home: tempfile::TempDir,
}

impl Page {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let found =
            |name| which::which(name).unwrap_or_else(|_| panic!("scripts/browser installs {name}"));
        let mut command = Command::new(found("chromedriver"));
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", home.path())
            .env("TMPDIR", home.path());
        let mut driver = command
            .arg("--port=0")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(driver.stdout.take().unwrap())
            .lines()
            .map_while(Result::ok);
        let port = lines.find_map(|line| {
            line.split_once("successfully on port ")?
                .1
                .trim_end_matches('.')
                .parse::<u16>()
                .ok()
        });
        std::thread::spawn(move || lines.for_each(drop));
        // As root, Chromium does not start with its sandbox.
        let is_root = home.path().metadata().unwrap().uid() == 0;
        let args: Vec<&str> = FLAGS
            .split_whitespace()
            .chain(is_root.then_some("--no-sandbox"))
            .collect();
        let mut page = Self {
            driver,
            session: format!("http://127.0.0.1:{}/session", port.unwrap()),
            home,
        };
        let wanted = json!({
            "goog:chromeOptions": {"binary": found("chromium"), "args": args},
            "goog:loggingPrefs": {"browser": "ALL"},
        });
        let made = page.post("", &json!({"capabilities": {"alwaysMatch": wanted}}));
        page.session = format!("{}/{}", page.session, made["sessionId"].as_str().unwrap());
        page.resize(1360, 860);
        page
    }

    fn attempt(&self, path: &str, body: &Value) -> Result<Value, String> {
        let mut response = crate::server::client()
            .post(format!("{}{path}", self.session))
            .send(body.to_string())
            .unwrap();
        let value = serde_json::from_str::<Value>(&response.body_mut().read_to_string().unwrap())
            .unwrap()["value"]
            .take();
        if response.status().is_success() {
            Ok(value)
        } else {
            Err(value["message"].to_string())
        }
    }

    #[track_caller]
    fn post(&self, path: &str, body: &Value) -> Value {
        self.attempt(path, body).unwrap()
    }

    pub fn devtools(&self, command: &str, params: &Value) -> Value {
        self.post(
            "/goog/cdp/execute",
            &json!({"cmd": command, "params": params}),
        )
    }

    pub fn resize(&self, width: u32, height: u32) {
        let metrics =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", &metrics);
    }

    pub fn open(&self, url: &str) {
        self.post("/url", &json!({"url": url}));
    }

    pub fn reload(&self) {
        self.post("/refresh", &json!({}));
    }

    /// Runs a function's body in the page, and waits for what it returns.
    #[track_caller]
    pub fn run(&self, script: &str, args: &Value) -> Value {
        self.post("/execute/sync", &json!({"script": script, "args": args}))
    }

    #[track_caller]
    pub fn value(&self, expression: &str) -> Value {
        self.run(&format!("return {expression}"), &json!([]))
    }

    /// Tries until it works. A failure tells what the page was showing.
    #[track_caller]
    fn until<T>(&self, what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
        let deadline = Instant::now() + Duration::from_secs(40);
        while Instant::now() < deadline {
            if let Some(found) = attempt() {
                return found;
            }
            std::thread::sleep(Duration::from_millis(30));
        }
        let shown = self.value("document.body.innerText");
        panic!(
            "never happened: {what}\n\n{}\n\n{:#?}",
            shown.as_str().unwrap(),
            self.console()
        );
    }

    #[track_caller]
    pub fn holds(&self, condition: &str) {
        self.until(condition, || (self.value(condition) == true).then_some(()));
    }

    /// The text of each visible match.
    pub fn texts(&self, css: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])].filter((it) => it.checkVisibility()).map((it) => it.textContent)";
        serde_json::from_value(self.run(script, &json!([css]))).unwrap()
    }

    #[track_caller]
    pub fn shows(&self, css: &str, text: &str) {
        self.until(&format!("{css} shows {text:?}"), || {
            self.texts(css).into_iter().find(|it| it.contains(text))
        });
    }

    #[track_caller]
    pub fn lists(&self, css: &str, texts: &[&str]) {
        self.until(&format!("{css} is {texts:?}"), || {
            (self.texts(css) == texts).then_some(())
        });
    }

    fn element(&self, css: &str, text: &str) -> Option<String> {
        Some(
            self.run(FIND, &json!([css, text]))
                .as_object()?
                .values()
                .next()?
                .as_str()?
                .to_owned(),
        )
    }

    #[track_caller]
    pub fn click(&self, css: &str, text: &str) {
        self.until(&format!("{css} with {text:?} can be clicked"), || {
            self.attempt(
                &format!("/element/{}/click", self.element(css, text)?),
                &json!({}),
            )
            .ok()
        });
    }

    /// Clicks twice on one spot, with this many milliseconds between the clicks.
    #[track_caller]
    pub fn double_click(&self, css: &str, text: &str, pause: u32) {
        let origin = self.origin(css, text);
        let [down, up] =
            ["pointerDown", "pointerUp"].map(|kind| json!({"type": kind, "button": 0}));
        let (to, wait) = (
            json!({"type": "pointerMove", "origin": origin, "x": 0, "y": 0}),
            json!({"type": "pause", "duration": pause}),
        );
        self.use_mouse(&json!([to, down, up, wait, down, up]));
    }

    #[track_caller]
    pub fn fill(&self, css: &str, text: &str) {
        let element = self.until(css, || self.element(css, ""));
        self.post(&format!("/element/{element}/clear"), &json!({}));
        self.post(&format!("/element/{element}/value"), &json!({"text": text}));
    }

    /// Types wherever the focus is, with a modifier or "" held down.
    pub fn press(&self, held: &str, keys: &str) {
        let key = |kind: &str, key: char| json!({"type": kind, "value": key});
        let typed = keys
            .chars()
            .flat_map(|it| [key("keyDown", it), key("keyUp", it)]);
        let actions: Value = held
            .chars()
            .map(|it| key("keyDown", it))
            .chain(typed)
            .chain(held.chars().map(|it| key("keyUp", it)))
            .collect();
        self.post(
            "/actions",
            &json!({"actions": [{"type": "key", "id": "keys", "actions": actions}]}),
        );
    }

    /// Drags a card by its title to just below the middle of something.
    #[track_caller]
    pub fn drag(&self, title: &str, css: &str, text: &str) {
        self.use_mouse(&json!([
            {"type": "pointerMove", "origin": self.origin(".card .title", title), "x": 0, "y": 0},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerMove", "origin": "pointer", "x": 12, "y": 0},
            {"type": "pointerMove", "origin": self.origin(css, text), "x": 0, "y": 10},
            {"type": "pointerUp", "button": 0},
        ]));
    }

    /// Picks a card up by its title, and holds it at a point of the window.
    #[track_caller]
    pub fn hold_card_at(&self, title: &str, x: u32, y: u32) {
        self.use_mouse(&json!([
            {"type": "pointerMove", "origin": self.origin(".card .title", title), "x": 0, "y": 0},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerMove", "origin": "pointer", "x": 12, "y": 0},
            {"type": "pointerMove", "x": x, "y": y},
        ]));
    }

    #[track_caller]
    pub fn drop_card_on(&self, css: &str) {
        self.use_mouse(&json!([
            {"type": "pointerMove", "origin": self.origin(css, ""), "x": 0, "y": 0},
            {"type": "pointerUp", "button": 0},
        ]));
    }

    /// Waits for an element that the mouse can be moved to.
    #[track_caller]
    fn origin(&self, css: &str, text: &str) -> Value {
        self.until(css, || {
            Some(self.run(FIND, &json!([css, text]))).filter(Value::is_object)
        })
    }

    #[track_caller]
    fn use_mouse(&self, actions: &Value) {
        self.post(
            "/actions",
            &json!({"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]}),
        );
    }

    /// What the console has got since it was last asked, each with its source.
    pub fn console(&self) -> Vec<String> {
        let entries = self.post("/se/log", &json!({"type": "browser"}));
        entries
            .as_array()
            .unwrap()
            .iter()
            .map(|it| format!("{} {}", it["source"].as_str().unwrap(), it["message"]))
            .collect()
    }

    /// No script has thrown, and nothing has gone against the page's policy. Gives the rest of the console.
    #[track_caller]
    pub fn is_sound(&self) -> String {
        let console = self.console();
        let is_fault = |it: &&String| {
            it.starts_with("javascript") || it.starts_with("security") || it.contains("TypeError")
        };
        assert_eq!(console.iter().find(is_fault), None);
        console.join("\n")
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        let _ = crate::server::client().delete(&self.session).call();
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
