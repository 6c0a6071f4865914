//! scripts/dist and scripts/publish. tests/e2e/dist.rs installs what they make.

use std::env::consts::{ARCH, OS};
use std::process::Command;

use crate::driver::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn script(project: &Project, name: &str) -> Command {
    project.command(format!("{REPOSITORY}/scripts/{name}"))
}

/// Writes the first bytes of a binary for each platform but this one, and returns their names.
fn foreign_binaries(project: &Project) -> Vec<&'static str> {
    let elf = |machine: u8| [&b"\x7fELF"[..], &[0; 14], &[machine, 0]].concat();
    let mut starts = vec![
        ("linux-x86_64", elf(0x3e)),
        ("linux-aarch64", elf(0xb7)),
        ("macos-x86_64", b"\xcf\xfa\xed\xfe\x07\0\0\x01".to_vec()),
        ("macos-aarch64", b"\xcf\xfa\xed\xfe\x0c\0\0\x01".to_vec()),
        ("windows-x86_64", b"MZ\0\r\n".to_vec()),
    ];
    starts.retain(|(platform, _)| *platform != format!("{OS}-{ARCH}"));
    for (platform, start) in &starts {
        project.write(platform, start);
    }
    starts.into_iter().map(|(platform, _)| platform).collect()
}

#[track_caller]
fn succeeds(command: &mut Command) -> String {
    let result = run(command, b"");
    assert_eq!(result.code, 0, "{}", result.err);
    result.out
}

#[test]
fn with_no_binary_given_it_builds_this_platforms() {
    let project = Project::new();
    project.write_program(
        "path/cargo",
        &format!(
            r#"echo "$@" > asked; mkdir -p built/release; ln -s '{RALPH}' built/release/ralph"#
        ),
    );
    let path = format!("{}:/usr/bin:/bin", project.path("path").display());
    let said = succeeds(
        script(&project, "dist")
            .arg("new/out")
            .env("PATH", path)
            .env("CARGO_TARGET_DIR", project.path("built")),
    );
    assert_has(
        &said,
        &format!("add {}\n", project.path("new/out").display()),
    );
    assert_has(&project.read("asked"), "build --locked --release");
    let mut launcher = project.command(project.path("new/out/bin/ralph"));
    assert_eq!(succeeds(launcher.arg("-V")), format!("ralph {VERSION}\n"));
}

#[test]
fn it_takes_binaries_for_several_platforms_and_adds_the_crate_for_the_others() {
    let project = Project::new();
    let platforms = foreign_binaries(&project);
    let given = platforms.iter().map(|it| format!("{it}={it}"));
    succeeds(script(&project, "dist").arg("out").args(given));
    let sums = project.read("out/SHA256SUMS");
    assert_eq!(sums.lines().count(), platforms.len());
    assert_has(&sums, "  libexec/windows-x86_64/ralph.exe\n");
    for line in sums.lines() {
        let binary = project.path("out").join(line.split_once("  ").unwrap().1);
        assert!(which::which(binary).is_ok(), "cannot be run: {line}");
    }
    let manifest = ["--manifest-path", "out/Cargo.toml"];
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(&project.root)
        .args(["metadata", "--no-deps", "--offline"]);
    assert_has(&succeeds(cargo.args(manifest)), "out/src/main.rs");
}

#[test]
fn a_wrong_argument_is_refused_and_nothing_is_written() {
    let project = Project::new();
    foreign_binaries(&project);
    project.write("full/mine", "");
    let windows = "windows-x86_64=windows-x86_64";
    let other_program = format!("{OS}-{ARCH}=/bin/ls");
    let mut cases = vec![
        (vec![], "Usage"),
        (vec!["full", windows], "full is in the way"),
        (
            vec!["out", "plan9-mips=windows-x86_64"],
            "is not PLATFORM=BINARY",
        ),
        (vec!["out", "macos-x86_64=gone"], "There is no file gone"),
        (
            vec!["out", "macos-x86_64=windows-x86_64"],
            "but is for windows-x86_64",
        ),
        (vec!["out", windows, windows], "given twice"),
    ];
    // The programs of macOS are for two platforms at once.
    if cfg!(target_os = "linux") {
        cases.push((
            vec!["out", &other_program],
            "the binary for this machine says",
        ));
    }
    for (arguments, cause) in cases {
        let refusal = run(script(&project, "dist").args(arguments), b"");
        assert_eq!(refusal.code, 2, "{cause}");
        assert_has(&refusal.err, cause);
        assert!(!project.exists("out") && project.exists("full/mine"));
    }
}

/// The release workflow publishes on Linux.
#[cfg(target_os = "linux")]
#[test]
fn a_release_replaces_only_an_earlier_release_on_its_branch() {
    let project = Project::new();
    foreign_binaries(&project);
    project.rename("macos-aarch64", "ralph-macos-aarch64/ralph");
    project.write("archives/", "").commit_all();
    let archive = "archives/ralph-macos-aarch64.tar.gz";
    succeeds(
        project
            .command("tar")
            .args(["-czf", archive, "ralph-macos-aarch64"]),
    );
    project.git(&["init", "--bare", "../remote"]);
    let publish = || {
        run(
            script(&project, "publish").args(["archives", "../remote"]),
            b"",
        )
    };
    let log = || project.git(&["--git-dir=../remote", "log", "--format=%s", "marketplace"]);
    let put_on_branch = |version: &str| {
        project.write("bin/ralph", format!("version={version}\n"));
        project.git(&["add", "."]);
        project.git(&["commit", "-m", version]);
        project.git(&["push", "--force", "../remote", "HEAD:marketplace"]);
    };

    put_on_branch("0.0.1");
    assert_has(&publish().err, "holds something other than a release");
    project.write("libexec/old", "");
    put_on_branch("10.0.0");
    assert_has(&publish().out, "has the later version 10.0.0");
    assert!(log().starts_with("10.0.0\n"));

    put_on_branch("0.1.0");
    assert_eq!(publish().code, 0);
    assert_eq!(log(), format!("Publish Ralph {VERSION}\n"));
    let mut check = project.command("sha256sum");
    check
        .current_dir(project.path("archives"))
        .args(["--check", "SHA256SUMS"]);
    assert_eq!(
        succeeds(&mut check),
        "ralph-macos-aarch64.tar.gz: OK\nralph-marketplace.tar.gz: OK\n"
    );
}
