//! A topology as a file gives it, and the checks that make it a `Topology`.

use std::collections::BTreeMap;

use sluice_model::grammar::HostList;
use sluice_model::{Topology, TopologyKind, TopologyUnit};

use crate::report::{Report, excerpt};
use crate::selection::MAX_MEMBERS;
use crate::{Config, Place};

const MAX_TOPOLOGIES: usize = 256;
/// The switches or blocks of one topology.
const MAX_UNITS: usize = 100_000;

pub(super) struct Draft {
    /// With no units yet.
    pub topology: Topology,
    pub place: Place,
    pub units: Vec<UnitDraft>,
    pub block_sizes: Vec<(String, Place)>,
}

pub(super) struct UnitDraft {
    pub name: String,
    pub place: Place,
    pub nodes: String,
    pub children: String,
    pub link_speed: u32,
}

pub(super) fn check_all(drafts: Vec<Draft>, config: &Config, report: &mut Report) -> Vec<(Topology, Place)> {
    let (mut checked, mut members): (Vec<(Topology, Place)>, _) = (Vec::new(), 0);
    for Draft { topology, place, units, block_sizes } in drafts {
        let name = excerpt(&topology.name);
        if checked.len() >= MAX_TOPOLOGIES || units.len() > MAX_UNITS {
            report.fault(
                &place,
                format!("the limits are {MAX_TOPOLOGIES} topologies, of {MAX_UNITS} switches or blocks each"),
            );
            break;
        } else if name.is_empty() || name.contains(|letter: char| ",:".contains(letter) || letter.is_whitespace()) {
            report.fault(&place, format!("topology {name:?}: give it a name with no comma, colon or space"));
        } else if let Some((_, earlier)) = checked.iter().find(|(other, _)| other.name == topology.name) {
            report.fault(&place, format!("topology {name:?} is already defined at {earlier}; rename one of them"));
        }
        let block_sizes = check_sizes(&block_sizes, report);
        let topology = Topology {
            block_sizes,
            units: check_units(topology.kind, &units, config, &mut members, report),
            ..topology
        };
        if let Err((at, flaw)) = topology.reaches() {
            report.fault(&units[at].place, format!("switch {:?}: {flaw}", excerpt(&units[at].name)));
        }
        checked.push((topology, place));
    }
    checked
}

/// `members` counts the nodes that all topologies list.
fn check_units(
    kind: TopologyKind,
    drafts: &[UnitDraft],
    config: &Config,
    members: &mut usize,
    report: &mut Report,
) -> Vec<TopologyUnit> {
    let (mut units, mut places, mut is_taken) = (Vec::new(), BTreeMap::new(), vec![false; config.nodes.len()]);
    // A name that no line defines may be that of a dynamic node.
    let awaits_nodes = config.node_limit() > config.nodes.len();
    for UnitDraft { name, place, nodes, children, link_speed } in drafts {
        let subject = format!("{} {:?}", kind.unit_word(), excerpt(name));
        if !Topology::is_unit_name(name) {
            report.fault(
                place,
                format!("{subject}: give it one name of up to 64 bytes, with no comma, space or bracket"),
            );
        } else if let Some(earlier) = places.insert(name, place) {
            report.fault(place, format!("{subject} is already defined at {earlier}; join the two, or rename one"));
        }
        let selection = config.select(nodes).map_err(|error| report.fault(place, format!("{subject}: {error}")));
        let (mut indexes, undefined) = selection.map(|found| (found.indexes, found.undefined)).unwrap_or_default();
        *members += indexes.len() + undefined.len();
        if *members > MAX_MEMBERS {
            report.fault(place, format!("the topologies together list more than {MAX_MEMBERS} nodes"));
            return Vec::new();
        } else if !undefined.is_empty() && !awaits_nodes {
            report.warn(place, format!("{subject} lists {}, which no NodeName line defines", shortened(&undefined)));
        }
        if kind == TopologyKind::Block {
            let taken = config.names(indexes.extract_if(.., |node| std::mem::replace(&mut is_taken[*node], true)));
            if !taken.is_empty() {
                report.warn(
                    place,
                    format!(
                        "{subject} does not get {}, which an earlier block has",
                        shortened(&taken.iter().collect())
                    ),
                );
            }
        }
        let has_both = !nodes.is_empty() && !children.is_empty();
        if has_both {
            report.warn(place, format!("{subject} has nodes, so the switches below it are ignored"));
        }
        let mut nodes: HostList = config.names(indexes).iter().collect();
        if awaits_nodes && !undefined.is_empty() {
            nodes = nodes.iter().chain(undefined.iter()).collect::<HostList>().sorted();
        }
        units.push(TopologyUnit {
            name: name.as_str().into(),
            nodes,
            children: if has_both { "" } else { children }.into(),
            link_speed: *link_speed,
        });
    }
    units
}

fn check_sizes(words: &[(String, Place)], report: &mut Report) -> Vec<u32> {
    let mut sizes: Vec<u32> = Vec::new();
    for (word, place) in words {
        let doubles_base =
            |size: &u32| sizes.first().is_none_or(|base| size.is_multiple_of(*base) && (size / base).is_power_of_two());
        match word.parse().ok().filter(|size| *size > 0).filter(doubles_base) {
            Some(size) => sizes.push(size),
            None => report.fault(
                place,
                format!(
                    "block size {:?}: expected a count of nodes that is the first size times 1, 2, 4, 8...",
                    excerpt(word)
                ),
            ),
        }
    }
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}

/// Other topologies may well leave nodes out, so this is for the default.
pub(super) fn report_strays(topology: &Topology, place: &Place, config: &Config, report: &mut Report) {
    if topology.kind == TopologyKind::Flat || topology.units.is_empty() {
        return;
    }
    let (mut is_stray, mut find) = (vec![true; config.nodes.len()], config.finder());
    topology
        .units
        .iter()
        .flat_map(|unit| unit.nodes.iter())
        .filter_map(|name| find(&name))
        .for_each(|node| is_stray[node] = false);
    let strays: HostList =
        config.nodes.iter().zip(is_stray).filter(|(_, is_stray)| *is_stray).map(|(node, _)| &node.name).collect();
    if !strays.is_empty() {
        let unit = topology.kind.unit_word();
        let fate = match topology.kind {
            TopologyKind::Block => "no job runs both there and in a block",
            _ => "this topology puts no job there",
        };
        report.warn(place, format!("no {unit} has {}, so {fate}", shortened(&strays)));
    }
}

fn shortened(hosts: &HostList) -> String {
    excerpt(&hosts.to_string())
}
