//! A private cluster's folder and daemons. Which daemons run is read from the locks on their pid files.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sluice_config::{Config, DbdConfig, Settings};
use sluice_daemon::RunningDaemon;
use sluice_model::JobState;
use sluice_model::message::{JobFilter, Query, Reply, Visibility};
use sluice_node::gres::detect::{detect_any, summary};
use sluice_protocol::{Client, random_nonce};

use super::{Accounting, cannot, conf, is_of_another_cluster, wait_until};
use crate::console::Failure;

/// How long the nodes get to register.
const START_PATIENCE: Duration = Duration::from_secs(60);
/// How long the daemons get to heed each signal.
const STOP_PATIENCE: Duration = Duration::from_secs(10);

const ACTIVE_STATES: [JobState; 5] =
    [JobState::Configuring, JobState::Running, JobState::Stopped, JobState::Suspended, JobState::Completing];

pub struct Cluster {
    pub folder: PathBuf,
}

impl Cluster {
    pub fn conf(&self) -> PathBuf {
        self.folder.join("slurm.conf")
    }

    pub fn bin(&self) -> PathBuf {
        self.folder.join("bin")
    }

    fn controller_pid_file(&self) -> PathBuf {
        self.folder.join("slurmctld.pid")
    }

    fn slurmdbd_pid_file(&self) -> PathBuf {
        self.folder.join("slurmdbd.pid")
    }

    fn slurmrestd_pid_file(&self) -> PathBuf {
        self.folder.join("slurmrestd.pid")
    }

    fn rest_port_file(&self) -> PathBuf {
        self.folder.join("rest-port")
    }

    fn rest_port(&self) -> Option<u16> {
        fs::read_to_string(self.rest_port_file()).ok()?.trim().parse().ok()
    }

    pub fn rest_url(&self) -> Option<String> {
        self.rest_port().map(|port| format!("http://{}:{port}", Ipv4Addr::LOCALHOST))
    }

    fn slurmdbd_conf(&self) -> PathBuf {
        self.folder.join(DbdConfig::FILE_NAME)
    }

    /// As it was last configured.
    pub fn accounting(&self) -> Accounting {
        if self.slurmdbd_conf().exists() { Accounting::All } else { Accounting::History }
    }

    /// Writes the configuration for this machine as it is now.
    pub fn configure(&self, nodes: u32, accounting: Accounting) -> Result<(), Failure> {
        for folder in ["state", "spool", "run", "logs"].map(|name| self.folder.join(name)) {
            fs::create_dir_all(&folder).map_err(cannot("create", &folder))?;
        }
        let token = self.keep_or_write("token", &random_text())?;
        self.keep_or_write(conf::TOKEN_KEY, &(random_text() + &random_text()))?;
        self.keep_or_write("local.conf", conf::LOCAL_CONF)?;
        let machine = conf::usable_machine();
        let (detection, gres) = detect_any().map(|(detection, gpus)| (detection, summary(&gpus))).unzip();
        if let Some(detection) = detection {
            let file = self.folder.join("gres.conf");
            fs::write(&file, conf::gres_conf(detection)).map_err(cannot("write", &file))?;
        }
        let token = String::from_utf8_lossy(&token);
        let text = conf::slurm_conf(&self.folder, token.trim(), nodes, &machine, gres.as_deref(), accounting)?;
        self.configure_slurmdbd(token.trim(), accounting)?;
        // Renamed into place, because running jobs' commands read it at any time.
        let draft = self.folder.join("slurm.conf.new");
        fs::write(&draft, text).and_then(|()| fs::rename(&draft, self.conf())).map_err(cannot("write", &self.conf()))
    }

    fn configure_slurmdbd(&self, token: &str, accounting: Accounting) -> Result<(), Failure> {
        let path = self.slurmdbd_conf();
        if path.exists() {
            fs::remove_file(&path).map_err(cannot("remove", &path))?;
        }
        if accounting == Accounting::History {
            return Ok(());
        }
        let text = conf::slurmdbd_conf(&self.folder, token)?;
        let file = File::options().write(true).create_new(true).mode(0o600).open(&path);
        file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(cannot("write", &path))
    }

    /// The file's content, which is `initial` if it did not exist.
    fn keep_or_write(&self, name: &str, initial: &str) -> Result<Vec<u8>, Failure> {
        let path = self.folder.join(name);
        match File::options().write(true).create_new(true).mode(0o600).open(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => fs::read(&path).map_err(cannot("read", &path)),
            created => {
                created.and_then(|mut file| file.write_all(initial.as_bytes())).map_err(cannot("write", &path))?;
                Ok(initial.into())
            }
        }
    }

    /// Starts whichever daemons do not run, and returns once every node has registered.
    pub fn start(&self) -> Result<Config, Failure> {
        crate::link::link(&self.bin()).map_err(Failure::error)?;
        let config = Config::load(&self.conf()).map_err(Failure::error)?;
        if self.accounting() == Accounting::All && RunningDaemon::find(&self.slurmdbd_pid_file()).is_none() {
            self.await_start(self.spawn("slurmdbd", &[])?)?;
        }
        if RunningDaemon::find(&self.controller_pid_file()).is_none() {
            self.await_start(self.spawn("slurmctld", &[])?)?;
        }
        let pid_file = |name, host| config.settings.slurmd_pid_file.for_node(name, host);
        let stopped =
            config.nodes.iter().filter(|node| RunningDaemon::find(&pid_file(&node.name, &node.host_name)).is_none());
        let nodes = stopped.map(|node| self.spawn("slurmd", &["-N", &node.name]));
        let starting: Vec<_> = self.spawn_slurmrestd().transpose().into_iter().chain(nodes).collect();
        // Each is waited for even after one has failed, so that none is still starting when the caller stops them.
        let started: Vec<_> = starting.into_iter().map(|daemon| self.await_start(daemon?)).collect();
        started.into_iter().collect::<Result<(), _>>()?;

        let mut client = own_client(&config.settings);
        if !wait_until(START_PATIENCE, || every_node_responds(&mut client)) {
            let logs = self.folder.join("logs");
            return Err(Failure::error(format_args!("the nodes did not register; see {}", logs.display())));
        }
        Ok(config)
    }

