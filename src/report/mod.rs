//! All that people read about a loop: notices, status, history, and what to type next.

pub mod advice;
mod history;
pub mod left_out;
pub mod loop_report;
pub mod merging;
pub mod misfit;
mod notices;
pub mod overview;
pub mod run_summary;
mod table;
pub mod workers;

pub use self::history::History;
pub use self::loop_report::LoopReport;
pub use self::notices::{claimed, line, resumed, sequel, setting_up, started};
pub use self::overview::Overview;
