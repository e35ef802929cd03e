//! What a job that has started is doing.

use sluice_model::Run;
use sluice_model::grammar::HostList;
use sluice_model::prose::span;

use crate::Cluster;

fn nodes_where(run: &Run, is_meant: impl Fn(&str) -> bool) -> HostList {
    run.held().map(|(_, share)| &share.node).filter(|node| is_meant(node)).collect()
}

impl Cluster {
    pub(super) fn words_for_run(&self, run: &Run) -> Vec<String> {
        let mut sentences = vec![match run.suspended_since.map(|since| span(self.now.since(since))) {
            Some(time) if run.has_yielded => format!("Another job has had its CPUs for {time}. It goes on by itself."),
            Some(time) => format!("An operator suspended it {time} ago. `scontrol resume` lets it go on."),
            None if run.is_stopped => "It was sent SIGSTOP. It keeps its CPUs, and its time runs.".into(),
            None if run.awaits_boot() => {
                format!("It waits for {} to boot.", nodes_where(run, |node| run.awaits_boot_of(node)))
            }
            None if run.is_configuring() => "It waits for PrologSlurmctld to end.".into(),
            None if run.is_in_prolog() => {
                format!("It waits for the Prolog on {}.", nodes_where(run, |node| run.awaits_prolog_on(node)))
            }
            None => format!("It has run for {} on {}.", span(run.time_used(self.now)), run.allocation.host_list()),
        }];
        if let Some(preemption) = run.preemption {
            sentences.push(format!("It is being preempted, and has {} left.", span(preemption.until.since(self.now))));
        } else if let Some(limit) = run.time_limit.duration() {
            let left = span(limit.saturating_sub(run.time_used(self.now)));
            sentences.push(format!("Of its time limit of {}, {left} are left.", run.time_limit));
        }
        sentences.extend(self.words_for_silence(run));
        sentences
    }

    pub(super) fn words_for_completing(&self, run: &Run) -> Vec<String> {
        let nodes = nodes_where(run, |_| true);
        let epilog = if self.config.has_node_epilog() { ", or the Epilog has not ended" } else { "" };
        let cause = match nodes.is_empty() {
            true if !run.awaits_controller_epilog => "It has ended, and its burst buffer is being staged out.".into(),
            true => "It has ended, and waits for EpilogSlurmctld.".into(),
            false => format!("It has ended, but on {nodes} its processes are not gone yet{epilog}."),
        };
        [cause].into_iter().chain(self.words_for_silence(run)).collect()
    }

    fn words_for_silence(&self, run: &Run) -> Option<String> {
        let silent = nodes_where(run, |node| !self.nodes.is_connected(node) && !run.awaits_boot_of(node));
        (!silent.is_empty()).then(|| format!("The controller has no connection to {silent}."))
    }
}
