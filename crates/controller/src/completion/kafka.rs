//! `jobcomp/kafka`. A job's id is its records' key, and chooses their partition.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rskafka::BackoffConfig;
use rskafka::chrono::DateTime;
use rskafka::client::ClientBuilder;
use rskafka::client::partition::{Compression, PartitionClient, UnknownTopicHandling};
use rskafka::record::Record;
use sluice_config::{KafkaProperties, KafkaTarget};
use sluice_model::message::JobView;
use sluice_model::{Completion, Shared};

use super::{Outage, document, span};

/// For the library's own attempts. After that the outage is logged, and the whole is tried again.
const PATIENCE: Duration = Duration::from_secs(5);
/// Of the records in one request. A broker takes a megabyte by default.
const MOST_BYTES: usize = 512 << 10;

pub(super) struct Producer {
    pub target: KafkaTarget,
    properties: KafkaProperties,
    topics: BTreeMap<String, Vec<PartitionClient>>,
}

impl Producer {
    pub fn new(target: KafkaTarget) -> Result<Self, Outage> {
        Ok(Self { properties: KafkaProperties::load(&target.file)?, target, topics: BTreeMap::new() })
    }

    /// `taken` has the serials that are not to be sent again, and gets those that Kafka takes.
    pub async fn send(
        &mut self,
        jobs: &[Shared<Completion>],
        cluster: &str,
        taken: &mut BTreeSet<u64>,
    ) -> Result<(), Outage> {
        let due = jobs.iter().filter(|it| !taken.contains(&it.serial));
        let (ends, starts): (Vec<_>, Vec<_>) = due.partition(|it| it.view.job.has_ended());
        for (topic, jobs) in [(self.target.start_topic.clone(), starts), (Some(self.target.topic.clone()), ends)] {
            let Some(topic) = topic.filter(|_| !jobs.is_empty()) else { continue };
            let partitions = self.partitions(topic).await?;
            for (place, partition) in partitions.iter().enumerate() {
                let own = jobs.iter().filter(|it| it.view.job.id.0 as usize % partitions.len() == place);
                let mut records =
                    own.map(|it| (it.serial, record(&it.view, cluster))).collect::<Vec<_>>().into_iter().peekable();
                while records.peek().is_some() {
                    let (mut batch, mut serials, mut size) = (Vec::new(), Vec::new(), 0);
                    while let Some((serial, record)) = records.next_if(|_| size < MOST_BYTES) {
                        size += record.approximate_size();
                        batch.push(record);
                        serials.push(serial);
                    }
                    partition.produce(batch, Compression::NoCompression).await?;
                    taken.extend(serials);
                }
            }
        }
        Ok(())
    }

    async fn partitions(&mut self, topic: String) -> Result<&[PartitionClient], Outage> {
        if !self.topics.contains_key(&topic) {
            let KafkaProperties { servers, client_id, unheeded } = &self.properties;
            let client = ClientBuilder::new(servers.clone())
                .client_id(client_id.as_deref().unwrap_or("sluice"))
                .backoff_config(BackoffConfig { deadline: Some(PATIENCE), ..BackoffConfig::default() })
                .build()
                .await?;
            if !unheeded.is_empty() {
                tracing::warn!("{}: these have no effect: {}", self.target.file.display(), unheeded.join(", "));
            }
            let known = client.list_topics().await?.into_iter().find(|it| it.name == topic);
            let known =
                known.filter(|it| !it.partitions.is_empty()).ok_or_else(|| format!("Kafka has no topic {topic}"))?;
            let mut partitions = Vec::new();
            for number in known.partitions {
                partitions.push(client.partition_client(&topic, number, UnknownTopicHandling::Error).await?);
            }
            self.topics.insert(topic.clone(), partitions);
        }
        Ok(self.topics.get(&topic).map_or(&[], Vec::as_slice))
    }
}

fn record(view: &JobView, cluster: &str) -> Record {
    Record {
        key: Some(view.job.id.0.to_le_bytes().into()),
        value: Some(document::of(view, cluster).to_string().into()),
        headers: BTreeMap::new(),
        timestamp: DateTime::from_timestamp(span(view).1.seconds(), 0).unwrap_or_default(),
    }
}
