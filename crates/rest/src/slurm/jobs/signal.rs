//! Cancelling and signalling, as `scancel` does. A job that refuses is an entry of `status`, and fails no call.

use sluice_model::grammar::{HostList, JobRef, Signal};
use sluice_model::message::{JobFilter, JobVerb, Query, Reply, SignalTarget, Visibility};
use sluice_model::{Cause, Refusal};
use sluice_protocol::ClientError;

use super::words::KillFlag;
use super::{control, job_reference, names, user};
use crate::outcome::StateWord;
use crate::shape::{Amount, Csv, Table, object};
use crate::{Call, NoParameters, Problem, Status, Version};

#[derive(Default)]
pub struct Kill {
    filter: JobFilter,
    signal: Option<Signal>,
    flags: Vec<KillFlag>,
}

impl Kill {
    fn set_signal(&mut self, name: String) -> Result<(), Problem> {
        self.signal = (!name.is_empty()).then(|| name.parse()).transpose().map_err(Problem::invalid_query)?;
        Ok(())
    }

    fn set_user(&mut self, name: String) -> Result<(), Problem> {
        self.filter.users = user(&name)?.or(self.filter.users.pop()).into_iter().collect();
        Ok(())
    }

    fn verb(&self) -> JobVerb {
        let (signal, has) = (self.signal.unwrap_or(Signal::KILL), |flag| self.flags.contains(&flag));
        match signal {
            _ if has(KillFlag::FULL_STEPS_ONLY) => JobVerb::Signal(signal, SignalTarget::Steps),
            Signal::KILL if has(KillFlag::FULL_JOB) || !has(KillFlag::BATCH_JOB) => JobVerb::Cancel,
            _ if has(KillFlag::FULL_JOB) => JobVerb::Signal(signal, SignalTarget::Full),
            _ if has(KillFlag::BATCH_JOB) => JobVerb::Signal(signal, SignalTarget::BatchShell),
            _ => JobVerb::Signal(signal, SignalTarget::Steps),
        }
    }
}

const SIGNAL: &str = "A name or a number. Without one, the job is cancelled";
const FLAGS: &str =
    "BATCH_JOB, FULL_JOB and FULL_STEPS_ONLY say who gets the signal; VERBOSE also lists what went well";

object!(takes Kill, "kill_jobs_msg", "Which jobs to signal. A job has to match all that is given.", fields);

fn fields(t: &mut Table<(), Kill>) {
    t.parses("signal", SIGNAL, Kill::set_signal);
    t.takes("flags", FLAGS, |it, flags: Csv<KillFlag>| it.flags = flags.0);
    t.parses("jobs", "As 7, 7_3, 7+1 or 7.0", |it, ids: Vec<String>| {
        JobRef::parse_list(&ids.join(",")).map(|jobs| it.filter.jobs = jobs).map_err(Problem::invalid_query)
    });
    t.takes("job_name", "Only jobs of this name", |it, name: String| {
        it.filter.names.extend((!name.is_empty()).then(|| name.into()));
    });
    t.parses("job_state", "Only jobs in one of these states", |it, words: Csv<StateWord>| {
        let never = || Problem::invalid_query("no job here is ever in that state");
        let states: Result<_, _> = words.0.into_iter().map(|word| word.state().ok_or_else(never)).collect();
        states.map(|states| it.filter.states = states)
    });
    t.takes("account", "Only jobs of this account", |it, list: String| it.filter.accounts = names(&list));
    t.takes("partition", "Only jobs in this partition", |it, list: String| it.filter.partitions = names(&list));
    t.takes("qos", "Only jobs of this QOS", |it, list: String| it.filter.qos = names(&list));
    t.takes("reservation", "Only jobs in this reservation", |it, list: String| it.filter.reservations = names(&list));
    t.takes("wckey", "Only jobs with this workload key", |it, list: String| it.filter.wckeys = names(&list));
    t.parses("user_id", "Only this user's jobs", Kill::set_user);
    t.parses("user_name", "The same", Kill::set_user);
    t.parses("nodes", "Only jobs on one of these nodes", |it, hosts: Vec<String>| {
        let hosts: HostList = hosts.join(",").parse().map_err(|_| Cause::InvalidNodeName)?;
        it.filter.nodes = Some(hosts).filter(|hosts| !hosts.is_empty());
        Ok(())
    });
}

#[derive(Default)]
pub struct KillOne(Kill);

