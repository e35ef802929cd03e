//! `helpers.conf`: the features that a node can switch, and the programs that do it.

use std::path::PathBuf;
use std::time::Duration;

use sluice_model::grammar::HostList;
use sluice_model::{Name, NodeSpec, User};

use crate::beside::Beside;
use crate::given::Given;
use crate::keys::ClusterKey;
use crate::keys::HelperKey::{self, *};
use crate::report::Report;
use crate::{Place, reader, syntax};

const FILE: &str = "helpers.conf";

/// Empty without `node_features/helpers`.
#[derive(Clone, Debug, Default)]
pub struct Helpers {
    pub helpers: Vec<FeatureHelper>,
    /// Of each of these sets, a node has one feature at a time.
    pub rivals: Vec<Vec<Name>>,
    pub boot_time: Duration,
    pub program_time: Duration,
    /// Empty: all.
    users: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct FeatureHelper {
    pub features: Vec<Name>,
    pub program: PathBuf,
    pub needs_reboot: bool,
    /// `None`: all.
    nodes: Option<HostList>,
}

impl FeatureHelper {
    pub fn serves(&self, node: &str) -> bool {
        self.nodes.as_ref().is_none_or(|nodes| nodes.iter().any(|name| name == node))
    }
}

impl Helpers {
    pub fn can_switch(&self, feature: &Name) -> bool {
        self.helpers.iter().any(|helper| helper.features.contains(feature))
    }

    pub fn needs_reboot(&self, feature: &Name) -> bool {
        self.helpers.iter().any(|helper| helper.needs_reboot && helper.features.contains(feature))
    }

    pub fn lets_switch(&self, user: &User) -> bool {
        let is_meant =
            |name: &Name| name == &user.name || name.eq_ignore_ascii_case("all") || name.parse() == Ok(user.uid.0);
        self.users.is_empty() || self.users.iter().any(is_meant)
    }

    /// Also makes the features available on their nodes, which are in host order.
    pub(crate) fn load(
        beside: Beside,
        cluster: &Given<ClusterKey>,
        nodes: &mut [NodeSpec],
        report: &mut Report,
    ) -> Self {
        let mut all = Self::default();
        if !cluster.has(ClusterKey::NodeFeaturesPlugins, "node_features/helpers") {
            return all;
        }
        let Some(lines) = reader::companion::<HelperKey>(beside, FILE, report) else {
            report.fault(&Place::whole(&beside.path(FILE)), "node_features/helpers needs this file");
            return all;
        };
        let mut common = Given::default();
        let names = |line: &Given<HelperKey>, key| syntax::items(line.text(key)).map(Name::from).collect::<Vec<_>>();
        for (place, line) in lines.iter().rev() {
            common.inherit(line);
            all.rivals.extend(line.entry(MutuallyExclusive).map(|_| names(line, MutuallyExclusive)));
            let listed = line
                .entry(NodeName)
                .and_then(|it| it.value.parse().map_err(|it| line.fault(NodeName, it, report)).ok());
            match (names(line, Feature), line.get::<PathBuf>(Helper)) {
                (features, None) if features.is_empty() => {}
                (features, Some(program)) if !features.is_empty() && program.is_absolute() => {
                    let needs_reboot = !line.has(Flags, "rebootless");
                    all.helpers.insert(0, FeatureHelper { features, program, needs_reboot, nodes: listed });
                }
                _ => report.fault(place, "expected a Feature and the absolute path of its Helper, on one line"),
            }
        }
        all.helpers.iter().for_each(|helper| offer(helper, nodes));
        let seconds = |key| Duration::from_secs(common.number(key));
        Self {
            boot_time: seconds(BootTime),
            program_time: seconds(ExecTime),
            users: names(&common, AllowUserBoot),
            ..all
        }
    }
}

fn offer(helper: &FeatureHelper, nodes: &mut [NodeSpec]) {
    let find = |name: String| nodes.binary_search_by(|node| sluice_model::grammar::host_order(&node.name, &name)).ok();
    let places: Vec<usize> = match &helper.nodes {
        Some(listed) => listed.iter().filter_map(find).collect(),
        None => (0..nodes.len()).collect(),
    };
    for place in places {
        let features = &mut nodes[place].features;
        features.extend(helper.features.iter().filter(|it| !features.contains(it)).cloned().collect::<Vec<_>>());
    }
}
