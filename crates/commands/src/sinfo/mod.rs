//! `sinfo`: partitions, and their nodes in groups that look alike.

mod node_columns;
mod options;
mod reservations;
mod rows;
mod state_filter;
mod structured;

use std::collections::HashSet;
use std::ffi::OsString;
use std::process::ExitCode;

use sluice_model::Cause;
use sluice_model::message::{NodeView, PartitionView, Query, Reply};
use sluice_protocol::{Client, ClientError};

use crate::columns::{Format, Layout, Order, Style};
use crate::console::{self, Failure, Output};
use node_columns::CATALOG;
pub use options::TABLE;
use options::{Options, Question};
use rows::Row;

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("sinfo", |out| {
        let options = Options::parse(args)?;
        match options.question {
            Question::Nodes => list(&options, out),
            Question::Letters => write!(out, "{}", CATALOG.letters()),
            Question::Names => write!(out, "{}", CATALOG.names()),
            Question::States => writeln!(out, "{}", state_filter::state_names("\n")),
            Question::Reservations => reservations::list(&options, out),
        }
    })
}

fn list(options: &Options, out: &mut Output) -> Result<(), Failure> {
    let (mut layout, order) = arrangement(options)?;
    let settings = console::settings()?;
    let mut client = Client::new(&settings);
    options.report.repeat(&settings, out, |style, out| {
        let failed = |call| move |error| Failure::plain(format_args!("{call}: {error}"));
        let partitions = fetch_partitions(&mut client, options).map_err(failed("slurm_load_partitions"))?;
        let nodes = fetch_nodes(&mut client, options).map_err(failed("slurm_load_node"))?;
        let plain = partitions.iter().map(|view| view.partition.clone()).collect();
        let rows = order.sort(rows::group(plain, nodes, options, &layout));
        if let Some(wanted) = options.structured {
            return wanted.print(&settings, out, |call| structured::groups(call, rows, partitions, &layout));
        }
        fit(&mut layout, &rows, options, style);
        options.report.print_table(&layout, &rows, style, out)
    })
}

/// As in Slurm, a field that does not exist is no reason to stop.
fn arrangement(options: &Options) -> Result<(Layout<Row>, Order<Row>), Failure> {
    let (format, sort) = (options.format(), options.sort());
    options.report.describe(&format, sort);
    let layout = Layout::parse(&format, &CATALOG)?;
    for field in &layout.unknown {
        match format {
            Format::Letters(_) => console::plain(format_args!("Invalid node format specification: {field}")),
            Format::Names(_) => console::error(format_args!("Invalid job format specification: {field}")),
        }
    }
    let order = Order::parse(&sort.replace("#P", "PartitionOrder").replace('#', ""), &CATALOG);
    for letter in &order.unknown {
        console::error(format_args!("Invalid sort specification: {letter}"));
    }
    Ok((layout, order))
}

/// The fixed layouts make room for the longest partition and node names.
fn fit(layout: &mut Layout<Row>, rows: &[Row], options: &Options, style: &Style) {
    if options.chosen_format().is_none() {
        layout.fit(b'P', rows, style);
        layout.fit(b'N', rows, style);
    }
}

fn fetch_partitions(client: &mut Client, options: &Options) -> Result<Vec<PartitionView>, ClientError> {
    let pick = |reply| if let Reply::Partition(view) = reply { Some(view) } else { None };
    client.collect(Query::Partitions(options.visibility()), pick)
}

/// A name that is no node's matches nothing, where the controller would refuse the whole list.
fn fetch_nodes(client: &mut Client, options: &Options) -> Result<Vec<NodeView>, ClientError> {
    let pick = |reply| if let Reply::Node(node) = reply { Some(*node) } else { None };
    let named = options.nodes.as_ref().map(|nodes| nodes.to_string().into());
    match (client.collect(Query::Nodes(named, options.visibility()), pick), &options.nodes) {
        (Err(ClientError::Refused(refusal)), Some(names)) if refusal.cause == Cause::InvalidNodeName => {
            let names: HashSet<_> = names.iter().collect();
            let mut nodes: Vec<_> = client.collect(Query::Nodes(None, options.visibility()), pick)?;
            nodes.retain(|node| names.contains(node.spec.name.as_str()));
            Ok(nodes)
        }
        (nodes, _) => nodes,
    }
}

#[cfg(test)]
mod tests;