object!(takes KillOne, "", "", |t: &mut Table<(), KillOne>| {
    t.parses("job_id", "As 7, 7_3, 7+1 or 7.0", |it, id: String| job_reference(&id).map(|id| it.0.filter.jobs.push(id))).required();
    t.parses("signal", SIGNAL, |it, name| it.0.set_signal(name));
    t.declares::<KillFlag>("flags", FLAGS).and_takes(|it, flags: Csv<KillFlag>| it.0.flags = flags.0);
});

/// `None` where it went well.
struct Verdict(JobRef, Option<Refusal>);

object!(shows Verdict, "kill_jobs_resp_job", "What became of the signal for one job.", |t: &mut Table<Verdict>| {
    t.shows("error/string", "Slurm's words for the error", |it| it.1.as_ref().map_or("No error".into(), Refusal::to_string));
    t.shows("error/code", "Slurm's number for the error", |it| it.1.as_ref().map(|refusal| refusal.cause.number()));
    t.shows("error/message", "What went wrong", |it| it.1.as_ref().map(|refusal| Problem::from(refusal.clone()).to_string()));
    t.shows("step_id", "The job or step", |it| it.0.to_string()).required();
    t.shows("job_id", "The job's id, if there is such a job", |it| {
        Amount::from(it.1.as_ref().is_none_or(|refusal| refusal.cause != Cause::InvalidJobId).then_some(it.0.id.0))
    })
    .required();
    t.shows_blank::<String>("federation/sibling", "Always empty");
});

#[derive(Default)]
pub struct Verdicts(Vec<Verdict>);

object!(shows Verdicts, "openapi_kill_jobs_resp", "What became of a signal.", |t: &mut Table<Verdicts>| {
    t.shows_part("status", "The jobs that refused it", |it| &it.0).required();
});

#[derive(Default)]
pub struct VerdictsOfOne(Vec<Verdict>);

object!(shows VerdictsOfOne, "openapi_kill_job_resp", "What became of a signal.", |t: &mut Table<VerdictsOfOne>| {
    t.shows_part("status", "The jobs that refused it", |it| &it.0).since(Version::V42).required();
});

pub(super) fn signal_job(call: &mut Call, KillOne(kill): KillOne) -> Result<VerdictsOfOne, Problem> {
    let Verdicts(verdicts) = signal_jobs(call, NoParameters, kill)?;
    if call.version < Version::V42 {
        for (job, refusal) in verdicts.iter().filter_map(|Verdict(job, refusal)| Some((job, refusal.as_ref()?))) {
            call.warn(format_args!("{job}: {refusal}"));
        }
    }
    Ok(VerdictsOfOne(verdicts))
}

pub(super) fn signal_jobs(call: &mut Call, _: NoParameters, kill: Kill) -> Result<Verdicts, Problem> {
    if kill.filter == JobFilter::default() {
        let words = "Invalid signal jobs request, at least one job id or filter is required.";
        return Err(Problem::new(Status::INTERNAL_SERVER_ERROR, 2173, words, "name some jobs, or give a filter"));
    }
    let (verb, filter) = (kill.verb(), JobFilter { visibility: Visibility::All, ..kill.filter });
    let mut signalled = if kill.flags.contains(&KillFlag::VERBOSE) { targets(call, &filter)? } else { Vec::new() };
    let refused = control(call, filter, verb)?;
    let refusers: std::collections::HashSet<_> = refused.iter().map(|(job, _)| job.id).collect();
    signalled.retain(|job| !refusers.contains(&job.id));
    let refused = refused.into_iter().map(|(job, refusal)| match refusal.cause {
        Cause::JobPending => Verdict(job, Some(Cause::JobChanging.into())),
        _ => Verdict(job, Some(refusal)),
    });
    Ok(Verdicts(refused.chain(signalled.into_iter().map(|job| Verdict(job, None))).collect()))
}

fn targets(call: &mut Call, filter: &JobFilter) -> Result<Vec<JobRef>, Problem> {
    let unfinished = |reply| match reply {
        Reply::Job(view) => Some((!view.job.has_ended()).then(|| match &view.job.array {
            Some(part) => JobRef { tasks: Some(part.tasks.to_set()), ..part.array.into() },
            None => view.job.id.into(),
        })),
        _ => None,
    };
    match call.clients.controller.collect::<_, Vec<_>>(Query::Jobs(filter.clone()), unfinished) {
        Err(ClientError::Refused(refusal)) if refusal.cause == Cause::InvalidJobId => Ok(Vec::new()),
        jobs => Ok(jobs?.into_iter().flatten().collect()),
    }
}
