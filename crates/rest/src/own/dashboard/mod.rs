//! The dashboard: its files, and the routes that only they use.
//!
//! A browser shows its session in a header of its own, never in a cookie. So another site's request carries no
//! credential, and neither does a request to another port of the same host.

mod cluster;
mod jobs;
mod sessions;

use http::Method;
use http::header::{CONTENT_SECURITY_POLICY, HeaderValue, LOCATION, REFERRER_POLICY};
use serde_json::json;

pub(super) use self::sessions::Sessions;
use super::{Asked, job_named, json_reply, not_found};
use crate::server::reply::{self, Rejection, Response};
use crate::{Status, insight};

/// With trusted types required and none allowed, no text can ever become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../../dashboard/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "index.html" "style.css" "icon.svg" "main.js" "api.js" "dom.js" "format.js" "parts.js" "chart.js" "node-map.js"
    "timeline.js" "cluster.js" "queue.js" "job.js" "node.js" "plan.js" "accounts.js"
];

pub(super) fn route(asked: &Asked, steps: &[&str]) -> Result<Response, Rejection> {
    match steps {
        ["api", "session"] if asked.head.method == Method::POST => sessions::sign_in(asked),
        ["api", rest @ ..] => api(asked, rest),
        [] => {
            let mut response = reply::whole(Status::PERMANENT_REDIRECT, "text/plain", "");
            response.headers_mut().insert(LOCATION, HeaderValue::from_static("dashboard/"));
            Ok(response)
        }
        [name] if asked.is_read() => file(if name.is_empty() { "index.html" } else { name }).ok_or_else(not_found),
        _ => Err(not_found()),
    }
}

fn file(name: &str) -> Option<Response> {
    let (_, text) = FILES.iter().find(|(known, _)| *known == name)?;
    let media_type = match name.rsplit('.').next()? {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let mut response = reply::whole(Status::OK, media_type, *text);
    response.headers_mut().insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    response.headers_mut().insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    Some(response)
}

fn api(asked: &Asked, steps: &[&str]) -> Result<Response, Rejection> {
    let session = sessions::of(asked)?;
    let asked = &Asked { credentials: Ok(Some(session.token.clone())), ..*asked };
    let body = match (&asked.head.method, steps) {
        (&Method::GET, ["session"]) => {
            json!({ "user": &*session.user, "cluster": &*asked.service.settings.cluster_name })
        }
        (&Method::DELETE, ["session"]) => json!(sessions::sign_out(asked)),
        (&Method::GET, ["overview"]) => cluster::overview(asked)?,
        (&Method::GET, ["plan"]) => cluster::plan(asked)?,
        (&Method::GET, ["accounts"]) => cluster::accounts(asked)?,
        (&Method::GET, ["nodes", node]) => json!(asked.ask(|clients| insight::why_node(clients, node))?),
        (&Method::GET, ["jobs"]) => jobs::page(asked)?,
        (&Method::GET, ["jobs", job]) => jobs::one(asked, &job_named(job)?)?,
        (&Method::POST, ["jobs", job, action]) => json!(jobs::act(asked, job_named(job)?, action)?),
        _ => return Err(not_found()),
    };
    json_reply(&body)
}
