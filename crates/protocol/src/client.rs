//! A command's way to the controller. It rides out a restart or a failover, and never has a change made twice.

use std::time::Duration;

use sluice_config::Settings;
use sluice_model::message::{Change, Event, Query, Rank, Reply, Request, Succession, Watch};
use sluice_model::{Cause, Fingerprint, Name, Nonce, Refusal, Text};

use crate::controllers::{Awaited, Line};
use crate::crypto::short_hash;
use crate::retry::Retry;
use crate::{Authenticator, Controllers, Endpoint, Error, Token, back_off, random_nonce, token};

/// How long a change is sent again. The controller has to keep a key's reply for longer than this.
pub const CHANGE_PATIENCE: Duration = Duration::from_secs(60);
/// Enough to replace a kept connection that has been closed.
const RECONNECT_PATIENCE: Duration = Duration::from_millis(20);

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{0}")]
    Refused(Refusal),
    #[error("{}{}", contact_failure(.0), .0)]
    Connection(#[from] Error),
}

impl ClientError {
    fn refused(refusal: Refusal) -> Self {
        Error::for_refused_token(&refusal).map_or(Self::Refused(refusal), Self::Connection)
    }

    /// For a reply that does not answer the request.
    pub fn unexpected_reply() -> Self {
        Error::Malformed("Unexpected message received".into()).into()
    }
}

fn contact_failure(error: &Error) -> &'static str {
    match error {
        Error::Unreachable { .. } => "Unable to contact slurm controller (connect failure): ",
        Error::Closed | Error::Io(_) => "Unable to contact slurm controller (receive failure): ",
        _ => "",
    }
}

/// It connects on first use, and keeps the connection between requests.
pub struct Client {
    controllers: Controllers,
    authenticator: Authenticator,
    /// Only ever a connection with no reply outstanding.
    idle: Option<Line>,
    token: Option<Token>,
    /// The user's own key, and how many changes have gone under it.
    chosen_key: Option<(Nonce, u64)>,
    remarks: Vec<Text>,
}

impl Clone for Client {
    /// The clone has the same token, but makes a connection and keys of its own.
    fn clone(&self) -> Self {
        let (controllers, authenticator) = (self.controllers.clone(), self.authenticator.clone());
        Self {
            controllers,
            authenticator,
            idle: None,
            token: self.token.clone(),
            chosen_key: None,
            remarks: Vec::new(),
        }
    }
}

impl Client {
    /// It presents the token in `SLURM_JWT`, if there is one.
    pub fn new(settings: &Settings) -> Self {
        Self {
            controllers: Controllers::new(settings),
            authenticator: Authenticator::for_command(settings),
            idle: None,
            token: token::from_environment(),
            chosen_key: None,
            remarks: Vec::new(),
        }
    }

    /// The next requests are made as the token's user, or with none as this process's. It costs no round trip: if the
    /// token is bad, they fail with `Error::Authentication`.
    pub fn present(&mut self, token: Option<Token>) {
        self.token = token;
    }

    /// The next changes go under keys that follow from this one and their order. When the same changes come again under
    /// it, they get their first replies. Other changes are refused with `Cause::KeyReused`.
    pub fn use_key(&mut self, key: Option<Nonce>) {
        self.chosen_key = key.map(|key| (key, 0));
    }

    /// The names of the user and the group that requests are made as. It does not wait out a restart.
    pub fn whoami(&mut self) -> Result<(Name, Name), ClientError> {
        match self.query_with(Query::Caller, Retry::within(RECONNECT_PATIENCE))?.last().transpose()? {
            Some(Reply::Caller(user)) => Ok((user.name.clone(), user.group_name.clone())),
            _ => Err(ClientError::unexpected_reply()),
        }
    }

    /// What the site's scripts have said of the last request.
    pub fn remarks(&self) -> &[Text] {
        &self.remarks
    }

    pub fn authenticator(&self) -> &Authenticator {
        &self.authenticator
    }

