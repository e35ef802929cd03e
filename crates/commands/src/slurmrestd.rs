//! `slurmrestd`: the REST server's command line and environment.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use sluice_config::LogLevel;
use sluice_model::Support;
use sluice_model::grammar::items;
use sluice_rest::server::{self, Authentication, Options, UserCheck};
use sluice_rest::{Dialect, Plugin, Status, openapi};

use crate::console::{self, Failure, find_group, find_user};
use crate::getopt::{Applied, Opt, Table, Value, report_support};
use crate::structured::{list_plugins, list_versions, style_from};

const AUTHENTICATIONS: [(&str, Authentication); 2] =
    [("rest_auth/local", Authentication::Local), ("rest_auth/jwt", Authentication::Jwt)];

#[derive(Default)]
pub struct Arguments {
    server: Options,
    only_describes: bool,
}

pub const TABLE: Table<Arguments> = Table::new(
    "slurmrestd",
    "[[HOST]:PORT|unix:PATH]...",
    "Serve the REST API at these addresses, or with none on the standard input.",
    &[
        Opt::value(
            "-a",
            "LIST",
            "Accept only these kinds of authentication; `list` names them",
            |o: &mut Arguments, list| {
                o.server.authentications = Some(plugins(list, "REST authentication", &AUTHENTICATIONS)?);
                Ok(())
            },
        )
        .env("SLURMRESTD_AUTH_TYPES"),
        Opt::value("-d", "LIST", "Serve only these versions, each with any +FLAG; `list` names them", choose_versions)
            .env("SLURMRESTD_DATA_PARSER_PLUGINS"),
        Opt::value("-f", "FILE", "Read this slurm.conf", |o, file| {
            o.server.conf = Some(file.as_os_str().into());
            Ok(())
        }),
        Opt::value("-g", "GROUP", "Run with only this group", |o, name| {
            o.server.privileges.group = Some(find_group(name).ok_or_else(|| unknown("group", name))?);
            Ok(())
        }),
        Opt::flag("--generate-openapi-spec", "Only print the OpenAPI document", |o| o.only_describes = true),
        Opt::value("--log-file", "FILE", "Log to this file too", |o, file| {
            o.server.log_file = Some(file.as_os_str().into());
            Ok(())
        }),
        Opt::value(
            "--max-connections",
            "COUNT",
            "Have only so many requests in progress",
            |o: &mut Arguments, value| {
                o.server.max_requests = Some(count(value)?);
                Ok(())
            },
        )
        .env("SLURMRESTD_MAX_CONNECTIONS"),
        Opt::value("--pid-file", "FILE", "Go into the background, and note the process's id here", |o, file| {
            o.server.pid_file = Some(file.as_os_str().into());
            Ok(())
        }),
        Opt::flag("--public-metrics", "Serve /metrics without a token", |o| o.server.has_public_metrics = true),
        Opt::value("-s", "LIST", "Serve only these halves of the API; `list` names them", |o: &mut Arguments, list| {
            o.server.offer.plugins = plugins(list, "OpenAPI", &Plugin::ALL.map(|plugin| (plugin.name(), plugin)))?;
            Ok(())
        })
        .env("SLURMRESTD_OPENAPI_PLUGINS"),
        Opt::value("-t", "COUNT", "Ask the daemons for only so many requests at once", |o, value| {
            o.server.threads = Some(count(value)?);
            Ok(())
        }),
        Opt::value("-u", "USER", "Run as this user", |o, name| {
            o.server.privileges.user = Some(find_user(name).ok_or_else(|| unknown("user", name))?);
            Ok(())
        }),
        Opt::flag("-v", "Log more, such as each request; may be repeated", |o| o.server.verbosity += 1),
    ],
);

