//! What this machine lets a case do.

use std::path::Path;
use std::process::{Command, Stdio};

/// The same inside a cluster, which sees this machine's programs.
pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

const NAMESPACES: [&str; 8] = ["--net", "--pid", "--mount", "--uts", "--ipc", "--fork", "--mount-proc", "--kill-child"];
/// Ways to be root in them, the most capable first.
const WAYS_IN: [&[&str]; 3] = [&[], &["--map-root-user", "--map-auto"], &["--map-root-user"]];

const TOOLS_OF_EVERY_CASE: [&str; 6] = ["bash", "hostname", "ip", "mount", "setpriv", "timeout"];
/// A tool, and the text by which a case shows that it needs it.
const TOOLS_OF_SOME_CASES: &[(&str, &str)] = &[
    ("munged", "munge"),
    ("python3", "python3"),
    ("python3", "sql '"),
    ("etcdctl", "etcd"),
    ("xz", "fixture"),
    ("curl", "curl "),
    ("jq", "jq "),
    ("openssl", "openssl "),
    ("ps", "ps -"),
    ("ss", "ss -"),
    ("nsenter", "nsenter"),
    ("nsenter", "host add "),
    ("etcd", "controller etcd "),
    ("tmux", "tmux"),
    ("chromedriver", "browser start"),
    ("promtool", "promtool "),
    ("prometheus", "prometheus --"),
    ("vim", "vim -"),
    ("top", "load average"),
    ("Xvfb", "Xvfb"),
    ("xauth", "xauth"),
    ("xdpyinfo", "xdpyinfo"),
    ("crun", "crun --"),
    ("busybox", "busybox"),
    ("sshd", "sshd -f"),
    ("/usr/share/doc/lua-filesystem", "require \"lfs\""),
    ("podman", "podman --"),
    ("kcat", "kcat -"),
    ("influxd", "influxd run"),
    ("/var/cache/sluice-tests/opensearch/bin/opensearch", "lone-opensearch"),
    ("gcc", "mpicc."),
    ("gcc", "gcc -"),
    ("mpicc.mpich", "mpicc.mpich"),
    ("mpicc.openmpi", "mpicc.openmpi"),
    ("pkg-config", "mpicc."),
];
/// The same for headers to build with, by their names to `pkg-config`.
const LIBRARIES: [(&str, &str); 3] = [("mpich", "mpicc.mpich"), ("ompi", "mpicc.openmpi"), ("pmix", "pmix.h")];
const SIGNS_OF_OTHER_USERS: [&str; 6] = ["as-user", "setpriv", "user1", "user2", "user3", "lone-opensearch"];

#[derive(Clone, Copy)]
pub struct Machine {
    way_in: Option<&'static [&'static str]>,
    has_other_users: bool,
}

impl Machine {
    pub fn probe() -> Self {
        let works = |way_in: &[&str], command: &[&str]| {
            unshare(way_in).args(command).stderr(Stdio::null()).status().is_ok_and(|status| status.success())
        };
        let way_in = WAYS_IN.into_iter().find(|way_in| works(way_in, &["mount", "-t", "tmpfs", "tmpfs", "/srv"]));
        let as_user = ["setpriv", "--reuid=5001", "--regid=5001", "--clear-groups", "true"];
        Self { way_in, has_other_users: way_in.is_some_and(|way_in| works(way_in, &as_user)) }
    }

    /// What the case needs and this machine lacks.
    pub fn lack_for(&self, case: &str) -> Option<&'static str> {
        let needed = TOOLS_OF_SOME_CASES.iter().copied().filter(|(_, sign)| case.contains(sign)).map(|(tool, _)| tool);
        if let Some(tool) = TOOLS_OF_EVERY_CASE.into_iter().chain(needed).find(|tool| !has_tool(tool)) {
            Some(tool)
        } else if let Some((name, _)) = LIBRARIES.iter().find(|(name, sign)| case.contains(sign) && !has_library(name))
        {
            Some(name)
        } else if self.way_in.is_none() {
            Some("root or user namespaces")
        } else if !self.has_other_users && SIGNS_OF_OTHER_USERS.iter().any(|sign| case.contains(sign)) {
            Some("root or subordinate uids")
        } else {
            None
        }
    }

    /// Runs its arguments as root, and as the first process, in new namespaces.
    pub fn isolated(&self) -> Command {
        unshare(self.way_in.unwrap_or_default())
    }
}

pub fn has_tool(name: &str) -> bool {
    SYSTEM_PATH.split(':').any(|folder| Path::new(folder).join(name).exists())
}

fn has_library(name: &str) -> bool {
    Command::new("pkg-config").args(["--exists", name]).status().is_ok_and(|status| status.success())
}

/// The namespaces end with the thread that made them, so an interrupted test run leaves no process behind.
fn unshare(way_in: &[&str]) -> Command {
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig", "KILL", "unshare"]).args(way_in).args(NAMESPACES);
    command.env_clear().env("PATH", SYSTEM_PATH).stdin(Stdio::null());
    command
}
