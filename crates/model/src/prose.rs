//! Amounts and lists in plain words.

use std::fmt::Display;
use std::time::Duration;

/// `1 node`, `2 nodes`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// In its two largest units: `45 s`, `12 min`, `3 h 20 min`, `2 d 4 h`.
pub fn span(length: Duration) -> String {
    let minutes = (length.as_secs() + 30) / 60;
    match (minutes / 1440, minutes % 1440 / 60, minutes % 60) {
        _ if length.as_secs() < 60 => format!("{} s", length.as_secs()),
        (0, 0, minutes) => format!("{minutes} min"),
        (0, hours, 0) => format!("{hours} h"),
        (0, hours, minutes) => format!("{hours} h {minutes} min"),
        (days, 0, _) => format!("{days} d"),
        (days, hours, _) => format!("{days} d {hours} h"),
    }
}

/// `512 MiB`, `1.5 GiB`.
pub fn size(bytes: u64) -> String {
    let sizes =
        (1..).zip(["KiB", "MiB", "GiB", "TiB", "PiB"]).map(|(power, unit)| (bytes as f64 / 1024_f64.powi(power), unit));
    let (amount, unit) = sizes.take_while(|(amount, _)| *amount >= 1.0).last().unwrap_or((bytes as f64, "B"));
    format!("{} {unit}", if amount < 10.0 { (amount * 10.0).round() / 10.0 } else { amount.round() })
}

/// `a, b and c`, or `a, b, c, d, e and 7 more`.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 5;
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(MOST).map(|item| item.to_string()).collect();
    shown.extend(Some(items.count()).filter(|more| *more > 0).map(|more| format!("{more} more")));
    match shown.pop() {
        Some(last) if !shown.is_empty() => format!("{} and {last}", shown.join(", ")),
        only => only.unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_rounded_to_what_a_reader_needs() {
        let spans = [59, 60, 3599, 12_000, 86_400, 190_000].map(|seconds| span(Duration::from_secs(seconds)));
        assert_eq!(spans, ["59 s", "1 min", "1 h", "3 h 20 min", "1 d", "2 d 4 h"]);
        assert_eq!([0, 1536, 512 << 20, 1 << 30].map(size), ["0 B", "1.5 KiB", "512 MiB", "1 GiB"]);
        assert_eq!([1, 2, 7].map(|count| listed(1..=count)), ["1", "1 and 2", "1, 2, 3, 4, 5 and 2 more"]);
    }
}
