//! Paths that are written with forward slashes, as git and a vault's tasks have them.

/// The last part of a path. It is empty for a path that ends in a slash.
pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Each folder that the path is in, with its slash: `a/` and `a/b/` for `a/b/c`.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..=at])
}
