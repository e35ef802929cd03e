//! Whether each controller answers.

use std::time::{Duration, Instant};

use sluice_config::Settings;
use sluice_model::Name;
use sluice_model::message::Rank;
use sluice_protocol::{Client, ClientError, Error};

use crate::Version::V42;
use crate::shape::{Table, object};
use crate::{Call, Problem};

pub struct Ping {
    pub host: Name,
    /// `primary`, `backup`, or `backup1` and so on where there are several.
    pub role: String,
    pub outcome: Result<(), ClientError>,
    is_primary: bool,
    latency: Duration,
}

impl Ping {
    pub fn word(&self) -> &'static str {
        if self.outcome.is_ok() { "UP" } else { "DOWN" }
    }
}

/// One attempt for each controller, in the order of `slurm.conf`.
pub fn each_controller(settings: &Settings, client: &Client) -> impl Iterator<Item = Ping> {
    settings.controllers.iter().enumerate().map(move |(rank, controller)| {
        let role = match (rank, settings.controllers.len()) {
            (0, _) => "primary".into(),
            (_, 2) => "backup".into(),
            _ => format!("backup{rank}"),
        };
        let start = Instant::now();
        let outcome = client.directed_at(settings, Rank(rank)).ping();
        Ping { host: controller.host.clone(), role, outcome, is_primary: rank == 0, latency: start.elapsed() }
    })
}

#[derive(Default)]
pub struct Pings(Vec<Ping>);

/// A controller that is down is an answer. One that does not accept the caller is a failure.
pub fn ask(call: &mut Call) -> Result<Pings, Problem> {
    let accepted = |ping: Ping| match ping.outcome {
        Err(error @ (ClientError::Refused(_) | ClientError::Connection(Error::Authentication(_)))) => Err(error.into()),
        _ => Ok(ping),
    };
    each_controller(call.settings, &call.clients.controller).map(accepted).collect::<Result<_, Problem>>().map(Pings)
}

object!(shows Pings, "openapi_ping_array_resp", "Whether each controller answers.", |t: &mut Table<Pings>| {
    t.shows_part("pings", "The controllers, the primary first", |it| &it.0).required();
});

object!(shows Ping, "controller_ping", "Whether one controller answers.", fields);

fn fields(t: &mut Table<Ping>) {
    t.shows_part("hostname", "Its host", |it| &it.host);
    t.shows("pinged", "UP or DOWN", Ping::word);
    t.shows("responding", "Whether it answered", |it| it.outcome.is_ok()).since(V42).required();
    t.shows("latency", "How long the attempt took, in microseconds", |it| it.latency.as_micros() as u64);
    t.shows_part("mode", "Whether it is the primary or a backup", |it| &it.role);
    t.shows("primary", "Whether it is the primary", |it| it.is_primary).since(V42).required();
}
