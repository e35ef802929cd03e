//! The checks that a request passes at submission, and again when it is changed.

use sluice_config::{EnforcePartLimits, Settings};
use sluice_model::accounting::QosFlags;
use sluice_model::grammar::{Constraint, HostList, Licences, NodeDistribution};
use sluice_model::message::Filter;
use sluice_model::{Cause, JobRequest, Name, Origin, Partition, Reason, Refusal, ResourceRequest, Shared, Text, Uid};
use sluice_scheduler::{Misfit, Pool, partition_limit};

use crate::bulk::encoded_size;
use crate::life::last_start;
use crate::{Caller, Cluster, Role};

/// For a name, a comment or a path. Linux's longest path has 4,096 bytes.
const MAX_TEXT_SIZE: usize = 16 << 10;
const MAX_EXTRAS_SIZE: usize = 96 << 10;
const MAX_PARTITIONS: usize = 256;
/// Of a name in a refusal, which may be repeated for each job.
const MAX_QUOTED: usize = 255;

/// When a job has to be one that the partition's nodes could run. A held job is let in, to be mended before release.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fit {
    Now,
    Later,
}

/// Leaves in `request.partitions` those that the job may use.
pub(crate) fn vet(cluster: &Cluster, caller: &Caller, request: &mut JobRequest, fit: Fit) -> Result<(), Refusal> {
    check_texts(request, cluster.settings())?;
    cluster.choose_account(&caller.user, request);
    cluster.admit_to_reservations(&caller.user, request)?;
    let pools = named_pools(cluster, &request.partitions)?;
    cluster.charge(&caller.user, request, &pools)?;
    cluster.vet_label(&caller.user, request)?;
    let buffer =
        request.extras().burst_buffer.as_ref().map(|it| sluice_model::grammar::Megabytes(it.size.div_ceil(1 << 20)));
    if buffer != request.resources.buffer {
        request.resources.make_mut().buffer = buffer;
    }
    check_names(cluster, request)?;
    cluster.vet_features(&caller.user, request)?;
    request.resources.gres.check_names(|name| cluster.settings().gres.knows(name))?;
    request.resources.check_gres_counts()?;
    check_times(cluster, request)?;
    drop_repeated_hosts(cluster, &mut request.resources)?;
    keep_to_site_limits(cluster.settings(), &mut request.resources);

    let mut first_refusal = None;
    let mut open = Vec::new();
    let mut is_any_fit = false;
    for pool in pools {
        let mut access = check_access(&pool.partition, caller, request, cluster.settings());
        if is_enforced(cluster.settings()) {
            access = access.and_then(|()| Ok(cluster.check_partition_lists(request, caller.uid(), pool)?));
        }
        open.extend(access.is_ok().then(|| pool.partition.name.clone()));
        match access.and_then(|()| check_fit(cluster, caller.uid(), request, pool, fit)) {
            Ok(()) => is_any_fit = true,
            Err(refusal) if cluster.settings().enforce_part_limits == EnforcePartLimits::All => return Err(refusal),
            Err(refusal) => first_refusal = first_refusal.or(Some(refusal)),
        }
    }
    request.partitions = open.into();
    first_refusal.filter(|_| !is_any_fit).map_or(Ok(()), Err)
}

pub(crate) fn check_length(what: &str, text: &[u8]) -> Result<(), Refusal> {
    check_size(what, text.len(), MAX_TEXT_SIZE)
}

fn check_size(what: &str, size: usize, limit: usize) -> Result<(), Refusal> {
    if size > limit {
        return Err(Cause::PathTooLong.because(format!("{what} has {size} bytes, and the limit is {limit}")));
    }
    Ok(())
}

pub(super) fn check_origin(origin: &Origin, settings: &Settings) -> Result<(), Refusal> {
    let line = origin.command_line.as_ref().map_or(0, |line| line.len());
    check_size("The command line", line, settings.max_submit_line_size)?;
    check_length("The host name", origin.host.as_bytes())?;
    check_length("The submit directory", &origin.directory)
}

