//! Where connections come from: TCP and Unix sockets, or standard input.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Write};
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, TcpListener, TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, lchown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::socket::sockopt::{AcceptConn, PeerCredentials};
use nix::sys::socket::{AddressFamily, Backlog, SockaddrLike, SockaddrStorage, getsockname, getsockopt, listen};
use nix::unistd::geteuid;
use sluice_daemon::Mode;
use sluice_model::{Gid, Identity, Uid};
use tokio::sync::watch;

use super::connection::{self, Accepted};
use super::credentials::Peer;
use super::exchange::Thread;
use super::service::Service;

/// After a failed `accept`, which is for want of descriptors or memory.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub enum Listener {
    Tcp(TcpListener),
    Unix(UnixListener),
}

impl Listener {
    /// `[HOST]:PORT`, on each address of the host, or `unix:PATH`, which `owner` gets.
    pub fn bind(address: &str, owner: Option<Uid>) -> io::Result<Vec<Self>> {
        if let Some(path) = address.strip_prefix("unix:") {
            return Ok(vec![Self::Unix(bind_unix(path.as_ref(), owner)?)]);
        }
        let address = address.split_once("://").map_or(address, |(_, rest)| rest.trim_end_matches('/'));
        let parts = address.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse::<u16>().ok()?)));
        let (host, port) = parts.ok_or_else(|| io::Error::other("expected [HOST]:PORT or unix:PATH"))?;
        let mut bound = Vec::new();
        if host.is_empty() {
            // Where the first takes IPv4 too, the second finds its port in use.
            bound.extend(TcpListener::bind((Ipv6Addr::UNSPECIFIED, port)));
            match TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)) {
                Err(_) if !bound.is_empty() => {}
                second => bound.push(second?),
            }
        } else {
            for address in (host.trim_matches(['[', ']']), port).to_socket_addrs()?.collect::<BTreeSet<_>>() {
                match TcpListener::bind(address) {
                    // `localhost` has an IPv6 address even on a machine without IPv6.
                    Err(error) if !bound.is_empty() && error.kind() != ErrorKind::AddrInUse => {}
                    next => bound.push(next?),
                }
            }
        }
        bound.iter().try_for_each(|listener| listen(listener, Backlog::MAXCONN))?;
        Ok(bound.into_iter().map(Self::Tcp).collect())
    }

    pub fn start(self, service: Arc<Service>, stop: &watch::Sender<()>) -> io::Result<()> {
        let open = match self {
            Self::Tcp(listener) => {
                tracing::info!("listening on {}", listener.local_addr()?);
                listener.set_nonblocking(true)?;
                Open::Tcp(listener.try_into()?)
            }
            Self::Unix(listener) => {
                let address = listener.local_addr()?;
                tracing::info!("listening on unix:{}", address.as_pathname().unwrap_or("".as_ref()).display());
                listener.set_nonblocking(true)?;
                Open::Unix(listener.try_into()?)
            }
        };
        tokio::spawn(open.accept_all(service, stop.subscribe()));
        Ok(())
    }
}

fn bind_unix(path: &Path, owner: Option<Uid>) -> io::Result<UnixListener> {
    let is_left_over = path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket())
        && UnixStream::connect(path).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused);
    if is_left_over {
        std::fs::remove_file(path)?;
    }
    let listener = UnixListener::bind(path)?;
    lchown(path, owner.map(|uid| uid.0), None)?;
    Ok(listener)
}

enum Open {
    Tcp(tokio::net::TcpListener),
    Unix(tokio::net::UnixListener),
}

