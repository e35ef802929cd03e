//! The routes that are not about jobs, and the layouts that only `sinfo` and `scontrol` print.

pub mod diag;
pub mod licences;
pub mod local;
pub mod node_groups;
mod node_state;
mod node_update;
pub mod nodes;
pub mod partitions;
pub mod ping;
mod reservation_flags;
mod reservation_update;
pub mod reservations;
mod scope;
pub mod shares;

use std::marker::PhantomData;

use http::Method;
use sluice_model::message::{Query, Reply};
use sluice_model::{Name, Uid};
use sluice_protocol::ClientError;

use super::Done;
use crate::shape::{Book, Data, Described};
use crate::{Call, NoParameters, Problem, Routes, Status, Version, people};

pub fn add_routes(routes: &mut Routes) {
    routes.add((Method::GET, "ping/"), "get_ping", "Ask whether each controller answers", |call, NoParameters| {
        ping::ask(call)
    });
    routes.add((Method::GET, "diag/"), "get_diag", "Show the controller's statistics", |call, NoParameters| {
        diag::ask(call)
    });
    routes.add((Method::GET, "reconfigure/"), "get_reconfigure", "Read the configuration again", reconfigure);
    licences::add_routes(routes);
    shares::add_routes(routes);
    nodes::add_routes(routes);
    node_update::add_routes(routes);
    partitions::add_routes(routes);
    reservations::add_routes(routes);
    reservation_update::add_routes(routes);
}

fn reconfigure(call: &mut Call, _: NoParameters) -> Result<Done, Problem> {
    call.clients.controller.collect::<(), ()>(Query::Reconfigure, |_| None)?;
    Ok(Done)
}

/// Slurm reports an unknown node or reservation in `errors` alone.
fn absent(noun: &str, name: &Name) -> Problem {
    Problem::new(Status::OK, 0, "No error", format_args!("there is no {noun} {name}"))
}

/// The controller's replies as they arrive, each of which has to be of the kind that `pick` takes.
fn replies<T>(
    call: &mut Call,
    query: Query,
    pick: fn(Reply) -> Option<T>,
) -> Result<impl Iterator<Item = Result<T, Problem>> + use<T>, Problem> {
    let replies = call.clients.controller.query(query)?.detach();
    Ok(replies.map(move |reply| Ok(pick(reply?).ok_or_else(ClientError::unexpected_reply)?)))
}

/// The number stands in for a name that this machine does not know.
fn user_name(uid: Uid) -> Name {
    people::user_name(uid).unwrap_or_else(|| uid.to_string().into())
}

/// A list in a request, as a command would be given it. An empty list changes nothing, where an empty string clears.
fn joined(items: Vec<String>) -> Option<Name> {
    (!items.is_empty()).then(|| items.join(",").into())
}

/// For the fields that have only 32 bits.
fn capped(number: impl TryInto<u32>) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

/// A field that Slurm has given up. It keeps its place in the schema, and is shown as `{}`.
struct Retired<T>(PhantomData<T>);

impl<T: Described> Described for Retired<T> {
    fn schema(book: &mut Book) -> serde_json::Value {
        T::schema(book)
    }

    fn blank(_: Version) -> Data {
        Data::Object(Vec::new())
    }
}
