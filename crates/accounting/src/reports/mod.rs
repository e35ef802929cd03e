//! The answers to `sreport`. They are worked out from the history when they are asked for, so they are always current.
//!
//! Only before records are purged are their hours summed up and stored. From then on those hours are read from the
//! store, so a purge changes no total, and neither does loading the records again. A controller's record that comes
//! later corrects them.

mod hours;
mod late;
mod ledger;
mod names;

use std::collections::BTreeMap;

use sluice_model::accounting::{JobSearch, JobsOfSize, Period, ReportItem, ReportRequest, Window};
use sluice_model::message::accounting::Reply;
use sluice_model::{Cause, Name, Timestamp, Tres, TresKind};

pub(crate) use self::hours::{Hour, USAGE, extend_stored, hour_of, hour_row, roll_up};
pub(crate) use self::late::apply_and_recount;
use self::ledger::{Grain, Ledger, Span, add, seconds_running, times};
pub(crate) use self::names::Names;
use crate::Service;
use crate::history::{self, Search};
use crate::service::{Answer, Caller, Failure};

pub(crate) async fn answer(
    service: &Service,
    caller: &Caller,
    request: ReportRequest,
    answer: &mut Answer<'_>,
) -> Result<(), Failure> {
    let (private, registry) = (service.config().private, service.registry());
    let (period, is_private) = match &request {
        ReportRequest::Utilization(period) => (period, private.usage),
        ReportRequest::Charges(period) => (period, private.usage || private.users),
        ReportRequest::JobSizes(search) => (&search.period, private.usage || private.jobs),
        ReportRequest::Reservations(period) => (period, private.usage || private.reservations),
    };
    let only_for = (is_private && !caller.is_operator()).then_some(caller);
    if only_for.is_some() && matches!(request, ReportRequest::Utilization(_) | ReportRequest::Reservations(_)) {
        return Err(Cause::AccessDenied.into());
    }
    let span = Span { from: period.window.from.seconds(), until: period.window.until.min(Timestamp::now()).seconds() };
    answer.send(Reply::Report(ReportItem::Kinds(registry.tres().map(|(_, kind)| kind.clone()).collect()))).await?;
    for cluster in history::clusters(service, &period.clusters).await? {
        let report = Report { service, names: Names::new(&registry, &cluster), span, only_for };
        let items = match &request {
            ReportRequest::Utilization(_) => {
                let totals = report.usage().await?.totals.into_iter();
                totals.map(|(kind, totals)| ReportItem::Totals(kind, totals)).collect()
            }
            ReportRequest::Charges(_) => report.charges().await?,
            ReportRequest::JobSizes(search) => report.job_sizes(search).await?,
            ReportRequest::Reservations(_) => report.reservations().await?,
        };
        for item in [ReportItem::Cluster(cluster.clone())].into_iter().chain(items) {
            answer.send(Reply::Report(item)).await?;
        }
    }
    Ok(())
}

/// Of one cluster.
struct Report<'a> {
    service: &'a Service,
    names: Names<'a>,
    span: Span,
    /// They see only what is their own, or in an account that they coordinate.
    only_for: Option<&'a Caller>,
}

impl Report<'_> {
    fn shows(&self, user: &Name, account: Option<&Name>) -> bool {
        self.only_for.is_none_or(|caller| {
            let coordinator = self.service.as_coordinator(caller).zip(account);
            caller.name.as_ref() == Some(user) || coordinator.is_some_and(|(name, it)| self.names.coordinates(name, it))
        })
    }

    async fn usage(&self) -> Result<Hour, Failure> {
        Ok(hours::usage(self.service.database(), &self.names, self.span).await?)
    }

    async fn charges(&self) -> Result<Vec<ReportItem>, Failure> {
        let Hour { totals, charges, wckeys } = self.usage().await?;
        let capacity = totals.into_iter().map(|(kind, totals)| (kind, totals.reported())).collect();
        let charges = (charges.into_iter().filter(|(payer, _)| self.shows(&payer.user, Some(&payer.account))))
            .map(|(payer, used)| ReportItem::Charge(self.names.accounts_down_to(&payer.account), payer, used));
        let wckeys = (wckeys.into_iter().filter(|((_, user), _)| self.shows(user, None)))
            .map(|((wckey, user), used)| ReportItem::WckeyCharge(wckey, user, used));
        Ok([ReportItem::Capacity(capacity)].into_iter().chain(charges).chain(wckeys).collect())
    }

    async fn job_sizes(&self, search: &JobSearch) -> Result<Vec<ReportItem>, Failure> {
        let search = JobSearch { duplicates: true, ..search.clone() };
        // A job that began in this very second counts too.
        let last = search.period.window.until.seconds();
        let mut pages = Search::new(self.names.cluster, &search);
        let mut sizes: BTreeMap<_, (u64, Tres)> = BTreeMap::new();
        loop {
            let mut session = self.service.database().session().await?;
            let Some(jobs) = pages.next_page(&mut session).await? else { break };
            for job in jobs {
                let Some(run) = job.run.as_ref().filter(|run| run.started.seconds() < last) else { continue };
                let payer = self.names.payer(&job);
                if self.shows(&payer.user, Some(&payer.account)) {
                    let wckey = job.wckey.as_ref().map(|(_, name)| name.clone()).unwrap_or_default();
                    let size = (payer.account, wckey, run.allocated.get(&TresKind::Cpu).unwrap_or(0));
                    let (count, used) = sizes.entry(size).or_default();
                    *count += 1;
                    add(used, &times(&run.allocated, seconds_running(&job, self.span)));
                }
            }
        }
        let item = |((account, wckey, cpus), (count, used))| {
            let accounts = self.names.accounts_down_to(&account);
            ReportItem::Jobs(JobsOfSize { accounts, wckey, cpus, count, used }.into())
        };
        Ok(sizes.into_iter().map(item).collect())
    }

    /// Each counts whole, however little of it lies in the period.
    async fn reservations(&self) -> Result<Vec<ReportItem>, Failure> {
        let database = self.service.database();
        let listed = ledger::reservations(database, self.names.cluster, self.span).await?;
        let Some(from) = listed.iter().map(|it| it.started).min() else { return Ok(Vec::new()) };
        let until = listed.iter().map(|it| it.ended).max().unwrap_or(from).min(Timestamp::now());
        let span = Span { from: from.seconds(), until: until.seconds() };
        let ledger = Ledger::read(database, &self.names, span, Grain::Whole).await?;
        let item = |it| {
            let used = ledger.used_of(&it);
            ReportItem::Reservation(Box::new(it), used)
        };
        Ok(listed.into_iter().map(item).collect())
    }
}

/// Every record of a job that was eligible in the span.
fn jobs_within(span: Span) -> JobSearch {
    let window = Window { from: Timestamp::from_seconds(span.from), until: Timestamp::from_seconds(span.until) };
    JobSearch { period: Period { window, ..Period::default() }, duplicates: true, ..JobSearch::default() }
}
