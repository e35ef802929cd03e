//! `update` of jobs and of steps.

use nix::unistd::{geteuid, seteuid};
use sluice_model::Uid;
use sluice_model::grammar::JobRef;
use sluice_model::message::{Change, JobEdit, JobFilter, JobVerb, Query, Reply};

use super::{aborted, job_keys, no_changes, plain_value, resize, unsupported};
use crate::console::{self, Failure};
use crate::getopt::Value;
use crate::scontrol::jobs::{self, first_refusal, job_list};
use crate::scontrol::session::Session;
use crate::scontrol::words::{Assignment, abbreviates};

/// The edits, and the owner that `UserId` narrows the jobs to.
pub fn parse(assignments: &[Assignment], jobs: &str) -> Result<(Vec<JobEdit>, Option<Uid>), Failure> {
    let (mut edits, mut owner) = (Vec::new(), None);
    for given in assignments {
        if abbreviates(&given.key, "UserID", 3) {
            let user = plain_value(given)?;
            owner = Some(console::find_user(user).ok_or_else(|| aborted(format_args!("Invalid UserID: {user}")))?);
        } else {
            edits.push(job_keys::edit(given, jobs)?);
        }
    }
    if edits.is_empty() { Err(no_changes()) } else { Ok((edits, owner)) }
}

pub fn update_by_id(session: &mut Session, ids: &Value, assignments: &[Assignment]) -> Result<(), Failure> {
    let (edits, owner) = parse(assignments, ids)?;
    send(session, JobFilter { users: owner.into_iter().collect(), ..JobFilter::naming(job_list(ids)?) }, edits, ids)
}

pub fn update_by_name(session: &mut Session, name: &Value, assignments: &[Assignment]) -> Result<(), Failure> {
    let (edits, owner) = parse(assignments, name)?;
    let filter =
        JobFilter { names: vec![name.text()], users: owner.into_iter().collect(), ..JobFilter::naming(Vec::new()) };
    if session.jobs(filter.clone())?.map_err(|error| session.failed("slurm_load_jobs error", &error))?.is_empty() {
        let owner = owner.map(|uid| format!("user ID {uid} and ")).unwrap_or_default();
        return Err(Failure::error(format_args!("No jobs with {owner}name '{name}'")));
    }
    send(session, filter, edits, name)
}

fn send(session: &mut Session, filter: JobFilter, edits: Vec<JobEdit>, what: &str) -> Result<(), Failure> {
    let resizes = edits.iter().any(|edit| matches!(edit, JobEdit::Nodes(_) | JobEdit::NodeList(_)));
    let change = Change::Control(filter.clone(), JobVerb::Update(edits));
    match session.options.update_as {
        Some(uid) => as_user(session, uid, |session| jobs::apply(session, change, what))?,
        None => jobs::apply(session, change, what)?,
    }
    if resizes { resize::write_scripts(session, filter) } else { Ok(()) }
}

/// Identity comes from the connection, so `--uid` takes one that was made as that user, and that nothing else uses.
fn as_user(
    session: &mut Session,
    uid: Uid,
    act: impl FnOnce(&mut Session) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let switch = |session: &mut Session, uid: nix::unistd::Uid| {
        seteuid(uid).map_err(|errno| Failure::error(format_args!("cannot act as user {uid}: {}", errno.desc())))?;
        session.reconnect()
    };
    session.cluster()?;
    let own = geteuid();
    let outcome = switch(session, uid.0.into()).and_then(|()| act(session));
    switch(session, own).and(outcome)
}

pub fn update_steps(session: &mut Session, id: &Value, assignments: &[Assignment]) -> Result<(), Failure> {
    let named: JobRef = id.parse().map_err(|_| aborted(format_args!("Invalid StepID parameter: StepId={id}")))?;
    let edit = |given: &Assignment| {
        if abbreviates(&given.key, "TimeLimit", 2) { job_keys::time_limit(given) } else { Err(unsupported(given)) }
    };
    let edits = assignments.iter().map(edit).collect::<Result<Vec<_>, _>>()?;
    if edits.is_empty() {
        return Err(no_changes());
    }
    let steps = if named.step.is_some() { vec![named] } else { numbered_steps(session, named)? };
    if steps.is_empty() {
        return Ok(());
    }
    let reply = session.change(Change::Control(JobFilter::naming(steps), JobVerb::Update(edits)))?;
    reply.and_then(first_refusal).map_err(|error| session.failed("slurm_update error", &error))
}

fn numbered_steps(session: &mut Session, job: JobRef) -> Result<Vec<JobRef>, Failure> {
    let id_of = |reply| if let Reply::Step(view) = reply { Some(view.step.id) } else { None };
    let ids = session.collect(Query::Steps(JobFilter::naming(vec![job])), id_of)?;
    let ids = ids.map_err(|error| session.failed("slurm_update error", &error))?.into_iter();
    let numbered = ids.filter(|id| id.number.numbered().is_some());
    Ok(numbered.map(|id| JobRef { step: Some(id.number), ..id.run.job.into() }).collect())
}
