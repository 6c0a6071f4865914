//! Merging and discarding a task, and starting a PRD.

use serde_json::json;

use crate::agent::Agent;
use crate::chromium::*;
use crate::host::*;
use crate::server::Server;

fn serve(project: &Project, model: &Model, flags: &[&str]) -> Server {
    let mut ralph = project.isolated(RALPH, model);
    ralph.env("SSH_CONNECTION", "none");
    Server::start(ralph, flags)
}

#[test]
fn claude_codes_work_is_merged_only_as_it_was_shown_and_once_its_check_passes() {
    let project = Project::new();
    project.write("README.md", "A shop").commit_all();
    let writes = tool(
        "Write",
        json!({"file_path": "<b>cart.js", "content": "export {};\n"}),
    );
    let model = Model::new([writes, say("The cart is there.")]);
    let check = "echo '<i>linted</i>'; test ! -e frozen";
    let board = serve(&project, &model, &["--verify", check]);
    board.task("Add a cart", false);
    let page = board.page();
    page.click("button.run", "Run");
    page.shows(".card .chip", "Completed");

    project.write("<b>cart.js", "mine");
    page.click(".card button", "Merge…");
    page.shows("#finish-error", "uncommitted changes to <b>cart.js");
    page.holds("document.querySelector('#finish-confirm').disabled");
    page.click("#finish-pull_request", "");
    page.shows("#finish-error", "no remote");
    page.press("", ESCAPE);
    project.remove("<b>cart.js");

    project.write("frozen", "");
    project.git(&["add", "frozen"]);
    project.git(&["commit", "-m", "Freeze"]);
    page.click(".card .chip", "Completed");
    page.click("#tab .finish-controls button", "Merge…");
    page.shows("#finish-body .steps", "on a copy of main.");
    page.shows("#finish-body .steps", check);
    page.shows("#finish-body .listing li", "<b>cart.js");
    page.click("#finish-confirm", "Merge into main");
    page.shows("#finish-error", "Nothing was changed");
    page.shows("#finish-output", "<i>linted</i>");

    project.git(&["switch", "--create", "release", "main~"]);
    page.click("#finish-confirm", "Merge into main");
    page.shows("#finish-error", "changed after they were shown");
    assert!(!project.exists("<b>cart.js"));
    page.click("#finish-confirm", "Merge into release");
    page.shows("[data-key=done] .card", "Merged");
    page.lists("#tab .finish-controls > *", &["Merged"]);
    page.lists("dialog", &[]);
    page.holds("document.activeElement.textContent === 'Add a cart'");
    assert_eq!(project.git(&["log", "--format=%s"]), "Add a cart\nfirst\n");
    assert_eq!(project.read("<b>cart.js"), "export {};\n");
    page.is_sound();
}

#[test]
fn a_task_is_discarded_and_a_prd_is_started_on_a_phone() {
    let project = Project::new();
    project.write("README.md", "A shop").commit_all();
    let agent = Agent::new(&project, "touch wrong .env; exit 1");
    agent.free();
    let board = project.board(&agent.command());
    board.task("Go wrong", false);
    let page = board.page();
    page.resize(360, 640);
    page.click("button.run", "Run");
    page.shows(".card .chip", "Limit reached");
    page.click(".card button", "Finish…");
    page.shows("#finish-body", "did not complete");
    page.click("#finish-discard", "");
    page.shows("#finish-body", "lost for good: .env");
    page.holds("[...document.querySelectorAll('html, #main, dialog')].every((it) => it.scrollWidth <= it.clientWidth)");
    page.click("#finish-confirm", "Discard");
    page.shows("[data-key=todo] .card", "Work discarded");
    page.lists(".need", &[]);
    assert_eq!(project.git(&["branch"]), "* main\n");

    page.click("#open-prd", "");
    page.shows("#prd-body", "has no PRD");
    page.press("", ESCAPE);
    let write_prd = |check: &str| {
        let story = json!({"id": "A", "title": "<i>Cart</i>", "passes": false, "verify": check});
        let prd = json!({"project": "Shop", "branchName": "ralph/shop", "userStories": [story]});
        project.write("Ralph/prd.json", prd.to_string());
    };
    write_prd("test -e other");
    page.click("#open-prd", "");
    page.shows(".prd-stories", "<i>Cart</i>test -e other");
    write_prd("test -e cart");
    page.fill("#prd-jobs", "2");
    page.click("#prd-start", "Start with 2 agents");
    page.shows("#prd-error", "changed after they were shown");
    page.shows(".prd-stories", "test -e cart");
    // The refusal is a toast too, and the dialog's buttons are above it.
    page.holds("document.querySelector('#prd-start').getBoundingClientRect().bottom <= document.querySelector('.toast:last-child').getBoundingClientRect().top");
    agent.does(r#"touch cart; sed -i.old 's/"passes":false/"passes":true/' Ralph/prd.json; rm Ralph/prd.json.old"#);
    page.click("#prd-start", "");
    page.shows("#panel-standing", "Completed");
    assert_has(&project.git(&["ls-tree", "ralph/shop"]), "cart");
    page.is_sound();
}
