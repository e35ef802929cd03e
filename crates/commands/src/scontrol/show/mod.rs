//! `show`: the table of entities. Each prints in Slurm's layout, which scripts parse.

mod assoc_mgr;
mod buffers;
mod config;
mod hosts;
mod job;
mod licence;
mod node;
mod partition;
mod record;
mod reservation;
mod step;
#[cfg(test)]
mod tests;
mod topology;

use sluice_model::Timestamp;
use sluice_model::grammar::TimeFormat;
use sluice_model::message::Visibility;

pub use config::settings;
pub use partition::partitions;
pub use record::Layout;

use super::local;
use super::options::Options;
use super::session::Session;
use super::words::{self, Assignment, Keyword};
use crate::console::{self, Failure};
use crate::getopt::Value;

type Show = fn(&mut Session, Option<&Value>) -> Result<(), Failure>;

/// With `bbstat`, the entities that take several words.
const ASSOC_MGR: &str = "assoc_mgr";
const TOPOLOGY: &str = "topology";

/// The entities that heed `--json` and `--yaml`. As in Slurm, the others print their text.
const STRUCTURED: &[&str] = &[
    "jobs",
    "jobid",
    "licenses",
    "nodes",
    "nodename",
    "partitions",
    "partitionname",
    "reservations",
    "reservationname",
    "steps",
    "stepid",
];

pub const ENTITIES: &[Keyword<Show>] = &[
    Keyword::acts("aliases", 1, "[HOST]: the nodes that a host runs", hosts::aliases),
    Keyword::acts(ASSOC_MGR, 2, "[users=] [accounts=] [qos=] [flags=]: limits and their use", |it, word| {
        assoc_mgr::show(it, word)
    }),
    Keyword::acts("bbstat", 2, "[WORD...]: what burst_buffer.lua says", |it, word| buffers::status(it, word)),
    Keyword::acts("burstbuffer", 1, "The burst buffers and their pools", buffers::show),
    Keyword::acts("config", 1, "[KEY]: the configuration in force", config::show),
    Keyword::acts("daemons", 1, "The daemons that this machine should run", |session, _| hosts::daemons(session)),
    Keyword::acts("dwstat", 2, "The same as bbstat", |it, word| buffers::status(it, word)),
    Keyword::refused("federation", 1, "The clusters of the federation"),
    Keyword::acts("hostlist", 5, "NAMES, /FILE or -: fold host names, in their order", hosts::fold),
    Keyword::acts("hostlistsorted", 9, "NAMES, /FILE or -: sort and fold host names", hosts::sort_and_fold),
    Keyword::acts("hostnames", 5, "[HOSTS]: unfold a host list, or this job's", hosts::unfold),
    Keyword::acts("jobs", 1, "[JOB]: jobs", job::show),
    Keyword::acts("jobid", 4, "The same as jobs", job::show),
    Keyword::acts("licenses", 2, "[NAME]: licences and their use", licence::show),
    Keyword::acts("nodes", 1, "[NODES]: nodes", node::show),
    Keyword::acts("nodename", 5, "The same as nodes", node::show),
    Keyword::acts("partitions", 2, "[NAME]: partitions", partition::show),
    Keyword::acts("partitionname", 10, "The same as partitions", partition::show),
    Keyword::acts("reservations", 1, "[NAME]: reservations", reservation::show),
    Keyword::acts("reservationname", 12, "The same as reservations", reservation::show),
    Keyword::acts("slurmd", 2, "[NODE]: this machine's slurmd", local::daemon),
    Keyword::acts("steps", 2, "[JOB[.STEP]]: steps", step::show),
    Keyword::acts("stepid", 5, "The same as steps", step::show),
    Keyword::acts(TOPOLOGY, 1, "[NAME] [unit=NAME] [node=NODES]: switches or blocks", |it, name| {
        topology::show(it, name)
    }),
    Keyword::acts("topoconf", 5, "All topologies, as a topology.yaml", topology::show_file),
];

/// `ENTITY`, `ENTITY ID` or `ENTITY=ID`.
pub fn run(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let Some((first, rest)) = args.split_first() else { return Ok(()) };
    let Assignment { key, value, .. } = Assignment::parse(first);
    let unknown = || Failure::plain(format_args!("invalid entity:{key} for keyword:show "));
    let entity = words::find(ENTITIES, &key).ok_or_else(unknown)?;
    if session.options.structured.is_some() && !STRUCTURED.contains(&entity.name) {
        console::warning(format_args!("show {} has no JSON or YAML, so this is its text", entity.name));
    }
    match (&value, rest) {
        (_, []) | (None, [_]) => entity.action()?(session, value.as_ref().or(rest.first())),
        _ if entity.name == ASSOC_MGR => assoc_mgr::show(session, value.iter().chain(rest)),
        _ if entity.name.ends_with("stat") => buffers::status(session, value.iter().chain(rest)),
        _ if entity.name == TOPOLOGY => topology::show(session, value.iter().chain(rest)),
        _ => Err(Failure::plain("too many arguments for keyword:show")),
    }
}

/// How the records of one command are printed.
struct Style {
    layout: Layout,
    details: bool,
    times: TimeFormat,
    now: Timestamp,
}

impl Style {
    fn new(options: &Options) -> Self {
        Self { layout: options.layout, details: options.details, times: TimeFormat::from_env(), now: Timestamp::now() }
    }

    fn time(&self, time: Option<Timestamp>, unset: &str) -> String {
        time.map_or_else(|| unset.into(), |time| self.times.format(time))
    }
}

/// What is asked for by name is shown even if it is hidden.
fn visibility(session: &Session, name: Option<&Value>) -> Visibility {
    name.map_or(session.options.visibility, |_| Visibility::All)
}
