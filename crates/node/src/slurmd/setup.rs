//! What slurm.conf and the command line together say about this daemon.

use std::path::{self, PathBuf};
use std::time::Duration;

use sluice_config::{
    AuthType, Config, Containment, Daemon, Notice, Place, PropagatePriority, Settings, Severity, locate,
};
use sluice_daemon::{LogOptions, Mode};
use sluice_model::grammar::host_order;
use sluice_model::message::launch::TaskScripts;
use sluice_model::message::{Introduction, NodeAddress};
use sluice_model::{Machine, NodeSpec, Shared};
use sluice_protocol::Endpoint;
use sluice_protocol::configless::{FetchOptions, Fetcher};

use super::Error;
use super::spool::{Boot, Spool};
use crate::channel::{Plugstack, Site};
use crate::containment::{self, Keeper, Premises};
use crate::gres::{self, Devices};
use crate::{exposure, hardware, inspect, system};

#[derive(Clone, Debug)]
pub struct Options {
    pub mode: Mode,
    pub config_file: Option<PathBuf>,
    pub fetching: FetchOptions,
    /// Set by the daemon itself, if `config_file` is a fetched copy.
    pub fetcher: Option<Fetcher>,
    pub node: Option<String>,
    pub log_file: Option<PathBuf>,
    pub verbosity: usize,
    pub niceness: Option<i32>,
    pub lock_memory: bool,
    /// Work in the log's folder even in the foreground.
    pub change_folder: bool,
    pub boot: Boot,
    pub dynamic: Option<super::Dynamic>,
    /// How the node joins is filled in at the start.
    pub introduction: Introduction,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mode: Mode::Background,
            config_file: None,
            fetching: FetchOptions::default(),
            fetcher: None,
            node: None,
            log_file: None,
            verbosity: 0,
            niceness: None,
            lock_memory: false,
            change_folder: false,
            boot: Boot::AsItIs,
            dynamic: None,
            introduction: Introduction::default(),
        }
    }
}

impl Options {
    /// Makes the paths absolute, so that they mean the same after the daemon has changed its folder.
    pub(super) fn anchored(self) -> Self {
        let log_file = self.log_file.map(|file| path::absolute(&file).unwrap_or(file));
        Self { config_file: Some(locate(self.config_file.as_deref())), log_file, ..self }
    }
}

pub struct Setup {
    pub settings: Settings,
    pub spec: NodeSpec,
    pub machine: Machine,
    pub log: LogOptions,
    pub site: Shared<Site>,
    pub introduction: Introduction,
    pub helpers: sluice_config::Helpers,
    pub profiles: Option<sluice_config::InfluxSettings>,
    containment: Containment,
    notices: Vec<Notice>,
    /// In host order.
    peers: Vec<NodeAddress>,
}

impl Setup {
    /// `patience` is for device files that are not there yet.
    pub fn load(options: &Options, patience: Duration) -> Result<Self, Error> {
        let config_file = locate(options.config_file.as_deref());
        let config = Config::load(&config_file)?;
        let config = super::dynamic::with_own_node(config, options)?;
        let spec = inspect::find_node(&config, options.node.as_deref())?.clone();
        let address = config.topology(None).map(|topology| topology.address(&spec.name)).unwrap_or_default();
        let Config { settings, mut notices, gres, nodes, mpi, containment, helpers, oci, profiles, .. } = config;
        let peers =
            nodes.into_iter().map(|node| NodeAddress { node: node.name, address: node.address, port: node.port });
        let mut log = LogOptions::for_node(&settings, &spec.name, &spec.host_name);
        log.verbosity = options.verbosity;
        log.file = options.log_file.clone().or(log.file);
        let tmp_fs = settings.tmp_fs.for_node(&spec.name, &spec.host_name);
        let mpi_files = mpi.temporary_files.as_ref().unwrap_or(&settings.tmp_fs).for_node(&spec.name, &spec.host_name);
        let machine =
            Machine { specialised: containment::out_of_reach(&spec, &containment), ..hardware::machine(&tmp_fs) };
        let surveyed = gres::survey(&gres, &spec, patience);
        let machine = Machine { gres: surveyed.devices.iter().map(|device| device.unit.clone()).collect(), ..machine };
        let place = Place { file: settings.beside("gres.conf").into(), line: None };
        let warning =
            |message: &String| Notice { place: place.clone(), severity: Severity::Warning, message: message.clone() };
        notices.extend(surveyed.warnings.iter().map(warning));
        let site = Site {
            devices: Devices::new(&surveyed, &spec, &containment),
            cluster: settings.cluster_name.clone(),
            node: spec.name.clone(),
            node_host: spec.host_name.clone(),
            host: hardware::host_name(),
            config_file: config_file.into(),
            commands: (settings.auth == AuthType::Local).then(|| settings.beside("bin").into()),
            kill_wait: settings.kill_wait,
            append: settings.job_file_append,
            least_niceness: match settings.propagate_priority {
                PropagatePriority::No => None,
                PropagatePriority::Yes => Some(system::niceness()),
                PropagatePriority::BelowDaemon => Some(system::niceness() + 1),
            },
            mpi: sluice_mpi::Site { temporary_files: mpi_files.into(), variables: mpi.variables },
            binder: settings.launching.affinity.map(|policy| containment::binder(policy, &spec, &containment)),
            tmp_fs: tmp_fs.into(),
            task_scripts: TaskScripts {
                prolog: settings.scripts.task_prolog.clone().map(Into::into),
                epilog: settings.scripts.task_epilog.clone().map(Into::into),
            },
            default_gpu_clocks: settings.gres.default_clocks.clone(),
            kill_patience: settings.scripts.kill_patience,
            gathering: settings.usage.gathering.clone(),
            oom_kill_step: settings.launching.oom_kill_step,
            address,
            plugstack: Plugstack {
                file: settings.hooks.plugstack.clone().into(),
                folders: settings.hooks.plugin_folders.clone(),
            },
            uses_pam: settings.hooks.uses_pam,
            oci: oci.map(|oci| oci.runtime),
            profile: profiles.as_ref().map(|server| server.default),
        };
        let introduction = options.introduction.clone();
        Ok(Self {
            introduction,
            helpers,
            profiles,
            machine,
            settings,
            spec,
            log,
            site: site.into(),
            containment,
            notices,
            peers: peers.collect(),
        })
    }

