//! A command's way to accounting: to `slurmdbd`, or to the controller where that keeps the history itself.

use std::time::{Duration, Instant};

use sluice_config::{AccountingStorage, Settings};
use sluice_model::Refusal;
use sluice_model::message::accounting::{Reply, Request};
use sluice_model::message::{self, Query};

use crate::controllers::Awaited;
use crate::retry::Retry;
use crate::{Authenticator, Connection, Controllers, Endpoint, Error, Token, token};

/// A report over years of history can take minutes.
const REPLY_PATIENCE: Duration = Duration::from_secs(15 * 60);
/// The longest that a controller takes over `Query::Accounted`.
pub const CATCH_UP_PATIENCE: Duration = Duration::from_secs(10);
/// A controller that is down delays accounting's commands by no more than this.
const CONTROLLER_PATIENCE: Duration = Duration::from_secs(2);
/// A backup `slurmdbd` takes a moment to notice that the primary is gone.
const BACKUP_PATIENCE: Duration = Duration::from_secs(3);
/// A later request, as one typed at a prompt, connects and catches up anew.
const REUSE_WITHIN: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum AccountingError {
    /// `accounting_storage/none`.
    #[error("Slurm accounting storage is disabled")]
    Disabled,
    #[error("{0}")]
    Refused(Refusal),
    #[error("Problem talking to the database: {0}")]
    Connection(#[from] Error),
}

impl AccountingError {
    fn refused(refusal: Refusal) -> Self {
        Error::for_refused_token(&refusal).map_or(Self::Refused(refusal), Self::Connection)
    }

    /// For a reply that does not answer the request.
    pub fn unexpected_reply() -> Self {
        Error::Malformed("Unexpected message received".into()).into()
    }
}

/// It connects on first use. An answer holds all that this cluster's controller had committed when it was asked for.
pub struct AccountingClient {
    storage: AccountingStorage,
    controllers: Controllers,
    /// The primary first.
    slurmdbds: Vec<Endpoint>,
    authenticator: Authenticator,
    idle: Option<(Connection, Instant)>,
    token: Option<Token>,
}

impl AccountingClient {
    /// It presents the token in `SLURM_JWT`, if there is one.
    pub fn new(settings: &Settings) -> Self {
        Self {
            storage: settings.accounting.storage,
            controllers: Controllers::new(settings),
            slurmdbds: Endpoint::slurmdbds(settings),
            authenticator: Authenticator::for_command(settings),
            idle: None,
            token: token::from_environment(),
        }
    }

    /// As `Client::present`.
    pub fn present(&mut self, token: Option<Token>) {
        self.idle.take_if(|(connection, _)| !connection.can_present(token.as_ref()));
        self.token = token;
    }

    /// One attempt at each of `AccountingSettings::hosts`, with the time that an answer took.
    pub fn ping(&self) -> Vec<Result<Duration, AccountingError>> {
        let ping = |endpoint| {
            let started = Instant::now();
            let mut connection =
                Connection::open_for(endpoint, &self.authenticator.for_slurmdbd(), self.token.as_ref())?;
            connection.present(self.token.as_ref(), Request::Present)?;
            connection.send(&Request::Ping)?;
            match connection.receive()? {
                Reply::Refused(refusal) => Err(AccountingError::refused(refusal)),
                _ => Ok(started.elapsed()),
            }
        };
        self.slurmdbds.iter().map(ping).collect()
    }

    pub fn ask(&mut self, request: &Request) -> Result<AccountingReplies<'_>, AccountingError> {
        let mut connection = match self.idle.take().filter(|(_, since)| since.elapsed() < REUSE_WITHIN) {
            Some((connection, _)) => connection,
            None => self.connect(request)?,
        };
        connection.set_timeout(Some(REPLY_PATIENCE))?;
        connection.present(self.token.as_ref(), Request::Present)?;
        connection.send(request)?;
        Ok(AccountingReplies { client: Some(self), connection: Some(connection) })
    }

    /// Every reply, as `pick` unwraps it. One that it does not take is an error.
    pub fn collect<T, C: FromIterator<T>>(
        &mut self,
        request: &Request,
        pick: impl Fn(Reply) -> Option<T>,
    ) -> Result<C, AccountingError> {
        self.ask(request)?.map(|reply| pick(reply?).ok_or_else(AccountingError::unexpected_reply)).collect()
    }

    /// For a request that has no replies.
    pub fn tell(&mut self, request: &Request) -> Result<(), AccountingError> {
        self.collect(request, |_| None::<()>)
    }

    fn connect(&self, request: &Request) -> Result<Connection, AccountingError> {
        match self.storage {
            AccountingStorage::Off => Err(AccountingError::Disabled),
            AccountingStorage::Embedded => Ok(Retry::within(self.controllers.timeout()).run(|| {
                let mut connection = self.catch_up(&self.controllers)?;
                connection.queue(&message::Request::Accounting)?;
                Ok(connection)
            })?),
            AccountingStorage::Slurmdbd => {
                if !request.is_about_the_daemon() {
                    // The history is worth having while the controller is down too.
                    _ = self.catch_up(&self.controllers.clone().with_timeout(CONTROLLER_PATIENCE));
                }
                let authenticator = self.authenticator.for_slurmdbd();
                let open = |endpoint| Connection::open_for(endpoint, &authenticator, self.token.as_ref());
                let patience = if self.slurmdbds.len() > 1 { BACKUP_PATIENCE } else { Duration::ZERO };
                Ok(Retry::within(patience).run(|| {
                    let mut attempts = self.slurmdbds.iter().map(&open);
                    let primary = attempts.next().ok_or(Error::Closed)?;
                    primary.or_else(|error| attempts.find_map(Result::ok).ok_or(error))
                })?)
            }
        }
    }

    fn catch_up(&self, controllers: &Controllers) -> Result<Connection, Error> {
        let (token, patience) = (self.token.as_ref(), CATCH_UP_PATIENCE + CONTROLLER_PATIENCE);
        let mut line = controllers.open(&self.authenticator, token)?;
        line.connection.present(token, message::Request::Present)?;
        line.connection.set_timeout(Some(patience))?;
        line.connection.queue(&message::Request::Query(Query::Accounted))?;
        controllers.receive(&mut line, Awaited::Reply(patience), &self.authenticator, token).map(|_| line.connection)
    }
}

/// The replies before `Reply::End`. An error is the last item.
pub struct AccountingReplies<'a> {
    client: Option<&'a mut AccountingClient>,
    connection: Option<Connection>,
}

impl AccountingReplies<'_> {
    /// Takes the connection away from the client, which makes another when it needs one.
    pub fn detach(self) -> AccountingReplies<'static> {
        AccountingReplies { client: None, connection: self.connection }
    }
}

impl Iterator for AccountingReplies<'_> {
    type Item = Result<Reply, AccountingError>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut connection = self.connection.take()?;
        match connection.receive() {
            Ok(Reply::End) => {
                self.client.as_mut()?.idle = Some((connection, Instant::now()));
                None
            }
            Ok(Reply::Refused(refusal)) => Some(Err(AccountingError::refused(refusal))),
            Ok(reply) => {
                self.connection = Some(connection);
                Some(Ok(reply))
            }
            Err(error) => Some(Err(error.into())),
        }
    }
}
