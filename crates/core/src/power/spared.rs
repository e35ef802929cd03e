//! `SuspendExcNodes`, `SuspendExcParts` and `SuspendExcStates`: what is not powered down for being idle.

use std::collections::BTreeMap;

use sluice_config::{check_spared_states, spared_nodes, spared_states};
use sluice_model::grammar::HostList;
use sluice_model::grammar::items;
use sluice_model::{Cause, EditOperator, Name, Record, RecordKey, Refusal, Shared, SparedList};
use sluice_scheduler::{NodeIndex, NodeSet, Wakefulness};

use crate::verbs::vet::check_length;
use crate::{Cluster, Recovery};

/// These come and go with no change to the node's record.
const PASSING_STATES: [&str; 3] = ["MAINTENANCE", "PLANNED", "RESERVED"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Spared {
    /// What `scontrol` has put in place of slurm.conf's lists. It is stored.
    pub edited: BTreeMap<SparedList, Name>,
    rules: Shared<Rules>,
}

#[derive(Clone, Debug, Default)]
struct Rules {
    nodes: NodeSet,
    /// So many of each set stay on.
    counted: Vec<(NodeSet, usize)>,
    partitions: Vec<Name>,
    states: Vec<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sparing {
    No,
    /// Until the node's record or a list changes.
    Yes,
    ForNow,
}

/// For each counted set, its nodes that are up and in service, and how many of those may go.
pub(super) struct Quotas(Vec<(NodeSet, usize)>);

impl Quotas {
    pub fn let_go(&mut self, node: NodeIndex) -> bool {
        let may_go = self.0.iter().all(|(usable, surplus)| *surplus > 0 || !usable.contains(node));
        if may_go {
            self.0.iter_mut().filter(|(usable, _)| usable.contains(node)).for_each(|(_, surplus)| *surplus -= 1);
        }
        may_go
    }
}

pub(crate) fn update(
    cluster: &mut Cluster,
    list: SparedList,
    operator: EditOperator,
    value: &str,
) -> Result<(), Refusal> {
    let before = cluster.spared(list).as_str();
    let after = match (operator, list) {
        (EditOperator::Set, _) => value.to_owned(),
        (_, SparedList::Nodes) => edited_hosts(before, operator, value)?,
        _ => {
            let is_same = |one: &str, other: &str| match list {
                SparedList::States => spared_states(one) == spared_states(other),
                _ => one == other,
            };
            let kept = items(before).filter(|old| !items(value).any(|given| is_same(old, given)));
            kept.chain(items(value).filter(|_| operator == EditOperator::Add)).collect::<Vec<_>>().join(",")
        }
    };
    check_length(list.key(), after.as_bytes())?;
    match list {
        SparedList::Nodes => spared_nodes(&after).map(drop).map_err(|cause| Cause::InvalidNodeName.because(cause))?,
        SparedList::States => check_spared_states(value).map_err(|cause| Cause::InvalidNodeState.because(cause))?,
        SparedList::Partitions => {}
    }
    cluster.switchboard.spared.edited.insert(list, after.into());
    cluster.changed(RecordKey::Spared(list));
    cluster.read_spared();
    cluster.review_all_power();
    Ok(())
}

fn edited_hosts(before: &str, operator: EditOperator, value: &str) -> Result<String, Refusal> {
    if before.contains(':') || value.contains(':') {
        return Err(Cause::InvalidNodeName.because("With a count in SuspendExcNodes, only = can change it"));
    }
    let parse = |text: &str| match text {
        "" => Ok(HostList::default()),
        _ => text.parse::<HostList>().map_err(|_| Cause::InvalidNodeName),
    };
    let (before, given) = (parse(before)?, parse(value)?);
    let given: std::collections::BTreeSet<String> = given.iter().collect();
    let kept = before.iter().filter(|name| !given.contains(name));
    let added = given.iter().filter(|_| operator == EditOperator::Add).cloned();
    Ok(kept.chain(added).collect::<HostList>().sorted().to_string())
}

impl Cluster {
    /// As it is in force.
    pub fn spared(&self, list: SparedList) -> &Name {
        self.switchboard.spared.edited.get(&list).unwrap_or_else(|| self.settings().power.spared(list))
    }

    /// For a reconfiguration to these settings.
    pub(crate) fn reset_spared(&mut self, settings: &sluice_config::Settings) {
        if !settings.power.keeps_spared {
            let edited = std::mem::take(&mut self.switchboard.spared.edited);
            edited.into_keys().for_each(|list| self.changed(RecordKey::Spared(list)));
        }
    }

    pub(crate) fn restore_spared(&mut self, records: &[Record], recovery: Recovery) {
        for record in records {
            let Record::Spared(list, value) = record else { continue };
            match recovery {
                Recovery::Jobs => self.changed(RecordKey::Spared(*list)),
                Recovery::Everything => _ = self.switchboard.spared.edited.insert(*list, value.clone()),
            }
        }
    }

    /// A name that is no node's is passed by, as that node may yet be created.
    pub(super) fn read_spared(&mut self) {
        let inventory = &self.nodes.inventory;
        let mut rules = Rules {
            nodes: inventory.no_nodes(),
            counted: Vec::new(),
            partitions: items(self.spared(SparedList::Partitions)).map(Name::from).collect(),
            states: spared_states(self.spared(SparedList::States)),
        };
        for (expression, count) in spared_nodes(self.spared(SparedList::Nodes)).unwrap_or_default() {
            let nodes = match self.config.expand_nodes(expression) {
                Ok(names) => inventory.known(names),
                Err(_) => inventory.known(expression.parse::<HostList>().unwrap_or_default().iter()),
            };
            match count {
                Some(count) => rules.counted.push((nodes, count)),
                None => rules.nodes.union_with(&nodes),
            }
        }
        self.switchboard.spared.rules = rules.into();
    }

    pub(super) fn sparing(&self, node: NodeIndex) -> Sparing {
        let rules = &self.switchboard.spared.rules;
        if rules.nodes.contains(node) || self.partitions_of(node).any(|it| rules.partitions.contains(&it.name)) {
            return Sparing::Yes;
        }
        if rules.states.is_empty() {
            return Sparing::No;
        }
        let state = self.node_view(node).state();
        let names = state.flags.iter_names().map(|(name, _)| name).chain([state.base.name()]);
        let reasons: Vec<&str> = names.filter(|name| rules.states.contains(name)).collect();
        match reasons.iter().all(|name| PASSING_STATES.contains(name)) {
            _ if reasons.is_empty() => Sparing::No,
            true => Sparing::ForNow,
            false => Sparing::Yes,
        }
    }

    pub(super) fn quotas(&self) -> Quotas {
        let quota = |(nodes, count): &(NodeSet, usize)| {
            let usable = self.nodes.power.at_least(Wakefulness::Up, &(nodes & &*self.nodes.in_service));
            let surplus = usable.count_ones(..).saturating_sub(*count);
            (usable, surplus)
        };
        Quotas(self.switchboard.spared.rules.counted.iter().map(quota).collect())
    }
}
