//! `strigger`. An event pulls a trigger, which fires when its offset has passed. What happens meanwhile joins in.

use std::time::Duration;

use imbl::{OrdMap, OrdSet};
use sluice_model::grammar::HostList;
use sluice_model::{
    Cause, Drain, Job, JobId, Name, NodeStatus, Phase, RecordKey, Refusal, Shared, Text, Timestamp, Trigger,
    TriggerEvents as Events, TriggerFilter, TriggerRequest, Uid, User,
};
use sluice_scheduler::NodeIndex;

use crate::state::Timer;
use crate::verbs::vet::check_length;
use crate::{Caller, Cluster, Effect, Role};

const MOST_TRIGGERS: usize = 100_000;
/// Each change of a node is held against all of these.
const MOST_WATCHFUL: usize = 1000;
/// The shortest pause between two searches for idle nodes.
const IDLE_PAUSE: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, Default)]
pub(crate) struct Triggers {
    pub all: OrdMap<u32, Shared<Trigger>>,
    of_jobs: OrdSet<(JobId, u32)>,
    /// Those that wait for more than a job's time limit or end.
    watchful: OrdSet<u32>,
}

#[derive(Clone, Debug)]
pub struct TriggerCall {
    pub id: u32,
    pub user: Shared<User>,
    pub program: Text,
    /// The job's id, or the nodes.
    pub argument: Option<String>,
}

pub(crate) fn set(cluster: &mut Cluster, caller: &Caller, mut request: TriggerRequest) -> Result<(), Refusal> {
    let settings = cluster.settings();
    let can_change_user = settings.slurm_user.as_str() == "root";
    let is_allowed = match caller.role {
        Role::Root => can_change_user || caller.uid() != Uid::ROOT,
        _ => can_change_user && settings.hooks.allows_user_triggers,
    };
    if !settings.hooks.allows_triggers {
        return Err(Cause::Disabled.into());
    } else if !is_allowed {
        return Err(Cause::AccessDenied.into());
    }
    check_length("The program", &request.program)?;
    if request.events.is_empty() || !request.program.starts_with(b"/") || request.program.contains(&0) {
        return Err(Cause::InvalidArgument.into());
    }
    let inventory = &cluster.nodes.inventory;
    if let Some(hosts) = &mut request.nodes {
        *hosts = inventory.host_list(&inventory.named(hosts).or(Err(Cause::InvalidNodeName))?);
    }
    match request.job.map(|id| cluster.jobs.get(id).filter(|job| cluster.shows(caller, job))) {
        Some(None) => return Err(Cause::InvalidJobId.into()),
        Some(Some(job)) if job.has_ended() => return Err(Cause::AlreadyDone.into()),
        None if request.events.intersects(Events::OF_JOBS) => return Err(Cause::InvalidJobId.into()),
        None if !cluster.sees_nodes(caller) => return Err(Cause::AccessDenied.into()),
        _ => {}
    }
    let triggers = &cluster.triggers;
    let peers = request.job.map_or_else(|| triggers.watchful.iter().copied().collect(), |job| triggers.of_job(job));
    if peers
        .iter()
        .filter_map(|id| triggers.all.get(id))
        .any(|it| it.request == request && it.owner.uid == caller.uid())
    {
        return Err(Cause::DuplicateTrigger.into());
    }
    let is_watchful = !Events::OF_JOBS.contains(request.events);
    if triggers.all.len() >= MOST_TRIGGERS || (is_watchful && triggers.watchful.len() >= MOST_WATCHFUL) {
        let limits = format!("There can be {MOST_TRIGGERS} triggers, and {MOST_WATCHFUL} for nodes and daemons");
        return Err(Cause::QueueFull.because(limits));
    }
    cluster.counters.last_trigger = cluster.counters.last_trigger.wrapping_add(1);
    cluster.changed(RecordKey::Counters);
    let (id, owner) = (cluster.counters.last_trigger, caller.user.clone());
    cluster.save_trigger(Trigger { id, owner, request, pulled: None, last_fired: None });
    Ok(())
}

pub(crate) fn clear(cluster: &mut Cluster, caller: &Caller, filter: TriggerFilter) -> Result<(), Refusal> {
    let found: Vec<_> = cluster.triggers.all.values().filter(|it| filter.passes(it)).cloned().collect();
    let own: Vec<_> = found.iter().filter(|it| caller.role == Role::Root || it.owner.uid == caller.uid()).collect();
    if own.is_empty() {
        return Err(if found.is_empty() { Cause::NoSuchTrigger } else { Cause::AccessDenied }.into());
    }
    own.into_iter().for_each(|trigger| cluster.delete_trigger(trigger.id));
    Ok(())
}

