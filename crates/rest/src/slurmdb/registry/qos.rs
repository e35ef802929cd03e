//! `qos/` and `qos/{qos}`.

use http::Method;
use sluice_model::accounting::admin::{
    Criterion, Edit, Entity, Listing, Put, QosPreemption, QosView, Row, Scope, Selection, Setting, Subject,
};
use sluice_model::accounting::{CountLimit, Limits, QosFlags, TresLimit};
use sluice_model::{EditOperator, Name, PreemptAction, PreemptMode};

use super::Query;
use super::edits::{self, Done, Posted};
use super::kinds::Kinds;
use super::limits::{clearable, count, signed, tres};
use super::listings::{all_rows, found, listing, removal, rows};
use super::query::{parameters, unused_format};
use crate::Version::{V41, V42};
use crate::shape::{Amount, Csv, Table, object, words};
use crate::{Call, Problem, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    let (all, one) = ("qos/", "qos/{qos}");
    routes.add((Method::GET, all), "get_qos", "List QOS", |call, Search(it)| list(call, it)).paged();
    routes.add_with_body((Method::POST, all), "post_qos", "Add QOS, or change them", post);
    routes.add((Method::GET, one), "get_single_qos", "Show a QOS", |call, One(it)| list(call, it));
    routes.add((Method::DELETE, one), "delete_single_qos", "Delete a QOS", delete);
}

parameters!(Search, |t| {
    t.takes("description", "Only with these descriptions", |it, v| it.0.select_text(Criterion::Description, v));
    t.takes("Include deleted QOS", "Deleted ones too", |it, v| it.0.widen(Scope::DELETED, v)).since(V42);
    t.takes("id", "Only these ids", |it, v| it.0.select(Criterion::Id, v));
    unused_format(t);
    t.takes("name", "Only these names", |it, v| it.0.select(Criterion::Qos, v));
    t.takes("preempt_mode", "Only with this mode", |it, v: Mode| {
        it.0.select_one(Criterion::PreemptMode, if v == Mode::DISABLED { "CLUSTER".into() } else { format!("{v:?}") });
    });
    t.takes("with_deleted", "Deleted ones too", |it, v| it.0.widen(Scope::DELETED, v)).until(V41);
});

parameters!(One, |t| {
    t.takes("qos", "The name of the QOS", |it, v: Name| it.0.select_one(Criterion::Qos, v));
    t.takes("with_deleted", "Even if it was deleted", |it, v| it.0.widen(Scope::DELETED, v));
});

parameters!(Named, |t| {
    t.takes("qos", "The name of the QOS", |it, v: Name| it.0.select_one(Criterion::Qos, v));
});

listing!(QosList(QosItem), GivenQosList(GivenQos), "openapi_slurmdbd_qos_resp", "qos", "Qualities of service");
removal!(Removed, "openapi_slurmdbd_qos_removed_resp", "removed_qos", "The QOS that were deleted");

pub fn list(call: &mut Call, query: Query) -> Result<QosList, Problem> {
    let kinds = Kinds::fetch(call)?;
    let items = rows(call, Listing::Qos, query.selection)?.map(move |row| {
        let Row { qos, is_deleted, .. } = row?;
        Ok(QosItem { view: qos.unwrap_or_default(), is_deleted, kinds: kinds.clone() })
    });
    found(call, "QOS", items).map(QosList)
}

fn post(call: &mut Call, Search(query): Search, body: GivenQosList) -> Result<Done, Problem> {
    query.warn_if_selective(call);
    let mut given = body.items()?;
    name_by_id(call, &mut given)?;
    edits::post(call, given)
}

/// A name counts before an id, as ids differ from one database to the next.
pub(super) fn name_by_id(call: &mut Call, given: &mut [GivenQos]) -> Result<(), Problem> {
    for it in given.iter_mut().filter(|it| it.name.is_empty() && it.id != 0) {
        let selection = Selection::default().with(Criterion::Id, [it.id.to_string()]);
        let found = all_rows(call, Listing::Qos, selection)?.into_iter().find_map(|row| row.qos);
        let unknown = || Problem::invalid_query(format_args!("no QOS has the id {}", it.id));
        it.name = found.ok_or_else(unknown)?.qos.name.clone();
    }
    Ok(())
}

fn delete(call: &mut Call, Named(query): Named) -> Result<Removed, Problem> {
    let name = |subject: &Subject| if let Subject::Qos(name) = subject { Some(name.to_string()) } else { None };
    let names = edits::remove(call, Edit::Remove(Entity::Qos, query.selection), name)?;
    if names.is_empty() {
        call.warn("the search for QOS found nothing");
    }
    Ok(Removed(names))
}

words!(Mode: DISABLED, SUSPEND, REQUEUE, CANCEL, GANG);

const ACTIONS: [(Mode, PreemptAction); 3] = [
    (Mode::SUSPEND, PreemptAction::Suspend),
    (Mode::REQUEUE, PreemptAction::Requeue),
    (Mode::CANCEL, PreemptAction::Cancel),
];

