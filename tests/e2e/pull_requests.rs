//! `ralph pr` with the real `gh`, a bare repository, and a stand-in for GitHub's API on loopback.

use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use crate::host::*;
use crate::runner::exits;

/// The one host that `gh` talks to without TLS. The stand-in is its proxy, so no name is looked up.
pub const HOST: &str = "github.localhost";
const URL: &str = "http://github.localhost/shop/app/pull/7";
const AGENT: &str = r#"echo "$RALPH_STORY" >> work; [ "$RALPH_STORY" = B ] && [ ! -e ../answered ] && echo '<blocked>Ask @octocat, fixes #1</blocked>' && exit
perl -pi -e 's/false/true/ if /"$ENV{RALPH_STORY}"/' Ralph/prd.json"#;

pub struct GitHub {
    server: Arc<Server>,
    /// The pull request, once it has been opened.
    request: Arc<Mutex<Option<Value>>>,
    /// The requests to start a workflow.
    dispatches: Arc<Mutex<Vec<Value>>>,
}

impl GitHub {
    pub fn new() -> Self {
        let (server, request) = (
            Arc::new(Server::http("127.0.0.1:0").unwrap()),
            Arc::<Mutex<_>>::default(),
        );
        let dispatches = Arc::<Mutex<Vec<Value>>>::default();
        let hub = Self {
            dispatches: dispatches.clone(),
            server: server.clone(),
            request: request.clone(),
        };
        std::thread::spawn(move || {
            for mut call in server.incoming_requests() {
                if !call
                    .headers()
                    .iter()
                    .any(|it| it.field.equiv("Authorization") && it.value == "token dummy")
                {
                    call.respond(Response::empty(401)).unwrap();
                    continue;
                }
                let body: Value = serde_json::from_reader(call.as_reader()).unwrap_or_default();
                if call.url().ends_with("/actions/workflows/1/dispatches") {
                    let start = json!({"ref": body["ref"], "inputs": body["inputs"]});
                    dispatches.lock().unwrap().push(start);
                    call.respond(Response::empty(204)).unwrap();
                    continue;
                }
                let answer = answer(call.url(), &body, &mut request.lock().unwrap());
                let header = Header::from_bytes("Content-Type", "application/json").unwrap();
                call.respond(Response::from_string(answer.to_string()).with_header(header))
                    .unwrap();
            }
        });
        hub
    }

    /// The requests to start a workflow since the last call.
    pub fn dispatches(&self) -> Vec<Value> {
        std::mem::take(&mut self.dispatches.lock().unwrap())
    }

    pub fn request(&self) -> Value {
        self.request.lock().unwrap().clone().unwrap_or_default()
    }

    fn ralph(&self, project: &Project, arguments: &[&str]) -> Command {
        let mut command = project.runner(&Model::new([say("unused")]), arguments);
        self.connect(&mut command);
        command
    }

