//! A path as git prints it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use crate::sys::{file, platform};

/// A path from the top of a work tree. It is kept as bytes, because a file's name need not be
/// UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GitPath(pub Vec<u8>);

impl GitPath {
    pub fn name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    pub fn within(&self, root: &Path) -> PathBuf {
        root.join(platform::path_from_bytes(&self.0))
    }

    /// Whether nothing but real folders stands on the way to the path.
    pub fn has_plain_folders(&self, root: &Path) -> bool {
        let path = self.within(root);
        let mut folders = path
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != root);
        folders.all(|folder| folder.symlink_metadata().ok().is_none_or(|it| it.is_dir()))
    }

    /// Whether there is a file or a link at the path, and not only behind a link on the way.
    pub fn is_file(&self, root: &Path) -> bool {
        self.within(root)
            .symlink_metadata()
            .is_ok_and(|it| !it.is_dir())
            && self.has_plain_folders(root)
    }

    /// Empty where the file is gone.
    pub fn stamp(&self, root: &Path) -> String {
        file::stamp_of(&self.within(root))
    }
}

/// The paths as git reads them with `-z`.
pub fn nul_separated<'a>(paths: impl IntoIterator<Item = &'a GitPath>) -> Vec<u8> {
    paths
        .into_iter()
        .flat_map(|path| path.0.iter().copied().chain([0]))
        .collect()
}

/// The fields of an answer that was asked for with `-z`.
pub fn fields(answer: &[u8]) -> impl Iterator<Item = &[u8]> {
    answer
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty())
}
