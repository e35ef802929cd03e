//! Tables in the format of the accounting commands: `-o name[%[-]width],...`, with a ruled heading or `|` between cells.

use crate::columns::comma_list;
use crate::console::{Failure, Output};

const MAX_WIDTH: u32 = 1 << 20;

/// One fact about an `R`.
pub struct Field<R> {
    name: &'static str,
    /// Negative: aligned to the left.
    width: i32,
    cell: fn(&R) -> String,
}

pub const fn field<R>(name: &'static str, width: i32, cell: fn(&R) -> String) -> Field<R> {
    Field { name, width, cell }
}

// Not derived, as that would ask the same of `R`.
impl<R> Clone for Field<R> {
    fn clone(&self) -> Self {
        Self { name: self.name, width: self.width, cell: self.cell }
    }
}

impl<R> Field<R> {
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// With the width that was typed after `%`, or else its own.
    pub fn sized(&self, width: &str) -> Result<(&Self, i32), Failure> {
        Ok((self, typed_width(width)?.unwrap_or(self.width)))
    }
}

/// What follows a field's `%`.
pub fn typed_width(width: &str) -> Result<Option<i32>, Failure> {
    match width.parse::<i32>().unwrap_or(0) {
        0 => Ok(None),
        width if width.unsigned_abs() <= MAX_WIDTH => Ok(Some(width)),
        width => Err(Failure::error(format_args!("a field size of {width} is over the limit of {MAX_WIDTH}"))),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Parting {
    #[default]
    Aligned,
    BarAfterEach,
    BarBetween,
}

pub struct Sheet<R: 'static> {
    /// Each with its width.
    fields: Vec<(&'static Field<R>, i32)>,
    parting: Parting,
    bar: String,
}

/// The answer to `--helpformat`.
pub fn names<R>(fields: &[Field<R>]) -> String {
    names_of_width(fields, 19)
}

pub fn names_of_width<R>(fields: &[Field<R>], width: usize) -> String {
    let line = |fields: &[Field<R>]| {
        fields.iter().map(|field| format!("{:width$}", field.name)).collect::<Vec<_>>().join(" ") + "\n"
    };
    fields.chunks(4).map(line).collect()
}

impl<R> Sheet<R> {
    pub fn new(fields: Vec<(&'static Field<R>, i32)>, parting: Parting) -> Self {
        Self { fields, parting, bar: "|".into() }
    }

    /// With this in the place of `|`.
    pub fn delimited_by(self, bar: &str) -> Self {
        Self { bar: bar.into(), ..self }
    }

    /// A name may be cut short, and then stands for the first field that begins so.
    pub fn parse(format: &str, known: &'static [Field<R>], parting: Parting) -> Result<Self, Failure> {
        let find = |item: &str| {
            let (name, width) = item.split_once('%').unwrap_or((item, ""));
            let begins_so =
                |field: &&Field<R>| field.name.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name));
            let field = known.iter().filter(begins_so).min_by_key(|field| field.name.len() != name.len());
            let field = field.ok_or_else(|| Failure::error(format_args!("Invalid field requested: \"{name}\"")))?;
            field.sized(width)
        };
        Ok(Self::new(comma_list(format).map(find).collect::<Result<_, _>>()?, parting))
    }

    pub fn write_heading(&self, out: &mut Output) -> Result<(), Failure> {
        let cut = |name: &str, width| {
            name.chars().take(if self.parting == Parting::Aligned { width } else { usize::MAX }).collect()
        };
        out.bytes(self.line(|field, width| cut(field.name, width)).as_bytes())?;
        if self.parting == Parting::Aligned {
            out.bytes(self.line(|_, width| "-".repeat(width)).as_bytes())?;
        }
        Ok(())
    }

    pub fn write_row(&self, row: &R, out: &mut Output) -> Result<(), Failure> {
        out.bytes(self.line(|field, _| (field.cell)(row)).as_bytes())
    }

    fn line(&self, cell: impl Fn(&Field<R>, usize) -> String) -> String {
        let cells = self.fields.iter().map(|&(field, width)| (cell(field, width.unsigned_abs() as usize), width));
        line(cells, self.parting, &self.bar)
    }
}

/// Each cell comes with its width.
pub fn line(cells: impl Iterator<Item = (String, i32)>, parting: Parting, bar: &str) -> String {
    let mut line = String::new();
    for (text, signed_width) in cells {
        let width = signed_width.unsigned_abs() as usize;
        line += &match (parting, width.checked_sub(text.chars().count())) {
            (Parting::BarAfterEach | Parting::BarBetween, _) => text + bar,
            (Parting::Aligned, None) => text.chars().take(width - 1).collect::<String>() + "+ ",
            (Parting::Aligned, Some(room)) if signed_width < 0 => text + &" ".repeat(room + 1),
            (Parting::Aligned, Some(room)) => " ".repeat(room) + &text + " ",
        };
    }
    if parting == Parting::BarBetween {
        line.truncate(line.len().saturating_sub(bar.len()));
    }
    line + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIELDS: &[Field<&str>] = &[field("NameRaw", 9, |_| "raw".into()), field("Name", -6, |name| name.to_string())];

    fn line(format: &str, parting: Parting) -> Result<String, String> {
        let sheet = Sheet::parse(format, FIELDS, parting).map_err(|failure| failure.to_string())?;
        Ok(sheet.line(|field, _| (field.cell)(&"café")))
    }

    #[test]
    fn cells_are_aligned_cut_or_parted() {
        assert_eq!(line("name, NAME%5,name%3,na%-1,name%x", Parting::Aligned).unwrap(), "café    café ca+ + café   \n");
        assert_eq!(line("name%2,n", Parting::BarAfterEach).unwrap(), "café|raw|\n");
        assert_eq!(line("name%2,n", Parting::BarBetween).unwrap(), "café|raw\n");
        assert_eq!(line("name%99999", Parting::Aligned).unwrap().chars().count(), 100_001);
        assert!(line("né", Parting::Aligned).is_err() && line("name%-2147483648", Parting::Aligned).is_err());
    }
}
