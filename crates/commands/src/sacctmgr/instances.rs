//! `sacctmgr show instance`: the cloud machines that nodes have run on.

use sluice_model::accounting::admin::Criterion;
use sluice_rest::slurmdb::history::instances::{self, FoundInstance, InstanceSearch};

use super::clauses::Query;
use super::events::{take_list, take_nodes};
use super::fields::time;
use super::session::Session;
use crate::columns::comma_list;
use crate::console::Failure;
use crate::fields::{Field, Sheet, field};
use crate::getopt::Value;
use crate::words::abbreviates;

const FIELDS: &[Field<FoundInstance>] = &[
    field("Cluster", 10, |it| it.cluster.to_string()),
    field("NodeName", -15, |it| it.node.to_string()),
    field("TimeStart", 19, |it| time(Some(it.started))),
    field("TimeEnd", 19, |it| time(it.ended)),
    field("InstanceId", 20, |it| it.instance.id.to_string()),
    field("InstanceType", 20, |it| it.instance.kind.to_string()),
    field("Extra", 20, |it| it.instance.extra.to_string()),
];

/// `Start` and `End` are the manual's names for `TimeStart` and `TimeEnd`.
fn sheet(session: &Session, query: &Query) -> Result<Sheet<FoundInstance>, Failure> {
    let spell_out = |item: &str| {
        let name = item.split('%').next().unwrap_or(item);
        let is_time = abbreviates(name, "Start", 1) || abbreviates(name, "End", 2);
        format!("{}{item},", if is_time { "Time" } else { "" })
    };
    let format: String = match query.format.is_empty() {
        true => FIELDS.iter().map(|field| format!("{},", field.name())).collect(),
        false => query.format.iter().flat_map(|format| comma_list(format)).map(spell_out).collect(),
    };
    Sheet::parse(&format, FIELDS, session.options.parting)
}

pub fn show(session: &mut Session, words: &[Value]) -> Result<(), Failure> {
    let mut query = Query::parse(words, &[Criterion::Cluster])?;
    let search = InstanceSearch {
        clusters: query.selection.values(Criterion::Cluster).iter().map(|name| name.to_lowercase().into()).collect(),
        extras: take_list(&mut query, "Extra", 2),
        ids: take_list(&mut query, "InstanceId", 9),
        kinds: take_list(&mut query, "InstanceType", 9),
        nodes: take_nodes(&mut query)?.unwrap_or_default(),
        start: query.take_moment("Start")?,
        end: query.take_moment("End")?,
    };
    query.require_no_others()?;
    if let Some(format) = session.options.structured {
        return session.print_structured(format, |call| instances::get(call, search));
    }
    let (sheet, request) = (sheet(session, &query)?, search.request(session.parts()?.0));
    let replies = session.replies(&request)?;
    if !session.options.no_header {
        sheet.write_heading(session.out)?;
    }
    replies.into_iter().filter_map(|reply| search.pick(reply)).try_for_each(|it| sheet.write_row(&it, session.out))
}
