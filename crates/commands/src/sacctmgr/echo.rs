//! How `add`, `modify` and `delete` say what they did. The labels and their uneven padding are Slurm's.

use std::time::Duration;

use sluice_model::accounting::admin::announce::USER_LABELS;
pub use sluice_model::accounting::admin::announce::{place, usual_place};
use sluice_model::accounting::admin::{Action, AssociationView, Effect, Holder, Setting, Subject};
use sluice_model::accounting::{CountLimit, Shares};
use sluice_model::grammar::Padded;

use crate::console::{Failure, Output};

/// Each key with its label, in the order in which they are printed.
type Labels = &'static [(&'static str, &'static str)];

const ASSOCIATION_LABELS: Labels = &[
    ("Fairshare", "Fairshare     "),
    ("GrpJobs", "GrpJobs       "),
    ("GrpJobsAccrue", "GrpJobsAccrue            "),
    ("GrpSubmitJobs", "GrpSubmitJobs "),
    ("GrpTRES", "GrpTRES       "),
    ("GrpTRESMins", "GrpTRESMins   "),
    ("GrpTRESRunMins", "GrpTRESRunMins"),
    ("GrpWall", "GrpWall       "),
    ("MaxJobs", "MaxJobs       "),
    ("MaxJobsAccrue", "MaxJobsPrioAcc"),
    ("MaxSubmitJobs", "MaxSubmitJobs "),
    ("MaxTRESPerJob", "MaxTRES       "),
    ("MaxTRESPerNode", "MaxTRESPerNode"),
    ("MaxTRESMinsPerJob", "MaxTRESMins   "),
    ("MaxTRESRunMins", "MaxTRESRUNMins"),
    ("MaxWallDurationPerJob", "MaxWall       "),
    ("MinPrioThresh", "MinPrioThresh "),
    ("Parent", "Parent        "),
    ("Priority", "Priority      "),
    ("QOS", "QOS           "),
    ("DefaultQOS", "DefQOS        "),
    ("Comment", "Comment       "),
];

const QOS_LABELS: Labels = &[
    ("Flags", "Flags                    "),
    ("GraceTime", "GraceTime                "),
    ("GrpJobs", "GrpJobs                  "),
    ("GrpJobsAccrue", "GrpJobsAccrue            "),
    ("GrpSubmitJobs", "GrpSubmitJobs            "),
    ("GrpTRES", "GrpTRES                  "),
    ("GrpTRESMins", "GrpTRESMins              "),
    ("GrpTRESRunMins", "GrpTRESRunMins           "),
    ("GrpWall", "GrpWall                  "),
    ("MaxJobsAccruePerAccount", "MaxJobsAccruePerAccount  "),
    ("MaxJobsAccruePerUser", "MaxJobsAccruePerUser     "),
    ("MaxJobsPerAccount", "MaxJobsPerAccount        "),
    ("MaxJobsPerUser", "MaxJobsPerUser "),
    ("MaxSubmitJobsPerAccount", "MaxSubmitJobsPerAccount  "),
    ("MaxSubmitJobsPerUser", "MaxSubmitJobsPerUser     "),
    ("MaxTRESPerAccount", "MaxTRESPerAccount        "),
    ("MaxTRESPerJob", "MaxTRESPerJob            "),
    ("MaxTRESPerNode", "MaxTRESPerNode           "),
    ("MaxTRESPerUser", "MaxTRESPerUser           "),
    ("MinPrioThresh", "MinPrioThresh            "),
    ("MinTRESPerJob", "MinTRESPerJob            "),
    ("MaxTRESMinsPerJob", "MaxTRESMins              "),
    ("MaxTRESRunMinsPerAccount", "MaxTRESRUNMinsPerAccount "),
    ("MaxTRESRunMinsPerUser", "MaxTRESRUNMinsPerUser    "),
    ("MaxWallDurationPerJob", "MaxWall                  "),
    ("Preempt", "Preempt                  "),
    ("PreemptMode", "PreemptMode              "),
    ("PreemptExemptTime", "PreemptExemptTime        "),
    ("Priority", "Priority                 "),
    ("UsageFactor", "UsageFactor              "),
    ("UsageThreshold", "UsageThreshold           "),
    ("LimitFactor", "LimitFactor              "),
];

