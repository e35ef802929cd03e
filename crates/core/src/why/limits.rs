//! Which limit a job waits for, whose it is, and who uses it up.

use std::collections::BTreeMap;

use sluice_model::accounting::admin::{Holder, Setting};
use sluice_model::accounting::{Breach, CountLimit, Limit, Meter, Scope, TresLimit};
use sluice_model::grammar::{Megabytes, TimeLimit};
use sluice_model::message::JobView;
use sluice_model::prose::{counted, listed};
use sluice_model::{Job, Name, QosId, TresKind};
use sluice_scheduler::Bound;

use crate::{Caller, Cluster};

/// `4` or `16G`.
fn amount(kind: &TresKind, amount: u64) -> String {
    if *kind == TresKind::Memory { Megabytes(amount).to_string() } else { amount.to_string() }
}

/// As `sacctmgr` sets it.
fn setting(Bound { scope, limit, most }: &Bound) -> String {
    let holder = if matches!(scope, Scope::Association(_)) { Holder::Association } else { Holder::Qos };
    match limit {
        Limit::Count(count @ (CountLimit::GroupWall | CountLimit::WallPerJob)) if *most > 0 => {
            let time = TimeLimit::minutes((*most).try_into().unwrap_or(u32::MAX));
            format!("{}={time}", Setting::Count(*count, None).key(holder))
        }
        Limit::Count(count) => format!("{}={most}", Setting::Count(*count, None).key(holder)),
        Limit::Tres(limit, kind) => {
            format!("{}={}={}", Setting::Tres(*limit, Vec::new()).key(holder), kind.name(), amount(kind, *most))
        }
    }
}

impl Cluster {
    /// Under each partition and QOS that the job may run in.
    pub(super) fn bounds_of(&self, job: &Job) -> Vec<Bound> {
        let site = self.site();
        let terms = self.pools_of(job).flat_map(|pool| site.all_terms(job.request(), job.owner().uid, pool));
        terms.flat_map(|terms| terms.bounds(&site)).collect()
    }

    pub(super) fn words_for_limit(&self, caller: &Caller, view: &JobView, breach: &Breach) -> Vec<String> {
        let parts = [&view.job].into_iter().chain(self.components_of(&view.job));
        let bound = parts.flat_map(|part| self.bounds_of(part)).find(|bound| bound.breach() == *breach);
        let whose = self.words_for_scope(breach.scope, &view.job);
        let Some(bound) = bound.filter(|_| self.oversees(caller, &view.job) || !self.settings().private_data.usage)
        else {
            return vec![format!("It is over a limit: {breach}.")];
        };
        let mut sentences = vec![format!("It is over a limit of {whose}: {}.", setting(&bound))];
        sentences.extend(match &bound.limit {
            Limit::Count(CountLimit::WallPerJob | CountLimit::GroupWall) => {
                Some(format!("Its time limit is {}.", view.time_limit))
            }
            Limit::Count(_) => None,
            Limit::Tres(limit, kind) => {
                use TresLimit::*;
                let is_timed = !matches!(limit, Group | PerJob | PerNode | PerUser | PerAccount | LeastPerJob);
                let time = if is_timed { format!(" for {}", view.time_limit) } else { String::new() };
                Some(format!("It asks for {}={}{time}.", kind.name(), amount(kind, view.requested_tres.amount(kind))))
            }
        });
        if self.shows_usage_in(caller, bound.scope) {
            sentences.extend(self.words_for_use(caller, &bound));
        }
        sentences
    }

    fn words_for_scope(&self, scope: Scope, job: &Job) -> String {
        let qos = |id: QosId| self.registry.qos(id).map(|qos| qos.name.clone()).unwrap_or_default();
        match scope {
            Scope::Association(id) => match self.registry.association(id).map(|it| (&it.user, &it.account)) {
                Some((Some(user), account)) => format!("{user} in account {account}"),
                Some((None, account)) => format!("account {account}"),
                None => "its association".into(),
            },
            Scope::Qos(id) => format!("QOS {}", qos(id)),
            Scope::QosOfUser(id, _) => format!("QOS {} for {}", qos(id), job.owner().name),
            Scope::QosOfAccount(id, _) => {
                format!("QOS {} for account {}", qos(id), job.request().account.as_deref().unwrap_or_default())
            }
        }
    }

    /// As `scontrol show assoc_mgr` does.
    fn shows_usage_in(&self, caller: &Caller, scope: Scope) -> bool {
        match scope {
            Scope::Association(id) | Scope::QosOfAccount(_, id) => {
                self.registry.association(id).is_some_and(|it| self.shows_usage_of(caller, it))
            }
            Scope::Qos(_) => true,
            Scope::QosOfUser(_, user) => {
                user == caller.uid() || caller.is_operator() || !self.settings().private_data.usage
            }
        }
    }

    fn words_for_use(&self, caller: &Caller, bound: &Bound) -> Vec<String> {
        use TresLimit::*;
        let tally = self.accounts.tallies.of(bound.scope);
        let jobs = counted(tally.runs.len() as u64, "running job");
        let used = |meter: &Meter| (self.site().used(bound.scope, meter) / 60.0).round();
        let (total, kind) = match &bound.limit {
            Limit::Count(CountLimit::GroupJobs | CountLimit::JobsPerUser | CountLimit::JobsPerAccount) => {
                (format!("In use: {jobs}"), None)
            }
            Limit::Tres(Group | PerUser | PerAccount, kind) => {
                (format!("In use: {}={} by {jobs}", kind.name(), amount(kind, tally.held(kind))), Some(kind))
            }
            Limit::Tres(GroupRunMinutes | RunMinutesPerUser | RunMinutesPerAccount, kind) => {
                let minutes = tally.minutes_ahead(&Meter::Tres(kind.clone()), self.now).round();
                (format!("In use: {minutes} {}-minutes still ahead of {jobs}", kind.name()), Some(kind))
            }
            Limit::Tres(GroupMinutes, kind) => (
                format!("Used so far: {} {}-minutes, with {jobs}", used(&Meter::Tres(kind.clone())), kind.name()),
                Some(kind),
            ),
            Limit::Count(CountLimit::GroupWall) => {
                (format!("Used so far: {} minutes, with {jobs}", used(&Meter::Wall)), None)
            }
            _ => return Vec::new(),
        };
        let mut sentences = vec![total + "."];
        if caller.is_operator() || !(self.settings().private_data.usage || self.settings().private_data.jobs) {
            let mut by_user = BTreeMap::<&Name, u64>::new();
            for job in tally.runs.iter().filter_map(|id| self.jobs.get(*id)) {
                let share = kind.zip(job.run()).map_or(1, |(kind, run)| run.bill.tres.amount(kind));
                let sum = by_user.entry(&job.owner().name).or_default();
                *sum = sum.saturating_add(share);
            }
            let mut by_user: Vec<_> = by_user.into_iter().filter(|(_, share)| *share > 0).collect();
            by_user.sort_by_key(|(_, share)| std::cmp::Reverse(*share));
            let words = |(user, share): &(&Name, u64)| match kind {
                Some(kind) => format!("{user} has {}={}", kind.name(), amount(kind, *share)),
                None => format!("{user} has {}", counted(*share, "job")),
            };
            sentences
                .extend((!by_user.is_empty()).then(|| format!("Of those, {}.", listed(by_user.iter().map(words)))));
        }
        sentences
    }
}
