//! What is known of one container, in a folder of its own.

use std::fs::{self, File};
use std::path::PathBuf;

use serde_json::{Value, json};
use sluice_model::JobId;

use super::failed;
use crate::console::Failure;
use crate::getopt::Applied;

pub const OCI_VERSION: &str = "1.0.0";
const STATE: &str = "state.json";
/// The anchor holds it for as long as it lives.
const LOCK: &str = "lock";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Creating,
    Created,
    Running,
    Stopped,
}

impl Status {
    pub fn name(self) -> &'static str {
        ["creating", "created", "running", "stopped"][self as usize]
    }
}

pub struct Record {
    pub folder: PathBuf,
    /// The state of the OCI specification, with the job's id.
    pub state: Value,
}

impl Record {
    pub fn folder(root: Option<PathBuf>, id: &str) -> Result<PathBuf, Failure> {
        if id.is_empty() || id.starts_with(['.', '-']) || id.contains('/') {
            return Err(Failure::error(format_args!("{id:?} cannot be a container's id")));
        }
        let own = || {
            std::env::var_os("XDG_RUNTIME_DIR")
                .map_or_else(|| format!("/run/user/{}", nix::unistd::getuid()).into(), PathBuf::from)
        };
        Ok(root.unwrap_or_else(|| own().join("scrun")).join(id))
    }

    pub fn read(folder: PathBuf) -> Result<Self, Failure> {
        let state = fs::read(folder.join(STATE))
            .ok()
            .and_then(|text| serde_json::from_slice(&text).ok())
            .filter(Value::is_object);
        let missing = || {
            Failure::error(format_args!(
                "container {} does not exist",
                folder.file_name().unwrap_or_default().display()
            ))
        };
        Ok(Self { state: state.ok_or_else(missing)?, folder })
    }

    pub fn write(&self) -> Applied {
        let draft = self.folder.join("state.new");
        fs::write(&draft, self.state.to_string())
            .and_then(|()| fs::rename(&draft, self.folder.join(STATE)))
            .map_err(failed)
    }

    pub fn set_status(&mut self, status: Status) -> Applied {
        self.state["status"] = status.name().into();
        self.write()
    }

    pub fn text(&self, key: &str) -> &str {
        self.state[key].as_str().unwrap_or_default()
    }

    pub fn job(&self) -> Option<JobId> {
        self.text("job").parse().ok().map(JobId)
    }

    pub fn hold(&self) -> Result<File, Failure> {
        File::create(self.folder.join(LOCK)).and_then(|file| file.lock().map(|()| file)).map_err(failed)
    }

    pub fn status(&self) -> Status {
        let has_died = File::open(self.folder.join(LOCK)).is_ok_and(|file| file.try_lock_shared().is_ok());
        let noted = [Status::Created, Status::Running].into_iter().find(|status| status.name() == self.text("status"));
        noted.map_or(Status::Creating, |status| if has_died { Status::Stopped } else { status })
    }

    pub fn oci_state(&self) -> Value {
        let (state, status) = (&self.state, self.status());
        let pid = if status == Status::Stopped { &json!(0) } else { &state["pid"] };
        json!({"ociVersion": OCI_VERSION, "id": state["id"], "status": status.name(), "pid": pid, "bundle": state["bundle"], "annotations": state["annotations"]})
    }

    pub fn remove(&self) -> Applied {
        fs::remove_dir_all(&self.folder).map_err(failed)
    }
}
