//! Creating, changing and deleting reservations.

use std::collections::HashSet;
use std::time::Duration;

use http::Method;
use sluice_model::message::{Change, Reply};
use sluice_model::{EditOperator, Length, ListEdit, Name, ReservationRequest, Run, Support, Timestamp};

use super::reservation_flags::{self, FlagWord};
use super::scope::ReservationName;
use super::{capped, joined, reservations};
use crate::Version::V43;
use crate::shape::{Amount, Csv, Table, object};
use crate::slurm::Done;
use crate::slurmdb::tres::{GivenTres, TresCount};
use crate::{Call, NoParameters, Problem, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    let (one, several) = ("Create a reservation, or change the one of that name", "Create or change reservations");
    routes.add_with_body((Method::POST, "reservation"), "post_reservation", one, post_one).since(V43);
    routes.add_with_body((Method::POST, "reservations/"), "post_reservations", several, post_several).since(V43);
    routes.add(
        (Method::DELETE, "reservation/{reservation_name}"),
        "delete_reservation",
        "Delete a reservation",
        delete,
    );
}

fn delete(call: &mut Call, ReservationName(scope): ReservationName) -> Result<Done, Problem> {
    call.clients.controller.change(Change::DeleteReservation(scope.name))?;
    Ok(Done)
}

fn post_one(call: &mut Call, _: NoParameters, terms: Terms) -> Result<Outcome, Problem> {
    post_several(call, NoParameters, Batch(vec![terms]))
}

/// It stops at the first that is refused, and answers with those before it.
fn post_several(call: &mut Call, _: NoParameters, Batch(batch): Batch) -> Result<Outcome, Problem> {
    if batch.is_empty() {
        return Err(Problem::invalid_query("the request lists no reservation"));
    }
    let mut known: HashSet<Name> = reservations::fetch(call)?.iter().map(|it| it.reservation.name.clone()).collect();
    let mut accepted = Vec::new();
    for mut terms in batch {
        let change =
            if known.contains(&terms.request.name) { Change::UpdateReservation } else { Change::CreateReservation };
        match call.clients.controller.change(change(terms.request.clone().into())) {
            Ok(Reply::ReservationCreated(name)) => terms.request.name = name,
            Ok(_) => {}
            Err(error) => {
                call.fail(Problem::from(error).within(format_args!("reservation \"{}\"", terms.request.name)));
                break;
            }
        }
        known.insert(terms.request.name.clone());
        accepted.push(Accepted(terms));
    }
    Ok(Outcome(accepted))
}

#[derive(Default)]
struct Batch(Vec<Terms>);

object!(takes Batch, "reservation_mod_req", "Reservations to create or change.", |t: &mut Table<(), Batch>| {
    t.takes("reservations", "They are carried out in order", |it, batch| it.0 = batch);
});

#[derive(Default)]
struct Outcome(Vec<Accepted>);

object!(shows Outcome, "openapi_reservation_mod_resp", "What was created or changed.", |t: &mut Table<Outcome>| {
    t.shows_part("reservations", "The requests that were carried out, each with its name", |it| &it.0).required();
});

/// The flags and resources are also kept as they were given, for the answer.
#[derive(Default)]
struct Terms {
    request: ReservationRequest,
    flags: Vec<FlagWord>,
    tres: Vec<TresCount>,
}

struct Accepted(Terms);

type Fields = Table<Accepted, Terms>;

object!(shows Accepted, takes Terms, "reservation_desc_msg", "What a reservation is to be.", |t| {
    access(t);
    times(t);
    extent(t);
});

fn access(t: &mut Fields) {
    const WHO: &str = "Who may use it, or with -, who may not";
    t.shows_part("name", "Its name; a new one without is named after whom it is for", |it| &it.0.request.name)
        .and_takes(|it, name| it.request.name = name);
    t.shows("comment", "A note", |it| it.0.request.comment.clone())
        .and_takes(|it, text| it.request.comment = Some(text));
    t.shows("users", WHO, |it| items(&it.0.request.users)).and_takes(|it, names| it.request.users = edits(names));
    t.shows("accounts", WHO, |it| items(&it.0.request.accounts))
        .and_takes(|it, names| it.request.accounts = edits(names));
    t.shows("groups", "Whose members may use it", |it| items(&it.0.request.groups))
        .and_takes(|it, names| it.request.groups = edits(names));
}

