//! The commands that act on jobs, and how their refusals are worded.

use std::collections::HashMap;
use std::fmt::Display;
use std::time::Duration;

use sluice_model::grammar::{JobRef, Padded, TimeFormat};
use sluice_model::message::{Change, JobFilter, JobVerb, Reply, RequeueScope, Watch};
use sluice_model::{Cause, Hold, JobState, Phase, Refusal, Text, Timestamp};
use sluice_protocol::ClientError;

use super::session::{Session, is_refusal, one_job};
use super::words::{Assignment, abbreviates};
use crate::console::{self, Failure};
use crate::getopt::Value;

pub type Refused = Vec<(JobRef, Refusal)>;

/// `CAUSE for job 7`.
pub fn refusal_for(job: impl Display, refusal: &Refusal) -> Failure {
    with_detail(refusal, format_args!("{refusal} for job {job}"))
}

/// Slurm gives the details of a bad partition or size only to the commands that submit.
fn with_detail(refusal: &Refusal, line: impl Display) -> Failure {
    let is_told = !matches!(refusal.cause, Cause::InvalidPartition | Cause::NodeConfigUnavailable);
    refusal.detail.as_ref().filter(|_| is_told).map_or(Failure::silent(1), Failure::error).then(Failure::plain(line))
}

/// A line for each plain job, and one for all the tasks of an array that share a cause: `7_1-3: CAUSE`.
pub fn worded(refused: Refused) -> Option<Failure> {
    let mut groups = Refused::new();
    let mut places = HashMap::new();
    for (job, refusal) in refused {
        let place = *places.entry((job.id, job.tasks.is_some(), refusal.cause.number())).or_insert(groups.len());
        match groups.get_mut(place).map(|(group, _)| &mut group.tasks) {
            Some(tasks) => *tasks = tasks.as_ref().zip(job.tasks).map(|(tasks, more)| tasks.union(&more)),
            None => groups.push((job, refusal)),
        }
    }
    let lines = groups.iter().map(|(job, refusal)| match &job.tasks {
        Some(tasks) if !job.names_every_task() => with_detail(refusal, format_args!("{}_{tasks}: {refusal}", job.id)),
        _ => refusal_for(job, refusal),
    });
    lines.reduce(Failure::then)
}

pub fn refused_in(reply: Reply) -> Refused {
    if let Reply::Controlled(refused) = reply { refused } else { Refused::new() }
}

/// Makes a change to the jobs that were typed as `what`.
pub fn apply(session: &mut Session, change: Change, what: impl Display) -> Result<(), Failure> {
    let answer = session.change(change)?;
    // As in Slurm, they are errors even if the change is made.
    crate::console::pass_on_remarks(&session.cluster()?.1, false);
    let failure = match answer {
        Ok(reply) => worded(refused_in(reply)),
        Err(ClientError::Refused(refusal)) => Some(refusal_for(what, &refusal)),
        Err(error) => Some(Failure::plain(format_args!("{error} for job {what}"))),
    };
    failure.map_or(Ok(()), |failure| Err(session.unless_quiet(failure)))
}

/// Never empty, because an empty filter would match every job.
pub fn job_list(text: &str) -> Result<Vec<JobRef>, Failure> {
    let is_valid = |jobs: &Vec<JobRef>| !jobs.is_empty() && jobs.iter().all(|job| job.step.is_none());
    JobRef::parse_list(text).ok().filter(is_valid).ok_or_else(|| refusal_for(text, &Cause::InvalidJobId.into()))
}

#[derive(Debug, PartialEq)]
enum Selection {
    Ids(Vec<JobRef>),
    Name(Text),
}

/// An argument is a list of ids, with or without `JobId=`, or `JobName=NAME`.
fn selection(word: &Value) -> Result<Selection, Failure> {
    let Assignment { key, value, .. } = Assignment::parse(word);
    match value {
        Some(ids) if abbreviates(&key, "JobId", 3) => job_list(&ids).map(Selection::Ids),
        Some(name) if abbreviates(&key, "JobName", 4) || abbreviates(&key, "Name", 4) => {
            Ok(Selection::Name(name.text()))
        }
        _ => job_list(word).map(Selection::Ids),
    }
}