pub(super) fn check_texts(request: &JobRequest, settings: &Settings) -> Result<(), Refusal> {
    let launch = &request.launch;
    let texts = [
        ("The job's name", Some(&request.name)),
        ("The working directory", Some(&launch.work_dir)),
        ("The command", launch.command.as_ref()),
        ("The input file's name", launch.stdin.as_ref()),
        ("The output file's name", launch.stdout.as_ref()),
        ("The error file's name", launch.stderr.as_ref()),
        ("The comment", request.comment.as_ref()),
        ("The admin comment", request.admin_comment.as_ref()),
        ("The extra text", request.extra.as_ref()),
        ("The mail address", request.mail_user.as_ref()),
        ("The network", request.network.as_ref()),
        ("The container's path", request.extras().container.as_ref()),
        ("The container's id", request.extras().container_id.as_ref()),
    ];
    for (what, text) in texts {
        let text = text.map_or(&[][..], Text::as_bytes);
        check_length(what, text)?;
        if text.contains(&0) {
            return Err(Cause::InvalidArgument.because(format!("{what} has a zero byte in it")));
        }
    }
    for (what, name) in [("The account", &request.account), ("The QOS", &request.qos), ("The wckey", &request.wckey)] {
        check_length(what, name.as_deref().unwrap_or_default().as_bytes())?;
    }
    check_resources(&request.resources)?;
    check_size("What the extensions ask for", encoded_size(request.extras()), MAX_EXTRAS_SIZE)?;
    let is_no_name = |name: &Text| name.contains(&0) || name.contains(&b'=');
    if request.extras().control_variables.iter().any(|(name, _)| is_no_name(name)) {
        return Err(Cause::InvalidArgument.because("The name of a SPANK variable has = or a zero byte in it"));
    }
    let arguments = launch.arguments.iter().map(|argument| argument.len() + 1).sum();
    check_size("The list of arguments", arguments, settings.max_submit_line_size)?;
    check_size("The list of limits", launch.inherited.limits.len(), sluice_model::ProcessLimit::ALL.len())?;
    check_origin(&request.origin, settings)?;
    // The address becomes an argument of a program that SlurmUser runs, and `mail` takes these for an option, a pipe or a file.
    if request
        .mail_user
        .as_ref()
        .is_some_and(|addresses| addresses.split(|byte| b", \t\n".contains(byte)).any(is_no_address))
    {
        return Err(Cause::InvalidArgument.because("A mail address cannot begin with -, +, |, / or ."));
    }
    Ok(())
}

/// A client sends these already parsed, and is not believed to have used our parser.
pub(super) fn check_resources(resources: &ResourceRequest) -> Result<(), Refusal> {
    let ResourceRequest { nodes, licences, gres, .. } = resources;
    let sizes = [
        ("The list of node counts", nodes.as_ref().and_then(|count| count.sizes.as_ref()).map(encoded_size)),
        ("The list of GPUs", gres.gpus_per_node.as_ref().map(|typed| typed.len())),
        ("The MCS label", resources.mcs_label.as_ref().map(|label| label.len())),
        ("The binding", gres.binding.as_ref().map(encoded_size)),
    ];
    sizes.into_iter().try_for_each(|(what, size)| check_size(what, size.unwrap_or(0), MAX_TEXT_SIZE))?;
    let Some(licences) = licences else { return Ok(()) };
    // Prologs are given the text, and the scheduler counts on each name coming once.
    let text = licences.to_string();
    check_length("The list of licences", text.as_bytes())?;
    let is_same = |parsed: Licences| (parsed.join, &parsed.items) == (licences.join, &licences.items);
    if text.parse().is_ok_and(is_same) { Ok(()) } else { Err(Cause::InvalidLicences.into()) }
}

fn is_no_address(word: &[u8]) -> bool {
    word.first().is_some_and(|first| b"-+|/.".contains(first))
}

fn named_pools<'a>(cluster: &'a Cluster, names: &[Name]) -> Result<Vec<&'a Pool>, Refusal> {
    let site = cluster.site();
    let find = |name: &Name| {
        site.pool(name)
            .ok_or_else(|| Cause::InvalidPartition.because(format!("invalid partition specified: {name:.MAX_QUOTED$}")))
    };
    let named = match names.len() {
        0 => vec![site.pools.iter().find(|pool| pool.partition.is_default).ok_or(Cause::NoDefaultPartition)?],
        1..=MAX_PARTITIONS => names.iter().map(find).collect::<Result<_, _>>()?,
        _ => return Err(Cause::InvalidPartition.because(format!("A job can name {MAX_PARTITIONS} partitions at most"))),
    };
    let mut pools: Vec<&Pool> = Vec::new();
    for pool in named {
        let alternates = std::iter::successors(Some(pool), |pool| site.pool(pool.partition.alternate.as_ref()?));
        let pool = alternates.take(site.pools.len()).find(|pool| pool.partition.state.accepts_jobs()).unwrap_or(pool);
        if !pools.iter().any(|seen| std::ptr::eq(*seen, pool)) {
            pools.push(pool);
        }
    }
    pools.sort_by_key(|pool| std::cmp::Reverse(pool.partition.priority_tier));
    Ok(pools)
}

