//! What reading a configuration has to say: faults, which make it unusable, and notices, which do not.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// Past this many faults the file is hardly a `slurm.conf`, and more would help nobody.
const MAX_FAULTS: usize = 200;

const MAX_EXCERPT: usize = 80;

/// Enough of the user's text to recognise it in a message, with nothing that a terminal would obey.
pub(crate) fn excerpt(text: &str) -> String {
    let mut characters = text.chars().map(|character| if character.is_control() { '?' } else { character });
    let start: String = characters.by_ref().take(MAX_EXCERPT).collect();
    if characters.next().is_some() { start + "..." } else { start }
}

/// A line of a file, or with no line the file as a whole.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Arc<Path>,
    pub line: Option<u32>,
}

impl Place {
    pub(crate) fn whole(file: &Path) -> Self {
        Self { file: file.into(), line: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub place: Place,
    /// The cause, and the cure where one is known.
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

/// Never empty. It prints as one fault a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Faults(pub Vec<Fault>);

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, fault) in self.0.iter().enumerate() {
            write!(f, "{}{fault}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

impl std::error::Error for Faults {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Daemon {
    Slurmctld,
    Slurmd,
    Slurmdbd,
}

impl fmt::Display for Daemon {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Slurmctld => "slurmctld",
            Self::Slurmd => "slurmd",
            Self::Slurmdbd => "slurmdbd",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The setting has no meaning here, so nothing is lost.
    Note,
    Warning,
    /// A wrong value, for which the default stands in.
    Error,
    /// This daemon must not start: going on would weaken isolation or a limit.
    Refusal(Daemon),
}

/// Something in a valid configuration that Sluice will not act on as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub place: Place,
    pub severity: Severity,
    pub message: String,
}

impl Notice {
    pub fn stops(&self, daemon: Daemon) -> bool {
        self.severity == Severity::Refusal(daemon)
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

/// Collects both kinds, so that one reading finds them all.
#[derive(Debug, Default)]
pub(crate) struct Report {
    faults: Vec<Fault>,
    /// By message: where it first applied, and on how many more lines.
    notices: HashMap<String, (Place, Severity, usize)>,
}

impl Report {
    pub fn fault(&mut self, place: &Place, message: impl fmt::Display) {
        let message = match self.faults.len() {
            0..MAX_FAULTS => message.to_string(),
            MAX_FAULTS => format!("more than {MAX_FAULTS} faults; the rest are not listed"),
            _ => return,
        };
        self.faults.push(Fault { place: place.clone(), message });
    }

    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.faults.len() > MAX_FAULTS
    }

    pub fn notice(&mut self, place: &Place, severity: Severity, message: String) {
        let count_again = |(first, _, more): &mut (Place, _, usize)| *more += usize::from(first != place);
        self.notices.entry(message).and_modify(count_again).or_insert((place.clone(), severity, 0));
    }

    pub fn warn(&mut self, place: &Place, message: String) {
        self.notice(place, Severity::Warning, message);
    }

    /// The notices, if there was no fault.
    pub fn finish(self) -> Result<Vec<Notice>, Faults> {
        if self.has_faults() {
            return Err(self.into_faults());
        }
        let notice = |(message, (place, severity, more))| {
            let message = match more {
                0 => message,
                1 => format!("{message} (and on 1 more line)"),
                _ => format!("{message} (and on {more} more lines)"),
            };
            Notice { place, severity, message }
        };
        let mut notices: Vec<_> = self.notices.into_iter().map(notice).collect();
        notices.sort_by(|a, b| (&a.place, &a.message).cmp(&(&b.place, &b.message)));
        Ok(notices)
    }

    pub fn into_faults(mut self) -> Faults {
        self.faults.sort_by(|a, b| a.place.cmp(&b.place));
        // The lines that inherit a bad value from one DEFAULT line each report it there.
        self.faults.dedup();
        Faults(self.faults)
    }
}
