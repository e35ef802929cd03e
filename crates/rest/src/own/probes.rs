//! `/readyz` and `/healthz`. They need no token, so they say little: the cause goes to the log.

use sluice_model::message::Query;
use sluice_protocol::{Client, ClientError};

use super::Asked;
use crate::server::reply::{self, Response};
use crate::{Plugin, Status};

/// A controller leads, and answers.
pub(super) fn ready(asked: &Asked) -> Response {
    probe(asked, Client::ping)
}

/// It also commits changes.
pub(super) fn healthy(asked: &Asked) -> Response {
    probe(asked, |client| client.ping().and_then(|()| client.collect(Query::Health, |_| None::<()>)))
}

fn probe(asked: &Asked, check: impl Fn(&mut Client) -> Result<(), ClientError>) -> Response {
    let token = asked.credentials.clone().ok().flatten();
    // A kept connection may be to a controller that has restarted since.
    let twice = |client: &mut Client| check(client).or_else(|_| check(client));
    let Err(error) =
        asked.service.with_clients(token.as_ref(), Plugin::Slurmctld, |clients| twice(&mut clients.controller))
    else {
        return reply::whole(Status::OK, "text/plain", "ok\n");
    };
    tracing::debug!("{}: {error}", asked.head.uri.path());
    let words = if matches!(error, ClientError::Refused(_)) {
        "the controller commits nothing\n"
    } else {
        "no controller answers\n"
    };
    reply::whole(Status::SERVICE_UNAVAILABLE, "text/plain", words)
}