    /// It has the same port as last time, if that is free. Only a token lets anyone in, but for the metrics.
    fn spawn_slurmrestd(&self) -> Result<Option<Child>, Failure> {
        if RunningDaemon::find(&self.slurmrestd_pid_file()).is_some() {
            return Ok(None);
        }
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = match bind(self.rest_port().unwrap_or(0)).or_else(|_| bind(0)) {
            Ok(listener) => listener,
            // The cluster itself needs no network.
            Err(_) => {
                _ = fs::remove_file(self.rest_port_file());
                return Ok(None);
            }
        };
        let noted = listener.local_addr().and_then(|at| fs::write(self.rest_port_file(), format!("{}\n", at.port())));
        noted.map_err(cannot("write", &self.rest_port_file()))?;
        let mut command = self.command("slurmrestd", &["-a", "rest_auth/jwt", "--public-metrics"]);
        command.arg("--pid-file").arg(self.slurmrestd_pid_file());
        command.arg("--log-file").arg(self.folder.join("logs/slurmrestd.log"));
        command.env("SLURMRESTD_SECURITY", "disable_user_check").stdin(OwnedFd::from(listener));
        command.spawn().map(Some).map_err(cannot("run", command.get_program().as_ref()))
    }

    fn spawn(&self, daemon: &str, args: &[&str]) -> Result<Child, Failure> {
        self.command(daemon, args).spawn().map_err(cannot("run", &self.bin().join(daemon)))
    }

    fn command(&self, daemon: &str, args: &[&str]) -> Command {
        let environment =
            std::env::vars_os().filter(|(name, _)| !is_of_another_cluster(name) && name != "NOTIFY_SOCKET");
        let mut command = Command::new(self.bin().join(daemon));
        command.args(args).current_dir(&self.folder).env_clear().envs(environment);
        match daemon {
            "slurmdbd" => command.env("SLURM_CONF", self.conf()),
            _ => command.arg("-f").arg(self.conf()),
        };
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command
    }

    /// A daemon that fails has said why on the standard error that it shares with this process.
    fn await_start(&self, mut daemon: Child) -> Result<(), Failure> {
        match daemon.wait().map_err(cannot("wait for a daemon in", &self.folder))?.success() {
            true => Ok(()),
            false => Err(Failure::error("the cluster did not start")),
        }
    }

    pub fn running_daemons(&self) -> Vec<RunningDaemon> {
        let nodes = fs::read_dir(self.folder.join("run")).into_iter().flatten().flatten().map(|entry| entry.path());
        [self.controller_pid_file(), self.slurmdbd_pid_file(), self.slurmrestd_pid_file()]
            .into_iter()
            .chain(nodes)
            .filter_map(|file| RunningDaemon::find(&file))
            .collect()
    }

    /// Ends the daemons, and leaves the jobs.
    pub fn stop(&self) -> Result<(), Failure> {
        let daemons = self.running_daemons();
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            for pid in daemons.iter().filter(|daemon| daemon.is_running()).filter_map(RunningDaemon::pid) {
                let _ = kill(Pid::from_raw(pid), signal);
            }
            if wait_until(STOP_PATIENCE, || !daemons.iter().any(RunningDaemon::is_running)) {
                return Ok(());
            }
        }
        Err(Failure::error(format_args!("the daemons of {} did not end", self.folder.display())))
    }

    /// A client, if the controller answers.
    pub fn client(&self) -> Option<Client> {
        let mut client = own_client(&Settings::load(&self.conf()).ok()?);
        client.ping().ok().map(|()| client)
    }

    /// Whether any step's supervisor runs. They outlive the daemons.
    pub fn has_running_steps(&self) -> bool {
        let conf = self.conf();
        let is_supervisor = |args: Vec<String>| matches!(&args[..], [program, flag, file, ..] if program == "slurmstepd" && flag == "-f" && Path::new(file) == conf);
        procfs::process::all_processes()
            .into_iter()
            .flatten()
            .flatten()
            .any(|process| process.cmdline().is_ok_and(is_supervisor))
    }
}

fn random_text() -> String {
    format!("{:032x}", u128::from_be_bytes(random_nonce().0))
}

/// `SLURM_JWT` may hold an old token, or another cluster's.
fn own_client(settings: &Settings) -> Client {
    let mut client = Client::new(settings);
    client.present(None);
    client
}

fn every_node_responds(client: &mut Client) -> bool {
    client.query(Query::Nodes(None, Visibility::All)).is_ok_and(|mut nodes| {
        nodes.all(|reply| matches!(reply, Ok(Reply::Node(node)) if node.status.future || node.responding && node.machine.is_some()))
    })
}

/// Jobs that hold a part of a node.
pub fn count_active_jobs(client: &mut Client) -> usize {
    let filter = JobFilter { states: ACTIVE_STATES.into(), visibility: Visibility::All, ..JobFilter::default() };
    client.query(Query::Jobs(filter)).map_or(0, |jobs| jobs.flatten().count())
}
