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
use nix::unistd::{Pid, alarm, chdir, getppid, setpgid, setsid};
use sluice_config::Programs;
use sluice_daemon::script;
use sluice_model::{Environment, Gid, JobId, Shared, StepNumber, Text, Uid, User};
use sluice_spank::{Context, Hook, Job, scene};

use crate::channel::Plugstack;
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
    /// The plugins' hook for this step comes first.
    #[n(6)]
    pub plugstack: Option<(Plugstack, StepNumber)>,
    /// With these, there is one program, and its output is wanted.
    #[n(7)]
    pub arguments: Option<Vec<Text>>,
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
            plugstack: None,
            arguments: None,
        }
    }

    /// In a supervisor that has no child. Gives the output that is wanted, or says what went wrong.
    pub fn run(&self, entrance: Entrance) -> Result<String, String> {
        // A daemon that a script starts must not be taken for a process of the supervisor's next step.
        let _ = set_child_subreaper(false);
        let ran = self.launch(entrance).unwrap_or_else(|error| Err(format!("cannot start: {error}")));
        set_child_subreaper(true).map_err(|error| format!("prctl(PR_SET_CHILD_SUBREAPER): {error}")).and(ran)
    }

    fn launch(&self, entrance: Entrance) -> io::Result<Result<String, String>> {
        let turn = self.takes_turns.then(|| File::create(TURN_FILE)).transpose()?;
        turn.iter().try_for_each(File::lock)?;
        let (mut reader, writer) = io::pipe()?;
        let launched =
            Launch { stdout: Sink::Pipe(writer.into()), entrance, ..Launch::new(&self.user) }.start(|| self.work())?;
        let mut printed = Vec::new();
        let _ = reader.read_to_end(&mut printed);
        let printed = String::from_utf8_lossy(&printed).into();
        Ok(match (waitpid(Pid::from_raw(launched.pid), None)?, launched.failure()) {
            (WaitStatus::Exited(_, 0), _) => Ok(printed),
            (_, Some(Failure::File(cause) | Failure::Node(cause))) => Err(cause),
            (WaitStatus::Exited(..), None) => Err(printed),
            (_, None) => Err("the process that ran it was killed".into()),
        })
    }

    fn work(&self) -> u8 {
        let _ = chdir("/");
        // A later step in this session could join the group of a daemon that they leave, and have it killed.
        // A group's leader can start no session.
        let _ = setpgid(Pid::from_raw(0), getppid()).and_then(|()| setsid());
        let ran = self.call_plugins().and_then(|()| self.run_programs().map_err(|failure| failure.to_string()));
        let printed = ran.as_deref().unwrap_or_else(|failure| failure.as_bytes());
        let _ = io::stdout().write_all(printed).and_then(|()| io::stdout().flush());
        ran.is_err().into()
    }

    fn run_programs(&self) -> Result<Vec<u8>, script::Failure> {
        let never = AtomicBool::new(false);
        if let Some((program, arguments)) = self.patterns.first().zip(self.arguments.as_ref()) {
            let mut command = script::command(program.as_path(), &self.variables);
            command.args(arguments.iter().map(Text::as_os_str));
            return script::run_command(command, self.time_limit, &never);
        }
        let patterns = self.patterns.iter().map(|pattern| pattern.as_path().into()).collect();
        script::run(&Programs { patterns, time_limit: self.time_limit }, &self.variables, &never).map(|()| Vec::new())
    }

    /// In the process that then runs the programs.
    fn call_plugins(&self) -> Result<(), String> {
        let Some((plugstack, step)) = &self.plugstack else { return Ok(()) };
        let Some(plugins) = plugstack.load(Context::JobScript)? else { return Ok(()) };
        let number = |name| self.variables.get(name)?.to_string().parse().ok();
        let owner = number("SLURM_JOB_UID").map(Uid).zip(number("SLURM_JOB_GID").map(Gid));
        scene().job = Some(Job { id: JobId(number("SLURM_JOB_ID").unwrap_or(0)), owner, ..Job::default() });
        plugins.adopt_variables(&self.variables);
        // Nothing else would end a hook that hangs.
        self.time_limit.into_iter().for_each(|limit| _ = alarm::set(limit.as_secs().try_into().unwrap_or(u32::MAX)));
        let called = plugins.call(if *step == StepNumber::Prolog { Hook::JobProlog } else { Hook::JobEpilog });
        alarm::cancel();
        let said = || scene().said.iter().map(|(_, line)| format!("{line}; ")).collect::<String>();
        called.map_err(|failure| said() + &failure)
    }
}
