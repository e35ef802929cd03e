//! The search for the leader. Each controller is asked from a thread of its own, so none can delay another's answer.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{SigSet, SigmaskHow};
use sluice_model::Epoch;
use sluice_model::message::{Post, Reply, Request, Succession};

use crate::{Authenticator, Connection, Endpoint, Error, Lead, Token};

/// How long a controller may be silent before the next is asked too.
const HEAD_START: Duration = Duration::from_millis(40);
/// Between two questions to one controller. It doubles each time.
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(400);

enum Finding {
    Leads(Epoch, Connection),
    StandsBy,
    Fails(Error),
}

/// The threads end soon after it is dropped, or when their attempts time out.
pub(crate) struct Search {
    /// In reverse order.
    unasked: Vec<Scout>,
    next_start: Instant,
    findings: Receiver<(usize, Finding)>,
    /// The latest from each place that was asked, in order. `None`: no word yet.
    latest: Vec<(usize, Endpoint, Option<Finding>)>,
}

impl Search {
    /// Where `earlier` is given, it looks only for a leader that has replaced that one.
    pub fn new(
        places: &[Endpoint],
        earlier: Option<Lead>,
        authenticator: &Authenticator,
        token: Option<&Token>,
    ) -> Self {
        let (report, findings) = mpsc::channel();
        let scout = |(place, endpoint): (usize, &Endpoint)| Scout {
            place,
            endpoint: endpoint.clone(),
            beyond: earlier.map(|lead| lead.epoch),
            authenticator: authenticator.clone(),
            token: token.cloned(),
            report: report.clone(),
        };
        let others = places.iter().enumerate().filter(|(place, _)| earlier.is_none_or(|lead| lead.place != *place));
        Self { unasked: others.rev().map(scout).collect(), next_start: Instant::now(), findings, latest: Vec::new() }
    }

    /// It gives up early if every controller has failed, and can be called again.
    pub fn run_for(&mut self, patience: Duration) -> Option<(Lead, Connection)> {
        let deadline = Instant::now() + patience;
        loop {
            if Instant::now() >= self.next_start {
                self.ask_next();
            }
            let until = if self.unasked.is_empty() { deadline } else { deadline.min(self.next_start) };
            match self.findings.recv_timeout(until.saturating_duration_since(Instant::now())) {
                Ok((place, Finding::Leads(epoch, connection))) => return Some((Lead { place, epoch }, connection)),
                Ok((place, finding)) => {
                    self.next_start = Instant::now();
                    if let Some((.., latest)) = self.latest.iter_mut().find(|it| it.0 == place) {
                        *latest = Some(finding);
                    }
                    if self.have_all_failed() {
                        return None;
                    }
                }
                Err(mpsc::RecvTimeoutError::Timeout) if Instant::now() < deadline => {}
                Err(_) => return None,
            }
        }
    }

    pub fn have_all_failed(&self) -> bool {
        self.unasked.is_empty() && self.latest.iter().all(|it| matches!(it.2, Some(Finding::Fails(_))))
    }

    fn ask_next(&mut self) {
        let Some(scout) = self.unasked.pop() else { return };
        let (place, endpoint) = (scout.place, scout.endpoint.clone());
        self.latest.push((place, endpoint, scout.start().err().map(|error| Finding::Fails(Error::Io(error)))));
        self.next_start = Instant::now() + HEAD_START;
    }

    /// Why no leader was found. A standby is reason to try again, whatever the others said.
    pub fn into_error(self) -> Error {
        let errors = self.latest.into_iter().map(|(_, endpoint, finding)| match finding {
            Some(Finding::Fails(error)) => (if error.is_transient() { 2 } else { 1 }, error),
            Some(_) => (0, endpoint.unreachable(io::Error::other("Slurm backup controller in standby mode"))),
            None => (2, endpoint.unreachable(io::ErrorKind::TimedOut.into())),
        });
        errors.min_by_key(|(precedence, _)| *precedence).map_or(Error::Closed, |(_, error)| error)
    }
}

struct Scout {
    place: usize,
    endpoint: Endpoint,
    beyond: Option<Epoch>,
    authenticator: Authenticator,
    token: Option<Token>,
    report: Sender<(usize, Finding)>,
}

impl Scout {
    /// The thread may outlive the search, so it must not take the signals that the command goes on to wait for.
    fn start(self) -> io::Result<()> {
        let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let started = thread::Builder::new().name("scout".into()).spawn(move || self.run());
        mask.thread_set_mask()?;
        started.map(drop)
    }

    fn run(self) {
        let (mut kept, mut pause) = (None, FIRST_PAUSE);
        loop {
            let finding = match self.inquire(kept.take()) {
                Ok((Post::Leader(epoch), connection)) if Some(epoch) > self.beyond => Finding::Leads(epoch, connection),
                Ok((_, connection)) => {
                    kept = Some(connection);
                    Finding::StandsBy
                }
                Err(error) => Finding::Fails(error),
            };
            let is_found = matches!(finding, Finding::Leads(..));
            if self.report.send((self.place, finding)).is_err() || is_found {
                return;
            }
            thread::sleep(pause.mul_f32(0.5 + fastrand::f32() / 2.0));
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// A standby closes its connections when it takes over, so one that was kept says nothing by failing.
    fn inquire(&self, kept: Option<Connection>) -> Result<(Post, Connection), Error> {
        let ask = |mut connection: Connection| {
            connection.send(&Request::Succession(Succession::Inquire))?;
            match connection.receive()? {
                Reply::Post(post) => Ok((post, connection)),
                _ => Err(Error::Malformed("Unexpected message received".into())),
            }
        };
        match kept.map(ask) {
            Some(Ok(answer)) => Ok(answer),
            _ => ask(Connection::open_for(&self.endpoint, &self.authenticator, self.token.as_ref())?),
        }
    }
}
