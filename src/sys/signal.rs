//! Catches the signals that ask this process to end, so that there is time to clean up.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crate::sys::platform;
use crate::sys::platform::ENDING_SIGNALS;

/// The number of the latest signal, or 0.
static ASKED: OnceLock<Arc<AtomicUsize>> = OnceLock::new();

/// From now on, a signal to end only makes `asked_to_end` true.
pub fn catch() {
    ASKED.get_or_init(|| {
        let asked = Arc::new(AtomicUsize::new(0));
        for &signal in ENDING_SIGNALS.iter().filter(|&&it| !platform::ignores(it)) {
            // If registering fails, the signal keeps its default action and ends the process.
            let _ = signal_hook::flag::register_usize(signal, Arc::clone(&asked), number(signal));
        }
        asked
    });
}

fn number(signal: std::ffi::c_int) -> usize {
    usize::try_from(signal).unwrap_or(usize::MAX)
}

fn latest() -> usize {
    ASKED.get().map_or(0, |asked| asked.load(Ordering::Relaxed))
}

pub fn asked_to_end() -> bool {
    latest() != 0
}

/// Whether the latest signal was a person's Ctrl-C, and not a signal from the system.
pub fn was_interrupted() -> bool {
    latest() == number(signal_hook::consts::SIGINT)
}
