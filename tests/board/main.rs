//! `ralph serve`, through its API.
