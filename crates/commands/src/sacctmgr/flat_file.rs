//! The text of `sacctmgr dump`: lines of the form `Title - 'name':Key=value:Key='text'`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use bstr::{ByteSlice, ByteVec};
use sluice_model::accounting::admin::{Entity, Holder, Outline, OutlineLine, ROOT, Setting};
use sluice_model::grammar::without_bom;
use sluice_model::{Name, Text};

use super::values::{self, Unusable};
use crate::words::{Assignment, abbreviates};

const INTRODUCTION: &str = "\
# The QOS and one cluster's associations, for `sacctmgr load`. Each line is a title, a name, and keys with : before each.
#   QOS - 'short':MaxWallDurationPerJob=30
#   Cluster - 'name':MaxJobs=100          The values of the root, which all inherit.
#   Parent - 'root'                       What follows goes beneath this account, which has to come earlier.
#   Account - 'physics':Description='hard science':Fairshare=10
#   User - 'ada':DefaultAccount='physics':QOS='+short'
";

const TITLES: [(&str, Option<Entity>); 5] = [
    ("QOS", Some(Entity::Qos)),
    ("Cluster", Some(Entity::Cluster)),
    ("Parent", None),
    ("Account", Some(Entity::Account)),
    ("User", Some(Entity::User)),
];

/// As in a shell, a `'` goes between double quotes.
fn quoted(text: &[u8]) -> Vec<u8> {
    [b"'", &text.replace("'", r#"'"'"'"#)[..], b"'"].concat()
}

fn write_line(title: &str, line: &OutlineLine) -> Vec<u8> {
    let mut text = [title.as_bytes(), b" - ", &quoted(line.name.as_bytes())].concat();
    if let Some(partition) = &line.partition {
        text.push_str(":Partition=");
        text.push_str(quoted(partition.as_bytes()));
    }
    for setting in &line.settings {
        text.push_str(format!(":{}=", setting.key(if title == "QOS" { Holder::Qos } else { Holder::Association })));
        text.push_str(setting.words().map_or_else(|| setting.value().into_bytes(), |words| quoted(&words)));
    }
    text
}

pub fn lines(outline: &Outline) -> Vec<Vec<u8>> {
    let mut lines: Vec<_> = outline.qos.iter().map(|line| write_line("QOS", line)).collect();
    lines.push(write_line("Cluster", &outline.cluster));
    let mut parent = None;
    for (entity, line) in &outline.tree {
        if parent.replace(&line.parent) != Some(&line.parent) {
            lines.push(write_line("Parent", &OutlineLine { name: line.parent.clone(), ..OutlineLine::default() }));
        }
        lines.push(write_line(if *entity == Entity::User { "User" } else { "Account" }, line));
    }
    lines
}

pub fn text(lines: &[Vec<u8>]) -> Vec<u8> {
    [INTRODUCTION.as_bytes(), &bstr::join("\n", lines), b"\n"].concat()
}

/// Whether a colon after this much is part of the value: of a time, or of a GRES with a type.
fn continues(item: &[u8], rest: &[u8]) -> bool {
    let Some((key, value)) = item.split_once_str("=") else { return false };
    let last_word = value.rsplit(|byte| b"=,".contains(byte)).next().unwrap_or_default();
    let is_time = value.last().is_some_and(u8::is_ascii_digit) && rest.first().is_some_and(u8::is_ascii_digit);
    is_time || (last_word.contains(&b'/') && key.to_ascii_lowercase().contains_str("tres"))
}

/// Splits at colons and ends at `#`, except between quotes, which are dropped.
fn items(mut rest: &[u8]) -> Result<Vec<Vec<u8>>, String> {
    let (mut items, mut item) = (Vec::new(), Vec::new());
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b'\'' | b'"' => {
                let (inner, after) =
                    rest.split_once_str(&[byte]).ok_or(format!("there is no closing {}", char::from(byte)))?;
                item.push_str(inner);
                rest = after;
            }
            b'#' => break,
            b':' if !continues(&item, rest) => items.push(std::mem::take(&mut item)),
            _ => item.push(byte),
        }
    }
    items.push(item);
    Ok(items)
}

