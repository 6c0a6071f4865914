use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};

use super::Birth;

pub const ENDING_SIGNALS: &[libc::c_int] = &[libc::SIGTERM, libc::SIGINT, libc::SIGHUP];

/// Runs a person's command line. People try their commands in bash or a similar shell, so bash is
/// used if installed.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new(which::which("bash").unwrap_or_else(|_| "/bin/sh".into()));
    command.args(["-c", line]);
    command
}

/// Whether `shell` gives bash.
pub fn has_bash() -> bool {
    which::which("bash").is_ok()
}

/// The same as `shell`, with arguments added to the end of the line.
pub fn shell_with(line: &str, arguments: &[String]) -> Command {
    let mut command = shell(&if arguments.is_empty() {
        line.to_owned()
    } else {
        format!("{line} \"$@\"")
    });
    command.arg("ralph").args(arguments);
    command
}

/// Whether the shell knows this word without a program of that name.
pub fn is_built_in(word: &str) -> bool {
    let asked = shell("command -v -- \"$0\"").arg(word).output();
    !word.contains('/') && asked.is_ok_and(|output| output.status.success())
}

pub fn path_from_bash(path: &str) -> PathBuf {
    path.into()
}

/// A path as git prints it, which need not be UTF-8.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

/// Makes a symbolic link at `path`.
pub fn link(target: &std::path::Path, path: &std::path::Path) -> std::io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// When a file was last written, moved or made, in nanoseconds from the epoch.
pub fn changed_at(metadata: &std::fs::Metadata) -> u128 {
    let nanos = i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec());
    nanos.try_into().unwrap_or(0)
}

