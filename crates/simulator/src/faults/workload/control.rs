//! `scancel` and `scontrol` of jobs and steps.

use std::num::NonZeroU32;

use sluice_core::Caller;
use sluice_model::grammar::{JobRef, Signal};
use sluice_model::message::{
    Adjustment, CancelOptions, Change, JobEdit, JobFilter, JobVerb, RequeueScope, Ruling, SignalTarget,
};
use sluice_model::{GresEdit, Hold, Job, MemoryRule, SetAside, Sharing};

use super::submission::{LICENCES, dependencies};
use super::{any_step, is_running, job_that, owner};
use crate::faults::{Draw, Promises};
use crate::{World, caller};

/// A weight, the jobs that the verb suits, and the verb.
type Verb = (u32, fn(&Job) -> bool, fn(&mut Draw, &Job) -> JobVerb);

pub(in crate::faults) const HURRY: JobVerb = JobVerb::CancelWith(CancelOptions { is_for_cron: true, is_hurried: true });

const VERBS: &[Verb] = &[
    (3, |job| !job.has_ended(), |_, _| JobVerb::Cancel),
    (1, |job| job.buffer.is_some(), |_, _| HURRY),
    (1, Job::is_pending, ruled),
    (2, is_running, |draw, _| signal(draw)),
    (1, |job| !job.has_ended(), |draw, _| draw.pick(&[JobVerb::Hold, JobVerb::UserHold])),
    (2, |job| job.hold.is_some(), |_, _| JobVerb::Release),
    (4, |job| job.is_batch() && !job.is_pending(), |draw, _| requeue(draw)),
    (3, is_running, |_, _| JobVerb::Suspend),
    (3, |job| job.run().is_some_and(|run| run.suspended_since.is_some()), |_, _| JobVerb::Resume),
    (1, is_running, |_, _| JobVerb::Notify("hello".into())),
    (12, Job::is_pending, |draw, _| update(draw, OF_WAITING)),
    (3, is_running, |draw, _| update(draw, OF_RUNNING)),
    (2, |job| is_running(job) && job.run().is_some_and(|run| run.allocation.nodes.len() > 1), shrink),
    (1, |job| job.array.is_some(), |draw, _| JobVerb::Update(vec![throttle(draw)])),
];

type Edit = fn(&mut Draw) -> JobEdit;

const OF_ANY: &[Edit] = &[
    |draw| JobEdit::Name(draw.word("ant bee cat").into()),
    |_| JobEdit::Comment(Some("text".into())),
    |_| JobEdit::AdminComment(Some("text".into())),
    |_| JobEdit::Extra(Some("text".into())),
    |_| JobEdit::Wckey(Some("key".into())),
    |draw| JobEdit::Nice(draw.pick(&[0, 7])),
    |_| JobEdit::SiteFactor(5),
    |draw| JobEdit::Priority(draw.number(0..=3)),
    |draw| JobEdit::Requeue(draw.one_in(2)),
    |draw| JobEdit::OutlivesNodes(!draw.one_in(4)),
    |draw| JobEdit::MailTypes(draw.parsed("ALL TIME_LIMIT_50")),
    |_| JobEdit::MailUser(Some("ann".into())),
];

const OF_RUNNING: &[Edit] = &[
    |draw| JobEdit::TimeLimit(draw.pick(&[Adjustment::AddMinutes(1), Adjustment::SubtractMinutes(1)])),
    |draw| JobEdit::EndTime(draw.in_seconds(1..=100)),
    |draw| JobEdit::Licences(draw.sometimes(2, |draw| draw.parsed(LICENCES))),
    reservations,
];