    /// One attempt.
    pub fn ping(&mut self) -> Result<(), ClientError> {
        self.query_with(Query::Ping, Retry::within(Duration::ZERO))?.try_for_each(|reply| reply.map(drop))
    }

    /// The same caller, for one controller, whether that leads or not.
    pub fn directed_at(&self, settings: &Settings, rank: Rank) -> Self {
        Self { controllers: Controllers::only(Endpoint::ranked_controller(settings, rank)), ..self.clone() }
    }

    /// One attempt, on a new connection.
    pub fn about_succession(&mut self, request: Succession) -> Result<Reply, ClientError> {
        self.idle = None;
        match self.exchange(&Request::Succession(request))? {
            (_, Reply::Refused(refusal)) => Err(ClientError::refused(refusal)),
            (_, reply) => Ok(reply),
        }
    }

    /// Tries for `MessageTimeout` to get the first reply. After that it cannot start again without repeating itself.
    pub fn query(&mut self, query: Query) -> Result<Replies<'_>, ClientError> {
        self.query_with(query, Retry::within(self.controllers.timeout()))
    }

    /// Every reply, as `pick` unwraps it. One that it does not take is an error.
    pub fn collect<T, C: FromIterator<T>>(
        &mut self,
        query: Query,
        pick: impl Fn(Reply) -> Option<T>,
    ) -> Result<C, ClientError> {
        self.query(query)?.map(|reply| pick(reply?).ok_or_else(ClientError::unexpected_reply)).collect()
    }

    /// For a query that has one reply.
    pub fn fetch<T>(&mut self, query: Query, pick: impl Fn(Reply) -> Option<T>) -> Result<T, ClientError> {
        self.collect::<_, Vec<_>>(query, pick)?.pop().ok_or_else(ClientError::unexpected_reply)
    }

    fn query_with(&mut self, query: Query, mut retry: Retry) -> Result<Replies<'_>, ClientError> {
        let request = Request::Query(query);
        let (line, first) = retry.run(|| back_off::until_admitted(|| self.exchange(&request)))?;
        match first {
            Reply::Refused(refusal) => Err(ClientError::refused(refusal)),
            first => Ok(Replies { client: Some(self), line: Some(line), first: Some(first) }),
        }
    }

    /// Sends the change under one key until it is answered, for up to [`CHANGE_PATIENCE`].
    pub fn change(&mut self, change: Change) -> Result<Reply, ClientError> {
        let request = self.keyed(change)?;
        let mut copies = 0;
        let (mut line, reply) = Retry::within(CHANGE_PATIENCE).run(|| {
            loop {
                let line = self.line()?;
                copies += 1;
                match self.exchange_on(line, &request) {
                    // A change that may have been made must not wait for longer than its receipt is kept.
                    Err(Error::RateLimited) if copies == 1 => copies = 0,
                    outcome => return outcome,
                }
                back_off::pause();
            }
        })?;
        let is_usable = match (&request, &reply) {
            // On a new connection the token is checked anew, and its user may be known by then.
            (_, Reply::Refused(refusal)) if refusal.cause == Cause::Authentication => false,
            // Another copy may still be on its way, and would be taken for a new change once the receipt is gone.
            // It goes with the next request, or at the end, which spares the controller a wake-up.
            (Request::Change(key, _), _) if copies == 1 => line.connection.queue(&Request::Received(*key)).is_ok(),
            _ => true,
        };
        self.idle = is_usable.then_some(line);
        match reply {
            Reply::Refused(refusal) => Err(ClientError::refused(refusal)),
            reply => Ok(reply),
        }
    }

    fn keyed(&mut self, change: Change) -> Result<Request, Error> {
        let Some((key, count)) = &mut self.chosen_key else { return Ok(Request::Change(random_nonce(), change)) };
        *count += 1;
        Ok(Request::KeptChange(Nonce(short_hash(&(*key, *count))?), Fingerprint(short_hash(&change)?), change))
    }

    /// The watch takes over this client's connection and can move to another thread. It reconnects for ever.
    pub fn watch(&mut self, watch: Watch) -> Events {
        let client = Self { idle: self.idle.take(), ..self.clone() };
        let mut events = Events { client, request: Some(Request::Watch(watch)), line: None };
        events.line = events.subscribe().ok();
        events
    }

    fn line(&mut self) -> Result<Line, Error> {
        let token = self.token.as_ref();
        let idle = self.idle.take().filter(|line| line.connection.can_present(token));
        let mut line = idle.map_or_else(|| self.controllers.open(&self.authenticator, token), Ok)?;
        line.connection.present(token, Request::Present)?;
        Ok(line)
    }

    /// Returns the first reply.
    fn exchange(&mut self, request: &Request) -> Result<(Line, Reply), Error> {
        let line = self.line()?;
        self.exchange_on(line, request)
    }

    fn exchange_on(&mut self, mut line: Line, request: &Request) -> Result<(Line, Reply), Error> {
        line.connection.queue(request)?;
        self.remarks.clear();
        loop {
            match self.receive(&mut line, Awaited::Reply(self.controllers.timeout())).and_then(back_off::heed)? {
                Reply::Remark(remark) => self.remarks.push(remark),
                reply => return Ok((line, reply)),
            }
        }
    }

    fn receive(&self, line: &mut Line, awaited: Awaited) -> Result<Reply, Error> {
        self.controllers.receive(line, awaited, &self.authenticator, self.token.as_ref())
    }
}

