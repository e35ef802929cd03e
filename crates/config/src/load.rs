//! The ways in: the quick reading that commands need, and the whole one for daemons and `sluice check`.

use std::path::{Path, PathBuf};

use sluice_model::grammar::local_zone;
use sluice_model::{NodeSpec, Partition, TimeZone, Topology};

use crate::beside::Beside;
use crate::containment::{self, Containment};
use crate::given::Given;
use crate::keys::ClusterKey;
use crate::reader::{self, Contents, Scope};
use crate::report::Report;
use crate::{
    Faults, GresConf, HierarchicalResource, MpiSettings, NodeSet, Notice, Place, Settings, Severity, mpi, nodes,
    partitions, resolve, resources, topology,
};

/// Slurm reads it from the folder of `slurm.conf`, and Sluice does not yet.
const UNREAD_COMPANION: &str = "rpc_queue.yaml";

#[derive(Clone, Debug)]
pub struct Config {
    pub settings: Settings,
    /// In host order.
    pub nodes: Vec<NodeSpec>,
    /// In the file's order. At most one is the default.
    pub partitions: Vec<Partition>,
    pub node_sets: Vec<NodeSet>,
    /// The default first. Never empty.
    pub topologies: Vec<Topology>,
    pub resources: Vec<HierarchicalResource>,
    pub gres: GresConf,
    pub mpi: MpiSettings,
    /// `None` without `enable_configless`.
    pub shipment: Option<crate::Shipment>,
    /// Whose clocks recurring reservations go by: this process's for `load`, and UTC for `parse`.
    pub zone: TimeZone,
    pub containment: Containment,
    pub buffers: Option<crate::BufferSettings>,
    pub helpers: crate::Helpers,
    pub oci: Option<crate::OciSettings>,
    pub profiles: Option<crate::InfluxSettings>,
    /// Whether `plugstack.conf` lists any. Their hooks run with the prolog and the epilog.
    pub has_plugins: bool,
    /// In the order of files and lines.
    pub notices: Vec<Notice>,
    pub(crate) keys: Given<ClusterKey>,
}

impl Settings {
    /// Checks syntax and keys, but expands no host list and looks up no user or host.
    pub fn load(path: &Path) -> Result<Self, Faults> {
        let mut report = Report::default();
        let Some(contents) = reader::read_file(path, Scope::Settings, &mut report) else {
            return Err(report.into_faults());
        };
        require_controller(&contents, path, &mut report);
        let settings = resolve::settings(path.into(), &contents.cluster, &mut report);
        report.finish().map(|_| settings)
    }

    /// The defaults, for a host that has yet to fetch the file that would be at `path`.
    pub fn before_fetching(path: &Path, auth_info: Option<&str>) -> Result<Self, Faults> {
        let (mut keys, mut report) = (Given::default(), Report::default());
        if let Some(value) = auth_info {
            keys.set(ClusterKey::AuthInfo, value, &Place::whole(Path::new("--authinfo")), &mut report);
        }
        let settings = resolve::settings(path.into(), &keys, &mut report);
        report.finish().map(|_| settings)
    }
}

impl Config {
    /// Looks up no user or host, so it can judge another site's files.
    pub fn load(path: &Path) -> Result<Self, Faults> {
        let mut report = Report::default();
        let Some(contents) = reader::read_file(path, Scope::Everything, &mut report) else {
            return Err(report.into_faults());
        };
        require_controller(&contents, path, &mut report);
        if contents.cluster.entry(ClusterKey::ClusterName).is_none() {
            report.warn(&Place::whole(path), "no ClusterName is given, so the cluster is called \"cluster\"".into());
        }
        if path.with_file_name(UNREAD_COMPANION).exists() {
            report.warn(&Place::whole(path), format!("{UNREAD_COMPANION} beside it is not read yet"));
        }
        Self::build(path.into(), Beside::File(path), contents, report)
    }

    /// With no I/O, for tests and simulation. `SlurmctldHost` may be left out, and `Include` is a fault.
    pub fn parse(text: &str) -> Result<Self, Faults> {
        Self::parse_with(text, &[])
    }

