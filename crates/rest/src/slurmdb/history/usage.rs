//! What was measured of a step, by the trackable resources that it is listed under.

use sluice_model::Measure::{self, *};
use sluice_model::StepNumber;

pub type TresNames = &'static [(&'static str, Measure)];

pub const IN: TresNames = &[
    ("cpu", CpuTime),
    ("energy", Energy),
    ("fs/disk", Read),
    ("gres/gpumem", GpuMemory),
    ("gres/gpuutil", GpuUtilisation),
    ("mem", Memory),
    ("pages", Pages),
    ("vmem", VirtualMemory),
];
pub const OUT: TresNames = &[("energy", Power), ("fs/disk", Written)];

/// No job or step can ask for one.
pub fn requested_frequency(step: Option<StepNumber>) -> String {
    if step == Some(StepNumber::Batch) { "0" } else { "Unknown" }.into()
}
