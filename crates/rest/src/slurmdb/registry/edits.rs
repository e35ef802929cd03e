//! Sends an edit, and puts its refusal in the API's terms.

use std::fmt::Display;

use sluice_model::accounting::admin::announce::place;
use sluice_model::accounting::admin::{Action, Commitment, Denial, Edit, Effect, Put, Subject};
use sluice_model::message::accounting::{Reply, Request};
use sluice_model::{Cause, Name};
use sluice_protocol::AccountingError;

use super::listings::home;
use crate::shape::{Table, object};
use crate::{Call, Problem, Status};

#[derive(Default)]
pub struct Done;

object!(shows Done, "openapi_resp", "Says only how the request went.", |_: &mut Table<Done>| {});

pub fn denied(denial: &Denial) -> Problem {
    let failed =
        |number, error: &dyn Display, why: &str| Problem::new(Status::INTERNAL_SERVER_ERROR, number, error, why);
    let why = denial.to_string();
    let caused_by = |cause: Cause| failed(cause.number().cast_signed(), &cause, &why);
    match denial {
        Denial::NotPermitted | Denial::AboveParent => caused_by(Cause::AccessDenied),
        Denial::UnknownQos(..)
        | Denial::PreemptionLoop
        | Denial::DefaultQosOutOfReach(_)
        | Denial::RemovesDefaultQos(_) => caused_by(Cause::InvalidQos),
        Denial::UnknownTres(_) => caused_by(Cause::InvalidTres),
        Denial::UnknownAccount(_) => caused_by(Cause::InvalidAccount),
        Denial::UnknownParent(..) => failed(2046, &"Invalid parent account specified", &why),
        Denial::JobsRunning(jobs) => {
            let ids: Vec<_> = jobs.iter().map(|(job, _)| job.to_string()).collect();
            failed(7001, denial, &format!("these jobs are in the way: {}", ids.join(",")))
        }
        Denial::RemovesDefaultAccount(defaults) => {
            let places: Vec<_> = defaults.iter().map(|it| place(it, 0, 0).trim_end().to_owned()).collect();
            failed(7009, denial, &format!("these are defaults: {}", places.join("; ")))
        }
        _ => Problem::invalid_query(why),
    }
}

pub fn missing(field: &str) -> Problem {
    let description = format_args!("the field '{field}' is required");
    Problem::new(Status::INTERNAL_SERVER_ERROR, 9200, "Unable to resolve path", description)
}

pub fn required(name: Name, field: &str) -> Result<Name, Problem> {
    if name.is_empty() { Err(missing(field)) } else { Ok(name) }
}

pub fn unchanged(description: impl Display) -> Problem {
    Problem::new(Status::NOT_MODIFIED, 1900, "Data has not changed since time specified", description)
}

/// The effects, and their seal.
pub fn send(call: &mut Call, edit: Edit, commitment: Commitment) -> Result<(Vec<Effect>, u64), Problem> {
    let replies: Vec<_> = call.clients.accounting.collect(&Request::Edit(edit.into(), commitment), Some)?;
    let mut effects = Vec::new();
    for reply in replies {
        match reply {
            Reply::Effect(effect) => effects.push(*effect),
            Reply::Sealed(seal) => return Ok((effects, seal)),
            Reply::Denied(denial) => return Err(denied(&denial)),
            _ => break,
        }
    }
    Err(AccountingError::unexpected_reply().into())
}

pub fn perform(call: &mut Call, edit: Edit) -> Result<Vec<Effect>, Problem> {
    Ok(send(call, edit, Commitment::Immediate)?.0)
}

/// What `line` makes of the entries that the edit removed.
pub fn remove(call: &mut Call, edit: Edit, line: fn(&Subject) -> Option<String>) -> Result<Vec<String>, Problem> {
    let effects = perform(call, edit)?;
    Ok(effects.iter().filter(|it| it.action == Action::Removed).filter_map(|it| line(&it.subject)).collect())
}

pub fn some_removed(lines: Vec<String>) -> Result<Vec<String>, Problem> {
    if lines.is_empty() { Err(unchanged("nothing matches, so nothing was deleted")) } else { Ok(lines) }
}

/// One item of a posted list. One that is marked as deleted stays so.
pub trait Posted {
    fn add_to(self, entries: &mut Vec<Put>) -> Result<(), Problem>;
}

pub fn gather(items: Vec<impl Posted>, entries: &mut Vec<Put>) -> Result<(), Problem> {
    items.into_iter().try_for_each(|item| item.add_to(entries))
}

pub fn post(call: &mut Call, items: Vec<impl Posted>) -> Result<Done, Problem> {
    let mut entries = Vec::new();
    gather(items, &mut entries)?;
    put(call, entries)
}

pub fn put(call: &mut Call, entries: Vec<Put>) -> Result<Done, Problem> {
    let edit = Edit::Put(home(call), entries);
    for effect in perform(call, edit)? {
        if let (Action::Skipped, Subject::User(user)) = (effect.action, effect.subject) {
            call.warn(format_args!("user {user} has no association with the default account given, so it is not set"));
        }
    }
    Ok(Done)
}
