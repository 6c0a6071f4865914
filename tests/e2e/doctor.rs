use serde_json::json;

use crate::host::*;

#[test]
fn doctor_follows_the_installation_and_finds_a_rival() {
    let (project, model) = (Project::new(), Model::new([say("unused")]));
    let doctor = |unhealthy: bool| {
        let output = project
            .isolated(RALPH, &model)
            .env_remove("RALPH_BIN")
            .arg("doctor")
            .output()
            .unwrap();
        let report = String::from_utf8(output.stdout).unwrap();
        assert_eq!(output.status.code(), Some(unhealthy.into()), "{report}");
        report
    };
    assert_has(
        &doctor(true),
        "It is not installed.\n                  -> ralph install",
    );
    project.ralph(&["install"]);
    assert_has(
        &doctor(false),
        concat!(
            "ok   Claude Code  2.1.358\nok   Plugin       ",
            env!("CARGO_PKG_VERSION")
        ),
    );

    let market = json!({"name": "other", "owner": {"name": "test"}, "plugins": [{"name": "ralph-loop", "source": "./"}]});
    project.write("rival/.claude-plugin/marketplace.json", market.to_string());
    project.write(
        "rival/.claude-plugin/plugin.json",
        r#"{"name": "ralph-loop"}"#,
    );
    project.plugin(&["marketplace", "add", "./rival"]);
    project.plugin(&["install", "ralph-loop@other"]);
    assert_has(&doctor(true), "-> claude plugin disable ralph-loop@other");
    project.plugin(&["disable", "ralph-loop@other"]);
    doctor(false);

    project.plugin(&["disable", "ralph@ralph"]);
    assert_has(&doctor(true), "-> claude plugin enable ralph@ralph");
    project.plugin(&["enable", "ralph@ralph"]);
    let binaries = files_under(&project.home)
        .into_iter()
        .filter(|path| path.ends_with("bin/ralph"));
    binaries.for_each(|path| std::fs::remove_file(path).unwrap());
    assert_has(&doctor(true), "has no binary that runs");
}
