//! Slurm's jobs, with their scripts and environments.

use std::collections::HashMap;
use std::time::Duration;

use nix::unistd::{Group, User};
use sluice_model::accounting::{JobRecord, RecordedEnd, RecordedRun, SchedulingFlags};
use sluice_model::grammar::{Megabytes, TaskSet};
use sluice_model::{BlobId, Component, Gid, JobId, MemoryRule, Name, StepStreams, Timestamp, Uid};

use super::source::Line;
use super::{Error, Transfer, codes};
use crate::history::tables::{self, BLOBS, JOBS};

const JOBS_PER_PAGE: usize = 2000;
const TEXTS_PER_PAGE: usize = 32;

type Suspensions = Vec<(Timestamp, Option<Timestamp>)>;

/// What is looked up once for many jobs.
#[derive(Default)]
struct Lookup {
    users: HashMap<u32, Name>,
    groups: HashMap<u32, Name>,
    reservations: HashMap<u32, Name>,
}

#[derive(Clone, Copy, PartialEq)]
enum TextKind {
    Script,
    Environment,
}

/// Slurm too stores each text once, so its number serves for a digest.
fn blob_id(kind: TextKind, index: u64) -> BlobId {
    let mut id = [kind as u8; 32];
    id[..8].copy_from_slice(&index.to_be_bytes());
    BlobId(id)
}

pub(super) fn streams(line: &Line) -> StepStreams {
    StepStreams { stdin: line.text("std_in"), stdout: line.text("std_out"), stderr: line.text("std_err") }
}

pub(super) fn end(line: &Line) -> Option<RecordedEnd> {
    Some(RecordedEnd {
        at: line.time("time_end")?,
        state: codes::job_state(line.number("state")),
        exit: line.count("exit_code").map(codes::exit),
        cancelled_by: line.count("kill_requid").map(Uid),
    })
}

