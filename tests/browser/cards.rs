//! The board itself, by mouse and by keyboard.

use serde_json::json;

use crate::chromium::*;
use crate::host::*;
use crate::server::Server;

/// Waits until the server has the column in that order.
#[track_caller]
fn keeps(board: &Server, status: &str, titles: &[&str]) {
    eventually(&format!("{status} is {titles:?}"), || {
        let tasks = board.get("/tasks");
        tasks
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["status"] == status)
            .map(|it| &it["title"])
            .eq(titles)
    });
}

#[test]
fn cards_are_dragged_edited_and_deleted() {
    let project = Project::new();
    let board = project.board("false");
    let [_, _, first] = ["Three", "Two", "One"].map(|title| board.task(title, false));
    let page = board.page();
    page.drag("One", ".card", "Two");
    keeps(&board, "todo", &["Two", "One", "Three"]);
    page.drag("Three", "[data-key=done] .cards", "");
    keeps(&board, "done", &["Three"]);
    page.lists("[data-key=done] .title", &["Three"]);
    page.lists("dialog", &[]);

    page.click(".title", "One");
    page.fill("#title", "  ");
    page.click("button", "Save");
    page.shows("#task-error", "needs a title");
    board
        .send("PATCH", &first, r#"{"description": "Written meanwhile"}"#)
        .ok();
    page.fill("#title", "<script>One</script>");
    page.click("button", "Save");
    page.shows(".card", "<script>One</script>Written meanwhile");

    page.click(".title", "Two");
    page.click("button", "Delete");
    page.click("button", "Keep it");
    page.click("button", "Delete");
    page.click("#confirm", "Delete");
    page.lists(".title", &["<script>One</script>", "Three"]);
    page.holds("document.activeElement.textContent === '<script>One</script>'");
    project.write("Ralph/board/typo.md", "---\nstatus: dome\n---");
    page.shows("#problems", "typo.md: line 2");
    page.is_sound();
}

#[test]
fn everything_works_by_keyboard_in_a_narrow_dark_window() {
    let project = Project::new();
    let board = project.board("false");
    board.task(&"Unbroken".repeat(20), true);
    let page = board.page();
    let background = || page.value("getComputedStyle(document.body).backgroundColor");
    let light = background();
    page.devtools(
        "Emulation.setEmulatedMedia",
        &json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]}),
    );
    assert_ne!(background(), light);
    page.resize(360, 700);

    page.press("", &format!("nWrite {ESCAPE}"));
    page.lists("dialog", &[]);
    page.press("", &format!("ndocs{TAB}Briefly{TAB} "));
    page.press(CONTROL, ENTER);
    page.shows(".card", "Write docsBrieflyRalph");
    page.lists("dialog", &[]);
    page.press("", &format!("/{DOWN}"));
    page.press(SHIFT, DOWN);
    keeps(&board, "todo", &[&"Unbroken".repeat(20), "Write docs"]);
    for (key, status) in [
        (RIGHT, "in_progress"),
        (RIGHT, "done"),
        (LEFT, "in_progress"),
    ] {
        page.press(SHIFT, key);
        keeps(&board, status, &["Write docs"]);
    }
    page.press("", &format!("{TAB}{ENTER}"));
    page.shows("#ralph-title", "Write docs");
    assert_eq!(
        page.value("document.activeElement.textContent"),
        "Start Plan (10)"
    );
    page.holds("[...document.querySelectorAll('html, #main, dialog')].every((it) => it.scrollWidth <= it.clientWidth)");
    page.press("", ESCAPE);
    page.holds("document.activeElement.matches('.badge')");
    page.press("", "/briefly");
    page.lists(".title", &["Write docs"]);
    page.is_sound();
}

#[test]
fn a_long_column_is_drawn_as_it_is_scrolled_and_the_page_says_when_it_is_cut_off() {
    let project = Project::new();
    (100..200).for_each(|number| _ = project.write(&format!("Ralph/board/{number}.md"), ""));
    let mut board = project.board("false");
    let page = board.page();
    assert_eq!(page.value("location.search"), "");
    assert!(page.texts(".card").len() < 100);
    page.holds("(document.querySelector('.cards').scrollTop = 1e6, document.querySelectorAll('.card').length === 100)");
    page.click("#open-settings", "");
    page.click("label", "Open a terminal");
    eventually("it is saved", || {
        board.get("/settings")["open_terminal"] == false
    });

    page.open(&format!("{}/?token=old", board.origin));
    page.shows("#locked", "needs its token");
    page.lists(".card", &[]);
    page.open(&board.url);
    page.shows("#link", "Live");
    board.kill();
    page.shows("#link", "Reconnecting");
    page.drag("100", "[data-key=done] .cards", "");
    page.shows(".toast.bad", "did not answer");
    page.lists("[data-key=done] .card", &[]);
}

#[test]
fn an_edit_survives_esc_and_is_not_saved_over_a_change_on_disk() {
    let project = Project::new();
    let file = "Ralph/board/note.md";
    let write = |description: &str| {
        let header = "---\nralph_enabled: true\nerror: No git\n---";
        project.write(file, format!("{header}\n# Note\n\n{description}"));
    };
    write("First");
    let board = project.board("false");
    let page = board.page();
    page.click(".title", "Note");
    page.fill("#description", "Mine");
    page.press("", ESCAPE);
    page.lists("dialog", &[]);
    write("Theirs");
    page.shows(".card", "Theirs");
    page.click(".title", "Note");
    page.holds("document.querySelector('#description').value === 'Mine'");
    page.click("#save-task", "Save");
    page.shows(".conflict pre", "Theirs");
    assert_has(&project.read(file), "Theirs");
    page.click("#save-task", "Save mine over it");
    page.shows(".card .excerpt", "Mine");

    page.click("[aria-label='Dismiss this error']", "");
    page.lists(".card .notice", &[]);
    page.click(".badge", "");
    page.fill("#build-limit", "7");
    page.press("", ESCAPE);
    eventually("the limit is kept", || {
        project.read(file).contains("build_iterations: 7")
    });
    assert!(!project.read(file).contains("No git"));
    page.is_sound();
}

#[test]
fn a_card_out_of_view_is_announced_and_reached_by_dragging() {
    let project = Project::new();
    (10..24).for_each(|number| _ = project.write(&format!("Ralph/board/{number}.md"), ""));
    let board = project.board("false");
    let page = board.page();
    page.resize(360, 640);
    project.write("Ralph/board/late.md", "---\nposition: 9\n---\n# Late");
    page.click("button.arrivals", "1 new");
    page.holds("document.activeElement.textContent === 'Late'");
    page.lists("button.arrivals", &[]);

    // On a phone the Done column is below the window, so the page has to scroll under the card.
    page.hold_card_at("Late", 180, 630);
    page.holds(
        "document.querySelector('[data-key=done] .cards').getBoundingClientRect().bottom <= 640",
    );
    page.drop_card_on("[data-key=done] .cards");
    keeps(&board, "done", &["Late"]);
    page.is_sound();
}