    /// Has any `gh` that the command starts talk to this stand-in.
    pub fn connect<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let proxy = format!("http://{}", self.server.server_addr());
        command.envs([
            ("GH_HOST", HOST),
            ("GH_REPO", &format!("{HOST}/shop/app")),
            ("GH_TOKEN", "dummy"),
            ("GH_ENTERPRISE_TOKEN", "dummy"),
        ]);
        command.envs([("HTTP_PROXY", &proxy), ("HTTPS_PROXY", &proxy)])
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn answer(url: &str, body: &Value, request: &mut Option<Value>) -> Value {
    let (query, input) = (
        body["query"].as_str().unwrap_or_default(),
        &body["variables"]["input"],
    );
    let data = if url.ends_with("/repos/shop/app/pulls/7") {
        request.as_mut().unwrap()["body"] = body["body"].clone();
        return json!({});
    } else if url.ends_with("/repos/shop/app/actions/workflows/ralph.yml") {
        return json!({"id": 1, "path": ".github/workflows/ralph.yml", "state": "active"});
    } else if query.contains("createPullRequest") {
        *request = Some(json!({
            "id": "PR", "number": 7, "url": URL, "state": "OPEN", "isDraft": input["draft"] == true, "isCrossRepository": false,
            "title": input["title"], "body": input["body"], "headRefName": input["headRefName"], "baseRefName": input["baseRefName"],
        }));
        json!({"createPullRequest": {"pullRequest": {"id": "PR", "url": URL}}})
    } else if query.contains("markPullRequestReadyForReview") {
        request.as_mut().unwrap()["isDraft"] = false.into();
        json!({"markPullRequestReadyForReview": {"pullRequest": {"id": "PR"}}})
    } else if query.contains("pullRequests(") {
        json!({"repository": {"pullRequests": {"totalCount": request.iter().count(), "nodes": Vec::from_iter(&*request)}}})
    } else if query.contains("pullRequest(") {
        json!({"repository": {"pullRequest": request}})
    } else {
        let repository = json!({"id": "R", "name": "app", "owner": {"login": "shop"}, "viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}});
        if query.contains("repo_000") {
            json!({"viewer": {"login": "me"}, "repo_000": repository})
        } else {
            json!({"repository": repository})
        }
    };
    json!({"data": data})
}

fn with_remote(branch: Option<&str>) -> Project {
    let project = Project::new();
    let stories = ["A", "B"]
        .map(|id| json!({"id": id, "title": id, "passes": false}).to_string())
        .join(",\n");
    let prd = format!(
        "{{\"project\": \"Shop\", \"branchName\": {}, \"userStories\": [\n{stories}\n]}}",
        json!(branch)
    );
    project.write("Ralph/prd.json", prd).commit_all();
    project.git(&["init", "--bare", "--initial-branch", "main", "../remote"]);
    // `gh` wants a remote at its host, and git gets to the bare repository by the other one.
    project.git(&[
        "remote",
        "add",
        "hub",
        &format!("http://{HOST}/shop/app.git"),
    ]);
    project.git(&["remote", "add", "origin", "../remote"]);
    project.git(&["push", "origin", "main"]);
    project
}

fn pushed(project: &Project) -> String {
    project.git(&["ls-remote", "--refs", "origin"])
}

#[test]
fn a_draft_is_opened_with_the_report_and_is_made_ready_when_all_is_done() {
    let (project, hub) = (with_remote(Some("ralph/shop")), GitHub::new());
    let shown = exits(
        &mut hub.ralph(&project, &["run", "--pr", "--agent-command", AGENT]),
        3,
    );
    assert_has(
        &shown,
        &format!("pushed ralph/shop to origin, and opened a draft pull request: {URL}"),
    );
    let request = hub.request();
    assert_eq!(
        ["title", "isDraft", "headRefName", "baseRefName"].map(|key| request[key].clone()),
        [
            json!("Shop"),
            json!(true),
            json!("ralph/shop"),
            json!("main")
        ]
    );
    let body = request["body"].as_str().unwrap();
    assert_has(body, "| A | passed | claimed |");
    assert_has(
        body,
        "B is blocked: Ask @\u{2060}octocat, fixes #\u{2060}1.",
    );

    project.write("../answered", "");
    exits(&mut hub.ralph(&project, &["run", "--resume"]), 0);
    assert_eq!(hub.request()["isDraft"], false);
    assert_has(
        hub.request()["body"].as_str().unwrap(),
        "2 of 2 stories pass",
    );
    assert_has(
        &exits(&mut hub.ralph(&project, &["pr"]), 0),
        "updated its pull request",
    );
    let tip = |name: &str| {
        format!(
            "{}\trefs/heads/{name}\n",
            project.git(&["rev-parse", name]).trim()
        )
    };
    assert_eq!(pushed(&project), tip("main") + &tip("ralph/shop"));
}

#[test]
fn a_rejected_push_is_never_forced() {
    let (project, hub) = (with_remote(Some("ralph/shop")), GitHub::new());
    project.git(&["commit", "--allow-empty", "-m", "a colleague's"]);
    project.git(&["push", "origin", "HEAD:refs/heads/ralph/shop"]);
    project.git(&["reset", "HEAD~"]);
    exits(
        &mut hub.ralph(&project, &["run", "--commit", "--agent-command", AGENT]),
        3,
    );
    let before = pushed(&project);
    let said = exits(&mut hub.ralph(&project, &["pr"]), 1);
    assert_has(&said, "the push of ralph/shop to origin failed");
    assert_has(&said, "rejected");
    assert_eq!((pushed(&project), hub.request()), (before, Value::Null));
}

#[test]
fn what_would_fail_at_the_end_is_refused_at_the_start() {
    let hub = GitHub::new();
    let start = |project: &Project| hub.ralph(project, &["run", "--pr", "--agent-command", "echo"]);
    let on_default = with_remote(None);
    assert_has(
        &exits(&mut start(&on_default), 2),
        "main is the default branch",
    );
    let no_gh = with_remote(Some("ralph/shop"));
    let mut command = start(&no_gh);
    for program in ["git", "sh"] {
        std::os::unix::fs::symlink(
            which::which(program).unwrap(),
            no_gh.outside("bin").join(program),
        )
        .unwrap();
    }
    assert_has(
        &exits(command.env("PATH", no_gh.outside("bin")), 2),
        "there is no gh on the PATH",
    );
    let logged_out = with_remote(Some("ralph/shop"));
    let mut command = start(&logged_out);
    assert_has(
        &exits(
            command
                .env_remove("GH_TOKEN")
                .env_remove("GH_ENTERPRISE_TOKEN"),
            2,
        ),
        "gh says: HTTP 401",
    );
    let no_remote = with_remote(Some("ralph/shop"));
    for name in ["hub", "origin"] {
        no_remote.git(&["remote", "remove", name]);
    }
    assert_has(
        &exits(&mut start(&no_remote), 2),
        "the repository has no remote",
    );
    for project in [on_default, no_gh, logged_out, no_remote] {
        assert!(!project.exists("Ralph/state.json"));
        assert_eq!(
            project.git(&["branch", "--format=%(refname:short)"]),
            "main\n"
        );
    }
}

#[test]
fn a_task_on_the_board_gets_a_pull_request_with_its_uncommitted_work_and_without_its_plan() {
    let (project, hub) = (with_remote(None), GitHub::new());
    // Git would take a relative address from the task's worktree.
    let remote = project.outside("remote");
    project.git(&["remote", "set-url", "origin", remote.to_str().unwrap()]);
    project.write(
        "Ralph/board/cart.md",
        "---\nralph_enabled: true\n---\n# Add a cart",
    );
    let agent = "echo '- [x] all' > IMPLEMENTATION_PLAN.md; git add --force IMPLEMENTATION_PLAN.md
        git commit -qm Plan; echo cart > cart; echo KEY > .env";
    let mut ralph = project.isolated(RALPH, &Model::new([say("unused")]));
    hub.connect(&mut ralph).env("SSH_CONNECTION", "none");
    let board = crate::server::Server::start(ralph, &["--agent-command", agent]);
    board.act("/tasks/cart/ralph/start-build").ok();
    eventually("it is built", || {
        board.get("/tasks/cart")["loop"]["status"] == "completed"
    });
    let publish = || {
        let revision = board.get("/tasks/cart/finish")["revision"].take();
        board.post("/tasks/cart/pull-request", &json!({"revision": revision}))
    };

    let tip = project.git(&["rev-parse", "ralph/cart"]);
    project.rename("../remote", "../away");
    publish().is_refused(409, "cannot reach origin");
    assert_eq!(project.git(&["rev-parse", "ralph/cart"]), tip);
    project.rename("../away", "../remote");

    assert_eq!(publish().says("opened a pull request")["url"], URL);
    assert_eq!(hub.request()["title"], "Add a cart");
    assert_eq!(
        project.git(&[
            "-C",
            "../remote",
            "diff",
            "--name-only",
            "main",
            "ralph/cart"
        ]),
        "cart\n"
    );
    assert_eq!(board.get("/tasks/cart")["pull_request"], URL);
    let worktree = board.get("/tasks/cart/finish")["worktree"].take();
    assert!(
        std::path::Path::new(worktree.as_str().unwrap())
            .join("IMPLEMENTATION_PLAN.md")
            .exists()
    );
    publish().says("updated its pull request");
}
