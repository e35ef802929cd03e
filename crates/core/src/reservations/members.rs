//! The jobs that name a reservation or run in one: their admission, their index, and what they lose with it.

use std::time::Duration;

use sluice_model::{
    Cause, Hold, Job, JobId, JobRequest, Name, Phase, Refusal, Reservation, ReservationFlags as Flags, Shared, Stage,
    User,
};
use sluice_scheduler::{NodeSet, Reserved};

use crate::{Caller, Cluster};

const MAX_NAMED: usize = 64;
/// Jobs come and go by the thousand, so one review serves all those of this much time.
const AFTER_A_MEMBER: Duration = Duration::from_secs(1);
const AFTER_ANY_JOB: Duration = Duration::from_secs(5);

fn memberships(job: Option<&Job>) -> &[Name] {
    match job.map(|job| (job, &job.phase)) {
        Some((job, Phase::Pending)) => &job.request().reservations,
        Some((_, Phase::Running(run))) => run.reservation.as_slice(),
        _ => &[],
    }
}

impl Cluster {
    pub(super) fn members_of(&self, name: &Name) -> impl Iterator<Item = &Shared<Job>> {
        let members = self.bookings.members.range((name.clone(), JobId(0))..=(name.clone(), JobId(u32::MAX)));
        members.filter_map(|(_, id)| self.jobs.get(*id))
    }

    pub(super) fn running_in(&self, name: &Name) -> impl Iterator<Item = &Shared<Job>> {
        self.members_of(name).filter(|job| !job.is_pending())
    }

    /// Follows a change of a job's record.
    pub(crate) fn follow_memberships(&mut self, id: JobId, before: Option<&Job>, after: Option<&Job>) {
        let holds_nodes = |job: Option<&Job>| job.is_some_and(|job| job.run().is_some() && !job.has_ended());
        if self.bookings.is_short && holds_nodes(before) && !holds_nodes(after) {
            self.review_reservations_in(AFTER_ANY_JOB);
        }
        let (left, joined) = (memberships(before), memberships(after));
        if left.is_empty() && joined.is_empty() {
            return;
        }
        if left != joined {
            for name in left {
                self.bookings.members.remove(&(name.clone(), id));
            }
            for name in joined {
                self.bookings.members.insert((name.clone(), id));
                self.bookings.idle_since.remove(name);
            }
        }
        let minds_jobs = |Reserved { reservation, .. }: &Reserved| {
            reservation.flags.intersects(Flags::PURGE_COMP | Flags::REPLACE)
                || reservation.schedule.stage == Stage::Over
        };
        if left.iter().chain(joined).filter_map(|name| self.calendar.get(name)).any(minds_jobs) {
            self.review_reservations_in(AFTER_A_MEMBER);
        }
    }

    pub(crate) fn are_memberships_right(&self) -> bool {
        let all = self.jobs.all().flat_map(|job| memberships(Some(job)).iter().map(|name| (name.clone(), job.id)));
        self.bookings.members == all.collect()
            && self.bookings.members.iter().all(|(name, _)| self.calendar.get(name).is_some())
    }

    pub(super) fn lets_in(&self, reservation: &Reservation, owner: &User, request: &JobRequest) -> bool {
        reservation.takes_jobs_of(owner, &self.site().accounts_of(request), &self.settings().slurm_user)
    }

    /// Refuses a job whose reservations it cannot use. One that names no partition gets those of its reservations.
    pub(crate) fn admit_to_reservations(&self, owner: &User, request: &mut JobRequest) -> Result<(), Refusal> {
        if request.reservations.len() > MAX_NAMED {
            return Err(Cause::InvalidReservation.because(format!("A job can name {MAX_NAMED} reservations at most")));
        }
        if request.notice_to_give_way().is_some() && !self.settings().preemption.is_on() {
            return Err(Cause::PreemptionRequired.into());
        }
        let mut partitions = Vec::new();
        for name in &request.reservations {
            let reservation = &self.calendar.get(name).ok_or(Cause::InvalidReservation)?.reservation;
            if !self.lets_in(reservation, owner, request) {
                return Err(Cause::ReservationDenied.into());
            }
            let own = reservation.partition.as_ref().and_then(|name| self.site().pool(name));
            partitions.extend(own.or_else(|| self.default_pool()).map(|pool| pool.partition.name.clone()));
        }
        if request.partitions.is_empty() {
            request.partitions = partitions.into();
        }
        Ok(())
    }

    /// The nodes that the job is confined to, if each of its reservations has begun and keeps its jobs to its nodes.
    pub(crate) fn confinement(&self, request: &JobRequest) -> Option<NodeSet> {
        let mut nodes: Option<NodeSet> = None;
        for name in &request.reservations {
            let reserved = self.calendar.get(name).filter(|reserved| reserved.is_active(self.now))?;
            if reserved.reservation.flags.intersects(Flags::FLEX | Flags::ANY_NODES) {
                return None;
            }
            nodes.get_or_insert_default().union_with(&reserved.nodes);
        }
        nodes
    }

    /// A running job is put into the first of these, or into none.
    pub(crate) fn move_running_job(&self, caller: &Caller, job: &mut Job, names: &[Name]) -> Result<(), Refusal> {
        // Its owner could escape the reservation's end.
        if !caller.is_operator() {
            return Err(Cause::AccessDenied.into());
        }
        let spec = job.spec.make_mut();
        spec.request.reservations = names.to_vec().into();
        self.admit_to_reservations(&spec.owner, &mut spec.request)?;
        if let Phase::Running(run) = &mut job.phase {
            run.reservation = names.first().cloned();
        }
        Ok(())
    }

    /// For a pending job: since it last was one, its reservations may have gone, or gone to others.
    pub(crate) fn drop_lost_reservations(&self, job: &mut Job) {
        let is_kept = |name: &&Name| {
            self.calendar.get(name).is_some_and(|found| self.lets_in(&found.reservation, job.owner(), job.request()))
        };
        for lost in job.request().reservations.iter().filter(|name| !is_kept(name)).cloned().collect::<Vec<_>>() {
            strike_out(job, &lost);
            hold_if_left_without(job, &lost);
        }
    }

    pub(super) fn dismiss_members(&mut self, reservation: &Reservation) {
        for mut job in self.members_of(&reservation.name).map(|job| Job::clone(job)).collect::<Vec<_>>() {
            strike_out(&mut job, &reservation.name);
            match &mut job.phase {
                Phase::Running(run) => run.reservation = None,
                _ if reservation.flags.contains(Flags::NO_HOLD_JOBS_AFTER_END) => {}
                _ => hold_if_left_without(&mut job, &reservation.name),
            }
            self.save(job);
        }
    }
}

fn strike_out(job: &mut Job, reservation: &Name) {
    if job.request().reservations.contains(reservation) {
        let named = &mut job.spec.make_mut().request.reservations;
        *named = named.iter().filter(|name| *name != reservation).cloned().collect();
    }
}

/// A hold that the job has already stays, as its owner may not be free to lift that one.
fn hold_if_left_without(job: &mut Job, reservation: &Name) {
    if job.request().reservations.is_empty() && job.hold.is_none() {
        job.hold = Some(Hold::ReservationDeleted);
        job.spec.make_mut().request.lost_reservation = Some(reservation.clone());
    }
}
