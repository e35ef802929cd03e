//! What was added, in the words that `sacctmgr` and the REST API share. The uneven padding is Slurm's.

use super::{Action, Effect, Holder, Setting, Subject};
use crate::accounting::Association;

/// With its cluster and its account padded to these widths.
pub fn place(it: &Association, cluster: usize, account: usize) -> String {
    let user = it.user.as_ref().map(|user| format!(" U = {user:9}")).unwrap_or_default();
    let partition = it.partition.as_ref().map(|partition| format!(" P = {partition}")).unwrap_or_default();
    format!("C = {:cluster$} A = {:account$}{user}{partition}", it.cluster, it.account)
}

pub fn usual_place(association: &Association) -> String {
    place(association, 10, 20)
}

pub fn adds_nothing(effects: &[Effect]) -> bool {
    effects.iter().all(|it| it.action != Action::Added)
}

/// Empty, if `line` has no line for any of the added.
fn section(heading: &str, effects: &[Effect], line: fn(&Subject) -> Option<String>) -> String {
    let added = effects.iter().filter(|it| it.action == Action::Added).filter_map(|it| line(&it.subject));
    let lines: String = added.map(|line| format!("  {line}\n")).collect();
    if lines.is_empty() { lines } else { format!(" {heading}\n{lines}") }
}

/// The value of the last setting with this key.
pub fn value(settings: &[Setting], key: &str) -> Option<String> {
    settings.iter().rfind(|it| it.key(Holder::Qos) == key).map(Setting::value)
}

/// In the order in which they were come to.
pub fn associations(effects: &[Effect], mut heading: &str) -> String {
    let mut text = String::new();
    for effect in effects {
        let Subject::Association(view) = &effect.subject else { continue };
        let Association { account, cluster, user, .. } = &*view.association;
        text += std::mem::take(&mut heading);
        text += &match effect.action {
            Action::Added => format!("  {}\n", usual_place(&view.association)),
            Action::Skipped => format!("No account {account} on cluster {cluster}, skipping.\n"),
            _ if user.is_none() => format!("Already existing account {account} on cluster {cluster}\n"),
            _ => continue,
        };
    }
    text
}

pub fn accounts(effects: &[Effect], settings: &[Setting]) -> String {
    let mut text = section("Adding Account(s)", effects, |subject| match subject {
        Subject::Account(it) => Some(it.name.to_string()),
        _ => None,
    });
    if !text.is_empty() {
        let description = value(settings, "Description").unwrap_or("Account Name".into());
        let organization = value(settings, "Organization").unwrap_or("Parent/Account Name".into());
        text += &format!(" Settings\n  Description     = {description}\n  Organization    = {organization}\n");
    }
    text + &associations(effects, " Associations =\n")
}

/// Each key with its label, in the order in which they are printed.
pub const USER_LABELS: &[(&str, &str)] =
    &[("DefaultAccount", "Default Account "), ("DefaultWCKey", "Default WCKey   "), ("AdminLevel", "Admin Level     ")];

pub fn users(effects: &[Effect], settings: &[Setting]) -> String {
    let mut text = section("Adding User(s)", effects, |subject| match subject {
        Subject::User(name) => Some(name.to_string()),
        _ => None,
    });
    if !text.is_empty() {
        text += " Settings\n";
        text.extend(
            USER_LABELS.iter().filter_map(|(key, label)| Some(format!("  {label}= {}\n", value(settings, key)?))),
        );
    }
    let wckeys = section("Wckey(s)", effects, |subject| match subject {
        Subject::Wckey(it) => Some(format!("C = {:10} W = {:10} U = {:9}", it.cluster, it.name, it.user)),
        _ => None,
    });
    text + &associations(effects, " Associations =\n") + &wckeys
}
