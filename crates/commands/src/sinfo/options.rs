//! The options of `sinfo`, and the filter, format and order that they come to.

use std::ffi::OsString;

use sluice_model::derived::{BaseState, NodeFlags, NodeState};
use sluice_model::grammar::HostList;
use sluice_model::message::Visibility;
use sluice_model::{Name, Support};

use super::state_filter::StateFilter;
use crate::columns::{Format, Report, Units, comma_list};
use crate::console::{self, Failure};
use crate::getopt::{Applied, Argument, Opt, Table};
use crate::structured::{self, Structured};

const DEFAULT_FORMAT: &str = "%9P %.5a %.10l %.6D %.6t %N";
const LONG_FORMAT: &str = "%9P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %.11i %N";
const SUMMARY_FORMAT: &str = "%9P %.5a %.10l %.16F %N";
const NODE_FORMAT: &str = "%9N %.6D %.9P %6t";
const LONG_NODE_FORMAT: &str = "%9N %.6D %.9P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E";
const REASON_FORMAT: &str = "%20E %9u %19H %N";
const LONG_REASON_FORMAT: &str = "%20E %12U %19H %6t %N";

#[derive(Default)]
pub struct Options {
    pub structured: Option<Structured>,
    pub report: Report,
    pub question: Question,
    pub is_exact: bool,
    pub is_by_node: bool,
    pub nodes: Option<HostList>,
    pub partitions: Option<Vec<Name>>,
    visibility: Visibility,
    states: Option<StateFilter>,
    only_dead: bool,
    only_responding: bool,
    shows_future: bool,
    lists_reasons: bool,
    summarizes: bool,
    format: Option<Format>,
    inherited_format: Option<Format>,
    sort: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Question {
    #[default]
    Nodes,
    Reservations,
    Letters,
    Names,
    States,
}

#[rustfmt::skip]
pub const TABLE: Table<Options> = Table::new("sinfo", "", "Show the partitions and the state of their nodes.", &[
    Opt::flag("-a --all", "Include hidden partitions and those closed to you", |o: &mut Options| o.visibility = Visibility::All).env("SINFO_ALL"),
    Opt::value("-M --clusters --cluster", "LIST", "The cluster to ask, which has to be this one", |o: &mut Options, v| set(&mut o.report.clusters, Name::from(&**v))).env("SLURM_CLUSTERS"),
    Opt::flag("-d --dead", "Only nodes that do not respond", |o| o.only_dead = true),
    Opt::flag("-e --exact", "Group nodes only if every number shown is the same", |o| o.is_exact = true),
    Opt::inert("--federation", Argument::None, "Include the federation's other clusters", Support::Unbuilt).env("SINFO_FEDERATION"),
    Opt::value("-O --Format", "FIELDS", "Columns by name: NAME[:[.][SIZE][SUFFIX]],...", |o, v| set(&mut o.format, Format::Names(v.text()))),
    Opt::value("-o --format", "FORMAT", "Columns by letter: %[[.]SIZE]LETTER", |o: &mut Options, v| set(&mut o.format, Format::Letters(v.text()))).env("SINFO_FORMAT"),
    Opt::flag("-F --future", "Include nodes in the state FUTURE", |o: &mut Options| o.shows_future = true).env("SCONTROL_FUTURE SINFO_FUTURE"),
    Opt::flag("--helpformat", "List the letters of --format", |o| o.question = Question::Letters),
    Opt::flag("--helpFormat", "List the names of --Format", |o| o.question = Question::Names),
    Opt::flag("--helpstate", "List the states of --states", |o| o.question = Question::States),
    Opt::flag("--hide", "Leave out hidden partitions and those closed to you", |o| o.visibility = Visibility::Usual),
    Opt::value("-i --iterate", "SECONDS", "Print the list again at this interval", |o, v| {
        let invalid = |_| Failure::error(format_args!("Error: invalid entry for --iterate={v}"));
        set(&mut o.report.interval_seconds, v.parse().map_err(invalid)?)
    }),
    Opt::optional("--json", "PARSER", "Print JSON", |o, v| structured::json(&mut o.structured, v)),
    Opt::flag("-R --list-reasons", "Show why nodes are down, drained or failing", |o| o.lists_reasons = true),
    Opt::inert("--local", Argument::None, "Only this cluster's partitions", Support::Moot("no other cluster's partitions are ever shown")).env("SINFO_LOCAL"),
    Opt::flag("-l --long", "Print more columns", |o| o.report.is_long = true),
    Opt::flag("--noconvert", "Print 1024 rather than 1K", |o| o.report.units = Units::Original),
    Opt::flag("-N --Node", "One line for each node in each of its partitions", |o| o.is_by_node = true),
    Opt::value("-n --nodes", "HOSTS", "Only these nodes", |o, v| {
        set(&mut o.nodes, v.parse().map_err(|_| Failure::error(format_args!("'{v}' invalid entry for --nodes")))?)
    }),
    Opt::flag("-h --noheader", "Print no heading", |o| o.report.omits_heading = true),
    Opt::value("-p --partition --partitions", "LIST", "Only these partitions", |o: &mut Options, v| set(&mut o.partitions, comma_list(v).map(Name::from).collect())).env("SINFO_PARTITION"),
    Opt::flag("-T --reservation", "Show reservations", |o: &mut Options| o.question = Question::Reservations),
    Opt::flag("-r --responding", "Only nodes that respond", |o| o.only_responding = true),
    Opt::value("-S --sort", "FIELDS", "Sort by these letters of --format; - turns one around, #P is slurm.conf's order", |o: &mut Options, v| set(&mut o.sort, v.to_string())).env("SINFO_SORT"),
    Opt::value("-t --states", "LIST", "Only nodes in one of these states; + means in all, ~ means not", |o, v| set(&mut o.states, v.parse()?)),
    Opt::flag("-s --summarize", "One line for each partition", |o| o.summarizes = true),
    Opt::flag("-v --verbose", "Tell the format and the order in use", |o| o.report.is_verbose = true),
    Opt::optional("--yaml", "PARSER", "Print YAML", |o, v| structured::yaml(&mut o.structured, v)),
]);

fn set<T>(option: &mut Option<T>, value: T) -> Applied {
    *option = Some(value);
    Ok(())
}

impl Options {
    pub fn parse(args: Vec<OsString>) -> Result<Self, Failure> {
        let mut options = Self::default();
        TABLE.apply_environment(&mut options)?;
        options.inherited_format = options.format.take();
        // Slurm goes on after a stray word, and so scripts have them.
        for operand in TABLE.apply_arguments(&mut options, args)? {
            console::warning(format_args!("the argument {} has no effect", operand.display()));
        }
        options.report.check_format(options.format.as_ref())?;
        options.report.omits_heading |= options.structured.is_some();
        Ok(options)
    }

