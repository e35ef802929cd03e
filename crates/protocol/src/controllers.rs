//! The way to whichever controller leads. Where there is only one, it adds nothing to a plain connection.
//!
//! A leader that is paused or cut off closes no connection. So whoever waits on a silent one looks for its successor
//! meanwhile, and leaves only on finding one: a leader that is merely slow loses nobody.

use std::time::{Duration, Instant};

use sluice_config::Settings;
use sluice_model::Epoch;
use sluice_model::message::{Rank, Reply, Request, Succession};

use crate::search::Search;
use crate::{Authenticator, Connection, Endpoint, Error, Receiver, Sender, Token};

/// How often a node, or a client that watches, hears from a leader that has backups.
pub const PULSE_INTERVAL: Duration = Duration::from_secs(1);
/// How late a reply or a pulse is when the search for a successor begins.
const OVERDUE: Duration = Duration::from_millis(500);
/// How long a silent connection and a search are each waited on before the other's turn.
const TURN: Duration = Duration::from_millis(25);
/// How soon a search that is no longer awaited gives its thread back to the runtime.
const BLOCKING_TURN: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Controllers {
    /// `SlurmctldAddr` first, and then by rank. Never empty.
    places: Vec<Endpoint>,
    timeout: Duration,
}

/// Where a leader was found, and its epoch.
#[derive(Clone, Copy)]
pub struct Lead {
    pub(crate) place: usize,
    pub(crate) epoch: Epoch,
}

pub(crate) struct Line {
    pub connection: Connection,
    /// `None` where there is nobody else to turn to.
    lead: Option<Lead>,
}

/// What a client is waiting for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Awaited {
    Reply(Duration),
    /// It may take for ever.
    Event,
}

impl Controllers {
    pub fn new(settings: &Settings) -> Self {
        let leader_address = Endpoint::leader_address(settings);
        if settings.controllers.len() <= 1 {
            return Self::only(leader_address.unwrap_or_else(|| Endpoint::controller(settings)));
        }
        let ranked = (0..settings.controllers.len()).map(|rank| Endpoint::ranked_controller(settings, Rank(rank)));
        Self {
            places: leader_address.into_iter().chain(ranked).collect(),
            timeout: Endpoint::controller(settings).timeout,
        }
    }

    pub(crate) fn only(endpoint: Endpoint) -> Self {
        Self { timeout: endpoint.timeout, places: vec![endpoint] }
    }

    /// For each stage of connecting, and for a search.
    pub(crate) fn timeout(&self) -> Duration {
        self.timeout
    }

    pub(crate) fn with_timeout(mut self, timeout: Duration) -> Self {
        self.places.iter_mut().for_each(|endpoint| endpoint.timeout = timeout);
        Self { timeout, ..self }
    }

    /// One attempt.
    pub(crate) fn open(&self, authenticator: &Authenticator, token: Option<&Token>) -> Result<Line, Error> {
        if let [only] = self.places.as_slice() {
            return Ok(Line { connection: Connection::open_for(only, authenticator, token)?, lead: None });
        }
        let mut search = Search::new(&self.places, None, authenticator, token);
        let (lead, connection) = search.run_for(self.timeout).ok_or_else(|| search.into_error())?;
        Ok(Line { connection, lead: Some(lead) })
    }

    /// Sends what is queued and receives. It is `Error::Closed` if another controller has taken over.
    pub(crate) fn receive(
        &self,
        line: &mut Line,
        awaited: Awaited,
        authenticator: &Authenticator,
        token: Option<&Token>,
    ) -> Result<Reply, Error> {
        let (connection, lead) = (&mut line.connection, line.lead);
        if lead.is_none() {
            return connection.receive();
        }
        let outcome = loop {
            if awaited == Awaited::Event {
                connection.set_timeout(Some(PULSE_INTERVAL))?;
                match connection.receive() {
                    Err(Error::TimedOut) => connection.queue(&Request::Succession(Succession::Inquire))?,
                    Ok(Reply::Post(_)) => continue,
                    outcome => break outcome,
                }
            }
            match receive_unless_replaced(connection, awaited, || Search::new(&self.places, lead, authenticator, token))
            {
                Ok(Reply::Post(_)) if awaited == Awaited::Event => {}
                outcome => break outcome,
            }
        };
        connection.set_timeout(Some(self.timeout))?;
        outcome
    }

    /// As `connect`, to the leader.
    pub async fn connect(&self, authenticator: &Authenticator) -> Result<(Option<Lead>, Receiver, Sender), Error> {
        let mut lead = None;
        if self.places.len() > 1 {
            let search = Search::new(&self.places, None, authenticator, None);
            lead = Some(run_off_thread(search, self.timeout).await?);
        }
        let endpoint = self.places.get(lead.map_or(0, |lead| lead.place)).ok_or(Error::Closed)?;
        tokio::select! {
            connected = crate::connect(endpoint, authenticator) => connected.map(|(_, receiver, sender)| (lead, receiver, sender)),
            () = self.replacement_of(lead, authenticator) => Err(Error::Closed),
        }
    }

    /// Returns once another controller leads. Start it anew at each word from this one: it asks nobody until the next
    /// pulse is overdue.
    pub async fn replacement_of(&self, lead: Option<Lead>, authenticator: &Authenticator) {
        if lead.is_none() {
            return std::future::pending().await;
        }
        tokio::time::sleep(PULSE_INTERVAL + OVERDUE).await;
        while run_off_thread(Search::new(&self.places, lead, authenticator, None), self.timeout).await.is_err() {
            tokio::time::sleep(OVERDUE).await;
        }
    }
}

fn receive_unless_replaced(
    connection: &mut Connection,
    awaited: Awaited,
    start_search: impl Fn() -> Search,
) -> Result<Reply, Error> {
    connection.set_timeout(Some(OVERDUE))?;
    let (since, mut search) = (Instant::now(), None);
    loop {
        match connection.receive() {
            Err(Error::TimedOut) if !matches!(awaited, Awaited::Reply(limit) if since.elapsed() >= limit) => {}
            outcome => return outcome,
        }
        if search.get_or_insert_with(&start_search).run_for(TURN).is_some() {
            return Err(Error::Closed);
        }
        connection.set_timeout(Some(TURN))?;
    }
}

async fn run_off_thread(mut search: Search, patience: Duration) -> Result<Lead, Error> {
    let since = Instant::now();
    loop {
        let turn = tokio::task::spawn_blocking(move || (search.run_for(BLOCKING_TURN).map(|(lead, _)| lead), search));
        match turn.await.map_err(|_| Error::Closed)? {
            (Some(lead), _) => return Ok(lead),
            (None, search) if search.have_all_failed() || since.elapsed() >= patience => {
                return Err(search.into_error());
            }
            (None, unfinished) => search = unfinished,
        }
    }
}
