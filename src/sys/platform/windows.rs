use std::io;
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use process_wrap::std::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use signal_hook::consts::{SIGBREAK, SIGINT, SIGTERM};
use windows_sys::Win32::Foundation::{
    CloseHandle, FILETIME, HANDLE_FLAG_INHERIT, INVALID_HANDLE_VALUE, STILL_ACTIVE,
    SetHandleInformation,
};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::JobObjects::{
    JOB_OBJECT_LIMIT_BREAKAWAY_OK, JOBOBJECT_BASIC_LIMIT_INFORMATION,
    JobObjectBasicLimitInformation, QueryInformationJobObject,
};
use windows_sys::Win32::System::SystemInformation::GetTickCount64;
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW, GetExitCodeProcess, GetProcessTimes, OpenProcess,
    PROCESS_QUERY_LIMITED_INFORMATION,
};
use windows_sys::Win32::System::WindowsProgramming::QueryUnbiasedInterruptTime;

use super::Birth;

pub const ENDING_SIGNALS: &[std::ffi::c_int] = &[SIGTERM, SIGINT, SIGBREAK];

const SHELL: &str = "cmd.exe";
const ACCESS_DENIED: i32 = 5;
const SHARING_VIOLATION: i32 = 32;
const LOCK_VIOLATION: i32 = 33;

