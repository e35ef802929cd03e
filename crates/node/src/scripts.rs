//! The site's programs that run as `SlurmdUser`: `Prolog`, `Epilog`, `HealthCheckProgram` and `UnkillableStepProgram`.
//!
//! A supervisor runs them, so they outlive `slurmd`. It hears nothing from `slurmd` meanwhile: only their time limit
//! ends them.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use minicbor::{Decode, Encode};
use nix::sys::prctl::set_child_subreaper;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{Pid, chdir, getppid, setpgid, setsid};
use sluice_config::Programs;
use sluice_model::{Environment, Shared, Text, User};

use crate::containment::Entrance;
use crate::launcher::{Failure, Launch, Sink, own_user};

/// In the node's spool, as seen from a supervisor's folder.
const TURN_FILE: &str = "../serial";

#[derive(Debug, Encode, Decode)]
pub struct SiteScripts {
    #[n(0)]
    pub user: User,
    #[n(1)]
    patterns: Vec<Text>,
    #[n(2)]
    time_limit: Option<Duration>,
    #[n(3)]
    variables: Environment,
    /// `PrologFlags=Serial`.
    #[n(4)]
    pub takes_turns: bool,
    /// With `PrologFlags=RunInJob`, the owner of the job within whose limits they run.
    #[n(5)]
    pub host: Option<Shared<User>>,
}

impl SiteScripts {
    pub fn new(programs: &Programs, variables: Environment) -> Self {
        Self {
            user: own_user(),
            patterns: programs.patterns.iter().map(|pattern| pattern.as_path().into()).collect(),
            time_limit: programs.time_limit,
            variables,
            takes_turns: false,
            host: None,
        }
    }

    /// In a supervisor that has no child. The error says what went wrong.
    pub fn run(&self, entrance: Entrance) -> Result<(), String> {
        // A daemon that a script starts must not be taken for a process of the supervisor's next step.
        let _ = set_child_subreaper(false);
        let ran = self.launch(entrance).unwrap_or_else(|error| Err(format!("cannot start: {error}")));
        set_child_subreaper(true).map_err(|error| format!("prctl(PR_SET_CHILD_SUBREAPER): {error}")).and(ran)
    }

    fn launch(&self, entrance: Entrance) -> io::Result<Result<(), String>> {
        let turn = self.takes_turns.then(|| File::create(TURN_FILE)).transpose()?;
        turn.iter().try_for_each(File::lock)?;
        let (mut reader, writer) = io::pipe()?;
        let launched =
            Launch { stdout: Sink::Pipe(writer.into()), entrance, ..Launch::new(&self.user) }.start(|| self.work())?;
        let mut complaint = Vec::new();
        let _ = reader.read_to_end(&mut complaint);
        Ok(match (waitpid(Pid::from_raw(launched.pid), None)?, launched.failure()) {
            (WaitStatus::Exited(_, 0), _) => Ok(()),
            (_, Some(Failure::File(cause) | Failure::Node(cause))) => Err(cause),
            (WaitStatus::Exited(..), None) => Err(String::from_utf8_lossy(&complaint).into()),
            (_, None) => Err("the process that ran it was killed".into()),
        })
    }

    fn work(&self) -> u8 {
        let _ = chdir("/");
        // A later step in this session could join the group of a daemon that they leave, and have it killed.
        // A group's leader can start no session.
        let _ = setpgid(Pid::from_raw(0), getppid()).and_then(|()| setsid());
        let patterns = self.patterns.iter().map(|pattern| pattern.as_path().into()).collect();
        let programs = Programs { patterns, time_limit: self.time_limit };
        let Err(failure) = sluice_daemon::script::run(&programs, &self.variables, &AtomicBool::new(false)) else {
            return 0;
        };
        let _ = write!(io::stdout(), "{failure}").and_then(|()| io::stdout().flush());
        1
    }
}
