//! Accepts connections, and hands over only those whose peer has proved who it is.
//!
//! Each handshake runs in a task of its own under a deadline, so no peer can delay another.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use sluice_config::AuthType;
use sluice_model::Identity;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::auth::{Role, voucher};
use crate::greeting::{Greeting, MAX_GREETING, Verdict};
use crate::halves::split;
use crate::limits::{Limits, Strangers, Users};
use crate::local_stream::LocalListener;
use crate::socket::{listen_tcp, peer_identity, tune_tcp};
use crate::tls::{self, Binding, ServerKey};
use crate::token::MAX_TOKEN;
use crate::{Asker, Authenticator, Endpoint, Error, LocalStream, Receiver, Sender};

/// After `accept` fails, as it does when descriptors run out. The peers wait in the kernel's queue.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);
/// Peers decide how often connections fail, so they must not decide how fast the log grows.
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(1);

type Accepted = (Asker, Receiver, Sender);

/// Dropping it closes the sockets, but no connection that was accepted.
pub struct Listener {
    accepted: mpsc::UnboundedReceiver<Accepted>,
    door: Arc<Door>,
    tasks: JoinSet<()>,
}

impl Listener {
    /// Call it inside a runtime. Under `auth/slurm` the daemon also starts to vouch for this machine's users.
    pub fn bind(endpoint: &Endpoint, authenticator: Authenticator) -> Result<Self, Error> {
        let tcp = endpoint.tcp.as_ref().map(|address| {
            listen_tcp(address).map_err(|cause| Error::Listen { place: format!("port {}", address.port), cause })
        });
        Self::start(endpoint, tcp.transpose()?, authenticator, Limits::for_this_process())
    }

    pub(crate) fn start(
        endpoint: &Endpoint,
        tcp: Option<TcpListener>,
        authenticator: Authenticator,
        limits: Limits,
    ) -> Result<Self, Error> {
        let local = (endpoint.local.listen())
            .map_err(|cause| Error::Listen { place: format!("the socket @{}", endpoint.local.0), cause });
        let mut this = match local {
            Ok(socket) => Self::local_only(socket, authenticator.clone(), limits),
            Err(error) if tcp.is_none() => return Err(error),
            Err(error) => {
                tracing::warn!("{error}; clients on this machine will use TCP");
                Self::idle(authenticator.clone(), limits)
            }
        };
        if let Some(socket) = tcp {
            let tokens = authenticator.tokens();
            let lasting = tokens.as_ref().and_then(|tokens| tokens.server_key.as_ref());
            let config = tls::server_config(lasting.unwrap_or(&ServerKey::throw_away()))?;
            this.tasks.spawn(Arc::clone(&this.door).accept_tcp(socket, config.into()));
        }
        if let Some(key) = authenticator.key().cloned() {
            this.tasks.spawn(voucher::serve(authenticator, key, limits));
        }
        Ok(this)
    }

    pub(crate) fn local_only(socket: LocalListener, authenticator: Authenticator, limits: Limits) -> Self {
        let mut this = Self::idle(authenticator, limits);
        this.tasks.spawn(Arc::clone(&this.door).accept_local(socket));
        this
    }

    fn idle(authenticator: Authenticator, limits: Limits) -> Self {
        let (admitted, accepted) = mpsc::unbounded_channel();
        let door = Door { authenticator, limits, users: Users::default(), admitted, last_complaint: Mutex::default() };
        Self { accepted, door: Arc::new(door), tasks: JoinSet::new() }
    }

    /// The next authenticated connection. It is cancel-safe and cannot fail.
    pub async fn accept(&mut self) -> (Identity, Receiver, Sender) {
        loop {
            let (asker, receiver, sender) = self.accept_asker().await;
            if let Some(peer) = asker.proved() {
                return (peer, receiver, sender);
            }
        }
    }

    /// The same for a daemon that takes tokens.
    pub async fn accept_asker(&mut self) -> Accepted {
        loop {
            // `self.door` holds a sender, so the channel never closes.
            if let Some(accepted) = self.accepted.recv().await {
                return accepted;
            }
        }
    }
}

struct Door {
    authenticator: Authenticator,
    limits: Limits,
    users: Users,
    admitted: mpsc::UnboundedSender<Accepted>,
    last_complaint: Mutex<Option<Instant>>,
}

impl Door {
    async fn accept_local(self: Arc<Self>, socket: LocalListener) {
        loop {
            match socket.accept().await {
                Ok(stream) => drop(tokio::spawn(Arc::clone(&self).admit_local(stream))),
                Err(error) => self.recover(error).await,
            }
        }
    }

    async fn accept_tcp(self: Arc<Self>, socket: TcpListener, tls: TlsAcceptor) {
        let mut strangers = Strangers::default();
        loop {
            match socket.accept().await {
                Ok((stream, from)) => {
                    strangers.make_room(&self.limits).await;
                    strangers.add(tokio::spawn(Arc::clone(&self).admit_tcp(stream, from, tls.clone())).abort_handle());
                }
                Err(error) => self.recover(error).await,
            }
        }
    }

    async fn recover(&self, error: io::Error) {
        self.complain(format_args!("cannot accept a connection: {error}"));
        sleep(PAUSE_AFTER_FAILURE).await;
    }

