//! Adds up a cluster's history, hour by hour. Memory grows with the hours and the payers, and not with the jobs.

use std::collections::BTreeMap;

use sluice_model::accounting::{JobRecord, NodeEvent, ReservationRecord, StepRecord, Totals};
use sluice_model::{Measure, Name, ReservationFlags, Tres, TresKind};

use super::hours::{HOUR, Hour, hour_of};
use super::{Names, jobs_within};
use crate::database::{Database, Error, Row, Session, Sql};
use crate::history::Search;

const ROWS_PER_PAGE: usize = 5000;

/// In seconds, without its end.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub from: i64,
    pub until: i64,
}

impl Span {
    fn of(from: sluice_model::Timestamp, until: Option<sluice_model::Timestamp>) -> Self {
        Self { from: from.seconds(), until: until.map_or(i64::MAX, |until| until.seconds()) }
    }

    fn within(self, other: Self) -> Self {
        Self { from: self.from.max(other.from), until: self.until.min(other.until) }
    }

    fn seconds(self) -> u64 {
        self.until.saturating_sub(self.from).try_into().unwrap_or(0)
    }

    /// The start of each hour that it meets, with its part of that hour.
    fn by_hour(self) -> impl Iterator<Item = (i64, Self)> {
        let starts = (hour_of(self.from)..self.until).step_by(HOUR as usize).filter(move |_| self.from < self.until);
        starts.map(move |from| (from, self.within(Self { from, until: from + HOUR })))
    }
}

pub(super) fn add(sum: &mut Tres, more: &Tres) {
    for (kind, amount) in more.iter() {
        sum.set(kind.clone(), Some(sum.get(kind).unwrap_or(0).saturating_add(amount)));
    }
}

/// Energy is not held, but spent.
pub(super) fn times(held: &Tres, seconds: u64) -> Tres {
    let held = held.iter().filter(|(kind, _)| **kind != TresKind::Energy);
    held.map(|(kind, amount)| (kind.clone(), amount.saturating_mul(seconds))).collect()
}

pub(super) fn seconds_running(job: &JobRecord, span: Span) -> u64 {
    let Some(run) = &job.run else { return 0 };
    let span = span.within(Span::of(run.started, job.end.map(|end| end.at)));
    let suspensions = run.suspensions.iter().map(|(from, until)| span.within(Span::of(*from, *until)).seconds());
    suspensions.fold(span.seconds(), u64::saturating_sub)
}

/// Whether charges are kept apart by hour.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grain {
    Hourly,
    Whole,
}

/// The claims on one resource in one hour, which can add up to more than there was.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Claims {
    count: u64,
    capacity: u64,
    allocated: u64,
    down: u64,
    planned_down: u64,
    awaited: u64,
}

impl Claims {
    /// Settles a stored hour anew, in which the claims `before` have turned out to be those `after`.
    pub fn correct(stored: &Totals, before: Self, after: Self) -> Totals {
        let corrected = |sum: u64, part: fn(Self) -> u64| sum.saturating_add(part(after)).saturating_sub(part(before));
        let claims = Self {
            count: stored.count.max(after.count),
            capacity: corrected(if stored.count == 0 { 0 } else { stored.reported() }, |it| it.capacity),
            allocated: corrected(stored.allocated, |it| it.allocated),
            down: corrected(stored.down, |it| it.down),
            planned_down: corrected(stored.planned_down, |it| it.planned_down),
            awaited: corrected(stored.planned.saturating_add(stored.overcommitted), |it| it.awaited),
        };
        claims.settle()
    }

    /// A draining node is down only as far as its jobs have left it.
    fn settle(&self) -> Totals {
        let mut left = if self.capacity == 0 { self.allocated } else { self.capacity };
        let [allocated, planned_down, down, planned] = [self.allocated, self.planned_down, self.down, self.awaited]
            .map(|claim| {
                let granted = claim.min(left);
                left -= granted;
                granted
            });
        let overcommitted = self.awaited - planned;
        Totals { count: self.count, allocated, down, planned_down, idle: left, planned, overcommitted }
    }
}

/// An occurrence of a reservation, with what its jobs used in each hour.
struct Booking {
    record: ReservationRecord,
    used: BTreeMap<i64, Tres>,
}

impl Booking {
    fn span(&self) -> Span {
        Span::of(self.record.started, Some(self.record.ended))
    }

    /// Otherwise other jobs may be on its nodes, and only jobs count.
    fn takes_its_nodes(&self) -> bool {
        !self.record.flags.contains(ReservationFlags::IGNORE_JOBS)
    }
}

pub(super) type ClaimsByHour = BTreeMap<i64, BTreeMap<TresKind, Claims>>;

pub(super) struct Ledger<'a> {
    names: &'a Names<'a>,
    span: Span,
    grain: Grain,
    claims: ClaimsByHour,
    hours: BTreeMap<i64, Hour>,
    /// By the reservation's id.
    bookings: BTreeMap<u32, Vec<Booking>>,
}

