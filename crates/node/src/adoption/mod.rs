//! `pam_slurm_adopt`: lets in those who have a job on this node, and makes their sessions part of it.

use std::fmt::Write;
use std::path::Path;

use sluice_config::{Config, cached_file, local_file};
use sluice_model::message::launch::{Adoption, Login, NodeRequest};
use sluice_model::{Gid, Name, Uid, User};

use crate::inspect;

pub const PAM_MODULE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/pam_slurm_adopt.so"));

const DENIED: &str = "Access denied by pam_slurm_adopt";

/// Each with its values, the default first.
const CHOICES: [(&str, &[&str]); 6] = [
    ("action_no_jobs", &["deny", "ignore"]),
    ("action_unknown", &["newest", "allow", "deny"]),
    ("action_adopt_failure", &["allow", "deny"]),
    ("action_generic_failure", &["deny", "ignore", "allow"]),
    ("join_container", &["true", "false"]),
    ("disable_x11", &["0", "1"]),
];
const OTHER_OPTIONS: [&str; 5] = ["log_level", "nodename", "service", "sluice", "conf"];

/// The module's options, as `NAME=VALUE`.
struct Options<'a>(&'a [String]);

impl Options<'_> {
    fn given(&self, name: &str) -> Option<&str> {
        self.0
            .iter()
            .rev()
            .find_map(|option| option.split_once('=').filter(|(its, _)| its.eq_ignore_ascii_case(name)))
            .map(|it| it.1)
    }

    fn choice(&self, name: &str) -> &'static str {
        let values = CHOICES.iter().find(|(its, _)| *its == name).map_or(&[][..], |(_, values)| values);
        values.iter().find(|value| self.given(name).is_none_or(|it| it.eq_ignore_ascii_case(value))).unwrap_or(&"deny")
    }

    fn unknown(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|option| {
            let (name, value) = option.split_once('=').unwrap_or_default();
            let is_choice = |(its, values): &(&str, &[&str])| {
                its.eq_ignore_ascii_case(name) && values.iter().any(|it| it.eq_ignore_ascii_case(value))
            };
            !CHOICES.iter().any(is_choice) && !OTHER_OPTIONS.iter().any(|its| its.eq_ignore_ascii_case(name))
        })
    }
}

/// The lines that the module reads.
pub fn judge(service: &str, user: &str, pid: i32, options: &[String]) -> String {
    let (options, mut lines) = (Options(options), String::new());
    let mut add = |kind: &str, text: &dyn std::fmt::Display| {
        _ = writeln!(lines, "{kind} {}", text.to_string().replace('\n', " "))
    };
    options.unknown().for_each(|option| add("log", &format_args!("the option {option} is not understood")));
    if !["*", service].contains(&options.given("service").unwrap_or("sshd")) {
        return lines + "ignore\n";
    }
    let (verdict, why) = match ask(user, pid, &options) {
        Ok(Adoption::Adopted(job, namespace)) => {
            namespace.iter().filter(|_| options.choice("join_container") == "true").for_each(|file| add("enter", file));
            ("allow", format!("adopted into job {job}"))
        }
        Ok(Adoption::NoJob) => (options.choice("action_no_jobs"), "you have no active jobs on this node".into()),
        Ok(Adoption::SeveralJobs) => (options.choice("action_unknown"), "you have several jobs on this node".into()),
        Ok(Adoption::Failed(cause)) => {
            (options.choice("action_adopt_failure"), format!("cannot join your job: {cause}"))
        }
        Err(cause) => (options.choice("action_generic_failure"), format!("cannot ask slurmd: {cause}")),
    };
    add("log", &format_args!("{verdict} {user}: {why}"));
    if verdict == "deny" {
        add("say", &format_args!("{DENIED}: {why}"));
    }
    lines + verdict + "\n"
}

fn ask(user: &str, pid: i32, options: &Options) -> Result<Adoption, Box<dyn std::error::Error>> {
    let Some(entry) = nix::unistd::User::from_name(user)? else { return Ok(Adoption::NoJob) };
    let (uid, gid) = (Uid(entry.uid.as_raw()), Gid(entry.gid.as_raw()));
    let user = User { uid, gid, name: entry.name.into(), group_name: Name::default(), groups: Vec::new() };
    let login = Login { user: user.into(), pid, takes_newest: options.choice("action_unknown") == "newest" };
    let file = local_file(options.given("conf").map(Path::new)).or_else(cached_file).ok_or("there is no slurm.conf")?;
    let config = Config::load(&file)?;
    let mut connection = inspect::connect(&config, options.given("nodename"))?;
    connection.send(&NodeRequest::Adopt(login.into()))?;
    Ok(connection.receive()?)
}
