//! How fast the board is in Chromium, and what its server takes. It exits 1 if a target is missed.

#[cfg(target_os = "linux")]
#[path = "../../tests/browser/chromium.rs"]
mod chromium;
#[path = "../../tests/common/mod.rs"]
mod common;
#[cfg(target_os = "linux")]
mod measure;
#[path = "../../tests/board/server.rs"]
mod server;

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    u8::from(!measure::all()).into()
}

#[cfg(not(target_os = "linux"))]
fn main() -> Result<(), &'static str> {
    Err("this benchmark reads /proc, so it needs Linux")
}
