//! A job's priority in one partition.

use std::time::Duration;

use sluice_config::{Multifactor, Settings};
use sluice_model::accounting::Waivers;
use sluice_model::{Job, JobSpec, Name, Timestamp, Tres, TresKind};

use crate::bid::length_of;
use crate::{Pool, Shape, Site, time_limit};

/// Under `priority/basic`, Slurm counts down from here, one for each job.
const TOP_OF_BASIC: u32 = 0xffff_0000;

/// Each runs from 0 to 1, unless the site has turned that off. Without accounting, the first three are 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Factors {
    pub association: f64,
    pub fair_share: f64,
    pub qos: f64,
    pub job_size: f64,
    pub partition: f64,
    /// For each of `PriorityWeightTRES`.
    pub tres: Vec<f64>,
}

/// What a class's jobs are ordered by. It can be below 1, so that `--nice` counts where every job would show 1.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Score {
    base: f64,
    /// What the greatest age adds.
    for_age: f64,
}

impl Factors {
    pub fn new(spec: &JobSpec, pool: &Pool, weights: &Multifactor, site: &Site) -> Self {
        let shape = Shape::new(&spec.request.resources, spec.owner.uid, pool, site.settings);
        let highest = site.pools.iter().map(|pool| pool.partition.priority_job_factor).max().unwrap_or(0);
        let scale = if weights.normalises_partition { highest.max(1) } else { 1 };
        let tres = weights.tres.iter().map(|(name, _)| {
            let (asked, total) = tres_asked_and_total(name, &shape, site);
            if weights.normalises_tres { ratio(asked, total) } else { asked as f64 }
        });
        let [association, fair_share, qos] = site.account_factors(&spec.request);
        Self {
            association,
            fair_share,
            qos,
            job_size: job_size(spec, &shape, weights, site),
            partition: ratio(pool.partition.priority_job_factor.into(), scale.into()),
            tres: tres.collect(),
        }
    }

    fn weighted(&self, weights: &Multifactor) -> f64 {
        let tres = weights.tres.iter().zip(&self.tres).map(|((_, weight), factor)| weight * factor);
        let terms = [
            (weights.association, self.association),
            (weights.fair_share, self.fair_share),
            (weights.qos, self.qos),
            (weights.job_size, self.job_size),
            (weights.partition, self.partition),
        ];
        terms.into_iter().map(|(weight, factor)| f64::from(weight) * factor).chain(tres).sum()
    }
}

