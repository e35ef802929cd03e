//! Lua's values to and from the model's. A reader gives `None` for a value that it does not take.

use sluice_lua::{INFINITE, NICE_OFFSET, NO_VAL, NO_VAL16, NO_VAL64, PER_CPU, Value};
use sluice_model::grammar::{Megabytes, TimeLimit};
use sluice_model::{GresEdit, MemoryRule, Name, SetAside, Text, Timestamp};
use std::str::FromStr;

const THREADS_ASIDE: u32 = 0x8000;

pub(crate) fn variables(table: &Value) -> sluice_model::Environment {
    let is_usable = |name: &Text, value: &Text| {
        !name.is_empty() && !name.contains(&b'=') && !name.contains(&0) && !value.contains(&0)
    };
    let pairs = table.fields().filter_map(|(name, value)| Some((name.clone(), value.text()?)));
    pairs.filter(|(name, value)| is_usable(name, value)).collect()
}

pub(super) fn text(value: &Value) -> Option<Option<Text>> {
    if value.is_nil() { Some(None) } else { value.text().map(|text| Some(text).filter(|text| !text.is_empty())) }
}

pub(super) fn name(value: &Value) -> Option<Option<Name>> {
    Some(text(value)?.map(|text| text.to_string().into()))
}

pub(super) fn names(value: &Value) -> Option<Vec<Name>> {
    Some(sluice_model::grammar::names(&name(value)?.unwrap_or_default()))
}

pub(super) fn parse<T: FromStr>(value: &Value) -> Option<Option<T>> {
    name(value)?.map(|text| text.parse()).transpose().ok()
}

pub(super) fn count(value: &Value, unset: u32) -> Option<Option<u32>> {
    if value.is_nil() {
        Some(None)
    } else {
        value.whole().map(|count| Some(count).filter(|it| *it != unset && *it != NO_VAL))
    }
}

/// Accounting ignores the case, so a rule must not depend on it.
pub(super) fn lower(name: &Option<Name>) -> Value {
    name.as_ref().map(|name| name.to_lowercase()).into()
}

pub(super) fn nonempty(text: &Text) -> Value {
    Some(text.clone()).filter(|text| !text.is_empty()).into()
}

pub(crate) fn joined(names: &[Name]) -> Value {
    Value::shown(Some(names.join(",")))
}

pub(crate) fn minutes(limit: Option<TimeLimit>) -> Value {
    limit.map_or(NO_VAL, |limit| if let TimeLimit::Minutes(minutes) = limit { minutes.get() } else { INFINITE }).into()
}

pub(super) fn limit(value: &Value) -> Option<Option<TimeLimit>> {
    Some(count(value, NO_VAL)?.map(|it| if it == INFINITE { TimeLimit::Unlimited } else { TimeLimit::minutes(it) }))
}

pub(crate) fn seconds(time: Option<Timestamp>) -> Value {
    time.map_or(0, Timestamp::seconds).into()
}

pub(super) fn moment(value: &Value) -> Option<Option<Timestamp>> {
    Some(count(value, 0)?.map(|seconds| Timestamp::from_seconds(seconds.into())))
}

pub(super) fn offset(number: Option<i32>) -> Value {
    number.map_or(NO_VAL.into(), |number| NICE_OFFSET + i64::from(number)).into()
}

pub(super) fn from_offset(value: &Value) -> Option<Option<i32>> {
    count(value, NO_VAL)?.map(|number| i32::try_from(i64::from(number) - NICE_OFFSET)).transpose().ok()
}

pub(super) fn choice(choice: Option<bool>) -> Value {
    choice.map_or(NO_VAL16, u32::from).into()
}

pub(super) fn from_choice(value: &Value) -> Option<Option<bool>> {
    Some(count(value, NO_VAL16)?.map(|number| number != 0))
}

pub(super) fn memory(rule: Option<MemoryRule>) -> Value {
    let of_cpu = per_cpu(rule).map(|size| Value::from(PER_CPU + size as f64));
    per_node(rule).map(Value::from).or(of_cpu).unwrap_or(NO_VAL64.into())
}

pub(super) fn from_memory(value: &Value) -> Option<Option<MemoryRule>> {
    match if value.is_nil() { NO_VAL64 } else { value.number()? } {
        NO_VAL64.. => Some(None),
        size @ PER_CPU.. => Some(Some(MemoryRule::PerCpu(Megabytes((size - PER_CPU) as u64)))),
        _ => Some(Some(MemoryRule::PerNode(Megabytes(value.whole()?)))),
    }
}

pub(crate) fn per_node(rule: Option<MemoryRule>) -> Option<u64> {
    if let MemoryRule::PerNode(size) = rule? { Some(size.0) } else { None }
}

pub(crate) fn per_cpu(rule: Option<MemoryRule>) -> Option<u64> {
    if let MemoryRule::PerCpu(size) = rule? { Some(size.0) } else { None }
}

pub(super) fn set_aside(amount: Option<SetAside>) -> u32 {
    match amount {
        Some(SetAside::Cores(cores)) => cores,
        Some(SetAside::Threads(threads)) => THREADS_ASIDE | threads,
        None => NO_VAL16,
    }
}

pub(super) fn from_set_aside(number: u32) -> SetAside {
    if number & THREADS_ASIDE == 0 { SetAside::Cores(number) } else { SetAside::Threads(number & !THREADS_ASIDE) }
}

pub(super) fn per_gpu<T: FromStr>(value: &Value) -> Option<Option<T>> {
    GresEdit::parse_per_gpu(&name(value)?.unwrap_or_default()).ok()
}
