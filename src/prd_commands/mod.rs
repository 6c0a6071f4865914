//! `ralph prd`: checking and showing a PRD, converting one, and helping the model write one.

mod convert;
pub mod drafting;
mod prd_file;
mod verify;

pub use self::convert::convert;
pub use self::prd_file::PrdFile;
pub use self::verify::verify;