fn ratio(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

/// The mean of the job's shares of the cluster's nodes and of its CPUs.
fn job_size(spec: &JobSpec, shape: &Shape, weights: &Multifactor, site: &Site) -> f64 {
    let demand = shape.demand(None);
    let of_nodes = ratio(demand.nodes.max(demand.min_nodes).into(), site.inventory.specs().len() as u64);
    let of_cpus = ratio(demand.cpus.into(), site.inventory.cpus());
    let size = match weights.size_is_relative_to_time {
        true => {
            let minutes = length_of(time_limit(&spec.request, &shape.pool.partition)).as_secs() / 60;
            of_nodes.max(of_cpus) / minutes.max(1) as f64
        }
        false => of_nodes.midpoint(of_cpus),
    };
    (if weights.favours_small { 1.0 - size } else { size }).clamp(0.0, 1.0)
}

/// The total is the partition's, or for a licence, the cluster's.
fn tres_asked_and_total(name: &Name, shape: &Shape, site: &Site) -> (u64, u64) {
    let (pool, demand) = (shape.pool, shape.demand(None));
    match name.split_once('/') {
        Some(("license", licence)) => {
            let asked = shape.request.licences.iter().flat_map(|it| &it.items).find(|(name, _)| &**name == licence);
            (asked.map_or(0, |(_, count)| *count).into(), site.licence_total(licence).unwrap_or(0).into())
        }
        Some(("gres", gres)) => {
            let (name, kind) = gres.split_once(':').map_or((gres, None), |(name, kind)| (name, Some(kind)));
            let is_it =
                |it: &Name, its_kind: &Option<Name>| &**it == name && (kind.is_none() || its_kind.as_deref() == kind);
            let wants = shape.wants.each.iter().filter(|want| is_it(&want.name, &want.kind));
            let total = pool.gres.iter().filter(|((it, its_kind), _)| is_it(it, its_kind)).map(|(_, count)| *count);
            let asked = wants.map(|want| want.total(demand.min_nodes, demand.tasks));
            (asked.fold(0, u64::saturating_add), total.fold(0, u64::saturating_add))
        }
        _ => match &**name {
            "cpu" => (demand.cpus.into(), pool.cpus),
            "billing" => {
                let billing = |tres: Tres| tres.amount(&TresKind::Billing);
                (billing(shape.requested_tres(&demand)), billing(site.tres_of_pool(pool)))
            }
            "mem" => (demand.total_memory.0, pool.memory.0),
            "node" => (demand.min_nodes.into(), pool.partition.nodes.len() as u64),
            _ => (0, 0),
        },
    }
}

impl Score {
    pub fn new(spec: &JobSpec, pool: &Pool, site: &Site) -> Self {
        let Some(fixed) = spec.request.priority.map(f64::from) else { return Self::earned(spec, pool, site) };
        if spec.request.charge.waivers.contains(Waivers::PRIORITY) {
            return Self { base: fixed, for_age: 0.0 };
        }
        // Its owner must not keep a high priority through a loss of fair-share, or take it to another QOS.
        let earned = Self::earned(spec, pool, site);
        Self { base: fixed.min(earned.base + earned.for_age), for_age: 0.0 }
    }

    fn earned(spec: &JobSpec, pool: &Pool, site: &Site) -> Self {
        let request = &spec.request;
        let nice = f64::from(request.nice.unwrap_or(0));
        let Some(weights) = &site.settings.multifactor else {
            return Self { base: f64::from(TOP_OF_BASIC) - nice, for_age: 0.0 };
        };
        let plain = [weights.job_size, weights.partition, weights.association, weights.fair_share, weights.qos];
        let is_weighted = plain != [0; 5] || !weights.tres.is_empty();
        let factors = if is_weighted { Factors::new(spec, pool, weights, site).weighted(weights) } else { 0.0 };
        Self { base: factors + f64::from(request.site_factor.unwrap_or(0)) - nice, for_age: weights.age.into() }
    }

    pub fn at(self, age: Duration, settings: &Settings) -> i64 {
        (self.base + self.for_age * age_factor(age, settings)).floor() as i64
    }
}

pub fn age_factor(age: Duration, settings: &Settings) -> f64 {
    let longest = settings.multifactor.as_ref().map_or(0, |weights| weights.max_age.as_secs());
    ratio(age.as_secs().min(longest), longest)
}

/// When the job began to age. The same for all where age does not count, so that they are ordered by arrival.
pub(crate) fn ageing_since(job: &Job, settings: &Settings) -> Option<Timestamp> {
    match &settings.multifactor {
        Some(weights) if weights.age > 0 && weights.accrues_always => Some(job.submitted),
        // One that waits for a place among those that accrue has no age yet.
        Some(weights) if weights.age > 0 => {
            job.accrues_since().or(job.eligible.map(|_| Timestamp::from_seconds(i64::MAX)))
        }
        _ => Some(Timestamp::default()),
    }
}

/// The start of this `PriorityCalcPeriod`, at which ages are taken. `None` where age does not count.
pub(crate) fn reckoning(site: &Site) -> Option<std::ops::Range<Timestamp>> {
    let period = site.settings.multifactor.as_ref().filter(|weights| weights.age > 0)?.period;
    let seconds = site.now.seconds();
    let start = Timestamp::from_seconds(seconds - seconds.rem_euclid(period.as_secs().max(1).try_into().ok()?));
    Some(start..start + period)
}

/// A job stops ageing when it starts, unless the site says otherwise.
pub fn age_of(job: &Job, site: &Site) -> Duration {
    let Some((period, since)) = reckoning(site).zip(ageing_since(job, site.settings)) else { return Duration::ZERO };
    let goes_on = site.settings.multifactor.as_ref().is_some_and(|weights| weights.recalculates_running);
    job.run().filter(|_| !goes_on).map_or(period.start, |run| run.started.min(period.start)).since(since)
}

/// The priority of a job that is not held. Zero would say that it is.
pub fn shown_priority(job: &Job, pool: &Pool, site: &Site) -> u32 {
    let counts_down = site.settings.multifactor.is_none() && job.request().priority.is_none();
    let earlier_jobs = if counts_down { job.arrival.cast_signed() } else { 0 };
    shown(Score::new(&job.spec, pool, site).at(age_of(job, site), site.settings) - earlier_jobs)
}

pub(crate) fn shown(score: i64) -> u32 {
    score.clamp(1, u32::MAX.into()) as u32
}
