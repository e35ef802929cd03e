//! Text for a terminal.

use std::fmt::{self, Display};
use std::io::IsTerminal;
use std::sync::LazyLock;

use clap::builder::styling::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const FAIR: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

static HAS_COLOUR: LazyLock<bool> = LazyLock::new(|| {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    std::io::stdout().is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
});

/// A control character in a user's text is spelt out, so that it cannot steer the terminal or forge a line.
pub fn plain(text: impl Display) -> String {
    let spelt = |letter: char| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() };
    text.to_string().chars().map(spelt).collect()
}

pub fn painted(style: Style, text: impl Display) -> impl Display {
    let style = if *HAS_COLOUR { style } else { Style::new() };
    fmt::from_fn(move |f| {
        write!(f, "{style}")?;
        f.pad(&plain(&text))?;
        write!(f, "{style:#}")
    })
}

/// Takes the name of a job's or a node's state.
pub fn state(name: &str) -> impl Display {
    let style = match name {
        "RUNNING" | "COMPLETED" | "IDLE" | "MIXED" | "ALLOCATED" => GOOD,
        "FAILED" | "TIMEOUT" | "OUT_OF_MEMORY" | "NODE_FAIL" | "BOOT_FAIL" | "DEADLINE" => BAD,
        _ if name.starts_with("DOWN") => BAD,
        _ => FAIR,
    };
    painted(style, name)
}
