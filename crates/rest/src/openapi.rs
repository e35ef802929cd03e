//! The OpenAPI document, made from the routes and their tables.

use http::Method;
use serde_json::{Map, Value, json};
use sluice_model::SLURM_VERSION;

use crate::call::{Envelope, release_part};
use crate::server::{TOKEN_HEADER, USER_HEADER};
use crate::shape::{Book, Described};
use crate::{Dialect, Plugin, Route, Version};

pub(crate) const IDEMPOTENCY_HEADER: &str = "Idempotency-Key";

/// What a server serves and describes.
#[derive(Clone, Debug)]
pub struct Offer {
    pub dialects: Vec<Dialect>,
    pub plugins: Vec<Plugin>,
    /// The keys of each operation's `responses`.
    pub statuses: Vec<String>,
}

impl Default for Offer {
    fn default() -> Self {
        Self {
            dialects: Version::ALL.iter().copied().map(Dialect::from).collect(),
            plugins: Plugin::ALL.into(),
            statuses: vec!["200".into(), "default".into()],
        }
    }
}

pub fn document(offer: &Offer) -> Value {
    let (mut paths, mut schemas) = (json!({}), Map::new());
    for dialect in &offer.dialects {
        let mut book = Book::new(dialect.version);
        for &plugin in &offer.plugins {
            for route in plugin.routes().0.iter().filter(|route| route.versions.contains(dialect.version)) {
                let path = format!("/{}/{}/{}", plugin.root(), dialect.version, route.path);
                paths[path][route.method.as_str().to_lowercase()] = operation(plugin, route, offer, &mut book);
            }
        }
        schemas.extend(book.schemas);
    }
    let mut document = json!({
        "openapi": "3.0.3",
        "info": info(offer),
        "servers": [{"url": "/"}],
        "tags": [
            {"name": "slurm", "description": "The controller: jobs, nodes, partitions and reservations"},
            {"name": "slurmdb", "description": "Accounting: the history, accounts, users and QOS"},
        ],
        // The last is for a Unix socket, where the kernel names the user.
        "security": [{"user": [], "token": []}, {"token": []}, {"bearerAuth": []}, {}],
        "components": {
            "securitySchemes": {
                "user": {"type": "apiKey", "in": "header", "name": USER_HEADER},
                "token": {"type": "apiKey", "in": "header", "name": TOKEN_HEADER},
                "bearerAuth": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"},
            },
        },
    });
    document["paths"] = paths;
    document["components"]["schemas"] = schemas.into();
    leave_references_alone(&mut document);
    document
}

fn info(offer: &Offer) -> Value {
    let parser = |dialect: &Dialect| {
        let flags: Vec<_> = dialect.flags().map(str::to_uppercase).collect();
        json!({"plugin": dialect.version.to_string(), "flags": if flags.is_empty() { vec!["NONE".into()] } else { flags }})
    };
    json!({
        "title": "Sluice REST API",
        "description": "Submits and controls jobs, and shows the cluster and its accounting. It matches Slurm's REST API.",
        "version": format!("Slurm-{SLURM_VERSION}"),
        "license": {"name": "Apache 2.0", "url": "https://www.apache.org/licenses/LICENSE-2.0.html"},
        "x-slurm": {
            "data_parsers": offer.dialects.iter().map(parser).collect::<Vec<_>>(),
            "openapi": offer.plugins.iter().map(|plugin| plugin.name()).collect::<Vec<_>>(),
            "release": SLURM_VERSION,
            "version": {"major": release_part(0), "minor": release_part(1), "micro": release_part(2)},
        },
    })
}

