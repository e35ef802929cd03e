//! `burst_buffer.conf`.

use std::time::Duration;

use sluice_model::{Uid, User};

use crate::beside::Beside;
use crate::given::Given;
use crate::keys::BufferKey::{self, *};
use crate::keys::{ClusterKey, KeyName};
use crate::reader;
use crate::report::Report;

const TASKS_STAGED_BY_DEFAULT: usize = 10;

#[derive(Clone, Debug)]
pub struct BufferSettings {
    /// With its `#`.
    pub directive: String,
    /// Users see only their own buffers.
    pub is_private: bool,
    pub tears_down_failures: bool,
    pub poll_interval: Duration,
    pub stage_in_limit: Duration,
    pub stage_out_limit: Duration,
    pub validation_limit: Duration,
    pub other_limit: Duration,
    /// How many waiting tasks of one array may have a buffer.
    pub most_staged_tasks: usize,
    keys: Given<BufferKey>,
}

impl BufferSettings {
    pub(crate) fn load(beside: Beside, cluster: &Given<ClusterKey>, report: &mut Report) -> Option<Self> {
        if !cluster.has(ClusterKey::BurstBufferType, "burst_buffer/lua") {
            return None;
        }
        let keys = reader::companion_settings(beside, "burst_buffer.conf", report);
        keys.report_inactive(report);
        if keys.entry(AllowUsers).is_some() {
            keys.fault(DenyUsers, "choose either AllowUsers or DenyUsers", report);
        }
        let seconds = |key| Duration::from_secs(keys.number::<u64>(key).max(1));
        let most_staged_tasks = cluster.option(ClusterKey::SchedulerParameters, "bb_array_stage_cnt");
        Some(Self {
            directive: format!("#{}", keys.text(Directive)),
            is_private: keys.has(Flags, "PrivateData") || keys.text(PrivateData) == "yes",
            tears_down_failures: keys.has(Flags, "TeardownFailure"),
            poll_interval: seconds(PollInterval),
            stage_in_limit: seconds(StageInTimeout),
            stage_out_limit: seconds(StageOutTimeout),
            validation_limit: seconds(ValidateTimeout),
            other_limit: seconds(OtherTimeout),
            most_staged_tasks: most_staged_tasks
                .and_then(|it| it.parse().ok())
                .unwrap_or(TASKS_STAGED_BY_DEFAULT)
                .max(1),
            keys,
        })
    }

    pub fn admits(&self, user: &User) -> bool {
        let lists =
            |key| self.keys.text(key).split([',', ':']).any(|it| it == &*user.name || it.parse() == Ok(user.uid.0));
        user.uid != Uid::ROOT && !lists(DenyUsers) && (self.keys.entry(AllowUsers).is_none() || lists(AllowUsers))
    }

    /// For `scontrol show burst`, line by line.
    pub fn shown(&self) -> Vec<Vec<(String, String)>> {
        let lines: [&[BufferKey]; 5] = [
            &[Flags],
            &[PollInterval],
            &[StageInTimeout, StageOutTimeout, ValidateTimeout, OtherTimeout],
            &[GetSysState],
            &[GetSysStatus],
        ];
        let pair = |key: &BufferKey| (key.key().name.into(), self.keys.get(*key).unwrap_or_else(|| "(null)".into()));
        let users = [AllowUsers, DenyUsers].into_iter().filter(|key| self.keys.entry(*key).is_some());
        lines.iter().map(|line| line.iter().map(pair).collect()).chain(users.map(|key| vec![pair(&key)])).collect()
    }
}
