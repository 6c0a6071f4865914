//! Shows a run in one of the user's terminals. The command holds no text from a task, and its words
//! are passed as separate arguments to every terminal that allows it.

use std::ffi::OsString;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::board::services::follow::FollowCommand;
use crate::sys::{clock, env, platform, process};
use crate::text::words;

/// A terminal whose process is still running after this long is taken to have opened.
const STARTUP: Duration = Duration::from_millis(700);

/// Keeps the window open once the run has ended.
const HOLD: &str = r#""$@"; printf '\nPress Enter to close.'; read -r line; exit 0"#;

/// Desktop terminals, each with the arguments that go before the command.
const DESKTOP: [(&str, &[&str]); 11] = [
    ("xdg-terminal-exec", &[]),
    ("x-terminal-emulator", &["-e"]),
    ("ptyxis", &["--"]),
    ("gnome-terminal", &["--"]),
    ("konsole", &["-e"]),
    ("xfce4-terminal", &["-x"]),
    ("kitty", &[]),
    ("alacritty", &["-e"]),
    ("wezterm", &["start", "--"]),
    ("foot", &[]),
    ("xterm", &["-e"]),
];

/// Brings the run's tab to the front if it is still following, and otherwise opens one.
const APPLESCRIPT: &str = r#"on run {commandLine, tabTitle}
    tell application "Terminal"
        activate
        try
            repeat with openWindow in windows
                repeat with openTab in tabs of openWindow
                    if busy of openTab and custom title of openTab is tabTitle then
                        set selected of openTab to true
                        set index of openWindow to 1
                        return
                    end if
                end repeat
            end repeat
        end try
        set custom title of (do script commandLine) to tabTitle
    end tell
end run"#;

/// Opens a terminal and returns its name. The error is a sentence that says why none opened.
pub fn open(follow: &FollowCommand) -> Result<String, String> {
    let title = format!("ralph-{}", follow.loop_id);
    let in_tmux = env::path("TMUX").is_some();
    let select = ["select-window", "-t", &format!(":={title}")].map(str::to_owned);
    if in_tmux
        && process::capture(Command::new("tmux").args(select), b"")
            .is_ok_and(|it| it.status.success())
    {
        return Ok("tmux".to_owned());
    }
    let mut first_failure = None;
    for (name, mut command) in in_tmux
        .then(|| tmux(follow, &title))
        .into_iter()
        .chain(native(follow, &title))
    {
        match launch(&mut command) {
            Ok(()) => return Ok(name),
            Err(cause) => {
                first_failure.get_or_insert(format!("No terminal opened ({name}: {cause})."));
            }
        }
    }
    Err(first_failure.unwrap_or_else(|| "There is no terminal to open here.".to_owned()))
}

fn held_open(follow: &FollowCommand) -> impl Iterator<Item = OsString> {
    ["sh", "-c", HOLD, "sh"]
        .map(OsString::from)
        .into_iter()
        .chain(follow.words.clone())
}

fn tmux(follow: &FollowCommand, title: &str) -> (String, Command) {
    // To tmux, a semicolon at a word's end starts another command.
    let literal = |word: OsString| match word.to_str().and_then(|it| it.strip_suffix(';')) {
        Some(start) => format!("{start}\\;").into(),
        None => word,
    };
    let mut command = Command::new("tmux");
    command
        .args(["new-window", "-n", title, "--"])
        .args(held_open(follow).map(literal));
    ("tmux".to_owned(), command)
}

/// The terminals of the desktop, the likeliest first.
fn native(follow: &FollowCommand, title: &str) -> Vec<(String, Command)> {
    if cfg!(target_os = "macos") {
        let mut command = Command::new("osascript");
        command.args(["-e", APPLESCRIPT, &follow.line(), title]);
        return Vec::from_iter(
            env::path("SSH_CONNECTION")
                .is_none()
                .then(|| ("Terminal".to_owned(), command)),
        );
    }
    if cfg!(windows) {
        let mut command = Command::new("wt.exe");
        command.args([
            "-w",
            "0",
            "new-tab",
            "--title",
            title,
            "powershell.exe",
            "-NoLogo",
            "-NoExit",
            "-Command",
        ]);
        command.arg(follow.line().replace(';', "\\;"));
        return Vec::from_iter(
            which::which("wt.exe")
                .is_ok()
                .then(|| ("Windows Terminal".to_owned(), command)),
        );
    }
    let has_display = env::path("DISPLAY")
        .or_else(|| env::path("WAYLAND_DISPLAY"))
        .is_some();
    let installed = DESKTOP
        .iter()
        .map(|(name, _)| name.into())
        .filter(|it| has_display && which::which(it).is_ok());
    let describe = |program: std::path::PathBuf| {
        let name = program
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let before = DESKTOP
            .iter()
            .find(|(known, _)| *known == name)
            .map_or(&["-e"][..], |(_, before)| before);
        let mut command = Command::new(program);
        command.args(before).args(held_open(follow));
        (name, command)
    };
    env::path("TERMINAL")
        .into_iter()
        .chain(installed)
        .map(describe)
        .collect()
}

/// Starts a terminal. Some terminals hand the window to a server and exit, and others run until the
/// window closes, so only an early failure counts as an error.
fn launch(command: &mut Command) -> std::io::Result<()> {
    let mut stderr_file = tempfile::tempfile()?;
    platform::detach(command);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(stderr_file.try_clone()?)
        .spawn()?;
    clock::within(STARTUP, || !matches!(child.try_wait(), Ok(None)));
    match child.try_wait()? {
        None => std::thread::Builder::new()
            .spawn(move || child.wait())
            .map(drop),
        Some(status) if status.success() => Ok(()),
        Some(status) => {
            let mut stderr = Vec::new();
            stderr_file.rewind()?;
            stderr_file.take(1000).read_to_end(&mut stderr)?;
            let stderr = words::one_line(&String::from_utf8_lossy(&stderr), 200);
            Err(std::io::Error::other(if stderr.is_empty() {
                status.to_string()
            } else {
                stderr
            }))
        }
    }
}
