//! When a step is measured: by the clock, for `sstat`, and at its end.

use std::time::Instant;

use sluice_model::grammar::Profile;
use sluice_model::message::launch::Measurement;
use sluice_model::{EndCause, Shared, Usage};

use super::step::Step;
use crate::channel::{Word, Work};
use crate::usage::{Allowance, Meter, Recorder};

impl Step<'_> {
    /// With a `JobAcctGatherType`, this is when the tasks have been launched. Without, when it is first asked for.
    pub(super) fn start_meter(&mut self) {
        let Some(allowance) = allowance(self.work).filter(|_| self.meter.is_none()) else { return };
        let tasks = self.tasks.iter().map(|&(rank, pid)| (rank, pid, self.cell.cgroup_of(rank).cloned()));
        let mut meter = Meter::new(self.site.gathering.as_ref(), &allowance, self.user, tasks);
        let is_profiled =
            self.site.profile.is_some_and(|default| allowance.profile.unwrap_or(default) != Profile::None);
        meter.recorder = is_profiled.then(|| Recorder::new(self.id, &self.site.node));
        self.meter = Some(meter);
        self.family.keep_accounts();
    }

    /// Says when it next has to be called.
    pub(super) fn sample_if_due(&mut self, now: Instant) -> Option<Instant> {
        let meter = self.meter.as_mut()?;
        self.family.take_accounts().for_each(|spent| meter.note_reaped(&spent));
        if meter.due()? > now {
            return meter.due();
        }
        let (excess, due) = (meter.sample_on_time(&self.family.members(), now), meter.due());
        self.send_profile();
        if let Some((used, limit)) = excess {
            self.remark(
                format!("StepId={} exceeded memory limit ({used} > {limit}), being killed", self.id).as_bytes(),
            );
            self.remark(b"Exceeded job memory limit");
            self.end(EndCause::Killed);
        }
        due
    }

    fn send_profile(&mut self) {
        if let Some(recorder) = self.meter.as_mut().and_then(|meter| meter.recorder.as_mut()) {
            self.uplink.send(&Word::Samples(std::mem::take(&mut recorder.lines)));
        }
    }

    pub(super) fn tell_usage(&mut self) {
        let (processes, mut usage) = (self.family.members(), Usage::default());
        if !self.tasks.is_empty() {
            self.start_meter();
        }
        if let Some(meter) = &mut self.meter {
            self.family.take_accounts().for_each(|spent| meter.note_reaped(&spent));
            meter.sample(&processes);
            usage = meter.usage(&self.site.node);
        }
        self.uplink
            .send(&Word::Measured(Measurement { usage, pids: processes.iter().map(|process| process.pid).collect() }));
    }

    /// Once its processes are gone.
    pub fn final_usage(&mut self) -> Option<Shared<Usage>> {
        // A step that was over before its first sample still gets one.
        if let Some(meter) = self.meter.as_mut().filter(|it| it.recorder.as_ref().is_some_and(Recorder::is_blank)) {
            meter.sample(&[]);
        }
        self.send_profile();
        self.meter.as_mut().filter(|_| self.site.gathering.is_some()).map(|meter| meter.usage(&self.site.node).into())
    }
}

fn allowance(work: &Work) -> Option<Allowance> {
    let (memory, gres, interval_seconds, profile) = match work {
        Work::Script(launch, _) => {
            let share = launch.job.run()?.allocation.nodes.first()?;
            (
                share.memory,
                &share.gres,
                launch.job.request().launch.sampling_interval,
                launch.job.request().extras().profile,
            )
        }
        Work::Tasks(grant, position, launch) => {
            let share = grant.layout.nodes.get(*position as usize)?;
            (share.memory, &share.gres, launch.sampling_interval, launch.profile)
        }
        Work::SiteScripts(_) => return None,
    };
    let has_gpus =
        gres.iter().any(|hold| hold.name.as_str() == sluice_model::GPU || sluice_model::is_gpu_share(&hold.name));
    Some(Allowance { memory, has_gpus, interval_seconds, profile })
}
