//! What `spank_get_item` answers, and the errors of the interface.

use std::ffi::CStr;

use sluice_model::{NO_VAL, SLURM_VERSION, StepNumber, Text};

use crate::Context;
use crate::scene::{Job, Scene, Task};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Error {
    Generic = 3000,
    BadArgument,
    NotTask,
    VariableExists,
    NoVariable,
    NoSpace,
    NotRemote,
    NoSuchTask,
    NotStarted,
    Unavailable,
    NotLocal,
}

impl Error {
    pub fn words(number: i32) -> &'static CStr {
        const WORDS: [&CStr; 11] = [
            c"Generic error",
            c"Bad argument",
            c"Not in task context",
            c"Environment variable exists",
            c"No such environment variable",
            c"Buffer too small",
            c"Valid only in remote context",
            c"Id/PID does not exist on this node",
            c"Lookup by PID requested, but no tasks running",
            c"Item not available from this callback",
            c"Valid only in local or allocator context",
        ];
        let known = usize::try_from(number.wrapping_sub(Self::Generic as i32)).ok().and_then(|at| WORDS.get(at));
        if number == 0 { c"No error" } else { known.copied().unwrap_or(c"Unknown error") }
    }
}

pub(crate) enum Item {
    Short(u16),
    Word(u32),
    Long(u64),
    Text(Text),
    Arguments(Vec<Text>),
    Variables(Vec<Text>),
    Groups(Vec<u32>),
}

/// `item` is its number in `spank.h`, and `key` the pid or the id that some items look up.
pub(crate) fn item(scene: &Scene, item: i32, key: u32) -> Result<Item, Error> {
    let version = |place| SLURM_VERSION.split('.').nth(place).unwrap_or_default();
    let text = |text: &str| Ok(Item::Text(text.into()));
    match (item, scene.context) {
        (20, _) => text(SLURM_VERSION),
        (21..=23, _) => text(version(item as usize - 21)),
        (..0 | 32.., _) => Err(Error::BadArgument),
        (_, Some(Context::Remote))
        | (0..=2 | 30 | 31, Some(Context::JobScript))
        | (0..=4 | 7 | 9 | 10 | 30 | 31, Some(Context::Local)) => {
            of_job(scene, scene.job.as_ref().ok_or(Error::Unavailable)?, item, key)
        }
        (_, Some(Context::Local | Context::Allocator)) => Err(Error::NotRemote),
        _ => Err(Error::Unavailable),
    }
}

fn of_job(scene: &Scene, job: &Job, item: i32, key: u32) -> Result<Item, Error> {
    let (owner, task) = (job.owner.ok_or(Error::Unavailable), scene.task.ok_or(Error::NotTask));
    let find = |is_it: &dyn Fn(&Task) -> bool| job.local_tasks.iter().find(|it| is_it(it)).ok_or(Error::NoSuchTask);
    let by_pid = || match job.local_tasks.iter().any(|it| it.pid.is_some()) {
        true => find(&|it| it.pid == Some(key.cast_signed())),
        false => Err(Error::NotStarted),
    };
    Ok(match item {
        0 => Item::Word(owner?.0.0),
        1 => Item::Word(owner?.1.0),
        2 => Item::Word(job.id.0),
        3 => Item::Word(job.step.map_or(NO_VAL, StepNumber::as_in_slurm)),
        4 => Item::Word(job.nodes),
        5 => Item::Word(job.node),
        6 => Item::Word(job.local_tasks.len() as u32),
        7 => Item::Word(job.tasks),
        8 => Item::Short(job.step_share.0.len().try_into().unwrap_or(u16::MAX)),
        9 => Item::Arguments(job.arguments.clone()),
        10 => {
            Item::Variables(scene.environment.iter().map(|(name, it)| [name, &b"="[..], it].concat().into()).collect())
        }
        11 => Item::Word(task?.local_id),
        12 => Item::Word(task?.rank),
        13 => Item::Word(task?.status.ok_or(Error::NotTask)?.cast_unsigned()),
        14 => Item::Word(task?.pid.unwrap_or(0).cast_unsigned()),
        15 => Item::Word(by_pid()?.rank),
        16 => Item::Word(by_pid()?.local_id),
        17 => Item::Word(find(&|it| it.local_id == key)?.rank),
        18 => Item::Word(find(&|it| it.rank == key)?.local_id),
        19 => Item::Groups(job.groups.iter().map(|group| group.0).collect()),
        24 => Item::Word(job.cpus_per_task),
        25 => Item::Text(job.job_share.0.to_string().into()),
        26 => Item::Long(job.job_share.1.0),
        27 => Item::Text(job.step_share.0.to_string().into()),
        28 => Item::Long(job.step_share.1.0),
        29 => Item::Word(job.restarts),
        30 => Item::Word(job.array_task.map_or(0, |(array, _)| array.0)),
        _ => Item::Word(job.array_task.map_or(NO_VAL, |(_, task)| task)),
    })
}
