//! Measuring time without the time in which the machine slept or this process was stopped.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::sys::platform;

/// Nothing tells a process that it was stopped, so a thread notes the time this often.
const BEAT: Duration = Duration::from_millis(100);
/// A longer gap between two beats means that the process did not run.
const LONGEST_GAP: Duration = Duration::from_millis(700);

struct Pulse {
    latest: Instant,
    /// The sum of the long gaps.
    stopped: Duration,
}

impl Pulse {
    fn beat(&mut self, now: Instant) {
        let gap = now.saturating_duration_since(std::mem::replace(&mut self.latest, now));
        if gap > LONGEST_GAP {
            self.stopped += gap.saturating_sub(BEAT);
        }
    }
}

/// The current time, and for how long this process has been stopped since the first call.
fn read() -> (Instant, Duration) {
    static PULSE: OnceLock<Option<Mutex<Pulse>>> = OnceLock::new();
    let start = || {
        let keep_beating = || {
            loop {
                std::thread::sleep(BEAT);
                read();
            }
        };
        std::thread::Builder::new().spawn(keep_beating).ok()?;
        Some(Mutex::new(Pulse {
            latest: Instant::now(),
            stopped: Duration::ZERO,
        }))
    };
    let Some(pulse) = PULSE.get_or_init(start) else {
        return (Instant::now(), Duration::ZERO);
    };
    let mut pulse = pulse.lock().unwrap_or_else(PoisonError::into_inner);
    // After a stop, the caller may wake before the thread does.
    pulse.beat(Instant::now());
    (pulse.latest, pulse.stopped)
}

/// Measures a timeout fairly: time in which the machine slept or this process was stopped does not
/// count as elapsed.
pub struct Stopwatch {
    began: Instant,
    stopped_before: Duration,
    asleep_before: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        let (began, stopped_before) = read();
        Self {
            began,
            stopped_before,
            asleep_before: platform::time_asleep(),
        }
    }

    /// The time in which this process could run.
    pub fn elapsed(&self) -> Duration {
        let (now, stopped) = read();
        (now - self.began).saturating_sub(stopped.saturating_sub(self.stopped_before))
    }

    /// The time in which this process could not run.
    pub fn suspended(&self) -> Duration {
        let stopped = read().1.saturating_sub(self.stopped_before);
        let asleep = platform::time_asleep().saturating_sub(self.asleep_before);
        // Only on Windows does `Instant` go on during sleep, so that sleep is among the gaps.
        if cfg!(windows) {
            stopped.max(asleep)
        } else {
            stopped + asleep
        }
    }
}

pub fn now() -> chrono::DateTime<chrono::FixedOffset> {
    chrono::SubsecRound::trunc_subsecs(chrono::Local::now().fixed_offset(), 3)
}

/// Waits until `done` or for `limit`, and returns whether `done` became true. Polls often at first,
/// because most waits are short.
pub fn within(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !done() {
        if start.elapsed() >= limit {
            return false;
        }
        std::thread::sleep(
            (start.elapsed() / 4).clamp(Duration::from_micros(200), Duration::from_millis(20)),
        );
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_gap_between_beats_is_a_stop() {
        let began = Instant::now();
        let mut pulse = Pulse {
            latest: began,
            stopped: Duration::ZERO,
        };
        for millis in [100, 600, 5700, 5800, 7900] {
            pulse.beat(began + Duration::from_millis(millis));
        }
        assert_eq!(pulse.stopped, Duration::from_secs(7));
    }
}
