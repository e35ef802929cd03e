//! `update`, `create` and `delete`. Every argument is checked before anything is sent.

mod job;
mod job_keys;
mod node;
mod partition;
mod reservation;
mod reservation_keys;
mod resize;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::str::FromStr;

use sluice_model::grammar::names;
use sluice_model::{Name, Text};

pub use job_keys::JOB_KEYS;
pub use node::{NODE_KEYS, NODE_STATES};
pub use reservation_keys::{RESERVATION_FLAGS, RESERVATION_KEYS};

use super::session::Session;
use super::words::{Assignment, Keyword};
use crate::console::Failure;
use crate::getopt::Value;

/// Takes the value of the entity's own key, and the other arguments.
type Update = fn(&mut Session, &Value, &[Assignment]) -> Result<(), Failure>;

#[derive(Clone, Copy)]
pub enum Entity {
    Named(Update),
    /// Its key also takes `+=` and `-=`.
    Spared,
}

const RESERVATION: &str = "ReservationName";
const NODE: &str = "NodeName";

/// The first row that any argument names decides, so that `Partition=` beside `JobId=` is a key of the job.
pub const ENTITIES: &[Keyword<Entity>] = &[
    Keyword::acts("JobId", 3, "Jobs, by id", Entity::Named(job::update_by_id)),
    Keyword::acts("JobName", 4, "Jobs, by name and perhaps UserId", Entity::Named(job::update_by_name)),
    Keyword::acts("StepId", 4, "The time limit of a step, or of all steps of a job", Entity::Named(job::update_steps)),
    Keyword::acts(RESERVATION, 3, "A reservation", Entity::Named(reservation::update)),
    Keyword::acts("NodeName", 3, "Nodes", Entity::Named(node::update)),
    Keyword::acts("PartitionName", 3, "A partition", Entity::Named(partition::update)),
    Keyword::acts("Name", 4, "The same as JobName", Entity::Named(job::update_by_name)),
    Keyword::acts("SlurmctldDebug", 2, "How much the controller logs", Entity::Named(super::setup::update_level)),
    Keyword::acts("SuspendExcNodes", 11, "The nodes that power saving leaves on", Entity::Spared),
    Keyword::acts("SuspendExcParts", 11, "The partitions that power saving leaves on", Entity::Spared),
    Keyword::acts("SuspendExcStates", 11, "The states in which power saving leaves a node on", Entity::Spared),
];

/// What can be created and deleted.
const RECORDS: &[Keyword<()>] = &[
    Keyword::acts(RESERVATION, 3, "A reservation", ()),
    Keyword::acts(NODE, 4, "Dynamic nodes", ()),
    Keyword::acts("PartitionName", 3, "A partition", ()),
];

/// Takes the argument that names an entity out of the others. The first two may be `job 7` for `job=7`.
fn split_entity<'a, A: Copy>(
    table: &'a [Keyword<A>],
    args: &[Value],
) -> Option<(&'a Keyword<A>, Assignment, Vec<Assignment>)> {
    let mut assignments: Vec<_> = args.iter().map(Assignment::parse).collect();
    if let ([first, second, ..], [_, name, ..]) = (&mut assignments[..], args)
        && first.value.is_none()
        && second.value.is_none()
    {
        first.value = Some(name.clone());
        assignments.remove(1);
    }
    let named = |row: &'a Keyword<A>| Some((row, assignments.iter().position(|given| row.is_named(&given.key))?));
    let (row, place) = table.iter().find_map(named)?;
    Some((row, assignments.remove(place), assignments))
}

pub fn run(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let (row, entity, others) = split_entity(ENTITIES, args).ok_or_else(|| {
        Failure::plain("No valid entity in update command").then(Failure::plain(
            r#"Input line must include "NodeName", "PartitionName", "Reservation", "JobId", or "SlurmctldDebug""#,
        ))
    })?;
    match row.action()? {
        Entity::Named(update) => update(session, plain_value(&entity)?, &others),
        Entity::Spared => super::power::update_spared(session, &[entity].into_iter().chain(others).collect::<Vec<_>>()),
    }
}

pub fn create(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let invalid = || Failure::error(format_args!("Invalid creation entity: {}", first_word(args)));
    let (row, entity, others) = split_entity(RECORDS, args).ok_or_else(invalid)?;
    match row.name {
        RESERVATION => reservation::create(session, entity.value.as_ref(), &others),
        NODE => node::create(session, plain_value(&entity)?, &others),
        _ => partition::create(session, plain_value(&entity)?, &others),
    }
}

pub fn delete(session: &mut Session, args: &[Value]) -> Result<(), Failure> {
    let invalid = || Failure::plain(format_args!("Invalid deletion entity: {}", first_word(args)));
    let (row, entity, others) = split_entity(RECORDS, args).ok_or_else(invalid)?;
    match plain_value(&entity) {
        Ok(name) if others.is_empty() && row.name == RESERVATION => reservation::delete(session, name, &entity.word),
        Ok(name) if others.is_empty() && row.name == NODE => node::delete(session, name, &entity.word),
        Ok(name) if others.is_empty() => partition::delete(session, name, &entity.word),
        _ => Err(Failure::error("Proper format is 'delete <ENTITY>=<ID>' or 'delete <ENTITY> <ID>'")),
    }
}

fn first_word(args: &[Value]) -> &str {
    args.first().map_or("", |word| word)
}

fn aborted(why: impl Display) -> Failure {
    Failure::plain(format_args!("{why}\nRequest aborted"))
}

fn unsupported(given: &Assignment) -> Failure {
    aborted(format_args!("Update of this parameter is not supported: {}", given.word))
}

fn no_changes() -> Failure {
    Failure::plain("No changes specified")
}

fn value(given: &Assignment) -> Result<&Value, Failure> {
    given.value.as_ref().ok_or_else(|| aborted(format_args!("Invalid input: {}", given.word)))
}

/// The value of a key that takes neither `+=` nor `-=`.
fn plain_value(given: &Assignment) -> Result<&Value, Failure> {
    match given.operator {
        sluice_model::EditOperator::Set => value(given),
        _ => Err(Failure::error(format_args!("Option {} does not accept [+|-]= syntax", given.word))),
    }
}

/// An empty value clears the field, here and in the next two.
fn optional_text(value: &Value) -> Option<Text> {
    (!value.is_empty()).then(|| value.text())
}

fn optional_name(value: &Value) -> Option<Name> {
    (!value.is_empty()).then(|| (**value).into())
}

fn optional<T: FromStr>(value: &Value) -> Result<Option<T>, T::Err> {
    (!value.is_empty()).then(|| value.parse()).transpose()
}
