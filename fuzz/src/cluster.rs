//! The cluster that commands talk to: the real core on emulated nodes, and the real accounting service.
//!
//! The core is the same for each input. Accounting keeps what earlier inputs did to it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use minicbor::Encode;
use sluice_accounting::Service;
use sluice_config::{Config, DbdConfig};
use sluice_core::{Caller, Recovery};
use sluice_model::message::{Change, Query, Rank, Reply, Request, Submission, SubmissionKind};
use sluice_model::{Cause, Refusal, Uid};
use sluice_protocol::{Authenticator, Endpoint, Error, Listener, Receiver, Sender};
use sluice_simulator::{Script, World, caller};

const JOBS: &str = "
    sbatch -N2 -n4 -t10 --wrap=true
    sbatch -N4 --exclusive -t5 --wrap=true
    sbatch -H -d afterok:1 --wrap=true
    sbatch --gres=gpu:1 -L solver -t1 --array=1-3%2 --wrap=true";

static CONFIG: LazyLock<Config> = LazyLock::new(|| Config::load(Path::new("/etc/slurm.conf")).unwrap());
static STATE: Mutex<State> = Mutex::new(State { world: None, changes: Vec::new() });
/// Those that submit `JOBS`.
static FIRST_CHANGES: LazyLock<Vec<Change>> = LazyLock::new(|| {
    listen();
    state().world = Some(World::new(CONFIG.clone()));
    crate::commands::run(JOBS.as_bytes());
    state().world = None;
    std::mem::take(&mut state().changes)
});

