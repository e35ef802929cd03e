//! `-o '%[.][size]letter suffix'` and `-O name[:[.][size][suffix]],...`. Sizes count bytes, as they do in Slurm.

use bstr::ByteSlice;
use sluice_model::Text;

use super::{Catalog, Cell, Column, Style};
use crate::console::Failure;

/// The widest field that a format may ask for.
const MAX_WIDTH: usize = 1 << 20;
const NAMED_FIELD_WIDTH: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Format {
    Letters(Text),
    Names(Text),
}

impl Format {
    pub fn letters(format: &str) -> Self {
        Self::Letters(format.into())
    }

    pub fn text(&self) -> &Text {
        match self {
            Self::Letters(text) | Self::Names(text) => text,
        }
    }
}

pub struct Layout<R: 'static> {
    pieces: Vec<Piece<R>>,
    /// The letters or names that are no column's. As in Slurm, the rest of the format still holds.
    pub unknown: Vec<Text>,
}

enum Piece<R: 'static> {
    Literal(Text),
    Field(&'static Column<R>, Size),
}

#[derive(Clone, Copy)]
enum Size {
    Natural,
    Left(usize),
    Right(usize),
}

/// `[.][size]`, and what follows it.
fn split_size(text: &[u8]) -> Result<(Size, &[u8]), Failure> {
    let after_dot = text.strip_prefix(b".");
    let rest = after_dot.unwrap_or(text);
    let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let width = digits.iter().fold(0, |width, digit| (MAX_WIDTH + 1).min(width * 10 + usize::from(digit - b'0')));
    match (width, after_dot) {
        _ if width > MAX_WIDTH => {
            Err(Failure::error(format_args!("a field size of {} is over the limit of {MAX_WIDTH}", digits.as_bstr())))
        }
        (0, _) => Ok((Size::Natural, rest)),
        (_, None) => Ok((Size::Left(width), rest)),
        (_, Some(_)) => Ok((Size::Right(width), rest)),
    }
}

impl<R> Layout<R> {
    pub fn parse(format: &Format, catalog: &Catalog<R>) -> Result<Self, Failure> {
        let mut layout = Self { pieces: Vec::new(), unknown: Vec::new() };
        match format {
            Format::Letters(text) if **text == *b"%all" => layout.add_letters(catalog.all.as_bytes(), catalog)?,
            Format::Names(text) if text.eq_ignore_ascii_case(b"all") => {
                layout.add_letters(catalog.all.as_bytes(), catalog)?;
            }
            Format::Letters(text) => layout.add_letters(text, catalog)?,
            Format::Names(text) => layout.add_names(text, catalog)?,
        }
        Ok(layout)
    }

    fn add_letters(&mut self, format: &[u8], catalog: &Catalog<R>) -> Result<(), Failure> {
        let mut items = format.split_str("%");
        self.add_literal(items.next().unwrap_or_default());
        for item in items.filter(|item| !item.is_empty()) {
            let (size, rest) = split_size(item)?;
            let (letter, suffix) = rest.split_at(rest.len().min(1));
            if let Some(column) = letter.first().and_then(|&letter| catalog.by_letter(letter)) {
                self.pieces.push(Piece::Field(column, size));
                self.add_literal(suffix);
            } else {
                self.unknown.push(letter.into());
                self.add_literal(&[b"%", item].concat());
            }
        }
        Ok(())
    }

    fn add_names(&mut self, format: &[u8], catalog: &Catalog<R>) -> Result<(), Failure> {
        for item in format.split_str(",").filter(|item| !item.is_empty()) {
            let (name, (size, suffix)) = match item.split_once_str(":") {
                Some((name, rest)) => (name, split_size(rest)?),
                None => (item, (Size::Left(NAMED_FIELD_WIDTH), &[][..])),
            };
            match catalog.by_name(name.trim_ascii()) {
                Some(column) => self.pieces.push(Piece::Field(column, size)),
                None => self.unknown.push(name.into()),
            }
            self.add_literal(suffix);
        }
        Ok(())
    }

    fn add_literal(&mut self, text: &[u8]) {
        if !text.is_empty() {
            self.pieces.push(Piece::Literal(text.into()));
        }
    }

    pub fn columns(&self) -> impl Iterator<Item = &'static Column<R>> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Field(column, _) => Some(*column),
            Piece::Literal(_) => None,
        })
    }

    /// Widens the sized fields of this letter until nothing in these rows is cut.
    pub fn fit(&mut self, letter: u8, rows: &[R], style: &Style) {
        let mut text = Vec::new();
        for piece in &mut self.pieces {
            if let Piece::Field(column, Size::Left(width) | Size::Right(width)) = piece
                && column.letter == Some(letter)
            {
                for row in rows {
                    text.clear();
                    column.cell(row).write(style, &mut text);
                    *width = text.len().max(*width);
                }
            }
        }
    }

    pub fn heading(&self) -> Vec<u8> {
        let mut line = Vec::new();
        self.write_line(&mut line, &Style::default(), Column::heading);
        line
    }

    /// Puts the row's text in place of what `line` held.
    pub fn write_row(&self, row: &R, style: &Style, line: &mut Vec<u8>) {
        self.write_line(line, style, |column| column.cell(row));
    }

    fn write_line<'a>(&self, line: &mut Vec<u8>, style: &Style, cell: impl Fn(&Column<R>) -> Cell<'a>) {
        line.clear();
        for piece in &self.pieces {
            match piece {
                Piece::Literal(text) => line.extend_from_slice(text),
                Piece::Field(column, size) => size.write(&cell(column), style, line),
            }
        }
        line.push(b'\n');
    }
}

impl Size {
    fn write(self, cell: &Cell, style: &Style, line: &mut Vec<u8>) {
        let start = line.len();
        cell.write(style, line);
        match self {
            Self::Natural => {}
            Self::Left(width) => line.resize(start + width, b' '),
            Self::Right(width) => {
                if !cell.overflows() {
                    line.truncate(start + width);
                }
                let padding = (start + width).saturating_sub(line.len());
                let end = line.len();
                line.resize(end + padding, b' ');
                line.copy_within(start..end, start + padding);
                line[start..start + padding].fill(b' ');
            }
        }
    }
}
