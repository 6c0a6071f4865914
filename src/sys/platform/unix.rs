use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, SystemTime};

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessGroup};

use super::Birth;

pub const ENDING_SIGNALS: &[libc::c_int] = &[libc::SIGTERM, libc::SIGINT, libc::SIGHUP];

/// Runs a person's command line. People try theirs in bash or its like, so that is used where it exists.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new(which::which("bash").unwrap_or_else(|_| "/bin/sh".into()));
    command.args(["-c", line]);
    command
}

/// Whether the shell knows this word without a program of that name.
pub fn is_built_in(word: &str) -> bool {
    let asked = crate::sys::process::capture(shell("command -v -- \"$0\"").arg(word), b"");
    !word.contains('/') && asked.is_ok_and(|output| output.status.success())
}

pub fn spawn_group(command: Command) -> std::io::Result<Box<dyn ChildWrapper>> {
    CommandWrap::from(command).wrap(ProcessGroup::leader()).spawn()
}

/// Tells whether anything was there to ask.
pub fn ask_to_end(group: &dyn ChildWrapper) -> bool {
    group.signal(libc::SIGTERM).is_ok()
}

/// Lets a program outlive this process and its group.
pub fn detach(command: &mut Command) {
    command.process_group(0);
}

#[expect(clippy::unnecessary_wraps, reason = "not every platform tells")]
pub fn parent() -> Option<u32> {
    Some(std::os::unix::process::parent_id())
}

/// Makes a file-size quota an error that Ralph can report, where it would be a fatal signal.
pub fn prepare() {
    // A handler, unlike `SIG_IGN`, is not inherited by the programs that Ralph starts.
    extern "C" fn carry_on(_: libc::c_int) {}
    // SAFETY: the handler does nothing, so it is safe at any point of the program.
    unsafe { libc::signal(libc::SIGXFSZ, carry_on as *const () as libc::sighandler_t) };
}

pub fn file_id(metadata: &std::fs::Metadata) -> u64 {
    metadata.ino()
}

#[cfg(not(target_os = "macos"))]
pub fn birth(pid: u32) -> Option<Birth> {
    /// `USER_HZ`, the unit of times in /proc, is 100 a second.
    const TICK_MS: u64 = 10;
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // The program's name is in brackets and may hold anything, so fields count from its end.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    if matches!(fields.next()?, "Z" | "X") {
        return None;
    }
    let ticks: u64 = fields.nth(18)?.parse().ok()?;
    let uptime: f64 = std::fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
    // Both figures are rounded down. One tick less keeps a birth from seeming earlier than it was.
    let age = Duration::from_secs_f64(uptime).saturating_sub(Duration::from_millis((ticks + 1) * TICK_MS));
    Some(Birth { token: ticks.to_string(), at: SystemTime::now() - age })
}

#[cfg(target_os = "macos")]
pub fn birth(pid: u32) -> Option<Birth> {
    let pid = libc::pid_t::try_from(pid).ok()?;
    let size = libc::c_int::try_from(size_of::<libc::proc_bsdinfo>()).ok()?;
    // SAFETY: the struct is plain integers, and the call writes at most `size` bytes into it.
    let (info, written) = unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let written = libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size);
        (info, written)
    };
    let since = Duration::from_secs(info.pbi_start_tvsec) + Duration::from_micros(info.pbi_start_tvusec);
    (written == size && info.pbi_status != libc::SZOMB)
        .then(|| Birth { token: since.as_micros().to_string(), at: SystemTime::UNIX_EPOCH + since })
}
