//! Whether the process that drives a loop is still there.

use crate::engine::Process;
use crate::sys::{env, platform};

pub fn describe(pid: u32) -> Option<Process> {
    Some(Process {
        pid,
        birth: platform::birth(pid)?.token,
        namespace: own_namespace(),
    })
}

pub fn has_died(process: &Process) -> bool {
    platform::birth(process.pid).is_none_or(|birth| birth.token != process.birth)
        && !is_in_a_sandbox()
}

/// Whether the process was started in another PID namespace, as in another container, so that this
/// process cannot see it.
pub fn is_out_of_sight(process: &Process) -> bool {
    process.namespace.is_some() && process.namespace != own_namespace()
}

fn own_namespace() -> Option<String> {
    Some(
        std::fs::read_link("/proc/self/ns/pid")
            .ok()?
            .to_string_lossy()
            .into_owned(),
    )
}

/// Claude Code's sandbox hides other processes. A shell in the sandbox cannot see even the session
/// that started the shell.
fn is_in_a_sandbox() -> bool {
    env::path("CLAUDECODE").is_some()
        && env::parsed("CLAUDE_PID").is_some_and(|host| platform::birth(host).is_none())
}
