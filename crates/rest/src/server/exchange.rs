//! One request, from its head to its answer. The body of one whose credentials fail is never read.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use http::header::{ACCEPT, AsHeaderName, CONTENT_TYPE};
use http::request::Parts;
use http::{Method, Request};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use serde_json::{Map, Value};
use sluice_model::Name;
use sluice_protocol::{Token, key_from_text};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::task::spawn_blocking;

use super::body::{self, MAX_BODY_BYTES};
use super::connection::CLIENT_PATIENCE;
use super::credentials::{self, Peer};
use super::media::Media;
use super::reply::{self, Rejection, Response};
use super::router::{Found, Target};
use super::service::Service;
use crate::openapi::IDEMPOTENCY_HEADER;
use crate::own;
use crate::{Answer, Call, Origin, Page, Plugin, Problem, Status};

/// How long a connection's user is remembered. The daemons verify the token of every request all the same.
const REMEMBER_USER: Duration = Duration::from_secs(5);

/// Where a connection's bytes are moved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thread {
    /// A route with a short answer can run there too, which spares two changes of thread.
    Own,
    Shared,
}

/// One connection's requests.
pub struct Session {
    service: Arc<Service>,
    pub peer: Peer,
    is_encrypted: bool,
    thread: Thread,
    last_user: Mutex<Option<(Option<Token>, Asker, Instant)>>,
}

#[derive(Clone, Default)]
struct Asker {
    user: Name,
    group: Name,
}

struct Exchange {
    head: Parts,
    found: Found,
    token: Option<Token>,
    asker: Result<Asker, Problem>,
    body: Bytes,
}

