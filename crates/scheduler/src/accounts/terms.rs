//! The association and the two QOS that a job would run under in one partition, and the bounds that they set.
//!
//! The first to set a limit wins: the partition's QOS, the job's, the user's association, and the accounts above it.
//! `OverPartQOS` swaps the first two. An account's group limits hold beside those of the associations beneath it.

use sluice_model::accounting::{Association, CountLimit, Limit, Limits, Qos, QosFlags, Scope, TresLimit, Waivers};
use sluice_model::grammar::TimeLimit;
use sluice_model::{Job, JobRequest, Name, QosId, Reason, Run, Uid};

use super::Bound;
use crate::bid::Obstacle;
use crate::{Pool, Shape, Site, Wake};

/// Each in the order in which Slurm looks at them, which decides the reason of a job that is over several.
const COUNTS: [CountLimit; 12] = {
    use CountLimit::*;
    [
        GroupJobs,
        GroupWall,
        JobsPerAccount,
        JobsPerUser,
        WallPerJob,
        GroupSubmitted,
        SubmittedPerAccount,
        SubmittedPerUser,
        GroupAccruing,
        AccruingPerAccount,
        AccruingPerUser,
        PriorityToReserve,
    ]
};
const AMOUNTS: [TresLimit; 11] = {
    use TresLimit::*;
    [
        GroupMinutes,
        Group,
        GroupRunMinutes,
        RunMinutesPerAccount,
        RunMinutesPerUser,
        MinutesPerJob,
        PerJob,
        PerNode,
        LeastPerJob,
        PerAccount,
        PerUser,
    ]
};

#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub association: Option<&'a Association>,
    pub qos: Option<&'a Qos>,
    pub partition_qos: Option<&'a Qos>,
    request: &'a JobRequest,
    user: Uid,
    pool: &'a Pool,
}

/// Whose jobs a limit counts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Group,
    Account,
    User,
    Job,
}

fn reach(limit: &Limit) -> Reach {
    use {CountLimit as C, TresLimit as T};
    match limit {
        Limit::Count(C::GroupJobs | C::GroupAccruing | C::GroupSubmitted | C::GroupWall)
        | Limit::Tres(T::Group | T::GroupMinutes | T::GroupRunMinutes, _) => Reach::Group,
        Limit::Count(C::JobsPerAccount | C::AccruingPerAccount | C::SubmittedPerAccount)
        | Limit::Tres(T::PerAccount | T::RunMinutesPerAccount, _) => Reach::Account,
        Limit::Count(C::JobsPerUser | C::AccruingPerUser | C::SubmittedPerUser)
        | Limit::Tres(T::PerUser | T::RunMinutesPerUser, _) => Reach::User,
        Limit::Count(C::WallPerJob | C::PriorityToReserve)
        | Limit::Tres(T::PerJob | T::PerNode | T::MinutesPerJob | T::LeastPerJob, _) => Reach::Job,
    }
}

fn in_order(limits: &Limits) -> impl Iterator<Item = (Limit, u64)> {
    let counts = COUNTS.into_iter().filter_map(move |limit| Some((Limit::Count(limit), *limits.counts.get(&limit)?)));
    let amounts = AMOUNTS.into_iter().filter_map(move |limit| Some((limit, limits.tres.get(&limit)?)));
    counts.chain(
        amounts.flat_map(|(limit, tres)| tres.iter().map(move |(kind, most)| (Limit::Tres(limit, kind.clone()), most))),
    )
}

/// A QOS's count of jobs for each account also takes the place of an association's for its user.
fn replaces(earlier: &Limit, of_association: &Limit) -> bool {
    use CountLimit::*;
    earlier == of_association
        || matches!(
            (earlier, of_association),
            (Limit::Count(JobsPerAccount), Limit::Count(JobsPerUser))
                | (Limit::Count(SubmittedPerAccount), Limit::Count(SubmittedPerUser))
                | (Limit::Count(AccruingPerAccount), Limit::Count(AccruingPerUser))
        )
}

impl<'a> Site<'a> {
    pub fn has_registry(&self) -> bool {
        self.settings.enforcement.has_registry && self.registry.entries().next().is_some()
    }

