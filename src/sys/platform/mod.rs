//! Everything that differs between platforms, and all of the crate's unsafe code.
#![allow(unsafe_code)]

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;

pub use native::{
    ENDING_SIGNALS, ask_one_to_end, ask_to_end, birth, changed_at, daemonise, detach, file_id,
    has_bash, hold, ignores, is_being_written, is_built_in, is_busy, kill, link, marked, on_ctrl_z,
    parent, path_from_bash, path_from_bytes, path_in_bash, prepare, release, shell, shell_with,
    spawn_group, strays, tie, time_asleep,
};

/// When a live process started.
pub struct Birth {
    /// Tells this process from a later process that got the same id.
    pub token: String,
    pub at: std::time::SystemTime,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_live_process_has_a_steady_birth_in_the_recent_past() {
        let (first, second) = (
            birth(std::process::id()).unwrap(),
            birth(std::process::id()).unwrap(),
        );
        assert_eq!(first.token, second.token);
        assert!(first.at < std::time::SystemTime::now() + std::time::Duration::from_secs(1));
        assert!(first.at.elapsed().unwrap_or_default().as_secs() < 3600);
    }

    #[test]
    fn a_process_that_has_exited_has_none() {
        let mut child = shell("exit 0").spawn().unwrap();
        child.wait().unwrap();
        assert!(birth(child.id()).is_none());
    }
}