fn operation(plugin: Plugin, route: &Route, offer: &Offer, book: &mut Book) -> Value {
    let answer = content(&answer(route, book));
    let response = |status: &String| {
        let about = if status.starts_with('2') { "The answer" } else { "The request failed, and `errors` says why" };
        (status.clone(), json!({"description": about, "content": answer}))
    };
    let version = book.version.to_string().replace('.', "");
    let mut operation = json!({
        "tags": [plugin.root()],
        "operationId": format!("{}_{version}_{}", plugin.root(), route.operation),
        "summary": route.about,
        "parameters": parameters(plugin, route, book),
        "responses": offer.statuses.iter().map(response).collect::<Map<_, _>>(),
    });
    if let Some(describe) = route.body {
        operation["requestBody"] = json!({"content": content(&describe(book))});
    }
    operation
}

fn content(schema: &Value) -> Value {
    json!({"application/json": {"schema": schema}, "application/yaml": {"schema": schema}})
}

fn referent(schema: &Value) -> Option<String> {
    Some(schema.get("$ref")?.as_str()?.rsplit('/').next()?.into())
}

fn answer(route: &Route, book: &mut Book) -> Value {
    let (mut schema, envelope) = ((route.answer)(book), Envelope::schema(book));
    let object = referent(&schema).and_then(|name| book.schemas.get_mut(&name)).unwrap_or(&mut schema);
    for (name, field) in properties(&envelope) {
        object["properties"][name] = field.clone();
    }
    schema
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// They are all strings, as in Slurm's document, so that generated clients take the same arguments.
fn parameters(plugin: Plugin, route: &Route, book: &Book) -> Vec<Value> {
    let table = (route.parameters)(&mut Book::new(book.version));
    let parameter = |(name, field): (&String, &Value)| {
        let is_in_path = route.path.contains(&format!("{{{name}}}"));
        let mut schema = json!({"type": "string"});
        if let Some(words) = field.get("enum").or(field["items"].get("enum")) {
            schema["enum"] = words.clone();
        }
        let (place, about) =
            (if is_in_path { "path" } else { "query" }, field["description"].as_str().unwrap_or_default());
        json!({"name": name, "in": place, "required": is_in_path, "description": about, "schema": schema})
    };
    let mut parameters: Vec<_> = properties(&table).map(parameter).collect();
    if route.is_paged {
        for (name, about) in [("offset", "Leave out so many of the first"), ("limit", "List no more than so many")] {
            let schema = json!({"type": "integer", "minimum": 0});
            parameters.push(json!({"name": name, "in": "query", "description": about, "schema": schema}));
        }
    }
    if plugin == Plugin::Slurmctld && route.method != Method::GET {
        let about = "The same request with the same key is carried out only once";
        let schema = json!({"type": "string"});
        parameters.push(json!({"name": IDEMPOTENCY_HEADER, "in": "header", "description": about, "schema": schema}));
    }
    parameters
}

/// OpenAPI 3.0 allows nothing beside a `$ref`.
fn leave_references_alone(value: &mut Value) {
    match value {
        Value::Object(fields) if fields.contains_key("$ref") => fields.retain(|name, _| name == "$ref"),
        Value::Object(fields) => fields.values_mut().for_each(leave_references_alone),
        Value::Array(items) => items.iter_mut().for_each(leave_references_alone),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn check_references(value: &Value, schemas: &Value) {
        if let Some(name) = referent(value) {
            assert!(
                schemas.get(&name).is_some() && value.as_object().is_some_and(|fields| fields.len() == 1),
                "{value}"
            );
        }
        let inner = value.as_object().into_iter().flat_map(Map::values).chain(value.as_array().into_iter().flatten());
        inner.for_each(|value| check_references(value, schemas));
    }

    #[test]
    fn references_resolve_operations_are_unique_and_paths_declare_their_parameters() {
        let document = document(&Offer::default());
        check_references(&document, &document["components"]["schemas"]);
        let mut ids = BTreeSet::new();
        for (path, methods) in document["paths"].as_object().expect("paths") {
            for operation in methods.as_object().expect("methods").values() {
                assert!(ids.insert(operation["operationId"].as_str()), "{path}");
                let parameters = operation["parameters"].as_array().expect("parameters").iter();
                assert_eq!(parameters.filter(|it| it["in"] == "path").count(), path.matches('{').count(), "{path}");
            }
        }
    }
}
