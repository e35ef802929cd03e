//! The fields of `sstat`.

use std::sync::LazyLock;

use sluice_model::Measure::{self, *};
use sluice_model::grammar::HostList;
use sluice_model::{Name, Shared, Step, Tres, Usage};

use crate::fields::{Field, field};
use crate::usage::Statistic::{self, *};
use crate::usage::{ListsUsage, Measured, Prefix, TresNames, Units, requested_frequency};

pub const PID_FORMAT: &str = "JobID,Nodelist,Pids,";
pub const DEFAULT_FORMAT: &str = "JobID,AllocTRES,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,\
    MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AveCPUFreq,\
    ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,\
    MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,\
    TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutAve,\
    TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,TRESUsageOutMinNode,TRESUsageOutMinTask,\
    TRESUsageOutTot";

/// In the order of `--helpformat`.
pub static FIELDS: LazyLock<Vec<Field<Row>>> = LazyLock::new(|| [OWN_FIELDS, &Row::USAGE_FIELDS[..]].concat());

const OWN_FIELDS: &[Field<Row>] = &[
    field("AllocTRES", 10, Row::allocated),
    field("AveCPU", 10, |row| row.show(CpuTime, Mean)),
    field("AveCPUFreq", 10, |row| row.measured().frequency()),
    field("AveDiskRead", 12, |row| row.show(Read, Mean)),
    field("AveDiskWrite", 12, |row| row.show(Written, Mean)),
    field("AvePages", 10, |row| row.show(Pages, Mean)),
    field("AveRSS", 10, |row| row.show(Memory, Mean)),
    field("AveVMSize", 10, |row| row.show(VirtualMemory, Mean)),
    field("ConsumedEnergy", 14, |row| row.units.decimal(row.measured().joules(), Prefix::ONES)),
    field("ConsumedEnergyRaw", 17, |row| row.measured().joules().to_string()),
    field("JobID", -12, |row| row.step.id.to_string()),
    field("MaxDiskRead", 12, |row| row.show(Read, Most)),
    field("MaxDiskReadNode", 15, |row| row.show(Read, NodeWithMost)),
    field("MaxDiskReadTask", 15, |row| row.show(Read, TaskWithMost)),
    field("MaxDiskWrite", 12, |row| row.show(Written, Most)),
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
    field("MinCPU", 10, |row| row.show(CpuTime, Least)),
    field("MinCPUNode", 10, |row| row.show(CpuTime, NodeWithLeast)),
    field("MinCPUTask", 10, |row| row.show(CpuTime, TaskWithLeast)),
    field("Nodelist", 20, |row| row.nodes.iter().collect::<HostList>().to_string()),
    field("NTasks", 8, |row| row.usage.tasks.to_string()),
    field("Pids", 20, |row| row.pids.iter().map(i32::to_string).collect::<Vec<_>>().join(",")),
    field("ReqCPUFreq", 10, Row::requested_frequency),
    field("ReqCPUFreqMin", 13, Row::requested_frequency),
    field("ReqCPUFreqMax", 13, Row::requested_frequency),
    field("ReqCPUFreqGov", 13, Row::requested_frequency),
];

/// A step, on some of its nodes.
pub struct Row {
    pub step: Shared<Step>,
    pub allocated: Tres,
    pub nodes: Vec<Name>,
    pub pids: Vec<i32>,
    pub usage: Usage,
    pub units: Units,
}

impl Row {
    fn measured(&self) -> Measured<'_> {
        Measured { usage: &self.usage, units: self.units }
    }

    fn show(&self, measure: Measure, statistic: Statistic) -> String {
        self.measured().show(measure, statistic)
    }

    fn requested_frequency(&self) -> String {
        requested_frequency(Some(self.step.id.number))
    }

    fn allocated(&self) -> String {
        self.allocated.alphabetical()
    }
}

impl ListsUsage for Row {
    fn list(&self, names: TresNames, statistic: Statistic) -> String {
        let list = self.measured().list(names, statistic, self.nodes.first().map_or("", Name::as_str));
        // Slurm's `sstat` takes the rank that it lists for `cpu` for a time.
        let rank = list.strip_prefix("cpu=").and_then(|rest| rest.split_once(','));
        match rank.and_then(|(rank, rest)| Some((rank.parse().ok()?, rest))) {
            Some((rank, rest)) if matches!(statistic, TaskWithMost | TaskWithLeast) => {
                format!("cpu={},{rest}", self.measured().amount(CpuTime, rank))
            }
            _ => list,
        }
    }
}
