//! A blocking connection, for commands. It starts no thread or runtime, and adds no round trip on a Unix socket.

mod introduction;

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use minicbor::Encode;
use rustls::{ClientConnection, StreamOwned};

use crate::auth::Role;
use crate::endpoint::TcpAddress;
use crate::frame::{Inbox, Outbox, Owned};
use crate::greeting::{Greeting, MAX_GREETING, Verdict};
use crate::socket::{LocalName, tune_tcp};
use crate::tls::{self, Binding};
use crate::{Authenticator, Endpoint, Error, Token, token};

/// How long a full queue on the Unix socket, which may be a squatter's, delays the move to TCP.
const PATIENCE_BEFORE_TCP: Duration = Duration::from_millis(50);
const LAST_WORDS: Duration = Duration::from_millis(1);

trait Stream: Read + Write + Send {
    fn set_timeout(&self, timeout: Option<Duration>) -> io::Result<()>;
}

impl Stream for UnixStream {
    fn set_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.set_read_timeout(timeout).and(self.set_write_timeout(timeout))
    }
}

type Tls = StreamOwned<ClientConnection, TcpStream>;

impl Stream for Tls {
    fn set_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.sock.set_read_timeout(timeout).and(self.sock.set_write_timeout(timeout))
    }
}

pub struct Connection {
    stream: Box<dyn Stream>,
    inbox: Inbox,
    outbox: Outbox,
    awaits_verdict: bool,
    /// The one that the server has last been shown.
    token: Option<Token>,
    /// It has no identity of its own to go back to.
    needs_token: bool,
}

impl Drop for Connection {
    /// What is still queued goes out, unless the server has stopped reading.
    fn drop(&mut self) {
        if !self.outbox.pending().is_empty() && self.stream.set_timeout(Some(LAST_WORDS)).is_ok() {
            _ = self.outbox.write_to(&mut self.stream);
        }
    }
}

impl Connection {
    /// Returns once the server has shown that it is one of the cluster's daemons. If it refuses this client, the
    /// first `send` or `receive` says so. The time-out starts as `MessageTimeout`.
    pub fn open(endpoint: &Endpoint, authenticator: &Authenticator) -> Result<Self, Error> {
        Self::open_for(endpoint, authenticator, None)
    }

    /// Over TCP, a token and a `server_pin` take the place of both proofs. The caller still has to `present` the token.
    pub(crate) fn open_for(
        endpoint: &Endpoint,
        authenticator: &Authenticator,
        token: Option<&Token>,
    ) -> Result<Self, Error> {
        let patience = if endpoint.tcp.is_some() { PATIENCE_BEFORE_TCP } else { endpoint.timeout };
        match (Self::local(&endpoint.local, authenticator, patience, endpoint.timeout), &endpoint.tcp) {
            (Ok(connection), _) => Ok(connection),
            (Err(cause), None) => Err(endpoint.unreachable(cause)),
            (Err(_), Some(address)) => {
                let socket = connect_tcp(address, endpoint.timeout).map_err(|cause| endpoint.unreachable(cause))?;
                let stream = handshake(socket, endpoint.timeout)?;
                authenticator.check_certificate(stream.conn.peer_certificates())?;
                let is_certified = authenticator.is_certificate_of(stream.conn.peer_certificates(), &address.host);
                match (token, authenticator.settings().tokens.server_pins.as_slice()) {
                    (Some(token), _) if is_certified => Self::by_token(stream, token, endpoint.timeout),
                    (Some(token), pins @ [_, ..]) => Self::pinned(stream, pins, token, endpoint.timeout),
                    _ => Self::proved(stream, authenticator, endpoint.timeout),
                }
            }
        }
    }

    pub(crate) fn local(
        name: &LocalName,
        authenticator: &Authenticator,
        patience: Duration,
        timeout: Duration,
    ) -> io::Result<Self> {
        let socket = name.connect(patience)?;
        authenticator.check_local_server(&socket)?;
        let mut connection = Self::new(socket, timeout)?;
        connection.queue(&Greeting::new(None)).map_err(io::Error::other)?;
        Ok(connection)
    }

    fn pinned(stream: Tls, pins: &[String], token: &Token, timeout: Duration) -> Result<Self, Error> {
        let pin = stream.conn.peer_certificates().and_then(|chain| chain.first()).map(tls::pin_of).transpose()?;
        if pin.is_none_or(|pin| !pins.contains(&pin)) {
            return Err(Error::Authentication("the server does not hold the key that server_pin names".into()));
        }
        Self::by_token(stream, token, timeout)
    }

