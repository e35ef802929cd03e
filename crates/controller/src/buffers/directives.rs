//! The lines by which a job asks for a burst buffer, and the file in which the site's script finds them.

use std::path::PathBuf;

use bstr::ByteSlice;
use sluice_lua::Value;
use sluice_model::grammar::Capacity;
use sluice_model::{Job, JobRequest, Name, Text, User};
use tempfile::TempDir;

fn is_directive(line: &[u8], mark: &str) -> bool {
    line.strip_prefix(mark.as_bytes()).is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
}

/// Those of one component, up to the script's first command.
pub(super) fn of_script<'a>(script: &'a [u8], mark: &str, component: u32) -> impl Iterator<Item = &'a [u8]> {
    let mut present = 0;
    script.lines().take_while(|line| matches!(line.trim_ascii(), [] | [b'#', ..])).filter(move |line| {
        let parts = |word: &[u8]| word.eq_ignore_ascii_case(b"hetjob") || word.eq_ignore_ascii_case(b"packjob");
        present += u32::from(line.strip_prefix(b"#SBATCH").is_some_and(|rest| parts(rest.trim_ascii())));
        present == component && is_directive(line, mark)
    })
}

/// The pool and the capacity.
pub(super) fn space(directives: &[u8], mark: &str) -> Result<(Option<Name>, u64), String> {
    let lines: Vec<_> = directives.lines().filter(|line| is_directive(line.trim_ascii_start(), mark)).collect();
    if lines.is_empty() {
        return Err(format!("a request has to begin with {mark}"));
    }
    let text = lines.join(&b' ');
    let text = text.to_str_lossy();
    let given = |key| text.split_whitespace().filter_map(|word| word.strip_prefix(key)).next_back();
    let size = given("capacity=").map(str::parse::<Capacity>).transpose().map_err(|error| error.to_string())?;
    match (given("pool="), size) {
        (Some(_), None) => Err("pool= needs a capacity=".into()),
        (pool, size) => Ok((pool.map(Name::from), size.map_or(0, |size| size.0))),
    }
}

/// It lasts for the calls of one stage, so a controller that takes over needs nothing of the last one's disk.
pub(super) struct DirectiveFiles(TempDir);

impl DirectiveFiles {
    pub fn write(directives: &[u8], job: Option<&Job>) -> Result<Self, String> {
        let text = [&b"#!/bin/sh\n"[..], &with_ids(directives, job), b"\n"].concat();
        let write = || {
            let script = Self(tempfile::Builder::new().prefix("sluice-buffer-").tempdir()?);
            std::fs::write(script.file("script"), text)
                .and_then(|()| std::fs::write(script.paths_file(), ""))
                .map(|()| script)
        };
        write().map_err(|error| format!("cannot write the job's directives to a temporary file: {error}"))
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn path(&self) -> Value {
        Value::Text(self.file("script").into())
    }

    pub fn paths_file(&self) -> PathBuf {
        self.file("path")
    }
}

/// Fills in what a user can choose or change, so that the stages get what was validated. It leaves the job's ids, and
/// any other `%` doubled. A backslash ends the replacing in its line.
pub(super) fn settle(directives: &[u8], request: &JobRequest, owner: &User) -> Text {
    let literal = |text: &[u8]| text.replace("%", "%%");
    // A name or a folder cannot begin a line of its own.
    let value = |text: &[u8]| literal(text).iter().map(|it| if it.is_ascii_control() { b'_' } else { *it }).collect();
    let settled = directives.lines().map(|line| {
        let (symbolic, plain) = line.split_once_str("\\").unwrap_or((line, b""));
        let filled = with_symbols(symbolic, |letter| match letter {
            b'd' => value(&request.launch.work_dir),
            b'u' => value(owner.name.as_bytes()),
            b'x' => value(&request.name),
            b'%' | b'j' | b'A' | b'a' => vec![b'%', letter],
            _ => vec![b'%', b'%', letter],
        });
        [filled, literal(plain)].concat()
    });
    bstr::join("\n", settled).into()
}

/// For settled directives. Without a job, the symbols of its ids stay.
fn with_ids(directives: &[u8], job: Option<&Job>) -> Vec<u8> {
    with_symbols(directives, |letter| match (letter, job) {
        (b'j', Some(job)) => job.id.to_string().into(),
        (b'A', Some(job)) => job.array.as_ref().map_or(job.id, |part| part.array).to_string().into(),
        (b'a', Some(job)) => job.array_task().unwrap_or(sluice_model::NO_VAL).to_string().into(),
        (b'%', _) => vec![letter],
        _ => vec![b'%', letter],
    })
}

/// A `%` at the end counts as a doubled one.
fn with_symbols(text: &[u8], value: impl Fn(u8) -> Vec<u8>) -> Vec<u8> {
    let (mut replaced, mut bytes) = (Vec::new(), text.iter().copied());
    while let Some(byte) = bytes.next() {
        if byte == b'%' { replaced.extend(value(bytes.next().unwrap_or(byte))) } else { replaced.push(byte) }
    }
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_validated_has_all_that_a_user_chooses() {
        let request = JobRequest { name: "50%j\nsize=9".into(), ..JobRequest::default() };
        let (name, group_name, groups) = ("ann".into(), Name::default(), Vec::new());
        let owner = User { uid: sluice_model::Uid(1), gid: sluice_model::Gid(1), name, group_name, groups };
        let settled = settle(b"#BB %x %u/%j %q%% /e\\tc/%j\r\n#BB 5%", &request, &owner);
        assert_eq!(settled, "#BB 50%%j_size=9 ann/%j %%q%% /etc/%%j\n#BB 5%%".into());
        assert_eq!(with_ids(&settled, None), b"#BB 50%j_size=9 ann/%j %q% /etc/%j\n#BB 5%");
    }
}