    pub fn spool_dir(&self) -> PathBuf {
        self.settings.slurmd_spool_dir.for_node(&self.spec.name, &self.spec.host_name)
    }

    pub fn pid_file(&self) -> PathBuf {
        let file = self.settings.slurmd_pid_file.for_node(&self.spec.name, &self.spec.host_name);
        path::absolute(&file).unwrap_or(file)
    }

    /// Makes the node ready to enforce this configuration, if it can.
    pub fn keeper(&self, spool: &Spool, earlier: Option<&Keeper>) -> Result<Keeper, Error> {
        let premises = Premises {
            settings: &self.containment,
            spec: &self.spec.overridden_by(&self.machine).unwrap_or_else(|| self.spec.clone()),
            memory_is_consumed: self.settings.memory_is_consumed,
            spool: spool.path(),
            config_file: &self.site.config_file,
            slurm_user: self.settings.slurm_uid().ok(),
        };
        Ok(Keeper::establish(&premises, earlier)?)
    }

    pub fn heed_notices(&self) -> Result<(), Error> {
        if nix::unistd::geteuid().is_root() {
            self.warn_of_weak_points();
        }
        Ok(sluice_daemon::heed_notices(&self.notices, Daemon::Slurmd)?)
    }

    fn warn_of_weak_points(&self) {
        let scripts = &self.settings.scripts;
        let mut paths = vec![self.site.config_file.as_path().into(), self.spool_dir()];
        paths.extend(scripts.prolog.patterns.iter().chain(&scripts.epilog.patterns).cloned());
        paths.extend(scripts.health_check.iter().map(|check| check.program.clone()));
        paths.extend(scripts.unkillable_program.clone());
        paths.extend(self.helpers.helpers.iter().map(|helper| helper.program.clone()));
        let Plugstack { file, folders } = &self.site.plugstack;
        let plugins = sluice_config::read_plugstack(file.as_path(), folders).unwrap_or_default();
        paths.extend(plugins.into_iter().flat_map(|plugin| [plugin.path, file.as_path().into()]));
        if let Some(containers) = self.containment.containers.for_node(&self.spec) {
            let timed = containers.clone_script.into_iter().chain(containers.clone_epilog).map(|(script, _)| script);
            paths.extend(timed.chain(containers.init_script).chain([containers.base]));
        }
        let slurm_user = self.settings.slurm_uid().ok();
        for path in paths {
            if let Some(place) = exposure::weak_point(&path, slurm_user) {
                tracing::warn!("root relies on {}, but others can change {}", path.display(), place.display());
            }
        }
    }

    /// From 0 for the first node to just below 1 for the last.
    pub fn place_among_nodes(&self) -> f64 {
        self.peers.partition_point(|peer| host_order(&peer.node, &self.spec.name).is_lt()) as f64
            / self.peers.len().max(1) as f64
    }

    /// Another node's daemon, if slurm.conf says where that is.
    pub fn peer(&self, node: &str) -> Option<Endpoint> {
        let found = self.peers.binary_search_by(|peer| host_order(&peer.node, node)).ok()?;
        self.peers.get(found).map(|peer| Endpoint::node(&self.settings, node, &peer.address, peer.port))
    }
}
