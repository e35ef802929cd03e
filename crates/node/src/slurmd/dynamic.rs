//! `slurmd -Z` and `-F`: a node that its slurm.conf does not name.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::path::Path;
use std::time::Duration;

use sluice_config::{Config, Settings, dynamic_node_line};
use sluice_model::message::{Change, ClaimRequest, Introduction, Joining, Reply};
use sluice_model::{Claim, Name};
use sluice_protocol::{Client, ClientError};

use super::node::Node;
use super::{Error, Options, PROGRAM};
use crate::hardware;

const CLAIM_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub enum Dynamic {
    /// `-Z`, with the text of `--conf`.
    Normal(String),
    /// `-F`, perhaps with a feature.
    Future(Option<Name>),
}

/// Settles which node a dynamic daemon is. For `-F` it waits for the controller.
pub(super) fn identify(options: &mut Options) -> Result<(), Error> {
    let Some(dynamic) = options.dynamic.clone() else { return Ok(()) };
    let settings = Settings::load(&sluice_config::locate(options.config_file.as_deref()))?;
    let (host_name, machine) = (hardware::short_host_name(), hardware::machine(Path::new("/tmp")));
    let own_name = options.node.as_deref().map_or_else(|| host_name.clone(), Name::from);
    let address = own_address(&settings).map_or_else(|| host_name.clone(), |address| address.to_string().into());
    let (name, joining) = match dynamic {
        Dynamic::Normal(conf) => {
            let line = dynamic_node_line(&own_name, &host_name, &address, &machine, &conf);
            (own_name, Joining::Defined(line.into()))
        }
        Dynamic::Future(feature) => {
            let claim = Claim { by: own_name, host_name, address };
            let request = ClaimRequest {
                claim: claim.clone(),
                cpus: machine.cpus,
                sockets: machine.sockets,
                cores_per_socket: machine.cores_per_socket,
                threads_per_core: machine.threads_per_core,
                feature,
            };
            (claim_node(&settings, &request)?, Joining::Claimed(claim))
        }
    };
    (options.node, options.introduction.joining) = (Some(name.to_string()), Some(joining));
    Ok(())
}

fn claim_node(settings: &Settings, request: &ClaimRequest) -> Result<Name, Error> {
    let mut client = Client::new(settings);
    loop {
        match client.change(Change::ClaimNode(request.clone().into())) {
            Ok(Reply::NodeClaimed(name)) => return Ok(name),
            Ok(_) => return Err(Error::Dynamic(ClientError::unexpected_reply().to_string())),
            Err(ClientError::Refused(refusal)) => {
                return Err(Error::Dynamic(
                    refusal.detail.as_ref().map_or_else(|| refusal.to_string(), ToString::to_string),
                ));
            }
            Err(error) => sluice_daemon::complain_early(
                PROGRAM,
                format_args!("cannot ask for a FUTURE node, trying again: {error}"),
            ),
        }
        std::thread::sleep(CLAIM_PAUSE);
    }
}

/// The one from which this machine reaches the controller. Connecting a datagram socket sends nothing.
pub(super) fn own_address(settings: &Settings) -> Option<IpAddr> {
    let controller = (settings.controllers.first()?.reach_at().as_str(), settings.slurmctld_port);
    let controller = controller.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6)?;
    let any = if controller.is_ipv6() { IpAddr::from(Ipv6Addr::UNSPECIFIED) } else { Ipv4Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket.connect(controller).ok()?;
    Some(socket.local_addr().ok()?.ip())
}

/// The files' configuration, with the node of `-Z` in it.
pub(super) fn with_own_node(config: Config, options: &Options) -> Result<Config, Error> {
    let Some(Joining::Defined(line)) = &options.introduction.joining else { return Ok(config) };
    let (specs, notices) = config.define_nodes(line).map_err(Error::Dynamic)?;
    let (mut config, misplaced) = config.with_nodes(specs);
    config.notices.extend(notices);
    misplaced.first().map_or(Ok(config), |(_, error)| Err(Error::Dynamic(format!("Topology: {error}"))))
}

impl Node {
    pub(super) fn introduction(&self) -> Introduction {
        let (given, state) = (self.setup().introduction.clone(), self.state.borrow());
        let joining = given.joining.clone().filter(|_| !state.is_dismissed);
        Introduction { joining, ..if state.last_order.is_none() { given } else { Introduction::default() } }
    }
}