    fn by_token(stream: Tls, token: &Token, timeout: Duration) -> Result<Self, Error> {
        token::check_size(token).map_err(Error::Authentication)?;
        let mut this = Self::new(stream, timeout)?;
        (this.token, this.needs_token) = (Some(token.clone()), true);
        this.queue(&Greeting::before_token())?;
        this.send(token)?;
        this.inbox.receive_within::<Greeting>(&mut this.stream, MAX_GREETING)?.ok_or(Error::Closed)?;
        Ok(this)
    }

    fn proved(stream: Tls, authenticator: &Authenticator, timeout: Duration) -> Result<Self, Error> {
        let binding = Binding::of(&stream.conn)?;
        let mut this = Self::new(stream, timeout)?;
        this.send(&Greeting::new(Some(authenticator.prove(Role::Client, binding)?)))?;
        let greeting: Greeting = this.inbox.receive_within(&mut this.stream, MAX_GREETING)?.ok_or(Error::Closed)?;
        authenticator.check_server(authenticator.verify(Role::Server, binding, &greeting.into_proof()?)?)?;
        Ok(this)
    }

    fn new(stream: impl Stream + 'static, timeout: Duration) -> io::Result<Self> {
        stream.set_timeout(Some(timeout))?;
        let (inbox, outbox) = Default::default();
        Ok(Self { stream: Box::new(stream), inbox, outbox, awaits_verdict: true, token: None, needs_token: false })
    }

    pub(crate) fn can_present(&self, token: Option<&Token>) -> bool {
        token.is_some() || !self.needs_token
    }

    /// If the token is another than the last, queues the request that says so, to go out with the next.
    pub(crate) fn present<R: Encode<()>>(
        &mut self,
        token: Option<&Token>,
        request: fn(Option<Token>) -> R,
    ) -> Result<(), Error> {
        if self.token.as_ref() != token {
            token.map_or(Ok(()), token::check_size).map_err(Error::Authentication)?;
            self.queue(&request(token.cloned()))?;
            self.token = token.cloned();
        }
        Ok(())
    }

    /// How long one read or write may make no progress. `None`: for ever.
    pub fn set_timeout(&mut self, timeout: Option<Duration>) -> Result<(), Error> {
        Ok(self.stream.set_timeout(timeout)?)
    }

    /// Encodes a message, to be written with the next `send`, `flush` or `receive`.
    pub fn queue(&mut self, message: &impl Encode<()>) -> Result<(), Error> {
        self.outbox.queue(message)
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        match self.outbox.write_to(&mut self.stream).map_err(Error::from) {
            // The server may have said why it hung up.
            Err(Error::Closed) => self.read_verdict().and(Err(Error::Closed)),
            result => result,
        }
    }

    pub fn send(&mut self, message: &impl Encode<()>) -> Result<(), Error> {
        self.queue(message)?;
        self.flush()
    }

    /// The end of the stream is `Error::Closed`. After `Error::TimedOut` it can be called again.
    pub fn receive<T: Owned>(&mut self) -> Result<T, Error> {
        if !self.outbox.pending().is_empty() {
            self.flush()?;
        }
        self.read_verdict()?;
        self.inbox.receive(&mut self.stream)?.ok_or(Error::Closed)
    }

    fn read_verdict(&mut self) -> Result<(), Error> {
        if self.awaits_verdict {
            self.inbox.receive::<Verdict>(&mut self.stream)?.ok_or(Error::Closed)?.into_result()?;
            self.awaits_verdict = false;
        }
        Ok(())
    }
}

fn handshake(socket: TcpStream, timeout: Duration) -> Result<Tls, Error> {
    let session = ClientConnection::new(tls::client_config()?, socket.peer_addr()?.ip().into())?;
    let mut stream = StreamOwned::new(session, socket);
    stream.set_timeout(Some(timeout))?;
    while stream.conn.is_handshaking() {
        stream.conn.complete_io(&mut stream.sock)?;
    }
    Ok(stream)
}

fn connect_tcp(address: &TcpAddress, timeout: Duration) -> io::Result<TcpStream> {
    let (mut first_error, keep_alive) = (None, address.communication.keep_alive);
    for address in address.resolve()? {
        match TcpStream::connect_timeout(&address, timeout) {
            Ok(socket) => return tune_tcp(&socket, keep_alive).map(|()| socket),
            Err(error) => first_error.get_or_insert(error),
        };
    }
    Err(first_error.unwrap_or_else(|| ErrorKind::AddrNotAvailable.into()))
}
