//! Writing as the leader: nothing lands unless the epoch key still holds this reign.

use std::time::Duration;

use super::api::{Compare, Op, Outcome, Txn};
use super::client::{Client, PATIENCE};
use super::layout::{Keys, Reign, number};
use super::stream::position_after;
use crate::tenure::{End, HOLD, Moment};
use crate::{Fault, LEADER_SILENCE, Tenure};

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Fence {
    pub client: Client,
    pub keys: Keys,
    pub reign: Reign,
    pub tenure: Tenure,
}

impl Fence {
    pub fn write(&self, ops: Vec<Op>) -> Result<Outcome, Fault> {
        self.txn(Txn { success: ops, ..Txn::default() }, PATIENCE)
    }

    /// The outcome tells of the transaction's own comparisons.
    pub fn txn(&self, mut txn: Txn, patience: Duration) -> Result<Outcome, Fault> {
        if self.tenure.has_ended() {
            return Err(Fault::Deposed);
        }
        txn.compare.push(Compare::holds(self.keys.epoch(), self.reign.value()));
        txn.failure.push(Op::get(self.keys.epoch()));
        let outcome = self.client.txn(txn, patience)?;
        if outcome.succeeded || outcome.shows(&self.keys.epoch(), &self.reign.value()) {
            Ok(outcome)
        } else {
            Err(self.depose())
        }
    }

    /// Adds a piece to the log, with other writes, and returns the new head. It lands once, however often it is sent.
    /// After a failure, nothing but the same piece may be sent for this head.
    pub fn append(&self, head: u64, piece: Vec<u8>, mut success: Vec<Op>) -> Result<u64, Fault> {
        let (key, after) = (self.keys.head(), position_after(head, &piece));
        success.extend([Op::put(self.keys.log(head), piece), Op::put(key.clone(), number(after))]);
        let compare = vec![Compare::holds(key.clone(), number(head))];
        let outcome = self.txn(Txn { compare, success, failure: vec![Op::get(key.clone())] }, PATIENCE)?;
        // Any other head means that etcd has been restored from a snapshot.
        if outcome.succeeded || outcome.shows(&key, &number(after)) { Ok(after) } else { Err(self.depose()) }
    }

    fn depose(&self) -> Fault {
        self.tenure.end(End::Lost);
        Fault::Deposed
    }

    /// They go on until the tenure ends.
    pub fn start_heartbeats(&self) -> Result<(), Fault> {
        let fence = self.clone();
        std::thread::Builder::new().name("heartbeat".into()).spawn(move || {
            let mut was_heard = true;
            while !fence.tenure.has_ended() {
                let sent = Moment::now();
                let beat = Txn { success: vec![Op::put(fence.keys.heartbeat(), Vec::new())], ..Txn::default() };
                let outcome = fence.txn(beat, HOLD);
                match &outcome {
                    Ok(_) => fence.tenure.renew(sent),
                    Err(Fault::Deposed) => break,
                    Err(fault) if was_heard => tracing::error!("cannot confirm that this controller leads: {fault}"),
                    Err(_) => {}
                }
                was_heard = outcome.is_ok();
                if !matches!(outcome, Err(Fault::Unavailable(_))) {
                    std::thread::sleep(HEARTBEAT_INTERVAL.saturating_sub(sent.age()));
                }
            }
        })?;
        Ok(())
    }

    pub fn resign(&self) {
        self.tenure.end(End::Left);
        let vacant = Reign { leader: String::new(), ..self.reign.clone() };
        let compare = vec![Compare::holds(self.keys.epoch(), self.reign.value())];
        let txn = Txn { compare, success: vec![Op::put(self.keys.epoch(), vacant.value())], failure: Vec::new() };
        // If it is not heard, the silence says the same.
        _ = self.client.txn(txn, LEADER_SILENCE);
    }
}