const OF_WAITING: &[Edit] = &[
    |draw| JobEdit::Account(Some(draw.word("art bio").into())),
    |draw| JobEdit::Qos(Some(draw.word("normal fast").into())),
    reservations,
    |draw| JobEdit::Partitions(draw.names("main side main,side")),
    |draw| JobEdit::TimeLimit(Adjustment::Set(draw.parsed("1 3"))),
    |draw| JobEdit::TimeMin(draw.parsed("1")),
    |draw| JobEdit::Begin(draw.in_seconds(0..=60)),
    |draw| JobEdit::Deadline(draw.in_seconds(60..=400)),
    |draw| JobEdit::Dependencies(dependencies(draw)),
    |draw| JobEdit::Dependencies(dependencies(draw)),
    |_| JobEdit::WorkDir("/work".into()),
    |_| JobEdit::Stdin(Some("in".into())),
    |_| JobEdit::Stdout(Some("out".into())),
    |_| JobEdit::Stderr(Some("err".into())),
    |draw| JobEdit::Nodes(draw.parsed("1 2 1-2")),
    |draw| JobEdit::Tasks(draw.number(1..=5)),
    |draw| JobEdit::Cpus(draw.number(1..=5)),
    |draw| JobEdit::CpusPerTask(draw.number(1..=2)),
    |draw| JobEdit::TasksPerNode(draw.number(1..=4)),
    |draw| JobEdit::MinCpusPerNode(draw.number(1..=4)),
    |draw| JobEdit::SocketsPerNode(draw.number(1..=2)),
    |draw| JobEdit::CoresPerSocket(draw.number(1..=2)),
    |draw| JobEdit::ThreadsPerCore(draw.number(1..=2)),
    |draw| JobEdit::Memory(MemoryRule::PerNode(draw.parsed("200 900"))),
    |draw| JobEdit::TmpDisk(draw.parsed("0 50")),
    |draw| JobEdit::RequiredNodes(draw.sometimes(2, |draw| draw.parsed("n2 n4"))),
    |draw| JobEdit::ExcludedNodes(draw.sometimes(2, |draw| draw.parsed("n1 n3"))),
    |draw| JobEdit::Constraint(draw.sometimes(2, |draw| draw.parsed("big"))),
    |draw| JobEdit::Prefer(draw.sometimes(2, |draw| draw.parsed("big"))),
    |draw| JobEdit::Licences(draw.sometimes(2, |draw| draw.parsed(LICENCES))),
    |draw| JobEdit::Sharing(draw.pick(&[Sharing::Exclusive, Sharing::Oversubscribe])),
    |draw| JobEdit::Contiguous(draw.one_in(2)),
    |draw| JobEdit::Reboot(draw.one_in(3)),
    |draw| JobEdit::WaitAllNodes(draw.one_in(2)),
    |_| JobEdit::McsLabel(Some("red".into())),
    |_| JobEdit::ResetAccrueTime,
    |_| JobEdit::Switches(1, None),
    |draw| JobEdit::SwitchWait(draw.seconds(0..=60)),
    |draw| JobEdit::SetAside(draw.sometimes(2, |_| SetAside::Cores(1))),
    |draw| JobEdit::Gres(GresEdit::PerNode(draw.parsed("gpu:1 shard:1"))),
];

fn reservations(draw: &mut Draw) -> JobEdit {
    JobEdit::Reservations(draw.sometimes(2, |draw| vec![draw.reservation.clone()]).unwrap_or_default())
}

fn throttle(draw: &mut Draw) -> JobEdit {
    JobEdit::ArrayThrottle(NonZeroU32::new(draw.number(0..=2)))
}

fn update(draw: &mut Draw, edits: &[Edit]) -> JobVerb {
    let count = draw.number(1..=3);
    let edit = |_| {
        let table = if draw.one_in(3) { OF_ANY } else { edits };
        draw.pick(table)(draw)
    };
    JobVerb::Update((0..count).map(edit).collect())
}

/// As `job_submit.lua` would leave it.
fn ruled(draw: &mut Draw, job: &Job) -> JobVerb {
    let edits = vec![draw.pick(OF_WAITING)(draw)];
    let ruling = Ruling { edits: edits.clone(), privileged: vec![JobEdit::SiteFactor(2)] };
    JobVerb::RuledUpdate(edits, [(job.id, Ok(ruling))].into())
}

