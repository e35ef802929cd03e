//! `oci.conf`.

use std::path::PathBuf;

use sluice_model::{OciRuntime, OciStart};

use crate::beside::Beside;
use crate::given::Given;
use crate::keys::OciKey::{self, *};
use crate::report::Report;
use crate::{Place, reader, syntax};

const FILE: &str = "oci.conf";

#[derive(Clone, Debug)]
pub struct OciSettings {
    pub runtime: OciRuntime,
    /// For `scrun`, as are the next.
    pub srun: Option<PathBuf>,
    pub srun_arguments: Vec<String>,
}

impl OciSettings {
    pub(crate) fn load(beside: Beside, report: &mut Report) -> Option<Self> {
        let keys: Given<OciKey> = beside.has(FILE).then(|| reader::companion_settings(beside, FILE, report))?;
        keys.report_inactive(report);
        for key in [EnvExclude, RunTimeEnvExclude] {
            if let Err(error) = regex_lite::Regex::new(keys.text(key)) {
                keys.fault(key, error, report);
            }
        }
        if keys.text(DisableCleanup) == "yes" && keys.entry(ContainerPath).is_none() {
            report.warn(&Place::whole(&beside.path(FILE)), "DisableCleanup has no effect without ContainerPath".into());
        }
        let start = match [RunTimeRun, RunTimeCreate, RunTimeQuery, RunTimeStart].map(|key| keys.get(key)) {
            [Some(run), None, _, None] => OciStart::Run(run),
            [None, Some(create), Some(query), Some(start)] => OciStart::Create { create, query, start },
            // Tools such as Puppet leave an empty file.
            _ if keys.iter().next().is_none() => return None,
            _ => {
                let cause = "it needs either RunTimeRun, or RunTimeCreate with RunTimeQuery and RunTimeStart";
                report.fault(&Place::whole(&beside.path(FILE)), cause);
                return None;
            }
        };
        let runtime = OciRuntime {
            start,
            kill: keys.get(RunTimeKill),
            delete: keys.get(RunTimeDelete),
            folder: keys.get(ContainerPath),
            mount_point: keys.get(MountSpoolDir),
            variable_end: match keys.text(CreateEnvFile) {
                "null" => Some(0),
                "newline" => Some(b'\n'),
                _ => None,
            },
            excluded_from_container: keys.get(EnvExclude),
            excluded_from_runtime: keys.get(RunTimeEnvExclude),
            disabled_hooks: syntax::items(keys.text(DisableHooks)).map(String::from).collect(),
            keeps_files: keys.text(DisableCleanup) == "yes",
            ignores_config: keys.text(IgnoreFileConfigJson) == "yes",
        };
        let srun_arguments = keys.all(SrunArgs).iter().map(|entry| entry.value.clone()).collect();
        Some(Self { runtime, srun: keys.get(SrunPath), srun_arguments })
    }
}