    /// The peer is known from the start, so even a connection that stays silent counts against its user.
    async fn admit_local(self: Arc<Self>, stream: LocalStream) {
        let peer = peer_identity(&stream);
        let (mut receiver, mut sender) = split(stream);
        let greeted = async {
            let peer = peer.ok_or_else(|| Error::Authentication("the client is in another user namespace".into()))?;
            self.seat(peer, &mut receiver, &mut sender)?;
            greeting(&mut receiver).await?;
            Ok(Asker::new(&self.authenticator, Some(peer)))
        };
        match timeout(self.limits.handshake, greeted).await.unwrap_or(Err(Error::TimedOut)) {
            Ok(peer) => self.welcome(peer, receiver, sender).await,
            Err(error) => {
                let from = peer.map_or_else(|| "this machine".into(), |peer| format!("uid {}", peer.uid));
                self.refuse(&from, &error, &mut sender).await;
            }
        }
    }

    async fn admit_tcp(self: Arc<Self>, stream: TcpStream, from: SocketAddr, tls: TlsAcceptor) {
        let handshake = async {
            tune_tcp(&stream, self.authenticator.settings().communication.keep_alive)?;
            let tls = self.authenticator.own_certificate().map_or(tls, TlsAcceptor::from);
            let stream = tls.accept(stream).await?;
            let binding = Binding::of(stream.get_ref().1)?;
            let (mut receiver, mut sender) = split(stream);
            let own = self.authenticator.off_thread(move |auth| auth.prove(Role::Server, binding)).await?;
            sender.send(&Greeting::new(Some(own))).await?;
            match self.identify(binding, &mut receiver, &mut sender).await {
                Ok(peer) => self.welcome(peer, receiver, sender).await,
                Err(error) => {
                    self.refuse(&from.to_string(), &error, &mut sender).await;
                    // Closing with a request unread would reset the connection and could lose the verdict.
                    sender.close().await?;
                    receiver.drain().await;
                }
            }
            Ok(())
        };
        if let Err(error) = timeout(self.limits.handshake, handshake).await.unwrap_or(Err(Error::TimedOut)) {
            self.report(&from.to_string(), &error);
        }
    }

    async fn identify(&self, binding: Binding, receiver: &mut Receiver, sender: &mut Sender) -> Result<Asker, Error> {
        let greeting = greeting(receiver).await?;
        let asker = if greeting.token_follows {
            self.bearer(receiver).await?
        } else {
            let proof = greeting.into_proof()?;
            let peer = self.authenticator.off_thread(move |auth| auth.verify(Role::Client, binding, &proof)).await?;
            Asker::new(&self.authenticator, Some(peer))
        };
        self.seat(asker.identity_or_cause().map_err(Error::Authentication)?, receiver, sender)?;
        Ok(asker)
    }

    async fn bearer(&self, receiver: &mut Receiver) -> Result<Asker, Error> {
        let is_certified = self.authenticator.own_certificate().is_some();
        if self.authenticator.tokens().is_none_or(|tokens| tokens.server_key.is_none() && !is_certified) {
            return Err(Error::Authentication("this daemon has no server_key, so a token alone will not do".into()));
        }
        let token = receiver.receive_within(MAX_GREETING + MAX_TOKEN).await?.ok_or(Error::Closed)?;
        let mut asker = Asker::new(&self.authenticator, None);
        asker.present(Some(token)).await;
        Ok(asker)
    }

    /// Counts the connection against its user until both halves are gone.
    fn seat(&self, peer: Identity, receiver: &mut Receiver, sender: &mut Sender) -> Result<(), Error> {
        if self.authenticator.is_daemon_user(peer.uid) {
            return Ok(());
        }
        if self.authenticator.settings().auth == AuthType::Local {
            return Err(Error::Authentication("this is another user's private cluster".into()));
        }
        receiver.seat = Some(Arc::new(self.users.seat(peer.uid, &self.limits).ok_or(Error::OverUserLimit)?));
        sender.seat.clone_from(&receiver.seat);
        Ok(())
    }

    async fn welcome(&self, peer: Asker, receiver: Receiver, mut sender: Sender) {
        // A client may send its last word and leave without reading. What it sent is still there to receive.
        let _ = sender.send(&Verdict::Welcome).await;
        let _ = self.admitted.send((peer, receiver, sender));
    }

    async fn refuse(&self, from: &str, error: &Error, sender: &mut Sender) {
        self.report(from, error);
        if let Some(verdict) = Verdict::for_error(error) {
            let _ = sender.send(&verdict).await;
        }
    }

    /// Refusals need an administrator's attention. Port scans and health checks do not.
    fn report(&self, from: &str, error: &Error) {
        if Verdict::for_error(error).is_some() {
            self.complain(format_args!("refused a connection from {from}: {error}"));
        } else if !matches!(error, Error::Closed) {
            tracing::debug!("dropped a connection from {from}: {error}");
        }
    }

    fn complain(&self, message: std::fmt::Arguments) {
        let mut last = self.last_complaint.lock().unwrap_or_else(PoisonError::into_inner);
        if last.is_none_or(|last| last.elapsed() >= COMPLAINT_INTERVAL) {
            *last = Some(Instant::now());
            tracing::error!("{message}");
        }
    }
}

async fn greeting(receiver: &mut Receiver) -> Result<Greeting, Error> {
    let greeting: Greeting = receiver.receive_within(MAX_GREETING).await?.ok_or(Error::Closed)?;
    greeting.check_version()?;
    Ok(greeting)
}
