//! `sluice up`, `down` and `link`, through real processes.

#![cfg(test)]

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_sluice");
const PATIENCE: Duration = Duration::from_secs(60);

/// A user's home and temporary folder, with a space in their path.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(tempfile::Builder::new().prefix("a home ").tempdir().unwrap());
        fs::create_dir(home.path("tmp")).unwrap();
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn sluice(&self, args: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(args).current_dir(&self.0).env_clear().stdin(Stdio::null());
        command.env("PATH", "/usr/bin:/bin").env("HOME", self.0.path()).env("TMPDIR", self.path("tmp"));
        command
    }

    /// The output of a command that has to succeed.
    fn run(&self, args: &[&str]) -> String {
        let output = self.sluice(args).output().unwrap();
        assert!(output.status.success(), "{args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The message of a command that has to fail.
    fn fail(&self, args: &[&str]) -> String {
        let output = self.sluice(args).output().unwrap();
        assert!(!output.status.success(), "{args:?}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// Whether no temporary cluster is left, and no process that was started with this home.
    fn is_clean(&self) -> bool {
        let mark = format!("HOME={}\0", self.0.path().display());
        let is_ours = |process: fs::DirEntry| {
            fs::read(process.path().join("environ")).is_ok_and(|text| String::from_utf8_lossy(&text).contains(&mark))
        };
        fs::read_dir(self.path("tmp")).unwrap().count() == 0 && !fs::read_dir("/proc").unwrap().flatten().any(is_ours)
    }

    /// A temporary cluster in its own process group, once its command has a running job and has run `trap`.
    fn busy_cluster(&self, trap: &str) -> Child {
        let script = format!(
            "sbatch -Q --wrap 'touch started; sleep 600'; until [ -e started ]; do sleep 0.01; done
             {trap}; echo ready; while :; do sleep 0.01; done"
        );
        let mut up = self.sluice(&["up", "--", "sh", "-c", &script]);
        let mut up = up.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        assert_eq!(BufReader::new(up.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "ready");
        up
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        let _ = self.sluice(&["down"]).output();
    }
}

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id().cast_signed())
}

#[test]
fn a_command_gets_a_cluster_that_goes_with_it() {
    let home = Home::new();
    assert_eq!(home.run(&["up", "--nodes", "3", "--", "srun", "-N3", "echo", "hello"]), "hello\n".repeat(3));
    assert!(home.is_clean());
}

#[test]
fn the_commands_exit_status_is_passed_on() {
    let home = Home::new();
    let status = |command: &[&str]| home.sluice(&["up", "--"]).args(command).output().unwrap().status.code();
    assert_eq!(status(&["srun", "sh", "-c", "exit 7"]), Some(7));
    assert_eq!(status(&["sh", "-c", "kill -KILL $$"]), Some(137));
    assert_eq!(status(&["no-such-command"]), Some(127));
    assert!(home.is_clean());
}

#[test]
fn an_interrupt_reaches_the_command_and_spares_the_daemons() {
    let home = Home::new();
    let mut up = home.busy_cluster(r#"trap 'trap "" INT; until scontrol ping >&2; do :; done; exit 5' INT"#);
    killpg(pid(&up), Signal::SIGINT).unwrap();
    assert_eq!(up.wait().unwrap().code(), Some(5));
    assert!(home.is_clean());
}

#[test]
fn sigterm_ends_the_command_its_jobs_and_its_cluster() {
    let home = Home::new();
    let mut up = home.busy_cluster("true");
    kill(pid(&up), Signal::SIGTERM).unwrap();
    assert_eq!(up.wait().unwrap().code(), Some(143));
    eventually("nothing is left", || home.is_clean());
}

#[test]
fn even_sigkill_leaves_no_cluster_behind() {
    let home = Home::new();
    let mut up = home.busy_cluster("true");
    killpg(pid(&up), Signal::SIGKILL).unwrap();
    up.wait().unwrap();
    eventually("nothing is left", || home.is_clean());
}

#[test]
fn the_queue_and_running_jobs_survive_down_and_up() {
    let home = Home::new();
    assert!(home.run(&["up", "--nodes", "2"]).contains("with 2 nodes"));
    home.run(&["sbatch", "--hold", "--wrap", "true"]);
    let until_told =
        format!("touch started; while [ -e '{}' ]; do sleep 0.01; done; exit 3", home.path("started").display());
    home.run(&["sbatch", "--wrap", &until_told]);
    eventually("the job runs", || home.path("started").exists());
    assert!(home.fail(&["up", "--nodes", "3"]).contains("run `sluice down` first"));

    assert!(home.run(&["down"]).contains("1 running job will go on"));
    assert!(home.fail(&["up", "--nodes", "1"]).contains("jobs still run on n[1-2]"));
    fs::remove_file(home.path("started")).unwrap();
    assert!(home.run(&["up"]).contains("with 2 nodes"));
    eventually("the job has ended", || home.run(&["scontrol", "show", "job", "2"]).contains("ExitCode=3:0"));
    assert_eq!(home.run(&["squeue", "-h", "-j", "1", "-o", "%T"]), "PENDING\n");

    home.run(&["down"]);
    eventually("nothing is left", || home.is_clean());
    assert_eq!(home.run(&["down"]), "No private cluster is running.\n");
}

#[test]
fn several_ups_at_once_make_one_cluster_despite_a_stale_pid_file() {
    let home = Home::new();
    fs::create_dir_all(home.path(".local/state/sluice")).unwrap();
    fs::write(home.path(".local/state/sluice/slurmctld.pid"), format!("{}\n", std::process::id())).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| home.run(&["up"]));
        }
    });
    assert_eq!(home.run(&["sinfo", "-h", "-o", "%D %T"]), "1 idle\n");
}