pub fn path_in_bash(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Starts the command in a new session. The session has no terminal, so no process in the session
/// can wait for a password.
pub fn spawn_group(command: Command) -> std::io::Result<Box<dyn ChildWrapper>> {
    CommandWrap::from(command).wrap(ProcessSession).spawn()
}

/// Sends SIGTERM to the group. Returns whether any process was there to receive the signal.
pub fn ask_to_end(group: &dyn ChildWrapper) -> bool {
    group.signal(libc::SIGTERM).is_ok()
}

/// The descendants of `leader` that have left its process group, as `timeout` and test browsers do.
/// The list is empty except on Linux.
pub fn strays(leader: u32) -> Vec<u32> {
    // Most jobs leave nothing behind, and the sessions show that at a fraction of the cost.
    if !processes().any(|pid| pid == leader || session_of(pid) == Some(leader)) {
        return Vec::new();
    }
    let describe = |pid: u32| {
        let fields = stat(pid)?;
        let number = |at: usize| fields.get(at)?.parse::<u32>().ok();
        Some((pid, number(1)?, number(2)?, number(3)?))
    };
    let all: Vec<_> = processes().filter_map(describe).collect();
    let mut family = vec![leader];
    while let Some((pid, ..)) = all.iter().find(|(pid, parent, _, session)| {
        !family.contains(pid) && (family.contains(parent) || family.contains(session))
    }) {
        family.push(*pid);
    }
    all.iter()
        .filter(|(pid, _, group, _)| *group != leader && family.contains(pid))
        .map(|(pid, ..)| *pid)
        .collect()
}

/// The other processes that started with this variable in their environment. The list is empty
/// except on Linux.
pub fn marked(name: &str, value: &str) -> Vec<u32> {
    let wanted = format!("{name}={value}");
    let has_it = |pid: &u32| {
        let variables = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        variables
            .split(|&byte| byte == 0)
            .any(|variable| variable == wanted.as_bytes())
    };
    processes()
        .filter(|&pid| pid != std::process::id())
        .filter(has_it)
        .collect()
}

/// Whether a process has the file open for writing. Always false except on Linux.
pub fn is_being_written(path: &Path) -> bool {
    let Ok(path) = path.canonicalize() else {
        return false;
    };
    let writes = |open: std::fs::DirEntry| {
        // The link's own mode shows how the file was opened.
        std::fs::read_link(open.path()).is_ok_and(|target| target == path)
            && open.metadata().is_ok_and(|link| link.mode() & 0o200 != 0)
    };
    processes().any(|pid| {
        std::fs::read_dir(format!("/proc/{pid}/fd"))
            .into_iter()
            .flatten()
            .flatten()
            .any(writes)
    })
}

/// Always false: on Unix, no process keeps another from reading, moving or replacing a file.
pub fn is_busy(_: &std::io::Error) -> bool {
    false
}

fn processes() -> impl Iterator<Item = u32> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn session_of(pid: u32) -> Option<u32> {
    let pid = libc::pid_t::try_from(pid).ok()?;
    // SAFETY: the call takes a plain integer, and only reads.
    u32::try_from(unsafe { libc::getsid(pid) }).ok()
}

pub fn ask_one_to_end(pid: u32) {
    send(pid, libc::SIGTERM);
}

pub fn kill(pid: u32) {
    send(pid, libc::SIGKILL);
}

fn send(pid: u32, signal: libc::c_int) {
    if let Ok(pid @ 2..) = libc::pid_t::try_from(pid) {
        // SAFETY: the call takes plain integers, and a positive id names one process.
        unsafe { libc::kill(pid, signal) };
    }
}

/// Stops a job's group, and the processes outside the group that `others` finds. Returns the
/// outside processes, for `release`.
pub fn hold(leader: u32, others: &dyn Fn() -> Vec<u32>) -> Vec<u32> {
    /// A process can start another before it stops, so the search is repeated.
    const MOST_SEARCHES: usize = 10;
    // A session with no terminal would discard SIGTSTP.
    send_to_group(leader, libc::SIGSTOP);
    let mut held = Vec::new();
    for _ in 0..MOST_SEARCHES {
        let found: Vec<u32> = others()
            .into_iter()
            .filter(|pid| !held.contains(pid))
            .collect();
        if found.is_empty() {
            break;
        }
        for pid in found {
            send(pid, libc::SIGSTOP);
            held.push(pid);
        }
    }
    held
}

pub fn release(leader: u32, others: &[u32]) {
    for &pid in others {
        send(pid, libc::SIGCONT);
    }
    send_to_group(leader, libc::SIGCONT);
}

fn send_to_group(leader: u32, signal: libc::c_int) {
    if let Ok(group @ 2..) = libc::pid_t::try_from(leader) {
        // SAFETY: the call takes plain integers.
        unsafe { libc::killpg(group, signal) };
    }
}

/// From now on, Ctrl-Z calls `handle` on a thread of its own. `handle` gets the function that stops
/// this process, which returns when the process goes on.
pub fn on_ctrl_z(handle: fn(fn())) {
    let listen = move |ready: std::sync::mpsc::Sender<()>| {
        let Ok(mut signals) = signal_hook::iterator::Signals::new([libc::SIGTSTP]) else {
            return;
        };
        drop(ready);
        for _ in &mut signals {
            handle(stop_self);
        }
    };
    if !ignores(libc::SIGTSTP) {
        // Where there is no thread to spare, no handler is set, and Ctrl-Z stops this process
        // alone.
        let (ready, is_ready) = std::sync::mpsc::channel();
        let _ = std::thread::Builder::new().spawn(move || listen(ready));
        let _ = is_ready.recv();
    }
}

/// Stops this process with SIGTSTP. Unlike SIGSTOP, that signal is ignored if there is no shell to
/// resume the process.
fn stop_self() {
    // SAFETY: the structs are plain data, all zeros are the default action, and the handler is put
    // back as it was.
    unsafe {
        let (default, mut handler): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        libc::sigaction(libc::SIGTSTP, &raw const default, &raw mut handler);
        libc::raise(libc::SIGTSTP);
        libc::sigaction(libc::SIGTSTP, &raw const handler, std::ptr::null_mut());
    }
}

/// How long the machine has slept since it started. Two readings can differ by a moment without any
/// sleep.
pub fn time_asleep() -> Duration {
    #[cfg(target_os = "linux")]
    let (awake, all) = (libc::CLOCK_MONOTONIC, libc::CLOCK_BOOTTIME);
    #[cfg(target_os = "macos")]
    let (awake, all) = (libc::CLOCK_UPTIME_RAW, libc::CLOCK_MONOTONIC_RAW);
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    let (awake, all) = (libc::CLOCK_MONOTONIC, libc::CLOCK_MONOTONIC);
    let read = |clock| {
        // SAFETY: the struct is plain integers, and the call only fills it in.
        let (failed, time) = unsafe {
            let mut time: libc::timespec = std::mem::zeroed();
            (libc::clock_gettime(clock, &raw mut time) != 0, time)
        };
        let time = Duration::new(time.tv_sec.try_into().ok()?, time.tv_nsec.try_into().ok()?);
        (!failed).then_some(time)
    };
    // In this order, a machine that has never slept gives exactly zero.
    read(all)
        .zip(read(awake))
        .map(|(all, awake)| all.saturating_sub(awake))
        .unwrap_or_default()
}

/// Whether this process was started to ignore hang-ups, as by `nohup`, or Ctrl-Z.
pub fn ignores(signal: libc::c_int) -> bool {
    // SAFETY: the struct is plain data, and with no new action the call only fills it in.
    [libc::SIGHUP, libc::SIGTSTP].contains(&signal)
        && unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0
                && action.sa_sigaction == libc::SIG_IGN
        }
}

