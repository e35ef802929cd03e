//! The keys of the scheduler's policy: backfill, priority and preemption.

use std::time::Duration;

use sluice_model::{Name, PreemptAction, PreemptMode};

use crate::given::Given;
use crate::keys::ClusterKey::{self, *};
use crate::report::Report;
use crate::resolve::option_number;
use crate::syntax;

type Keys = Given<ClusterKey>;

/// Unlike Slurm's, a limit that the site does not set is none.
#[derive(Clone, Debug)]
pub struct Backfill {
    /// How far ahead a job can be booked.
    pub window: Option<Duration>,
    /// With no `window`, a round whose bookings have so many nodes in all books the rest only within a day.
    pub large_plan: u32,
    pub pace: Pace,
    /// The longest rest between two rounds.
    pub interval: Duration,
    pub max_tested: Option<u32>,
    pub max_per_partition: Option<u32>,
    pub max_per_user: Option<u32>,
    pub max_per_user_in_partition: Option<u32>,
    pub max_per_association: Option<u32>,
    pub max_booked_per_partition: Option<u32>,
    pub max_booked_per_array: u32,
    /// Nothing is kept for a job that has less priority than this, or has waited for less time than the next.
    pub min_priority: u32,
    pub min_age: Duration,
    pub one_booking_per_job: bool,
    /// Even for a job that waits for the licences of one without a time limit.
    pub books_licences: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Planning takes time that other work needs too, and users read the expected starts.
    Live,
    /// Planning takes no time, and counts only for the jobs that it starts.
    Replay,
}

#[derive(Clone, Debug)]
pub struct Multifactor {
    pub age: u32,
    pub association: u32,
    pub fair_share: u32,
    pub qos: u32,
    pub job_size: u32,
    pub partition: u32,
    /// By names such as `cpu` and `gres/gpu`.
    pub tres: Vec<(Name, f64)>,
    pub tres_as_typed: Name,
    pub max_age: Duration,
    /// How often ages are taken anew.
    pub period: Duration,
    pub favours_small: bool,
    pub size_is_relative_to_time: bool,
    pub accrues_always: bool,
    pub recalculates_running: bool,
    pub normalises_partition: bool,
    pub normalises_tres: bool,
}

#[derive(Clone, Debug)]
pub struct PreemptionPolicy {
    /// Jobs of a higher `PriorityTier` preempt those of a lower.
    pub is_by_partition: bool,
    /// Jobs preempt those of the QOS that their own lists.
    pub is_by_qos: bool,
    /// `WITHIN`: and those of their own QOS that have a lower priority.
    pub is_within_qos: bool,
    pub mode: PreemptMode,
    pub exempt_time: Duration,
    pub min_exempt_priority: Option<u32>,
    pub reclaims_licences: bool,
    pub sends_user_signal: bool,
    pub youngest_first: bool,
    pub time_slice: Duration,
}

impl PreemptionPolicy {
    pub fn is_on(&self) -> bool {
        self.is_by_partition || self.is_by_qos
    }
}

fn time(keys: &Keys, key: ClusterKey) -> Option<Duration> {
    sluice_model::grammar::parse_duration(keys.text(key)).ok().flatten()
}

pub(crate) fn backfill(keys: &Keys, report: &mut Report) -> Option<Backfill> {
    if keys.text(SchedulerType) != "sched/backfill" || keys.option(SchedulerParameters, "bf_interval") == Some("-1") {
        return None;
    }
    let mut number = |option| option_number(keys, SchedulerParameters, option, u32::MAX, report);
    let max_booked_per_array = number("bf_max_job_array_resv").unwrap_or(20);
    let mut limit = |option| number(option).filter(|limit| *limit > 0);
    Some(Backfill {
        window: limit("bf_window").map(|minutes| Duration::from_mins(minutes.into())),
        pace: Pace::Live,
        interval: Duration::from_secs(limit("bf_interval").unwrap_or(30).into()),
        large_plan: limit("bf_node_space_size").unwrap_or(2_000_000),
        max_tested: limit("bf_max_job_test"),
        max_per_partition: limit("bf_max_job_part"),
        max_per_user: limit("bf_max_job_user"),
        max_per_user_in_partition: limit("bf_max_job_user_part"),
        max_per_association: limit("bf_max_job_assoc"),
        max_booked_per_partition: limit("bf_job_part_count_reserve"),
        max_booked_per_array,
        min_priority: limit("bf_min_prio_reserve").unwrap_or(0),
        min_age: Duration::from_secs(limit("bf_min_age_reserve").unwrap_or(0).into()),
        one_booking_per_job: keys.has(SchedulerParameters, "bf_one_resv_per_job"),
        books_licences: keys.has(SchedulerParameters, "bf_licenses"),
    })
}