pub fn seconds(seconds: impl Into<u64>) -> String {
    Padded(Duration::from_secs(seconds.into())).to_string()
}

fn shown(setting: &Setting) -> String {
    match setting {
        Setting::Count(_, None) => "NONE".into(),
        Setting::Count(CountLimit::GroupWall | CountLimit::WallPerJob, Some(minutes)) => {
            seconds(minutes.saturating_mul(60))
        }
        Setting::Shares(Shares::Parent) => "parent".into(),
        Setting::ExemptSeconds(Some(time)) => seconds(*time),
        Setting::UsageFactor(Some(factor))
        | Setting::LimitFactor(Some(factor))
        | Setting::UsageThreshold(Some(factor)) => {
            format!("{factor:.4}")
        }
        _ => setting.value(),
    }
}

/// The settings that are for this holder.
pub fn settings(holder: Holder, settings: &[Setting]) -> String {
    let labels = match holder {
        Holder::Association => ASSOCIATION_LABELS,
        Holder::Qos => QOS_LABELS,
        Holder::User => USER_LABELS,
        Holder::Cluster => &[("Classification", "Classification ")],
        Holder::Account | Holder::Licence => &[],
    };
    let with_key = |key| settings.iter().filter(move |it| it.fits(holder) && it.key(holder) == key);
    labels.iter().flat_map(|&(key, label)| with_key(key).map(move |it| format!("  {label}= {}\n", shown(it)))).collect()
}

/// What `add cluster` and `modify cluster` are about to set.
pub fn cluster_settings(given: &[Setting]) -> String {
    let limits = settings(Holder::Association, given);
    let heading = if limits.is_empty() { "" } else { "  Default Limits:\n" };
    if given.is_empty() {
        String::new()
    } else {
        format!(" Setting\n{}{heading}{limits}", settings(Holder::Cluster, given))
    }
}

/// An account's association that was itself selected.
pub fn account_place(view: &AssociationView) -> String {
    let parent = view.parent.as_ref().map(|parent| format!(" of {parent}")).unwrap_or_default();
    place(&view.association, 10, 0) + &parent
}

/// A line for each of the effects with this action that `line` has one for.
pub fn lines(effects: &[Effect], action: Action, line: impl Fn(&Subject) -> Option<String>) -> Vec<String> {
    effects.iter().filter(|it| it.action == action).filter_map(|it| line(&it.subject)).collect()
}

pub fn cluster(subject: &Subject) -> Option<String> {
    if let Subject::Cluster(name) = subject { Some(name.to_string()) } else { None }
}

pub fn account(subject: &Subject) -> Option<String> {
    if let Subject::Account(account) = subject { Some(account.name.to_string()) } else { None }
}

pub fn user(subject: &Subject) -> Option<String> {
    if let Subject::User(name) = subject { Some(name.to_string()) } else { None }
}

pub fn qos(subject: &Subject) -> Option<String> {
    if let Subject::Qos(name) = subject { Some(name.to_string()) } else { None }
}

pub fn association(subject: &Subject) -> Option<&AssociationView> {
    if let Subject::Association(view) = subject { Some(view) } else { None }
}

/// The licences first, and then the clusters' shares.
pub fn licences(effects: &[Effect]) -> Vec<String> {
    let line = |effect: &Effect| match &effect.subject {
        Subject::Licence(it) => Some((false, format!("{}@{}", it.name, it.server))),
        Subject::LicenceShare(it, cluster) => Some((true, format!("Cluster - {cluster}\t- {}@{}", it.name, it.server))),
        _ => None,
    };
    let mut lines: Vec<_> = effects.iter().filter_map(line).collect();
    lines.sort_by_key(|(is_share, _)| *is_share);
    lines.into_iter().map(|(_, line)| line).collect()
}

/// Nothing, if there are no lines.
pub fn section(out: &mut Output, heading: &str, lines: &[impl AsRef<str>]) -> Result<(), Failure> {
    if !lines.is_empty() {
        writeln!(out, " {heading}")?;
    }
    lines.iter().try_for_each(|line| writeln!(out, "  {}", line.as_ref()))
}

/// Slurm says on standard output that it did nothing, and fails.
pub fn nothing(out: &mut Output, words: &str) -> Result<(), Failure> {
    writeln!(out, "{words}").and(Err(Failure::silent(1)))
}