impl Triggers {
    fn of_job(&self, job: JobId) -> Vec<u32> {
        self.of_jobs.range((job, 0)..=(job, u32::MAX)).map(|(_, id)| *id).collect()
    }

    fn waiting_for(&self, events: Events) -> Vec<Shared<Trigger>> {
        let watchful = self.watchful.iter().filter_map(|id| self.all.get(id));
        watchful.filter(|it| it.request.events.intersects(events)).cloned().collect()
    }
}

fn after_offset(time: Timestamp, offset: i16) -> Timestamp {
    let length = Duration::from_secs(offset.unsigned_abs().into());
    if offset < 0 { time.minus(length) } else { time + length }
}

impl Cluster {
    /// Under `PrivateData`, users see only their own.
    pub fn list_triggers<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = Shared<Trigger>> + Send {
        let private = self.settings().private_data;
        let sees_all = caller.is_operator() || !(private.jobs || private.nodes);
        self.triggers.all.values().filter(move |it| sees_all || it.owner.uid == caller.uid()).cloned()
    }

    fn save_trigger(&mut self, trigger: Trigger) {
        self.changed(RecordKey::Trigger(trigger.id));
        self.keep_trigger(trigger.into());
    }

    /// Once the jobs are there.
    pub(crate) fn keep_trigger(&mut self, trigger: Shared<Trigger>) {
        let Trigger { id, request, .. } = &*trigger;
        self.triggers.of_jobs.extend(request.job.map(|job| (job, *id)));
        self.triggers.watchful.extend((!Events::OF_JOBS.contains(request.events)).then_some(*id));
        self.set_trigger_timer(&trigger);
        self.triggers.all.insert(trigger.id, trigger);
    }

    fn set_trigger_timer(&mut self, trigger: &Trigger) {
        let first_search = || {
            self.timers.due(Timer::Trigger(trigger.id)).filter(|due| *due > self.now).unwrap_or(self.now + IDLE_PAUSE)
        };
        let search = trigger.request.events.contains(Events::IDLE).then(first_search);
        let due = [trigger.pulled.as_ref().map(|(due, _)| *due), self.time_warning(trigger), search];
        self.timers.set(Timer::Trigger(trigger.id), due.into_iter().flatten().min());
    }

    /// For `--time`. It comes once, unless the limit is raised.
    fn time_warning(&self, trigger: &Trigger) -> Option<Timestamp> {
        let job = self.jobs.get(trigger.request.job.filter(|_| trigger.request.events.contains(Events::TIME))?)?;
        let Phase::Running(run) = &job.phase else { return None };
        let due = after_offset(run.time_is_up().filter(|_| run.suspended_since.is_none())?, trigger.request.offset);
        trigger.last_fired.is_none_or(|fired| fired < due).then_some(due)
    }

    fn delete_trigger(&mut self, id: u32) {
        let job = self.triggers.all.remove(&id).and_then(|trigger| trigger.request.job);
        job.into_iter().for_each(|job| _ = self.triggers.of_jobs.remove(&(job, id)));
        self.triggers.watchful.remove(&id);
        self.timers.set(Timer::Trigger(id), None);
        self.changed(RecordKey::Trigger(id));
    }

    fn pull(&mut self, id: u32, node: Option<Name>) {
        // Taken out, so that it is not copied for each of many nodes.
        let Some(mut trigger) = self.triggers.all.remove(&id) else { return };
        let due = after_offset(self.now, trigger.request.offset);
        trigger.make_mut().pulled.get_or_insert((due, Vec::new())).1.extend(node);
        self.changed(RecordKey::Trigger(id));
        self.keep_trigger(trigger);
    }

    /// For what happens to the daemons, or to the cluster as a whole.
    pub fn pull_triggers(&mut self, events: Events) {
        self.triggers.waiting_for(events).into_iter().for_each(|trigger| self.pull(trigger.id, None));
    }

    pub(crate) fn pull_node_triggers(&mut self, node: NodeIndex, events: Events) {
        if events.is_empty() || self.triggers.watchful.is_empty() {
            return;
        }
        let name = self.nodes.name(node);
        let concerned = self.triggers.waiting_for(events).into_iter().filter(|it| self.is_about(&it.request, &name));
        concerned.map(|it| it.id).collect::<Vec<_>>().into_iter().for_each(|id| self.pull(id, Some(name.clone())));
    }

    fn is_about(&self, request: &TriggerRequest, node: &Name) -> bool {
        let has_it = |job| self.jobs.get(job).and_then(|job| job.run()?.allocation.position(node)).is_some();
        request.job.is_none_or(has_it)
            && request.nodes.as_ref().is_none_or(|nodes| nodes.iter().any(|name| name == node.as_str()))
    }

