//! A real `slurmd` in a folder of its own, with the test in the roles of the controller and of `srun`.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nix::unistd::{getgid, getuid};
use sluice_config::{Config, Settings};
use sluice_model::grammar::{Distribution, TaskSet};
use sluice_model::message::launch::{
    FromTasks, NodeRequest, Placement, Programs, Route, Tagged, TaskLaunch, TaskLife, ToGuest,
};
use sluice_model::message::{BatchLaunch, BatchProgram, Grant, Order, Registration, Report, Request, StepOutcome};
use sluice_model::*;
use sluice_node::relay::Duplex;
use sluice_protocol::frame::Owned;
use sluice_protocol::{Authenticator, Connection, Endpoint, GrantSigner, Listener, connect};

/// Under root it is `SlurmUser`, the only other user whom a private cluster lets connect.
const OTHER_UID: u32 = 65_534;

pub struct Rig {
    pub config: Config,
    pub signer: GrantSigner,
    listener: Listener,
    link: Option<Duplex>,
    daemon: Option<Child>,
    folder: tempfile::TempDir,
}

pub fn run_id(job: u32) -> RunId {
    RunId { job: JobId(job), serial: job.into() }
}

pub fn batch(job: u32) -> StepId {
    StepId { run: run_id(job), number: StepNumber::Batch }
}

pub fn step(job: u32, number: u32) -> StepId {
    StepId { run: run_id(job), number: StepNumber::Numbered(number) }
}

pub fn own_user() -> User {
    User {
        uid: Uid(getuid().as_raw()),
        gid: Gid(getgid().as_raw()),
        name: "me".into(),
        group_name: "us".into(),
        groups: vec![],
    }
}

pub async fn until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

