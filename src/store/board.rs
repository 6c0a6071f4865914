//! The board's tasks, a file each.