#[test]
fn local_conf_is_kept_and_its_faults_are_named() {
    let home = Home::new();
    let local = home.path(".local/state/sluice/local.conf");
    fs::create_dir_all(local.parent().unwrap()).unwrap();
    fs::write(&local, "NoSuchKey=1\n").unwrap();
    assert!(home.fail(&["up"]).contains("local.conf:1"));
    fs::write(&local, "PartitionName=mine Nodes=ALL\n").unwrap();
    home.run(&["up"]);
    assert_eq!(home.run(&["sinfo", "-h", "-o", "%R"]), "main\nmine\n");
}

#[test]
fn links_answer_to_slurms_names_and_can_be_made_again() {
    let home = Home::new();
    home.run(&["link", "new/bin"]);
    home.run(&["link", "new/bin"]);
    for name in ["sbatch", "srun", "squeue", "sinfo", "scancel", "scontrol", "slurmctld", "slurmd"] {
        let output = Command::new(home.path("new/bin").join(name)).arg("-V").output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "slurm 25.05.3\n", "{name}");
    }
}

#[test]
fn link_replaces_no_other_program() {
    let home = Home::new();
    fs::write(home.path("srun"), "another program").unwrap();
    assert!(home.fail(&["link", "."]).contains("srun is another program"));
    assert!(!home.path("sbatch").exists());
}

#[test]
fn accounting_can_be_turned_on_and_keeps_the_history() {
    let home = Home::new();
    home.run(&["up"]);
    home.run(&["sbatch", "--wait", "--job-name=early", "--wrap=true"]);
    assert!(home.fail(&["up", "--accounting"]).contains("run `sluice down` first"));
    home.run(&["down"]);
    home.run(&["up", "--accounting"]);
    home.run(&["sacctmgr", "-i", "add", "account", "lab"]);
    home.run(&["down"]);
    home.run(&["up"]);
    assert_eq!(home.run(&["sacctmgr", "-nP", "show", "account", "format=account"]), "lab\nroot\n");
    assert_eq!(home.run(&["sacct", "-nPX", "-j1", "-o", "jobname,state"]), "early|COMPLETED\n");
    home.run(&["down"]);
    assert_eq!(home.run(&["up", "--accounting", "--", "sacctmgr", "-nP", "show", "qos", "format=name"]), "normal\n");
}

#[test]
fn a_task_may_have_huge_pages_if_the_daemons_starter_may() {
    let own = fs::read_to_string("/proc/self/status").unwrap();
    let tasks = Home::new().run(&["up", "--", "srun", "cat", "/proc/self/status"]);
    let setting = |status: &str| status.lines().find(|line| line.starts_with("THP_enabled")).map(str::to_owned);
    assert_eq!(setting(&tasks), setting(&own));
}

#[test]
fn a_command_survives_closed_streams_and_a_reader_that_has_left() {
    let script = r#"srun cat <&- 2>&- && srun echo lost >&- && { srun yes; echo $? >&2; } 2>status | head -n 1"#;
    let home = Home::new();
    assert_eq!(home.run(&["up", "--", "sh", "-c", script]), "y\n");
    assert!(fs::read_to_string(home.path("status")).unwrap().contains("Broken pipe"));
}
