//! `/sluice/v1/events`: the controller's feed as server-sent events. Each stream has a thread.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use hyper::body::Bytes;
use serde_json::json;
use sluice_model::Name;
use sluice_model::grammar::JobRef;
use sluice_model::message::{Event, FeedItem, FeedRequest, Watch};
use sluice_protocol::{ClientError, Events};
use tokio::sync::mpsc;

use super::{Asked, bad_request};
use crate::people::find_user;
use crate::server::reply::{self, Body, Rejection, Response};
use crate::{Status, insight};

const MOST_STREAMS: usize = 1024;
const MOST_PER_USER: usize = 64;
/// How many events may wait for a client that is not reading. After that the controller waits.
const BACKLOG: usize = 64;

/// How many each user has open.
#[derive(Default)]
pub(super) struct Streams(Mutex<BTreeMap<Name, usize>>);

struct Seat(Arc<Streams>, Name);

impl Seat {
    fn take(streams: &Arc<Streams>, user: Name) -> Option<Self> {
        let mut open = streams.0.lock().unwrap_or_else(PoisonError::into_inner);
        let has_room =
            open.values().sum::<usize>() < MOST_STREAMS && open.get(&user).is_none_or(|own| *own < MOST_PER_USER);
        has_room.then(|| {
            *open.entry(user.clone()).or_default() += 1;
            Self(streams.clone(), user)
        })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut open = self.0.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.entry(self.1.clone()).and_modify(|own| *own -= 1);
        open.retain(|_, own| *own > 0);
    }
}

fn feed_request(asked: &Asked) -> Result<FeedRequest, Rejection> {
    let mut request = FeedRequest { after: asked.parameter("after")?, ..FeedRequest::default() };
    if let Some(id) = asked.header("Last-Event-ID").filter(|id| !id.is_empty()) {
        request.after = Some(id.parse().map_err(|why| bad_request(format_args!("Last-Event-ID: {why}")))?);
    }
    request.only_news = asked.parameter("new")?.unwrap_or(false);
    for list in asked.parameters("job") {
        request.jobs.extend(JobRef::parse_list(&list).map_err(bad_request)?);
    }
    for list in asked.parameters("user") {
        for name in list.split(',') {
            request.users.push(find_user(name).ok_or_else(|| bad_request(format_args!("unknown user: {name}")))?);
        }
    }
    Ok(request)
}

pub(super) fn stream(asked: &Asked) -> Result<Response, Rejection> {
    let (user, mut client) = asked.ask(|clients| Ok((clients.controller.whoami()?.0, clients.controller.clone())))?;
    let request = feed_request(asked)?;
    let seat = Seat::take(&asked.service.own.streams, user).ok_or_else(|| {
        let why = format!("The limit is {MOST_PER_USER} open event streams for a user, and {MOST_STREAMS} in all.");
        Rejection::new(Status::TOO_MANY_REQUESTS, why)
    })?;
    let (sender, pieces) = mpsc::channel(BACKLOG);
    let thread =
        std::thread::Builder::new().spawn(move || (pass_on(client.watch(Watch::Feed(request)), &sender), drop(seat)));
    thread.map_err(|error| Rejection::new(Status::SERVICE_UNAVAILABLE, error))?;
    let mut response = reply::response(Status::OK, "text/event-stream", Body::Pieces(pieces));
    // Or nginx holds the events back.
    response.headers_mut().insert("X-Accel-Buffering", http::HeaderValue::from_static("no"));
    Ok(response)
}

/// The controller says something every few seconds, so this notices a client that has gone.
fn pass_on(events: Events, sender: &mpsc::Sender<Option<Bytes>>) {
    for event in events {
        if sender.blocking_send(Some(frame(event).into())).is_err() {
            return;
        }
    }
    _ = sender.blocking_send(None);
}

/// JSON has no line break in it, so a job's name cannot begin a field or an event.
fn frame(event: Result<Event, ClientError>) -> String {
    match event {
        Ok(Event::Feed(item)) => {
            let kind = match item {
                FeedItem::Job(..) => "job",
                FeedItem::Synced(_) => "synced",
                FeedItem::Reset => "reset",
            };
            let id = item.cursor().map(|cursor| format!("id: {cursor}\n")).unwrap_or_default();
            format!("event: {kind}\n{id}data: {}\n\n", json!(insight::Event::from(&item)))
        }
        Ok(_) => String::new(),
        Err(error) => format!("event: error\ndata: {}\n\n", json!({ "event": "error", "error": error.to_string() })),
    }
}