fn times(t: &mut Fields) {
    t.shows("start_time", "When it begins", |it| shown_moment(it.0.request.start))
        .and_takes(|it, seconds| it.request.start = moment(seconds));
    t.shows("end_time", "When it ends", |it| shown_moment(it.0.request.end))
        .and_takes(|it, seconds| it.request.end = moment(seconds));
    t.shows("duration", "How many minutes it lasts", |it| shown_length(it.0.request.length.map(|it| it.1), MINUTE))
        .and_takes(|it, minutes| it.request.length = length(minutes, MINUTE).map(|it| Length(EditOperator::Set, it)));
    t.shows("max_start_delay", "Jobs that need no more seconds of warning than this may borrow it", |it| {
        shown_length(it.0.request.max_start_delay, SECOND)
    })
    .and_takes(|it, seconds| it.request.max_start_delay = length(seconds, SECOND));
    t.shows("purge_completed/time", "With PURGE_COMP, the seconds that it may be without jobs", |it| {
        shown_length(it.0.request.purge_after, SECOND)
    })
    .and_takes(|it, seconds| it.request.purge_after = length(seconds, SECOND));
    t.shows_part("flags", "The flags to set, or with NO_, to clear", |it| &it.0.flags).and_takes(|it, Csv(words)| {
        reservation_flags::apply(&words, &mut it.request);
        it.flags = words;
    });
}

fn extent(t: &mut Fields) {
    t.shows("node_list", "These nodes, or ALL", |it| items(&it.0.request.nodes))
        .and_takes(|it, names| it.request.nodes = edits(names));
    t.shows("node_count", "So many nodes", |it| Amount::from(it.0.request.node_count))
        .and_takes(|it, count: Amount<u32>| it.request.node_count = count.number());
    t.shows("core_count", "So many cores in all", |it| Amount::from(it.0.request.core_count))
        .and_takes(|it, count: Amount<u32>| it.request.core_count = count.number());
    t.shows_part("partition", "Where nodes are chosen", |it| &it.0.request.partition)
        .and_takes(|it, name| it.request.partition = Some(name));
    t.shows_part("features", "What the nodes that are chosen must have", |it| &it.0.request.features)
        .and_takes(|it, text| it.request.features = Some(text));
    t.shows("licenses", "Its licences, each as NAME:COUNT", |it| {
        it.0.request.licences.iter().flat_map(|list| list.split_terminator(',')).map(Name::from).collect::<Vec<_>>()
    })
    .and_takes(|it, licences| it.request.licences = joined(licences));
    t.shows_part("tres", "So much in all of cpu, node, gres or license", |it| &it.0.tres).and_parses(take_tres);
    t.shows_blank::<String>("burst_buffer", "Space in the burst buffer").and_ignores(Support::Refused);
}

fn take_tres(terms: &mut Terms, given: Vec<GivenTres>) -> Result<(), Problem> {
    let mut items = Vec::new();
    for GivenTres { kind, name, id, count } in given {
        let count = count.filter(|_| !kind.is_empty());
        let count = count.ok_or_else(|| Problem::invalid_query("each resource needs its type and its count"))?;
        items.push(if name.is_empty() { format!("{kind}={count}") } else { format!("{kind}/{name}={count}") });
        terms.tres.push(TresCount { kind, name, id: id.unwrap_or_default(), count });
    }
    terms.request.tres = (!items.is_empty()).then(|| items.join(",").into());
    Ok(())
}

fn edits(names: Vec<String>) -> Option<Vec<ListEdit>> {
    joined(names).map(|list| ListEdit::parse_list(EditOperator::Set, &list))
}

fn items(edits: &Option<Vec<ListEdit>>) -> Vec<String> {
    let spell = |ListEdit { operator, name, .. }: &ListEdit| match operator {
        EditOperator::Set => name.to_string(),
        EditOperator::Add => format!("+{name}"),
        EditOperator::Remove => format!("-{name}"),
    };
    edits.iter().flatten().map(spell).collect()
}

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_mins(1);

/// A year stands for no end.
fn length(count: Amount<u32>, unit: Duration) -> Option<Duration> {
    (count != Amount::Unset).then(|| count.number().map_or(Run::UNLIMITED, |count| unit * count))
}

fn shown_length(length: Option<Duration>, unit: Duration) -> Amount<u32> {
    length.map(|length| capped(length.as_secs() / unit.as_secs())).into()
}

/// As in Slurm's answers, 0 is no time at all.
fn moment(seconds: Amount<u64>) -> Option<Timestamp> {
    let seconds = seconds.number().filter(|seconds| *seconds > 0)?;
    Some(Timestamp::from_seconds(seconds.try_into().unwrap_or(i64::MAX)))
}

fn shown_moment(moment: Option<Timestamp>) -> Amount<u64> {
    moment.map_or(Amount::Unset, Amount::time)
}
