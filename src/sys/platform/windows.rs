use std::os::windows::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use windows_sys::Win32::Foundation::{CloseHandle, FILETIME, STILL_ACTIVE};
use windows_sys::Win32::System::Threading::{
    GetExitCodeProcess, GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION,
};

use super::Birth;

pub fn prepare() {}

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
