//! A command's way to the controller. It rides out a restart, and never has a change made twice.

use std::time::Duration;

use sluice_config::Settings;
use sluice_model::Refusal;
use sluice_model::message::{Change, Event, Query, Reply, Request, Watch};

use crate::retry::Retry;
use crate::{Authenticator, Connection, Endpoint, Error, random_nonce};

/// How long a change is sent again. The controller has to keep a key's reply for longer than this.
pub const CHANGE_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{0}")]
    Refused(Refusal),
    #[error("{}{}", contact_failure(.0), .0)]
    Connection(#[from] Error),
}

impl ClientError {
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
    endpoint: Endpoint,
    authenticator: Authenticator,
    /// Only ever a connection with no reply outstanding.
    idle: Option<Connection>,
}

impl Clone for Client {
    /// The clone makes a connection of its own.
    fn clone(&self) -> Self {
        Self { endpoint: self.endpoint.clone(), authenticator: self.authenticator.clone(), idle: None }
    }
}

impl Client {
    pub fn new(settings: &Settings) -> Self {
        Self {
            endpoint: Endpoint::controller(settings),
            authenticator: Authenticator::for_command(settings),
            idle: None,
        }
    }

    pub fn authenticator(&self) -> &Authenticator {
        &self.authenticator
    }

    /// One attempt.
    pub fn ping(&mut self) -> Result<(), ClientError> {
        self.query_with(Query::Ping, Retry::within(Duration::ZERO))?.try_for_each(|reply| reply.map(drop))
    }

    /// Tries for `MessageTimeout` to get the first reply. After that it cannot start again without repeating itself.
    pub fn query(&mut self, query: Query) -> Result<Replies<'_>, ClientError> {
        self.query_with(query, Retry::within(self.endpoint.timeout))
    }

    /// Every reply, as `pick` unwraps it. One that it does not take is an error.
    pub fn collect<T, C: FromIterator<T>>(
        &mut self,
        query: Query,
        pick: impl Fn(Reply) -> Option<T>,
    ) -> Result<C, ClientError> {
        self.query(query)?.map(|reply| pick(reply?).ok_or_else(ClientError::unexpected_reply)).collect()
    }

    fn query_with(&mut self, query: Query, mut retry: Retry) -> Result<Replies<'_>, ClientError> {
        let request = Request::Query(query);
        let (connection, first) = retry.run(|| {
            let mut connection = self.connection()?;
            connection.send(&request)?;
            connection.receive().map(|first| (connection, first))
        })?;
        match first {
            Reply::Refused(refusal) => Err(ClientError::Refused(refusal)),
            first => Ok(Replies { client: Some(self), connection: Some(connection), first: Some(first) }),
        }
    }

    /// Sends the change under one key until it is answered, for up to [`CHANGE_PATIENCE`].
    pub fn change(&mut self, change: Change) -> Result<Reply, ClientError> {
        let key = random_nonce();
        let request = Request::Change(key, change);
        let mut copies = 0;
        let (mut connection, reply) = Retry::within(CHANGE_PATIENCE).run(|| {
            let mut connection = self.connection()?;
            copies += 1;
            connection.send(&request)?;
            connection.receive().map(|reply| (connection, reply))
        })?;
        // Another copy may still be on its way, and would be taken for a new change once the receipt is gone.
        if copies > 1 || connection.send(&Request::Received(key)).is_ok() {
            self.idle = Some(connection);
        }
        match reply {
            Reply::Refused(refusal) => Err(ClientError::Refused(refusal)),
            reply => Ok(reply),
        }
    }

    /// The watch takes over this client's connection and can move to another thread. It reconnects for ever.
    pub fn watch(&mut self, watch: Watch) -> Events {
        let client = Self { idle: self.idle.take(), ..self.clone() };
        let mut events = Events { client, request: Some(Request::Watch(watch)), connection: None };
        events.connection = events.subscribe().ok();
        events
    }

    fn connection(&mut self) -> Result<Connection, Error> {
        self.idle.take().map_or_else(|| Connection::open(&self.endpoint, &self.authenticator), Ok)
    }
}

/// The replies before `Reply::End`. An error is the last item.
pub struct Replies<'a> {
    client: Option<&'a mut Client>,
    connection: Option<Connection>,
    first: Option<Reply>,
}

impl Replies<'_> {
    /// Takes the connection away from the client, which makes another when it needs one.
    pub fn detach(self) -> Replies<'static> {
        Replies { client: None, connection: self.connection, first: self.first }
    }
}

impl Iterator for Replies<'_> {
    type Item = Result<Reply, ClientError>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut connection = self.connection.take()?;
        match self.first.take().map_or_else(|| connection.receive(), Ok) {
            Ok(Reply::End) => {
                self.client.as_mut()?.idle = Some(connection);
                None
            }
            Ok(Reply::Refused(refusal)) => Some(Err(ClientError::Refused(refusal))),
            Ok(reply) => {
                self.connection = Some(connection);
                Some(Ok(reply))
            }
            Err(error) => Some(Err(error.into())),
        }
    }
}

/// The events before `Reply::End`. Those that state the present come again after a reconnection.
/// An error is the last item.
pub struct Events {
    client: Client,
    /// `None` once the watch is over.
    request: Option<Request>,
    connection: Option<Connection>,
}

impl Events {
    fn subscribe(&mut self) -> Result<Connection, Error> {
        let mut connection = self.client.connection()?;
        connection.send(self.request.as_ref().ok_or(Error::Closed)?)?;
        connection.set_timeout(None)?;
        Ok(connection)
    }

    fn receive(&mut self) -> Result<Reply, Error> {
        Retry::for_ever().run(|| {
            let mut connection = self.connection.take().map_or_else(|| self.subscribe(), Ok)?;
            let reply = connection.receive()?;
            self.connection = Some(connection);
            Ok(reply)
        })
    }
}

impl Iterator for Events {
    type Item = Result<Event, ClientError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.request.as_ref()?;
        let last = match self.receive() {
            Ok(Reply::Event(event)) => return Some(Ok(event)),
            Ok(Reply::End) => None,
            Ok(Reply::Refused(refusal)) => Some(ClientError::Refused(refusal)),
            Ok(_) => Some(ClientError::unexpected_reply()),
            Err(error) => Some(error.into()),
        };
        (self.request, self.connection) = (None, None);
        last.map(Err)
    }
}
