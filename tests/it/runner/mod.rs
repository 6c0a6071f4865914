//! `ralph run`, `plan`, `build` and `watch`, with shell scripts for agents.
