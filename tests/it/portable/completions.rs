use super::*;

#[test]
fn each_shells_script_has_the_commands_and_their_flags() {
    let project = Project::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = project.ok(&["completions", shell]);
        for word in ["uninstall", "convert", "max-iterations", "agent-command"] {
            assert!(script.contains(word), "{shell} lacks {word}");
        }
    }
}

#[test]
fn zsh_is_told_that_flags_may_follow_the_prompt() {
    assert_has(&Project::new().ok(&["completions", "zsh"]), "\n'*:prompt ");
}

#[test]
fn an_unknown_shell_is_refused_with_the_known_ones() {
    let refusal = Project::new().ralph(&["completions", "csh"]);
    assert_eq!((refusal.code, refusal.out.as_str()), (2, ""));
    assert_has(&refusal.err, "bash, elvish, fish, powershell, zsh");
}

#[cfg(unix)]
#[test]
fn bash_completes_with_it() {
    let ask = r#"eval "$("$0" completions bash)"
        COMP_WORDS=(ralph "$@") COMP_CWORD=$#
        _ralph ralph "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"
        echo "${COMPREPLY[@]}""#;
    let project = Project::new();
    for (typed, offered) in [
        ("unin", "uninstall"),
        ("prd conv", "convert"),
        ("run work --max-it", "--max-iterations"),
    ] {
        let answer = run(
            project
                .command("bash")
                .args(["-c", ask, RALPH])
                .args(typed.split(' ')),
            b"",
        );
        assert_eq!(answer.out.trim(), offered, "{}", answer.err);
    }
}
