//! An amount of a burst buffer's pool: `100GB`, `4TiB`, `12`.

use std::fmt;
use std::str::FromStr;

use super::GrammarError;

const LETTERS: &str = "KMGTP";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity(pub u64);

/// Largest first, each with its usual spelling.
fn units() -> impl Iterator<Item = (u64, String)> {
    let of_letter =
        |(power, letter)| [(1024_u64.pow(power), format!("{letter}iB")), (1000_u64.pow(power), format!("{letter}B"))];
    (1..=5).rev().zip(LETTERS.chars().rev()).flat_map(of_letter)
}

impl FromStr for Capacity {
    type Err = GrammarError;

    /// A letter alone is a power of 1024.
    fn from_str(text: &str) -> Result<Self, GrammarError> {
        let (digits, unit) = text.split_at(text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len()));
        let is_meant = |name: &str| name.eq_ignore_ascii_case(unit) || name.eq_ignore_ascii_case(&format!("{unit}iB"));
        let factor = if unit.is_empty() { Some(1) } else { units().find(|(_, name)| is_meant(name)).map(|(it, _)| it) };
        let amount = digits.parse::<u64>().ok().zip(factor).and_then(|(count, factor)| count.checked_mul(factor));
        amount.map(Self).ok_or_else(|| GrammarError::expected("a capacity such as 100GiB", text))
    }
}

impl fmt::Display for Capacity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match units().find(|(factor, _)| self.0 > 0 && self.0.is_multiple_of(*factor)) {
            Some((factor, name)) => write!(f, "{}{name}", self.0 / factor),
            None => self.0.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_count_by_1024_unless_they_end_in_a_bare_b() {
        let shown = |text: &str| text.parse::<Capacity>().ok().map(|it| (it.0, it.to_string()));
        assert_eq!(shown("2k"), Some((2048, "2KiB".into())));
        assert_eq!(shown("5GB"), Some((5_000_000_000, "5GB".into())));
        assert_eq!(shown("0"), Some((0, "0".into())));
        assert_eq!(["", "K", "1X", "-1", "99999PiB"].map(shown), [const { None }; 5]);
    }
}
