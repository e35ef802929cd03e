//! What a measure found, as a table or as JSON.

use std::time::Duration;

use serde_json::{Map, Value};

const MEBIBYTE: f64 = (1 << 20) as f64;

#[derive(Clone, Copy)]
pub enum Amount {
    Count(u64),
    PerSecond(f64),
    Time(Duration),
    Bytes(u64),
    /// Of one core.
    Share(f64),
    Ratio(f64),
    Answer(bool),
}

impl Amount {
    pub fn rate(count: u64, time: Duration) -> Self {
        Self::PerSecond(count as f64 / time.as_secs_f64())
    }

    /// For comparing two of a kind.
    pub fn number(self) -> f64 {
        self.in_json().0.as_f64().unwrap_or(0.0)
    }

    /// The number, and its unit.
    fn shown(self) -> (String, &'static str) {
        match self {
            Self::Count(count) => (count.to_string(), ""),
            Self::PerSecond(rate) => (format!("{rate:.0}"), "/s"),
            Self::Time(time) if time.as_secs() > 0 => (format!("{:.2}", time.as_secs_f64()), "s"),
            Self::Time(time) if time.as_millis() > 0 => (format!("{:.1}", time.as_secs_f64() * 1e3), "ms"),
            Self::Time(time) => (time.as_micros().to_string(), "µs"),
            Self::Bytes(bytes) if bytes as f64 >= MEBIBYTE => (format!("{:.1}", bytes as f64 / MEBIBYTE), "MiB"),
            Self::Bytes(bytes) => (bytes.to_string(), "bytes"),
            Self::Share(share) => (format!("{:.1}", share * 100.0), "% of a core"),
            Self::Ratio(ratio) if ratio.is_finite() => (format!("{ratio:.1}"), "times"),
            Self::Ratio(_) => ("unknown".into(), ""),
            Self::Answer(answer) => (if answer { "yes" } else { "no" }.into(), ""),
        }
    }

    /// The value, and the end of its key.
    fn in_json(self) -> (Value, &'static str) {
        match self {
            Self::Count(count) => (count.into(), ""),
            Self::PerSecond(rate) => (rate.into(), "_per_second"),
            Self::Time(time) => (time.as_secs_f64().into(), "_seconds"),
            Self::Bytes(bytes) => (bytes.into(), "_bytes"),
            Self::Share(share) => (share.into(), "_cores"),
            Self::Ratio(ratio) => (ratio.into(), "_ratio"),
            Self::Answer(answer) => (answer.into(), ""),
        }
    }
}

#[derive(Default)]
pub struct Figures(Vec<(String, Amount)>);

impl Figures {
    pub fn add(&mut self, label: impl Into<String>, amount: Amount) {
        self.0.push((label.into(), amount));
    }

    pub fn table(&self) -> String {
        let width = self.0.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
        let line = |(label, amount): &(String, Amount)| {
            let (number, unit) = amount.shown();
            format!("{label:width$} {number:>10} {unit}").trim_end().to_owned() + "\n"
        };
        self.0.iter().map(line).collect()
    }

    /// A key is the words of a label, and then the unit.
    pub fn json(&self) -> String {
        let entry = |(label, amount): &(String, Amount)| {
            let words: Vec<_> = label.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
            let (value, unit) = amount.in_json();
            (words.join("_").to_lowercase() + unit, value)
        };
        format!("{:#}\n", Value::Object(self.0.iter().map(entry).collect::<Map<_, _>>()))
    }
}
