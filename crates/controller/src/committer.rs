//! Commit, then act: the thread that makes a batch durable, publishes its snapshot, and releases its effects.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use sluice_config::DebugFlag;
use sluice_core::{Cluster, Effect, Note, Output};
use sluice_model::message::{Order, Reply, Rpc, ShutdownScope};
use sluice_model::{Name, Write};
use tokio::sync::oneshot;

use crate::buffers::Stages;
use crate::context::{Context, lock};
use crate::freshness::Touched;
use crate::mail::Postbox;
use crate::node_link::{Delivery, Link};
use crate::scripts::Scripts;

type Outcome = Result<(), sluice_store::Error>;

pub(crate) struct Batch {
    pub output: Output,
    pub snapshot: Arc<Cluster>,
    pub answers: Vec<(oneshot::Sender<Reply>, Reply)>,
    /// One for each `Effect::Welcome`, in the same order.
    pub new_links: Vec<Link>,
    pub has_finished_round: bool,
}

/// The engine's end. One batch is in flight at a time.
pub(crate) struct Committer {
    batches: mpsc::Sender<(Batch, oneshot::Sender<Outcome>)>,
    in_flight: Option<oneshot::Receiver<Outcome>>,
}

impl Committer {
    /// Call it inside the runtime. The thread ends, and closes the nodes' connections, when the `Committer` is dropped.
    pub fn spawn(context: Arc<Context>, postbox: Postbox, scripts: Scripts) -> std::io::Result<(Self, JoinHandle<()>)> {
        let (batches, arriving) = mpsc::channel::<(Batch, oneshot::Sender<Outcome>)>();
        crate::reconfigure::open_scheduler_log(context.snapshot().settings());
        let runtime = tokio::runtime::Handle::current();
        let stages = Stages::new(runtime.clone());
        let mut releaser =
            Releaser { context, postbox, scripts, stages, runtime, links: HashMap::new(), traces_orders: false };
        let thread = std::thread::Builder::new().name("committer".into()).spawn(move || {
            for (batch, done) in arriving {
                _ = done.send(releaser.commit(batch));
            }
        })?;
        Ok((Self { batches, in_flight: None }, thread))
    }

    pub fn is_busy(&self) -> bool {
        self.in_flight.is_some()
    }

    pub fn start(&mut self, batch: Batch) {
        let (done, outcome) = oneshot::channel();
        _ = self.batches.send((batch, done));
        self.in_flight = Some(outcome);
    }

    /// Never returns while no batch is in flight. Cancel-safe.
    pub async fn outcome(&mut self) -> Outcome {
        let Some(in_flight) = &mut self.in_flight else { return std::future::pending().await };
        let outcome = in_flight.await.expect("the committer's thread outlives the engine");
        self.in_flight = None;
        outcome
    }
}

struct Releaser {
    context: Arc<Context>,
    postbox: Postbox,
    scripts: Scripts,
    stages: Stages,
    runtime: tokio::runtime::Handle,
    links: HashMap<Name, Link>,
    traces_orders: bool,
}

impl Releaser {
    fn commit(&mut self, batch: Batch) -> Outcome {
        let touched = Touched::by(&batch);
        let Batch {
            output: Output { writes, history, effects, transitions, .. }, snapshot, answers, new_links, ..
        } = batch;
        if !writes.is_empty() || !history.is_empty() {
            let mut store = lock(&self.context.store);
            let began = std::time::Instant::now();
            // Nodes then register anew, and hear what the store really holds.
            store.commit_with_history(&writes, &history).inspect_err(|_| self.links.clear())?;
            self.context.vitals.time(|it| &mut it.commits, began.elapsed());
            self.context.accounting.note_outbox(store.outbox());
        }
        // The next leader does what is left undone, as after a crash.
        if !self.context.term.outlasts_doubt() {
            return Ok(());
        }
        for write in &writes {
            if let Write::PutBlob(id, content) = write {
                lock(&self.context.blobs).insert(*id, content.clone());
            }
        }
        // Freeing the old snapshot takes time, so it waits until the end, outside the lock.
        self.context.vitals.note_batch(&snapshot);
        let _earlier = self.context.publish(snapshot, Some(transitions));
        self.context.freshness.note(touched);
        let mut new_links = new_links.into_iter();
        self.traces_orders = self.context.snapshot().settings().debugging.flags.has(DebugFlag::Agent);
        for effect in effects {
            self.release(effect, &mut new_links);
        }
        for (answer, reply) in answers {
            _ = answer.send(reply);
        }
        self.context.topics.announce(&writes);
        Ok(())
    }

    fn release(&mut self, effect: Effect, new_links: &mut impl Iterator<Item = Link>) {
        match effect {
            Effect::Order(node, order) => self.deliver(&node, Delivery::Order(order)),
            Effect::Launch(node, launch) => self.deliver(&node, Delivery::Launch(launch)),
            Effect::Welcome(node) => {
                self.links.extend(new_links.next().map(|link| (node.clone(), link)));
                let grant_key = self.context.signer.public_key().to_vec();
                self.deliver(&node, Delivery::Order(Order::Welcome { epoch: self.context.epoch, grant_key }));
            }
            Effect::Disconnect(node) => _ = self.links.remove(&node),
            Effect::Tell(attended, event) => self.context.topics.tell(attended, event),
            Effect::Mail(mail) => self.postbox.post(mail),
            Effect::RunScript(script, variables) => self.scripts.start(script, variables),
            Effect::KillScript(script) => self.scripts.stop(script),
            Effect::ReservationScript(program, name) => crate::reservations::run_script(program, name),
            Effect::Power(call) => crate::power::run(call, self.context.snapshot().settings()),
            Effect::RunTrigger(call) => crate::triggers::run(&self.runtime, call, self.context.snapshot().settings()),
            Effect::StageBuffer(job) => self.stages.start(&self.context, job),
            Effect::DeliverCompletions => self.context.has_completions.notify_one(),
            Effect::Log(note) => {
                tracing::info!("{note}");
                if matches!(note, Note::Submitted(..) | Note::Started(..) | Note::Ended(..)) {
                    sluice_daemon::log_scheduling(note);
                }
            }
            Effect::SettingsChanged(earlier) => {
                let snapshot = self.context.snapshot();
                self.postbox.reconfigure(snapshot.settings());
                self.scripts.reconfigure(snapshot.settings());
                crate::reconfigure::follow(&self.context, &earlier.settings, snapshot.settings());
            }
            Effect::Shutdown(scope) => {
                if scope == ShutdownScope::Cluster {
                    self.links.values().for_each(|link| link.deliver(Delivery::Order(Order::Shutdown)));
                }
                self.context.shutdown.notify_one();
            }
        }
    }

    fn deliver(&self, node: &Name, delivery: Delivery) {
        if let Some(link) = self.links.get(node) {
            if self.traces_orders {
                let Rpc(_, kind) = crate::rpc::of_delivery(&delivery).into();
                tracing::info!("{}: {kind} to {node}", DebugFlag::Agent.label());
            }
            link.deliver(delivery);
        }
    }
}