/// Nodes, features and licences have to exist.
fn check_names(cluster: &Cluster, request: &JobRequest) -> Result<(), Refusal> {
    let ResourceRequest { required_nodes, excluded_nodes, constraint, prefer, licences, .. } = &*request.resources;
    let site = cluster.site();
    let nodes = |hosts: &Option<_>| hosts.as_ref().map(|hosts| site.inventory.named(hosts)).transpose();
    match (nodes(required_nodes), nodes(excluded_nodes)) {
        (Ok(Some(required)), Ok(Some(excluded))) if !required.is_disjoint(&excluded) => Err(Cause::InvalidNodeName),
        (Ok(_), Ok(_)) => Ok(()),
        _ => Err(Cause::InvalidNodeName),
    }?;
    let is_unknown = |wanted: &Constraint| !wanted.features().all(|feature| site.inventory.knows_feature(feature));
    let lacks = |(name, count): &(Name, u32)| {
        site.licence_total(name).is_none_or(|total| total < *count && !site.settings.allows_missing_licences)
    };
    let faults = [
        (constraint.as_ref().is_some_and(is_unknown), Cause::InvalidFeature),
        (prefer.as_ref().is_some_and(is_unknown), Cause::InvalidPreference),
        (licences.as_ref().is_some_and(|wanted| wanted.items.iter().any(lacks)), Cause::InvalidLicences),
    ];
    first_fault(faults)
}

/// Each pass reads these lists, so they must not be longer than the cluster. Only the arbitrary distribution gives
/// a repeated name a meaning: a task.
fn drop_repeated_hosts(cluster: &Cluster, resources: &mut Shared<ResourceRequest>) -> Result<(), Refusal> {
    let inventory = &cluster.nodes.inventory;
    let without_repeats = |hosts: &Option<HostList>| {
        let (hosts, nodes) = hosts.as_ref().map(|hosts| (hosts, inventory.known(hosts.iter())))?;
        (nodes.count_ones(..) < hosts.len()).then(|| inventory.host_list(&nodes))
    };
    if let Some(excluded) = without_repeats(&resources.excluded_nodes) {
        resources.make_mut().excluded_nodes = Some(excluded);
    }
    let Some(required) = without_repeats(&resources.required_nodes) else { return Ok(()) };
    if resources.distribution.and_then(|distribution| distribution.nodes) != Some(NodeDistribution::Arbitrary) {
        resources.make_mut().required_nodes = Some(required);
    } else if resources.required_nodes.as_ref().map_or(0, HostList::len) / required.len()
        > cluster.settings().max_tasks_per_node as usize
    {
        return Err(Cause::BadTaskCount.into());
    }
    Ok(())
}

/// What the site does not grant is cut down, and no reason to refuse the job.
fn keep_to_site_limits(settings: &Settings, resources: &mut Shared<ResourceRequest>) {
    let mut switches = resources.switches.filter(|limit| limit.leaves > 0);
    switches.iter_mut().for_each(|limit| limit.patience = limit.patience.min(settings.topology.max_switch_wait));
    let set_aside = resources.set_aside.filter(|_| settings.jobs_set_cores_aside);
    if (switches, set_aside) != (resources.switches, resources.set_aside) {
        let resources = resources.make_mut();
        (resources.switches, resources.set_aside) = (switches, set_aside);
    }
}

fn check_times(cluster: &Cluster, request: &JobRequest) -> Result<(), Cause> {
    if request.time_min.zip(request.time_limit).is_some_and(|(least, limit)| least > limit) {
        return Err(Cause::InvalidTimeMin);
    }
    let earliest = request.begin.unwrap_or_default().max(cluster.now);
    if last_start(request).is_some_and(|latest| latest.seconds() < earliest.seconds()) {
        return Err(Cause::InvalidTimeLimit);
    }
    Ok(())
}

/// Otherwise a job that a partition's limits or groups keep out is accepted, and waits.
fn is_enforced(settings: &Settings) -> bool {
    settings.enforce_part_limits != EnforcePartLimits::No
}