    /// Like `parse`, with the names and the texts of files beside it.
    pub fn parse_with(text: &str, companions: &[(&str, &str)]) -> Result<Self, Faults> {
        let mut report = Report::default();
        let label = Path::new("slurm.conf");
        let mut contents = reader::read_text(text, label, &mut report);
        if !names_controller(&contents) {
            contents.cluster.set(ClusterKey::SlurmctldHost, "localhost", &Place::whole(label), &mut report);
        }
        Self::build(PathBuf::new(), Beside::Texts(companions), contents, report)
    }

    fn build(path: PathBuf, beside: Beside, contents: Contents, mut report: Report) -> Result<Self, Faults> {
        let Contents { cluster: keys, nodes, down_nodes, node_sets, partitions, frontends, .. } = contents;
        keys.report_inactive(&mut report);
        for frontend in frontends {
            report.notice(
                &frontend.place,
                Severity::Note,
                "FrontendName has no effect: Slurm has dropped it too".into(),
            );
        }
        let settings = resolve::settings(path, &keys, &mut report);
        let mut nodes = nodes::define(nodes, &settings, &mut report);
        let helpers = crate::Helpers::load(beside, &keys, &mut nodes, &mut report);
        let has_plugins = matches!(beside, Beside::File(_)) && lists_plugins(&settings, &mut report);
        let ships = matches!(beside, Beside::File(_)) && keys.has(ClusterKey::SlurmctldParameters, "enable_configless");
        let mut config = Self {
            shipment: ships.then(|| crate::Shipment::gather(&settings, &mut report)),
            gres: GresConf::load(beside, &settings.gres, &mut report),
            settings,
            nodes,
            partitions: Vec::new(),
            node_sets: Vec::new(),
            topologies: Vec::new(),
            resources: Vec::new(),
            buffers: crate::BufferSettings::load(beside, &keys, &mut report),
            helpers,
            oci: crate::OciSettings::load(beside, &mut report),
            profiles: crate::InfluxSettings::load(beside, &keys, &mut report),
            has_plugins,
            mpi: mpi::load(beside, &mut report),
            containment: containment::load(beside, &keys, &mut report),
            zone: if matches!(beside, Beside::File(_)) { local_zone().clone() } else { TimeZone::UTC },
            notices: Vec::new(),
            keys,
        };
        config.topologies = topology::load(&config, beside, &mut report);
        for record in &node_sets {
            config.add_node_set(record, &mut report);
        }
        for record in &down_nodes {
            nodes::mark_down(&mut config, record, &mut report);
        }
        config.partitions = partitions::define(&config, &partitions, &mut report);
        config.resources = resources::load(&config, beside, &mut report);
        config.notices = report.finish()?;
        Ok(config)
    }

    pub fn has_node_prolog(&self) -> bool {
        self.has_plugins || self.settings.scripts.prolog.are_set()
    }

    pub fn has_node_epilog(&self) -> bool {
        self.has_plugins || self.settings.scripts.epilog.are_set()
    }
}

/// A fault in that file stops the commands and the launches that read it, and no daemon.
fn lists_plugins(settings: &Settings, report: &mut Report) -> bool {
    let crate::Hooks { plugstack, plugin_folders, .. } = &settings.hooks;
    let lines = crate::read_plugstack(plugstack, plugin_folders);
    lines
        .map_err(|faults| report.warn(&Place::whole(&settings.path), faults.to_string()))
        .is_ok_and(|it| !it.is_empty())
}

fn names_controller(contents: &Contents) -> bool {
    [ClusterKey::SlurmctldHost, ClusterKey::ControlMachine].iter().any(|&key| contents.cluster.entry(key).is_some())
}

fn require_controller(contents: &Contents, path: &Path, report: &mut Report) {
    // After another fault, the line is more likely misspelt or in an unread file than missing.
    if !names_controller(contents) && !report.has_faults() {
        report.fault(&Place::whole(path), "no controller is named; add a line SlurmctldHost=HOST");
    }
}