impl Rig {
    pub async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (path, uid) = (folder.path().display(), getuid());
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o777)).unwrap();
        let other = if uid.is_root() { OTHER_UID } else { uid.as_raw() };
        let text = format!(
            "ClusterName=rig\nSlurmctldHost=localhost\nAuthType=auth/local\nSlurmUser={other}\nSlurmdUser={uid}\n\
             StateSaveLocation={path}/state\nSlurmdSpoolDir={path}/spool\nSlurmdPidFile={path}/pid\n\
             SlurmdLogFile={path}/log\nProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nKillWait=1\nNodeName=n1\n"
        );
        fs::write(folder.path().join("slurm.conf"), text).unwrap();
        let config = Config::load(&folder.path().join("slurm.conf")).unwrap();
        let authenticator = Authenticator::for_daemon(&config.settings).unwrap();
        let listener = Listener::bind(&Endpoint::controller(&config.settings), authenticator).unwrap();
        let mut rig = Self { config, signer: GrantSigner::new(&[7; 32]), listener, link: None, daemon: None, folder };
        rig.restart().await;
        rig
    }

    pub fn kill(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            daemon.kill().unwrap();
            daemon.wait().unwrap();
        }
    }

    pub async fn restart(&mut self) -> Registration {
        self.kill();
        let mut command = Command::new("/proc/self/exe");
        command.arg0("slurmd").arg(&self.config.settings.path).stdout(Stdio::null()).stderr(Stdio::null());
        self.daemon = Some(command.spawn().unwrap());
        self.accept(Epoch(5)).await
    }

    /// Drops the node's connection, and welcomes its next one.
    pub async fn accept(&mut self, epoch: Epoch) -> Registration {
        self.link = None;
        let (_, receiver, sender) = self.listener.accept().await;
        let link = self.link.insert(Duplex::new(receiver, sender));
        let Request::Register(registration) = link.receive().await.unwrap() else { panic!("no registration") };
        self.order(Order::Welcome { epoch, grant_key: self.signer.public_key().into() }).await;
        *registration
    }

    pub async fn order(&mut self, order: Order) {
        let link = self.link.as_mut().unwrap();
        link.queue(&order).unwrap();
        link.flush().await.unwrap();
    }

    /// `None` if the node has hung up.
    pub async fn report(&mut self) -> Option<Report> {
        loop {
            match self.link.as_mut().unwrap().receive().await.ok() {
                Some(Report::Heartbeat(_)) => self.order(Order::Alive).await,
                Some(Report::Unkillable(None)) => {}
                report => return report,
            }
        }
    }

    pub async fn exit_of(&mut self, step: StepId) -> Exit {
        match self.report().await {
            Some(Report::StepEnded(ended, StepOutcome::Exited(exit), _)) if ended == step => exit,
            other => panic!("{other:?}\n{}", self.read("log")),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Waits for the line that a job writes to this file.
    pub async fn line(&self, name: &str) -> String {
        until(|| self.read(name).ends_with('\n')).await;
        self.read(name).trim_end().into()
    }

    pub async fn launch(&mut self, job: u32, script: &str) {
        self.launch_as(job, own_user(), &format!("#!/bin/sh\n{script}\n"), |_| {}).await;
    }

    pub async fn launch_as(&mut self, id: u32, user: User, script: &str, adjust: impl FnOnce(&mut LaunchRequest)) {
        let mut request = JobRequest::default();
        request.launch.work_dir = self.folder.path().into();
        adjust(&mut request.launch);
        let share =
            NodeShare { node: "n1".into(), cpus: TaskSet::single(0), usable_cpus: 1, tasks: 1, ..NodeShare::default() };
        let allocation = Allocation { nodes: vec![share], cpus_per_task: 1, ..Allocation::default() };
        let run = Run::new(run_id(id), "main".into(), allocation.into(), Timestamp::now());
        let job = Job {
            buffer: None,
            id: JobId(id),
            spec: JobSpec { owner: user.clone().into(), kind: JobKind::Attended.into(), request }.into(),
            phase: Phase::Running(run.into()),
            array: None,
            hold: None,
            awaited: None,
            trail: Default::default(),
            submitted: Timestamp::now(),
            eligible: None,
            restarts: 0,
            arrival: 0,
            component: None,
            last_exit: None,
            accrual: None,
        };
        let program = BatchProgram {
            script: script.into(),
            environment: "PATH=/usr/bin:/bin\0COLOUR=red\0".into(),
            user: user.into(),
        };
        self.order(Order::Launch(BatchLaunch { job: job.into(), array: None, components: Vec::new() }, program)).await;
    }

    pub async fn begin(&mut self, job: u32) {
        let (steps_over, share) = Default::default();
        self.order(Order::BeginRun { run: run_id(job), steps_over, awaits_prolog: false, share, owner: None }).await;
    }

    pub fn task_request(&self, signer: &GrantSigner, step: StepId, command: &str) -> NodeRequest {
        let share = StepShare {
            node: "n1".into(),
            tasks: TaskSet::single(0),
            cpus: TaskSet::single(0),
            ..StepShare::default()
        };
        let layout = StepLayout { nodes: vec![share], cpus_per_task: 1, distribution: Distribution::default() };
        let launch = TaskLaunch {
            container: None,
            profile: None,
            programs: Programs::Same(["sh", "-c", command].map(Text::from).into()),
            environment: [("PATH", "/usr/bin:/bin")].into_iter().collect(),
            work_dir: self.folder.path().into(),
            inherited: Inherited::default(),
            stdin: Route::Client,
            stdout: Route::Client,
            stderr: Route::Client,
            open_mode: OpenMode::Truncate,
            label: false,
            unbuffered: false,
            job_name: "job".into(),
            array_task: None,
            placement: Placement { all_tasks: 1, ..Placement::default() },
            terminal: None,
            mpi: None,
            delivery: None,
            x11: None,
            scripts: Default::default(),
            sampling_interval: None,
            binding: Default::default(),
            life: TaskLife::default(),
            oom_kill_step: false,
        };
        let grant = signer.sign(&Grant { step, user: own_user().into(), layout: layout.into() }).unwrap();
        NodeRequest::Launch { grant: Tagged(0, grant), tasks: launch.into(), relayed: 0, width: 1 }
    }

    /// The node's first answer to another user. It takes root to ask as one.
    pub fn answer_to_other_user<T: Owned>(&self, request: &NodeRequest) -> T {
        let file = &self.config.settings.path;
        fs::set_permissions(file, fs::Permissions::from_mode(0o644)).unwrap();
        let mut command = Command::new("/proc/self/exe");
        command.arg0("ask").arg(file).uid(OTHER_UID).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut asker = command.spawn().unwrap();
        asker.stdin.take().unwrap().write_all(&minicbor::to_vec(request).unwrap()).unwrap();
        minicbor::decode(&asker.wait_with_output().unwrap().stdout).unwrap()
    }

    pub async fn client(&self, request: &NodeRequest) -> Duplex {
        let settings = &self.config.settings;
        let (_, receiver, sender) = connect(&node(settings), &Authenticator::for_command(settings)).await.unwrap();
        let mut link = Duplex::new(receiver, sender);
        link.queue(request).unwrap();
        link.flush().await.unwrap();
        link
    }
}

fn node(settings: &Settings) -> Endpoint {
    Endpoint::node(settings, "n1", "localhost", 0)
}

/// Sends the request on standard input to the node, and prints its first answer.
pub fn ask(config_file: &Path) {
    let (settings, mut request) = (Settings::load(config_file).unwrap(), Vec::new());
    io::stdin().read_to_end(&mut request).unwrap();
    let request: NodeRequest = minicbor::decode(&request).unwrap();
    let mut connection = Connection::open(&node(&settings), &Authenticator::for_command(&settings)).unwrap();
    connection.send(&request).unwrap();
    let answer = match request {
        NodeRequest::Join(_) => minicbor::to_vec(connection.receive::<ToGuest>().unwrap()),
        _ => minicbor::to_vec(connection.receive::<Tagged<FromTasks>>().unwrap()),
    };
    io::stdout().write_all(&answer.unwrap()).unwrap();
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.kill();
    }
}
