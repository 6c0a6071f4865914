//! The only reader of the environment. An empty variable counts as unset.

use std::ffi::OsString;
use std::path::PathBuf;

#[expect(clippy::disallowed_methods)]
fn raw(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub fn path(name: &str) -> Option<PathBuf> {
    raw(name).map(PathBuf::from)
}

pub fn parsed<T: std::str::FromStr>(name: &str) -> Option<T> {
    raw(name)?.to_str()?.trim().parse().ok()
}
