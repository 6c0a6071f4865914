//! What must hold through crashes, races, outsized input and upgrades. docs/reliability.md gives the method.

#[cfg(unix)]
mod agent;
mod books;
mod chance;
#[cfg(unix)]
mod crashes;
mod formats;
#[cfg(target_os = "linux")]
mod limits;
mod races;
mod saved;
