//! The programs of `helpers.conf`: they say which features are active, and switch them.

use std::rc::Rc;

use sluice_config::{FeatureHelper, Programs};
use sluice_daemon::script::SEARCH_PATH;
use sluice_model::{Environment, FeatureSwitch, Name, Text};
use tokio::task::spawn_local;

use super::node::Node;
use super::scripts::run_in_supervisor;
use super::setup::Setup;
use crate::scripts::SiteScripts;

fn own(setup: &Setup) -> impl Iterator<Item = &FeatureHelper> {
    setup.helpers.helpers.iter().filter(|helper| helper.serves(&setup.spec.name))
}

async fn run(node: &Node, helper: &FeatureHelper, feature: Option<&Name>) -> Result<String, Text> {
    let setup = node.setup();
    let programs = Programs { patterns: vec![helper.program.clone()], time_limit: Some(setup.helpers.program_time) };
    let mut call = SiteScripts::new(&programs, setup.script_variables(Environment::from_iter([("PATH", SEARCH_PATH)])));
    call.arguments = Some(feature.iter().map(|feature| feature.as_str().into()).collect());
    run_in_supervisor(node, call).await.map_err(|failure| failure.to_string().into())
}

/// For a registration.
pub async fn active(node: &Node) -> Option<Result<Vec<Name>, Text>> {
    let (setup, mut active) = (node.setup(), Vec::new());
    if let Some(failure) = node.state.borrow_mut().failed_switch.take() {
        return Some(Err(failure));
    }
    own(&setup).next()?;
    for helper in own(&setup) {
        let output = match run(node, helper, None).await {
            Ok(output) => output,
            failure => return Some(failure.map(|_| Vec::new())),
        };
        let is_named = |feature: &&Name| output.lines().any(|line| line.trim() == feature.as_str());
        active.extend(helper.features.iter().filter(is_named).cloned());
    }
    Some(Ok(active))
}

/// Runs the helpers, once for each order.
pub fn switch(node: &Rc<Node>, order: FeatureSwitch) {
    if node.state.borrow_mut().last_switch.replace(order.clone()).as_ref() == Some(&order) {
        return;
    }
    let node = Rc::clone(node);
    spawn_local(async move {
        let setup = node.setup();
        for feature in &order.features {
            for helper in own(&setup).filter(|helper| helper.features.contains(feature)) {
                if let Err(failure) = run(&node, helper, Some(feature)).await {
                    node.state.borrow_mut().failed_switch = Some(failure);
                    return node.has_changed.notify_one();
                }
            }
        }
        if order.reboots { super::power::reboot(&node, order.issued) } else { node.has_changed.notify_one() }
    });
}
