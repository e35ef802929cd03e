//! The smallest changes that start a job now. Each is made by the real verb, as the job's owner, on a copy of the
//! cluster, and counts only if the real scheduler then starts the job there.

use sluice_model::grammar::JobRef;
use sluice_model::message::{JobFilter, JobVerb, JobView, Remedy, Search};
use sluice_model::{JobId, Phase};

use super::changes::{Ladder, Tweak};
use crate::cluster::site;
use crate::life::company;
use crate::{Caller, Cluster, Role, verbs};

/// How many slices of scheduling one question may take. They come to about two seconds.
pub(super) const SLICES: u32 = 1000;
const MOST_REMEDIES: usize = 3;

struct Trials<'a> {
    cluster: &'a Cluster,
    owner: Caller,
    target: JobRef,
    releases: bool,
    /// They go with each other tweak.
    needed: Vec<Tweak>,
    slices: &'a mut u32,
}

impl Cluster {
    pub(super) fn remedies(&self, view: &JobView, slices: &mut u32) -> (Vec<Remedy>, Search) {
        let job = &view.job;
        let owner = self.promoted(Caller { user: job.spec.owner.clone(), role: Role::User });
        let owner =
            if job.owner().uid == sluice_model::Uid::ROOT { Caller { role: Role::Root, ..owner } } else { owner };
        let releases = [job].into_iter().chain(self.components_of(job)).any(|part| part.hold.is_some());
        let target = JobRef { component: None, ..job.reference() };
        let (times, others) = (self.shorter_times(view), self.other_ladders(&owner, view));
        let mut trials =
            Trials { cluster: self, owner, target, releases, needed: self.unblocking_tweaks(view), slices };
        // If it starts as it is, any tweak would seem to help.
        let mut found = match trials.starts(&[]) {
            true if !releases && trials.needed.is_empty() => return (Vec::new(), Search::Needless),
            true => vec![Vec::new()],
            false => trials.search(&times, &others),
        };
        let loss = |tweaks: &[&Tweak]| tweaks.iter().map(|tweak| tweak.loss).sum::<f64>();
        found.sort_by(|one, other| loss(one).total_cmp(&loss(other)));
        let remedies = found.iter().take(MOST_REMEDIES).map(|tweaks| trials.remedy(tweaks)).collect();
        (remedies, if *slices == 0 { Search::CutShort } else { Search::Complete })
    }

    /// Whether any of these jobs, which wait, fits beside all that runs and is booked so far.
    fn has_chance(&mut self, ids: &[JobId]) -> bool {
        let company = |id| company(&self.jobs, &self.arrays, id);
        ids.iter().filter_map(|id| self.jobs.get(*id)).any(|job| self.queue.has_chance(job, &site!(self), &company))
    }
}

impl Trials<'_> {
    fn search<'t>(&mut self, times: &'t Ladder, others: &'t [Ladder]) -> Vec<Vec<&'t Tweak>> {
        let ladders = [times].into_iter().chain(others);
        let singles: Vec<_> = ladders.filter_map(|ladder| Some(vec![self.best_of(ladder, None)?])).collect();
        let Some(shortest) = times.first().filter(|_| singles.is_empty()) else { return singles };
        let mut pair = |ladder: &'t Ladder| {
            let other = self.best_of(ladder, Some(shortest))?;
            Some(vec![other, self.best_of(times, Some(other))?])
        };
        others.iter().filter_map(&mut pair).collect()
    }

    fn best_of<'t>(&mut self, ladder: &'t Ladder, beside: Option<&Tweak>) -> Option<&'t Tweak> {
        let mut starts = |tweak: &Tweak| self.starts(&[tweak].into_iter().chain(beside).collect::<Vec<_>>());
        if !starts(ladder.first()?) {
            return None;
        }
        let (mut good, mut bad) = (0, ladder.len());
        while good + 1 < bad {
            let middle = good.midpoint(bad);
            *if starts(&ladder[middle]) { &mut good } else { &mut bad } = middle;
        }
        ladder.get(good)
    }

    /// The edits come first, so that a job which is released cannot start without them.
    fn verbs(&self, tweaks: &[&Tweak]) -> Vec<JobVerb> {
        let edits: Vec<_> = self.needed.iter().chain(tweaks.iter().copied()).flat_map(|it| it.edits.clone()).collect();
        let update = (!edits.is_empty()).then_some(JobVerb::Update(edits));
        update.into_iter().chain(self.releases.then_some(JobVerb::Release)).collect()
    }

    fn starts(&mut self, tweaks: &[&Tweak]) -> bool {
        let (mut copy, filter) =
            (self.cluster.clone(), JobFilter { jobs: vec![self.target.clone()], ..JobFilter::default() });
        let mut is_made =
            |verb| verbs::control(&mut copy, &self.owner, &filter, verb).is_ok_and(|refused| refused.is_empty());
        if *self.slices == 0 || !self.verbs(tweaks).iter().all(&mut is_made) {
            return false;
        }
        *self.slices -= 1;
        copy.wake_dependants();
        copy.queue.cut_rest_short();
        // Tasks that were singled out together are alike, so the first stands for all.
        let first: Vec<JobId> = copy.pick_named(&self.target).map(|pick| pick.job.id).take(1).collect();
        while *self.slices > 0 && copy.has_chance(&first) {
            *self.slices -= 1;
            copy.settle();
            copy.take_effects();
            if copy.pick_named(&self.target).any(|pick| matches!(pick.job.phase, Phase::Running(_))) {
                return true;
            }
            if copy.next_due().is_none_or(|due| due > copy.now) {
                break;
            }
        }
        false
    }

    fn remedy(&self, tweaks: &[&Tweak]) -> Remedy {
        let all = || self.needed.iter().chain(tweaks.iter().copied());
        let words = self.releases.then_some("once released").into_iter().chain(all().map(|it| &*it.words));
        let settings: Vec<String> = all().flat_map(|tweak| tweak.settings.clone()).collect();
        let update = (!settings.is_empty())
            .then(|| [vec!["update".into(), format!("JobId={}", self.target)], settings].concat());
        let release = self.releases.then(|| vec!["release".into(), self.target.to_string()]);
        Remedy {
            target: self.target.clone(),
            words: words.collect::<Vec<_>>().join(" and "),
            commands: update.into_iter().chain(release).collect(),
            verbs: self.verbs(tweaks),
        }
    }
}
