//! The flag that names the Ralph folder.

use std::path::PathBuf;

use clap::Args;

#[derive(Args, Clone, Debug, Default)]
pub struct FolderArg {
    /// The Ralph folder [default: found from the project]
    #[arg(long, value_name = "DIR")]
    pub ralph_dir: Option<PathBuf>,
}
