//! Landing: putting a story that was built apart on a branch's tip, checking it there, and only
//! then moving the branch. `ralph land` and `ralph run --jobs` both land through a `Site`.

mod branches;
pub mod checkout;
mod offer;
pub mod site;

pub use self::branches::land;
