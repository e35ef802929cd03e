//! The commands that Slurm does not have. Each has `--json`, and colour only on a terminal.

pub mod dashboard;
pub mod efficiency;
mod ends;
pub mod logs;
mod paint;
pub mod wait;
pub mod watch;
pub mod why;

use sluice_model::grammar::JobRef;
use sluice_model::message::{Event, FeedItem, FeedRequest, Watch};
use sluice_protocol::Client;

use crate::console::{Failure, Output};

fn job_named(text: &str) -> Result<JobRef, String> {
    match text.parse::<JobRef>() {
        Ok(JobRef { step: Some(_), .. }) => Err("expected a job rather than a step".into()),
        named => named.map_err(|error| error.to_string()),
    }
}

fn user_named(name: &str) -> Result<sluice_model::Uid, String> {
    crate::console::find_user(name).ok_or_else(|| "no such user".into())
}

fn own_uid() -> sluice_model::Uid {
    sluice_model::Uid(nix::unistd::getuid().as_raw())
}

/// On one line.
fn write_json(out: &mut Output, value: &serde_json::Value) -> Result<(), Failure> {
    writeln!(out, "{value}")
}

/// It fails at once if there is no controller. Later it rides out any outage.
fn feed(
    client: &mut Client,
    request: FeedRequest,
) -> Result<impl Iterator<Item = Result<FeedItem, Failure>> + use<>, Failure> {
    client.collect::<(), ()>(sluice_model::message::Query::Ping, |_| None).map_err(Failure::error)?;
    Ok(client.watch(Watch::Feed(request)).filter_map(|event| match event {
        Ok(Event::Feed(item)) => Some(Ok(item)),
        Ok(_) => None,
        Err(error) => Some(Err(Failure::error(error))),
    }))
}
