//! The entities about host names. Only a host list function, such as `feature{gpu}`, needs the controller.

use std::fs::File;
use std::io::{self, Read};

use sluice_model::grammar::{HostList, MAX_HOST_NAME, MAX_HOSTS};
use sluice_model::message::Visibility;
use sluice_node::{hardware, inspect};

use crate::console::Failure;
use crate::getopt::Value;
use crate::scontrol::session::Session;

/// Room for the longest list, a name to a line.
const MAX_FILE_BYTES: u64 = (MAX_HOSTS * (MAX_HOST_NAME + "\r\n".len())) as u64;

fn expand(session: &mut Session, text: &str) -> Result<HostList, Failure> {
    if text.contains('{') {
        let nodes = session.nodes(Some(text), Visibility::All)?;
        let nodes = nodes.map_err(|error| session.failed("slurm_load_node error", &error))?;
        return Ok(nodes.iter().map(|node| &node.spec.name).collect());
    }
    text.parse().map_err(|error| Failure::plain(format_args!("Invalid hostlist: {text}")).then(Failure::error(error)))
}

pub fn unfold(session: &mut Session, hosts: Option<&Value>) -> Result<(), Failure> {
    let of_job = || ["SLURM_JOB_NODELIST", "SLURM_NODELIST"].into_iter().find_map(std::env::var_os).map(Value::from);
    let hosts = hosts.cloned().or_else(of_job).ok_or_else(|| Failure::error("host list is empty"))?;
    expand(session, &hosts)?.iter().try_for_each(|name| writeln!(session.out, "{name}"))
}

fn read(source: impl Read) -> io::Result<String> {
    let mut source = source.take(MAX_FILE_BYTES + 1);
    let text = io::read_to_string(&mut source)?;
    if source.limit() == 0 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(text.trim_start_matches('\u{feff}').into())
}

fn given(session: &mut Session, source: Option<&Value>) -> Result<HostList, Failure> {
    let source = source.ok_or_else(|| Failure::plain("invalid encode argument"))?;
    let text = match &**source {
        "-" => read(io::stdin()),
        path if path.starts_with('/') => File::open(source.as_os_str()).and_then(read),
        names => Ok(names.into()),
    };
    let unreadable = |error| {
        Failure::plain(format_args!("Can not open {source}")).then(Failure::error(sluice_model::describe(&error)))
    };
    expand(session, &text.map_err(unreadable)?)
}

pub fn fold(session: &mut Session, source: Option<&Value>) -> Result<(), Failure> {
    given(session, source).and_then(|hosts| writeln!(session.out, "{hosts}"))
}

pub fn sort_and_fold(session: &mut Session, source: Option<&Value>) -> Result<(), Failure> {
    given(session, source).and_then(|hosts| writeln!(session.out, "{}", hosts.sorted()))
}

pub fn aliases(session: &mut Session, host: Option<&Value>) -> Result<(), Failure> {
    let host = host.map_or_else(hardware::short_host_name, |host| (**host).into());
    let nodes = session.config()?.nodes;
    let names: Vec<_> = nodes.into_iter().filter(|node| node.host_name == host).map(|node| node.name).collect();
    if names.is_empty() { Ok(()) } else { writeln!(session.out, "{}", names.join(" ")) }
}

pub fn daemons(session: &mut Session) -> Result<(), Failure> {
    let config = session.config()?;
    let own_names = [hardware::short_host_name(), hardware::host_name(), "localhost".into()];
    let controls = (config.settings.controllers.iter().flat_map(|controller| controller.hosts()))
        .any(|host| own_names.contains(&host.into()));
    let computes = inspect::find_node(&config, None).is_ok();
    writeln!(session.out, "{}{}", if controls { "slurmctld " } else { "" }, if computes { "slurmd" } else { "" })
}
