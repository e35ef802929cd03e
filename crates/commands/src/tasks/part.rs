//! A component with its grant read, and its place among the others.

use std::collections::HashMap;
use std::io;

use sluice_config::Settings;
use sluice_model::Name;
use sluice_model::message::launch::{Placement, TaskLaunch, TaskLife, WindowSize};
use sluice_model::message::{Grant, NodeAddress};
use sluice_protocol::{Authenticator, Endpoint};

use super::link::Launch;
use super::routes::Routes;
use super::{Component, StepPlan};

pub struct Part<'a> {
    pub component: &'a Component,
    pub grant: Grant,
    pub placement: Placement,
}

impl<'a> Part<'a> {
    pub fn all(plan: &'a StepPlan) -> io::Result<Vec<Self>> {
        let (mut parts, mut next) = (Vec::new(), Placement::default());
        for component in &plan.components {
            let grant: Grant = minicbor::decode(&component.grant.grant).map_err(io::Error::other)?;
            let (tasks, nodes) = (grant.layout.tasks(), grant.layout.nodes.len());
            parts.push(Self { component, grant, placement: next });
            next = Placement {
                ranks_before: next.rank(tasks.try_into().map_err(io::Error::other)?),
                nodes_before: next.node(nodes.try_into().map_err(io::Error::other)?),
                all_tasks: next.all_tasks + tasks,
                all_nodes: 0,
            };
        }
        for Self { placement, .. } in &mut parts {
            (placement.all_tasks, placement.all_nodes) = (next.all_tasks, next.nodes_before);
        }
        Ok(parts)
    }

    pub fn launch(
        &self,
        plan: &StepPlan,
        parts: &[Self],
        routes: &Routes,
        window: Option<WindowSize>,
    ) -> io::Result<Launch> {
        let Component { options, addresses, .. } = self.component;
        let tasks = TaskLaunch {
            programs: self.component.programs.clone(),
            environment: super::variables::for_tasks(plan, parts, self, window),
            work_dir: self.component.work_dir.clone(),
            inherited: self.component.inherited.clone(),
            stdin: routes.stdin.route.clone(),
            stdout: routes.stdout.route.clone(),
            stderr: routes.stderr.route.clone(),
            open_mode: routes.open_mode,
            label: options.label,
            unbuffered: options.unbuffered,
            job_name: self.component.job_name.clone(),
            array_task: self.component.array_task,
            placement: self.placement,
            terminal: window.filter(|_| self.placement.ranks_before == 0),
            life: match (options.wait_for_children, plan.kills_on_bad_exit()) {
                (false, _) => TaskLife::FirstProcess,
                (true, false) => TaskLife::AllProcesses,
                (true, true) => TaskLife::AllUnlessFailed,
            },
            oom_kill_step: plan.kills_on_oom(),
            mpi: plan.options.mpi.map(|protocol| protocol.to_string().into()),
            binding: options.binding.clone(),
            delivery: options.delivery.clone(),
            scripts: options.scripts.clone(),
            sampling_interval: options.sampling_interval,
            container: options.container.clone(),
            profile: options.profile,
            x11: plan.options.x11.as_ref().map(|forwarding| forwarding.nodes),
        };
        Ok(Launch {
            step: self.grant.step,
            grant: self.component.grant.clone(),
            tasks: tasks.into(),
            endpoints: endpoints(&plan.settings, &self.grant, addresses)?,
            width: plan.options.tree_width.unwrap_or(plan.settings.launching.tree_width.get().into()),
            authenticator: Authenticator::for_command(&plan.settings),
        })
    }
}

/// In the order of the layout.
pub fn endpoints(settings: &Settings, grant: &Grant, addresses: &[NodeAddress]) -> io::Result<Vec<Endpoint>> {
    let addresses: HashMap<_, _> = addresses.iter().map(|address| (&address.node, address)).collect();
    let endpoint = |node: &Name| {
        let unknown = || io::Error::other(format!("the controller gave no address for {node}"));
        addresses.get(node).map(|found| Endpoint::node(settings, node, &found.address, found.port)).ok_or_else(unknown)
    };
    grant.layout.nodes.iter().map(|share| endpoint(&share.node)).collect()
}
