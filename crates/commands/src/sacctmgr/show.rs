//! `sacctmgr show`, for what is in the registry.

use std::collections::HashMap;

use sluice_model::Timestamp;
use sluice_model::accounting::admin::{Criterion, Listing, Scope};
use sluice_model::message::accounting::{Reply, Request};
use sluice_rest::slurmdb::registry;

use super::clauses::{Criteria, Look, Query, criteria};
use super::commands::{Run, dispatch, row};
use super::fields::{self, Line};
use super::session::Session;
use super::{daemon, events, instances, runaways};
use crate::console::Failure;
use crate::fields::Sheet;
use crate::getopt::Value;
use crate::words::Keyword;

pub const ENTITIES: &[Keyword<Run>] = &[
    row("accounts", 2, "[WithAssoc] [WithCoord]", accounts),
    row("acct", 4, "The same as accounts", accounts),
    row(
        "associations",
        2,
        "[Tree] [WithSubAccounts] [OnlyDefaults] [WOPLimits] [WithRawQOSLevel]",
        |session, words| list(session, words, Listing::Associations, criteria::ASSOCIATIONS),
    ),
    row("clusters", 2, "[WOLimits]", |session, words| list(session, words, Listing::Clusters, criteria::CLUSTERS)),
    row("configuration", 2, "The settings of slurmdbd", daemon::configuration),
    row("events", 1, "[Start=] [End=] [Nodes=] [States=] [All_Time]: when nodes were out of service", events::events),
    row("federation", 1, "Only a heading, as no cluster is in one", |session, words| {
        let query = Query::parse(words, &[Criterion::Name, Criterion::Cluster])?;
        let sheet = sheet(session, &query, "Federation,Cluster,ID%2,Features,FedState")?;
        query.require_no_others().and_then(|()| heading(session, &sheet))
    }),
    row(
        "instances",
        1,
        "[Start=] [End=] [Nodes=] [InstanceId=] [InstanceType=] [Extra=]: cloud machines",
        instances::show,
    ),
    row("problems", 1, "Accounts and users that can run nothing", |session, words| {
        list(session, words, Listing::Problems, criteria::PROBLEMS)
    }),
    row("qos", 1, "Qualities of service", |session, words| list(session, words, Listing::Qos, criteria::QOS)),
    row("reservations", 4, "[Start=] [End=] [Nodes=]: past and present ones", events::reservations),
    row("resource", 4, "[WithClusters]: shared licences", |session, words| {
        list(session, words, Listing::Licences, criteria::LICENCES)
    }),
    row("runawayjobs", 2, "Jobs whose end the history lacks, with an offer to end them", runaways::run),
    row("stats", 1, "[ave_time|total_time]: the daemon's requests", daemon::statistics),
    row("transactions", 1, "[Start=] [End=] [Action=] [Actor=]: the log of edits", transactions),
    row("tres", 3, "Trackable resources", |session, words| list(session, words, Listing::Tres, criteria::TRES)),
    row("txn", 2, "The same as transactions", transactions),
    row("users", 1, "[WithAssoc] [WithCoord]", |session, words| list(session, words, Listing::Users, criteria::USERS)),
    row("wckeys", 1, "Workload characterization keys", |session, words| {
        list(session, words, Listing::Wckeys, criteria::WCKEYS)
    }),
];

const NO_ENTITY: &str = "No valid entity in list command\n\
    Input line must include \"Account\", \"Association\", \"Cluster\", \"Configuration\",\n\
    \"Event\", \"Federation\", \"Problem\", \"QOS\", \"Resource\", \"Reservation\",\n\
    \"RunAwayJobs\", \"Stats\", \"Transaction\", \"TRES\", \"User\", or \"WCKey\"";

pub fn run(session: &mut Session, line: &[Value]) -> Result<(), Failure> {
    dispatch(session, ENTITIES, line, NO_ENTITY)
}