fn shown_mode(mode: PreemptMode) -> Vec<Mode> {
    let action = ACTIONS.iter().find(|(_, action)| mode.action == Some(*action)).map(|(word, _)| *word);
    let words: Vec<_> = action.into_iter().chain(mode.is_gang.then_some(Mode::GANG)).collect();
    if words.is_empty() { vec![Mode::DISABLED] } else { words }
}

fn given_mode(words: &[Mode]) -> Result<Setting, Problem> {
    let mut actions = ACTIONS.iter().filter(|(word, _)| words.contains(word)).map(|(_, action)| *action);
    let mode = PreemptMode { action: actions.next(), is_gang: words.contains(&Mode::GANG), ..PreemptMode::default() };
    match actions.next() {
        Some(_) => Err(Problem::invalid_query("it may have only one of SUSPEND, REQUEUE and CANCEL")),
        None => Ok(Setting::Preemption(QosPreemption { mode: Some(mode), ..QosPreemption::default() })),
    }
}

words!(Flag:
    NOT_SET, ADD, REMOVE, DELETED since V43, PARTITION_MINIMUM_NODE, PARTITION_MAXIMUM_NODE, PARTITION_TIME_LIMIT,
    ENFORCE_USAGE_THRESHOLD, NO_RESERVE, REQUIRED_RESERVATION, DENY_LIMIT, OVERRIDE_PARTITION_QOS,
    PARTITION_QOS since V43, NO_DECAY, USAGE_FACTOR_SAFE, RELATIVE,
);

const FLAGS: [(Flag, QosFlags); 11] = [
    (Flag::PARTITION_MINIMUM_NODE, QosFlags::PARTITION_MIN_NODES),
    (Flag::PARTITION_MAXIMUM_NODE, QosFlags::PARTITION_MAX_NODES),
    (Flag::PARTITION_TIME_LIMIT, QosFlags::PARTITION_TIME_LIMIT),
    (Flag::ENFORCE_USAGE_THRESHOLD, QosFlags::ENFORCE_USAGE_THRESHOLD),
    (Flag::NO_RESERVE, QosFlags::NO_RESERVE),
    (Flag::REQUIRED_RESERVATION, QosFlags::REQUIRES_RESERVATION),
    (Flag::DENY_LIMIT, QosFlags::DENY_ON_LIMIT),
    (Flag::OVERRIDE_PARTITION_QOS, QosFlags::OVER_PART_QOS),
    (Flag::NO_DECAY, QosFlags::NO_DECAY),
    (Flag::USAGE_FACTOR_SAFE, QosFlags::USAGE_FACTOR_SAFE),
    (Flag::RELATIVE, QosFlags::RELATIVE),
];

pub(super) struct QosItem {
    view: QosView,
    is_deleted: bool,
    kinds: Kinds,
}

impl QosItem {
    fn limits(&self) -> &Limits {
        &self.view.qos.limits
    }

    fn flags(&self) -> Vec<Flag> {
        let own = FLAGS.iter().filter(|(_, flag)| self.view.qos.flags.contains(*flag)).map(|(word, _)| *word);
        self.is_deleted.then_some(Flag::DELETED).into_iter().chain(own).collect()
    }
}

#[derive(Default)]
pub(super) struct GivenQos {
    name: Name,
    id: u32,
    is_deleted: bool,
    settings: Vec<Setting>,
}

impl GivenQos {
    fn take_flags(&mut self, words: Vec<Flag>) {
        let operator = words.iter().find_map(|word| match word {
            Flag::ADD => Some(EditOperator::Add),
            Flag::REMOVE => Some(EditOperator::Remove),
            _ => None,
        });
        let flags = FLAGS.iter().filter(|(word, _)| words.contains(word)).map(|(_, flag)| *flag).collect();
        self.is_deleted = words.contains(&Flag::DELETED);
        if !words.contains(&Flag::NOT_SET) {
            self.settings.push(Setting::Flags(operator.unwrap_or(EditOperator::Set), flags));
        }
    }
}

impl Posted for GivenQos {
    fn add_to(mut self, entries: &mut Vec<Put>) -> Result<(), Problem> {
        if self.name.is_empty() {
            return Err(Problem::invalid_query("a QOS needs a name, or the id of one that exists"));
        }
        // Kinds that are not named stay as they are, even if none is.
        self.settings.retain(|it| !matches!(it, Setting::Tres(_, amounts) if amounts.is_empty()));
        entries.extend((!self.is_deleted).then_some(Put::Qos(self.name, self.settings)));
        Ok(())
    }
}

object!(shows QosItem, takes GivenQos, "qos", "A quality of service.", fields);

