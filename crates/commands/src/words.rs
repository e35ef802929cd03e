//! The words of `scontrol` and `sacctmgr`: keywords, which may be shortened and in any case, and `Key=value` arguments.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use sluice_model::EditOperator;

use crate::console::Failure;
use crate::getopt::Value;

/// One row of a table of commands, entities or keys. Where a shortened word fits several rows, the first wins.
pub struct Keyword<A> {
    pub name: &'static str,
    /// The fewest letters that Slurm takes for the name.
    shortest: usize,
    pub help: &'static str,
    /// `None`: not built yet.
    action: Option<A>,
}

impl<A: Copy> Keyword<A> {
    pub const fn acts(name: &'static str, shortest: usize, help: &'static str, action: A) -> Self {
        Self { name, shortest, help, action: Some(action) }
    }

    pub const fn refused(name: &'static str, shortest: usize, help: &'static str) -> Self {
        Self { name, shortest, help, action: None }
    }

    pub fn action(&self) -> Result<A, Failure> {
        self.action.ok_or_else(|| not_built(self.name))
    }

    pub fn is_named(&self, typed: &str) -> bool {
        abbreviates(typed, self.name, self.shortest)
    }
}

pub fn not_built(what: &str) -> Failure {
    Failure::error(format_args!("{what} is not built yet"))
}

pub fn abbreviates(typed: &str, name: &str, shortest: usize) -> bool {
    typed.len() >= shortest && name.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed))
}

/// A whole name wins over an abbreviation of an earlier row.
pub fn find<'a, A: Copy>(table: &'a [Keyword<A>], typed: &str) -> Option<&'a Keyword<A>> {
    let whole = table.iter().find(|row| row.name.eq_ignore_ascii_case(typed));
    whole.or_else(|| table.iter().find(|row| row.is_named(typed)))
}

pub fn listing<A>(command: &'static str, table: &[Keyword<A>]) -> crate::getopt::Listing {
    use sluice_model::Support;

    use crate::getopt::{About, Argument, Listing};

    let about = |row: &Keyword<A>| About {
        names: row.name,
        argument: Argument::None,
        variables: "",
        support: if row.action.is_some() { Support::Acts } else { Support::Refused },
        help: row.help,
    };
    Listing { command, options: table.iter().map(about).collect(), ..Listing::default() }
}

pub fn help<A>(table: &[Keyword<A>]) -> String {
    let mut rows: Vec<_> = table.iter().collect();
    rows.sort_by_key(|row| row.name);
    let note = |row: &Keyword<A>| if row.action.is_some() { "" } else { " (not built yet)" };
    rows.iter().map(|row| format!("  {:20}{}{}\n", row.name, row.help, note(row))).collect()
}

/// `Key=value`, `Key+=value`, `Key-=value` or a bare `Key`.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub key: String,
    pub operator: EditOperator,
    pub value: Option<Value>,
    /// As it was typed, for messages.
    pub word: String,
}

impl Assignment {
    pub fn parse(word: &Value) -> Self {
        let (key, value) = match word.as_os_str().as_bytes().split_once_str("=") {
            Some((key, value)) => (key, Some(OsStr::from_bytes(value).to_owned().into())),
            None => (word.as_bytes(), None),
        };
        let (key, operator) = match key {
            [key @ .., b'+'] if value.is_some() => (key, EditOperator::Add),
            [key @ .., b'-'] if value.is_some() => (key, EditOperator::Remove),
            _ => (key, EditOperator::Set),
        };
        Self { key: key.to_str_lossy().into_owned(), operator, value, word: word.to_string() }
    }
}

#[cfg(test)]
pub fn typed(line: &str) -> Vec<Value> {
    super::interactive::split(line.as_bytes()).expect("the quotes are closed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keyword_may_be_shortened_so_far_and_no_further() {
        let table = [Keyword::acts("requeuehold", 3, "", 1), Keyword::acts("requeue", 5, "", 2)];
        let found = |typed| find(&table, typed).and_then(|row| row.action);
        assert_eq!(["REQ", "Requeue", "re", "requeues", "reqé"].map(found), [Some(1), Some(2), None, None, None]);
    }

    #[test]
    fn only_the_first_equals_sign_ends_the_key() {
        let assignment = Assignment::parse(&typed("Nodes-=a=b")[0]);
        assert_eq!((assignment.key.as_str(), assignment.operator), ("Nodes", EditOperator::Remove));
        assert_eq!(assignment.value.as_deref(), Some("a=b"));
    }
}
