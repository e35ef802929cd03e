//! The socket calls that `std` and `tokio` lack, and who is at the other end of a Unix socket.

use std::fs;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::LazyLock;
use std::time::Duration;

use nix::sys::socket::{self, AddressFamily, Backlog, SockFlag, SockType, UnixAddr, getsockopt, setsockopt, sockopt};
use sluice_config::{IpFamilies, KeepAlive};
use sluice_model::{Gid, Identity, Uid};
use tokio::net::{TcpListener, TcpSocket};

use crate::endpoint::TcpAddress;
use crate::local_stream::{LocalListener, LocalStream};

/// The kernel lowers it to `net.core.somaxconn`.
const TCP_BACKLOG: u32 = 65_535;

/// The name of an abstract Unix socket. Anyone can take one that is free, so it says nothing about its holder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LocalName(pub String);

impl LocalName {
    fn socket(&self, flags: SockFlag) -> io::Result<(OwnedFd, UnixAddr)> {
        let socket = socket::socket(AddressFamily::Unix, SockType::Stream, flags | SockFlag::SOCK_CLOEXEC, None)?;
        Ok((socket, UnixAddr::new_abstract(self.0.as_bytes())?))
    }

    /// Waits at most `patience` for room in the listener's queue.
    pub fn connect(&self, patience: Duration) -> io::Result<UnixStream> {
        let (socket, address) = self.socket(SockFlag::empty())?;
        let stream = UnixStream::from(socket);
        stream.set_write_timeout(Some(patience))?;
        socket::connect(stream.as_raw_fd(), &address)?;
        Ok(stream)
    }

    /// Fails at once if the listener's queue is full.
    pub fn connect_async(&self) -> io::Result<LocalStream> {
        let (socket, address) = self.socket(SockFlag::SOCK_NONBLOCK)?;
        socket::connect(socket.as_raw_fd(), &address)?;
        LocalStream::new(socket.into())
    }

    pub fn listen(&self) -> io::Result<LocalListener> {
        let (socket, address) = self.socket(SockFlag::SOCK_NONBLOCK)?;
        socket::bind(socket.as_raw_fd(), &address)?;
        socket::listen(&socket, Backlog::MAXALLOWABLE)?;
        LocalListener::new(socket.into())
    }
}

/// Listens on every interface, as Slurm does, unless the site wants otherwise.
pub(crate) fn listen_tcp(address: &TcpAddress) -> io::Result<TcpListener> {
    let families = address.communication.families;
    let place = if address.communication.listens_at_own_address {
        *address.resolve()?.first().ok_or(io::ErrorKind::AddrNotAvailable)?
    } else if address.is_ipv6() || families != IpFamilies::PreferV4 {
        SocketAddr::new(Ipv6Addr::UNSPECIFIED.into(), address.port)
    } else {
        SocketAddr::new(Ipv4Addr::UNSPECIFIED.into(), address.port)
    };
    let socket = if place.is_ipv6() { TcpSocket::new_v6()? } else { TcpSocket::new_v4()? };
    if place.is_ipv6() {
        setsockopt(&socket, sockopt::Ipv6V6Only, &(families == IpFamilies::OnlyV6))?;
    }
    socket.set_reuseaddr(true)?;
    socket.bind(place)?;
    socket.listen(TCP_BACKLOG)
}

pub(crate) fn tune_tcp(socket: &impl AsFd, keep_alive: KeepAlive) -> io::Result<()> {
    setsockopt(socket, sockopt::TcpNoDelay, &true)?;
    setsockopt(socket, sockopt::KeepAlive, &true)?;
    setsockopt(socket, sockopt::TcpKeepIdle, &keep_alive.idle_seconds)?;
    setsockopt(socket, sockopt::TcpKeepInterval, &keep_alive.interval_seconds)?;
    Ok(setsockopt(socket, sockopt::TcpKeepCount, &keep_alive.probes)?)
}

/// The uid that the kernel shows for every user whom this process's user namespace does not map.
/// `None` where all are mapped, so that it is only ever the real `nobody`.
static UNMAPPED_UID: LazyLock<Option<u32>> = LazyLock::new(|| {
    const DEFAULT_OVERFLOW_UID: u32 = 65_534;
    let map = fs::read_to_string("/proc/self/uid_map").unwrap_or_default();
    if map.split_whitespace().eq(["0", "0", "4294967295"]) {
        return None;
    }
    let overflow = fs::read_to_string("/proc/sys/kernel/overflowuid").unwrap_or_default();
    Some(overflow.trim().parse().unwrap_or(DEFAULT_OVERFLOW_UID))
});

/// `None` for a peer outside this process's user namespace, who could be anyone.
pub(crate) fn peer_identity(socket: &impl AsFd) -> Option<Identity> {
    let peer = getsockopt(socket, sockopt::PeerCredentials).ok()?;
    (peer.uid() == 0 || Some(peer.uid()) != *UNMAPPED_UID)
        .then(|| Identity { uid: Uid(peer.uid()), gid: Gid(peer.gid()) })
}
