//! When the node runs the site's programs, and what it tells them.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use sluice_config::Programs;
use sluice_model::message::{Report, ScriptLaunch};
use sluice_model::{Environment, StepId, StepNumber, Timestamp};
use tokio::time::sleep;

use super::node::Node;
use super::setup::Setup;
use crate::channel::{Command, Word, Work};
use crate::scripts::SiteScripts;

/// For the health check and `UnkillableStepProgram`.
const TIME_LIMIT: Duration = Duration::from_mins(1);
/// How often to look whether a health check has been configured since.
const WITHOUT_HEALTH_CHECK: Duration = Duration::from_mins(1);

impl Setup {
    pub(super) fn script_variables(&self, mut variables: Environment) -> Environment {
        variables.set("SLURMD_NODENAME", &self.spec.name);
        variables.set_text("SLURM_CONF", self.site.config_file.clone());
        variables
    }
}

/// A run's `Prolog` or `Epilog`, unless the node holds that already.
pub fn launch(node: &Rc<Node>, launch: &ScriptLaunch) {
    if node.state.borrow().steps.contains_key(&launch.step) {
        return;
    }
    let setup = node.setup();
    let configured = &setup.settings.scripts;
    let programs = if launch.step.number == StepNumber::Prolog { &configured.prolog } else { &configured.epilog };
    let mut variables = setup.script_variables(Environment::clone(&launch.variables));
    setup.site.devices.describe_for_scripts(&launch.share.gres, &mut variables);
    let mut scripts = SiteScripts::new(programs, variables);
    scripts.plugstack = Some((setup.site.plugstack.clone(), launch.step.number));
    scripts.takes_turns = configured.flags.serial;
    scripts.host = configured.flags.run_in_job.then(|| launch.owner.clone());
    let share = Some(launch.share.clone())
        .filter(|_| scripts.host.is_some() && !node.enclosures.is_needless(launch.step.run.job));
    node.launch_within(launch.step, scripts.user.uid, Work::SiteScripts(scripts), share);
}

pub async fn tell_of_unkillable(node: &Node, step: StepId) {
    let Some(program) = node.setup().settings.scripts.unkillable_program.clone() else { return };
    let mut variables = Environment::default();
    variables.set_both(["SLURM_JOB_ID", "SLURM_JOBID"], step.run.job);
    variables.set_both(["SLURM_STEP_ID", "SLURM_STEPID"], step.number);
    run(node, "UnkillableStepProgram", &program, variables).await;
}

pub async fn check_health(node: &Node) {
    if let Some(check) = &node.setup().settings.scripts.health_check {
        run(node, "HealthCheckProgram", &check.program, Environment::default()).await;
    }
}

/// One check at a time: a turn that comes while the last still runs is left out.
pub async fn keep_checking_health(node: &Node) -> ! {
    loop {
        let setup = node.setup();
        let Some((check, interval)) =
            setup.settings.scripts.health_check.as_ref().and_then(|check| Some((check, check.interval?)))
        else {
            sleep(WITHOUT_HEALTH_CHECK).await;
            continue;
        };
        let offset = if check.cycle { interval.mul_f64(setup.place_among_nodes()) } else { Duration::ZERO };
        tokio::select! {
            () = sleep(until_next_turn(Timestamp::now(), interval, offset)) => if check.states.is_some() {
                node.report(Report::HealthCheckDue);
                continue;
            },
            () = node.health_check_allowed.notified() => {}
        }
        check_health(node).await;
    }
}

/// Turns go by the calendar, so that all nodes pause a parallel job at the same moment.
fn until_next_turn(now: Timestamp, interval: Duration, offset: Duration) -> Duration {
    let since_first = now.since(Timestamp::from_seconds(0) + offset);
    interval - Duration::from_millis((since_first.as_millis() % interval.as_millis()) as u64)
}

/// Whatever becomes of it is only logged.
async fn run(node: &Node, key: &str, program: &Path, variables: Environment) {
    let setup = node.setup();
    let programs = Programs { patterns: vec![program.into()], time_limit: Some(TIME_LIMIT) };
    if let Err(failure) = run_in_supervisor(node, SiteScripts::new(&programs, setup.script_variables(variables))).await
    {
        tracing::error!("{key}: {failure}");
    }
}

/// `slurmd` reaps every child of its own, so it could not learn how they ended.
pub async fn run_in_supervisor(node: &Node, scripts: SiteScripts) -> Result<String, Box<dyn std::error::Error>> {
    let mut supervisor = node.pool.take(&node.spool, &node.setup().site.config_file).await?;
    supervisor.link.queue(&Command::Run(scripts.into()))?;
    let mut outcome = Ok(String::new());
    loop {
        outcome = match supervisor.link.receive().await? {
            Word::Complaint(complaint) => Err(complaint.into()),
            Word::Printed(output) => Ok(output),
            _ => break,
        };
    }
    node.pool.put(supervisor);
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_have_their_turns_together_unless_they_cycle() {
        let wait = |now, offset| {
            until_next_turn(Timestamp::from_seconds(now), Duration::from_secs(300), Duration::from_secs(offset))
                .as_secs()
        };
        assert_eq!([wait(3010, 0), wait(3299, 0), wait(3300, 0)], [290, 1, 300]);
        assert_eq!([wait(3010, 75), wait(3010, 150), wait(3100, 75)], [65, 140, 275]);
    }
}
