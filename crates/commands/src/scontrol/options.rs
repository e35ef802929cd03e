//! `scontrol`'s options. The interactive commands of the same names change them later.

use sluice_model::message::Visibility;
use sluice_model::{Support, Uid};

use super::commands;
use super::show::Layout;
use crate::console::{self, Failure};
use crate::getopt::{Argument, Opt, Table, Value};
use crate::structured::{self, Structured};

#[derive(Default)]
pub struct Options {
    pub visibility: Visibility,
    pub layout: Layout,
    pub details: bool,
    pub future: bool,
    pub quiet: bool,
    pub update_as: Option<Uid>,
    pub cluster: Option<Value>,
    pub structured: Option<Structured>,
}

const NO_FEDERATION: Support = Support::Moot("a cluster is never part of a federation");

pub const TABLE: Table<Options> = Table::new(
    "scontrol",
    "[COMMAND...]",
    "Show and change jobs, nodes and partitions. Without a command, read commands from the input.",
    &[
        Opt::flag("-a --all", "Include hidden partitions and their jobs", |o: &mut Options| {
            o.visibility = Visibility::All;
        })
        .env("SCONTROL_ALL"),
        Opt::value("-M --clusters --cluster", "NAME", "The cluster, which has to be this one", |o: &mut Options, v| {
            o.cluster = Some(v.clone());
            Ok(())
        })
        .env("SLURM_CLUSTERS"),
        Opt::flag("-d --details", "Show more, such as a job's CPUs on each node", |o| o.details = true),
        Opt::inert("--federation", Argument::None, "Include the federation's jobs", NO_FEDERATION)
            .env("SCONTROL_FEDERATION"),
        Opt::flag("-F --future", "Include nodes in the FUTURE state", |o: &mut Options| o.future = true)
            .env("SCONTROL_FUTURE"),
        Opt::flag("--hide", "Leave out hidden partitions and their jobs", |o| o.visibility = Visibility::Usual),
        Opt::optional("--json", "PARSER", "Print JSON", |o, v| structured::json(&mut o.structured, v)),
        Opt::inert("--local", Argument::None, "Only this cluster's jobs", NO_FEDERATION).env("SCONTROL_LOCAL"),
        Opt::flag("-o --oneliner", "Print each record on one line", |o| o.layout = Layout::OneLine),
        Opt::flag("-Q --quiet", "Fail without a message when the controller refuses", |o| o.quiet = true),
        Opt::inert("--sibling", Argument::None, "Include sibling jobs", NO_FEDERATION).env("SCONTROL_SIBLING"),
        Opt::value("-u --uid", "USER", "Update jobs with this user's rights", |o, v| {
            let invalid = || Failure::error(format_args!("--uid=\"{v}\" invalid"));
            o.update_as = Some(console::find_user(v).ok_or_else(invalid)?);
            Ok(())
        }),
        Opt::flag("-v --verbose", "Undo --quiet", |o| o.quiet = false),
        Opt::optional("--yaml", "PARSER", "Print YAML", |o, v| structured::yaml(&mut o.structured, v)),
    ],
)
.epilogue(commands::help);
