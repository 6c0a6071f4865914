//! The user's settings for the board.

use crate::board::services::ServiceResult;
use crate::store::board::settings;

/// Whether starting a run also shows it in a terminal.
pub fn opens_terminal() -> ServiceResult<bool> {
    Ok(settings::read()?.open_terminal)
}

pub fn set_opens_terminal(open: bool) -> ServiceResult<()> {
    let mut settings = settings::read()?;
    settings.open_terminal = open;
    Ok(settings::write(&settings)?)
}
