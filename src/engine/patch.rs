//! What changed in one file between two commits or trees.

/// The change to one file, for a reader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FilePatch {
    /// From the top of the work tree. A renamed file has its new path here.
    pub path: String,
    /// The unified diff of this one file, with its header.
    pub text: String,
    /// The file is no text, so `text` is the header and a line that says so.
    pub is_binary: bool,
    /// The change is too large, so `text` lacks its end.
    pub is_cut: bool,
}

/// The whole text of a changed file, before and after. Lines end in LF.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileVersions {
    /// From the top of the work tree.
    pub path: String,
    /// The same as `path`, unless the file was renamed.
    pub old_path: String,
    /// Empty for a new file.
    pub old: String,
    /// Empty for a deleted file.
    pub new: String,
}