impl Open {
    async fn accept_all(self, service: Arc<Service>, mut stop: watch::Receiver<()>) {
        loop {
            let accepted = tokio::select! {
                accepted = self.accept() => accepted,
                _ = stop.changed() => return,
            };
            match accepted {
                Ok(socket) => socket.start(service.clone(), stop.clone()),
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    async fn accept(&self) -> io::Result<Socket> {
        match self {
            Self::Tcp(listener) => listener.accept().await?.0.into_std().map(Socket::Tcp),
            Self::Unix(listener) => listener.accept().await?.0.into_std().map(Socket::Unix),
        }
    }
}

/// A connection that belongs to no thread yet.
pub enum Socket {
    Tcp(TcpStream),
    Unix(UnixStream),
}

impl Socket {
    fn start(self, service: Arc<Service>, stop: watch::Receiver<()>) {
        let Ok(seat) = service.own_threads.clone().try_acquire_owned() else {
            return drop(tokio::spawn(self.serve(service, stop, Thread::Shared)));
        };
        let serve = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let served = runtime.block_on(self.serve(service, stop, Thread::Own));
            // A route may still be waiting for a daemon.
            runtime.shutdown_background();
            drop(seat);
            served
        };
        let complain = |error: io::Error| tracing::warn!("cannot serve a connection: {error}");
        _ = std::thread::Builder::new().spawn(move || serve().map_err(complain)).map_err(complain);
    }

    async fn serve(self, service: Arc<Service>, stop: watch::Receiver<()>, thread: Thread) -> io::Result<()> {
        connection::serve(self.take_up()?, service, stop, thread).await;
        Ok(())
    }

    fn take_up(self) -> io::Result<Accepted> {
        Ok(match self {
            Self::Tcp(stream) => over_tcp(stream.set_nonblocking(true).and_then(|()| stream.try_into())?),
            Self::Unix(stream) => over_unix(stream.set_nonblocking(true).and_then(|()| stream.try_into())?),
        })
    }
}

fn over_tcp(stream: tokio::net::TcpStream) -> Accepted {
    _ = stream.set_nodelay(true);
    let source = stream.peer_addr().map(|from| format!("[{}]:{}", from.ip().to_canonical(), from.port()));
    Accepted { peer: Peer { source: source.unwrap_or_default(), uid: None }, stream: Box::new(stream) }
}

fn over_unix(stream: tokio::net::UnixStream) -> Accepted {
    let uid = stream.peer_cred().ok().map(|peer| Uid(peer.uid()));
    Accepted { peer: Peer { source: "unix".into(), uid }, stream: Box::new(stream) }
}

/// What inetd, systemd or a shell has made the standard input.
pub enum Standard {
    Listener(Listener),
    Client(OnlyClient),
}

pub enum OnlyClient {
    Socket(Socket),
    /// Pipes, files or a terminal.
    Streams,
}

fn family_of(descriptor: impl AsFd) -> nix::Result<Option<AddressFamily>> {
    getsockname::<SockaddrStorage>(descriptor.as_fd().as_raw_fd()).map(|address| address.family())
}

impl Standard {
    pub fn inspect() -> io::Result<Self> {
        let input: OwnedFd = io::stdin().as_fd().try_clone_to_owned()?;
        let is_unix = match family_of(&input) {
            Err(Errno::ENOTSOCK) => return Ok(Self::Client(OnlyClient::Streams)),
            family => family? == Some(AddressFamily::Unix),
        };
        Ok(match (getsockopt(&input, AcceptConn)?, is_unix) {
            (true, true) => Self::Listener(Listener::Unix(input.into())),
            (true, false) => Self::Listener(Listener::Tcp(input.into())),
            (false, true) => Self::Client(OnlyClient::Socket(Socket::Unix(input.into()))),
            (false, false) => Self::Client(OnlyClient::Socket(Socket::Tcp(input.into()))),
        })
    }

    /// inetd makes the client's socket the standard error too, and then the log goes to syslog.
    pub fn log_mode() -> Mode {
        let inode = |descriptor| nix::sys::stat::fstat(descriptor).ok().map(|file| (file.st_dev, file.st_ino));
        let (input, error) = (io::stdin(), io::stderr());
        let is_the_client = family_of(&input).is_ok() && inode(input.as_fd()) == inode(error.as_fd());
        if is_the_client { Mode::Background } else { Mode::Foreground }
    }

    pub fn peer(&self) -> Option<Identity> {
        let Self::Client(OnlyClient::Socket(Socket::Unix(stream))) = self else { return None };
        getsockopt(stream, PeerCredentials).ok().map(|peer| Identity { uid: Uid(peer.uid()), gid: Gid(peer.gid()) })
    }
}

impl OnlyClient {
    pub async fn serve(self, service: Arc<Service>) -> io::Result<()> {
        let (_stop, never) = watch::channel(());
        let mut output = None;
        let accepted = match self {
            Self::Socket(socket) => socket.take_up()?,
            Self::Streams => {
                // Files cannot be polled, so threads copy them to and from a socket.
                let (inner, outer) = UnixStream::pair()?;
                let mut requests = outer.try_clone()?;
                std::thread::spawn(move || {
                    _ = io::copy(&mut io::stdin(), &mut requests);
                    requests.shutdown(Shutdown::Write)
                });
                output = Some(std::thread::spawn(move || copy_to_output(outer)));
                inner.set_nonblocking(true)?;
                let peer = Peer { source: "stdin".into(), uid: Some(Uid(geteuid().as_raw())) };
                Accepted { peer, stream: Box::new(tokio::net::UnixStream::try_from(inner)?) }
            }
        };
        connection::serve(accepted, service, never, Thread::Own).await;
        output.and_then(|copier| copier.join().ok()).unwrap_or(Ok(()))
    }
}

fn copy_to_output(mut answers: UnixStream) -> io::Result<()> {
    let mut output = std::fs::File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let copied = io::copy(&mut answers, &mut output).and_then(|_| output.flush());
    _ = answers.shutdown(Shutdown::Both);
    copied.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
