//! `sluice dashboard`: a link that signs its user in.

use serde_json::json;
use sluice_model::Cause;
use sluice_model::message::{Query, Reply};
use sluice_protocol::{Client, ClientError};

use super::write_json;
use crate::console::{self, Failure, Output};

#[derive(clap::Args)]
pub struct Arguments {
    /// Where the browser finds slurmrestd [default: $SLUICE_REST_URL, or the private cluster's]
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn dashboard(Arguments { url, json }: Arguments, out: &mut Output) -> Result<(), Failure> {
    let settings = console::settings()?;
    let given = url.or_else(|| std::env::var("SLUICE_REST_URL").ok()).filter(|url| !url.is_empty());
    let url = given.or_else(|| crate::up::rest_url_of(&settings)).ok_or_else(|| {
        Failure::error("where is slurmrestd? Give its address in --url or SLUICE_REST_URL, as in https://head:6820")
    })?;
    if !["http://", "https://"].iter().any(|scheme| url.starts_with(scheme)) {
        return Err(Failure::error(format_args!(
            "expected an address that begins with http:// or https://, not {url:?}"
        )));
    }
    let link = link(&mut Client::new(&settings), &url)?;
    if json { write_json(out, &json!({ "url": link })) } else { writeln!(out, "{link}") }
}

/// The ticket is in the fragment, which reaches no server's log.
pub fn link(client: &mut Client, url: &str) -> Result<String, Failure> {
    let pick = |reply| if let Reply::Ticket(ticket) = reply { Some(ticket) } else { None };
    let ticket = client.fetch(Query::Ticket, pick).map_err(|error| match error {
        ClientError::Refused(refusal) if refusal.cause == Cause::PluginNotLoaded => {
            Failure::error("the dashboard needs AuthAltTypes=auth/jwt in slurm.conf")
        }
        ClientError::Refused(refusal) => {
            let detail = refusal.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
            Failure::error(format_args!(
                "the dashboard needs a token, and the controller makes none: {refusal}{detail}"
            ))
        }
        error => Failure::error(error),
    })?;
    Ok(format!("{}/dashboard/#ticket={:032x}", url.trim_end_matches('/'), u128::from_be_bytes(ticket.0)))
}
