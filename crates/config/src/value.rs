//! Checks a value against its key's grammar, and says what of it Sluice will not act on.
//!
//! A checked value is in canonical form, which is also how `scontrol show config` prints it.

use sluice_model::Support;
use sluice_model::grammar::{Padded, parse_duration};

use crate::keys::{Choice, Grammar, Key, nearest};
use crate::report::{Report, excerpt};
use crate::syntax::items;
use crate::{Place, Severity};

/// Defaults that turn a feature off, which is what ignoring its key does too.
const OFF: [&str; 5] = ["", "0", "no", "INFINITE", "UNLIMITED"];

impl Key {
    /// The error says what was expected.
    pub(crate) fn canonical(&self, value: &str) -> Result<String, String> {
        match self.grammar {
            // Before AuthInfo had options, it was the socket's path.
            Grammar::Options(_) if self.name == "AuthInfo" && value.starts_with('/') => Ok(format!("socket={value}")),
            Grammar::Text | Grammar::Options(_) => Ok(value.into()),
            Grammar::Number { max, .. } if is_unlimited(value) => Ok(max.to_string()),
            Grammar::Number { min, max } => number(value, min, max).map(|number| number.to_string()),
            Grammar::Limit { word, .. } if is_unlimited(value) => Ok(word.into()),
            Grammar::Limit { max, word } => {
                number(value, 0, max).map(|number| number.to_string()).map_err(|cause| format!("{cause}, or {word}"))
            }
            Grammar::Flag if is_any(value, &["yes", "up", "true", "1"]) => Ok("yes".into()),
            Grammar::Flag if is_any(value, &["no", "down", "false", "0"]) => Ok("no".into()),
            Grammar::Flag => Err("expected YES or NO".into()),
            Grammar::Time => match parse_duration(value).map_err(|error| error.to_string())? {
                Some(duration) => Ok(Padded(duration).to_string()),
                None => Ok("UNLIMITED".into()),
            },
            Grammar::Ports => ports(value).ok_or_else(|| "expected a port, or a range such as 6817-6820".into()),
            Grammar::OneOf(choices) => choose(choices, value).map(Into::into),
            Grammar::SomeOf(choices) => {
                let chosen: Vec<_> = items(value).map(|item| choose(choices, item)).collect::<Result<_, _>>()?;
                let in_order: Vec<_> = choices.iter().map(Choice::name).filter(|name| chosen.contains(name)).collect();
                Ok(in_order.join(","))
            }
        }
    }

    pub(crate) fn choice(&self, item: &str) -> Option<&'static Choice> {
        let name = option_name(item);
        self.choices().iter().find(|choice| choice.is_called(name))
    }

    /// The parts of a canonical value that do not act, each with its name if it is one of a list.
    pub(crate) fn inactive_parts<'a>(&self, value: &'a str) -> Vec<(Option<&'a str>, Support)> {
        let mut parts = if !self.choices().is_empty() {
            let support = |item| self.choice(item).map_or(self.support, |choice| choice.support);
            items(value).map(|item| (Some(option_name(item)), support(item))).collect()
        } else if value == self.default && OFF.contains(&value) {
            Vec::new()
        } else {
            vec![(None, self.support)]
        };
        parts.retain(|&(_, support)| support != Support::Acts);
        parts
    }

    /// One notice for each way in which parts of the value go unheeded.
    pub(crate) fn report_inactive(&self, value: &str, place: &Place, report: &mut Report) {
        let mut groups: Vec<(Support, Vec<&str>)> = Vec::new();
        for (name, support) in self.inactive_parts(value) {
            if let Some(unknown) = name.filter(|name| support != Support::Refused && self.choice(name).is_none()) {
                let cure = suggestion(nearest(unknown, self.choices().iter().map(Choice::name)));
                report
                    .warn(place, format!("{} has no option {:?}, so it is ignored{cure}", self.name, excerpt(unknown)));
            } else if let Some((_, names)) = groups.iter_mut().find(|(other, _)| *other == support) {
                names.extend(name);
            } else {
                groups.push((support, name.into_iter().collect()));
            }
        }
        for (support, names) in groups {
            let subject = format!("{}{}{}", self.name, if names.is_empty() { "" } else { "=" }, names.join(","));
            match support {
                Support::Acts => {}
                Support::Moot(why) => report.notice(place, Severity::Note, format!("{subject} has no effect: {why}")),
                Support::Unbuilt => report.warn(place, format!("{subject} is not built yet, so {}", self.instead)),
                Support::Refused => report.notice(
                    place,
                    Severity::Refusal(self.daemon),
                    format!(
                        "{subject} is not built yet, and {} will not start with a limit or isolation unenforced; \
                         remove it to run without",
                        self.daemon
                    ),
                ),
            }
        }
    }
}

pub fn suggestion(name: Option<&str>) -> String {
    name.map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}

pub fn option_name(item: &str) -> &str {
    item.split_once(['=', ':']).map_or(item, |(name, _)| name)
}

fn is_any(value: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(value))
}

fn is_unlimited(value: &str) -> bool {
    is_any(value, &["UNLIMITED", "INFINITE", "-1"])
}

/// As in Slurm, a final `k` multiplies by 1024 and `0x` starts hexadecimal.
pub fn number(value: &str, min: u64, max: u64) -> Result<u64, String> {
    let (digits, factor) = value.strip_suffix(['k', 'K']).map_or((value, 1), |digits| (digits, 1024));
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
    let number = u64::from_str_radix(digits, radix).ok().and_then(|number| number.checked_mul(factor));
    number.filter(|number| (min..=max).contains(number)).ok_or_else(|| match max {
        0..=0xffff_ffff => format!("expected a whole number from {min} to {max}"),
        _ => "expected a whole number of megabytes, with no unit".into(),
    })
}

fn ports(value: &str) -> Option<String> {
    let (first, last) = value.split_once('-').unwrap_or((value, value));
    let (first, last): (u16, u16) = (first.parse().ok()?, last.parse().ok()?);
    (0 < first && first <= last).then(|| if first == last { first.to_string() } else { format!("{first}-{last}") })
}

fn choose(choices: &'static [Choice], word: &str) -> Result<&'static str, String> {
    choices.iter().find(|choice| choice.is_called(word)).map(Choice::name).ok_or_else(|| {
        let current = choices.iter().filter(|choice| !matches!(choice.support, Support::Moot(_)));
        let names: Vec<_> = if current.clone().next().is_some() { current.collect() } else { choices.iter().collect() };
        let names: Vec<_> = names.into_iter().map(Choice::name).collect();
        format!("{:?} is none of {}", excerpt(word), names.join(", "))
    })
}