struct State {
    /// `None` after a panic.
    world: Option<World>,
    changes: Vec<Change>,
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn with_jobs(config: Config) -> World {
    let mut world = World::new(config);
    FIRST_CHANGES.iter().for_each(|change| _ = world.change(&caller(1), change.clone()));
    world
}

/// Lets time pass and the controller restart, and checks the ledger.
pub fn go_on(world: &mut World) {
    world.cluster().audit().unwrap();
    world.pass(Duration::from_secs(70));
    world.crash_controller(Recovery::Everything);
    world.connect_all();
    world.cluster().audit().unwrap();
    for query in [Query::DetailedJobs(Default::default()), Query::Priorities(Default::default()), Query::Reservations] {
        _ = read(world, &caller(0), &query);
    }
}

/// Runs `body` against a cluster that has only `JOBS`.
pub fn afresh(body: impl FnOnce()) {
    LazyLock::force(&FIRST_CHANGES);
    if !std::mem::take(&mut state().changes).is_empty() || state().world.is_none() {
        state().world = Some(with_jobs(CONFIG.clone()));
    }
    body();
    let mut state = state();
    if !state.changes.is_empty() {
        state.world.iter_mut().for_each(go_on);
    }
}

pub fn report(node: &str, report: sluice_model::message::Report) {
    let mut state = state();
    state.changes.push(Change::TakeJobId);
    state.world.iter_mut().for_each(|world| world.report(node, report.clone()));
}

/// Whatever would make a command wait, or reach for a node, is done and then said to be refused.
pub fn answer(caller: &Caller, request: Request) -> Vec<Reply> {
    record("requests", &request);
    let mut state = state();
    let Some(mut world) = state.world.take() else { return vec![Reply::Refused(Cause::NotSupported.into())] };
    let replies = match request {
        Request::Received(_) | Request::Present(_) => Ok(Vec::new()),
        Request::Query(query) => read(&world, caller, &query).map(|replies| [replies, vec![Reply::End]].concat()),
        Request::Change(_, mut change) | Request::KeptChange(_, _, mut change) => {
            let goes_on_elsewhere = match &mut change {
                Change::Submit(submission) => emulate_script(submission).is_none(),
                change => matches!(change, Change::CreateStep(..)),
            };
            state.changes.push(change.clone());
            let reply = world.change(caller, change);
            if goes_on_elsewhere { Err(Cause::NotSupported.into()) } else { Ok(vec![reply]) }
        }
        _ => Err(Cause::NotSupported.into()),
    };
    state.world = Some(world);
    replies.unwrap_or_else(|refusal| vec![Reply::Refused(refusal)])
}

fn emulate_script(submission: &mut Submission) -> Option<()> {
    let SubmissionKind::Batch { script, .. } = &mut submission.kind else { return None };
    *script = Script { seconds: 60, exit_code: 0 }.text();
    Some(())
}

fn read(world: &World, caller: &Caller, query: &Query) -> Result<Vec<Reply>, Refusal> {
    let cluster = world.cluster();
    Ok(match query {
        Query::Ping | Query::Accounted => Vec::new(),
        Query::Caller => vec![Reply::Caller(caller.user.clone())],
        Query::LastUpdate => vec![Reply::LastUpdate(Default::default())],
        Query::Jobs(filter) => cluster.list_jobs(caller, filter)?.map(|job| Reply::Job(job.into())).collect(),
        Query::AbridgedJobs(filter) => cluster.list_jobs_abridged(caller, filter)?.collect(),
        Query::DetailedJobs(filter) => {
            cluster.list_jobs(caller, filter)?.map(|job| Reply::DetailedJob(cluster.in_detail(job).into())).collect()
        }
        Query::Steps(filter) => cluster.list_steps(caller, filter)?.map(|step| Reply::Step(step.into())).collect(),
        Query::Nodes(named, shown) => {
            cluster.list_nodes(caller, named.as_deref(), *shown)?.map(|node| Reply::Node(node.into())).collect()
        }
        Query::Partitions(shown) => {
            cluster.list_partitions(caller, *shown)?.into_iter().map(Reply::Partition).collect()
        }
        Query::Standings(filter) => cluster.list_standings(caller, filter).map(Reply::Standing).collect(),
        Query::Licences => cluster.list_licences().map(Reply::Licence).collect(),
        Query::Reservations => cluster.list_reservations(caller).map(|it| Reply::Reservation(it.into())).collect(),
        Query::Priorities(filter) => {
            cluster.list_priorities(caller, filter)?.map(|view| Reply::Priority(view.into())).collect()
        }
        Query::Forecast(request) => vec![Reply::Forecast(cluster.forecast(caller, (**request).clone())?)],
        _ => return Err(Cause::NotSupported.into()),
    })
}

/// Keeps a message as a seed for the target of that name.
fn record(target: &str, message: &impl Encode<()>) {
    if std::env::var_os("SLUICE_FUZZ_RECORD").is_some() {
        let (bytes, mut hasher) = (minicbor::to_vec(message).unwrap(), DefaultHasher::new());
        // Those of one length mostly differ in a key or a time.
        bytes.len().hash(&mut hasher);
        bytes.iter().take(4).for_each(|byte| byte.hash(&mut hasher));
        _ = fs::create_dir(format!("/{target}"));
        fs::write(format!("/{target}/{:x}", hasher.finish()), bytes).unwrap();
    }
}

fn listen() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (settings, config) = (&CONFIG.settings, DbdConfig::load(Path::new("/etc/slurmdbd.conf")).unwrap());
    let bind = |endpoint| Listener::bind(&endpoint, Authenticator::for_daemon(settings).unwrap()).unwrap();
    let inside = runtime.enter();
    let mut controller = bind(Endpoint::controller(settings));
    let mut slurmdbd = bind(Endpoint::ranked_slurmdbd(&config, Rank::PRIMARY));
    let service = Arc::new(Service::new(config, Uid::ROOT, Some(tokio::sync::mpsc::channel(1).0)));
    runtime.spawn(async move {
        loop {
            let (_, receiver, sender) = controller.accept().await;
            tokio::spawn(converse(receiver, sender));
        }
    });
    runtime.spawn(async move {
        loop {
            let ((asker, receiver, sender), service) = (slurmdbd.accept_asker().await, service.clone());
            tokio::spawn(async move { service.serve(asker, receiver, sender).await });
        }
    });
    drop(inside);
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
}

async fn converse(mut receiver: Receiver, mut sender: Sender) -> Result<(), Error> {
    while let Some(request) = receiver.receive().await? {
        let replies = catch_unwind(AssertUnwindSafe(|| answer(&caller(0), request)));
        for reply in replies.unwrap_or_else(|_| vec![Reply::Refused(Cause::NotSupported.into())]) {
            record("messages", &reply);
            sender.queue(&reply)?;
        }
        sender.flush().await?;
    }
    Ok(())
}
