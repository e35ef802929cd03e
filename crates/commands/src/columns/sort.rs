//! `--sort`: letters or names of columns, with `-` for a falling order. Each key is worked out once for each row.

use std::borrow::Borrow;
use std::cmp::Ordering;

use sluice_model::Text;

use super::{Catalog, Column, Key, comma_list};

pub struct Order<R: 'static> {
    terms: Vec<(&'static Column<R>, Direction)>,
    /// The letters that are no column's.
    pub unknown: Vec<Text>,
}

#[derive(Clone, Copy)]
enum Direction {
    Rising,
    Falling,
}

impl<R> Order<R> {
    /// A sign holds for each letter up to the next comma.
    pub fn parse(text: &str, catalog: &Catalog<R>) -> Self {
        let mut order = Self { terms: Vec::new(), unknown: Vec::new() };
        for item in comma_list(text) {
            let mut direction = if item.starts_with('-') { Direction::Falling } else { Direction::Rising };
            if let Some(column) = catalog.by_name(item.trim_start_matches(['+', '-']).as_bytes()) {
                order.add(column, direction);
                continue;
            }
            for letter in item.bytes() {
                match (letter, catalog.by_letter(letter)) {
                    (b'+', _) => direction = Direction::Rising,
                    (b'-', _) => direction = Direction::Falling,
                    (_, Some(column)) => order.add(column, direction),
                    (_, None) => order.unknown.push([letter][..].into()),
                }
            }
        }
        order
    }

    /// A column that comes again has no tie left to break.
    fn add(&mut self, column: &'static Column<R>, direction: Direction) {
        if self.terms.iter().all(|(earlier, _)| earlier.names != column.names) {
            self.terms.push((column, direction));
        }
    }

    /// Rows that tie keep their order.
    pub fn sort<T: Borrow<R>>(&self, rows: Vec<T>) -> Vec<T> {
        let mut keys = Vec::with_capacity(rows.len() * self.terms.len());
        keys.extend(rows.iter().flat_map(|row| self.terms.iter().map(|(column, _)| column.key(row.borrow()))));
        let keys_of = |row: usize| &keys[row * self.terms.len()..][..self.terms.len()];
        let mut order: Vec<_> = (0..rows.len()).collect();
        order.sort_by(|&left, &right| self.compare(keys_of(left), keys_of(right)));
        let mut rows: Vec<_> = rows.into_iter().map(Some).collect();
        order.into_iter().filter_map(|row| rows[row].take()).collect()
    }

    fn compare(&self, left: &[Key], right: &[Key]) -> Ordering {
        let mut orderings = self.terms.iter().zip(left.iter().zip(right)).map(|((_, direction), keys)| match keys {
            (left @ Key::Last(_), right) | (left, right @ Key::Last(_)) => left.cmp(right),
            (left, right) => match direction {
                Direction::Rising => left.cmp(right),
                Direction::Falling => right.cmp(left),
            },
        });
        orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
    }
}
