//! What runs on this machine, as its `slurmd` tells the calling user. The controller is not asked.

use std::iter;

use sluice_config::Config;
use sluice_model::message::launch::{NodeReport, NodeRequest, RunningStep};
use sluice_model::{Name, NodeSpec};
use sluice_protocol::{Authenticator, Connection, Endpoint};

use crate::{hardware, processes};

#[derive(Debug, thiserror::Error)]
#[error("Unable to determine this slurmd's NodeName: no NodeName line defines {0}")]
pub struct UnknownNode(Name);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    UnknownNode(#[from] UnknownNode),
    #[error(transparent)]
    Connection(#[from] sluice_protocol::Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepProcess {
    pub pid: i32,
    /// The local id and the rank, if the process is a task and not one that a task started.
    pub task: Option<(u32, u32)>,
}

/// The node of this name, or else the one that this machine is.
pub fn find_node<'a>(config: &'a Config, name: Option<&str>) -> Result<&'a NodeSpec, UnknownNode> {
    if let Some(name) = name {
        return config.node(name).ok_or_else(|| UnknownNode(name.into()));
    }
    let short = hardware::short_host_name();
    let named = |host: &str| {
        let by_host = config.nodes.iter().find(|node| node.host_name.as_str() == host);
        by_host.or_else(|| config.node(host))
    };
    let by_long_host = || config.nodes.iter().find(|node| node.host_name.split('.').next() == Some(&short));
    let found = named(&short).or_else(|| named(&hardware::host_name())).or_else(by_long_host);
    found.or_else(|| named("localhost")).ok_or(UnknownNode(short))
}

/// Asks the `slurmd` of this node, or else of `SLURMD_NODENAME`, or else of this machine.
pub fn ask(config: &Config, node: Option<&str>) -> Result<NodeReport, Error> {
    let mut connection = connect(config, node)?;
    connection.send(&NodeRequest::Inspect)?;
    Ok(connection.receive()?)
}

pub(crate) fn connect(config: &Config, node: Option<&str>) -> Result<Connection, Error> {
    let inherited = std::env::var("SLURMD_NODENAME").ok();
    let dynamic;
    let node = match find_node(config, node.or(inherited.as_deref())) {
        Err(UnknownNode(name)) if config.node_limit() > config.nodes.len() => {
            dynamic = NodeSpec { address: "localhost".into(), ..NodeSpec::new(name, config.settings.slurmd_port) };
            &dynamic
        }
        found => found?,
    };
    let endpoint = Endpoint::node(&config.settings, &node.name, &node.address, node.port);
    Ok(Connection::open(&endpoint, &Authenticator::for_command(&config.settings))?)
}

/// Parents first.
pub fn processes_of(step: &RunningStep) -> Vec<StepProcess> {
    let task = |pid| (0..).zip(&step.tasks).find(|(_, task)| task.1 == pid).map(|(local, task)| (local, task.0));
    let processes = processes::descendants(step.supervisor);
    processes.iter().map(|process| StepProcess { pid: process.pid, task: task(process.pid) }).collect()
}

/// The step that a process belongs to.
pub fn step_of(report: &NodeReport, pid: i32) -> Option<&RunningStep> {
    iter::successors(Some(pid), |&pid| Some(processes::stat(pid)?.ppid))
        .find_map(|pid| report.steps.iter().find(|step| step.supervisor == pid))
}