/// Arranges for the program to get SIGTERM when the calling thread dies, however that happens. Only
/// Linux can do this.
#[cfg(target_os = "linux")]
pub fn tie(command: &mut Command) {
    // SAFETY: prctl is a bare system call, which is safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
            Ok(())
        });
    }
}

#[cfg(not(target_os = "linux"))]
pub fn tie(_: &mut Command) {}

/// Lets a program outlive this process and its terminal.
pub fn daemonise(command: &mut Command) {
    // SAFETY: setsid is a bare system call, which is safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            Ok(())
        });
    }
}

/// The fields of /proc/PID/stat, starting at the state. The name before the state is in brackets
/// and may hold any character.
fn stat(pid: u32) -> Option<Vec<String>> {
    let line = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    Some(
        String::from_utf8_lossy(&line)
            .rsplit_once(')')?
            .1
            .split_whitespace()
            .take(20)
            .map(str::to_owned)
            .collect(),
    )
}

/// Lets a program outlive this process and its group.
pub fn detach(command: &mut Command) {
    command.process_group(0);
}

#[expect(clippy::unnecessary_wraps, reason = "not every platform tells")]
pub fn parent() -> Option<u32> {
    Some(std::os::unix::process::parent_id())
}

/// Turns an exceeded file-size limit from a fatal signal into an error that Ralph can report.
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
    let fields = stat(pid).filter(|fields| {
        fields
            .first()
            .is_some_and(|state| state != "Z" && state != "X")
    })?;
    let ticks: u64 = fields.get(19)?.parse().ok()?;
    let uptime: f64 = std::fs::read_to_string("/proc/uptime")
        .ok()?
        .split(' ')
        .next()?
        .parse()
        .ok()?;
    // Both figures are rounded down. One tick less keeps a birth from seeming earlier than it was.
    let age = Duration::from_secs_f64(uptime)
        .saturating_sub(Duration::from_millis((ticks + 1) * TICK_MS));
    Some(Birth {
        token: ticks.to_string(),
        at: SystemTime::now() - age,
    })
}

#[cfg(target_os = "macos")]
pub fn birth(pid: u32) -> Option<Birth> {
    let pid = libc::pid_t::try_from(pid).ok()?;
    let size = libc::c_int::try_from(size_of::<libc::proc_bsdinfo>()).ok()?;
    // SAFETY: the struct is plain integers, and the call writes at most `size` bytes into it.
    let (info, written) = unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let written =
            libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size);
        (info, written)
    };
    let since =
        Duration::from_secs(info.pbi_start_tvsec) + Duration::from_micros(info.pbi_start_tvusec);
    (written == size && info.pbi_status != libc::SZOMB).then(|| Birth {
        token: since.as_micros().to_string(),
        at: SystemTime::UNIX_EPOCH + since,
    })
}
