use std::process::Stdio;

use super::*;

#[test]
fn the_plugin_is_updated_and_removed_while_a_hook_of_it_runs() {
    let stage = Stage::new(Project::new());
    stage.cast("claude", "note");
    let (plugin, name) = (
        stage.home.join("plugin"),
        format!("bin/ralph{}", std::env::consts::EXE_SUFFIX),
    );
    let mut hooks = Vec::new();
    for _ in 0..2 {
        assert_has(&stage.exits(&["install"], 0), "is installed");
        assert_eq!(stage.arguments(), ["plugin", "update", "ralph@ralph"]);
        let mut hook = stage.command(plugin.join(&name));
        hooks.push(
            hook.args(["hook", "stop"])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .spawn()
                .unwrap(),
        );
    }
    assert_has(
        &std::fs::read_to_string(plugin.join("hooks/hooks.json")).unwrap(),
        &format!("/{name}\""),
    );

    stage.script("claude", "echo '[]'", "echo []");
    assert_has(&stage.exits(&["uninstall"], 0), "is removed");
    assert!(!plugin.exists());
    for mut hook in hooks {
        assert!(hook.wait().unwrap().success());
    }
}
