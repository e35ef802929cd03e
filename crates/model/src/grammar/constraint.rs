//! `--constraint`: the features that a job's nodes must have.
//!
//! `&` and `|` have no precedence: without parentheses they apply from left to right, so `a|b&c` is `(a|b)&c`.

use std::fmt;
use std::str::FromStr;

use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};

use super::tokens::{number, split_digits};
use super::{GrammarError, Join};
use crate::{Name, Shared};

/// In bytes.
pub const MAX_CONSTRAINT_LENGTH: usize = 65_536;
/// Each pair of parentheses, and each change between `&` and `|`, is one level.
pub const MAX_CONSTRAINT_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constraint(Shared<Parts>);

#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Parts {
    /// As typed, but with `&` for each comma, as Slurm shows it.
    text: String,
    features: Vec<Name>,
    every_node: Option<FeatureExpr>,
    alternatives: Vec<FeatureExpr>,
    counts: Vec<(FeatureExpr, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FeatureExpr {
    Feature(Name),
    All(Vec<FeatureExpr>),
    Any(Vec<FeatureExpr>),
}

impl Constraint {
    /// Every feature that is named, in the order given.
    pub fn features(&self) -> impl Iterator<Item = &Name> {
        self.0.features.iter()
    }

    /// What each node must satisfy.
    pub fn every_node(&self) -> Option<&FeatureExpr> {
        self.0.every_node.as_ref()
    }

    /// `[a|b]`: all the nodes must satisfy the same one of these, if there are any.
    pub fn alternatives(&self) -> &[FeatureExpr] {
        &self.0.alternatives
    }

    /// `[a*2&b*1]`: at least so many nodes must satisfy each of these.
    pub fn counts(&self) -> &[(FeatureExpr, u32)] {
        &self.0.counts
    }
}

impl FeatureExpr {
    /// Each set of features that is enough. `None` if there are more than anyone means.
    pub fn choices(&self) -> Option<Vec<Vec<&Name>>> {
        const MOST_CHOICES: usize = 64;
        let choices = match self {
            Self::Feature(name) => vec![vec![name]],
            Self::Any(parts) => parts.iter().map(Self::choices).collect::<Option<Vec<_>>>()?.concat(),
            Self::All(parts) => parts.iter().try_fold(vec![Vec::new()], |earlier: Vec<Vec<&Name>>, part| {
                let more = part.choices().filter(|more| earlier.len() * more.len() <= MOST_CHOICES)?;
                Some(earlier.iter().flat_map(|one| more.iter().map(move |other| [&one[..], other].concat())).collect())
            })?,
        };
        (choices.len() <= MOST_CHOICES).then_some(choices)
    }

    /// Whether a node satisfies it, given which features the node has.
    pub fn matches(&self, has: &impl Fn(&Name) -> bool) -> bool {
        match self {
            Self::Feature(name) => has(name),
            Self::All(terms) => terms.iter().all(|term| term.matches(has)),
            Self::Any(terms) => terms.iter().any(|term| term.matches(has)),
        }
    }
}

/// An expression with the number of its levels, which bounds the recursion of whoever walks it.
struct Tree {
    expression: FeatureExpr,
    depth: usize,
}

impl Tree {
    fn joined(self, join: Join, next: Self) -> Result<Self, GrammarError> {
        let (mut terms, depth) = match (self.expression, join) {
            (FeatureExpr::All(terms), Join::All) | (FeatureExpr::Any(terms), Join::Any) => (terms, self.depth),
            (other, _) => (vec![other], self.depth + 1),
        };
        terms.push(next.expression);
        let expression = if join == Join::All { FeatureExpr::All(terms) } else { FeatureExpr::Any(terms) };
        Ok(Self { expression, depth: check_depth(depth.max(next.depth + 1))? })
    }
}

fn check_depth(depth: usize) -> Result<usize, GrammarError> {
    if depth > MAX_CONSTRAINT_DEPTH {
        return Err(GrammarError::over_limit("the nesting of a constraint", MAX_CONSTRAINT_DEPTH));
    }
    Ok(depth)
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    parts: Parts,
}

impl Parser<'_> {
    fn constraint(mut self) -> Result<Parts, GrammarError> {
        let mut every_node: Option<Tree> = None;
        let mut has_brackets = false;
        let mut operator = Some(Join::All);
        while let Some(join) = operator {
            if self.take('[') {
                if has_brackets {
                    return Err(self.refuse("no more than one pair of brackets"));
                }
                has_brackets = true;
                self.bracketed()?;
            } else {
                let term = self.term(0)?;
                match (self.count()?, every_node.take()) {
                    (Some(count), None) if !has_brackets && self.is_at_end() => {
                        self.parts.counts.push((term.expression, count));
                    }
                    (Some(_), _) => return Err(self.refuse("brackets around several features with counts")),
                    (None, Some(earlier)) => every_node = Some(earlier.joined(join, term)?),
                    (None, None) => every_node = Some(term),
                }
            }
            if join == Join::Any && has_brackets {
                return Err(self.refuse("& to join brackets to the rest"));
            }
            // Scripts that build a constraint in a loop leave a last operator, which Slurm ignores.
            operator = self.operator().filter(|_| !self.is_at_end());
        }
        if !self.is_at_end() {
            return Err(GrammarError::expected("& or |", self.rest));
        }
        Ok(Parts {
            text: self.text.replace(',', "&"),
            every_node: every_node.map(|tree| tree.expression),
            ..self.parts
        })
    }

    fn bracketed(&mut self) -> Result<(), GrammarError> {
        let mut terms = vec![(self.term(0)?.expression, self.count()?)];
        let mut joins = Vec::new();
        while let Some(join) = self.operator() {
            joins.push(join);
            terms.push((self.term(0)?.expression, self.count()?));
        }
        if !self.take(']') {
            return Err(GrammarError::expected("]", self.rest));
        }
        for (expression, count) in terms {
            match count {
                Some(count) if !joins.contains(&Join::Any) => self.parts.counts.push((expression, count)),
                None if !joins.contains(&Join::All) => self.parts.alternatives.push(expression),
                _ => return Err(self.refuse("brackets like [a|b] or [a*2&b*1]")),
            }
        }
        Ok(())
    }

    /// A feature, or an expression in parentheses.
    fn term(&mut self, nesting: usize) -> Result<Tree, GrammarError> {
        if !self.take('(') {
            return self.feature();
        }
        let nesting = check_depth(nesting + 1)?;
        let mut tree = self.term(nesting)?;
        while let Some(join) = self.operator() {
            tree = tree.joined(join, self.term(nesting)?)?;
        }
        if self.take(')') { Ok(tree) } else { Err(GrammarError::expected(")", self.rest)) }
    }

    fn feature(&mut self) -> Result<Tree, GrammarError> {
        let ends_name = |character: char| "&|,*()[]".contains(character) || character.is_whitespace();
        let (name, rest) = self.rest.split_at(self.rest.find(ends_name).unwrap_or(self.rest.len()));
        if name.is_empty() {
            return Err(GrammarError::expected("a feature", rest));
        }
        self.rest = rest;
        let name = Name::from(name);
        self.parts.features.push(name.clone());
        Ok(Tree { expression: FeatureExpr::Feature(name), depth: 0 })
    }

    fn count(&mut self) -> Result<Option<u32>, GrammarError> {
        if !self.take('*') {
            return Ok(None);
        }
        let (digits, rest) = split_digits(self.rest);
        let count = number(digits).ok().filter(|&count| count > 0);
        let count = count.ok_or_else(|| GrammarError::expected("a count above zero", self.rest))?;
        self.rest = rest;
        Ok(Some(count))
    }

    fn operator(&mut self) -> Option<Join> {
        if self.take('&') || self.take(',') { Some(Join::All) } else { self.take('|').then_some(Join::Any) }
    }

    /// Skips white space whether or not `symbol` follows.
    fn take(&mut self, symbol: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn is_at_end(&self) -> bool {
        self.rest.trim_start().is_empty()
    }

    fn refuse(&self, expected: &'static str) -> GrammarError {
        GrammarError::expected(expected, self.text)
    }
}

impl FromStr for Constraint {
    type Err = GrammarError;

    fn from_str(text: &str) -> Result<Self, GrammarError> {
        if text.len() > MAX_CONSTRAINT_LENGTH {
            return Err(GrammarError::over_limit("the length of a constraint", MAX_CONSTRAINT_LENGTH));
        }
        Parser { text, rest: text, parts: Parts::default() }.constraint().map(|parts| Self(parts.into()))
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0.text)
    }
}

impl<C> Encode<C> for Constraint {
    fn encode<W: encode::Write>(&self, e: &mut Encoder<W>, _: &mut C) -> Result<(), encode::Error<W::Error>> {
        e.str(&self.0.text)?.ok()
    }
}

impl<C> Decode<'_, C> for Constraint {
    fn decode(d: &mut Decoder, _: &mut C) -> Result<Self, decode::Error> {
        Ok(d.str()?.parse()?)
    }
}