impl Transfer<'_> {
    pub(super) async fn texts(&mut self) -> Result<(), Error> {
        for (kind, what, table, column) in [
            (TextKind::Script, "scripts", "job_script", "batch_script"),
            (TextKind::Environment, "environments", "job_env", "env_vars"),
        ] {
            let mut pages = self.begin(what, table, "hash_inx", TEXTS_PER_PAGE).await?;
            while let Some(lines) = pages.next(self.source).await? {
                let stored = |byte: &u8| if *byte == b'\n' && kind == TextKind::Environment { 0 } else { *byte };
                let rows = lines.iter().flat_map(|line| {
                    let content: Vec<_> = line.text(column).unwrap_or_default().iter().map(stored).collect();
                    tables::blob_rows(self.cluster, blob_id(kind, line.number("hash_inx")), &content)
                });
                let rows = rows.collect();
                self.write(&BLOBS, rows, lines.len()).await?;
            }
            self.progress.end();
        }
        Ok(())
    }

    pub(super) async fn jobs(&mut self) -> Result<(), Error> {
        let (mut lookup, mut unfinished) = (Lookup::default(), 0_u64);
        let mut pages = super::Pages::new(self.table("resv"), "id_resv", JOBS_PER_PAGE);
        while let Some(lines) = pages.next(self.source).await? {
            lookup
                .reservations
                .extend(lines.iter().filter_map(|line| Some((line.id("id_resv")?, line.name("resv_name")?))));
        }
        let (mut pages, suspend_table) =
            (self.begin("jobs", "job", "job_db_inx", JOBS_PER_PAGE).await?, self.table("suspend"));
        while let Some(lines) = pages.next(self.source).await? {
            let mut suspensions = HashMap::<u64, Suspensions>::new();
            for line in self.source.within(&suspend_table, "job_db_inx", pages.range).await? {
                let span = line.time("time_start").map(|start| (start, line.time("time_end")));
                suspensions.entry(line.number("job_db_inx")).or_default().extend(span);
            }
            let mut rows = Vec::new();
            for line in lines.iter().filter(|line| !line.is_deleted()) {
                let job =
                    self.job(line, suspensions.remove(&line.number("job_db_inx")).unwrap_or_default(), &mut lookup);
                unfinished += u64::from(job.end.is_none());
                rows.push(tables::job_row(self.cluster, &job));
            }
            self.write(&JOBS, rows, lines.len()).await?;
        }
        self.progress.end();
        if unfinished > 0 {
            self.progress.warn(&format!(
                "{}: {unfinished} of the jobs had not ended; import again once they have, or end their records with \
                 `sacctmgr show runawayjobs`",
                self.cluster
            ));
        }
        Ok(())
    }

    fn run(&self, line: &Line, mut suspensions: Suspensions, lookup: &Lookup) -> Option<RecordedRun> {
        let paused = Duration::from_secs(line.number("time_suspended"));
        // Slurm may have purged them, and kept only their sum.
        if let Some(end) = line.time("time_end").filter(|_| suspensions.is_empty() && !paused.is_zero()) {
            suspensions.push((end.minus(paused), Some(end)));
        }
        suspensions.sort_unstable();
        Some(RecordedRun {
            started: line.time("time_start")?,
            nodes: line.text("nodelist").unwrap_or_default(),
            allocated: self.ids.tres(line, "tres_alloc"),
            reservation: line.id("id_resv").map(|id| (id, lookup.reservations.get(&id).cloned().unwrap_or_default())),
            flags: SchedulingFlags::from_bits_truncate(line.number::<u32>("flags") >> 1),
            suspensions,
            failed_node: line.name("failed_node"),
        })
    }

    fn job(&self, line: &Line, suspensions: Suspensions, lookup: &mut Lookup) -> JobRecord {
        let (uid, gid): (u32, u32) = (line.number("id_user"), line.number("id_group"));
        let association = self.ids.association(self.cluster, line.number("id_assoc"));
        let payer = association.and_then(|id| self.names.payer_for(id));
        let local_user = || User::from_uid(uid.into()).ok().flatten().map_or(uid.to_string(), |user| user.name).into();
        let local_group =
            || Group::from_gid(gid.into()).ok().flatten().map_or(gid.to_string(), |group| group.name).into();
        let range = codes::tasks(&line.string("array_task_str")).filter(|tasks| !tasks.is_empty());
        let (array, task) = (line.id("id_array_job").map(JobId), line.count("id_array_task").map(TaskSet::single));
        let component = line.id("het_job_id").zip(line.count("het_job_offset"));
        let wckey_id = self.ids.wckeys.get(self.cluster).and_then(|ids| ids.get(&line.number("id_wckey")));
        let blob = |kind, column| line.parsed(column).filter(|index| *index > 0).map(|index| blob_id(kind, index));
        JobRecord {
            key: codes::job_key(line.number("job_db_inx")),
            id: JobId(line.number("id_job")),
            array,
            is_range: array.is_some() && task.is_none(),
            tasks: task.or(range).unwrap_or_default(),
            throttle: line.id("array_max_tasks"),
            component: component.map(|(leader, offset)| Component { leader: JobId(leader), offset, count: offset + 1 }),
            uid: Uid(uid),
            user: (payer.as_ref().map(|payer| payer.user.clone()).filter(|user| !user.is_empty()))
                .unwrap_or_else(|| lookup.users.entry(uid).or_insert_with(local_user).clone()),
            gid: Gid(gid),
            group: lookup.groups.entry(gid).or_insert_with(local_group).clone(),
            association_partition: payer.as_ref().map(|payer| payer.partition.clone()).filter(|it| !it.is_empty()),
            account: line.name("account").or(payer.map(|payer| payer.account)),
            association,
            qos: self.ids.qos.get(&line.number("id_qos")).cloned(),
            requested_qos: line.name("qos_req"),
            wckey: line.name("wckey").map(|name| (wckey_id.copied().unwrap_or(0), name)),
            name: line.text("job_name").unwrap_or_default(),
            partitions: line.list::<String>("partition").into_iter().map(Name::from).collect(),
            requested_reservations: line.list::<String>("resv_req").into_iter().map(Name::from).collect(),
            priority: line.number("priority"),
            submitted: line.time("time_submit").unwrap_or_default(),
            eligible: line.time("time_eligible"),
            time_limit: codes::time_limit(line.number("timelimit")),
            restarts: line.number("restart_cnt"),
            requested: self.ids.tres(line, "tres_req"),
            memory: line.parsed::<u64>("mem_req").filter(|it| *it < u64::MAX - 1).map(|memory| {
                let rule =
                    if memory & codes::MEMORY_IS_PER_CPU == 0 { MemoryRule::PerNode } else { MemoryRule::PerCpu };
                rule(Megabytes(memory & !codes::MEMORY_IS_PER_CPU))
            }),
            constraint: line.text("constraints"),
            licences: line.text("licenses"),
            segment_size: line.id("segment_size"),
            reason: codes::reason(line.number("state_reason_prev")),
            work_dir: line.text("work_dir").unwrap_or_default(),
            submit_line: line.text("submit_line"),
            streams: streams(line),
            script: blob(TextKind::Script, "script_hash_inx"),
            environment: blob(TextKind::Environment, "env_hash_inx"),
            comment: line.text("derived_es"),
            admin_comment: line.text("admin_comment"),
            system_comment: line.text("system_comment"),
            extra: line.text("extra"),
            container: line.text("container"),
            mcs_label: line.text("mcs_label"),
            run: self.run(line, suspensions, lookup),
            end: end(line),
            derived_exit: line.count("derived_ec").map(codes::exit),
        }
    }
}
