//! What lasts from one command to the next. The configuration is read only when a command needs it.

use std::fmt::Display;

use sluice_config::{Config, Settings};
use sluice_model::Cause;
use sluice_model::grammar::JobRef;
use sluice_model::message::{Change, JobFilter, JobView, NodeView, Query, Reply, Visibility};
use sluice_protocol::{Client, ClientError};
use sluice_rest::shape::Shown;
use sluice_rest::{Call, Problem};

use super::options::Options;
use crate::console::{self, Failure, Output};
use crate::getopt::Value;
use crate::structured::Structured;

pub struct Session<'a> {
    pub options: Options,
    pub out: &'a mut Output,
    pub has_quit: bool,
    cluster: Option<(Settings, Client)>,
}

/// The controller's answer, inside the failure to find the cluster at all.
pub type Answer<T> = Result<Result<T, ClientError>, Failure>;

impl<'a> Session<'a> {
    pub fn new(options: Options, out: &'a mut Output) -> Self {
        Self { options, out, has_quit: false, cluster: None }
    }

    fn take_cluster(&mut self) -> Result<(Settings, Client), Failure> {
        let (settings, client) = match self.cluster.take() {
            Some(cluster) => cluster,
            None => {
                let settings = console::settings()?;
                let client = Client::new(&settings);
                (settings, client)
            }
        };
        self.options.cluster.iter().try_for_each(|name| console::require_this_cluster(&settings, name))?;
        Ok((settings, client))
    }

    pub fn cluster(&mut self) -> Result<&mut (Settings, Client), Failure> {
        let cluster = self.take_cluster()?;
        Ok(self.cluster.insert(cluster))
    }

    /// The next request makes a new connection.
    pub fn reconnect(&mut self) -> Result<(), Failure> {
        let (settings, client) = self.cluster()?;
        *client = Client::new(settings);
        Ok(())
    }

    /// With the nodes, which most commands can do without.
    pub fn config(&mut self) -> Result<Config, Failure> {
        self.cluster()?;
        sluice_protocol::configless::config().map_err(Failure::error)
    }

    /// Prints what `ask` answers, for `--json` or `--yaml`.
    pub fn print<R: Shown + Default>(
        &mut self,
        structured: Structured,
        ask: impl FnOnce(&mut Call) -> Result<R, Problem>,
    ) -> Result<(), Failure> {
        let cluster = self.take_cluster()?;
        structured.print(&self.cluster.insert(cluster).0, self.out, ask)
    }

    pub fn change(&mut self, change: Change) -> Answer<Reply> {
        Ok(self.cluster()?.1.change(change))
    }

    /// Makes the change, or fails with `PREFIX: CAUSE`.
    pub fn demand(&mut self, change: Change, prefix: impl Display) -> Result<(), Failure> {
        self.change(change)?.map(drop).map_err(|error| self.failed(prefix, &error))
    }

    /// Hands each reply to `visit` as it arrives, and counts them.
    pub fn stream(
        &mut self,
        query: Query,
        mut visit: impl FnMut(Reply, &mut Output) -> Result<(), Failure>,
    ) -> Answer<usize> {
        let cluster = self.take_cluster()?;
        let replies = match self.cluster.insert(cluster).1.query(query) {
            Ok(replies) => replies,
            Err(error) => return Ok(Err(error)),
        };
        let mut count = 0;
        for reply in replies {
            match reply {
                Ok(reply) => visit(reply, self.out)?,
                Err(error) => return Ok(Err(error)),
            }
            count += 1;
        }
        Ok(Ok(count))
    }

    /// Every reply, each of which has to be of the kind that `pick` takes.
    pub fn collect<T>(&mut self, query: Query, pick: fn(Reply) -> Option<T>) -> Answer<Vec<T>> {
        let picked = |reply: Result<_, _>| pick(reply?).ok_or_else(ClientError::unexpected_reply);
        Ok(self.cluster()?.1.query(query).and_then(|replies| replies.map(picked).collect()))
    }

    pub fn jobs(&mut self, filter: JobFilter) -> Answer<Vec<JobView>> {
        self.collect(Query::Jobs(filter), |reply| if let Reply::Job(view) = reply { Some(*view) } else { None })
    }

    pub fn nodes(&mut self, names: Option<&str>, visibility: Visibility) -> Answer<Vec<NodeView>> {
        let query = Query::Nodes(names.map(Into::into), visibility);
        self.collect(query, |reply| if let Reply::Node(view) = reply { Some(*view) } else { None })
    }

    /// `PREFIX: CAUSE`, after the refusal's own lines.
    pub fn failed(&self, prefix: impl Display, error: &ClientError) -> Failure {
        let detail = if let ClientError::Refused(refusal) = error { refusal.detail.as_ref() } else { None };
        let detail = detail.map_or(Failure::silent(1), Failure::error);
        self.unless_quiet(detail.then(Failure::plain(format_args!("{prefix}: {error}"))))
    }

    pub fn unless_quiet(&self, failure: Failure) -> Failure {
        if self.options.quiet { Failure::silent(failure.status()) } else { failure }
    }

    /// A line on stdout that `--quiet` drops.
    pub fn remark(&mut self, line: impl Display) -> Result<(), Failure> {
        if self.options.quiet { Ok(()) } else { writeln!(self.out, "{line}") }
    }

    /// Slurm says this on stdout, and fails.
    pub fn not_found(&mut self, kind: &str, name: impl Display) -> Result<(), Failure> {
        self.remark(format_args!("{kind} {name} not found"))?;
        Err(Failure::silent(1))
    }
}

pub fn is_refusal(error: &ClientError, cause: Cause) -> bool {
    matches!(error, ClientError::Refused(refusal) if refusal.cause == cause)
}

/// One job, or tasks of one array, but no step.
pub fn one_job(word: &Value) -> Option<JobRef> {
    word.parse().ok().filter(|job: &JobRef| job.step.is_none())
}
