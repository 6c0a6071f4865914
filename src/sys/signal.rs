//! Being asked to end while there is something to clean up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

static ASKED: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// From now on, a signal to end only makes `asked_to_end` true.
pub fn catch() {
    ASKED.get_or_init(|| {
        let asked = Arc::new(AtomicBool::new(false));
        for &signal in super::platform::ENDING_SIGNALS {
            // Where that fails, the signal ends the process as it did before.
            let _ = signal_hook::flag::register(signal, Arc::clone(&asked));
        }
        asked
    });
}

pub fn asked_to_end() -> bool {
    ASKED.get().is_some_and(|asked| asked.load(Ordering::Relaxed))
}
