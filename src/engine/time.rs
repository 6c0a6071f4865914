//! Moments in time. The engine is always told the time, and never reads a clock.

pub type Time = chrono::DateTime<chrono::FixedOffset>;

pub fn after(now: Time, seconds: u64) -> Time {
    now + chrono::TimeDelta::seconds(u32::try_from(seconds).unwrap_or(u32::MAX).into())
}
