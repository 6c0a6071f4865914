//! The readers that `fuzz/` drives.