    /// The user's own format, unless an option asks for a fixed layout in place of `SINFO_FORMAT`.
    pub fn chosen_format(&self) -> Option<&Format> {
        let is_plain = !(self.summarizes || self.is_by_node || self.lists_reasons || self.report.is_long);
        self.format.as_ref().or(self.inherited_format.as_ref().filter(|_| is_plain))
    }

    pub fn format(&self) -> Format {
        let fixed = match self.report.is_long {
            _ if self.summarizes => SUMMARY_FORMAT,
            true if self.is_by_node => LONG_NODE_FORMAT,
            false if self.is_by_node => NODE_FORMAT,
            true if self.lists_reasons => LONG_REASON_FORMAT,
            false if self.lists_reasons => REASON_FORMAT,
            true => LONG_FORMAT,
            false => DEFAULT_FORMAT,
        };
        self.chosen_format().cloned().unwrap_or_else(|| Format::letters(fixed))
    }

    pub fn sort(&self) -> &str {
        self.sort.as_deref().unwrap_or(if self.is_by_node { "N" } else { "#P,-t" })
    }

    /// A partition that is asked for by name is shown even if it is hidden.
    pub fn visibility(&self) -> Visibility {
        if self.partitions.is_some() { Visibility::All } else { self.visibility }
    }

    pub fn admits(&self, state: NodeState) -> bool {
        let is_dead = state.flags.contains(NodeFlags::NOT_RESPONDING);
        let is_unfit = state.base == BaseState::Down || state.flags.intersects(NodeFlags::DRAIN | NodeFlags::FAIL);
        (self.shows_future || state.base != BaseState::Future)
            && if is_dead { !self.only_responding } else { !self.only_dead }
            && self.states.as_ref().map_or(is_unfit || !self.lists_reasons, |states| states.admits(state))
    }
}