fn fields(t: &mut Table<QosItem, GivenQos>) {
    t.shows_part("description", "Any text", |it| &it.view.qos.description)
        .and_takes(|it, v| it.settings.push(Setting::Description(v)));
    t.shows("flags", "Its flags. A posted list replaces them, unless it has ADD or REMOVE.", QosItem::flags)
        .and_takes(GivenQos::take_flags);
    t.shows("id", "Its id", |it| it.view.qos.id.0).and_takes(|it, v| it.id = v);
    t.shows("limits/grace_time", "GraceTime: the seconds that a preempted job has left", |it| {
        it.view.qos.grace_seconds
    })
    .and_takes(|it, v| it.settings.push(Setting::GraceSeconds(v)));
    limit_fields(t);
    t.shows_part("name", "Its name", |it| &it.view.qos.name).and_takes(|it, v| it.name = v);
    t.shows_part("preempt/list", "The QOS whose jobs it may preempt", |it| &it.view.preempts)
        .and_takes(|it, v| it.settings.push(Setting::Preempts(signed(v))));
    t.shows("preempt/mode", "How its jobs are preempted, where DISABLED is the cluster's way", |it| {
        shown_mode(it.view.qos.preempt_mode.unwrap_or_default())
    })
    .and_parses(|it, Csv(words)| given_mode(&words).map(|mode| it.settings.push(mode)));
    t.shows("preempt/exempt_time", "The seconds that a job runs before it can be preempted", |it| {
        Amount::or_infinite(it.view.qos.exempt_seconds)
    })
    .and_takes(|it, v| it.settings.extend(clearable(v, Setting::ExemptSeconds)));
    t.shows("priority", "Its part in a job's priority", |it| Amount::Is(it.view.qos.priority))
        .and_takes(|it, v| it.settings.extend(clearable(v, Setting::Priority)));
    t.shows("usage_factor", "What usage is multiplied by", |it| Amount::Is(it.view.qos.usage_factor.unwrap_or(1.0)))
        .and_takes(|it, v| it.settings.extend(clearable(v, Setting::UsageFactor)));
    t.shows("usage_threshold", "The least fair-share that may run a job", |it| {
        Amount::or_infinite(it.view.qos.usage_threshold)
    })
    .and_takes(|it, v| it.settings.extend(clearable(v, Setting::UsageThreshold)));
}

fn limit_fields(t: &mut Table<QosItem, GivenQos>) {
    count!(t, "limits/max/active_jobs/accruing", GroupAccruing, "GrpJobsAccrue: jobs that age");
    count!(t, "limits/max/active_jobs/count", GroupJobs, "GrpJobs: running jobs");
    count!(t, "limits/max/jobs/count", GroupSubmitted, "GrpSubmitJobs: all jobs").since(V42);
    count!(t, "limits/max/jobs/active_jobs/per/account", JobsPerAccount, "MaxJobsPA: one account's running jobs");
    count!(t, "limits/max/jobs/active_jobs/per/user", JobsPerUser, "MaxJobsPU: one user's running jobs");
    count!(t, "limits/max/jobs/per/account", SubmittedPerAccount, "MaxSubmitJobsPA: all of one account's jobs");
    count!(t, "limits/max/jobs/per/user", SubmittedPerUser, "MaxSubmitJobsPU: all of one user's jobs");
    tres!(t, "limits/max/tres/total", Group, "GrpTRES: in use at once");
    tres!(t, "limits/max/tres/minutes/total", GroupMinutes, "GrpTRESMins: minutes used").since(V42);
    tres!(t, "limits/max/tres/minutes/per/qos", GroupRunMinutes, "GrpTRESRunMins: minutes that running jobs have left");
    tres!(t, "limits/max/tres/minutes/per/job", MinutesPerJob, "MaxTRESMins: the minutes of one job");
    tres!(t, "limits/max/tres/minutes/per/account", RunMinutesPerAccount, "MaxTRESRunMinsPA: left to one account");
    tres!(t, "limits/max/tres/minutes/per/user", RunMinutesPerUser, "MaxTRESRunMinsPU: left to one user's jobs");
    tres!(t, "limits/max/tres/per/account", PerAccount, "MaxTRESPA: in use by one account");
    tres!(t, "limits/max/tres/per/job", PerJob, "MaxTRES: for one job");
    tres!(t, "limits/max/tres/per/node", PerNode, "MaxTRESPerNode: for one job on one node");
    tres!(t, "limits/max/tres/per/user", PerUser, "MaxTRESPU: in use by one user");
    count!(t, "limits/max/wall_clock/per/qos", GroupWall, "GrpWall: minutes of running");
    count!(t, "limits/max/wall_clock/per/job", WallPerJob, "MaxWall: the minutes of one job");
    count!(t, "limits/max/accruing/per/account", AccruingPerAccount, "MaxJobsAccruePA: one account's jobs that age");
    count!(t, "limits/max/accruing/per/user", AccruingPerUser, "MaxJobsAccruePU: one user's jobs that age");
    t.shows("limits/factor", "LimitFactor: what an association's TRES limits are multiplied by", |it| {
        Amount::or_infinite(it.view.qos.limit_factor)
    })
    .and_takes(|it, v| it.settings.extend(clearable(v, Setting::LimitFactor)));
    count!(t, "limits/min/priority_threshold", PriorityToReserve, "MinPrioThreshold: the priority that reserves");
    tres!(t, "limits/min/tres/per/job", LeastPerJob, "MinTRES: the least for one job");
}
