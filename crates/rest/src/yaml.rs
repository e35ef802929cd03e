//! YAML's block style, laid out as Slurm's is: each key starts a line of its own, where scripts look for it.

use std::io::{self, Write};

use crate::shape::Data;

const INDENT: usize = 2;
/// To a reader of YAML 1.1 these are no strings, in any letter case.
const RESERVED: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// Goes on from a `---`, a `key:` or a `-`, and leaves its last line open. What it nests is at `indent`.
pub fn write(data: &Data, indent: usize, out: &mut impl Write) -> io::Result<()> {
    match data {
        Data::Text(text) => write_text(text, out),
        Data::Object(fields) if !fields.is_empty() => fields.iter().try_for_each(|(name, value)| {
            write!(out, "\n{:indent$}{name}:", "")?;
            write(value, if matches!(value, Data::Object(_)) { indent + INDENT } else { indent }, out)
        }),
        Data::List(items) if !items.is_empty() => items.iter().try_for_each(|item| write_item(item, indent, out)),
        Data::Stream(items) => {
            let mut items = items.borrow_mut();
            let mut items = items.by_ref().peekable();
            if items.peek().is_none() {
                return out.write_all(b" []");
            }
            items.try_for_each(|item| write_item(&item.map_err(|why| io::Error::other(why.to_string()))?, indent, out))
        }
        // With an exponent, YAML 1.1 would want a point and a sign.
        Data::Float(number) if number.is_finite() => {
            write!(out, " {number}{}", if number.fract() == 0.0 { ".0" } else { "" })
        }
        _ => out.write_all(b" ").and_then(|()| Ok(serde_json::to_writer(out, data)?)),
    }
}

fn write_item(item: &Data, indent: usize, out: &mut impl Write) -> io::Result<()> {
    write!(out, "\n{:indent$}-", "")?;
    write(item, indent + INDENT, out)
}

fn write_text(text: &str, out: &mut impl Write) -> io::Result<()> {
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" +,-./=@[]_".contains(&byte))
        && !text.ends_with(' ')
        && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain {
        return write!(out, " {text}");
    }
    out.write_all(b" \"")?;
    for character in text.chars() {
        match character {
            '"' | '\\' => write!(out, "\\{character}")?,
            '\n' => out.write_all(b"\\n")?,
            '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                write!(out, "\\u{:04x}", u32::from(character))?;
            }
            _ => write!(out, "{character}")?,
        }
    }
    out.write_all(b"\"")
}
