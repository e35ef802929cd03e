//! The bits of `job_desc.bitflags`.

use sluice_model::{CoreBinding, JobRequest};

/// Each pair is for yes and for no, as are the next two.
const KILL_INVALID: [u64; 2] = [1, 2];
const BIND_CORES: [u64; 2] = [1 << 4, 1 << 19];
const ONE_TASK_PER_SHARING: [u64; 2] = [1 << 38, 1 << 39];
const SPREAD: u64 = 1 << 8;
const FEWEST_NODES: u64 = 1 << 9;

pub(super) fn of(request: &JobRequest) -> u64 {
    let resources = &request.resources;
    let bit = |[yes, no]: [u64; 2], choice: Option<bool>| choice.map_or(0, |is_so| if is_so { yes } else { no });
    bit(KILL_INVALID, request.kill_on_invalid_dependency)
        + bit(BIND_CORES, resources.gres.core_binding.map(|it| it == CoreBinding::Enforced))
        + bit(ONE_TASK_PER_SHARING, resources.gres.one_task_per_sharing)
        + u64::from(resources.spread) * SPREAD
        + u64::from(resources.use_min_nodes) * FEWEST_NODES
}

/// `None` if the request cannot have just these.
pub(super) fn set(request: &mut JobRequest, bits: u64) -> Option<()> {
    let choice = |[yes, no]: [u64; 2]| (bits & (yes | no) != 0).then_some(bits & yes != 0);
    request.kill_on_invalid_dependency = choice(KILL_INVALID);
    let resources = request.resources.make_mut();
    resources.gres.core_binding =
        choice(BIND_CORES).map(|is_so| if is_so { CoreBinding::Enforced } else { CoreBinding::Disabled });
    resources.gres.one_task_per_sharing = choice(ONE_TASK_PER_SHARING);
    (resources.spread, resources.use_min_nodes) = (bits & SPREAD != 0, bits & FEWEST_NODES != 0);
    (of(request) == bits).then_some(())
}
