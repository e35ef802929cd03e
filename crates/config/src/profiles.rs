//! `acct_gather.conf`: where the tasks' time series go.

use std::time::Duration;

use sluice_model::grammar::Profile;

use crate::beside::Beside;
use crate::given::Given;
use crate::keys::ClusterKey;
use crate::keys::GatherKey::{self, *};
use crate::report::Report;
use crate::{Place, reader};

const FILE: &str = "acct_gather.conf";

#[derive(Clone, Debug)]
pub struct InfluxSettings {
    /// Of the call that writes.
    pub url: String,
    pub query: Vec<(&'static str, String)>,
    /// The user and the password.
    pub login: Option<(String, String)>,
    pub time_limit: Duration,
    /// For jobs that do not say.
    pub default: Profile,
}

impl InfluxSettings {
    pub(crate) fn load(beside: Beside, cluster: &Given<ClusterKey>, report: &mut Report) -> Option<Self> {
        // It can hold a password, and the users' commands do not need it.
        let is_closed =
            std::fs::File::open(beside.path(FILE)).is_err_and(|it| it.kind() == std::io::ErrorKind::PermissionDenied);
        if is_closed {
            return None;
        }
        let keys: Given<GatherKey> = reader::companion_settings(beside, FILE, report);
        keys.report_inactive(report);
        if !cluster.has(ClusterKey::AcctGatherProfileType, "acct_gather_profile/influxdb") {
            return None;
        }
        let place = Place::whole(&beside.path(FILE));
        let (Some(host), Some(database)) = (keys.get::<String>(ProfileInfluxDBHost), keys.get(ProfileInfluxDBDatabase))
        else {
            report.warn(&place, "nothing is profiled without ProfileInfluxDBHost and ProfileInfluxDBDatabase".into());
            return None;
        };
        let kinds = keys.text(ProfileInfluxDBDefault);
        Profile::unbuilt_in(kinds)
            .for_each(|kind| report.warn(&place, format!("profiles of {kind} are not built yet")));
        let policy = keys.get(ProfileInfluxDBRTPolicy).map(|policy| ("rp", policy));
        Some(Self {
            url: format!("{}/write", crate::syntax::with_scheme(host.trim_end_matches('/'))),
            query: [("db", database), ("precision", "s".into())].into_iter().chain(policy).collect(),
            login: keys.get(ProfileInfluxDBUser).map(|user| (user, keys.text(ProfileInfluxDBPass).into())),
            time_limit: Duration::from_secs(keys.number::<u64>(ProfileInfluxDBTimeout).max(1)),
            default: kinds.parse().map_err(|error| keys.fault(ProfileInfluxDBDefault, error, report)).ok()?,
        })
    }
}
