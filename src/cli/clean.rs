//! `ralph clean`.

use crate::args::CleanArgs;
use crate::control::clean::Cleaning;
use crate::error::{Error, Result};
use crate::loops::Caller;
use crate::sys::console;

pub fn run(caller: &Caller, args: &CleanArgs) -> Result<String> {
    let cleaning = Cleaning::plan(caller, args)?;
    if cleaning.is_empty() {
        return Ok(cleaning.text());
    }
    console::out(&cleaning.text());
    if !args.yes {
        console::out("Go ahead? Type yes or no.");
        if !console::says_yes() {
            return Err(Error::refused(
                "the answer was not yes",
                "Nothing was removed.",
            ));
        }
    }
    cleaning.carry_out(caller)
}