fn header(head: &Parts, name: impl AsHeaderName) -> &str {
    head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn own_fault<E>(_: E) -> Rejection {
    Rejection::new(Status::INTERNAL_SERVER_ERROR, "slurmrestd failed. Its log may say why.")
}

async fn turn(among: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit, Rejection> {
    among.clone().acquire_owned().await.map_err(own_fault)
}

impl Session {
    pub fn new(service: Arc<Service>, peer: Peer, is_encrypted: bool, thread: Thread) -> Arc<Self> {
        Arc::new(Self { service, peer, is_encrypted, thread, last_user: Mutex::default() })
    }

    pub async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Response {
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let response = self.clone().try_answer(request).await.unwrap_or_else(Response::from);
        tracing::debug!("{}: {method} {}: {}", self.peer.source, uri.path(), response.status());
        response
    }

    async fn try_answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response, Rejection> {
        let (head, incoming) = request.into_parts();
        if own::serves(head.uri.path()) {
            return self.answer_own(head).await;
        }
        let (token, target, media) = self.examine(&head)?;
        let request_turn = turn(&self.service.requests).await?;
        let found = match target {
            Target::Route(found) => found,
            Target::Document(format) => {
                let media = format.map_or(media, Media::from);
                let document = spawn_blocking(move || self.service.document()).await.map_err(own_fault)?;
                return Ok(reply::whole(Status::OK, media.name, document));
            }
        };
        let asker = match self.remembered(&token) {
            Some(asker) => Ok(asker),
            None if self.thread == Thread::Own => self.identify(token.clone()),
            None => {
                let (session, token) = (self.clone(), token.clone());
                spawn_blocking(move || session.identify(token)).await.map_err(own_fault)?
            }
        };
        let body = if asker.is_ok() { read(incoming).await? } else { Bytes::new() };

        let thread_turn = turn(&self.service.threads).await?;
        if self.thread == Thread::Own && head.method != Method::GET {
            let call = AssertUnwindSafe(|| self.call(Exchange { head, found, token, asker, body }));
            let answer = catch_unwind(call).map_err(own_fault)??;
            return reply::at_once(&answer, media, self.service.style(media.format));
        }
        let (sender, response) = oneshot::channel();
        spawn_blocking(move || {
            let answer = self.call(Exchange { head, found, token, asker, body });
            drop(thread_turn);
            match answer {
                Ok(answer) => reply::send(answer, media, self.service.style(media.format), sender),
                Err(rejection) => _ = sender.send(rejection.into()),
            }
            drop(request_turn);
        });
        response.await.map_err(own_fault)
    }

    async fn answer_own(self: Arc<Self>, head: Parts) -> Result<Response, Rejection> {
        let credentials = credentials::of(&head.headers, &self.peer, &self.service.authentications);
        let credentials = credentials.map_err(|_| Rejection::new(Status::UNAUTHORIZED, "Authentication failure"));
        let asks_no_daemon = head.uri.path() == "/livez";
        let service = self.service.clone();
        let answer = move || own::answer(&own::Asked { service: &service, head: &head, credentials });
        // A server whose requests all wait for a daemon is still alive.
        if asks_no_daemon {
            return Ok(answer());
        }
        let turns = (turn(&self.service.requests).await?, turn(&self.service.threads).await?);
        spawn_blocking(move || (answer(), drop(turns)).0).await.map_err(own_fault)
    }

    fn examine(&self, head: &Parts) -> Result<(Option<Token>, Target, Media), Rejection> {
        match head.uri.scheme_str() {
            None | Some("http") => {}
            Some("https") if self.is_encrypted => {}
            Some(_) => return Err(Rejection::new(Status::BAD_REQUEST, "The URL's scheme is not this connection's.")),
        }
        let token = credentials::of(&head.headers, &self.peer, &self.service.authentications).map_err(|why| {
            tracing::info!("{}: authentication failed: {why}", self.peer.source);
            Rejection::new(Status::UNAUTHORIZED, "Authentication failure")
        })?;
        let target = self.service.router.find(&head.method, head.uri.path()).ok_or_else(|| {
            Rejection::new(Status::NOT_FOUND, "Unable to find requested URL. /openapi/v3 lists the routes.")
        })?;
        let media = Media::accepted(header(head, ACCEPT))
            .ok_or_else(|| Rejection::new(Status::UNSUPPORTED_MEDIA_TYPE, "Accept content type is unknown"))?;
        Ok((token, target, media))
    }

    fn last_user(&self) -> MutexGuard<'_, Option<(Option<Token>, Asker, Instant)>> {
        self.last_user.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remembered(&self, token: &Option<Token>) -> Option<Asker> {
        let last = self.last_user();
        let (last_token, asker, since) = last.as_ref()?;
        (last_token == token && since.elapsed() < REMEMBER_USER).then(|| asker.clone())
    }

    /// While the controller is down the user is unknown. `ping` and accounting still have answers.
    fn identify(&self, token: Option<Token>) -> Result<Asker, Problem> {
        let names = self.service.with_clients(token.as_ref(), Plugin::Slurmctld, |clients| clients.controller.whoami());
        match names.map_err(Problem::from) {
            Ok((user, group)) => {
                let asker = Asker { user, group };
                *self.last_user() = Some((token, asker.clone(), Instant::now()));
                Ok(asker)
            }
            Err(problem) if problem.status == Status::BAD_GATEWAY => Ok(Asker::default()),
            Err(problem) => {
                tracing::info!("{}: authentication failed: {problem}", self.peer.source);
                Err(problem)
            }
        }
    }

    fn call(&self, Exchange { head, found, token, asker, body }: Exchange) -> Result<Answer, Rejection> {
        let (plugin, route) = self.service.router.route(&found);
        let mut given = Value::Null;
        if route.body.is_some() {
            given = body::parse(header(&head, CONTENT_TYPE), &body)
                .map_err(|why| Rejection::new(Status::BAD_REQUEST, format_args!("Unable to parse query: {why}")))?;
        }
        let mut parameters = body::query(head.uri.query().unwrap_or_default());
        parameters.extend(found.parameters.into_iter().map(|(name, value)| (name.into(), value.into())));

        let Asker { user, group } = asker.clone().unwrap_or_default();
        let origin =
            Origin { plugin: Some(*plugin), source: self.peer.source.clone(), user, group, command: Vec::new() };
        Ok(self.service.with_clients(token.as_ref(), *plugin, |clients| {
            let key = head.headers.get(IDEMPOTENCY_HEADER).filter(|key| !key.is_empty());
            clients.controller.use_key(key.map(|key| key_from_text(key.as_bytes())));
            let mut call = Call::new(found.dialect, &self.service.settings, clients, origin);
            match asker.and_then(|_| if route.is_paged { take_page(&mut parameters) } else { Ok(Page::default()) }) {
                Ok(page) => {
                    call.page = page;
                    (route.handler)(call, &parameters.into(), &given)
                }
                Err(problem) => (route.refuse)(call, problem),
            }
        }))
    }
}

async fn read(incoming: Incoming) -> Result<Bytes, Rejection> {
    let too_large = || {
        let why = format!("The body is over the limit of {} MiB.", MAX_BODY_BYTES >> 20);
        Rejection::new(Status::PAYLOAD_TOO_LARGE, why)
    };
    if incoming.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let gather = async {
        let (mut limited, mut bytes) = (Limited::new(incoming, MAX_BODY_BYTES), Vec::new());
        while let Some(frame) = limited.frame().await {
            let frame = frame.map_err(|error| match error.is::<LengthLimitError>() {
                true => too_large(),
                false => Rejection::new(Status::BAD_REQUEST, format_args!("Unable to read the body: {error}")),
            })?;
            bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
        Ok(bytes.into())
    };
    tokio::time::timeout(CLIENT_PATIENCE, gather).await.unwrap_or_else(|_| {
        let why = format!("The body took longer than the limit of {} s.", CLIENT_PATIENCE.as_secs());
        Err(Rejection::new(Status::REQUEST_TIMEOUT, why))
    })
}

fn take_page(parameters: &mut Map<String, Value>) -> Result<Page, Problem> {
    let mut count = |name| {
        let read = |value: Value| value.as_str().and_then(|text| text.parse().ok());
        let unreadable = || Problem::invalid_query("expected a whole number, from 0").at(name);
        parameters.remove(name).map(|value| read(value).ok_or_else(unreadable)).transpose()
    };
    Ok(Page { offset: count("offset")?.unwrap_or(0), limit: count("limit")? })
}