impl<'a> Ledger<'a> {
    pub fn new(names: &'a Names<'a>, span: Span, grain: Grain, reservations: Vec<ReservationRecord>) -> Self {
        let (claims, hours, bookings) = Default::default();
        let mut ledger = Self { names, span, grain, claims, hours, bookings };
        for record in reservations {
            ledger.bookings.entry(record.id).or_default().push(Booking { record, used: BTreeMap::new() });
        }
        ledger
    }

    pub async fn read(database: &Database, names: &'a Names<'a>, span: Span, grain: Grain) -> Result<Self, Error> {
        let mut ledger = Self::new(names, span, grain, reservations(database, names.cluster, span).await?);
        let note_event = |row: &Row| row.cbor(0).map(|event| ledger.note_event(&event));
        each_within(database, "sluice_events", names.cluster, span, note_event).await?;
        let search = jobs_within(span);
        let mut pages = Search::new(names.cluster, &search);
        loop {
            let mut session = database.session().await?;
            let Some(jobs) = pages.next_page(&mut session).await? else { return Ok(ledger) };
            let joules = joules(&mut session, names.cluster, &jobs).await?;
            jobs.iter().for_each(|job| ledger.note_job(job, joules.get(&job.key).copied().unwrap_or(0)));
        }
    }

    fn claim(&mut self, hour: i64, amounts: &Tres, part: fn(&mut Claims) -> &mut u64) {
        let claims = self.claims.entry(hour).or_default();
        for (kind, amount) in amounts.iter() {
            let sum = part(claims.entry(kind.clone()).or_default());
            *sum = sum.saturating_add(amount);
        }
    }

    fn charges(&mut self, hour: i64) -> &mut Hour {
        self.hours.entry(if self.grain == Grain::Hourly { hour } else { self.span.from }).or_default()
    }

    pub fn note_event(&mut self, event: &NodeEvent) {
        let part: fn(&mut Claims) -> &mut u64 = match (&event.node, event.state.as_bytes()) {
            (None, _) => |it| &mut it.capacity,
            (_, b"FUTR" | b"MAINT" | b"IDLE~") => |it| &mut it.planned_down,
            _ => |it| &mut it.down,
        };
        for (hour, span) in self.span.within(Span::of(event.started, event.ended)).by_hour() {
            self.claim(hour, &times(&event.tres, span.seconds()), part);
            for (kind, amount) in event.tres.iter().filter(|_| event.node.is_none()) {
                let claims = self.claims.entry(hour).or_default().entry(kind.clone()).or_default();
                claims.count = claims.count.max(amount);
            }
        }
    }

    pub fn note_job(&mut self, job: &JobRecord, joules: u64) {
        let end = job.end.map(|end| end.at);
        if let Some(eligible) = job.eligible {
            let tasks = if job.is_range { job.tasks.len() } else { 1 };
            let cpus = job.requested.get(&TresKind::Cpu).unwrap_or(0).saturating_mul(tasks);
            let waiting = Span::of(eligible, job.run.as_ref().map(|run| run.started).or(end));
            for (hour, span) in self.span.within(waiting).by_hour() {
                let awaited = Tres::from_iter([(TresKind::Cpu, cpus.saturating_mul(span.seconds()))]);
                self.claim(hour, &awaited, |it| &mut it.awaited);
            }
        }
        let Some(run) = &job.run else { return };
        let (payer, whole) = (self.names.payer(job), Span::of(run.started, end));
        let joules = run.allocated.get(&TresKind::Energy).unwrap_or(0).max(joules);
        let spent_by = |time: i64| {
            let share = u128::from(joules) * u128::from(Span { until: time, ..whole }.seconds());
            u64::try_from(share / u128::from(whole.seconds().max(1))).unwrap_or(joules)
        };
        for (hour, span) in self.span.within(whole).by_hour() {
            let mut used = times(&run.allocated, seconds_running(job, span));
            used.set(TresKind::Energy, Some(spent_by(span.until) - spent_by(span.from)).filter(|joules| *joules > 0));
            let charges = self.charges(hour);
            add(charges.charges.entry(payer.clone()).or_default(), &used);
            if let Some((_, wckey)) = &job.wckey {
                add(charges.wckeys.entry((wckey.clone(), payer.user.clone())).or_default(), &used);
            }
            let bookings = run.reservation.as_ref().and_then(|(id, _)| self.bookings.get_mut(id));
            for booking in bookings.into_iter().flatten().filter(|it| span.within(it.span()).seconds() > 0) {
                let inside = times(&run.allocated, seconds_running(job, span.within(booking.span())));
                add(booking.used.entry(hour).or_default(), &inside);
                // The reservation itself claims that.
                for (kind, _) in booking.record.tres.iter().filter(|_| booking.takes_its_nodes()) {
                    used.set(kind.clone(), used.get(kind).map(|it| it.saturating_sub(inside.get(kind).unwrap_or(0))));
                }
            }
            self.claim(hour, &used, |it| &mut it.allocated);
        }
    }

