//! A small object, shown, read and described.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Amount, Book, Csv, Described, Reading, Shown, Table, Taken, object, words};
use crate::{Dialect, Format, Problem, Style, Version};

words!(Colour: RED, GREEN since V42);

#[derive(Clone, Debug, Default, PartialEq)]
struct Lamp {
    name: String,
    hours: Amount<u32>,
    colours: Vec<Colour>,
}

#[derive(Debug, Default, PartialEq)]
struct GivenLamp(Lamp);

object!(shows Lamp, takes GivenLamp, "lamp", "A lamp.", fields);

fn fields(t: &mut Table<Lamp, GivenLamp>) {
    t.shows_part("label", "", |it| &it.name).until(Version::V40).and_takes(|it, v| it.0.name = v);
    t.shows_part("name", "", |it| &it.name).since(Version::V41).and_takes(|it, v| it.0.name = v);
    t.shows("life/hours", "", |it| it.hours).and_takes(|it, v| it.0.hours = v);
    t.shows_part("colours", "", |it| &it.colours).and_takes(|it, Csv(v)| it.0.colours = v);
}

fn lamp() -> Lamp {
    Lamp { name: "desk".into(), hours: Amount::Infinite, colours: vec![Colour::RED, Colour::GREEN] }
}

fn take(value: &Value) -> Result<(Lamp, Vec<String>), Problem> {
    let mut reading = Reading::new(Version::DEFAULT);
    GivenLamp::take(value, &mut reading).map(|given| (given.0, reading.into_warnings()))
}

#[test]
fn each_version_shows_and_describes_only_its_own_fields_and_words() {
    let hours = json!({"hours": {"set": false, "infinite": true, "number": 0}});
    assert_eq!(json!(lamp().show(Version::V40)), json!({"label": "desk", "life": hours, "colours": ["RED"]}));
    assert_eq!(json!(lamp().show(Version::V42)), json!({"name": "desk", "life": hours, "colours": ["RED", "GREEN"]}));

    let mut book = Book::new(Version::V41);
    assert_eq!(Lamp::schema(&mut book), json!({"$ref": "#/components/schemas/v0.0.41_lamp"}));
    let properties = &book.schemas["v0.0.41_lamp"]["properties"];
    assert_eq!((&properties["label"], &properties["colours"]["items"]["enum"]), (&Value::Null, &json!(["RED"])));
}

#[test]
fn every_whole_amount_has_64_bits_in_the_oldest_version() {
    let format = |version, name: &str| {
        let mut book = Book::new(version);
        Lamp::schema(&mut book);
        book.schemas[name]["properties"]["number"]["format"].clone()
    };
    assert_eq!(format(Version::V40, "v0.0.40_uint32_no_val"), "int64");
    assert_eq!(format(Version::V43, "v0.0.43_uint32_no_val_struct"), "int32");
}

#[test]
fn complex_values_are_bare() {
    let shown = |hours| json!(Lamp { hours, ..Lamp::default() }.show(Version::DEFAULT).into_complex());
    assert_eq!(shown(Amount::Is(5)), json!({"name": null, "life": {"hours": 5}, "colours": []}));
    assert_eq!(shown(Amount::Infinite)["life"], json!({"hours": "Infinity"}));
    assert_eq!(shown(Amount::Unset)["life"], json!({"hours": null}));
}

#[test]
fn reading_is_lenient_and_warns_of_what_it_ignores() {
    let given = json!({"name": "desk", "life": {"hours": "unlimited", "days": 1}, "colours": "red, Green", "meta": {}});
    let warning = "life/days: this field is unknown, and is ignored".to_owned();
    assert_eq!(take(&given).expect("a lamp"), (lamp(), vec![warning]));
}

#[test]
fn a_refusal_names_the_field() {
    let problem = take(&json!({"colours": ["RED", "BLUE"]})).expect_err("no such colour");
    assert_eq!(problem.to_string(), "colours/1: expected one of RED, GREEN");
}

#[test]
fn a_dialect_reads_back_from_its_name() {
    for &version in Version::ALL {
        let dialect = Dialect { is_complex: true, ..version.into() };
        assert_eq!(Dialect::named(&dialect.to_string()), Ok(dialect));
    }
    assert_eq!(Dialect::named("Latest"), Ok(Version::DEFAULT.into()));
    assert!(Dialect::named("v0.0.43+slow").is_err() && Dialect::named("v0.0.39").is_err());
}

fn any_value() -> impl Strategy<Value = Value> {
    let key = prop::sample::select(&["name", "life", "hours", "set", "infinite", "number", "colours"][..]);
    let leaf =
        prop_oneof![Just(Value::Null), any::<f64>().prop_map(Value::from), "[a-z0-9,-]{0,4}".prop_map(Value::from)];
    leaf.prop_recursive(4, 16, 3, move |inner| {
        let list = prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from);
        prop_oneof![list, prop::collection::vec((key.clone(), inner), 0..3).prop_map(Value::from_iter)]
    })
}

proptest! {
    #[test]
    fn what_is_written_reads_back(name in "[ -~\n\té]{0,8}", hours: Option<u32>) {
        let lamp = Lamp { name, hours: hours.into(), ..lamp() };
        for (format, style) in [(Format::Json, Style::Pretty), (Format::Yaml, Style::Pretty), (Format::Yaml, Style::Compact)] {
            let mut text = Vec::new();
            format.write(style, &lamp.show(Version::DEFAULT), &mut text)?;
            let value = if format == Format::Json { serde_json::from_slice(&text)? } else { serde_saphyr::from_slice(&text)? };
            prop_assert_eq!(take(&value).ok(), Some((lamp.clone(), Vec::new())));
        }
    }

    #[test]
    fn any_value_is_taken_or_refused_as_unreadable(value in any_value()) {
        prop_assert!(take(&value).err().is_none_or(|problem| problem.is_unreadable()));
    }
}