fn accounts(session: &mut Session, words: &[Value]) -> Result<(), Failure> {
    list(session, words, Listing::Accounts, criteria::ACCOUNTS)
}

fn usual_format(listing: Listing, query: &Query) -> String {
    let (scope, look) = (query.selection.scope, query.look);
    let with = |wanted, fields| if scope.contains(wanted) { fields } else { "" };
    let limits = |fields| if look.contains(Look::NO_LIMITS) { "" } else { fields };
    let parts: &[&str] = match listing {
        Listing::Accounts => &[
            "Account,Description,Organization",
            with(
                Scope::ASSOCIATIONS,
                "Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins,\
                 MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS",
            ),
            with(Scope::COORDINATORS, "Coordinators"),
        ],
        Listing::Associations => &[
            "Cluster,Account,User,Partition",
            limits(
                "Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmit,\
                 MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins",
            ),
        ],
        Listing::Clusters => &[
            "Cluster,ControlHost,ControlPort,RPC",
            limits("Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefaultQOS"),
            if look.contains(Look::FEDERATION) { "Federation,ID,Features,FedState" } else { "" },
        ],
        Listing::Licences => &[
            "Name,Server,Type,Count,LastConsumed,Allocated,ServerType",
            with(Scope::CLUSTERS, "Cluster,Allowed"),
            "Flags",
        ],
        Listing::Problems => &["Cluster,Account,User,Problem"],
        Listing::Qos => &[
            "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags%40,UsageThreshold,UsageFactor,GrpTRES",
            "GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU",
            "MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxTRESRunMinsPA%22,MaxTRESRunMinsPU%22,MaxJobsPA,MaxSubmitPA,MinTRES",
        ],
        Listing::Tres => &["Type,Name%15,ID"],
        Listing::Users => &[
            "User,DefaultAccount",
            if look.contains(Look::WCKEYS) { "DefaultWCKey" } else { "" },
            "AdminLevel",
            with(
                Scope::ASSOCIATIONS,
                "Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,\
                 DefaultQOS",
            ),
            with(Scope::COORDINATORS, "Coordinators"),
        ],
        Listing::Wckeys => &["WCKey,Cluster,User"],
    };
    parts.join(",")
}

pub fn sheet(session: &Session, query: &Query, usual_format: &str) -> Result<Sheet<Line>, Failure> {
    let format = if query.format.is_empty() { usual_format.into() } else { query.format.join(",") };
    fields::sheet(&format, query.look, session.options.parting)
}

pub fn heading(session: &mut Session, sheet: &Sheet<Line>) -> Result<(), Failure> {
    if session.options.no_header { Ok(()) } else { sheet.write_heading(session.out) }
}

/// Prints the lines that `line` makes of the replies, as they arrive. A refusal comes without a heading.
pub fn print(
    session: &mut Session,
    query: &Query,
    usual_format: &str,
    request: &Request,
    mut line: impl FnMut(Reply) -> Option<Line>,
) -> Result<(), Failure> {
    let (sheet, no_header) = (sheet(session, query, usual_format)?, session.options.no_header);
    let (_, client, out) = session.parts()?;
    let mut replies = client.ask(request).map_err(Failure::error)?.peekable();
    let refused = |why: String| Failure::error(&why).then(Failure::plain(format_args!(" Error with request: {why}")));
    match replies.peek() {
        Some(Err(error)) => return Err(refused(error.to_string())),
        Some(Ok(Reply::Denied(denial))) => return Err(refused(denial.to_string())),
        _ if no_header => {}
        _ => sheet.write_heading(out)?,
    }
    replies
        .try_for_each(|reply| line(reply.map_err(Failure::error)?).map_or(Ok(()), |line| sheet.write_row(&line, out)))
}

