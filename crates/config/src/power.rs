//! The keys of power saving and reboots.

use std::path::PathBuf;
use std::time::Duration;

use sluice_model::grammar::HostList;
use sluice_model::{Name, PowerDelay, SparedList};

use crate::given::Given;
use crate::keys::ClusterKey::{self, *};
use crate::report::{Report, excerpt};
use crate::resolve::option_number;
use crate::{Config, Severity, syntax};

type Keys = Given<ClusterKey>;

const DEFAULT_INTERVAL: u32 = 10;
const DEFAULT_CHECK_INTERVAL: u16 = 30;
#[rustfmt::skip]
const SPARED_STATES: [&str; 12] = [
    "CLOUD", "DOWN", "DRAIN", "DYNAMIC_FUTURE", "DYNAMIC_NORM", "FAIL", "INVALID_REG", "MAINTENANCE", "NOT_RESPONDING",
    "PERFCTRS", "PLANNED", "RESERVED",
];

#[derive(Clone, Debug)]
pub struct PowerSettings {
    pub suspend_program: Option<PathBuf>,
    pub resume_program: Option<PathBuf>,
    pub resume_fail_program: Option<PathBuf>,
    pub suspend_time: PowerDelay,
    pub suspend_timeout: PowerDelay,
    pub resume_timeout: PowerDelay,
    /// Nodes a minute, as is the next. `None`: any number.
    pub suspend_rate: Option<usize>,
    pub resume_rate: Option<usize>,
    /// In the order of `SparedList::ALL`.
    spared: [Name; 3],
    /// What `scontrol` has made of them outlasts a reconfiguration.
    pub keeps_spared: bool,
    /// `power_save_interval`: the longest that a change which nothing announces goes unnoticed.
    pub interval: Duration,
    /// `power_save_min_interval`: between two calls of one program.
    pub pause: Duration,
    pub max_powered_nodes: Option<usize>,
    pub idle_on_suspend: bool,
    pub cloud_dns: bool,
    pub requeue_on_resume_failure: bool,
    pub sbatch_waits: bool,
    /// A command line.
    pub reboot_program: Option<String>,
    pub reboot_from_controller: bool,
    pub shutdown_on_reboot: bool,
}

impl PowerSettings {
    pub fn spared(&self, list: SparedList) -> &Name {
        &self.spared[list as usize]
    }
}

impl Config {
    pub fn saves_power(&self) -> bool {
        let power = &self.settings.power;
        let mut times = self.partitions.iter().filter_map(|it| it.suspend_time).chain([power.suspend_time]);
        power.suspend_program.is_some()
            && power.resume_program.is_some()
            && times.any(|time| time != PowerDelay::Infinite)
    }
}

pub(crate) fn resolve(keys: &Keys, report: &mut Report) -> PowerSettings {
    let delay = |key| keys.get(key).map_or(PowerDelay::Infinite, PowerDelay::Seconds);
    let rate = |key| keys.get::<usize>(key).filter(|rate| *rate > 0);
    if let Err(cause) = spared_nodes(keys.text(SuspendExcNodes)) {
        keys.fault(SuspendExcNodes, cause, report);
    }
    if let (Some(entry), Err(cause)) = (keys.entry(SuspendExcStates), check_spared_states(keys.text(SuspendExcStates)))
    {
        report.notice(&entry.place, Severity::Error, format!("SuspendExcStates: {cause}, so it is ignored"));
    }
    let mut number = |option| option_number(keys, SlurmctldParameters, option, u32::MAX, report);
    PowerSettings {
        suspend_program: keys.get(SuspendProgram),
        resume_program: keys.get(ResumeProgram),
        resume_fail_program: keys.get(ResumeFailProgram),
        suspend_time: delay(SuspendTime),
        suspend_timeout: delay(SuspendTimeout),
        resume_timeout: delay(ResumeTimeout),
        suspend_rate: rate(SuspendRate),
        resume_rate: rate(ResumeRate),
        spared: [SuspendExcNodes, SuspendExcParts, SuspendExcStates].map(|key| keys.text(key).into()),
        keeps_spared: keys.has(ReconfigFlags, "KeepPowerSaveSettings"),
        interval: Duration::from_secs(number("power_save_interval").unwrap_or(DEFAULT_INTERVAL).max(1).into()),
        pause: Duration::from_secs(number("power_save_min_interval").unwrap_or(0).into()),
        max_powered_nodes: number("max_powered_nodes").map(|count| count as usize),
        idle_on_suspend: keys.has(SlurmctldParameters, "idle_on_node_suspend"),
        cloud_dns: keys.has(SlurmctldParameters, "cloud_dns"),
        requeue_on_resume_failure: keys.has(SchedulerParameters, "requeue_on_resume_failure"),
        sbatch_waits: keys.has(SchedulerParameters, "sbatch_wait_nodes"),
        reboot_program: keys.get(RebootProgram),
        reboot_from_controller: keys.has(SlurmctldParameters, "reboot_from_controller"),
        shutdown_on_reboot: keys.has(SlurmdParameters, "shutdown_on_reboot"),
    }
}

pub(crate) fn periodic_check_interval(keys: &Keys, report: &mut Report) -> Duration {
    let given = keys.option(SlurmctldParameters, "periodic_check_interval");
    let seconds = given.and_then(|text| text.parse::<u16>().ok()).filter(|seconds| (1..u16::MAX).contains(seconds));
    if let (Some(text), None, Some(entry)) = (given, seconds, keys.entry(SlurmctldParameters)) {
        let message = format!(
            "Invalid periodic_check_interval={}: expected seconds from 1 to {}, so it is {DEFAULT_CHECK_INTERVAL}",
            excerpt(text),
            u16::MAX - 1
        );
        report.notice(&entry.place, Severity::Error, message);
    }
    Duration::from_secs(seconds.unwrap_or(DEFAULT_CHECK_INTERVAL).into())
}

/// The items of `SuspendExcNodes`: host lists or node sets, each perhaps with how many of its nodes stay on.
pub fn spared_nodes(text: &str) -> Result<Vec<(&str, Option<usize>)>, String> {
    let mut is_in_brackets = false;
    let ends_item = |letter| {
        is_in_brackets = letter == '[' || (is_in_brackets && letter != ']');
        letter == ',' && !is_in_brackets
    };
    let items = text.split(ends_item).map(str::trim).filter(|item| !item.is_empty());
    items
        .map(|item| {
            let (nodes, count) = item.split_once(':').map_or((item, None), |(nodes, count)| (nodes, Some(count)));
            nodes.parse::<HostList>().map_err(|_| format!("{:?} is no list of nodes", excerpt(nodes)))?;
            let count = count.map(str::parse).transpose();
            Ok((nodes, count.map_err(|_| format!("expected a count after the colon in {:?}", excerpt(item)))?))
        })
        .collect()
}

fn spared_state(word: &str) -> Option<&'static str> {
    let word = word.to_ascii_uppercase();
    SPARED_STATES.into_iter().find(|state| state.starts_with(&word))
}

/// The states of `SuspendExcStates`, as `scontrol` spells them.
pub fn spared_states(text: &str) -> Vec<&'static str> {
    syntax::items(text).filter_map(spared_state).collect()
}

pub fn check_spared_states(text: &str) -> Result<(), String> {
    let unknown = syntax::items(text).find(|word| spared_state(word).is_none());
    unknown.map_or(Ok(()), |word| Err(format!("{:?} is none of {}", excerpt(word), SPARED_STATES.join(", "))))
}