pub(crate) fn multifactor(keys: &Keys, report: &mut Report) -> Option<Multifactor> {
    let flag = |flag| keys.has(PriorityFlags, flag);
    let weights = Multifactor {
        age: keys.number(PriorityWeightAge),
        association: keys.number(PriorityWeightAssoc),
        fair_share: keys.number(PriorityWeightFairShare),
        qos: keys.number(PriorityWeightQOS),
        job_size: keys.number(PriorityWeightJobSize),
        partition: keys.number(PriorityWeightPartition),
        tres: tres_weights(keys, report),
        tres_as_typed: keys.text(PriorityWeightTRES).into(),
        max_age: time(keys, PriorityMaxAge).unwrap_or(Duration::MAX),
        period: time(keys, PriorityCalcPeriod).unwrap_or_default().max(Duration::from_secs(1)),
        favours_small: keys.text(PriorityFavorSmall) == "yes",
        size_is_relative_to_time: flag("SMALL_RELATIVE_TO_TIME"),
        accrues_always: flag("ACCRUE_ALWAYS"),
        recalculates_running: flag("CALCULATE_RUNNING"),
        normalises_partition: !flag("NO_NORMAL_PART") && !flag("NO_NORMAL_ALL"),
        normalises_tres: !flag("NO_NORMAL_TRES") && !flag("NO_NORMAL_ALL"),
    };
    (keys.text(PriorityType) != "priority/basic").then_some(weights)
}

fn tres_weights(keys: &Keys, report: &mut Report) -> Vec<(Name, f64)> {
    let weight = |item: &str| {
        let (name, weight) = item.split_once('=')?;
        let name = match name.trim().split_once('/') {
            Some((class, own)) => format!("{}/{own}", class.to_lowercase()),
            None => name.trim().to_lowercase(),
        };
        Some((Name::from(name), weight.trim().parse().ok().filter(|weight: &f64| weight.is_finite())?))
    };
    syntax::items(keys.text(PriorityWeightTRES)).map(weight).collect::<Option<_>>().unwrap_or_else(|| {
        keys.fault(PriorityWeightTRES, "expected weights such as CPU=1000,Mem=2000,GRES/gpu=3000", report);
        Vec::new()
    })
}

pub(crate) const ONE_ACTION: &str = "choose one of CANCEL, REQUEUE and SUSPEND";

pub(crate) fn preemption(keys: &Keys, report: &mut Report) -> PreemptionPolicy {
    let mode = PreemptMode::from_words(syntax::items(keys.text(ClusterKey::PreemptMode)));
    let is_by_partition = keys.text(PreemptType) == "preempt/partition_prio";
    let is_by_qos = keys.text(PreemptType) == "preempt/qos";
    let is_within_qos = keys.has(ClusterKey::PreemptMode, "WITHIN");
    let fault = match mode {
        None => Some(ONE_ACTION),
        Some(mode) if mode.action == Some(PreemptAction::Suspend) && !mode.is_gang => {
            Some("SUSPEND needs GANG as well")
        }
        Some(_) => None,
    };
    fault.into_iter().for_each(|fault| keys.fault(ClusterKey::PreemptMode, fault, report));
    if (is_by_partition || is_by_qos) && !is_within_qos && mode.is_some_and(|mode| mode == PreemptMode::default()) {
        keys.fault(PreemptType, "it needs a PreemptMode other than OFF", report);
    }
    let has = |option| keys.has(PreemptParameters, option);
    PreemptionPolicy {
        is_by_partition,
        is_by_qos,
        is_within_qos,
        mode: mode.unwrap_or_default(),
        exempt_time: time(keys, PreemptExemptTime).unwrap_or_default(),
        min_exempt_priority: option_number(keys, PreemptParameters, "min_exempt_priority", u32::MAX, report),
        reclaims_licences: (is_by_partition || is_by_qos) && has("reclaim_licenses"),
        sends_user_signal: has("send_user_signal") || keys.has(SlurmctldParameters, "preempt_send_user_signal"),
        youngest_first: has("youngest_first") || keys.has(SchedulerParameters, "preempt_youngest_first"),
        time_slice: Duration::from_secs(keys.number::<u64>(SchedulerTimeSlice).max(5)),
    }
}
