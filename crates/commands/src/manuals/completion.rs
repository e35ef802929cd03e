//! `sluice completion`: the tables as arrays, then the functions of `completion.bash` that read them.

use clap_complete::aot::{Bash, generate};
use sluice_model::Support;

use super::{keyword_listings, listings};
use crate::getopt::{About, Argument};

/// What is not built is not offered.
fn offered(rows: &[About]) -> impl Iterator<Item = &About> {
    rows.iter().filter(|row| matches!(row.support, Support::Acts | Support::Moot(_)))
}

fn takes_value(option: &About) -> bool {
    matches!(option.argument, Argument::Required(_))
}

fn spelling(option: &About) -> String {
    let name = option.name();
    if takes_value(option) && name.starts_with("--") { format!("{name}=") } else { name.into() }
}

pub fn script(mut own: clap::Command) -> Vec<u8> {
    let (mut words, mut valued, mut commands) = (String::new(), String::new(), String::new());
    for listing in listings() {
        let command = listing.command;
        let options: Vec<String> = offered(&listing.options).chain(&listing.built_in).map(spelling).collect();
        words += &format!("  ['{command}']='{}'\n", options.join(" "));
        for option in listing.options.iter().filter(|option| takes_value(option)) {
            valued.extend(option.names.split(' ').map(|name| format!("  ['{command} {name}']='{}'\n", option.name())));
        }
        commands += &format!(" {command}");
    }
    for listing in keyword_listings() {
        let names: Vec<&str> = offered(&listing.options).map(|word| word.names).collect();
        words += &format!("  ['{}']='{}'\n", listing.command.to_lowercase(), names.join(" "));
    }
    let functions = include_str!("completion.bash");
    let mut script = format!(
        "declare -gA _slurm_words=(\n{words})\ndeclare -gA _slurm_valued=(\n{valued})\n{functions}\n\
         complete -o default -F _slurm_complete{commands}\n\n"
    )
    .into_bytes();
    generate(Bash, &mut own, "sluice", &mut script);
    script
}
