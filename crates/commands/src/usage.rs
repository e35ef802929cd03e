//! What was measured of a step, as `sstat` and `sacct` print it.

use std::time::Duration;

use sluice_model::Measure::{self, *};
use sluice_model::grammar::Padded;
use sluice_model::{Figure, Reading, Usage};
use sluice_rest::slurmdb::history::{IN, OUT};
pub use sluice_rest::slurmdb::history::{TresNames, requested_frequency};

use self::Statistic::*;
use crate::fields::{Field, field};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Statistic {
    Mean,
    Total,
    Most,
    NodeWithMost,
    TaskWithMost,
    Least,
    NodeWithLeast,
    TaskWithLeast,
}

/// A row that has the `TRESUsage` fields.
pub trait ListsUsage: Sized + 'static {
    const USAGE_FIELDS: [Field<Self>; 16] = [
        field("TRESUsageInAve", 14, |row| row.list(IN, Mean)),
        field("TRESUsageInMax", 14, |row| row.list(IN, Most)),
        field("TRESUsageInMaxNode", 18, |row| row.list(IN, NodeWithMost)),
        field("TRESUsageInMaxTask", 18, |row| row.list(IN, TaskWithMost)),
        field("TRESUsageInMin", 14, |row| row.list(IN, Least)),
        field("TRESUsageInMinNode", 18, |row| row.list(IN, NodeWithLeast)),
        field("TRESUsageInMinTask", 18, |row| row.list(IN, TaskWithLeast)),
        field("TRESUsageInTot", 14, |row| row.list(IN, Total)),
        field("TRESUsageOutAve", 15, |row| row.list(OUT, Mean)),
        field("TRESUsageOutMax", 15, |row| row.list(OUT, Most)),
        field("TRESUsageOutMaxNode", 19, |row| row.list(OUT, NodeWithMost)),
        field("TRESUsageOutMaxTask", 19, |row| row.list(OUT, TaskWithMost)),
        field("TRESUsageOutMin", 15, |row| row.list(OUT, Least)),
        field("TRESUsageOutMinNode", 19, |row| row.list(OUT, NodeWithLeast)),
        field("TRESUsageOutMinTask", 19, |row| row.list(OUT, TaskWithLeast)),
        field("TRESUsageOutTot", 15, |row| row.list(OUT, Total)),
    ];

    fn list(&self, names: TresNames, statistic: Statistic) -> String;
}

pub struct Measured<'a> {
    pub usage: &'a Usage,
    pub units: Units,
}

impl Measured<'_> {
    pub fn show(&self, measure: Measure, statistic: Statistic) -> String {
        self.usage.figures.get(&measure).and_then(|figure| self.text(measure, figure, statistic)).unwrap_or_default()
    }

    /// Slurm lists energy even where nothing measures it, and has it on the step's first node.
    pub fn list(&self, names: TresNames, statistic: Statistic, first_node: &str) -> String {
        let item = |&(name, measure): &(&str, Measure)| {
            let text = match self.usage.figures.get(&measure) {
                Some(figure) => self.text(measure, figure, statistic)?,
                None if name == "energy" => {
                    let nothing = Reading { value: 0, task: None, node: first_node.into() };
                    self.text(measure, &Figure::from(nothing), statistic)?
                }
                None => return None,
            };
            Some(format!("{name}={text}"))
        };
        names.iter().filter_map(item).collect::<Vec<_>>().join(",")
    }

    fn text(&self, measure: Measure, figure: &Figure, statistic: Statistic) -> Option<String> {
        Some(match statistic {
            Mean => self.amount(measure, figure.mean()),
            Total => self.amount(measure, figure.total),
            Most => self.amount(measure, figure.most.value),
            Least => self.amount(measure, figure.least.value),
            NodeWithMost => figure.most.node.to_string(),
            NodeWithLeast => figure.least.node.to_string(),
            TaskWithMost => figure.most.task?.to_string(),
            TaskWithLeast => figure.least.task?.to_string(),
        })
    }

    pub fn amount(&self, measure: Measure, value: u64) -> String {
        match measure {
            CpuTime => Padded(Duration::from_secs(value / 1000)).to_string(),
            Memory | VirtualMemory | GpuMemory | Read | Written => self.units.bytes(value, Prefix::ONES),
            Pages | GpuUtilisation | Energy | Power | CpuFrequency => value.to_string(),
        }
    }

    pub fn joules(&self) -> u64 {
        self.usage.figures.get(&Energy).map_or(0, |figure| figure.total)
    }

    pub fn frequency(&self) -> String {
        let mean = self.usage.figures.get(&CpuFrequency).map_or(0, Figure::mean);
        self.units.decimal(mean, Prefix::KILO)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Units {
    #[default]
    Converted,
    Unconverted,
    Fixed(Prefix),
}

/// A place in `PREFIXES`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix(usize);

const PREFIXES: [&str; 6] = ["", "K", "M", "G", "T", "P"];

impl Prefix {
    pub const ONES: Self = Self(0);
    pub const KILO: Self = Self(1);
    pub const MEGA: Self = Self(2);

    pub fn named(letter: char) -> Option<Self> {
        PREFIXES.iter().position(|prefix| prefix.starts_with(letter.to_ascii_uppercase())).map(Self)
    }
}

impl Units {
    /// Unless the unit is fixed, in the largest one of which it is a whole or half number.
    pub fn bytes(self, value: u64, prefix: Prefix) -> String {
        self.scaled(value, prefix, 1024.0, |amount| amount % 512.0 == 0.0)
    }

    pub fn decimal(self, value: u64, prefix: Prefix) -> String {
        self.scaled(value, prefix, 1000.0, |_| true)
    }

    fn scaled(self, value: u64, Prefix(mut prefix): Prefix, base: f64, may_rise: fn(f64) -> bool) -> String {
        let mut amount = value as f64;
        match self {
            _ if value == 0 => prefix = 0,
            Self::Unconverted => {}
            Self::Fixed(Prefix(fixed)) => (amount, prefix) = (amount * base.powi(prefix as i32 - fixed as i32), fixed),
            Self::Converted => {
                while amount >= base && may_rise(amount) && prefix < PREFIXES.len() - 1 {
                    (amount, prefix) = (amount / base, prefix + 1);
                }
            }
        }
        let digits = if amount.fract() == 0.0 { 0 } else { 2 };
        format!("{amount:.digits$}{}", PREFIXES[prefix])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_converted_only_where_that_loses_nothing() {
        let shown = [0, 512, 1536, 3_567_616, 3_513_002, 3 << 30].map(|it| Units::Converted.bytes(it, Prefix::ONES));
        assert_eq!(shown, ["0", "512", "1.50K", "3484K", "3513002", "3G"]);
        assert_eq!(Units::Unconverted.bytes(3 << 30, Prefix::ONES), "3221225472");
        assert_eq!([999, 2_440_000].map(|value| Units::Converted.decimal(value, Prefix::ONES)), ["999", "2.44M"]);
        let frequencies = [Units::Converted, Units::Unconverted].map(|units| units.decimal(2_600_000, Prefix::KILO));
        assert_eq!(frequencies, ["2.60G", "2600000K"]);
    }

    #[test]
    fn a_fixed_unit_can_be_larger_or_smaller() {
        let shown = ['k', 'M', 'G'].map(|it| Units::Fixed(Prefix::named(it).unwrap()).bytes(300, Prefix::MEGA));
        assert_eq!(shown, ["307200K", "300M", "0.29G"]);
    }
}
