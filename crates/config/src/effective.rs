//! The lines of `scontrol show config`, in Slurm's order and spelling.

use sluice_model::{MemoryRule, Name, SLURM_VERSION, Uid};

use crate::keys::ClusterKey::{self, *};
use crate::keys::{Choice, KeyName, Shown};
use crate::{Config, UnknownUser, settings, syntax};

/// Accounting always tracks these.
const BASIC_TRES: &str = "cpu,mem,energy,node,billing,fs/disk,vmem,pages";

type Line = (String, String);

impl Config {
    /// Every key with the value in force. It looks up `SlurmUser` and `SlurmdUser`.
    ///
    /// `BOOT_TIME` and `NEXT_JOB_ID` are empty, for the controller to fill in.
    pub fn effective(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        for &name in ClusterKey::ALL.iter().filter(|&&name| self.shows(name)) {
            let key = name.key();
            lines.extend(self.fact_before(name).into_iter().map(|(label, value)| (label.into(), value)));
            match key.shown {
                Shown::Never => {}
                Shown::Each => {
                    let numbered = |(index, value)| (format!("{}[{index}]", key.name), value);
                    lines.extend(self.each_value(name).into_iter().enumerate().map(numbered));
                }
                Shown::Line { unit, unset } => {
                    let value = match self.value(name) {
                        value if value.is_empty() => unset.into(),
                        value if !unit.is_empty() && value.parse::<u64>().is_ok() => format!("{value} {unit}"),
                        value => value,
                    };
                    lines.push((key.name.into(), value));
                }
            }
        }
        lines
    }

    fn shows(&self, name: ClusterKey) -> bool {
        let is_per_cpu = |rule| matches!(rule, Some(MemoryRule::PerCpu(_)));
        match name {
            DefMemPerCPU | DefMemPerNode => (name == DefMemPerCPU) == is_per_cpu(self.settings.default_memory),
            MaxMemPerCPU | MaxMemPerNode => (name == MaxMemPerCPU) == is_per_cpu(self.settings.max_memory),
            _ if name == FairShareDampeningFactor
                || (name != PriorityType && (PriorityDecayHalfLife..=PriorityWeightTRES).contains(&name)) =>
            {
                self.settings.multifactor.is_some()
            }
            SelectTypeParameters => self.keys.entry(name).is_some() || self.keys.text(SelectType) != "select/linear",
            _ => true,
        }
    }

    /// The lines that are no keys.
    fn fact_before(&self, name: ClusterKey) -> Vec<(&'static str, String)> {
        match name {
            BurstBufferType => vec![("BOOT_TIME", String::new())],
            HashPlugin => vec![("HASH_VAL", "Match".into())],
            JobFileAppend => {
                let given = |key: ClusterKey| Some(format!("{}={}", key.key().name, self.keys.entry(key)?.value));
                let defaults: Vec<_> = [DefCpuPerGPU, DefMemPerGPU].into_iter().filter_map(given).collect();
                vec![("JobDefaults", if defaults.is_empty() { "(null)".into() } else { defaults.join(",") })]
            }
            NodeFeaturesPlugins => vec![("MULTIPLE_SLURMD", "yes".into()), ("NEXT_JOB_ID", String::new())],
            SrunEpilog => {
                vec![("SLURM_CONF", self.settings.path.display().to_string()), ("SLURM_VERSION", SLURM_VERSION.into())]
            }
            _ => Vec::new(),
        }
    }

    fn each_value(&self, name: ClusterKey) -> Vec<String> {
        if name != SlurmctldHost {
            return self.keys.all(name).iter().map(|entry| entry.value.clone()).collect();
        }
        let shown = |controller: &settings::Controller| match &controller.address {
            Some(address) if *address != controller.host => format!("{}({address})", controller.host),
            _ => controller.host.to_string(),
        };
        self.settings.controllers.iter().map(shown).collect()
    }

    fn value(&self, name: ClusterKey) -> String {
        let (settings, keys) = (&self.settings, &self.keys);
        let text = keys.text(name);
        let is_given = keys.entry(name).is_some();
        let has_slurmdbd = settings.accounting.storage == crate::AccountingStorage::Slurmdbd;
        match name {
            AccountingStoragePort if has_slurmdbd => settings.accounting.port.to_string(),
            AccountingStorageUser if has_slurmdbd => "N/A".into(),
            AccountingStorageTRES => {
                let is_extra = |item: &&str| !syntax::items(BASIC_TRES).any(|basic| basic.eq_ignore_ascii_case(item));
                syntax::items(BASIC_TRES).chain(syntax::items(text).filter(is_extra)).collect::<Vec<_>>().join(",")
            }
            ClusterName => settings.cluster_name.to_string(),
            CredType if !is_given && settings.auth == settings::AuthType::Slurm => "cred/slurm".into(),
            DebugFlags => flags(name, |flag| keys.has(name, flag)),
            DefMemPerNode | MaxMemPerNode if text == "0" => String::new(),
            EpilogTimeout | PrologTimeout if !is_given && keys.entry(PrologEpilogTimeout).is_some() => {
                keys.text(PrologEpilogTimeout).into()
            }
            MaxDBDMsgs if has_slurmdbd => settings.history.backlog_limit.to_string(),
            MaxJobId => settings.max_job_id.to_string(),
            MaxNodeCount => self.node_limit().to_string(),
            MinJobAge => settings.min_job_age.unwrap_or_default().as_secs().to_string(),
            PrivateData if keys.has(name, "all") => {
                "accounts,events,jobs,nodes,partitions,reservations,usage,users".into()
            }
            PrologFlags => flags(name, |flag| {
                let implied_by: &[_] = match flag {
                    "Alloc" => &["Contain", "DeferBatch", "ForceRequeueOnFail", "NoHold", "RunInJob", "X11"],
                    "Contain" => &["RunInJob", "X11"],
                    _ => &[],
                };
                implied_by.iter().chain([&flag]).any(|flag| keys.has(name, flag))
            }),
            PropagateResourceLimits if keys.entry(PropagateResourceLimitsExcept).is_some() => String::new(),
            SlurmUser => with_uid(&settings.slurm_user, settings.slurm_uid()),
            SlurmdUser => with_uid(&settings.slurmd_user, settings.slurmd_uid()),
            TaskPlugin => flags(name, |plugin| plugin != "task/none" && keys.has(name, plugin)),
            TaskPluginParam => {
                let level = keys.option(name, "autobind").unwrap_or_default().to_ascii_lowercase();
                flags(name, |flag| keys.has(name, flag)).replace("autobind", &format!("autobind={level}"))
            }
            TreeWidth => settings.launching.tree_width.to_string(),
            CredType | TLSType | AuthType => text.into(),
            _ if name.key().choice(text).is_some_and(|choice| choice.name().ends_with("/none")) => String::new(),
            _ => text.into(),
        }
    }
}

fn flags(name: ClusterKey, is_set: impl Fn(&'static str) -> bool) -> String {
    name.key().choices().iter().map(Choice::name).filter(|flag| is_set(flag)).collect::<Vec<_>>().join(",")
}

pub(crate) fn with_uid(user: &Name, uid: Result<Uid, UnknownUser>) -> String {
    uid.map_or_else(|_| user.to_string(), |uid| format!("{user}({uid})"))
}
