//! Jobs that are given nodes which have yet to boot.

use sluice_model::grammar::TaskSet;
use sluice_model::{Allocation, Job, JobId, Name, Outcome, Phase, PowerRequest, Prologs, Run};
use sluice_scheduler::NodeIndex;

use super::PowerProgram;
use crate::Cluster;

impl Cluster {
    /// For a run that is about to be saved: it waits for its nodes that are not up, or for all with `--reboot`.
    pub(crate) fn await_boots(&self, job: &Job, allocation: &Allocation, prologs: &mut Option<Box<Prologs>>) {
        let reboots = self.reboots_for(job);
        let shares = (0..).zip(&allocation.nodes);
        let switches = |node| self.features_to_switch(job, allocation.is_preferred, node).is_some();
        let booting: TaskSet =
            shares.filter(|(_, it)| reboots || !self.is_up(&it.node) || switches(&it.node)).map(|(at, _)| at).collect();
        if !booting.is_empty() {
            let is_configuring = self.holds_back(job, &booting);
            let prologs =
                prologs.get_or_insert_with(|| Prologs { script_waits: job.has_script(), ..Prologs::default() }.into());
            (prologs.booting, prologs.awaits_boot) = (booting, is_configuring);
        }
    }

    /// The script of a heterogeneous job also waits for the nodes of the other components.
    pub(crate) fn await_boots_of_components(&mut self, started: &[JobId]) {
        let [leader, others @ ..] = started else { return };
        let awaits = |id: &JobId| self.jobs.get(*id).and_then(|job| job.run()).is_some_and(Run::awaits_boot);
        if others.iter().any(awaits)
            && let Some(mut job) = self.jobs.copy(*leader).filter(|job| job.has_script())
        {
            job.run_mut().into_iter().for_each(|run| run.prologs.get_or_insert_default().script_waits = true);
            self.save(job);
        }
    }

    pub(super) fn can_reboot(&self) -> bool {
        self.nodes.saves_power || self.settings().power.reboot_program.is_some()
    }

    fn reboots_for(&self, job: &Job) -> bool {
        job.request().reboot && self.can_reboot()
    }

    /// A script needs only its own node, unless the job or the site says otherwise.
    fn holds_back(&self, job: &Job, booting: &TaskSet) -> bool {
        let settings = self.settings();
        let needs_all = !job.has_script()
            || settings.scripts.flags.defer_batch
            || job.request().wait_all_nodes.unwrap_or(settings.power.sbatch_waits);
        if needs_all { !booting.is_empty() } else { booting.contains(0) }
    }

    /// For a run that has just been saved. The next job is placed knowing which nodes this one wakes.
    pub(crate) fn claim_power(&mut self, id: JobId) {
        let Some(job) = self.jobs.get(id).cloned() else { return };
        let Some(run) = job.run() else { return };
        let powers_down = self.nodes.saves_power
            && self.site().pool(&run.partition).is_some_and(|pool| pool.partition.power_down_on_idle);
        if !powers_down && !run.has_booting_nodes() {
            return;
        }
        let mut nodes: Vec<NodeIndex> = self.nodes.inventory.known(run.held().map(|(_, it)| &it.node)).ones().collect();
        for node in &nodes {
            self.change_node(*node, |state| {
                if powers_down && !state.status.power.is_asked_down() {
                    state.status.make_mut().power.request = Some(PowerRequest::Down);
                }
            });
        }
        nodes.retain(|node| self.nodes.state(*node).status.is_up() && !self.switch_features_for(&job, *node));
        if self.reboots_for(&job) {
            nodes.iter().for_each(|node| self.begin_powering_up(*node));
            match self.nodes.saves_power {
                true => self.call(PowerProgram::Resume, nodes),
                false => nodes.into_iter().for_each(|node| self.order_reboot(node)),
            }
        }
    }

    pub(crate) fn jobs_on_awaiting(&self, node: NodeIndex) -> (Vec<JobId>, Vec<JobId>) {
        let name = self.nodes.name(node);
        let awaits =
            |id: &JobId| self.jobs.get(*id).and_then(|job| job.run()).is_some_and(|it| it.awaits_boot_of(&name));
        self.nodes.jobs_on(node).into_iter().partition(awaits)
    }

    /// The node is up.
    pub(super) fn release_jobs_on(&mut self, node: NodeIndex) {
        let name = self.nodes.name(node);
        for id in self.jobs_on_awaiting(node).0 {
            if !self.jobs.copy(id).is_some_and(|job| self.switch_features_for(&job, node)) {
                self.node_has_booted(id, &name);
            }
        }
    }

    fn node_has_booted(&mut self, id: JobId, node: &Name) {
        let Some(mut job) = self.jobs.copy(id) else { return };
        let Some(run) = job.run_mut() else { return };
        if let Some((prologs, position)) = run.prologs.as_mut().zip(run.allocation.position(node)) {
            prologs.booting.remove(position);
        }
        self.save_boot_progress(job);
    }

    /// For a job that may have given up the nodes that it waited for.
    pub(crate) fn review_boots(&mut self, id: JobId) {
        if let Some(job) = self.jobs.get(id).filter(|job| job.run().is_some_and(Run::awaits_boot)) {
            self.save_boot_progress(Job::clone(job));
        }
    }

    fn save_boot_progress(&mut self, mut job: Job) {
        let id = job.id;
        let prologs = job.run().and_then(|run| run.prologs.as_ref());
        let begins = prologs.is_some_and(|prologs| prologs.awaits_boot && !self.holds_back(&job, &prologs.booting));
        if let (true, Phase::Running(run)) = (begins, &mut job.phase) {
            run.prologs.iter_mut().for_each(|prologs| prologs.awaits_boot = false);
            run.restart_clock(self.now);
        }
        self.save_progress(job);
        if let Some(job) = self.jobs.get(id).filter(|_| begins).cloned() {
            self.note_run_begun(&job);
        }
        self.proceed(id);
    }

    /// A job that shared the node with one that had it rebooted.
    pub(super) fn lose_jobs_of_earlier_boot(&mut self, node: NodeIndex) {
        let name = self.nodes.name(node);
        for id in self.jobs_on_awaiting(node).1 {
            self.lose_node_of(id, &name);
        }
    }

    /// To the jobs that waited for it, a node that comes up with less than they were promised has not come up.
    pub(crate) fn lose_jobs_to_invalid_boot(&mut self, node: NodeIndex) {
        let status = &self.nodes.state(node).status;
        if status.invalid && status.is_up() && !self.jobs_on_awaiting(node).0.is_empty() {
            self.lose_jobs_to_failed_boot(node);
        }
    }

    pub(crate) fn lose_jobs_to_failed_boot(&mut self, node: NodeIndex) {
        if self.settings().power.requeue_on_resume_failure {
            for id in self.jobs_on_awaiting(node).0 {
                let has_not_begun = |job: &Job| job.is_batch() && job.run().is_some_and(Run::awaits_boot);
                let Some(mut job) = self.jobs.copy(id).filter(has_not_begun) else { continue };
                job.run_mut().into_iter().for_each(|run| run.trail.failed_node = Some(self.nodes.name(node)));
                self.end(job, Outcome::Requeued, None);
            }
        }
        self.lose_jobs_on(node);
    }
}
