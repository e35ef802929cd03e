//! Which nodes an expression names: host lists, `ALL`, node sets and functions like `feature{NAME}`, in any mix.

use std::collections::BTreeSet;

use sluice_model::grammar::{HostList, host_order};
use sluice_model::{Name, NodeSpec};

use crate::Config;
use crate::keys::NodeSetKey;
use crate::reader::Record;
use crate::report::{Report, excerpt};

const MAX_NODE_SETS: usize = 10_000;
/// The nodes of all node sets together, or of all partitions: 100,000 nodes, each in 160 of them.
pub(crate) const MAX_MEMBERS: usize = 1 << 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeSet {
    pub name: Name,
    /// In host order.
    pub nodes: Vec<Name>,
    /// This and the next are what its line says, which a dynamic node may come to match.
    feature: Name,
    listed: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NodesError {
    #[error("{0}")]
    Malformed(String),
    /// The names, as a host list.
    #[error("no NodeName line defines {0}")]
    Undefined(String),
    #[error(
        "{0}: expected feature{{NAME}} or, of the default topology, switch{{NAME}}, block{{NAME}}, switchwith{{NODE}} or blockwith{{NODE}}"
    )]
    Function(String),
}

pub(crate) struct Selection {
    /// Into `Config::nodes`, ascending, each once.
    pub indexes: Vec<usize>,
    /// The node sets that were named, and `ALL`.
    pub sets: Vec<Name>,
    pub undefined: HostList,
}

impl Config {
    pub fn node(&self, name: &str) -> Option<&NodeSpec> {
        self.nodes.get(self.index_of(name)?)
    }

    /// In host order, each once.
    pub fn expand_nodes(&self, expression: &str) -> Result<Vec<Name>, NodesError> {
        Ok(self.names(self.select_defined(expression)?.indexes))
    }

    /// `index_of` for a series of names. They mostly come in order, so it tries the next node before it searches.
    pub(crate) fn finder(&self) -> impl FnMut(&str) -> Option<usize> {
        let mut next = 0;
        move |name| {
            let is_next = self.nodes.get(next).is_some_and(|node| node.name.as_str() == name);
            let index = if is_next { next } else { self.index_of(name)? };
            next = index + 1;
            Some(index)
        }
    }

    fn index_of(&self, name: &str) -> Option<usize> {
        self.nodes.binary_search_by(|node| host_order(&node.name, name)).ok()
    }

    pub(crate) fn names(&self, indexes: impl IntoIterator<Item = usize>) -> Vec<Name> {
        indexes.into_iter().map(|index| self.nodes[index].name.clone()).collect()
    }

    pub(crate) fn select_defined(&self, expression: &str) -> Result<Selection, NodesError> {
        let selection = self.select(expression)?;
        if selection.undefined.is_empty() {
            return Ok(selection);
        }
        Err(NodesError::Undefined(excerpt(&selection.undefined.to_string())))
    }

    pub(crate) fn select(&self, expression: &str) -> Result<Selection, NodesError> {
        let (mut indexes, mut sets, mut host_lists) = (Vec::new(), Vec::new(), Vec::new());
        let (mut seen, mut find) = (BTreeSet::new(), self.finder());
        for term in terms(expression).filter(|term| seen.insert(*term)) {
            if term.eq_ignore_ascii_case("ALL") {
                indexes.extend(0..self.nodes.len());
                sets.push("ALL".into());
            } else if let Some(set) = self.node_sets.iter().find(|set| set.name.as_str() == term) {
                indexes.extend(set.nodes.iter().filter_map(|name| find(name)));
                sets.push(set.name.clone());
            } else if let Some((function, argument)) = term.strip_suffix('}').and_then(|term| term.split_once('{')) {
                if function.eq_ignore_ascii_case("feature") {
                    indexes.extend(self.with_feature(argument));
                } else {
                    let nodes = self.topology_function(function, argument);
                    indexes.extend(
                        nodes.ok_or_else(|| NodesError::Function(excerpt(term)))?.iter().filter_map(|name| find(name)),
                    );
                }
            } else {
                host_lists.push(term);
            }
        }
        // As one list, so that its limit holds for the terms together.
        let hosts =
            host_lists.join(",").parse::<HostList>().map_err(|error| NodesError::Malformed(error.to_string()))?;
        let undefined = hosts.iter().filter(|name| find(name).map(|index| indexes.push(index)).is_none());
        let undefined = undefined.collect();
        indexes.sort();
        indexes.dedup();
        Ok(Selection { indexes, sets, undefined })
    }

    fn with_feature(&self, feature: &str) -> impl Iterator<Item = usize> {
        let has_it = move |node: &NodeSpec| node.features.iter().any(|other| other.as_str() == feature);
        self.nodes.iter().enumerate().filter(move |(_, node)| has_it(node)).map(|(index, _)| index)
    }

    pub(crate) fn add_node_set(&mut self, record: &Record<NodeSetKey>, report: &mut Report) {
        let Record { name, place, given } = record;
        if self.node_sets.len() >= MAX_NODE_SETS
            || self.node_sets.iter().map(|set| set.nodes.len()).sum::<usize>() > MAX_MEMBERS
        {
            return report
                .fault(place, format!("the limits are {MAX_NODE_SETS} node sets, of {MAX_MEMBERS} nodes in all"));
        }
        let is_taken = name.eq_ignore_ascii_case("ALL")
            || self.node(name).is_some()
            || self.node_sets.iter().any(|set| set.name.as_str() == name);
        if is_taken {
            return report.fault(place, format!("NodeSet={}: a node or node set has that name already", excerpt(name)));
        }
        if given.text(NodeSetKey::Feature).contains(',') {
            given.fault(NodeSetKey::Feature, "a node set takes only one feature", report);
        }
        let listed = self.select_defined(given.text(NodeSetKey::Nodes)).map(|selection| selection.indexes);
        let listed = listed.map_err(|error| given.fault(NodeSetKey::Nodes, error, report)).unwrap_or_default();
        let members: BTreeSet<_> = self.with_feature(given.text(NodeSetKey::Feature)).chain(listed).collect();
        let [feature, listed] = [NodeSetKey::Feature, NodeSetKey::Nodes].map(|key| Name::from(given.text(key)));
        self.node_sets.push(NodeSet { name: name.as_str().into(), nodes: self.names(members), feature, listed });
    }

    /// After nodes were added.
    pub(crate) fn refill_node_sets(&mut self) {
        for set in std::mem::take(&mut self.node_sets) {
            let listed = self.select(&set.listed).map(|selection| selection.indexes).unwrap_or_default();
            let members: BTreeSet<_> = self.with_feature(&set.feature).chain(listed).collect();
            self.node_sets.push(NodeSet { nodes: self.names(members), ..set });
        }
    }
}

/// The parts between commas and spaces, but for those within brackets.
pub(crate) fn terms(expression: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    let ends_term = move |character: char| {
        is_inside = matches!(character, '[' | '{') || (is_inside && !matches!(character, ']' | '}'));
        !is_inside && (character == ',' || character.is_whitespace())
    };
    expression.split(ends_term).filter(|term| !term.is_empty())
}
