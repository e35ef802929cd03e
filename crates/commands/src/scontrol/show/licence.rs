//! `show licenses`.

use sluice_model::grammar::TimeFormat;
use sluice_model::message::{Query, Reply};
use sluice_rest::slurm::cluster::licences::{deficit, free, list};

use super::Layout;
use crate::console::Failure;
use crate::getopt::Value;
use crate::scontrol::session::Session;

pub fn show(session: &mut Session, name: Option<&Value>) -> Result<(), Failure> {
    if let Some(structured) = session.options.structured {
        return session.print(structured, |call| list(call, name.map(|name| &**name)));
    }
    let found =
        session.collect(Query::Licences, |reply| if let Reply::Licence(view) = reply { Some(view) } else { None });
    let mut licences = found?.map_err(|error| session.failed("slurm_load_licenses error", &error))?;
    if licences.is_empty() {
        return session.remark("No licenses configured in Slurm.");
    }
    licences.retain(|licence| name.is_none_or(|name| *licence.name == **name));
    let gap = if session.options.layout == Layout::OneLine { " " } else { "\n    " };
    licences.iter().try_for_each(|licence| {
        let (name, total, used) = (&licence.name, licence.total, licence.used);
        let (free, deficit, reserved) = (free(licence), deficit(licence), licence.reserved);
        let remote = licence.remote.as_ref().map_or("no".into(), |(it, _)| {
            let updated = TimeFormat::from_env().format(it.updated);
            format!("yes{gap}LastConsumed={} LastDeficit={deficit} LastUpdate={updated}", it.last_consumed)
        });
        let layer =
            licence.layer.as_ref().map(|(nodes, mode)| format!("{gap}Nodes={nodes} Mode={mode}")).unwrap_or_default();
        writeln!(
            session.out,
            "LicenseName={name}{gap}Total={total} Used={used} Free={free} Reserved={reserved} Remote={remote}{layer}"
        )
    })
}
