//! The same text in each of Slurm's grammars. What is parsed survives encoding, and prints as something that parses.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use minicbor::Encode;
use sluice_config::StateLocation;
use sluice_model::accounting::Age;
use sluice_model::grammar::*;
use sluice_model::message::x11::X11Nodes;
use sluice_model::{TimeZone, Timestamp};
use sluice_protocol::frame::Owned;

const NOW: Timestamp = Timestamp::from_seconds(1_800_000_000);

macro_rules! each {
    ($check:ident($text:expr): $($grammar:ty),*) => { $($check::<$grammar>($text);)* };
}

pub fn all(input: &[u8]) {
    let text = &*String::from_utf8_lossy(input);
    each!(survives(text): HostList, TimeLimit, Signal, WarningSignal, MailTypes, TaskSet, ArraySpec, JobRef);
    each!(survives(text): Dependencies, Constraint, NodeCount, Licences, GresList, GpuClocks, TresBind);
    each!(survives(text): Distribution, RepeatedCounts, Export, CpuBind, MemBind);
    each!(prints(text): Megabytes, Age, X11Nodes, Capacity, Profile);
    _ = (text.parse::<SamplingIntervals>(), text.parse::<StateLocation>(), scaled_number::<u64>(text));
    _ = parse_duration(text).map(|duration| duration.map(|it| format!("{} {}", Compact(it), Padded(it))));
    for moment in [parse_moment, parse_moment_of_today].map(|parse| parse(text, NOW, &TimeZone::UTC)) {
        _ = moment.map(|moment| TimeFormat::standard().format(moment));
    }
    TimeFormat::new(text, NOW).format(NOW);
    file_pattern_scope(input);
    expand_file_pattern(input, &PatternValues { host: Some("n1"), task: Some(1), ..PatternValues::default() });
    if let Some(hosts) = text.parse::<HostList>().ok().filter(|hosts| hosts.len() < 1000) {
        assert_eq!(hosts.sorted().iter().count(), hosts.len());
        assert!(hosts.iter().eq(hosts.to_string().parse::<HostList>().unwrap().iter()));
    }
}

fn prints<T: FromStr + Display>(text: &str) {
    _ = text.parse::<T>().map(|value| value.to_string());
}

fn survives<T: FromStr + Display + Debug + PartialEq + Encode<()> + Owned>(text: &str) {
    let Ok(value) = text.parse::<T>() else { return };
    let (name, printed) = (std::any::type_name::<T>(), value.to_string());
    assert_eq!(minicbor::decode::<T>(&minicbor::to_vec(&value).unwrap()).ok().as_ref(), Some(&value), "{name}");
    assert!(printed.is_empty() || printed.parse::<T>().is_ok(), "{name} prints {printed:?}");
}