    /// Its idle time is split evenly among those who had access.
    fn note_booking(&mut self, booking: &Booking) {
        let record = &booking.record;
        let payers: Vec<_> = record.associations.iter().filter_map(|id| self.names.payer_for(*id)).collect();
        let part: fn(&mut Claims) -> &mut u64 = if record.flags.contains(ReservationFlags::MAINT) {
            |it| &mut it.planned_down
        } else {
            |it| &mut it.allocated
        };
        for (hour, span) in self.span.within(booking.span()).by_hour() {
            let held = times(&record.tres, span.seconds());
            self.claim(hour, &held, part);
            let used = |kind: &TresKind| booking.used.get(&hour).and_then(|used| used.get(kind)).unwrap_or(0);
            let share = |(kind, held): (&TresKind, u64)| {
                (kind.clone(), held.saturating_sub(used(kind)) / payers.len().max(1) as u64)
            };
            let share: Tres = held.iter().map(share).collect();
            payers.iter().for_each(|payer| add(self.charges(hour).charges.entry(payer.clone()).or_default(), &share));
        }
    }

    pub fn used_of(&self, record: &ReservationRecord) -> Tres {
        let bookings = self.bookings.get(&record.id).into_iter().flatten();
        let mut sum = Tres::default();
        for booking in bookings.filter(|it| it.record.started == record.started) {
            booking.used.values().for_each(|used| add(&mut sum, used));
        }
        sum
    }

    /// The hours have no totals yet.
    pub fn unsettled(mut self) -> (ClaimsByHour, BTreeMap<i64, Hour>) {
        for booking in std::mem::take(&mut self.bookings).values().flatten().filter(|it| it.takes_its_nodes()) {
            self.note_booking(booking);
        }
        (self.claims, self.hours)
    }

    /// By their starts.
    pub fn close(self) -> BTreeMap<i64, Hour> {
        let (claims, mut hours) = self.unsettled();
        for (hour, claims) in claims {
            let totals = claims.into_iter().map(|(kind, claims)| (kind, claims.settle()));
            hours.entry(hour).or_default().totals = totals.collect();
        }
        hours
    }
}

pub(super) async fn reservations(
    database: &Database,
    cluster: &Name,
    span: Span,
) -> Result<Vec<ReservationRecord>, Error> {
    let mut found = Vec::new();
    let keep = |row: &Row| row.cbor(0).map(|record| found.push(record));
    each_within(database, "sluice_reservations", cluster, span, keep).await?;
    Ok(found)
}

/// The records that meet the span. A page ends with the last of some second.
async fn each_within(
    database: &Database,
    table: &'static str,
    cluster: &Name,
    span: Span,
    mut take: impl FnMut(&Row) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut after = Some(i64::MIN);
    while let Some(first) = after {
        let select = |start| {
            let sql =
                Sql::new(start).push(table).push(" WHERE cluster = ? AND ended > ? AND started > ? AND started < ?");
            sql.bind(cluster).bind(span.from).bind(first).bind(span.until)
        };
        let mut session = database.session().await?;
        let last = select("SELECT started FROM ").push(" ORDER BY started LIMIT 1 OFFSET ?").bind(ROWS_PER_PAGE);
        after = session.optional(last).await?.map(|row| row.get(0)).transpose()?;
        let page = select("SELECT record FROM ").push(" AND started <= ? ORDER BY started");
        session.all(page.bind(after.unwrap_or(i64::MAX))).await?.iter().try_for_each(&mut take)?;
    }
    Ok(())
}

/// By the keys of those that have ended. Steps that overlap each measure the whole node, so a job has the larger of its
/// script's and its other steps'.
pub(super) async fn joules(
    session: &mut Session,
    cluster: &Name,
    jobs: &[JobRecord],
) -> Result<BTreeMap<u64, u64>, Error> {
    let keys: Vec<_> = jobs.iter().filter(|job| job.run.is_some() && job.end.is_some()).map(|job| job.key).collect();
    let (mut sums, mut after) = (BTreeMap::<u64, (u64, u64)>::new(), Some((-1_i64, 0_i64)));
    while let Some((key, place)) = after.filter(|_| !keys.is_empty()) {
        let sql = Sql::new("SELECT record, job_key, place FROM sluice_steps WHERE job_key IN ").list(&keys);
        let sql =
            sql.push(" AND cluster = ? AND (job_key + 0, place) > (?, ?) ORDER BY job_key, cluster, place LIMIT ?");
        let rows = session.all(sql.bind(cluster).bind(key).bind(place).bind(ROWS_PER_PAGE)).await?;
        after = rows.get(ROWS_PER_PAGE - 1).map(|row| Ok::<_, Error>((row.get(1)?, row.get(2)?))).transpose()?;
        for row in rows {
            let step: StepRecord = row.cbor(0)?;
            let Some(figure) = step.usage.as_ref().and_then(|usage| usage.figures.get(&Measure::Energy)) else {
                continue;
            };
            let (numbered, largest) = sums.entry(step.job_key).or_default();
            *numbered = numbered.saturating_add(step.number.numbered().map_or(0, |_| figure.total));
            *largest = figure.total.max(*largest);
        }
    }
    Ok(sums.into_iter().map(|(key, (numbered, largest))| (key, numbered.max(largest))).collect())
}
