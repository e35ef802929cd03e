//! The dashboard's sign-in links. A link holds a ticket, which `slurmrestd` redeems for a token; so no token is ever
//! in a URL or a browser. Anyone who sees a link in time can redeem it too, so the token is good for little.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use sluice_core::Caller;
use sluice_model::message::{Change, JobVerb, Query, Request, Token};
use sluice_model::{Cause, Nonce, Refusal, Uid};
use sluice_protocol::random_nonce;

use crate::context::{Context, lock};

const TICKET_LIFE: Duration = Duration::from_mins(5);
const SESSION_SECONDS: u32 = 12 * 3600;
/// Past this, each of a user's new tickets ends the oldest.
const MOST_PER_USER: usize = 16;

#[derive(Default)]
pub(crate) struct Tickets(Mutex<BTreeMap<Uid, VecDeque<Ticket>>>);

struct Ticket {
    secret: Nonce,
    token: Token,
    made: Instant,
}

/// Whether the dashboard's token is good for it.
pub(crate) fn allows(request: &Request) -> bool {
    match request {
        Request::Query(query) => {
            use Query::{Accounted, Caller, Jobs, LiveUsage, Overview, Page, Standings, Timeline, WhyJob, WhyNode};
            matches!(query, Accounted | Caller | Jobs(_) | LiveUsage(_) | Standings(_))
                || matches!(query, Overview | Page(_) | Timeline(_) | WhyJob(_) | WhyNode(_))
        }
        Request::Change(_, Change::Control(_, verb)) => {
            matches!(verb, JobVerb::Cancel | JobVerb::UserHold | JobVerb::Release)
        }
        _ => matches!(request, Request::Received(_)),
    }
}

pub(crate) async fn issue(context: &Context, caller: &Caller) -> Result<Nonce, Refusal> {
    let tokens = context.authenticator.tokens().ok_or(Cause::PluginNotLoaded)?;
    let lifespan = context.snapshot().settings().tokens.max_lifespan.unwrap_or(u32::MAX).min(SESSION_SECONDS);
    let token = tokens.issue_for_dashboard(&caller.user, lifespan).await?;
    let (secret, mut all) = (random_nonce(), lock(&context.tickets.0));
    let own = all.entry(caller.uid()).or_default();
    own.drain(..(own.len() + 1).saturating_sub(MOST_PER_USER));
    own.push_back(Ticket { secret, token, made: Instant::now() });
    Ok(secret)
}

impl Tickets {
    pub fn redeem(&self, secret: Nonce) -> Result<Token, Refusal> {
        let mut all = lock(&self.0);
        all.retain(|_, own| {
            own.retain(|ticket| ticket.made.elapsed() < TICKET_LIFE);
            !own.is_empty()
        });
        // As one number, so that the time taken says nothing of how many bytes were right.
        let is_it = |ticket: &Ticket| u128::from_ne_bytes(ticket.secret.0) == u128::from_ne_bytes(secret.0);
        let ticket = all.values_mut().find_map(|own| own.remove(own.iter().position(is_it)?));
        ticket.map(|ticket| ticket.token).ok_or(Cause::AccessDenied.into())
    }
}
