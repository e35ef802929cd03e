//! The routes that Slurm does not have: answers and events under `/sluice`, the dashboard, the metrics and the probes.
//! None of them reads a body.

mod dashboard;
mod events;
mod metrics;
mod probes;

use std::sync::Arc;

use http::Method;
use http::header::{CACHE_CONTROL, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use http::request::Parts;
use serde::Serialize;
use serde_json::json;
use sluice_model::Cause;
use sluice_model::grammar::JobRef;
use sluice_protocol::Token;

use crate::server::reply::{self, Rejection, Response};
use crate::server::service::Service;
use crate::{Clients, Plugin, Problem, Status, insight};

/// What the routes keep between requests.
#[derive(Default)]
pub(crate) struct State {
    sessions: dashboard::Sessions,
    streams: Arc<events::Streams>,
    public_metrics: metrics::Cache,
}

pub(crate) struct Asked<'a> {
    pub service: &'a Service,
    pub head: &'a Parts,
    /// `Ok(None)` is the server's own user.
    pub credentials: Result<Option<Token>, Rejection>,
}

pub(crate) fn serves(path: &str) -> bool {
    matches!(path.split('/').nth(1), Some("sluice" | "dashboard" | "metrics" | "livez" | "readyz" | "healthz"))
}

/// It blocks.
pub(crate) fn answer(asked: &Asked) -> Response {
    let decoded = |step| percent_encoding::percent_decode_str(step).decode_utf8_lossy();
    let steps: Vec<_> = asked.head.uri.path().split('/').skip(1).map(decoded).collect();
    let steps: Vec<&str> = steps.iter().map(|step| &**step).collect();
    let mut response = route(asked, &steps).unwrap_or_else(Response::from);
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

fn route(asked: &Asked, steps: &[&str]) -> Result<Response, Rejection> {
    match steps {
        ["dashboard", rest @ ..] => dashboard::route(asked, rest),
        _ if !asked.is_read() => Err(Rejection::new(Status::METHOD_NOT_ALLOWED, "This route only takes GET.")),
        ["livez"] => Ok(reply::whole(Status::OK, "text/plain", "ok\n")),
        ["readyz"] => Ok(probes::ready(asked)),
        ["healthz"] => Ok(probes::healthy(asked)),
        ["metrics"] => metrics::scrape(asked),
        ["sluice", "v1", "events"] => events::stream(asked),
        ["sluice", "v1", "why", "job", job] => {
            let (named, cluster) = (job_named(job)?, &asked.service.settings.cluster_name);
            json_reply(&json!({ "jobs": asked.ask(|clients| insight::why_job(clients, cluster, &named))? }))
        }
        ["sluice", "v1", "why", "node", node] => json_reply(&asked.ask(|clients| insight::why_node(clients, node))?),
        _ => Err(not_found()),
    }
}

impl Asked<'_> {
    fn is_read(&self) -> bool {
        self.head.method == Method::GET || self.head.method == Method::HEAD
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name).and_then(|value| value.to_str().ok())
    }

    /// Each value that the query gives it.
    fn parameters(&self, name: &str) -> impl Iterator<Item = String> {
        let pairs = form_urlencoded::parse(self.head.uri.query().unwrap_or_default().as_bytes());
        pairs.filter(move |(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    fn parameter<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>, Rejection> {
        let read = |text: String| text.parse().map_err(|_| bad_request(format_args!("{name} cannot be {text:?}")));
        self.parameters(name).last().map(read).transpose()
    }

    /// As the request's user.
    fn ask<T>(&self, work: impl FnOnce(&mut Clients) -> Result<T, Problem>) -> Result<T, Rejection> {
        self.ask_with(self.credentials.clone()?.as_ref(), work)
    }

    fn ask_with<T>(
        &self,
        token: Option<&Token>,
        work: impl FnOnce(&mut Clients) -> Result<T, Problem>,
    ) -> Result<T, Rejection> {
        self.service.with_clients(token, Plugin::Slurmdbd, work).map_err(|problem| {
            let is = |cause: Cause| problem.is(cause);
            let status = match problem.status {
                Status::NETWORK_AUTHENTICATION_REQUIRED => Status::UNAUTHORIZED,
                _ if is(Cause::InvalidNodeName) => Status::NOT_FOUND,
                _ if is(Cause::AccessDenied) || is(Cause::InvalidUser) => Status::FORBIDDEN,
                Status::INTERNAL_SERVER_ERROR => Status::UNPROCESSABLE_ENTITY,
                status => status,
            };
            Rejection::new(status, problem)
        })
    }
}

fn job_named(text: &str) -> Result<JobRef, Rejection> {
    let named: JobRef = text.parse().map_err(bad_request)?;
    if named.step.is_some() { Err(bad_request("expected a job rather than a step")) } else { Ok(named) }
}

fn bad_request(why: impl std::fmt::Display) -> Rejection {
    Rejection::new(Status::BAD_REQUEST, why)
}

fn not_found() -> Rejection {
    Rejection::new(Status::NOT_FOUND, "Unable to find requested URL.")
}

fn json_reply(body: &impl Serialize) -> Result<Response, Rejection> {
    let bytes = serde_json::to_vec(body).map_err(|error| Rejection::new(Status::INTERNAL_SERVER_ERROR, error))?;
    Ok(reply::whole(Status::OK, "application/json", bytes))
}
