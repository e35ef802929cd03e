//! Where a daemon is found: an abstract Unix socket on its own host, and a TCP port from anywhere.

use std::fmt;
use std::io;
use std::net::{Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use ring::digest::{Context, SHA256};
use sluice_config::{AuthType, Communication, DbdConfig, IpFamilies, Settings};
use sluice_model::Name;
use sluice_model::message::Rank;

use crate::Error;
use crate::socket::LocalName;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    daemon: String,
    pub(crate) local: LocalName,
    /// `None` under `auth/local`.
    pub(crate) tcp: Option<TcpAddress>,
    /// How long each stage of connecting may take.
    pub(crate) timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TcpAddress {
    pub host: Name,
    pub port: u16,
    pub communication: Communication,
}

impl Endpoint {
    pub fn within(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The primary controller.
    pub fn controller(settings: &Settings) -> Self {
        Self::ranked_controller(settings, Rank::PRIMARY)
    }

    pub fn ranked_controller(settings: &Settings, rank: Rank) -> Self {
        let controller = settings.controllers.get(rank.0);
        let daemon = match controller {
            Some(backup) if rank != Rank::PRIMARY => format!("slurmctld of {}", backup.host),
            _ => "slurmctld".into(),
        };
        let host = controller.map_or("localhost", |controller| controller.reach_at());
        let mut this = Self::new(settings, daemon, host, settings.slurmctld_port);
        this.tcp
            .iter_mut()
            .for_each(|tcp| tcp.communication.listens_at_own_address = settings.failover.listens_on_own_address);
        this
    }

    /// `SlurmctldAddr`. On its own host the primary still answers for it.
    pub(crate) fn leader_address(settings: &Settings) -> Option<Self> {
        let address = settings.failover.leader_address.as_ref()?;
        Some(Self::new(settings, "slurmctld".into(), address, settings.slurmctld_port))
    }

    pub fn node(settings: &Settings, name: &str, address: &str, port: u16) -> Self {
        Self::new(settings, format!("slurmd of {name}"), address, port)
    }

    /// The primary first.
    pub fn slurmdbds(settings: &Settings) -> Vec<Self> {
        let accounting = &settings.accounting;
        accounting.hosts.iter().map(|host| Self::slurmdbd(settings, host, accounting.port)).collect()
    }

    /// Where a `slurmdbd` listens.
    pub fn ranked_slurmdbd(config: &DbdConfig, rank: Rank) -> Self {
        Self::slurmdbd(&config.common, config.hosts.get(rank.0).map_or("localhost", |it| it.reach_at()), config.port)
    }

    /// It serves many clusters, so its socket is named after its address alone.
    fn slurmdbd(settings: &Settings, host: &str, port: u16) -> Self {
        let word = settings.munge_socket.as_ref().filter(|_| settings.auth == AuthType::Local);
        let word = word.map_or(&[][..], |word| word.as_os_str().as_bytes());
        let local = hashed_name(&[b"slurmdbd", host.as_bytes(), &port.to_be_bytes(), word]);
        Self { local, ..Self::new(settings, "slurmdbd".into(), host, port) }
    }

    fn new(settings: &Settings, daemon: String, host: &str, port: u16) -> Self {
        Self {
            local: local_name(settings, &daemon),
            daemon,
            tcp: (settings.auth != AuthType::Local).then(|| TcpAddress::new(settings, host, port)),
            timeout: settings.message_timeout.max(Duration::from_secs(1)),
        }
    }

    pub(crate) fn unreachable(&self, cause: io::Error) -> Error {
        Error::Unreachable { place: self.to_string(), cause }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.tcp {
            Some(TcpAddress { host, port, .. }) => write!(f, "{} at {host}:{port}", self.daemon),
            None => write!(f, "{} on this machine", self.daemon),
        }
    }
}

impl TcpAddress {
    pub fn new(settings: &Settings, host: &str, port: u16) -> Self {
        Self { host: host.into(), port, communication: settings.communication }
    }

    /// By default IPv4 first, as that is what a daemon listens on unless its address is an IPv6 one. It may block.
    pub fn resolve(&self) -> io::Result<Vec<SocketAddr>> {
        let mut addresses: Vec<_> = (self.host.as_str(), self.port).to_socket_addrs()?.collect();
        match self.communication.families {
            IpFamilies::PreferV4 => addresses.sort_by_key(SocketAddr::is_ipv6),
            IpFamilies::Both => {}
            IpFamilies::OnlyV6 => addresses.retain(SocketAddr::is_ipv6),
        }
        Ok(addresses)
    }

    pub fn is_ipv6(&self) -> bool {
        self.host.parse::<Ipv6Addr>().is_ok()
    }
}

/// A name that differs between any two clusters that can share a host, however their files were found.
pub(crate) fn local_name(settings: &Settings, service: &str) -> LocalName {
    let port = settings.slurmctld_port.to_be_bytes();
    let (place, mark): (&[u8], &[u8]) = if settings.auth == AuthType::Local {
        // With no port to tell such clusters apart, `AuthInfo=socket=WORD` serves to make the name unique.
        let word = settings.munge_socket.as_ref().map_or(&[][..], |word| word.as_os_str().as_bytes());
        (settings.local_state_folder().as_os_str().as_bytes(), word)
    } else {
        (settings.controllers.first().map_or(&[][..], |controller| controller.host.as_bytes()), &port[..])
    };
    hashed_name(&[service.as_bytes(), settings.cluster_name.as_bytes(), place, mark])
}

fn hashed_name(parts: &[&[u8]]) -> LocalName {
    let mut digest = Context::new(&SHA256);
    for part in parts {
        digest.update(part);
        digest.update(&[0]);
    }
    let hash: String = digest.finish().as_ref().iter().take(16).map(|byte| format!("{byte:02x}")).collect();
    LocalName(format!("sluice/{hash}"))
}