fn check_access(
    partition: &Partition,
    caller: &Caller,
    request: &JobRequest,
    settings: &Settings,
) -> Result<(), Refusal> {
    let is_root = caller.uid() == Uid::ROOT;
    let host = &request.origin.host;
    let short_host = host.split('.').next().unwrap_or_default();
    let may_submit_here = partition.alloc_nodes.is_empty()
        || partition.alloc_nodes.iter().any(|name| name == host || &**name == short_host);
    let faults = [
        (!partition.state.accepts_jobs(), Cause::PartitionUnavailable),
        (partition.root_only && caller.role != Role::Root, Cause::AccessDenied),
        (is_root && (partition.disable_root_jobs || settings.disable_root_jobs), Cause::InvalidUser),
        (is_enforced(settings) && !partition.admits_groups_of(&caller.user), Cause::GroupNotPermitted),
        (!may_submit_here || (partition.requires_reservation && request.reservations.is_empty()), Cause::AccessDenied),
    ];
    first_fault(faults)
}

fn check_fit(cluster: &Cluster, user: Uid, request: &JobRequest, pool: &Pool, fit: Fit) -> Result<(), Refusal> {
    let site = cluster.site();
    let shape = site.terms(request, user, pool).shape(&site);
    let longest = Some(pool.partition.max_time).filter(|_| !shape.leeway.contains(QosFlags::PARTITION_TIME_LIMIT));
    let listed = request.resources.required_nodes.as_ref().map(|listed| site.inventory.known(listed.iter()));
    let is_enforced = is_enforced(site.settings);
    let faults = [
        (listed.is_some_and(|listed| !listed.is_subset(&pool.nodes)), Cause::NodesNotInPartition),
        (shape.min_nodes as usize > pool.partition.nodes.len(), Cause::InvalidNodeCount),
        (request.time_limit.zip(longest).is_some_and(|(asked, longest)| asked > longest), Cause::InvalidTimeLimit),
    ];
    first_fault(faults).or_else(|refusal| if is_enforced { Err(refusal) } else { Ok(()) })?;
    match partition_limit(request, &shape) {
        Some(Reason::PartitionTimeLimit) if is_enforced => return Err(Cause::InvalidTimeLimit.into()),
        Some(Reason::PartitionNodeLimit) if is_enforced => return Err(Cause::InvalidNodeCount.into()),
        Some(Reason::MaxMemPerLimit) if is_enforced => return Err(Cause::StepMemory.into()),
        // It waits for the limit or the job to change, and is judged by the nodes then.
        Some(Reason::MaxMemPerLimit) => return Ok(()),
        Some(Reason::PartitionNodeLimit) if shape.demand(None).nodes as usize <= pool.partition.nodes.len() => {
            return Ok(());
        }
        _ if !is_enforced && (fit == Fit::Later || pool.nodes.is_clear()) => return Ok(()),
        _ => {}
    }
    let segment = request.resources.segment;
    if segment.is_some_and(|size| !site.inventory.allows_segments(&pool.partition, shape.min_nodes, size.get())) {
        return Err(Cause::TopologyUnavailable.into());
    }
    site.place_on_idle(&shape, &pool.nodes).map_err(explain)?;
    let Some(reserved) = cluster.confinement(request) else { return Ok(()) };
    site.place_on_idle(&shape, &reserved).map(drop).map_err(|_| match request.resources.required_nodes {
        Some(_) => Cause::NodeConfigUnavailable.because("Problem using reservation"),
        None => Cause::NodeConfigUnavailable.into(),
    })
}

fn explain(misfit: Misfit) -> Refusal {
    let what = match misfit.filter {
        Some(Filter::Cpus) => "CPU count per node",
        Some(Filter::Memory) => "Memory specification",
        Some(Filter::TmpDisk) => "Temporary disk specification",
        Some(Filter::SocketsCoresThreads) => "Socket, core and/or thread specification",
        _ => {
            return Cause::NodeConfigUnavailable.into();
        }
    };
    Cause::NodeConfigUnavailable.because(format!("{what} can not be satisfied"))
}

fn first_fault(faults: impl IntoIterator<Item = (bool, Cause)>) -> Result<(), Refusal> {
    faults.into_iter().find(|(is_fault, _)| *is_fault).map_or(Ok(()), |(_, cause)| Err(cause.into()))
}
