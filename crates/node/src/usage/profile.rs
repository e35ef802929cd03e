//! `--profile=task`: each sample, in InfluxDB's line protocol.

use std::collections::HashMap;
use std::fmt::Write;
use std::time::{Duration, Instant};

use sluice_model::{StepId, Timestamp};

use super::Holdings;
use super::process::Totals;

const MEBIBYTE: f64 = (1 << 20) as f64;

pub struct Recorder {
    /// Those before the task's, and those after it.
    tags: (String, String),
    started: Instant,
    /// By rank. A sample says what has been used since the one before.
    last: HashMap<u32, (Instant, Totals)>,
    pub lines: String,
}

impl Recorder {
    pub fn new(step: StepId, node: &str) -> Self {
        let number = step.number.as_in_slurm().cast_signed();
        let tags = (format!("job={},step={number}", step.run.job), format!("host={node}"));
        Self { tags, started: Instant::now(), last: HashMap::new(), lines: String::new() }
    }

    pub fn is_blank(&self) -> bool {
        self.last.is_empty()
    }

    pub(super) fn note(&mut self, rank: u32, totals: Totals, held: Holdings, frequency: u64) {
        let (since, before) =
            self.last.insert(rank, (Instant::now(), totals)).unwrap_or((self.started, Totals::default()));
        let time = |totals: Totals| totals.user_time + totals.system_time;
        let used = time(totals).saturating_sub(time(before)).as_secs_f64();
        let series = [
            ("CPUFrequency", frequency as f64),
            ("CPUTime", used),
            ("CPUUtilization", 100.0 * used / since.elapsed().max(Duration::from_millis(1)).as_secs_f64()),
            ("GPUMemMB", held.gpu_memory as f64 / MEBIBYTE),
            ("GPUUtilization", held.gpu_utilisation as f64),
            ("RSS", (held.memory >> 10) as f64),
            ("VMSize", (held.virtual_memory >> 10) as f64),
            ("Pages", totals.major_faults as f64),
            ("ReadMB", totals.read.saturating_sub(before.read) as f64 / MEBIBYTE),
            ("WriteMB", totals.written.saturating_sub(before.written) as f64 / MEBIBYTE),
        ];
        let ((step, host), now) = (&self.tags, Timestamp::now().seconds());
        for (name, value) in series {
            _ = writeln!(self.lines, "{name},{step},task={rank},{host} value={value:.2} {now}");
        }
    }
}
