//! Choosing TCP ports for programs that Ralph starts.

use std::hash::Hasher;
use std::net::{Ipv4Addr, TcpListener};

/// The ranges start between these ports, below those that systems give out by themselves.
const FIRST: u16 = 20_000;
const STEP: u16 = 100;
const STEPS: u16 = 110;

/// The first of `count` ports in a row that nothing listens on just now. The search starts at a
/// place that follows from the `seed`, so that two loops are unlikely to get the same ports.
pub fn free_range(count: u16, seed: &str) -> u16 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(seed.as_bytes());
    let start = u16::try_from(hasher.finish() % u64::from(STEPS)).unwrap_or(0);
    let first_port = |tries: u16| FIRST + (start + tries) % STEPS * STEP;
    let is_free = |port: u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok();
    // Where no port can be bound, as in some sandboxes, any range is as good as another.
    (0..STEPS)
        .map(first_port)
        .find(|&first| (first..first + count).all(is_free))
        .unwrap_or(first_port(0))
}
