//! Real sockets on loopback, with both ends in this process.

mod client;
mod listener;
mod token;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use sluice_config::Settings;
use tempfile::TempDir;

use crate::Authenticator;
use crate::limits::Limits;

/// Longer than any test, so that only the limit under test ends a connection.
const NEVER: Duration = Duration::from_secs(3600);

/// The files of a cluster whose daemons run as this user.
struct Site {
    folder: TempDir,
    settings: Settings,
}

impl Site {
    fn new(auth: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (name, uid) = (fastrand::u64(..), nix::unistd::geteuid());
        let text = format!(
            "ClusterName=c{name}\nSlurmctldHost=head(127.0.0.1)\nAuthType=auth/{auth}\nSlurmUser={uid}\nMessageTimeout=60\n"
        );
        fs::write(folder.path().join("slurm.conf"), text).unwrap();
        let site = Self { settings: Settings::load(&folder.path().join("slurm.conf")).unwrap(), folder };
        site.write_key(&[1; 32], 0o600);
        site
    }

    fn write_key(&self, secret: &[u8], mode: u32) {
        let path = self.folder.path().join("slurm.key");
        fs::write(&path, secret).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    }

    fn daemon(&self) -> Authenticator {
        Authenticator::for_daemon(&self.settings).unwrap()
    }

    /// A command that has no access to the key.
    fn keyless(&self) -> Authenticator {
        let path = self.folder.path().join("elsewhere/slurm.conf");
        Authenticator::for_command(&Settings { path, ..self.settings.clone() })
    }
}

fn patient_limits() -> Limits {
    Limits { handshake: NEVER, ..Limits::for_this_process() }
}