fn shrink(draw: &mut Draw, job: &Job) -> JobVerb {
    let shares = job.run().into_iter().flat_map(|run| run.held());
    let kept: Vec<_> = shares.filter(|_| !draw.one_in(3)).map(|(_, share)| &share.node).collect();
    let edit = match kept.is_empty() || draw.one_in(2) {
        true => JobEdit::Nodes(draw.parsed("1 2")),
        false => JobEdit::NodeList(kept.into_iter().collect()),
    };
    JobVerb::Update(vec![edit])
}

fn signal(draw: &mut Draw) -> JobVerb {
    let target = draw.pick(&[SignalTarget::Steps, SignalTarget::BatchShell, SignalTarget::Full]);
    JobVerb::Signal(draw.pick(&[Signal::STOP, Signal::CONT, Signal::KILL]), target)
}

fn requeue(draw: &mut Draw) -> JobVerb {
    let hold = draw.pick(&[None, None, None, Some(Hold::Requeued), Some(Hold::SpecialExit)]);
    JobVerb::Requeue(draw.pick(&[RequeueScope::Any, RequeueScope::Any, RequeueScope::Incomplete]), hold)
}

/// The job alone, some of its array's tasks, or all that was submitted with it.
fn reference(draw: &mut Draw, job: &Job) -> JobRef {
    match (&job.array, job.component, draw.number(0..=2)) {
        (Some(part), _, 0) => part.array.into(),
        (Some(part), _, 1) => JobRef { tasks: Some(draw.parsed("0 1 1-2 2-5")), ..part.array.into() },
        (_, Some(it), 0) => JobRef { component: Some(it.offset), ..it.leader.into() },
        (_, Some(it), 1) => it.leader.into(),
        _ => job.id.into(),
    }
}

fn named(job: JobRef) -> JobFilter {
    JobFilter { jobs: vec![job], ..JobFilter::default() }
}

pub(super) fn invent(draw: &mut Draw, world: &World, promises: &mut Promises) -> Option<(Caller, Change)> {
    if draw.one_in(15) {
        return of_step(draw, world);
    }
    if draw.one_in(25) {
        let job = job_that(draw, world, Job::is_pending)?;
        return Some((caller(0), Change::Top(vec![reference(draw, &job)])));
    }
    let verbs: Vec<_> = VERBS.iter().flat_map(|verb| (0..verb.0).map(move |_| verb)).collect();
    let (_, suits, make) = *draw.pick(&verbs);
    let job = job_that(draw, world, suits)?;
    let verb = make(draw, &job);
    if matches!(&verb, JobVerb::Update(edits) if matches!(edits[..], [JobEdit::ArrayThrottle(_)])) {
        promises.rethrottled.insert(job.array.as_ref()?.array);
    }
    let filter = match verb {
        JobVerb::Cancel | JobVerb::Release | JobVerb::Resume if draw.one_in(10) => {
            JobFilter { users: vec![job.owner().uid], names: vec![job.request().name.clone()], ..JobFilter::default() }
        }
        _ => named(reference(draw, &job)),
    };
    let caller = draw.pick(&[caller(0), caller(0), caller(0), caller(0), owner(&job), caller(1)]);
    Some((caller, Change::Control(filter, verb)))
}

fn of_step(draw: &mut Draw, world: &World) -> Option<(Caller, Change)> {
    let step = any_step(draw, world)?;
    let limit = JobVerb::Update(vec![JobEdit::TimeLimit(Adjustment::Set(draw.parsed("1")))]);
    let verbs = [JobVerb::Cancel, signal(draw), limit];
    let filter = named(JobRef { step: Some(step.number.whole()), ..step.run.job.into() });
    Some((caller(0), Change::Control(filter, draw.pick(&verbs))))
}