/// Keeps children from inheriting this process's standard streams. A child that lives on with the
/// streams open would keep their reader waiting.
pub fn prepare() {
    for stream in [
        io::stdin().as_raw_handle(),
        io::stdout().as_raw_handle(),
        io::stderr().as_raw_handle(),
    ] {
        // SAFETY: the call only changes a flag, and fails on a stream that is not there.
        unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Runs a person's command line. `cmd` would drop all after a line break, so lines run until one
/// fails.
pub fn shell(line: &str) -> Command {
    let lines: Vec<&str> = line
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let mut command = Command::new(SHELL);
    command
        .args(["/d", "/e:on", "/v:off", "/s", "/c"])
        .raw_arg(format!("\"{}\"", lines.join("&& ")));
    command
}

/// `shell` always gives `cmd`.
pub fn has_bash() -> bool {
    false
}

/// The same as `shell`, with arguments added to the end of the line. The arguments come from a
/// variable, because `cmd` expands a percent sign in the line even between quotes, but not in a
/// variable's value.
pub fn shell_with(line: &str, arguments: &[String]) -> Command {
    if arguments.is_empty() {
        return shell(line);
    }
    let mut command = shell(&format!("{} %RALPH_ARGUMENTS%", line.trim_end()));
    command.env(
        "RALPH_ARGUMENTS",
        arguments
            .iter()
            .map(|word| quote(word))
            .collect::<Vec<_>>()
            .join(" "),
    );
    command
}

/// One argument for both `cmd` and the program's own parser. No line break can pass through `cmd`.
fn quote(word: &str) -> String {
    // Backslashes are doubled before a quote, and so is the quote, which keeps `cmd` inside the
    // string.
    let closed = |part: &str| format!("{part}{}\"", &part[part.trim_end_matches('\\').len()..]);
    word.replace(['\r', '\n'], " ")
        .split('"')
        .map(closed)
        .fold(String::new(), |all, part| all + "\"" + &part)
}

pub fn is_built_in(word: &str) -> bool {
    const BUILT_IN: &str = "assoc break call cd chdir cls color copy date del dir echo endlocal erase exit for ftype \
                            goto if md mkdir mklink move path pause popd prompt pushd rd rem ren rename rmdir set \
                            setlocal shift start time title type ver verify vol";
    BUILT_IN
        .split(' ')
        .any(|known| word.eq_ignore_ascii_case(known))
}

/// Claude Code's shell is Git Bash, where `C:\work` is `/c/work`.
pub fn path_from_bash(path: &str) -> PathBuf {
    match path.as_bytes() {
        [b'/', drive, b'/', ..] if drive.is_ascii_alphabetic() => {
            format!("{}:{}", &path[1..2], &path[2..]).into()
        }
        _ => path.into(),
    }
}

/// Starts the command in a job object, which the system ends when this process dies. The job has a
/// hidden console of its own, so no process in the job can wait for a password or take a Ctrl-C
/// that is meant for Ralph.
pub fn spawn_group(command: Command) -> io::Result<Box<dyn ChildWrapper>> {
    let is_remote = |folder: &Path| folder.as_os_str().as_encoded_bytes().starts_with(br"\\");
    if command.get_program() == SHELL && command.get_current_dir().is_some_and(is_remote) {
        // `cmd` would run the line in the Windows folder instead.
        return Err(io::Error::other(
            "cmd cannot work in a network folder, or in one with so long a path",
        ));
    }
    CommandWrap::from(command)
        .wrap(CreationFlags(CREATE_NO_WINDOW))
        .wrap(KillOnDrop)
        .wrap(JobObject)
        .spawn()
}

/// A job object can only be ended outright.
pub fn ask_to_end(_: &dyn ChildWrapper) -> bool {
    false
}

/// Always empty, because no process can leave a job object.
pub fn strays(_: u32) -> Vec<u32> {
    Vec::new()
}

/// Always empty, because no process outlives its job object.
pub fn marked(_: &str, _: &str) -> Vec<u32> {
    Vec::new()
}

pub fn ask_one_to_end(_: u32) {}

pub fn kill(_: u32) {}

/// Does nothing, because Windows has no key that stops a process.
pub fn on_ctrl_z(_: fn(fn())) {}

pub fn hold(_: u32, _: &dyn Fn() -> Vec<u32>) -> Vec<u32> {
    Vec::new()
}

pub fn release(_: u32, _: &[u32]) {}

/// How long the machine has slept since it started. Two readings can differ by a moment without any
/// sleep.
pub fn time_asleep() -> Duration {
    // In tenths of a microsecond.
    let mut awake = 0;
    // SAFETY: the one pointer is to a live local.
    let (all, known) = unsafe {
        (
            GetTickCount64(),
            QueryUnbiasedInterruptTime(&raw mut awake) != 0,
        )
    };
    Duration::from_millis(if known {
        all.saturating_sub(awake / 10_000)
    } else {
        0
    })
}

pub fn ignores(_: std::ffi::c_int) -> bool {
    false
}

/// Does nothing, because `spawn_group` already ties the job to this process.
pub fn tie(_: &mut Command) {}

/// Whether a process has the file open for writing. Opening the file without sharing write access
/// fails in that case.
pub fn is_being_written(path: &Path) -> bool {
    const SHARE_READ_AND_DELETE: u32 = 1 | 4;
    let opened = std::fs::OpenOptions::new()
        .read(true)
        .share_mode(SHARE_READ_AND_DELETE)
        .open(path);
    opened.is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
}

/// Whether the cause may be another process that has the file open, has locked it, or is replacing
/// it.
pub fn is_busy(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error(),
        Some(ACCESS_DENIED | SHARING_VIOLATION | LOCK_VIOLATION)
    )
}

/// Lets a program outlive this process, its console, and a job that it may leave, such as an SSH
/// session's.
pub fn daemonise(command: &mut Command) {
    let mut limits = JOBOBJECT_BASIC_LIMIT_INFORMATION::default();
    let (own_job, unwanted) = (std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: the call writes at most the given size. Outside a job it fails, and writes nothing.
    unsafe {
        let (into, size) = ((&raw mut limits).cast(), size(&limits));
        QueryInformationJobObject(
            own_job,
            JobObjectBasicLimitInformation,
            into,
            size,
            unwanted,
        );
    }
    let may_leave = limits.LimitFlags & JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0;
    command.creation_flags(
        CREATE_NO_WINDOW
            | if may_leave {
                CREATE_BREAKAWAY_FROM_JOB
            } else {
                0
            },
    );
}

fn size<T>(_: &T) -> u32 {
    u32::try_from(size_of::<T>()).expect("the system's structs are small")
}

pub fn detach(command: &mut Command) {
    daemonise(command);
}

pub fn parent() -> Option<u32> {
    let mut entry = PROCESSENTRY32W::default();
    entry.dwSize = size(&entry);
    // SAFETY: the handle is checked and closed once, and the entry states its own size.
    unsafe {
        let processes = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
        if processes == INVALID_HANDLE_VALUE {
            return None;
        }
        let mut found = Process32FirstW(processes, &raw mut entry) != 0;
        while found && entry.th32ProcessID != std::process::id() {
            found = Process32NextW(processes, &raw mut entry) != 0;
        }
        CloseHandle(processes);
        found.then_some(entry.th32ParentProcessID)
    }
}

/// The reverse of `path_from_bash`. Claude Code's permission rules take this form too.
/// A path as git prints it, which on Windows is always UTF-8.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Makes a symbolic link at `path`. Windows allows that only in its developer mode, or to an
/// administrator.
pub fn link(target: &std::path::Path, path: &std::path::Path) -> std::io::Result<()> {
    if target.is_dir() {
        std::os::windows::fs::symlink_dir(target, path)
    } else {
        std::os::windows::fs::symlink_file(target, path)
    }
}

/// When a file was last written or made, in nanoseconds from the epoch.
pub fn changed_at(metadata: &std::fs::Metadata) -> u128 {
    let ticks = metadata.last_write_time().max(metadata.creation_time());
    // Windows counts tenths of a microsecond from 1601.
    u128::from(ticks.saturating_sub(116_444_736_000_000_000)) * 100
}

pub fn path_in_bash(path: &std::path::Path) -> String {
    let path = path.to_string_lossy().replace('\\', "/");
    match path.split_once(':') {
        Some((drive, rest)) if drive.len() == 1 => format!("/{}{rest}", drive.to_lowercase()),
        _ => path,
    }
}

pub fn file_id(metadata: &std::fs::Metadata) -> u64 {
    metadata.creation_time()
}

pub fn birth(pid: u32) -> Option<Birth> {
    /// Windows counts tenths of a microsecond from 1601.
    const UNIX_EPOCH_TICKS: u64 = 116_444_736_000_000_000;
    let mut times = [FILETIME::default(); 4];
    let [created, exited, kernel, user] = &mut times;
    let mut code = 0;
    // SAFETY: the handle is checked and closed once, and every pointer is to a live local.
    let known = unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
        if process.is_null() {
            return None;
        }
        let known = GetExitCodeProcess(process, &raw mut code) != 0
            && GetProcessTimes(process, created, exited, kernel, user) != 0;
        CloseHandle(process);
        known
    };
    let ticks = u64::from(created.dwHighDateTime) << 32 | u64::from(created.dwLowDateTime);
    let since = Duration::from_micros(ticks.saturating_sub(UNIX_EPOCH_TICKS) / 10);
    (known && code == STILL_ACTIVE.cast_unsigned()).then(|| Birth {
        token: ticks.to_string(),
        at: SystemTime::UNIX_EPOCH + since,
    })
}