    pub(crate) fn follow_node_with_triggers(&mut self, node: NodeIndex, before: &NodeStatus, after: &NodeStatus) {
        let begins_to_drain = before.drain.is_none() && after.drain.is_some();
        let is_out = |status: &NodeStatus| status.down.is_some() || status.drain.is_some();
        let mut events = Events::empty();
        events.set(Events::DOWN, before.down.is_none() && after.down.is_some());
        events.set(Events::UP, before.down.is_some() && after.down.is_none());
        events.set(Events::FAIL, before.drain != after.drain && after.drain == Some(Drain::Fail));
        events.set(Events::RESUME, is_out(before) && !is_out(after));
        events.set(if self.nodes.has_jobs(node) { Events::DRAINING } else { Events::DRAINED }, begins_to_drain);
        self.pull_node_triggers(node, events);
    }

    /// For a job that has just been saved.
    pub(crate) fn follow_job_with_triggers(&mut self, before: Option<&Job>, after: &Job) {
        if self.triggers.all.is_empty() {
            return;
        }
        if let Some(run) = before.filter(|job| !job.has_ended()).and_then(Job::run) {
            let all = || (0..run.allocation.nodes.len() as u32).collect();
            let left = after.run().map_or_else(all, |now| now.released.clone()).difference(&run.released);
            for share in left.iter().filter_map(|position| run.allocation.nodes.get(position as usize)) {
                let is_drained =
                    |node: &_| self.nodes.state(*node).status.drain.is_some() && !self.nodes.has_jobs(*node);
                let drained = self.nodes.inventory.find(&share.node).filter(is_drained);
                drained.into_iter().for_each(|node| self.pull_node_triggers(node, Events::DRAINED));
            }
        }
        let has_just_ended = after.has_ended() && !before.is_some_and(Job::has_ended);
        for id in self.triggers.of_job(after.id) {
            let Some(trigger) = self.triggers.all.get(&id).cloned() else { continue };
            let warning = self.timers.due(Timer::Trigger(id)).filter(|_| trigger.request.events.contains(Events::TIME));
            let has_timed_out = after.ending().is_some_and(|it| it.outcome == sluice_model::Outcome::TimeLimit);
            if (has_just_ended && trigger.request.events.contains(Events::FINI)) || (has_timed_out && warning.is_some())
            {
                self.pull(id, None);
            } else if after.has_ended() && trigger.pulled.is_none() {
                self.delete_trigger(id);
            } else {
                self.set_trigger_timer(&trigger);
            }
        }
    }

    pub(crate) fn look_at_trigger(&mut self, id: u32) {
        let Some(mut trigger) = self.triggers.all.get(&id).map(|it| Trigger::clone(it)) else { return };
        let pulled = trigger.pulled.take_if(|(due, _)| *due <= self.now).map(|(_, nodes)| nodes);
        let is_time = self.time_warning(&trigger).is_some_and(|due| due <= self.now);
        let idle = self.newly_idle(&trigger);
        if pulled.is_none() && !is_time && idle.is_empty() {
            let due = trigger.pulled.as_ref().map(|(due, _)| *due).into_iter().chain(self.time_warning(&trigger));
            let search = trigger.request.events.contains(Events::IDLE).then_some(self.now + IDLE_PAUSE);
            return self.timers.set(Timer::Trigger(id), due.chain(search).min());
        }
        let inventory = &self.nodes.inventory;
        let nodes: HostList = inventory.host_list(&inventory.known(pulled.iter().flatten().chain(&idle)));
        let argument =
            trigger.request.job.map(|job| job.to_string()).or((!nodes.is_empty()).then(|| nodes.to_string()));
        let (user, program) = (trigger.owner.clone(), trigger.request.program.clone());
        self.emit(Effect::RunTrigger(TriggerCall { id, user, program, argument }.into()));
        let has_subject = trigger.request.job.is_none_or(|job| self.jobs.get(job).is_some_and(|job| !job.has_ended()));
        match trigger.request.is_permanent && has_subject {
            true => self.save_trigger(Trigger { last_fired: Some(self.now), ..trigger }),
            false => self.delete_trigger(id),
        }
    }

    /// Those that have been idle for the offset, and had not been when it last fired.
    fn newly_idle(&self, trigger: &Trigger) -> Vec<Name> {
        let is_new = |node: &NodeIndex| {
            let due = after_offset(self.nodes.state(*node).last_busy, trigger.request.offset.max(0));
            let is_idle = self.nodes.ready.contains(*node) && !self.nodes.has_jobs(*node);
            is_idle && due <= self.now && trigger.last_fired.is_none_or(|fired| fired < due)
        };
        let searched = if trigger.request.events.contains(Events::IDLE) { self.nodes.indices() } else { 0..0 };
        let idle = searched.filter(is_new).map(|node| self.nodes.name(node));
        idle.filter(|name| self.is_about(&trigger.request, name)).collect()
    }
}
