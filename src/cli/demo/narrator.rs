//! How the coding demo looks: headings, speakers in a margin, and time to read.

use std::cell::Cell;
use std::fmt::Display;
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};

use crate::sys::console::Footer;
use crate::sys::{console, signal};

/// The width at which lines are wrapped.
const WIDTH: usize = 100;
/// In a terminal, a step lasts at least this long. The step's own work counts, so a slow machine
/// adds no pauses to its slowness.
const SHORTEST_STEP: Duration = Duration::from_millis(1500);

pub struct Narrator {
    is_terminal: bool,
    has_colour: bool,
    step_start: Cell<Instant>,
}

impl Narrator {
    pub fn new() -> Self {
        let screen = Footer::new(true);
        Self {
            is_terminal: screen.is_live(),
            has_colour: screen.has_colour(),
            step_start: Cell::new(Instant::now()),
        }
    }

    pub fn step(&self, heading: &str, explanation: &str) {
        if self.is_terminal && !signal::asked_to_end() {
            std::thread::sleep(SHORTEST_STEP.saturating_sub(self.step_start.get().elapsed()));
        }
        self.step_start.set(Instant::now());
        console::out("");
        self.print("", heading, AnsiColor::Magenta.on_default().bold());
        self.print("   ", explanation, Style::new());
        console::out("");
    }

    pub fn explain(&self, text: &str) {
        self.print("", text, Style::new());
    }

    /// Shows a command of Ralph's as a person would type it, and the command's output.
    pub fn command(&self, arguments: &str, output: &str) {
        self.print("   $ ", &format!("ralph {arguments}"), Style::new().bold());
        for line in output.lines() {
            console::out(format!("   {line}").trim_end());
        }
    }

    pub fn agent(&self, number: &impl Display, text: &str) {
        self.print(&format!("   agent {number} | "), text, Style::new());
    }

    pub fn ralph(&self, text: &str) {
        let text = text.strip_prefix("Ralph: ").unwrap_or(text);
        self.print("     Ralph | ", text, AnsiColor::Cyan.on_default().bold());
    }

    fn print(&self, margin: &str, text: &str, style: Style) {
        let style = if self.has_colour { style } else { Style::new() };
        for line in text.lines().flat_map(|it| wrap(it, WIDTH - margin.len())) {
            console::out(&format!("{margin}{style}{line}{style:#}"));
        }
    }
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + 1 + word.len() <= width => *line = format!("{line} {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