/// A bad argument does not keep the verb from the others. All the ids take one change, and all the names another.
pub fn control(session: &mut Session, args: &[Value], verb: JobVerb) -> Result<(), Failure> {
    let (mut jobs, mut names, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for word in args {
        match selection(word) {
            Ok(Selection::Ids(ids)) => jobs.extend(ids),
            Ok(Selection::Name(name)) => names.push(name),
            Err(failure) => failures.push(session.unless_quiet(failure)),
        }
    }
    let typed = args.iter().map(|word| &**word).collect::<Vec<_>>().join(",");
    for filter in [JobFilter::naming(jobs), JobFilter { names, ..JobFilter::naming(Vec::new()) }] {
        if !filter.jobs.is_empty() || !filter.names.is_empty() {
            failures.extend(apply(session, Change::Control(filter, verb.clone()), &typed).err());
        }
    }
    failures.into_iter().reduce(Failure::then).map_or(Ok(()), Err)
}

pub fn requeue(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    requeue_with(session, args, None)
}

pub fn requeue_hold(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    requeue_with(session, args, Some(Hold::Requeued))
}

fn requeue_with(session: &mut Session, args: &[Value], mut hold: Option<Hold>) -> Result<(), Failure> {
    let mut scope = RequeueScope::Any;
    let mut jobs = Vec::new();
    for word in args {
        match word.to_ascii_lowercase().as_str() {
            "incomplete" => scope = RequeueScope::Incomplete,
            "state=specialexit" | "state=se" if hold.is_some() => hold = Some(Hold::SpecialExit),
            state if state.starts_with("state=") => return Err(refusal_for(word, &Cause::InvalidJobId.into())),
            _ => jobs.push(word.clone()),
        }
    }
    if jobs.is_empty() {
        return Err(Failure::plain("too few arguments for keyword:requeue"));
    }
    control(session, &jobs, JobVerb::Requeue(scope, hold))
}

pub fn top(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    args.iter().try_for_each(|list| apply(session, Change::Top(job_list(list)?), list))
}

fn required_job(word: &Value) -> Result<JobRef, Failure> {
    one_job(word).ok_or_else(|| Failure::plain(format_args!("Invalid job_id {word}")))
}

pub fn notify(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let Some((job, words)) = args.split_first() else { return Ok(()) };
    let message = bstr::join(" ", words.iter().map(|word| word.text().to_vec()));
    let change = Change::Control(JobFilter::naming(vec![required_job(job)?]), JobVerb::Notify(message.into()));
    session.change(change)?.and_then(first_refusal).map_err(|error| session.failed("job notify failure", &error))
}

/// For the commands that name no job in their message.
pub fn first_refusal(reply: Reply) -> Result<(), ClientError> {
    refused_in(reply).into_iter().next().map_or(Ok(()), |(_, refusal)| Err(ClientError::Refused(refusal)))
}

/// A job's nodes are ready when it starts. As in Slurm, a job that is still pending is not waited for.
pub fn wait(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    args.iter().try_for_each(|word| {
        let filter = JobFilter::naming(vec![required_job(word)?]);
        for view in session.jobs(filter.clone())?.unwrap_or_default() {
            if view.job.run().is_some_and(|run| run.has_booting_nodes()) {
                session.cluster()?.1.watch(Watch::Boots(view.job.id)).find_map(Result::err);
            }
        }
        let verdict = match session.jobs(filter)? {
            Ok(views) if views.iter().any(|view| matches!(view.job.phase, Phase::Running(_))) => {
                if !session.options.quiet {
                    console::info(format_args!("Nodes are ready for job {word}"));
                }
                return Ok(());
            }
            Ok(_) => format!("Job {word} no longer running"),
            Err(error) if is_refusal(&error, Cause::InvalidJobId) => format!("Problem running job {word}"),
            Err(error) => return Err(session.failed("slurm_load_jobs error", &error)),
        };
        Err(session.unless_quiet(Failure::plain(format_args!("scontrol: {verdict}"))))
    })
}

pub fn completing(session: &mut Session, _: &[Value]) -> Result<(), Failure> {
    let visibility = session.options.visibility;
    let filter = JobFilter { states: vec![JobState::Completing], visibility, ..JobFilter::default() };
    let views = session.jobs(filter)?.map_err(|error| session.failed("slurm_load_jobs error", &error))?;
    let (now, times) = (Timestamp::now(), TimeFormat::from_env());
    for view in views {
        let Some(ending) = view.job.ending() else { continue };
        let waited = Padded(Duration::from_secs(now.since(ending.at).as_secs()));
        let (id, ended, nodes) = (view.job.id, times.format(ending.at), view.node_list());
        writeln!(session.out, "JobId={id} EndTime={ended} CompletingTime={waited} Nodes(COMPLETING)={nodes} ")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::words::typed;
    use super::*;

    #[test]
    fn tasks_that_share_a_cause_share_a_line() {
        let refused = [
            ("7_1", Cause::JobPending),
            ("9", Cause::InvalidJobId),
            ("7_5", Cause::JobFinished),
            ("7_[2-3]", Cause::JobPending),
        ];
        let refused = refused.map(|(job, cause)| (job.parse().expect("a job id"), cause.into()));
        assert_eq!(
            worded(refused.into()).map(|failure| failure.to_string()).as_deref(),
            Some("7_1-3: Job is pending execution\nInvalid job id specified for job 9\n7_5: Job has already finished")
        );
    }

    #[test]
    fn no_spelling_of_nothing_selects_every_job() {
        for word in typed("'' , JobId= job=, 7.0") {
            assert!(selection(&word).is_err(), "{word}");
        }
        assert_eq!(selection(&typed("name=")[0]), Ok(Selection::Name("".into())));
    }
}
