//! `JobCompType` and its keys: where word of each job's end goes.

use std::path::{Path, PathBuf};

use crate::given::Given;
use crate::keys::ClusterKey::{self, *};
use crate::reader::{self, Scope};
use crate::report::Report;
use crate::{Faults, Place, syntax};

const DEFAULT_FILE: &str = "/var/log/slurm_jobcomp.log";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CompletionTarget {
    File(PathBuf),
    Script(PathBuf),
    Lua,
    /// By its URL.
    Elasticsearch(String),
    Kafka(KafkaTarget),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KafkaTarget {
    /// Of properties, as librdkafka has them.
    pub file: PathBuf,
    pub topic: String,
    /// `None`: starts are not told.
    pub start_topic: Option<String>,
}

impl CompletionTarget {
    pub fn takes_starts(&self) -> bool {
        matches!(self, Self::Kafka(KafkaTarget { start_topic: Some(_), .. }))
    }

    pub(crate) fn resolve(keys: &Given<ClusterKey>, report: &mut Report) -> Option<Self> {
        let is = |plugin| keys.has(JobCompType, plugin);
        let location = keys.get::<String>(JobCompLoc);
        if is("jobcomp/filetxt") {
            return Some(Self::File(location.as_deref().unwrap_or(DEFAULT_FILE).into()));
        } else if is("jobcomp/lua") {
            return Some(Self::Lua);
        } else if !is("jobcomp/script") && !is("jobcomp/elasticsearch") && !is("jobcomp/kafka") {
            return None;
        }
        let Some(location) = location else {
            keys.fault(JobCompType, "it needs a JobCompLoc", report);
            return None;
        };
        let cluster = keys.text(ClusterName).to_lowercase();
        let topic = |option, default| keys.option(JobCompParams, option).map_or(default, String::from);
        Some(match () {
            () if is("jobcomp/script") => Self::Script(location.into()),
            () if is("jobcomp/elasticsearch") => Self::Elasticsearch(syntax::with_scheme(&location)),
            () => Self::Kafka(KafkaTarget {
                file: location.into(),
                start_topic: keys
                    .has(JobCompParams, "enable_job_start")
                    .then(|| topic("topic_job_start", format!("{cluster}-job-start"))),
                topic: topic("topic", cluster),
            }),
        })
    }
}

/// What Sluice takes from a file of librdkafka's properties.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KafkaProperties {
    /// Each with its port.
    pub servers: Vec<String>,
    pub client_id: Option<String>,
    /// The names of those that tune librdkafka alone.
    pub unheeded: Vec<String>,
}

impl KafkaProperties {
    pub fn load(path: &Path) -> Result<Self, Faults> {
        let (mut properties, mut report) = (Self::default(), Report::default());
        let with_port = |server: &str| {
            let server = server.trim().rsplit("://").next().unwrap_or_default();
            if server.ends_with(']') || !server.contains(':') { format!("{server}:9092") } else { server.into() }
        };
        let contents = reader::read_file(path, Scope::Companion, &mut report);
        for (place, statement) in contents.into_iter().flat_map(|contents| contents.statements) {
            let Some((name, value)) = statement.split_once('=') else {
                report.fault(&place, "expected NAME=VALUE");
                continue;
            };
            match (name.trim().to_ascii_lowercase().as_str(), value.trim()) {
                ("bootstrap.servers" | "metadata.broker.list", list) => {
                    properties.servers = syntax::items(list).map(with_port).collect();
                }
                ("client.id", id) => properties.client_id = Some(id.into()),
                ("security.protocol", protocol) if protocol.eq_ignore_ascii_case("plaintext") => {}
                ("security.protocol", _) => report.fault(&place, "TLS and SASL for Kafka are not built yet"),
                (name, _) => properties.unheeded.push(name.into()),
            }
        }
        if properties.servers.is_empty() && !report.has_faults() {
            report.fault(&Place::whole(path), "it needs a line bootstrap.servers=HOST:PORT");
        }
        report.finish().map(|_| properties)
    }
}
