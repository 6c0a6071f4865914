//! The operating system: files, locks, processes, and the differences between platforms.

pub mod clock;
pub mod console;
pub mod env;
pub mod file;
pub mod job;
pub mod lock;
pub mod platform;
pub mod ports;
pub mod process;
pub mod signal;
pub mod text;
