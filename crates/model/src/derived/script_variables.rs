//! What prologs and epilogs are told. They run as root, so they get nothing of the user's environment, and what a user
//! has typed only under these names.

use crate::derived::Stream;
use crate::grammar::{Licences, RepeatedCounts};
use crate::message::JobView;
use crate::{Environment, Extras, Text};

/// `exec` fails on a variable of 128 KiB, and a user must not be able to make a prolog fail.
const LONGEST_VALUE: usize = 120 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ScriptKind {
    Prolog,
    Epilog,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScriptHost {
    Controller,
    Node,
}

impl Environment {
    /// With each value cut to what a program can be started with.
    pub fn passable(&self) -> Self {
        self.iter().map(|(name, value)| (name.clone(), passable(value))).collect()
    }
}

impl JobView {
    pub fn script_variables(&self, kind: ScriptKind, host: ScriptHost, cluster_name: &str) -> Environment {
        let mut variables = Environment::default();
        variables.set("SLURM_CLUSTER_NAME", cluster_name);
        variables.set(
            "SLURM_SCRIPT_CONTEXT",
            match (kind, host) {
                (ScriptKind::Prolog, ScriptHost::Controller) => "prolog_slurmctld",
                (ScriptKind::Epilog, ScriptHost::Controller) => "epilog_slurmctld",
                (ScriptKind::Prolog, ScriptHost::Node) => "prolog_slurmd",
                (ScriptKind::Epilog, ScriptHost::Node) => "epilog_slurmd",
            },
        );
        self.describe_request(&mut variables);
        self.describe_run(&mut variables);
        match host {
            ScriptHost::Controller => self.describe_to_controller(&mut variables),
            ScriptHost::Node => {
                variables.set("SLURM_UID", self.job.owner().uid);
                variables.set_some("SLURM_JOB_NTASKS", self.job.request().resources.tasks);
            }
        }
        if kind == ScriptKind::Epilog {
            variables.set_some("SLURM_JOB_END_TIME", self.job.ending().map(|ending| ending.at.seconds()));
            variables.set("SLURM_JOB_EXIT_CODE", self.exit_code().wait_status());
            variables.set("SLURM_JOB_EXIT_CODE2", self.exit_code());
            variables.set("SLURM_JOB_DERIVED_EC", self.derived_exit_code().wait_status());
        }
        variables.passable()
    }

    fn describe_request(&self, variables: &mut Environment) {
        let (job, request) = (&self.job, self.job.request());
        variables.describe_owner_and_times(job);
        variables.set_both(["SLURM_JOB_ID", "SLURM_JOBID"], job.id);
        variables.set("SLURM_JOB_RESTART_COUNT", job.restarts);
        variables.set("SLURM_JOB_OVERSUBSCRIBE", self.over_subscribe());
        variables.set_some("SLURM_JOB_ACCOUNT", request.account.as_ref());
        variables.set_some("SLURM_JOB_RESERVATION", job.run().and_then(|run| run.reservation.as_ref()));
        variables.set_some("SLURM_JOB_CONSTRAINTS", self.features());
        if let Some(component) = job.component {
            variables.set_both(["SLURM_HET_JOB_ID", "SLURM_PACK_JOB_ID"], component.leader);
        }
        let path = |stream| job.stream_path(stream, &job.pattern_values());
        let texts = [
            ("SLURM_JOB_WORK_DIR", Some(request.launch.work_dir.clone())),
            ("SLURM_JOB_COMMENT", request.comment.clone()),
            ("SLURM_JOB_EXTRA", request.extra.clone()),
            ("SLURM_JOB_STDIN", path(Stream::Input)),
            ("SLURM_JOB_STDOUT", path(Stream::Output)),
            ("SLURM_JOB_STDERR", path(Stream::Error)),
        ];
        variables.extend(texts.into_iter().filter_map(|(name, text)| Some((name, text?))));
        let prefixed =
            |(name, value): (&Text, &Text)| ([Extras::CONTROL_PREFIX.as_bytes(), name].concat(), value.clone());
        variables.extend(request.extras().control_variables.iter().map(prefixed));
    }

    fn describe_run(&self, variables: &mut Environment) {
        let Some(run) = self.job.run() else { return };
        let allocation = &run.allocation;
        variables.set("SLURM_JOB_PARTITION", &run.partition);
        variables.set_both(["SLURM_JOB_NODELIST", "SLURM_NODELIST"], allocation.host_list());
        variables.set("SLURM_JOB_NUM_NODES", allocation.nodes.len());
        let cpus = allocation.nodes.iter().map(|share| share.usable_cpus);
        variables.set("SLURM_JOB_CPUS_PER_NODE", RepeatedCounts(cpus.collect()));
        if !allocation.licences.is_empty() {
            let given = Licences { items: allocation.licences.clone(), ..Licences::default() };
            let asked = self.job.request().resources.licences.as_ref().filter(|asked| asked.items == given.items);
            variables.set("SLURM_JOB_LICENSES", asked.map_or_else(|| given.to_string(), ToString::to_string));
        }
    }

    fn describe_to_controller(&self, variables: &mut Environment) {
        let job = &self.job;
        variables.set_text("SLURM_JOB_NAME", job.request().name.clone());
        variables.set("SLURM_JOB_GROUP", &job.owner().group_name);
        variables.set_some("SLURM_WCKEY", job.request().wckey.as_ref());
        variables.describe_array(job, self.array.as_ref());
        if let Some(component) = job.component {
            variables.set_both(["SLURM_HET_JOB_OFFSET", "SLURM_PACK_JOB_OFFSET"], component.offset);
        }
    }
}

/// What an environment can hold of the text.
fn passable(text: &Text) -> Text {
    let end = text.iter().position(|&byte| byte == 0).unwrap_or(text.len()).min(LONGEST_VALUE);
    text[..end].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_can_keep_a_script_from_starting() {
        assert_eq!(passable(&"a\0b".into()), "a".into());
        assert_eq!(passable(&vec![b'x'; 1 << 20].into()).len(), LONGEST_VALUE);
    }
}