    pub fn association_of(&self, request: &JobRequest) -> Option<&'a Association> {
        self.registry.association(request.charge.association?).map(|it| &**it)
    }

    pub fn qos(&self, id: QosId) -> Option<&'a Qos> {
        self.registry.qos(id).map(|it| &**it)
    }

    pub fn qos_of(&self, pool: &Pool) -> Option<&'a Qos> {
        self.registry.qos_named(&pool.partition.qos.as_ref()?.to_lowercase()).map(|it| &**it)
    }

    /// The names of the job's account and of those above it.
    pub fn accounts_of(&self, request: &JobRequest) -> Vec<Name> {
        let settings = self.settings;
        let own =
            request.account.as_ref().and_then(|name| self.registry.find(&settings.cluster_name, name, None, None));
        match own.filter(|_| settings.enforcement.associations) {
            Some(own) => self.registry.lineage(own).map(|it| it.account.clone()).collect(),
            None => request.account.iter().cloned().collect(),
        }
    }

    /// One for each QOS that the job may run under, the best first. There is always one.
    pub fn all_terms(
        &self,
        request: &'a JobRequest,
        user: Uid,
        pool: &'a Pool,
    ) -> impl Iterator<Item = Terms<'a>> + use<'a> {
        let (site, first) = (*self, self.terms(request, user, pool));
        std::iter::once(first)
            .chain(request.charge.qos.iter().skip(1).map(move |id| Terms { qos: site.qos(*id), ..first }))
    }

    pub fn terms(&self, request: &'a JobRequest, user: Uid, pool: &'a Pool) -> Terms<'a> {
        let qos = request.charge.qos.first().and_then(|id| self.qos(*id));
        Terms { association: self.association_of(request), qos, partition_qos: self.qos_of(pool), request, user, pool }
    }

    pub fn terms_of_run(&self, job: &'a Job, run: &Run) -> Option<Terms<'a>> {
        let qos = run.bill.qos.as_ref().and_then(|(id, _)| self.qos(*id));
        let partition_qos = run.bill.partition_qos.and_then(|id| self.qos(id));
        Some(Terms { qos, partition_qos, ..self.terms(job.request(), job.owner().uid, self.pool(&run.partition)?) })
    }
}

impl<'a> Terms<'a> {
    /// Those of the job's own QOS.
    pub fn flags(&self) -> QosFlags {
        self.qos.map(|qos| qos.flags).unwrap_or_default()
    }

    /// In order of precedence.
    pub fn both_qos(&self) -> impl Iterator<Item = &'a Qos> + use<'a> {
        let of_partition = self.partition_qos.filter(|it| self.qos.is_none_or(|own| own.id != it.id));
        let is_first = self.flags().contains(QosFlags::OVER_PART_QOS);
        (if is_first { [self.qos, of_partition] } else { [of_partition, self.qos] }).into_iter().flatten()
    }

