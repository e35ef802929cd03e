//! The table of commands. A command runs only with a number of arguments that it takes.

use sluice_model::message::{JobVerb, Visibility};

use super::options::{Options, TABLE};
use super::session::Session;
use super::show::Layout;
use super::words::{self, Keyword};
use super::{cluster, jobs, local, power, setup, show, token, update, write};
use crate::console::Failure;
use crate::getopt::{VERSION, Value};

type Run = fn(&mut Session, &[Value]) -> Result<(), Failure>;

#[derive(Clone, Copy)]
pub enum Command {
    /// Changes an option for the commands that follow.
    Set(fn(&mut Options)),
    /// Takes from so many arguments up to so many, or any number more.
    Run(usize, Option<usize>, Run),
}

const fn set(name: &'static str, shortest: usize, help: &'static str, set: fn(&mut Options)) -> Keyword<Command> {
    Keyword::acts(name, shortest, help, Command::Set(set))
}

const fn command(
    (name, shortest): (&'static str, usize),
    (fewest, most): (usize, Option<usize>),
    help: &'static str,
    run: Run,
) -> Keyword<Command> {
    Keyword::acts(name, shortest, help, Command::Run(fewest, most, run))
}

const NONE: (usize, Option<usize>) = (0, Some(0));
const MAYBE_ONE: (usize, Option<usize>) = (0, Some(1));
const ONE: (usize, Option<usize>) = (1, Some(1));
const SOME: (usize, Option<usize>) = (1, None);

pub const COMMANDS: &[Keyword<Command>] = &[
    set("all", 2, "Include hidden partitions and their jobs", |o| o.visibility = Visibility::All),
    command(("cancel_reboot", 3), ONE, "NODES: call off a reboot", power::cancel_reboot),
    command(("cluster", 2), MAYBE_ONE, "[NAME]: choose the cluster, which has to be this one", |session, args| {
        session.options.cluster = args.first().cloned();
        session.cluster().map(drop)
    }),
    command(("completing", 2), NONE, "List the jobs that are ending, and the nodes they wait for", jobs::completing),
    command(("create", 2), SOME, "PartitionName=, NodeName= or ReservationName=, then KEY=VALUE...", update::create),
    set("details", 1, "Show more, such as a job's CPUs on each node", |o| o.details = true),
    command(("delete", 3), (1, Some(2)), "PartitionName=, NodeName= or ReservationName=: remove it", update::delete),
    command(("errnumstr", 2), ONE, "NUMBER: print what an error number means", cluster::error_text),
    command(("exit", 2), NONE, "Stop reading commands", quit),
    command(("fsdampeningfactor", 3), ONE, "FACTOR: set the fair-share dampening", setup::set_dampening),
    command(("getaddrs", 8), ONE, "NODES: print the address of each node's daemon", cluster::addresses),
    command(("help", 2), NONE, "Print this help", |session, _| write!(session.out, "{}", TABLE.help())),
    set("hide", 2, "Leave out hidden partitions and their jobs", |o| o.visibility = Visibility::Usual),
    command(("hold", 4), SOME, "JOBS or JobName=NAME: keep jobs from starting", |session, args| {
        jobs::control(session, args, JobVerb::Hold)
    }),
    command(("holdu", 5), SOME, "The same as uhold", user_hold),
    command(("listpids", 1), (0, Some(2)), "[JOB[.STEP] [NODE]]: list job processes on this machine", local::pids),
    command(("listjobs", 5), MAYBE_ONE, "[NODE]: list the jobs on this machine", local::jobs),
    command(("liststeps", 5), MAYBE_ONE, "[NODE]: list the steps on this machine", local::steps),
    command(("notify", 1), (2, None), "JOB MESSAGE: write to a job's standard error", jobs::notify),
    set("oneliner", 1, "Print each record on one line", |o| o.layout = Layout::OneLine),
    command(("pidinfo", 3), ONE, "PID: print a process's job and when it ends", local::pid_info),
    command(("ping", 3), NONE, "Say whether the controllers answer", |session, _| cluster::ping(session)),
    command(("power", 2), SOME, "up|down [asap|force] NODES [Reason=TEXT]: switch nodes on or off", power::power),
    set("quiet", 4, "Fail without a message when the controller refuses", |o| o.quiet = true),
    command(("quit", 4), NONE, "Stop reading commands", quit),
    command(
        ("reboot_nodes", 3),
        (0, Some(4)),
        "[asap] [NextState=RESUME|DOWN] [Reason=TEXT] NODES: reboot when idle",
        power::reboot,
    ),
    command(("reconfigure", 3), NONE, "Have the daemons read the configuration again", setup::reconfigure),
    command(("release", 3), SOME, "JOBS or JobName=NAME: lift a hold", |session, args| {
        jobs::control(session, args, JobVerb::Release)
    }),
    command(("requeue", 3), SOME, "[Incomplete] JOBS: put batch jobs back in the queue", jobs::requeue),
    command(("requeuehold", 8), SOME, "[Incomplete] [State=SpecialExit] JOBS: requeue and hold", jobs::requeue_hold),
    command(("resume", 3), SOME, "JOBS: let suspended jobs run on", |session, args| {
        jobs::control(session, args, JobVerb::Resume)
    }),
    command(("schedloglevel", 3), ONE, "LEVEL: turn the scheduler's log on or off", setup::set_scheduler_log),
    command(("setdebug", 3), (1, Some(2)), "LEVEL [nodes=NODES]: set how much a daemon logs", setup::set_level),
    command(("setdebugflags", 9), SOME, "+FLAG or -FLAG... [nodes=NODES]: set what a daemon logs", setup::set_flags),
    command(("show", 3), SOME, "ENTITY [ID]: print records, of the entities below", show::run),
    command(("shutdown", 8), MAYBE_ONE, "[slurmctld]: stop all daemons, or only the controller", cluster::shutdown),
    command(("suspend", 2), SOME, "JOBS: stop running jobs and lend out their CPUs", |session, args| {
        jobs::control(session, args, JobVerb::Suspend)
    }),
    command(("takeover", 8), (0, None), "[INDEX]: have a backup controller take over", super::backups::take_over),
    command(("token", 3), (0, None), "[lifespan=SECONDS] [username=USER]: print a token for the REST API", token::run),
    command(("top", 3), ONE, "JOBS: move jobs ahead of their owner's others", jobs::top),
    command(("update", 1), SOME, "JobId=, StepId=, NodeName= or PartitionName=, then KEY=VALUE...", update::run),
    command(("uhold", 2), SOME, "JOBS or JobName=NAME: place a hold that the owner may lift", user_hold),
    set("verbose", 4, "Undo quiet", |o| o.quiet = false),
    command(("version", 4), NONE, "Print the release of Slurm that this stands in for", |session, _| {
        writeln!(session.out, "{VERSION}")
    }),
    command(("wait_job", 2), ONE, "JOB: succeed once a started job's nodes are ready", jobs::wait),
    command(("write", 5), (1, Some(3)), "batch_script JOB [FILE or -], or config [FILE]", write::run),
];

fn quit(session: &mut Session, _: &[Value]) -> Result<(), Failure> {
    session.has_quit = true;
    Ok(())
}

fn user_hold(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    jobs::control(session, args, JobVerb::UserHold)
}

pub fn run(session: &mut Session, line: &[Value]) -> Result<(), Failure> {
    let Some((typed, args)) = line.split_first() else { return Ok(()) };
    let unknown = || Failure::plain(format_args!("invalid keyword: {typed}"));
    let miscounted = |how| Err(Failure::plain(format_args!("too {how} arguments for keyword:{typed}")));
    let row = words::find(COMMANDS, typed).ok_or_else(unknown)?;
    match row.action()? {
        Command::Set(set) if args.is_empty() => {
            set(&mut session.options);
            Ok(())
        }
        Command::Run(..) if args.is_empty() && matches!(row.name, "create" | "delete" | "update") => {
            Err(Failure::plain(format_args!("too few arguments for {typed} keyword")))
        }
        Command::Run(fewest, ..) if args.len() < fewest => miscounted("few"),
        Command::Run(_, most, run) if most.is_none_or(|most| args.len() <= most) => run(session, args),
        _ => miscounted("many"),
    }
}

pub fn help() -> String {
    format!(
        "Commands, which may be shortened and in any case:\n{}\nEntities of show:\n{}\n\
         Keys of update JobId=:\n{}\nKeys of update NodeName=:\n{}\nStates of a node:\n{}\n\
         A partition takes the keys of its line in slurm.conf. On the input, !! repeats the last command.\n",
        words::help(COMMANDS),
        words::help(show::ENTITIES),
        words::help(update::JOB_KEYS),
        words::help(update::NODE_KEYS),
        words::help(update::NODE_STATES),
    )
}