/// The replies before `Reply::End`. An error is the last item.
pub struct Replies<'a> {
    client: Option<&'a mut Client>,
    line: Option<Line>,
    first: Option<Reply>,
}

impl Replies<'_> {
    /// Takes the connection away from the client, which makes another when it needs one.
    pub fn detach(self) -> Replies<'static> {
        Replies { client: None, line: self.line, first: self.first }
    }
}

impl Iterator for Replies<'_> {
    type Item = Result<Reply, ClientError>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut line = self.line.take()?;
        match self.first.take().map_or_else(|| line.connection.receive(), Ok) {
            Ok(Reply::End) => {
                self.client.as_mut()?.idle = Some(line);
                None
            }
            Ok(Reply::Refused(refusal)) => Some(Err(ClientError::refused(refusal))),
            Ok(reply) => {
                self.line = Some(line);
                Some(Ok(reply))
            }
            Err(error) => Some(Err(error.into())),
        }
    }
}

/// The events before `Reply::End`. Those that state the present come again after a reconnection, and a feed goes on
/// where it was. An error is the last item.
pub struct Events {
    client: Client,
    /// `None` once the watch is over.
    request: Option<Request>,
    line: Option<Line>,
}

impl Events {
    fn subscribe(&mut self) -> Result<Line, Error> {
        let mut line = self.client.line()?;
        line.connection.send(self.request.as_ref().ok_or(Error::Closed)?)?;
        line.connection.set_timeout(None)?;
        Ok(line)
    }

    fn receive(&mut self) -> Result<Reply, Error> {
        Retry::for_ever().run(|| {
            let mut line = self.line.take().map_or_else(|| self.subscribe(), Ok)?;
            let reply = self.client.receive(&mut line, Awaited::Event)?;
            self.line = Some(line);
            Ok(reply)
        })
    }
}

impl Iterator for Events {
    type Item = Result<Event, ClientError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.request.as_ref()?;
        let last = match self.receive() {
            Ok(Reply::Event(event)) => {
                if let (Event::Feed(item), Some(Request::Watch(Watch::Feed(request)))) = (&event, &mut self.request) {
                    request.after = item.cursor().or(request.after);
                }
                return Some(Ok(event));
            }
            Ok(Reply::End) => None,
            Ok(Reply::Refused(refusal)) => Some(ClientError::refused(refusal)),
            Ok(_) => Some(ClientError::unexpected_reply()),
            Err(error) => Some(error.into()),
        };
        (self.request, self.line) = (None, None);
        last.map(Err)
    }
}
