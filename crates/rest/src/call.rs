//! One request, or one command's `--json`: what it may ask the daemons, and the envelope around its answer.

use std::fmt::Display;

use sluice_config::{AccountingStorage, Settings};
use sluice_model::{Name, SLURM_VERSION, Text};
use sluice_protocol::{AccountingClient, Client};

use crate::shape::{Data, Shown, Stream, Table, Taken, object};
use crate::{Dialect, Problem, Routes, Status, Version};

/// A body of nothing but oddities earns no more than these.
const MAX_WARNINGS: usize = 100;

/// The ways to the daemons, which know who is asking.
pub struct Clients {
    pub controller: Client,
    pub accounting: AccountingClient,
}

impl Clients {
    pub fn new(settings: &Settings) -> Self {
        Self { controller: Client::new(settings), accounting: AccountingClient::new(settings) }
    }
}

/// The two halves of the API, by Slurm's names for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plugin {
    Slurmctld,
    Slurmdbd,
}

impl Plugin {
    pub const ALL: [Self; 2] = [Self::Slurmctld, Self::Slurmdbd];

    pub fn name(self) -> &'static str {
        match self {
            Self::Slurmctld => "openapi/slurmctld",
            Self::Slurmdbd => "openapi/slurmdbd",
        }
    }

    /// The first step of its paths.
    pub(crate) fn root(self) -> &'static str {
        match self {
            Self::Slurmctld => "slurm",
            Self::Slurmdbd => "slurmdb",
        }
    }

    pub(crate) fn routes(self) -> Routes {
        match self {
            Self::Slurmctld => crate::slurm::routes(),
            Self::Slurmdbd => crate::slurmdb::routes(),
        }
    }
}

/// Who asked, for `meta`. It grants nothing.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// None for a command.
    pub plugin: Option<Plugin>,
    pub source: String,
    pub user: Name,
    pub group: Name,
    pub command: Vec<Text>,
}

/// The part of a list that is wanted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Page {
    pub offset: usize,
    pub limit: Option<usize>,
}

pub struct Call<'a> {
    pub version: Version,
    pub settings: &'a Settings,
    pub clients: &'a mut Clients,
    pub origin: Origin,
    pub page: Page,
    dialect: Dialect,
    errors: Vec<Problem>,
    warnings: Vec<Warning>,
}

pub struct Answer {
    pub status: Status,
    pub data: Data,
}

impl<'a> Call<'a> {
    pub fn new(dialect: Dialect, settings: &'a Settings, clients: &'a mut Clients, origin: Origin) -> Self {
        let (version, page) = (dialect.version, Page::default());
        Self { version, settings, clients, origin, page, dialect, errors: Vec::new(), warnings: Vec::new() }
    }

    pub fn warn(&mut self, description: impl Display) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(Warning(description.to_string()));
        }
    }

    /// Fails the call, but leaves it what it goes on to answer.
    pub fn fail(&mut self, problem: impl Into<Problem>) {
        self.errors.push(problem.into());
    }

    pub fn read<T: Taken>(&mut self, value: &serde_json::Value) -> Result<T, Problem> {
        let mut reading = crate::shape::Reading::new(self.version);
        let taken = T::take(value, &mut reading);
        if !self.dialect.is_fast {
            reading.into_warnings().into_iter().for_each(|warning| self.warn(warning));
        }
        taken
    }

    /// The wanted page of the items, which are fetched as they are written. A failure of the first fails the call.
    pub fn list<T: 'static>(
        &self,
        items: impl Iterator<Item = Result<T, Problem>> + 'static,
    ) -> Result<Stream<T>, Problem> {
        let Page { offset, limit } = self.page;
        let wanted = items.enumerate().filter(move |(index, item)| *index >= offset || item.is_err());
        Stream::new(wanted.map(|(_, item)| item).take(limit.unwrap_or(usize::MAX)))
    }

    /// A call that failed answers with empty fields, as Slurm's clients expect them all.
    pub fn answer<R: Shown + Default>(mut self, outcome: Result<R, Problem>) -> Answer {
        let body = outcome.unwrap_or_else(|problem| {
            self.errors.push(problem);
            R::default()
        });
        let status = self.errors.first().map_or(Status::OK, |problem| problem.status);
        let meta = Meta {
            origin: self.origin,
            dialect: self.dialect,
            cluster: self.settings.cluster_name.clone(),
            storage: self.settings.accounting.storage,
        };
        let envelope = Envelope { meta, errors: self.errors, warnings: self.warnings };
        let data = body.show(self.version).followed_by(envelope.show(self.version));
        Answer { status, data: if self.dialect.is_complex { data.into_complex() } else { data } }
    }
}

/// The fields that every answer ends with.
pub(crate) struct Envelope {
    meta: Meta,
    errors: Vec<Problem>,
    warnings: Vec<Warning>,
}

object!(shows Envelope, "", "", envelope_fields);

fn envelope_fields(t: &mut Table<Envelope>) {
    t.shows_part("meta", "Who asked, and what answered", |it| &it.meta);
    t.shows_part("errors", "Why the request failed", |it| &it.errors);
    t.shows_part("warnings", "What was odd about the request", |it| &it.warnings);
}

struct Warning(String);

object!(shows Warning, "openapi_warning", "Something odd that did not stop the request.", warning_fields);

fn warning_fields(t: &mut Table<Warning>) {
    t.shows("description", "What was odd", |it| it.0.clone());
    t.shows("source", "What noticed it", |_| "request");
}

struct Meta {
    origin: Origin,
    dialect: Dialect,
    cluster: Name,
    storage: AccountingStorage,
}

object!(shows Meta, "openapi_meta", "Who asked, and what answered.", meta_fields);

pub(crate) fn release_part(index: usize) -> &'static str {
    SLURM_VERSION.split('.').nth(index).unwrap_or_default()
}

fn meta_fields(t: &mut Table<Meta>) {
    t.shows("plugin/type", "The half of the API that answered", |it| it.origin.plugin.map(Plugin::name));
    t.shows("plugin/name", "The name of that half", |it| {
        it.origin.plugin.map(|plugin| match plugin {
            Plugin::Slurmctld => "Slurm OpenAPI slurmctld",
            Plugin::Slurmdbd => "Slurm OpenAPI slurmdbd",
        })
    });
    t.shows("plugin/data_parser", "The version of the layout", |it| it.dialect.to_string());
    t.shows("plugin/accounting_storage", "Where accounting is kept", |it| {
        (it.storage == AccountingStorage::Slurmdbd).then_some("accounting_storage/slurmdbd")
    });
    t.shows("client/source", "Where the request came from", |it| it.origin.source.clone());
    t.shows("client/user", "The user who asked", |it| it.origin.user.clone());
    t.shows("client/group", "That user's group", |it| it.origin.group.clone());
    t.shows_part("command", "The command line, if a command printed this", |it| &it.origin.command);
    t.shows("slurm/version/major", "The year of the Slurm release that this matches", |_| release_part(0));
    t.shows("slurm/version/micro", "Its patch level", |_| release_part(2));
    t.shows("slurm/version/minor", "Its month", |_| release_part(1));
    t.shows("slurm/release", "The Slurm release that this matches", |_| SLURM_VERSION);
    t.shows("slurm/cluster", "The name of the cluster", |it| it.cluster.clone());
}
