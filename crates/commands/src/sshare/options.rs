//! The command line of `sshare`.

use std::ffi::OsString;

use sluice_config::FairShareAlgorithm;
use sluice_model::message::{StandingFilter, StandingKind};
use sluice_model::{Name, Uid};

use super::fields::FIELDS;
use crate::columns::comma_list;
use crate::console::{self, Failure};
use crate::fields::{self, Parting};
use crate::getopt::{Applied, Opt, Table, answer};
use crate::structured::{self, Structured};

/// As a user, it stands for all.
const EVERYONE: &str = "-1";

#[derive(Default)]
pub struct Options {
    pub structured: Option<Structured>,
    pub clusters: Vec<Name>,
    pub no_header: bool,
    pub only_users: bool,
    pub parting: Parting,
    pub verbosity: u32,
    accounts: Vec<Name>,
    users: Vec<Name>,
    all_users: bool,
    format: String,
    is_long: bool,
    lists_fields: bool,
    shows_partitions: bool,
}

pub const TABLE: Table<Options> = Table::new(
    "sshare",
    "",
    "Show the shares, usage and fair-share factors of associations.",
    &[
        Opt::value("-A --accounts", "LIST", "Only these accounts", |o: &mut Options, v| add(&mut o.accounts, v)),
        Opt::flag("-a --all", "Show every user, and not only you", |o| o.all_users = true),
        Opt::value("-M --clusters --cluster", "LIST", "The cluster to ask, which has to be this one", |o, v| {
            add(&mut o.clusters, v)
        }),
        Opt::value("-o --format", "FIELD[%WIDTH],...", "Show these fields", |o, v| {
            o.format += &format!("{v},");
            Ok(())
        }),
        Opt::flag("-e --helpformat", "List the fields", |o| o.lists_fields = true),
        Opt::optional("--json", "PARSER", "Print JSON", |o, v| structured::json(&mut o.structured, v)),
        Opt::flag("-l --long", "Show more fields", |o| o.is_long = true),
        Opt::flag("-n --noheader", "Print no heading", |o| o.no_header = true),
        Opt::flag("-p --parsable", "Put | after each field", |o| o.parting = Parting::BarAfterEach),
        Opt::flag("-P --parsable2", "Put | between the fields", |o| o.parting = Parting::BarBetween),
        Opt::flag("-m --partition", "Show the associations' partitions", |o| o.shows_partitions = true),
        Opt::value("-u --users", "LIST", "Show these users", |o, v| add(&mut o.users, v)),
        Opt::flag("-U --Users", "Leave the accounts out", |o| o.only_users = true),
        Opt::counter("-v --verbose", "Say which algorithm is in use", |o| &mut o.verbosity),
        Opt::optional("--yaml", "PARSER", "Print YAML", |o, v| structured::yaml(&mut o.structured, v)),
    ],
);

fn add(names: &mut Vec<Name>, list: &str) -> Applied {
    names.extend(comma_list(list).map(Name::from));
    Ok(())
}

impl Options {
    pub fn parse(args: Vec<OsString>) -> Result<Self, Failure> {
        let (options, _): (Self, _) = TABLE.parse(args)?;
        if options.lists_fields { Err(answer(&fields::names_of_width(FIELDS, 17))) } else { Ok(options) }
    }

    pub fn filter(&self) -> StandingFilter {
        let by_number = |uid: Uid| console::user_name(uid).unwrap_or_else(|| uid.to_string().into());
        let users = match &self.users[..] {
            users if self.all_users || users.iter().any(|user| user.as_str() == EVERYONE) => Vec::new(),
            [] => vec![by_number(Uid(nix::unistd::getuid().as_raw()))],
            users => users.iter().map(|user| user.parse().map_or(user.clone(), |uid| by_number(Uid(uid)))).collect(),
        };
        StandingFilter {
            kinds: vec![StandingKind::Associations],
            users,
            accounts: self.accounts.clone(),
            qos: Vec::new(),
        }
    }

    pub fn format(&self, algorithm: FairShareAlgorithm) -> String {
        if comma_list(&self.format).next().is_some() {
            return self.format.clone();
        }
        let fields = [
            ("Account,User", true),
            ("Partition", self.shows_partitions),
            ("RawShares,NormShares,RawUsage", true),
            ("NormUsage", self.is_long),
            ("EffectvUsage,FairShare", true),
            ("LevelFS", self.is_long && algorithm == FairShareAlgorithm::FairTree),
            ("GrpTRESMins,TRESRunMins", self.is_long),
        ];
        fields.into_iter().filter_map(|(names, is_shown)| is_shown.then_some(names)).collect::<Vec<_>>().join(",")
    }
}
