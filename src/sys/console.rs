//! The only writer of stdout and stderr. A closed pipe is the reader's choice, and is not an error.

use std::io::{IsTerminal, Read, Write};

use crate::sys::env;

pub fn out(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

pub fn err(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

/// Reads a line from stdin, and tells whether the line says yes.
pub fn says_yes() -> bool {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line).is_ok()
        && ["y", "yes"].contains(&line.trim().to_lowercase().as_str())
}

/// What a program pipes in at once. A terminal, or a pipe that stays silent, gives nothing.
pub fn piped() -> Vec<u8> {
    let (sender, receiver) = std::sync::mpsc::channel();
    if !std::io::stdin().is_terminal() {
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = std::io::stdin().take(1 << 20).read_to_end(&mut bytes);
            sender.send(bytes)
        });
    }
    receiver
        .recv_timeout(std::time::Duration::from_millis(100))
        .unwrap_or_default()
}

/// A line that stays below the output and is drawn again, where stdout is a terminal.
pub struct Footer(Option<indicatif::ProgressBar>);

impl Footer {
    pub fn new(is_wanted: bool) -> Self {
        let can_draw = std::io::stdout().is_terminal()
            && env::parsed::<String>("TERM").as_deref() != Some("dumb");
        Self((is_wanted && can_draw).then(|| {
            let bar = indicatif::ProgressBar::with_draw_target(
                None,
                indicatif::ProgressDrawTarget::stdout(),
            );
            let style = indicatif::ProgressStyle::with_template(
                "{spinner:.magenta} {wide_msg:.dim}\n{prefix}",
            );
            bar.with_style(style.expect("the template is valid"))
                .with_finish(indicatif::ProgressFinish::AndClear)
        }))
    }

    pub fn is_live(&self) -> bool {
        self.0.is_some()
    }

    pub fn has_colour(&self) -> bool {
        self.is_live() && env::path("NO_COLOR").is_none()
    }

    /// Draws the line, with these further lines below it.
    pub fn set(&self, text: String, below: &[String]) {
        if let Some(bar) = &self.0 {
            if bar.is_finished() {
                bar.reset();
            }
            bar.set_prefix(below.join("\n"));
            bar.set_message(text);
            bar.tick();
            // The cursor returns to the start of the line. At the end, the terminal's own "^C"
            // would wrap to a new line and leave the footer behind.
            let _ = write!(std::io::stdout(), "\r").and_then(|()| std::io::stdout().flush());
        }
    }

    pub fn clear(&self) {
        if let Some(bar) = &self.0 {
            bar.finish_and_clear();
        }
    }

    pub fn above(&self, text: &str) {
        match self
            .0
            .as_ref()
            .filter(|bar| !bar.message().is_empty() && !bar.is_finished())
        {
            Some(bar) => bar.suspend(|| out(text)),
            None => out(text),
        }
    }
}
