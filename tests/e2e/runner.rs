//! The runner, with the real agents.