fn read_line(entity: Option<Entity>, text: &[u8]) -> Result<OutlineLine, String> {
    let mut items = items(text)?.into_iter();
    let name = items.next().unwrap_or_default();
    let name = name.to_str().map_err(|_| format!("the name {} is not UTF-8", name.as_bstr()))?.trim();
    let mut line = OutlineLine { name: name.into(), ..OutlineLine::default() };
    for item in items.filter(|item| !item.trim_ascii().is_empty()) {
        let mut word = Assignment::parse(&OsString::from_vec(item.trim_ascii().into()).into());
        word.key = word.key.trim().into();
        if entity == Some(Entity::User) && word.value.is_some() && abbreviates(&word.key, "Partition", 4) {
            line.partition = word.value.map(|name| name.trim().into());
            continue;
        }
        line.settings.push(match entity.map_or(Err(Unusable::UnknownKey), |entity| values::setting(entity, &word)) {
            // That of the QOS `normal` starts out with capitals.
            Ok(Setting::Description(_)) if entity == Some(Entity::Qos) => {
                Setting::Description(word.value.map(|it| Text::from(it.text().trim_ascii())).unwrap_or_default())
            }
            Ok(Setting::Parent(_)) | Err(Unusable::UnknownKey) => return Err(format!("Unknown option: {}", word.word)),
            Ok(setting) => setting,
            Err(Unusable::Because(why) | Unusable::Malformed(why)) => return Err(why),
        });
    }
    Ok(line)
}

pub fn parse(text: &[u8]) -> Result<Outline, String> {
    if text.contains(&0) {
        return Err("The file has zero bytes in it, as UTF-16 has. Save it as UTF-8.".into());
    }
    let no_cluster = || "You need to specify a cluster name first with 'Cluster - $NAME' in your file".to_owned();
    let (mut outline, mut cluster, mut parent) = (Outline::default(), None, Name::from(ROOT));
    let lines = text.lines().flat_map(|line| line.split_str("\r"));
    for (number, text) in (1..).zip(lines) {
        let text = without_bom(text).trim_ascii();
        if text.is_empty() || text.starts_with(b"#") {
            continue;
        }
        let at_line = |why: String| format!("{why}\n Problem with line({number})");
        let titled = text.split_once_str("-").and_then(|(title, rest)| {
            Some((TITLES.iter().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(title.trim_ascii()))?.1, rest))
        });
        let misformatted = || at_line("A line starts with QOS, Cluster, Parent, Account or User, and then -".into());
        let (entity, rest) = titled.ok_or_else(misformatted)?;
        let line = OutlineLine { number, parent: parent.clone(), ..read_line(entity, rest).map_err(at_line)? };
        match entity {
            Some(Entity::Qos) => outline.qos.push(line),
            Some(Entity::Cluster) if cluster.is_none() => cluster = Some(line),
            Some(Entity::Cluster) => return Err(at_line("You can only add one cluster at a time.".into())),
            _ if cluster.is_none() => return Err(no_cluster()),
            Some(entity) => outline.tree.push((entity, line)),
            None => parent = line.name,
        }
    }
    Ok(Outline { cluster: cluster.ok_or_else(no_cluster)?, ..outline })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const CLEAN: &str = "\
QOS - 'long':Description='A day':GrpTRES=cpu=2,gres/gpu:a100=1:Preempt='normal':PreemptExemptTime=90:00
Cluster - 'c':Fairshare=1
Parent - 'root'
Account - 'a':Description='it'\"'\"'s: #1':MaxWallDurationPerJob=90:QOS='+long'
Parent - 'a'
User - 'u':Partition='p':DefaultAccount='a':Fairshare=2147483647";

    fn rewritten(text: &[u8]) -> Result<String, String> {
        parse(text).map(|outline| bstr::join("\n", lines(&outline)).to_str_lossy().into_owned())
    }

    #[test]
    fn a_dump_reads_back_as_it_was() {
        assert_eq!(rewritten(CLEAN.as_bytes()).as_deref(), Ok(CLEAN));
    }

    #[test]
    fn a_file_edited_by_hand_means_the_same() {
        let edited = "\u{feff}# Ours.\r\nqos-long : desc = \"A day\":grptres=CPU=2,gres/gpu:a100=1:preempt=normal:\
            PreemptExemptTime=1:30:00\r\n\r\n CLUSTER - c:share=1: # The only one.\r\n\
            Account - a:Description=\"It's: #1\":MaxWall=01:30:00:QOS+=long\rparent - a\n\
            User\t-\tu:Partition=p:DefaultAccount=A:FairShare=parent\t\n";
        assert_eq!(rewritten(edited.as_bytes()).as_deref(), Ok(CLEAN));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (line, cause) in
            [("Account - a:Colour=1", "Colour=1"), ("User - 'u", "closing '"), ("Group - g", "starts with")]
        {
            let error = rewritten(format!("Cluster - c\n\n{line}").as_bytes()).unwrap_err();
            assert!(error.contains(cause) && error.ends_with("line(3)"), "{error}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn whatever_is_read_from_a_damaged_dump_can_be_written_and_read_again(at in 0..CLEAN.len(), byte in any::<u8>()) {
            let mut damaged = CLEAN.as_bytes().to_vec();
            damaged[at] = byte;
            if let Ok(outline) = parse(&damaged) {
                let again = parse(&text(&lines(&outline))).map(|it| it.tree.len());
                prop_assert_eq!(again, Ok(outline.tree.len()));
            }
        }
    }
}
