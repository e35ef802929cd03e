//! `rl_enable`. A request over its user's limit is turned away before anything is done, so it is safe to send again.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use sluice_config::RateLimit;
use sluice_core::{Caller, Role};
use sluice_model::message::{Request, Rpc};
use sluice_model::{Cause, Uid};

use crate::context::{Context, lock};
use crate::rpc;

/// Watches are not counted: a job whose `srun` is slow to attend to it is ended, and each holds a connection, of which
/// a user has only so many.
pub(crate) fn admit(context: &Context, caller: &Caller, request: &Request) -> Result<(), Cause> {
    let Some(limit) = context.snapshot().settings().rate_limit else { return Ok(()) };
    let is_exempt = matches!(caller.role, Role::Root | Role::Node) || matches!(request, Request::Watch(_));
    let Some(kind) = rpc::of_request(request).filter(|_| !is_exempt) else { return Ok(()) };
    match context.buckets.take(caller.uid(), &limit, Instant::now()) {
        Outcome::Admitted => return Ok(()),
        Outcome::Refused => {}
        Outcome::RefusedAloud => {
            let (uid, Rpc(_, name)) = (caller.uid(), kind.into());
            tracing::info!("RPC rate limit exceeded by uid {uid} with {name}, telling to back off");
        }
    }
    Err(Cause::RateLimited)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Admitted,
    Refused,
    /// It is time for a line in the log.
    RefusedAloud,
}

#[derive(Default)]
pub(crate) struct Buckets(Mutex<Table>);

#[derive(Default)]
struct Table {
    buckets: HashMap<Uid, Bucket>,
    last_sweep: Option<Instant>,
}

struct Bucket {
    tokens: u32,
    refilled: Instant,
    last_logged: Option<Instant>,
}

impl Buckets {
    fn take(&self, uid: Uid, limit: &RateLimit, now: Instant) -> Outcome {
        let table = &mut *lock(&self.0);
        if !table.buckets.contains_key(&uid) && !table.make_room(limit, now) {
            return Outcome::Admitted;
        }
        let full = Bucket { tokens: limit.bucket_size, refilled: now, last_logged: None };
        let bucket = table.buckets.entry(uid).or_insert(full);
        if let Some(left) = bucket.refill(limit, now).checked_sub(1) {
            bucket.tokens = left;
            return Outcome::Admitted;
        }
        if limit.log_interval.is_some_and(|interval| bucket.last_logged.is_none_or(|last| now - last >= interval)) {
            bucket.last_logged = Some(now);
            return Outcome::RefusedAloud;
        }
        Outcome::Refused
    }
}

impl Table {
    /// A full bucket is the same as none, so it can go.
    fn make_room(&mut self, limit: &RateLimit, now: Instant) -> bool {
        let may_have_filled = self.last_sweep.is_none_or(|last| now - last >= limit.refill_period);
        if self.buckets.len() >= limit.table_size && may_have_filled {
            self.last_sweep = Some(now);
            self.buckets.retain(|_, bucket| bucket.refill(limit, now) < limit.bucket_size);
            if self.buckets.len() >= limit.table_size {
                tracing::error!("more users are busy than rl_table_size, and the others are not limited");
            }
        }
        self.buckets.len() < limit.table_size
    }
}

impl Bucket {
    /// Returns the tokens that it now holds.
    fn refill(&mut self, limit: &RateLimit, now: Instant) -> u32 {
        let periods = (now - self.refilled).as_nanos() / limit.refill_period.as_nanos();
        let periods = u32::try_from(periods).unwrap_or(u32::MAX);
        self.refilled += limit.refill_period * periods;
        self.tokens = self.tokens.saturating_add(periods.saturating_mul(limit.refill_rate)).min(limit.bucket_size);
        self.tokens
    }
}