    pub fn shape(&self, site: &Site<'a>) -> Shape<'a> {
        let mut shape = Shape::with_leeway(&self.request.resources, self.user, self.pool, site.settings, self.flags());
        if self.request.reboot {
            // No other job would survive on its nodes.
            (shape.unit, shape.sharers) = (sluice_config::AllocationUnit::Node, None);
        }
        shape.exposure = site.accounts.ranking.exposure(self.qos.map(|qos| qos.id));
        shape
    }

    /// The limits on counts come before those on amounts.
    pub fn bounds(&self, site: &Site) -> Vec<Bound> {
        let waivers = self.request.charge.waivers;
        if !site.settings.enforcement.limits || waivers.contains(Waivers::EVERY_LIMIT) {
            return Vec::new();
        }
        let mut bounds = Vec::new();
        self.both_qos().for_each(|qos| self.add_bounds_of_qos(qos, &mut bounds, site));
        self.association.into_iter().for_each(|own| self.add_bounds_of_associations(own, &mut bounds, site));
        bounds.retain(|bound| !waivers.intersects(waiver_for(&bound.limit)));
        bounds.sort_by_key(|bound| matches!(bound.limit, Limit::Tres(..)));
        bounds
    }

    fn add_bounds_of_qos(&self, qos: &Qos, bounds: &mut Vec<Bound>, site: &Site) {
        use TresLimit::*;
        let is_own = self.qos.is_some_and(|own| own.id == qos.id);
        let whole = qos.flags.contains(QosFlags::RELATIVE).then(|| match is_own {
            true => site.tres_of_cluster(),
            false => site.tres_of_pool(self.pool),
        });
        for (limit, most) in in_order(&qos.limits) {
            let scope = match (reach(&limit), self.association.and_then(|it| it.parent)) {
                (Reach::Group | Reach::Job, _) => Scope::Qos(qos.id),
                (Reach::User, _) => Scope::QosOfUser(qos.id, self.user),
                (Reach::Account, Some(account)) => Scope::QosOfAccount(qos.id, account),
                (Reach::Account, None) => continue,
            };
            let most = match (&limit, &whole) {
                (Limit::Tres(Group | PerJob | PerNode | PerUser | PerAccount | LeastPerJob, kind), Some(whole)) => {
                    (u128::from(whole.amount(kind)) * u128::from(most.min(100)) / 100) as u64
                }
                _ => most,
            };
            let bound = Bound { scope, limit, most };
            if (is_own || !bound.is_on_accruing()) && bounds.iter().all(|earlier| earlier.limit != bound.limit) {
                bounds.push(bound);
            }
        }
    }

    fn add_bounds_of_associations(&self, own: &Association, bounds: &mut Vec<Bound>, site: &Site) {
        let (of_qos, factor) = (bounds.len(), self.both_qos().find_map(|qos| qos.limit_factor).filter(|it| *it > 0.0));
        for association in site.registry.lineage(own) {
            for (limit, most) in in_order(&association.limits) {
                let is_group = reach(&limit) == Reach::Group;
                let earlier = if is_group { &bounds[..of_qos] } else { &bounds[..] };
                if !earlier.iter().any(|earlier| replaces(&earlier.limit, &limit)) {
                    let scaled =
                        factor.filter(|_| matches!(limit, Limit::Tres(..))).map(|it| (most as f64 * it) as u64);
                    let scope = Scope::Association(if is_group { association.id } else { own.id });
                    bounds.push(Bound { scope, limit, most: scaled.unwrap_or(most) });
                }
            }
        }
    }

    /// A job that names no time limit gets the longest that it may have.
    pub fn time_limit(&self, bounds: &[Bound]) -> TimeLimit {
        let (request, partition) = (self.request, &self.pool.partition);
        let wall = bounds.iter().find(|bound| bound.limit == Limit::Count(CountLimit::WallPerJob));
        let wall = wall.map(|it| TimeLimit::minutes(it.most.clamp(1, u32::MAX.into()) as u32));
        let is_lifted = self.flags().contains(QosFlags::PARTITION_TIME_LIMIT);
        let ceiling = if is_lifted { TimeLimit::Unlimited } else { partition.max_time };
        let longest = wall.map_or(ceiling, |wall| wall.min(ceiling));
        let default = partition.default_time.unwrap_or(if wall.is_some() { ceiling } else { partition.max_time });
        let asked = request.time_limit.unwrap_or(wall.map_or(default, |wall| wall.min(default)));
        request.time_min.map_or(asked, |least| asked.min(longest).max(least))
    }

    /// `AllowQos`, `AllowAccounts` and their opposites.
    pub fn partition_bar(&self, site: &Site) -> Option<Reason> {
        let (enforcement, partition) = (site.settings.enforcement, &self.pool.partition);
        let is_shut_out = |qos: &&Qos| enforcement.qos && !partition.qos_access.admits(std::slice::from_ref(&qos.name));
        if let Some(qos) = self.qos.filter(is_shut_out) {
            return Some(Reason::QosNotAllowed(partition.name.clone(), partition.qos_access.clone(), qos.name.clone()));
        }
        let has_lists = enforcement.associations && partition.accounts != Default::default();
        (has_lists && !partition.accounts.admits(&site.accounts_of(self.request))).then_some(Reason::PartitionConfig)
    }

    /// What keeps the job from running on these terms, whatever it asks for.
    pub(crate) fn bar(&self, site: &Site) -> Option<Obstacle> {
        let enforcement = site.settings.enforcement;
        if !enforcement.associations {
            return None;
        }
        let Some(association) = self.association else { return Some((Wake::Configuration, Reason::InvalidAccount)) };
        let is_granted = |qos: &Qos| {
            self.request.charge.waivers.contains(Waivers::QOS)
                || site.registry.allowed_qos(association).contains(&qos.id)
        };
        // To run without the limits of a partition's QOS that is missing would be to weaken them.
        let lacks_limits = enforcement.limits && self.pool.partition.qos.is_some() && self.partition_qos.is_none();
        if lacks_limits || (enforcement.qos && !self.qos.is_some_and(is_granted)) {
            return Some((Wake::Configuration, Reason::InvalidQos));
        }
        let threshold = self.qos.filter(|qos| qos.flags.contains(QosFlags::ENFORCE_USAGE_THRESHOLD));
        let factor = site.accounts.ranking.share_of(association.id).factor;
        if threshold.and_then(|qos| qos.usage_threshold).zip(factor).is_some_and(|(least, factor)| factor < least) {
            return Some((Wake::AnyLimit, Reason::UsageThreshold));
        }
        self.partition_bar(site).map(|reason| (Wake::Configuration, reason))
    }
}

fn waiver_for(limit: &Limit) -> Waivers {
    match limit {
        Limit::Count(CountLimit::WallPerJob) | Limit::Tres(TresLimit::MinutesPerJob, _) => Waivers::TIME,
        Limit::Tres(TresLimit::PerJob | TresLimit::PerNode | TresLimit::LeastPerJob, _) => Waivers::SIZE,
        _ => Waivers::empty(),
    }
}
