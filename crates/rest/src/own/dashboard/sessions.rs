//! Who is signed in. A session's token stays here, so the browser's secret is good only for the dashboard's routes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::json;
use sluice_model::message::{Query, Reply};
use sluice_model::{Name, Nonce};
use sluice_protocol::{Token, random_nonce};

use crate::Status;
use crate::own::{Asked, json_reply};
use crate::server::reply::{Rejection, Response};

const TICKET_HEADER: &str = "X-Sluice-Ticket";
const SESSION_HEADER: &str = "X-Sluice-Session";
/// Past this, each of a user's new sessions ends the oldest. A session ends by itself when its token does.
const MOST_PER_USER: usize = 16;

#[derive(Default)]
pub(in crate::own) struct Sessions(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// Its hash has a random key, so the time of a look-up says nothing of the secrets.
    by_secret: std::collections::HashMap<u128, Session>,
    by_user: BTreeMap<Name, VecDeque<u128>>,
}

#[derive(Clone)]
pub(super) struct Session {
    pub user: Name,
    pub token: Token,
}

fn table<'a>(asked: &Asked<'a>) -> MutexGuard<'a, Table> {
    asked.service.own.sessions.0.lock().unwrap_or_else(PoisonError::into_inner)
}

fn secret_in(asked: &Asked, header: &str) -> Option<u128> {
    u128::from_str_radix(asked.header(header)?, 16).ok()
}

pub(super) fn sign_in(asked: &Asked) -> Result<Response, Rejection> {
    let spent = || Rejection::new(Status::UNAUTHORIZED, "This link has been used, or has expired.");
    let ticket = Nonce(secret_in(asked, TICKET_HEADER).ok_or_else(spent)?.to_be_bytes());
    let pick = |reply| if let Reply::Token(token) = reply { Some(token) } else { None };
    let redeemed = asked.ask_with(None, |clients| Ok(clients.controller.fetch(Query::Redeem(ticket), pick)?));
    let token =
        redeemed.map_err(|rejection| if rejection.status() == Status::FORBIDDEN { spent() } else { rejection })?;
    let (user, _) = asked.ask_with(Some(&token), |clients| Ok(clients.controller.whoami()?))?;

    let secret = u128::from_be_bytes(random_nonce().0);
    let Table { by_secret, by_user } = &mut *table(asked);
    let own = by_user.entry(user.clone()).or_default();
    own.drain(..(own.len() + 1).saturating_sub(MOST_PER_USER)).for_each(|oldest| _ = by_secret.remove(&oldest));
    own.push_back(secret);
    by_secret.insert(secret, Session { user, token });
    json_reply(&json!({ "session": format!("{secret:032x}") }))
}

pub(super) fn of(asked: &Asked) -> Result<Session, Rejection> {
    let session = secret_in(asked, SESSION_HEADER).and_then(|secret| table(asked).by_secret.get(&secret).cloned());
    session.ok_or_else(|| Rejection::new(Status::UNAUTHORIZED, "You are not signed in."))
}

pub(super) fn sign_out(asked: &Asked) -> bool {
    secret_in(asked, SESSION_HEADER).is_some_and(|secret| table(asked).by_secret.remove(&secret).is_some())
}
