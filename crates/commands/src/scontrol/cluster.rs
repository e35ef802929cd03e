//! The commands about the cluster as a whole: `ping`, `shutdown`, `getaddrs` and `errnumstr`.

use std::net::{SocketAddr, ToSocketAddrs};

use nix::errno::Errno;
use sluice_model::Cause;
use sluice_model::message::{Change, ShutdownScope, Visibility};
use sluice_rest::slurm::cluster::ping;

use super::session::Session;
use crate::console::Failure;
use crate::getopt::Value;

const ALARM: &str = "** RESTORE SLURMCTLD DAEMON TO SERVICE **";

/// It succeeds if any controller answers. As in Slurm, with `--json` or `--yaml` it succeeds anyway.
pub fn ping(session: &mut Session) -> Result<(), Failure> {
    if let Some(structured) = session.options.structured {
        return session.print(structured, ping::ask);
    }
    let (settings, client) = session.cluster()?.clone();
    let count = settings.controllers.len();
    let mut answering = 0;
    for ping in ping::each_controller(&settings, &client) {
        answering += usize::from(ping.outcome.is_ok());
        writeln!(session.out, "Slurmctld({}) at {} is {}", ping.role, ping.host, ping.word())?;
    }
    if answering < count && nix::unistd::getuid().is_root() {
        let stars = "*".repeat(ALARM.len());
        writeln!(session.out, "{stars}\n{ALARM}\n{stars}")?;
    }
    if answering > 0 { Ok(()) } else { Err(Failure::silent(1)) }
}

pub fn shutdown(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let scope = match args.first() {
        None => ShutdownScope::Cluster,
        Some(word) if matches!(word.to_ascii_lowercase().as_str(), "slurmctld" | "controller") => {
            ShutdownScope::Controller
        }
        Some(word) => return Err(Failure::plain(format_args!("invalid shutdown argument:{word}"))),
    };
    if scope == ShutdownScope::Cluster {
        super::backups::dismiss(session)?;
    }
    session.demand(Change::Shutdown(scope), "slurm_shutdown error")
}

pub fn addresses(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let nodes = session.nodes(args.first().map(|names| &**names), Visibility::All)?;
    for node in nodes.map_err(|error| session.failed("slurm_load_node error", &error))? {
        let (name, host) = (&node.spec.name, node.spec.address.as_str());
        let unknown = |error| Failure::error(format_args!("no address for {name}: {}", sluice_model::describe(&error)));
        let addresses = (host, node.spec.port).to_socket_addrs().map_err(unknown)?;
        addresses.min_by_key(SocketAddr::is_ipv6).map_or(Ok(()), |found| writeln!(session.out, "{name}: {found}"))?;
    }
    Ok(())
}

pub fn error_text(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let number = args.first().and_then(|word| word.parse::<u32>().ok());
    let number = number.ok_or_else(|| Failure::plain("numeric arguments required for keyword:errnumstr"))?;
    let system = number.try_into().map(Errno::from_raw).ok().filter(|&errno| errno != Errno::UnknownErrno);
    match (Cause::ALL.iter().find(|cause| cause.number() == number), system) {
        (Some(cause), _) => writeln!(session.out, "{cause}"),
        (None, Some(errno)) => writeln!(session.out, "{}", errno.desc()),
        (None, None) if number == 0 => writeln!(session.out, "No error"),
        (None, None) => writeln!(session.out, "Unknown error {number}"),
    }
}
