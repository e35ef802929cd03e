//! `strigger` and `scrontab`.

use sluice_core::Caller;
use sluice_model::message::{Change, NewCrontab};
use sluice_model::{CronEntry, TriggerEvents, TriggerFilter, TriggerRequest};

use super::submission;
use crate::caller;
use crate::faults::{Draw, Promises};

/// The one user who has a table.
const CRON_USER: u32 = 1;

pub(super) fn invent(draw: &mut Draw, promises: &mut Promises) -> (Caller, Change) {
    match draw.number(0..=5) {
        0 => (caller(0), Change::ClearTriggers(TriggerFilter { owner: Some(caller(0).uid()), ..Default::default() })),
        1..=3 => (caller(0), Change::SetTrigger(trigger(draw).into())),
        _ => {
            let mut job = submission::invent(draw, promises);
            job.request.extras_mut().cron = Some(CronEntry { schedule: "*/2 * * * *".into(), lines: 0..=0 });
            let table = NewCrontab { owner: caller(CRON_USER).uid(), text: Some("entry\n".into()), jobs: vec![job] };
            (caller(CRON_USER), Change::SetCrontab(table.into()))
        }
    }
}

pub(in crate::faults) fn without_crontab() -> (Caller, Change) {
    let table = NewCrontab { owner: caller(CRON_USER).uid(), text: None, jobs: Vec::new() };
    (caller(CRON_USER), Change::SetCrontab(table.into()))
}

fn trigger(draw: &mut Draw) -> TriggerRequest {
    let events = TriggerEvents::from_bits_truncate(1 << draw.number(0..=9));
    TriggerRequest {
        events,
        job: (events.intersects(TriggerEvents::OF_JOBS) || draw.one_in(4)).then_some(draw.other_job),
        nodes: None,
        offset: draw.pick(&[-20, 0, 0, 30]),
        program: "/program".into(),
        is_permanent: draw.one_in(2),
    }
}
