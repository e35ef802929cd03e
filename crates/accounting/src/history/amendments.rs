//! What `sacctmgr modify job` has set. It is kept apart, and laid over each later record of the job.

use std::collections::BTreeMap;

use minicbor::{Decode, Encode};
use sluice_model::Name;
use sluice_model::accounting::{Amendment, JobRecord};

use super::tables::AMENDMENTS;
use crate::database::{Error, Session, Sql, Value, values};

const KEYS_PER_STATEMENT: usize = 1000;

#[derive(Default, Encode, Decode)]
#[cbor(map)]
pub(super) struct Changes {
    #[n(0)]
    amendment: Amendment,
    /// Of the amendment's wckey, for the job's owner.
    #[n(1)]
    wckey_id: u32,
}

impl Changes {
    pub fn add(&mut self, later: &Amendment, wckey_id: u32) {
        let (earlier, later) = (std::mem::take(&mut self.amendment), later.clone());
        if later.wckey.is_some() {
            self.wckey_id = wckey_id;
        }
        self.amendment = Amendment {
            comment: later.comment.or(earlier.comment),
            extra: later.extra.or(earlier.extra),
            derived_exit: later.derived_exit.or(earlier.derived_exit),
            admin_comment: later.admin_comment.or(earlier.admin_comment),
            system_comment: later.system_comment.or(earlier.system_comment),
            wckey: later.wckey.or(earlier.wckey),
        };
    }

    pub fn make(&self, job: &mut JobRecord) {
        let amendment = &self.amendment;
        let texts = [
            (&mut job.comment, &amendment.comment),
            (&mut job.extra, &amendment.extra),
            (&mut job.admin_comment, &amendment.admin_comment),
            (&mut job.system_comment, &amendment.system_comment),
        ];
        for (text, new) in texts {
            if let Some(new) = new {
                *text = Some(new.clone()).filter(|new| !new.is_empty());
            }
        }
        job.derived_exit = amendment.derived_exit.or(job.derived_exit);
        if let Some(name) = &amendment.wckey {
            job.wckey = (!name.is_empty()).then(|| (self.wckey_id, name.clone()));
        }
    }
}

/// Of those of these jobs that have any.
pub(super) async fn read(session: &mut Session, cluster: &Name, keys: &[u64]) -> Result<BTreeMap<u64, Changes>, Error> {
    let mut found = BTreeMap::new();
    for keys in keys.chunks(KEYS_PER_STATEMENT) {
        let sql = Sql::new("SELECT job_key, record FROM sluice_amendments WHERE job_key IN ").list(keys);
        for row in session.all(sql.push(" AND cluster = ?").bind(cluster)).await? {
            found.insert(row.get(0)?, row.cbor(1)?);
        }
    }
    Ok(found)
}

pub(super) async fn write(session: &mut Session, cluster: &Name, all: BTreeMap<u64, Changes>) -> Result<(), Error> {
    let rows = all.into_iter().map(|(key, changes)| values![key, cluster, Value::cbor(&changes)]).collect();
    session.upsert(&AMENDMENTS, rows).await
}

/// After a purge.
pub(crate) async fn drop_orphans(session: &mut Session) -> Result<(), Error> {
    let sql = "DELETE FROM sluice_amendments WHERE NOT EXISTS (SELECT 1 FROM sluice_jobs \
        WHERE sluice_jobs.job_key = sluice_amendments.job_key AND sluice_jobs.cluster = sluice_amendments.cluster)";
    session.execute(sql).await.map(drop)
}
