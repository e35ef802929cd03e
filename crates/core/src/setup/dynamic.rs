//! `slurmd -Z`, and `scontrol create` and `delete` of nodes.

use std::collections::BTreeMap;

use sluice_config::{Config, Severity};
use sluice_model::message::{Joining, Order, Registration};
use sluice_model::{Cause, InitialNodeState, MoveError, Name, NodeSpec, Refusal};

use crate::{Cluster, Effect, Note};

type Definitions = BTreeMap<Name, NodeSpec>;

pub(crate) fn create(cluster: &mut Cluster, line: &str) -> Result<(), Refusal> {
    let (specs, notices) = cluster.files.define_nodes(line).map_err(|why| Cause::InvalidArgument.because(why))?;
    let (mut definitions, mut room) = (cluster.definitions(), cluster.room_for_nodes());
    for spec in &specs {
        let refuse = |cause: Cause| Err(cause.because(format!("{cause} ({})", spec.name)));
        if !matches!(spec.initial_state, InitialNodeState::Future | InitialNodeState::Cloud) {
            let why = "Only State=FUTURE, CLOUD, or EXTERNAL allowed for nodes created by scontrol";
            return Err(Cause::InvalidNodeState.because(why));
        } else if cluster.config.node(&spec.name).is_some() {
            return refuse(Cause::NodeExists);
        } else if room == 0 {
            return refuse(Cause::NodeTableFull);
        }
        room -= 1;
        definitions.insert(spec.name.clone(), spec.clone());
    }
    let (config, misplaced) = cluster.files.with_nodes(definitions.into_values());
    if let Some((_, error)) = misplaced.iter().find(|(name, _)| cluster.config.node(name).is_none()) {
        return Err(Cause::TopologyUnavailable.because(error.to_string()));
    }
    cluster.adopt(config);
    let warnings = notices.into_iter().filter(|notice| notice.severity != Severity::Note);
    warnings.for_each(|notice| cluster.emit(Effect::Log(Note::Unheeded(notice.to_string()))));
    cluster.emit(Effect::Log(Note::NodesCreated(specs.iter().map(|spec| &spec.name).collect())));
    Ok(())
}

/// All of them, or none.
pub(crate) fn delete(cluster: &mut Cluster, named: &str) -> Result<(), Refusal> {
    let failed = |cause: Cause, nodes: &dyn std::fmt::Display| cause.because(format!("failed to delete nodes {nodes}"));
    let nodes = cluster.nodes_named(named).map_err(|cause| failed(cause, &named))?;
    let (mut refused, mut first_cause) = (cluster.nodes.inventory.no_nodes(), None);
    for &node in &nodes {
        let is_reserved = cluster.calendar.iter().any(|reserved| reserved.nodes.contains(node));
        let cause = match cluster.nodes.state(node).status.definition {
            None => Cause::InvalidNodeState,
            Some(_) if is_reserved || !cluster.nodes.jobs_on(node).is_empty() => Cause::NodesBusy,
            Some(_) => continue,
        };
        refused.insert(node);
        first_cause.get_or_insert(cause);
    }
    if let Some(cause) = first_cause {
        return Err(failed(cause, &cluster.nodes.inventory.host_list(&refused)));
    }
    let names: Vec<Name> = nodes.into_iter().map(|node| cluster.nodes.name(node)).collect();
    let mut definitions = cluster.definitions();
    for name in &names {
        definitions.remove(name);
        cluster.order(name, Order::Dismissed);
    }
    cluster.adopt(cluster.files.with_nodes(definitions.into_values()).0);
    cluster.emit(Effect::Log(Note::NodesDeleted(names.iter().collect())));
    Ok(())
}

impl Cluster {
    /// Comes before `register`, and gives each registration its verdict. It costs as much for one new node as for a
    /// thousand, so the caller gathers them. A node that is known keeps its definition, but for where it is.
    pub fn admit(&mut self, registrations: &[&Registration]) -> Vec<Result<(), String>> {
        let (mut news, mut room) = (Definitions::new(), self.room_for_nodes());
        let mut verdicts: Vec<_> = registrations.iter().map(|it| self.weigh(it, &mut news, &mut room)).collect();
        while !news.is_empty() {
            let mut definitions = self.definitions();
            definitions.extend(news.clone());
            let (config, misplaced) = self.files.with_nodes(definitions.into_values());
            let refused: BTreeMap<Name, MoveError> =
                misplaced.into_iter().filter(|(name, _)| self.config.node(name).is_none()).collect();
            if refused.is_empty() {
                let created: Vec<&Name> = news.keys().filter(|name| self.config.node(name).is_none()).collect();
                if !created.is_empty() {
                    self.emit(Effect::Log(Note::NodesCreated(created.into_iter().collect())));
                }
                self.adopt(config);
                break;
            }
            news.retain(|name, _| !refused.contains_key(name));
            for (registration, verdict) in registrations.iter().zip(&mut verdicts) {
                if let Some(error) = refused.get(&registration.node) {
                    *verdict = Err(format!("Topology: {error}"));
                }
            }
        }
        verdicts
    }

    fn weigh(&self, registration: &Registration, news: &mut Definitions, room: &mut usize) -> Result<(), String> {
        let name = &registration.node;
        let Some(Joining::Defined(line)) = &registration.introduction.joining else { return Ok(()) };
        if self.files.node(name).is_some() {
            return Ok(());
        }
        let spec = match <[NodeSpec; 1]>::try_from(self.files.define_nodes(line)?.0) {
            Ok([spec]) if spec.name == *name => spec,
            _ => return Err(format!("the line does not define {name} alone")),
        };
        match self.config.node(name) {
            Some(known) => {
                let moved =
                    NodeSpec { address: spec.address, host_name: spec.host_name, port: spec.port, ..known.clone() };
                news.extend((moved != *known).then(|| (name.clone(), moved)));
            }
            None if news.contains_key(name) => {}
            None if *room == 0 => {
                return Err(format!("{}: MaxNodeCount is {}", Cause::NodeTableFull, self.config.node_limit()));
            }
            None => {
                *room -= 1;
                news.insert(name.clone(), spec);
            }
        }
        Ok(())
    }

    fn room_for_nodes(&self) -> usize {
        self.config.node_limit() - self.config.nodes.len()
    }

    fn definitions(&self) -> Definitions {
        let specs = self.nodes.indices().filter_map(|node| self.nodes.state(node).status.definition.as_deref());
        specs.map(|spec| (spec.name.clone(), spec.clone())).collect()
    }

    fn adopt(&mut self, config: Config) {
        self.reshape(config.into(), self.pools.iter().map(|pool| pool.partition.clone()).collect());
    }
}
