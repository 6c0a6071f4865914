//! The names of a vault's folders.

pub const NEEDS_ACTION: &str = "Needs_Action";

pub const PENDING_APPROVAL: &str = "Pending_Approval";

pub const APPROVED: &str = "Approved";

pub const REJECTED: &str = "Rejected";

pub const DONE: &str = "Done";

pub const VAULT_FOLDERS: [&str; 7] = [
    NEEDS_ACTION,
    "Plans",
    PENDING_APPROVAL,
    APPROVED,
    REJECTED,
    DONE,
    "Logs",
];