fn lacks_with_assoc(listing: Listing, query: &Query) -> bool {
    use Criterion::{Account, DefaultQos, Id, Parent, Partition, Qos, User};
    let other = match listing {
        Listing::Accounts => User,
        Listing::Users => Account,
        _ => return false,
    };
    !query.selection.scope.contains(Scope::ASSOCIATIONS)
        && [other, Partition, Parent, Qos, DefaultQos, Id].into_iter().any(|it| query.selection.has(it))
}

/// `None` where a table is to be printed. The API has no licences and no problems.
fn print_structured(session: &mut Session, listing: Listing, query: &Query) -> Option<Result<(), Failure>> {
    let (format, query) = (session.options.structured?, registry::Query::from(query.selection.clone()));
    Some(match listing {
        Listing::Accounts => session.print_structured(format, |call| registry::accounts::list(call, query)),
        Listing::Associations => session.print_structured(format, |call| registry::associations::list(call, query)),
        Listing::Clusters => session.print_structured(format, |call| registry::clusters::list(call, query)),
        Listing::Qos => session.print_structured(format, |call| registry::qos::list(call, query)),
        Listing::Tres => session.print_structured(format, |call| registry::kinds::list(call, query)),
        Listing::Users => session.print_structured(format, |call| registry::users::list(call, query)),
        Listing::Wckeys => session.print_structured(format, |call| registry::wckeys::list(call, query)),
        Listing::Licences | Listing::Problems => return None,
    })
}

fn list(session: &mut Session, words: &[Value], listing: Listing, criteria: Criteria) -> Result<(), Failure> {
    let mut query = Query::parse(words, criteria)?;
    query.require_no_others()?;
    query.selection.home = session.cluster()?;
    query.look.set(Look::WCKEYS, session.parts()?.0.enforcement.tracks_wckeys);
    if session.options.with_associations {
        query.selection.scope |= Scope::ASSOCIATIONS;
    }
    let question = "You requested options that are only valid when querying with the withassoc option.\n\
        Are you sure you want to continue?";
    if lacks_with_assoc(listing, &query) && !session.confirm(question)? {
        return writeln!(session.out, "Aborted");
    }
    if let Some(printed) = print_structured(session, listing, &query) {
        return printed;
    }
    let wants_nodes =
        listing == Listing::Clusters && ["NodeCount", "NodeNames", "TRES"].iter().any(|it| query.asks_for(it));
    let hardware = if wants_nodes { registry::clusters::hardware(session.parts()?.1) } else { HashMap::new() };
    let is_tree = query.look.contains(Look::TREE);
    let mut depths = HashMap::<_, usize>::new();
    print(session, &query, &usual_format(listing, &query), &Request::List(listing, query.selection.clone()), |reply| {
        let Reply::Row(row) = reply else { return None };
        let event = row.cluster.as_ref().and_then(|it| hardware.get(&it.name)).cloned();
        let mut line = Line { row: *row, event, ..Line::default() };
        if let Some(it) = line.row.association.as_ref().map(|view| &view.association).filter(|_| is_tree) {
            line.depth = it.parent.and_then(|parent| depths.get(&parent)).map_or(0, |above| above + 1);
            depths.insert(it.id, line.depth);
        }
        Some(line)
    })
}

fn transactions(session: &mut Session, words: &[Value]) -> Result<(), Failure> {
    let mut query = Query::parse(words, criteria::TRANSACTIONS)?;
    let from = query.take_moment("Start")?.unwrap_or_default();
    let until = query.take_moment("End")?.unwrap_or(Timestamp::from_seconds(i64::MAX));
    query.require_no_others()?;
    let with_associations = session.options.with_associations || query.selection.scope.contains(Scope::ASSOCIATIONS);
    let format =
        format!("Time,Action,Actor,Where,Info{}", if with_associations { ",User,Account,Cluster" } else { "" });
    print(session, &query, &format, &Request::Transactions(query.selection.clone(), from, until), |reply| match reply {
        Reply::Transaction(transaction) => Some(Line { transaction: Some(*transaction), ..Line::default() }),
        _ => None,
    })
}
