//! Mutations that keep an input well formed, and put a value at the edge of its type into it.

use bstr::ByteSlice;
use fastrand::Rng;
use minicbor::Decoder;
use minicbor::data::Type;

#[derive(Clone, Copy)]
pub enum Form {
    Bytes,
    Text,
    /// A sequence of values.
    Cbor,
}

#[rustfmt::skip]
const NUMBERS: &[u64] = &[
    0, 1, 2, 3, 4, 9, 255, 256, 65_535, 65_536, i32::MAX as u64, 1 << 31, u32::MAX as u64 - 1,
    u32::MAX as u64, 1 << 32, 1 << 44, 253_402_300_800, i64::MAX as u64 / 1000, i64::MAX as u64, 1 << 63, u64::MAX,
];

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "", "-1", "-2147483648", "-9223372036854775808", "18446744073709551616", "1e308", "NaN", "inf", "0.0000001",
    "UNLIMITED", "é", "日本語", "İ", "\u{a0}", "%", "0-4294967295", "n[1-4]", "9999-12-31T23:59:59", "0001-01-01",
];

pub fn mutate(form: Form, input: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut random = Rng::with_seed(seed.into());
    match form {
        Form::Text if random.bool() => text(input, &mut random),
        Form::Cbor if random.u8(..8) > 0 => cbor(input, &mut random),
        _ => None,
    }
}

/// Replaces a number, or puts something into a word.
fn text(input: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let digits: Vec<_> = (0..input.len()).filter(|&at| input[at].is_ascii_digit()).collect();
    let at = random.choice(digits).filter(|_| random.u8(..5) > 0).unwrap_or_else(|| random.usize(..=input.len()));
    let is_digit = |character: char| character.is_ascii_digit();
    let new = if random.u8(..4) > 0 { random.choice(NUMBERS)?.to_string() } else { random.choice(WORDS)?.to_string() };
    Some([input[..at].trim_end_with(is_digit), new.as_bytes(), input[at..].trim_start_with(is_digit)].concat())
}

struct Item {
    kind: Type,
    start: usize,
    /// After the head, for an array or a map.
    content: usize,
    length: u64,
    end: usize,
}

fn items(input: &[u8]) -> Vec<Item> {
    let mut decoder = Decoder::new(input);
    let next = || {
        let (kind, start, mut whole) = (decoder.datatype().ok()?, decoder.position(), decoder.clone());
        whole.skip().ok()?;
        let length = match kind {
            Type::Array => decoder.array().ok()??,
            Type::Map => decoder.map().ok()??,
            _ => decoder.skip().ok().map(|()| 0)?,
        };
        Some(Item { kind, start, content: decoder.position(), length, end: whole.position() })
    };
    std::iter::from_fn(next).collect()
}

fn cbor(input: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let items = items(input);
    let (item, other) = (random.choice(&items)?, random.choice(&items)?);
    let (content, other) = (&input[item.content..item.end], &input[other.start..other.end]);
    let (number, mut new) = (*random.choice(NUMBERS)?, minicbor::Encoder::new(Vec::new()));
    let scalar = match random.u8(..6) {
        0 => minicbor::to_vec(true),
        1 => minicbor::to_vec(-1 - (number >> 1) as i64),
        _ => minicbor::to_vec(number),
    }
    .ok()?;
    let mut own = Decoder::new(&input[item.start..]);
    let rest = match (item.kind, random.u8(..4)) {
        (Type::Map, 1..) => {
            let value = if random.bool() { &scalar } else { other };
            new.map(item.length + 1).ok()?;
            [content, &minicbor::to_vec(random.u8(..64)).ok()?, value].concat()
        }
        (Type::Array, 1) => new.array(0).ok().map(|_| Vec::new())?,
        (Type::Array, 2) => new.array(item.length * 2).ok().map(|_| content.repeat(2))?,
        (Type::Array, 3) => new.array(item.length + 1).ok().map(|_| [content, other].concat())?,
        (Type::String, 1..) => minicbor::to_vec(text(own.str().ok()?.as_bytes(), random)?.to_str_lossy()).ok()?,
        (Type::Bytes, 1..) => new.bytes(&text(own.bytes().ok()?, random)?).ok().map(|_| Vec::new())?,
        (_, 0) => other.into(),
        _ => scalar,
    };
    Some([&input[..item.start], new.writer(), &rest, &input[item.end..]].concat())
}
