//! `sluice manuals`: a page for each command, and for each action of `sluice` itself.

use std::path::Path;
use std::{fs, io};

use roff::{Inline, Roff, bold, italic, roman};
use sluice_model::Support;

use super::{keyword_listings, listings};
use crate::console::Failure;
use crate::getopt::{About, Listing, VERSION};

const SOURCE: &str = concat!("sluice ", env!("CARGO_PKG_VERSION"));

pub fn write(own: clap::Command, folder: &Path) -> Result<(), Failure> {
    write_all(own, folder)
        .map_err(|cause| Failure::error(format_args!("cannot write in {}: {cause}", folder.display())))
}

fn write_all(own: clap::Command, folder: &Path) -> io::Result<()> {
    let keywords = keyword_listings();
    for listing in listings() {
        let (name, section) = (listing.command, section(listing.command));
        let folder = folder.join(format!("man{section}"));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("{name}.{section}")), page(&listing, &keywords))?;
    }
    clap_mangen::generate_to(own, folder.join("man1"))
}

fn section(command: &str) -> &'static str {
    if command.starts_with("slurm") || command == "sackd" { "8" } else { "1" }
}

fn page(listing: &Listing, keywords: &[Listing]) -> String {
    let Listing { command, operands, summary, options, built_in } = listing;
    let mut page = Roff::new();
    page.control("TH", [command.to_uppercase().as_str(), section(command), "\"\"", SOURCE]);
    page.control("nh", []).control("ad", ["l"]);
    page.control("SH", ["NAME"]).text([roman(format!("{command} - {}", summary.trim_end_matches('.')))]);
    page.control("SH", ["SYNOPSIS"]).text([bold(*command), roman(format!(" [OPTIONS...] {operands}").trim_end())]);
    page.control("SH", ["DESCRIPTION"])
        .text([roman(format!("{summary} It is part of Sluice, and stands in for that of {VERSION}."))]);
    page.control("SH", ["OPTIONS"]);
    for option in options.iter().chain(built_in) {
        entry(&mut page, vec![bold(option.names.replace(' ', ", ")), italic(option.placeholder())], option);
    }
    for words in keywords.iter().filter(|words| words.command.split(' ').next() == Some(*command)) {
        page.control("SH", [words.command.to_uppercase().as_str()]);
        words.options.iter().for_each(|word| entry(&mut page, vec![bold(word.names)], word));
    }
    page.control("SH", ["ENVIRONMENT"]);
    page.control("TP", []).text([bold("SLURM_CONF")]).text([roman("The slurm.conf to read")]);
    for option in options {
        for variable in option.variables.split_ascii_whitespace() {
            page.control("TP", []).text([bold(variable)]).text([roman("The same as "), bold(option.name())]);
        }
    }
    page.control("SH", ["SEE ALSO"]).text([bold("sluice"), roman("(1), and the pages in /usr/share/doc/sluice")]);
    page.render()
}

fn entry(page: &mut Roff, tag: Vec<Inline>, about: &About) {
    let note = match about.support {
        Support::Acts => String::new(),
        Support::Moot(reason) => format!(" It has no effect here: {reason}."),
        Support::Unbuilt => " Not built yet: it earns a warning.".into(),
        Support::Refused => " Not built yet: it is refused.".into(),
    };
    page.control("TP", []).text(tag).text([roman(format!("{}.{note}", about.help))]);
}
