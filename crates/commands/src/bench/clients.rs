//! Emulated submitters. Each has one connection with many requests in flight, which costs the machine little.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use sluice_model::Nonce;
use sluice_model::message::{Change, Reply, Request};
use sluice_protocol::ClientError;
use tokio::task::JoinSet;

use super::fleet::Tally;
use super::jobs::Workload;
use super::wire::{Dialler, next_reply};
use crate::console::Failure;

const CONNECTIONS: usize = 8;
/// The most jobs or tasks that one connection submits before it reads the replies.
const BURST: u64 = 256;
/// Under `Pace::AsJobsEnd`, the most jobs that have not ended.
const UNFINISHED: usize = 10_000;

#[derive(Clone)]
pub enum Pace {
    AtOnce,
    AsJobsEnd(Rc<Tally>),
}

struct Plan {
    workload: Rc<Workload>,
    pace: Pace,
    next: Cell<u64>,
    end: Cell<u64>,
    accepted: Cell<u64>,
}

/// They stop when it is dropped.
pub struct Submitters {
    plan: Rc<Plan>,
    tasks: JoinSet<Result<(), ClientError>>,
}

impl Submitters {
    /// The numbers have to make whole arrays.
    pub fn start(dialler: &Dialler, workload: Rc<Workload>, numbers: Range<u64>, pace: Pace) -> Self {
        if let Pace::AsJobsEnd(tally) = &pace {
            tally.room.add_permits(UNFINISHED.saturating_sub(tally.room.available_permits()));
        }
        let (next, end) = (numbers.start.into(), numbers.end.into());
        let plan = Rc::new(Plan { workload, pace, next, end, accepted: Cell::new(0) });
        let mut tasks = JoinSet::new();
        for _ in 0..CONNECTIONS {
            tasks.spawn_local(submit(dialler.clone(), plan.clone()));
        }
        Self { plan, tasks }
    }

    /// How many jobs and tasks the controller has acknowledged, or why it has not.
    pub fn accepted(&mut self) -> Result<u64, Failure> {
        while let Some(ended) = self.tasks.try_join_next() {
            let failure = |error| Failure::error(format_args!("a submission failed: {error}"));
            ended.map_err(Failure::error)?.map_err(failure)?;
        }
        Ok(self.plan.accepted.get())
    }

    /// Returns the first number that no job will get.
    pub fn finish_early(&self) -> u64 {
        self.plan.end.set(self.plan.next.get());
        self.plan.end.get()
    }
}

async fn submit(dialler: Dialler, plan: Rc<Plan>) -> Result<(), ClientError> {
    let (mut receiver, mut sender) = dialler.connect().await?;
    let tasks_each = plan.workload.tasks_each;
    while plan.next.get() < plan.end.get() {
        let numbers = plan.next.get()..plan.end.get().min(plan.next.get() + BURST.div_ceil(tasks_each) * tasks_each);
        let count = numbers.end - numbers.start;
        plan.next.set(numbers.end);
        if let Pace::AsJobsEnd(tally) = &plan.pace
            && let Ok(permits) = tally.room.acquire_many(count as u32).await
        {
            permits.forget();
        }
        let mut keys = Vec::new();
        for number in numbers.step_by(tasks_each as usize) {
            let key = Nonce(fastrand::u128(..).to_be_bytes());
            sender.queue(&Request::Change(key, Change::Submit(plan.workload.submission(number))))?;
            keys.push(key);
        }
        let replies = async {
            for _ in &keys {
                let Reply::Submitted(_) = next_reply(&mut receiver).await? else {
                    return Err(ClientError::unexpected_reply());
                };
            }
            Ok(())
        };
        tokio::try_join!(async { sender.flush().await.map_err(ClientError::from) }, replies)?;
        plan.accepted.set(plan.accepted.get() + count);
        keys.into_iter().try_for_each(|key| sender.queue(&Request::Received(key)))?;
    }
    Ok(sender.flush().await?)
}
