//! The fields of `sacct`.

use std::sync::LazyLock;

use sluice_model::Measure::*;
use sluice_model::{Exit, TresKind};

use super::row::{Row, clock, or_blank};
use crate::fields::{Field, field};
use crate::usage::Statistic::*;
use crate::usage::{ListsUsage, Prefix, requested_frequency};

pub const DEFAULT_FORMAT: &str = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
pub const BRIEF_FORMAT: &str = "JobID,State,ExitCode";
pub const LONG_FORMAT: &str = "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,\
    MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,\
    AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,\
    MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,\
    ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,\
    TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,\
    TRESUsageOutAve,TRESUsageOutTot";

/// In the order of `--helpformat`.
pub static FIELDS: LazyLock<Vec<Field<Row>>> =
    LazyLock::new(|| [BEFORE_USAGE, &Row::USAGE_FIELDS[..], AFTER_USAGE].concat());

#[rustfmt::skip]
const BEFORE_USAGE: &[Field<Row>] = &[
    field("Account", 10, |row| or_blank(row.job().account.as_ref())),
    field("AdminComment", 15, |row| row.of_job(|job| job.admin_comment.as_ref())),
    field("AllocCPUS", 10, |row| row.allocated(&TresKind::Cpu).to_string()),
    field("AllocNodes", 10, |row| row.allocated(&TresKind::Node).to_string()),
    field("AllocTRES", 10, |row| or_blank(row.allocation().map(|tres| row.tres(tres)))),
    field("AssocID", 7, |row| row.job().association.unwrap_or_default().to_string()),
    field("AveCPU", 10, |row| row.show(CpuTime, Mean)),
    field("AveCPUFreq", 10, Row::frequency),
    field("AveDiskRead", 14, |row| row.traffic(Read, Mean)),
    field("AveDiskWrite", 14, |row| row.traffic(Written, Mean)),
    field("AvePages", 10, |row| row.show(Pages, Mean)),
    field("AveRSS", 10, |row| row.show(Memory, Mean)),
    field("AveVMSize", 10, |row| row.show(VirtualMemory, Mean)),
    field("BlockID", 16, |_| String::new()),
    field("Cluster", 10, |row| row.found.cluster.to_string()),
    field("Comment", 14, |row| row.of_job(|job| job.comment.as_ref())),
    field("Constraints", 19, |row| row.of_job(|job| job.constraint.as_ref())),
    field("ConsumedEnergy", 14, |row| or_blank(row.joules().map(|joules| row.style.units.decimal(joules, Prefix::ONES)))),
    field("ConsumedEnergyRaw", 17, |row| or_blank(row.joules())),
    field("Container", 19, |row| or_blank(row.step().map_or(&row.job().container, |step| &step.container).as_ref())),
    field("CPUTime", 10, |row| clock(row.cpu_seconds())),
    field("CPUTimeRAW", 10, |row| row.cpu_seconds().to_string()),
    field("DBIndex", -21, |row| row.job().key.to_string()),
    field("DerivedExitCode", 15, |row| row.of_job(|job| Some(job.derived_exit.unwrap_or(Exit::SUCCESS)))),
    field("Elapsed", 10, |row| clock(row.seconds_elapsed())),
    field("ElapsedRaw", 10, |row| row.seconds_elapsed().to_string()),
    field("Eligible", 19, |row| row.time_of_job(row.job().eligible)),
    field("End", 19, |row| row.time(row.span().1)),
    field("ExitCode", 8, Row::exit_code),
    field("Extra", 14, |row| row.of_job(|job| job.extra.as_ref())),
    field("FailedNode", 8, |row| row.of_run(|run| run.failed_node.as_ref())),
    field("Flags", 19, Row::flags),
    field("GID", 6, |row| row.of_job(|job| Some(job.gid))),
    field("Group", 9, |row| row.of_job(|job| Some(&job.group))),
    field("JobID", -12, Row::job_id),
    field("JobIDRaw", -12, |row| row.with_step(row.job().id.to_string())),
    field("JobName", 10, |row| row.step().map_or(&row.job().name, |step| &step.name).to_string()),
    field("Layout", 9, |row| row.layout()),
    field("Licenses", 10, |row| row.of_job(|job| job.licences.as_ref())),
    field("MaxDiskRead", 12, |row| row.traffic(Read, Most)),
    field("MaxDiskReadNode", 15, |row| row.show(Read, NodeWithMost)),
    field("MaxDiskReadTask", 15, |row| row.show(Read, TaskWithMost)),
    field("MaxDiskWrite", 12, |row| row.traffic(Written, Most)),
    field("MaxDiskWriteNode", 16, |row| row.show(Written, NodeWithMost)),
    field("MaxDiskWriteTask", 16, |row| row.show(Written, TaskWithMost)),
    field("MaxPages", 8, |row| row.show(Pages, Most)),
    field("MaxPagesNode", 12, |row| row.show(Pages, NodeWithMost)),
    field("MaxPagesTask", 14, |row| row.show(Pages, TaskWithMost)),
    field("MaxRSS", 10, |row| row.show(Memory, Most)),
    field("MaxRSSNode", 10, |row| row.show(Memory, NodeWithMost)),
    field("MaxRSSTask", 10, |row| row.show(Memory, TaskWithMost)),
    field("MaxVMSize", 10, |row| row.show(VirtualMemory, Most)),
    field("MaxVMSizeNode", 14, |row| row.show(VirtualMemory, NodeWithMost)),
    field("MaxVMSizeTask", 14, |row| row.show(VirtualMemory, TaskWithMost)),
    field("McsLabel", 12, |row| row.of_job(|job| job.mcs_label.as_ref())),
    field("MinCPU", 10, |row| row.show(CpuTime, Least)),
    field("MinCPUNode", 10, |row| row.show(CpuTime, NodeWithLeast)),
    field("MinCPUTask", 10, |row| row.show(CpuTime, TaskWithLeast)),
    field("NCPUS", 10, |row| row.allocated(&TresKind::Cpu).to_string()),
    field("NNodes", 8, |row| row.node_count().to_string()),
    field("NodeList", 15, |row| row.nodes().map_or("None assigned".into(), ToString::to_string)),
    field("NTasks", 8, |row| or_blank(row.step().map(|step| step.tasks))),
    field("Partition", 10, |row| row.of_job(|job| Some(job.partitions.join(",")))),
    field("Planned", 10, |row| row.planned(1, clock)),
    field("PlannedCPU", 10, |row| row.planned(row.requested(&TresKind::Cpu), clock)),
    field("PlannedCPURAW", 13, |row| row.planned(row.requested(&TresKind::Cpu), |seconds| seconds.to_string())),
    field("Priority", 10, |row| row.of_job(|job| Some(job.priority))),
    field("QOS", 10, |row| row.of_job(|job| job.qos.as_ref().map(|(_, name)| name))),
    field("QOSRAW", 6, |row| row.of_job(|job| job.qos.as_ref().map(|(id, _)| id))),
    field("QOSREQ", 10, |row| row.of_job(|job| job.requested_qos.as_ref())),
    field("Reason", 22, |row| row.of_job(|job| Some(job.reason.clone().unwrap_or("None".into())))),
    field("ReqCPUFreq", 10, frequency_asked_for),
    field("ReqCPUFreqGov", 13, frequency_asked_for),
    field("ReqCPUFreqMax", 13, frequency_asked_for),
    field("ReqCPUFreqMin", 13, frequency_asked_for),
    field("ReqCPUS", 8, |row| row.requested(&TresKind::Cpu).to_string()),
    field("ReqMem", 10, |row| row.of_job(|_| Some(row.style.units.bytes(row.requested(&TresKind::Memory), Prefix::MEGA)))),
    field("ReqNodes", 8, |row| row.requested(&TresKind::Node).to_string()),
    field("ReqTRES", 10, |row| row.of_job(|job| Some(row.tres(&job.requested)))),
    field("ReqReservation", 20, |row| row.of_job(|job| Some(job.requested_reservations.join(",")))),
    field("Reservation", 20, |row| row.of_run(|run| run.reservation.as_ref().map(|(_, name)| name))),
    field("ReservationId", 8, |row| row.of_run(|run| run.reservation.as_ref().map(|(id, _)| id))),
    field("Restarts", 8, |row| row.of_job(|job| Some(job.restarts))),
    field("SegmentSize", 12, |row| row.of_job(|job| job.segment_size)),
    field("SLUID", 14, Row::sluid),
    field("Start", 19, Row::start),
    field("State", 10, Row::state),
    field("StdErr", 20, |row| row.stream(|streams| &streams.stderr)),
    field("StdIn", 20, |row| row.stream(|streams| &streams.stdin)),
    field("StdOut", 20, |row| row.stream(|streams| &streams.stdout)),
    field("Submit", 19, |row| row.time_of_job(Some(row.job().submitted))),
    field("SubmitLine", 20, |row| or_blank(row.step().map_or(&row.job().submit_line, |step| &step.submit_line).as_ref())),
    field("Suspended", 10, |row| clock(row.seconds_suspended())),
    field("SystemComment", 15, |row| row.of_job(|job| job.system_comment.as_ref())),
    field("SystemCPU", 10, |row| row.total_time(|usage| usage.system_time)),
    field("Timelimit", 10, |row| row.time_limit(|limit| clock(limit.as_secs()))),
    field("TimelimitRaw", 10, |row| row.time_limit(|limit| (limit.as_secs() / 60).to_string())),
    field("TotalCPU", 10, |row| row.total_time(|usage| usage.user_time.saturating_add(usage.system_time))),
];

const AFTER_USAGE: &[Field<Row>] = &[
    field("UID", 6, Row::uid),
    field("User", 9, |row| row.of_job(|job| Some(&job.user))),
    field("UserCPU", 10, |row| row.total_time(|usage| usage.user_time)),
    field("WCKey", 10, |row| row.of_job(|job| job.wckey.as_ref().map(|(_, name)| name))),
    field("WCKeyID", 10, |row| row.of_job(|job| Some(job.wckey.as_ref().map_or(0, |(id, _)| *id)))),
    field("WorkDir", 20, |row| row.of_job(|job| Some(&job.work_dir))),
];

fn frequency_asked_for(row: &Row) -> String {
    requested_frequency(row.step().map(|step| step.number))
}
