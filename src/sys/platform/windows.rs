use std::os::windows::fs::MetadataExt;
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::time::{Duration, SystemTime};

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};

use windows_sys::Win32::Foundation::{CloseHandle, FILETIME, STILL_ACTIVE};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, GetExitCodeProcess, GetProcessTimes, OpenProcess,
    PROCESS_QUERY_LIMITED_INFORMATION,
};

use super::Birth;

pub const ENDING_SIGNALS: &[std::ffi::c_int] = signal_hook::consts::TERM_SIGNALS;

const ACCESS_DENIED: i32 = 5;
const SHARING_VIOLATION: i32 = 32;
const LOCK_VIOLATION: i32 = 33;

pub fn prepare() {}

pub fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd.exe");
    command.args(["/d", "/s", "/c"]).raw_arg(format!("\"{line}\""));
    command
}

pub fn shell_with(line: &str, arguments: &[String]) -> Command {
    let quoted = arguments.iter().map(|word| format!(" \"{}\"", word.replace('"', "\"\"")));
    shell(&(line.to_owned() + &quoted.collect::<String>()))
}

pub fn is_built_in(word: &str) -> bool {
    const BUILT_IN: &str = "assoc break call cd chdir cls color copy date del dir echo endlocal erase exit for ftype \
                            goto if md mkdir mklink move path pause popd prompt pushd rd rem ren rename rmdir set \
                            setlocal shift start time title type ver verify vol";
    BUILT_IN.split(' ').any(|known| word.eq_ignore_ascii_case(known))
}

/// Claude Code's shell is Git Bash, where `C:\work` is `/c/work`.
pub fn path_from_bash(path: &str) -> std::path::PathBuf {
    match path.as_bytes() {
        [b'/', drive, b'/', ..] if drive.is_ascii_alphabetic() => {
            format!("{}:{}", &path[1..2], &path[2..]).into()
        }
        _ => path.into(),
    }
}

pub fn spawn_group(command: Command) -> std::io::Result<Box<dyn ChildWrapper>> {
    CommandWrap::from(command).wrap(JobObject).spawn()
}

/// A job object can only be ended outright.
pub fn ask_to_end(_: &dyn ChildWrapper) -> bool {
    false
}

/// Nothing leaves a job object.
pub fn strays(_: u32) -> Vec<u32> {
    Vec::new()
}

pub fn marked(_: &str, _: &str) -> Vec<u32> {
    Vec::new()
}

pub fn ask_one_to_end(_: u32) {}

pub fn kill(_: u32) {}

pub fn ignores(_: std::ffi::c_int) -> bool {
    false
}

pub fn tie(_: &mut Command) {}

/// Opening a file with no share in writing it fails while another process has that share.
pub fn is_being_written(path: &std::path::Path) -> bool {
    use std::os::windows::fs::OpenOptionsExt;
    const SHARE_READ_AND_DELETE: u32 = 1 | 4;
    let opened = std::fs::OpenOptions::new().read(true).share_mode(SHARE_READ_AND_DELETE).open(path);
    opened.is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
}

/// Whether the cause may be another process that has the file open, has locked it, or is replacing it.
pub fn is_busy(error: &std::io::Error) -> bool {
    matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION | LOCK_VIOLATION))
}

pub fn daemonise(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}

pub fn detach(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

pub fn parent() -> Option<u32> {
    None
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
    (known && code == STILL_ACTIVE.cast_unsigned())
        .then(|| Birth { token: ticks.to_string(), at: SystemTime::UNIX_EPOCH + since })
}
