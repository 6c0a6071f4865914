//! Where loops are kept, and their record.

mod audit;
pub mod config;
mod history;
pub mod home;
mod ledger;
mod place;
mod progress;
pub mod sessions;
mod slot;

pub use ledger::Ledger;
pub use place::{Place, Start};
pub use slot::Slot;
