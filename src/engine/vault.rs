//! The names of a vault's folders.

pub const NEEDS_ACTION: &str = "Needs_Action";

pub const PENDING_APPROVAL: &str = "Pending_Approval";

pub const APPROVED: &str = "Approved";

pub const REJECTED: &str = "Rejected";

pub const PLANS: &str = "Plans";

pub const DONE: &str = "Done";

pub const VAULT_FOLDERS: [&str; 7] = [
    NEEDS_ACTION,
    PLANS,
    PENDING_APPROVAL,
    APPROVED,
    REJECTED,
    DONE,
    "Logs",
];

/// Whether a file at the top of a vault is the owner's handbook, such as `Company_Handbook.md`.
pub fn is_handbook(name: &str) -> bool {
    let name = name.to_lowercase();
    !name.starts_with('.') && name.ends_with("handbook.md")
}
