//! How the controller has fared since its start: utilisation, latencies, and whether it still commits.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use sluice_core::{Caller, Cluster};
use sluice_model::message::{Histogram, Latencies, Overview, Sample};
use sluice_model::{Cause, Refusal};

use crate::context::lock;

/// The interval and the number of samples: the last half hour closely, and the last day.
const SERIES: [(Duration, usize); 2] = [(Duration::from_secs(5), 360), (Duration::from_mins(2), 720)];
/// The engine hands a batch over each second, even an empty one.
const LONGEST_STALL: Duration = Duration::from_secs(30);

pub(crate) struct Vitals(Mutex<Record>);

struct Record {
    series: [VecDeque<Sample>; 2],
    latencies: Latencies,
    last_batch: Instant,
    is_failing: bool,
}

impl Vitals {
    pub fn new() -> Self {
        let (series, latencies) = Default::default();
        Self(Record { series, latencies, last_batch: Instant::now(), is_failing: false }.into())
    }

    pub fn time(&self, what: impl FnOnce(&mut Latencies) -> &mut Histogram, time: Duration) {
        what(&mut lock(&self.0).latencies).add(time);
    }

    pub fn note_failed_commit(&self) {
        lock(&self.0).is_failing = true;
    }

    pub fn note_batch(&self, cluster: &Cluster) {
        let record = &mut *lock(&self.0);
        (record.last_batch, record.is_failing) = (Instant::now(), false);
        let now = cluster.now();
        for (samples, (interval, most)) in record.series.iter_mut().zip(SERIES) {
            // The clock can have been set back.
            while samples.pop_back_if(|last| last.at > now).is_some() {}
            if samples.back().is_none_or(|last| now.since(last.at) >= interval) {
                samples.drain(..(samples.len() + 1).saturating_sub(most));
                samples.push_back(cluster.sample());
            }
        }
    }

    pub fn health(&self) -> Result<(), Refusal> {
        match &*lock(&self.0) {
            Record { is_failing: true, .. } => Err(Cause::CannotSave.into()),
            Record { last_batch, .. } if last_batch.elapsed() > LONGEST_STALL => {
                Err(Cause::CannotSave
                    .because(format!("it has committed nothing for {} s", last_batch.elapsed().as_secs())))
            }
            _ => Ok(()),
        }
    }

    pub fn overview(&self, cluster: &Cluster, caller: &Caller) -> Overview {
        let overview = cluster.overview(caller);
        let Record { series: [close, wide], latencies, .. } = &*lock(&self.0);
        let earlier = wide.iter().take_while(|sample| close.front().is_none_or(|first| sample.at < first.at));
        let past = earlier.chain(close).map(|sample| cluster.sample_for(caller, *sample)).collect();
        Overview { past, latencies: latencies.clone(), ..overview }
    }
}
