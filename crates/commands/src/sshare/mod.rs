//! `sshare`: each association's shares, usage and fair-share factor.

mod fields;
mod options;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::ExitCode;
use std::rc::Rc;

use sluice_config::FairShareAlgorithm;
use sluice_model::message::{AssociationView, Query, Reply, Standing};
use sluice_protocol::Client;
use sluice_rest::slurm::cluster::shares;

use self::fields::{FIELDS, Row};
use self::options::Options;
pub use self::options::TABLE;
use crate::console::{self, Failure};
use crate::fields::Sheet;

pub fn main(args: Vec<OsString>) -> ExitCode {
    console::run("sshare", |out| {
        let options = Options::parse(args)?;
        let settings = console::settings()?;
        options.clusters.iter().try_for_each(|name| console::require_this_cluster(&settings, name))?;
        let only_users = options.only_users;
        let is_wanted = move |view: &AssociationView| !only_users || view.association.user.is_some();
        if let Some(structured) = options.structured {
            return structured.print(&settings, out, |call| shares::list(call, options.filter(), is_wanted));
        }
        let is_fair_tree = settings.fair_share.algorithm == FairShareAlgorithm::FairTree;
        let format = options.format(settings.fair_share.algorithm);
        let sheet = Sheet::parse(&format, FIELDS, options.parting)?;
        if options.verbosity > 0 {
            let algorithm = if is_fair_tree { "Fair Tree" } else { "the classic algorithm" };
            console::info(format_args!("the factors are by {algorithm}"));
        }
        let pick = |reply| if let Reply::Standing(Standing::Association(view)) = reply { Some(*view) } else { None };
        let views: Vec<AssociationView> = Client::new(&settings)
            .collect(Query::Standings(options.filter()), pick)
            .map_err(|error| Failure::plain(format_args!("Couldn't get shares from controller: {error}")))?;

        if !options.no_header {
            sheet.write_heading(out)?;
        }
        let (kinds, mut depths) = (Rc::new(settings.tres.all_kinds()), BTreeMap::new());
        for view in views.into_iter().filter(is_wanted) {
            let depth =
                view.association.parent.and_then(|parent| depths.get(&parent)).map_or(0, |depth: &usize| depth + 1);
            depths.insert(view.association.id, depth);
            sheet.write_row(&Row { view, depth, kinds: kinds.clone() }, out)?;
        }
        Ok(())
    })
}
