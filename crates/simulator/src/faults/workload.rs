//! What the simulated users and operator ask for.

use std::num::NonZeroU32;
use std::time::Duration;

use fastrand::Rng;
use sluice_core::Caller;
use sluice_model::grammar::{ArraySpec, JobRef, Megabytes, NodeCount, TaskSet, TimeLimit};
use sluice_model::message::{
    Adjustment, Change, JobEdit, JobFilter, JobVerb, NodeEdit, NodeStateEdit, RequeueScope, Submission, SubmissionKind,
};
use sluice_model::{
    Exit, Hold, JobId, JobRequest, MemoryRule, RebootRequest, ResourceRequest, Sharing, StepRequest, Timestamp,
};

use super::promises::Promises;
use crate::{Script, caller};

pub(super) fn invent(chance: &mut Rng, promises: &Promises, now: Timestamp) -> (Caller, Change) {
    let user = caller(chance.u32(..3));
    let job = chance.choice(promises.recent_jobs()).unwrap_or(JobId(1));
    match chance.u8(..21) {
        0..10 => (user, Change::Submit(submission(chance, job, now).into())),
        10..16 => (caller(0), Change::Control(filter(chance, job), verb(chance, job))),
        16 => (user, Change::CreateStep(job, StepRequest { overlap: chance.bool(), ..StepRequest::default() }.into())),
        17 => (user, Change::FinishAllocation(job, Exit::SUCCESS)),
        18 => (caller(0), Change::Top(vec![job.into()])),
        19 => {
            use NodeStateEdit::{CancelReboot, PowerDown, PowerDownAsap, PowerDownForce, PowerUp};
            let node = format!("n{}", chance.u8(1..=4)).into();
            let reboot = RebootRequest { is_asap: chance.bool(), ..RebootRequest::default() };
            match [CancelReboot, PowerDown, PowerDownAsap, PowerDownForce, PowerUp].get(chance.usize(..7)) {
                Some(state) => (caller(0), Change::UpdateNodes(node, vec![NodeEdit::State(*state)])),
                None => (caller(0), Change::RebootNodes(node, reboot)),
            }
        }
        _ => {
            let states = [NodeStateEdit::Drain, NodeStateEdit::Down, NodeStateEdit::Idle, NodeStateEdit::Idle];
            let edits = chance.choice(states).map(NodeEdit::State).into_iter().collect();
            (caller(0), Change::UpdateNodes(format!("n{}", chance.u8(1..=4)).into(), edits))
        }
    }
}

fn sometimes<T>(chance: &mut Rng, one_in: u8, make: impl FnOnce(&mut Rng) -> T) -> Option<T> {
    (chance.u8(..one_in) == 0).then(|| make(chance))
}

fn submission(chance: &mut Rng, earlier: JobId, now: Timestamp) -> Submission {
    let resources = ResourceRequest {
        nodes: sometimes(chance, 3, |chance| NodeCount::exactly(chance.u32(1..=3))),
        tasks: sometimes(chance, 2, |chance| chance.u32(3..=8)),
        memory: sometimes(chance, 4, |chance| MemoryRule::PerNode(Megabytes(chance.u64(..=1000)))),
        sharing: sometimes(chance, 6, |chance| if chance.bool() { Sharing::Exclusive } else { Sharing::ExclusiveUser }),
        licences: sometimes(chance, 6, |_| "solver".parse().ok()).flatten(),
        ..ResourceRequest::default()
    };
    let is_batch = chance.u8(..8) > 0;
    let dependency = chance.choice(["after", "afterany", "afterok", "afternotok", "aftercorr"]).unwrap_or("after");
    let request = JobRequest {
        name: format!("name{}", chance.u8(..3)).into(),
        // The comment tells the submissions apart.
        comment: Some(chance.u64(..).to_string().into()),
        partitions: sometimes(chance, 4, |_| vec!["main".into(), "side".into()].into()).unwrap_or_default(),
        resources: resources.into(),
        time_limit: sometimes(chance, 3, |_| TimeLimit::minutes(1)),
        begin: sometimes(chance, 10, |_| now + Duration::from_secs(40)),
        hold: chance.u8(..10) == 0,
        requeue: sometimes(chance, 5, |_| false),
        dependencies: match chance.u8(..8) {
            0 | 1 => format!("{dependency}:{earlier}").parse().ok(),
            2 => "singleton".parse().ok(),
            _ => None,
        }
        .map(Box::new),
        array: sometimes(chance, 3, |chance| ArraySpec {
            tasks: (0..=chance.u32(..6)).into(),
            throttle: NonZeroU32::new(chance.u32(..3)),
        })
        .filter(|_| is_batch)
        .map(Box::new),
        ..JobRequest::default()
    };
    let script = Script { seconds: chance.u32(..80), exit_code: chance.choice([0, 0, 0, 0, 1, 2, 9]).unwrap_or(0) };
    let kind = match is_batch {
        true => SubmissionKind::Batch { script: script.text(), environment: "A=1\0".into() },
        false => SubmissionKind::Attended,
    };
    let second = sometimes(chance, 6, |_| JobRequest { comment: request.comment.clone(), ..JobRequest::default() });
    let components = second.filter(|_| request.array.is_none()).into_iter().collect();
    Submission { request, components, kind, immediate: false, as_user: None, as_group: None }
}

fn filter(chance: &mut Rng, job: JobId) -> JobFilter {
    let tasks = sometimes(chance, 3, |chance| TaskSet::from(chance.u32(..3)..=chance.u32(2..5)));
    JobFilter { jobs: vec![JobRef { tasks, ..job.into() }], ..JobFilter::default() }
}

fn verb(chance: &mut Rng, job: JobId) -> JobVerb {
    match chance.u8(..11) {
        0 | 1 => JobVerb::Cancel,
        2 => JobVerb::Hold,
        3 => JobVerb::Release,
        4 => JobVerb::Requeue(RequeueScope::Incomplete, sometimes(chance, 3, |_| Hold::Requeued)),
        5 => JobVerb::Suspend,
        6 => JobVerb::Resume,
        7 => JobVerb::Update(vec![JobEdit::TimeLimit(Adjustment::AddMinutes(1)), JobEdit::Nice(chance.i32(0..9))]),
        8 => JobVerb::Update(vec![JobEdit::Nodes(NodeCount::exactly(1))]),
        9 => JobVerb::Update(vec![JobEdit::Name(format!("name{}", chance.u8(..3)).into())]),
        _ => JobVerb::Update(
            format!("afterany:{}", job.0.saturating_sub(1)).parse().map(JobEdit::Dependencies).into_iter().collect(),
        ),
    }
}
