//! The keys of `slurm.conf` that bring in a site's own rules and code.

use std::path::{Path, PathBuf};

use sluice_model::Name;

use crate::given::Given;
use crate::keys::ClusterKey::{self, *};
use crate::keys::KeyName;
use crate::report::Report;
use crate::syntax::items;

type Keys = Given<ClusterKey>;

#[derive(Clone, Debug)]
pub struct Hooks {
    /// In the order in which they run, as are the next.
    pub submit_filters: Vec<SubmitFilter>,
    pub command_filters: Vec<CommandFilter>,
    pub plugstack: PathBuf,
    /// Parted by colons.
    pub plugin_folders: String,
    pub uses_pam: bool,
    pub allows_cron: bool,
    /// `scancel` needs `--cron` for a job of `scrontab`.
    pub guards_cron_jobs: bool,
    pub allows_triggers: bool,
    pub allows_user_triggers: bool,
    pub mcs: Option<Mcs>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubmitFilter {
    Lua,
    RequireTimeLimit,
    AllPartitions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandFilter {
    Lua,
    UserDefaults,
}

#[derive(Clone, Debug)]
pub struct Mcs {
    pub labels: McsLabels,
    /// Every job gets a label.
    pub is_enforced: bool,
    pub selection: McsSelection,
    /// Under `PrivateData`, users see what has a label of theirs.
    pub is_private: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum McsLabels {
    Accounts,
    /// Empty: any group.
    Groups(Vec<Name>),
    Users,
    Any,
}

/// Which labelled jobs have their nodes to that label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum McsSelection {
    None,
    OnDemand,
    All,
}

pub(crate) fn resolve(path: &Path, keys: &Keys, report: &mut Report) -> Hooks {
    let plugins = |key: ClusterKey| items(keys.text(key)).filter_map(move |item| Some(key.key().choice(item)?.name()));
    let submit_filter = |name| match name {
        "job_submit/lua" => Some(SubmitFilter::Lua),
        "job_submit/require_timelimit" => Some(SubmitFilter::RequireTimeLimit),
        "job_submit/all_partitions" => Some(SubmitFilter::AllPartitions),
        _ => None,
    };
    let command_filter = |name| match name {
        "cli_filter/lua" => Some(CommandFilter::Lua),
        "cli_filter/user_defaults" => Some(CommandFilter::UserDefaults),
        _ => None,
    };
    Hooks {
        submit_filters: plugins(JobSubmitPlugins).filter_map(submit_filter).collect(),
        command_filters: plugins(CliFilterPlugins).filter_map(command_filter).collect(),
        plugstack: path.with_file_name("").join(keys.entry(PlugStackConfig).map_or("plugstack.conf", |it| &it.value)),
        plugin_folders: keys.text(PluginDir).into(),
        uses_pam: keys.text(UsePam) == "yes",
        allows_cron: keys.has(ScronParameters, "enable"),
        guards_cron_jobs: keys.has(ScronParameters, "explicit_scancel"),
        allows_triggers: !keys.has(SlurmctldParameters, "disable_triggers"),
        allows_user_triggers: keys.has(SlurmctldParameters, "allow_user_triggers"),
        mcs: mcs(keys, report),
    }
}

fn mcs(keys: &Keys, report: &mut Report) -> Option<Mcs> {
    let parameters = keys.text(MCSParameters);
    let (words, groups) = parameters.split_once(':').unwrap_or((parameters, ""));
    let labels = match keys.text(MCSPlugin) {
        "mcs/account" => McsLabels::Accounts,
        "mcs/group" => McsLabels::Groups(groups.split('|').filter(|it| !it.is_empty()).map(Name::from).collect()),
        "mcs/user" => McsLabels::Users,
        "mcs/label" => McsLabels::Any,
        _ => return None,
    };
    let mut mcs = Mcs { labels, is_enforced: false, selection: McsSelection::OnDemand, is_private: false };
    for word in items(&words.to_ascii_lowercase()) {
        match word {
            "ondemand" | "enforced" => mcs.is_enforced = word == "enforced",
            "noselect" => mcs.selection = McsSelection::None,
            "ondemandselect" => mcs.selection = McsSelection::OnDemand,
            "select" => mcs.selection = McsSelection::All,
            "privatedata" => mcs.is_private = true,
            _ => {
                let known = "ondemand, enforced, noselect, select, ondemandselect and privatedata";
                keys.fault(MCSParameters, format!("{word:?} is none of {known}"), report);
            }
        }
    }
    Some(mcs)
}