pub fn main(args: Vec<OsString>) -> ExitCode {
    let mut options = None;
    let status = console::run("slurmrestd", |out| {
        let (Arguments { mut server, only_describes }, operands) = TABLE.parse(args)?;
        read_environment(&mut server)?;
        if only_describes {
            let document = openapi::document(&server.offer);
            return out.with_writer(|writer| server.json_style.write_json(&document, writer));
        }
        let address = |operand: OsString| operand.into_string().map_err(|_| Failure::fatal("an address is not UTF-8"));
        server.addresses.extend(operands.into_iter().map(address).collect::<Result<Vec<_>, _>>()?);
        options = Some(server);
        Ok(())
    });
    options.map_or(status, server::run)
}

fn unknown(what: &str, name: &str) -> Failure {
    Failure::fatal(format_args!("unknown {what}: {name}"))
}

fn count(value: &Value) -> Result<NonZeroUsize, Failure> {
    value.parse().map_err(|_| Failure::fatal(format_args!("expected a count, from 1, not {value}")))
}

/// A plugin may be named without its type.
fn plugins<T: Copy>(list: &str, kind: &str, known: &[(&str, T)]) -> Result<Vec<T>, Failure> {
    if list.eq_ignore_ascii_case("list") {
        return Err(list_plugins(kind, known.iter().map(|(name, _)| name)));
    }
    let is_called = |full: &str, name: &str| full == name || full.split_once('/').is_some_and(|(_, end)| end == name);
    if let Some(name) = items(list).find(|name| !known.iter().any(|(full, _)| is_called(full, name))) {
        return Err(unknown(&format!("{kind} plugin"), name));
    }
    let is_wanted = |full| list.is_empty() || items(list).any(|name| is_called(full, name));
    Ok(known.iter().filter(|(full, _)| is_wanted(full)).map(|(_, plugin)| *plugin).collect())
}

fn choose_versions(arguments: &mut Arguments, list: &Value) -> Applied {
    if list.split('+').next() == Some("list") {
        return Err(list_versions());
    }
    let mut dialects = items(list).map(Dialect::named).collect::<Result<Vec<_>, _>>().map_err(Failure::fatal)?;
    dialects.sort_by_key(|dialect| dialect.version);
    dialects.dedup_by_key(|dialect| dialect.version);
    if !dialects.is_empty() {
        arguments.server.offer.dialects = dialects;
    }
    Ok(())
}

/// The variables that stand for no option.
fn read_environment(options: &mut Options) -> Applied {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    options.json_style = style_from("SLURMRESTD_JSON")?;
    options.yaml_style = style_from("SLURMRESTD_YAML")?;
    options.addresses = items(&variable("SLURMRESTD_LISTEN").unwrap_or_default()).map(String::from).collect();
    if let Some(level) = variable("SLURMRESTD_DEBUG") {
        options.log_level = Some(LogLevel::named(&level).ok_or_else(|| unknown("level in SLURMRESTD_DEBUG", &level))?);
    }
    if let Some(list) = variable("SLURMRESTD_RESPONSE_STATUS_CODES") {
        if let Some(code) = items(&list).find(|code| *code != "default" && code.parse::<Status>().is_err()) {
            return Err(unknown("status in SLURMRESTD_RESPONSE_STATUS_CODES", code));
        }
        options.offer.statuses = items(&list).map(String::from).collect();
    }
    for word in items(&variable("SLURMRESTD_SECURITY").unwrap_or_default().to_lowercase()) {
        match (word, &mut options.privileges.check) {
            ("become_user", check) => *check = UserCheck::BecomeClient,
            ("disable_user_check", check @ UserCheck::Enforced) => *check = UserCheck::Disabled,
            // The server shares no descriptor table and uses no semaphore, so it has nothing to unshare.
            ("disable_user_check" | "disable_unshare_files" | "disable_unshare_sysv", _) => {}
            _ => return Err(unknown("word in SLURMRESTD_SECURITY", word)),
        }
    }
    variable("SLURM_DEBUG_FLAGS").map_or(Ok(()), |_| report_support("SLURM_DEBUG_FLAGS", Support::Unbuilt))
}
