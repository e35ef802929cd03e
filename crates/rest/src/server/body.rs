//! A request's body and its query, as values. Memory and time stay in proportion to their bytes.

use serde_json::{Map, Value};
use serde_saphyr::options::DuplicateKeyPolicy;

use super::media::{Media, essence};
use crate::Format;
use sluice_model::grammar::without_bom;

pub const MAX_BODY_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 64;
/// Keys count too, and what a YAML alias stands for counts each time.
const MAX_VALUES: usize = 1_000_000;
const FORM: &str = "application/x-www-form-urlencoded";

/// No body is an empty object. The error names the place or the limit.
pub fn parse(content_type: &str, bytes: &[u8]) -> Result<Value, String> {
    let bytes = without_bom(bytes);
    let Some(first) = bytes.trim_ascii_start().first() else { return Ok(Map::new().into()) };
    // `curl -d` calls whatever it sends a form.
    let is_untyped = content_type.is_empty() || essence(content_type).eq_ignore_ascii_case(FORM);
    match Media::named(content_type).map(|media| media.format) {
        Some(Format::Json) => json(bytes),
        Some(Format::Yaml) => yaml(bytes),
        None if is_untyped && *first == b'{' => json(bytes),
        None if is_untyped => form(bytes),
        None => Err("the Content-Type is not application/json or application/yaml".into()),
    }
}

fn too_many_values() -> String {
    format!("it is over the limit of {MAX_VALUES} keys and values")
}

fn json(bytes: &[u8]) -> Result<Value, String> {
    let (mut depth, mut values, mut is_in_string) = (0_usize, 0, false);
    let mut rest = bytes.iter();
    while let Some(byte) = rest.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' if is_in_string => _ = rest.next(),
            _ if is_in_string => {}
            b'{' | b'[' if depth == MAX_DEPTH => {
                return Err(format!("it is nested over the limit of {MAX_DEPTH} deep"));
            }
            b'{' | b'[' => (depth, values) = (depth + 1, values + 1),
            b'}' | b']' => depth = depth.saturating_sub(1),
            b',' | b':' => values += 1,
            _ => {}
        }
    }
    if values > MAX_VALUES {
        return Err(too_many_values());
    }
    serde_json::from_slice(bytes).map_err(|error| error.to_string())
}

fn yaml(bytes: &[u8]) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_VALUES,
            max_events: 2 * MAX_VALUES,
            max_total_scalar_bytes: MAX_BODY_BYTES,
        },
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        // A job may be called `no`. A field that takes a truth value understands the word.
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::from_slice_with_options(bytes, options).map_err(|error| error.to_string())
}

/// A name that is repeated makes a list.
fn form(bytes: &[u8]) -> Result<Value, String> {
    let mut fields = Map::new();
    for (count, (name, value)) in form_urlencoded::parse(bytes).enumerate() {
        if 2 * count >= MAX_VALUES {
            return Err(too_many_values());
        }
        match fields.entry(name).or_insert(Value::Null) {
            first @ Value::Null => *first = value.into(),
            Value::Array(items) => items.push(value.into()),
            second => *second = vec![second.take(), value.into()].into(),
        }
    }
    Ok(fields.into())
}

/// The values of a name that is repeated are joined with commas, as a list may be given in the first place.
pub fn query(text: &str) -> Map<String, Value> {
    let mut parameters = Map::new();
    for (name, value) in form_urlencoded::parse(text.as_bytes()) {
        match parameters.entry(name).or_insert(Value::Null) {
            Value::String(earlier) => earlier.extend([",", &value]),
            first => *first = value.into(),
        }
    }
    parameters
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    const JSON: &str = "application/json; charset=utf-8";
    const YAML: &str = "application/yaml";

    fn refusal(content_type: &str, text: &str) -> String {
        parse(content_type, text.as_bytes()).expect_err("it should be refused").to_lowercase()
    }

    #[test]
    fn every_syntax_gives_the_same_value() {
        for (content_type, text) in [
            (JSON, "\u{feff}{\"name\": \"no\",\r\n\"nodes\": [\"a\", \"b\"]}\r\n"),
            (FORM, r#"{"name": "no", "nodes": ["a", "b"]}"#),
            (YAML, "\u{feff}name: no\r\nnodes:\r\n- a\r\n- b\r\n"),
            (YAML, "%YAML 1.1\n--- !!map\n!!str name: !!str no\n!!str nodes: !!seq\n- !!str a\n- !!str b\n...\n"),
            (FORM, "nodes=a&name=no&nodes=b"),
        ] {
            assert_eq!(parse(content_type, text.as_bytes()), Ok(json!({"name": "no", "nodes": ["a", "b"]})), "{text}");
        }
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        for content_type in [JSON, YAML] {
            assert!(parse(content_type, nested(MAX_DEPTH).as_bytes()).is_ok());
        }
        assert!(refusal(YAML, &nested(MAX_DEPTH + 1)).contains("depth"));
        assert!(refusal(JSON, &nested(MAX_DEPTH + 1)).contains("limit of 64 deep"));
        assert!(parse(JSON, format!(r#"{{"script": "\"{}"}}"#, "[".repeat(100)).as_bytes()).is_ok());
    }

    #[test]
    fn the_number_of_values_is_limited() {
        assert_eq!(refusal(JSON, &format!("[{}0]", "0,".repeat(MAX_VALUES))), too_many_values());
    }

    #[test]
    fn aliases_cannot_multiply_text() {
        let text = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(90));
        assert!(refusal(YAML, &text).contains("budget"));
    }

    #[test]
    fn a_repeated_parameter_is_joined() {
        assert_eq!(Value::from(query("users=a,b&all&users=c+d%2B")), json!({"users": "a,b,c d+", "all": ""}));
    }

    proptest! {
        #[test]
        fn no_text_panics(text in r#"[\[\]{}:,"\\&*a1 \n=%-]{0,40}"#) {
            let as_json = parse(JSON, text.as_bytes()).ok();
            prop_assert!(text.trim().is_empty() || as_json == serde_json::from_str(&text).ok());
            _ = (parse(YAML, text.as_bytes()), parse(FORM, text.as_bytes()));
        }
    }
}
