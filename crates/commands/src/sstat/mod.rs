//! `sstat`: what running steps have used so far. The controller says where a step runs, and its nodes measure it.

mod fields;
mod options;

use std::ffi::OsString;
use std::process::ExitCode;
use std::thread;

use sluice_config::Settings;
use sluice_model::grammar::JobRef;
use sluice_model::message::launch::{Measurement, NodeRequest};
use sluice_model::message::{JobFilter, NodeAddress, Query, Reply, StepView, Visibility};
use sluice_model::{Cause, Name, Step, StepId, StepNumber, Usage};
use sluice_protocol::{Authenticator, Client, ClientError, Connection, Endpoint, Error};

use self::fields::{FIELDS, Row};
use self::options::Options;
pub use self::options::TABLE;
use crate::console::{self, Failure, Output};
use crate::fields::Sheet;

const NODES_AT_ONCE: usize = 64;

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("sstat", |out| {
        let options = Options::parse(args)?;
        let sheet = Sheet::parse(options.format(), &FIELDS, options.parting)?;
        let settings = console::settings()?;
        if !options.no_header {
            sheet.write_heading(out)?;
        }
        let mut survey = Survey { client: Client::new(&settings), settings: &settings, options: &options, sheet };
        options.jobs.iter().try_for_each(|job| survey.show_job(job, out))
    })
}

struct Survey<'a> {
    client: Client,
    settings: &'a Settings,
    options: &'a Options,
    sheet: Sheet<Row>,
}

/// As in Slurm, a job or step that cannot be shown leaves the exit status as it is.
fn complain(out: &mut Output, message: impl std::fmt::Display) -> Result<(), Failure> {
    out.flush().map(|()| console::error(message))
}

impl Survey<'_> {
    fn show_job(&mut self, job: &JobRef, out: &mut Output) -> Result<(), Failure> {
        let mut steps = match self.steps_of(job) {
            Ok(steps) => steps,
            Err(ClientError::Refused(_)) => {
                return complain(out, format_args!("couldn't get steps for job {}", job.id));
            }
            Err(error) => return Err(Failure::error(format_args!("couldn't get steps for job {}: {error}", job.id))),
        };
        match job.step {
            Some(number) => steps.retain(|view| number.names(view.step.id.number)),
            None if steps.is_empty() => return complain(out, format_args!("No steps running for job {}", job.id)),
            None if self.options.all_steps => steps.sort_by_key(|StepView { step, .. }| {
                (step.id.run.job, step.id.number != StepNumber::Extern, step.id.number != StepNumber::Batch)
            }),
            None => {
                steps.retain(|view| view.step.id.number.numbered().is_some());
                steps.dedup_by_key(|view| view.step.id.run);
            }
        }
        if let Some(number) = job.step.filter(|_| steps.is_empty()) {
            return complain(out, format_args!("StepId={}.{number} not found running.", job.id));
        }
        steps.iter().try_for_each(|step| self.show_step(step, out))
    }

    fn steps_of(&mut self, job: &JobRef) -> Result<Vec<StepView>, ClientError> {
        let jobs = vec![JobRef { step: None, ..job.clone() }];
        let filter = JobFilter { jobs, visibility: Visibility::All, ..JobFilter::default() };
        let step = |reply| if let Reply::Step(view) = reply { Some(view) } else { None };
        let views: Vec<_> = self.client.collect(Query::Steps(filter), step)?;
        // An array's id alone names all of its tasks, but here it is the one task that has that id.
        let meant =
            views.into_iter().filter(|view| view.job.array.is_none() || job.tasks.is_some() || view.job.id == job.id);
        Ok(meant.map(|view| *view).collect())
    }

    fn show_step(&mut self, StepView { step, allocated, .. }: &StepView, out: &mut Output) -> Result<(), Failure> {
        let nodes = match self.addresses(step) {
            Ok(nodes) => nodes,
            Err(cause) => {
                return complain(out, format_args!("problem getting step_layout for StepId={}: {cause}", step.id));
            }
        };
        let units = self.options.units;
        let blank = || Row {
            step: step.clone(),
            allocated: allocated.clone(),
            nodes: Vec::new(),
            pids: Vec::new(),
            usage: Usage::default(),
            units,
        };
        let mut whole = blank();
        for (node, answer) in self.ask_all(step.id, &nodes) {
            match answer {
                Ok(Some(measured)) if self.options.by_node => {
                    let row = Row { nodes: vec![node], pids: measured.pids, usage: measured.usage, ..blank() };
                    self.sheet.write_row(&row, out)?;
                }
                Ok(Some(measured)) => {
                    whole.nodes.push(node);
                    whole.pids.extend(measured.pids);
                    whole.usage.add(&measured.usage);
                }
                Ok(None) => {}
                Err(error) => complain(out, format_args!("StepId={}: no answer from {node}: {error}", step.id))?,
            }
        }
        if whole.nodes.is_empty() {
            return Ok(());
        }
        step.usage.iter().for_each(|of_finished_nodes| whole.usage.add(of_finished_nodes));
        self.sheet.write_row(&whole, out)
    }

    /// Of the nodes on which the step has not ended.
    fn addresses(&mut self, step: &Step) -> Result<Vec<NodeAddress>, String> {
        let number = if step.id.number == StepNumber::Batch { StepNumber::Extern } else { step.id.number };
        let granted = |reply| if let Reply::Granted { addresses, .. } = reply { Some(addresses) } else { None };
        let is_running = |address: &NodeAddress| {
            step.layout.position(&address.node).is_some_and(|position| !step.finished.contains(position))
        };
        match self.client.collect::<_, Vec<_>>(Query::Grant(step.id.run.job, number), granted) {
            Ok(addresses) => Ok(addresses.into_iter().flatten().filter(is_running).collect()),
            Err(ClientError::Refused(refusal)) if refusal.cause == Cause::AccessDenied => Err("Invalid user id".into()),
            Err(error) => Err(error.to_string()),
        }
    }

    /// In the nodes' order.
    fn ask_all(&self, step: StepId, nodes: &[NodeAddress]) -> Vec<(Name, Result<Option<Measurement>, Error>)> {
        let (authenticator, settings) = (self.client.authenticator(), self.settings);
        let ask_each = |nodes: &[NodeAddress]| {
            let answer = |node: &NodeAddress| {
                if self.options.verbosity > 0 {
                    console::info(format_args!("asking {} about StepId={step}", node.node));
                }
                (node.node.clone(), ask(step, node, settings, authenticator))
            };
            nodes.iter().map(answer).collect::<Vec<_>>()
        };
        thread::scope(|scope| {
            let shares = nodes.chunks(nodes.len().div_ceil(NODES_AT_ONCE).max(1));
            let workers: Vec<_> =
                shares.map(|share| (share, thread::Builder::new().spawn_scoped(scope, || ask_each(share)))).collect();
            let answers = workers.into_iter().flat_map(|(share, worker)| {
                worker.ok().and_then(|worker| worker.join().ok()).unwrap_or_else(|| ask_each(share))
            });
            answers.collect()
        })
    }
}

/// `None`: the step does not run there, or no longer.
fn ask(
    step: StepId,
    node: &NodeAddress,
    settings: &Settings,
    authenticator: &Authenticator,
) -> Result<Option<Measurement>, Error> {
    let mut connection =
        Connection::open(&Endpoint::node(settings, &node.node, &node.address, node.port), authenticator)?;
    connection.send(&NodeRequest::Measure(step))?;
    connection.receive()
}
